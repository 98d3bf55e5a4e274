// Simulates a city's bike-hire scheme, with a task for each rider, on a scheduler with simulated time.
// Usage: bike_share TRIPS SEED

#include <algorithm>
#include <cinttypes>
#include <coroutine>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <queue>
#include <utility>
#include <vector>

constexpr int GRID = 6, STATIONS = GRID * GRID, DOCKS = 8, MOST_RIDERS = 300;

struct Rng {
    uint64_t state;
    int64_t below(int64_t bound) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        return int64_t(state >> 33) % bound;
    }
};

template <class T> struct Task {
    struct promise_type;
    using Handle = std::coroutine_handle<promise_type>;
    struct Finish : std::suspend_always {
        std::coroutine_handle<> await_suspend(Handle h) noexcept { return h.promise().waiter; }
    };
    struct promise_type {
        T result;
        std::coroutine_handle<> waiter = std::noop_coroutine();
        Task get_return_object() { return Task(Handle::from_promise(*this)); }
        std::suspend_always initial_suspend() noexcept { return {}; }
        Finish final_suspend() noexcept { return {}; }
        void return_value(T value) { result = value; }
        void unhandled_exception() { std::abort(); }
    };
    Handle handle;

    explicit Task(Handle h) : handle(h) {}
    Task(Task&& other) noexcept : handle(std::exchange(other.handle, {})) {}
    ~Task() { if (handle) handle.destroy(); }
    bool await_ready() { return false; }
    Handle await_suspend(std::coroutine_handle<> waiter) { handle.promise().waiter = waiter; return handle; }
    T await_resume() { return handle.promise().result; }
};

// Timers that are due together fire in the order in which they were set.
struct Scheduler {
    struct Timer {
        int64_t due, order;
        std::coroutine_handle<> task;
        bool operator<(const Timer& other) const { return due != other.due ? due > other.due : order > other.order; }
    };
    std::priority_queue<Timer> timers;
    int64_t now = 0, set = 0;

    void wake_after(int64_t ticks, std::coroutine_handle<> task) { timers.push({now + ticks, set++, task}); }
    void run() {
        while (!timers.empty()) {
            Timer timer = timers.top();
            timers.pop();
            now = timer.due;
            timer.task.resume();
        }
    }
} scheduler;

struct Sleep : std::suspend_always {
    int64_t ticks;
    explicit Sleep(int64_t t) : ticks(t) {}
    void await_suspend(std::coroutine_handle<> task) { scheduler.wake_after(ticks, task); }
};

struct Station { std::vector<int> bikes; };
struct City {
    Rng& rng;
    std::vector<Station> stations;
    std::vector<int> wear;
    int64_t walked = 0, diverted = 0, repairs = 0;
};

int distance(int a, int b) { return 1 + std::abs(a % GRID - b % GRID) + std::abs(a / GRID - b / GRID); }

// A rider waits a little at an empty station before giving up.
Task<std::optional<int>> hire(City& city, int at) {
    auto& bikes = city.stations[at].bikes;
    for (int attempt = 0; attempt < 3; attempt++) {
        if (!bikes.empty()) {
            int bike = bikes.back();
            bikes.pop_back();
            co_return bike;
        }
        co_await Sleep(20);
    }
    co_return std::nullopt;
}

// Rides on from a full station, and gives the one where the bike was left.
Task<int> dock(City& city, int bike, int at) {
    while (city.stations[at].bikes.size() == DOCKS) {
        int next = (at + 1) % STATIONS;
        city.diverted++;
        co_await Sleep(30 * distance(at, next));
        at = next;
    }
    city.stations[at].bikes.push_back(bike);
    co_return at;
}

Task<int> travel(City& city, int from, int to) {
    int blocks = distance(from, to);
    std::optional<int> bike = co_await hire(city, from);
    if (!bike) {
        city.walked++;
        co_await Sleep(90 * blocks);
        co_return to;
    }
    co_await Sleep(30 * blocks + city.rng.below(30));
    if ((city.wear[*bike] += blocks) > 200) {
        city.repairs++;
        city.wear[*bike] = 0;
        co_await Sleep(150);
    }
    co_return co_await dock(city, *bike, to);
}

// Gives the time spent on the way.
Task<int64_t> rider(City& city, int64_t trips) {
    int at = city.rng.below(STATIONS);
    int64_t spent = 0;
    for (int64_t trip = 0; trip < trips; trip++) {
        co_await Sleep(1 + city.rng.below(2000));
        int64_t start = scheduler.now;
        at = co_await travel(city, at, city.rng.below(STATIONS));
        spent += scheduler.now - start;
    }
    co_return spent;
}

int main(int argc, char** argv) {
    const int64_t trips = argc > 1 ? std::atoll(argv[1]) : 1;
    Rng rng{uint64_t(argc > 2 ? std::atoll(argv[2]) : 1)};
    City city{rng, std::vector<Station>(STATIONS), std::vector<int>(STATIONS * DOCKS / 2)};
    for (size_t bike = 0; bike < city.wear.size(); bike++) city.stations[bike % STATIONS].bikes.push_back(bike);
    std::vector<Task<int64_t>> riders;
    for (int i = 0; i < std::min<int64_t>(MOST_RIDERS, 10 * trips); i++)
        scheduler.wake_after(0, riders.emplace_back(rider(city, trips)).handle);
    scheduler.run();
    uint64_t checksum = 0;
    for (auto& task : riders) checksum = checksum * 31 + task.handle.promise().result;
    std::printf("walked %" PRId64 ", diverted %" PRId64 ", repairs %" PRId64 "\n", city.walked, city.diverted,
                city.repairs);
    std::printf("ended at %" PRId64 ", checksum %" PRId64 "\n", scheduler.now, int64_t(checksum));
}
