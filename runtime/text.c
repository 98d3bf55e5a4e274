/* Strings: making, comparing and hashing them. */
#include "internal.h"

#include <string.h>

SLOW_PATH const uint8_t *join(const uint8_t *a, size_t a_length, const uint8_t *b, size_t b_length) {
    uint8_t *text = kelvin_allocate_text(a_length + b_length);
    copy_bytes(text, a, a_length);
    copy_bytes(text + a_length, b, b_length);
    return text;
}

const uint8_t *kelvin_text_from_bytes(const uint8_t *bytes, int64_t length) {
    size_t size = (size_t)length;
    uint8_t *text = size > 0 && size <= SHORT_COPY ? take_cell(size, false) : NULL;
    if (!text) return join(bytes, size, NULL, 0);
    copy_short(text, bytes, size);
    return text;
}

const uint8_t *kelvin_concat(const uint8_t *a, int64_t a_length, const uint8_t *b, int64_t b_length) {
    size_t a_size = (size_t)a_length, b_size = (size_t)b_length;
    if (b_size == 0) return a;
    if (a_size == 0) return b;
    uint8_t *text = a_size <= SHORT_COPY && b_size <= SHORT_COPY ? take_cell(a_size + b_size, false) : NULL;
    if (!text) return join(a, a_size, b, b_size);
    copy_short(text, a, a_size);
    copy_short(text + a_size, b, b_size);
    return text;
}

/* 1 to 8 bytes as a little-endian word. Overlapping loads spare it a loop, and read nothing past the end. */
static inline uint64_t short_word(const uint8_t *bytes, size_t length) {
    if (length < 4) {
        size_t middle = length / 2, last = length - 1;
        return bytes[0] | (uint64_t)bytes[middle] << 8 * middle | (uint64_t)bytes[last] << 8 * last;
    }
    uint32_t low, high;
    memcpy(&low, bytes, 4);
    memcpy(&high, bytes + length - 4, 4);
    return low | (uint64_t)high << 8 * (length - 4);
}

/* 4 bytes or 8. */
static inline uint64_t word_at(const uint8_t *bytes, size_t width) {
    uint32_t half;
    uint64_t whole;
    return width == 4 ? (memcpy(&half, bytes, 4), half) : (memcpy(&whole, bytes, 8), whole);
}

/* The bits in which `width` bytes differ, at the start of both strings or at their end. */
static inline uint64_t ends_differ(const uint8_t *a, const uint8_t *b, size_t length, size_t width) {
    size_t last = length - width;
    return (word_at(a, width) ^ word_at(b, width)) | (word_at(a + last, width) ^ word_at(b + last, width));
}

SLOW_PATH int64_t long_text_equal(const uint8_t *a, const uint8_t *b, size_t size) { return memcmp(a, b, size) == 0; }

int64_t kelvin_text_equal(const uint8_t *a, const uint8_t *b, int64_t length) {
    size_t size = (size_t)length;
    if (a == b) return 1;
    if (size < 4) return size == 0 || !((a[0] ^ b[0]) | (a[size / 2] ^ b[size / 2]) | (a[size - 1] ^ b[size - 1]));
    if (size <= 8) return !ends_differ(a, b, size, 4);
    return size <= 16 ? !ends_differ(a, b, size, 8) : long_text_equal(a, b, size);
}

SLOW_PATH int64_t compare_all(const uint8_t *a, int64_t a_length, const uint8_t *b, int64_t b_length) {
    size_t common = min_size((size_t)a_length, (size_t)b_length);
    int order = common ? memcmp(a, b, common) : 0;
    return order ? (order > 0) - (order < 0) : (a_length > b_length) - (a_length < b_length);
}

int64_t kelvin_text_compare(const uint8_t *a, int64_t a_length, const uint8_t *b, int64_t b_length) {
    /* Most comparisons end at the first byte. */
    if (a_length > 0 && b_length > 0 && a[0] != b[0]) return a[0] > b[0] ? 1 : -1;
    return compare_all(a, a_length, b, b_length);
}

/* Folds the two halves of a 128-bit product, so that every bit of the word reaches every bit of the result. */
static inline uint64_t mix(uint64_t word) {
    __uint128_t product = (__uint128_t)word * 0xd6e8feb86659fd93;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* src/ir/interp/numbers.rs must give the same. */
int64_t kelvin_text_hash(const uint8_t *bytes, int64_t length) {
    size_t left = (size_t)length;
    uint64_t hash = 0x9e3779b97f4a7c15 * (left + 1);
    for (uint64_t word; left >= 8; bytes += 8, left -= 8) {
        memcpy(&word, bytes, 8);
        hash = mix(hash ^ word);
    }
    if (left) hash = mix(hash ^ short_word(bytes, left));
    return (int64_t)mix(hash);
}
