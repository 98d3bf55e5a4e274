//! Costs in the format of pprof: the message `Profile` of its `profile.proto`, compressed with gzip. Only the fields that
//! are written are declared.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use indexmap::IndexSet;
use prost::Message as _;
use prost_derive::Message;
use rustc_hash::FxBuildHasher;

use super::Costs;
use crate::backend::Recording;
use crate::profile::SAMPLE_NANOSECONDS;

/// A string is its index in `strings`.
#[derive(Message)]
struct Profile {
    #[prost(message, repeated, tag = "1")]
    sample_types: Vec<ValueType>,
    #[prost(message, repeated, tag = "2")]
    samples: Vec<Sample>,
    #[prost(message, repeated, tag = "4")]
    locations: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    functions: Vec<Function>,
    #[prost(string, repeated, tag = "6")]
    strings: Vec<String>,
    #[prost(message, optional, tag = "11")]
    period_type: Option<ValueType>,
    #[prost(uint64, tag = "12")]
    period: u64,
}

#[derive(Clone, Message)]
struct ValueType {
    #[prost(uint64, tag = "1")]
    kind: u64,
    #[prost(uint64, tag = "2")]
    unit: u64,
}

#[derive(Message)]
struct Sample {
    #[prost(uint64, repeated, tag = "1")]
    locations: Vec<u64>,
    #[prost(uint64, repeated, tag = "2")]
    values: Vec<u64>,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(message, repeated, tag = "4")]
    lines: Vec<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint64, tag = "1")]
    function: u64,
    #[prost(uint64, tag = "2")]
    line: u64,
}

#[derive(Message)]
struct Function {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    name: u64,
    #[prost(uint64, tag = "4")]
    file: u64,
}

type Numbered<T> = IndexSet<T, FxBuildHasher>;

impl Costs<'_> {
    pub fn pprof(&self) -> Vec<u8> {
        let (mut strings, mut functions, mut frames) =
            (Numbered::from_iter([""]), Numbered::default(), Numbered::default());
        let mut string = |text| strings.insert_full(text).0 as u64;
        let (types, period) = match self.recording {
            Recording::Time => ([("samples", "count"), ("cpu", "nanoseconds")], SAMPLE_NANOSECONDS as u64),
            Recording::Allocations => ([("alloc_objects", "count"), ("alloc_space", "bytes")], 1),
        };
        let sample_types = Vec::from(types.map(|(kind, unit)| ValueType { kind: string(kind), unit: string(unit) }));
        // Identifiers count from 1.
        let samples = Vec::from_iter(self.stacks.iter().map(|(stack, &[count, bytes])| Sample {
            locations: stack.iter().map(|&frame| 1 + frames.insert_full(frame).0 as u64).collect(),
            values: vec![count, if self.recording == Recording::Time { count.saturating_mul(period) } else { bytes }],
        }));
        let locations = Vec::from_iter((1..).zip(&frames).map(|(id, frame)| {
            let function = 1 + functions.insert_full((frame.function, frame.file)).0 as u64;
            Location { id, lines: vec![Line { function, line: frame.line.into() }] }
        }));
        let functions = (1..)
            .zip(functions)
            .map(|(id, (name, file))| Function { id, name: string(name), file: string(file) })
            .collect();
        let (strings, period_type) = (strings.into_iter().map(String::from).collect(), sample_types.last().cloned());
        let profile = Profile { sample_types, samples, locations, functions, strings, period_type, period };
        let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
        gzip.write_all(&profile.encode_to_vec()).and_then(|()| gzip.finish()).expect("a vector takes any bytes")
    }
}
