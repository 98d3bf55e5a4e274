//! `kelvin lsp`: the Language Server Protocol, on `lsp-server` and `lsp-types`.
//!
//! Nothing is incremental. Each open file is checked as the root of a program after every edit, which takes about as
//! long as `kelvin check`. Only what needs the optimizer runs on another thread, in [`guidance`].

mod completion;
mod diagnostics;
mod guesses;
mod guidance;
mod navigation;
mod places;
mod program;
mod references;
mod workspace;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;

use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{self as heard, Notification as _};
use lsp_types::request::{self as asked, Request as _};
use lsp_types::*;
use serde_json::{Value, json};

use crate::driver::{self, Error};
use crate::panics::panic_message;
use guidance::{Job, Question};
use workspace::Workspace;

/// A request that cannot be met is refused with words for the user.
type Answer<T> = Result<T, String>;
type Failure = (ErrorCode, String);

struct Server<'a> {
    connection: &'a Connection,
    workspace: Workspace,
    published: diagnostics::Published,
    jobs: mpsc::Sender<Job>,
}

/// Returns the status to exit with, which is 0 only after a `shutdown`.
pub fn serve() -> Result<u8, Error> {
    let refuse = |error: &dyn std::fmt::Display| Error::Input(format!("cannot talk with the editor: {error}"));
    driver::start_threads(None)?;
    let (connection, threads) = Connection::stdio();
    let (id, params) = connection.initialize_start().map_err(|error| refuse(&error))?;
    let workspace = Workspace::new(&params);
    let result =
        json!({"capabilities": capabilities(), "serverInfo": {"name": "kelvin", "version": env!("CARGO_PKG_VERSION")}});
    connection.initialize_finish(id, result).map_err(|error| refuse(&error))?;
    let (jobs, queue) = mpsc::channel();
    let (settings, sender) = (workspace.settings.clone(), connection.sender.clone());
    std::thread::spawn(move || guidance::work(&settings, queue, |response| _ = sender.send(response.into())));
    let was_shut_down = Server { connection: &connection, workspace, published: Default::default(), jobs }.run();
    drop(connection);
    threads.join().map_err(|error| refuse(&error))?;
    Ok((!was_shut_down).into())
}

fn capabilities() -> Value {
    json!({
        "textDocumentSync": {"openClose": true, "change": TextDocumentSyncKind::FULL, "save": true},
        "hoverProvider": true,
        "definitionProvider": true,
        "referencesProvider": true,
        "renameProvider": {"prepareProvider": true},
        "completionProvider": {"triggerCharacters": ["."]},
        "documentSymbolProvider": true,
        "workspaceSymbolProvider": true,
        "documentFormattingProvider": true,
        "codeActionProvider": true,
        "inlayHintProvider": true,
    })
}

