//! Interned types. A type is a shape and a list of parts, so one routine substitutes, matches or measures them all.

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::source::Span;
use crate::syntax::{Name, Names};

/// Two types are the same exactly when their `Ty`s are equal.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Ty(u32);
entity_impl!(Ty);

impl Ty {
    pub const ERROR: Ty = Ty(0);
    pub const INT: Ty = Ty(1);
    pub const FLOAT: Ty = Ty(2);
    pub const BOOL: Ty = Ty(3);
    pub const BYTE: Ty = Ty(4);
    pub const STR: Ty = Ty(5);
    pub const UNIT: Ty = Ty(6);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct NominalId(u32);
entity_impl!(NominalId);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Shape {
    Error,
    Int,
    Float,
    Bool,
    Byte,
    Str,
    Tuple,
    Optional,
    Array,
    /// Its parts are the parameters, then the result.
    Function,
    /// Its parts are the yield type and the result.
    Coro,
    /// Its parts are the type arguments, as are an enum's.
    Struct(NominalId),
    Enum(NominalId),
    /// The type parameter at this index, in a template's signature. A checked program has none.
    Param(usize, Name),
    /// A type parameter in a template that is checked with no arguments, only to resolve its names.
    Opaque(Name),
}

/// A struct or an enum, as declared.
pub struct Nominal {
    pub name: Name,
    pub span: Span,
    /// The fields or the variants.
    pub members: Vec<Name>,
    pub has_payload: bool,
    /// For a value struct. It is empty until the fields have been measured.
    pub(super) in_place: Option<InPlace>,
}

/// What the fields of a value struct hold in place, whatever its type arguments are.
#[derive(Clone)]
pub(super) struct InPlace {
    /// This leaves out the type parameters.
    pub parts: u32,
    /// How many values of each type parameter it holds.
    pub copies: Vec<u32>,
}

impl InPlace {
    pub fn empty(type_params: usize) -> InPlace {
        InPlace { parts: 1, copies: vec![0; type_params] }
    }
}

pub type Parts = SmallVec<[Ty; 4]>;

/// What is known of a type from its parts.
#[derive(Clone, Copy)]
pub(super) struct Facts {
    pub size: u32,
    pub depth: u32,
    /// The parts that one value holds in place, which include the fields of value structs.
    pub width: u32,
    /// The greatest width of the type or of any that it is written with.
    pub widest: u32,
    pub has_params: bool,
}

pub struct Types {
    entries: PrimaryMap<Ty, (Shape, Parts, Facts)>,
    interned: FxHashMap<(Shape, Parts), Ty>,
    pub nominals: PrimaryMap<NominalId, Nominal>,
    pub(super) members: FxHashMap<Ty, Vec<Vec<Ty>>>,
}

/// A longer type name is cut short in messages.
const LONGEST_NAME: usize = 100;

impl Types {
    pub(super) fn new() -> Types {
        let mut types = Types {
            entries: PrimaryMap::new(),
            interned: FxHashMap::default(),
            nominals: PrimaryMap::new(),
            members: FxHashMap::default(),
        };
        for shape in [Shape::Error, Shape::Int, Shape::Float, Shape::Bool, Shape::Byte, Shape::Str, Shape::Tuple] {
            types.intern(shape, &[]);
        }
        types
    }

    /// The type, and whether it is new.
    pub(super) fn intern(&mut self, shape: Shape, parts: &[Ty]) -> (Ty, bool) {
        let key = (shape, Parts::from_slice(parts));
        if let Some(&ty) = self.interned.get(&key) {
            return (ty, false);
        }
        let ty = self.entries.push((shape, key.1.clone(), self.derive_facts(shape, parts)));
        self.interned.insert(key, ty);
        (ty, true)
    }

    fn derive_facts(&self, shape: Shape, parts: &[Ty]) -> Facts {
        let of_parts = || parts.iter().map(|&part| self.facts(part));
        let in_place = if let Shape::Struct(id) = shape { self.nominals[id].in_place.as_ref() } else { None };
        let width = match (shape, in_place) {
            (Shape::Tuple | Shape::Optional, _) => of_parts().map(|part| part.width).fold(1, u32::saturating_add),
            (_, Some(own)) => {
                let held = of_parts().zip(&own.copies).map(|(arg, &copies)| arg.width.saturating_mul(copies));
                held.fold(own.parts, u32::saturating_add)
            }
            _ => 1,
        };
        Facts {
            width,
            widest: of_parts().map(|part| part.widest).fold(width, u32::max),
            size: of_parts().fold(1, |size: u32, part| size.saturating_add(part.size)),
            depth: 1 + of_parts().map(|part| part.depth).max().unwrap_or(0),
            has_params: matches!(shape, Shape::Param(..)) || of_parts().any(|part| part.has_params),
        }
    }

