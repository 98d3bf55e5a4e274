// Plays a season of tennis matches point by point, and keeps each player's statistics.
// Usage: tennis_season SIZE SEED
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <variant>
#include <vector>

#include "../generator.hpp"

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
};

constexpr int64_t PLAYERS = 24;

struct Player { int64_t id; double first_in, power, steadiness; };
struct Record { int64_t matches = 0, points = 0, aces = 0, double_faults = 0, breaks = 0; };

struct Ace { int64_t id; };
struct DoubleFault { int64_t id; };
struct Rally { int64_t id, shots; };
struct Break { int64_t id; };
using Event = std::variant<Ace, DoubleFault, Rally, Break>;

// Each stage returns whether the first player that it was given has won it.
using Stage = Task<Event, bool>;

Stage point(Random& rng, const Player& server, const Player& receiver) {
    double pace = server.power;
    if (!rng.chance(server.first_in)) {
        if (rng.chance(0.1)) {
            co_yield DoubleFault{server.id};
            co_return false;
        }
        pace *= 0.3;
    }
    if (rng.chance(pace * 0.25)) {
        co_yield Ace{server.id};
        co_return true;
    }
    for (int64_t shots = 1;; shots++) {
        bool returning = shots % 2 == 1;
        const Player& hitter = returning ? receiver : server;
        double pressure = shots == 1 ? pace * 0.4 : 0.0;
        if (!rng.chance(hitter.steadiness - pressure)) {
            co_yield Rally{returning ? server.id : receiver.id, shots};
            co_return returning;
        }
    }
}

Stage game(Random& rng, const Player& server, const Player& receiver) {
    int64_t won = 0, lost = 0;
    while (std::max(won, lost) < 4 || std::abs(won - lost) < 2) {
        if (co_await point(rng, server, receiver)) won++; else lost++;
    }
    if (lost > won) co_yield Break{receiver.id};
    co_return won > lost;
}

Stage tie_break(Random& rng, const Player& a, const Player& b) {
    int64_t won = 0, lost = 0;
    while (std::max(won, lost) < 7 || std::abs(won - lost) < 2) {
        bool a_serves = (won + lost + 1) / 2 % 2 == 0;
        bool held = a_serves ? co_await point(rng, a, b) : co_await point(rng, b, a);
        if (held == a_serves) won++; else lost++;
    }
    co_return won > lost;
}

Stage play_set(Random& rng, const Player& a, const Player& b) {
    int64_t won = 0, lost = 0;
    while (std::max(won, lost) < 6 || std::abs(won - lost) < 2) {
        if (won == 6 && lost == 6) co_return co_await tie_break(rng, a, b);
        bool a_serves = (won + lost) % 2 == 0;
        bool held = co_await game(rng, a_serves ? a : b, a_serves ? b : a);
        if (held == a_serves) won++; else lost++;
    }
    co_return won > lost;
}

Stage play_match(Random& rng, const Player& a, const Player& b, int64_t sets_to_win) {
    int64_t won = 0, lost = 0;
    while (std::max(won, lost) < sets_to_win) {
        if (co_await play_set(rng, a, b)) won++; else lost++;
    }
    co_return won > lost;
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    int64_t size = std::atoll(argv[1]);
    Random rng(std::atoll(argv[2]));
    std::vector<Player> players;
    for (int64_t id = 0; id < PLAYERS; id++) {
        players.push_back({id, 0.55 + 0.15 * rng.fraction(), 0.4 + 0.4 * rng.fraction(), 0.72 + 0.08 * rng.fraction()});
    }
    std::vector<Record> records(PLAYERS);
    int64_t longest = 0;
    for (int64_t round = 0; round < size; round++) {
        int64_t a = rng.below(PLAYERS);
        int64_t b = (a + rng.between(1, PLAYERS - 1)) % PLAYERS;
        Stage contest = play_match(rng, players[a], players[b], round % 8 == 0 ? 3 : 2);
        for (const Event& event : contest) {
            if (auto* ace = std::get_if<Ace>(&event)) {
                records[ace->id].aces++;
                records[ace->id].points++;
            } else if (auto* fault = std::get_if<DoubleFault>(&event)) {
                records[fault->id].double_faults++;
                records[a + b - fault->id].points++;
            } else if (auto* rally = std::get_if<Rally>(&event)) {
                records[rally->id].points++;
                longest = std::max(longest, rally->shots);
            } else {
                records[std::get<Break>(event).id].breaks++;
            }
        }
        records[contest.result() ? a : b].matches++;
    }
    int64_t champion = 0, checksum = 0;
    for (int64_t id = 0; id < PLAYERS; id++) {
        const Record& r = records[id];
        if (r.matches > records[champion].matches) champion = id;
        for (int64_t figure : {r.matches, r.points, r.aces, r.double_faults, r.breaks}) {
            checksum = (checksum * 131 + figure) % 1'000'000'007;
        }
    }
    std::cout << "champion " << champion << " with " << records[champion].matches << " wins\n";
    std::cout << "longest rally " << longest << "\nchecksum " << checksum << "\n";
}
