//! From the typed tree to SSA IR.
//!
//! Only what `main`, the exports and the initializers reach is lowered. Nothing is optimized here, but no needless
//! branch is made either, since each would cost a profile counter. [`layout`] says how values are represented.

mod arrays;
mod assertions;
mod body;
mod builtins;
mod calls;
mod constants;
mod control;
mod cycles;
mod equality;
mod expr;
mod globals;
mod guards;
mod layout;
mod loops;
mod matching;
mod names;
mod operators;
mod outline;
mod patterns;
mod places;
mod read_only;
mod records;
#[cfg(test)]
mod tests;
mod text;
mod variables;
mod variants;

use std::collections::VecDeque;

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::check::typed::{self, Attribute, CFunction, CType, ExternId, FunctionId, GlobalId, TableId};
use crate::check::{Program, Ty};
use crate::ir::{self, CSignature, CoroSignature, CoroType, Field, Func, Function, Pos, Signature, Storage, Type};
use crate::source::{Sources, Span};
use crate::syntax::Name;
use body::Body;

/// The variable of the environment that tells a program of tests which of them to run, counting from 0.
pub const TEST_VARIABLE: &str = "KELVIN_TEST";

/// The status with which it exits if that test reaches its end, so that an `exit(0)` does not pass for that.
pub const TEST_PASSED: u8 = 113;

/// `shows_variables` adds what a debugger needs to show variables.
pub fn lower(program: &Program, sources: &Sources, shows_variables: bool) -> ir::Module {
    lower_from(program, sources, shows_variables, None)
}

/// The same, but given `tests`, the program runs one of them in place of `main`.
pub fn lower_from<'p>(
    program: &'p Program,
    sources: &'p Sources,
    shows_variables: bool,
    tests: Option<&'p [FunctionId]>,
) -> ir::Module {
    let mut lowering = Lowering::new(program, sources);
    lowering.shown = shows_variables.then(Vec::new);
    lowering.module.main = match tests {
        Some(tests) => {
            let signature = Signature { params: Vec::new(), results: vec![Type::Int] };
            Some(lowering.synthetic("tests.main", signature, Job::Tests(tests)))
        }
        None => program.main.map(|main| lowering.function(main)),
    };
    if !program.globals.is_empty() {
        lowering.module.init = Some(lowering.synthetic("globals.init", Signature::default(), Job::Initializers));
    }
    for (id, _) in program.functions.iter().filter(|(_, function)| function.export.is_some()) {
        lowering.function(id);
    }
    lowering.run_jobs();
    ir::in_parallel(&mut lowering.module.functions).for_each(|(_, function)| ir::restore_ssa(function));
    lowering.guard_tables();
    lowering.describe_variables();
    lowering.module.track_origins();
    lowering.module.source = lowering.outline();
    lowering.module
}