impl Server<'_> {
    fn run(mut self) -> bool {
        let (mut is_shut_down, mut is_stale) = (false, false);
        loop {
            // Edits that have piled up are checked once, after the last.
            let waiting = self.connection.receiver.try_recv().ok();
            if !matches!(waiting, Some(Message::Notification(_))) && std::mem::take(&mut is_stale) {
                let published = guarded(|| Ok(self.published.renew(&mut self.workspace)));
                match published {
                    Ok(all) => all.into_iter().for_each(|params| self.notify::<heard::PublishDiagnostics>(params)),
                    Err((_, message)) => self.complain(message),
                }
            }
            match waiting.or_else(|| self.connection.receiver.recv().ok()) {
                None => return is_shut_down,
                Some(Message::Notification(it)) if it.method == heard::Exit::METHOD => return is_shut_down,
                Some(Message::Notification(it)) => match self.take_note(it) {
                    Ok(has_changed) => is_stale |= has_changed,
                    Err((_, message)) => self.complain(message),
                },
                Some(Message::Request(request)) => {
                    let (id, is_last) = (request.id.clone(), request.method == asked::Shutdown::METHOD);
                    match guarded(|| self.answer(request, is_shut_down)) {
                        Ok(None) => {}
                        Ok(Some(result)) => self.send(Response::new_ok(id, result)),
                        Err((code, message)) => self.send(Response::new_err(id, code as i32, message)),
                    }
                    is_shut_down |= is_last;
                }
                Some(Message::Response(_)) => {}
            }
        }
    }

    /// Says whether any file may have changed.
    fn take_note(&mut self, Notification { method, params }: Notification) -> Result<bool, Failure> {
        match &*method {
            heard::DidOpenTextDocument::METHOD => {
                let TextDocumentItem { uri, version, text, .. } =
                    read::<DidOpenTextDocumentParams>(params)?.text_document;
                self.workspace.edit(uri, version, text);
            }
            heard::DidChangeTextDocument::METHOD => {
                let DidChangeTextDocumentParams { text_document: document, mut content_changes } = read(params)?;
                match content_changes.pop() {
                    Some(change) if change.range.is_none() => {
                        self.workspace.edit(document.uri, document.version, change.text)
                    }
                    Some(_) => return Err((ErrorCode::InvalidParams, "an edit must carry the whole text".into())),
                    None => {}
                }
            }
            heard::DidCloseTextDocument::METHOD => {
                self.workspace.close(&read::<DidCloseTextDocumentParams>(params)?.text_document.uri)
            }
            heard::DidSaveTextDocument::METHOD | heard::DidChangeWatchedFiles::METHOD => {
                self.workspace.forget_programs()
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// `None` if the other thread will answer.
    fn answer(
        &mut self,
        Request { id, method, params }: Request,
        is_shut_down: bool,
    ) -> Result<Option<Value>, Failure> {
        let workspace = &mut self.workspace;
        let (uri, question) = match &*method {
            _ if is_shut_down => return Err((ErrorCode::InvalidRequest, "the server has been shut down".into())),
            asked::Shutdown::METHOD => return Ok(Some(Value::Null)),
            asked::GotoDefinition::METHOD => {
                return with::<asked::GotoDefinition>(workspace, params, navigation::definition);
            }
            asked::DocumentSymbolRequest::METHOD => {
                return with::<asked::DocumentSymbolRequest>(workspace, params, navigation::outline);
            }
            asked::WorkspaceSymbolRequest::METHOD => {
                return with::<asked::WorkspaceSymbolRequest>(workspace, params, navigation::search);
            }
            asked::References::METHOD => return with::<asked::References>(workspace, params, references::find),
            asked::PrepareRenameRequest::METHOD => {
                return with::<asked::PrepareRenameRequest>(workspace, params, references::prepare_rename);
            }
            asked::Rename::METHOD => return with::<asked::Rename>(workspace, params, references::rename),
            asked::Completion::METHOD => return with::<asked::Completion>(workspace, params, completion::complete),
            asked::CodeActionRequest::METHOD => {
                return with::<asked::CodeActionRequest>(workspace, params, diagnostics::fixes);
            }
            asked::Formatting::METHOD => return with::<asked::Formatting>(workspace, params, format),
            asked::HoverRequest::METHOD => {
                let at = read::<HoverParams>(params)?.text_document_position_params;
                let hover = navigation::hover(workspace, &at).map_err(refused)?;
                (at.text_document.uri, Question::Hover(hover))
            }
            asked::InlayHintRequest::METHOD => {
                let InlayHintParams { text_document, range, .. } = read(params)?;
                (text_document.uri, Question::Hints(range))
            }
            _ => return Err((ErrorCode::MethodNotFound, format!("there is no method `{method}`"))),
        };
        let program = workspace.program(&uri).map_err(refused)?;
        let job = Job { id, path: places::path_of(&uri), text: program.root().text().into(), question };
        self.jobs
            .send(job)
            .map(|()| None)
            .map_err(|_| (ErrorCode::InternalError, "the reader of profiles has stopped".into()))
    }

    fn send(&self, message: impl Into<Message>) {
        // If the editor has gone, the loop ends at its next message.
        _ = self.connection.sender.send(message.into());
    }

    fn notify<N: notification::Notification>(&self, params: N::Params) {
        self.send(Notification::new(N::METHOD.into(), params));
    }

    fn complain(&self, message: String) {
        self.notify::<heard::ShowMessage>(ShowMessageParams { typ: MessageType::ERROR, message });
    }
}

fn read<T: serde::de::DeserializeOwned>(params: Value) -> Result<T, Failure> {
    serde_json::from_value(params).map_err(|error| (ErrorCode::InvalidParams, error.to_string()))
}

fn refused(reason: String) -> Failure {
    (ErrorCode::RequestFailed, reason)
}

fn with<R: request::Request>(
    workspace: &mut Workspace,
    params: Value,
    answer: fn(&mut Workspace, R::Params) -> Answer<R::Result>,
) -> Result<Option<Value>, Failure> {
    Ok(Some(json!(answer(workspace, read(params)?).map_err(refused)?)))
}

/// A bug that one text shows must not end the server.
fn guarded<T>(work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    let bug =
        |payload: Box<_>| (ErrorCode::InternalError, format!("internal error in Kelvin: {}", panic_message(&*payload)));
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| Err(bug(payload)))
}

/// Edits only the lines that change, so that the cursor and marks stay. A file with a syntax error gets none.
fn format(workspace: &mut Workspace, params: DocumentFormattingParams) -> Answer<Option<Vec<TextEdit>>> {
    let program = workspace.program(&params.text_document.uri)?;
    let Ok(new) = crate::format::format(program.root()) else { return Ok(None) };
    let (file, lines) = (program.root(), Vec::from_iter(new.split_inclusive('\n')));
    // This may lie past a last line that has no end, which is how Neovim knows not to add an empty one.
    let start_of = |line| Position::new(line, 0);
    // The editor keeps its own line ends.
    let edits = places::changed_lines(&file.text().replace("\r\n", "\n"), &new).into_iter().map(|hunk| TextEdit {
        range: Range::new(start_of(hunk.before.start), start_of(hunk.before.end)),
        new_text: lines[hunk.after.start as usize..hunk.after.end as usize].concat(),
    });
    Ok(Some(edits.collect()))
}
