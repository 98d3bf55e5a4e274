//! Runs machine code. Linking and starting an emulator take longer than all else that is done to a small program, so
//! many objects share one executable, whose `main` is `dispatch.c`.

use std::fs;
use std::process::Command;

use super::config::AARCH64;
use super::generate::INPUT;
use super::subject::{Behaviour, describe};
use crate::backend::Target;
use crate::driver::Toolchain;

/// An object whose symbols no other in its batch has, and the values of `KELVIN_GC_STRESS` to run it with.
pub struct Object {
    pub entry: String,
    pub bytes: Vec<u8>,
    pub stresses: Vec<u64>,
    /// What its IR did in the interpreter: what the reference did, but for the frames of tail calls.
    pub expected: Behaviour,
}

pub struct Run {
    pub behaviour: Behaviour,
    /// The file, if it wrote one.
    pub profile: Option<Vec<u8>>,
    /// The most that a collection found, unless it ended in a panic.
    pub live_bytes: Option<u64>,
}

pub fn target(is_cross: bool) -> Target {
    Target::new(is_cross.then_some(AARCH64), None).expect("the target is supported")
}

/// What this machine lacks to build and run AArch64 programs.
pub fn missing_cross_tool() -> Option<&'static str> {
    let is_missing = |tool: &&str| Command::new(tool).arg("--version").output().is_err();
    ["aarch64-linux-gnu-gcc", "qemu-aarch64"].into_iter().filter(|_| !target(true).is_host()).find(is_missing)
}

/// Each run of each object, in order.
pub fn run_all(target: &Target, objects: &[&Object]) -> Result<Vec<Run>, String> {
    let Some(first) = objects.first() else { return Ok(Vec::new()) };
    let folder = tempfile::tempdir().expect("a temporary folder can be made");
    let write = |name: &str, bytes: &[u8]| {
        fs::write(folder.path().join(name), bytes).expect("a temporary file can be written");
        folder.path().join(name)
    };
    write("runs.h", table_of_runs(objects).as_bytes());
    let mut others = vec![write("dispatch.c", include_bytes!("dispatch.c"))];
    others.extend(objects[1..].iter().map(|object| write(&format!("{}.o", object.entry), &object.bytes)));

    let (toolchain, executable) = (Toolchain::new(target, None).map_err(describe)?, folder.path().join("batch"));
    toolchain.link(&first.bytes, &others, &executable).map_err(describe)?;
    let output = loop {
        match toolchain.command(&executable).arg(INPUT).current_dir(folder.path()).output() {
            // A child of another thread may still hold the descriptor that the file was written through.
            Err(error) if error.kind() == std::io::ErrorKind::ExecutableFileBusy => std::thread::yield_now(),
            result => break result.expect("the dispatcher starts"),
        }
    };
    assert!(output.status.success(), "the dispatcher failed: {output:?}");

    let collect = |(index, status): (usize, &str)| {
        let read = |ending: &str| fs::read(folder.path().join(format!("{index}.{ending}"))).ok();
        let [stdout, stderr, live] =
            ["out", "err", "live"].map(|ending| read(ending).expect("each run leaves its output"));
        let status = status.parse().expect("a status is a number");
        let live_bytes = String::from_utf8_lossy(&live).parse().ok();
        Run { behaviour: Behaviour { stdout, stderr, status }, profile: read("kprof"), live_bytes }
    };
    Ok(String::from_utf8_lossy(&output.stdout).lines().enumerate().map(collect).collect())
}

fn table_of_runs(objects: &[&Object]) -> String {
    let (mut declarations, mut rows) = (String::new(), String::new());
    for Object { entry, stresses, .. } in objects {
        declarations += &format!("int {entry}(int, char **);\n");
        rows.extend(stresses.iter().map(|stress| format!("{{{entry}, \"{stress}\"}},\n")));
    }
    format!("{declarations}static const struct run runs[] = {{\n{rows}{{0}}}};\n")
}
