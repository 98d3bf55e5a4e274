/* Puts a program's counters in its profile file.
 *
 * The file is a header and then slots; a slot is a count of runs and then the counters. Each running process has one
 * slot locked and mapped, so plain additions are exact however many run at once, and outlive any signal. The lock on
 * byte 0 guards the rest: making the file, setting it aside, and adding a slot. */
#include "internal.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

/* These locks belong to the descriptor. The older kind is lost when the process closes any descriptor of the file. */
#ifndef F_OFD_SETLK
#define F_OFD_SETLK F_SETLK
#define F_OFD_SETLKW F_SETLKW
#endif

#define MAGIC "KPROF\r\n\x1a"

struct profile {
    const uint8_t *header;
    size_t header_size, slot_size;
    char path[PATH_MAX];
    /* Where the path leads, so that replacing the file leaves a symbolic link to it alone. */
    char real_path[PATH_MAX];
    int file;
    struct stat status;
};

static _Noreturn void fail(const struct profile *profile) {
    kelvin_fail("cannot write the profile %s: %s", profile->path, strerror(errno));
}

static void append_to_path(struct profile *profile, const char *text, size_t length) {
    size_t end = strlen(profile->path);
    errno = ENAMETOOLONG;
    if (end + length >= PATH_MAX) fail(profile);
    memcpy(profile->path + end, text, length);
    profile->path[end + length] = '\0';
}

static bool find_executable(char path[PATH_MAX]) {
#ifdef __APPLE__
    return _NSGetExecutablePath(path, &(uint32_t){PATH_MAX}) == 0;
#else
    return readlink("/proc/self/exe", path, PATH_MAX - 1) > 0;
#endif
}

static void choose_path(struct profile *profile, const char *compiled_in) {
    const char *pattern = getenv("KELVIN_PROFILE");
    if (pattern && *pattern) {
        char process[24];
        snprintf(process, sizeof process, "%ld", (long)getpid());
        for (const char *mark; (mark = strstr(pattern, "%p")); pattern = mark + 2) {
            append_to_path(profile, pattern, (size_t)(mark - pattern));
            append_to_path(profile, process, strlen(process));
        }
        append_to_path(profile, pattern, strlen(pattern));
    } else if (compiled_in) {
        append_to_path(profile, compiled_in, strlen(compiled_in));
    } else {
        if (!find_executable(profile->path)) kelvin_fail("cannot find the executable's path: set KELVIN_PROFILE");
        append_to_path(profile, ".kprof", strlen(".kprof"));
    }
}

/* Says whether it worked, which only F_OFD_SETLK on a locked range may not. */
static bool lock(const struct profile *profile, int command, short type, size_t start, size_t length) {
    struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = (off_t)start, .l_len = (off_t)length};
    while (fcntl(profile->file, command, &range) != 0) {
        if (command == F_OFD_SETLK && (errno == EAGAIN || errno == EACCES)) return false;
        if (errno != EINTR) fail(profile);
    }
    return true;
}

