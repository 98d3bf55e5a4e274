//! The shape of the JSON. These comments are also the descriptions in its schema.

use serde::{Deserialize, Deserializer, Serialize};

/// An unknown key is refused, since a misspelt one would otherwise be a silent default.
macro_rules! objects {
    ($($item:item)*) => {$(
        #[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        #[serde(deny_unknown_fields, rename_all = "snake_case")]
        $item
    )*};
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Go writes an empty list as null, and JavaScript does so with 0 / 0.
fn or_default<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(input: D) -> Result<T, D::Error> {
    Option::deserialize(input).map(Option::unwrap_or_default)
}

objects! {
    /// A whole Kelvin program in SSA form. docs/ir.md says what each part means.
    pub struct Module {
        pub version: u32,
        #[serde(default, deserialize_with = "or_default")]
        pub files: Vec<File>,
        /// The entry point. A library has none.
        pub main: Option<String>,
        /// The function that initializes the globals.
        #[serde(default, skip_serializing_if = "is_default")]
        pub init: Option<String>,
        /// How many counters `count` may name.
        #[serde(default, skip_serializing_if = "is_default")]
        pub counters: u32,
        /// The measured counts were inferred from samples.
        #[serde(default, skip_serializing_if = "is_default")]
        pub sampled: bool,
        #[serde(default, deserialize_with = "or_default")]
        pub externs: Vec<CSignature>,
        #[serde(default, deserialize_with = "or_default")]
        pub records: Vec<Record>,
        #[serde(default, deserialize_with = "or_default")]
        pub tables: Vec<Table>,
        pub functions: Vec<Function>,
        #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
        pub contexts: Vec<Context>,
    }

    pub struct File {
        pub path: String,
        /// Its name in profiles.
        pub stable: String,
    }

    /// A function as C sees it. The types are those of fields, and `c_int`.
    pub struct CSignature {
        pub symbol: String,
        #[serde(default, deserialize_with = "or_default")]
        pub params: Vec<String>,
        pub result: Option<String>,
    }

    /// The layout of an object, of an array or its element, or of a coroutine's frame.
    pub struct Record {
        pub name: String,
        pub kind: RecordKind,
        /// In bytes.
        pub size: u32,
        #[serde(default, deserialize_with = "or_default")]
        pub fields: Vec<Field>,
    }

    pub enum RecordKind {
        Object,
        Element,
        Array { element: String },
        Frame { header: Option<String> },
    }

    pub struct Field {
        pub name: String,
        /// `int`, `u32`, `byte`, `float`, `bool`, `ref` or `code`.
        #[serde(rename = "type")]
        pub storage: String,
        pub offset: u32,
    }

    /// A read-only array.
    pub struct Table {
        pub name: String,
        pub record: String,
        pub len: u32,
        /// Each field of the first element, then each of the second, and so on.
        #[serde(default, deserialize_with = "or_default")]
        pub cells: Vec<Constant>,
    }

    pub struct Function {
        pub name: String,
        #[serde(default, deserialize_with = "or_default")]
        pub params: Vec<Value>,
        /// The types that `return` takes.
        #[serde(default, deserialize_with = "or_default")]
        pub results: Vec<String>,
        /// Only a coroutine has this: the types that `yield` takes.
        #[serde(default, skip_serializing_if = "is_default")]
        pub yields: Option<Vec<String>>,
        #[serde(default, skip_serializing_if = "is_default")]
        pub export: Option<CSignature>,
        #[serde(default, skip_serializing_if = "is_default")]
        pub cold: bool,
        #[serde(default, skip_serializing_if = "is_default")]
        pub inline: bool,
        #[serde(default, skip_serializing_if = "is_default")]
        pub noinline: bool,
        /// The compiler made it up.
        #[serde(default, skip_serializing_if = "is_default")]
        pub synthetic: bool,
        /// It is optimized for size.
        #[serde(default, skip_serializing_if = "is_default")]
        pub small: bool,
        /// Its counts come from a profile, and are not estimates.
        #[serde(default, skip_serializing_if = "is_default")]
        pub measured: bool,
        /// How often it was entered.
        #[serde(default, deserialize_with = "or_default")]
        pub count: f64,
        #[serde(default, skip_serializing_if = "is_default")]
        pub pos: Option<Pos>,
        /// In the order of the final code. The first is the entry, which has no parameters of its own.
        #[serde(default, deserialize_with = "or_default")]
        pub blocks: Vec<Block>,
    }

    /// The definition of a value. A name with a dot, such as `total.5`, says which source variable holds it.
    pub struct Value {
        pub name: String,
        /// `int`, `float`, `bool`, `ref`, `code`, or a vector such as `i32x4`.
        #[serde(rename = "type")]
        pub ty: String,
    }

    /// A place in the source. Lines and columns count from 1.
    pub struct Pos {
        /// The path of one of the module's files.
        pub file: String,
        pub line: u32,
        pub column: u32,
    }

    pub struct Block {
        pub name: String,
        #[serde(default, deserialize_with = "or_default")]
        pub params: Vec<Value>,
        /// It is put out of line, and made small.
        #[serde(default, skip_serializing_if = "is_default")]
        pub cold: bool,
        #[serde(default, deserialize_with = "or_default")]
        pub insts: Vec<Inst>,
        pub terminator: Inst,
    }

    /// An instruction or a terminator. Which of the other keys it needs depends on `op`.
    #[derive(Default)]
    pub struct Inst {
        /// The word of the text form, such as `add`, `call` or `branch`; or `vector`.
        pub op: String,
        /// Every instruction has this, and no terminator.
        #[serde(default, skip_serializing_if = "is_default")]
        pub results: Option<Vec<Value>>,
        /// For `call`, `tail_call`, `start` and `call_extern`.
        #[serde(default, skip_serializing_if = "is_default")]
        pub callee: Option<String>,
        #[serde(default, deserialize_with = "or_default")]
        pub args: Vec<Operand>,
        /// Every terminator has this. A `branch` has the edge for true first, and a `switch` its default last.
        #[serde(default, skip_serializing_if = "is_default")]
        pub edges: Option<Vec<Edge>>,
        /// For `new`, and the operations on whole buffers and arrays.
        #[serde(default, skip_serializing_if = "is_default")]
        pub record: Option<String>,
        /// For `load`, `store`, `get`, `set`, `fill`, `move` and `equal`.
        #[serde(default, skip_serializing_if = "is_default")]
        pub field: Option<FieldName>,
        /// For `move` and `equal`: the field of the second buffer.
        #[serde(default, skip_serializing_if = "is_default")]
        pub other: Option<FieldName>,
        /// The fault of a `check`, the routine of a `runtime`, the home of a `hold`, or the operation of a `vector`.
        #[serde(default, skip_serializing_if = "is_default")]
        pub which: Option<String>,
        /// For `vector`.
        #[serde(default, skip_serializing_if = "is_default")]
        pub lanes: Option<String>,
        /// For `call_indirect` and `tail_call_indirect`, whose first operand is the code.
        #[serde(default, skip_serializing_if = "is_default")]
        pub signature: Option<Signature>,
        /// For `resume`, `done`, `result` and `await`.
        #[serde(default, skip_serializing_if = "is_default")]
        pub coroutine: Option<Coroutine>,
        /// For `new`, `new_buffer` and `start`: it lives in the activation, and not on the heap.
        #[serde(default, skip_serializing_if = "is_default")]
        pub local: bool,
        /// For `new`: it lies at this offset in its first operand.
        #[serde(default, skip_serializing_if = "is_default")]
        pub inside: Option<u32>,
        /// For an access of 16 bytes at once.
        #[serde(default, skip_serializing_if = "is_default")]
        pub wide: bool,
        /// For `branch`: its odds are estimates, though the function is measured.
        #[serde(default, skip_serializing_if = "is_default")]
        pub guessed: bool,
        /// For `yield` and `await`: how often a coroutine was dropped here.
        #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
        pub abandoned: f64,
        #[serde(default, skip_serializing_if = "is_default")]
        pub seen: Option<Seen>,
        #[serde(default, skip_serializing_if = "is_default")]
        pub pos: Option<Pos>,
        /// Only a plugin is given this. Keep it with the instruction and its copies, for backtraces.
        #[serde(default, skip_serializing_if = "is_default")]
        pub origin: Option<u32>,
    }

    pub struct FieldName {
        pub record: String,
        pub name: String,
    }

    pub struct Signature {
        #[serde(default, deserialize_with = "or_default")]
        pub params: Vec<String>,
        #[serde(default, deserialize_with = "or_default")]
        pub results: Vec<String>,
    }

    pub struct Coroutine {
        #[serde(default, deserialize_with = "or_default")]
        pub yields: Vec<String>,
        #[serde(default, deserialize_with = "or_default")]
        pub results: Vec<String>,
    }

    pub struct Edge {
        /// The name of a block.
        pub to: String,
        /// For its parameters.
        #[serde(default, deserialize_with = "or_default")]
        pub args: Vec<Operand>,
        /// How often control took it.
        #[serde(default, deserialize_with = "or_default")]
        pub count: f64,
        /// For each edge of a `switch` but the last. The cases rise.
        #[serde(default, skip_serializing_if = "is_default")]
        pub case: Option<Exact<i64>>,
    }

    /// The name of a value, or a constant.
    #[serde(untagged, expecting = "expected the name of a value, or a constant such as {\"int\": 1}")]
    pub enum Operand {
        Value(String),
        Constant(Constant),
    }

    pub enum Constant {
        Int(Exact<i64>),
        Float(Exact<f64>),
        Bool(bool),
        /// The first byte of a literal.
        Text(String),
        /// The same, for one that is not UTF-8.
        Bytes(Vec<u8>),
        /// A function's address.
        Function(String),
        /// The array that a table is.
        Table(String),
        /// That array's buffer.
        Elements(String),
        /// `null`, `no_code`, `globals`, or zeros such as `zeros#i8x16`.
        Named(String),
    }

    /// A number. One that some JSON libraries would spoil is spelled as in the text form: an integer beyond 2^53, `-0.0`, an infinity or a NaN.
    #[serde(untagged, expecting = "expected a number of this type, or one in a string")]
    pub enum Exact<T> {
        Number(T),
        Spelled(String),
    }

    /// What training saw at an instruction. The zeros at the end of a list of counts are left out.
    pub enum Seen {
        Targets(Vec<Target>),
        Trips(Vec<f64>),
        Misses(Vec<f64>),
        Growth(Vec<f64>),
        Alive(Vec<f64>),
    }

    /// How often an indirect call reached a function.
    pub struct Target {
        /// Null for those that the program no longer has.
        pub function: Option<String>,
        #[serde(default, deserialize_with = "or_default")]
        pub count: f64,
    }

    /// The counts of a function when certain calls led to it. It is ignored once one of those functions has changed.
    pub struct Context {
        pub function: String,
        /// The innermost first. With none, these are the function's totals.
        #[serde(default, deserialize_with = "or_default")]
        pub calls: Vec<Call>,
        pub checksum: u32,
        #[serde(default, deserialize_with = "or_default")]
        pub arcs: Vec<f64>,
        #[serde(default, deserialize_with = "or_default")]
        pub seen: Vec<SeenAt>,
    }

    /// One of a block's direct calls and starts. Both numbers count from 0.
    pub struct Call {
        pub caller: String,
        pub block: u32,
        pub call: u32,
    }

    pub struct SeenAt {
        pub block: u32,
        /// The index of an instruction or, after the last, of the terminator.
        pub at: u32,
        pub seen: Seen,
    }
}
