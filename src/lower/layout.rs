//! How a source value becomes a flat list of scalars.
//!
//! | Type | Scalars |
//! | --- | --- |
//! | `int`, `float`, `bool`, `byte` | one |
//! | `str` | its first byte, which is never null, and its length; so a slice shares its storage |
//! | tuple, value struct | those of its fields |
//! | other struct, array, coroutine | a reference |
//! | function | its code, and a reference to its captures or null |
//! | enum | the tag, then slots that the variants share; unused slots are zero |
//! | `T?` | those of `T`, after a flag unless one of them is never null; `nil` is all zeros |
//!
//! Flat values need no allocation, and the optimizer sees through them without knowing about tuples or optionals. So
//! that one large variant does not make every value of its enum large, such a payload is boxed. So are all the
//! payloads of an enum that contains itself, which would otherwise have no end.

use std::ops::Range;
use std::rc::Rc;

use cranelift_entity::SecondaryMap;

use super::cycles::enums_innermost_first;
use crate::check::{Program, Shape, Ty, Types};
use crate::ir::{Storage, Type};
use crate::syntax::Names;

/// A payload of more scalars than this is boxed.
const LARGEST_INLINE_PAYLOAD: usize = 3;

#[derive(Default)]
pub struct Layout {
    pub scalars: Vec<Storage>,
    /// A scalar that is never null, and so can tell a present value from `nil`.
    pub niche: Option<usize>,
    /// Whether `==` must do more than compare the scalars, as for a `str`.
    pub is_indirect: bool,
    /// For a tuple or a value struct, where each field lies.
    pub fields: Vec<Range<usize>>,
    /// For an enum, where each variant's payload lies.
    pub payloads: Vec<Payload>,
}

pub enum Payload {
    /// The slot of each scalar.
    Inline(Vec<usize>),
    /// The slot of the reference to it.
    Boxed(usize),
}

pub struct Layouts<'p> {
    types: &'p Types,
    names: &'p Names,
    known: SecondaryMap<Ty, Option<Rc<Layout>>>,
}

impl<'p> Layouts<'p> {
    /// Lays out every enum after those that it holds, so that the limit on a type's size bounds how deep [`of`](Self::of)
    /// recurses.
    pub fn new(Program { types, names, .. }: &'p Program) -> Self {
        let mut layouts = Layouts { types, names, known: SecondaryMap::new() };
        for (ty, is_recursive) in enums_innermost_first(types) {
            layouts.known[ty] = Some(Rc::new(layouts.lay_out_enum(ty, is_recursive)));
        }
        layouts
    }

    pub fn of(&mut self, ty: Ty) -> Rc<Layout> {
        if let Some(layout) = &self.known[ty] {
            return layout.clone();
        }
        let layout = Rc::new(self.lay_out(ty));
        self.known[ty].insert(layout).clone()
    }

    fn lay_out(&mut self, ty: Ty) -> Layout {
        let plain = |scalars: &[Storage], niche| Layout { scalars: scalars.to_vec(), niche, ..Layout::default() };
        match self.types.shape(ty) {
            Shape::Int => plain(&[Storage::Int], None),
            Shape::Float => plain(&[Storage::Float], None),
            Shape::Bool => plain(&[Storage::Bool], None),
            Shape::Byte => plain(&[Storage::Byte], None),
            Shape::Str => Layout { is_indirect: true, ..plain(&[Storage::Ref, Storage::Int], Some(0)) },
            Shape::Struct(_) if self.types.is_value_struct(ty) => self.in_a_row(&self.types.fields(ty)),
            Shape::Struct(_) | Shape::Array | Shape::Coro => plain(&[Storage::Ref], Some(0)),
            Shape::Function => plain(&[Storage::Code, Storage::Ref], Some(0)),
            Shape::Tuple => self.in_a_row(self.types.parts(ty)),
            Shape::Optional => {
                let inner = self.of(self.types.parts(ty)[0]);
                let flag = inner.niche.is_none().then_some(Storage::Bool);
                Layout { is_indirect: inner.is_indirect, ..plain(&[flag.as_slice(), &inner.scalars].concat(), None) }
            }
            Shape::Enum(_) | Shape::Error | Shape::Param(..) | Shape::Opaque(_) => {
                unreachable!("laid out already, or not in a program")
            }
        }
    }

