//! What instructions and terminators do.

use super::{Bulk, CoroType, Extern, Field, Func, Lanes, Record, Routine, Sig, Type, Value, Vector, Wide};

/// Declares an enum of plain variants together with their spelling in the text form.
macro_rules! spelled {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug)]
        pub enum $name { $($(#[$variant_doc])* $variant,)* }

        impl $name {
            pub const ALL: &[$name] = &[$($name::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $($name::$variant => $text,)* }
            }
        }
    };
}
pub(super) use spelled;

spelled! {
    Unary {
        Not "not",
        /// The smallest integer is its own.
        Abs "abs",
        Popcount "popcount",
        LeadingZeros "leading_zeros",
        TrailingZeros "trailing_zeros",
        FNeg "fneg",
        FAbs "fabs",
        Sqrt "sqrt",
        Floor "floor",
        Ceil "ceil",
        BoolToInt "bool_to_int",
        IntToFloat "int_to_float",
        /// Truncates and saturates; NaN gives 0.
        FloatToInt "float_to_int",
        FloatToBits "float_to_bits",
        BitsToFloat "bits_to_float",
    }
}

impl Unary {
    /// The operand's type and the result's.
    pub fn types(self) -> (Type, Type) {
        use Unary::*;
        match self {
            Not => (Type::Bool, Type::Bool),
            Abs | Popcount | LeadingZeros | TrailingZeros => (Type::Int, Type::Int),
            FNeg | FAbs | Sqrt | Floor | Ceil => (Type::Float, Type::Float),
            BoolToInt => (Type::Bool, Type::Int),
            IntToFloat | BitsToFloat => (Type::Int, Type::Float),
            FloatToInt | FloatToBits => (Type::Float, Type::Int),
        }
    }
}

spelled! {
    /// Integer arithmetic wraps, and shift counts are taken modulo 64. A divisor is never 0: a check comes first.
    Binary {
        Add "add",
        Sub "sub",
        Mul "mul",
        Div "div",
        Rem "rem",
        UDiv "udiv",
        URem "urem",
        /// The upper half of the signed 128-bit product.
        MulHigh "mul_high",
        UMulHigh "umul_high",
        And "and",
        Or "or",
        Xor "xor",
        Shl "shl",
        Shr "shr",
        UShr "ushr",
        RotateLeft "rotate_left",
        Min "min",
        Max "max",
        UMin "umin",
        FAdd "fadd",
        FSub "fsub",
        FMul "fmul",
        FDiv "fdiv",
        Eq "eq",
        Ne "ne",
        Lt "lt",
        Le "le",
        ULt "ult",
        ULe "ule",
        FEq "feq",
        FNe "fne",
        FLt "flt",
        FLe "fle",
    }
}

impl Binary {
    /// The result's type when both operands are `operand`, if the operation takes that type.
    pub fn result_type(self, operand: Type) -> Option<Type> {
        use Binary::*;
        let (accepted, result) = match self {
            Add | Sub | Mul | Div | Rem | UDiv | URem | MulHigh | UMulHigh => (operand == Type::Int, operand),
            Shl | Shr | UShr | RotateLeft | Min | Max | UMin => (operand == Type::Int, operand),
            And | Or | Xor => (matches!(operand, Type::Int | Type::Bool), operand),
            FAdd | FSub | FMul | FDiv => (operand == Type::Float, operand),
            Eq | Ne => (!matches!(operand, Type::Float | Type::Vector(_)), Type::Bool),
            Lt | Le | ULt | ULe => (operand == Type::Int, Type::Bool),
            FEq | FNe | FLt | FLe => (operand == Type::Float, Type::Bool),
        };
        accepted.then_some(result)
    }

    pub fn is_commutative(self) -> bool {
        use Binary::*;
        matches!(self, Add | Mul | MulHigh | UMulHigh | And | Or | Xor | Min | Max | UMin | Eq | Ne)
            || matches!(self, FAdd | FMul | FEq | FNe)
    }

    pub fn is_division(self) -> bool {
        matches!(self, Binary::Div | Binary::Rem | Binary::UDiv | Binary::URem)
    }
}

/// The comparison that is true just when this one is false. Orderings of floats have none, because of NaN.
pub fn inverse(op: Binary, a: Value, b: Value) -> Option<(Binary, Value, Value)> {
    use Binary::*;
    Some(match op {
        Eq => (Ne, a, b),
        Ne => (Eq, a, b),
        FEq => (FNe, a, b),
        FNe => (FEq, a, b),
        Lt => (Le, b, a),
        Le => (Lt, b, a),
        ULt => (ULe, b, a),
        ULe => (ULt, b, a),
        _ => return None,
    })
}

spelled! {
    /// Why a check panics. The numbering is `enum kelvin_fault` in `runtime/kelvin.h`.
    Fault {
        /// Details: the index and the length. No length is negative.
        Index "index",
        /// Details: from, to and the length.
        Slice "slice",
        /// Detail: the length.
        NegativeLength "negative_length",
        PopEmpty "pop_empty",
        DivisionByZero "division_by_zero",
        UnwrappedNil "unwrapped_nil",
        Busy "busy",
        NotDone "not_done",
        ZeroStep "zero_step",
        Assertion "assertion",
        /// The array is a constant table.
        ReadOnly "read_only",
    }
}

impl Fault {
    /// How many integers the message shows.
    pub fn details(self) -> usize {
        match self {
            Fault::Slice => 3,
            Fault::Index => 2,
            Fault::NegativeLength => 1,
            _ => 0,
        }
    }
}

/// Where an object or a coroutine's frame is put.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Place {
    Heap,
    /// In the current activation, which is the stack for a function and the frame for a coroutine. The site has one
    /// piece of memory, so the object must be dead when the site runs again and when the activation ends.
    Local,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Callee {
    Direct(Func),
    /// The first argument is the code, and the rest are passed to it.
    Indirect(Sig),
}

spelled! {
    /// Where the back end is asked to keep a value.
    Home {
        /// In a place of its own, whatever becomes of the original.
        Register "register",
        /// In memory, to be loaded at each use.
        Stack "stack",
    }
}

/// The operation of an instruction. Each comment reads `operands -> results`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Op {
    /// `x -> x`. Assigns a variable on the way to [`restore_ssa`](super::restore_ssa), which removes it.
    Copy,
    /// `x -> x`. A copy that stays.
    Hold(Home),
    Unary(Unary),
    Binary(Binary),
    /// `condition, a, b -> a or b`
    Select,
    /// With the lanes of its first vector operand, or else of its result.
    Vector(Vector, Lanes),
    /// `condition, details…`. Panics unless the condition holds.
    Check(Fault),

    /// `fields… -> ref`. The operands are the first of [`all_fields`](super::Declarations::all_fields); every other
    /// byte is zero.
    New(Record, Place),
    /// `parent, fields… -> ref`. As `New`, but at this byte offset inside `parent`.
    NewInside(Record, u32),
    /// `object -> value`
    Load(Field),
    /// `object, value`
    Store(Field),

    /// `count -> buffer` of zeroed elements of this record. The count is not negative, and a positive constant for a local one.
    NewBuffer(Record, Place),
    /// `buffer, index -> value`. The index is in bounds: a check comes first.
    Get(Field),
    /// `buffer, index, value`
    Set(Field),
    /// `array, needed`. If the array's `cap` is below `needed`, moves its first `len` elements to a larger buffer and
    /// updates `data` and `cap`. The record is the array's own, not its element's. A third operand, a constant, is
    /// the room that such an array usually comes to need, which it may be given at once.
    Reserve(Record),
    /// `to, to_index, from, from_index, count`. Copies elements of this record between ranges that do not overlap.
    CopyElements(Record),
    /// `buffer, count`. Zeroes the first elements, so that the collector forgets what they held.
    Wipe(Record),
    Wide(Wide),
    Bulk(Bulk),

    /// `text, index -> byte`. The index is in bounds.
    TextByte,
    /// `text, offset -> text`. The offset is at most the length.
    TextOffset,
    /// `buffer, count -> text`. A copy of the first one-byte elements of this record.
    TextFromBytes(Record),
    /// `buffer, index, text, count`. Copies text into one-byte elements of this record.
    TextToBytes(Record),

    /// `arguments… -> results…`
    Call(Callee),
    CallExtern(Extern),
    Runtime(Routine),

    /// `arguments… -> coroutine`, of which nothing has run.
    Start(Func, Place),
    /// `coroutine -> yielded, values…`. Runs it to its next yield; once it has finished, gives false and zeros.
    /// Panics if it is busy.
    Resume(CoroType),
    /// `coroutine -> bool`
    Done(CoroType),
    /// `coroutine -> results…`. It has finished: a check or an await comes first.
    Result(CoroType),

    /// `index, amount`. Adds to a profile counter.
    Count,
    /// Marks where a source statement starts, for line counts. In column 0, it marks a line that goes on with one.
    Statement,
}

