//! One file and all that it imports, checked.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use lsp_types::Position;

use super::{Answer, guesses, places};
use crate::check::editor::{self, Analysis};
use crate::source::{File, FileId, Sources, Span};

pub struct Program {
    pub sources: Sources,
    pub analysis: Analysis,
    root: FileId,
}

impl Program {
    pub fn check(root: &Path, texts: impl IntoIterator<Item = (PathBuf, Arc<str>)>) -> Answer<Program> {
        let mut sources = Sources::on_disk_with(texts);
        let root = sources.load_root(root).map_err(|error| error.message)?;
        let mut analysis = editor::analyze(&mut sources, root);
        if analysis.has_errors {
            guesses::add(&sources, &mut analysis);
        }
        Ok(Program { sources, analysis, root })
    }

    pub fn root(&self) -> &File {
        &self.sources[self.root]
    }

    pub fn is_in_root(&self, span: Span) -> bool {
        self.sources.file_of(span) == self.root
    }

    pub fn real_path(&self, span: Span) -> Option<&Path> {
        self.sources[self.sources.file_of(span)].real_path()
    }

    /// The name at a position of the root file or just before it, and the declarations that it stands for.
    pub fn name_at(&self, position: Position) -> Option<(Span, Vec<Span>)> {
        let offset = places::offset(self.root(), position);
        let at = self.root().span(offset..offset).start;
        let holds = |span: &Span| (span.start..=span.end).contains(&at);
        let mentions: Vec<_> = self.analysis.mentions.iter().filter(|mention| holds(&mention.span)).collect();
        match mentions.first() {
            Some(first) => Some((first.span, mentions.iter().map(|mention| mention.declared).collect())),
            None => self.analysis.symbols.keys().copied().find(holds).map(|span| (span, vec![span])),
        }
    }
}
