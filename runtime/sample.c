/* The sampler: a timer interrupts the program, and the block that was running gets one more on its counter.
 *
 * The counters are in the profile file, as an instrumented program's are. The clock is the monotonic one, since those
 * that measure CPU time only tick with the scheduler. Time spent waiting falls outside the program's own code. */
#include "internal.h"

#ifdef __linux__

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

/* `SAMPLE_NANOSECONDS` in src/profile/sampling.rs. */
enum { SAMPLE_NANOSECONDS = 1000000 };

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

static uintptr_t interrupted_address(const ucontext_t *context) {
#ifdef __x86_64__
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
#else
    return (uintptr_t)context->uc_mcontext.pc;
#endif
}

/* An address before the code wraps round, and so falls in the last range, whose counter is 0. */
static uint32_t counter_at(const struct kelvin_code_table *table, uintptr_t address) {
    uintptr_t offset = address - (uintptr_t)table->code;
    size_t low = 0, high = table->length;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (table->ranges[middle].start <= offset) low = middle + 1;
        else high = middle;
    }
    return low ? table->ranges[low - 1].counter : 0;
}

static void on_tick(int signal, siginfo_t *info, void *context) {
    (void)signal, (void)info;
    for (const struct started_program *started = kelvin_programs; started; started = started->next) {
        const struct kelvin_program *program = started->program;
        if (program->code_table) program->counters[counter_at(program->code_table, interrupted_address(context))]++;
    }
}

static bool started;
static int timer;
static struct sigaction previous_action;

/* By system calls, since older C libraries keep the timer functions in a library of their own. */
void kelvin_start_sampling(void) {
    if (started) return;
    started = true;
    struct sigaction action = {.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    sigemptyset(&action.sa_mask);
    sigset_t ticks;
    sigemptyset(&ticks);
    sigaddset(&ticks, SIGPROF);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGPROF};
    event.sigev_notify_thread_id = (pid_t)syscall(SYS_gettid);
    struct itimerspec period = {.it_interval.tv_nsec = SAMPLE_NANOSECONDS, .it_value.tv_nsec = SAMPLE_NANOSECONDS};
    if (sigaction(SIGPROF, &action, &previous_action) != 0 || pthread_sigmask(SIG_UNBLOCK, &ticks, NULL) != 0 ||
        syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) != 0 ||
        syscall(SYS_timer_settime, timer, 0, &period, NULL) != 0)
        kelvin_fail("cannot start the timer for sampling: %s", strerror(errno));
}

void kelvin_stop_sampling(void) {
    if (!started) return;
    started = false;
    syscall(SYS_timer_delete, timer);
    /* Ignoring the signal discards a tick that is still on its way. */
    signal(SIGPROF, SIG_IGN);
    sigaction(SIGPROF, &previous_action, NULL);
}

#else

void kelvin_stop_sampling(void) {}
void kelvin_start_sampling(void) { kelvin_fail("sampling needs Linux"); }

#endif
