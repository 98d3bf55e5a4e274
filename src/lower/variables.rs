//! Keeps a copy of each variable [for a debugger](crate::ir::Variables), and describes its type.

use rustc_hash::FxHashMap;

use super::Lowering;
use super::body::Body;
use crate::check::typed::Local;
use crate::check::{Shape, Ty};
use crate::ir::{
    Field, Func, Op, Place, Pos, Record, RecordKind, Routine, ShownType, Storage, Type, VARIABLES, Value, Variable,
};

/// A function shows no more than these. Each opens a scope inside that of the one before.
const MAX_VARIABLES: usize = 500;

/// With their types, which are described at the end.
pub type Declared = Vec<(Variable, Ty)>;

/// Those of the function that is being lowered.
pub struct Shown {
    record: Record,
    object: Value,
    all: Declared,
    in_scope: Vec<usize>,
    /// Where each scalar of a `var` is copied to.
    fields: FxHashMap<Value, Field>,
    /// In the order of the source.
    pub furthest: Pos,
}

impl Body<'_, '_> {
    pub fn begin_showing(&mut self) {
        let name = format!("{}{VARIABLES}", self.b.function.name);
        let record = self.cx.module.decls.add_record(name, RecordKind::Object, Vec::new());
        let object = self.b.value(Op::New(record, Place::Local), &[], Type::Ref);
        let (all, in_scope, fields) = Default::default();
        self.shown = Some(Shown { record, object, all, in_scope, fields, furthest: self.b.pos });
        self.keep_variables();
    }

    /// At the start, and after each suspend.
    pub fn keep_variables(&mut self) {
        if let Some(shown) = &self.shown {
            self.b.runtime(Routine::KeepVariables, &[shown.object]);
        }
    }

    /// `variables` are those that later assignments will name.
    pub fn show(&mut self, local: &Local, values: &[Value], variables: &[Value]) {
        let Some(shown) = self.shown.as_mut().filter(|it| it.all.len() < MAX_VARIABLES && !values.is_empty()) else {
            return;
        };
        let (decls, layout) = (&mut self.cx.module.decls, self.cx.layouts.of(local.ty));
        let first = decls.records[shown.record].fields.len() as u32;
        for ((index, &storage), (&value, &variable)) in (first..).zip(&layout.scalars).zip(values.iter().zip(variables))
        {
            let field = decls.add_field(shown.record, index.to_string(), storage, 8 * index);
            shown.fields.extend(local.mutable.then_some((variable, field)));
            self.b.store(field, shown.object, value);
        }
        let is_parameter = shown.furthest == self.b.function.pos;
        let variable = Variable {
            name: self.cx.program.names[local.name].to_owned(),
            ty: 0,
            offset: 8 * first,
            scope: (!is_parameter).then_some((shown.furthest, shown.furthest)),
            inside: shown.in_scope.last().copied(),
        };
        shown.in_scope.extend((!is_parameter).then_some(shown.all.len()));
        shown.all.push((variable, local.ty));
    }

    pub fn show_assignment(&mut self, variable: Value, value: Value) {
        if let Some(shown) = &self.shown
            && let Some(&field) = shown.fields.get(&variable)
        {
            self.b.store(field, shown.object, value);
        }
    }

    /// Lowers something, and ends the scopes of the variables that it declares.
    pub fn in_scope(&mut self, lower: impl FnOnce(&mut Self)) {
        let outer = self.shown.as_ref().map_or(0, |shown| shown.in_scope.len());
        lower(self);
        let Some(shown) = &mut self.shown else { return };
        for index in shown.in_scope.drain(outer..) {
            shown.all[index].0.scope.iter_mut().for_each(|scope| scope.1 = shown.furthest);
        }
    }

    pub fn end_showing(&mut self, func: Func) {
        if let Some((functions, shown)) = self.cx.shown.as_mut().zip(self.shown.take()) {
            functions.push((func, shown.all));
        }
    }
}

impl Lowering<'_> {
    /// Last, so that the program's records are numbered as in any other build.
    pub(super) fn describe_variables(&mut self) {
        let functions = self.shown.take().unwrap_or_default();
        let mut types =
            Types { cx: self, scalars: Default::default(), values: Default::default(), pending: Vec::new() };
        for (func, variables) in functions {
            let described =
                variables.into_iter().map(|(it, ty)| Variable { ty: types.of_variable(ty), ..it }).collect();
            types.cx.module.variables.of.insert(func, described);
        }
        while let Some((index, ty)) = types.pending.pop() {
            types.cx.module.variables.types[index] = types.pointee(ty);
        }
    }
}

