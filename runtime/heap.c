/* Allocation: runs of free cells for small objects, whole blocks for large ones, and the growth of arrays. */
#include "heap.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* No machine has more, and sums of such sizes do not overflow. */
#define MAX_SIZE ((uint64_t)1 << 56)

struct kelvin_run kelvin_runs[KELVIN_CONTENTS][INLINE_CLASSES];
static struct kelvin_run outer_runs[KELVIN_CONTENTS][OUTER_CLASSES];

void (*kelvin_on_allocation)(size_t objects, size_t bytes);
volatile bool kelvin_is_collecting;

/* Where each class goes on looking for free cells. */
static struct sweeper {
    uint32_t block;
    uint32_t cell;
} sweepers[KELVIN_CONTENTS][CLASSES];

/* A run counts as allocated when it is handed out, and what is left of it is taken off later. */
static struct {
    uint64_t allocations, bytes, collections;
} total, at_last_collection;

/* Stands for every object without bytes. As a string, it has a chunk after it. */
static uint64_t nothing[2];

static struct kelvin_run *run_of(unsigned contents, size_t size_class) {
    return size_class < INLINE_CLASSES ? &kelvin_runs[contents][size_class]
                                       : &outer_runs[contents][size_class - INLINE_CLASSES];
}

/* Takes back the unused part of every run. */
static void retire_runs(void) {
    for (unsigned contents = 0; contents < KELVIN_CONTENTS; contents++) {
        for (size_t size_class = 0; size_class < CLASSES; size_class++) {
            struct kelvin_run *run = run_of(contents, size_class);
            if (run->next != run->end) {
                size_t unused = (size_t)(run->end - run->next), cells = unused / kelvin_classes[size_class].size;
                total.bytes -= unused;
                total.allocations -= cells;
                struct sweeper sweeper = sweepers[contents][size_class];
                struct block *block = &kelvin_heap.blocks[sweeper.block];
                if (block->used == sweeper.cell) block->used -= (uint16_t)cells;
            }
            *run = (struct kelvin_run){NULL, NULL};
            sweepers[contents][size_class].block = NO_BLOCK;
        }
    }
}

static void start_heap(void) {
    require_stack();
    const char *stress = getenv("KELVIN_GC_STRESS");
    if (stress && *stress) {
        if (stress[strspn(stress, "0123456789")]) kelvin_fail("KELVIN_GC_STRESS is `%s`, not a number", stress);
        kelvin_heap.stress = strtoull(stress, NULL, 10);
    }
    kelvin_start_classes();
    kelvin_reserve_heap();
    memset(kelvin_heap.partial, 0xff, sizeof kelvin_heap.partial);
    retire_runs();
}

static void collect(size_t allocated) {
    require_stack();
    kelvin_is_collecting = true;
    retire_runs();
    kelvin_collect(allocated);
    kelvin_is_collecting = false;
    total.collections++;
    at_last_collection = total;
}

/* Starts every slow path. */
static void collect_if_due(size_t wanted) {
    if (UNLIKELY(!kelvin_heap.base)) start_heap();
    uint64_t allocations = total.allocations - at_last_collection.allocations;
    size_t allocated = total.bytes - at_last_collection.bytes + wanted;
    if ((allocations > 0 && allocated > kelvin_budget) || (kelvin_heap.stress && allocations >= kelvin_heap.stress))
        collect(allocated);
}

/* The lazy half of sweeping: makes a run of the next unmarked cells in the sweeper's block, if there are any. */
static inline bool take_run(struct sweeper *sweeper, struct kelvin_run *run) {
    if (sweeper->block == NO_BLOCK) return false;
    struct block *block = &kelvin_heap.blocks[sweeper->block];
    const struct marks *marks = &kelvin_heap.marks[sweeper->block];
    uint32_t size = kelvin_classes[block->size_class].size, cells = kelvin_classes[block->size_class].cells;
    uint32_t first = find_mark(marks, sweeper->cell, cells, false);
    if (first == cells) return false;
    /* A run counts against the budget, so large cells go one by one. */
    bool is_single = kelvin_heap.stress || kelvin_on_allocation || size > BLOCK_SIZE / 2;
    uint32_t end = is_single ? first + 1 : find_mark(marks, first, cells, true);
    sweeper->cell = end;
    if (block->used < end) block->used = (uint16_t)end;
    char *start = block_start(sweeper->block);
    *run = (struct kelvin_run){start + first * size, start + end * size};
    total.allocations += end - first;
    total.bytes += (end - first) * size;
    if (UNLIKELY(kelvin_on_allocation)) kelvin_on_allocation(1, size);
    return true;
}

