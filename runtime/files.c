/* Reading and writing whole files. src/ir/interp/system/files.rs writes them the same way. */
#include "buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/xattr.h>
#endif

static const struct kelvin_text no_text = {NULL, 0};

/* The errno of the step that failed. Cleaning up after it may set another. */
static int cause;

int64_t kelvin_file_error(void) { return cause; }

static bool checked(bool has_worked) {
    if (!has_worked) cause = errno;
    return has_worked;
}

static bool refused(int reason) {
    cause = reason;
    return false;
}

/* Fails for a path with a NUL in it. Flushes the output, since opening may wait, or lead to the same place. */
static bool prepare_path(char terminated[PATH_MAX], const uint8_t *path, int64_t length) {
    kelvin_flush();
    if (memchr(path, 0, (size_t)length)) return refused(EINVAL);
    if (length >= PATH_MAX) return refused(ENAMETOOLONG);
    memcpy(terminated, path, (size_t)length);
    terminated[length] = '\0';
    return true;
}

static int open_path(const char *path, int flags) {
    int file;
    do file = open(path, flags | O_CLOEXEC, 0666);
    while (file < 0 && errno == EINTR);
    checked(file >= 0);
    return file;
}

/* ---- Reading ---- */

/* Reads until the buffer is full or the file ends. */
static bool fill(int file, struct buffer *buffer) {
    while (buffer->length < buffer->capacity) {
        size_t wanted = min_size(buffer->capacity - buffer->length, 1024 * MIB);
        ssize_t count = read(file, buffer->bytes + buffer->length, wanted);
        if (count == 0) break;
        if (count > 0) buffer->length += (size_t)count;
        else if (!checked(kelvin_can_retry(file, POLLIN))) return false;
    }
    return true;
}

/* `start` is in the heap, so it is copied before anything is allocated. */
static struct kelvin_text read_unknown_size(int file, struct buffer start) {
    struct buffer buffer = {NULL, 0, 0};
    buffer_grow(&buffer, start.length + 4 * KIB);
    buffer_append(&buffer, start.bytes, start.length);
    bool is_read;
    while ((is_read = fill(file, &buffer)) && buffer.length == buffer.capacity) {
        /* A file without end must meet the heap's limit, and panic, before the system kills the process. */
        if (buffer.length >= 32 * MIB) kelvin_allocate_text(2 * buffer.length);
        buffer_grow(&buffer, 1);
    }
    struct kelvin_text text = is_read ? buffer_take_text(&buffer) : no_text;
    buffer_release(&buffer);
    return text;
}

/* Reads straight into a string if it can. The size is only a guess: the file may be growing. */
static struct kelvin_text read_all(int file) {
    struct stat status;
    struct buffer text = {NULL, 0, 0};
    if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0) {
        text.capacity = (size_t)status.st_size + 1;
        text.bytes = kelvin_allocate_text(text.capacity);
        if (!fill(file, &text)) return no_text;
        if (text.length < text.capacity) return (struct kelvin_text){text.bytes, (int64_t)text.length};
    }
    return read_unknown_size(file, text);
}

struct kelvin_text kelvin_read_file(const uint8_t *path, int64_t path_length) {
    char terminated[PATH_MAX];
    int file = prepare_path(terminated, path, path_length) ? open_path(terminated, O_RDONLY) : -1;
    if (file < 0) return no_text;
    struct kelvin_text text = read_all(file);
    close(file);
    return text;
}

/* ---- Writing, so that a failure leaves the file as it was ---- */

struct contents {
    const uint8_t *bytes;
    size_t length;
};

/* STDOUT_FILENO or STDERR_FILENO if it is open on this file, else 0. */
static int stream_of(const struct stat *file) {
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        struct stat its;
        if (fstat(stream, &its) == 0 && its.st_dev == file->st_dev && its.st_ino == file->st_ino) return stream;
    }
    return 0;
}

/* Writing beyond `ulimit -f` would end the process by a signal, halfway. */
static bool is_within_limit(size_t length) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || length <= limit.rlim_cur || refused(EFBIG);
}

static bool write_at(int file, size_t offset, const uint8_t *bytes, size_t length) {
    /* The files of /proc and /sys need not be able to seek, and are written from the start. */
    return (lseek(file, (off_t)offset, SEEK_SET) >= 0 || offset == 0) && kelvin_write_all(file, bytes, length);
}

/* A network file system reports some failures only when a descriptor is closed. */
static bool is_stored(int file) {
    int copy = fcntl(file, F_DUPFD_CLOEXEC, 0);
    return copy < 0 || close(copy) == 0 || errno == EINTR;
}

