/* Records call stacks for `kelvin profile time` and `alloc`, in the file that KELVIN_STACKS names. The file is mapped, so it is
 * whole however the program ends. src/profile/stacks.rs reads it.
 *
 * The stacks form a trie that grows outwards from the innermost frame, so if the file is full they only lose their outer ends.
 * Only a program that records links this file, and with it the C compiler's unwinder. */
#include "backtrace.h"
#include "heap.h"
#include "profile.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <unwind.h>

enum { NODE_BITS = 20, MAX_NODES = 1 << NODE_BITS, MAX_DEPTH = 500 };

/* Besides the indices of frames. A spawn comes first, as its frame's index plus SPAWN. */
enum { SPAWN = 1 << 30, COLLECTOR = SPAWN - 1, TOO_DEEP = SPAWN - 2 };

/* Node 0 is the empty stack, and has the number of nodes for its `frame`. */
static struct node {
    uint32_t inner, frame;
    uint64_t count, bytes;
} *nodes;

/* A hash table of the nodes, at most half full. */
static uint32_t *table;

/* For each frame, the last stack that had it. A recursion's frames are recorded once, or there would be no end of stacks. */
static uint64_t *last_seen, stacks;

static const struct kelvin_frame *frames;
static uint32_t frame_count;

struct path {
    struct visitor visitor;
    uint32_t node, depth;
};

static bool extend(struct path *path, uint32_t frame) {
    size_t slot = ((uint64_t)path->node << 32 | frame) * 0x9e3779b97f4a7c15 >> (63 - NODE_BITS);
    while (table[slot] && (nodes[table[slot]].inner != path->node || nodes[table[slot]].frame != frame))
        slot = (slot + 1) % (2 * MAX_NODES);
    if (!table[slot]) {
        /* The last nodes are kept for short stacks, which still say where the cost arose. */
        if (nodes[0].frame >= (path->depth < 4 ? MAX_NODES : MAX_NODES / 4 * 3)) return false;
        nodes[nodes[0].frame] = (struct node){path->node, frame, 0, 0};
        table[slot] = nodes[0].frame++;
    }
    path->node = table[slot];
    return true;
}

static bool add_frame(struct visitor *visitor, const struct kelvin_frame *frame) {
    struct path *path = (struct path *)visitor;
    uintptr_t index = ((uintptr_t)frame - (uintptr_t)frames) / sizeof *frame;
    if (++path->depth > MAX_DEPTH) {
        extend(path, TOO_DEEP);
        return false;
    }
    if (index >= frame_count || last_seen[index] == stacks) return true;
    last_seen[index] = stacks;
    return extend(path, (uint32_t)index);
}

static struct path begin_path(void) {
    struct path path = {{add_frame}, 0, 0};
    const struct kelvin_frame *spawn = kelvin_spawn_of_turn;
    stacks++;
    if (spawn) extend(&path, SPAWN + (uint32_t)(spawn - frames));
    return path;
}

static void on_allocation(size_t objects, size_t bytes) {
    struct path path = begin_path();
    kelvin_visit_callers(__builtin_frame_address(0), &path.visitor);
    nodes[path.node].count += objects;
    nodes[path.node].bytes += bytes;
}

/* The interrupted code may have no frame pointer, or may not have made its frame yet. So the unwind tables lead the way, as far
 * as the first call that Kelvin code has made. */
static _Unwind_Reason_Code unwind(struct _Unwind_Context *context, void *state) {
#ifdef __x86_64__
    enum { FRAME_POINTER = 6 };
#else
    enum { FRAME_POINTER = 29 };
#endif
    struct path *path = state;
    int was_interrupted;
    uintptr_t address = _Unwind_GetIPInfo(context, &was_interrupted);
    if (!kelvin_traces_at(was_interrupted ? address : address - 1)) return _URC_NO_REASON;
    const struct stack_frame *frame = (const void *)_Unwind_GetGR(context, FRAME_POINTER);
    if (was_interrupted) return kelvin_visit_instruction(address, frame, &path->visitor) ? _URC_NO_REASON : _URC_END_OF_STACK;
    kelvin_visit_callers(&(struct stack_frame){frame, address}, &path->visitor);
    return _URC_END_OF_STACK;
}

static void on_tick(uint32_t samples) {
    struct path path = begin_path();
    if (kelvin_is_collecting) extend(&path, COLLECTOR);
    _Unwind_Backtrace(unwind, &path);
    nodes[path.node].count += samples;
}

static void stop_in_child(void) { kelvin_on_allocation = NULL; }

static void open_file(void) {
    const char *path = getenv("KELVIN_STACKS");
    int file = path ? open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600) : -1;
    size_t size = MAX_NODES * sizeof *nodes;
    if (file < 0 || ftruncate(file, (off_t)size) != 0 ||
        (nodes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)) == MAP_FAILED)
        kelvin_fail("cannot make the file for call stacks: %s", strerror(errno));
    close(file);
    nodes[0].frame = 1;
    frames = frames_of(kelvin_main_program->traces);
    frame_count = kelvin_main_program->traces->frame_count;
    table = calloc(2 * MAX_NODES, sizeof *table);
    last_seen = calloc(frame_count + 1, sizeof *last_seen);
    if (!table || !last_seen || pthread_atfork(NULL, NULL, stop_in_child) != 0) kelvin_out_of_memory();
}

void kelvin_record_allocations(void) {
    open_file();
    kelvin_on_allocation = on_allocation;
}

static _Unwind_Reason_Code stop(struct _Unwind_Context *context, void *state) {
    (void)context, (void)state;
    return _URC_END_OF_STACK;
}

void kelvin_record_time(void) {
    open_file();
    /* The unwinder sets itself up on its first use, which a signal handler must not be. */
    _Unwind_Backtrace(stop, NULL);
    kelvin_on_tick = on_tick;
    kelvin_start_sampling();
}