/* A span of the class that has free cells, or else a fresh one, or else NO_BLOCK. */
static uint32_t next_block(unsigned contents, size_t size_class) {
    uint32_t *partial = &kelvin_heap.partial[contents][size_class];
    uint32_t block = *partial;
    if (block != NO_BLOCK) {
        *partial = kelvin_heap.blocks[block].next;
    } else if ((block = kelvin_take_blocks(kelvin_classes[size_class].blocks)) != NO_BLOCK) {
        uint32_t size = kelvin_classes[size_class].size;
        kelvin_heap.blocks[block] = (struct block){
            .kind = BLOCK_SMALL,
            .contents = contents,
            .size_class = (uint8_t)size_class,
            .cell_words = (uint16_t)(size / 8),
            .reciprocal = UINT32_MAX / size + 1,
        };
    }
    return block;
}

SLOW_PATH void refill(unsigned contents, size_t size_class) {
    collect_if_due(0);
    struct sweeper *sweeper = &sweepers[contents][size_class];
    while (!take_run(sweeper, run_of(contents, size_class))) {
        uint32_t block = next_block(contents, size_class);
        if (block == NO_BLOCK) {
            collect(SIZE_MAX);
            if ((block = next_block(contents, size_class)) == NO_BLOCK) kelvin_out_of_memory();
        }
        kelvin_heap.blocks[block].has_young = true;
        *sweeper = (struct sweeper){block, 0};
    }
}

void kelvin_refill(struct kelvin_run *run) {
    size_t index = (size_t)((char *)run - (char *)kelvin_runs) / sizeof *run;
    unsigned contents = (unsigned)(index / INLINE_CLASSES);
    size_t size_class = index % INLINE_CLASSES;
    /* A block with many holes comes back often, and the budget can wait for its end. */
    if (!kelvin_heap.base || kelvin_heap.stress || !take_run(&sweepers[contents][size_class], run))
        refill(contents, size_class);
}

/* Where a large object starts in its cell, given the bytes to spare. If all started on a page, `a[i]` and `b[i]` would
 * compete for one set of the cache, and a load from one would wait for a store to the other. */
static size_t stagger(size_t spare) {
    enum { LINE = 64, LINES_IN_PAGE = 64, STEP = 25 };
    static size_t line;
    line = (line + STEP) % LINES_IN_PAGE;
    return line % (spare / LINE + 1) * LINE;
}

static struct cell large_cell(uint32_t first) {
    return (struct cell){block_start(first), ((size_t)kelvin_heap.blocks[first].length << BLOCK_SHIFT) - SPAN_MARGIN};
}

static void zero_blocks(uint32_t first, size_t count) {
    for (uint32_t block = first; block < first + count; block++) {
        if (kelvin_heap.blocks[block].dirty) memset(block_start(block), 0, BLOCK_SIZE);
    }
}

static struct cell allocate_large(size_t size, unsigned contents, bool zeroed) {
    collect_if_due(size);
    size_t count = round_up(size + SPAN_MARGIN, BLOCK_SIZE) / BLOCK_SIZE;
    uint32_t first = kelvin_take_blocks(count);
    if (first == NO_BLOCK) {
        collect(SIZE_MAX);
        if ((first = kelvin_take_blocks(count)) == NO_BLOCK) kelvin_out_of_memory();
    }
    if (zeroed) zero_blocks(first, count);
    kelvin_heap.blocks[first] = (struct block){.kind = BLOCK_LARGE, .contents = contents, .length = (uint32_t)count};
    total.allocations++;
    total.bytes += count * BLOCK_SIZE;
    if (UNLIKELY(kelvin_on_allocation)) kelvin_on_allocation(1, count * BLOCK_SIZE);
    return large_cell(first);
}

static inline struct cell allocate_in_class(size_t size_class, unsigned contents, bool zeroed) {
    struct kelvin_run *run = run_of(contents, size_class);
    if (UNLIKELY(run->next == run->end)) refill(contents, size_class);
    struct cell cell = {run->next, size_class < INLINE_CLASSES ? 8 * (size_class + 1) : kelvin_classes[size_class].size};
    run->next += cell.size;
    /* Hides the size's range, for which GCC would choose a string instruction that is slow to start. */
    __asm__("" : "+r"(cell.size));
    if (zeroed) memset(cell.start, 0, cell.size);
    return cell;
}

