/* Standard input, which goes through stdio so that C code can read it too, and the clock. */
#include "buffer.h"

#include <errno.h>
#include <poll.h>
#include <time.h>

static struct buffer input;

/* Takes a line that stdio has read ahead in whole, with its newline. The length is 0 if there is none. */
static struct kelvin_text take_ready_line(void) {
#if defined __GLIBC__
    uint8_t *next = (uint8_t *)stdin->_IO_read_ptr;
    uint8_t *newline = next ? memchr(next, '\n', (size_t)(stdin->_IO_read_end - stdin->_IO_read_ptr)) : NULL;
    if (newline) stdin->_IO_read_ptr = (char *)newline + 1;
#elif defined __APPLE__
    uint8_t *next = stdin->_p, *newline = stdin->_r > 0 ? memchr(next, '\n', (size_t)stdin->_r) : NULL;
    if (newline) stdin->_r -= (int)(newline + 1 - next), stdin->_p = newline + 1;
#else
    uint8_t *next = NULL, *newline = NULL;
#endif
    return (struct kelvin_text){next, newline ? newline + 1 - next : 0};
}

/* Reads up to a newline, the end or an error, and says whether it was a newline. */
static bool read_piece(struct buffer *piece) {
    char *bytes = (char *)piece->bytes;
    errno = 0;
    ssize_t length = getline(&bytes, &piece->capacity, stdin);
    piece->bytes = (uint8_t *)bytes;
    piece->length = length > 0 ? (size_t)length : 0;
    return length > 0 && bytes[length - 1] == '\n';
}

/* Goes on with a line that stopped short of its newline. Gives 0 or the error. */
static int read_rest(void) {
    struct buffer piece = {NULL, 0, 0};
    int error = 0;
    for (bool is_whole = false; !is_whole && !feof(stdin);) {
        /* With no error number, it is the mark of an earlier failure that has stopped the reading. */
        if (errno && !kelvin_can_retry(fileno(stdin), POLLIN)) {
            error = errno;
            break;
        }
        clearerr(stdin);
        is_whole = read_piece(&piece);
        int cause = errno;
        buffer_append(&input, piece.bytes, piece.length);
        errno = cause;
    }
    buffer_release(&piece);
    return error;
}

/* The line is not empty. */
static size_t length_without_ending(const uint8_t *bytes, size_t length) {
    if (bytes[length - 1] != '\n') return length;
    return length - (length > 1 && bytes[length - 2] == '\r' ? 2 : 1);
}

static struct kelvin_text wait_for_line(void) {
    /* A prompt must be shown first. */
    kelvin_flush();
    bool is_locked = kelvin_lock_stream(stdin);
    int error = read_piece(&input) ? 0 : read_rest();
    if (is_locked) funlockfile(stdin);
    if (kelvin_profile_count) kelvin_tend_profiles(true);
    if (error == ENOMEM) kelvin_out_of_memory();
    if (error) {
        kelvin_complain("error: cannot read standard input: %s\n", strerror(error));
        kelvin_exit(1);
    }
    if (input.length == 0) return (struct kelvin_text){NULL, 0};
    input.length = length_without_ending(input.bytes, input.length);
    return buffer_take_text(&input);
}

struct kelvin_text kelvin_read_line(void) {
    require_stack();
    bool is_locked = kelvin_lock_stream(stdin);
    struct kelvin_text text = take_ready_line();
    bool is_ready = text.length > 0;
    if (is_ready) {
        text.length = (int64_t)length_without_ending(text.bytes, (size_t)text.length);
        text.bytes = kelvin_text_from_bytes(text.bytes, text.length);
    }
    if (is_locked) funlockfile(stdin);
    return is_ready ? text : wait_for_line();
}

void kelvin_release_input(void) { buffer_release(&input); }

double kelvin_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