/* Writes a new file with the owner and permissions of the old, and renames it over that. It has no name until it is
 * whole, so even a process that is killed leaves the old contents and nothing else. */
static bool replace(const char *path, int old, const struct stat *status, struct contents contents) {
#ifdef O_TMPFILE
    const char *slash = strrchr(path, '/');
    int folder_length = slash ? (int)(slash + 1 - path) : 0;
    char name[PATH_MAX + 32], link[32];
    snprintf(name, sizeof name, "%.*s.", folder_length, path);
    int file = open(name, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    if (file < 0) return false;
    snprintf(name, sizeof name, "%.*s.kelvin-%ld", folder_length, path, (long)getpid());
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    /* Access control lists are among the extended attributes. */
    bool is_named = flistxattr(old, NULL, 0) <= 0 && flistxattr(file, NULL, 0) <= 0 &&
                    fchown(file, status->st_uid, status->st_gid) == 0 &&
                    kelvin_write_all(file, contents.bytes, contents.length) &&
                    fchmod(file, status->st_mode & 07777) == 0 &&
                    linkat(AT_FDCWD, link, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
    bool is_replaced = close(file) == 0 && is_named && rename(name, path) == 0;
    if (is_named && !is_replaced) unlink(name);
    return is_replaced;
#else
    return (void)path, (void)old, (void)status, (void)contents, false;
#endif
}

/* Writes first what lies beyond the old end, which is where a disk runs out of room. The rest can hardly fail, and is
 * put back from a copy if it does. */
static bool overwrite(const char *path, int file, size_t old_size, struct contents contents) {
    size_t common = min_size(old_size, contents.length), beyond = contents.length - common;
    struct buffer saved = {malloc(common + 1), 0, common};
    if (!saved.bytes) return refused(ENOMEM);
    int reader = common ? open_path(path, O_RDONLY) : -1;
    if (reader >= 0) {
        fill(reader, &saved);
        close(reader);
    }
    bool is_written = false;
    if (!beyond || checked(write_at(file, common, contents.bytes + common, beyond) && is_stored(file))) {
        is_written = checked(write_at(file, 0, contents.bytes, common) && is_stored(file) &&
                             (old_size <= contents.length || ftruncate(file, (off_t)contents.length) == 0));
        off_t changed = is_written ? 0 : lseek(file, 0, SEEK_CUR);
        if (changed > 0) write_at(file, 0, saved.bytes, min_size(saved.length, (size_t)changed));
    }
    free(saved.bytes);
    /* The result is the same whether or not this works. */
    if (!is_written && beyond && ftruncate(file, (off_t)old_size) != 0) return false;
    return is_written;
}

static bool create(const char *path, struct contents contents) {
    int file = is_within_limit(contents.length) ? open_path(path, O_WRONLY | O_CREAT | O_TRUNC) : -1;
    if (file < 0) return false;
    bool is_written = checked(kelvin_write_all(file, contents.bytes, contents.length));
    if (checked(close(file) == 0) && is_written) return true;
    /* The path may be a symbolic link that led nowhere, which stays. */
    char real[PATH_MAX];
    if (realpath(path, real)) unlink(real);
    return false;
}

static bool write_existing(const char *path, bool is_link, int file, struct contents contents) {
    struct stat status;
    if (!checked(fstat(file, &status) == 0)) return false;
    if (!S_ISREG(status.st_mode)) return checked(kelvin_write_all(file, contents.bytes, contents.length));
    if (!is_within_limit(contents.length)) return false;
    /* A symbolic link may be one like /dev/fd/3, which stands for an open file and not for a name. */
    bool has_only_this_name = !is_link && status.st_nlink == 1 && !stream_of(&status);
    return (has_only_this_name && replace(path, file, &status, contents)) ||
           overwrite(path, file, (size_t)status.st_size, contents);
}

int64_t kelvin_write_file(const uint8_t *path, int64_t path_length, const uint8_t *bytes, int64_t length) {
    char terminated[PATH_MAX];
    if (!prepare_path(terminated, path, path_length)) return 0;
    struct contents contents = {bytes, (size_t)length};
    struct stat status;
    bool is_link = lstat(terminated, &status) == 0 && S_ISLNK(status.st_mode);
    /* Opening /dev/stdout again would write over what has been printed to a file. */
    int stream = is_link && stat(terminated, &status) == 0 ? stream_of(&status) : 0;
    if (stream) return checked(kelvin_write_all(stream, bytes, contents.length));
    int file = open_path(terminated, O_WRONLY);
    if (file < 0) return errno == ENOENT && create(terminated, contents);
    bool is_written = write_existing(terminated, is_link, file, contents);
    return checked(close(file) == 0) && is_written;
}
