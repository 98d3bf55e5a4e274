/* What the runtime's files share. Each includes this first, because it selects the C library's extensions. */
#ifndef KELVIN_INTERNAL_H
#define KELVIN_INTERNAL_H

#define _GNU_SOURCE
#define _DARWIN_C_SOURCE

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include "kelvin.h"

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
/* AArch64 may sign a return address in the bits above these. */
#define ADDRESS_MASK (((uintptr_t)1 << 48) - 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

static inline size_t min_size(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t max_size(size_t a, size_t b) { return a > b ? a : b; }
static inline size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

/* The slow path of a routine is a function of its own, so that the fast path calls nothing and saves no registers. */
#define SLOW_PATH __attribute__((noinline)) static

enum { SHORT_COPY = 32 };

/* As `memcpy` for up to SHORT_COPY bytes, without a call: two moves that overlap cover them. */
static inline void copy_short(void *to, const void *from, size_t size) {
    char *target = to;
    const char *source = from;
    if (size < 4) {
        if (size == 0) return;
        target[0] = source[0];
        target[size / 2] = source[size / 2];
        target[size - 1] = source[size - 1];
    } else if (size < 8) {
        memcpy(target, source, 4);
        memcpy(target + size - 4, source + size - 4, 4);
    } else if (size <= 16) {
        memcpy(target, source, 8);
        memcpy(target + size - 8, source + size - 8, 8);
    } else {
        memcpy(target, source, 16);
        memcpy(target + size - 16, source + size - 16, 16);
    }
}

static inline void copy_bytes(void *to, const void *from, size_t size) {
    if (size > SHORT_COPY) memcpy(to, from, size);
    else copy_short(to, from, size);
}

/* What a frame pointer points to, on both targets. */
struct stack_frame {
    const struct stack_frame *caller;
    uintptr_t return_address;
};

/* ---- start.c ---- */

struct started_program {
    const struct kelvin_program *program;
    struct started_program *next;
    struct profile *profile; /* null unless it is instrumented or sampled */
};

extern struct started_program *kelvin_programs;

/* Null in a C program. */
extern struct kelvin_program *kelvin_main_program;

/* The runtime's `atexit` handler has run. */
extern bool kelvin_is_exiting;

/* Whether the process is a Kelvin executable that shares its thread with no C code but the runtime. */
bool kelvin_runs_no_c(void);

/* Each adds to or takes from `kelvin_programs`, along with the program's profile. */
void kelvin_register(struct kelvin_program *program);
void kelvin_unregister(struct kelvin_program *program);

/* Prints the statistics, once, if a program wants them. Needs the turn. */
void kelvin_finish(void);

/* ---- turns.c ---- */

/* Those of all threads. */
extern struct kelvin_c_call *kelvin_c_calls;

/* The frame of the latest of this thread's calls of C that lies further out than this one, or null. */
const struct stack_frame *kelvin_c_call_above(const struct stack_frame *frame);

/* Takes the turn unless another thread has it, and says whether this one now has. */
bool kelvin_try_turn(void);

/* From now on the calling thread has the turn even while it calls C, which makes such calls cheap. */
void kelvin_keep_turn(void);

/* Gives up the turn, if this thread has it, for Kelvin code that will never go on. */
void kelvin_abandon_turn(void);

/* ---- stack.c ---- */

/* Runs `body` on a stack of the size that the language promises. */
void kelvin_run_on_own_stack(void (*body)(void));

/* Just above the guard region and the C library's margin, and the other end; 0 in a library. */
extern uintptr_t kelvin_stack_limit, kelvin_stack_top;

/* ---- panic.c ---- */

_Noreturn void kelvin_out_of_memory(void);
_Noreturn void kelvin_stack_overflow(void);

/* For trouble with the program's surroundings: prints `error: …` and exits with 1. */
__attribute__((format(printf, 1, 2))) _Noreturn void kelvin_fail(const char *format, ...);

/* An overflow inside stdio or malloc could leave their state torn, and the panic needs it. So it strikes before.
 * Further below the limit than the margin reaches may lie the stack of another thread. */
static inline void require_stack(void) {
    if (UNLIKELY(kelvin_stack_limit - (uintptr_t)__builtin_frame_address(0) < MIB)) kelvin_stack_overflow();
}

/* ---- streams.c ---- */

/* After a failure: says whether it was only a signal or a file that does not block, and waits until that is ready. */
bool kelvin_can_retry(int file, short event);

/* Each says whether all was written. The caller locks a stream. */
bool kelvin_write_all(int file, const void *bytes, size_t length);
bool kelvin_put(FILE *stream, const void *bytes, size_t length);
bool kelvin_flush_stream(FILE *stream);

bool kelvin_is_unbuffered(FILE *stream);

/* Whether `stdbuf` or a constructor has set the stream up. */
bool kelvin_has_chosen_buffering(FILE *stream);

/* For a process that is about to call `_exit`. */
void kelvin_flush_all_streams(void);

/* ---- input.c ---- */

void kelvin_release_input(void);

/* ---- output.c ---- */

void kelvin_release_scratch(void);

/* Locks it if any C code could be using it. Says whether to unlock. */
bool kelvin_lock_stream(FILE *stream);

/* Sets standard output up for a Kelvin executable. */
void kelvin_own_stdout(bool is_only_user);

/* How many bytes of output wait for the end of their line. They must be passed on before C code runs. */
extern size_t kelvin_unfinished_line;
void kelvin_finish_line(void);

/* Flushes standard output as the process ends, but a host's only if asked or if Kelvin has printed. Gives 0, or
 * reports a failure and gives the status for it. */
int kelvin_flush_at_end(bool has_turn, bool even_for_host);

/* Each writes to standard error at once, and needs no turn. */
__attribute__((format(printf, 1, 2))) void kelvin_complain(const char *format, ...);
void kelvin_complain_with(const char *format, va_list arguments);
void kelvin_complain_text(const uint8_t *bytes, size_t length);

/* As `kelvin_write_text`, for bytes that need not have a chunk after them. */
void kelvin_write_bytes(int64_t sink, const uint8_t *bytes, size_t length);

/* What the scratch sink holds, until the next write. */
struct kelvin_text kelvin_scratch(void);

/* ---- heap.c ---- */

/* The next cell for 1 to KELVIN_INLINE_LIMIT bytes, as compiled code takes it, or null if its run is empty. */
static inline void *take_cell(size_t size, size_t contents) {
    size_t words = (size + 7) / 8;
    struct kelvin_run *run = &kelvin_runs[contents][words - 1];
    char *cell = run->next;
    if (UNLIKELY(cell == run->end)) return NULL;
    if (!cell) __builtin_unreachable();
    run->next = cell + 8 * words;
    return cell;
}

/* Unscanned, and not zeroed. */
uint8_t *kelvin_allocate_text(size_t length);

/* A cell, and its whole size. */
struct cell {
    char *start;
    size_t size;
};

/* For more than KELVIN_INLINE_LIMIT bytes. It is not zeroed. */
struct cell kelvin_allocate_appendable(size_t size);

/* The appendable cell that holds this address. Its start is null if none does. */
struct cell kelvin_appendable_cell(const void *address);

bool kelvin_is_in_heap(const void *address);

void kelvin_print_allocation_stats(void);

/* ---- concat.c ---- */

/* Forgets which string was joined last, since a collection may free it. */
void kelvin_forget_last_concat(void);

/* ---- census.c ---- */

void kelvin_release_censuses(void);

/* ---- tasks.c ---- */

void kelvin_forget_tasks(const struct kelvin_traces *program);
void kelvin_release_tasks(void);

/* ---- memory.c ---- */

size_t kelvin_available_memory(void);

/* ---- blocks.c ---- */

/* Gives all of the heap back to the system. Nothing may allocate afterwards. */
void kelvin_release_heap(void);

/* ---- counters.c ---- */

/* Points `program->counters` into its profile file. */
struct profile *kelvin_open_profile(struct kelvin_program *program);
void kelvin_close_profile(struct profile *profile);

/* How many are open. */
extern unsigned kelvin_profile_count;

/* Readies them for Kelvin code that is about to run on this thread, after C code or a wait. It `is_resuming` if it
 * stopped without a record in `kelvin_c_calls`. Needs the turn. */
void kelvin_tend_profiles(bool is_resuming);

/* A forked child has its parent's slots until it tends them, so one that runs no Kelvin code leaves no trace. */
extern _Atomic bool kelvin_shares_slots;
void kelvin_note_fork(void);

/* ---- sample.c ---- */

/* Gives the calling thread a timer, unless it has one. Needs no turn. */
void kelvin_sample_thread(void);

/* Stops the timer that would cut C's waits short, if that is the one in use. */
void kelvin_end_fine_sampling(void);

#endif
