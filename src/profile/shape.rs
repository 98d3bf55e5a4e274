//! What a profile remembers of the program: enough to work out every count without the source, and to recognize
//! functions and blocks in source that has been edited since.

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::analysis::{Definitions, block_size};
use crate::ir::{BlockData, Callee, Const, Flow, Func, Function, Module, Op, Value};

/// How many instructions back from a branch its test is followed, and through how many operands of each.
const TEST_DEPTH: u32 = 3;
const TEST_OPERANDS: usize = 3;

/// The meaning of a build's counters. They are numbered function by function: first its counted arcs, then a row for
/// each of its indirect calls. A spare row, as long as the longest, ends the list.
#[derive(Clone, PartialEq, Debug, Default)]
pub struct Layout {
    /// Relative to the root file's folder.
    pub files: Vec<String>,
    pub functions: Vec<FunctionShape>,
    /// For each signature, the functions that a call of it may reach, as indices into `functions`.
    pub target_sets: Vec<Vec<u32>>,
}

#[derive(Clone, PartialEq, Debug, Default)]
pub struct FunctionShape {
    pub name: String,
    pub file: u32,
    pub line: u32,
    pub synthetic: bool,
    /// Of everything but positions and variable names.
    pub hash: u64,
    pub blocks: Vec<BlockShape>,
    /// For each of [`arcs`](FunctionShape::arcs), whether it has a counter.
    pub counted: Vec<bool>,
    pub indirect_calls: Vec<IndirectCall>,
}

#[derive(Clone, PartialEq, Debug, Default)]
pub struct BlockShape {
    /// Of its operations and constants alone, so that it survives edits elsewhere in the function.
    pub hash: u64,
    /// The hash of what a branch or a switch tests, with the names of its variables. 0 for any other block.
    pub test: u64,
    pub size: u32,
    pub suspends: bool,
    pub successors: Vec<u32>,
    /// The line and column of each statement that starts here.
    pub statements: Vec<(u32, u32)>,
}

/// A call with a counter for each member of its target set.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct IndirectCall {
    pub block: u32,
    /// Which of the block's calls it is.
    pub ordinal: u32,
    pub target_set: u32,
}

/// An edge of the flow graph, which has one more node that stands for everything outside the function.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Arc {
    Entry,
    /// Return, panic, tail call or suspend.
    Exit {
        block: usize,
    },
    /// The edge after a suspend comes from outside, since the coroutine may never be resumed.
    Edge {
        block: usize,
        index: usize,
    },
}

impl Layout {
    pub fn file_of(&self, function: &FunctionShape) -> &str {
        self.files.get(function.file as usize).map_or("", String::as_str)
    }

    pub fn row_length(&self, call: &IndirectCall) -> usize {
        self.target_sets[call.target_set as usize].len()
    }

    pub fn counters_of(&self, function: &FunctionShape) -> usize {
        let rows: usize = function.indirect_calls.iter().map(|call| self.row_length(call)).sum();
        function.counted.iter().filter(|&&counted| counted).count() + rows
    }

    /// Where the calls that have no row of their own count their targets.
    pub fn spare_row(&self) -> usize {
        self.functions.iter().map(|function| self.counters_of(function)).sum()
    }

    pub fn counter_count(&self) -> usize {
        self.spare_row() + self.target_sets.iter().map(Vec::len).max().unwrap_or(0)
    }
}

impl FunctionShape {
    /// The shape of a freshly lowered function, with nothing counted yet.
    pub fn new(module: &Module, function: &Function) -> FunctionShape {
        FunctionShape::with_names(module, function, &FxHashMap::default())
    }

    /// The shape that it would have if the functions that it mentions had these names.
    pub fn with_names(module: &Module, function: &Function, names: &FxHashMap<Func, &str>) -> FunctionShape {
        let (mut content, definitions) = (Content { module, names, bytes: Vec::new() }, Definitions::new(function));
        let blocks: Vec<BlockShape> =
            function.blocks.values().map(|data| block_shape(&mut content, function, &definitions, data)).collect();
        FunctionShape {
            name: function.name.clone(),
            file: function.pos.file.as_u32(),
            line: function.pos.line,
            synthetic: function.attributes.synthetic,
            hash: function_hash(function, &blocks),
            blocks,
            counted: Vec::new(),
            indirect_calls: Vec::new(),
        }
    }

