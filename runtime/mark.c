/* Marking: finds the cells that the roots reach.
 *
 * The roots are exact, and roots.c finds them. Inside an object it is conservative: any word that points into a cell keeps
 * that cell alive, so frames may overlay their slots, and a string may point into the middle of another. An object on the
 * stack is scanned only if something points to it, as in Go. */
#include "heap.h"

#include <stdlib.h>
#include <string.h>

/* A long range is scanned in slices, so that a wide array does not push all of its elements at once. */
enum { SLICE_WORDS = 128 };

/* How many objects are on their way from memory while another is scanned. */
enum { QUEUE_LENGTH = 16 };

/* Within this many bytes of what was scanned last, the processor has probably fetched an object itself. */
enum { NEAR = 256 };

/* What one step may push, and what must fit back from the queue. */
enum { STACK_MARGIN = SLICE_WORDS + 1 + QUEUE_LENGTH };

/* A word of memory that was written with any type. */
typedef uintptr_t __attribute__((may_alias)) word;

/* Words that are yet to be scanned. */
struct range {
    const word *start, *end;
};

/* Both lists last for one collection. */
struct list {
    struct range *ranges;
    size_t length, capacity;
};

static struct list mark_stack;

/* In address order. One that has been marked is made empty. */
static struct list stack_objects;
static uintptr_t stack_objects_start, stack_objects_size;

/* How many bytes of roots this collection has looked at. */
static size_t root_bytes;

static void grow(struct list *list) {
    list->capacity = max_size(2 * list->capacity, 16 * STACK_MARGIN);
    list->ranges = realloc(list->ranges, list->capacity * sizeof *list->ranges);
    if (!list->ranges) kelvin_out_of_memory();
}

static void discard(struct list *list) {
    free(list->ranges);
    *list = (struct list){NULL, 0, 0};
}

static void add_stack_object(const void *start, size_t size) {
    if (stack_objects.length == stack_objects.capacity) grow(&stack_objects);
    stack_objects.ranges[stack_objects.length++] = (struct range){start, (const word *)start + size / sizeof(word)};
}

static int compare_starts(const void *a, const void *b) {
    uintptr_t left = (uintptr_t)((const struct range *)a)->start, right = (uintptr_t)((const struct range *)b)->start;
    return (left > right) - (left < right);
}

static void find_stack_objects(void) {
    kelvin_visit_stack_objects(add_stack_object);
    struct range *objects = stack_objects.ranges;
    size_t count = stack_objects.length, sorted = 1;
    if (count == 0) return;
    /* Those of one stack come in order. */
    while (sorted < count && compare_starts(&objects[sorted - 1], &objects[sorted]) < 0) sorted++;
    if (sorted < count) qsort(objects, count, sizeof *objects, compare_starts);
    stack_objects_start = (uintptr_t)objects[0].start;
    stack_objects_size = (uintptr_t)objects[count - 1].end - stack_objects_start;
}

/* The words of the stack object that holds this address, or none if there is no such object or it has been marked. */
static inline struct range mark_stack_object(uintptr_t address) {
    struct range *last = stack_objects.ranges;
    for (size_t count = stack_objects.length; count > 1; count -= count / 2) {
        if ((uintptr_t)last[count / 2].start <= address) last += count / 2;
    }
    struct range found = *last;
    if (address >= (uintptr_t)found.end) return (struct range){NULL, NULL};
    last->end = last->start;
    root_bytes += (size_t)(found.end - found.start) * sizeof(word);
    return found;
}

/* Sets a mark, and says whether it was clear. */
static inline bool set_mark(struct marks *marks, size_t cell) {
    uint64_t *bits = &marks->words[cell / 64], bit = (uint64_t)1 << cell % 64;
    if (*bits & bit) return false;
    *bits |= bit;
    return true;
}

/* Scans the ranges below `top` until none is left or the stack is nearly full, and gives the new top. It calls nothing, so
 * that all it needs stays in registers. There are two copies, so that a program pays for the test of stack objects only
 * while it has some. No range is empty.
 *
 * What is pushed last would be needed at once, too soon for a prefetch to help. So a range waits in a short queue between the
 * stack and its scan (Cher, Hosking and Vitek, "Software Prefetching for Mark-Sweep Garbage Collection"). */
