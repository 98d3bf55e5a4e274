//! Links a program's object with the runtime, and with the C files and libraries that it calls.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::toolchain::{with_exact_floats, words_of};
use super::{Error, Toolchain, depfile, files};

/// The endings of the files that a C compiler compiles or assembles.
const SOURCE_ENDINGS: [&str; 9] = ["c", "i", "s", "S", "cc", "cpp", "cxx", "c++", "C"];

/// What a program is linked with.
#[derive(Default)]
pub struct Foreign {
    /// Source files, objects and libraries, in order.
    pub files: Vec<PathBuf>,
    /// For the link, such as `-lz`.
    pub link_flags: Vec<OsString>,
    /// For the source files. The user's `CFLAGS` come after them.
    pub compile_flags: Vec<OsString>,
}

pub struct Linked {
    pub executable: Vec<u8>,
    /// The headers that were included, but for the system's, and the libraries that `-l` found in the folders of `-L`.
    pub inputs: Vec<PathBuf>,
    /// What the C compiler said about the source files.
    pub warnings: String,
}

impl Toolchain {
    /// Writes the executable of an object and some other files.
    pub fn link(&self, object: &[u8], others: &[PathBuf], output: &Path) -> Result<(), Error> {
        let linked = self.link_with(object, &Foreign { files: others.into(), ..Foreign::default() })?;
        files::write_atomically(output, &linked.executable, files::EXECUTABLE)
    }

    pub fn link_with(&self, object: &[u8], foreign: &Foreign) -> Result<Linked, Error> {
        let folder = files::temporary_folder()?;
        let [program, runtime, output] = ["program.o", "runtime.a", "program"].map(|name| folder.path().join(name));
        files::write_atomically(&program, object, files::PLAIN)?;
        files::write_atomically(&runtime, &self.runtime_library()?, files::PLAIN)?;
        let mut linked = Linked { executable: Vec::new(), inputs: Vec::new(), warnings: String::new() };
        let (mut objects, mut libraries) = (vec![program], Vec::new());
        for (index, file) in foreign.files.iter().enumerate() {
            // An absolute path cannot be taken for a flag, and a shared library is found by it from any folder.
            let absolute = std::path::absolute(file).unwrap_or_else(|_| file.clone());
            if file.extension().is_some_and(|ending| SOURCE_ENDINGS.iter().any(|it| ending == *it)) {
                objects.push(self.compile(file, foreign, folder.path().join(format!("{index}.o")), &mut linked)?);
            } else if file.extension() == Some("o".as_ref()) {
                objects.push(absolute);
            } else {
                libraries.push(absolute);
            }
        }
        let (before, after) = (words_of("LDFLAGS")?, [foreign.link_flags.clone(), words_of("LDLIBS")?].concat());
        let found = find_libraries(&[&before[..], &after].concat());

        let mut command = self.compiler();
        // `import-perf` tells builds apart by it, and not every C compiler asks for one.
        command.args(self.target.is_linux().then_some("-Wl,--build-id"));
        command.args(objects).args(with_exact_floats(&[&self.compile_flags[..], &before].concat()));
        // In a group, libraries may need each other in any order.
        let group = |flag| self.target.is_linux().then_some(flag);
        command.args(group("-Wl,--start-group")).args(&libraries).args(after).arg(runtime);
        command.args(group("-Wl,--end-group")).args(["-lm", "-lpthread", "-o"]).arg(&output);
        // The loader looks for a shared library only in the system's folders, unless the program names others.
        for library in libraries.iter().chain(&found).filter(|library| is_shared(library)) {
            command.args(["-Xlinker", "-rpath", "-Xlinker"]).arg(files::real_path(files::folder_of(library)));
        }
        // So that it runs on a machine, or under an emulator, that lacks the target's libraries.
        command.args((self.target.is_linux() && !self.target.is_host()).then_some("-static"));
        self.run(&mut command, "link the program").map_err(|error| match error {
            Error::Input(said) if said.to_lowercase().contains("undefined") => {
                Error::Input(format!("{said}\nhelp: name the C file or library of each `extern fn` with --link or -l"))
            }
            error => error,
        })?;
        linked.inputs.extend(found);
        Ok(Linked { executable: files::read(&output)?, ..linked })
    }

    fn compile(
        &self,
        source: &Path,
        foreign: &Foreign,
        object: PathBuf,
        linked: &mut Linked,
    ) -> Result<PathBuf, Error> {
        let (mut command, rule) = (self.compiler(), object.with_extension("d"));
        command.args(["-O2", "-fno-omit-frame-pointer"]).args(&foreign.compile_flags).args(&self.compile_flags);
        // The name stays as the user gave it, since `__FILE__` and debug information keep it.
        let looks_like_flag = matches!(source.as_os_str().as_bytes(), [b'-' | b'@', ..]);
        command.arg("-c").arg(if looks_like_flag { Path::new(".").join(source) } else { source.into() });
        command.args(["-MMD", "-MT", "object", "-MF"]).arg(&rule).arg("-o").arg(&object);
        let said = self.run(&mut command, &format!("compile `{}`", source.display()))?.stderr;
        linked.warnings += &String::from_utf8_lossy(&said);
        // Plain assembly is not preprocessed, and so has no rule.
        linked.inputs.extend(depfile::prerequisites(&std::fs::read(rule).unwrap_or_default()));
        Ok(object)
    }
}

fn is_shared(library: &Path) -> bool {
    let name = library.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".so") || name.contains(".so.") || name.ends_with(".dylib")
}

/// The files that each `-l` may mean, in the first folder of a `-L` that has any.
fn find_libraries(flags: &[OsString]) -> Vec<PathBuf> {
    let folders = values_of("-L", flags);
    let find = |name: &OsStr| {
        let names = match name.as_bytes() {
            [b':', exact @ ..] => vec![exact.to_vec()],
            name => [".so", ".a"].map(|ending| [b"lib", name, ending.as_bytes()].concat()).into(),
        };
        let present = |folder: &&OsStr| -> Vec<PathBuf> {
            names.iter().map(|name| Path::new(folder).join(OsStr::from_bytes(name))).filter(|it| it.is_file()).collect()
        };
        folders.iter().map(present).find(|files| !files.is_empty()).unwrap_or_default()
    };
    values_of("-l", flags).into_iter().flat_map(find).collect()
}

/// Each `X` of `-lX` or `-l X`.
fn values_of<'a>(flag: &str, flags: &'a [OsString]) -> Vec<&'a OsStr> {
    let value = |(index, word): (usize, &'a OsString)| match word.as_bytes().strip_prefix(flag.as_bytes())? {
        [] => flags.get(index + 1).map(OsString::as_os_str),
        joined => Some(OsStr::from_bytes(joined)),
    };
    flags.iter().enumerate().filter_map(value).collect()
}