/// What an instruction does besides computing its results.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Effect {
    /// None: it may run anywhere that its operands exist.
    Pure,
    /// None, but it is only valid after the checks and branches that come before it.
    Guarded,
    /// It reads memory or a coroutine's state.
    Reads,
    /// It makes an object with an identity of its own. Running out of memory does not count as an effect.
    Allocates,
    /// It writes memory, does I/O, may panic or runs other code.
    Acts,
    /// It only marks a place.
    Marks,
}

impl Op {
    /// Whether its result is a new object, and so not null.
    pub fn makes_object(self) -> bool {
        matches!(self, Op::New(..) | Op::NewInside(..) | Op::Start(..))
    }

    /// Whether it makes an object that ends with the current activation.
    pub fn is_local(self) -> bool {
        matches!(self, Op::New(_, Place::Local) | Op::NewBuffer(_, Place::Local) | Op::Start(_, Place::Local))
    }

    pub fn effect(self) -> Effect {
        match self {
            Op::Binary(binary) if binary.is_division() => Effect::Guarded,
            Op::Copy | Op::Hold(_) | Op::Unary(_) | Op::Binary(_) | Op::Select | Op::Vector(..) => Effect::Pure,
            Op::TextByte | Op::TextOffset => Effect::Guarded,
            Op::Load(_) | Op::Get(_) | Op::TextFromBytes(_) | Op::Done(_) | Op::Result(_) => Effect::Reads,
            Op::New(..) | Op::NewInside(..) | Op::NewBuffer(..) | Op::Start(..) => Effect::Allocates,
            Op::Runtime(routine) => routine.effect(),
            Op::Wide(access) => access.scalar().effect(),
            Op::Bulk(Bulk::Equal(..)) => Effect::Reads,
            Op::Check(_)
            | Op::Store(_)
            | Op::Set(_)
            | Op::Reserve(_)
            | Op::CopyElements(_)
            | Op::Wipe(_)
            | Op::Bulk(Bulk::Fill(_) | Bulk::Move(..))
            | Op::TextToBytes(_)
            | Op::Call(_)
            | Op::CallExtern(_)
            | Op::Resume(_)
            | Op::Count => Effect::Acts,
            Op::Statement => Effect::Marks,
        }
    }
}

