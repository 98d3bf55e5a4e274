//! The table of knobs agrees with the manual and the source, and released names keep working.

use std::collections::HashMap;
use std::fs;

use crate::HELLO;
use crate::common::{Folder, entries, in_repository, rust_files};

/// Those of release c5218ac.
const RELEASED_PASSES: &str = "\
    fold cfg gvn sroa thread dce prune tre jumps inline exits promote resumes propagate specialize fuse elide split \
    chunk unbox peel prove select between rotate strength licm carry unroll reassociate outline isolate size layout";
const RELEASED_KNOBS: &str = "\
    hot.cutoff=99 hot.estimated=6 hot.estimated-size=10000 hot.copies=16 cold.cutoff=99.9999 \
    inline.savings-multiplier=8 inline.size-allowance=20 inline.max-size=600 inline.max-size-estimated=120 \
    inline.only-call-size=60 inline.caller-growth=3000 inline.program-growth=1 inline.recursion-depth=2 \
    inline.recursive-size=200 inline.early-exit-size=10 inline.early-exit-share=0.2 stack.cycle-bytes=256 \
    promote.share=0.3 promote.total-share=0.05 promote.max-targets=3 elide.ratio=0.55 elide.per-byte=0.004 \
    elide.max-bytes=8192 elide.max-bytes-estimated=256 elide.fuse-size=400 split.analysis=labels chunk.size=8000 \
    huge.blocks=5000 tre.cold=keep-frames tre.recompute-entry=true size.instrumented-cutoff=95 \
    size.sampled-cutoff=99 size.as-sampled=false size.large-working-set=12500 size.outline=40 specialize.size=600 \
    specialize.growth=3000 unbox.fields=4 select.share=0.1 select.size=8 unroll.turns=12 unroll.size=100 \
    unroll.body-size=64 unroll.growth=1500 unroll.whole-size=320 unroll.vectors=true registers.small-loop=10 \
    registers.large-loop=8 isolate.turns=12 isolate.call-share=0.35 thread.size=12 rotate.size=16 \
    layout.cold-share=0.01";

/// The default of each knob, as `kelvin opt --list` gives it.
fn defaults() -> HashMap<String, String> {
    let list = Folder::new().kelvin("opt --list").ok().stdout;
    let settings = list.lines().filter_map(|line| line.split_whitespace().next()?.split_once('='));
    settings.map(|(name, value)| (name.into(), value.into())).collect()
}

#[test]
fn the_manual_gives_each_knob_its_true_default() {
    let (defaults, mut compared) = (defaults(), 0);
    for page in ["docs", "docs/decisions", "docs/course"].into_iter().flat_map(|folder| entries(folder, Some("md"))) {
        let text = fs::read_to_string(&page).unwrap();
        for table in text.split("\n| Knob | Default |").skip(1) {
            for row in table.lines().skip(2).take_while(|row| row.starts_with('|')) {
                let cells: Vec<&str> = row.split('|').map(|cell| cell.trim().trim_matches('`')).collect();
                let (name, quoted) = (cells[1], cells[2].replace(',', ""));
                let default = defaults.get(name).unwrap_or_else(|| panic!("{page:?} has an unknown knob `{name}`"));
                let is_same = quoted.parse::<f64>().map_or(quoted == *default, |number| default.parse() == Ok(number));
                assert!(is_same, "{page:?} says that `{name}` is {quoted}, and it is {default}");
                compared += 1;
            }
        }
    }
    assert!(compared > 50, "only {compared} knobs were found");
}

#[test]
fn every_knob_is_read() {
    let table = in_repository("src/decide/knobs.rs").canonicalize().unwrap();
    let others = rust_files(&in_repository("src")).into_iter().filter(|file| *file != table);
    let source: String = others.map(|file| fs::read_to_string(file).unwrap()).collect();
    let words: Vec<&str> = source.split(|it: char| !it.is_alphanumeric() && it != '_').collect();
    let table = fs::read_to_string(table).unwrap();
    for name in defaults().keys() {
        let field = table.split_once(&format!("\"{name}\" ")).unwrap().1.split_once(':').unwrap().0;
        assert!(words.contains(&field), "nothing reads `{name}`");
    }
}

#[test]
fn released_passes_and_knobs_still_work() {
    let folder = Folder::with(HELLO);
    let settings: String = RELEASED_KNOBS.split(' ').map(|setting| format!(" --set {setting}")).collect();
    let passes = RELEASED_PASSES.replace(' ', ",");
    for flags in [settings, format!("--disable {passes}"), format!("--print-after {passes}")] {
        assert_eq!(folder.kelvin(&format!("run main.kel --interpret {flags}")).ok().stdout, "hello\n");
    }
    folder.kelvin("build main.kel --emit ir -O0 -o main.kir").ok();
    for pass in RELEASED_PASSES.split(' ') {
        assert_eq!(folder.kelvin(&format!("opt main.kir --passes {pass} --verify --run")).ok().stdout, "hello\n");
        folder.kelvin(&format!("explain main.kel --pass {pass}")).ok();
    }
}