SLOW_PATH struct cell allocate_outer(size_t size, unsigned contents, bool zeroed) {
    if (size > MAX_SIZE) kelvin_out_of_memory();
    if (UNLIKELY(!kelvin_heap.base)) start_heap();
    size_t size_class = kelvin_outer_class(size);
    struct cell cell = size_class < CLASSES ? allocate_in_class(size_class, contents, zeroed)
                                            : allocate_large(size, contents, zeroed);
    size_t offset = size > BLOCK_SIZE / 2 ? stagger(cell.size - size) : 0;
    return (struct cell){cell.start + offset, cell.size - offset};
}

/* The size is not 0. A scanned cell must be zeroed, or what it held before would keep garbage alive. */
static inline struct cell allocate(size_t size, unsigned contents, bool zeroed) {
    if (UNLIKELY(size > KELVIN_INLINE_LIMIT)) return allocate_outer(size, contents, zeroed);
    return allocate_in_class((size - 1) / 8, contents, zeroed);
}

/* Up to this many bytes, a loop clears or copies a cell in less time than a call takes. */
enum { SMALL_CELL = 256 };

/* Keeps the compiler from making a call of such a loop. */
#define HIDE(variable) __asm__("" : "+r"(variable))

/* The size is a multiple of 8, and not 0. */
static inline void *clear_small(char *cell, size_t size) {
    memset(cell, 0, 8);
    for (; size >= 16; size -= 16) {
        HIDE(size);
        memset(cell + size - 16, 0, 16);
    }
    return cell;
}

static inline void copy_small(char *to, const char *from, size_t size) {
    for (; size > SHORT_COPY; size -= 16) {
        HIDE(size);
        memcpy(to + size - 16, from + size - 16, 16);
    }
    copy_short(to, from, size);
}

SLOW_PATH void *allocate_zeroed(size_t size, unsigned contents) {
    return size == 0 ? (char *)nothing : allocate(size, contents, true).start;
}

void *kelvin_allocate(uint64_t size, uint64_t contents) {
    char *cell = size > 0 && size <= SMALL_CELL ? take_cell(size, contents) : NULL;
    return cell ? clear_small(cell, round_up(size, 8)) : allocate_zeroed(size, contents);
}

uint8_t *kelvin_allocate_text(size_t length) {
    return length == 0 ? (uint8_t *)nothing : (uint8_t *)allocate(length, KELVIN_PLAIN, false).start;
}

struct cell kelvin_allocate_appendable(size_t size) { return allocate_outer(size, KELVIN_APPENDABLE, false); }

bool kelvin_is_in_heap(const void *address) {
    return (uintptr_t)address - (uintptr_t)kelvin_heap.base < (size_t)kelvin_heap.top << BLOCK_SHIFT;
}

/* The first block of the span that holds an address in the heap. */
static uint32_t span_of(const char *address) {
    uint32_t index = (uint32_t)((address - kelvin_heap.base) >> BLOCK_SHIFT);
    return kelvin_heap.blocks[index].kind == BLOCK_CONTINUED ? kelvin_heap.blocks[index].first : index;
}

bool kelvin_is_marked(const void *object) {
    uint32_t first = span_of(object);
    const struct block *block = &kelvin_heap.blocks[first];
    size_t cell = block->kind == BLOCK_LARGE ? 0 : (size_t)((const char *)object - block_start(first)) / cell_size(block);
    return kelvin_heap.marks[first].words[cell / 64] >> cell % 64 & 1;
}

struct cell kelvin_appendable_cell(const void *address) {
    if (!kelvin_is_in_heap(address)) return (struct cell){NULL, 0};
    uint32_t first = span_of(address);
    const struct block *block = &kelvin_heap.blocks[first];
    if (block->contents != KELVIN_APPENDABLE) return (struct cell){NULL, 0};
    if (block->kind == BLOCK_LARGE) return large_cell(first);
    uint32_t offset = (uint32_t)((const char *)address - block_start(first));
    uint32_t size = kelvin_classes[block->size_class].size;
    return (struct cell){block_start(first) + offset / size * size, size};
}

