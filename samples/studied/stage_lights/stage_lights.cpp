// Plays a light show in which each lamp follows a script of fades and strobes, a frame at a time.
// Usage: stage_lights SIZE SEED

#include <algorithm>
#include <coroutine>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <utility>
#include <vector>

// A coroutine that can await others. A step resumes the innermost one directly.
class Action {
public:
    struct promise_type;
    using Handle = std::coroutine_handle<promise_type>;
    struct Finish : std::suspend_always {
        std::coroutine_handle<> await_suspend(Handle self) noexcept {
            promise_type& promise = self.promise();
            if (!promise.parent) return std::noop_coroutine();
            return promise.root->leaf = promise.parent;
        }
    };
    struct promise_type {
        promise_type* root = this;
        Handle parent, leaf;
        Action get_return_object() { return Action(leaf = Handle::from_promise(*this)); }
        std::suspend_always initial_suspend() noexcept { return {}; }
        Finish final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() { std::abort(); }
    };
    Action(Action&& other) noexcept : handle(std::exchange(other.handle, {})) {}
    ~Action() { if (handle) handle.destroy(); }
    void step() { handle.promise().leaf.resume(); }
    bool await_ready() { return false; }
    Handle await_suspend(Handle parent) {
        handle.promise().parent = parent;
        handle.promise().root = parent.promise().root;
        return handle.promise().root->leaf = handle;
    }
    void await_resume() {}

private:
    explicit Action(Handle h) : handle(h) {}
    Handle handle;
};
using NextFrame = std::suspend_always;

struct Rng {
    uint64_t state;
    int64_t below(int64_t bound) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        return int64_t(state >> 33) % bound;
    }
};

constexpr int64_t LAMPS = 96, FULL = 255;

struct Lamp { int64_t level = 0, pan = 180, cues = 0; };

Action hold(int64_t frames) {
    for (int64_t i = 0; i < frames; i++) co_await NextFrame{};
}

Action fade(Lamp& lamp, int64_t to, int64_t frames) {
    int64_t from = lamp.level;
    for (int64_t frame = 1; frame <= frames; frame++) {
        lamp.level = from + (to - from) * frame / frames;
        co_await NextFrame{};
    }
}

// The motor has a top speed, so a turn takes as long as it takes.
Action turn(Lamp& lamp, int64_t to) {
    while (lamp.pan != to) {
        lamp.pan += std::clamp<int64_t>(to - lamp.pan, -6, 6);
        co_await NextFrame{};
    }
}

Action strobe(Lamp& lamp, int64_t flashes, int64_t gap) {
    for (int64_t i = 0; i < flashes; i++) {
        lamp.level = FULL;
        co_await hold(2);
        lamp.level = 0;
        co_await hold(gap);
    }
}

Action sweep(Lamp& lamp, int64_t width) {
    int64_t home = lamp.pan;
    co_await fade(lamp, FULL, 8);
    co_await turn(lamp, home + width);
    co_await turn(lamp, home - width);
    co_await turn(lamp, home);
    co_await fade(lamp, 40, 12);
}

Action script(Lamp& lamp, Rng& rng) {
    while (true) {
        switch (rng.below(4)) {
        case 0: co_await fade(lamp, rng.below(FULL + 1), 25); break;
        case 1: co_await strobe(lamp, 2 + rng.below(6), 3); break;
        case 2: co_await sweep(lamp, 10 + rng.below(60)); break;
        default: co_await turn(lamp, rng.below(360));
        }
        lamp.cues++;
        co_await hold(1 + rng.below(15));
    }
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const int64_t size = std::atoll(argv[1]);
    Rng rng{uint64_t(std::atoll(argv[2]))};
    std::vector<Lamp> lamps(LAMPS);
    std::vector<Action> scripts;
    for (Lamp& lamp : lamps) scripts.push_back(script(lamp, rng));
    int64_t peak = 0;
    uint64_t checksum = 0;
    for (int64_t frame = 0; frame < size; frame++) {
        for (Action& running : scripts) running.step();
        int64_t load = 0;
        for (const Lamp& lamp : lamps) {
            load += lamp.level;
            checksum += lamp.pan;
        }
        peak = std::max(peak, load);
        checksum = checksum * 31 + load;
    }
    int64_t cues = 0;
    for (const Lamp& lamp : lamps) cues += lamp.cues;
    std::cout << "cues " << cues << "\npeak load " << peak << "\nchecksum " << int64_t(checksum) << "\n";
}
