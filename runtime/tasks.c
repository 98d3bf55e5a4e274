/* Remembers the tasks of std/task, so that a deadlock can list them and a profile can name their spawns.
 *
 * That keeps none of them alive. Of one that nothing can wake any more, only a count for its two places is kept. */
#include "backtrace.h"
#include "heap.h"

#include <inttypes.h>
#include <stdlib.h>

/* One task, or so many that are lost. Each place is the nearest outside the library, or null. */
struct task {
    const struct kelvin_traces *program; /* null if the entry is free */
    const void *coroutine;
    const struct kelvin_frame *spawn, *wait;
    int64_t count; /* in a free entry, the number of the next, plus 1 */
};

static struct tasks {
    struct task *all;
    size_t length, capacity;
} unfinished, lost;

/* The number of a free entry, plus 1. */
static int64_t first_free;

static const struct kelvin_traces *deadlocked_program;

const struct kelvin_frame *volatile kelvin_spawn_of_turn;

#define CALLING_PROGRAM kelvin_traces_at((uintptr_t)__builtin_return_address(0) & ADDRESS_MASK)

static struct task *append(struct tasks *tasks) {
    if (tasks->length == tasks->capacity) {
        require_stack();
        tasks->capacity = max_size(64, 2 * tasks->capacity);
        if (!(tasks->all = realloc(tasks->all, tasks->capacity * sizeof *tasks->all))) kelvin_out_of_memory();
    }
    return &tasks->all[tasks->length++];
}

struct search {
    struct visitor visitor;
    const struct kelvin_frame *found;
};

static bool is_in_library(struct visitor *visitor, const struct kelvin_frame *frame) {
    if (!frame->in_library) ((struct search *)visitor)->found = frame;
    return frame->in_library;
}

static const struct kelvin_frame *wait_of(const void *coroutine) {
    struct search search = {{is_in_library}, NULL};
    kelvin_visit_suspended(coroutine, &search.visitor);
    return search.found;
}

/* To look a spawn up takes as long as the rest of it. Two return addresses nearly always decide it, so they are remembered. */
static struct site {
    uintptr_t inner, outer;
    const struct kelvin_traces *program;
    const struct kelvin_frame *spawn;
} sites[64];

SLOW_PATH struct site look_up(const struct stack_frame *frame, struct site *entry) {
    struct site site = {frame->return_address, frame->caller->return_address, NULL, NULL};
    struct search search = {{is_in_library}, NULL};
    uintptr_t inner = (site.inner & ADDRESS_MASK) - 1, outer = (site.outer & ADDRESS_MASK) - 1;
    bool is_further = kelvin_visit_instruction(inner, NULL, &search.visitor) && kelvin_visit_instruction(outer, NULL, &search.visitor);
    if (is_further) kelvin_visit_callers(frame, &search.visitor);
    site.program = kelvin_traces_at(inner);
    site.spawn = search.found;
    if (!is_further) *entry = site;
    return site;
}

int64_t kelvin_task_begin(const void *coroutine) {
    const struct stack_frame *frame = __builtin_frame_address(0);
    uintptr_t inner = frame->return_address, outer = frame->caller->return_address;
    struct site *entry = &sites[(inner + outer) % (sizeof sites / sizeof *sites)];
    struct site site = entry->inner == inner && entry->outer == outer ? *entry : look_up(frame, entry);
    struct task *task = first_free ? &unfinished.all[first_free - 1] : append(&unfinished);
    if (first_free) first_free = task->count;
    *task = (struct task){site.program, coroutine, site.spawn, NULL, 1};
    return task - unfinished.all;
}

void kelvin_task_end(int64_t number) {
    unfinished.all[number] = (struct task){.count = first_free};
    first_free = number + 1;
}

void kelvin_task_enter(int64_t number) { kelvin_spawn_of_turn = unfinished.all[number].spawn; }

void kelvin_forget_tasks(const struct kelvin_traces *program) {
    memset(sites, 0, sizeof sites);
    for (size_t i = 0; i < unfinished.length; i++) {
        if (unfinished.all[i].program == program) kelvin_task_end((int64_t)i);
    }
    for (size_t i = lost.length; i-- > 0;) {
        if (lost.all[i].program == program) lost.all[i] = lost.all[--lost.length];
    }
}

void kelvin_task_reset(void) { kelvin_forget_tasks(CALLING_PROGRAM); }

void kelvin_release_tasks(void) {
    free(unfinished.all);
    free(lost.all);
}

/* Its frames are still whole, even if a collection has just found it dead. */
static void count_as_lost(size_t number) {
    struct task task = unfinished.all[number], *same = lost.all;
    task.wait = wait_of(task.coroutine);
    kelvin_task_end((int64_t)number);
    while (same < lost.all + lost.length && (same->program != task.program || same->spawn != task.spawn || same->wait != task.wait))
        same++;
    if (same < lost.all + lost.length) same->count++;
    else *append(&lost) = task;
}

void kelvin_note_lost_tasks(void) {
    for (size_t i = 0; i < unfinished.length; i++) {
        const void *coroutine = unfinished.all[i].coroutine;
        if (kelvin_is_in_heap(coroutine) && !kelvin_is_marked(coroutine)) count_as_lost(i);
    }
}

/* ---- A deadlock ---- */

void kelvin_task_list(void) { deadlocked_program = CALLING_PROGRAM; }

static int compare_tasks(const void *first, const void *second) {
    const struct task *a = first, *b = second;
    int order = kelvin_compare_frames(a->spawn, b->spawn);
    return order ? order : kelvin_compare_frames(a->wait, b->wait);
}

static void print_place(const struct kelvin_frame *frame) {
    if (frame) kelvin_complain("%s at %s:%" PRIu32, name_of(frame), file_of(frame), frame->line);
    else kelvin_complain("the library");
}

void kelvin_print_tasks(void) {
    const struct kelvin_traces *program = deadlocked_program;
    if (!program) return;
    deadlocked_program = NULL;
    for (size_t i = 0; i < unfinished.length; i++) {
        if (unfinished.all[i].program == program) count_as_lost(i);
    }
    for (size_t i = lost.length; i-- > 0;) {
        if (lost.all[i].program != program) lost.all[i] = lost.all[--lost.length];
    }
    if (lost.length) qsort(lost.all, lost.length, sizeof *lost.all, compare_tasks);
    kelvin_complain("waiting tasks:\n");
    for (struct task *task = lost.all, *end = task + lost.length; task < end; task++) {
        if (task + 1 < end && compare_tasks(task, task + 1) == 0) {
            task[1].count += task->count;
            continue;
        }
        kelvin_complain("  %" PRId64 " in ", task->count);
        print_place(task->wait);
        kelvin_complain(", spawned in ");
        print_place(task->spawn);
        kelvin_complain("\n");
    }
}
