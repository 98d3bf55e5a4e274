//! A Kelvin object beside a host's threads, signals, exit and names, and in shared libraries.

use crate::common::{AARCH64, Folder, Ran, has_aarch64, has_tools};
use crate::{Machine, machines};

pub const HEADERS: &str = "#define _GNU_SOURCE
#include <assert.h>\n#include <dlfcn.h>\n#include <fcntl.h>\n#include <pthread.h>\n#include <semaphore.h>
#include <signal.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n#include <sys/time.h>
#include <sys/wait.h>\n#include <unistd.h>\n";

/// Keeps a list in a global, and makes garbage.
const LIST: &str = "
    struct Node { value: int, next: Node? }
    var head: Node? = Node(value: FIRST, next: nil);
    export fn push(count: int) -> int {
        for i in 0..count { head = Node(value: parse_int(str(i))!, next: head); }
        var (sum, next) = (0, head);
        while let node = next { sum += node.value; next = node.next; }
        return sum;
    }";

/// A folder with the executable `host`, made of this library and this C.
pub fn hosted(library: &str, host: &str) -> Folder {
    let folder = Folder::with(library);
    folder.write("host.c", format!("{HEADERS}{host}"));
    let build = "kelvin build main.kel --emit obj --verify && kelvin build --emit runtime";
    folder.shell(&format!("{build} && cc host.c main.o libkelvin.a -lm -lpthread -o host")).ok();
    folder
}

/// A hang must fail the test.
fn run_host(folder: &Folder, rest: &str) -> Ran {
    folder.shell(&format!("timeout 60 ./host {rest}"))
}

/// `one.o` and `two.o`, whose lists start with 1 and 2, and the runtime.
fn two_lists(flags: &str) -> Folder {
    let folder = Folder::new();
    for (name, first) in [("one", "1"), ("two", "2")] {
        folder.write(&format!("{name}.kel"), LIST.replace("FIRST", first));
        folder.kelvin(&format!("build {name}.kel --emit obj {flags}")).ok();
    }
    folder
}

#[test]
fn python_loads_two_libraries_and_calls_them_from_threads() {
    if !has_tools(&["python3"], "loading a library by ctypes") {
        return;
    }
    let folder = two_lists("");
    folder.write(
        "load.py",
        "import ctypes, threading
one, two = (ctypes.CDLL(f'./lib{name}.so', ctypes.RTLD_GLOBAL).push for name in ('one', 'two'))
for push in one, two:
    push.argtypes, push.restype = [ctypes.c_int64], ctypes.c_int64
threads = [threading.Thread(target=push, args=[200000]) for push in (one, two, one)]
for thread in threads: thread.start()
for thread in threads: thread.join()
print(one(0), two(0))",
    );
    let ran = folder.shell(
        "set -e; kelvin build --emit runtime
         for name in one two; do cc -shared -Wl,-z,defs,-z,text $name.o libkelvin.a -lm -lpthread -o lib$name.so; done
         python3 load.py",
    );
    assert_eq!(ran.ok().stdout, "39999800001 19999900002\n");
}

#[test]
fn a_shared_library_reads_its_tables() {
    let folder = Folder::new();
    folder.write(
        "tables.kel",
        "const ROWS = [(\"one\", [1]), (\"three\", [2, 3, 5])];
         export fn look(row: int, at: int) -> int { return ROWS[row].0.len() * 10 + ROWS[row].1[at]; }",
    );
    folder
        .write("host.c", format!("{HEADERS}long look(long, long); int main(void) {{ printf(\"%ld\", look(1, 2)); }}"));
    let ran = folder.shell(
        "set -e; kelvin build --emit runtime; kelvin build tables.kel --emit obj
         cc -shared -Wl,-z,defs,-z,text tables.o libkelvin.a -lm -lpthread -o libtables.so
         cc host.c ./libtables.so -o host; ./host",
    );
    assert_eq!(ran.ok().stdout, "55");
}

