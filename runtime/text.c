/* Strings: making, comparing and hashing them. */
#include "internal.h"

#include <string.h>

const uint8_t *kelvin_text_from_bytes(const uint8_t *bytes, int64_t length) {
    uint8_t *text = kelvin_allocate_text((size_t)length);
    copy_bytes(text, bytes, (size_t)length);
    return text;
}

const uint8_t *kelvin_concat(const uint8_t *a, int64_t a_length, const uint8_t *b, int64_t b_length) {
    if (b_length == 0) return a;
    if (a_length == 0) return b;
    uint8_t *text = kelvin_allocate_text((size_t)a_length + (size_t)b_length);
    copy_bytes(text, a, (size_t)a_length);
    copy_bytes(text + a_length, b, (size_t)b_length);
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

int64_t kelvin_text_equal(const uint8_t *a, const uint8_t *b, int64_t length) {
    if (length == 0) return 1;
    if (length <= 8) return short_word(a, (size_t)length) == short_word(b, (size_t)length);
    return memcmp(a, b, (size_t)length) == 0;
}

int64_t kelvin_text_compare(const uint8_t *a, int64_t a_length, const uint8_t *b, int64_t b_length) {
    size_t common = min_size((size_t)a_length, (size_t)b_length);
    /* Most comparisons end at the first byte. */
    int order = !common ? 0 : a[0] != b[0] ? a[0] - b[0] : memcmp(a, b, common);
    return order ? (order > 0) - (order < 0) : (a_length > b_length) - (a_length < b_length);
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
