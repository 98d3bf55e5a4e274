/* The program's stack: making one of the promised size, and catching its overflow. */
#include "internal.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

/* From low addresses to high: the signal handler's stack, the guard region, the C library's margin, the stack. */
#define SIGNAL_STACK_SIZE (256 * KIB)
#define GUARD_SIZE MIB
#define MARGIN_SIZE (128 * KIB)
#define STACK_SIZE (256 * MIB)
/* Counters, and inlining by a profile, make frames larger. A recursion that fits without them must still fit. */
#define FRAME_GROWTH 4

#ifndef MAP_STACK
#define MAP_STACK 0
#endif

uintptr_t kelvin_stack_limit, kelvin_stack_top;

static char *signal_stack, *guard;
static void (*thread_body)(void);
/* The first thread's signal mask, from before it blocked them all. */
static sigset_t original_mask;

/* macOS reports a guard page with SIGBUS. */
static const int fault_signals[2] = {SIGSEGV, SIGBUS};
static struct sigaction previous_actions[2];

static void on_fault(int signal, siginfo_t *info, void *context) {
    (void)context;
    if ((uintptr_t)info->si_addr - (uintptr_t)guard < GUARD_SIZE) kelvin_stack_overflow();
    /* Some other fault gets what it would have got: the instruction runs again, or a sent signal is sent again. */
    sigaction(signal, &previous_actions[signal == SIGBUS], NULL);
    if (info->si_code <= 0) raise(signal);
}

static void *run_thread(void *unused) {
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = SIGNAL_STACK_SIZE}, NULL);
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigemptyset(&action.sa_mask);
    for (int i = 0; i < 2; i++) {
        sigaction(fault_signals[i], &action, &previous_actions[i]);
        sigdelset(&original_mask, fault_signals[i]);
    }
    pthread_sigmask(SIG_SETMASK, &original_mask, NULL);
    thread_body();
    return unused;
}

/* Gives the size above the guard. Under a tight limit on addresses, a smaller stack that leaves room for a heap is
 * better than none. */
static size_t map_stack(void) {
    size_t wanted = kelvin_main_program->flags & KELVIN_LARGER_FRAMES ? FRAME_GROWTH * STACK_SIZE : STACK_SIZE;
    for (size_t size = wanted; size >= MIB; size /= 2) {
        size_t total = SIGNAL_STACK_SIZE + GUARD_SIZE + MARGIN_SIZE + size, spare = size / 2;
        int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK;
        signal_stack = mmap(NULL, total + spare, PROT_READ | PROT_WRITE, flags, -1, 0);
        if (signal_stack == MAP_FAILED) continue;
        munmap(signal_stack + total, spare);
        guard = signal_stack + SIGNAL_STACK_SIZE;
        if (mprotect(guard, GUARD_SIZE, PROT_NONE) != 0) break;
        return MARGIN_SIZE + size;
    }
    kelvin_out_of_memory();
}

/* A thread is the one portable way to choose a stack, and debuggers understand it. */
void kelvin_run_on_own_stack(void (*body)(void)) {
    size_t size = map_stack();
    thread_body = body;
    kelvin_stack_limit = (uintptr_t)guard + GUARD_SIZE + MARGIN_SIZE;
    kelvin_stack_top = (uintptr_t)guard + GUARD_SIZE + size;

    /* Signals should go to the thread that does the work. */
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &original_mask);

    pthread_attr_t attributes;
    pthread_t thread;
    if (pthread_attr_init(&attributes) != 0 || pthread_attr_setstack(&attributes, guard + GUARD_SIZE, size) != 0 ||
        pthread_create(&thread, &attributes, run_thread, NULL) != 0)
        kelvin_fail("cannot start the program's thread");
    pthread_join(thread, NULL);
}