/// A function that is declared, and whose body is still to be made.
#[derive(Clone, Copy)]
enum Job<'p> {
    Source(&'p typed::Code),
    /// With the record of its captures, if they take any room.
    Closure(&'p typed::Closure, Option<ir::Record>),
    Initializers,
    Tests(&'p [FunctionId]),
    Helper(Helper),
    Guard(guards::Guard),
}

/// A function that the compiler makes up, once for the whole module.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Helper {
    /// Lets a named function be called as a closure is, with an environment that it ignores.
    FunctionValue(FunctionId),
    ExternValue(ExternId),
    /// Writes the text of a value of this type, [exactly](text::Out::is_exact) or not.
    Write(Ty, bool),
    /// Compares two values of this type.
    Equal(Ty, equality::Depth),
    Args(Ty),
}

/// What the functions of one module share. Each thing is declared when it is first needed.
struct Lowering<'p> {
    program: &'p Program,
    sources: &'p Sources,
    module: ir::Module,
    layouts: layout::Layouts<'p>,
    names: names::Names<'p>,
    records: records::Records,
    /// The structs whose text may lead back to themselves.
    cyclic: EntitySet<Ty>,
    functions: SecondaryMap<FunctionId, Option<Func>>,
    helpers: FxHashMap<Helper, Func>,
    externs: SecondaryMap<ExternId, Option<ir::Extern>>,
    exported: FxHashSet<Name>,
    globals: SecondaryMap<GlobalId, Vec<Field>>,
    /// For a global whose uses are checked, the flag that says that it has been initialized.
    ready_flags: SecondaryMap<GlobalId, Option<Field>>,
    tables: SecondaryMap<TableId, Option<ir::Table>>,
    jobs: VecDeque<(Func, Job<'p>)>,
    /// The variables of each function so far, if a debugger is to show them.
    shown: Option<Vec<(Func, variables::Declared)>>,
}

impl<'p> Lowering<'p> {
    fn new(program: &'p Program, sources: &'p Sources) -> Self {
        let mut lowering = Lowering {
            program,
            sources,
            module: ir::Module::default(),
            layouts: layout::Layouts::new(program),
            names: names::Names::new(program, sources),
            records: Default::default(),
            cyclic: cycles::written_in_cycles(program),
            functions: SecondaryMap::new(),
            helpers: FxHashMap::default(),
            externs: SecondaryMap::new(),
            exported: program.functions.values().filter_map(|function| Some(function.export.as_ref()?.name)).collect(),
            globals: SecondaryMap::new(),
            ready_flags: SecondaryMap::new(),
            tables: SecondaryMap::new(),
            jobs: VecDeque::new(),
            shown: None,
        };
        for (_, file) in sources.files() {
            let (path, stable_name) = (file.display_path().to_owned(), file.stable_name().to_owned());
            lowering.module.decls.files.push(ir::FileData { path, stable_name });
        }
        lowering.declare_globals();
        lowering
    }

    /// Makes the body of each function that is declared, which may declare more.
    fn run_jobs(&mut self) {
        while let Some((func, job)) = self.jobs.pop_front() {
            let stand_in = Function::new(String::new(), Signature::default(), Pos::NONE);
            let mut function = std::mem::replace(&mut self.module.functions[func], stand_in);
            Body::build(self, func, &mut function, job);
            self.module.functions[func] = function;
        }
    }

    fn pos(&self, span: Span) -> Pos {
        let at = self.sources.location(span);
        Pos::new(ir::File::new(at.file.index()), at.line, at.column)
    }

    /// The SSA types of the scalars of these types, one after another.
    fn scalars(&mut self, types: &[Ty]) -> Vec<Type> {
        let mut scalars = Vec::new();
        for &ty in types {
            scalars.extend(self.layouts.of(ty).scalars.iter().map(|storage| storage.ty()));
        }
        scalars
    }

    /// The signature of the code in a value of this function type. The first parameter is the environment.
    fn closure_signature(&mut self, ty: Ty) -> Signature {
        let (params, result) = self.program.types.signature(ty);
        Signature { params: [vec![Type::Ref], self.scalars(params)].concat(), results: self.scalars(&[result]) }
    }

    fn coro_type(&mut self, yields: Ty, result: Ty) -> CoroType {
        let signature = CoroSignature { yields: self.scalars(&[yields]), results: self.scalars(&[result]) };
        self.module.decls.coro_types.intern(signature)
    }

    fn function(&mut self, id: FunctionId) -> Func {
        if let Some(func) = self.functions[id] {
            return func;
        }
        let source = &self.program.functions[id];
        let code = &source.code;
        let params: Vec<Ty> = code.locals.values().take(code.param_count).map(|local| local.ty).collect();
        let signature = Signature { params: self.scalars(&params), results: self.scalars(&[code.result]) };
        let mut function = Function::new(self.names.of_function(id).to_owned(), signature, self.pos(source.span));
        function.coroutine = source.yields.map(|yields| self.coro_type(yields, code.result));
        function.export = source.export.as_ref().map(|export| self.c_signature(export));
        let has = |attribute| source.attributes.contains(&attribute);
        function.attributes.cold = has(Attribute::Cold);
        function.attributes.noinline = has(Attribute::NoInline);
        function.attributes.inline = has(Attribute::Inline) && !has(Attribute::NoInline);
        let func = self.declare(function, Job::Source(code));
        self.functions[id] = Some(func);
        func
    }

    fn external(&mut self, id: ExternId) -> ir::Extern {
        if let Some(external) = self.externs[id] {
            return external;
        }
        let signature = self.c_signature(&self.program.externs[id]);
        *self.externs[id].insert(self.module.decls.externs.push(signature))
    }

    fn c_signature(&mut self, of: &CFunction) -> CSignature {
        let mut storage = |ty: CType| match ty {
            CType::Same(ty) => self.layouts.of(ty).scalars.first().copied(),
            CType::Int => Some(Storage::I32),
        };
        let (result, params) = (storage(of.result), of.params.iter().filter_map(|&ty| storage(ty)).collect());
        CSignature { symbol: self.program.names[of.name].to_owned(), params, result }
    }

    /// `describe` gives the helper's name and signature, the first time that it is needed.
    fn helper(&mut self, helper: Helper, describe: impl FnOnce(&mut Self) -> (String, Signature)) -> Func {
        if let Some(&func) = self.helpers.get(&helper) {
            return func;
        }
        let (name, signature) = describe(self);
        let func = self.synthetic(&name, signature, Job::Helper(helper));
        self.helpers.insert(helper, func);
        func
    }

    fn synthetic(&mut self, name: &str, signature: Signature, job: Job<'p>) -> Func {
        let mut function = Function::new(self.names.functions.claim(name), signature, Pos::NONE);
        function.attributes.synthetic = true;
        self.declare(function, job)
    }

    fn declare(&mut self, function: Function, job: Job<'p>) -> Func {
        let func = self.module.functions.push(function);
        self.jobs.push_back((func, job));
        func
    }
}
