/* Writing to one of C's streams without loss when a signal comes, or a pipe is full and does not block.
 *
 * stdio drops its whole buffer when a write fails, for those reasons too. So with glibc the runtime fills the stream's
 * buffer and empties it itself. That keeps Kelvin's output in order with C's, and in the mode that C has chosen. */
#include "internal.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

bool kelvin_can_retry(int file, short event) {
    if (errno != EAGAIN && errno != EWOULDBLOCK) return errno == EINTR;
    return poll(&(struct pollfd){.fd = file, .events = event}, 1, -1) >= 0 || errno == EINTR;
}

bool kelvin_write_all(int file, const void *bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        ssize_t count = write(file, (const char *)bytes + done, min_size(length - done, 1024 * MIB));
        if (count == 0) errno = EIO;
        if (count > 0) done += (size_t)count;
        else if (!kelvin_can_retry(file, POLLOUT)) return false;
    }
    return true;
}

#ifdef __GLIBC__

#include <stdio_ext.h>

/* Not a stream in memory, one of wide characters, or one in a file whose position stdio keeps track of. */
static bool is_plain(FILE *stream) {
    return fileno_unlocked(stream) >= 0 && stream->_mode <= 0 && stream->_offset < 0 && !__freading(stream);
}

bool kelvin_is_unbuffered(FILE *stream) { return __fbufsize(stream) == 1; }

bool kelvin_flush_stream(FILE *stream) {
    size_t pending = __fpending(stream);
    if (pending == 0) return true;
    if (!is_plain(stream)) return fflush(stream) == 0;
    bool written = kelvin_write_all(fileno_unlocked(stream), stream->_IO_write_base, pending);
    __fpurge(stream);
    if (!written) stream->_flags |= _IO_ERR_SEEN;
    return written;
}

bool kelvin_put(FILE *stream, const void *bytes, size_t length) {
    if (!is_plain(stream)) return fwrite(bytes, 1, length, stream) == length;
    /* With nothing to write, this only makes the buffer ready. */
    if (__fpending(stream) == 0 && __overflow(stream, EOF) == EOF) return false;
    if (length >= (size_t)(stream->_IO_buf_end - stream->_IO_write_ptr)) {
        if (!kelvin_flush_stream(stream)) return false;
        if (length >= (size_t)(stream->_IO_buf_end - stream->_IO_write_ptr))
            return kelvin_write_all(fileno_unlocked(stream), bytes, length);
    }
    memcpy(stream->_IO_write_ptr, bytes, length);
    stream->_IO_write_ptr += length;
    return __flbf(stream) && memchr(bytes, '\n', length) ? kelvin_flush_stream(stream) : true;
}

bool kelvin_has_chosen_buffering(FILE *stream) { return __flbf(stream) || __fbufsize(stream) > 0; }

/* This flushes as `exit` does, which does not wait for a thread that is reading. */
void kelvin_flush_all_streams(void) { fcloseall(); }

#else

#include <stdlib.h>

#ifdef __APPLE__
bool kelvin_is_unbuffered(FILE *stream) { return stream->_flags & __SNBF; }
#else
#include <stdio_ext.h>
bool kelvin_is_unbuffered(FILE *stream) { return __fbufsize(stream) == 0; }
#endif

/* The buffer is out of reach, and may be gone after a failure. Trying again would hide the loss. */
bool kelvin_flush_stream(FILE *stream) { return fflush(stream) == 0; }
bool kelvin_put(FILE *stream, const void *bytes, size_t length) { return fwrite(bytes, 1, length, stream) == length; }

bool kelvin_has_chosen_buffering(FILE *stream) { return stream == stdout && getenv("_STDBUF_O"); }
void kelvin_flush_all_streams(void) { fflush(NULL); }

#endif
