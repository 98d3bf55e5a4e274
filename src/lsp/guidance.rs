//! What a profile adds: counts as inlay hints, and the optimizer's verdicts on hover.
//!
//! They come from a build of the saved files, which is too slow to hold up typing and so has this thread. While a file
//! is edited, each unchanged line keeps what it had.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Receiver;
use std::time::SystemTime;

use cranelift_entity::EntityRef;
use lsp_server::{RequestId, Response};
use lsp_types::{
    Hover, HoverContents, InlayHint, InlayHintLabel, InlayHintTooltip, MarkupContent, MarkupKind, Position, Range,
};

use super::navigation::Hovered;
use super::places::{changed_lines, width};
use super::workspace::Settings;
use crate::backend::Target;
use crate::driver::{self, Error, Options, files, with_large_stack};
use crate::profile::{self, Lines};
use crate::source::{Sources, printable};
use crate::{passes, report};

const MOST_VERDICTS: usize = 6;

pub struct Job {
    pub id: RequestId,
    pub path: PathBuf,
    /// As it is in the editor.
    pub text: String,
    pub question: Question,
}

pub enum Question {
    Hints(Range),
    Hover(Option<Hovered>),
}

/// Of one file as it was built. Lines count from 1.
#[derive(Default)]
struct Notes {
    text: String,
    counts: BTreeMap<u32, u64>,
    /// Each with its line and column, the hottest first.
    verdicts: Vec<(u32, u32, String)>,
}

/// What was made of one profile.
#[derive(Default)]
struct Build {
    files: BTreeMap<PathBuf, Notes>,
    /// When each input had last changed.
    inputs: Vec<(PathBuf, Option<SystemTime>)>,
}

pub fn work(settings: &Settings, jobs: Receiver<Job>, respond: impl Fn(Response)) {
    let mut builds: BTreeMap<(PathBuf, PathBuf), Build> = BTreeMap::new();
    for Job { id, path, text, question } in jobs {
        let folders = folders_around(settings, &path);
        let found =
            profiles(settings, &folders).into_iter().map(|profile| (profile, folders[0].to_owned())).find(|key| {
                let build = builds.entry(key.clone()).or_default();
                build.renew(&key.0, &folders);
                build.files.contains_key(&path)
            });
        let none = Notes::default();
        let (notes, profile) = found.as_ref().map_or((&none, Path::new("")), |key| (&builds[key].files[&path], &key.0));
        respond(match question {
            Question::Hints(range) => Response::new_ok(id, notes.hints(&text, range, profile)),
            Question::Hover(hovered) => Response::new_ok(id, hovered.and_then(|it| notes.hover(&text, it))),
        });
    }
}

/// The file's folder, and those above it in the workspace.
fn folders_around<'p>(settings: &Settings, path: &'p Path) -> Vec<&'p Path> {
    let is_inside = |folder: &&Path| settings.folders.iter().any(|top| folder.starts_with(top));
    path.ancestors().skip(1).take(1).chain(path.ancestors().skip(2).take_while(is_inside)).collect()
}

/// The newest first.
fn profiles(settings: &Settings, folders: &[&Path]) -> Vec<PathBuf> {
    let entries =
        folders.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten().map(|entry| entry.path());
    let mut found: Vec<PathBuf> =
        entries.filter(|path| path.extension() == Some("kprof".as_ref()) && path.is_file()).collect();
    found.sort_by_cached_key(|path| std::cmp::Reverse(changed(path)));
    settings.profile.clone().map_or(found, |chosen| vec![chosen])
}

fn changed(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|status| status.modified()).ok()
}

impl Build {
    /// A program that does not build just now keeps the notes that it had.
    fn renew(&mut self, profile: &Path, folders: &[&Path]) {
        if !self.inputs.is_empty() && self.inputs.iter().all(|(path, time)| changed(path) == *time) {
            return;
        }
        let mut sources = Sources::on_disk();
        self.inputs = vec![(profile.into(), changed(profile))];
        if let Ok(files) = with_large_stack(|| build(&mut sources, profile, folders)) {
            self.files = files;
        }
        self.inputs
            .extend(sources.files().filter_map(|(_, file)| file.real_path()).map(|path| (path.into(), changed(path))));
    }
}

