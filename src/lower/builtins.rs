//! The built-in functions and methods.

use smallvec::smallvec;

use super::Helper;
use super::body::Body;
use crate::check::typed::{BinaryOp, Call};
use crate::check::{Builtin, Intrinsic, Shape, Ty};
use crate::ir::{Binary, Callee, Fault, Flow, Op, Routine, Signature, Sink, Type, Unary, Value, Values};

impl<'p> Body<'_, 'p> {
    pub fn builtin(&mut self, builtin: Builtin, call: &'p Call, result: Ty) -> Values {
        match builtin {
            Builtin::Print => self.write_args(call, Sink::Stdout, ""),
            Builtin::Println => self.write_args(call, Sink::Stdout, "\n"),
            Builtin::Eprintln => self.write_args(call, Sink::Stderr, "\n"),
            Builtin::Intrinsic(Intrinsic::Append) => self.write_args(call, Sink::Scratch, ""),
            Builtin::Str => {
                self.write_args(call, Sink::Scratch, "");
                return self.b.runtime(Routine::TakeText, &[]);
            }
            Builtin::Assert if call.args.len() > 1 => self.assert(call),
            Builtin::AssertEq => self.assert_eq(call),
            Builtin::Panic => {
                self.write_args(call, Sink::Scratch, "");
                self.b.leave(Flow::Panic, &[]);
                self.enter_dead_code();
            }
            _ => {
                let (args, first) = (self.operands(call), call.args.first().map_or(Ty::UNIT, |arg| arg.ty));
                return match self.cx.program.types.shape(first) {
                    Shape::Array => self.array_builtin(builtin, first, &args),
                    Shape::Coro if routine(builtin).is_none() => self.coroutine_builtin(builtin, first, args[0]),
                    _ => self.scalar_builtin(builtin, &args, result),
                };
            }
        }
        Values::new()
    }

    fn array_builtin(&mut self, builtin: Builtin, ty: Ty, args: &[Value]) -> Values {
        let (array, record) = (args[0], self.cx.array_record(ty));
        match (builtin, &args[1..]) {
            (Builtin::Len, _) => return smallvec![self.load_one(record.parts.len, array)],
            (Builtin::Pop, _) => return self.pop(array, record),
            (Builtin::Slice, &[from, to]) => return smallvec![self.slice(array, record, from, to)],
            (Builtin::FromBytes, _) => return self.text_of_bytes(array, record),
            (Builtin::Push, element) => self.push(array, record, element),
            (Builtin::Clear, _) => self.clear(array, record),
            (Builtin::Reserve, &[count]) => self.reserve(array, record, count),
            (Builtin::Extend, &[source]) => self.extend(array, record, source),
            (Builtin::Extend, text) => self.extend_with_text(array, record, text),
            _ => unreachable!("no other built-in takes an array"),
        }
        Values::new()
    }

    fn coroutine_builtin(&mut self, builtin: Builtin, ty: Ty, coroutine: Value) -> Values {
        if builtin == Builtin::Next {
            // The flag and the scalars are the optional already, unless its layout has no flag.
            let has_niche = self.cx.layouts.of(self.cx.program.types.parts(ty)[0]).niche.is_some();
            return self.resume(ty, coroutine)[usize::from(has_niche)..].into();
        }
        let coro = self.coro_type(ty);
        let is_done = self.b.value(Op::Done(coro), &[coroutine], Type::Bool);
        if builtin == Builtin::Done {
            return smallvec![is_done];
        }
        self.b.check(Fault::NotDone, is_done, &[]);
        self.finished_result(coro, coroutine)
    }

    /// The built-ins on numbers and strings.
    fn scalar_builtin(&mut self, builtin: Builtin, args: &[Value], result: Ty) -> Values {
        if let Some(routine) = routine(builtin) {
            return self.b.runtime(routine, args);
        }
        let given = args.first().map(|&first| self.b.function.ty(first));
        if let Some(op) = unary(builtin, given) {
            return smallvec![self.b.unary(op, args[0])];
        }
        smallvec![match builtin {
            Builtin::Int | Builtin::Float => args[0],
            Builtin::Byte => self.b.binary_int(Binary::And, args[0], 0xff),
            Builtin::Abs => {
                let (is_negative, negated) = (self.b.binary_int(Binary::Lt, args[0], 0), self.negate(args[0]));
                self.b.select(is_negative, negated, args[0])
            }
            Builtin::Min | Builtin::Max => {
                let beats = if builtin == Builtin::Min { BinaryOp::Lt } else { BinaryOp::Gt };
                let second_wins = self.scalar_binary(beats, result, args[1], args[0]);
                self.b.select(second_wins, args[1], args[0])
            }
            Builtin::Hash => self.hash(args),
            Builtin::Len => args[1],
            Builtin::Bytes => {
                let record = self.cx.array_record(result);
                self.bytes_of_text(record, args)
            }
            Builtin::WriteFile => {
                let written = self.b.runtime(Routine::WriteFile, args)[0];
                self.is_nonzero(written)
            }
            Builtin::Args => {
                let signature = Signature { params: Vec::new(), results: vec![Type::Ref] };
                let helper = self.cx.helper(Helper::Args(result), |_| ("args.collect".to_owned(), signature));
                self.b.value(Op::Call(Callee::Direct(helper)), &[], Type::Ref)
            }
            _ => return self.other_builtin(builtin, args),
        }]
    }

    /// The built-ins that give no scalar, or several.
    fn other_builtin(&mut self, builtin: Builtin, args: &[Value]) -> Values {
        match builtin {
            Builtin::Slice => return self.text_slice(&args[..2], args[2], args[3]),
            Builtin::ParseInt => return self.parse(Routine::ParseInt, args, Type::Int),
            Builtin::ParseFloat => return self.parse(Routine::ParseFloat, args, Type::Float),
            Builtin::Intrinsic(Intrinsic::FlipCase) => {
                return smallvec![self.b.runtime(Routine::FlipCase, args)[0], args[1]];
            }
            Builtin::Fixed => {
                let sink = self.int(Sink::Scratch as i64);
                self.b.runtime(Routine::WriteFixed, &[sink, args[0], args[1]]);
                return self.b.runtime(Routine::TakeText, &[]);
            }
            Builtin::Assert => self.b.check(Fault::Assertion, args[0], &[]),
            Builtin::Exit => {
                self.b.leave(Flow::Exit, args);
                self.enter_dead_code();
            }
            _ => unreachable!("every other built-in is lowered by now"),
        }
        Values::new()
    }

    fn parse(&mut self, routine: Routine, text: &[Value], ty: Type) -> Values {
        let parsed = self.b.runtime(routine, text);
        smallvec![self.is_nonzero(parsed[0]), self.reinterpret(parsed[1], ty)]
    }

    /// Folds each scalar into the hash with the mixing step of SplitMix64 (Steele, Lea and Flood).
    fn hash(&mut self, mut scalars: &[Value]) -> Value {
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        const ROUNDS: [(i64, u64); 2] = [(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb)];
        let mut hash = self.int(GOLDEN_RATIO.cast_signed());
        while let Some(&scalar) = scalars.split_off_first() {
            // The only reference in a value that can be hashed is a string's, and its length follows it.
            let word = match self.b.function.ty(scalar) {
                Type::Ref => {
                    let length = *scalars.split_off_first().expect("a string has a length");
                    self.b.runtime(Routine::TextHash, &[scalar, length])[0]
                }
                _ => self.reinterpret(scalar, Type::Int),
            };
            hash = self.b.binary(Binary::Add, word, hash);
            for (shift, factor) in ROUNDS {
                let folded = self.fold_high_bits(hash, shift);
                hash = self.b.binary_int(Binary::Mul, folded, factor.cast_signed());
            }
            hash = self.fold_high_bits(hash, 31);
        }
        hash
    }

    fn fold_high_bits(&mut self, value: Value, shift: i64) -> Value {
        let high = self.b.binary_int(Binary::UShr, value, shift);
        self.b.binary(Binary::Xor, value, high)
    }
}

