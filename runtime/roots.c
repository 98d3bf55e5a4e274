/* Finds the roots on the stacks: follows the frame pointers, and looks each return address up in the stack maps.
 *
 * Kelvin code and the runtime always keep a frame pointer, but other C code may not. So a walk ends at the frame that C
 * called, and each call of C that is under way has left a record of where the next walk starts. */
#include "heap.h"

struct found {
    const struct kelvin_safepoint *safepoint; /* null if the frame has no roots, or is not Kelvin's */
    const struct kelvin_range *lists;
};

static struct found look_up(uintptr_t address) {
    for (const struct started_program *started = kelvin_programs; started; started = started->next) {
        const struct kelvin_stack_maps *maps = started->program->stack_maps;
        const struct kelvin_safepoint *last = maps->safepoints;
        uintptr_t offset = address - (uintptr_t)maps->code;
        for (uint32_t count = maps->count; count > 1; count -= count / 2) {
            if (last[count / 2].return_address <= offset) last += count / 2;
        }
        if (maps->count && last->return_address == offset)
            return (struct found){last, (const struct kelvin_range *)(maps->safepoints + maps->count)};
    }
    return (struct found){NULL, NULL};
}

static void walk(const struct stack_frame *frame, bool wants_objects, kelvin_visitor *visit) {
    /* A deep recursion returns to the same place again and again. */
    uintptr_t known = 0;
    struct found found = {NULL, NULL};
    for (;; frame = frame->caller) {
        if (frame->return_address != known) found = look_up((known = frame->return_address) & ADDRESS_MASK);
        if (!found.safepoint) continue;
        uint32_t list = wants_objects ? found.safepoint->objects : found.safepoint->roots;
        if (list == KELVIN_OUTERMOST) return;
        for (const struct kelvin_range *range = found.lists + list; range->size; range++)
            visit((const char *)frame->caller + range->offset, range->size);
    }
}

static void walk_all(bool wants_objects, kelvin_visitor *visit) {
    walk(__builtin_frame_address(0), wants_objects, visit);
    for (const struct kelvin_c_call *call = kelvin_c_calls; call; call = call->next)
        walk(call->frame, wants_objects, visit);
}

void kelvin_visit_roots(kelvin_visitor *visit) { walk_all(false, visit); }

void kelvin_visit_stack_objects(kelvin_visitor *visit) {
    bool has_any = false;
    for (const struct started_program *started = kelvin_programs; started; started = started->next)
        has_any |= started->program->stack_maps->has_objects;
    if (has_any) walk_all(true, visit);
}
