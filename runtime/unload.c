/* What happens when `dlclose` takes a Kelvin object out of the process, and perhaps the runtime with it.
 *
 * The loader runs the same destructors at exit, when other threads may still be calling exports, so then they do
 * nothing. The order tells the two apart: only at exit does the runtime's `atexit` handler run before any destructor. */
#include "internal.h"

static bool is_runtime_unloading;

void kelvin_unload(struct kelvin_program *program) {
    if (program->state == KELVIN_NOT_STARTED || (kelvin_is_exiting && !is_runtime_unloading)) return;
    kelvin_enter(program, 0);
    kelvin_forget_tasks(program->traces);
    kelvin_unregister(program);
    program->state = KELVIN_NOT_STARTED;
    kelvin_leave();
}

#ifdef __linux__

#include <elf.h>
#include <sys/auxv.h>

/* The linker defines it as the start of the executable or library that holds this code. */
extern const Elf64_Ehdr __ehdr_start __attribute__((visibility("hidden")));

__attribute__((destructor)) static void begin_unloading(void) {
    bool is_in_executable = (uintptr_t)&__ehdr_start + __ehdr_start.e_phoff == getauxval(AT_PHDR);
    is_runtime_unloading = !is_in_executable && !kelvin_is_exiting;
}

/* The last destructor of the library. It keeps the turn for good. */
__attribute__((destructor(101))) static void finish_unloading(void) {
    if (!is_runtime_unloading || !kelvin_try_turn() || kelvin_programs || kelvin_c_calls) return;
    kelvin_release_input();
    kelvin_release_scratch();
    kelvin_release_censuses();
    kelvin_release_tasks();
    kelvin_release_heap();
}

#endif