    /// The layout of a tuple of these types.
    pub fn in_a_row(&mut self, types: &[Ty]) -> Layout {
        let mut row = Layout::default();
        for &ty in types {
            let (part, start) = (self.of(ty), row.scalars.len());
            row.scalars.extend(&part.scalars);
            row.niche = row.niche.or(part.niche.map(|niche| start + niche));
            row.is_indirect |= part.is_indirect;
            row.fields.push(start..row.scalars.len());
        }
        row
    }

    fn lay_out_enum(&mut self, ty: Ty, is_recursive: bool) -> Layout {
        let variants = self.types.members(ty);
        let mut scalars = vec![if variants.len() > 256 { Storage::U32 } else { Storage::Byte }];
        let mut is_indirect = false;
        let payloads = variants.iter().map(|payload| {
            let inline = (!is_recursive || payload.is_empty()).then(|| self.in_a_row(payload));
            let inline = inline.filter(|inline| inline.scalars.len() <= LARGEST_INLINE_PAYLOAD);
            // A float may lie in a slot as its bits.
            is_indirect |= inline.as_ref().is_none_or(|it| it.is_indirect || it.scalars.contains(&Storage::Float));
            match inline {
                Some(inline) => Payload::Inline(take_slots(&mut scalars, &inline.scalars)),
                None => Payload::Boxed(take_slots(&mut scalars, &[Storage::Ref])[0]),
            }
        });
        let payloads = payloads.collect();
        Layout { scalars, payloads, is_indirect, ..Layout::default() }
    }

    /// Adds a name and a storage for each scalar of a value called `name`.
    pub fn name_scalars(&mut self, name: &str, ty: Ty, named: &mut Vec<(String, Storage)>) {
        let (layout, parts) = (self.of(ty), self.types.parts(ty));
        let suffixes: &[&str] = match self.types.shape(ty) {
            Shape::Tuple => {
                return (0..)
                    .zip(parts)
                    .for_each(|(at, &part)| self.name_scalars(&format!("{name}.{at}"), part, named));
            }
            Shape::Struct(_) if self.types.is_value_struct(ty) => {
                let fields = self.types.nominal(ty).members.iter().zip(self.types.fields(ty));
                return fields.for_each(|(&field, part)| {
                    self.name_scalars(&format!("{name}.{}", &self.names[field]), part, named)
                });
            }
            Shape::Optional if self.of(parts[0]).niche.is_some() => return self.name_scalars(name, parts[0], named),
            Shape::Optional => {
                named.push((format!("{name}.present"), Storage::Bool));
                return self.name_scalars(&format!("{name}.value"), parts[0], named);
            }
            Shape::Str => &[".bytes", ".len"],
            Shape::Function => &[".code", ".env"],
            Shape::Enum(_) if layout.scalars.len() > 1 => &[".tag"],
            _ => &[""],
        };
        named.extend(layout.scalars.iter().enumerate().map(|(index, &storage)| match suffixes.get(index) {
            Some(suffix) => (format!("{name}{suffix}"), storage),
            None => (format!("{name}.slot{index}"), storage),
        }));
    }
}

/// Finds a slot of the enum for each scalar of one payload, adding slots as needed. Slot 0 is the tag.
fn take_slots(slots: &mut Vec<Storage>, payload: &[Storage]) -> Vec<usize> {
    // Any number can share a slot with any other, as its bits. The collector must see references as they are.
    let class = |storage: Storage| match storage.ty() {
        Type::Int | Type::Float | Type::Bool => Storage::Int,
        _ => storage,
    };
    let mut taken = Vec::new();
    for &scalar in payload {
        let wanted = if scalar == Storage::Float { scalar } else { class(scalar) };
        let free = (1..slots.len()).find(|slot| !taken.contains(slot) && class(slots[*slot]) == class(scalar));
        match free {
            Some(slot) if slots[slot] != wanted => slots[slot] = Storage::Int,
            Some(_) => {}
            None => slots.push(wanted),
        }
        taken.push(free.unwrap_or(slots.len() - 1));
    }
    taken
}
