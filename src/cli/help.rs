//! The examples in `--help`, and `kelvin completions` and `kelvin man`.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use clap::{Args, Command};
use clap_complete::Shell;
use clap_mangen::roff::{Roff, bold, roman};

use super::output;
use crate::driver::{self, Error, Kind, Output, files};

/// What each example does, and its command line. It appears in the help of the subcommand that it starts with, and the
/// first few also in that of `kelvin` itself.
const EXAMPLES: &[(&str, &str)] = &[
    ("Run a program with two arguments", "run app.kel -- input.txt 10"),
    ("Train on a small input, rebuild, and time on a large one", "pgo app.kel --train small.txt -- large.txt"),
    ("Ask why a call on line 12 was or was not inlined", "explain app.kel --profile-use app.kprof --line 12"),
    ("See what is hot", "profile show app.kprof"),
    ("Count instructions, which do not vary from run to run as times do", "run app.kel --interpret --count"),
    ("Build with counters; each run then adds to counting.kprof", "build app.kel --profile-generate -o counting"),
    ("Build with that profile", "build app.kel --profile-use counting.kprof"),
    ("Take samples instead of counts; each run then adds to app.kprof", "build app.kel --profile-sample"),
    ("Build for gdb or perf", "build app.kel -g"),
    ("Call a C file, and the library that it needs", "build app.kel --link side.c -lz"),
    ("Read the machine code", "build app.kel --emit asm"),
    ("Build for another machine", "build app.kel --target aarch64-unknown-linux-gnu"),
    ("Check a program and all that it imports", "check app.kel"),
    ("Run the tests of a program and its imports, and list the lines that they miss", "test app.kel --all --coverage"),
    ("Run some tests, and add their counts to app.kprof", "test app.kel --filter parse --profile-generate"),
    ("Format every source file here", "fmt ."),
    ("Fail if one is not formatted", "fmt --check src"),
    ("What an editor starts", "lsp"),
    ("Train on the program's tests", "pgo app.kel --train-tests"),
    ("Train on two inputs, and skip the timing", "pgo app.kel --train a.txt --train 'b.txt 10' --no-compare"),
    ("See each coroutine's frame", "explain app.kel --pass split"),
    ("Also write a page of what the profile did, as app.html", "pgo app.kel --report"),
    ("See the profile, the decisions and the code in app.html", "report app.kel --profile-use app.kprof"),
    ("See how much of a profile has survived an edit", "profile check app.kel app.kprof"),
    ("See where the time goes, and draw it in app.html", "profile time app.kel --report -- large.txt"),
    ("See what one function allocates", "profile alloc app.kel --function parse -- large.txt"),
    ("Fail if a kept profile has gone stale", "profile diff app.kprof new.kprof --min-overlap 80"),
    ("Train by a script, which runs $KELVIN_PROGRAM", "pgo app.kel --train-script ./train.sh"),
    ("Give a short run and a long one equal weight", "profile merge short.kprof long.kprof --normalize -o both.kprof"),
    ("Compare training with real use", "profile diff training.kprof real.kprof"),
    ("See what two passes make of some IR", "opt app.kir --passes fold,dce"),
    ("List the passes and their knobs", "opt --list"),
    ("Run a pass of your own after the last of Kelvin's", "run app.kel --plugin 'end=python3 pass.py'"),
    ("Score an answer", "grade layout --with 'python3 layout.py'"),
    ("See what it is given in the first case", "grade layout --case 1 | kelvin opt -"),
    ("Grade a folder of students' folders", "grade layout --with ./run --class handed-in --seed 4711 > layout.csv"),
    ("Time the benchmarks against their C++ twins", "bench samples/bench --peer clang++"),
    (
        "Fail if a build runs more instructions than when they were saved",
        "bench suite --builds O2 --baseline saved.json",
    ),
    ("For bash", "completions bash > ~/.local/share/bash-completion/completions/kelvin"),
    ("For fish", "completions fish > ~/.config/fish/completions/kelvin.fish"),
    ("Read the first page", "man | man -l -"),
    ("Install all the pages", "man -o ~/.local/share/man/man1"),
];

