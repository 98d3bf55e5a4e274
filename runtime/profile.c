/* Finds a program's counters a place in its profile file.
 *
 * The file is a header and then slots; a slot is a count of runs and then the counters. Each running process has one
 * slot locked and mapped, so plain additions are exact however many run at once, and outlive any signal. The lock on
 * byte 0 guards the rest: making the file, setting it aside, and adding a slot. */
#include "profile.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* These locks belong to the descriptor. The older kind is lost when the process closes any descriptor of the file. */
#ifndef F_OFD_SETLK
#define F_OFD_GETLK F_GETLK
#define F_OFD_SETLK F_SETLK
#define F_OFD_SETLKW F_SETLKW
#endif

#define MAGIC "KPROF\r\n\x1a"

/* Not on the stack, since a host's thread may have little. The turn guards them. */
static uint64_t words[8 * KIB];
static char other_path[PATH_MAX + 32];

/* A profile that is being opened. */
struct opening {
    struct profile *profile;
    const struct kelvin_program *program;
    int file;
    struct stat status;
};

static bool lock(int file, int command, short type, size_t start, size_t length) {
    struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = (off_t)start, .l_len = (off_t)length};
    while (fcntl(file, command, &range) != 0) {
        if (errno != EINTR) return false;
    }
    return true;
}

/* A process also locks a byte of its own, far past the end. That tells its other objects, whichever copy of the runtime
 * they use, that the file is taken. */
static size_t own_byte(void) { return ((size_t)1 << 48) + (size_t)getpid(); }

static bool is_used_in_this_process(int file) {
    struct flock range = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = (off_t)own_byte(), .l_len = 1};
    return fcntl(file, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

/* Writing past `ulimit -f` would raise a signal. */
static bool may_reach(size_t size) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur) return true;
    errno = EFBIG;
    return false;
}

