/* How a program or a library starts and ends. */
#include "internal.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#else
#define __libc_single_threaded true
#endif

struct started_program *kelvin_programs;
struct kelvin_program *kelvin_main_program;
bool kelvin_is_exiting;

static char **arguments;
static int argument_count;

/* The executable exports nothing, and no constructor has started a thread or another Kelvin object. */
static bool is_self_contained;

bool kelvin_runs_no_c(void) { return is_self_contained && !(kelvin_main_program->flags & KELVIN_CALLS_C); }

void kelvin_finish(void) {
    static bool finished;
    if (finished) return;
    finished = true;
    uint64_t flags = 0;
    for (const struct started_program *started = kelvin_programs; started; started = started->next)
        flags |= started->program->flags;
    if (flags & KELVIN_ALLOC_STATS) kelvin_print_allocation_stats();
}

/* A host's status is its own, whatever becomes of the output. */
static void finish_at_exit(void) {
    kelvin_is_exiting = true;
    bool has_turn = kelvin_try_turn();
    int failure = kelvin_flush_at_end(has_turn, false);
    if (has_turn) kelvin_finish();
    kelvin_abandon_turn();
    if (failure && kelvin_main_program) kelvin_exit(failure);
}

void kelvin_exit(int64_t status) {
    require_stack();
    int failure = kelvin_flush_at_end(kelvin_try_turn(), false), chosen = failure ? failure : (int)(status & 255);
    /* The `atexit` handlers may wait, and may call exports. */
    kelvin_end_fine_sampling();
    kelvin_abandon_turn();
#ifndef __GLIBC__
    /* Only glibc lets a handler call `exit` again, and goes on with the other handlers. */
    if (kelvin_is_exiting) {
        kelvin_flush_all_streams();
        _exit(chosen);
    }
#endif
    exit(chosen);
}

void kelvin_register(struct kelvin_program *program) {
    static bool has_handler;
    require_stack();
    struct profile *profile = program->profile_header ? kelvin_open_profile(program) : NULL;
    struct started_program *started = malloc(sizeof *started);
    if (!started || (!has_handler && atexit(finish_at_exit) != 0)) kelvin_out_of_memory();
    has_handler = true;
    *started = (struct started_program){program, kelvin_programs, profile};
    /* Signal handlers read the list. */
    __atomic_store_n(&kelvin_programs, started, __ATOMIC_RELEASE);
}

void kelvin_unregister(struct kelvin_program *program) {
    struct started_program **link = &kelvin_programs;
    while ((*link)->program != program) link = &(*link)->next;
    struct started_program *started = *link;
    *link = started->next;
    if (started->profile) kelvin_close_profile(started->profile);
    free(started);
}

/* Exits from its own thread, which is the one that signals reach while the output is flushed. */
static void run_main(void) {
    if (is_self_contained) kelvin_keep_turn();
    kelvin_enter(kelvin_main_program, KELVIN_NEEDS_GLOBALS | KELVIN_NEEDS_RUNTIME);
    kelvin_exit(kelvin_main_program->main());
}

/* A string must have a chunk after it, which the caller's need not. */
static char **padded_copies(char **originals, size_t count) {
    size_t size = count * sizeof *originals + KELVIN_CHUNK;
    for (size_t i = 0; i < count; i++) size += strlen(originals[i]) + 1;
    char **copies = malloc(size);
    if (!copies) kelvin_out_of_memory();
    char *next = (char *)(copies + count);
    for (size_t i = 0; i < count; i++) {
        size = strlen(originals[i]) + 1;
        copies[i] = memcpy(next, originals[i], size);
        next += size;
    }
    return copies;
}

int kelvin_main(int argc, char **argv, struct kelvin_program *program) {
    kelvin_main_program = program;
    argument_count = argc > 0 ? argc - 1 : 0;
    arguments = padded_copies(argv + 1, (size_t)argument_count);
    is_self_contained = !(program->flags & KELVIN_HAS_EXPORTS) && !kelvin_programs && __libc_single_threaded;
    kelvin_own_stdout(kelvin_runs_no_c());
    kelvin_run_on_own_stack(run_main);
    /* Only C code that ends the thread leads here. */
    return 0;
}

int64_t kelvin_arg_count(void) { return argument_count; }

struct kelvin_text kelvin_arg(int64_t index) {
    return (struct kelvin_text){(const uint8_t *)arguments[index], (int64_t)strlen(arguments[index])};
}

/* The value is copied, since C code may change the environment. */
struct kelvin_text kelvin_env(const uint8_t *name, int64_t length) {
    bool is_name = length > 0 && !memchr(name, 0, (size_t)length) && !memchr(name, '=', (size_t)length);
    char *terminated = is_name ? strndup((const char *)name, (size_t)length) : NULL;
    const char *value = terminated ? getenv(terminated) : NULL;
    free(terminated);
    if (!value) return (struct kelvin_text){NULL, 0};
    int64_t size = (int64_t)strlen(value);
    return (struct kelvin_text){kelvin_text_from_bytes((const uint8_t *)value, size), size};
}
