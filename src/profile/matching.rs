//! Lines up one build of a profile with a module, under the names and the hashes that the profile was saved with.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::counterparts::{Placed, counterparts};
use super::format2::Format2;
use super::hashes::Spelling;
use super::layout::{Build, Layout};
use super::names::{is_library, plain_name};
use super::shape::FunctionShape;
use crate::ir::{Func, Function, Module};

/// The module's functions, hashed as one format does it.
pub struct Hashed {
    pub shapes: SecondaryMap<Func, FunctionShape>,
    format2: Option<Format2>,
}

impl Hashed {
    pub fn new(module: &Module, format2: Option<Format2>) -> Hashed {
        let mut hashed = Hashed { shapes: SecondaryMap::new(), format2 };
        module.defined().for_each(|(func, _)| hashed.shapes[func] = hashed.shape(module, func, &FxHashMap::default()));
        hashed
    }

    pub fn shape(&self, module: &Module, func: Func, names: &FxHashMap<Func, &str>) -> FunctionShape {
        let format2 = self.format2.as_ref();
        let init = format2.and_then(|it| it.init.as_ref()).filter(|_| module.init == Some(func));
        FunctionShape::spelled(module, init.unwrap_or(&module.functions[func]), Spelling { names, format2 })
    }
}

/// How one build of a profile lines up with the module.
pub struct Match<'a> {
    pub hashed: &'a Hashed,
    /// What each of the build's functions has become, by its index in the profile.
    pub funcs: FxHashMap<u32, Func>,
    pub ambiguous: FxHashSet<u32>,
    /// What callers called a function, where that is not its name.
    pub old_names: FxHashMap<Func, &'a str>,
}

impl<'a> Match<'a> {
    pub fn new(module: &Module, hashed: &'a Hashed, layout: &'a Layout, build: &Build) -> Match<'a> {
        let shapes = build.functions.iter().map(|&index| &layout.functions[index as usize]);
        let old: Vec<Placed> = shapes.map(|shape| (layout.file_of(shape), shape)).collect();
        let defined: Vec<Func> = module.defined().map(|(func, _)| func).collect();
        let new: Vec<Placed> =
            defined.iter().map(|&func| (file_of(module, &module.functions[func]), &hashed.shapes[func])).collect();
        let found = counterparts(&old, &new);
        let (mut funcs, mut ambiguous, mut old_of) =
            (FxHashMap::default(), FxHashSet::default(), vec![None; new.len()]);
        for (at, &index) in build.functions.iter().enumerate() {
            if found.is_ambiguous[at] {
                ambiguous.insert(index);
            }
            if let Some(to) = found.new_of[at] {
                funcs.insert(index, defined[to]);
                old_of[to] = Some(&*old[at].1.name);
            }
        }
        let in_library = old.iter().filter(|(file, _)| is_library(file));
        let library: FxHashMap<_, &str> = in_library.map(|(_, it)| (plain_name(&it.name), &*it.name)).collect();
        let mut old_names = FxHashMap::default();
        for ((&func, (file, shape)), counterpart) in defined.iter().zip(new).zip(old_of) {
            let name = plain_name(&shape.name);
            let old_name = match (is_library(file), library.get(&name)) {
                // A call of another library function is an edit, however alike the two are.
                (true, namesake) => counterpart.filter(|old| plain_name(old) == name).or(namesake.copied()),
                // So is a call of the user's own function in the place of the library's.
                (false, namesake) => counterpart.or(namesake.map(|_| "")),
            };
            old_names.extend(old_name.filter(|&old| old != shape.name).map(|old| (func, old)));
        }
        Match { hashed, funcs, ambiguous, old_names }
    }
}

pub fn file_of<'a>(module: &'a Module, function: &Function) -> &'a str {
    module.decls.files.get(function.pos.file).map_or("", |file| &file.stable_name)
}