static bool open_locked(struct opening *it) {
    int opened = open(it->profile->path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (opened < 0) return false;
    /* If a standard stream is closed, its number must not lead the program's output into the profile. */
    it->file = fcntl(opened, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(opened);
    return it->file >= 0 && lock(it->file, F_OFD_SETLKW, F_WRLCK, 0, 1) && fstat(it->file, &it->status) == 0;
}

/* Another process may have acted while this one waited for the lock. */
static bool is_still_at_path(const struct opening *it) {
    struct stat current;
    if (stat(it->profile->path, &current) != 0) return false;
    return current.st_dev == it->status.st_dev && current.st_ino == it->status.st_ino;
}

/* Replaces an empty file in one step, so that not even a reader without the lock sees half a header. */
static bool write_header(const struct opening *it) {
    snprintf(other_path, sizeof other_path, "%s.XXXXXX", it->profile->real_path);
    int file = may_reach(it->program->profile_header_size) ? mkstemp(other_path) : -1;
    if (file < 0) return false;
    /* Some file systems have no modes. */
    (void)fchmod(file, it->status.st_mode & 0777);
    bool is_written = kelvin_write_all(file, it->program->profile_header, it->program->profile_header_size);
    if (close(file) == 0 && is_written && rename(other_path, it->profile->real_path) == 0) return true;
    int error = errno;
    unlink(other_path);
    errno = error;
    return false;
}

bool kelvin_has_header(int file, const struct kelvin_program *program) {
    for (size_t done = 0; done < program->profile_header_size; done += sizeof words) {
        size_t wanted = min_size(sizeof words, program->profile_header_size - done);
        if (pread(file, words, wanted, (off_t)done) != (ssize_t)wanted) return false;
        if (memcmp(words, program->profile_header + done, wanted) != 0) return false;
    }
    return true;
}

static bool is_ours(const struct opening *it) {
    size_t slots = (size_t)it->status.st_size - it->program->profile_header_size;
    return kelvin_has_header(it->file, it->program) && slots % slot_size(it->program) == 0;
}

/* Whether it starts with the magic, or with as much of that as it has. */
static bool is_profile(int file) {
    ssize_t count = pread(file, words, strlen(MAGIC), 0);
    return count >= 0 && memcmp(words, MAGIC, (size_t)count) == 0;
}

/* A header starts with its list of source files, each name after its length. */
static bool names_file(const void *header, size_t size, const char *name) {
    int length = snprintf(other_path, sizeof other_path, "%c%s", (int)strlen(name), name);
    return memmem(header, min_size(size, sizeof words), other_path, (size_t)length);
}

/* As opposed to another build of this one. A library may share its process with others that are yet to start. */
static bool is_of_another_object(const struct opening *it) {
    const struct kelvin_program *program = it->program;
    if (is_used_in_this_process(it->file)) return true;
    ssize_t count = pread(it->file, words, sizeof words, 0);
    if (program->main || count < 0) return false;
    bool is_start_of_ours = memcmp(words, program->profile_header, min_size(count, program->profile_header_size)) == 0;
    return !is_start_of_ours && !names_file(words, (size_t)count, root_name(program)) &&
           names_file(program->profile_header, program->profile_header_size, root_name(program));
}

static bool set_aside(const struct profile *profile) {
    snprintf(other_path, sizeof other_path, "%s.old", profile->real_path);
    /* Creating the name claims it, so the rename replaces nothing but our own empty file. */
    int claim;
    for (unsigned number = 2; (claim = open(other_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) < 0; number++) {
        if (errno != EEXIST) return false;
        snprintf(other_path, sizeof other_path, "%s.old%u", profile->real_path, number);
    }
    close(claim);
    if (rename(profile->real_path, other_path) != 0) return false;
    kelvin_complain("warning: %s is cut short or from another build; moved it to %s\n", profile->path, other_path);
    return true;
}

/* Adds the run, and writes all of the slot over itself, which makes the file system find room for it. Unlike
 * `fallocate` that works everywhere. */
static bool allocate_slot(const struct opening *it, size_t start, bool is_new_run) {
    if (lseek(it->file, (off_t)start, SEEK_SET) < 0) return false;
    for (size_t done = 0; done < slot_size(it->program); done += sizeof words) {
        size_t wanted = min_size(sizeof words, slot_size(it->program) - done);
        errno = EIO;
        if (pread(it->file, words, wanted, (off_t)(start + done)) != (ssize_t)wanted) return false;
        if (done == 0) words[0] += is_new_run;
        if (!kelvin_write_all(it->file, words, wanted)) return false;
    }
    return true;
}

/* No run counts to 2^63, but a weighted merge may. Such a slot is left alone, so that a count never wraps. */
static bool is_nearly_full(const struct opening *it, size_t start) {
    uint64_t all = 0;
    for (size_t done = 0; done < slot_size(it->program); done += sizeof words) {
        ssize_t count = pread(it->file, words, min_size(sizeof words, slot_size(it->program) - done), start + done);
        for (ssize_t i = 0; i < count / (ssize_t)sizeof *words; i++) all |= words[i];
    }
    return all >> 63;
}

static size_t offset_in_page(uintptr_t address) { return address % (uintptr_t)sysconf(_SC_PAGESIZE); }

/* Locks the first free slot, which may be a new one, and gives its offset or 0. One that is to be mapped `in_place` of
 * the present one must lie as that does in its page. Slots past the end may be locked too, if the file was cut. */
static size_t lock_slot(const struct opening *it, bool in_place) {
    size_t size = slot_size(it->program), start = it->program->profile_header_size;
    for (;; start += size) {
        if (in_place && offset_in_page(start) != offset_in_page(it->profile->slot.start)) continue;
        if (!lock(it->file, F_OFD_SETLK, F_WRLCK, start, size)) {
            if (errno != EAGAIN && errno != EACCES) return 0;
        } else if (!is_nearly_full(it, start)) {
            break;
        }
    }
    if (!may_reach(start + size)) return 0;
    /* The file grows in one step, so it never ends in half a slot. */
    return start < (size_t)it->status.st_size || ftruncate(it->file, (off_t)(start + size)) == 0 ? start : 0;
}

static bool map_slot(const struct opening *it, enum claimant claimant) {
    struct profile *profile = it->profile;
    bool in_place = claimant == FORKED_IN_KELVIN;
    bool is_new_run = claimant == NEW_RUN || it->status.st_ino != profile->slot.inode;
    size_t start = lock_slot(it, in_place), skipped = offset_in_page(start), length = skipped + slot_size(it->program);
    if (!start || !allocate_slot(it, start, is_new_run)) return false;
    char *pages = mmap(in_place ? profile->slot.pages : NULL, length, PROT_READ | PROT_WRITE,
                       MAP_SHARED | (in_place ? MAP_FIXED : 0), it->file, (off_t)(start - skipped));
    if (pages == MAP_FAILED) return false;
    lock(it->file, F_OFD_SETLK, F_RDLCK, own_byte(), 1);
    profile->slot = (struct slot){it->file, it->status.st_dev, it->status.st_ino, start, pages, length};
    profile->program->counters = (uint64_t *)(pages + skipped) + 1;
    return true;
}

/* Sets `again` if the path has come to lead to another file. */
static enum claim try_to_claim(struct opening *it, enum claimant claimant, bool *again) {
    if (!open_locked(it)) return FAILED;
    if (!S_ISREG(it->status.st_mode)) return NOT_A_FILE;
    if (!is_still_at_path(it)) {
        *again = true;
    } else if (!realpath(it->profile->path, it->profile->real_path)) {
        *again = errno == ENOENT;
    } else if (is_ours(it)) {
        if (map_slot(it, claimant)) return CLAIMED;
    } else if (it->status.st_size == 0) {
        *again = write_header(it);
    } else if (!is_profile(it->file)) {
        return NOT_A_PROFILE;
    } else if (claimant != NEW_RUN || is_of_another_object(it)) {
        return FOR_ANOTHER_OBJECT;
    } else {
        *again = set_aside(it->profile);
    }
    return FAILED;
}

enum claim kelvin_claim_slot(struct profile *profile, enum claimant claimant) {
    for (;;) {
        struct opening it = {.profile = profile, .program = profile->program, .file = -1};
        bool again = false;
        enum claim claim = try_to_claim(&it, claimant, &again);
        int error = errno;
        /* Closing would not unlock it if another thread has forked meanwhile. */
        if (it.file >= 0) lock(it.file, F_OFD_SETLK, F_UNLCK, 0, 1);
        /* Otherwise it stays open, and so the slot locked, until the process ends or the object is unloaded. */
        if (it.file >= 0 && claim != CLAIMED) close(it.file);
        errno = error;
        if (!again) return claim;
    }
}

bool kelvin_is_still_open(const struct slot *slot, struct stat *status) {
    return fstat(slot->file, status) == 0 && status->st_dev == slot->device && status->st_ino == slot->inode;
}
