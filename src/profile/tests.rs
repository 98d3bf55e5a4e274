//! Random profiles, written and read back.

use proptest::collection::{btree_map, btree_set, vec};
use proptest::prelude::*;

use super::infer::{Evidence, infer};
use super::layout::{Build, Layout};
use super::min_cost::Seen;
use super::probes::ProbeShape;
use super::shape::{BlockShape, FunctionShape, IndirectCall, Stop};
use super::{Kind, Profile, Sum, compare, encode_header, encode_slot, normalized};
use crate::ir::{Call, ProbeKind};

const TARGET_SETS: u32 = 2;

fn block(blocks: u32) -> impl Strategy<Value = BlockShape> {
    (any::<(u64, u64, u32, bool)>(), vec(0..blocks, 0..4), vec(any::<(u32, u32)>(), 0..3)).prop_map(
        |((hash, test, size, suspends), successors, statements)| BlockShape {
            hash,
            test,
            size,
            suspends,
            successors,
            statements,
        },
    )
}

fn stops(blocks: u32) -> impl Strategy<Value = Vec<Stop>> {
    btree_map(0..blocks, (btree_set(0..3u32, 0..3), 0..4u32), 0..3).prop_map(|stops| {
        let stop = |(block, (counted, first_after))| Stop { block, counted: Vec::from_iter(counted), first_after };
        stops.into_iter().map(stop).collect()
    })
}

fn function() -> impl Strategy<Value = FunctionShape> {
    let call = |blocks: u32| {
        (0..blocks, any::<u32>(), 0..TARGET_SETS).prop_map(|(block, ordinal, target_set)| IndirectCall {
            block,
            ordinal,
            target_set,
        })
    };
    let body = (1..8u32)
        .prop_flat_map(move |blocks| (vec(block(blocks), blocks as usize), vec(call(blocks), 0..3), stops(blocks)));
    let kind = prop::sample::select(&[ProbeKind::Trips, ProbeKind::Misses, ProbeKind::Growth, ProbeKind::Alive][..]);
    let probe =
        (0..2u32, kind, any::<u32>()).prop_map(|(ordinal, kind, line)| ProbeShape { block: 0, ordinal, kind, line });
    let path = vec((0..9u32, 0..2u32).prop_map(|(block, ordinal)| Call { caller: 0, block, ordinal }), 1..4);
    (any::<(String, u32, u32, bool, u64, u64)>(), body, vec(probe, 0..3), vec(path, 0..3)).prop_map(
        |((name, file, line, synthetic, hash, bits), (blocks, indirect_calls, stops), probes, contexts)| {
            let counted = Vec::new();
            let shape = FunctionShape {
                library_calls: Vec::new(),
                name,
                file,
                line,
                synthetic,
                hash,
                blocks,
                counted,
                indirect_calls,
                stops,
                probes,
                contexts,
            };
            FunctionShape { counted: (0..shape.arcs().count()).map(|arc| bits >> arc & 1 == 1).collect(), ..shape }
        },
    )
}

/// A layout, and slots that each hold a count of runs and then its counters.
fn file() -> impl Strategy<Value = (Layout, Vec<Vec<u64>>)> {
    let parts = (1..5u32).prop_flat_map(|count| {
        (vec(any::<String>(), 0..3), vec(function(), count as usize), vec(vec(0..count, 0..4), TARGET_SETS as usize))
    });
    parts.prop_flat_map(|(files, functions, target_sets)| {
        let builds = vec![Build { source: Some(7), functions: (0..functions.len() as u32).collect() }];
        let layout = Layout { files, functions, target_sets, builds, unreached: Vec::new() };
        let slots = vec(vec(prop_oneof![0..1000u64, 0..1u64 << 63, Just(u64::MAX)], 1 + layout.counter_count()), 1..4);
        (Just(layout), slots)
    })
}

