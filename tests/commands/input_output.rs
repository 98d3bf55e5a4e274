//! A program's streams and files when they are slow, interrupted or failing, natively and in the interpreter.

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::common::{Folder, KELVIN, has_tools};
use crate::guest::hosted;

const WAYS: [&str; 2] = ["./main", "kelvin run main.kel --interpret --"];

fn built(source: &str) -> Folder {
    let folder = Folder::with(source);
    folder.kelvin("build main.kel").ok();
    folder
}

/// One of the `WAYS`, after some other words.
fn command(folder: &Folder, before: &str, way: &str) -> Command {
    let mut command = folder.command("env");
    command
        .args(before.split_whitespace())
        .args(way.split(' ').map(|word| if word == "kelvin" { KELVIN } else { word }));
    command
}

const ECHO: &str = "while let line = read_line() { println(line.len(), \" \", line); }";

/// Sends lines in pieces and reads the answers slowly, so that both streams keep running dry and full.
fn assert_echoes(mut command: Command, is_blocking: bool) {
    let ((mut input, their_input), (mut output, their_output)) =
        (UnixStream::pair().unwrap(), std::io::pipe().unwrap());
    their_input.set_nonblocking(!is_blocking).unwrap();
    // SAFETY: it only sets a flag of an open descriptor.
    unsafe { libc::fcntl(their_output.as_raw_fd(), libc::F_SETFL, if is_blocking { 0 } else { libc::O_NONBLOCK }) };
    let mut child = command.stdin(OwnedFd::from(their_input)).stdout(their_output).spawn().unwrap();
    drop(command);
    let lines: Vec<String> = (0..3000).map(|n| "x".repeat(if n % 500 == 0 { 100_000 } else { n % 90 })).collect();
    let (sent, pause) = (lines.join("\n"), || std::thread::sleep(Duration::from_millis(5)));
    let sender = std::thread::spawn(move || {
        for piece in sent.as_bytes().chunks(30_001) {
            input.write_all(piece).unwrap();
            pause();
        }
    });
    let mut answer = Vec::new();
    while (&mut output).take(10_000).read_to_end(&mut answer).unwrap() > 0 {
        pause();
    }
    sender.join().unwrap();
    let expected: String = lines.iter().map(|line| format!("{} {line}\n", line.len())).collect();
    assert!(child.wait().unwrap().success() && answer == expected.as_bytes(), "{} bytes came", answer.len());
}

#[test]
fn streams_that_do_not_block_lose_nothing() {
    let folder = built(&format!("fn main() {{ {ECHO} }}"));
    WAYS.iter().for_each(|way| assert_echoes(command(&folder, "", way), false));
}

#[test]
fn a_hosts_signals_cut_neither_input_nor_output() {
    let folder = hosted(
        &format!("export fn echo() {{ {ECHO} }}"),
        "void echo(void);
         static void on_tick(int signal) {}
         int main(int argc, char **argv) {
             if (argc > 1) setvbuf(stdout, NULL, *argv[1] == 'l' ? _IOLBF : _IONBF, 0);
             sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_tick}, NULL);
             setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
             echo();
         }",
    );
    for way in ["./host", "./host lines", "./host unbuffered"] {
        assert_echoes(command(&folder, "", way), true);
    }
}

#[test]
fn input_that_cannot_be_read_is_an_error() {
    let folder = built("fn main() { println(\"before\"); println(read_line()); }");
    for (way, input) in WAYS.iter().flat_map(|way| [(way, "<."), (way, "0>/dev/null")]) {
        assert_eq!(folder.shell(&format!("{way} {input}")).fails(1, "cannot read standard input").stdout, "before\n");
    }
}

/// What a program prints up to a `!`, though it then spins for ever.
fn passed_on(body: &str, before: &str, way: &str) -> String {
    let folder = built(&format!("fn main() {{ {body} while true {{}} }}"));
    let (ours, theirs) = UnixStream::pair().unwrap();
    let mut child = command(&folder, before, way).stdout(OwnedFd::from(theirs)).stderr(Stdio::null()).spawn().unwrap();
    ours.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    let mut said = Vec::new();
    let read = BufReader::new(ours).read_until(b'!', &mut said);
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_ne!(read.map_err(|error| error.kind()), Err(ErrorKind::WouldBlock), "{body} {before} {way}");
    String::from_utf8(said).unwrap()
}