/// How a block ends. Each comment reads `operands; edges`.
#[derive(Clone, PartialEq, Debug)]
pub enum Flow {
    /// `; target`
    Jump,
    /// `condition; if true, if false`
    Branch,
    /// `integer; an edge for each case, then the default`. The cases are in rising order.
    Switch(Vec<i64>),
    /// `results…`. In a coroutine, this finishes it.
    Return,
    /// `arguments…`. Gives up this activation first, so it uses no stack. Not in a coroutine.
    TailCall(Callee),
    /// `values…; resumed`
    Yield(Suspend),
    /// `coroutine; finished`. Runs it to its end, passing its yields on. Panics if it is busy.
    Await(CoroType, Suspend),
    /// Panics with what has been written to [`Sink::Scratch`](super::Sink::Scratch).
    Panic,
    /// `status`
    Exit,
    Unreachable,
}

/// The part of a suspend's count that its edge does not carry.
#[derive(Clone, Copy, PartialEq, Debug, Default)]
pub struct Suspend {
    /// How often a coroutine was dropped here.
    pub abandoned: f64,
}

impl Flow {
    pub fn suspend(&self) -> Option<Suspend> {
        match *self {
            Flow::Yield(suspend) | Flow::Await(_, suspend) => Some(suspend),
            _ => None,
        }
    }

    pub fn suspend_mut(&mut self) -> Option<&mut Suspend> {
        match self {
            Flow::Yield(suspend) | Flow::Await(_, suspend) => Some(suspend),
            _ => None,
        }
    }
}