/// A profile knows the name of its root file, which is looked for in these folders.
fn build(sources: &mut Sources, profile: &Path, folders: &[&Path]) -> Result<BTreeMap<PathBuf, Notes>, Error> {
    let profiles = [driver::read_profile(profile)?];
    let name = profiles[0].layout.files.first().map_or("", String::as_str);
    let mut roots = folders.iter().copied().chain(profile.parent()).map(|folder| folder.join(name));
    let Some(root) = roots.find(|root| root.is_file()) else { return Ok(BTreeMap::new()) };
    let lowered = driver::front_end(sources, &root, false)?;
    let mut counted = lowered.module.clone();
    profile::annotate(&mut counted, &profiles);
    let mut notes: Vec<Notes> =
        sources.files().map(|(_, file)| Notes { text: file.text().into(), ..Notes::default() }).collect();
    for ((file, line), counts) in Lines::of_module(&counted).0 {
        notes[file.index()].counts.insert(line, counts.hottest);
    }
    let machine = Target::new(None, None).map_err(Error::Usage)?.machine();
    let options =
        Options { machine, passes: passes::Settings { level: 2, ..Default::default() }, ..Options::default() };
    for verdict in report::verdicts(&driver::optimize(lowered, &options, &profiles, &mut |_| {})?) {
        let (pos, headline) = (verdict.decision.pos, report::headline(&verdict));
        let text = format!("{}\n    {}", anstream::adapter::strip_str(&headline), printable(&verdict.decision.reason));
        notes[pos.file.index()].verdicts.push((pos.line, pos.column, text));
    }
    Ok(sources
        .files()
        .zip(notes)
        .filter_map(|((_, file), notes)| Some((files::real_path(file.real_path()?), notes)))
        .collect())
}

impl Notes {
    /// For each line of the editor's text, the line that it was in the build, if it is unchanged.
    fn old_lines(&self, text: &str) -> Vec<Option<u32>> {
        let (mut old_lines, mut next) = (Vec::new(), 1);
        for hunk in changed_lines(&self.text.replace("\r\n", "\n"), &text.replace("\r\n", "\n")) {
            old_lines.extend((next..=hunk.before.start).map(Some).chain(hunk.after.map(|_| None)));
            next = hunk.before.end + 1;
        }
        old_lines.extend((next..=self.text.lines().count() as u32).map(Some));
        old_lines
    }

    fn hints(&self, text: &str, range: Range, profile: &Path) -> Vec<InlayHint> {
        let lines = (0..).zip(text.lines()).zip(self.old_lines(text));
        let shown = lines.filter(|((line, _), _)| (range.start.line..=range.end.line).contains(line));
        let hints = shown.filter_map(|((line, text), old)| {
            Some(InlayHint {
                position: Position::new(line, width(text)),
                label: InlayHintLabel::String(format!("{}×", report::grouped(*self.counts.get(&old?)?))),
                tooltip: Some(InlayHintTooltip::String(format!("How often this line ran, by {}", profile.display()))),
                padding_left: Some(true),
                padding_right: None,
                kind: None,
                text_edits: None,
                data: None,
            })
        });
        hints.collect()
    }

    /// A name gets the verdicts on itself, and any other token those of its whole line.
    fn hover(&self, text: &str, Hovered { range, place: (line, columns), declarations }: Hovered) -> Option<Hover> {
        let old = self.old_lines(text).get(line as usize - 1).copied().flatten();
        let verdicts =
            self.verdicts.iter().filter(|it| Some(it.0) == old && (declarations.is_empty() || columns.contains(&it.1)));
        let verdicts: Vec<&str> = verdicts.take(MOST_VERDICTS).map(|it| it.2.as_str()).collect();
        let blocks = declarations
            .iter()
            .map(|it| fenced("kelvin", it))
            .chain((!verdicts.is_empty()).then(|| fenced("text", &verdicts.join("\n"))));
        let value = blocks.collect::<Vec<_>>().join("\n");
        (!value.is_empty()).then_some(Hover {
            contents: HoverContents::Markup(MarkupContent { kind: MarkupKind::Markdown, value }),
            range: Some(range),
        })
    }
}

/// The fence is longer than any in the text, so that the user's text stays text.
fn fenced(language: &str, text: &str) -> String {
    let fence = "`".repeat(text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}")
}
