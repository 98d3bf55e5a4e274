/* The ways in which a program stops early. src/ir/interp/ words its panics the same. */
#include "backtrace.h"

#include <inttypes.h>
#include <signal.h>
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
    [KELVIN_READ_ONLY] = "a constant table cannot be changed",
};

/* An export that needs no turn may panic while another thread has it. */
static bool has_turn;

static void begin(const char *kind) {
    has_turn = kelvin_try_turn();
    kelvin_flush_at_end(has_turn, true);
    kelvin_complain("%s: ", kind);
}

/* Skips the `atexit` handlers: nothing may be printed after a panic, and this may be in a signal handler. */
static _Noreturn void end(int status) {
    kelvin_flush_all_streams();
    _exit(status);
}

static _Noreturn void end_panic(void) {
    if (has_turn) kelvin_finish();
    end(PANIC_STATUS);
}

/* So many frames are shown as they come. After that, or after a stack overflow, only those that have not been. */
enum { UNABRIDGED = 50, MOST_SHOWN = 100 };

struct backtrace {
    struct visitor visitor;
    size_t unabridged, count, skipped;
    const struct kelvin_frame *shown[MOST_SHOWN];
};

static void account_for_skipped(struct backtrace *trace) {
    if (trace->skipped) kelvin_complain("  ... %zu more\n", trace->skipped);
    trace->skipped = 0;
}

static bool show_frame(struct visitor *visitor, const struct kelvin_frame *frame) {
    struct backtrace *trace = (struct backtrace *)visitor;
    if (!frame->line) return true;
    bool is_left_out = trace->count == MOST_SHOWN;
    for (size_t i = trace->count; trace->count >= trace->unabridged && i-- > 0 && !is_left_out;)
        is_left_out = kelvin_compare_frames(frame, trace->shown[i]) == 0;
    if (is_left_out) {
        trace->skipped++;
    } else {
        account_for_skipped(trace);
        kelvin_complain("  in %s at %s:%" PRIu32 "\n", name_of(frame), file_of(frame), frame->line);
        trace->shown[trace->count++] = frame;
    }
    return true;
}

static void on_fault(int signal) {
    (void)signal;
    end_panic();
}

static _Noreturn void end_with_backtrace(size_t unabridged) {
    /* If the walk strays into C code that has no frame pointers, the panic still ends as it should. */
    sigset_t faults;
    sigemptyset(&faults);
    sigaddset(&faults, SIGSEGV);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault, .sa_flags = SA_ONSTACK}, NULL);
    pthread_sigmask(SIG_UNBLOCK, &faults, NULL);

    struct backtrace trace = {.visitor = {show_frame}, .unabridged = unabridged};
    kelvin_visit_callers(__builtin_frame_address(0), &trace.visitor);
    account_for_skipped(&trace);
    kelvin_print_tasks();
    end_panic();
}

void kelvin_panic(uint64_t site, int64_t a, int64_t b, int64_t c, const struct kelvin_program *program) {
    const struct kelvin_site *at = &program->sites[site];
    require_stack();
    begin("panic");
    if (at->fault == KELVIN_USER_PANIC) {
        struct kelvin_text message = kelvin_scratch();
        kelvin_complain_text(message.bytes, (size_t)message.length);
    } else {
        kelvin_complain(messages[at->fault], a, b, c);
    }
    kelvin_complain("\n");
    if (at->line) kelvin_complain("  at %s:%" PRIu32 ":%" PRIu32 "\n", program->paths + at->file, at->line, at->column);
    kelvin_unstarted_program = program;
    end_with_backtrace(UNABRIDGED);
}

void kelvin_out_of_memory(void) {
    require_stack();
    begin("panic");
    kelvin_complain("out of memory\n");
    end_with_backtrace(UNABRIDGED);
}

void kelvin_stack_overflow(void) {
    begin("panic");
    kelvin_complain("stack overflow\n");
    end_with_backtrace(0);
}

void kelvin_fail(const char *format, ...) {
    begin("error");
    va_list arguments;
    va_start(arguments, format);
    kelvin_complain_with(format, arguments);
    va_end(arguments);
    kelvin_complain("\n");
    end(1);
}
