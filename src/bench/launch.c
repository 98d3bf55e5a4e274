/* launch REPORT PROGRAM ARGS...: runs a program, and writes to REPORT its nanoseconds on the clock and of CPU time, its peak KiB,
 * and its instructions, or 0 if the processor does not count them.
 *
 * A child's peak memory starts at that of the process that made it, so that process has to be a tiny one. */
#define _DEFAULT_SOURCE
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#if __has_include(<linux/perf_event.h>)
#include <linux/perf_event.h>

/* A child inherits the counter, which starts as it calls `exec`, and its count is added to this one's as it ends. */
static int open_counter(void) {
    struct perf_event_attr event = {
        .type = PERF_TYPE_HARDWARE,
        .size = sizeof event,
        .config = PERF_COUNT_HW_INSTRUCTIONS,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = 1,
        .inherit = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .enable_on_exec = 1,
    };
    return (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}
#else
static int open_counter(void) { return -1; }
#endif

enum { CANNOT_RUN = 127, KILLED = 128 };

/* A counter that had to share the hardware has missed some. */
static unsigned long long read_counter(int counter) {
    struct {
        unsigned long long count, enabled, running;
    } reading;
    return read(counter, &reading, sizeof reading) == sizeof reading && reading.running == reading.enabled ? reading.count : 0;
}

static long long nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static long long nanoseconds_of(struct timeval time) { return time.tv_sec * 1000000000LL + time.tv_usec * 1000LL; }

int main(int argc, char **argv) {
    if (argc < 3) return CANNOT_RUN;
    int counter = open_counter();
    long long start = nanoseconds();
    pid_t child = fork();
    if (child == 0) {
        execvp(argv[2], argv + 2);
        perror(argv[2]);
        _exit(CANNOT_RUN);
    }
    int status;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) < 0) return CANNOT_RUN;
    long long elapsed = nanoseconds() - start, used = nanoseconds_of(usage.ru_utime) + nanoseconds_of(usage.ru_stime);
    FILE *report = fopen(argv[1], "w");
    if (!report || fprintf(report, "%lld %lld %ld %llu", elapsed, used, usage.ru_maxrss, read_counter(counter)) < 0 ||
        fclose(report) != 0)
        return CANNOT_RUN;
    return WIFEXITED(status) ? WEXITSTATUS(status) : KILLED + WTERMSIG(status);
}
