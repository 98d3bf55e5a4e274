// Cleans a stream of position fixes, smooths it and splits it into trips.
// Usage: gps_trips SIZE SEED

#include <algorithm>
#include <cmath>
#include <coroutine>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <iterator>
#include <optional>
#include <utility>

template <class T> class Generator {
public:
    struct promise_type {
        T current{};
        Generator get_return_object() { return Generator(Handle::from_promise(*this)); }
        std::suspend_always initial_suspend() noexcept { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        std::suspend_always yield_value(T value) {
            current = std::move(value);
            return {};
        }
        void return_void() {}
        void unhandled_exception() { std::abort(); }
    };
    using Handle = std::coroutine_handle<promise_type>;
    struct Iterator {
        Handle handle;
        T& operator*() const { return handle.promise().current; }
        void operator++() { handle.resume(); }
        bool operator==(std::default_sentinel_t) const { return handle.done(); }
    };
    Generator(Generator&& other) noexcept : handle(std::exchange(other.handle, {})) {}
    ~Generator() { if (handle) handle.destroy(); }
    Iterator begin() {
        handle.resume();
        return {handle};
    }
    std::default_sentinel_t end() { return {}; }

private:
    explicit Generator(Handle h) : handle(h) {}
    Handle handle;
};

struct Rng {
    uint64_t state;
    int64_t below(int64_t bound) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        return int64_t(state >> 33) % bound;
    }
};

constexpr double MAX_SPEED = 60.0, MOVING_SPEED = 1.5;
constexpr int64_t STOP_SECONDS = 20;

struct Fix { int64_t time; double x, y; };
struct Leg { int64_t seconds; double metres; };
struct Trip { int64_t seconds; double metres, top_speed; };

double distance(Fix a, Fix b) { return std::sqrt((a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y)); }

template <class T> Generator<T> take(Generator<T> source, int64_t n) {
    if (n <= 0) co_return;
    for (T& item : source) {
        co_yield item;
        if (--n == 0) break;
    }
}

Generator<Fix> receiver(Rng& rng) {
    Fix at{};
    while (true) {
        bool parked = rng.below(3) == 0;
        double vx = parked ? 0.0 : double(rng.below(41) - 20);
        double vy = parked ? 0.0 : double(rng.below(41) - 20);
        for (int64_t n = 10 + rng.below(60); n > 0; n--) {
            at = {at.time + 1, at.x + vx, at.y + vy};
            double error = rng.below(50) == 0 ? 900.0 : double(rng.below(100)) * 0.01;
            co_yield Fix{at.time, at.x + error, at.y - error};
        }
    }
}

// A reflected signal shows as a jump that no car could make.
Generator<Fix> plausible(Generator<Fix> fixes) {
    Fix last{};
    for (Fix fix : fixes) {
        if (distance(last, fix) > MAX_SPEED * double(fix.time - last.time)) continue;
        last = fix;
        co_yield fix;
    }
}

Generator<Fix> smoothed(Generator<Fix> fixes, double weight) {
    double x = 0, y = 0;
    for (Fix fix : fixes) {
        x += weight * (fix.x - x);
        y += weight * (fix.y - y);
        co_yield Fix{fix.time, x, y};
    }
}

Generator<Leg> legs(Generator<Fix> fixes) {
    std::optional<Fix> previous;
    for (Fix fix : fixes) {
        if (previous) co_yield Leg{fix.time - previous->time, distance(*previous, fix)};
        previous = fix;
    }
}

Generator<Trip> trips(Generator<Leg> source) {
    Trip trip{};
    int64_t idle = 0;
    for (Leg leg : source) {
        double speed = leg.metres / double(leg.seconds);
        if (speed >= MOVING_SPEED) {
            idle = 0;
            trip.seconds += leg.seconds;
            trip.metres += leg.metres;
            trip.top_speed = std::max(trip.top_speed, speed);
        } else {
            idle += leg.seconds;
            if (idle >= STOP_SECONDS && trip.seconds > 0) {
                co_yield trip;
                trip = {};
            }
        }
    }
    if (trip.seconds > 0) co_yield trip;
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const int64_t size = std::atoll(argv[1]);
    Rng rng{uint64_t(std::atoll(argv[2]))};
    int64_t found = 0;
    double metres = 0;
    uint64_t checksum = 0;
    for (Trip trip : trips(legs(smoothed(plausible(take(receiver(rng), size)), 0.5)))) {
        found++;
        metres += trip.metres;
        checksum = checksum * 31 + trip.seconds + int64_t(trip.top_speed * 100.0);
    }
    std::cout << "trips " << found << "\nmetres " << int64_t(metres) << "\nchecksum " << int64_t(checksum) << "\n";
}
