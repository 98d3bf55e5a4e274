/* What compiled Kelvin code and the runtime know about each other. src/backend/abi.rs is the other side. */
#ifndef KELVIN_H
#define KELVIN_H

#include <stdint.h>

/* Other libraries may use these names, but cannot replace them for the one that holds the runtime. */
#ifdef __ELF__
#pragma GCC visibility push(protected)
#else
#pragma GCC visibility push(default)
#endif

/* ---- Programs ---- */

enum { KELVIN_ALLOC_STATS = 1, KELVIN_CALLS_C = 2, KELVIN_HAS_EXPORTS = 4, KELVIN_LARGER_FRAMES = 8 };

enum { KELVIN_NOT_STARTED, KELVIN_INITIALIZING, KELVIN_RUNNING };

/* Why a check failed, numbered as `Fault` in src/ir/op.rs. */
enum kelvin_fault {
    KELVIN_INDEX,
    KELVIN_SLICE,
    KELVIN_NEGATIVE_LENGTH,
    KELVIN_POP_EMPTY,
    KELVIN_DIVISION_BY_ZERO,
    KELVIN_UNWRAPPED_NIL,
    KELVIN_BUSY,
    KELVIN_NOT_DONE,
    KELVIN_ZERO_STEP,
    KELVIN_ASSERTION,
    KELVIN_READ_ONLY,
    KELVIN_USER_PANIC, /* the message is in the scratch sink */
};

/* A place that may panic. */
struct kelvin_site {
    uint32_t fault;
    uint32_t file; /* the offset of its path in `paths` */
    uint32_t line; /* 0 if there is no position */
    uint32_t column;
};

/* Takes an address in the program's code to the counter for samples there. Counter 0 is for all other addresses. */
struct kelvin_code_table {
    const char *code;
    uint64_t length;
    struct {
        uint32_t start; /* from `code`, in rising order; a range lasts until the next starts */
        uint32_t counter;
    } ranges[];
};

/* Follows the ranges. While a function runs for one of these calls, its samples go to that call's own counters. */
struct kelvin_call_table {
    uint64_t length;
    struct {
        uint32_t start, end;     /* of the call, from `code`, in rising order; there is a row for each function that it may reach */
        uint32_t callee, blocks; /* the counter of that function's first block, and how many it has */
        uint32_t first;          /* the counter that the call has for that block */
    } rows[];
};

/* Bytes of a stack frame. A list of them ends with a size of 0. */
struct kelvin_range {
    int32_t offset; /* from the frame pointer */
    uint32_t size;
};

/* A call in which the collector may run. Each list is named by the index of its first range. */
struct kelvin_safepoint {
    uint32_t return_address; /* from `code` */
    uint32_t roots;          /* the words that hold live pointers */
    uint32_t objects;        /* the objects that lie in the frame, dead or alive */
};

/* Stands for both lists in a frame that C has called. */
#define KELVIN_OUTERMOST UINT32_MAX

struct kelvin_stack_maps {
    const char *code;
    uint32_t count;
    uint32_t has_objects;
    struct kelvin_safepoint safepoints[]; /* in rising order, but for those with nothing to list; then all the ranges */
};

/* An activation of the source. Each offset counts bytes from the start of this. */
struct kelvin_frame {
    int32_t name, file;
    int32_t caller; /* the frame that this one was inlined into, or 0 */
    int32_t chain;  /* at a step, the offset from the frame pointer of the word that holds the root of the chain; else 0 */
    uint32_t line;  /* 0 for a function of the runtime or of C */
    uint32_t in_library;
};

/* In the place of a frame's index: code that a backtrace leaves out. KELVIN_OUTERMOST is for code that C has called. */
#define KELVIN_NO_FRAME (UINT32_MAX - 1)

/* Code from `start` to the next place. Unless the program records its stacks, only the last byte of each call has one. */
struct kelvin_place {
    uint32_t start; /* from `code`, in rising order */
    uint32_t frame;
};

/* Where a coroutine stands in one of its states. Those of one coroutine follow each other. */
struct kelvin_suspend {
    uint32_t resume_function; /* from `code`, in rising order */
    uint32_t frame;
    uint32_t is_chained;
};

struct kelvin_traces {
    const char *code;
    uint32_t code_size, place_count, suspend_count, frame_count;
    struct kelvin_place places[]; /* then the suspends, the frames, and their names and paths */
};

