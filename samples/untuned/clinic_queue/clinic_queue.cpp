// Simulates a walk-in clinic, where nurses, doctors and a laboratory pass patients along queues.
// Usage: clinic_queue SIZE SEED
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <deque>
#include <iostream>
#include <list>
#include <optional>
#include <queue>
#include <tuple>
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
};

// Runs tasks in the order in which they became ready, in simulated time.
class Scheduler {
public:
    using Job = std::list<Task<Unit>>::iterator;

    int64_t now = 0;
    Job current;

    void spawn(Task<Unit> body) { wake(jobs_.insert(jobs_.end(), std::move(body))); }
    void wake(Job job) { ready_.push_back(job); }

    std::suspend_always sleep(int64_t ticks) {
        timers_.push({now + ticks, timers_set_++, current});
        return {};
    }

    void run_until(const bool& finished) {
        while (!finished) {
            if (ready_.empty()) {
                now = timers_.top().due;
                for (; !timers_.empty() && timers_.top().due == now; timers_.pop()) wake(timers_.top().job);
            }
            current = ready_.front();
            ready_.pop_front();
            if (!current->next()) jobs_.erase(current);
        }
    }

private:
    struct Timer {
        int64_t due, order;
        Job job;
        bool operator<(const Timer& other) const { return std::tie(due, order) > std::tie(other.due, other.order); }
    };
    std::list<Task<Unit>> jobs_;
    std::deque<Job> ready_;
    std::priority_queue<Timer> timers_;
    int64_t timers_set_ = 0;
};

Scheduler scheduler;

template <class T>
class Channel {
public:
    explicit Channel(size_t capacity) : capacity_(capacity) {}

    bool try_send(const T& item) {
        if (!receivers_.empty()) {
            receivers_.front()->item = item;
            scheduler.wake(receivers_.front()->job);
            receivers_.pop_front();
            return true;
        }
        if (items_.size() == capacity_) return false;
        items_.push_back(item);
        return true;
    }

    std::optional<T> try_receive() {
        if (!senders_.empty()) {
            items_.push_back(senders_.front()->item);
            scheduler.wake(senders_.front()->job);
            senders_.pop_front();
        }
        if (items_.empty()) return std::nullopt;
        T item = items_.front();
        items_.pop_front();
        return item;
    }

    struct Send {
        Channel& channel;
        T item;
        Scheduler::Job job;
        bool await_ready() { return channel.try_send(item); }
        void await_suspend(std::coroutine_handle<>) { channel.senders_.push_back(this); }
        void await_resume() {}
    };

    struct Receive {
        Channel& channel;
        std::optional<T> item;
        Scheduler::Job job;
        bool await_ready() { return (item = channel.try_receive()).has_value(); }
        void await_suspend(std::coroutine_handle<>) { channel.receivers_.push_back(this); }
        std::optional<T> await_resume() { return item; }
    };

    Send send(const T& item) { return {*this, item, scheduler.current}; }
    Receive receive() { return {*this, std::nullopt, scheduler.current}; }

private:
    size_t capacity_;
    std::deque<T> items_;
    std::deque<Send*> senders_;
    std::deque<Receive*> receivers_;
};

constexpr int NURSES = 2;
constexpr int DOCTORS = 5;
constexpr size_t RACK = 4;

struct Patient { int64_t id, arrived, severity; bool tested; };

struct Clinic {
    Random& rng;
    Channel<Patient> reception{8}, waiting_room{12}, samples{6}, way_out{2};
    int64_t turned_away = 0, lab_runs = 0;
};

struct Outcome {
    int64_t longest = 0, checksum = 0;
    bool finished = false;
};

Task<Unit> arrivals(Clinic& clinic, int64_t count) {
    for (int64_t id = 0; id < count; id++) {
        bool rush = scheduler.now % 1440 < 240;
        co_await scheduler.sleep(clinic.rng.between(1, rush ? 4 : 10));
        Patient patient{id, scheduler.now, 0, false};
        if (!clinic.reception.try_send(patient)) {
            clinic.turned_away++;
            co_await clinic.way_out.send(patient);
        }
    }
}

Task<Unit> nurse(Clinic& clinic) {
    while (auto patient = co_await clinic.reception.receive()) {
        co_await scheduler.sleep(clinic.rng.between(3, 9));
        patient->severity = clinic.rng.between(1, 5);
        auto& next = patient->severity == 1 ? clinic.way_out : clinic.waiting_room;
        co_await next.send(*patient);
    }
}

// Returns whether the patient needs a test.
Task<Unit, bool> examine(Random& rng, const Patient& patient) {
    if (patient.tested) {
        co_await scheduler.sleep(rng.between(2, 6));
        co_return false;
    }
    for (int64_t i = 0; i < patient.severity; i++) co_await scheduler.sleep(rng.between(2, 8));
    co_return rng.below(10) < patient.severity;
}

Task<Unit> doctor(Clinic& clinic) {
    int64_t seen = 0;
    while (auto patient = co_await clinic.waiting_room.receive()) {
        if (co_await examine(clinic.rng, *patient)) co_await clinic.samples.send(*patient);
        else co_await clinic.way_out.send(*patient);
        if (++seen % 12 == 0) co_await scheduler.sleep(15);
    }
}

Task<Unit> walk_back(Clinic& clinic, Patient patient) {
    co_await scheduler.sleep(clinic.rng.between(1, 5));
    co_await clinic.waiting_room.send(patient);
}

Task<Unit> laboratory(Clinic& clinic) {
    while (auto first = co_await clinic.samples.receive()) {
        std::vector<Patient> rack{*first};
        while (rack.size() < RACK) {
            auto more = clinic.samples.try_receive();
            if (!more) break;
            rack.push_back(*more);
        }
        co_await scheduler.sleep(25 + 2 * rack.size());
        clinic.lab_runs++;
        for (Patient& patient : rack) {
            patient.tested = true;
            scheduler.spawn(walk_back(clinic, patient));
        }
    }
}

Task<Unit> open_doors(Clinic& clinic, int64_t count, Outcome& outcome) {
    scheduler.spawn(arrivals(clinic, count));
    for (int i = 0; i < NURSES; i++) scheduler.spawn(nurse(clinic));
    for (int i = 0; i < DOCTORS; i++) scheduler.spawn(doctor(clinic));
    scheduler.spawn(laboratory(clinic));
    for (int64_t i = 0; i < count; i++) {
        Patient patient = *co_await clinic.way_out.receive();
        int64_t stay = scheduler.now - patient.arrived;
        outcome.longest = std::max(outcome.longest, stay);
        outcome.checksum = (outcome.checksum * 31 + patient.id + stay * patient.severity) % 1'000'000'007;
    }
    outcome.finished = true;
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    int64_t size = std::atoll(argv[1]);
    Random rng(std::atoll(argv[2]));
    Clinic clinic{rng};
    Outcome outcome;
    scheduler.spawn(open_doors(clinic, size, outcome));
    scheduler.run_until(outcome.finished);
    std::cout << "closed at " << scheduler.now << " longest stay " << outcome.longest << "\n";
    std::cout << "turned away " << clinic.turned_away << " lab runs " << clinic.lab_runs << "\n";
    std::cout << "checksum " << outcome.checksum << "\n";
}
