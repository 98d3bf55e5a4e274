/* Counts how many objects of a struct are alive, for a profile. An instrumented program has a few of them watched, and each
 * collection strikes off those that it found dead. Watching keeps nothing alive. */
#include "heap.h"

#include <stdlib.h>

struct census {
    struct census *next;
    int64_t record;
    const void **watched;
    size_t length, capacity;
    /* What the last collection left, or SIZE_MAX before the first. */
    size_t survivors;
};

static struct census *censuses;

static struct census *census_of(int64_t record) {
    struct census *census = censuses;
    while (census && census->record != record) census = census->next;
    if (census) return census;
    if (!(census = malloc(sizeof *census))) kelvin_out_of_memory();
    *census = (struct census){.next = censuses, .record = record, .survivors = SIZE_MAX};
    return censuses = census;
}

int64_t kelvin_watch(const void *object, int64_t record) {
    require_stack();
    struct census *census = census_of(record);
    if (census->length == census->capacity) {
        census->capacity = max_size(64, 2 * census->capacity);
        census->watched = realloc(census->watched, census->capacity * sizeof *census->watched);
        if (!census->watched) kelvin_out_of_memory();
    }
    if (kelvin_is_in_heap(object)) census->watched[census->length++] = object;
    return (int64_t)min_size(census->length, census->survivors);
}

void kelvin_update_censuses(void) {
    for (struct census *census = censuses; census; census = census->next) {
        census->survivors = 0;
        for (size_t i = 0; i < census->length; i++) {
            if (kelvin_is_marked(census->watched[i])) census->watched[census->survivors++] = census->watched[i];
        }
        census->length = census->survivors;
    }
}

void kelvin_release_censuses(void) {
    for (struct census *next; censuses; censuses = next) {
        next = censuses->next;
        free(censuses->watched);
        free(censuses);
    }
}