__attribute__((always_inline)) static inline struct range *scan(struct range *top, bool has_stack_objects) {
    /* Copies, which the compiler can keep in registers while marks are written. */
    const uintptr_t base = (uintptr_t)kelvin_heap.base, heap_size = (uintptr_t)kelvin_heap.top << BLOCK_SHIFT;
    const struct block *const blocks = kelvin_heap.blocks;
    struct marks *const marks = kelvin_heap.marks;
    const struct range *const bottom = mark_stack.ranges, *const limit = bottom + mark_stack.capacity - STACK_MARGIN;
    struct range queue[QUEUE_LENGTH];
    size_t head = 0, tail = 0;
    const word *slot, *end = NULL;

    while (top < limit) {
        /* Waiting is no use for a neighbour of the last object, nor along a list, where there is nothing else to do. */
        bool is_near = top != bottom && (uintptr_t)top[-1].start - (uintptr_t)end + NEAR < 2 * NEAR;
        if (is_near || (head == tail && top == bottom + 1)) {
            slot = (--top)->start, end = top->end;
        } else {
            for (; top != bottom && tail - head < QUEUE_LENGTH; tail++) {
                slot = (--top)->start, end = top->end;
                __builtin_prefetch(slot);
                __builtin_prefetch(end - 1);
                queue[tail % QUEUE_LENGTH] = (struct range){slot, end};
            }
            if (head == tail) break;
            slot = queue[head % QUEUE_LENGTH].start, end = queue[head % QUEUE_LENGTH].end;
            head++;
        }
        if (UNLIKELY(end - slot > SLICE_WORDS)) {
            *top++ = (struct range){slot + SLICE_WORDS, end};
            end = slot + SLICE_WORDS;
        }
        do {
            uintptr_t offset = *slot - base;
            if (offset >= heap_size) {
                if (has_stack_objects && UNLIKELY(*slot - stack_objects_start < stack_objects_size)) {
                    *top = mark_stack_object(*slot);
                    top += top->start != top->end;
                }
                continue;
            }
            size_t index = offset >> BLOCK_SHIFT;
            const struct block *block = &blocks[index];
            size_t cell = (offset % BLOCK_SIZE) * block->reciprocal >> 32, size = cell_size(block);
            /* Only the first block of a span of cells has any that are used. */
            if (UNLIKELY(cell >= block->used)) {
                if (block->kind == BLOCK_FREE || block->kind == BLOCK_SMALL) continue;
                if (block->kind == BLOCK_CONTINUED) block = &blocks[index = block->first];
                bool is_large = block->kind == BLOCK_LARGE;
                size = is_large ? (size_t)block->length << BLOCK_SHIFT : cell_size(block);
                cell = is_large ? 0 : (offset - (index << BLOCK_SHIFT)) / size;
                if (!is_large && cell >= block->used) continue;
            }
            if (!set_mark(&marks[index], cell) || !is_scanned(block->contents)) continue;
            /* A pointer is nearly always to the start. A branch says so, and the next load need not wait for this. */
            uintptr_t object = *slot, inside = offset - (index << BLOCK_SHIFT) - cell * size;
            if (UNLIKELY(inside)) {
                object -= inside;
                __asm__ volatile("" : "+r"(object));
            }
            top->start = (const word *)object;
            /* Two plain stores, where the compiler would put a vector together. */
            __asm__("" : "+r"(top));
            (top++)->end = (const word *)(object + size);
        } while (++slot != end);
    }
    while (head != tail) *top++ = queue[--tail % QUEUE_LENGTH];
    return top;
}

__attribute__((noinline)) static struct range *scan_heap(struct range *top) { return scan(top, false); }
__attribute__((noinline)) static struct range *scan_heap_and_stack(struct range *top) { return scan(top, true); }

/* Marks everything that the ranges on the stack reach. */
static void drain(void) {
    while (mark_stack.length) {
        struct range *top = mark_stack.ranges + mark_stack.length;
        top = stack_objects.length ? scan_heap_and_stack(top) : scan_heap(top);
        if ((mark_stack.length = (size_t)(top - mark_stack.ranges))) grow(&mark_stack);
    }
}

/* Several ranges are gathered before a scan, so that its queue has something to fetch. */
static void push(const void *start, size_t size) {
    if (size < sizeof(word)) return;
    mark_stack.ranges[mark_stack.length++] = (struct range){start, (const word *)start + size / sizeof(word)};
    if (mark_stack.length == STACK_MARGIN) drain();
}

static void push_roots(const void *start, size_t size) {
    /* Finding a frame's roots takes as long as scanning several words. */
    enum { FRAME_WORK = 64 };
    root_bytes += FRAME_WORK + size;
    push(start, size);
}

/* An object can point to a younger one only if it has been changed. No barrier says which have been, so these are all that
 * could be. */
static void push_old_mutable_objects(void) {
    for (uint32_t index = 0; index < kelvin_heap.top; index++) {
        const struct block *block = &kelvin_heap.blocks[index];
        if (block->contents != KELVIN_MUTABLE || block->kept == 0) continue;
        if (block->kind == BLOCK_LARGE) {
            push(block_start(index), (size_t)block->length << BLOCK_SHIFT);
            continue;
        }
        const struct marks *marks = &kelvin_heap.marks[index];
        size_t size = kelvin_classes[block->size_class].size;
        for (uint32_t first, end = 0; (first = find_mark(marks, end, block->used, true)) < block->used;) {
            end = find_mark(marks, first, block->used, false);
            push(block_start(index) + first * size, (end - first) * size);
        }
    }
}

/* Leaves every mark clear, which a free block's already are. */
static void clear_marks(void) {
    for (uint32_t index = 0; index < kelvin_heap.top; index++) {
        uint8_t kind = kelvin_heap.blocks[index].kind;
        if (kind == BLOCK_SMALL) kelvin_heap.marks[index] = (struct marks){{0}};
        if (kind == BLOCK_LARGE) kelvin_heap.marks[index].words[0] = 0;
    }
}

size_t kelvin_mark(bool is_full) {
    root_bytes = 0;
    grow(&mark_stack);
    if (is_full) {
        clear_marks();
        find_stack_objects();
    } else {
        /* An old object, which is not scanned again, may be all that points to one. */
        kelvin_visit_stack_objects(push_roots);
        push_old_mutable_objects();
    }
    kelvin_visit_roots(push_roots);
    for (const struct started_program *started = kelvin_programs; started; started = started->next)
        push_roots(started->program->globals, started->program->globals_size);
    drain();
    discard(&mark_stack);
    discard(&stack_objects);
    return root_bytes;
}
