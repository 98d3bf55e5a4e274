/* How a program or a library starts and ends. */
#include "internal.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct started_program *kelvin_programs;

static struct kelvin_program *main_program;
static char **arguments;
static int argument_count;

bool kelvin_finish(void) {
    static bool finished;
    if (finished) return true;
    finished = true;
    bool written = kelvin_flush_stdout();
    uint64_t flags = 0;
    for (const struct started_program *started = kelvin_programs; started; started = started->next)
        flags |= started->program->flags;
    if (flags & KELVIN_ALLOC_STATS) kelvin_print_allocation_stats();
    return written;
}

static void finish_at_exit(void) {
    if (!kelvin_finish()) _exit(1);
}

void kelvin_start_library(struct kelvin_program *program) {
    require_stack();
    /* Fails now, and not at some later collection, if the stack cannot be found. */
    kelvin_stack_top();
    if (program->profile_header) kelvin_open_profile(program);
    struct started_program *started = malloc(sizeof *started);
    if (!started || (!kelvin_programs && atexit(finish_at_exit) != 0)) kelvin_out_of_memory();
    *started = (struct started_program){program, kelvin_programs};
    kelvin_programs = started;
    program->started = 1;
    if (program->code_table) kelvin_start_sampling();
    if (program->init) program->init();
}

/* Exits from its own thread, which is the one that signals reach while the output is flushed. */
static void run_main(void) {
    /* A C constructor may have called an export already. */
    if (!main_program->started) kelvin_start_library(main_program);
    kelvin_exit(main_program->main());
}

int kelvin_main(int argc, char **argv, struct kelvin_program *program) {
    main_program = program;
    arguments = argv + 1;
    argument_count = argc > 0 ? argc - 1 : 0;
    kelvin_buffer_stdout();
    kelvin_run_on_own_stack(run_main);
    /* Only C code that ends the thread leads here. */
    return 0;
}

int64_t kelvin_arg_count(void) { return argument_count; }

struct kelvin_text kelvin_arg(int64_t index) {
    return (struct kelvin_text){(const uint8_t *)arguments[index], (int64_t)strlen(arguments[index])};
}
