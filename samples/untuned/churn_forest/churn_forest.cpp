// Grows a forest of randomized decision trees that predict which customers will leave, and tests it.
// Usage: churn_forest SIZE SEED
#include <array>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <memory>
#include <variant>
#include <vector>

// SplitMix64, as in Kelvin's std/random.
struct Random {
    uint64_t state;

    explicit Random(uint64_t seed) : state(seed) {}
    uint64_t bits() {
        uint64_t z = state += 0x9e3779b97f4a7c15;
        z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
        z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
        return z ^ (z >> 31);
    }
    int64_t below(uint32_t bound) {
        uint64_t wide = (bits() >> 32) * bound;
        while (uint32_t(wide) < bound && uint32_t(wide) < -bound % bound) wide = (bits() >> 32) * bound;
        return int64_t(wide >> 32);
    }
    int64_t between(int64_t low, int64_t high) { return low + below(high - low + 1); }
    double fraction() { return double(bits() >> 11) * 0x1p-53; }
    bool chance(double probability) { return fraction() < probability; }
    template <class Items>
    const auto& pick(const Items& items) { return items[below(items.size())]; }
};

constexpr int TREES = 12;
constexpr int TRIES = 5;

enum class Plan { Monthly, Yearly, Family };
constexpr std::array PLANS{Plan::Monthly, Plan::Yearly, Plan::Family};

struct Customer { int64_t months; double bill; int64_t complaints; double hours; Plan plan; bool left; };

using Feature = std::function<double(const Customer&)>;
using Rows = std::vector<const Customer*>;

struct Split;
struct Leaf { double risk; };
using Tree = std::variant<Leaf, std::unique_ptr<Split>>;
struct Split { const Feature* feature; double limit; Tree low, high; };

Customer random_customer(Random& rng) {
    Customer c{rng.between(1, 72), 15.0 + 85.0 * rng.fraction(), rng.below(6), 1.0 + 60.0 * rng.fraction(), rng.pick(PLANS), false};
    double risk = 0.05;
    if (c.plan == Plan::Monthly && c.months < 18) risk += 0.5;
    if (c.complaints >= 4) risk += 0.3;
    if (c.bill / c.hours > 4.0) risk += 0.4;
    c.left = rng.chance(risk);
    return c;
}

Feature on_plan(Plan plan) {
    return [plan](const Customer& c) { return c.plan == plan ? 1.0 : 0.0; };
}

Feature ratio(Feature top, Feature bottom) {
    return [top, bottom](const Customer& c) { return top(c) / bottom(c); };
}

std::vector<Feature> all_features() {
    auto months = [](const Customer& c) { return double(c.months); };
    auto bill = [](const Customer& c) { return c.bill; };
    auto complaints = [](const Customer& c) { return double(c.complaints); };
    auto hours = [](const Customer& c) { return c.hours; };
    return {months, bill, complaints, hours, ratio(bill, hours), ratio(complaints, months), on_plan(Plan::Monthly),
            on_plan(Plan::Family)};
}

double impurity(int64_t leavers, int64_t total) {
    if (total == 0) return 0.0;
    return double(leavers) * double(total - leavers) / double(total);
}

Tree grow(Random& rng, const Rows& rows, const std::vector<Feature>& features, int64_t depth) {
    int64_t total = rows.size(), leavers = 0;
    for (const Customer* row : rows) leavers += row->left;
    const Feature* best = nullptr;
    double best_limit = 0.0;
    double lowest = impurity(leavers, total);
    if (depth > 0 && total >= 16 && lowest > 0.0) {
        for (int i = 0; i < TRIES; i++) {
            const Feature& feature = rng.pick(features);
            double limit = feature(*rng.pick(rows));
            int64_t below = 0, leavers_below = 0;
            for (const Customer* row : rows) {
                if (feature(*row) <= limit) {
                    below++;
                    leavers_below += row->left;
                }
            }
            double mixed = impurity(leavers_below, below) + impurity(leavers - leavers_below, total - below);
            if (mixed < lowest) {
                lowest = mixed;
                best = &feature;
                best_limit = limit;
            }
        }
    }
    if (!best) return Leaf{double(leavers) / double(total)};
    Rows low, high;
    for (const Customer* row : rows) {
        if ((*best)(*row) <= best_limit) low.push_back(row); else high.push_back(row);
    }
    return std::make_unique<Split>(Split{best, best_limit, grow(rng, low, features, depth - 1), grow(rng, high, features, depth - 1)});
}

double predict(const Tree& tree, const Customer& customer) {
    if (auto* leaf = std::get_if<Leaf>(&tree)) return leaf->risk;
    const Split& split = *std::get<std::unique_ptr<Split>>(tree);
    return predict((*split.feature)(customer) <= split.limit ? split.low : split.high, customer);
}

int64_t leaves(const Tree& tree) {
    auto* split = std::get_if<std::unique_ptr<Split>>(&tree);
    return split ? leaves((*split)->low) + leaves((*split)->high) : 1;
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    int64_t size = std::atoll(argv[1]);
    Random rng(std::atoll(argv[2]));
    std::vector<Customer> customers(size);
    for (Customer& customer : customers) customer = random_customer(rng);
    std::vector<Feature> features = all_features();
    std::vector<Tree> forest;
    int64_t total_leaves = 0;
    for (int i = 0; i < TREES; i++) {
        Rows sample(size / 2 + 1);
        for (auto& row : sample) row = &rng.pick(customers);
        forest.push_back(grow(rng, sample, features, 12));
        total_leaves += leaves(forest.back());
    }
    int64_t correct = 0, checksum = 0;
    for (int64_t i = 0; i < size * 2; i++) {
        Customer customer = random_customer(rng);
        double votes = 0.0;
        for (const Tree& tree : forest) votes += predict(tree, customer);
        if ((votes > 0.5 * TREES) == customer.left) correct++;
        checksum = (checksum * 31 + int64_t(votes * 1000.0)) % 1'000'000'007;
    }
    std::cout << "leaves " << total_leaves << "\ncorrect " << correct << " of " << size * 2 << "\n";
    std::cout << "checksum " << checksum << "\n";
}
