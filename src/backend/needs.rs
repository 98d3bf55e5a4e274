//! What each export needs of the runtime. One that only computes is a plain C function, which any thread may call at
//! any time. The others take turns, as `runtime/turns.c` explains.

use cranelift_entity::SecondaryMap;

use super::Program;
use crate::ir::{Callee, Const, Extern, Flow, Func, Function, Module, Op, Storage};

/// `KELVIN_NEEDS_GLOBALS`
const GLOBALS: u8 = 1;
/// `KELVIN_NEEDS_RUNTIME`
const RUNTIME: u8 = 2;
/// `KELVIN_NEEDS_TIMER`
pub const TIMER: u8 = 4;

pub struct Needs {
    /// With those of its callees. A call of C adds nothing until `takes_turns` is known.
    of: SecondaryMap<Func, u8>,
    /// Whether an export runs in a turn, or a call of C gives one up. If not, the module calls C directly.
    pub takes_turns: bool,
    /// Whether the runtime must start the object, whichever export is called first.
    pub must_start: bool,
    pub has_exports: bool,
    /// For more than to compute.
    pub calls_c: bool,
}

impl Needs {
    pub fn new(module: &Module, program: &Program) -> Needs {
        let exports: Vec<Func> = module.defined().filter(|it| it.1.export.is_some()).map(|it| it.0).collect();
        let leaves_kelvin = |op| matches!(op, Op::CallExtern(callee) if !only_computes(module, program, callee));
        let calls_c = |function: &Function| function.insts().any(|inst| leaves_kelvin(inst.op));
        let must_start = module.init.is_some() || program.profile_header.is_some() || program.alloc_stats;
        let mut of = SecondaryMap::new();
        let mut takes_turns = must_start || module.main.is_some();
        if !exports.is_empty() {
            module.defined().for_each(|(func, function)| of[func] = own_needs(module, function));
            takes_turns |= of.values().any(|&needs| needs != 0);
            // A call of C gives the turn up, so it must have one.
            module.defined().filter(|it| takes_turns && calls_c(it.1)).for_each(|(func, _)| of[func] |= RUNTIME);
            pass_to_callers(module, &mut of);
        }
        let calls_c = module.defined().any(|(_, function)| calls_c(function));
        takes_turns &= calls_c || !exports.is_empty();
        Needs { of, takes_turns, must_start, has_exports: !exports.is_empty(), calls_c }
    }

    /// The second argument of `kelvin_enter`, or 0 if the export need not call it.
    pub fn of_export(&self, func: Func) -> u8 {
        self.of[func]
    }
}

pub fn only_computes(module: &Module, program: &Program, callee: Extern) -> bool {
    program.links_only_c_library && module.decls.externs[callee].only_computes()
}

fn own_needs(module: &Module, function: &Function) -> u8 {
    let of_op = |op: Op| match op {
        Op::Copy | Op::Hold(_) | Op::Unary(_) | Op::Binary(_) | Op::Select | Op::Check(_) | Op::Statement => 0,
        Op::Call(Callee::Direct(_)) | Op::CallExtern(_) => 0,
        Op::Load(field) | Op::Store(field) if module.decls.fields[field].storage != Storage::Ref => 0,
        Op::Count => GLOBALS,
        Op::Call(Callee::Indirect(_)) => GLOBALS | RUNTIME,
        _ => RUNTIME,
    };
    let mut needs = function
        .insts()
        .filter(|inst| !module.decls.serves_debugger(inst.op))
        .fold(0, |needs, inst| needs | of_op(inst.op));
    for block in function.blocks.values() {
        needs |= match block.terminator.flow {
            Flow::TailCall(callee) => of_op(Op::Call(callee)),
            Flow::Panic | Flow::Exit => RUNTIME,
            _ => 0,
        };
        if block.uses().any(|value| function.as_const(value) == Some(Const::Globals)) {
            needs |= GLOBALS;
        }
    }
    needs
}

fn pass_to_callers(module: &Module, needs: &mut SecondaryMap<Func, u8>) {
    let mut callers: SecondaryMap<Func, Vec<Func>> = SecondaryMap::new();
    for (func, function) in module.defined() {
        function.blocks.values().flat_map(|block| block.named_callees()).for_each(|callee| callers[callee].push(func));
    }
    let mut changed: Vec<Func> = module.functions.keys().collect();
    while let Some(callee) = changed.pop() {
        for &caller in &callers[callee] {
            if needs[callee] & !needs[caller] != 0 {
                needs[caller] |= needs[callee];
                changed.push(caller);
            }
        }
    }
}
