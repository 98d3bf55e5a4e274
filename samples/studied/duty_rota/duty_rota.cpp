// Lists every legal on-call rota for each week with a recursive generator, and keeps the fairest.
// Usage: duty_rota WEEKS SEED

#include <array>
#include <cinttypes>
#include <coroutine>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <utility>
#include <vector>

constexpr int DAYS = 7, STAFF = 5, MOST_SHIFTS = 2;

struct Rng {
    uint64_t state;
    int64_t below(int64_t bound) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        return int64_t(state >> 33) % bound;
    }
};

// Yielding another generator passes its items on. The outermost resumes the innermost directly.
template <class T> struct Generator {
    struct promise_type;
    using Handle = std::coroutine_handle<promise_type>;
    struct Transfer : std::suspend_always {
        std::coroutine_handle<> target;
        std::coroutine_handle<> await_suspend(Handle) noexcept { return target; }
    };
    struct promise_type {
        T value;
        promise_type* root = this;
        Handle parent, active;
        Generator get_return_object() { return Generator(active = Handle::from_promise(*this)); }
        std::suspend_always initial_suspend() noexcept { return {}; }
        Transfer final_suspend() noexcept {
            if (!parent) return {{}, std::noop_coroutine()};
            return {{}, root->active = parent};
        }
        std::suspend_always yield_value(T item) { root->value = item; return {}; }
        Transfer yield_value(Generator&& inner) {
            inner.handle.promise().root = root;
            inner.handle.promise().parent = Handle::from_promise(*this);
            return {{}, root->active = inner.handle};
        }
        void return_void() {}
        void unhandled_exception() { std::abort(); }
    };
    Handle handle;

    explicit Generator(Handle h) : handle(h) {}
    Generator(Generator&& other) noexcept : handle(std::exchange(other.handle, {})) {}
    ~Generator() { if (handle) handle.destroy(); }
    T* next() {
        handle.promise().active.resume();
        return handle.done() ? nullptr : &handle.promise().value;
    }
};

struct Person { std::array<bool, DAYS> away{}; std::array<int64_t, DAYS> dislike{}; int64_t burden = 0; };
using Staff = std::vector<Person>;

void plan_week(Person& person, Rng& rng) {
    for (int day = 0; day < DAYS; day++) {
        person.away[day] = rng.below(3) == 0;
        person.dislike[day] = rng.below(10) + (day >= 5 ? 6 : 1);
    }
}

// Nobody works two days running, or more than their share.
Generator<int> candidates(const Staff& staff, const std::vector<int>& rota, const std::vector<int>& shifts) {
    size_t day = rota.size();
    for (int who = 0; who < int(staff.size()); who++) {
        if (staff[who].away[day] || shifts[who] == MOST_SHIFTS) continue;
        if (day == 0 || rota[day - 1] != who) co_yield who;
    }
}

// Yields the same storage each time, so a caller that keeps a rota must copy it.
Generator<std::span<const int>> rotas(const Staff& staff, std::vector<int>& rota, std::vector<int>& shifts) {
    if (rota.size() == DAYS) {
        co_yield rota;
        co_return;
    }
    auto choices = candidates(staff, rota, shifts);
    while (int* who = choices.next()) {
        rota.push_back(*who);
        shifts[*who]++;
        co_yield rotas(staff, rota, shifts);
        shifts[*who]--;
        rota.pop_back();
    }
}

// Those who have borne the most lately count for more.
int64_t unfairness(const Staff& staff, std::span<const int> rota) {
    int64_t total = 0;
    for (int day = 0; day < DAYS; day++) {
        const Person& person = staff[rota[day]];
        total += person.dislike[day] * (10 + person.burden);
    }
    return total;
}

int main(int argc, char** argv) {
    const int64_t weeks = argc > 1 ? std::atoll(argv[1]) : 1;
    Rng rng{uint64_t(argc > 2 ? std::atoll(argv[2]) : 1)};
    Staff staff(STAFF);
    int64_t considered = 0, uncovered = 0;
    uint64_t checksum = 0;
    for (int64_t week = 0; week < weeks; week++) {
        for (Person& person : staff) plan_week(person, rng);
        std::vector<int> best, partial, shifts(STAFF);
        int64_t best_score = 0;
        auto all = rotas(staff, partial, shifts);
        while (auto* rota = all.next()) {
            int64_t score = unfairness(staff, *rota);
            considered++;
            checksum = checksum * 31 + score;
            if (best.empty() || score < best_score) {
                best.assign(rota->begin(), rota->end());
                best_score = score;
            }
        }
        if (best.empty()) uncovered++;
        for (Person& person : staff) person.burden = person.burden * 3 / 4;
        for (size_t day = 0; day < best.size(); day++) staff[best[day]].burden += staff[best[day]].dislike[day];
    }
    std::printf("rotas %" PRId64 ", uncovered weeks %" PRId64 "\n", considered, uncovered);
    std::printf("checksum %" PRId64 "\n", int64_t(checksum));
}