    pub fn with_every_arc_counted(self) -> FunctionShape {
        FunctionShape { counted: vec![true; self.arcs().count()], ..self }
    }

    /// Compares the edges as well as the hashes, since counts are indexed by them.
    pub fn is_same(&self, other: &FunctionShape) -> bool {
        self.hash == other.hash && self.blocks.len() == other.blocks.len() && self.arcs().eq(other.arcs())
    }

    /// Whether the arc is the exit of a suspend.
    pub fn is_suspend(&self, arc: Arc) -> bool {
        matches!(arc, Arc::Exit { block } if !self.blocks[block].successors.is_empty())
    }

    /// How often each block started, given the count of each arc.
    pub fn block_counts(&self, arcs: &[u64]) -> Vec<u64> {
        let mut blocks = vec![0u64; self.blocks.len()];
        for (arc, &count) in self.arcs().zip(arcs) {
            if let Some(block) = blocks.get_mut(self.ends(arc).1) {
                *block = block.saturating_add(count);
            }
        }
        blocks
    }

    pub fn arcs(&self) -> impl Iterator<Item = Arc> + '_ {
        let of_blocks = self.blocks.iter().enumerate().flat_map(|(block, shape)| {
            let exit = (shape.suspends || shape.successors.is_empty()).then_some(Arc::Exit { block });
            exit.into_iter().chain((0..shape.successors.len()).map(move |index| Arc::Edge { block, index }))
        });
        std::iter::once(Arc::Entry).chain(of_blocks)
    }

    /// The nodes that an arc leaves and enters. The outside is the node after the last block.
    pub fn ends(&self, arc: Arc) -> (usize, usize) {
        let outside = self.blocks.len();
        match arc {
            Arc::Entry => (outside, 0),
            Arc::Exit { block } => (block, outside),
            Arc::Edge { block, index } => {
                let shape = &self.blocks[block];
                (if shape.suspends { outside } else { block }, shape.successors[index] as usize)
            }
        }
    }
}

fn block_shape(content: &mut Content, function: &Function, definitions: &Definitions, data: &BlockData) -> BlockShape {
    let mut test = 0;
    if matches!(data.terminator.flow, Flow::Branch | Flow::Switch(_)) {
        content.flow(&data.terminator.flow);
        content.expression(function, definitions, data.terminator.args[0], TEST_DEPTH);
        test = content.take_hash();
    }
    for inst in &data.insts {
        content.op(inst.op);
        inst.args.iter().for_each(|&arg| content.constant(function.as_const(arg)));
    }
    content.flow(&data.terminator.flow);
    data.terminator.uses().for_each(|arg| content.constant(function.as_const(arg)));
    let statements = data.insts.iter().filter(|inst| inst.op == Op::Statement);
    BlockShape {
        hash: content.take_hash(),
        test,
        size: block_size(data),
        suspends: data.terminator.flow.suspend().is_some(),
        successors: data.successors().map(|successor| successor.as_u32()).collect(),
        statements: statements.map(|inst| (inst.pos.line, inst.pos.column)).collect(),
    }
}

/// Adds the edges and the flow of values to the blocks' own hashes, so that `a < b` differs from `b < a`.
fn function_hash(function: &Function, blocks: &[BlockShape]) -> u64 {
    let mut numbers: SecondaryMap<Value, u32> = SecondaryMap::new();
    for (number, value) in (1..).zip(function.blocks.values().flat_map(BlockData::definitions)) {
        numbers[value] = number;
    }
    let mut bytes = Vec::new();
    for (block, data) in &function.blocks {
        let shape = &blocks[block.index()];
        bytes.extend(shape.hash.to_le_bytes());
        let operands = data.uses().map(|used| numbers[used]);
        bytes.extend(shape.successors.iter().copied().chain(operands).flat_map(u32::to_le_bytes));
    }
    xxh3_64(&bytes)
}

