/* The collector: marks what the roots reach, then sorts the blocks into empty, partly free and full.
 *
 * Its roots are exact, and roots.c finds them. Inside an object it is conservative: any word that points into a cell keeps
 * that cell alive, so frames may overlay their slots, and a string may point into the middle of another. An object on the
 * stack is scanned only if something points to it, as in Go. Free cells are found later, as heap.c needs them. */
#include "heap.h"

#include <stdlib.h>
#include <string.h>

/* As a pointer it faults, and as a length it is negative. */
#define POISON 0xdb

/* A long range is scanned in slices, so that a wide array does not push all of its elements at once. */
enum { SLICE_WORDS = 512 };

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

size_t kelvin_peak_live_bytes;

/* How many bytes of roots this collection has looked at. */
static size_t root_bytes;

static void grow(struct list *list) {
    list->capacity = max_size(2 * list->capacity, 4 * SLICE_WORDS);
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
 * while it has some. No range is empty. */
__attribute__((always_inline)) static inline struct range *scan(struct range *top, bool has_stack_objects) {
    /* Copies, which the compiler can keep in registers while marks are written. */
    const uintptr_t base = (uintptr_t)kelvin_heap.base, heap_size = (uintptr_t)kelvin_heap.top << BLOCK_SHIFT;
    const struct block *const blocks = kelvin_heap.blocks;
    struct marks *const marks = kelvin_heap.marks;
    const struct range *const bottom = mark_stack.ranges, *const limit = bottom + mark_stack.capacity - SLICE_WORDS;

    while (top != bottom && top < limit) {
        const word *slot = (--top)->start, *end = top->end;
        if (UNLIKELY(end - slot > SLICE_WORDS)) {
            end = slot + SLICE_WORDS;
            (top++)->start = end;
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
            if (!set_mark(&marks[index], cell) || !block->scanned) continue;
            const word *object = (const word *)(base + (index << BLOCK_SHIFT) + cell * size);
            __builtin_prefetch(object);
            *top++ = (struct range){object, object + size / sizeof(word)};
        } while (++slot != end);
    }
    return top;
}

__attribute__((noinline)) static struct range *scan_heap(struct range *top) { return scan(top, false); }
__attribute__((noinline)) static struct range *scan_heap_and_stack(struct range *top) { return scan(top, true); }

/* Marks everything that these words reach. */
static void mark_roots(const void *start, size_t size) {
    /* Finding a frame's roots takes as long as scanning several words. */
    enum { FRAME_WORK = 64 };
    root_bytes += FRAME_WORK + size;
    if (size < sizeof(word)) return;
    if (!mark_stack.ranges) grow(&mark_stack);
    mark_stack.ranges[0] = (struct range){start, (const word *)start + size / sizeof(word)};
    for (size_t depth = 1;; grow(&mark_stack)) {
        struct range *top = mark_stack.ranges + depth;
        depth = (size_t)((stack_objects.length ? scan_heap_and_stack(top) : scan_heap(top)) - mark_stack.ranges);
        if (depth == 0) return;
    }
}

static void mark(void) {
    root_bytes = 0;
    find_stack_objects();
    kelvin_visit_roots(mark_roots);
    for (const struct started_program *started = kelvin_programs; started; started = started->next)
        mark_roots(started->program->globals, started->program->globals_size);
    discard(&mark_stack);
    discard(&stack_objects);
}

/* Leaves every mark clear, which a free block's already are. */
static void clear_marks(void) {
    for (uint32_t index = 0; index < kelvin_heap.top; index++) {
        uint8_t kind = kelvin_heap.blocks[index].kind;
        if (kind == BLOCK_SMALL) kelvin_heap.marks[index] = (struct marks){{0}};
        if (kind == BLOCK_LARGE) kelvin_heap.marks[index].words[0] = 0;
    }
}

static void poison_unmarked(uint32_t index) {
    const struct block *block = &kelvin_heap.blocks[index];
    for (size_t cell = 0; cell < block->used; cell++) {
        if (!(kelvin_heap.marks[index].words[cell / 64] >> cell % 64 & 1))
            memset(block_start(index) + cell * cell_size(block), POISON, cell_size(block));
    }
}

/* Each gives the live bytes. */

static size_t sweep_small(uint32_t index) {
    struct block *block = &kelvin_heap.blocks[index];
    if (kelvin_heap.stress) poison_unmarked(index);
    size_t cells = 0;
    for (size_t i = 0; i < MARK_WORDS; i++) {
        uint64_t bits = kelvin_heap.marks[index].words[i];
        if (bits) cells += (size_t)__builtin_popcountll(bits);
    }
    struct size_class size_class = kelvin_classes[block->size_class];
    if (cells == 0) {
        kelvin_free_blocks(index, size_class.blocks);
    } else if (cells < size_class.cells) {
        uint32_t *partial = &kelvin_heap.partial[block->scanned][block->size_class];
        block->next = *partial;
        *partial = index;
    }
    return cells * size_class.size;
}

static size_t sweep_large(uint32_t index) {
    uint32_t length = kelvin_heap.blocks[index].length;
    size_t size = (size_t)length << BLOCK_SHIFT;
    if (kelvin_heap.marks[index].words[0]) return size;
    if (kelvin_heap.stress) memset(block_start(index), POISON, size);
    kelvin_free_blocks(index, length);
    return 0;
}

/* Goes downwards, so that each list of partly free blocks ends up in address order. */
static size_t sweep(void) {
    memset(kelvin_heap.partial, 0xff, sizeof kelvin_heap.partial);
    size_t live = 0;
    for (uint32_t index = kelvin_heap.top; index-- > 0;) {
        uint8_t kind = kelvin_heap.blocks[index].kind;
        if (kind == BLOCK_SMALL) live += sweep_small(index);
        if (kind == BLOCK_LARGE) live += sweep_large(index);
    }
    return live;
}

size_t kelvin_mark_and_sweep(void) {
    clear_marks();
    mark();
    size_t live = sweep();
    kelvin_peak_live_bytes = max_size(kelvin_peak_live_bytes, live);
    return root_bytes + live + kelvin_heap.top * sizeof(struct block);
}
