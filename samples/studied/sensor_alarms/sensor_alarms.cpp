// Cleans and smooths noisy temperature readings in a pipeline of generators, and reports spells of overheating.
// Usage: sensor_alarms SAMPLES SEED

#include <algorithm>
#include <array>
#include <cinttypes>
#include <coroutine>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <utility>

constexpr int SENSORS = 6;
constexpr int WINDOW = 12;
constexpr int64_t DROPOUT = -1;

struct Rng {
    uint64_t state;
    int64_t below(int64_t bound) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        return int64_t(state >> 33) % bound;
    }
};

template <class T> struct Generator {
    struct promise_type {
        T value;
        Generator get_return_object() { return Generator(Handle::from_promise(*this)); }
        std::suspend_always initial_suspend() noexcept { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        std::suspend_always yield_value(T item) { value = std::move(item); return {}; }
        void return_void() {}
        void unhandled_exception() { std::abort(); }
    };
    using Handle = std::coroutine_handle<promise_type>;
    Handle handle;

    explicit Generator(Handle h) : handle(h) {}
    Generator(Generator&& other) noexcept : handle(std::exchange(other.handle, {})) {}
    ~Generator() { if (handle) handle.destroy(); }
    T* next() {
        handle.resume();
        return handle.done() ? nullptr : &handle.promise().value;
    }
};

template <class T> Generator<T> take(Generator<T> source, int64_t n) {
    for (int64_t i = 0; i < n; i++) {
        T* item = source.next();
        if (!item) break;
        co_yield *item;
    }
}

template <class T, class F> Generator<T> filter(Generator<T> source, F test) {
    while (T* item = source.next())
        if (test(*item)) co_yield *item;
}

template <class T, class F> auto map(Generator<T> source, F change) -> Generator<decltype(change(*source.next()))> {
    while (T* item = source.next()) co_yield change(*item);
}

struct Reading { int64_t time, raw; };
struct Sample { int64_t time; double degrees; };
struct Alarm { int64_t start, end; double peak; };

// The level wanders about the middle of the range, with the odd spike or lost reading.
Generator<Reading> sensor(Rng& rng) {
    int64_t level = 2048;
    for (int64_t time = 0;; time++) {
        level += rng.below(81) - 40 + (2048 - level) / 128;
        int64_t fault = rng.below(200);
        co_yield {time, fault == 0 ? DROPOUT : fault == 1 ? 4095 : level};
    }
}

// The median of three removes a lone spike without blunting a real step.
Generator<Sample> despike(Generator<Sample> source) {
    Sample* first = source.next();
    if (!first) co_return;
    double older = first->degrees, old = first->degrees;
    while (Sample* sample = source.next()) {
        double median = std::max(std::min(older, old), std::min(std::max(older, old), sample->degrees));
        older = old;
        old = sample->degrees;
        co_yield {sample->time, median};
    }
}

Generator<Sample> smooth(Generator<Sample> source) {
    std::array<double, WINDOW> recent{};
    double total = 0;
    for (size_t i = 0; Sample* sample = source.next(); i++) {
        total += sample->degrees - recent[i % WINDOW];
        recent[i % WINDOW] = sample->degrees;
        if (i + 1 >= WINDOW) co_yield {sample->time, total / WINDOW};
    }
}

// Two thresholds keep an alarm from flickering while the level hovers near one of them.
Generator<Alarm> alarms(Generator<Sample> source, double high, double low) {
    while (Sample* sample = source.next()) {
        if (sample->degrees < high) continue;
        Alarm alarm{sample->time, sample->time, sample->degrees};
        while ((sample = source.next())) {
            alarm.end = sample->time;
            alarm.peak = std::max(alarm.peak, sample->degrees);
            if (sample->degrees < low) break;
        }
        co_yield alarm;
        if (!sample) break;
    }
}

int main(int argc, char** argv) {
    const int64_t samples = argc > 1 ? std::atoll(argv[1]) : 1;
    Rng rng{uint64_t(argc > 2 ? std::atoll(argv[2]) : 1)};
    int64_t raised = 0, longest = 0;
    uint64_t checksum = 0;
    for (int i = 0; i < SENSORS; i++) {
        double gain = 0.024 + double(rng.below(100)) * 0.00001;
        auto valid = filter(take(sensor(rng), samples), [](const Reading& r) { return r.raw != DROPOUT; });
        auto calibrated = map(std::move(valid), [gain](const Reading& r) {
            return Sample{r.time, double(r.raw) * gain + 10.0};
        });
        auto found = alarms(smooth(despike(std::move(calibrated))), 65.0, 62.0);
        while (Alarm* alarm = found.next()) {
            raised++;
            longest = std::max(longest, alarm->end - alarm->start);
            checksum = checksum * 31 + alarm->start + alarm->end + int64_t(alarm->peak * 1000.0);
        }
    }
    std::printf("alarms %" PRId64 ", longest %" PRId64 "\n", raised, longest);
    std::printf("checksum %" PRId64 "\n", int64_t(checksum));
}
