//! Collecting a profile never changes the program, and is exact through forks and beside other objects.

use crate::common::{Folder, Ran};
use crate::guest::HEADERS;
use crate::machines;
use crate::profiles::{entry, show};

const BOTH: [&str; 2] = ["--profile-generate", "--profile-sample"];

/// `work` takes no turn unless it is instrumented.
const LIBRARY: &str = "
    @noinline fn step(x: int) -> int { return x * x + 1; }
    export fn work(n: int) -> int { var x = 0; for _ in 0..n { x = step(x); } return x; }";

/// An executable that calls its C code before each part of its work.
const PROGRAM: &str = "
    extern fn act(part: int) -> bool;
    @noinline fn step(x: int) -> int { return (x * x + 1) * (x + 3) * x + 1; }
    fn main() {
        var (x, part) = (0, 0);
        while act(part) {
            for _ in 0..10_000_000 { x = step(x); }
            part += 1;
        }
        println(\"done \", x != 7);
    }";

fn host(flag: &str, code: &str) -> Folder {
    let folder = Folder::with(LIBRARY);
    folder.write("host.c", format!("{HEADERS}#include <poll.h>\n#include <sys/mman.h>\nlong work(long);\n{code}"));
    let build = format!("kelvin build main.kel --emit obj {flag}=p && kelvin build --emit runtime");
    folder.shell(&format!("{build} && cc host.c main.o libkelvin.a -lm -lpthread -o host")).ok();
    folder
}

fn program(flags: &str, code: &str) -> Folder {
    let folder = Folder::with(PROGRAM);
    folder.write("act.c", format!("{HEADERS}#include <sys/resource.h>\n{code}"));
    folder.kelvin(&format!("build main.kel --link act.c {flags}")).ok();
    folder
}

/// A hang must fail the test.
fn run(folder: &Folder, command: &str) -> Ran {
    folder.shell(&format!("timeout 100 env {command}"))
}

fn steps(folder: &Folder, path: &str) -> u64 {
    entry(&show(folder, path), "step")
}

fn samples(folder: &Folder, path: &str) -> u64 {
    show(folder, path)["samples"].as_u64().unwrap()
}

/// Four processes do the second part at once, in another folder, and the children end without their exit handlers.
const FORKS: &str = r#"
    _Bool act(long part) {
        static int is_child;
        if (part == 1) assert(chdir("/") == 0), is_child = !fork() | !fork();
        if (part < 2) return 1;
        while (wait(NULL) > 0) {}
        if (is_child) _exit(0);
        return 0;
    }"#;

#[test]
fn forked_processes_lose_no_counts() {
    for machine in machines("forks on AArch64") {
        let folder = program(&format!("--profile-generate=p {}", machine.flags), FORKS);
        for runs in 1..=3 {
            run(&folder, &format!("{} ./main", machine.emulator)).ok();
            assert_eq!((steps(&folder, "p"), &show(&folder, "p")["runs"]), (runs * 50_000_000, &runs.into()));
        }
    }
}

#[test]
fn a_forked_process_has_its_own_id_in_the_path_and_its_own_samples() {
    for flag in BOTH {
        let folder = program(flag, FORKS);
        run(&folder, "sh -c 'mkdir runs; KELVIN_PROFILE=runs/%p ./main'").ok();
        let paths = folder.names("runs").into_iter().map(|name| format!("runs/{name}"));
        let mut counts: Vec<u64> = paths.map(|path| steps(&folder, &path)).collect();
        counts.sort_unstable();
        assert!(counts.len() == 4 && counts[0] > 0, "{counts:?}");
        assert!(flag != "--profile-generate" || counts == [10_000_000, 10_000_000, 10_000_000, 20_000_000]);
    }
}

#[test]
fn a_hosts_children_count_exactly_and_those_that_never_call_kelvin_leave_no_trace() {
    let code = "int main(void) {
        work(1);
        for (int i = 0; i < 6; i++) if (!fork()) _exit(i % 2 && work(20000000) == 7);
        while (wait(NULL) > 0) {}
    }";
    let folder = host("--profile-generate", code);
    run(&folder, "sh -c './host; mkdir runs; KELVIN_PROFILE=runs/%p ./host'").ok();
    assert_eq!((steps(&folder, "p"), folder.names("runs").len()), (60_000_001, 4));
    let folder = host("--profile-sample", code);
    run(&folder, "./host").ok();
    assert!(samples(&folder, "p") >= 20);
}

