//! Times `kelvin lsp` as an editor sees it: from sending an edit to getting the answer.

use std::io::{self, BufReader};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use super::Lab;
use super::shapes::FUNCTIONS;
use super::table::Table;
use crate::bench::statistics::Timing;
use crate::driver::{Error, files};

/// They make a program of over 10,000 lines.
const FUNCTION_COUNT: usize = 1667;
const EDITS_PER_ROUND: usize = 4;
const URI: &str = "untitled:main.kel";

/// What is typed into the first function, and what the answer must then hold.
const EDITS: [(&str, &str, &str); 4] = [
    ("a correct line", "let typed = x;", "never used"),
    ("a type error", "let _: str = x;", "expected `str`"),
    ("a syntax error", "let typed = (x +", "expected"),
    ("completion", "let _ = [x].", "reserve"),
];

struct Client {
    server: Child,
    answers: BufReader<ChildStdout>,
}

impl Client {
    fn send(&mut self, message: impl Into<Message>) -> io::Result<()> {
        message.into().write(self.server.stdin.as_mut().expect("it is piped"))
    }

    fn tell(&mut self, method: &str, params: Value) -> io::Result<()> {
        self.send(Notification::new(method.into(), params))
    }

    fn ask(&mut self, method: &str, params: Value) -> io::Result<Message> {
        self.send(Request::new(0.into(), method.into(), params))?;
        self.read()
    }

    fn read(&mut self) -> io::Result<Message> {
        Message::read(&mut self.answers)?.ok_or(io::ErrorKind::UnexpectedEof.into())
    }

    /// The seconds until the diagnostics have come, and after a dot the completions too.
    fn type_in(&mut self, text: &str, line: &str, wanted: &str) -> io::Result<f64> {
        let (edited, start) = (text.replacen('\n', &format!("\n{line}\n"), 1), Instant::now());
        let document = json!({"uri": URI, "version": 0});
        self.tell("textDocument/didChange", json!({"textDocument": document, "contentChanges": [{"text": edited}]}))?;
        let mut answer = self.read()?;
        if line.ends_with('.') {
            let position = json!({"line": 1, "character": line.len()});
            answer = self.ask("textDocument/completion", json!({"textDocument": document, "position": position}))?;
        }
        let seconds = start.elapsed().as_secs_f64();
        let is_right = json!(answer).to_string().contains(wanted);
        if is_right { Ok(seconds) } else { Err(io::Error::other(format!("its answer to `{line}` lacks `{wanted}`"))) }
    }
}

impl Lab<'_> {
    pub(super) fn editor(&mut self) -> Result<Table, Error> {
        let subject = self.write(&FUNCTIONS, FUNCTION_COUNT)?;
        let text = String::from_utf8_lossy(&files::read(&subject.folder.join("main.kel"))?).into_owned();
        let rows = self.edit(&text).map_err(|error| Error::internal("the language server", error.to_string()))?;
        let columns = &["edit", "lines", "ms", "slowest_ms"];
        Ok(Table { name: "editor", title: "`kelvin lsp`, from an edit to its answer", columns, rows })
    }

    fn edit(&self, text: &str) -> io::Result<Vec<Value>> {
        let mut server = Command::new(&self.kelvin).arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let mut client = Client { answers: BufReader::new(server.stdout.take().expect("it is piped")), server };
        client.ask("initialize", json!({"capabilities": {}}))?;
        client.tell("initialized", json!({}))?;
        client.tell(
            "textDocument/didOpen",
            json!({"textDocument": {"uri": URI, "languageId": "kelvin", "version": 0, "text": text}}),
        )?;
        client.read()?;
        let mut rows = Vec::new();
        for (name, line, wanted) in EDITS {
            let times = (0..EDITS_PER_ROUND * self.options.rounds).map(|_| client.type_in(text, line, wanted));
            let times = times.collect::<io::Result<Vec<f64>>>()?;
            let slowest = times.iter().copied().fold(0.0, f64::max);
            rows.push(json!([name, text.lines().count(), 1e3 * Timing::of(times).median, 1e3 * slowest]));
        }
        client.ask("shutdown", Value::Null)?;
        client.tell("exit", Value::Null)?;
        client.server.wait().map(|_| rows)
    }
}
