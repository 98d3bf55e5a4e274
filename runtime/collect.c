/* The collector's policy: how much may be allocated before the next collection, and whether that is full or young.
 *
 * A young collection leaves the marks of earlier ones set, so it traces only what is new (Demers and others, "Combining
 * Generational and Conservative Garbage Collection"). That usually takes a write barrier, which every program pays for. We
 * have none. The compiler knows which objects never change their pointers, and those cannot point to anything younger. All
 * other old objects are scanned again, so young collections are used only while they are a small part of the heap. */
#include "heap.h"

/* The least that is allocated between two collections. */
#define MIN_BUDGET (4 * MIB)
/* A small heap may triple between two full collections, and a large one double. */
#define MAX_BONUS (8 * MIB)
/* Free memory that is kept beyond the budget, so that a loop over large objects does not fault them in each time. */
#define SLACK (32 * MIB)

/* A smaller heap is quick to mark whole. */
#define MIN_OLD MIB

/* A young collection waits for this many times the bytes that it must look at, whatever survives. */
enum { YOUNG_RATIO = 2 };
/* What died old is freed by the time that this many full budgets have been allocated. */
enum { PATIENCE = 8 };

size_t kelvin_peak_live_bytes;
size_t kelvin_budget = MIN_BUDGET;

/* What the last full collection found alive, what the heap may grow to, and how much may be allocated before the next. */
static size_t live, ceiling, allowance;
/* The bytes that the last collection kept. */
static size_t old;
static bool is_next_young;

static void collect(bool is_full, size_t allocated) {
    size_t overhead = kelvin_mark(is_full) + kelvin_heap.top * sizeof(struct block);
    kelvin_update_censuses();
    kelvin_note_lost_tasks();
    struct kept kept = kelvin_sweep(is_full);
    /* It would only be marked again by the full collection that it brings closer. */
    bool has_most_survived = !is_full && kept.all > old + allocated / 2;
    old = kept.all;
    if (is_full) {
        size_t work = overhead + kept.all, budget = max_size(MIN_BUDGET, work + min_size(work, MAX_BONUS));
        kelvin_peak_live_bytes = max_size(kelvin_peak_live_bytes, kept.all);
        live = kept.all;
        ceiling = kept.all + budget;
        allowance = PATIENCE * budget;
    } else {
        allowance -= min_size(allocated, allowance);
    }
    size_t room = ceiling - min_size(old, ceiling);
    size_t young_budget = YOUNG_RATIO * (overhead + kept.mutable);
    bool is_cheaper = live >= max_size(MIN_OLD, 2 * young_budget) && !has_most_survived;
    is_next_young = is_cheaper && room >= max_size(MIN_BUDGET / 2, young_budget);
    kelvin_budget = max_size(MIN_BUDGET, is_next_young ? young_budget : room);
    kelvin_trim_blocks(room + SLACK);
}

void kelvin_collect(size_t allocated) {
    kelvin_forget_last_concat();
    /* Under stress there is one of each, since each can hide a fault of the other. */
    if (kelvin_heap.stress) collect(false, 0);
    bool is_young = is_next_young && allocated <= allowance && old + allocated <= ceiling + MIN_BUDGET;
    collect(kelvin_heap.stress || !is_young, allocated);
}
