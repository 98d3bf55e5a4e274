// Simulates the lifts of an office block, each a process that yields the time that its next action takes.
#include <algorithm>
#include <cstdint>
#include <deque>
#include <iostream>
#include <optional>
#include <queue>
#include <string>
#include <tuple>
#include <vector>

#include "../generator.hpp"

using i64 = std::int64_t;

struct Rng {
    std::uint64_t state;

    i64 below(i64 bound) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return static_cast<i64>(state >> 33) % bound;
    }
};

constexpr i64 FLOORS = 16, LIFTS = 4, CAPACITY = 8;

struct Rider { i64 target, arrived; };

struct Building {
    std::vector<std::deque<Rider>> waiting;
    i64 remaining, now = 0, total_time = 0, worst_time = 0, moves = 0;
};

struct Lift { i64 floor, direction; std::vector<Rider> riders; };

static Task<i64> arrivals(Building& building, Rng& rng, i64 count) {
    for (i64 i = 0; i < count; ++i) {
        co_yield 1 + rng.below(12);
        const i64 origin = rng.below(3) == 0 ? 0 : rng.below(FLOORS);
        const i64 target = (origin + 1 + rng.below(FLOORS - 1)) % FLOORS;
        building.waiting[origin].push_back({target, building.now});
    }
}

static bool wants(const Building& building, const Lift& lift, i64 floor) {
    for (const Rider& rider : lift.riders)
        if (rider.target == floor) return true;
    return std::ssize(lift.riders) < CAPACITY && !building.waiting[floor].empty();
}

static std::optional<i64> next_stop(const Building& building, const Lift& lift) {
    for (i64 floor = lift.floor + lift.direction; floor >= 0 && floor < FLOORS; floor += lift.direction)
        if (wants(building, lift, floor)) return floor;
    return std::nullopt;
}

static Task<i64> travel(Building& building, Lift& lift, i64 stop) {
    while (lift.floor != stop) {
        co_yield 2;
        lift.floor += lift.direction;
        ++building.moves;
    }
}

// Opens the doors, lets riders out and in, and returns how many got out.
static Task<i64, i64> exchange(Building& building, Lift& lift) {
    co_yield 2;
    i64 delivered = 0;
    for (i64 i = std::ssize(lift.riders) - 1; i >= 0; --i) {
        const Rider rider = lift.riders[i];
        if (rider.target != lift.floor) continue;
        lift.riders[i] = lift.riders.back();
        lift.riders.pop_back();
        co_yield 1;
        building.total_time += building.now - rider.arrived;
        building.worst_time = std::max(building.worst_time, building.now - rider.arrived);
        ++delivered;
    }
    auto& queue = building.waiting[lift.floor];
    while (std::ssize(lift.riders) < CAPACITY && !queue.empty()) {
        lift.riders.push_back(queue.front());
        queue.pop_front();
        co_yield 1;
    }
    co_return delivered;
}

static Task<i64> operate(Building& building, i64 start) {
    Lift lift{start, 1, {}};
    while (building.remaining > 0) {
        if (wants(building, lift, lift.floor)) {
            const i64 delivered = co_await exchange(building, lift);
            building.remaining -= delivered;
        }
        if (const auto stop = next_stop(building, lift)) {
            co_await travel(building, lift, *stop);
        } else {
            lift.direction = -lift.direction;
            co_yield 1;
        }
    }
}

struct Event {
    i64 time, order;
    Task<i64>* process;
    bool operator<(const Event& other) const { return std::tie(time, order) > std::tie(other.time, other.order); }
};

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const i64 count = std::stoll(argv[1]);
    Rng rng{std::stoull(argv[2])};
    Building building{std::vector<std::deque<Rider>>(FLOORS), count};
    std::vector<Task<i64>> processes;
    processes.push_back(arrivals(building, rng, count));
    for (i64 i = 0; i < LIFTS; ++i) processes.push_back(operate(building, i * FLOORS / LIFTS));
    std::priority_queue<Event> agenda;
    i64 order = 0;
    for (auto& process : processes) agenda.push({0, order++, &process});
    while (!agenda.empty()) {
        const Event event = agenda.top();
        agenda.pop();
        building.now = event.time;
        if (event.process->next()) agenda.push({event.time + event.process->value(), order++, event.process});
    }
    std::cout << "finished at " << building.now << " after " << building.moves << " moves\n";
    std::cout << "journeys: total " << building.total_time << ", worst " << building.worst_time << "\n";
}
