/* The heap's layout, shared by blocks.c (address space), heap.c (allocation) and collect.c (marking and sweeping).
 *
 * The heap is one range of addresses cut into blocks. A block holds cells of one size class, or part of one large
 * object. What is known about a block is in tables on the side, so finding the cell for a pointer takes a subtraction,
 * a shift and a multiplication. */
#ifndef KELVIN_HEAP_H
#define KELVIN_HEAP_H

#include "internal.h"

enum {
    BLOCK_SHIFT = 14,
    BLOCK_SIZE = 1 << BLOCK_SHIFT,
    MARK_WORDS = BLOCK_SIZE / 8 / 64,
    /* Larger objects get whole blocks. */
    SMALL_LIMIT = BLOCK_SIZE / 2,
    INLINE_CLASSES = KELVIN_INLINE_LIMIT / 8,
    CLASSES = INLINE_CLASSES + 17,
};

#define NO_BLOCK UINT32_MAX

enum block_kind { BLOCK_FREE, BLOCK_SMALL, BLOCK_LARGE, BLOCK_CONTINUED };

struct block {
    uint8_t kind;
    bool scanned;
    bool dirty; /* it may hold bytes other than zero */
    uint8_t size_class;
    uint16_t cell_size;
    uint16_t used;       /* the cells from this one on have never held an object */
    uint32_t reciprocal; /* 2^32 / cell_size, rounded up */
    union {
        uint32_t next;   /* small: the next block of its class that has free cells */
        uint32_t length; /* large: in blocks */
        uint32_t first;  /* continued: the block where the object starts */
    };
};

/* A bit for each cell that the last collection found alive. A large object has the first bit of its first block. */
struct marks {
    uint64_t words[MARK_WORDS];
};

struct heap {
    char *base;
    struct block *blocks;
    struct marks *marks;
    uint32_t top; /* every block from this one on is free and zero */
    /* For each size class, unscanned and scanned: its blocks with free cells, in address order. */
    uint32_t partial[2][CLASSES];
    /* KELVIN_GC_STRESS, or 0. */
    uint64_t stress;
};

extern struct heap kelvin_heap;

static inline char *block_start(uint32_t block) { return kelvin_heap.base + ((size_t)block << BLOCK_SHIFT); }

/* ---- blocks.c ---- */

void kelvin_reserve_heap(void);

/* The first of `count` adjacent free blocks, as low as may be, or NO_BLOCK. The caller gives them a kind. */
uint32_t kelvin_take_blocks(size_t count);

void kelvin_free_blocks(uint32_t first, uint32_t count);

/* After a sweep: starts again from the lowest block, and returns free memory beyond `keep` bytes to the system. */
void kelvin_trim_blocks(size_t keep);

/* ---- collect.c ---- */

/* Frees what cannot be reached. Gives about how many bytes it had to look at: the live objects, roots and tables. */
size_t kelvin_mark_and_sweep(void);

#endif
