/* What the runtime's files share. Each includes this first, because it selects the C library's extensions. */
#ifndef KELVIN_INTERNAL_H
#define KELVIN_INTERNAL_H

#define _GNU_SOURCE
#define _DARWIN_C_SOURCE

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "kelvin.h"

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

static inline size_t min_size(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t max_size(size_t a, size_t b) { return a > b ? a : b; }
static inline size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

/* As `memcpy`, but what is short needs no call: two moves that overlap cover it. */
static inline void copy_bytes(void *to, const void *from, size_t size) {
    char *target = to;
    const char *source = from;
    if (size > 16) {
        memcpy(target, source, size);
    } else if (size >= 8) {
        memcpy(target, source, 8);
        memcpy(target + size - 8, source + size - 8, 8);
    } else if (size >= 4) {
        memcpy(target, source, 4);
        memcpy(target + size - 4, source + size - 4, 4);
    } else if (size > 0) {
        target[0] = source[0];
        target[size / 2] = source[size / 2];
        target[size - 1] = source[size - 1];
    }
}

/* ---- start.c ---- */

struct started_program {
    const struct kelvin_program *program;
    struct started_program *next;
};

extern struct started_program *kelvin_programs;

/* Flushes the output and prints the statistics, once. Says whether the output could be written. */
bool kelvin_finish(void);

/* ---- stack.c ---- */

/* Runs `body` on a stack of the size that the language promises. */
void kelvin_run_on_own_stack(void (*body)(void));

/* The upper end of the calling thread's stack. */
const char *kelvin_stack_top(void);

/* Just above the guard region; 0 in a library. */
extern uintptr_t kelvin_stack_limit;

/* ---- panic.c ---- */

_Noreturn void kelvin_out_of_memory(void);
_Noreturn void kelvin_stack_overflow(void);

/* For trouble with the program's surroundings: prints `error: …` and exits with 1. */
__attribute__((format(printf, 1, 2))) _Noreturn void kelvin_fail(const char *format, ...);

/* An overflow inside stdio or malloc could leave their state torn, and the panic needs it. So it strikes before. */
static inline void require_stack(void) {
    if (UNLIKELY((uintptr_t)__builtin_frame_address(0) < kelvin_stack_limit)) kelvin_stack_overflow();
}

/* ---- io.c ---- */

void kelvin_buffer_stdout(void);

/* Says whether all output so far has been written, and reports it if not. Does not return if the reader has gone. */
bool kelvin_flush_stdout(void);

/* Goes on after short writes, and says whether all was written. */
bool kelvin_write_all(int file, const void *bytes, size_t length);

/* What the scratch sink holds, until the next write. */
struct kelvin_text kelvin_scratch(void);

/* ---- heap.c ---- */

/* Unscanned, and not zeroed. */
uint8_t *kelvin_allocate_text(size_t length);

void kelvin_print_allocation_stats(void);

/* ---- profile.c ---- */

/* Points `program->counters` into its profile file. */
void kelvin_open_profile(struct kelvin_program *program);

/* ---- sample.c ---- */

/* From now on the calling thread is sampled, for every started program that has a table. */
void kelvin_start_sampling(void);

#endif
