/* What the files on strings share: chunks of 16 bytes, and decimal digits.
 *
 * Most strings are short, and their lengths cannot be predicted. So the routines work on whole chunks, and ignore what lies
 * past the end, where a loop over bytes or a choice of widths would branch on the length. */
#ifndef KELVIN_TEXT_H
#define KELVIN_TEXT_H

#include "internal.h"

#if defined __SSE2__
#include <emmintrin.h>
#else
#include <arm_neon.h>
#endif

enum { CHUNK = KELVIN_CHUNK };

typedef uint8_t chunk __attribute__((vector_size(CHUNK)));
/* What comparing chunks gives: all ones in a byte where the comparison holds. */
typedef int8_t verdicts __attribute__((vector_size(CHUNK)));

static inline chunk load_chunk(const uint8_t *bytes) {
    chunk loaded;
    memcpy(&loaded, bytes, CHUNK);
    return loaded;
}

static inline void store_chunk(uint8_t *bytes, chunk stored) { memcpy(bytes, &stored, CHUNK); }

/* A bit for each byte. */
static inline uint32_t bits_of(verdicts holds) {
#if defined __SSE2__
    return (uint32_t)_mm_movemask_epi8((__m128i)holds);
#else
    uint8x16_t bits = (uint8x16_t)holds & (uint8x16_t){1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    return vaddv_u8(vget_low_u8(bits)) | (uint32_t)vaddv_u8(vget_high_u8(bits)) << 8;
#endif
}

/* Where a chunk has one of `count` values from `first` on. */
static inline verdicts is_among(chunk bytes, uint8_t first, uint8_t count) {
    return bytes - first < count;
}

/* Up to this length, copying chunks takes less time than a call. */
enum { FEW_CHUNKS = 8 * CHUNK };

/* Copies a string, and up to a chunk more. */
static inline void copy_chunks(uint8_t *to, const uint8_t *from, size_t length) {
    store_chunk(to, load_chunk(from));
    for (size_t done = CHUNK; done < length; done += CHUNK) {
        /* Keeps the compiler from making a call of the loop. */
        __asm__("" : "+r"(done));
        store_chunk(to + done, load_chunk(from + done));
    }
}

/* A cell for a string of 1 to KELVIN_INLINE_LIMIT bytes, if the chunk after it is free too, and so may be written. */
static inline uint8_t *take_cell_for_chunks(size_t length) {
    size_t size = round_up(length, 8);
    struct kelvin_run *run = &kelvin_runs[KELVIN_PLAIN][size / 8 - 1];
    char *cell = run->next;
    if (UNLIKELY((uintptr_t)run->end - (uintptr_t)cell < size + CHUNK)) return NULL;
    if (!cell) __builtin_unreachable();
    run->next = cell + size;
    return (uint8_t *)cell;
}

/* ---- tables.c ---- */

/* Each byte in order, and "000" to "999". Both have a chunk after them. */
extern const uint8_t kelvin_every_byte[], kelvin_three_digits[];

/* Strings up to this length may be in those tables. */
enum { MAX_READY = 3 };

/* For 1 to MAX_READY bytes: the same string in a table, or null. */
static inline const uint8_t *ready_made(const uint8_t *bytes, size_t length) {
    if (length == 1) return &kelvin_every_byte[bytes[0]];
    unsigned ones = bytes[length - 1] - '0', tens = bytes[length - 2] - '0', hundreds = length > 2 ? bytes[0] - '0' : 0;
    if (ones > 9 || tens > 9 || hundreds > 9) return NULL;
    return &kelvin_three_digits[3 * (100 * hundreds + 10 * tens + ones + 1) - length];
}

/* 10^0 to 10^19. */
extern const uint64_t kelvin_powers_of_ten[];

static inline size_t digit_count(uint64_t value) {
    /* 1233 / 4096 is about log10(2), so this is the count or one less. */
    size_t guess = (size_t)(64 - __builtin_clzll(value | 1)) * 1233 >> 12;
    return guess + ((value | 1) >= kelvin_powers_of_ten[guess]);
}

/* Writes a number as `count` digits, with zeros in front if it has fewer. */
static inline void put_digits(uint8_t *to, uint64_t value, size_t count) {
    for (; count > 2; value /= 100) memcpy(to + (count -= 2), &kelvin_three_digits[3 * (value % 100) + 1], 2);
    to[0] = kelvin_three_digits[3 * value + 3 - count];
    to[count - 1] = kelvin_three_digits[3 * value + 2];
}

#endif
