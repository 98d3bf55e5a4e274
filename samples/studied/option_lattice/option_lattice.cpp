// Prices a book of European and American share options on binomial lattices, with their sensitivity to the share.
// Usage: option_lattice STEPS SEED

#include <algorithm>
#include <cinttypes>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int OPTIONS = 40;

struct Rng {
    uint64_t state;
    int64_t below(int64_t bound) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        return int64_t(state >> 33) % bound;
    }
    double uniform(double low, double high) { return low + (high - low) * (double(below(1 << 30)) / (1 << 30)); }
};

struct Contract {
    double spot, strike, years, rate, volatility;
    bool is_call, is_american;
};

Contract random_contract(Rng& rng) {
    return {
        .spot = rng.uniform(80.0, 120.0),
        .strike = rng.uniform(80.0, 120.0),
        .years = rng.uniform(0.25, 2.0),
        .rate = rng.uniform(0.01, 0.06),
        .volatility = rng.uniform(0.15, 0.5),
        .is_call = rng.below(2) == 0,
        .is_american = rng.below(3) > 0,
    };
}

// A short series is enough for small arguments, and gives the same bits with every maths library.
double growth(double x) {
    double total = 1, term = 1;
    for (int n = 1; n < 12; n++) {
        term *= x / n;
        total += term;
    }
    return total;
}

double payoff(const Contract& contract, double share) {
    return std::max(contract.is_call ? share - contract.strike : contract.strike - share, 0.0);
}

// Works back from expiry, one layer of the lattice at a time, in place.
double price(const Contract& contract, double spot, int steps) {
    if (steps == 0) return payoff(contract, spot);
    double dt = contract.years / steps;
    double up = growth(contract.volatility * std::sqrt(dt));
    double interest = growth(contract.rate * dt);
    double chance = (interest - 1.0 / up) / (up - 1.0 / up);
    double rise = chance / interest, fall = (1.0 - chance) / interest;
    std::vector<double> shares(steps + 1, spot), values(steps + 1);
    for (int i = 0; i < steps; i++) shares[0] /= up;
    for (int i = 1; i <= steps; i++) shares[i] = shares[i - 1] * up * up;
    for (int i = 0; i <= steps; i++) values[i] = payoff(contract, shares[i]);
    for (int nodes = steps; nodes > 0; nodes--) {
        for (int i = 0; i < nodes; i++) values[i] = fall * values[i] + rise * values[i + 1];
        if (contract.is_american) {
            for (int i = 0; i < nodes; i++) {
                shares[i] *= up;
                values[i] = std::max(values[i], payoff(contract, shares[i]));
            }
        }
    }
    return values[0];
}

int main(int argc, char** argv) {
    const int64_t steps = argc > 1 ? std::atoll(argv[1]) : 1;
    Rng rng{uint64_t(argc > 2 ? std::atoll(argv[2]) : 1)};
    std::vector<Contract> book(OPTIONS);
    for (Contract& contract : book) contract = random_contract(rng);
    double worth = 0, exposure = 0;
    uint64_t checksum = 0;
    for (const Contract& contract : book) {
        double middle = price(contract, contract.spot, steps);
        double higher = price(contract, contract.spot + 0.5, steps);
        double lower = price(contract, contract.spot - 0.5, steps);
        worth += middle;
        exposure += higher - lower;
        checksum = checksum * 31 + int64_t((lower + middle + higher) * 1e8);
    }
    std::printf("worth %.6f, delta %.6f\nchecksum %" PRId64 "\n", worth, exposure, int64_t(checksum));
}
