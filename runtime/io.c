/* The three sinks, standard input and files. Output goes through stdio, so it stays in order with that of C code. */
#include "internal.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#ifndef __GLIBC__
#define fwrite_unlocked fwrite
#endif

/* Up to this length, `putc_unlocked` for each byte beats a call of `fwrite`. */
enum { SHORT_TEXT = 8 };

static struct {
    uint8_t *bytes;
    size_t length, capacity;
} scratch;

static const struct kelvin_text no_text = {NULL, 0};

void kelvin_buffer_stdout(void) {
    static char buffer[64 * KIB];
    setvbuf(stdout, buffer, isatty(STDOUT_FILENO) ? _IOLBF : _IOFBF, sizeof buffer);
}

static void report_write_error(int error) {
    /* SIGPIPE has been ignored, or it would have ended the program just as quietly. */
    if (error == EPIPE) _exit(128 + SIGPIPE);
    fprintf(stderr, "error: cannot write to standard output: %s\n", strerror(error));
}

static _Noreturn void stop_writing(void) {
    report_write_error(errno);
    _exit(1);
}

bool kelvin_flush_stdout(void) {
    int error = fflush(stdout) != 0 ? errno : ferror(stdout) ? EIO : 0;
    if (error) report_write_error(error);
    return !error;
}

/* Comes before anything that may wait, or may write to the same place by another way. */
static void catch_up(void) {
    require_stack();
    if (fflush(stdout) != 0) stop_writing();
}

static void write_stdout(const uint8_t *bytes, size_t length) {
    require_stack();
    FILE *file = stdout;
    if (length > SHORT_TEXT) {
        if (fwrite_unlocked(bytes, 1, length, file) != length) stop_writing();
        return;
    }
    for (size_t i = 0; i < length; i++) {
        if (putc_unlocked(bytes[i], file) == EOF) stop_writing();
    }
}

static void write_scratch(const uint8_t *bytes, size_t length) {
    if (UNLIKELY(length > scratch.capacity - scratch.length)) {
        require_stack();
        scratch.capacity = max_size(scratch.length + length, max_size(2 * scratch.capacity, 256));
        if (!(scratch.bytes = realloc(scratch.bytes, scratch.capacity))) kelvin_out_of_memory();
    }
    copy_bytes(scratch.bytes + scratch.length, bytes, length);
    scratch.length += length;
}

void kelvin_write_text(int64_t sink, const uint8_t *bytes, int64_t length) {
    if (length == 0) return;
    if (sink == KELVIN_STDOUT) {
        write_stdout(bytes, (size_t)length);
    } else if (sink == KELVIN_SCRATCH) {
        write_scratch(bytes, (size_t)length);
    } else {
        catch_up();
        fwrite(bytes, 1, (size_t)length, stderr);
    }
}

void kelvin_write_byte(int64_t sink, int64_t value) {
    uint8_t byte = (uint8_t)value;
    kelvin_write_text(sink, &byte, 1);
}

static struct kelvin_text new_text(const void *bytes, size_t length) {
    return (struct kelvin_text){kelvin_text_from_bytes(bytes, (int64_t)length), (int64_t)length};
}

struct kelvin_text kelvin_scratch(void) { return (struct kelvin_text){scratch.bytes, (int64_t)scratch.length}; }

struct kelvin_text kelvin_take_text(void) {
    size_t length = scratch.length;
    scratch.length = 0;
    return new_text(scratch.bytes, length);
}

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

struct kelvin_text kelvin_read_line(void) {
    static char *line;
    static size_t capacity;
    require_stack();
    if (!has_line_ready()) catch_up();
    errno = 0;
    ssize_t length = getline(&line, &capacity, stdin);
    if (length < 0 && errno == ENOMEM) kelvin_out_of_memory();
    if (length <= 0) return no_text;
    if (line[length - 1] == '\n') length -= length > 1 && line[length - 2] == '\r' ? 2 : 1;
    return new_text(line, (size_t)length);
}

/* Gives -1 if it fails, as it does for a path with a NUL in it. */
static int open_path(const uint8_t *path, int64_t length, int flags) {
    char terminated[PATH_MAX];
    catch_up();
    if (length >= PATH_MAX || memchr(path, 0, (size_t)length)) return -1;
    memcpy(terminated, path, (size_t)length);
    terminated[length] = '\0';
    int file;
    do file = open(terminated, flags | O_CLOEXEC, 0666);
    while (file < 0 && errno == EINTR);
    return file;
}

/* Reads straight into a string. The file's size is only a first guess: it may be a pipe, or be growing. */
static struct kelvin_text read_all(int file, size_t expected) {
    size_t capacity = expected + 1, length = 0;
    uint8_t *bytes = kelvin_allocate_text(capacity);
    for (;;) {
        ssize_t count = read(file, bytes + length, min_size(capacity - length, 1024 * MIB));
        if (count == 0) return (struct kelvin_text){bytes, (int64_t)length};
        if (count < 0 && errno != EINTR) return no_text;
        if (count > 0) length += (size_t)count;
        if (length == capacity) {
            capacity = max_size(2 * capacity, 4 * KIB);
            bytes = memcpy(kelvin_allocate_text(capacity), bytes, length);
        }
    }
}

struct kelvin_text kelvin_read_file(const uint8_t *path, int64_t path_length) {
    int file = open_path(path, path_length, O_RDONLY);
    if (file < 0) return no_text;
    struct stat status;
    bool has_size = fstat(file, &status) == 0 && S_ISREG(status.st_mode);
    struct kelvin_text text = read_all(file, has_size ? (size_t)status.st_size : 0);
    close(file);
    return text;
}

bool kelvin_write_all(int file, const void *bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        ssize_t count = write(file, (const char *)bytes + done, min_size(length - done, 1024 * MIB));
        if (count == 0 || (count < 0 && errno != EINTR)) return false;
        if (count > 0) done += (size_t)count;
    }
    return true;
}

int64_t kelvin_write_file(const uint8_t *path, int64_t path_length, const uint8_t *bytes, int64_t length) {
    int file = open_path(path, path_length, O_WRONLY | O_CREAT | O_TRUNC);
    if (file < 0) return 0;
    bool written = kelvin_write_all(file, bytes, (size_t)length);
    return close(file) == 0 && written;
}

double kelvin_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
