//! The names of the IR's entities, and its types and constants.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use cranelift_entity::entity_impl;

use super::{Lanes, Origin};

macro_rules! entities {
    ($($(#[$doc:meta])* $name:ident $prefix:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    )*};
}

entities! {
    /// An SSA value or a constant of one function.
    Value "v";
    /// A basic block of one function.
    Block "b";
    /// A function or coroutine.
    Func "func";
    /// A C function.
    Extern "extern";
    /// The layout of an object or of an array's element.
    Record "record";
    /// One scalar of a record, and the unit of alias analysis.
    Field "field";
    /// What a coroutine yields and returns.
    CoroType "coro";
    /// The signature of an indirect call.
    Sig "sig";
    /// A string literal.
    Text "text";
    /// A constant table.
    Table "table";
    /// The name of a source variable.
    Name "name";
    /// A source file.
    File "file";
    /// A place at which a profile records more than a count.
    Probe "probe";
}

/// The type of an SSA value. A source `byte` is an `Int` from 0 to 255.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug)]
pub enum Type {
    Int,
    Float,
    Bool,
    /// A pointer to or into an object, or null.
    Ref,
    /// The address of a function, or null.
    Code,
    /// It stays within one plain function: no field, signature or coroutine has one.
    Vector(Lanes),
}

impl Type {
    pub fn is_vector(self) -> bool {
        matches!(self, Type::Vector(_))
    }
}

/// How a value lies in memory or crosses into C. Narrow integers are cut when stored and zero-extended when loaded.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Storage {
    Int,
    U32,
    /// C's `int`, which is sign-extended. No field has it.
    I32,
    Byte,
    Float,
    Bool,
    Ref,
    Code,
}

impl Storage {
    pub fn ty(self) -> Type {
        match self {
            Storage::Int | Storage::U32 | Storage::I32 | Storage::Byte => Type::Int,
            Storage::Float => Type::Float,
            Storage::Bool => Type::Bool,
            Storage::Ref => Type::Ref,
            Storage::Code => Type::Code,
        }
    }

    /// The bits that a narrow integer keeps.
    pub fn mask(self) -> Option<i64> {
        matches!(self, Storage::U32 | Storage::Byte).then(|| (1 << (8 * self.size())) - 1)
    }

    /// The size in bytes, which is also the alignment.
    pub fn size(self) -> u32 {
        match self {
            Storage::Byte | Storage::Bool => 1,
            Storage::U32 | Storage::I32 => 4,
            Storage::Int | Storage::Float | Storage::Ref | Storage::Code => 8,
        }
    }
}

impl From<Type> for Storage {
    fn from(ty: Type) -> Storage {
        match ty {
            Type::Int => Storage::Int,
            Type::Float => Storage::Float,
            Type::Bool => Storage::Bool,
            Type::Ref => Storage::Ref,
            Type::Code => Storage::Code,
            Type::Vector(_) => unreachable!("no field holds a vector"),
        }
    }
}

/// A value known before the program runs. Constants belong to no block, so any instruction may use one.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Const {
    Int(i64),
    /// The bits, so that NaN equals itself and -0.0 differs from 0.0.
    Float(u64),
    Bool(bool),
    Null,
    NoCode,
    Zeros(Lanes),
    /// The address of a plain function.
    Func(Func),
    /// The first byte of a literal. Never null, even when the literal is empty.
    Text(Text),
    /// The one object of the module's `globals` record.
    Globals,
    /// The array that a table is.
    Table(Table),
    /// The buffer of that array.
    Elements(Table),
}

impl Const {
    pub fn float(value: f64) -> Const {
        Const::Float(value.to_bits())
    }

    /// The value whose bits are all zero.
    pub fn zero(ty: Type) -> Const {
        match ty {
            Type::Int => Const::Int(0),
            Type::Float => Const::Float(0),
            Type::Bool => Const::Bool(false),
            Type::Ref => Const::Null,
            Type::Code => Const::NoCode,
            Type::Vector(lanes) => Const::Zeros(lanes),
        }
    }

    /// The bits of a number or bool.
    pub fn word(self) -> Option<u64> {
        match self {
            Const::Int(int) => Some(int as u64),
            Const::Float(bits) => Some(bits),
            Const::Bool(bool) => Some(bool.into()),
            _ => None,
        }
    }

    pub fn ty(self) -> Type {
        match self {
            Const::Int(_) => Type::Int,
            Const::Float(_) => Type::Float,
            Const::Bool(_) => Type::Bool,
            Const::Null | Const::Text(_) | Const::Globals | Const::Table(_) | Const::Elements(_) => Type::Ref,
            Const::NoCode | Const::Func(_) => Type::Code,
            Const::Zeros(lanes) => Type::Vector(lanes),
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Debug, Default)]
pub struct Signature {
    pub params: Vec<Type>,
    pub results: Vec<Type>,
}

/// The signature of an `extern` or `export` function, as C sees it.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct CSignature {
    pub symbol: String,
    pub params: Vec<Storage>,
    pub result: Option<Storage>,
}

const COMPUTING_C: &str = "\
    abs labs llabs acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 fabs fdim \
    floor fma fmax fmin fmod hypot ldexp lgamma llround log log10 log1p log2 logb lrint lround nearbyint nextafter pow \
    remainder rint round sin sinh sqrt tan tanh tgamma trunc isalnum isalpha isblank iscntrl isdigit isgraph islower \
    isprint ispunct isspace isupper isxdigit tolower toupper rand srand random srandom drand48 lrand48 srand48";

impl CSignature {
    /// Whether the C library's function of this name neither calls back, waits nor uses a stream.
    pub fn only_computes(&self) -> bool {
        COMPUTING_C.split(' ').any(|name| name == self.symbol)
    }

    /// Whether the C library's function of this name touches no file but the standard streams.
    pub fn spares_files(&self) -> bool {
        const OTHERS: [&str; 9] =
            ["clock", "getpid", "getchar", "putchar", "isatty", "sleep", "usleep", "exit", "abort"];
        self.only_computes() || OTHERS.contains(&&*self.symbol)
    }

    /// How many parameters come before the `...`, if this is one of the C library's variadic functions.
    pub fn fixed_params(&self) -> Option<usize> {
        Some(match &*self.symbol {
            "printf" | "scanf" | "wprintf" | "wscanf" | "warn" | "warnx" | "syscall" | "ulimit" => 1,
            "fprintf" | "sprintf" | "dprintf" | "asprintf" | "fscanf" | "sscanf" | "fwprintf" | "fwscanf"
            | "swscanf" | "err" | "errx" | "syslog" | "open" | "fcntl" | "ioctl" | "execl" | "execle" | "execlp"
            | "sem_open" | "shm_open" => 2,
            "snprintf" | "swprintf" | "openat" | "semctl" | "strfmon" | "makecontext" => 3,
            _ => return None,
        })
    }
}

/// A place in the source. Lines and columns count from 1.
#[derive(Clone, Copy, Debug)]
pub struct Pos {
    pub file: File,
    pub line: u32,
    pub column: u32,
    /// Comparisons and hashes ignore it, so all copies of a site have one position.
    pub origin: Origin,
    /// They ignore this too. In most positions it stands for nothing.
    pub probe: Probe,
}

impl Pos {
    /// For code that the compiler made up.
    pub const NONE: Pos = Pos::new(File(0), 0, 0);

    pub const fn new(file: File, line: u32, column: u32) -> Pos {
        Pos { file, line, column, origin: Origin::UNKNOWN, probe: Probe(u32::MAX) }
    }

    /// For a copy of code that does not behave as training saw.
    pub fn without_probe(self) -> Pos {
        Pos { probe: Pos::NONE.probe, ..self }
    }

    fn key(self) -> (File, u32, u32) {
        (self.file, self.line, self.column)
    }

    pub fn is_known(self) -> bool {
        self.line != 0
    }
}

impl PartialEq for Pos {
    fn eq(&self, other: &Pos) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Pos {}

impl Ord for Pos {
    fn cmp(&self, other: &Pos) -> Ordering {
        self.key().cmp(&other.key())
    }
}

impl PartialOrd for Pos {
    fn partial_cmp(&self, other: &Pos) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Pos {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}
