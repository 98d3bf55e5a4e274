/* The size classes: one for every 8 bytes up to KELVIN_INLINE_LIMIT, and then sizes that grow by about an eighth.
 *
 * An outer class is given by how many cells share how many blocks, so that its cells fill their span. Between two
 * classes may lie a whole number of blocks, and an object that fits those best is a large one. */
#include "heap.h"

static const struct {
    uint8_t blocks, cells;
} outer_spans[OUTER_CLASSES] = {
    {1, 56}, {1, 50}, {1, 44}, {1, 39}, {1, 35}, {1, 31}, {1, 27}, {1, 24}, {1, 21}, {1, 18},
    {1, 16}, {1, 14}, {1, 12}, {1, 11}, {1, 10}, {1, 9},  {2, 15}, {2, 13}, {1, 6},  {3, 16},
    {3, 14}, {4, 17}, {4, 15}, {2, 7},  {1, 3},  {3, 8},  {3, 7},  {1, 2},  {4, 7},  {2, 3},
    {3, 4},  {6, 7},  {8, 7},  {4, 3},  {3, 2},  {7, 4},  {7, 3},  {8, 3},  {7, 2},  {9, 2},
};

struct size_class kelvin_classes[CLASSES];

/* The first class that may fit each size, in steps of this many bytes. */
enum { STEP = 32, LOOKUP_LIMIT = BLOCK_SIZE };
static uint8_t first_classes[LOOKUP_LIMIT / STEP + 1];

void kelvin_start_classes(void) {
    for (uint32_t index = 0; index < INLINE_CLASSES; index++) {
        uint32_t size = 8 * (index + 1);
        kelvin_classes[index] = (struct size_class){size, (uint16_t)((BLOCK_SIZE - SPAN_MARGIN) / size), 1};
    }
    for (size_t index = 0; index < OUTER_CLASSES; index++) {
        uint16_t blocks = outer_spans[index].blocks, cells = outer_spans[index].cells;
        uint32_t size = (uint32_t)(blocks * BLOCK_SIZE - SPAN_MARGIN) / cells;
        /* So that no vector of a buffer straddles two lines of the cache. */
        size -= size % 16;
        kelvin_classes[INLINE_CLASSES + index] = (struct size_class){size, cells, blocks};
    }
    for (size_t step = 0, index = INLINE_CLASSES; step <= LOOKUP_LIMIT / STEP; step++) {
        while (kelvin_classes[index].size < step * STEP) index++;
        first_classes[step] = (uint8_t)index;
    }
}

size_t kelvin_outer_class(size_t size) {
    if (size > kelvin_classes[CLASSES - 1].size) return CLASSES;
    size_t index = first_classes[min_size(size, LOOKUP_LIMIT) / STEP];
    while (kelvin_classes[index].size < size) index++;
    return kelvin_classes[index].size < round_up(size + SPAN_MARGIN, BLOCK_SIZE) ? index : CLASSES;
}
