//! The built-in functions and methods, and their types.

use super::abilities::Ability;
use super::calls::Site;
use super::typed::{Callee, Expr};
use super::{Checker, Intrinsic, Shape, Ty};
use crate::source::Diagnostic;
use crate::syntax::Name;

#[rustfmt::skip]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Builtin {
    Print, Println, Eprintln, Flush, Str, Panic, Fixed,
    Int, Float, Byte, ParseInt, ParseFloat, FromBytes,
    Abs, Min, Max, Sqrt, Floor, Ceil, Sin, Cos, Exp, Log, Pow,
    Popcount, LeadingZeros, TrailingZeros, Hash,
    Intrinsic(Intrinsic),
    Args, ReadLine, ReadFile, WriteFile, Clock, Assert, AssertEq, Exit,
    // Methods, whose receiver is the first argument.
    Len, Push, Pop, Clear, Extend, Reserve, Slice, Bytes, Next, Done, Result,
}

#[rustfmt::skip]
pub const FUNCTIONS: &[(&str, Builtin)] = {
    use Builtin::*;
    &[
        ("print", Print), ("println", Println), ("eprintln", Eprintln), ("str", Str), ("panic", Panic),
        ("fixed", Fixed), ("int", Int), ("float", Float), ("byte", Byte), ("parse_int", ParseInt),
        ("parse_float", ParseFloat), ("from_bytes", FromBytes), ("abs", Abs), ("min", Min), ("max", Max),
        ("sqrt", Sqrt), ("floor", Floor), ("ceil", Ceil), ("sin", Sin), ("cos", Cos), ("exp", Exp), ("log", Log),
        ("pow", Pow), ("popcount", Popcount), ("leading_zeros", LeadingZeros), ("trailing_zeros", TrailingZeros),
        ("hash", Hash), ("args", Args), ("read_line", ReadLine), ("read_file", ReadFile), ("write_file", WriteFile),
        ("clock", Clock), ("assert", Assert), ("assert_eq", AssertEq), ("exit", Exit), ("flush", Flush),
    ]
};

impl Builtin {
    pub(super) fn function(name: &str) -> Option<Builtin> {
        FUNCTIONS.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
    }

    pub(super) fn methods_of(receiver: Shape) -> &'static [(&'static str, Builtin)] {
        use Builtin::*;
        match receiver {
            Shape::Array => &[
                ("len", Len),
                ("push", Push),
                ("pop", Pop),
                ("clear", Clear),
                ("extend", Extend),
                ("reserve", Reserve),
                ("slice", Slice),
            ],
            Shape::Str => &[("len", Len), ("slice", Slice), ("bytes", Bytes)],
            Shape::Coro => &[("next", Next), ("done", Done), ("result", Result)],
            _ => &[],
        }
    }

    pub(super) fn method(receiver: Shape, name: &str) -> Option<Builtin> {
        Builtin::methods_of(receiver).iter().find(|entry| entry.0 == name).map(|entry| entry.1)
    }
}

impl<'a> Checker<'a> {
    /// Whether a name means a built-in function here.
    pub(super) fn is_builtin(&self, name: Name) -> bool {
        let is_hidden = self.binding(name).is_some()
            || self.type_params.contains_key(&name)
            || self.namespace.candidates(self.file, name).next().is_some();
        !is_hidden && Builtin::function(self.name(name)).is_some()
    }

    pub(super) fn call_builtin(&mut self, builtin: Builtin, site: Site<'a>) -> Expr {
        use Builtin::*;
        let mut of = |shape, inner| self.make_type(shape, &[inner], site.span);
        let (params, result): (&[Ty], Ty) = match builtin {
            Print | Println | Eprintln | Str | Panic => return self.call_with_text(builtin, site),
            Int | Float | Byte | Abs | Min | Max | Hash => return self.call_overloaded(builtin, site),
            Assert | AssertEq => return self.call_assertion(builtin, site),
            Intrinsic(intrinsic) => return self.call_intrinsic(intrinsic, site),
            Fixed => (&[Ty::FLOAT, Ty::INT], Ty::STR),
            ParseInt => (&[Ty::STR], of(Shape::Optional, Ty::INT)),
            ParseFloat => (&[Ty::STR], of(Shape::Optional, Ty::FLOAT)),
            FromBytes => (&[of(Shape::Array, Ty::BYTE)], Ty::STR),
            Sqrt | Floor | Ceil | Sin | Cos | Exp | Log => (&[Ty::FLOAT], Ty::FLOAT),
            Pow => (&[Ty::FLOAT, Ty::FLOAT], Ty::FLOAT),
            Popcount | LeadingZeros | TrailingZeros => (&[Ty::INT], Ty::INT),
            Args => (&[], of(Shape::Array, Ty::STR)),
            ReadLine => (&[], of(Shape::Optional, Ty::STR)),
            ReadFile => (&[Ty::STR], of(Shape::Optional, Ty::STR)),
            WriteFile => (&[Ty::STR, Ty::STR], Ty::BOOL),
            Flush => (&[], Ty::UNIT),
            Clock => (&[], Ty::FLOAT),
            Exit => (&[Ty::INT], Ty::UNIT),
            Len | Push | Pop | Clear | Extend | Reserve | Slice | Bytes | Next | Done | Result => {
                unreachable!("a method")
            }
        };
        let args = self.plain_args(params, site);
        site.finish(Callee::Builtin(builtin), args, result)
    }