#[test]
fn output_is_passed_on_when_the_program_or_stdbuf_asks() {
    for way in WAYS {
        assert_eq!(passed_on("print(1, \"!\"); flush();", "", way), "1!");
        if has_tools(&["stdbuf"], "buffering by lines") {
            assert_eq!(passed_on("println(1, \"!\");", "stdbuf -oL", way), "1!");
            assert_eq!(passed_on("print(1, \"!\");", "stdbuf -o0", way), "1!");
        }
    }
    let own = "fn flush(n: int) -> int { return n; } fn main() { println(flush(3)); }";
    assert_eq!(Folder::with(own).kelvin("run main.kel").ok().stdout, "3\n");
}

/// Writes as many `n`s as its second argument says.
const WRITER: &str = "fn main() {
    print(\"<\");
    println(write_file(args()[0], from_bytes(['n'; parse_int(args()[1])!])), \">\");
}";

const FILES: &str = "rm -rf d; mkdir d; cd d; for name in plain linked target; do seq 1000 >$name; done
    ln linked other; ln -s target link; ln -s absent dangling; chmod 640 plain; cd ..";

#[test]
fn a_failed_write_leaves_every_file_as_it_was() {
    let folder = built(WRITER);
    let listing = "ls -A d; cat d/plain d/linked d/target";
    let before = folder.shell(&format!("{FILES}; {listing}")).ok().stdout;
    for way in WAYS {
        for name in ["plain", "linked", "link", "dangling", "new"] {
            // The limit is in blocks of 512 bytes, and the old contents take 3893.
            for (limit, size) in [(8, 9000), (2, 2000)] {
                assert_eq!(folder.shell(&format!("ulimit -f {limit}; {way} d/{name} {size}")).ok().stdout, "<false>\n");
                assert_eq!(folder.shell(listing).stdout, before, "{way} {name}");
            }
        }
    }
}

/// The C library's `write` is replaced by one that takes 2000 bytes for files, fails once, and then recovers.
#[test]
fn a_write_that_fails_halfway_is_undone() {
    let folder = built(WRITER);
    folder.write(
        "fail.c",
        "#include <errno.h>\n#include <sys/syscall.h>\n#include <unistd.h>
         static long room = 2000;
         static long take(int file, size_t length) {
             if (file <= 2 || room < 0) return length;
             if (room == 0) return errno = ENOSPC, room = -1;
             return length = length < room ? length : room, room -= length, length;
         }
         ssize_t write(int file, const void *bytes, size_t length) {
             long count = take(file, length);
             return count < 0 ? -1 : syscall(SYS_write, file, bytes, count);
         }
         ssize_t pwrite64(int file, const void *bytes, size_t length, off_t at) {
             long count = take(file, length);
             return count < 0 ? -1 : syscall(SYS_pwrite64, file, bytes, count, at);
         }",
    );
    let listing = "ls -A d; cat d/linked d/target";
    let before = folder.shell(&format!("cc -shared -fPIC fail.c -o fail.so; {FILES}; {listing}")).ok().stdout;
    for way in WAYS {
        for (name, size) in
            ["linked", "link", "dangling", "new"].iter().flat_map(|it| [3000, 5000, 9000].map(|n| (it, n)))
        {
            assert_eq!(folder.shell(&format!("LD_PRELOAD=./fail.so {way} d/{name} {size}")).ok().stdout, "<false>\n");
            assert_eq!(folder.shell(listing).stdout, before, "{way} {name} {size}");
        }
    }
}

#[test]
fn a_write_goes_through_links_pipes_and_devices() {
    let folder = built(WRITER);
    for (way, size) in WAYS.iter().flat_map(|way| [0, 3, 5000].map(|size| (way, size))) {
        let (ns, run) = ("n".repeat(size), |line: String| folder.shell(&line).ok().stdout);
        let names = "plain linked link dangling new";
        assert_eq!(run(format!("{FILES}; for it in {names}; do {way} d/$it {size}; done")), "<true>\n".repeat(5));
        for name in ["plain", "other", "target", "absent", "new"] {
            assert_eq!(folder.text(&format!("d/{name}")), ns, "{way} {name}");
        }
        assert_eq!(folder.names("d"), ["absent", "dangling", "link", "linked", "new", "other", "plain", "target"]);
        assert!(
            folder.path("d/link").is_symlink() && folder.path("d/plain").metadata().unwrap().mode() & 0o777 == 0o640
        );
        assert_eq!(run(format!("mkfifo d/pipe; {way} d/pipe {size} >/dev/null & cat d/pipe; wait")), ns);
        assert_eq!(run(format!("exec 3>d/open; {way} /dev/fd/3 {size} >/dev/null; cat /dev/fd/3")), ns);
        assert_eq!(run(format!("{way} /dev/stdout {size}")), format!("<{ns}true>\n"));
        assert_eq!(
            run(format!("echo old >log; {way} /dev/stdout {size} >>log; cat log")),
            format!("old\n<{ns}true>\n")
        );
        assert_eq!(run(format!("{way} /dev/null 3; {way} /dev/full 3; {way} d 3")), "<true>\n<false>\n<false>\n");
    }
}

#[test]
fn a_write_heeds_the_files_permissions_and_not_the_folders() {
    // SAFETY: it has no arguments and cannot fail.
    let is_root = unsafe { libc::geteuid() } == 0;
    if is_root && !has_tools(&["setpriv"], "writing without root's powers") {
        return;
    }
    let (folder, plainly) = (built(WRITER), if is_root { "setpriv --bounding-set=-all --inh-caps=-all" } else { "" });
    for way in WAYS {
        let ran = folder.shell(&format!(
            "{FILES}; chmod 444 d/target; {plainly} {way} d/target 3; chmod 555 d
             {plainly} {way} d/plain 3; {plainly} {way} d/new 3; chmod 755 d; cat d/plain; wc -l <d/target"
        ));
        assert_eq!(ran.ok().stdout, "<false>\n<true>\n<false>\nnnn1000\n");
    }
}

#[test]
fn a_pipe_is_read_whole_under_constant_collection() {
    let folder = built("fn main() { print(read_file(\"/dev/stdin\")!); }");
    folder.shell("seq 100000 >numbers; cat numbers | KELVIN_GC_STRESS=1 ./main | cmp - numbers").ok();
}

#[test]
fn one_huge_line_or_string_leaves_no_huge_buffer() {
    let folder = Folder::with(
        "extern fn bytes_from_malloc() -> int;
         fn main() { let line = read_line()!; println(str(line, 1).len(), \" \", bytes_from_malloc() < 1_000_000); }",
    );
    folder.write(
        "side.c",
        "#include <malloc.h>\nlong bytes_from_malloc(void) { return mallinfo2().uordblks + mallinfo2().hblkhd; }",
    );
    let ran = folder.shell("head -c 20000000 /dev/zero | kelvin run main.kel --link side.c");
    assert_eq!(ran.ok().stdout, "20000001 true\n");
}

/// Rust's own parser is the judge. The numbers lie on both sides of each limit of the short ways, and halfway between floats.
#[test]
fn parse_float_rounds_correctly() {
    let mut texts = vec!["-0".to_owned(), "0e999999999999999999999".into(), "1e-18446744073709551617".into()];
    let mut state = 1_u64;
    for turn in 0..40_000_u64 {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let halfway = ((state >> 10) | 1 << 53 | 1) << (turn % 10);
        let digits = if turn % 4 == 0 { halfway + turn / 4 % 3 - 1 } else { state >> (turn % 63) }.to_string();
        let (whole, fraction) = digits.split_at(1 + (state >> 40) as usize % digits.len());
        let exponent = match turn % 3 {
            0 => String::new(),
            1 => format!("e{}", fraction.len()),
            _ => format!("E{:+}", (state >> 50) as i64 % 71 - 35),
        };
        let (sign, point) = (["", "-", "+", " ", ""][turn as usize % 5], if fraction.is_empty() { "" } else { "." });
        texts.push(format!("{sign}{whole}{point}{fraction}{exponent}"));
    }
    let malformed = ["", "-", ".5", "1.", "1.e3", "1e", "1e+", "1.2.3", "--1", "+-1", "1 2", "0x1", "inf"];
    let folder = built("fn main() { while let line = read_line() { println(parse_float(line)); } }");
    folder.write("input", malformed.join("\n") + "\n" + &texts.join("\n"));
    let printed = folder.shell("./main <input").ok().stdout;
    let answers: Vec<&str> = printed.strip_prefix(&"nil\n".repeat(malformed.len())).unwrap().lines().collect();
    let bits = |text: &str| text.trim().parse::<f64>().unwrap().to_bits();
    assert_eq!(answers.len(), texts.len());
    texts.iter().zip(answers).for_each(|(text, answer)| assert_eq!(bits(text), bits(answer), "{text}"));
}

#[test]
fn a_short_float_is_parsed_in_few_instructions() {
    if !has_tools(&["valgrind"], "counting instructions") {
        return;
    }
    let folder = built(
        "fn main() { var sum = 0.0; for i in 0..10_000 { sum += parse_float(str(i, \".25\"))!; } println(sum); }",
    );
    let count = "valgrind --tool=callgrind --toggle-collect=kelvin_parse_float --callgrind-out-file=counts ./main";
    let ran = folder.shell(&format!("{count} && sed -n 's/^summary/instructions/p' counts >&2")).ok();
    assert!(ran.stdout == "49997500.0\n" && (100_000..1_200_000).contains(&ran.figure("instructions")), "{ran:?}");
}