/// Each load starts afresh. The host's functions are named like the runtime's, and must not be called.
#[test]
fn a_library_is_loaded_and_unloaded_with_the_runtime_in_it_or_in_the_host() {
    let host = r#"
        #ifdef IMPOSTORS
        void kelvin_refill(void) { abort(); }
        void kelvin_enter(void) { abort(); }
        void kelvin_register(void) { abort(); }
        long kelvin_runs[1000] = {1, 2}, kelvin_heap = 1;
        #endif
        static int mappings(void) {
            FILE *maps = fopen("/proc/self/maps", "r");
            int count = 0;
            for (int c; (c = getc(maps)) != EOF;) count += c == '\n';
            return fclose(maps), count;
        }
        static long push(void *library, long count) { return ((long (*)(long))dlsym(library, "push"))(count); }
        int main(void) {
            void *kept = dlopen("./libtwo.so", RTLD_NOW);
            assert(kept && push(kept, 100) == 4952);
            int before = 0;
            for (int load = 0; load < 20; load++) {
                void *library = dlopen("./libone.so", RTLD_NOW);
                assert(push(library, 100) == 4951 && dlclose(library) == 0);
                assert(!dlopen("./libone.so", RTLD_NOW | RTLD_NOLOAD) && push(kept, 1) == 4952);
                if (load == 1) before = mappings();
            }
            usleep(5000);
            printf("%d more mappings\n", mappings() - before);
        }"#;
    let emulated = "qemu-aarch64 -L /usr/aarch64-linux-gnu";
    let arm = (format!("--target {AARCH64}"), "aarch64-linux-gnu-gcc", emulated);
    let native = ["", "--profile-generate=$name.kprof", "--profile-sample=$name.kprof"].map(|it| (it.into(), "cc", ""));
    for (flags, cc, emulator) in native.into_iter().chain(has_aarch64("shared libraries on AArch64").then_some(arm)) {
        let folder = two_lists("");
        folder.write("host.c", format!("{HEADERS}{host}"));
        let target = if emulator.is_empty() { "" } else { &flags };
        folder.kelvin(&format!("build --emit runtime {target}")).ok();
        for (in_library, in_host) in
            [("libkelvin.a -lm", "-DIMPOSTORS"), ("", "-Wl,--whole-archive libkelvin.a -Wl,--no-whole-archive -lm")]
        {
            let ran = folder.shell(&format!(
                "set -e; for name in one two; do
                     kelvin build $name.kel --emit obj {flags}; {cc} -shared -Wl,-z,text $name.o {in_library} -o lib$name.so
                 done
                 {cc} -rdynamic host.c {in_host} -o host; KELVIN_GC_STRESS=7 {emulator} ./host"
            ));
            assert_eq!(ran.ok().stdout, "0 more mappings\n", "{flags} {in_host}");
        }
    }
}

