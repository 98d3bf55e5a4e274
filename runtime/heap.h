/* The heap's layout, shared by blocks.c (address space), heap.c (allocation), mark.c, sweep.c and collect.c.
 *
 * The heap is one range of addresses cut into blocks. A span of adjacent blocks holds cells of one size class, or one
 * large object; for all but the largest classes it is one block. What is known about a block is in tables on the side,
 * so finding the cell for a pointer takes a subtraction, a shift and a multiplication. */
#ifndef KELVIN_HEAP_H
#define KELVIN_HEAP_H

#include "internal.h"

enum {
    BLOCK_SHIFT = 14,
    BLOCK_SIZE = 1 << BLOCK_SHIFT,
    MARK_WORDS = BLOCK_SIZE / 8 / 64,
    /* The end of a span is left empty. An empty string may point just past a cell, and must not keep the next span's
     * object alive, with all that it reaches. */
    SPAN_MARGIN = 8,
    INLINE_CLASSES = KELVIN_INLINE_LIMIT / 8,
    OUTER_CLASSES = 40,
    CLASSES = INLINE_CLASSES + OUTER_CLASSES,
};

#define NO_BLOCK UINT32_MAX

enum block_kind { BLOCK_FREE, BLOCK_SMALL, BLOCK_LARGE, BLOCK_CONTINUED };

struct block {
    uint8_t kind : 2;
    uint8_t contents : 2;
    bool dirty : 1;     /* it may hold bytes other than zero */
    bool has_young : 1; /* something has been allocated in it since the last collection */
    uint8_t size_class;
    uint16_t kept; /* the cells that the last collection did not free for use; a large object is one */
    uint16_t cell_words;
    uint16_t used;       /* the cells from this one on have never held an object */
    uint32_t reciprocal; /* 2^32 / the size of a cell, rounded up */
    union {
        uint32_t next;   /* small: the next block of its class that has free cells */
        uint32_t length; /* large: in blocks */
        uint32_t first;  /* continued: the block where the span starts */
    };
};

/* A bit for each cell that a collection found alive, since the last full one began. A large object has the first bit of its first block. */
struct marks {
    uint64_t words[MARK_WORDS];
};

struct heap {
    char *base;
    struct block *blocks;
    struct marks *marks;
    uint32_t top; /* every block from this one on is free and zero */
    /* For each size class: its blocks with free cells, in address order. */
    uint32_t partial[KELVIN_CONTENTS][CLASSES];
    /* KELVIN_GC_STRESS, or 0. */
    uint64_t stress;
};

extern struct heap kelvin_heap;

static inline char *block_start(uint32_t block) { return kelvin_heap.base + ((size_t)block << BLOCK_SHIFT); }

static inline size_t cell_size(const struct block *block) { return 8 * (size_t)block->cell_words; }

static inline bool is_scanned(unsigned contents) { return contents & 1; }

/* The first cell from `cell` on whose mark is `wanted`, or else `cells`. */
static inline uint32_t find_mark(const struct marks *marks, uint32_t cell, uint32_t cells, bool wanted) {
    for (; cell < cells; cell = (cell | 63) + 1) {
        uint64_t bits = (wanted ? marks->words[cell / 64] : ~marks->words[cell / 64]) >> cell % 64;
        if (bits) return (uint32_t)min_size(cell + (uint32_t)__builtin_ctzll(bits), cells);
    }
    return cells;
}

/* ---- classes.c ---- */

struct size_class {
    uint32_t size;
    uint16_t cells;
    uint16_t blocks; /* in each span */
};

extern struct size_class kelvin_classes[CLASSES];

void kelvin_start_classes(void);

/* For a size above KELVIN_INLINE_LIMIT: its class, or CLASSES if whole blocks waste less. */
size_t kelvin_outer_class(size_t size);

/* ---- blocks.c ---- */

void kelvin_reserve_heap(void);

/* The first of `count` adjacent free blocks, as low as may be, or NO_BLOCK. The caller gives the first its kind; the
 * others continue it. Each is left `dirty` if it was. */
uint32_t kelvin_take_blocks(size_t count);

/* Adds this many blocks to the end of a large object, if they are free, and says whether it did. */
bool kelvin_extend_blocks(uint32_t first, size_t count);

void kelvin_free_blocks(uint32_t first, uint32_t count);

/* After a sweep: starts again from the lowest block, and returns free memory beyond `keep` bytes to the system. */
void kelvin_trim_blocks(size_t keep);

/* ---- heap.c ---- */

/* Whether a collection has found this object of the heap alive. */
bool kelvin_is_marked(const void *object);

/* If it is set, every allocation takes the slow path and calls this. */
extern void (*kelvin_on_allocation)(size_t objects, size_t bytes);

extern volatile bool kelvin_is_collecting;

/* ---- census.c and tasks.c ---- */

/* Between marking and sweeping. */
void kelvin_update_censuses(void);
void kelvin_note_lost_tasks(void);

/* ---- roots.c ---- */

/* Memory of a stack frame. */
typedef void kelvin_visitor(const void *start, size_t size);

/* For each Kelvin frame of each thread: the words that hold its live pointers; the objects that lie in it. */
void kelvin_visit_roots(kelvin_visitor *visit);
void kelvin_visit_stack_objects(kelvin_visitor *visit);

/* ---- mark.c ---- */

/* Marks what the roots reach. A full collection starts afresh. A young one takes what is marked to be alive, and looks for
 * more. Gives about how many bytes of roots it looked at. */
size_t kelvin_mark(bool is_full);

/* ---- sweep.c ---- */

/* Bytes that are not free for use: all of them, and those with pointers that may change. */
struct kept {
    size_t all, mutable;
};

/* Frees the blocks that have no marks, and lists those with free cells. */
struct kept kelvin_sweep(bool is_full);

/* ---- collect.c ---- */

/* The most that any full collection has found. src/differential/dispatch.c reports it. */
extern size_t kelvin_peak_live_bytes;

/* How many bytes may be allocated between the last collection and the next. */
extern size_t kelvin_budget;

/* Frees memory, given how many bytes were allocated since the last time and are wanted now. SIZE_MAX frees all it can. */
void kelvin_collect(size_t allocated);

#endif