struct Types<'a, 'p> {
    cx: &'a mut Lowering<'p>,
    scalars: FxHashMap<Ty, Vec<usize>>,
    values: FxHashMap<Ty, usize>,
    /// The structs and arrays that are pointed to, which may point to each other.
    pending: Vec<(usize, Ty)>,
}

impl Types<'_, '_> {
    fn add(&mut self, shown: ShownType) -> usize {
        self.cx.module.variables.types.push(shown);
        self.cx.module.variables.types.len() - 1
    }

    /// The type of each scalar.
    fn of_scalars(&mut self, ty: Ty) -> Vec<usize> {
        if let Some(known) = self.scalars.get(&ty) {
            return known.clone();
        }
        let (program, layout) = (self.cx.program, self.cx.layouts.of(ty));
        let (types, mut shown) = (&program.types, Vec::new());
        match types.shape(ty) {
            Shape::Struct(_) if types.is_value_struct(ty) => shown = self.of_all(&types.fields(ty)),
            Shape::Tuple => shown = self.of_all(types.parts(ty)),
            Shape::Optional => {
                let inner = self.of_all(types.parts(ty));
                shown.extend((inner.len() < layout.scalars.len()).then(|| self.add(ShownType::Scalar(Storage::Bool))));
                shown.extend(inner);
            }
            Shape::Struct(_) | Shape::Array | Shape::Str => {
                let pointee = self.add(ShownType::Character);
                self.pending.extend((ty != Ty::STR).then_some((pointee, ty)));
                shown.push(self.add(ShownType::Pointer(pointee)));
            }
            Shape::Enum(_) => {
                let variants = types.nominal(ty).members.iter().map(|&name| program.names[name].to_owned()).collect();
                let name = self.cx.names.of_type(ty);
                shown.push(self.add(ShownType::Enumeration { name, storage: layout.scalars[0], variants }));
            }
            _ => {}
        }
        for &storage in &layout.scalars[shown.len()..] {
            shown.push(self.add(ShownType::Scalar(storage)));
        }
        self.scalars.insert(ty, shown.clone());
        shown
    }

    fn of_all(&mut self, types: &[Ty]) -> Vec<usize> {
        types.iter().flat_map(|&ty| self.of_scalars(ty)).collect()
    }

    fn of_variable(&mut self, ty: Ty) -> usize {
        let (scalars, mut names) = (self.of_scalars(ty), Vec::new());
        if let Some(&known) = self.values.get(&ty).or(scalars.first().filter(|_| scalars.len() == 1)) {
            return known;
        }
        self.cx.layouts.name_scalars("", ty, &mut names);
        let (name, size) = (self.cx.names.of_type(ty), 8 * scalars.len() as u32);
        let members =
            names.iter().zip((0..).step_by(8)).zip(scalars).map(|((it, at), ty)| (member_name(&it.0), at, ty));
        let shown = self.add(ShownType::Structure { name, size, members: members.collect() });
        *self.values.entry(ty).or_insert(shown)
    }

    fn structure(&self, name: String, record: Record, scalars: Vec<usize>) -> ShownType {
        let decls = &self.cx.module.decls;
        let fields = decls.records[record].fields.iter().map(|&field| &decls.fields[field]);
        let members = fields.zip(scalars).map(|(field, ty)| (member_name(&field.name), field.offset, ty)).collect();
        ShownType::Structure { name, size: decls.records[record].size, members }
    }

    fn pointee(&mut self, ty: Ty) -> ShownType {
        let (types, name) = (&self.cx.program.types, self.cx.names.of_type(ty));
        let Some(item) = types.inside(ty, Shape::Array) else {
            let (record, scalars) = (self.cx.struct_record(ty), self.of_all(&types.fields(ty)));
            return self.structure(name, record, scalars);
        };
        let (array, scalars, item_name) =
            (self.cx.array_record(ty), self.of_scalars(item), self.cx.names.of_type(item));
        let element = match scalars[..] {
            [only] => only,
            _ => self.add(self.structure(item_name, array.parts.element, scalars)),
        };
        let (data, int) = (self.add(ShownType::Pointer(element)), self.of_variable(Ty::INT));
        self.structure(name, array.record, vec![data, int, int])
    }
}

/// One that C's syntax can name, such as `_0` for the first part of a tuple and `name_len` for the length of a field.
fn member_name(path: &str) -> String {
    let name = path.strip_prefix('.').or(path.strip_prefix("item.")).unwrap_or(path).replace('.', "_");
    if name.starts_with(|it: char| it.is_ascii_digit()) { format!("_{name}") } else { name }
}
