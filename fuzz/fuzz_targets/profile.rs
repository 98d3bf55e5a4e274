//! Fuzzes the reading of profile files.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| kelvin::fuzzing::profile(bytes));
