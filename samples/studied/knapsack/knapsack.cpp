// Loads lorries by solving 0/1 knapsack problems with a full table, and traces back which crates were chosen.
#include <algorithm>
#include <cstdint>
#include <iostream>
#include <string>
#include <vector>

using i64 = std::int64_t;

struct Rng {
    std::uint64_t state;

    i64 below(i64 bound) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return static_cast<i64>(state >> 33) % bound;
    }
};

constexpr i64 CRATES = 40, CAPACITY = 2000;

struct Crate { i64 weight, worth; };

using Table = std::vector<std::vector<i64>>;

static std::vector<Crate> random_crates(Rng& rng) {
    std::vector<Crate> crates;
    for (i64 i = 0; i < CRATES; ++i) {
        const i64 weight = 20 + rng.below(200);
        crates.push_back({weight, weight * 3 + rng.below(300)});
    }
    return crates;
}

// Sets best[i][w] to the most that the first i crates are worth within the weight w. Row 0 stays zero.
static void fill(Table& best, const std::vector<Crate>& crates, i64 capacity) {
    for (i64 i = 0; i < std::ssize(crates); ++i) {
        const Crate crate = crates[i];
        for (i64 w = 0; w <= capacity; ++w) {
            i64 worth = best[i][w];
            if (w >= crate.weight) worth = std::max(worth, best[i][w - crate.weight] + crate.worth);
            best[i + 1][w] = worth;
        }
    }
}

static std::vector<i64> chosen(const Table& best, const std::vector<Crate>& crates, i64 capacity) {
    std::vector<i64> picks;
    i64 room = capacity;
    for (i64 i = std::ssize(crates) - 1; i >= 0; --i) {
        if (best[i + 1][room] != best[i][room]) {
            picks.push_back(i);
            room -= crates[i].weight;
        }
    }
    return picks;
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const i64 lorries = std::stoll(argv[1]);
    Rng rng{std::stoull(argv[2])};
    Table best(CRATES + 1, std::vector<i64>(CAPACITY + 1));
    i64 worth = 0, loaded = 0, checksum = 0;
    for (i64 lorry = 0; lorry < lorries; ++lorry) {
        const auto crates = random_crates(rng);
        const i64 capacity = CAPACITY - rng.below(500);
        fill(best, crates, capacity);
        worth += best[CRATES][capacity];
        for (i64 i : chosen(best, crates, capacity)) {
            ++loaded;
            checksum = (checksum * 31 + i) % 1'000'000'007;
        }
    }
    std::cout << "worth " << worth << ", crates " << loaded << "\n";
    std::cout << "checksum " << checksum << "\n";
}