#[test]
fn a_child_with_no_room_for_a_slot_goes_on() {
    let code = "_Bool act(long part) {
        int status;
        if (part != 1) return part == 0;
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){1, 1});
        return !fork() || (wait(&status), assert(status == 0), 0);
    }";
    let folder = program("--profile-generate=p", code);
    assert_eq!(run(&folder, "./main").ok().stdout, "done true\ndone true\n");
    assert_eq!(steps(&folder, "p"), 20_000_000);
}

#[test]
fn a_host_goes_on_if_there_is_no_room_for_a_profile() {
    for flag in BOTH {
        let folder = host(flag, r#"int main(void) { return printf("%ld\n", work(3)) < 0; }"#);
        assert_eq!(folder.shell("ulimit -f 0; ./host").succeeds_saying("so this run is left out").stdout, "5\n");
    }
}

#[test]
fn a_program_outlives_whatever_happens_to_its_file() {
    let code = r#"_Bool act(long part) { if (part == 1) assert(system(getenv("ACT")) == 0); return part < 3; }"#;
    for flag in BOTH {
        let folder = program(&format!("{flag}=p"), code);
        folder.shell("seq 100000 >text").ok();
        for act in [": >p", "truncate -s 40 p", "truncate -s -8 p", "rm p", "cp text q; mv q p", "cp text p"] {
            folder.shell("rm -f p").ok();
            let ran = run(&folder, &format!("ACT='{act}' ./main")).ok();
            assert_eq!((&*ran.stdout, &*ran.stderr), ("done true\n", ""), "{act}");
            assert!(!act.contains("text") || folder.read("p") == folder.read("text"), "{act}");
        }
    }
}

/// The first run's slot is still locked, though the file has lost it.
#[test]
fn a_run_starts_while_another_holds_a_slot_that_was_cut_off() {
    let code = r#"_Bool act(long part) {
        if (part == 1 && getenv("FIRST"))
            assert(system("truncate -s $(od -An -j16 -N8 -tu8 p) p && env -u FIRST ./main") == 0);
        return part < 1;
    }"#;
    let folder = program("--profile-generate=p", code);
    run(&folder, "FIRST=1 ./main").ok();
    assert_eq!(steps(&folder, "p"), 10_000_000);
}

/// Handlers that came before the runtime's and after it each get the host's own faults, and only those.
#[test]
fn a_file_is_emptied_under_a_thread_that_blocks_signals_in_a_host_with_handlers() {
    let code = r#"
        static struct sigaction earlier;
        static int faults, passed;
        static _Atomic int is_done;
        static void first(int signal, siginfo_t *info, void *context) {
            faults++;
            mmap(info->si_addr, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
        }
        static void second(int signal, siginfo_t *info, void *context) {
            passed++;
            earlier.sa_sigaction(signal, info, context);
        }
        static void fault(void) { *(volatile char *)mmap(NULL, 1, PROT_READ, MAP_SHARED, fileno(tmpfile()), 0); }
        static void *run(void *unused) {
            sigset_t all;
            sigfillset(&all);
            pthread_sigmask(SIG_BLOCK, &all, NULL);
            while (!is_done) work(100000000);
            return NULL;
        }
        int main(int argc, char **argv) {
            if (argc > 1) work(1), fault();
            sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = first, .sa_flags = SA_SIGINFO}, NULL);
            work(1), fault();
            sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = second, .sa_flags = SA_SIGINFO}, &earlier);
            pthread_t thread;
            pthread_create(&thread, NULL, run, NULL);
            usleep(30000);
            assert(truncate("p", 0) == 0);
            usleep(30000);
            is_done = 1;
            pthread_join(thread, NULL);
            fault();
            printf("%d %d\n", faults, passed);
        }"#;
    for flag in BOTH {
        let folder = host(flag, code);
        assert_eq!(run(&folder, "./host").ok().stdout, "2 1\n");
        assert_eq!(folder.shell("ulimit -c 0; ./host unhandled").status, 128 + libc::SIGBUS);
    }
}

#[test]
fn merging_never_replaces_a_profile_that_is_being_counted_in() {
    let code = r#"_Bool act(long part) { if (part == 1) system("kelvin profile merge p p -o p"); return part < 2; }"#;
    let folder = program("--profile-generate=p", code);
    run(&folder, "./main").succeeds_saying("a running program is counting in it");
    assert_eq!(steps(&folder, "p"), 20_000_000);
    folder.kelvin("profile merge p p -o p").ok();
    assert_eq!(steps(&folder, "p"), 40_000_000);
}

