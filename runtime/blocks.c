/* The heap's address space: reserving it, handing out blocks, and giving memory back to the system. */
#include "heap.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* The heap becomes usable in steps of one huge page. */
#define STEP (2 * MIB)
/* A multiple of every target's page size. */
#define PAGE (64 * KIB)
/* A dead object of this size goes back to the system at once. Smaller ones are cheaper to clear than to fault in. */
#define BIG (32 * MIB)

/* Far from where systems put programs, libraries and stacks, and from the integers that programs often hold. */
#define QUIET_ADDRESS ((char *)0x2a5000000000)

struct heap kelvin_heap;

/* The heap lies at QUIET_ADDRESS, and its addresses are only taken as it grows. */
static bool is_unreserved;

struct mapping {
    char *start;
    size_t size;
};

/* What was mapped at the start, and the usable part of the cells, of the marks and of the table of blocks. */
static struct mapping taken, usable[3];

/* All in blocks. An idle block is free, but its memory has not gone back to the system. */
static size_t reserved, committed, in_use, idle, limit;

/* Where the search for up to 2^i adjacent blocks goes on, so that each search passes a hole once per collection. */
static uint32_t cursors[33];

static size_t marks_size(size_t blocks) { return round_up(blocks * sizeof(struct marks), PAGE); }
static size_t table_size(size_t blocks) { return round_up(blocks * sizeof(struct block), PAGE); }

static void lay_out(char *base, size_t blocks) {
    kelvin_heap.base = base;
    kelvin_heap.marks = (struct marks *)(base + blocks * BLOCK_SIZE);
    kelvin_heap.blocks = (struct block *)((char *)kelvin_heap.marks + marks_size(blocks));
    reserved = blocks;
}

/* Maps new memory at this very address, unless something is there. */
static bool map_at(char *start, size_t size) {
    char *mapped = mmap(start, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped != start && mapped != MAP_FAILED) munmap(mapped, size);
    return mapped == start;
}

/* Reserving gigabytes is free on real hardware, but takes an emulator a second. */
static bool try_quiet_address(size_t size) {
    /* The page before the heap stays mapped, to tell another copy of the runtime that the place is taken. */
    if (!map_at(QUIET_ADDRESS - PAGE, PAGE)) return false;
    taken = (struct mapping){QUIET_ADDRESS - PAGE, PAGE};
    lay_out(QUIET_ADDRESS, size / STEP * (STEP / BLOCK_SIZE));
    return is_unreserved = true;
}

/* Takes addresses but no memory. Succeeds only if a quarter as much again is left for malloc and a host program. */
static bool try_reserve(size_t size) {
    size_t blocks = size / STEP * (STEP / BLOCK_SIZE);
    size_t needed = round_up(STEP + size + marks_size(blocks) + table_size(blocks), PAGE);
    size_t spare = round_up(size / 4, PAGE);
    char *start = mmap(NULL, needed + spare, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) return false;
    munmap(start + needed, spare);
    taken = (struct mapping){start, needed};
    lay_out((char *)round_up((uintptr_t)start, STEP), blocks);
    return true;
}

void kelvin_reserve_heap(void) {
    size_t memory = kelvin_available_memory(), rest = max_size(memory / 8, min_size(memory / 2, 8 * MIB));
    /* The system would grant more than it has, and then kill the process instead of letting it panic. */
    limit = (memory - rest) / BLOCK_SIZE;

    /* An array that doubles leaves holes behind, so the heap needs more addresses than memory. */
    size_t size = min_size(max_size(2 * memory, 1024 * MIB), (size_t)(NO_BLOCK / 2) * BLOCK_SIZE);
    struct rlimit addresses;
    if (getrlimit(RLIMIT_AS, &addresses) == 0 && addresses.rlim_cur != RLIM_INFINITY)
        size = min_size(size, addresses.rlim_cur);
    else if (try_quiet_address(size))
        return;
    while (!try_reserve(size)) {
        size -= size / 16;
        if (size < STEP) kelvin_out_of_memory();
    }
}

/* The first step keeps small pages, so that a short program does not wait for a huge one to be cleared. */
static void prefer_huge_pages(char *start, char *end) {
#ifdef MADV_HUGEPAGE
    if (start < kelvin_heap.base + STEP) start = kelvin_heap.base + STEP;
    if (start < end) madvise(start, (size_t)(end - start), MADV_HUGEPAGE);
#else
    (void)start, (void)end;
#endif
}

/* Makes one part of the heap usable up to `wanted` bytes, of which `mapped->size` are already. */
static bool extend(void *part, struct mapping *mapped, size_t wanted) {
    if (wanted <= mapped->size) return true;
    char *start = (char *)part + mapped->size;
    size_t size = wanted - mapped->size;
    if (is_unreserved ? !map_at(start, size) : mprotect(start, size, PROT_READ | PROT_WRITE) != 0) return false;
    *mapped = (struct mapping){part, wanted};
    return true;
}

