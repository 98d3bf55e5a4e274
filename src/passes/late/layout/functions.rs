//! Orders functions by call affinity (Ottoni and Maher's C3), so that hot code shares pages and cache lines.

use cranelift_entity::SecondaryMap;

use crate::analysis::function_size;
use crate::decide::Hotness;
use crate::ir::{Func, Module};

/// A cluster stops growing at this many instructions, which is about 64 KiB.
const MAX_CLUSTER_SIZE: f64 = 16_384.0;
/// A callee does not join a caller whose cluster would become this many times less dense.
const MAX_DILUTION: f64 = 8.0;

#[derive(Clone, Default)]
struct Cluster {
    members: Vec<Func>,
    heat: f64,
    size: f64,
}

impl Cluster {
    fn density(&self) -> f64 {
        self.heat / self.size
    }
}

/// Each function follows its heaviest caller, the densest clusters come first, and those optimized for size last.
pub fn function_order(module: &Module) -> Vec<Func> {
    let (small, mut fast): (Vec<Func>, Vec<Func>) =
        module.defined().map(|(func, _)| func).partition(|&func| module.functions[func].attributes.small);
    let mut clusters: SecondaryMap<Func, Cluster> = SecondaryMap::new();
    let mut cluster_of: SecondaryMap<Func, Option<Func>> = SecondaryMap::new();
    let mut heaviest_caller: SecondaryMap<Func, (f64, Option<Func>)> = SecondaryMap::new();
    for &func in &fast {
        let function = &module.functions[func];
        let size = f64::from(1 + function_size(function));
        clusters[func] = Cluster { members: vec![func], heat: Hotness::peak_count(function), size };
        cluster_of[func] = Some(func);
        let counts = function.block_counts();
        for (block, data) in &function.blocks {
            for callee in data.named_callees() {
                if callee != func && counts[block] > heaviest_caller[callee].0 {
                    heaviest_caller[callee] = (counts[block], Some(func));
                }
            }
        }
    }
    fast.sort_by(|&a, &b| clusters[b].heat.total_cmp(&clusters[a].heat));
    for &func in &fast {
        let Some(host) = heaviest_caller[func].1.and_then(|caller| cluster_of[caller]).filter(|&host| host != func)
        else {
            continue;
        };
        let (heat, size) = (clusters[host].heat + clusters[func].heat, clusters[host].size + clusters[func].size);
        if size <= MAX_CLUSTER_SIZE && MAX_DILUTION * heat / size >= clusters[host].density() {
            let joining = std::mem::take(&mut clusters[func]).members;
            joining.iter().for_each(|&member| cluster_of[member] = Some(host));
            let cluster = &mut clusters[host];
            cluster.members.extend(joining);
            (cluster.heat, cluster.size) = (heat, size);
        }
    }
    fast.retain(|&func| !clusters[func].members.is_empty());
    fast.sort_by(|&a, &b| clusters[b].density().total_cmp(&clusters[a].density()));
    fast.iter().flat_map(|&func| clusters[func].members.iter().copied()).chain(small).collect()
}
