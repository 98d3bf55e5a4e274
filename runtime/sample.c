/* The sampler: a timer interrupts a thread, and the block that was running gets the milliseconds on its counter.
 *
 * A signal cuts a wait in C short. So each thread's timer measures its CPU time, which stands still while it waits.
 * Such a timer ticks only with the scheduler, and then reports all the milliseconds since. The finer monotonic clock is
 * for a program in which only the runtime waits, since that tries again. */
#include "profile.h"

void (*kelvin_on_tick)(uint32_t samples);

#ifdef __linux__

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

/* `SAMPLE_NANOSECONDS` in src/profile/sampling/mod.rs. */
enum { SAMPLE_NANOSECONDS = 1000000 };

/* A tick stands for more only if it was blocked, and then it says nothing of where the time went. */
enum { MOST_SAMPLES_A_TICK = 100 };

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

/* ---- A tick ---- */

/* Where a thread was interrupted, and what may be its function's return address. */
struct interrupted {
    uintptr_t address;
    const uintptr_t *without_frame, *frame;
};

static struct interrupted read_context(const ucontext_t *context) {
#ifdef __x86_64__
    const greg_t *registers = context->uc_mcontext.gregs;
    return (struct interrupted){(uintptr_t)registers[REG_RIP], (const uintptr_t *)registers[REG_RSP],
                                (const uintptr_t *)registers[REG_RBP]};
#else
    const mcontext_t *machine = &context->uc_mcontext;
    return (struct interrupted){(uintptr_t)machine->pc, (const uintptr_t *)&machine->regs[30],
                                (const uintptr_t *)machine->regs[29]};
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

/* The block's counter in the row of the call that returns to this address, or 0 if that call has no row for it. */
static uint32_t counter_for_call(const struct kelvin_code_table *table, uint32_t counter, uintptr_t return_address) {
    const struct kelvin_call_table *calls = (const void *)(table->ranges + table->length);
    uintptr_t offset = (return_address & ADDRESS_MASK) - 1 - (uintptr_t)table->code;
    size_t low = 0, high = calls->length;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (calls->rows[middle].end <= offset) low = middle + 1;
        else high = middle;
    }
    for (; low < calls->length && calls->rows[low].start <= offset; low++) {
        uint32_t block = counter - calls->rows[low].callee;
        if (block < calls->rows[low].blocks) return calls->rows[low].first + block;
    }
    return 0;
}

/* Nothing says whether the function has made its frame yet, so both places are tried, and only a call that can reach it is
 * believed. In Kelvin code the frame pointer is always that of some frame. */
static uint32_t counter_for_sample(const struct kelvin_code_table *table, struct interrupted at) {
    uint32_t counter = counter_at(table, at.address);
    if (counter == 0) return 0;
    uint32_t for_call = counter_for_call(table, counter, *at.without_frame);
    if (for_call == 0) for_call = counter_for_call(table, counter, at.frame[1]);
    return for_call ? for_call : counter;
}

/* Has the kernel make the addition, as `FUTEX_WAKE_OP` does on its way. That is atomic, and on a page that has left the
 * file it fails where an instruction would raise SIGBUS. musl's headers lack the names. */
static void add_without_fault(uint32_t *word, uint32_t amount) {
    enum { FUTEX_WAKE_OP_PRIVATE = 128 | 5, FUTEX_OP_ADD = 1 << 28, FUTEX_OPERAND_SHIFT = 12 };
    static uint32_t no_waiters;
    syscall(SYS_futex, &no_waiters, FUTEX_WAKE_OP_PRIVATE, 0, NULL, word, FUTEX_OP_ADD | amount << FUTEX_OPERAND_SHIFT);
}

static void add_samples(const struct profile *profile, size_t counter, uint32_t samples) {
    if (kelvin_is_slot_gone(profile)) return;
    uint32_t *halves = (uint32_t *)&profile->program->counters[counter], low;
    off_t place = (off_t)(profile->slot.start + (1 + counter) * sizeof(uint64_t));
    bool carries = pread(profile->slot.file, &low, sizeof low, place) == sizeof low && low + samples < low &&
                   kelvin_is_still_open(&profile->slot, &(struct stat){0});
    add_without_fault(&halves[0], samples);
    if (carries) add_without_fault(&halves[1], 1);
}

static clockid_t timer_clock;

