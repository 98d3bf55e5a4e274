/* Finds the source's call stack: follows the frame pointers, and looks each return address up in a table of the calls.
 *
 * The table has the inlined calls and fused coroutines. Those that await the running coroutine are on no stack, but a step keeps
 * the root of their chain in its frame. Nothing here allocates or locks, so a signal handler may use it. */
#include "backtrace.h"

const struct kelvin_program *kelvin_unstarted_program;

static bool holds(const struct kelvin_program *program, uintptr_t address) {
    return address - (uintptr_t)program->traces->code < program->traces->code_size;
}

const struct kelvin_traces *kelvin_traces_at(uintptr_t address) {
    for (const struct started_program *started = kelvin_programs; started; started = started->next) {
        if (holds(started->program, address)) return started->program->traces;
    }
    const struct kelvin_program *other = kelvin_unstarted_program;
    return other && holds(other, address) ? other->traces : NULL;
}

static const struct kelvin_place *place_at(const struct kelvin_traces *traces, uintptr_t address) {
    /* The same few calls come again and again. A hint is checked, so it does no harm if it is stale. */
    static uint32_t hints[256];
    uintptr_t offset = address - (uintptr_t)traces->code;
    const struct kelvin_place *last = traces->places;
    uint32_t hint = hints[offset % 256];
    if (hint + 1 < traces->place_count && last[hint].start <= offset && offset < last[hint + 1].start) return last + hint;
    for (uint32_t count = traces->place_count; count > 1; count -= count / 2) {
        if (last[count / 2].start <= offset) last += count / 2;
    }
    hints[offset % 256] = (uint32_t)(last - traces->places);
    return traces->place_count ? last : NULL;
}

static bool visit_chain(const void *root, bool is_running, struct visitor *visitor);

/* A frame and those that it was inlined into. `own` is the stack frame that they share, if they are running. */
static bool visit(const struct kelvin_traces *traces, uint32_t index, const void *own, struct visitor *visitor) {
    if (index >= traces->frame_count) return true;
    for (const struct kelvin_frame *frame = frames_of(traces) + index;; frame = (const void *)((const char *)frame + frame->caller)) {
        if (frame->chain && own && !visit_chain(*(const void *const *)((const char *)own + frame->chain), true, visitor)) return false;
        if (!visitor->visit(visitor, frame)) return false;
        if (!frame->caller) return true;
    }
}

/* ---- Coroutines ---- */

/* The header of a frame: see src/passes/coro/split/protocol.rs. */
struct coroutine {
    uintptr_t code;
    union {
        uint32_t state;
        struct {
            const struct coroutine *link;
            uint32_t state;
        } chained;
    };
};

struct standing {
    const struct kelvin_traces *traces;
    const struct kelvin_suspend *suspend; /* null if the coroutine is not known */
};

/* An interrupted instruction may have been moved out of its step, so what is taken for a root may be anything. */
static bool can_be_read(const void *address) {
    bool is_on_stack = kelvin_stack_limit <= (uintptr_t)address && (uintptr_t)address < kelvin_stack_top;
    return address && (uintptr_t)address % 8 == 0 && (!kelvin_stack_limit || is_on_stack || kelvin_is_in_heap(address));
}

static struct standing standing_of(const struct coroutine *coroutine) {
    struct standing unknown = {NULL, NULL};
    const struct kelvin_traces *traces = can_be_read(coroutine) ? kelvin_traces_at(coroutine->code) : NULL;
    if (!traces) return unknown;
    const struct kelvin_suspend *all = suspends_of(traces);
    size_t offset = coroutine->code - (uintptr_t)traces->code, low = 0, high = traces->suspend_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (all[middle].resume_function < offset) low = middle + 1;
        else high = middle;
    }
    if (low < traces->suspend_count) low += all[low].is_chained ? coroutine->chained.state : coroutine->state;
    return low < traces->suspend_count && all[low].resume_function == offset ? (struct standing){traces, all + low} : unknown;
}

/* The root links to the innermost coroutine, and every other to the one that awaits it. */
static bool visit_chain(const void *root, bool is_running, struct visitor *visitor) {
    const struct coroutine *next = root;
    const struct kelvin_suspend *own = standing_of(next).suspend;
    if (!own) return true;
    if (own->is_chained) next = next->chained.link;
    for (bool is_shown = !is_running;; is_shown = true, next = next->chained.link) {
        struct standing at = standing_of(next);
        if (!at.suspend || (is_shown && at.suspend->frame == KELVIN_NO_FRAME)) return true;
        if (is_shown && !visit(at.traces, at.suspend->frame, NULL, visitor)) return false;
        if (next == root) return true;
    }
}

void kelvin_visit_suspended(const void *coroutine, struct visitor *visitor) { visit_chain(coroutine, false, visitor); }

/* ---- The stack ---- */

bool kelvin_visit_instruction(uintptr_t address, const struct stack_frame *frame, struct visitor *visitor) {
    const struct kelvin_traces *traces = kelvin_traces_at(address);
    const struct kelvin_place *place = traces ? place_at(traces, address) : NULL;
    return !place || visit(traces, place->frame, frame, visitor);
}

void kelvin_visit_callers(const struct stack_frame *frame, struct visitor *visitor) {
    for (bool was_outermost = false; frame;) {
        uintptr_t address = (frame->return_address & ADDRESS_MASK) - 1;
        const struct kelvin_traces *traces = kelvin_traces_at(address);
        const struct kelvin_place *place = traces ? place_at(traces, address) : NULL;
        const struct stack_frame *caller = frame->caller;
        /* C code may have no frame pointers. */
        if (was_outermost && !place) caller = kelvin_c_call_above(frame);
        if ((uintptr_t)caller <= (uintptr_t)frame) return;
        if (place && !visit(traces, place->frame, caller, visitor)) return;
        was_outermost = place && place->frame == KELVIN_OUTERMOST;
        frame = caller;
    }
}

int kelvin_compare_frames(const struct kelvin_frame *a, const struct kelvin_frame *b) {
    if (!a || !b) return !b - !a;
    int order = file_of(a) == file_of(b) ? 0 : strcmp(file_of(a), file_of(b));
    if (order == 0) order = (a->line > b->line) - (a->line < b->line);
    return order != 0 || name_of(a) == name_of(b) ? order : strcmp(name_of(a), name_of(b));
}