/// The bytes that a block's hash is made from. Saved profiles depend on them, so entities are named and not numbered.
struct Content<'a> {
    module: &'a Module,
    names: &'a FxHashMap<Func, &'a str>,
    bytes: Vec<u8>,
}

impl<'a> Content<'a> {
    fn take_hash(&mut self) -> u64 {
        let hash = xxh3_64(&self.bytes);
        self.bytes.clear();
        hash
    }

    fn expression(&mut self, function: &Function, definitions: &Definitions, value: Value, depth: u32) {
        match (definitions.inst(value).filter(|_| depth > 0), function.values[value].name) {
            (Some(inst), _) => {
                self.op(inst.op);
                for &arg in inst.args.iter().take(TEST_OPERANDS) {
                    self.expression(function, definitions, arg, depth - 1);
                }
            }
            (None, Some(name)) if !function.is_const(value) => self.words("variable", &self.module.decls.names[name]),
            (None, _) => self.constant(function.as_const(value)),
        }
    }

    fn words(&mut self, first: &str, second: &str) {
        self.bytes.extend([first.as_bytes(), b" ", second.as_bytes(), b";"].into_iter().flatten());
    }

    fn callee(&self, callee: Callee) -> &'a str {
        match callee {
            Callee::Direct(func) => self.names.get(&func).copied().unwrap_or(&self.module.functions[func].name),
            Callee::Indirect(_) => "",
        }
    }

    fn op(&mut self, op: Op) {
        let decls = &self.module.decls;
        let (kind, detail): (&str, &str) = match op {
            Op::Statement | Op::Copy | Op::Hold(_) | Op::Count => return,
            Op::Unary(unary) => ("unary", unary.name()),
            Op::Binary(binary) => ("binary", binary.name()),
            Op::Select => ("select", ""),
            Op::Pair(_) => ("pair", ""),
            Op::Check(fault) => ("check", fault.name()),
            Op::New(..) | Op::NewInside(..) | Op::NewBuffer(_) => ("new", ""),
            Op::Load(field) | Op::Get(field) => ("read", &decls.fields[field].name),
            Op::Store(field) | Op::Set(field) => ("write", &decls.fields[field].name),
            Op::Reserve(_) | Op::CopyElements(_) | Op::Wipe(_) => ("buffer", ""),
            Op::TextByte | Op::TextOffset | Op::TextFromBytes(_) | Op::TextToBytes(_) => ("text", ""),
            Op::Call(callee) => ("call", self.callee(callee)),
            Op::CallExtern(callee) => ("extern", &decls.externs[callee].symbol),
            Op::Runtime(routine) => ("runtime", routine.name()),
            Op::Start(coroutine, _) => ("start", self.callee(Callee::Direct(coroutine))),
            Op::Resume(_) => ("resume", ""),
            Op::Done(_) => ("done", ""),
            Op::Result(_) => ("result", ""),
        };
        self.words(kind, detail);
    }

    fn flow(&mut self, flow: &Flow) {
        match flow {
            Flow::Jump => self.words("jump", ""),
            Flow::Branch => self.words("branch", ""),
            Flow::Switch(cases) => self.bytes.extend(cases.iter().flat_map(|case| case.to_le_bytes())),
            Flow::Return => self.words("return", ""),
            Flow::TailCall(callee) => self.words("become", self.callee(*callee)),
            Flow::Yield(_) => self.words("yield", ""),
            Flow::Await(..) => self.words("await", ""),
            Flow::Panic | Flow::Exit | Flow::Unreachable => self.words("stop", ""),
        }
    }

    fn constant(&mut self, constant: Option<Const>) {
        match constant {
            Some(Const::Int(int)) => self.bytes.extend(int.to_le_bytes()),
            Some(Const::Float(bits)) => self.bytes.extend(bits.to_le_bytes()),
            Some(Const::Bool(bool)) => self.bytes.push(bool.into()),
            Some(Const::Text(text)) => self.bytes.extend(&self.module.decls.texts[text]),
            Some(Const::Func(func)) => self.words("address", self.callee(Callee::Direct(func))),
            Some(Const::Null | Const::NoCode | Const::Globals) => self.bytes.push(b'0'),
            None => self.bytes.push(b'_'),
        }
    }
}
