//! Fuzzes the reading of Kelvin source.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| kelvin::fuzzing::source(bytes));