/* One for each object file, in writable memory. */
struct kelvin_program {
    uint64_t state;     /* set by the runtime */
    uint64_t *counters; /* set by the runtime before it calls `init`, if `counter_count` is not 0 */
    uint64_t flags;
    void (*init)(void);    /* initializes the globals; may be null */
    int64_t (*main)(void); /* null in a library */
    void *globals;         /* roots for the collector */
    uint64_t globals_size;
    const struct kelvin_stack_maps *stack_maps;
    const struct kelvin_site *sites;
    const char *paths; /* each ends in a NUL */
    const struct kelvin_traces *traces;
    void (*start_recording)(void); /* null unless it records its stacks */
    /* The rest is 0 unless the program is instrumented or sampled. */
    uint64_t counter_count;
    const uint8_t *profile_header; /* how every profile of this build starts; a multiple of 8 bytes */
    uint64_t profile_header_size;
    const char *profile_path; /* null for the executable's path plus ".kprof" */
    const struct kelvin_code_table *code_table; /* null unless it is sampled */
};

/* The whole of a Kelvin executable's C `main`. */
int kelvin_main(int argc, char **argv, struct kelvin_program *program);

/* Either may be an executable's `start_recording`. */
void kelvin_record_time(void);
void kelvin_record_allocations(void);

/* What an export uses, besides its arguments: globals or counters; the heap, a routine or C. */
enum { KELVIN_NEEDS_GLOBALS = 1, KELVIN_NEEDS_RUNTIME = 2 };

/* An export of a sampled object that needs nothing else enters with this. It gets no turn, and does not leave. */
enum { KELVIN_NEEDS_TIMER = 4 };

/* An export that needs anything runs between these two. The first waits for the turn, and starts the program. */
void kelvin_enter(struct kelvin_program *program, uint64_t needs);
void kelvin_leave(void);

/* A call of C that is under way. It lies in the frame of the shim that makes the call. */
struct kelvin_c_call {
    struct kelvin_c_call *next, **link;
    const void *thread;
    const void *frame; /* the shim's frame pointer */
};

/* A C function runs between these two, without the turn. */
void kelvin_call_c(struct kelvin_c_call *call);
void kelvin_return_from_c(struct kelvin_c_call *call);

/* The destructor of an object with exports. */
void kelvin_unload(struct kelvin_program *program);

_Noreturn void kelvin_panic(uint64_t site, int64_t a, int64_t b, int64_t c, const struct kelvin_program *program);
_Noreturn void kelvin_exit(int64_t status);

/* ---- Memory ---- */

/* What a cell holds. Cells of different contents never share a block. The collector scans the odd ones. */
enum kelvin_contents {
    KELVIN_PLAIN,      /* no pointers */
    KELVIN_MUTABLE,    /* pointers that may change */
    KELVIN_APPENDABLE, /* a long string that may grow in place; see concat.c */
    KELVIN_IMMUTABLE,  /* pointers that are written as the object is made, and never again */
    KELVIN_CONTENTS,
};

/* Compiled code allocates objects up to this size inline:
 *
 *     struct kelvin_run *run = &kelvin_runs[contents][size / 8 - 1];
 *     if (run->next == run->end) kelvin_refill(run);
 *     object = run->next;
 *     run->next += size;
 *
 * It then writes every byte, so a run need not be zeroed. */
enum { KELVIN_INLINE_LIMIT = 256 };

/* Adjacent free cells of one size. */
struct kelvin_run {
    char *next;
    char *end;
};

extern struct kelvin_run kelvin_runs[KELVIN_CONTENTS][KELVIN_INLINE_LIMIT / 8];

/* Leaves at least one cell in the run. May collect. */
void kelvin_refill(struct kelvin_run *run);

/* A zeroed object of any size. */
void *kelvin_allocate(uint64_t size, uint64_t contents);

/* An element's layout is `stride << 1 | contents`, which are plain or mutable. The stride may be 0. */
struct kelvin_array {
    char *data; /* may be null while `cap` is 0 */
    int64_t len;
    int64_t cap;
};

/* Zeroed room for `count` elements, which is not negative but may be far too large. */
void *kelvin_new_buffer(int64_t count, uint64_t layout);

/* Gives the array a buffer for at least `needed` elements, which is above `cap`. Bits 40 and up of `layout` are how many
 * such an array usually comes to hold, or 0. */
