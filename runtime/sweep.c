/* Sweeping: sorts the blocks into empty, partly free and full, by their marks alone. The free cells themselves are found
 * lazily, as heap.c needs them. */
#include "heap.h"

/* As a pointer it faults, and as a length it is negative. */
#define POISON 0xdb

/* Young collections fill the holes of a block with survivors, and each run of free cells costs a call. So a block whose runs
 * average fewer bytes than this is set aside until a full collection. */
enum { SHORT_RUN = 512 };

static void poison_unmarked(uint32_t index) {
    const struct block *block = &kelvin_heap.blocks[index];
    size_t size = kelvin_classes[block->size_class].size;
    for (size_t cell = 0; cell < block->used; cell++) {
        if (!(kelvin_heap.marks[index].words[cell / 64] >> cell % 64 & 1))
            memset(block_start(index) + cell * size, POISON, size);
    }
}

static uint16_t count_kept(uint32_t index, bool is_full) {
    const struct block *block = &kelvin_heap.blocks[index];
    size_t marked = 0, runs = 0;
    for (size_t i = 0; 64 * i < block->used; i++) {
        uint64_t bits = kelvin_heap.marks[index].words[i];
        if (!bits) continue;
        marked += (size_t)__builtin_popcountll(bits);
        if (!is_full) runs += (size_t)__builtin_popcountll(~bits & bits << 1);
    }
    struct size_class size_class = kelvin_classes[block->size_class];
    return (size_class.cells - marked) * size_class.size < runs * SHORT_RUN ? size_class.cells : (uint16_t)marked;
}

/* Each gives the bytes that are kept. */

static size_t sweep_small(uint32_t index, bool is_full) {
    struct block *block = &kelvin_heap.blocks[index];
    if (is_full || block->has_young) {
        if (kelvin_heap.stress) poison_unmarked(index);
        block->kept = count_kept(index, is_full);
        block->has_young = false;
    }
    struct size_class size_class = kelvin_classes[block->size_class];
    if (block->kept == 0) {
        kelvin_free_blocks(index, size_class.blocks);
    } else if (block->kept < size_class.cells) {
        uint32_t *partial = &kelvin_heap.partial[block->contents][block->size_class];
        block->next = *partial;
        *partial = index;
    }
    return (size_t)block->kept * size_class.size;
}

static size_t sweep_large(uint32_t index) {
    struct block *block = &kelvin_heap.blocks[index];
    size_t size = (size_t)block->length << BLOCK_SHIFT;
    block->kept = kelvin_heap.marks[index].words[0] != 0;
    if (block->kept) return size;
    if (kelvin_heap.stress) memset(block_start(index), POISON, size);
    kelvin_free_blocks(index, block->length);
    return 0;
}

/* Goes downwards, so that each list of partly free blocks ends up in address order. */
struct kept kelvin_sweep(bool is_full) {
    memset(kelvin_heap.partial, 0xff, sizeof kelvin_heap.partial);
    struct kept kept = {0, 0};
    for (uint32_t index = kelvin_heap.top; index-- > 0;) {
        if (kelvin_heap.blocks[index].kind == BLOCK_CONTINUED) index = kelvin_heap.blocks[index].first;
        struct block block = kelvin_heap.blocks[index];
        if (block.kind == BLOCK_FREE) continue;
        size_t size = block.kind == BLOCK_SMALL ? sweep_small(index, is_full) : sweep_large(index);
        kept.all += size;
        if (block.contents == KELVIN_MUTABLE) kept.mutable += size;
    }
    return kept;
}
