// Simulates a bottling line whose machines are tasks joined by short conveyors.
// Usage: bottling_line SIZE SEED

#include <coroutine>
#include <cstdint>
#include <cstdlib>
#include <deque>
#include <iostream>
#include <optional>
#include <queue>
#include <utility>
#include <vector>

struct Scheduler {
    struct Timer {
        int64_t due, order;
        std::coroutine_handle<> task;
        bool operator<(const Timer& other) const { return due != other.due ? due > other.due : order > other.order; }
    };
    std::deque<std::coroutine_handle<>> ready;
    std::priority_queue<Timer> timers;
    int64_t now = 0, timers_set = 0;

    void run() {
        while (!ready.empty() || !timers.empty()) {
            if (ready.empty()) {
                now = timers.top().due;
                for (; !timers.empty() && timers.top().due == now; timers.pop()) ready.push_back(timers.top().task);
            }
            auto task = ready.front();
            ready.pop_front();
            task.resume();
        }
    }
} scheduler;

// A task frees itself when it ends.
struct Task {
    struct promise_type {
        Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
        std::suspend_always initial_suspend() noexcept { return {}; }
        std::suspend_never final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() { std::abort(); }
    };
    std::coroutine_handle<> handle;
};

void spawn(Task task) { scheduler.ready.push_back(task.handle); }

struct Sleep {
    int64_t ticks;
    bool await_ready() { return false; }
    void await_suspend(std::coroutine_handle<> task) {
        scheduler.timers.push({scheduler.now + ticks, scheduler.timers_set++, task});
    }
    void await_resume() {}
};

template <class T> struct Channel {
    struct Wait {
        Channel& channel;
        std::optional<T> item;
        std::coroutine_handle<> task;
    };
    struct Send : Wait {
        bool await_ready() { return this->channel.try_send(*this->item); }
        void await_suspend(std::coroutine_handle<> h) { this->task = h; this->channel.senders.push_back(this); }
        void await_resume() {}
    };
    struct Receive : Wait {
        bool await_ready() { return (this->item = this->channel.try_receive()) || this->channel.closed; }
        void await_suspend(std::coroutine_handle<> h) { this->task = h; this->channel.receivers.push_back(this); }
        std::optional<T> await_resume() { return this->item; }
    };
    size_t capacity;
    bool closed = false;
    std::deque<T> items;
    std::deque<Wait*> senders, receivers;

    explicit Channel(size_t capacity) : capacity(capacity) {}
    static Wait* wake(std::deque<Wait*>& waiting) {
        Wait* first = waiting.front();
        waiting.pop_front();
        scheduler.ready.push_back(first->task);
        return first;
    }
    bool try_send(const T& item) {
        if (!receivers.empty()) wake(receivers)->item = item;
        else if (items.size() < capacity) items.push_back(item);
        else return false;
        return true;
    }
    std::optional<T> try_receive() {
        if (!senders.empty()) items.push_back(*wake(senders)->item);
        if (items.empty()) return std::nullopt;
        T item = items.front();
        items.pop_front();
        return item;
    }
    Send send(T item) { return {{*this, item, {}}}; }
    Receive receive() { return {{*this, {}, {}}}; }
    void close() {
        closed = true;
        while (!receivers.empty()) wake(receivers);
    }
};

struct Rng {
    uint64_t state;
    int64_t below(int64_t bound) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        return int64_t(state >> 33) % bound;
    }
};

constexpr int64_t CONVEYOR = 4, CRATE = 12, TARGET_ML = 500;

struct Bottle { int64_t started, ml; };
struct Machine { int64_t ticks, jam_odds, adds_ml; };
struct Report { int64_t rejects = 0, jams = 0, crates = 0; uint64_t checksum = 0; };

// A rinser, two fillers, a capper and a labeller.
constexpr Machine MACHINES[] = {{4, 200, 0}, {6, 150, 400}, {5, 150, 100}, {3, 60, 0}, {5, 40, 0}};

Task feed(int64_t bottles, Channel<Bottle>& out) {
    for (int64_t i = 0; i < bottles; i++) {
        co_await Sleep{7};
        co_await out.send({scheduler.now, 0});
    }
    out.close();
}

Task operate(Machine machine, Rng rng, Channel<Bottle>& input, Channel<Bottle>& out, Report& report) {
    while (auto bottle = co_await input.receive()) {
        if (rng.below(machine.jam_odds) == 0) {
            report.jams++;
            co_await Sleep{20 + rng.below(60)};
        }
        co_await Sleep{machine.ticks + rng.below(3)};
        int64_t added = machine.adds_ml > 0 ? machine.adds_ml + rng.below(11) - 5 : 0;
        co_await out.send({bottle->started, bottle->ml + added});
    }
    out.close();
}

Task pack(Channel<Bottle>& input, Report& report) {
    int64_t in_crate = 0;
    while (auto bottle = co_await input.receive()) {
        if (std::abs(bottle->ml - TARGET_ML) > 8) {
            report.rejects++;
            continue;
        }
        report.checksum = report.checksum * 31 + scheduler.now - bottle->started;
        if (++in_crate == CRATE) {
            in_crate = 0;
            report.crates++;
            co_await Sleep{30};
        }
    }
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const int64_t size = std::atoll(argv[1]);
    Rng rng{uint64_t(std::atoll(argv[2]))};
    Report report;
    std::deque<Channel<Bottle>> conveyors;
    spawn(feed(size, conveyors.emplace_back(CONVEYOR)));
    for (Machine machine : MACHINES) {
        auto& input = conveyors.back();
        // Each machine has its own generator, so the order of turns within a tick does not matter.
        spawn(operate(machine, Rng{uint64_t(rng.below(1 << 30))}, input, conveyors.emplace_back(CONVEYOR), report));
    }
    spawn(pack(conveyors.back(), report));
    scheduler.run();
    std::cout << "crates " << report.crates << " rejects " << report.rejects << " jams " << report.jams << "\n";
    std::cout << "ticks " << scheduler.now << "\nchecksum " << int64_t(report.checksum) << "\n";
}
