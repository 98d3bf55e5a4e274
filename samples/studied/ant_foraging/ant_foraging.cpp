// Runs an ant colony in which each ant is a script that searches, digs, carries food home and rests.
// Usage: ant_foraging TICKS SEED

#include <cinttypes>
#include <coroutine>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

constexpr int SIDE = 48, NEST = SIDE / 2, ANTS = 150;
constexpr std::pair<int, int> HEADINGS[] = {{1, 0}, {1, 1}, {0, 1}, {-1, 1}, {-1, 0}, {-1, -1}, {0, -1}, {1, -1}};

struct Rng {
    uint64_t state;
    int64_t below(int64_t bound) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        return int64_t(state >> 33) % bound;
    }
};

// A coroutine that can await another. The outermost keeps the innermost's handle, so a tick resumes that directly.
struct Script {
    struct promise_type;
    using Handle = std::coroutine_handle<promise_type>;
    struct Finish : std::suspend_always {
        Handle await_suspend(Handle h) noexcept { return h.promise().root->active = h.promise().parent; }
    };
    struct promise_type {
        promise_type* root = this;
        Handle parent, active;
        bool succeeded = false;
        Script get_return_object() { return Script(active = Handle::from_promise(*this)); }
        std::suspend_always initial_suspend() noexcept { return {}; }
        Finish final_suspend() noexcept { return {}; }
        void return_value(bool result) { succeeded = result; }
        void unhandled_exception() { std::abort(); }
    };
    Handle handle;

    explicit Script(Handle h) : handle(h) {}
    Script(Script&& other) noexcept : handle(std::exchange(other.handle, {})) {}
    ~Script() { if (handle) handle.destroy(); }
    void tick() { handle.promise().active.resume(); }
    bool await_ready() { return false; }
    Handle await_suspend(Handle parent) {
        handle.promise().parent = parent;
        handle.promise().root = parent.promise().root;
        return parent.promise().root->active = handle;
    }
    bool await_resume() { return handle.promise().succeeded; }
};
constexpr std::suspend_always next_tick;

// A cell's trail is the time of its last marking, so trails fade with no sweep of the grid.
struct World { Rng& rng; std::vector<int64_t> food, trail; int64_t time = 0, stored = 0; };
struct Ant { int x = NEST, y = NEST, heading = 0, trips = 0; };

int cell(int x, int y) { return y * SIDE + x; }

std::pair<int, int> ahead(const Ant& ant, int heading) {
    auto [dx, dy] = HEADINGS[heading];
    return {(ant.x + dx + SIDE) % SIDE, (ant.y + dy + SIDE) % SIDE};
}

int towards(int from, int to) { return (from < to) - (from > to); }

Script pause(int ticks) {
    for (int i = 0; i < ticks; i++) co_await next_tick;
    co_return true;
}

// Tries a turn to one side, and takes it if it smells fresher, or now and then on a whim.
Script step(World& world, Ant& ant) {
    int turned = (ant.heading + 7 + 2 * world.rng.below(2)) % 8;
    auto [x, y] = ahead(ant, ant.heading);
    auto [tx, ty] = ahead(ant, turned);
    int64_t scent = world.trail[cell(tx, ty)];
    if ((scent > world.trail[cell(x, y)] && world.time - scent < 60) || world.rng.below(6) == 0) {
        ant = {tx, ty, turned, ant.trips};
        co_await next_tick;
    } else {
        ant.x = x;
        ant.y = y;
    }
    co_await next_tick;
    co_return true;
}

Script search(World& world, Ant& ant, int patience) {
    for (int i = 0; i < patience; i++) {
        co_await step(world, ant);
        int here = cell(ant.x, ant.y);
        if (world.food[here] > 0) {
            world.food[here]--;
            co_await pause(4);
            co_return true;
        }
    }
    co_return false;
}

Script go_home(World& world, Ant& ant, bool laden) {
    while (ant.x != NEST || ant.y != NEST) {
        if (laden) {
            world.trail[cell(ant.x, ant.y)] = world.time;
            co_await next_tick;
        }
        ant.x += towards(ant.x, NEST);
        ant.y += towards(ant.y, NEST);
        co_await next_tick;
    }
    co_return true;
}

Script live(World& world, Ant& ant) {
    while (true) {
        ant.heading = world.rng.below(8);
        bool found = co_await search(world, ant, 40 + world.rng.below(60));
        co_await go_home(world, ant, found);
        if (found) world.stored++;
        ant.trips++;
        co_await pause(5 + world.rng.below(20));
    }
}

int main(int argc, char** argv) {
    const int64_t ticks = argc > 1 ? std::atoll(argv[1]) : 1;
    Rng rng{uint64_t(argc > 2 ? std::atoll(argv[2]) : 1)};
    World world{rng, std::vector<int64_t>(SIDE * SIDE), std::vector<int64_t>(SIDE * SIDE)};
    std::vector<Ant> ants(ANTS);
    std::vector<Script> scripts;
    for (Ant& ant : ants) scripts.push_back(live(world, ant));
    for (int64_t time = 0; time < ticks; time++) {
        world.time = time;
        if (time % 10 == 0) world.food[rng.below(SIDE * SIDE)] += 8;
        for (Script& script : scripts) script.tick();
    }
    uint64_t checksum = 0;
    for (const Ant& ant : ants) checksum = checksum * 31 + cell(ant.x, ant.y) + ant.trips;
    for (int64_t marked : world.trail) checksum = checksum * 31 + marked;
    std::printf("stored %" PRId64 "\nchecksum %" PRId64 "\n", world.stored, int64_t(checksum));
}
