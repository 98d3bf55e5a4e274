/* Searching and counting in strings, a chunk at a time. std/text builds on these. */
#include "text.h"

/* A needle may match where its first and last bytes do (Muła, "SIMD-friendly algorithms for substring searching"). */
SLOW_PATH int64_t find_several(const uint8_t *bytes, int64_t length, const uint8_t *needle, int64_t needle_length) {
    int64_t last = needle_length - 1;
    for (int64_t start = 0; start + last < length; start += CHUNK) {
        verdicts ends = (load_chunk(bytes + start) == needle[0]) & (load_chunk(bytes + start + last) == needle[last]);
        for (uint32_t candidates = bits_of(ends); candidates; candidates &= candidates - 1) {
            int64_t at = start + __builtin_ctz(candidates);
            if (at + last >= length) return -1;
            if (__builtin_ctz(~bits_of(load_chunk(bytes + at) == load_chunk(needle))) > last) return at;
        }
    }
    return -1;
}

SLOW_PATH int64_t find_far(const uint8_t *bytes, int64_t length, uint8_t byte) {
    const uint8_t *found = memchr(bytes + CHUNK, byte, (size_t)length - CHUNK);
    return found ? found - bytes : -1;
}

/* Where a needle of 1 to CHUNK bytes first starts, or -1. */
int64_t kelvin_text_find(const uint8_t *bytes, int64_t length, const uint8_t *needle, int64_t needle_length) {
    if (needle_length > 1) return find_several(bytes, length, needle, needle_length);
    int64_t at = __builtin_ctz(bits_of(load_chunk(bytes) == needle[0]) | 1 << CHUNK);
    if (at >= length) return -1;
    return at < CHUNK ? at : find_far(bytes, length, needle[0]);
}

/* A bit for each of the first 64 bytes that passes a test. */
static inline int64_t mask(const uint8_t *bytes, size_t length, verdicts (*test)(chunk, uint8_t), uint8_t byte) {
    /* A chunk that would start past the end is the last one again, and its bits are dropped. */
    uint64_t bits = 0;
#pragma GCC unroll 4
    for (size_t start = 0; start < 64; start += CHUNK)
        bits |= (uint64_t)bits_of(test(load_chunk(bytes + min_size(start, length)), byte)) << start;
    return (int64_t)(length < 64 ? bits & ~(UINT64_MAX << length) : bits);
}

static inline verdicts is_byte(chunk bytes, uint8_t byte) { return bytes == byte; }
static inline verdicts is_space(chunk bytes, uint8_t blank) { return (bytes == blank) | is_among(bytes, '\t', 5); }

int64_t kelvin_byte_mask(const uint8_t *bytes, int64_t length, int64_t byte) {
    return mask(bytes, (size_t)length, is_byte, (uint8_t)byte);
}

int64_t kelvin_space_mask(const uint8_t *bytes, int64_t length) {
    return mask(bytes, (size_t)length, is_space, ' ');
}

/* The bytes that do not continue a UTF-8 code point. */
int64_t kelvin_char_count(const uint8_t *bytes, int64_t length) {
    int64_t count = length;
    for (int64_t start = 0; start < length; start += CHUNK) {
        uint32_t continuing = bits_of(is_among(load_chunk(bytes + start), 0x80, 0x40));
        if (length - start < CHUNK) continuing &= ~(UINT32_MAX << (length - start));
        for (; continuing; continuing &= continuing - 1) count--;
    }
    return count;
}
