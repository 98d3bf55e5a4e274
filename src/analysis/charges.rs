//! Charges each function of the library to the user's lines that lead to it.
//!
//! As in gprof (Graham, Kessler and McKusick, 1982), a function's cost is shared among its callers by their counts of calls, and
//! the functions of a cycle count as one. That is exact only if all calls cost the same.

use std::collections::BTreeMap;

use super::Components;

/// A call or a start of a function of the library. Functions are numbered from 0.
pub struct LibraryCall<Line> {
    pub caller: Caller<Line>,
    pub callee: usize,
    pub count: f64,
}

pub enum Caller<Line> {
    User(Line),
    Library(usize),
}

/// For each function, the share of its cost that each line bears. What only a function value leads to has none.
pub fn charges<Line: Ord + Copy>(functions: usize, calls: &[LibraryCall<Line>]) -> Vec<BTreeMap<Line, f64>> {
    let (mut incoming, mut callers) = (vec![Vec::new(); functions], vec![Vec::new(); functions]);
    for call in calls {
        incoming[call.callee].push(call);
        if let Caller::Library(caller) = call.caller {
            callers[call.callee].push(caller);
        }
    }
    let (cycles, mut shares) = (Components::new(&callers), vec![BTreeMap::<Line, f64>::new(); functions]);
    for members in &cycles.members {
        let is_outer = |call: &&&LibraryCall<Line>| !matches!(call.caller, Caller::Library(it) if cycles.share_cycle(it, members[0]));
        let outer = Vec::from_iter(members.iter().flat_map(|&member| &incoming[member]).filter(is_outer));
        // A function that never ran still belongs to the lines that could call it.
        let weight = |call: &LibraryCall<Line>| call.count.max(1e-30);
        let (total, mut own) = (outer.iter().map(|call| weight(call)).sum::<f64>(), BTreeMap::new());
        for call in outer {
            let mut add = |line, share: f64| *own.entry(line).or_default() += share * weight(call) / total;
            match call.caller {
                Caller::User(line) => add(line, 1.0),
                Caller::Library(caller) => shares[caller].iter().for_each(|(&line, &share)| add(line, share)),
            }
        }
        members.iter().for_each(|&member| shares[member] = own.clone());
    }
    shares
}

#[test]
fn a_cycle_is_shared_out_as_one_by_the_calls_into_it() {
    let call = |caller, callee, count| LibraryCall { caller, callee, count };
    let (user, library) = (Caller::User, Caller::Library);
    let calls = [
        call(user(10), 0, 3.0),
        call(user(20), 1, 1.0),
        call(library(0), 1, 99.0),
        call(library(1), 0, 99.0),
        call(library(1), 2, 4.0),
        call(user(30), 2, 4.0),
    ];
    let shares = charges(4, &calls);
    assert_eq!(shares[1], BTreeMap::from([(10, 0.75), (20, 0.25)]));
    assert_eq!(shares[2], BTreeMap::from([(10, 0.375), (20, 0.125), (30, 0.5)]));
    assert!(shares[3].is_empty());
}
