/* Catches the SIGBUS of an addition to a profile that has been cut short, and passes any other on.
 *
 * Handlers form a chain, in which each knows the one that it replaced. If C code puts its own in front, the runtime
 * goes in front again. That one may pass signals on to the runtime's earlier link, so each link is a function of its
 * own, and the chain never becomes a ring. */
#include "profile.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>

enum { LINK_COUNT = 4 };

static struct sigaction replaced[LINK_COUNT];
static int used_links;

/* Does what the kernel would have done with that action. */
static void pass_on(struct sigaction *next, siginfo_t *info, ucontext_t *context) {
    struct sigaction action = *next;
    bool was_sent = info->si_code <= 0;
    if (action.sa_handler == SIG_IGN && was_sent) return;
    if (action.sa_handler == SIG_IGN || action.sa_handler == SIG_DFL) {
        signal(SIGBUS, SIG_DFL);
        /* After a fault, the instruction runs again. */
        if (was_sent) raise(SIGBUS);
        return;
    }
    if (action.sa_flags & SA_RESETHAND) next->sa_handler = SIG_DFL;
    if (!(action.sa_flags & SA_NODEFER)) sigaddset(&action.sa_mask, SIGBUS);
    if (context) pthread_sigmask(SIG_SETMASK, &context->uc_sigmask, NULL);
    pthread_sigmask(SIG_BLOCK, &action.sa_mask, NULL);
    if (action.sa_flags & SA_SIGINFO) action.sa_sigaction(SIGBUS, info, context);
    else action.sa_handler(SIGBUS);
}

/* Signal 0 is a question from `next_in_chain`. */
static void handle(int link, int signal, siginfo_t *info, void *context) {
    if (signal == 0) {
        *(struct sigaction **)context = &replaced[link];
        return;
    }
    int error = errno;
    bool is_rescued = info->si_code > 0 && kelvin_rescue_counters(info->si_addr);
    errno = error;
    if (!is_rescued) pass_on(&replaced[link], info, context);
}

static void link_0(int signal, siginfo_t *info, void *context) { handle(0, signal, info, context); }
static void link_1(int signal, siginfo_t *info, void *context) { handle(1, signal, info, context); }
static void link_2(int signal, siginfo_t *info, void *context) { handle(2, signal, info, context); }
static void link_3(int signal, siginfo_t *info, void *context) { handle(3, signal, info, context); }

static void (*const links[LINK_COUNT])(int, siginfo_t *, void *) = {link_0, link_1, link_2, link_3};

/* Each shared library may have a copy of the runtime, and they may be unloaded in any order. The copies know each
 * other's links by a mask that no other handler has a use for: these signals, without SIGINT. */
static const int marks[] = {SIGTTIN, SIGWINCH, SIGXCPU};

/* Null unless the action is a link of some copy of the runtime. */
static struct sigaction *next_in_chain(const struct sigaction *action) {
    bool is_link = action->sa_flags & SA_SIGINFO && !sigismember(&action->sa_mask, SIGINT);
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++) is_link &= sigismember(&action->sa_mask, marks[i]) == 1;
    struct sigaction *next = NULL;
    if (is_link && action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN) action->sa_sigaction(0, NULL, &next);
    return next;
}

/* Where the chain names a link of this copy, if that comes before any handler of C's. */
static struct sigaction *find_own_link(struct sigaction *action) {
    for (struct sigaction *next; (next = next_in_chain(action)); action = next) {
        if ((uintptr_t)next - (uintptr_t)replaced < sizeof replaced) return action;
    }
    return NULL;
}

void kelvin_catch_bus_errors(void) {
    /* A fault kills a thread that blocks its signal. */
    sigset_t bus_error;
    sigemptyset(&bus_error);
    sigaddset(&bus_error, SIGBUS);
    pthread_sigmask(SIG_UNBLOCK, &bus_error, NULL);

    struct sigaction first;
    if (sigaction(SIGBUS, NULL, &first) != 0 || find_own_link(&first)) return;
    int link = 0;
    while (link < used_links && replaced[link].sa_handler != first.sa_handler) link++;
    if (link == LINK_COUNT) return;
    if (link == used_links) used_links++;
    replaced[link] = first;
    struct sigaction action = {.sa_sigaction = links[link], .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    sigemptyset(&action.sa_mask);
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++) sigaddset(&action.sa_mask, marks[i]);
    sigaction(SIGBUS, &action, NULL);
}

void kelvin_stop_catching_bus_errors(void) {
    struct sigaction first;
    if (!used_links || sigaction(SIGBUS, NULL, &first) != 0) return;
    for (struct sigaction *own; (own = find_own_link(&first));) *own = *next_in_chain(own);
    sigaction(SIGBUS, &first, NULL);
}
