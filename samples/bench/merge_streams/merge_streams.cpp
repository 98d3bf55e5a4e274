// The C++ twin of merge_streams.kel.
//
// Usage: merge_streams [streams] [length] [seed]

#include <utility>

#include "../coro.hpp"
#include "../support.hpp"

namespace {

Generator<int64_t> rising(int64_t seed, int64_t length) {
    Rng rng{uint64_t(seed)};
    int64_t value = 0;
    for (int64_t i = 0; i < length; i++) {
        value += rng.below(64);
        co_yield value;
    }
}

Generator<int64_t> merge(Generator<int64_t> left, Generator<int64_t> right) {
    const int64_t *a = left.next(), *b = right.next();
    while (a || b) {
        if (!b || (a && *a <= *b)) {
            co_yield *a;
            a = left.next();
        } else {
            co_yield *b;
            b = right.next();
        }
    }
}

Generator<int64_t> merged(Rng& rng, int64_t streams, int64_t length) {
    if (streams == 1) return rising(rng.below(1 << 30), length);
    Generator<int64_t> left = merged(rng, streams / 2, length);
    return merge(std::move(left), merged(rng, streams - streams / 2, length));
}

// Each value with the number of times that it comes in a row.
Generator<std::pair<int64_t, int64_t>> runs(Generator<int64_t> source) {
    int64_t current = 0, count = 0;
    for (int64_t value : source) {
        if (count > 0 && value != current) {
            co_yield {current, count};
            count = 0;
        }
        current = value;
        count++;
    }
    if (count > 0) co_yield {current, count};
}

}  // namespace

int main(int argc, char** argv) {
    Rng rng{uint64_t(int_arg(argc, argv, 2, 1))};
    int64_t checksum = 0;
    for (auto [value, count] : runs(merged(rng, int_arg(argc, argv, 0, 8), int_arg(argc, argv, 1, 1000)))) {
        checksum = mix(checksum, value * count);
    }
    std::printf("checksum %" PRId64 "\n", checksum);
}
