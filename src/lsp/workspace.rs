//! The files that are open, the programs that they are the roots of, and the files around them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use lsp_types::{Location, Uri};
use serde_json::Value;

use super::Answer;
use super::places::{path_of, range, uri_of};
use super::program::Program;
use crate::driver::{self, files};
use crate::source::{FileId, Span};

#[derive(Clone)]
pub struct Settings {
    pub folders: Vec<PathBuf>,
    /// From the option of that name. Without it, one is looked for.
    pub profile: Option<PathBuf>,
}

pub struct Document {
    /// As the editor spells it.
    pub uri: Uri,
    pub version: i32,
    text: Arc<str>,
}

pub struct Workspace {
    pub settings: Settings,
    pub documents: BTreeMap<PathBuf, Document>,
    programs: BTreeMap<PathBuf, Rc<Program>>,
    /// Where the standard library's source is, for the editor to show.
    library: Option<PathBuf>,
}

impl Workspace {
    /// Reads only the three parameters of `initialize` that matter, so a fault in any other does no harm.
    pub fn new(params: &Value) -> Workspace {
        let uris = params["workspaceFolders"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|it| &it["uri"])
            .chain([&params["rootUri"]]);
        let mut folders: Vec<PathBuf> = uris.filter_map(|uri| Some(path_of(&uri.as_str()?.parse().ok()?))).collect();
        folders.dedup();
        let profile = params["initializationOptions"]["profile"].as_str().filter(|it| !it.is_empty());
        let profile = profile.map(|it| folders.first().map_or(it.into(), |folder| folder.join(it)));
        let library = driver::library_folder().map(|folder| files::real_path(&folder));
        Workspace {
            settings: Settings { folders, profile },
            documents: BTreeMap::new(),
            programs: BTreeMap::new(),
            library,
        }
    }

    pub fn edit(&mut self, uri: Uri, version: i32, text: String) {
        let path = path_of(&uri);
        self.programs.retain(|_, program| program.sources.file_at(&path).is_none());
        // A new file may be one that an import could not find.
        if self.documents.insert(path, Document { uri, version, text: text.into() }).is_none() {
            self.forget_programs();
        }
    }

    pub fn close(&mut self, uri: &Uri) {
        self.documents.remove(&path_of(uri));
        self.forget_programs();
    }

    pub fn forget_programs(&mut self) {
        self.programs.clear();
    }

    pub fn program(&mut self, uri: &Uri) -> Answer<Rc<Program>> {
        let path = path_of(uri);
        if let Some(program) = self.programs.get(&path) {
            return Ok(program.clone());
        }
        let program = Rc::new(self.check(&path, &BTreeMap::new())?);
        self.programs.extend(self.documents.contains_key(&path).then(|| (path, program.clone())));
        Ok(program)
    }

    /// With the texts of the open files, and these in place of any.
    pub fn check(&self, root: &Path, changed: &BTreeMap<PathBuf, Arc<str>>) -> Answer<Program> {
        let open = self.documents.iter().map(|(path, document)| (path.clone(), document.text.clone()));
        Program::check(root, open.chain(changed.clone()))
    }

    /// Every source file in the workspace's folders, and those beside and below any open file outside them.
    pub fn source_files(&self) -> Vec<PathBuf> {
        let own = self.documents.keys().filter(|path| path.is_absolute() && !self.is_in_library(path));
        let loose = own.filter(|path| !self.settings.folders.iter().any(|folder| path.starts_with(folder)));
        let folders = self.settings.folders.iter().map(PathBuf::as_path).chain(loose.filter_map(|path| path.parent()));
        let found = folders.flat_map(files::sources_in).flatten().map(|path| files::real_path(&path));
        let mut all: Vec<PathBuf> = found.chain(self.documents.keys().cloned()).collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    pub fn is_in_library(&self, path: &Path) -> bool {
        self.library.as_ref().is_some_and(|library| path.starts_with(library))
    }

    fn uri(&self, program: &Program, file: FileId) -> Option<Uri> {
        let file = &program.sources[file];
        let Some(path) = file.real_path() else {
            return Some(uri_of(&self.library.as_ref()?.join(file.display_path())));
        };
        Some(self.documents.get(path).map_or_else(|| uri_of(path), |document| document.uri.clone()))
    }

    pub fn location(&self, program: &Program, span: Span) -> Option<Location> {
        let file = program.sources.file_of(span);
        Some(Location { uri: self.uri(program, file)?, range: range(&program.sources[file], span) })
    }
}
