//! Vectors of 128 bits, and the operations that work on many elements at once.

use super::op::spelled;
use super::{Binary, Declarations, Field, Op, Storage, Type, Unary};

spelled! {
    /// How a vector is divided. The integers are in order of width.
    Lanes {
        I8 "i8x16",
        I16 "i16x8",
        I32 "i32x4",
        I64 "i64x2",
        F64 "f64x2",
    }
}

impl Lanes {
    pub const INTEGERS: [Lanes; 4] = [Lanes::I8, Lanes::I16, Lanes::I32, Lanes::I64];

    /// What holds adjacent values of this kind. No vector holds a pointer, so the collector need not know of them.
    pub fn of(storage: Storage) -> Option<Lanes> {
        match storage {
            Storage::Byte | Storage::Bool => Some(Lanes::I8),
            Storage::U32 => Some(Lanes::I32),
            Storage::Int => Some(Lanes::I64),
            Storage::Float => Some(Lanes::F64),
            Storage::I32 | Storage::Ref | Storage::Code => None,
        }
    }

    /// Of one lane.
    pub fn bits(self) -> u32 {
        8 << self.mask() as u32
    }

    pub fn count(self) -> u32 {
        128 / self.bits()
    }

    pub fn scalar(self) -> Type {
        if self == Lanes::F64 { Type::Float } else { Type::Int }
    }

    /// What a comparison gives: in each lane, all ones or all zeros.
    pub fn mask(self) -> Lanes {
        self.min(Lanes::I64)
    }

    pub fn wider(self) -> Option<Lanes> {
        Lanes::INTEGERS.get(self as usize + 1).copied()
    }

    pub fn narrower(self) -> Option<Lanes> {
        Lanes::INTEGERS.into_iter().find(|lanes| lanes.wider() == Some(self))
    }
}

spelled! {
    /// Arithmetic is lane by lane, and wraps at the width of a lane. Each comment reads `operands -> result`.
    Vector {
        /// `scalar -> vector`. An integer is cut to the width of a lane.
        Splat "splat",
        /// `scalar, scalar -> vector` of two lanes
        Pack "pack",
        /// `vector -> scalar`, of two lanes
        First "first",
        Second "second",
        Add "add",
        Sub "sub",
        Mul "mul",
        And "and",
        Or "or",
        Xor "xor",
        Min "min",
        Max "max",
        UMin "umin",
        UMax "umax",
        Abs "abs",
        /// `vector, count -> vector`. The count is taken modulo the width.
        Shl "shl",
        Shr "shr",
        UShr "ushr",
        /// `vector, vector -> mask`
        Eq "eq",
        Lt "lt",
        ULe "ule",
        FEq "feq",
        FLt "flt",
        FLe "fle",
        FAdd "fadd",
        FSub "fsub",
        FMul "fmul",
        FDiv "fdiv",
        FNeg "fneg",
        FAbs "fabs",
        Sqrt "sqrt",
        /// `mask, a, b -> vector`, bit by bit
        Select "select",
        /// `vector -> int`, with a bit for the sign of each lane
        Signs "signs",
        /// `vector -> vector` of half the lanes, each twice as wide
        WidenLow "widen_low",
        WidenHigh "widen_high",
        UWidenLow "uwiden_low",
        UWidenHigh "uwiden_high",
        /// `low, high -> vector` of all their lanes, each half as wide. This one saturates to signed lanes.
        Narrow "narrow",
        /// This one saturates signed 16-bit lanes to unsigned bytes.
        UNarrow "unarrow",
        /// This one keeps the lower halves of 64-bit lanes.
        Truncate "truncate",
    }
}

impl Vector {
    /// The types of the operands and of the result. `None` unless every target has it for these lanes.
    pub fn types(self, lanes: Lanes) -> Option<(Vec<Type>, Type)> {
        use Vector::*;
        let (vector, mask, is_float) = (Type::Vector(lanes), Type::Vector(lanes.mask()), lanes == Lanes::F64);
        let changed = |other: Option<Lanes>| other.map(Type::Vector);
        Some(match self {
            Splat => (vec![lanes.scalar()], vector),
            Pack if lanes.count() == 2 => (vec![lanes.scalar(); 2], vector),
            First | Second if lanes.count() == 2 => (vec![vector], lanes.scalar()),
            Mul if lanes != Lanes::I8 && !is_float => (vec![vector; 2], vector),
            Add | Sub | And | Or | Xor | Min | Max | UMin | UMax | Eq | Lt | ULe if !is_float => {
                (vec![vector; 2], vector)
            }
            Abs if !is_float => (vec![vector], vector),
            Shl | Shr | UShr if !is_float => (vec![vector, Type::Int], vector),
            FEq | FLt | FLe if is_float => (vec![vector; 2], mask),
            FAdd | FSub | FMul | FDiv if is_float => (vec![vector; 2], vector),
            FNeg | FAbs | Sqrt if is_float => (vec![vector], vector),
            Select => (vec![mask, vector, vector], vector),
            Signs if !is_float => (vec![vector], Type::Int),
            WidenLow | WidenHigh | UWidenLow | UWidenHigh => (vec![vector], changed(lanes.wider())?),
            Narrow if lanes < Lanes::I64 => (vec![vector; 2], changed(lanes.narrower())?),
            UNarrow if lanes == Lanes::I16 => (vec![vector; 2], changed(lanes.narrower())?),
            Truncate if lanes == Lanes::I64 => (vec![vector; 2], changed(lanes.narrower())?),
            _ => return None,
        })
    }

