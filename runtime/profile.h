/* What the files that collect a profile share. */
#ifndef KELVIN_PROFILE_H
#define KELVIN_PROFILE_H

#include "internal.h"

#include <limits.h>
#include <sys/stat.h>

/* The part of a profile that one object counts in, in one process. */
struct slot {
    int file; /* holds the slot's lock; -1 once the counts go nowhere */
    dev_t device;
    ino_t inode;
    size_t start; /* in the file */
    char *pages;
    size_t length; /* of `pages`, which end with the slot */
};

struct profile {
    struct kelvin_program *program;
    struct slot slot;
    /* `KELVIN_PROFILE` if it has a `%p`, and the folder that the program started in. A forked child needs both. */
    char *pattern, *folder;
    char path[PATH_MAX];
    /* Where the path leads, so that replacing the file leaves a symbolic link to it alone. */
    char real_path[PATH_MAX];
};

static inline size_t slot_size(const struct kelvin_program *program) {
    return (1 + program->counter_count) * sizeof(uint64_t);
}

/* The name of its root source file, whose path is the first. */
static inline const char *root_name(const struct kelvin_program *program) {
    const char *slash = strrchr(program->paths, '/');
    return slash ? slash + 1 : program->paths;
}

/* ---- profile.c ---- */

enum claimant {
    NEW_RUN,
    /* It counts as a run only in a file of its own, and sets nothing aside. */
    FORKED_CHILD,
    /* The same, but functions that are running have the counters' address, so that must stay as it is. */
    FORKED_IN_KELVIN,
};

enum claim { CLAIMED, FOR_ANOTHER_OBJECT, NOT_A_PROFILE, NOT_A_FILE, FAILED /* see `errno` */ };

/* Locks and maps a slot of the file at `profile->path`. Only success changes `profile->slot` and the counters. */
enum claim kelvin_claim_slot(struct profile *profile, enum claimant claimant);

/* Whether the file starts with the program's header. */
bool kelvin_has_header(int file, const struct kelvin_program *program);

/* The program may have closed the descriptor, and have opened something else under its number. */
bool kelvin_is_still_open(const struct slot *slot, struct stat *status);

/* ---- profile_path.c ---- */

/* Claims a slot as the object starts, or ends the process. A host may be far into its work by then, so a full disk
 * draws only a warning there, and the result is false. */
bool kelvin_claim_first_slot(struct profile *profile);

/* Says whether it worked. */
bool kelvin_claim_slot_for_child(struct profile *profile, enum claimant claimant);

/* ---- counters.c ---- */

/* Whether the file has been cut short or written over. A signal handler may call it. */
bool kelvin_is_slot_gone(const struct profile *profile);

/* Puts plain memory under the counters if the address is among them, and says whether it was. For a signal handler. */
bool kelvin_rescue_counters(const void *address);

/* How many signal handlers are reading `kelvin_programs` and the slots, which they do without the turn. */
extern _Atomic unsigned kelvin_reading_handlers;

/* ---- bus_error.c ---- */

/* Makes sure that a SIGBUS on the calling thread reaches `kelvin_rescue_counters`. */
void kelvin_catch_bus_errors(void);
void kelvin_stop_catching_bus_errors(void);

/* ---- sample.c ---- */

/* Between these, each thread that calls `kelvin_sample_thread` is sampled, for every program that has a table. */
void kelvin_start_sampling(void);
void kelvin_stop_sampling(void);

/* If it is set, each tick calls it with the milliseconds that have passed. */
extern void (*kelvin_on_tick)(uint32_t samples);

/* A forked child has no timers. */
void kelvin_forget_timers(void);

#endif
