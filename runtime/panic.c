/* The ways in which a program stops early. src/ir/interp/ words its panics the same. */
#include "internal.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { PANIC_STATUS = 101 };

/* Each takes as many of the three details as it shows. */
static const char *const messages[] = {
    [KELVIN_INDEX] = "index out of bounds: the index is %" PRId64 " but the length is %" PRId64,
    [KELVIN_SLICE] = "slice out of bounds: %" PRId64 "..%" PRId64 " of length %" PRId64,
    [KELVIN_NEGATIVE_LENGTH] = "negative array length: %" PRId64,
    [KELVIN_POP_EMPTY] = "pop from empty array",
    [KELVIN_DIVISION_BY_ZERO] = "division by zero",
    [KELVIN_UNWRAPPED_NIL] = "unwrapped nil",
    [KELVIN_BUSY] = "coroutine is busy",
    [KELVIN_NOT_DONE] = "coroutine is not done",
    [KELVIN_ZERO_STEP] = "zero step",
    [KELVIN_ASSERTION] = "assertion failed",
};

static void begin_panic(void) {
    kelvin_flush_stdout();
    clearerr(stdout);
    fputs("panic: ", stderr);
}

/* Skips the `atexit` handlers: nothing may be printed after a panic, and this may be in a signal handler. */
static _Noreturn void end_panic(void) {
    kelvin_finish();
    fflush(NULL);
    _exit(PANIC_STATUS);
}

void kelvin_panic(uint64_t site, int64_t a, int64_t b, int64_t c, const struct kelvin_program *program) {
    const struct kelvin_site *at = &program->sites[site];
    require_stack();
    begin_panic();
    if (at->fault == KELVIN_USER_PANIC) {
        struct kelvin_text message = kelvin_scratch();
        if (message.length) fwrite(message.bytes, 1, (size_t)message.length, stderr);
    } else {
        fprintf(stderr, messages[at->fault], a, b, c);
    }
    fputc('\n', stderr);
    if (at->line) fprintf(stderr, "  at %s:%" PRIu32 ":%" PRIu32 "\n", program->paths + at->file, at->line, at->column);
    end_panic();
}

void kelvin_out_of_memory(void) {
    require_stack();
    begin_panic();
    fputs("out of memory\n", stderr);
    end_panic();
}

void kelvin_stack_overflow(void) {
    begin_panic();
    fputs("stack overflow\n", stderr);
    end_panic();
}

void kelvin_fail(const char *format, ...) {
    fflush(stdout);
    fputs("error: ", stderr);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    fflush(NULL);
    _exit(1);
}

void kelvin_exit(int64_t status) {
    require_stack();
    exit((int)(status & 255));
}
