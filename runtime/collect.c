/* The collector: marks what the roots reach, then sorts the blocks into empty, partly free and full.
 *
 * It is conservative. Any word that points into a cell keeps that cell alive, so the compiler needs no stack maps and
 * a string may point into the middle of another. Free cells are found later, as heap.c needs them. */
#include "heap.h"

#include <stdlib.h>
#include <string.h>

#if __has_include(<valgrind/memcheck.h>)
#include <valgrind/memcheck.h>
#else
#define VALGRIND_MAKE_MEM_DEFINED(start, size) 0
#endif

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

static struct range *mark_stack;
static size_t mark_stack_capacity;

static void grow_mark_stack(void) {
    mark_stack_capacity = max_size(2 * mark_stack_capacity, 4 * SLICE_WORDS);
    mark_stack = realloc(mark_stack, mark_stack_capacity * sizeof *mark_stack);
    if (!mark_stack) kelvin_out_of_memory();
}

/* Sets a mark, and says whether it was clear. */
static inline bool set_mark(struct marks *marks, size_t cell) {
    uint64_t *bits = &marks->words[cell / 64], bit = (uint64_t)1 << cell % 64;
    if (*bits & bit) return false;
    *bits |= bit;
    return true;
}

/* Marks everything that these words reach. */
static void mark_from(const void *start, size_t size) {
    /* Copies, which the compiler can keep in registers while marks are written. */
    const uintptr_t base = (uintptr_t)kelvin_heap.base, heap_size = (uintptr_t)kelvin_heap.top << BLOCK_SHIFT;
    const struct block *const blocks = kelvin_heap.blocks;
    struct marks *const marks = kelvin_heap.marks;

    struct range range = {start, (const word *)start + size / sizeof(word)};
    for (size_t depth = 0;; range = mark_stack[--depth]) {
        if (UNLIKELY(depth + SLICE_WORDS >= mark_stack_capacity)) grow_mark_stack();
        if (UNLIKELY(range.end - range.start > SLICE_WORDS)) {
            mark_stack[depth++] = (struct range){range.start + SLICE_WORDS, range.end};
            range.end = range.start + SLICE_WORDS;
        }
        for (const word *slot = range.start; slot < range.end; slot++) {
            uintptr_t offset = *slot - base;
            if (offset >= heap_size) continue;
            size_t index = offset >> BLOCK_SHIFT, cell = 0, cell_size;
            const struct block *block = &blocks[index];
            if (block->kind == BLOCK_SMALL) {
                cell = (offset % BLOCK_SIZE) * block->reciprocal >> 32;
                if (cell >= block->used) continue;
                cell_size = block->cell_size;
            } else {
                if (block->kind == BLOCK_FREE) continue;
                if (block->kind == BLOCK_CONTINUED) block = &blocks[index = block->first];
                cell_size = (size_t)block->length << BLOCK_SHIFT;
            }
            if (!set_mark(&marks[index], cell) || !block->scanned) continue;
            const word *object = (const word *)(base + (index << BLOCK_SHIFT) + cell * cell_size);
            __builtin_prefetch(object);
            mark_stack[depth++] = (struct range){object, object + cell_size / sizeof(word)};
        }
        if (depth == 0) return;
    }
}

/* Not inlined, so that its frame is below the registers that its caller has saved. Gives the size of the roots. */
__attribute__((noinline)) static size_t mark_roots(void) {
    const char *stack = __builtin_frame_address(0);
    size_t size = (size_t)(kelvin_stack_top() - stack);
    (void)VALGRIND_MAKE_MEM_DEFINED(stack, size);
    mark_from(stack, size);
    for (const struct started_program *started = kelvin_programs; started; started = started->next) {
        if (started->program->globals_size) mark_from(started->program->globals, started->program->globals_size);
        size += started->program->globals_size;
    }
    return size;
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
            memset(block_start(index) + cell * block->cell_size, POISON, block->cell_size);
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
    size_t live = cells * block->cell_size;
    if (live == 0) {
        kelvin_free_blocks(index, 1);
    } else if (live + block->cell_size <= BLOCK_SIZE) {
        uint32_t *partial = &kelvin_heap.partial[block->scanned][block->size_class];
        block->next = *partial;
        *partial = index;
    }
    return live;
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
    /* Saves every callee-saved register in this frame. `setjmp` would scramble some. */
    __builtin_unwind_init();
    clear_marks();
    size_t roots = mark_roots();
    return roots + sweep() + kelvin_heap.top * sizeof(struct block);
}
