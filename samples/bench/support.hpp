// Random numbers, checksums and arguments, as the Kelvin benchmarks have them.
#pragma once

#include <cinttypes>
#include <cstdio>
#include <cstdlib>

// A linear congruential generator of pseudo-random numbers.
struct Rng {
    uint64_t state;

    int64_t below(int64_t bound) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        return int64_t(state >> 33) % bound;
    }
};

// Folds one more value into a checksum.
inline int64_t mix(int64_t checksum, int64_t value) {
    return int64_t(uint64_t(checksum ^ value) * 0x100000001b3u + 1);
}

inline int64_t int_arg(int argc, char** argv, int index, int64_t fallback) {
    return index + 1 < argc ? std::atoll(argv[index + 1]) : fallback;
}
