/* The source's call stack, for panics (panic.c), tasks (tasks.c) and the profilers (record.c). */
#ifndef KELVIN_BACKTRACE_H
#define KELVIN_BACKTRACE_H

#include "internal.h"

static inline const char *name_of(const struct kelvin_frame *frame) { return (const char *)frame + frame->name; }

static inline const char *file_of(const struct kelvin_frame *frame) { return (const char *)frame + frame->file; }

static inline const struct kelvin_suspend *suspends_of(const struct kelvin_traces *traces) {
    return (const void *)(traces->places + traces->place_count);
}

static inline const struct kelvin_frame *frames_of(const struct kelvin_traces *traces) {
    return (const void *)(suspends_of(traces) + traces->suspend_count);
}

/* ---- backtrace.c ---- */

/* The one that is panicking, which may not have been started, or null. */
extern const struct kelvin_program *kelvin_unstarted_program;

/* Those of the object whose code holds the address, or null. */
const struct kelvin_traces *kelvin_traces_at(uintptr_t address);

/* It is given each frame, and says whether to go on. */
struct visitor {
    bool (*visit)(struct visitor *self, const struct kelvin_frame *frame);
};

/* Each goes outwards: from one instruction, from the caller of a stack frame, and from the `yield` that a coroutine stands at. */
bool kelvin_visit_instruction(uintptr_t address, const struct stack_frame *frame, struct visitor *visitor);
void kelvin_visit_callers(const struct stack_frame *frame, struct visitor *visitor);
void kelvin_visit_suspended(const void *coroutine, struct visitor *visitor);

/* Orders frames by their files, lines and names. Null comes first. */
int kelvin_compare_frames(const struct kelvin_frame *a, const struct kelvin_frame *b);

/* ---- tasks.c ---- */

/* Where the task whose turn came last was spawned, if the program records its stacks. */
extern const struct kelvin_frame *volatile kelvin_spawn_of_turn;

/* After a deadlock. */
void kelvin_print_tasks(void);

#endif
