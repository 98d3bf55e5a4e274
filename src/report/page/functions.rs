//! Each function's stages and machine code, and the table of source positions that their rows point into.

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::{Page, number, object, shown};
use crate::backend::Disassembly;
use crate::decide::Hotness;
use crate::ir::{Func, Origins, Pos};
use crate::passes::{Edit, Role, Row, Stage};
use crate::report::work_share;

/// A row is linked to this many of the calls that it was inlined through, the innermost.
const MAX_FRAMES: usize = 32;

/// Numbers the places, since most are in many rows. A place is a position, and the place of the call that it was
/// inlined at. Number 0 is nowhere.
pub struct Places<'a> {
    origins: &'a Origins,
    numbers: FxHashMap<(Pos, usize), usize>,
    pub table: Vec<[usize; 4]>,
}

impl<'a> Places<'a> {
    pub fn new(page: &Page<'a>) -> Places<'a> {
        Places { origins: &page.optimized.module.origins, numbers: FxHashMap::default(), table: vec![[0; 4]] }
    }

    fn number(&mut self, pos: Pos) -> usize {
        let callers = self.origins.frames(pos).skip(1).take(MAX_FRAMES).map(|frame| frame.pos);
        let chain: Vec<Pos> = [pos].into_iter().chain(callers).filter(|pos| pos.is_known()).collect();
        chain.into_iter().rev().fold(0, |caller, pos| {
            *self.numbers.entry((pos, caller)).or_insert_with(|| {
                self.table.push([pos.file.index(), pos.line as usize, pos.column as usize, caller]);
                self.table.len() - 1
            })
        })
    }
}

pub fn describe(page: &Page, places: &mut Places) -> impl Iterator<Item = Value> {
    let mut code: SecondaryMap<Func, Option<&Disassembly>> = SecondaryMap::new();
    page.code.iter().for_each(|it| code[it.func] = Some(it));
    let work = written_work(page);
    let total = work.values().sum::<f64>().max(1.0);
    let functions = page.optimized.module.functions.keys();
    functions.map(move |func| function(page, func, code[func], (work[func], total), places))
}

/// Each function's work before any pass.
fn written_work(page: &Page) -> SecondaryMap<Func, f64> {
    let mut work = SecondaryMap::new();
    for (func, _) in shown(&page.history.lowered) {
        work[func] = page.history.functions.get(func).and_then(|life| life.stages.first()).map_or(0.0, |it| it.work);
    }
    work
}

fn function(
    page: &Page,
    func: Func,
    code: Option<&Disassembly>,
    (work, total): (f64, f64),
    places: &mut Places,
) -> Value {
    let written = page.history.lowered.functions.get(func).filter(|function| function.is_defined());
    let function = written.unwrap_or(&page.optimized.module.functions[func]);
    let stages = page.history.functions.get(func).map_or(&[][..], |life| &life.stages);
    object([
        ("name", function.name.as_str().into()),
        ("file", function.pos.file.index().into()),
        ("line", function.pos.line.into()),
        ("isCoroutine", function.coroutine.is_some().into()),
        ("isWritten", (written.is_some() && !function.attributes.synthetic).into()),
        ("isMeasured", function.measured.into()),
        ("entries", number(function.entry_count)),
        ("peak", number(written.map_or(0.0, Hotness::peak_count))),
        ("work", number(work)),
        ("share", work_share(work / total).into()),
        ("stages", stages.iter().map(|it| stage(it, places)).collect()),
        ("bytes", code.map_or(0, |code| code.bytes).into()),
        ("assembly", code.map_or(json!([]), |code| assembly(code, places))),
    ])
}

fn stage(stage: &Stage, places: &mut Places) -> Value {
    let edit = |edit: &Edit<Row>| match edit {
        Edit::Keep(count) => json!(count),
        Edit::Remove(count) => json!(-(*count as i64)),
        Edit::Add(added) => row(added, places),
    };
    let edits = stage.edits.iter().map(edit).collect();
    object([("pass", stage.pass.into()), ("size", stage.size.into()), ("work", number(stage.work)), ("edits", edits)])
}

fn row(row: &Row, places: &mut Places) -> Value {
    let role = match &row.role {
        Role::Inst => None,
        Role::Header(entries) => Some(json!({"entries": number(*entries)})),
        Role::Label(block) => Some(json!({"block": block.index()})),
        Role::Terminator(edges) => {
            Some(object([("edges", edges.iter().map(|&(to, count)| json!([to.index(), number(count)])).collect())]))
        }
    };
    [row.text.as_str().into(), places.number(row.pos).into()].into_iter().chain(role).collect()
}

fn assembly(code: &Disassembly, places: &mut Places) -> Value {
    code.lines.iter().map(|line| json!([line.text, places.number(line.pos), {"offset": line.offset}])).collect()
}
