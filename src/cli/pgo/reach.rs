//! What a program can do besides compute and print, which decides how it may be run again.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use crate::ir::{Module, Op, Routine};

/// C functions that touch nothing but the standard streams.
const HARMLESS_C: &str = "\
    abs labs llabs acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 fabs fdim \
    floor fma fmax fmin fmod hypot ldexp lgamma llround log log10 log1p log2 logb lrint lround nearbyint nextafter pow \
    remainder rint round sin sinh sqrt tan tanh tgamma trunc isalnum isalpha isblank iscntrl isdigit isgraph islower \
    isprint ispunct isspace isupper isxdigit tolower toupper rand srand random srandom drand48 lrand48 srand48 clock \
    getpid getchar putchar isatty sleep usleep exit abort";

pub struct Reach {
    /// How it can write files, if it can. This completes "it can write files, since …".
    pub writes_files: Option<String>,
    pub reads_files: bool,
    /// It asks for standard input by name. As a file or through C, a program may read it without that.
    pub reads_input: bool,
    /// It reads a clock or files, or calls C, so two runs need not agree.
    pub may_vary: bool,
    /// Its string literals, any of which may name a file.
    pub literals: Vec<PathBuf>,
}

impl Reach {
    /// A C file or library that the user links may give any name a meaning of its own.
    pub fn of(module: &Module, links_own_c: bool) -> Reach {
        let ops = || module.defined().flat_map(|(_, function)| function.insts()).map(|inst| inst.op);
        let uses = |routine| ops().any(|op| op == Op::Runtime(routine));
        let symbol =
            |op| if let Op::CallExtern(callee) = op { Some(&*module.decls.externs[callee].symbol) } else { None };
        let calls: Vec<&str> = ops().filter_map(symbol).collect();
        let unknown = calls.iter().find(|name| links_own_c || !HARMLESS_C.split(' ').any(|it| it == **name));
        let writes_files = if uses(Routine::WriteFile) {
            Some("it calls `write_file`".into())
        } else {
            unknown.map(|name| format!("it calls the C function `{name}`"))
        };
        Reach {
            writes_files,
            reads_files: uses(Routine::ReadFile) || unknown.is_some(),
            reads_input: uses(Routine::ReadLine) || calls.contains(&"getchar"),
            may_vary: uses(Routine::Clock) || uses(Routine::ReadFile) || !calls.is_empty(),
            literals: module.decls.texts.iter().map(|(_, text)| OsStr::from_bytes(text).into()).collect(),
        }
    }
}