/* Opens the file and locks byte 0. Says whether the path still leads to it, since another process may have acted. */
static bool open_locked(struct profile *profile) {
    int opened = open(profile->path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    /* If a standard stream is closed, its number must not lead the program's output into the profile. */
    if (opened < 0 || (profile->file = fcntl(opened, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)) < 0) fail(profile);
    close(opened);
    lock(profile, F_OFD_SETLKW, F_WRLCK, 0, 1);
    if (fstat(profile->file, &profile->status) != 0) fail(profile);
    if (!S_ISREG(profile->status.st_mode)) kelvin_fail("the profile %s is not a regular file", profile->path);
    struct stat current;
    if (stat(profile->path, &current) != 0) {
        if (errno != ENOENT) fail(profile);
        return false;
    }
    if (current.st_dev != profile->status.st_dev || current.st_ino != profile->status.st_ino) return false;
    if (!realpath(profile->path, profile->real_path)) fail(profile);
    return true;
}

/* Replaces an empty file in one step, so that not even a reader without the lock sees half a header. */
static void write_header(const struct profile *profile) {
    char temporary[PATH_MAX + sizeof ".XXXXXX"];
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", profile->real_path);
    int file = mkstemp(temporary);
    if (file < 0) fail(profile);
    /* Some file systems have no modes. */
    (void)fchmod(file, profile->status.st_mode & 0777);
    if (kelvin_write_all(file, profile->header, profile->header_size) && close(file) == 0 &&
        rename(temporary, profile->real_path) == 0)
        return;
    int error = errno;
    unlink(temporary);
    errno = error;
    fail(profile);
}

/* Whether the file starts with these bytes, or with as many of them as it has. */
static bool starts_with(const struct profile *profile, const void *bytes, size_t size) {
    size = min_size(size, (size_t)profile->status.st_size);
    void *start = mmap(NULL, size, PROT_READ, MAP_SHARED, profile->file, 0);
    if (start == MAP_FAILED) fail(profile);
    bool same = memcmp(start, bytes, size) == 0;
    munmap(start, size);
    return same;
}

static bool is_ours(const struct profile *profile) {
    size_t size = (size_t)profile->status.st_size;
    return size >= profile->header_size && (size - profile->header_size) % profile->slot_size == 0 &&
           starts_with(profile, profile->header, profile->header_size);
}

static void set_aside(const struct profile *profile) {
    char old[PATH_MAX + 32];
    snprintf(old, sizeof old, "%s.old", profile->real_path);
    /* Creating the name claims it, so the rename replaces nothing but our own empty file. */
    int claim;
    for (unsigned number = 2; (claim = open(old, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) < 0; number++) {
        if (errno != EEXIST) fail(profile);
        snprintf(old, sizeof old, "%s.old%u", profile->real_path, number);
    }
    close(claim);
    if (rename(profile->real_path, old) != 0) fail(profile);
    fprintf(stderr, "warning: %s is cut short or from another build; moved it to %s\n", profile->path, old);
}

/* Writes a slot over itself, which makes the file system find room for it. Unlike `fallocate` it works everywhere. */
static bool allocate_slot(const struct profile *profile, size_t start) {
    char bytes[4 * KIB];
    if (lseek(profile->file, (off_t)start, SEEK_SET) < 0) return false;
    for (size_t done = 0; done < profile->slot_size;) {
        size_t wanted = min_size(sizeof bytes, profile->slot_size - done);
        ssize_t count = pread(profile->file, bytes, wanted, (off_t)(start + done));
        if (count <= 0 || !kelvin_write_all(profile->file, bytes, (size_t)count)) return false;
        done += (size_t)count;
    }
    return true;
}

/* No run counts to 2^63, but a weighted merge may. Such a slot is left alone, so that a count never wraps. */
static bool is_nearly_full(const struct profile *profile, size_t start) {
    uint64_t words[512], all = 0;
    for (size_t done = 0; done < profile->slot_size; done += sizeof words) {
        size_t wanted = min_size(sizeof words, profile->slot_size - done);
        if (pread(profile->file, words, wanted, (off_t)(start + done)) != (ssize_t)wanted) fail(profile);
        for (size_t i = 0; i < wanted / sizeof *words; i++) all |= words[i];
    }
    return all >> 63;
}

/* Locks the first free slot, which may be a new one, and gives its offset. */
static size_t claim_slot(const struct profile *profile) {
    size_t size = (size_t)profile->status.st_size, start = profile->header_size;
    while (start < size &&
           (!lock(profile, F_OFD_SETLK, F_WRLCK, start, profile->slot_size) || is_nearly_full(profile, start)))
        start += profile->slot_size;
    if (start == size) {
        lock(profile, F_OFD_SETLKW, F_WRLCK, start, profile->slot_size);
        /* The file grows in one step, so it never ends in half a slot. */
        if (ftruncate(profile->file, (off_t)(size + profile->slot_size)) != 0) fail(profile);
    }
    if (!allocate_slot(profile, start)) fail(profile);
    return start;
}

int kelvin_open_profile(struct kelvin_program *program) {
    struct profile profile = {
        .header = program->profile_header,
        .header_size = program->profile_header_size,
        .slot_size = (1 + program->counter_count) * sizeof(uint64_t),
    };
    choose_path(&profile, program->profile_path);
    for (;; close(profile.file)) {
        if (!open_locked(&profile)) continue;
        if (is_ours(&profile)) break;
        if (profile.status.st_size == 0) {
            write_header(&profile);
        } else if (starts_with(&profile, MAGIC, strlen(MAGIC))) {
            set_aside(&profile);
        } else {
            kelvin_fail("%s is not a Kelvin profile: remove it, or set KELVIN_PROFILE to another path", profile.path);
        }
    }
    size_t start = claim_slot(&profile), skipped = start % (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, skipped + profile.slot_size, PROT_READ | PROT_WRITE, MAP_SHARED, profile.file,
                       (off_t)(start - skipped));
    if (pages == MAP_FAILED) fail(&profile);
    uint64_t *slot = (uint64_t *)(pages + skipped);
    slot[0]++;
    program->counters = slot + 1;
    /* The file stays open, and so the slot locked, until the process ends or the object is unloaded. */
    lock(&profile, F_OFD_SETLK, F_UNLCK, 0, 1);
    return profile.file;
}

void kelvin_close_profile(struct kelvin_program *program, int file) {
    char *slot = (char *)(program->counters - 1), *end = (char *)(program->counters + program->counter_count);
    char *pages = slot - (uintptr_t)slot % (uintptr_t)sysconf(_SC_PAGESIZE);
    munmap(pages, (size_t)(end - pages));
    close(file);
}
