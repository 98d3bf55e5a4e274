//! The sample programs on bad input. `samples/README.md` shows them on good input, and the `manual` suite runs that.

use crate::common::{Folder, in_repository};
use crate::quoted;

fn built(sample: &str) -> Folder {
    let folder = Folder::new();
    folder.kelvin(&format!("build {} -O0 -o sample", quoted(&in_repository(sample)))).ok();
    folder
}

#[test]
fn the_log_summarizer_skips_what_is_no_request() {
    let folder = built("samples/logs/summarize.kel");
    assert_eq!(folder.shell("./sample").ok().stdout, "requests: 0, clients: 0, bytes: 0\n");
    folder.shell("./sample many").fails(2, "usage");
    let line = "::1 - - [03/Mar/2025:23:59:59 +0000] \"GET / HTTP/1.1\" 200 7 \"-\" \"curl\"";
    let cut_short: String = (1..line.find(" 7 ").unwrap()).map(|end| format!("{}\n", &line[..end])).collect();
    folder.write("log", format!("{cut_short}{}\n\n{line}\r\n", line.replace(":23:", ":24:")));
    let ran = folder.shell("./sample < log").succeeds_saying("line 5 is not a request\nwarning: nor are 52 more");
    assert!(ran.stdout.starts_with("requests: 1, clients: 1, bytes: 7\n"), "{ran:?}");
}

#[test]
fn the_log_summarizer_drops_no_request_in_silence() {
    let folder = built("samples/logs/summarize.kel");
    let line = "::1 - - [03/Mar/2025:23:59:59 +0000] \"GET / HTTP/1.1\" 200 7";
    folder.write("log", format!("\u{feff}{line}\r{line}\r\n  {line}\n{line} \"-\" \"App [v1]\" \"-\"\r"));
    let ran = folder.shell("./sample < log").ok();
    assert!(ran.stdout.starts_with("requests: 4, clients: 1, bytes: 28\n") && ran.stderr.is_empty(), "{ran:?}");
    for first in [&format!("{line} "), &format!("{line} \"-\" \"curl\""), &line[..20], &line[..44]] {
        folder.write("log", format!("{line}\r{first}{line}\n"));
        assert_eq!(folder.shell("./sample < log").ok().stderr, "warning: line 2 is not a request\n", "{first}");
    }
}

#[test]
fn the_interpreter_takes_any_line_end() {
    let folder = built("samples/interpreter/main.kel");
    for end in ["\n", "\r\n", "\r"] {
        folder.write("script", ["# A comment.", "print(1);", "a = 1;"].join(end));
        assert_eq!(folder.shell("./sample script").fails(1, "script:3: ").stdout, "1\n");
    }
}

#[test]
fn the_interpreter_names_the_line_of_an_error() {
    let folder = built("samples/interpreter/main.kel");
    folder.shell("./sample missing").fails(1, "cannot read missing");
    for (script, message) in [
        ("print(\"a);", "this string has no end"),
        ("let a = $;", "no token starts with the byte 36"),
        ("let 1 = 2;", "expected a name, found `1`"),
        ("if 1 {", "expected a value, found the end"),
        ("print(99999999999999999999);", "this number is too large"),
        ("a = 1;", "there is no variable `a`"),
        ("print(1 % 0);", "division by zero"),
        ("print(1 + \"a\");", "cannot apply Add to 1 and a"),
        ("3();", "cannot call 3"),
        ("fn(a) {}();", "arguments: expected 1, found 0"),
    ] {
        folder.write("script", format!("# A comment.\n{script}"));
        folder.shell("./sample script").fails(1, &format!("script:2: {message}\n"));
    }
}
