//! Calls C functions whose signatures are only known at run time.
//!
//! On both targets integers and floats fill their own registers independently, the rest go on the stack in order, and
//! the caller removes them. So one call with every register and many stack words set suits any signature.

use std::ffi::c_void;

use super::code::Step;
use super::machine::Machine;
use super::routines::written;
use super::{Run, Stop, system};
use crate::ir::{CSignature, Storage};

const INTEGER_REGISTERS: usize = if cfg!(target_arch = "x86_64") { 6 } else { 8 };
const FLOAT_REGISTERS: usize = 8;
/// Integer registers and stack words together.
const WORDS: usize = 40;
/// Its ABI packs narrow arguments on the stack, which whole words cannot imitate, and puts variadic ones there too.
const IS_APPLE_AARCH64: bool = cfg!(all(target_vendor = "apple", target_arch = "aarch64"));
const EOF: u32 = u32::MAX;

pub struct Foreign<'m> {
    signature: &'m CSignature,
    target: Target,
    places: Vec<Place>,
}

/// A few functions must act on the interpreter's host, and not on the process that it runs in.
enum Target {
    Address(*const c_void),
    PutChar,
    GetChar,
    Exit,
}

enum Place {
    Word(usize),
    Float(usize),
}

impl<'m> Foreign<'m> {
    pub fn find(signature: &'m CSignature) -> Result<Foreign<'m>, String> {
        let symbol = &*signature.symbol;
        let target = match symbol {
            "putchar" => Target::PutChar,
            "getchar" => Target::GetChar,
            "exit" => Target::Exit,
            _ => Target::Address(
                system::c_function(symbol).map_err(|why| format!("the extern function `{symbol}` {why}"))?,
            ),
        };
        let fixed = signature.fixed_params().filter(|_| IS_APPLE_AARCH64).unwrap_or(usize::MAX);
        let places = place_arguments(&signature.params, fixed)
            .ok_or_else(|| format!("the extern function `{symbol}` has too many parameters for the interpreter"))?;
        Ok(Foreign { signature, target, places })
    }
}

/// All but the first `fixed` go on the stack.
fn place_arguments(params: &[Storage], fixed: usize) -> Option<Vec<Place>> {
    let (mut integers, mut floats, mut stack) = (0..INTEGER_REGISTERS, 0..FLOAT_REGISTERS, INTEGER_REGISTERS..WORDS);
    let place = |(index, &storage): (usize, &Storage)| {
        let register = match storage {
            _ if index >= fixed => return stack.next().map(Place::Word),
            Storage::Float => floats.next().map(Place::Float),
            _ => integers.next().map(Place::Word),
        };
        register.or_else(|| stack.next().filter(|_| !IS_APPLE_AARCH64 || storage.size() == 8).map(Place::Word))
    };
    params.iter().enumerate().map(place).collect()
}

fn arrange(places: &[Place], args: impl Iterator<Item = u64>) -> ([f64; FLOAT_REGISTERS], [u64; WORDS]) {
    let (mut floats, mut words) = ([0.0; FLOAT_REGISTERS], [0; WORDS]);
    for (place, arg) in places.iter().zip(args) {
        match *place {
            Place::Word(index) => words[index] = arg,
            Place::Float(index) => floats[index] = f64::from_bits(arg),
        }
    }
    (floats, words)
}

/// # Safety
/// `address` is a C function that returns an `R` or nothing, and is safe to call with these arguments.
unsafe fn call<R>(address: *const c_void, floats: [f64; FLOAT_REGISTERS], words: [u64; WORDS]) -> R {
    macro_rules! spread {
        ($($float:literal)*; $($word:literal)*) => {{
            // As a variadic call it sets `al`, which any other function ignores.
            #[cfg(target_arch = "x86_64")]
            type Function<R> = unsafe extern "C" fn(f64, ...) -> R;
            #[cfg(not(target_arch = "x86_64"))]
            type Function<R> = unsafe extern "C" fn($(spread!(@each $float f64),)* $(spread!(@each $word u64),)*) -> R;
            // SAFETY: see above, and the module's comment.
            unsafe { std::mem::transmute::<*const c_void, Function<R>>(address)($(floats[$float],)* $(words[$word],)*) }
        }};
        (@each $index:literal $ty:ty) => { $ty };
    }
    spread!(0 1 2 3 4 5 6 7;
        0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 33 34 35 36 37 38 39)
}

/// C leaves the bits above a narrow value undefined.
fn narrow(word: u64, storage: Storage) -> u64 {
    match storage {
        Storage::Bool => (word as u8 != 0).into(),
        Storage::I32 => word as i32 as u64,
        _ => word & u64::MAX >> (64 - 8 * storage.size()),
    }
}

impl Machine<'_, '_> {
    pub fn call_foreign(&mut self, foreign: &Foreign, step: &Step) -> Run {
        let params = step.args.iter().zip(&foreign.signature.params);
        let (floats, words) = arrange(&foreign.places, params.map(|(&arg, &storage)| narrow(self.get(arg), storage)));
        let result = match foreign.target {
            Target::Exit => return Err(Stop::Exit(words[0] as u8).into()),
            Target::PutChar => written(self.host.stdout.write_all(&[words[0] as u8])).map(|()| words[0] & 0xff)?,
            Target::GetChar => {
                written(self.host.stdout.flush())?;
                let mut byte = [0];
                self.host.stdin.read_exact(&mut byte).map_or(EOF, |()| byte[0].into()).into()
            }
            Target::Address(address) => {
                // The function may print, and that must come out between what the program prints before and after.
                written(self.host.stdout.flush())?;
                // SAFETY: whoever declares an `extern` function vouches for it.
                let result = match foreign.signature.result {
                    Some(Storage::Float) => unsafe { call::<f64>(address, floats, words) }.to_bits(),
                    _ => unsafe { call::<u64>(address, floats, words) },
                };
                system::flush_c_streams();
                result
            }
        };
        if let Some(storage) = foreign.signature.result {
            self.set(step.results[0], narrow(result, storage));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Counts the arguments that equal their position.
    #[rustfmt::skip]
    extern "C" fn in_place(
        a: i64, b: i64, c: i64, d: i64, e: i64, f: i64, g: i64, h: i64, i: i64,
        j: f64, k: f64, l: f64, m: f64, n: f64, o: f64, p: f64, q: f64, r: f64, s: i64,
    ) -> u64 {
        let rest = [j, k, l, m, n, o, p, q, r].map(|float| float as i64);
        let all = [a, b, c, d, e, f, g, h, i].into_iter().chain(rest).chain([s]);
        all.zip(1..).filter(|(arg, position)| arg == position).count() as u64
    }

    #[test]
    fn integers_and_floats_spill_to_the_stack_in_order() {
        let params = [&[Storage::Int; 9][..], &[Storage::Float; 9], &[Storage::Int]].concat();
        let args =
            params.iter().zip(1..).map(|(&param, n)| if param == Storage::Float { (n as f64).to_bits() } else { n });
        let (floats, words) = arrange(&place_arguments(&params, usize::MAX).unwrap(), args);
        // An optimizer that saw the callee would hold the call to its Rust signature.
        let address = std::hint::black_box(in_place as *const c_void);
        // SAFETY: these are its parameters and its result.
        assert_eq!(unsafe { call::<u64>(address, floats, words) }, 19);
        assert!(place_arguments(&[Storage::Int; WORDS + 1], usize::MAX).is_none());
    }
}