/// The routine whose operands and results are exactly those of the built-in.
fn routine(builtin: Builtin) -> Option<Routine> {
    Some(match builtin {
        Builtin::Sin => Routine::Sin,
        Builtin::Cos => Routine::Cos,
        Builtin::Exp => Routine::Exp,
        Builtin::Log => Routine::Log,
        Builtin::Pow => Routine::Pow,
        Builtin::ReadLine => Routine::ReadLine,
        Builtin::ReadFile => Routine::ReadFile,
        Builtin::Flush => Routine::Flush,
        Builtin::Clock => Routine::Clock,
        Builtin::Intrinsic(Intrinsic::TextFind) => Routine::TextFind,
        Builtin::Intrinsic(Intrinsic::ByteMask) => Routine::ByteMask,
        Builtin::Intrinsic(Intrinsic::SpaceMask) => Routine::SpaceMask,
        Builtin::Intrinsic(Intrinsic::CharCount) => Routine::CharCount,
        Builtin::Intrinsic(Intrinsic::TaskBegin) => Routine::TaskBegin,
        Builtin::Intrinsic(Intrinsic::TaskEnd) => Routine::TaskEnd,
        Builtin::Intrinsic(Intrinsic::TaskReset) => Routine::TaskReset,
        Builtin::Intrinsic(Intrinsic::TaskEnter) => Routine::TaskEnter,
        Builtin::Intrinsic(Intrinsic::TaskList) => Routine::TaskList,
        Builtin::Intrinsic(Intrinsic::Env) => Routine::Env,
        Builtin::Intrinsic(Intrinsic::FileError) => Routine::FileError,
        _ => return None,
    })
}

/// The one operation that the built-in is, for an argument of this type.
fn unary(builtin: Builtin, argument: Option<Type>) -> Option<Unary> {
    Some(match (builtin, argument?) {
        (Builtin::Int, Type::Float) => Unary::FloatToInt,
        (Builtin::Int, Type::Bool) => Unary::BoolToInt,
        (Builtin::Float, Type::Int) => Unary::IntToFloat,
        (Builtin::Abs, Type::Float) => Unary::FAbs,
        (Builtin::Sqrt, _) => Unary::Sqrt,
        (Builtin::Floor, _) => Unary::Floor,
        (Builtin::Ceil, _) => Unary::Ceil,
        (Builtin::Popcount, _) => Unary::Popcount,
        (Builtin::LeadingZeros, _) => Unary::LeadingZeros,
        (Builtin::TrailingZeros, _) => Unary::TrailingZeros,
        _ => return None,
    })
}
