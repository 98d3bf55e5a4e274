/* launch REPORT PROGRAM ARGS...: runs a program, and writes its nanoseconds and its peak KiB to REPORT.
 *
 * A child's peak memory starts at that of the process that made it, so that process has to be a tiny one. */
#define _DEFAULT_SOURCE
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { CANNOT_RUN = 127, KILLED = 128 };

static long long nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int main(int argc, char **argv) {
    if (argc < 3) return CANNOT_RUN;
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
    long long elapsed = nanoseconds() - start;
    FILE *report = fopen(argv[1], "w");
    if (!report || fprintf(report, "%lld %ld", elapsed, usage.ru_maxrss) < 0 || fclose(report) != 0) return CANNOT_RUN;
    return WIFEXITED(status) ? WEXITSTATUS(status) : KILLED + WTERMSIG(status);
}
