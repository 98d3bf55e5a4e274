/* One thread runs Kelvin code at a time: the one that has the turn.
 *
 * A thread takes the turn when it calls an export, and gives it up when that returns. It also gives it up for as long
 * as Kelvin calls C, which may wait for another thread that calls an export. The optimizer expects any export to run
 * during a call of C, so other threads' calls are to it no more than callbacks. */
#include "internal.h"

#include <pthread.h>

struct kelvin_c_call *kelvin_c_calls;

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t initialized = PTHREAD_COND_INITIALIZER;

/* Why no other thread can ever get the turn, if so. Its owner then needs no mutex. */
static const char *_Atomic refusal;

static _Thread_local struct thread {
    volatile bool is_in_kelvin; /* from before it takes the turn until after it gives that up */
    bool keeps_turn;
    volatile unsigned interruptions; /* exports that its signal handlers are running */
    unsigned initializers;           /* programs that it is initializing */
} this_thread;

static inline void take_turn(void) {
    this_thread.is_in_kelvin = true;
    if (!this_thread.keeps_turn) {
        if (UNLIKELY(refusal)) kelvin_fail("an export cannot run %s", refusal);
        pthread_mutex_lock(&turn);
    }
    if (UNLIKELY(kelvin_profile_count)) kelvin_tend_profiles(false);
}

static inline void give_turn(void) {
    if (kelvin_unfinished_line) kelvin_finish_line();
    if (!this_thread.keeps_turn) pthread_mutex_unlock(&turn);
    this_thread.is_in_kelvin = false;
}

bool kelvin_try_turn(void) {
    if (this_thread.is_in_kelvin) return true;
    if (!this_thread.keeps_turn && pthread_mutex_trylock(&turn) != 0) return false;
    return this_thread.is_in_kelvin = true;
}

void kelvin_keep_turn(void) {
    pthread_mutex_lock(&turn);
    this_thread.keeps_turn = true;
    refusal = "on a second thread of an executable that has no `export fn` of its own";
}

void kelvin_abandon_turn(void) {
    this_thread.interruptions = 0;
    if (this_thread.is_in_kelvin) give_turn();
}

static void unlink_call(struct kelvin_c_call *call) {
    *call->link = call->next;
    if (call->next) call->next->link = call->link;
}

/* Only the thread that forked lives on in the child. */
static void after_fork(void) {
    bool was_in_kelvin = this_thread.is_in_kelvin;
    kelvin_note_fork();
    if (!kelvin_try_turn()) {
        refusal = "in a process that was forked while another thread ran Kelvin code";
        return;
    }
    for (struct kelvin_c_call *call = kelvin_c_calls; call; call = call->next) {
        if (call->thread != &this_thread) unlink_call(call);
    }
    for (const struct started_program *started = kelvin_programs; started; started = started->next) {
        if (started->program->state == KELVIN_INITIALIZING && !this_thread.initializers)
            refusal = "in a process that was forked while another thread initialized Kelvin's globals";
    }
    if (was_in_kelvin) kelvin_tend_profiles(true);
    else give_turn();
}

static void start(struct kelvin_program *program) {
    static bool watches_forks;
    if (!watches_forks && pthread_atfork(NULL, NULL, after_fork) != 0) kelvin_out_of_memory();
    watches_forks = true;
    kelvin_register(program);
    if (program->start_recording) program->start_recording();
    program->state = KELVIN_INITIALIZING;
    this_thread.initializers++;
    if (program->init) program->init();
    this_thread.initializers--;
    program->state = KELVIN_RUNNING;
    pthread_cond_broadcast(&initialized);
}

/* A thread that an initializer may be waiting for must go on, and compiled code panics if it then uses a global too
 * early. Those are the threads in an initializer, and all those of an executable. */
static void wait_for_globals(const struct kelvin_program *program) {
    if (this_thread.initializers || program == kelvin_main_program) return;
    while (program->state == KELVIN_INITIALIZING) pthread_cond_wait(&initialized, &turn);
}

/* A signal handler has interrupted Kelvin code, perhaps in the middle of a collection. */
static void interrupt(const struct kelvin_program *program, uint64_t needs) {
    if (needs & KELVIN_NEEDS_RUNTIME || program->state == KELVIN_NOT_STARTED)
        kelvin_fail("an export that a signal handler calls while Kelvin code runs may only compute with numbers");
    this_thread.interruptions++;
}

static void sample_without_turn(void) {
    if (UNLIKELY(kelvin_shares_slots) && !this_thread.is_in_kelvin && kelvin_try_turn()) {
        kelvin_tend_profiles(false);
        give_turn();
    }
    kelvin_sample_thread();
}

void kelvin_enter(struct kelvin_program *program, uint64_t needs) {
    if (UNLIKELY(needs == KELVIN_NEEDS_TIMER)) {
        sample_without_turn();
        return;
    }
    if (UNLIKELY(this_thread.is_in_kelvin)) {
        interrupt(program, needs);
        return;
    }
    take_turn();
    if (UNLIKELY(program->state != KELVIN_RUNNING)) {
        if (program->state == KELVIN_NOT_STARTED) start(program);
        else if (needs & KELVIN_NEEDS_GLOBALS) wait_for_globals(program);
    }
}

void kelvin_leave(void) {
    if (UNLIKELY(this_thread.interruptions)) this_thread.interruptions--;
    else give_turn();
}

void kelvin_call_c(struct kelvin_c_call *call) {
    const void *caller = *(const void **)__builtin_frame_address(0);
    *call = (struct kelvin_c_call){kelvin_c_calls, &kelvin_c_calls, &this_thread, caller};
    if (call->next) call->next->link = &call->next;
    kelvin_c_calls = call;
    give_turn();
}

const struct stack_frame *kelvin_c_call_above(const struct stack_frame *frame) {
    const struct kelvin_c_call *call = this_thread.is_in_kelvin ? kelvin_c_calls : NULL;
    while (call && (call->thread != &this_thread || (uintptr_t)call->frame <= (uintptr_t)frame)) call = call->next;
    return call ? call->frame : NULL;
}

void kelvin_return_from_c(struct kelvin_c_call *call) {
    take_turn();
    unlink_call(call);
}
