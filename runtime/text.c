/* Strings: making, comparing and hashing them. */
#include "text.h"

SLOW_PATH const uint8_t *copy_to_heap(const uint8_t *bytes, size_t length) {
    uint8_t *text = kelvin_allocate_text(length);
    copy_bytes(text, bytes, length);
    return text;
}

/* The bytes are not yet a string, so nothing after them may be read. */
const uint8_t *kelvin_text_from_bytes(const uint8_t *bytes, int64_t length) {
    size_t size = (size_t)length;
    const uint8_t *ready = size - 1 < MAX_READY ? ready_made(bytes, size) : NULL;
    if (ready) return ready;
    uint8_t *text = size - 1 < SHORT_COPY ? take_cell(size, KELVIN_PLAIN) : NULL;
    if (!text) return copy_to_heap(bytes, size);
    copy_short(text, bytes, size);
    return text;
}

const uint8_t *kelvin_text_from_bytes_in(const uint8_t *bytes, int64_t length, uint8_t *room) {
    if (length > SHORT_COPY)
        return length > KELVIN_ROOM ? copy_to_heap(bytes, (size_t)length) : memcpy(room, bytes, (size_t)length);
    copy_short(room, bytes, (size_t)length);
    return room;
}

static inline chunk flipped(chunk bytes, uint8_t first) { return bytes ^ ((chunk)is_among(bytes, first, 26) & 0x20); }

SLOW_PATH const uint8_t *flip_any(const uint8_t *bytes, size_t length, uint8_t first) {
    uint8_t *text = kelvin_allocate_text(length), last[CHUNK];
    size_t done = 0;
    for (; length - done > CHUNK; done += CHUNK) store_chunk(text + done, flipped(load_chunk(bytes + done), first));
    store_chunk(last, flipped(load_chunk(bytes + done), first));
    copy_short(text + done, last, length - done);
    return text;
}

/* Changes the case of the 26 letters from `first` on. */
const uint8_t *kelvin_flip_case(const uint8_t *bytes, int64_t length, int64_t first) {
    uint8_t *text = (size_t)length - 1 < CHUNK ? take_cell_for_chunks((size_t)length) : NULL;
    if (!text) return flip_any(bytes, (size_t)length, (uint8_t)first);
    store_chunk(text, flipped(load_chunk(bytes), (uint8_t)first));
    return text;
}

const uint8_t *kelvin_flip_case_in(const uint8_t *bytes, int64_t length, int64_t first, uint8_t *room) {
    if (length > KELVIN_ROOM) return flip_any(bytes, (size_t)length, (uint8_t)first);
    for (int64_t done = 0; done < length; done += CHUNK)
        store_chunk(room + done, flipped(load_chunk(bytes + done), (uint8_t)first));
    return room;
}

/* Where two strings first differ, or else CHUNK. It may be past their end. */
static inline size_t first_difference(const uint8_t *a, const uint8_t *b) {
    return (size_t)__builtin_ctz(~bits_of(load_chunk(a) == load_chunk(b)));
}

SLOW_PATH int64_t long_text_equal(const uint8_t *a, const uint8_t *b, size_t size) {
    return a == b || memcmp(a, b, size) == 0;
}

int64_t kelvin_text_equal(const uint8_t *a, const uint8_t *b, int64_t length) {
    size_t size = (size_t)length;
    if (size <= CHUNK) return first_difference(a, b) >= size;
    if (size > 2 * CHUNK) return long_text_equal(a, b, size);
    verdicts ends = load_chunk(a + size - CHUNK) == load_chunk(b + size - CHUNK);
    return bits_of(ends & (load_chunk(a) == load_chunk(b))) == 0xffff;
}

static inline int64_t order_of(int64_t a, int64_t b) { return (a > b) - (a < b); }

SLOW_PATH int64_t compare_all(const uint8_t *a, int64_t a_length, const uint8_t *b, int64_t b_length) {
    int order = memcmp(a, b, min_size((size_t)a_length, (size_t)b_length));
    return order ? order_of(order, 0) : order_of(a_length, b_length);
}

int64_t kelvin_text_compare(const uint8_t *a, int64_t a_length, const uint8_t *b, int64_t b_length) {
    size_t at = first_difference(a, b);
    if (at >= min_size((size_t)a_length, (size_t)b_length)) return order_of(a_length, b_length);
    if (at == CHUNK) return compare_all(a, a_length, b, b_length);
    return 2 * (int64_t)(a[at] > b[at]) - 1;
}

/* Folds the two halves of a 128-bit product, so that every bit of the word reaches every bit of the result. */
static inline uint64_t mix(uint64_t word) {
    __uint128_t product = (__uint128_t)word * 0xd6e8feb86659fd93;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t word_at(const uint8_t *bytes) {
    uint64_t word;
    memcpy(&word, bytes, 8);
    return word;
}

/* src/ir/interp/numbers.rs must give the same. */
int64_t kelvin_text_hash(const uint8_t *bytes, int64_t length) {
    size_t left = (size_t)length;
    uint64_t hash = 0x9e3779b97f4a7c15 * (left + 1);
    for (; left > 8; bytes += 8, left -= 8) hash = mix(hash ^ word_at(bytes));
    if (left) hash = mix(hash ^ (word_at(bytes) & UINT64_MAX >> (64 - 8 * left)));
    return (int64_t)mix(hash);
}
