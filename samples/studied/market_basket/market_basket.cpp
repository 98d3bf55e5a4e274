// Mines shopping baskets for pairs and triples of products that sell together, and ranks the rules they suggest.
// Usage: market_basket BASKETS SEED

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <tuple>
#include <unordered_map>
#include <vector>

constexpr int PRODUCTS = 600;
constexpr int RECIPES = 80;

struct Rng {
    uint64_t state;
    int64_t below(int64_t bound) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        return int64_t(state >> 33) % bound;
    }
};

// Those who buy `first` and `second` also buy `then`, `confidence` times in a thousand.
struct Rule { int first, second, then; int64_t confidence; };

struct ItemsHash {
    template <size_t N> size_t operator()(const std::array<int, N>& items) const noexcept {
        size_t hash = 0;
        for (int item : items) hash = hash * 1000003 + item;
        return hash;
    }
};
template <size_t N> using Counts = std::unordered_map<std::array<int, N>, int64_t, ItemsHash>;
using Basket = std::vector<int>;

// Low numbers are the best sellers.
int random_product(Rng& rng) { return rng.below(1 + rng.below(PRODUCTS)); }

Basket random_basket(Rng& rng, const std::vector<Basket>& recipes) {
    Basket basket(1 + rng.below(8));
    for (int& product : basket) product = random_product(rng);
    for (int product : recipes[rng.below(recipes.size())])
        if (rng.below(4) > 0) basket.push_back(product);
    std::sort(basket.begin(), basket.end());
    basket.erase(std::unique(basket.begin(), basket.end()), basket.end());
    return basket;
}

Counts<2> frequent_pairs(const std::vector<Basket>& sales, int64_t support) {
    Counts<2> counts;
    for (const Basket& basket : sales)
        for (size_t i = 0; i < basket.size(); i++)
            for (size_t j = i + 1; j < basket.size(); j++) counts[{basket[i], basket[j]}]++;
    Counts<2> frequent;
    for (const auto& [pair, count] : counts)
        if (count >= support) frequent.emplace(pair, count);
    return frequent;
}

// A triple can be frequent only if each of its pairs is.
Counts<3> count_triples(const std::vector<Basket>& sales, const Counts<2>& pairs) {
    Counts<3> counts;
    for (const Basket& basket : sales) {
        for (size_t i = 0; i < basket.size(); i++) {
            for (size_t j = i + 1; j < basket.size(); j++) {
                int a = basket[i], b = basket[j];
                if (!pairs.contains({a, b})) continue;
                for (size_t k = j + 1; k < basket.size(); k++) {
                    int c = basket[k];
                    if (pairs.contains({a, c}) && pairs.contains({b, c})) counts[{a, b, c}]++;
                }
            }
        }
    }
    return counts;
}

int main(int argc, char** argv) {
    const int64_t baskets = argc > 1 ? std::atoll(argv[1]) : 1;
    Rng rng{uint64_t(argc > 2 ? std::atoll(argv[2]) : 1)};
    std::vector<Basket> recipes(RECIPES), sales(baskets);
    for (Basket& recipe : recipes) {
        recipe.resize(3 + rng.below(4));
        for (int& product : recipe) product = random_product(rng);
    }
    for (Basket& basket : sales) basket = random_basket(rng, recipes);
    int64_t support = 2 + baskets / 1500;
    Counts<2> pairs = frequent_pairs(sales, support);
    Counts<3> triples = count_triples(sales, pairs);
    std::vector<Rule> rules;
    for (const auto& [triple, count] : triples) {
        if (count < support) continue;
        auto [a, b, c] = triple;
        for (auto [first, second, then] : {std::array{a, b, c}, std::array{a, c, b}, std::array{b, c, a}})
            rules.push_back({first, second, then, 1000 * count / pairs.at({first, second})});
    }
    std::sort(rules.begin(), rules.end(), [](const Rule& a, const Rule& b) {
        return std::tie(b.confidence, a.first, a.second, a.then) < std::tie(a.confidence, b.first, b.second, b.then);
    });
    uint64_t checksum = 0;
    for (const Rule& rule : rules)
        checksum = (((checksum * 31 + rule.first) * 31 + rule.second) * 31 + rule.then) * 31 + rule.confidence;
    std::printf("pairs %zu, triples %zu, rules %zu\n", pairs.size(), triples.size(), rules.size());
    std::printf("checksum %" PRId64 "\n", int64_t(checksum));
}