    pub(super) fn call_builtin_method(&mut self, builtin: Builtin, receiver: Expr, site: Site<'a>) -> Expr {
        use Builtin::*;
        if matches!(builtin, Push | Pop | Clear | Extend | Reserve) {
            self.errors.extend(self.change_of_constant(&receiver, receiver.span.to(site.name)));
        }
        let parts = self.types.parts(receiver.ty);
        let [first, second] = [0, 1].map(|index| parts.get(index).copied().unwrap_or(Ty::BYTE));
        let (params, result): (&[Ty], Ty) = match builtin {
            Len => (&[], Ty::INT),
            Push => (&[first], Ty::UNIT),
            Pop => (&[], first),
            Clear => (&[], Ty::UNIT),
            Reserve => (&[Ty::INT], Ty::UNIT),
            Extend => return self.call_extend(receiver, site),
            Slice => (&[Ty::INT, Ty::INT], receiver.ty),
            Bytes => (&[], self.make_type(Shape::Array, &[Ty::BYTE], site.span)),
            Next => (&[], self.make_type(Shape::Optional, &[first], site.span)),
            Done => (&[], Ty::BOOL),
            Result => (&[], second),
            _ => unreachable!("a function"),
        };
        let args = self.plain_args(params, site);
        site.finish(Callee::Builtin(builtin), std::iter::once(receiver).chain(args).collect(), result)
    }

    fn call_extend(&mut self, array: Expr, site: Site<'a>) -> Expr {
        let Some(args) = self.positional(1, site, None) else { return Expr::error(site.span) };
        let takes_text = self.types.parts(array.ty) == [Ty::BYTE];
        // An `if` holds its arms to the expected type, so an argument that is a `str` must be found without one.
        let start = self.checkpoint();
        let known_array = !takes_text || self.body.memory.not_text.contains(&args[0]);
        let text = if known_array { None } else { self.with_own_type(args[0]).filter(|it| it.ty == Ty::STR) };
        let addition = text.unwrap_or_else(|| {
            self.roll_back(start);
            self.body.memory.not_text.insert(args[0]);
            self.check(args[0], array.ty)
        });
        site.finish(Callee::Builtin(Builtin::Extend), vec![array, addition], Ty::UNIT)
    }

    /// The built-ins whose first argument may have one of several types.
    fn call_overloaded(&mut self, builtin: Builtin, site: Site<'a>) -> Expr {
        let arity = if matches!(builtin, Builtin::Min | Builtin::Max) { 2 } else { 1 };
        let Some(ids) = self.positional(arity, site, None) else { return Expr::error(site.span) };
        let first = self.infer(ids[0]);
        let (ty, is_plain_enum) = (first.ty, self.types.is_plain_enum(first.ty));
        let is_number = matches!(ty, Ty::INT | Ty::FLOAT | Ty::BYTE);
        let (fits, wanted, result) = match builtin {
            Builtin::Int => (
                is_number || ty == Ty::BOOL || is_plain_enum,
                "a number, a `bool` or an enum with no payloads",
                Ty::INT,
            ),
            Builtin::Float => (is_number, "an `int`, a `float` or a `byte`", Ty::FLOAT),
            Builtin::Byte => (matches!(ty, Ty::INT | Ty::BYTE), "an `int` or a `byte`", Ty::BYTE),
            Builtin::Hash => (
                self.obstacle(Ability::Hash, ty, first.span).is_none(),
                "an `int`, `byte`, `bool`, `str`, enum with no payloads, or a tuple or value struct of those",
                Ty::INT,
            ),
            _ => (matches!(ty, Ty::INT | Ty::FLOAT), "an `int` or a `float`", ty),
        };
        if !fits && ty != Ty::ERROR {
            let name = self.sources.text(site.name);
            let error = Diagnostic::error(first.span, format!("`{name}` cannot take `{}`", self.show(ty)));
            let error = error.note(format!("it takes {wanted}"));
            self.report(match (builtin, ty) {
                (Builtin::Int | Builtin::Float, Ty::STR) => {
                    error.help(format!("`parse_{name}` reads a number from text"))
                }
                _ => self.advise_unwrapping(error, &first),
            });
        }
        let second = ids.get(1).map(|&id| self.check(id, if fits { ty } else { Ty::ERROR }));
        if !fits {
            return Expr::error(site.span);
        }
        site.finish(Callee::Builtin(builtin), std::iter::once(first).chain(second).collect(), result)
    }
}