const OVERVIEW_EXAMPLES: usize = 4;

/// The examples for a subcommand, or for `kelvin` itself.
fn examples(name: &str) -> Vec<(&'static str, &'static str)> {
    match name {
        "kelvin" => EXAMPLES[..OVERVIEW_EXAMPLES].to_vec(),
        _ => EXAMPLES.iter().copied().filter(|(_, line)| line.split(' ').next() == Some(name)).collect(),
    }
}

pub fn with_examples(kelvin: Command) -> Command {
    let add = |command: Command| {
        let heading = command.get_styles().get_header();
        let mut text = format!("{heading}Examples:{heading:#}");
        for (purpose, line) in examples(command.get_name()) {
            _ = write!(text, "\n  {purpose}\n      kelvin {line}");
        }
        command.after_help(text)
    };
    add(kelvin).mut_subcommands(add)
}

/// Print a script that teaches a shell to complete the commands and flags
#[derive(Args)]
pub struct Completions {
    /// The shell that is to read it
    shell: Shell,
}

impl Completions {
    pub fn execute(self, mut kelvin: Command) -> Result<(), Error> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut kelvin, "kelvin", &mut script);
        output::result(&String::from_utf8_lossy(&script))
    }
}

/// Print the man page, or write one for each command
#[derive(Args)]
pub struct Man {
    /// Write kelvin.1, kelvin-run.1 and the rest into this folder
    #[arg(short, value_name = "DIR")]
    output: Option<PathBuf>,
}

impl Man {
    pub fn execute(self, kelvin: Command) -> Result<(), Error> {
        let mut kelvin = kelvin.disable_help_subcommand(true);
        kelvin.build();
        let Some(folder) = self.output.filter(|folder| folder.as_os_str() != "-") else {
            return output::result(&man_page(&kelvin));
        };
        files::make_folder(&folder)?;
        let pages = man_pages(&kelvin, &folder);
        driver::guard(pages.iter().map(|(output, _)| output), &[])?;
        pages.iter().try_for_each(|(output, page)| output.write(page.as_bytes()))
    }
}

fn man_pages(command: &Command, folder: &Path) -> Vec<(Output, String)> {
    let name = command.get_display_name().unwrap_or(command.get_name());
    let own = (Output::chosen(folder.join(format!("{name}.1")), Kind::ManPage), man_page(command));
    [own].into_iter().chain(command.get_subcommands().flat_map(|it| man_pages(it, folder))).collect()
}

fn man_page(command: &Command) -> String {
    let mut page = Vec::new();
    // The examples get a section of their own, where clap_mangen would file them under "EXTRA".
    let man = clap_mangen::Man::new(command.clone().after_help(None::<&str>));
    man.source(concat!("kelvin ", env!("CARGO_PKG_VERSION"))).render(&mut page).expect("a vector takes any write");
    let mut section = Roff::new();
    for (index, (purpose, line)) in examples(command.get_name()).into_iter().enumerate() {
        if index == 0 {
            section.control("SH", ["EXAMPLES"]);
        }
        section.control("TP", []).text([bold(format!("kelvin {line}"))]).text([roman(purpose)]);
    }
    String::from_utf8_lossy(&page).into_owned() + &section.to_roff()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::definition;

    #[test]
    fn every_example_is_a_valid_command_line() {
        for (_, line) in EXAMPLES {
            let words = shlex::split(line).unwrap().into_iter().take_while(|word| word != ">" && word != "|");
            let parsed = definition().no_binary_name(true).try_get_matches_from(words);
            assert!(parsed.is_ok(), "`kelvin {line}`: {parsed:?}");
        }
    }

    #[test]
    fn every_subcommand_has_an_example() {
        for command in definition().get_subcommands() {
            assert!(!examples(command.get_name()).is_empty(), "`{}` has none", command.get_name());
        }
    }
}
