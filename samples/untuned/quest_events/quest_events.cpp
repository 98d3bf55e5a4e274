// Sends a game's events through a bus to listeners, and to quests that are trees of goals.
// Usage: quest_events SIZE SEED
#include <array>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <utility>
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
};

constexpr int64_t KINDS = 6;

struct Defeated { int64_t monster, strength; };
struct Found { int64_t item, amount; };
struct Entered { int64_t place; };
struct Rewarded { int64_t gold; };
struct LevelUp { int64_t level; };
using Event = std::variant<Defeated, Found, Entered, Rewarded, LevelUp>;

template <class... Fs>
struct Overloaded : Fs... { using Fs::operator()...; };

struct Hero {
    int64_t experience = 0, level = 1, gold = 0, quests_done = 0;
    std::array<int64_t, KINDS> bag{};
};

struct Bus {
    std::vector<std::function<void(const Event&)>> listeners;
    int64_t sent = 0;

    void publish(const Event& event) {
        sent++;
        for (const auto& listener : listeners) listener(event);
    }
};

// A goal is shown each event until it answers that it is met.
using Goal = std::function<bool(const Event&)>;

struct Quest { Goal goal; int64_t reward; };

template <class F>
Goal tally(int64_t needed, F worth) {
    return [needed, worth, progress = int64_t(0)](const Event& event) mutable {
        progress += worth(event);
        return progress >= needed;
    };
}

Goal in_order(std::vector<Goal> steps) {
    return [steps = std::move(steps), at = size_t(0)](const Event& event) mutable {
        if (steps[at](event)) at++;
        return at == steps.size();
    };
}

Goal at_least(int64_t needed, std::vector<Goal> parts) {
    std::vector<char> met(parts.size(), false);
    return [needed, parts = std::move(parts), met = std::move(met)](const Event& event) mutable {
        int64_t count = 0;
        for (size_t i = 0; i < parts.size(); i++) {
            if (!met[i]) met[i] = parts[i](event);
            if (met[i]) count++;
        }
        return count >= needed;
    };
}

Goal random_goal(Random& rng, int depth) {
    if (depth > 0 && rng.chance(0.7)) {
        std::vector<Goal> parts(rng.between(2, 3));
        for (Goal& part : parts) part = random_goal(rng, depth - 1);
        if (rng.chance(0.5)) return in_order(std::move(parts));
        int64_t needed = rng.between(1, parts.size());
        return at_least(needed, std::move(parts));
    }
    int64_t wanted = rng.below(KINDS);
    switch (rng.below(3)) {
    case 0:
        return tally(rng.between(2, 6), [wanted](const Event& event) -> int64_t {
            auto* defeated = std::get_if<Defeated>(&event);
            return defeated && defeated->monster == wanted;
        });
    case 1:
        return tally(rng.between(3, 12), [wanted](const Event& event) -> int64_t {
            auto* found = std::get_if<Found>(&event);
            return found && found->item == wanted ? found->amount : 0;
        });
    default:
        return [wanted](const Event& event) {
            auto* entered = std::get_if<Entered>(&event);
            return entered && entered->place == wanted;
        };
    }
}

Quest new_quest(Random& rng) { return {random_goal(rng, 3), rng.between(20, 200)}; }

void gain(Bus& bus, Hero& hero, int64_t points) {
    hero.experience += points;
    if (hero.experience >= 100 * hero.level) {
        hero.experience = 0;
        hero.level++;
        bus.publish(LevelUp{hero.level});
    }
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    int64_t size = std::atoll(argv[1]);
    Random rng(std::atoll(argv[2]));
    Hero hero;
    Bus bus;
    std::vector<Quest> journal(8);
    for (Quest& quest : journal) quest = new_quest(rng);
    int64_t checksum = 0;
    bus.listeners.push_back([&](const Event& event) {
        std::visit(Overloaded{
            [&](const Defeated& e) { gain(bus, hero, e.strength); },
            [&](const Found& e) { hero.bag[e.item] += e.amount; },
            [&](const Entered& e) {
                hero.gold += hero.bag[e.place] * (e.place + 1);
                hero.bag[e.place] = 0;
            },
            [&](const Rewarded& e) {
                hero.gold += e.gold;
                gain(bus, hero, e.gold / 2);
            },
            [&](const LevelUp& e) { hero.gold -= e.level; },
        }, event);
    });
    bus.listeners.push_back([&](const Event& event) {
        for (Quest& quest : journal) {
            if (quest.goal(event)) {
                int64_t reward = quest.reward;
                quest = new_quest(rng);
                hero.quests_done++;
                bus.publish(Rewarded{reward});
            }
        }
    });
    bus.listeners.push_back([&](const Event& event) {
        if (auto* e = std::get_if<Defeated>(&event); e && e->strength > 20) bus.publish(Found{e->monster, 1 + e->strength % 3});
    });
    bus.listeners.push_back([&](const Event& event) {
        if (auto* e = std::get_if<Rewarded>(&event)) checksum = (checksum * 31 + e->gold + bus.sent) % 1'000'000'007;
    });
    for (int64_t i = 0; i < size; i++) {
        switch (rng.below(5)) {
        case 0: case 1: bus.publish(Defeated{rng.below(KINDS), rng.between(1, 30)}); break;
        case 2: case 3: bus.publish(Found{rng.below(KINDS), rng.between(1, 4)}); break;
        default: bus.publish(Entered{rng.below(KINDS)});
        }
    }
    std::cout << "events " << bus.sent << " quests " << hero.quests_done << "\n";
    std::cout << "level " << hero.level << " gold " << hero.gold << "\nchecksum " << checksum << "\n";
}
