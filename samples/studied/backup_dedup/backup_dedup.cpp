// Cuts nightly snapshots of a changing file into content-defined chunks and stores each chunk once.
// Usage: backup_dedup SIZE SEED

#include <coroutine>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <iterator>
#include <unordered_set>
#include <utility>
#include <vector>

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

constexpr int64_t FILE_BYTES = 40'000;
constexpr int64_t MIN_CHUNK = 64;
constexpr int64_t MAX_CHUNK = 2048;

struct Chunk { uint64_t digest; int64_t length; };

// The file as it stands on one night: the original with a few bytes inserted or dropped.
Generator<uint8_t> edited(const std::vector<uint8_t>& original, Rng& rng) {
    int64_t until_edit = rng.below(6000);
    for (uint8_t b : original) {
        if (until_edit > 0) {
            until_edit--;
            co_yield b;
            continue;
        }
        until_edit = rng.below(6000);
        for (int64_t n = rng.below(12); n > 0; n--) co_yield uint8_t(rng.below(256));
    }
}

// Line ends are made uniform so that they do not hide equal text.
Generator<uint8_t> without_returns(Generator<uint8_t> source) {
    for (uint8_t b : source)
        if (b != '\r') co_yield b;
}

// A cut depends only on nearby bytes, so the cuts line up again soon after an edit.
Generator<Chunk> chunked(Generator<uint8_t> source, const std::vector<uint64_t>& gear) {
    uint64_t rolling = 0, digest = 0;
    int64_t length = 0;
    for (uint8_t b : source) {
        rolling = (rolling << 1) + gear[b];
        digest = (digest ^ b) * 1099511628211u + 1;
        length++;
        if (length >= MAX_CHUNK || (length >= MIN_CHUNK && (rolling & 0xff0000) == 0)) {
            co_yield Chunk{digest, length};
            digest = 0;
            length = 0;
        }
    }
    if (length > 0) co_yield Chunk{digest, length};
}

Generator<Chunk> unseen(Generator<Chunk> source, std::unordered_set<uint64_t>& store) {
    for (Chunk chunk : source)
        if (store.insert(chunk.digest).second) co_yield chunk;
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const int64_t size = std::atoll(argv[1]);
    Rng rng{uint64_t(std::atoll(argv[2]))};
    std::vector<uint64_t> gear(256);
    for (auto& g : gear) g = rng.below(1 << 30);
    std::vector<uint8_t> original(FILE_BYTES);
    for (auto& b : original) b = uint8_t(rng.below(128));
    std::unordered_set<uint64_t> store;
    int64_t stored = 0;
    uint64_t checksum = 0;
    for (int64_t night = 0; night < size; night++) {
        for (Chunk chunk : unseen(chunked(without_returns(edited(original, rng)), gear), store)) {
            stored += chunk.length;
            checksum = checksum * 31 + chunk.digest;
        }
    }
    std::cout << "chunks " << store.size() << "\nbytes stored " << stored << "\nchecksum " << int64_t(checksum) << "\n";
}
