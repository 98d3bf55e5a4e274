/* A growing row of bytes outside the heap, where no collection can take it. */
#ifndef KELVIN_BUFFER_H
#define KELVIN_BUFFER_H

#include "internal.h"

#include <stdlib.h>

struct buffer {
    uint8_t *bytes;
    size_t length, capacity;
};

/* At least doubles it, and makes room for this many more bytes. */
static inline void buffer_grow(struct buffer *buffer, size_t room) {
    require_stack();
    /* Its text will be copied to the heap. The system would grant more than it has, and then kill the process. */
    if (buffer->length + room > 32 * MIB && buffer->length + room > kelvin_available_memory() / 2) kelvin_out_of_memory();
    buffer->capacity = max_size(buffer->length + room, max_size(2 * buffer->capacity, 256));
    if (!(buffer->bytes = realloc(buffer->bytes, buffer->capacity))) kelvin_out_of_memory();
}

static inline void buffer_append(struct buffer *buffer, const void *bytes, size_t length) {
    if (length == 0) return;
    if (UNLIKELY(length > buffer->capacity - buffer->length)) buffer_grow(buffer, length);
    copy_bytes(buffer->bytes + buffer->length, bytes, length);
    buffer->length += length;
}

static inline void buffer_release(struct buffer *buffer) {
    require_stack();
    free(buffer->bytes);
    *buffer = (struct buffer){NULL, 0, 0};
}

/* Empties it into a new string. Only a small buffer is kept for the next use. */
static inline struct kelvin_text buffer_take_text(struct buffer *buffer) {
    int64_t length = (int64_t)buffer->length;
    buffer->length = 0;
    struct kelvin_text text = {kelvin_text_from_bytes(buffer->bytes, length), length};
    if (UNLIKELY(buffer->capacity > MIB)) buffer_release(buffer);
    return text;
}

#endif
