/* The three sinks, and standard input. They go through stdio, so they stay in order with what C code reads and writes. */
#include "internal.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* A buffer that has grown beyond this is freed after use. */
#define KEPT_CAPACITY MIB

static struct kelvin_buffer scratch;

/* The pieces of a line are gathered, so that another thread's output cannot come between them. */
static struct {
    FILE *stream;
    uint8_t bytes[8 * KIB];
} line;

size_t kelvin_unfinished_line;

/* No C code can use the streams, so they need no locks. */
static bool is_alone;
/* A failure of standard output is Kelvin's to report: it has printed, or the program is its own. */
static bool has_printed;
static bool has_failed, is_ending;

void kelvin_own_stdout(bool is_only_user) {
    static char buffer[64 * KIB];
    is_alone = is_only_user;
    has_printed = true;
    if (!kelvin_has_chosen_buffering(stdout))
        setvbuf(stdout, buffer, isatty(STDOUT_FILENO) ? _IOLBF : _IOFBF, sizeof buffer);
}

/* Says whether to unlock. The end of the process waits only briefly for a thread that may never let go. */
static bool lock(FILE *stream) {
    enum { PATIENCE_IN_MILLISECONDS = 500 };
    if (is_alone) return false;
    if (!is_ending) return flockfile(stream), true;
    for (int waited = 0; waited < PATIENCE_IN_MILLISECONDS; waited++) {
        if (ftrylockfile(stream) == 0) return true;
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    return false;
}

/* Passes on the gathered line and then these bytes. Gives 0 or the error. */
static int pass_on(FILE *stream, size_t gathered, const uint8_t *bytes, size_t length, bool flushes) {
    bool is_locked = lock(stream);
    bool written = (!gathered || kelvin_put(stream, line.bytes, gathered)) &&
                   (!length || kelvin_put(stream, bytes, length)) && (!flushes || kelvin_flush_stream(stream));
    int error = written ? 0 : errno;
    if (is_locked) funlockfile(stream);
    return error;
}

static size_t take_line(void) {
    size_t length = kelvin_unfinished_line;
    kelvin_unfinished_line = 0;
    return length;
}

void kelvin_complain_with(const char *format, va_list arguments) {
    char text[8 * KIB];
    int length = vsnprintf(text, sizeof text, format, arguments);
    if (length > 0) kelvin_complain_text((const uint8_t *)text, min_size((size_t)length, sizeof text - 1));
}

void kelvin_complain(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    kelvin_complain_with(format, arguments);
    va_end(arguments);
}

void kelvin_complain_text(const uint8_t *bytes, size_t length) { pass_on(stderr, 0, bytes, length, true); }

/* Gives the status to exit with. */
static int report_write_error(int error) {
    has_failed = true;
    /* SIGPIPE has been ignored, or it would have ended the program just as quietly. */
    if (error == EPIPE) return 128 + SIGPIPE;
    kelvin_complain("error: cannot write to standard output: %s\n", strerror(error));
    return 1;
}

/* There is nowhere to report a failure of standard error. */
static void check(FILE *stream, int error) {
    if (UNLIKELY(error) && stream == stdout && has_printed && !has_failed) kelvin_exit(report_write_error(error));
}

void kelvin_finish_line(void) {
    require_stack();
    check(line.stream, pass_on(line.stream, take_line(), NULL, 0, false));
}

void kelvin_flush(void) {
    require_stack();
    if (kelvin_unfinished_line) kelvin_finish_line();
    check(stdout, pass_on(stdout, 0, NULL, 0, true));
}

int kelvin_flush_at_end(bool has_turn, bool even_for_host) {
    is_ending = true;
    if (!has_printed && !even_for_host) return 0;
    int error = has_turn && kelvin_unfinished_line ? pass_on(line.stream, take_line(), NULL, 0, true) : 0;
    if (!error || line.stream != stdout) error = pass_on(stdout, 0, NULL, 0, true);
    if (!error && kelvin_main_program && ferror_unlocked(stdout)) error = EIO;
    return error && has_printed && !has_failed ? report_write_error(error) : 0;
}

static void write_stream(FILE *stream, const uint8_t *bytes, size_t length) {
    require_stack();
    if (stream == stdout) has_printed = true;
    else if (!kelvin_unfinished_line || line.stream != stream) kelvin_flush();
    if (kelvin_unfinished_line && line.stream != stream) kelvin_finish_line();
    bool may_wait = stream == stderr || (!is_alone && !kelvin_is_unbuffered(stream));
    if (may_wait && length <= sizeof line.bytes - kelvin_unfinished_line) {
        line.stream = stream;
        copy_bytes(line.bytes + kelvin_unfinished_line, bytes, length);
        kelvin_unfinished_line += length;
        if (length == 1 ? *bytes == '\n' : memchr(bytes, '\n', length) != NULL) kelvin_finish_line();
    } else {
        check(stream, pass_on(stream, take_line(), bytes, length, false));
    }
}

/* Room for this many bytes in the buffer of standard output, if they can simply be put there. */
static inline void *claim_stdout(size_t length) {
#if defined __GLIBC__
    char *next = stdout->_IO_write_ptr;
    if (!is_alone || (ptrdiff_t)length > stdout->_IO_write_end - next) return NULL;
    stdout->_IO_write_ptr += length;
    return next;
#elif defined __APPLE__
    if (!is_alone || (ptrdiff_t)length > stdout->_w) return NULL;
    stdout->_w -= (int)length;
    return (stdout->_p += length) - length;
#else
    return (void)length, NULL;
#endif
}

void kelvin_reserve(struct kelvin_buffer *buffer, size_t room) {
    require_stack();
    buffer->capacity = max_size(buffer->length + room, max_size(2 * buffer->capacity, 256));
    if (!(buffer->bytes = realloc(buffer->bytes, buffer->capacity))) kelvin_out_of_memory();
}

static inline void append(struct kelvin_buffer *buffer, const void *bytes, size_t length) {
    if (UNLIKELY(length > buffer->capacity - buffer->length)) kelvin_reserve(buffer, length);
    copy_bytes(buffer->bytes + buffer->length, bytes, length);
    buffer->length += length;
}

static inline void write_sink(int64_t sink, const uint8_t *bytes, size_t length) {
    if (sink == KELVIN_SCRATCH) {
        append(&scratch, bytes, length);
        return;
    }
    /* A stack overflow after the claim would print bytes that were never written. */
    require_stack();
    void *room = sink == KELVIN_STDOUT ? claim_stdout(length) : NULL;
    if (room) copy_bytes(room, bytes, length);
    else write_stream(sink == KELVIN_STDOUT ? stdout : stderr, bytes, length);
}

void kelvin_write_text(int64_t sink, const uint8_t *bytes, int64_t length) {
    if (length > 0) write_sink(sink, bytes, (size_t)length);
}

void kelvin_write_byte(int64_t sink, int64_t value) { write_sink(sink, &(uint8_t){(uint8_t)value}, 1); }

struct kelvin_text kelvin_scratch(void) { return (struct kelvin_text){scratch.bytes, (int64_t)scratch.length}; }

static void release(struct kelvin_buffer *buffer) {
    require_stack();
    free(buffer->bytes);
    *buffer = (struct kelvin_buffer){NULL, 0, 0};
}

/* Empties the buffer into a new string. */
static inline struct kelvin_text take_text(struct kelvin_buffer *buffer) {
    int64_t length = (int64_t)buffer->length;
    buffer->length = 0;
    struct kelvin_text text = {kelvin_text_from_bytes(buffer->bytes, length), length};
    if (UNLIKELY(buffer->capacity > KEPT_CAPACITY)) release(buffer);
    return text;
}

struct kelvin_text kelvin_take_text(void) { return take_text(&scratch); }

/* ---- Standard input ---- */

static struct kelvin_buffer input;

/* Whether stdio has read a whole line ahead. If not, a prompt must be shown before the program waits. */
static bool has_line_ready(void) {
#if defined __GLIBC__
    const char *next = stdin->_IO_read_ptr, *end = stdin->_IO_read_end;
    return next != end && memchr(next, '\n', (size_t)(end - next));
#elif defined __APPLE__
    return stdin->_r > 0 && memchr(stdin->_p, '\n', (size_t)stdin->_r);
#else
    return false;
#endif
}

/* Reads up to a newline, the end or an error, and says whether it was a newline. */
static bool read_piece(struct kelvin_buffer *piece) {
    char *bytes = (char *)piece->bytes;
    errno = 0;
    ssize_t length = getline(&bytes, &piece->capacity, stdin);
    piece->bytes = (uint8_t *)bytes;
    piece->length = length > 0 ? (size_t)length : 0;
    return length > 0 && bytes[length - 1] == '\n';
}

/* Goes on with a line that stopped short of its newline. Gives 0 or the error. */
static int read_rest(void) {
    struct kelvin_buffer piece = {NULL, 0, 0};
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
        append(&input, piece.bytes, piece.length);
        errno = cause;
    }
    release(&piece);
    return error;
}

struct kelvin_text kelvin_read_line(void) {
    require_stack();
    bool is_locked = lock(stdin);
    if (!has_line_ready()) kelvin_flush();
    int error = read_piece(&input) ? 0 : read_rest();
    if (is_locked) funlockfile(stdin);
    if (error == ENOMEM) kelvin_out_of_memory();
    if (error) {
        kelvin_complain("error: cannot read standard input: %s\n", strerror(error));
        kelvin_exit(1);
    }
    if (input.length == 0) return (struct kelvin_text){NULL, 0};
    const uint8_t *end = input.bytes + input.length;
    if (end[-1] == '\n') input.length -= input.length > 1 && end[-2] == '\r' ? 2 : 1;
    return take_text(&input);
}

void kelvin_release_buffers(void) {
    release(&scratch);
    release(&input);
}

double kelvin_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
