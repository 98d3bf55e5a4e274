//! Names for functions and records. A name reads as source does, and is unique in the module. Profiles find a function
//! by its file and its name, so unrelated edits may change nothing but the number after a `#`.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::check::typed::FunctionId;
use crate::check::{Program, Shape, Ty, called_name};
use crate::source::Sources;

/// A name of more bytes than this is cut, and ends in a hash of the whole.
const LONGEST_NAME: usize = 120;

/// A set of names that hands each out once.
#[derive(Default)]
pub struct Unique(FxHashMap<String, u32>);

impl Unique {
    /// `name` the first time, then `name#2` and so on.
    pub fn claim(&mut self, name: &str) -> String {
        let name = shorten(name);
        match self.0.entry(name.clone()).and_modify(|uses| *uses += 1).or_insert(1) {
            1 => name,
            uses => format!("{name}#{uses}"),
        }
    }
}

fn shorten(name: &str) -> String {
    if name.len() <= LONGEST_NAME {
        return name.to_owned();
    }
    format!("{}~{:016x}", &name[..name.floor_char_boundary(LONGEST_NAME - 20)], xxh3_64(name.as_bytes()))
}

pub struct Names<'p> {
    program: &'p Program,
    pub functions: Unique,
    pub records: Unique,
    pub tables: Unique,
    of_functions: SecondaryMap<FunctionId, String>,
    of_types: SecondaryMap<Ty, Option<String>>,
}

impl<'p> Names<'p> {
    /// Names every function at once, the root file's first, so that a name does not depend on who calls whom.
    pub fn new(program: &'p Program, sources: &Sources) -> Self {
        let mut names = Names {
            program,
            functions: Unique::default(),
            records: Unique::default(),
            tables: Unique::default(),
            of_functions: SecondaryMap::new(),
            of_types: SecondaryMap::new(),
        };
        names.records.claim("globals");
        let mut functions: Vec<_> = program.functions.iter().collect();
        functions.sort_by_key(|(_, function)| sources.file_of(function.span));
        for (id, function) in functions {
            let owner = function.owner.map(|owner| names.of_type(owner) + ".").unwrap_or_default();
            let file = sources[sources.file_of(function.span)].stable_name();
            let name = owner + called_name(file, &program.names[function.name]) + &names.arguments(&function.type_args);
            names.of_functions[id] = names.functions.claim(&name);
        }
        names
    }

    pub fn of_function(&self, id: FunctionId) -> &str {
        &self.of_functions[id]
    }

    /// The type as it is written. A long one is shortened part by part, so it is never spelled out in full.
    pub fn of_type(&mut self, ty: Ty) -> String {
        if let Some(name) = &self.of_types[ty] {
            return name.clone();
        }
        let (types, names) = (&self.program.types, &self.program.names);
        let (shape, parts) = (types.shape(ty), types.parts(ty));
        let mut name = types.display(ty, names);
        if name.ends_with('…') {
            let head = types.nominal_id(ty).map_or("", |id| &names[types.nominals[id].name]);
            let whole = format!("{head}{}{}", shape_mark(shape), self.arguments(parts));
            name = format!("{}~{:016x}", name.trim_end_matches('…'), xxh3_64(whole.as_bytes()));
        }
        self.of_types[ty].insert(name).clone()
    }

    /// "[int, str]", or nothing.
    fn arguments(&mut self, types: &[Ty]) -> String {
        let names: Vec<String> = types.iter().map(|&ty| self.of_type(ty)).collect();
        if names.is_empty() { String::new() } else { format!("[{}]", names.join(", ")) }
    }
}

/// Tells apart, in a hash, the types that have the same parts.
fn shape_mark(shape: Shape) -> &'static str {
    match shape {
        Shape::Tuple => "()",
        Shape::Optional => "?",
        Shape::Array => "[]",
        Shape::Function => "fn",
        Shape::Coro => "coro",
        _ => "",
    }
}