static void on_tick(int signal, siginfo_t *info, void *context) {
    (void)signal;
    if (info->si_code != SI_TIMER) return;
    int error = errno;
    /* What the monotonic clock has missed is time in which the thread did not run. */
    uint32_t samples = 1 + (timer_clock == CLOCK_MONOTONIC ? 0 : (uint32_t)info->si_overrun);
    kelvin_reading_handlers++;
    for (const struct started_program *started = kelvin_programs; started; started = started->next) {
        const struct kelvin_code_table *table = started->program->code_table;
        if (table && samples <= MOST_SAMPLES_A_TICK)
            add_samples(started->profile, counter_for_sample(table, read_context(context)), samples);
    }
    if (kelvin_on_tick && samples <= MOST_SAMPLES_A_TICK) kelvin_on_tick(samples);
    kelvin_reading_handlers--;
    errno = error;
}

/* ---- The timers ---- */

static int tick_signal;

/* It rises whenever all the timers go, so a thread has one if its own number is the same. */
static _Atomic unsigned generation = 1;

static _Thread_local struct sampled_thread {
    struct sampled_thread *next;
    unsigned generation;
    int timer;
} this_thread;

static struct sampled_thread *threads;
static pthread_mutex_t threads_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t thread_end;

/* By system calls, since older C libraries keep the timer functions in a library of their own. */
static bool start_timer(void) {
    this_thread.generation = generation;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = tick_signal};
    event.sigev_notify_thread_id = (pid_t)syscall(SYS_gettid);
    if (syscall(SYS_timer_create, timer_clock, &event, &this_thread.timer) != 0) return false;
    pthread_mutex_lock(&threads_lock);
    this_thread.next = threads;
    threads = &this_thread;
    pthread_mutex_unlock(&threads_lock);
    pthread_setspecific(thread_end, &this_thread);

    sigset_t ticks;
    sigemptyset(&ticks);
    sigaddset(&ticks, tick_signal);
    pthread_sigmask(SIG_UNBLOCK, &ticks, NULL);
    struct itimerspec period = {.it_interval.tv_nsec = SAMPLE_NANOSECONDS, .it_value.tv_nsec = SAMPLE_NANOSECONDS};
    return syscall(SYS_timer_settime, this_thread.timer, 0, &period, NULL) == 0;
}

/* That of one thread, or with null those of all. */
static void delete_timers(void *thread) {
    pthread_mutex_lock(&threads_lock);
    for (struct sampled_thread **link = &threads; *link;) {
        if (thread && *link != thread) {
            link = &(*link)->next;
        } else {
            syscall(SYS_timer_delete, (*link)->timer);
            *link = (*link)->next;
        }
    }
    pthread_mutex_unlock(&threads_lock);
}

void kelvin_sample_thread(void) {
    if (this_thread.generation == generation || !tick_signal) return;
    int error = errno;
    start_timer();
    errno = error;
}

void kelvin_end_fine_sampling(void) {
    if (tick_signal && timer_clock == CLOCK_MONOTONIC) delete_timers(NULL);
}

void kelvin_forget_timers(void) {
    threads = NULL;
    threads_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    generation++;
}

/* ---- The signal ---- */

static bool is_handled_by(int signal, void (*handler)(int)) {
    struct sigaction action;
    return sigaction(signal, NULL, &action) == 0 && action.sa_handler == handler;
}

static const struct sigaction tick_action = {.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};

/* SIGPROF is left to C's profilers. Hardly anything uses SIGURG, and it does no harm if a daemon resets its handler.
 * Programs count real-time signals from either end, so the middle ones are the next best. */
static int find_free_signal(void) {
    if (is_handled_by(SIGURG, SIG_DFL)) return SIGURG;
    for (int signal = (SIGRTMIN + SIGRTMAX) / 2; signal <= SIGRTMAX; signal++) {
        if (is_handled_by(signal, SIG_DFL)) return signal;
    }
    return 0;
}

void kelvin_start_sampling(void) {
    timer_clock = kelvin_runs_no_c() ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID;
    tick_signal = find_free_signal();
    if (!tick_signal) kelvin_fail("cannot sample, since no signal is free");
    if ((errno = pthread_key_create(&thread_end, delete_timers)) != 0 ||
        sigaction(tick_signal, &tick_action, NULL) != 0 || !start_timer())
        kelvin_fail("cannot start the timer for sampling: %s", strerror(errno));
}

void kelvin_stop_sampling(void) {
    pthread_key_delete(thread_end);
    delete_timers(NULL);
    if (is_handled_by(tick_signal, tick_action.sa_handler)) {
        /* Ignoring the signal discards the ticks that are still on their way. */
        signal(tick_signal, SIG_IGN);
        signal(tick_signal, SIG_DFL);
    }
    tick_signal = 0;
    generation++;
}

#else

void kelvin_start_sampling(void) { kelvin_fail("sampling needs Linux"); }
void kelvin_stop_sampling(void) {}
void kelvin_sample_thread(void) {}
void kelvin_end_fine_sampling(void) {}
void kelvin_forget_timers(void) {}

#endif
