//! Runs a module with a counter on every edge, which needs no cleverness and so can judge any.

use crate::ir::{self, Flow, Function, Host, Inst, InterpretError, Module, Op, Pos};

/// One run of a program.
pub struct Run {
    /// The module, with the counts of this run.
    pub module: Module,
    /// Both streams, and then the status unless it is 0.
    pub output: String,
    pub instructions: u64,
}

pub fn measure(module: &Module, input: &str, step_limit: u64) -> Result<Run, InterpretError> {
    let (mut counting, first) = (module.clone(), module.counters as usize);
    for function in counting.functions.values_mut().filter(|function| function.is_defined()) {
        add_counters(function, &mut counting.counters);
    }
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let (stdin, step_limit) = (&mut input.as_bytes(), Some(step_limit));
    let outcome =
        ir::interpret(&counting, Host { args: &[], stdin, stdout: &mut stdout, stderr: &mut stderr, step_limit })?;
    let (mut module, mut counts) = (module.clone(), outcome.counters[first..].iter().map(|&count| count as f64));
    for function in module.functions.values_mut().filter(|function| function.is_defined()) {
        take_counts(function, &mut counts);
    }
    let status = if outcome.status == 0 { String::new() } else { format!("[status {}]\n", outcome.status) };
    let output = String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned() + &status;
    Ok(Run { module, output, instructions: outcome.instructions })
}

/// One for the entry, and then one for each edge.
fn add_counters(function: &mut Function, next: &mut u32) {
    let edges =
        function.blocks.iter().flat_map(|(block, it)| (0..it.terminator.edges.len()).map(move |edge| (block, edge)));
    let mut blocks = vec![function.entry()];
    blocks.extend(Vec::from_iter(edges).into_iter().map(|(block, edge)| function.split_edge(block, edge)));
    for block in blocks {
        let count = Inst::new(Op::Count, &[function.int((*next).into()), function.int(1)], &[], Pos::NONE);
        function.blocks[block].insts.insert(0, count);
        *next += 1;
    }
}

fn take_counts(function: &mut Function, counts: &mut impl Iterator<Item = f64>) {
    (function.measured, function.entry_count) = (true, counts.next().expect("the entry has a counter"));
    let edges = function.blocks.values_mut().flat_map(|block| &mut block.terminator.edges);
    edges.zip(counts).for_each(|(edge, count)| edge.count = count);
    let entered = function.block_counts();
    for (block, data) in &mut function.blocks {
        if let Flow::Yield(suspend) | Flow::Await(_, suspend) = &mut data.terminator.flow {
            suspend.abandoned = entered[block] - data.terminator.edges[0].count;
        }
    }
}
