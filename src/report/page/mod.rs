//! The report: one HTML file that needs nothing else.
//!
//! This folder gathers the facts as JSON, whose shape `../web/data.js` declares, and the scripts in `../web` draw them.
//! They make every node themselves and parse no markup, so a user's text stays text.

mod changes;
mod counts;
mod functions;
mod overview;

use std::cell::RefCell;
use std::collections::BTreeSet;

use cranelift_entity::EntityRef;
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Value, json};

use super::slots::span_text;
use super::verdicts::{is_about_function, unnamed_subject};
use super::{Costs, Verdict, explain, verdicts};
use crate::backend::Disassembly;
use crate::decide::{Basis, Slot};
use crate::driver::{Lowered, Optimized, Options};
use crate::ir::{Func, Function, Module};
use crate::passes::{self, History, PLUGIN};
use crate::profile::Profile;

macro_rules! web_files {
    ($($name:literal),*) => { &[$(include_str!(concat!("../web/", $name))),*] };
}

const TEMPLATE: &str = include_str!("../web/page.html");
const STYLES: &[&str] = web_files!["base.css", "listing.css", "views.css"];
/// Each after those whose constants it needs as it loads.
const SCRIPTS: &[&str] = web_files![
    "data.js",
    "dom.js",
    "listing.js",
    "place.js",
    "route.js",
    "widgets.js",
    "syntax.js",
    "layout.js",
    "graph.js",
    "history.js",
    "health.js",
    "histogram.js",
    "calls.js",
    "overview.js",
    "source.js",
    "decisions.js",
    "changes.js",
    "frames.js",
    "flame.js",
    "code.js",
    "flow.js",
    "stages.js",
    "pipeline.js",
    "finder.js",
    "main.js"
];

/// One compilation, and all that went into it.
pub struct Page<'a> {
    pub lowered: &'a Lowered,
    pub profiles: &'a [Profile],
    pub options: &'a Options,
    /// The level and the target, in words.
    pub build: String,
    pub optimized: &'a Optimized,
    /// The same build without the profile, if there is one.
    pub baseline: Option<&'a Optimized>,
    pub history: &'a History,
    pub code: &'a [Disassembly],
    /// Of a run of this build.
    pub costs: Option<&'a Costs<'a>>,
}

impl Page<'_> {
    pub fn html(&self) -> String {
        let script: String = SCRIPTS.iter().map(|module| without_imports(module)).collect();
        let frame = TEMPLATE.replacen("/*STYLE*/", &STYLES.concat(), 1).replacen("/*SCRIPT*/", &script, 1);
        let data = serde_json::to_string(self).expect("every key is a string");
        // Inside a script element only `<` means anything to HTML, and in JSON it can only be in a string.
        frame.replacen("\"DATA\"", &data.replace('<', "\\u003c"), 1)
    }
}

impl Serialize for Page<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (mut facts, mut places) = (serializer.serialize_map(None)?, functions::Places::new(self));
        let (files, hottest_lines) = counts::describe(self);
        let passes = passes::all().map(|pass| json!({"name": pass.name, "family": pass.family, "about": pass.about}));
        let plugins = self.options.passes.plugins.iter().map(|it| format!("`{}` after `{}`", it.name, it.stage));
        let about = format!("Run {}", Vec::from_iter(plugins).join(", then "));
        let passes = passes.chain([json!({"name": PLUGIN, "family": PLUGIN, "about": about})]);
        facts.serialize_entry("build", &self.build)?;
        facts.serialize_entry("profile", &overview::profile(self))?;
        facts.serialize_entry("calls", &overview::calls(self))?;
        facts.serialize_entry("passes", &Stream::of(passes))?;
        facts.serialize_entry("files", &files)?;
        facts.serialize_entry("hottestLines", &hottest_lines)?;
        let verdicts = verdicts(self.optimized);
        facts.serialize_entry("verdicts", &Stream::of(verdicts.iter().map(verdict)))?;
        facts.serialize_entry("changes", &self.baseline.map(|it| changes::describe(self.optimized, verdicts, it)))?;
        facts.serialize_entry("functions", &Stream::of(functions::describe(self, &mut places)))?;
        facts.serialize_entry("places", &places.table)?;
        facts.serialize_entry("flame", &self.costs.map(|costs| costs.flame(&self.optimized.module)))?;
        facts.end()
    }
}

/// A list whose items are made as they are written, since a `Value` takes many times the room of its text.
struct Stream<Items>(RefCell<Items>);

impl<Items> Stream<Items> {
    fn of(items: Items) -> Self {
        Stream(RefCell::new(items))
    }
}

impl<Items: Iterator<Item = Value>> Serialize for Stream<Items> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(&mut *self.0.borrow_mut())
    }
}

/// Unlike `json!`, this does not copy the values.
fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    fields.into_iter().collect()
}

/// The functions whose counts are shown. An estimate cannot be compared with a measurement, so beside one it is left out.
fn shown(module: &Module) -> impl Iterator<Item = (Func, &Function)> {
    let is_measured = module.defined().any(|(_, function)| function.measured);
    module.defined().filter(move |(_, function)| function.measured == is_measured)
}

/// A count, in few digits.
fn number(count: f64) -> Value {
    let hundredths = (count * 100.0).round();
    if count < 10.0 && hundredths % 100.0 != 0.0 { json!(hundredths / 100.0) } else { json!(count.round() as u64) }
}

/// The scripts are modules that share no top-level name, so that without their imports they join into one.
fn without_imports(module: &str) -> &str {
    module.rsplit_once(".js\";\n").map_or(module, |(_, rest)| rest)
}

fn verdict(verdict: &Verdict) -> Value {
    let decision = &verdict.decision;
    let slot = |slot: &Slot| {
        let children: Vec<usize> = slot.children.iter().map(|child| child.index()).collect();
        let holds: Value =
            slot.holds.iter().map(|held| json!({"name": held.name, "span": span_text(verdict, held)})).collect();
        let suspends: BTreeSet<_> = slot.suspends().collect();
        let suspends: Value = suspends.iter().map(|(file, line)| json!({"file": file.index(), "line": line})).collect();
        json!({"offset": slot.offset, "bytes": slot.bytes, "holds": holds, "suspends": suspends, "children": children})
    };
    json!({
        "pass": decision.pass,
        "file": decision.pos.file.index(),
        "line": decision.pos.line,
        "column": decision.pos.column,
        "func": decision.func.index(),
        "writtenIn": verdict.function,
        "unnamed": unnamed_subject(decision),
        "subject": verdict.callee.as_ref().or(is_about_function(decision.pass).then_some(&verdict.function)),
        "isAboutFunction": is_about_function(decision.pass),
        "applied": decision.applied,
        "count": verdict.count,
        "isEstimate": verdict.basis != Basis::Counted,
        "outcome": decision.outcome,
        "reason": decision.reason,
        "numbers": explain::numbers(decision).collect::<Value>(),
        "slots": decision.slots.iter().map(slot).collect::<Value>(),
    })
}
