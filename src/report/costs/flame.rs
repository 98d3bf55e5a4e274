//! Costs as the tree of a flame graph (Gregg, 2016), in the shape that `../web/data.js` declares.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::Costs;
use crate::backend::Recording;
use crate::ir::Module;

/// A box with a smaller share is left out, which bounds the page.
const LEAST_SHARE: f64 = 0.0002;

#[derive(Default)]
struct Node<'a> {
    amount: u64,
    /// The amount at each of its function's lines.
    lines: BTreeMap<(&'a str, u32), u64>,
    children: BTreeMap<&'a str, usize>,
}

impl Costs<'_> {
    pub fn flame(&self, module: &Module) -> Value {
        let mut nodes = vec![Node::default()];
        for (frames, amounts) in &self.stacks {
            let (mut at, amount) = (0, amounts[self.measure()]);
            nodes[0].amount += amount;
            for frame in frames.iter().rev() {
                let next = nodes.len();
                at = *nodes[at].children.entry(frame.function).or_insert(next);
                nodes.resize_with(next.max(at + 1), Node::default);
                nodes[at].amount += amount;
                *nodes[at].lines.entry((frame.file, frame.line)).or_default() += amount;
            }
        }
        let (mut boxes, mut pending) = (Vec::new(), vec![("all", 0, 0, 0)]);
        while let Some((name, at, depth, start)) = pending.pop() {
            let (path, line) = nodes[at].lines.iter().max_by_key(|it| it.1).map_or(("", 0), |it| *it.0);
            let file = module.decls.files.values().position(|file| file.path == path);
            boxes.push(json!({"name": name, "depth": depth, "start": start, "amount": nodes[at].amount, "file": file, "line": line}));
            let mut next = start;
            for (&name, &child) in &nodes[at].children {
                let is_wide = nodes[child].amount as f64 >= LEAST_SHARE * nodes[0].amount as f64;
                pending.extend(is_wide.then_some((name, child, depth + 1, next)));
                next += nodes[child].amount;
            }
        }
        let (title, unit) = if self.recording == Recording::Time { ("Time", "ms") } else { ("Allocations", "bytes") };
        json!({"title": title, "unit": unit, "about": self.heading(), "boxes": boxes})
    }
}
