// Lists the ways to saw a steel bar into ordered lengths and picks the best for each order.
// Usage: cutting_patterns SIZE SEED

#include <algorithm>
#include <coroutine>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <iterator>
#include <utility>
#include <vector>

// A generator that can yield all of another. The consumer resumes the innermost one directly.
class Generator {
public:
    struct promise_type;
    using Handle = std::coroutine_handle<promise_type>;
    struct Transfer : std::suspend_always {
        std::coroutine_handle<> to;
        std::coroutine_handle<> await_suspend(Handle) noexcept { return to; }
    };
    struct promise_type {
        int64_t current = 0;
        promise_type* root = this;
        Handle parent, leaf;
        Generator get_return_object() { return Generator(leaf = Handle::from_promise(*this)); }
        std::suspend_always initial_suspend() noexcept { return {}; }
        Transfer final_suspend() noexcept {
            if (!parent) return {{}, std::noop_coroutine()};
            root->leaf = parent;
            return {{}, parent};
        }
        std::suspend_always yield_value(int64_t value) {
            root->current = value;
            return {};
        }
        Transfer yield_value(Generator&& inner) {
            inner.handle.promise().root = root;
            inner.handle.promise().parent = Handle::from_promise(*this);
            root->leaf = inner.handle;
            return {{}, inner.handle};
        }
        void return_void() {}
        void unhandled_exception() { std::abort(); }
    };
    struct Iterator {
        Handle handle;
        int64_t operator*() const { return handle.promise().current; }
        void operator++() { handle.promise().leaf.resume(); }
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

constexpr int64_t BAR = 6000, KERF = 4, KINDS = 7;

struct Piece { int64_t length, wanted, price; };
using Pieces = std::vector<Piece>;
using Counts = std::vector<int64_t>;

// Yields the offcut of each pattern. `counts` describes that pattern until the next step.
Generator patterns(const Pieces& pieces, Counts& counts, size_t kind, int64_t left) {
    if (kind == pieces.size()) {
        co_yield left;
        co_return;
    }
    int64_t step = pieces[kind].length + KERF;
    for (int64_t n = 0, most = std::min(pieces[kind].wanted, left / step); n <= most; n++) {
        counts[kind] = n;
        co_yield patterns(pieces, counts, kind + 1, left - n * step);
    }
}

bool has_room(const Pieces& pieces, const Counts& counts, int64_t offcut) {
    for (size_t i = 0; i < pieces.size(); i++)
        if (counts[i] < pieces[i].wanted && pieces[i].length + KERF <= offcut) return true;
    return false;
}

// A pattern with room for another wanted piece can never be the best.
Generator full_patterns(const Pieces& pieces, Counts& counts) {
    for (int64_t offcut : patterns(pieces, counts, 0, BAR))
        if (!has_room(pieces, counts, offcut)) co_yield offcut;
}

int64_t revenue(const Pieces& pieces, const Counts& counts) {
    int64_t total = 0;
    for (size_t i = 0; i < pieces.size(); i++) total += counts[i] * pieces[i].price;
    return total;
}

Pieces random_order(Rng& rng) {
    Pieces pieces(KINDS);
    for (Piece& p : pieces) p = {300 + rng.below(1500), 1 + rng.below(5), 20 + rng.below(80)};
    // Long pieces first keep the search narrow near its root.
    std::stable_sort(pieces.begin(), pieces.end(), [](const Piece& a, const Piece& b) { return a.length > b.length; });
    return pieces;
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const int64_t size = std::atoll(argv[1]);
    Rng rng{uint64_t(std::atoll(argv[2]))};
    int64_t considered = 0, waste = 0;
    uint64_t checksum = 0;
    for (int64_t order = 0; order < size; order++) {
        Pieces pieces = random_order(rng);
        Counts counts(KINDS);
        int64_t best = 0, best_offcut = BAR;
        for (int64_t offcut : full_patterns(pieces, counts)) {
            considered++;
            int64_t earned = revenue(pieces, counts);
            if (earned > best) {
                best = earned;
                best_offcut = offcut;
            }
        }
        waste += best_offcut;
        checksum = checksum * 31 + best;
    }
    std::cout << "patterns " << considered << "\nwaste " << waste << "\nchecksum " << int64_t(checksum) << "\n";
}
