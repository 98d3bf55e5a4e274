//! Random profiles, written and read back.

use proptest::collection::vec;
use proptest::prelude::*;

use super::shape::{BlockShape, FunctionShape, IndirectCall, Layout};
use super::{Kind, Profile, encode_header, encode_slot};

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

fn function() -> impl Strategy<Value = FunctionShape> {
    let call = |blocks: u32| {
        (0..blocks, any::<u32>(), 0..TARGET_SETS).prop_map(|(block, ordinal, target_set)| IndirectCall {
            block,
            ordinal,
            target_set,
        })
    };
    let body = (1..8u32).prop_flat_map(move |blocks| (vec(block(blocks), blocks as usize), vec(call(blocks), 0..3)));
    (any::<(String, u32, u32, bool, u64, u64)>(), body).prop_map(
        |((name, file, line, synthetic, hash, bits), (blocks, indirect_calls))| {
            let shape = FunctionShape { name, file, line, synthetic, hash, blocks, counted: vec![], indirect_calls };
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
        let layout = Layout { files, functions, target_sets };
        let slots = vec(vec(prop_oneof![0..1000u64, any::<u64>()], 1 + layout.counter_count()), 1..4);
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

    #[test]
    fn any_flipped_bit_of_a_header_is_noticed((layout, slots) in file(), at: prop::sample::Index, bit in 0..8u8) {
        let mut header = encode_header(&layout);
        *at.get_mut(&mut header) ^= 1u8 << bit;
        prop_assert!(Profile::decode(&[header, encode_slot(1, &slots[0][1..])].concat()).is_err());
    }
}
