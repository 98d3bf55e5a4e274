/* Looks after the counters of running programs: through forks, and whatever happens to their files.
 *
 * An instrumented program adds straight to a mapping of its file. Once the file is cut short or written over, plain
 * memory takes the mapping's place, and the program goes on. That is noticed as Kelvin code starts to run again, or
 * else by the SIGBUS that the next addition raises. */
#include "profile.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* The magic, the version, the size and the hash of the rest. */
enum { PREAMBLE_SIZE = 32 };

/* A check takes a few system calls, so a thread that goes in and out of Kelvin code very often skips most. */
enum { UNSKIPPED_CHECKS = 1000, NANOSECONDS_BETWEEN_CHECKS = 20000 };

unsigned kelvin_profile_count;
_Atomic bool kelvin_shares_slots;
_Atomic unsigned kelvin_reading_handlers;

static unsigned sampled_count;

static void wait_for_handlers(void) {
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    while (kelvin_reading_handlers) nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL);
}

static void close_file(struct slot *slot) {
    if (kelvin_is_still_open(slot, &(struct stat){0})) close(slot->file);
    slot->file = -1;
}

static void start_in_memory(struct profile *profile) {
    size_t length = slot_size(profile->program);
    char *pages = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) kelvin_out_of_memory();
    profile->slot = (struct slot){.file = -1, .pages = pages, .length = length};
    profile->program->counters = (uint64_t *)pages + 1;
}

struct profile *kelvin_open_profile(struct kelvin_program *program) {
    struct profile *profile = calloc(1, sizeof *profile);
    if (!profile) kelvin_out_of_memory();
    int error = errno;
    profile->program = program;
    if (!kelvin_claim_first_slot(profile)) start_in_memory(profile);
    kelvin_profile_count++;
    if (!program->code_table) kelvin_catch_bus_errors();
    else if (sampled_count++ == 0) kelvin_start_sampling();
    errno = error;
    return profile;
}

void kelvin_close_profile(struct profile *profile) {
    if (profile->program->code_table && --sampled_count == 0) kelvin_stop_sampling();
    if (--kelvin_profile_count == sampled_count) kelvin_stop_catching_bus_errors();
    wait_for_handlers();
    munmap(profile->slot.pages, profile->slot.length);
    close_file(&profile->slot);
    free(profile->pattern);
    free(profile->folder);
    free(profile);
}

/* ---- A file that changes ---- */

bool kelvin_is_slot_gone(const struct profile *profile) {
    const struct slot *slot = &profile->slot;
    struct stat status;
    if (!kelvin_is_still_open(slot, &status)) return false;
    char preamble[PREAMBLE_SIZE];
    return (size_t)status.st_size < slot->start + slot_size(profile->program) ||
           pread(slot->file, preamble, sizeof preamble, 0) != sizeof preamble ||
           memcmp(preamble, profile->program->profile_header, sizeof preamble) != 0;
}

static bool count_in_memory(struct slot *slot) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    if (mmap(slot->pages, slot->length, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED) return false;
    close_file(slot);
    return true;
}

bool kelvin_rescue_counters(const void *address) {
    bool is_rescued = false;
    kelvin_reading_handlers++;
    for (const struct started_program *started = kelvin_programs; started; started = started->next) {
        struct slot *slot = started->profile ? &started->profile->slot : NULL;
        if (slot && (uintptr_t)address - (uintptr_t)slot->pages < slot->length) is_rescued = count_in_memory(slot);
    }
    kelvin_reading_handlers--;
    return is_rescued;
}

static bool is_check_due(void) {
    static _Thread_local struct {
        uint64_t count, time;
    } last;
    if (last.count++ < UNSKIPPED_CHECKS) return true;
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    uint64_t now = (uint64_t)clock.tv_sec * 1000000000 + (uint64_t)clock.tv_nsec;
    if (now - last.time < NANOSECONDS_BETWEEN_CHECKS) return false;
    last.time = now;
    return true;
}

static void check_files(void) {
    kelvin_catch_bus_errors();
    for (const struct started_program *started = kelvin_programs; started; started = started->next) {
        struct profile *profile = started->profile;
        if (profile && !profile->program->code_table && kelvin_is_slot_gone(profile)) count_in_memory(&profile->slot);
    }
}

/* ---- Forks ---- */

void kelvin_note_fork(void) {
    kelvin_shares_slots = kelvin_profile_count > 0;
    kelvin_reading_handlers = 0;
    kelvin_forget_timers();
}

/* A child that cannot get a slot, say for a full disk, goes on in its parent's. */
static void leave_parents_slot(struct profile *profile, bool is_kelvin_running) {
    struct slot parents = profile->slot;
    if (parents.file < 0) return;
    bool in_place = is_kelvin_running && !profile->program->code_table;
    /* If the program has closed the descriptor, the new one may get its number. */
    bool was_open = kelvin_is_still_open(&parents, &(struct stat){0});
    if (!kelvin_claim_slot_for_child(profile, in_place ? FORKED_IN_KELVIN : FORKED_CHILD)) return;
    wait_for_handlers();
    if (!in_place) munmap(parents.pages, parents.length);
    if (was_open) close(parents.file);
}

void kelvin_tend_profiles(bool is_resuming) {
    int error = errno;
    if (kelvin_shares_slots) {
        kelvin_shares_slots = false;
        for (const struct started_program *started = kelvin_programs; started; started = started->next) {
            if (started->profile) leave_parents_slot(started->profile, is_resuming || kelvin_c_calls);
        }
    }
    if (sampled_count) kelvin_sample_thread();
    if (kelvin_profile_count > sampled_count && is_check_due()) check_files();
    errno = error;
}