proptest! {
    #[test]
    fn a_file_reads_back_as_the_sum_of_its_slots((layout, slots) in file()) {
        let mut bytes = encode_header(&layout);
        slots.iter().for_each(|slot| bytes.extend(encode_slot(slot[0], &slot[1..])));
        let sum = |index: usize| slots.iter().map(|slot| slot[index]).fold(0, u64::saturating_add);
        let expected = Profile { kind: Kind::Instrumented, layout, runs: sum(0), counters: (1..slots[0].len()).map(sum).collect() };
        prop_assert_eq!(Profile::decode(&bytes), Ok(expected));
    }

    /// Whatever their graphs, which need not be those of any program.
    #[test]
    fn any_profiles_can_be_merged_and_compared(files in [file(), file()], normalize: bool) {
        let profiles = files.map(|(layout, slots)| Profile { kind: Kind::Instrumented, layout, runs: 1, counters: slots[0][1..].into() });
        let (weights, works) = ([1.0, 2.5], profiles.each_ref().map(|profile| profile.summary().work()));
        let factors = if normalize { normalized(&weights, &works) } else { weights.into() };
        let mut sum = Sum::default();
        profiles.iter().zip(factors).for_each(|(profile, factor)| sum.add(profile, factor));
        let merged = sum.finish();
        let saturated = merged.counters.iter().map(|&count| if count < 1 << 63 { count } else { u64::MAX }).collect();
        prop_assert_eq!(Profile::decode(&merged.encode()).unwrap(), Profile { counters: saturated, ..merged.clone() });
        // A real function's entry is counted. One that is a difference of saturated counters may shrink.
        let entries = |profile: &Profile| -> u128 {
            profile.functions().filter(|it| it.shape.counted[0]).map(|it| u128::from(it.entry)).sum()
        };
        prop_assert!(entries(&merged) >= entries(&profiles[0]).min(u64::MAX.into()));
        let [there, back] = [[&profiles[0], &merged], [&merged, &profiles[0]]].map(|pair| compare(pair).overlap);
        prop_assert!((0.0..=1.0).contains(&there) && (0.0..=1.0).contains(&back));
    }

    #[test]
    fn inferred_counts_add_up(shape in function(), seen in vec(prop::option::of((0..1u64 << 40, 1..100u32)), 8)) {
        let blocks = seen[..shape.blocks.len()].iter().map(|seen| seen.map(|(count, weight)| Seen::new(count, weight)));
        let arcs = infer(&shape, &Evidence { blocks: blocks.collect(), ..Evidence::none(&shape) });
        let mut leaving = vec![0; shape.blocks.len() + 1];
        shape.arcs().zip(&arcs).for_each(|(arc, count)| leaving[shape.ends(arc).0] += count);
        prop_assert_eq!(&shape.block_counts(&arcs)[..], &leaving[..shape.blocks.len()]);
    }

    #[test]
    fn any_flipped_bit_of_a_header_is_noticed((layout, slots) in file(), at: prop::sample::Index, bit in 0..8u8) {
        let mut header = encode_header(&layout);
        *at.get_mut(&mut header) ^= 1u8 << bit;
        prop_assert!(Profile::decode(&[header, encode_slot(1, &slots[0][1..])].concat()).is_err());
    }

    #[test]
    fn a_header_is_not_read_as_one_of_an_older_version((layout, slots) in file(), version in 2..5u8) {
        let mut header = encode_header(&layout);
        header[8] = version;
        prop_assert!(Profile::decode(&[header, encode_slot(1, &slots[0][1..])].concat()).is_err());
    }
}

/// The checksum is put right each time, so the change reaches the reader and then flow inference.
#[test]
fn a_changed_byte_of_a_sampled_profile_is_refused_or_harmless() {
    let good = include_bytes!("../../tests/fixtures/profile-v2-samples.kprof");
    let size = u64::from_le_bytes(*good[16..].first_chunk().unwrap()) as usize;
    let (mut refused, mut read) = (0, 0);
    for (at, byte) in (32..size).flat_map(|at| [0, 1, 3, 127].map(|byte| (at, byte))) {
        let mut bytes = good.to_vec();
        bytes[at] = byte;
        let checksum = xxhash_rust::xxh3::xxh3_64(&bytes[32..size]);
        bytes[24..32].copy_from_slice(&checksum.to_le_bytes());
        match Profile::decode(&bytes) {
            Ok(profile) => read += usize::from(profile.summary().work() > 0.0),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 100 && read > 100, "{refused} were refused, and {read} read");
}

#[test]
fn a_saved_header_is_written_again_as_the_same_bytes() {
    let saved = include_bytes!("../../tests/fixtures/upgrade/v5.kprof");
    let layout = Profile::decode(saved).unwrap().layout;
    assert!(layout.functions.iter().any(|it| !it.stops.is_empty()) && !layout.target_sets.is_empty());
    assert!(layout.functions.iter().any(|it| !it.probes.is_empty() && !it.contexts.is_empty()));
    assert!(saved.starts_with(&encode_header(&layout)));
}