    /// For when the value structs have been measured. Every type comes after its parts.
    pub(super) fn derive_facts_again(&mut self) {
        for ty in self.entries.keys() {
            self.entries[ty].2 = self.derive_facts(self.shape(ty), self.parts(ty));
        }
    }

    pub(super) fn facts(&self, ty: Ty) -> Facts {
        self.entries[ty].2
    }

    pub fn shape(&self, ty: Ty) -> Shape {
        self.entries[ty].0
    }

    pub fn parts(&self, ty: Ty) -> &[Ty] {
        &self.entries[ty].1
    }

    /// The first part, if the type has this shape: what an optional or an array holds, or what a coroutine yields.
    pub fn inside(&self, ty: Ty, shape: Shape) -> Option<Ty> {
        self.parts(ty).first().copied().filter(|_| self.shape(ty) == shape)
    }

    /// The parameters and the result of a function type.
    pub fn signature(&self, ty: Ty) -> (&[Ty], Ty) {
        let (result, params) = self.parts(ty).split_last().expect("a function type has a result");
        (params, *result)
    }

    pub fn nominal_id(&self, ty: Ty) -> Option<NominalId> {
        match self.shape(ty) {
            Shape::Struct(id) | Shape::Enum(id) => Some(id),
            _ => None,
        }
    }

    /// The declaration of a struct or enum type.
    pub fn nominal(&self, ty: Ty) -> &Nominal {
        &self.nominals[self.nominal_id(ty).expect("a struct or an enum")]
    }

    /// For a struct or enum of a checked program, the one type of each field or the payload of each variant.
    pub fn members(&self, ty: Ty) -> &[Vec<Ty>] {
        &self.members[&ty]
    }

    pub fn is_value_struct(&self, ty: Ty) -> bool {
        self.nominal_id(ty).is_some_and(|id| self.nominals[id].in_place.is_some())
    }

    pub fn is_plain_enum(&self, ty: Ty) -> bool {
        matches!(self.shape(ty), Shape::Enum(id) if !self.nominals[id].has_payload)
    }

    /// The types of the fields of a tuple or a struct of a checked program.
    pub fn fields(&self, ty: Ty) -> Vec<Ty> {
        if self.shape(ty) == Shape::Tuple { self.parts(ty).to_vec() } else { self.members(ty).concat() }
    }

    /// Every enum type of a checked program.
    pub fn enums(&self) -> impl Iterator<Item = Ty> {
        self.entries.keys().filter(|ty| matches!(self.shape(*ty), Shape::Enum(_)) && self.members.contains_key(ty))
    }

    /// The type as it is written, cut short with `…` if it is long.
    pub fn display(&self, ty: Ty, names: &Names) -> String {
        let mut writer = Writer { types: self, names, text: String::new() };
        writer.ty(ty);
        if writer.text.len() > LONGEST_NAME {
            writer.text.truncate(writer.text.floor_char_boundary(LONGEST_NAME));
            writer.text.push('…');
        }
        writer.text
    }
}

struct Writer<'a> {
    types: &'a Types,
    names: &'a Names,
    text: String,
}

impl Writer<'_> {
    fn ty(&mut self, ty: Ty) {
        let parts = self.types.parts(ty);
        match self.types.shape(ty) {
            Shape::Error => self.text += "_",
            Shape::Int => self.text += "int",
            Shape::Float => self.text += "float",
            Shape::Bool => self.text += "bool",
            Shape::Byte => self.text += "byte",
            Shape::Str => self.text += "str",
            Shape::Param(_, name) | Shape::Opaque(name) => self.text += &self.names[name],
            Shape::Tuple => self.list("(", parts, ")"),
            Shape::Array => self.list("[", parts, "]"),
            Shape::Optional if self.types.shape(parts[0]) == Shape::Function => self.list("(", parts, ")?"),
            Shape::Optional => self.list("", parts, "?"),
            Shape::Coro => self.list("coro[", if parts[1] == Ty::UNIT { &parts[..1] } else { parts }, "]"),
            Shape::Function => {
                let (params, result) = self.types.signature(ty);
                self.list("fn(", params, ")");
                if result != Ty::UNIT {
                    self.list(" -> ", &[result], "");
                }
            }
            Shape::Struct(id) | Shape::Enum(id) => {
                self.text += &self.names[self.types.nominals[id].name];
                if !parts.is_empty() {
                    self.list("[", parts, "]");
                }
            }
        }
    }

    fn list(&mut self, open: &str, parts: &[Ty], close: &str) {
        self.text += open;
        for (index, &part) in parts.iter().enumerate() {
            if self.text.len() > LONGEST_NAME {
                return;
            }
            self.text += if index > 0 { ", " } else { "" };
            self.ty(part);
        }
        self.text += close;
    }
}
