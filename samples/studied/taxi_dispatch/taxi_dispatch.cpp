// Assigns taxis to riders for the least total waiting time, by the Hungarian method.
// Usage: taxi_dispatch SIZE SEED

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <vector>

constexpr int64_t CITY = 2000;
constexpr int WAVES = 4;
constexpr int64_t FAR = int64_t(1) << 60;

struct Rng {
    uint64_t state;

    int64_t below(int64_t bound) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return int64_t(state >> 33) % bound;
    }
};

struct Spot { int64_t x, y; };
using Row = std::vector<int64_t>;

static std::vector<Spot> random_spots(Rng& rng, int64_t count) {
    std::vector<Spot> spots(count);
    for (Spot& spot : spots) spot = {rng.below(CITY), rng.below(CITY)};
    return spots;
}

// Crossing the river in the middle of the city adds a fixed delay.
static std::vector<Row> waiting_times(const std::vector<Spot>& riders, const std::vector<Spot>& taxis) {
    std::vector<Row> cost(riders.size(), Row(taxis.size()));
    for (size_t r = 0; r < riders.size(); r++) {
        for (size_t t = 0; t < taxis.size(); t++) {
            bool crosses = (riders[r].x < CITY / 2) != (taxis[t].x < CITY / 2);
            int64_t blocks = std::abs(riders[r].x - taxis[t].x) + std::abs(riders[r].y - taxis[t].y);
            cost[r][t] = blocks + (crosses ? 150 : 0);
        }
    }
    return cost;
}

// Gives each taxi's rider. An extra taxi, number n, holds the new rider so that every path has a start.
static Row assign(const std::vector<Row>& cost) {
    const int64_t n = std::ssize(cost);
    Row rider_price(n), taxi_price(n + 1), rider_of(n + 1, -1), came_from(n + 1);
    for (int64_t rider = 0; rider < n; rider++) {
        rider_of[n] = rider;
        Row slack(n + 1, FAR);
        std::vector<char> seen(n + 1, false);
        int64_t taxi = n;
        while (rider_of[taxi] >= 0) {
            seen[taxi] = true;
            const int64_t r = rider_of[taxi];
            int64_t least = FAR, next = 0;
            for (int64_t t = 0; t < n; t++) {
                if (seen[t]) continue;
                int64_t reduced = cost[r][t] - rider_price[r] - taxi_price[t];
                if (reduced < slack[t]) {
                    slack[t] = reduced;
                    came_from[t] = taxi;
                }
                if (slack[t] < least) {
                    least = slack[t];
                    next = t;
                }
            }
            for (int64_t t = 0; t <= n; t++) {
                if (seen[t]) {
                    rider_price[rider_of[t]] += least;
                    taxi_price[t] -= least;
                } else {
                    slack[t] -= least;
                }
            }
            taxi = next;
        }
        while (taxi != n) {
            rider_of[taxi] = rider_of[came_from[taxi]];
            taxi = came_from[taxi];
        }
    }
    rider_of.pop_back();
    return rider_of;
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const int64_t size = std::atoll(argv[1]);
    Rng rng{uint64_t(std::atoll(argv[2]))};
    uint64_t checksum = 0;
    for (int wave = 1; wave <= WAVES; wave++) {
        const auto riders = random_spots(rng, size);
        const auto taxis = random_spots(rng, size);
        const auto cost = waiting_times(riders, taxis);
        const Row rider_of = assign(cost);
        int64_t total = 0, longest = 0;
        for (int64_t t = 0; t < size; t++) {
            total += cost[rider_of[t]][t];
            longest = std::max(longest, cost[rider_of[t]][t]);
            checksum = checksum * 31 + uint64_t(rider_of[t]);
        }
        std::cout << "wave " << wave << ": total wait " << total << ", longest " << longest << "\n";
    }
    std::cout << "checksum " << int64_t(checksum) << "\n";
}