static inline size_t buffer_size(uint64_t count, uint64_t layout) {
    uint64_t size;
    if (UNLIKELY(__builtin_mul_overflow(count, layout >> 1, &size))) return SIZE_MAX;
    return size;
}

void *kelvin_new_buffer(int64_t count, uint64_t layout) {
    return kelvin_allocate(buffer_size((uint64_t)count, layout), layout & 1);
}

/* Lengthens a large buffer into the free blocks after it, which spares a copy. Gives its new size, or 0. */
static size_t grow_in_place(char *data, size_t size) {
    if (size > MAX_SIZE || !kelvin_is_in_heap(data)) return 0;
    uint32_t first = span_of(data);
    const struct block *block = &kelvin_heap.blocks[first];
    if (block->kind != BLOCK_LARGE) return 0;
    size_t present = large_cell(first).size - (size_t)(data - block_start(first));
    if (size <= present) return present;
    size_t count = round_up(size - present, BLOCK_SIZE) / BLOCK_SIZE;
    collect_if_due(count * BLOCK_SIZE);
    if (!kelvin_extend_blocks(first, count)) return 0;
    if (is_scanned(block->contents)) zero_blocks(first + block->length - (uint32_t)count, count);
    total.bytes += count * BLOCK_SIZE;
    if (UNLIKELY(kelvin_on_allocation)) kelvin_on_allocation(0, count * BLOCK_SIZE);
    return present + count * BLOCK_SIZE;
}

SLOW_PATH void grow_any(struct kelvin_array *array, size_t size, uint64_t layout) {
    uint64_t stride = layout >> 1;
    if (stride == 0) {
        array->data = (char *)nothing;
        array->cap = INT64_MAX;
        return;
    }
    struct cell buffer = {array->data, size > BLOCK_SIZE && array->cap > 0 ? grow_in_place(array->data, size) : 0};
    if (buffer.size == 0) {
        buffer = allocate(size, layout & 1, layout & 1);
        copy_bytes(buffer.start, array->data, (uint64_t)array->len * stride);
    }
    array->data = buffer.start;
    array->cap = (int64_t)(buffer.size / stride);
}

void kelvin_grow(struct kelvin_array *array, int64_t needed, uint64_t layout) {
    enum { MIN_CAPACITY = 4, MIN_BYTES = 16 };
    enum { USUAL_SHIFT = 40, SMALL_HEAP_BLOCKS = (12 << 20) / BLOCK_SIZE };
    if (UNLIKELY(layout >> USUAL_SHIFT)) {
        /* The usual room is a guess, so it is only given while the heap is small. That bounds what a wrong one wastes. */
        if (kelvin_heap.top < SMALL_HEAP_BLOCKS) needed = (int64_t)max_size((uint64_t)needed, layout >> USUAL_SHIFT);
        layout &= ((uint64_t)1 << USUAL_SHIFT) - 1;
    }
    uint64_t stride = layout >> 1, least = stride == 1 ? MIN_BYTES : MIN_CAPACITY;
    size_t size = buffer_size(max_size(max_size((uint64_t)needed, 2 * (uint64_t)array->cap), least), layout);
    char *cell = size > 0 && size <= SMALL_CELL ? take_cell(size, layout & 1) : NULL, *old = array->data;
    if (!cell) {
        grow_any(array, size, layout);
        return;
    }
    size = round_up(size, 8);
    array->data = cell;
    array->cap = (uint32_t)size / (uint32_t)stride;
    if (layout & 1) clear_small(cell, size);
    copy_small(cell, old, (uint64_t)array->len * stride);
}

void kelvin_copy(void *to, const void *from, uint64_t size) {
    copy_bytes(to, from, size);
}

void kelvin_move(void *to, const void *from, uint64_t size) {
    if (size) memmove(to, from, size);
}

void kelvin_fill(void *to, uint64_t byte, uint64_t size) {
    if (size) memset(to, (unsigned char)byte, size);
}

void kelvin_wipe(void *to, uint64_t size) {
    if (size) memset(to, 0, size);
}

void kelvin_print_allocation_stats(void) {
    retire_runs();
    fprintf(stderr, "allocations: %" PRIu64 "\nbytes allocated: %" PRIu64 "\ncollections: %" PRIu64 "\n",
            total.allocations, total.bytes, total.collections);
}