/* Makes the blocks below `end` usable. */
static bool commit(size_t end) {
    if (end <= committed) return true;
    if (end > reserved) return false;
    end = round_up(end, STEP / BLOCK_SIZE);
    if (!extend(kelvin_heap.base, &usable[0], end * BLOCK_SIZE) ||
        !extend(kelvin_heap.marks, &usable[1], marks_size(end)) ||
        !extend(kelvin_heap.blocks, &usable[2], table_size(end)))
        return false;
    prefer_huge_pages(block_start((uint32_t)committed), block_start((uint32_t)end));
    committed = end;
    return true;
}

/* The start of the first hole from `first` on that is long enough, or that reaches the top. */
static uint32_t find_hole(uint32_t first, size_t count) {
    uint32_t end = first;
    while (end < kelvin_heap.top && end - first < count) {
        const struct block *block = &kelvin_heap.blocks[end];
        end += block->kind == BLOCK_LARGE ? block->length : 1;
        if (block->kind != BLOCK_FREE) first = end;
    }
    return first;
}

static bool is_idle(uint32_t block) {
    return kelvin_heap.blocks[block].kind == BLOCK_FREE && kelvin_heap.blocks[block].dirty;
}

/* Maps fresh zero pages over the whole pages among these idle blocks. */
static void release(uint32_t first, uint32_t end) {
    size_t blocks_per_page = max_size(1, (size_t)sysconf(_SC_PAGESIZE) / BLOCK_SIZE);
    first = (uint32_t)round_up(first, blocks_per_page);
    end -= (uint32_t)(end % blocks_per_page);
    if (first >= end) return;
    size_t size = (size_t)(end - first) * BLOCK_SIZE;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    if (mmap(block_start(first), size, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED) kelvin_out_of_memory();
    prefer_huge_pages(block_start(first), block_start(end));
    for (uint32_t block = first; block < end; block++) kelvin_heap.blocks[block].dirty = false;
    idle -= end - first;
}

/* Each run of at least `least` idle blocks, from `block` on. */
static void release_idle(uint32_t block, uint32_t least) {
    for (; block < kelvin_heap.top; block++) {
        uint32_t first = block;
        while (block < kelvin_heap.top && is_idle(block)) block++;
        if (block - first >= least) release(first, block);
    }
}

/* Makes free blocks continue the span that starts at `first`, unless there is no memory for them. */
static bool occupy(uint32_t first, uint32_t start, size_t count) {
    /* The margin is for those who read a chunk at the end of a string. */
    if (count > reserved || count > limit - in_use || !commit(start + count + 1)) return false;
    uint32_t end = start + (uint32_t)count;
    if (kelvin_heap.top < end) kelvin_heap.top = end;
    for (uint32_t block = start; block < end; block++) {
        bool dirty = kelvin_heap.blocks[block].dirty;
        kelvin_heap.blocks[block] = (struct block){.kind = BLOCK_CONTINUED, .dirty = dirty, .first = first};
        idle -= dirty;
    }
    in_use += count;
    /* Holes that are too small to use count against a container's limit too. */
    if (UNLIKELY(in_use + idle > limit)) release_idle(0, 1);
    return true;
}

uint32_t kelvin_take_blocks(size_t count) {
    if (count > reserved) return NO_BLOCK;
    uint32_t *cursor = &cursors[count == 1 ? 0 : 64 - __builtin_clzll(count - 1)];
    uint32_t first = find_hole(*cursor, count);
    if (!occupy(first, first, count)) return NO_BLOCK;
    *cursor = first + (uint32_t)count;
    return first;
}

bool kelvin_extend_blocks(uint32_t first, size_t count) {
    uint32_t start = first + kelvin_heap.blocks[first].length;
    for (size_t block = start; block < min_size(start + count, kelvin_heap.top); block++) {
        if (kelvin_heap.blocks[block].kind != BLOCK_FREE) return false;
    }
    if (!occupy(first, start, count)) return false;
    kelvin_heap.blocks[first].length += (uint32_t)count;
    return true;
}

void kelvin_free_blocks(uint32_t first, uint32_t count) {
    for (uint32_t block = first; block < first + count; block++)
        kelvin_heap.blocks[block] = (struct block){.kind = BLOCK_FREE, .dirty = true};
    in_use -= count;
    idle += count;
    if (count >= BIG / BLOCK_SIZE) release(first, first + count);
}

void kelvin_trim_blocks(size_t keep) {
    memset(cursors, 0, sizeof cursors);
    uint32_t block = 0;
    for (size_t kept = 0; block < kelvin_heap.top && kept < keep; block++) kept += is_idle(block) ? BLOCK_SIZE : 0;
    release_idle(block, MIB / BLOCK_SIZE);
    for (; kelvin_heap.top > 0; kelvin_heap.top--) {
        const struct block *last = &kelvin_heap.blocks[kelvin_heap.top - 1];
        if (last->kind != BLOCK_FREE || last->dirty) break;
    }
}

void kelvin_release_heap(void) {
    for (size_t part = 0; part < 3; part++) {
        if (usable[part].size) munmap(usable[part].start, usable[part].size);
    }
    if (taken.size) munmap(taken.start, taken.size);
}