    /// The operation on floats that does in each lane what this one does on scalars.
    pub fn for_floats(op: Op) -> Option<Vector> {
        Some(match op {
            Op::Binary(Binary::FAdd) => Vector::FAdd,
            Op::Binary(Binary::FSub) => Vector::FSub,
            Op::Binary(Binary::FMul) => Vector::FMul,
            Op::Binary(Binary::FDiv) => Vector::FDiv,
            Op::Unary(Unary::FNeg) => Vector::FNeg,
            Op::Unary(Unary::FAbs) => Vector::FAbs,
            Op::Unary(Unary::Sqrt) => Vector::Sqrt,
            _ => return None,
        })
    }
}

/// An access to 16 bytes at once, which start where the scalar instruction's do. They are one field of adjacent elements,
/// if that is all that an element has, or else two adjacent fields.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Wide {
    Load(Field),
    Store(Field),
    Get(Field),
    Set(Field),
    TextByte,
}

impl Wide {
    pub fn of(scalar: Op) -> Option<Wide> {
        Some(match scalar {
            Op::Load(field) => Wide::Load(field),
            Op::Store(field) => Wide::Store(field),
            Op::Get(field) => Wide::Get(field),
            Op::Set(field) => Wide::Set(field),
            Op::TextByte => Wide::TextByte,
            _ => return None,
        })
    }

    /// What it does for its first lane.
    pub fn scalar(self) -> Op {
        match self {
            Wide::Load(field) => Op::Load(field),
            Wide::Store(field) => Op::Store(field),
            Wide::Get(field) => Op::Get(field),
            Wide::Set(field) => Op::Set(field),
            Wide::TextByte => Op::TextByte,
        }
    }

    pub fn field(self) -> Option<Field> {
        match self {
            Wide::Load(field) | Wide::Store(field) | Wide::Get(field) | Wide::Set(field) => Some(field),
            Wide::TextByte => None,
        }
    }

    pub fn lanes(self, decls: &Declarations) -> Option<Lanes> {
        Lanes::of(self.field().map_or(Storage::Byte, |field| decls.fields[field].storage))
    }
}

/// What the C library does for a range of elements. Each field is the whole of its element, and holds no pointer.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Bulk {
    /// `buffer, index, count, byte`. Sets every byte of the elements.
    Fill(Field),
    /// `to, to_index, from, from_index, count`. The ranges may overlap.
    Move(Field, Field),
    /// `a, a_index, b, b_index, count -> bool`. Compares their bytes.
    Equal(Field, Field),
}

impl Bulk {
    /// That of the first buffer, and that of the last.
    pub fn fields(self) -> [Field; 2] {
        match self {
            Bulk::Fill(field) => [field; 2],
            Bulk::Move(first, second) | Bulk::Equal(first, second) => [first, second],
        }
    }
}

impl Declarations {
    /// Whether the field is all that an element has, and could be a lane of a vector.
    pub fn is_dense(&self, field: Field) -> bool {
        let (data, record) = (&self.fields[field], &self.records[self.fields[field].record]);
        record.kind == super::RecordKind::Element
            && record.size == data.storage.size()
            && Lanes::of(data.storage).is_some()
    }

    /// The next field, if the two make a vector. Those of a frame do not, since they may overlap others.
    pub fn second_lane(&self, field: Field) -> Option<Field> {
        let data = &self.fields[field];
        let next = Field::from_u32(field.as_u32() + 1);
        let follows = self.fields.get(next).is_some_and(|it| {
            (it.record, it.storage, it.offset) == (data.record, data.storage, data.offset + data.storage.size())
        });
        let is_half = Lanes::of(data.storage).is_some_and(|lanes| lanes.count() == 2);
        (follows && is_half && !self.is_frame(data.record)).then_some(next)
    }
}
