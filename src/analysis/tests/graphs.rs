//! The graph analyses against their definitions, on random graphs, many of them irreducible.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::analysis::{Crossing, CrossingMethod, rebalance};
use crate::ir::testing::parsed;
use crate::ir::{Block, Function};

const MAX_BLOCKS: usize = 16;

/// Each block has up to three edges, with counts that do not add up, to any block but the entry. With `can_leave`,
/// each also has one to a block that returns, so that no loop is endless.
fn function(can_leave: bool) -> impl Strategy<Value = Function> {
    let edges =
        |blocks| prop_oneof![1 => Just(0), 9 => 1..4usize].prop_flat_map(move |n| vec((1..blocks, 0..50u32), n));
    (2..MAX_BLOCKS).prop_flat_map(move |blocks| vec(edges(blocks), blocks)).prop_map(move |blocks| {
        let mut text = String::from("fn f(x: int) count 100 {\n");
        for (block, edges) in blocks.iter().enumerate() {
            let mut edges: Vec<String> = edges.iter().map(|(to, count)| format!("b{to} count {count}")).collect();
            edges.extend((can_leave && !edges.is_empty()).then(|| "out count 1".into()));
            let terminator = edges.split_last().map_or("return".into(), |(default, cases)| {
                let cases: String = cases.iter().enumerate().map(|(case, edge)| format!("{case}: {edge}, ")).collect();
                format!("switch x, {cases}default: {default}")
            });
            text += &format!("b{block}:\n    {terminator}\n");
        }
        let mut function = parsed(&(text + "out:\n    return\n}\n")).functions.values().next().unwrap().clone();
        function.remove_unreachable_blocks();
        function
    })
}

fn bit(block: Block) -> u32 {
    1 << block.as_u32()
}

/// The blocks that the entry reaches without entering `avoided`.
fn reached_without(function: &Function, avoided: Block) -> u32 {
    let (mut reached, mut pending) = (0, vec![function.entry()]);
    while let Some(block) = pending.pop() {
        if block != avoided && reached & bit(block) == 0 {
            reached |= bit(block);
            pending.extend(function.blocks[block].successors());
        }
    }
    reached
}

/// The textbook dataflow: for each block, the blocks whose values may have been through a suspend when it runs.
fn suspended_values(function: &Function, resumes: u32) -> Vec<u32> {
    let mut suspended = vec![0; function.blocks.len()];
    for _ in 0..=function.blocks.len() {
        for (block, data) in &function.blocks {
            let index = block.as_u32() as usize;
            suspended[index] |= if resumes & bit(block) != 0 { u32::MAX } else { 0 };
            // Running a block defines its values afresh.
            suspended[index] &= !bit(block);
            data.successors().for_each(|next| suspended[next.as_u32() as usize] |= suspended[index] & !bit(next));
        }
    }
    suspended
}

fn is_close(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-9 * a.max(b)
}

#[test]
fn many_of_the_graphs_are_irreducible() {
    let (mut runner, strategy) = (TestRunner::deterministic(), function(false));
    let graphs = (0..200).map(|_| strategy.new_tree(&mut runner).unwrap().current());
    let irreducible = graphs.filter(|function| {
        let cfg = function.cfg();
        let enters_sideways = |from, to| cfg.retreats(from, to) && reached_without(function, to) & bit(from) != 0;
        function.blocks.iter().any(|(from, data)| data.successors().any(|to| enters_sideways(from, to)))
    });
    assert!(irreducible.count() > 40);
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(2000))]

    #[test]
    fn the_cached_graph_lasts_just_until_an_edge_changes(mut function in function(false), other in function(false)) {
        let cached = function.cfg();
        prop_assert!(std::sync::Arc::ptr_eq(&cached, &function.cfg()));
        function.blocks = other.blocks.clone();
        for block in other.blocks.keys() {
            prop_assert_eq!(function.cfg().incoming(block).to_vec(), other.cfg().incoming(block).to_vec());
        }
    }

    #[test]
    fn a_block_dominates_those_that_cannot_be_reached_without_it(function in function(false)) {
        let cfg = function.cfg();
let dominators = cfg.dominators();
        for a in function.blocks.keys() {
            let reached = reached_without(&function, a);
            for b in function.blocks.keys() {
                prop_assert_eq!(dominators.dominates(a, b), reached & bit(b) == 0, "{:?} and {:?}", a, b);
            }
        }
    }

    #[test]
    fn crossing_equals_the_textbook_dataflow(function in function(false), coins: [u32; 2]) {
        let (cfg, resumes) = (function.cfg(), coins[0] & coins[1] & !1);
        let methods = [CrossingMethod::Labels, CrossingMethod::BlockOrder, CrossingMethod::ReversePostorder];
        let crossings = methods.map(|method| Crossing::by(method, &function, &cfg, |block| resumes & bit(block) != 0));
        let suspended = suspended_values(&function, resumes);
        for definition in function.blocks.keys() {
            let reached = reached_without(&function, definition);
            for used in function.blocks.keys().filter(|&used| reached & bit(used) == 0) {
                let expected = suspended[used.as_u32() as usize] & bit(definition) != 0;
                let answers = crossings.each_ref().map(|crossing| crossing.crosses(definition, used));
                prop_assert_eq!(answers, [expected; 3], "{:?} to {:?}", definition, used);
            }
        }
    }

    #[test]
    fn rebalancing_conserves_flow_and_keeps_the_odds(before in function(true)) {
        let mut after = before.clone();
        rebalance(&mut after);
        let counts = after.block_counts();
        let mut returned = 0.0;
        for (block, data) in &after.blocks {
            let (old, new) = (&before.blocks[block].terminator, &data.terminator);
            if new.edges.is_empty() {
                returned += counts[block];
                continue;
            }
            prop_assert!(is_close(counts[block], new.outflow()), "{block:?}");
            for (old_edge, new_edge) in old.edges.iter().zip(&new.edges) {
                prop_assert!(is_close(new_edge.count, counts[block] * old_edge.count / old.outflow()), "{block:?}");
            }
        }
        prop_assert!(after.entry_count == 100.0 && is_close(returned, 100.0));
    }

    #[test]
    fn endless_loops_get_finite_counts(mut function in function(false)) {
        rebalance(&mut function);
        prop_assert!(function.block_counts().values().all(|count| count.is_finite() && *count >= 0.0));
    }
}
