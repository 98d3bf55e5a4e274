/* Joining two strings, so that `s += …` in a loop takes linear time.
 *
 * A string is a pointer and a length, so bytes can be put after its end without changing it. If no other string has that
 * place, the longer one can share the shorter one's bytes. A long result therefore goes in an appendable cell, whose last
 * word says where its unused part starts. Short ones have no such word, and only the latest can grow.
 *
 * A string gets spare room only once it has been appended to twice, so that most waste none. */
#include "text.h"

/* The string that was joined last. */
static struct builder {
    const uint8_t *start;
    uint8_t **unused; /* the word that says where the unused part of its cell starts */
    uint8_t *limit;
} last;

/* That word, for a short string. */
static uint8_t *unused_of_short;

void kelvin_forget_last_concat(void) { last.start = NULL; }

static inline bool has_room(const uint8_t *end, size_t size) { return size <= (size_t)(last.limit - end); }

/* Makes a long string the last one, if it ends where the used part of an appendable cell does. */
static bool resume(const uint8_t *text, size_t length) {
    struct cell cell = kelvin_appendable_cell(text);
    /* A new string made from a small part must not keep the whole alive. */
    if (!cell.start || length < cell.size / 4) return false;
    uint8_t **unused = (uint8_t **)(cell.start + cell.size) - 1;
    if (*unused != text + length) return false;
    last = (struct builder){text, unused, (uint8_t *)unused};
    return true;
}

static inline void begin_short(uint8_t *text, size_t length, size_t capacity) {
    unused_of_short = text + length;
    last = (struct builder){text, &unused_of_short, text + round_up(capacity, 8)};
}

static uint8_t *begin(size_t length, size_t capacity) {
    if (length <= KELVIN_INLINE_LIMIT) {
        capacity = min_size(capacity, KELVIN_INLINE_LIMIT);
        uint8_t *text = kelvin_allocate_text(capacity);
        begin_short(text, length, capacity);
        return text;
    }
    struct cell cell = kelvin_allocate_appendable(capacity + sizeof *last.unused);
    uint8_t *text = (uint8_t *)cell.start, **unused = (uint8_t **)(cell.start + cell.size) - 1;
    *unused = text + length;
    last = (struct builder){text, unused, (uint8_t *)unused};
    return text;
}

/* A temporary string must be copied, since its room does not last. */
static const uint8_t *lasting(const uint8_t *text, size_t length) {
    return length > KELVIN_ROOM || kelvin_is_in_heap(text) ? text : kelvin_text_from_bytes(text, (int64_t)length);
}

SLOW_PATH const uint8_t *concat_any(const uint8_t *a, size_t a_size, const uint8_t *b, size_t b_size) {
    if (b_size == 0) return lasting(a, a_size);
    if (a_size == 0) return lasting(b, b_size);
    size_t size = a_size + b_size;
    bool is_growing =
        (a == last.start && a + a_size == *last.unused) || (a_size > KELVIN_INLINE_LIMIT && resume(a, a_size));
    uint8_t *text = (uint8_t *)a;
    if (is_growing && has_room(a + a_size, b_size)) *last.unused += b_size;
    else copy_bytes(text = begin(size, is_growing ? size + size / 2 : size), a, a_size);
    copy_bytes(text + a_size, b, b_size);
    return text;
}

const uint8_t *kelvin_concat(const uint8_t *a, int64_t a_length, const uint8_t *b, int64_t b_length) {
    size_t a_size = (size_t)a_length, b_size = (size_t)b_length, size = a_size + b_size;
    if (a == last.start && a + a_size == *last.unused) {
        uint8_t *end = *last.unused;
        if (b_size > FEW_CHUNKS || !has_room(end, b_size)) return concat_any(a, a_size, b, b_size);
        *last.unused = end + b_size;
        if (has_room(end, b_size + CHUNK)) copy_chunks(end, b, b_size);
        else while (b_size--) end[b_size] = b[b_size];
        return a;
    }
    /* An empty operand wraps round. */
    uint8_t *text = ((a_size - 1) | (b_size - 1)) < FEW_CHUNKS ? take_cell_for_chunks(size) : NULL;
    if (!text) return concat_any(a, a_size, b, b_size);
    begin_short(text, size, size);
    copy_chunks(text, a, a_size);
    copy_chunks(text + a_size, b, b_size);
    return text;
}

const uint8_t *kelvin_concat_in(const uint8_t *a, int64_t a_length, const uint8_t *b, int64_t b_length, uint8_t *room) {
    if (a_length + b_length > KELVIN_ROOM) return kelvin_concat(a, a_length, b, b_length);
    if (a != room) copy_chunks(room, a, (size_t)a_length);
    copy_chunks(room + a_length, b, (size_t)b_length);
    return room;
}
