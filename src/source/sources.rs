//! The set of files in a compilation, and how an import finds one.

use std::io;
use std::ops::Index;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::FxHashMap;

use super::file::File;
use super::library::STANDARD_LIBRARY;
use super::loader::{Disk, Loader, MAX_FILE_BYTES, normalize};
use super::{Diagnostic, FileId, Location, Span, did_you_mean};

pub struct Sources {
    loader: Box<dyn Loader>,
    pub(super) library: &'static [(&'static str, &'static str)],
    files: PrimaryMap<FileId, File>,
    /// The first offset of each file. One offset is left between two files, so that each end belongs to one file.
    bases: Vec<u32>,
    next_base: u32,
    by_real_path: FxHashMap<PathBuf, FileId>,
    by_library_name: FxHashMap<&'static str, FileId>,
    root_folder: PathBuf,
}

impl Sources {
    /// An empty set that reads from the file system.
    pub fn on_disk() -> Sources {
        Sources::new(Box::new(Disk))
    }

    /// The same, except that these files are taken to hold these texts.
    pub fn on_disk_with(texts: impl IntoIterator<Item = (PathBuf, Arc<str>)>) -> Sources {
        let texts = texts.into_iter().map(|(path, text)| (Disk.resolve(&path), text));
        Sources::new(Box::new(super::loader::Edited(texts.collect())))
    }

    /// An empty set that can read only the given paths and contents.
    pub fn in_memory<T: AsRef<[u8]>>(files: &[(&str, T)]) -> Sources {
        let files = files.iter().map(|(path, bytes)| (PathBuf::from(path), bytes.as_ref().to_vec()));
        Sources::new(Box::new(super::loader::Memory(files.collect())))
    }

    fn new(loader: Box<dyn Loader>) -> Sources {
        Sources {
            loader,
            library: STANDARD_LIBRARY,
            files: PrimaryMap::new(),
            bases: Vec::new(),
            next_base: 0,
            by_real_path: FxHashMap::default(),
            by_library_name: FxHashMap::default(),
            root_folder: PathBuf::new(),
        }
    }

    /// Reads the file that the user named. Stable names are relative to its folder.
    pub fn load_root(&mut self, path: &Path) -> Result<FileId, Diagnostic> {
        let real = self.loader.resolve(path);
        self.root_folder = real.with_file_name("");
        self.load(path, real, None)
    }

    /// Finds the file of `import "path";`, where `span` is that path in the file `from`.
    pub fn import(&mut self, from: FileId, path: &str, span: Span) -> Result<FileId, Diagnostic> {
        let importer = &self.files[from];
        let in_library = path.starts_with("std/") && !path.ends_with(".kel");
        let Some(importer_path) = importer.real_path().filter(|_| !in_library) else {
            return self.import_from_library(path, span);
        };
        let real = self.loader.resolve(&importer_path.with_file_name(path));
        let joined = Path::new(importer.display_path()).with_file_name(path);
        // Through a symbolic link, the shorter spellings may name some other file.
        let spellings = [normalize(&joined), joined];
        let display = spellings.into_iter().find(|it| normalize(&self.loader.resolve(it)) == normalize(&real));
        self.load(&display.unwrap_or_else(|| real.clone()), real, Some(span)).map_err(|error| {
            match Path::new(path).extension() {
                None => error.help("name the file in full, as in `import \"folder/name.kel\";`"),
                Some(_) => error,
            }
        })
    }

    fn import_from_library(&mut self, path: &str, span: Span) -> Result<FileId, Diagnostic> {
        if let Some(file) = self.library_file(path) {
            return Ok(file);
        }
        if let Some(&(name, text)) = self.library.iter().find(|(name, _)| *name == path) {
            let file = self.add(format!("{name}.kel"), name.to_owned(), None, text.to_owned())?;
            self.by_library_name.insert(name, file);
            return Ok(file);
        }
        let names = || self.library.iter().map(|&(name, _)| name);
        let error = Diagnostic::error(span, format!("the standard library has no `{path}`"));
        Err(match did_you_mean(path, names()) {
            Some(near) => error.fix(format!("did you mean `{near}`?"), span, format!("\"{near}\"")),
            None => error
                .note(format!("it has `{}`", names().collect::<Vec<_>>().join("`, `")))
                .help("a file of your own is named with its `.kel` ending"),
        })
    }