/// Each library has its own runtime, and the first two have the same file name.
#[test]
fn libraries_that_are_given_one_path_keep_their_runs_apart_in_any_order() {
    let folder = Folder::new();
    let build = |source: &str, name: &str, factor: u32| {
        folder.write(source, LIBRARY.replace("x * x", &format!("x * {factor}")));
        let object = format!("kelvin build {source} --emit obj --profile-generate -o it.o");
        folder.shell(&format!("{object} && cc -shared it.o libkelvin.a -lm -lpthread -o {name}")).ok();
    };
    folder.kelvin("build --emit runtime").ok();
    build("a/lib.kel", "1", 3);
    build("b/lib.kel", "2", 5);
    build("score.kel", "3", 7);
    let code = r#"
        static void handler(int signal) { _exit(0); }
        int main(int argc, char **argv) {
            void *libraries[4];
            signal(SIGBUS, handler);
            for (int i = 1; i < argc; i++) {
                libraries[i] = dlopen(argv[i], RTLD_NOW);
                ((long (*)(long))dlsym(libraries[i], "work"))(atoi(argv[i] + 2));
            }
            for (int i = 1; i < argc; i++) dlclose(libraries[i]);
            raise(SIGBUS);
            return 1;
        }"#;
    folder.write("host.c", format!("{HEADERS}{code}"));
    folder.shell("cc host.c -o host && mkdir runs ids && ./host ./1").ok();
    run(&folder, "./host ./3").succeeds_saying("host.kprof.score.kprof");
    run(&folder, "KELVIN_PROFILE=ids/%p ./host ./1 ./2 ./3").ok();
    assert_eq!(folder.names("ids").len(), 3);

    let with = |libraries: &str| run(&folder, &format!("KELVIN_PROFILE=runs/p ./host {libraries}"));
    with("./1 ./2 ./3").succeeds_saying("that of score.kel is runs/p.score.kprof");
    assert_eq!([with("./3 ./2 ./1").ok().stderr, with("./2").ok().stderr], ["", ""]);
    assert_eq!(folder.names("runs"), ["p", "p.lib.kprof", "p.score.kprof"]);
    assert_eq!(["runs/p", "runs/p.lib.kprof", "runs/p.score.kprof"].map(|it| steps(&folder, it)), [2, 6, 6]);
    build("score.kel", "3", 9);
    with("./3 ./1").succeeds_saying("p.score.kprof.old");
    assert_eq!(["runs/p", "runs/p.score.kprof"].map(|it| steps(&folder, it)), [3, 3]);
}

/// Only the threads do any work, and the timer of each must end with it.
#[test]
fn sampling_follows_every_thread_and_leaves_their_waits_and_sigprof_alone() {
    let code = r#"
        static volatile int ticks, strays;
        static void on_tick(int signal, siginfo_t *info, void *context) {
            *(info->si_code == SI_TIMER ? &strays : &ticks) += 1;
        }
        static void *run(void *turns) {
            for (long i = 0; i < (long)turns; i++) work(1000000), assert(usleep(1500) == 0 && poll(NULL, 0, 1) == 0);
            return (void *)work(1);
        }
        static void on_a_thread(long turns) {
            pthread_t thread;
            pthread_create(&thread, NULL, run, (void *)turns);
            pthread_join(thread, NULL);
        }
        int main(void) {
            sigaction(SIGPROF, &(struct sigaction){.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO}, NULL);
            work(1);
            for (int i = 0; i < 50; i++) on_a_thread(0);
            on_a_thread(100);
            assert(usleep(20000) == 0);
            raise(SIGPROF);
            printf("%d %d\n", ticks, strays);
            char command[100];
            sprintf(command, "test $(cat /proc/%d/timers | grep -c ID:.[0-9]) -le 1", getpid());
            return system(command) != 0;
        }"#;
    let folder = host("--profile-sample", code);
    assert_eq!(run(&folder, "./host").ok().stdout, "1 0\n");
    assert!(samples(&folder, "p") >= 10);
}

#[test]
fn a_sampled_daemon_may_reset_its_signals_and_reuse_its_descriptors() {
    let code = r#"_Bool act(long part) {
        if (part == 0) {
            for (int file = 3; file < 20; file++) close(file);
            for (int file = 3; file < 20; file++) open("own", O_RDWR | O_CREAT, 0666);
        }
        if (part == 5) for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
        return assert(usleep(5000) == 0), part < 7;
    }"#;
    let folder = program("--profile-sample=p", code);
    assert_eq!(run(&folder, "./main").ok().stdout, "done true\n");
    assert!(folder.read("own").is_empty() && samples(&folder, "p") > 0);
}
