//! The `kelvin` command and the programs that it builds, used as a person or a script would.

#[path = "../common/mod.rs"]
mod common;

mod backtraces;
mod baselines;
mod bench;
mod c_interface;
mod collecting;
mod compile_time;
mod costs;
mod debugging;
mod dying;
mod ecosystem;
mod editor;
mod edits;
mod endings;
mod files;
mod flags;
mod formatting;
mod forms;
mod grading;
mod guest;
mod harm;
mod input_output;
mod knobs;
mod layers;
mod library;
mod limits;
mod machine_code;
mod memory;
mod nests;
mod objects;
mod outputs;
mod pgo;
mod plugins;
mod probes;
mod profile_tools;
mod profiles;
mod runtime;
mod samples;
mod sampling;
mod saved_ir;
mod testing;
mod text;
mod toolchain;
mod upgrades;
mod vectors;
mod warnings;

use std::path::Path;

use common::{AARCH64, Folder, has_aarch64};

const HELLO: &str = "fn main() { println(\"hello\"); }\n";

/// Prints the sum of the squares of the multiples of 3 below its argument, less the count of the other numbers.
const SQUARES: &str = "\
coro upto(n: int) yields int {
    for i in 0..n { yield i; }
}

fn square(x: int) -> int { return x * x; }

fn main() {
    var sum = 0;
    for i in upto(parse_int(args()[0])!) {
        if i % 3 == 0 {
            sum += square(i);
        } else {
            sum -= 1;
        }
    }
    println(sum);
}
";

/// How to build for a target, and to run the result here.
struct Machine {
    flags: String,
    cc: &'static str,
    emulator: &'static str,
}

/// This machine, and AArch64 if its tools are installed.
fn machines(purpose: &str) -> Vec<Machine> {
    let host = Machine { flags: String::new(), cc: "cc", emulator: "" };
    let arm =
        Machine { flags: format!("--target {AARCH64}"), cc: "aarch64-linux-gnu-gcc -static", emulator: "qemu-aarch64" };
    [host].into_iter().chain(has_aarch64(purpose).then_some(arm)).collect()
}

fn quoted(path: &Path) -> String {
    shlex::try_quote(path.to_str().unwrap()).unwrap().into()
}

impl Folder {
    fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    /// The names in a subfolder, sorted.
    fn names(&self, subfolder: &str) -> Vec<String> {
        let entries = self.path(subfolder).read_dir().unwrap();
        let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Writes a shell script that can be run. A shell writes it, since a file that this process has open for writing
    /// while another test forks cannot be run.
    fn script(&self, name: &str, body: &str) {
        self.write("script.txt", format!("#!/bin/sh\n{body}\n"));
        self.shell(&format!("cp script.txt {name} && chmod +x {name} && rm script.txt")).ok();
    }
}