void kelvin_grow(struct kelvin_array *array, int64_t needed, uint64_t layout);

/* As memcpy, memmove, memset and memset to 0, but the pointers may be null when `size` is 0. */
void kelvin_copy(void *to, const void *from, uint64_t size);
void kelvin_move(void *to, const void *from, uint64_t size);
void kelvin_fill(void *to, uint64_t byte, uint64_t size);
void kelvin_wipe(void *to, uint64_t size);

/* ---- The routines of src/ir/routine.rs ---- */

/* After any string come this many bytes that can be read, so that a short one takes one load whatever its length. */
enum { KELVIN_CHUNK = 16 };

/* Both targets return these in two integer registers. */
struct kelvin_text {
    const uint8_t *bytes; /* never null in a string, even an empty one; may point inside an object */
    int64_t length;
};

struct kelvin_parsed {
    int64_t valid;
    int64_t value;
};

enum kelvin_sink { KELVIN_STDOUT, KELVIN_STDERR, KELVIN_SCRATCH };

void kelvin_write_int(int64_t sink, int64_t value);
void kelvin_write_float(int64_t sink, double value);
void kelvin_write_byte(int64_t sink, int64_t value);
void kelvin_write_text(int64_t sink, const uint8_t *bytes, int64_t length);
void kelvin_write_fixed(int64_t sink, double value, int64_t digits);
struct kelvin_text kelvin_take_text(void);
void kelvin_flush(void);

const uint8_t *kelvin_text_from_bytes(const uint8_t *bytes, int64_t length);
const uint8_t *kelvin_concat(const uint8_t *a, int64_t a_length, const uint8_t *b, int64_t b_length);
int64_t kelvin_text_equal(const uint8_t *a, const uint8_t *b, int64_t length);
int64_t kelvin_text_compare(const uint8_t *a, int64_t a_length, const uint8_t *b, int64_t b_length);
int64_t kelvin_text_hash(const uint8_t *bytes, int64_t length);
int64_t kelvin_text_find(const uint8_t *bytes, int64_t length, const uint8_t *needle, int64_t needle_length);
int64_t kelvin_byte_mask(const uint8_t *bytes, int64_t length, int64_t byte);
int64_t kelvin_space_mask(const uint8_t *bytes, int64_t length);
int64_t kelvin_char_count(const uint8_t *bytes, int64_t length);
const uint8_t *kelvin_flip_case(const uint8_t *bytes, int64_t length, int64_t first);
struct kelvin_parsed kelvin_parse_int(const uint8_t *bytes, int64_t length);
struct kelvin_parsed kelvin_parse_float(const uint8_t *bytes, int64_t length);

/* The same for a temporary string, which they put in the caller's `room` if it has up to KELVIN_ROOM bytes. The room has a
 * chunk more. The left operand of a concatenation may be in it already. See src/backend/temporaries.rs. */
enum { KELVIN_ROOM = 112 };

struct kelvin_text kelvin_take_text_in(uint8_t *room);
const uint8_t *kelvin_text_from_bytes_in(const uint8_t *bytes, int64_t length, uint8_t *room);
const uint8_t *kelvin_concat_in(const uint8_t *a, int64_t a_length, const uint8_t *b, int64_t b_length, uint8_t *room);
const uint8_t *kelvin_flip_case_in(const uint8_t *bytes, int64_t length, int64_t first, uint8_t *room);

int64_t kelvin_arg_count(void);
struct kelvin_text kelvin_arg(int64_t index);
struct kelvin_text kelvin_read_line(void);
struct kelvin_text kelvin_read_file(const uint8_t *path, int64_t path_length);
int64_t kelvin_write_file(const uint8_t *path, int64_t path_length, const uint8_t *bytes, int64_t length);
int64_t kelvin_file_error(void);
struct kelvin_text kelvin_env(const uint8_t *name, int64_t length);
double kelvin_clock(void);
int64_t kelvin_watch(const void *object, int64_t record);

int64_t kelvin_task_begin(const void *coroutine);
void kelvin_task_end(int64_t number);
void kelvin_task_reset(void);
void kelvin_task_enter(int64_t number);
void kelvin_task_list(void);

double kelvin_sin(double x);
double kelvin_cos(double x);
double kelvin_exp(double x);
double kelvin_log(double x);
double kelvin_pow(double x, double y);

#pragma GCC visibility pop

#endif