    fn load(&mut self, display: &Path, real: PathBuf, import: Option<Span>) -> Result<FileId, Diagnostic> {
        if let Some(&file) = self.by_real_path.get(&real) {
            return Ok(file);
        }
        let display = display.display().to_string();
        let refuse = |why: &str| Diagnostic::at(import, format!("cannot read `{display}`: {why}"));
        let bytes = self.loader.read(&real).map_err(|error| refuse(&describe(&error)))?;
        if bytes.len() > MAX_FILE_BYTES {
            return Err(refuse(&format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20)));
        }
        let stable = pathdiff::diff_paths(&real, &self.root_folder).as_ref().unwrap_or(&real).display().to_string();
        match String::from_utf8(bytes) {
            Ok(text) => {
                let file = self.add(display, stable, Some(real.clone()), tidy_source(text))?;
                self.by_real_path.insert(real, file);
                Ok(file)
            }
            Err(error) => {
                // The message quotes the text up to the first bad byte.
                let (valid, rest) = error.as_bytes().split_at(error.utf8_error().valid_up_to());
                let mut text = tidy_source(String::from_utf8_lossy(valid).into_owned());
                let start = text.len();
                text.push(char::REPLACEMENT_CHARACTER);
                let end = text.len();
                let file = self.add(display, stable, Some(real), text)?;
                Err(Diagnostic::error(self.files[file].span(start..end), "this file is not valid UTF-8")
                    .label(format!("the byte 0x{:02X}", rest[0]))
                    .help("it may be in Latin-1, Windows-1252 or UTF-16; save it as UTF-8"))
            }
        }
    }

    fn add(
        &mut self,
        shown: String,
        stable: String,
        real: Option<PathBuf>,
        text: String,
    ) -> Result<FileId, Diagnostic> {
        let base = self.next_base;
        self.next_base = u32::try_from(base as usize + text.len() + 1)
            .map_err(|_| Diagnostic::at(None, format!("with `{shown}`, the program is larger than 4 GiB")))?;
        self.bases.push(base);
        Ok(self.files.push(File::new(shown, stable, real, text, base)))
    }

    /// Every file, in the order of loading.
    pub fn files(&self) -> impl Iterator<Item = (FileId, &File)> {
        self.files.iter()
    }

    /// The module of the standard library with this import path, if the program has loaded it.
    pub fn library_file(&self, path: &str) -> Option<FileId> {
        self.by_library_name.get(path).copied()
    }

    pub fn file_at(&self, real_path: &Path) -> Option<FileId> {
        self.by_real_path.get(real_path).copied()
    }

    pub fn file_of(&self, span: Span) -> FileId {
        FileId::new(self.bases.partition_point(|&base| base <= span.start) - 1)
    }

    /// Where a span starts.
    pub fn location(&self, span: Span) -> Location {
        let file = self.file_of(span);
        let (line, column) = self.files[file].line_and_column(span);
        Location { file, line, column }
    }

    pub fn text(&self, span: Span) -> &str {
        let file = &self.files[self.file_of(span)];
        &file.text()[file.range(span)]
    }
}

impl Index<FileId> for Sources {
    type Output = File;

    fn index(&self, file: FileId) -> &File {
        &self.files[file]
    }
}

/// Drops a byte-order mark. In a file with no LF each CR becomes one, or the first `//` would run to the file's end.
fn tidy_source(mut text: String) -> String {
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    if text.contains('\n') || !text.contains('\r') { text } else { text.replace('\r', "\n") }
}

fn describe(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound => "there is no such file".to_owned(),
        io::ErrorKind::IsADirectory => "it is a folder".to_owned(),
        io::ErrorKind::PermissionDenied => "permission denied".to_owned(),
        _ => error.to_string(),
    }
}
