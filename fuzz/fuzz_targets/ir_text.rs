//! Fuzzes the reading of IR text.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| kelvin::fuzzing::ir_text(bytes));