/// Each thread holds objects while it is in C, where the others collect.
#[test]
fn threads_take_turns_and_print_whole_lines() {
    let folder = hosted(
        "extern fn pause_a_moment();
         var total = [0];
         export fn work(thread: int, n: int) {
             let held = [str(thread), str(n)];
             total = [total[0] + 1];
             pause_a_moment();
             println(\"K \", held[0], \" \", parse_int(held[1])! - n);
         }
         export fn calls() -> int { return total[0]; }",
        r#"void work(long, long); long calls(void);
           void pause_a_moment(void) { sched_yield(); }
           static void *run(void *thread) {
               for (long n = 0; n < 2000; n++) work((long)thread, n), printf("C %ld 0\n", (long)thread);
               return NULL;
           }
           int main(void) {
               pthread_t threads[4];
               for (long i = 0; i < 4; i++) pthread_create(&threads[i], NULL, run, (void *)i);
               for (long i = 0; i < 4; i++) pthread_join(threads[i], NULL);
               return calls() != 8000;
           }"#,
    );
    let printed = folder.shell("KELVIN_GC_STRESS=5 timeout 60 ./host").ok().stdout;
    for line in ["K", "C"].iter().flat_map(|side| (0..4).map(move |thread| format!("{side} {thread} 0"))) {
        assert_eq!(printed.lines().filter(|it| *it == line).count(), 2000, "{line}");
    }
}

const ON_A_THREAD: &str = "long back(long);
    static void *run(void *n) { return (void *)back((long)n); }
    long on_a_thread(long n) {
        pthread_t thread;
        void *result;
        pthread_create(&thread, NULL, run, (void *)n);
        pthread_join(thread, &result);
        return (long)result;
    }";

#[test]
fn a_thread_that_kelvin_waits_for_may_call_exports() {
    let folder = Folder::with(
        "extern fn on_a_thread(n: int) -> int;
         var first = on_a_thread(2);
         export fn back(n: int) -> int {
             let held = [str(n)];
             return if n == 0 { 0 } else { on_a_thread(n - 1) + parse_int(held[0])! };
         }
         fn main() { let held = [str(7)]; println((first, on_a_thread(10), held)); }",
    );
    folder.write("side.c", format!("{HEADERS}{ON_A_THREAD}"));
    for Machine { flags, .. } in machines("threads on AArch64") {
        let ran = folder.shell(&format!("KELVIN_GC_STRESS=1 timeout 100 kelvin run main.kel --link side.c {flags}"));
        assert_eq!(ran.ok().stdout, "(3, 55, [7])\n");
    }
    folder.write("main.kel", "extern fn on_a_thread(n: int) -> int; fn main() { println(on_a_thread(1)); }");
    folder.write("other.kel", "export fn back(n: int) -> int { return str(n).len(); }");
    let ran =
        folder.shell("kelvin build other.kel --emit obj; timeout 100 kelvin run main.kel --link side.c --link other.o");
    ran.fails(1, "an export cannot run on a second thread");
}

#[test]
fn other_threads_wait_until_the_globals_are_initialized() {
    let folder = hosted(
        "extern fn slowly() -> int; var first = slowly(); var table = [first]; export fn get() -> int { return table[0]; }",
        "long get(void);
         static pthread_t other;
         static void *run(void *unused) { return (void *)get(); }
         long slowly(void) { pthread_create(&other, NULL, run, NULL); usleep(200000); return 21; }
         int main(void) { long ours = get(); void *theirs; pthread_join(other, &theirs); return ours + (long)theirs; }",
    );
    assert_eq!(run_host(&folder, "").status, 42);
}

/// The signal and the fork come while an export waits for input that never comes.
#[test]
fn a_signal_handler_or_a_forked_child_never_waits_for_a_turn() {
    let folder = hosted(
        "var ticks = 0;
         export fn wait_for_input() { eprintln(\"waiting\"); let _ = read_line(); }
         export fn tick() -> int { ticks += 1; return ticks; }
         export fn allocate() -> int { return str(ticks).len(); }",
        r#"void wait_for_input(void); long tick(void), allocate(void);
           static char how;
           static void on_signal(int signal) { _exit(40 + (how == 't' ? tick() : allocate())); }
           static void *run(void *unused) { wait_for_input(); return NULL; }
           int main(int argc, char **argv) {
               int input[2], status;
               how = *argv[1];
               assert(pipe(input) == 0 && dup2(input[0], 0) == 0);
               signal(SIGUSR1, on_signal);
               pthread_t thread;
               pthread_create(&thread, NULL, run, NULL);
               while (ftrylockfile(stdin) == 0) funlockfile(stdin), usleep(1000);
               if (how == 'e') return 7;
               if (how != 'f') pthread_kill(thread, SIGUSR1), pause();
               if (fork() == 0) _exit(tick());
               return wait(&status), WEXITSTATUS(status);
           }"#,
    );
    assert_eq!([run_host(&folder, "tick").status, run_host(&folder, "exit").status], [41, 7]);
    run_host(&folder, "allocate").fails(1, "a signal handler");
    run_host(&folder, "fork").fails(1, "forked while another thread");
}

/// The host has an exit handler that calls an export, an unflushed file, and threads that never let go of two streams.
#[test]
fn the_hosts_files_and_handlers_outlive_every_ending() {
    let folder = hosted(
        "export fn act(how: byte) -> int {
             if how == 'p' { panic(\"on purpose\"); }
             if how == 'e' { exit(5); }
             if how == 's' { println(\"short\"); }
             while how == 'l' { println(\"long\"); }
             return read_file(\"host.c\")!.len();
         }",
        r#"long act(char);
           static sem_t holding;
           static void *hold(void *stream) { flockfile(stream); sem_post(&holding); for (;;) pause(); }
           static void at_end(void) { if (act('-')) fputs("handler\n", stderr); }
           int main(int argc, char **argv) {
               atexit(at_end);
               fputs("kept", fopen("results", "w"));
               puts("the host's own");
               pthread_t thread;
               sem_init(&holding, 0, 0);
               if (*argv[1] == 'p') {
                   pthread_create(&thread, NULL, hold, stdin), sem_wait(&holding);
                   pthread_create(&thread, NULL, hold, stdout), sem_wait(&holding);
               }
               act(*argv[1]);
               return 3;
           }"#,
    );
    for (how, status, message) in [
        ("quiet >/dev/full", 3, ""),
        ("exit >/dev/full", 5, ""),
        ("short >/dev/full", 1, "space left"),
        ("long >/dev/full", 1, "space left"),
        ("panic", 101, "on purpose"),
    ] {
        let ran = run_host(&folder, how).fails(status, message);
        assert_eq!((folder.text("results"), ran.stderr.contains("handler")), ("kept".into(), status != 101), "{how}");
        assert_eq!(ran.stderr.matches("error").count(), usize::from(status == 1), "{how}");
    }
}

#[test]
fn an_export_cannot_take_over_a_name_that_the_runtime_uses() {
    if !has_tools(&["nm"], "listing the runtime's symbols") {
        return;
    }
    let folder = Folder::new();
    for Machine { flags, .. } in machines("the runtime's symbols on AArch64") {
        let listed = folder.shell(&format!("kelvin build --emit runtime {flags} && nm -gP libkelvin.a")).ok().stdout;
        let mut names: Vec<&str> = listed.lines().filter_map(|line| Some(line.split_once(' ')?.0)).collect();
        names.extend(["calloc", "floor", "_start"]);
        names.sort();
        names.dedup();
        assert!(names.len() > 100);
        for some in names.chunks(10) {
            folder.write("main.kel", some.iter().map(|name| format!("export fn {name}() {{}}\n")).collect::<String>());
            let said = folder.kelvin("build main.kel --emit obj").fails(1, "main.kel:").stderr;
            let allowed: Vec<_> = some.iter().filter(|name| !said.contains(&format!("error: `{name}`"))).collect();
            assert!(allowed.is_empty(), "src/check/c_library.txt lacks {allowed:?}");
        }
    }
    let free = ["step", "index", "round", "_own", "kelvin_to_celsius"].map(|name| format!("export fn {name}() {{}}"));
    Folder::with(&format!("{} fn main() {{}}", free.join("\n"))).kelvin("run main.kel").ok();
}

#[test]
fn a_call_of_c_that_only_computes_keeps_the_turn() {
    if !has_tools(&["objdump"], "counting the calls that give up the turn") {
        return;
    }
    let folder = Folder::new();
    folder.write("own.c", "int putchar(int); int toupper(int letter) { return putchar('!'), letter; }");
    for (more, flags, printed, calls) in
        [("", "", "<65", 0), ("putchar(62);", "", "<65>", 1), ("", "--link own.c", "<!97", 1)]
    {
        let externs = "extern fn toupper(it: c_int) -> c_int; extern fn putchar(it: c_int);";
        folder.write("main.kel", format!("{externs} fn main() {{ print(\"<\"); print(toupper(97)); {more} }}"));
        assert_eq!(folder.shell(&format!("kelvin build main.kel {flags} && ./main")).ok().stdout, printed);
        let code = folder.shell("objdump -d main").ok().stdout;
        assert_eq!(code.matches("<kelvin_call_c>\n").count(), calls, "{more} {flags}");
    }
}
