/* Runs many programs from one executable, each in a process of its own. Run N leaves its output in the files N.out
 * and N.err, its status on line N of standard output, and unless it panics, the most bytes that it kept alive in N.live. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

struct run {
    int (*entry)(int, char **);
    const char *stress;
};

#include "runs.h"

/* The runtime asks this to size its heap. A small one stops a program that allocates without end, and spares qemu,
 * which ignores a real limit, from visiting each page of a reservation of many gigabytes. */
int getrlimit(int resource, struct rlimit *amount) {
    (void)resource;
    *amount = (struct rlimit){64 << 20, 64 << 20};
    return 0;
}

static const char *file_name(int index, const char *ending) {
    static char name[32];
    snprintf(name, sizeof name, "%d.%s", index, ending);
    return name;
}

extern size_t kelvin_peak_live_bytes;
static int live_file;

static void report_live_bytes(void) { dprintf(live_file, "%zu", kelvin_peak_live_bytes); }

static void limit(int resource, rlim_t amount) { setrlimit(resource, &(struct rlimit){amount, 2 * amount}); }

static _Noreturn void run(int index, int argc, char **argv) {
    dup2(creat(file_name(index, "out"), 0600), STDOUT_FILENO);
    dup2(creat(file_name(index, "err"), 0600), STDERR_FILENO);
    live_file = creat(file_name(index, "live"), 0600);
    atexit(report_live_bytes);
    setenv("KELVIN_PROFILE", file_name(index, "kprof"), 1);
    setenv("KELVIN_GC_STRESS", runs[index].stress, 1);
    /* A wrongly compiled program may loop or print without end. */
    limit(RLIMIT_CORE, 0);
    limit(RLIMIT_CPU, 3);
    limit(RLIMIT_FSIZE, 64 << 20);
    alarm(120);
    exit(runs[index].entry(argc, argv));
}

int main(int argc, char **argv) {
    for (int index = 0; runs[index].entry; index++) {
        int status;
        pid_t child = fork();
        if (child == 0) run(index, argc, argv);
        if (child < 0 || waitpid(child, &status, 0) < 0) return 1;
        dprintf(STDOUT_FILENO, "%d\n", WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status));
    }
    return 0;
}
