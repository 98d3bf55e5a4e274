/* The three sinks. Output goes through stdio, so it stays in order with that of C code. */
#include "buffer.h"
#include "text.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static struct buffer scratch;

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

/* The end of the process waits only briefly for a thread that may never let go. */
bool kelvin_lock_stream(FILE *stream) {
    enum { PATIENCE_IN_MILLISECONDS = 500 };
    if (is_alone) return false;
    if (!is_ending) return flockfile(stream), true;
    for (int waited = 0; waited < PATIENCE_IN_MILLISECONDS; waited++) {
        if (ftrylockfile(stream) == 0) return true;
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    return false;
}

/* Room for this many bytes in the stream's buffer, if they can simply be put there. */
static inline void *claim(FILE *stream, size_t length) {
#if defined __GLIBC__
    char *next = stream->_IO_write_ptr;
    if ((ptrdiff_t)length > stream->_IO_write_end - next) return NULL;
    stream->_IO_write_ptr += length;
    return next;
#elif defined __APPLE__
    if ((ptrdiff_t)length > stream->_w) return NULL;
    stream->_w -= (int)length;
    return (stream->_p += length) - length;
#else
    return (void)stream, (void)length, NULL;
#endif
}

static inline bool put(FILE *stream, const uint8_t *bytes, size_t length) {
    if (length == 0) return true;
    void *room = claim(stream, length);
    return room ? (copy_bytes(room, bytes, length), true) : kelvin_put(stream, bytes, length);
}

/* Passes on the gathered line and then these bytes. Gives 0 or the error. */
static int pass_on(FILE *stream, size_t gathered, const uint8_t *bytes, size_t length, bool flushes) {
    bool is_locked = kelvin_lock_stream(stream);
    bool written =
        put(stream, line.bytes, gathered) && put(stream, bytes, length) && (!flushes || kelvin_flush_stream(stream));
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
    bool may_wait = kelvin_unfinished_line || stream == stderr || (!is_alone && !kelvin_is_unbuffered(stream));
    if (may_wait && length <= sizeof line.bytes - kelvin_unfinished_line) {
        line.stream = stream;
        copy_bytes(line.bytes + kelvin_unfinished_line, bytes, length);
        kelvin_unfinished_line += length;
        if (length == 1 ? *bytes == '\n' : memchr(bytes, '\n', length) != NULL) kelvin_finish_line();
    } else {
        check(stream, pass_on(stream, take_line(), bytes, length, false));
    }
}

static inline void write_sink(int64_t sink, const uint8_t *bytes, size_t length) {
    if (sink == KELVIN_SCRATCH) {
        buffer_append(&scratch, bytes, length);
        return;
    }
    /* A stack overflow after the claim would print bytes that were never written. */
    require_stack();
    void *room = sink == KELVIN_STDOUT && is_alone ? claim(stdout, length) : NULL;
    if (room) copy_bytes(room, bytes, length);
    else write_stream(sink == KELVIN_STDOUT ? stdout : stderr, bytes, length);
}

__attribute__((noinline)) void kelvin_write_bytes(int64_t sink, const uint8_t *bytes, size_t length) {
    if (length > 0) write_sink(sink, bytes, length);
}

/* Room for this many bytes in the scratch sink, with a chunk to spare, if the sink is that one and need not grow. */
static inline uint8_t *claim_scratch(int64_t sink, size_t length) {
    if (sink != KELVIN_SCRATCH || scratch.length + length + CHUNK > scratch.capacity) return NULL;
    uint8_t *end = scratch.bytes + scratch.length;
    if (!end) __builtin_unreachable();
    scratch.length += length;
    return end;
}

void kelvin_write_text(int64_t sink, const uint8_t *bytes, int64_t length) {
    uint8_t *room = length <= FEW_CHUNKS ? claim_scratch(sink, (size_t)length) : NULL;
    if (room) copy_chunks(room, bytes, (size_t)length);
    else kelvin_write_bytes(sink, bytes, (size_t)length);
}

void kelvin_write_byte(int64_t sink, int64_t value) {
    uint8_t *room = claim_scratch(sink, 1);
    if (room) *room = (uint8_t)value;
    else kelvin_write_bytes(sink, &kelvin_every_byte[(uint8_t)value], 1);
}

SLOW_PATH void write_any_int(int64_t sink, int64_t value) {
    uint8_t text[sizeof "-9223372036854775808"] = "-";
    uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
    size_t count = digit_count(magnitude);
    put_digits(text + (value < 0), magnitude, count);
    write_sink(sink, text, (value < 0) + count);
}

void kelvin_write_int(int64_t sink, int64_t value) {
    size_t count = digit_count((uint64_t)value);
    uint8_t *room = value >= 0 ? claim_scratch(sink, count) : NULL;
    if (room) put_digits(room, (uint64_t)value, count);
    else write_any_int(sink, value);
}

struct kelvin_text kelvin_scratch(void) { return (struct kelvin_text){scratch.bytes, (int64_t)scratch.length}; }

SLOW_PATH struct kelvin_text take_any_text(void) { return buffer_take_text(&scratch); }

/* A buffer that is not empty has more than FEW_CHUNKS bytes, so its chunks can be read. */
static inline struct kelvin_text take_chunks(uint8_t *text, size_t length) {
    scratch.length = 0;
    copy_chunks(text, scratch.bytes, length);
    return (struct kelvin_text){text, (int64_t)length};
}

struct kelvin_text kelvin_take_text(void) {
    size_t length = scratch.length;
    uint8_t *text = length > MAX_READY && length <= FEW_CHUNKS ? take_cell_for_chunks(length) : NULL;
    if (text) return take_chunks(text, length);
    const uint8_t *ready = length - 1 < MAX_READY ? ready_made(scratch.bytes, length) : NULL;
    if (!ready) return take_any_text();
    scratch.length = 0;
    return (struct kelvin_text){ready, (int64_t)length};
}

struct kelvin_text kelvin_take_text_in(uint8_t *room) {
    return scratch.length - 1 < KELVIN_ROOM ? take_chunks(room, scratch.length) : take_any_text();
}

void kelvin_release_scratch(void) { buffer_release(&scratch); }
