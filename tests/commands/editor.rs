//! `kelvin lsp`: a session with Neovim, and the finer points message by message.

use std::io::BufReader;
use std::process::{Child, ChildStdout, Stdio};

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use crate::common::{Folder, KELVIN, has_tools, in_repository};

#[test]
fn neovim_edits_a_program_with_text_outside_ascii() {
    if !has_tools(&["nvim"], "driving the language server from an editor") {
        return;
    }
    let folder = Folder::with(
        "import \"maße 1.kel\";\nfn main(){\n  let kiste=Kiste(maß:3);\n  println(\"😀é\",größe(kiste),\"😀\",unbekannt);}",
    );
    folder.write(
        "maße 1.kel",
        "pub struct Kiste { maß: int }\n// 😀 Wie groß.\npub /* 😀 */ fn größe(k: Kiste) -> int { return k.maß; }\n",
    );
    let manual = std::fs::read_to_string(in_repository("docs/editors.md")).unwrap();
    folder.write("init.lua", manual.split("```").find_map(|block| block.strip_prefix("lua")).unwrap());
    folder.write("session.lua", include_str!("neovim.lua"));
    assert_eq!(
        folder.shell("XDG_STATE_HOME=$PWD nvim --headless --clean -n -S session.lua").ok().stdout,
        "marked unbekannt unknown name `unbekannt`
hover ```kelvin|// 😀 Wie groß.|fn größe(k: Kiste) -> int|```
definition maße 1.kel 2
references 2
completion maß
symbols main
"
    );
    let main = "import \"maße 1.kel\";\n\nfn main() {\n    let kiste = Kiste(maß: 3);\n    println(\"😀é\", länge(kiste), \"😀\", kiste.maß);\n}\n";
    assert_eq!(folder.text("main.kel"), main);
    assert_eq!(folder.kelvin("run main.kel --interpret").ok().stdout, "😀é3😀3\n");
}

/// An editor with `main.kel` open. In its texts, `‸` stands for the cursor.
struct Editor {
    folder: Folder,
    server: Child,
    answers: BufReader<ChildStdout>,
    cursor: Value,
    text: String,
}

impl Editor {
    fn start(folder: Folder) -> Editor {
        let mut server =
            folder.command(KELVIN).arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(server.stdout.take().unwrap());
        let mut editor = Editor { folder, server, answers, cursor: Value::Null, text: String::new() };
        editor.request("initialize", json!({"capabilities": {}, "rootUri": editor.uri("")})).unwrap();
        editor.tell("initialized", json!({}));
        let document = json!({"uri": editor.uri("main.kel"), "languageId": "kelvin", "version": 0, "text": ""});
        editor.tell("textDocument/didOpen", json!({"textDocument": document}));
        editor.published();
        editor
    }

    fn uri(&self, name: &str) -> String {
        format!("file://{}", self.folder.path(name).display())
    }

    fn tell(&mut self, method: &str, params: Value) {
        Message::from(Notification::new(method.into(), params)).write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    /// The notifications that came before the answer are returned too.
    fn exchange(&mut self, method: &str, params: Value) -> (Result<Value, String>, Vec<Value>) {
        Message::from(Request::new(1.into(), method.into(), params))
            .write(self.server.stdin.as_mut().unwrap())
            .unwrap();
        let mut heard = Vec::new();
        loop {
            match Message::read(&mut self.answers).unwrap().unwrap() {
                Message::Response(it) => return (it.response_result.map_err(|error| error.message), heard),
                other => heard.push(json!(other)["params"].take()),
            }
        }
    }

    fn request(&mut self, method: &str, params: Value) -> Result<Value, String> {
        self.exchange(method, params).0
    }

    /// "FILE:LINE: MESSAGE" for each diagnostic, or "FILE" if it has none.
    fn published(&mut self) -> Vec<String> {
        let (refusal, heard) = self.exchange("no such method", Value::Null);
        assert!(refusal.unwrap_err().contains("there is no method"));
        let of_file = |params: &Value| {
            let shown = |it: &Value| {
                format!("{}: {}", place(&params["uri"], &it["range"]), text(&it["message"]).lines().next().unwrap())
            };
            let found: Vec<String> = list(&params["diagnostics"]).iter().map(shown).collect();
            if found.is_empty() { vec![text(&params["uri"]).rsplit('/').next().unwrap().into()] } else { found }
        };
        heard.iter().flat_map(of_file).collect()
    }

    fn type_in(&mut self, marked: &str) -> Vec<String> {
        let before = marked.split('‸').next().unwrap();
        self.cursor =
            json!({"line": before.matches('\n').count(), "character": before.rsplit('\n').next().unwrap().len()});
        self.text = marked.replace('‸', "");
        let document = json!({"uri": self.uri("main.kel"), "version": 1});
        self.tell("textDocument/didChange", json!({"textDocument": document, "contentChanges": [{"text": self.text}]}));
        self.published()
    }

    fn ask(&mut self, method: &str, marked: &str, mut params: Value) -> Result<Value, String> {
        self.type_in(marked);
        (params["textDocument"], params["position"]) = (json!({"uri": self.uri("main.kel")}), self.cursor.clone());
        self.request(&format!("textDocument/{method}"), params)
    }

    fn hover(&mut self, marked: &str) -> String {
        self.ask("hover", marked, json!({})).unwrap()["contents"]["value"].as_str().unwrap_or("").into()
    }

    fn offers(&mut self, marked: &str) -> Vec<String> {
        let items = self.ask("completion", marked, json!({})).unwrap();
        items.as_array().into_iter().flatten().map(|item| text(&item["label"]).into()).collect()
    }

    /// The places that would change.
    fn rename(&mut self, marked: &str, name: &str) -> Result<Vec<String>, String> {
        let changes = self.ask("rename", marked, json!({"newName": name}))?["changes"].take();
        let of_file = |(uri, edits): (&String, &Value)| {
            list(edits).iter().map(|it| place(&json!(uri), &it["range"])).collect::<Vec<_>>()
        };
        let mut places: Vec<String> = changes.as_object().unwrap().iter().flat_map(of_file).collect();
        places.sort();
        Ok(places)
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn place(uri: &Value, range: &Value) -> String {
    format!("{}:{}", text(uri).rsplit('/').next().unwrap(), range["start"]["line"].as_u64().unwrap() + 1)
}

const SHAPES: &str = "pub enum Shape { Dot, Circle(float) }
pub struct Box[T] { item: T, size: int }
impl Box[T] {
    fn new(item: T) -> Box[T] { return Box(item: item, size: 1); }
    fn never_called(self) -> int { return self.size; }
}";

fn with_shapes() -> Editor {
    let folder = Folder::new();
    folder.write("shapes.kel", SHAPES);
    folder.write("tools/other.kel", "import \"../shapes.kel\";\nfn main() { println(Box.new(1).size); }");
    Editor::start(folder)
}

#[test]
fn diagnostics_follow_the_text_and_reach_the_users_own_line() {
    let mut editor = with_shapes();
    editor.folder.write("broken.kel", "\nfn (");
    assert_eq!(editor.type_in("import \"broken.kel\";"), ["broken.kel:2: expected a name, found `(`", "main.kel"]);
    let sorts = "import \"std/sort\";\nfn main() {\n    sort([true, false]);\n}";
    assert_eq!(editor.type_in(sorts), ["broken.kel", "main.kel:3: `<` cannot be applied to `bool`"]);
    assert_eq!(editor.type_in("fn main() { var n = 1; println(n); }"), ["main.kel:1: the `var` `n` never changes"]);
    let whole = json!({"start": {"line": 0, "character": 0}, "end": {"line": 9, "character": 0}});
    let fixes = editor.ask(
        "codeAction",
        "fn main() { var n = 1; println(n); }",
        json!({"range": whole, "context": {"diagnostics": []}}),
    );
    assert_eq!(fixes.unwrap()[0]["edit"]["changes"][editor.uri("main.kel")][0]["newText"], "let");
}

#[test]
fn names_are_found_in_code_that_cannot_be_read() {
    let mut editor = with_shapes();
    let broken = |line: &str| {
        format!("import \"shapes.kel\";\nfn main() {{\n    let boxed = Box.new(\"a\");\n    {line}\nfn later() {{}}")
    };
    assert!(editor.hover(&broken("if (box‸ed.size + ")).contains("let boxed: Box[str]"));
    assert!(editor.hover(&broken("if (boxed.si‸ze + ")).contains("Box.size: int"));
    assert!(editor.hover(&broken("lat‸er(1 2 3")).contains("fn later()"));
    let target = editor.ask("definition", &broken("Shape.Cir‸cle(,"), json!({})).unwrap();
    assert_eq!(place(&target[0]["uri"], &target[0]["range"]), "shapes.kel:1");
    let symbols = editor.ask("documentSymbol", &broken("let = ;"), json!({})).unwrap();
    assert_eq!(list(&symbols).iter().map(|it| text(&it["name"])).collect::<Vec<_>>(), ["main", "later"]);
    assert_eq!(editor.rename(&broken("println(boxed‸.size"), "b").unwrap(), ["main.kel:3", "main.kel:4"]);
    assert_eq!(
        editor.ask("formatting", &broken(""), json!({"options": {"tabSize": 2, "insertSpaces": true}})),
        Ok(Value::Null)
    );

    let target = editor.ask("definition", "import \"std/sort\";\nfn main() { so‸rt([1]); }", json!({})).unwrap();
    let library = std::fs::read_to_string(text(&target[0]["uri"]).strip_prefix("file://").unwrap()).unwrap();
    assert!(
        library
            .lines()
            .nth(target[0]["range"]["start"]["line"].as_u64().unwrap() as usize)
            .unwrap()
            .starts_with("pub fn sort[T]")
    );
}

#[test]
fn completion_knows_scopes_and_types_on_a_line_that_is_not_finished() {
    let mut editor = with_shapes();
    let within = |line: &str| {
        format!(
            "import \"shapes.kel\";\nfn go(s: Shape) {{\n    let boxed = Box.new([1]);\n    {line}\n    let later = 1;\n}}"
        )
    };
    for line in ["boxed.‸", "println(max(1, boxed.si‸", "if boxed.‸", "println(f\"{boxed.‸}\");"] {
        assert_eq!(editor.offers(&within(line)), ["item", "size", "never_called"], "{line}");
    }
    assert_eq!(editor.offers(&within("Box.‸")), ["new"]);
    assert_eq!(editor.offers(&within("match s {\nShape.‸\n}")), ["Dot", "Circle"]);
    assert!(editor.offers(&within("boxed.item.‸")).contains(&"push".into()));
    let names = editor.offers(&within("let x = b‸"));
    let has = |name: &str| names.iter().any(|it| it == name);
    assert_eq!(
        ["boxed", "s", "go", "Shape", "println", "match", "later", "x"].map(has),
        [true, true, true, true, true, true, false, false]
    );
    assert_eq!(editor.offers(&within("// boxed.‸")), [""; 0]);
    assert_eq!(editor.offers("struct Pair[T] { a: T }\nfn unused[T](p: Pair[T]) { p.‸ }"), ["a"]);
}

#[test]
fn a_rename_reaches_importers_and_unused_templates_and_keeps_the_meaning() {
    let mut editor = with_shapes();
    let main = "import \"shapes.kel\";\nfn main() {\n    println(Box.new(1).si‸ze, [1].len());\n}";
    let places = ["main.kel:3", "other.kel:2", "shapes.kel:2", "shapes.kel:4", "shapes.kel:5"];
    assert_eq!(editor.rename(main, "count").unwrap(), places);
    assert!(editor.rename(main, "item").unwrap_err().contains("would have an error"));
    assert!(editor.rename(main, "while").unwrap_err().contains("is not a name"));
    assert!(
        editor.rename("fn main() { let a = 1; let ‸b = 2; println(a, b); }", "a").unwrap_err().contains("would hide")
    );
    assert!(
        editor.rename("import \"std/sort\"; fn main() { ‸sort([1]); }", "a").unwrap_err().contains("standard library")
    );
    assert!(editor.rename("extern fn ‸labs(n: int) -> int;", "a").unwrap_err().contains("outside the program"));
    let twins = "fn f(p: (int, int)) -> int { return match p {\n(0, n) |\n(n, 0) =>\n‸n, _ => 0 }; }";
    assert_eq!(editor.rename(twins, "m").unwrap(), ["main.kel:2", "main.kel:3", "main.kel:4"]);
    let found = editor.request("workspace/symbol", json!({"query": "circ"})).unwrap();
    assert_eq!((list(&found).len(), &found[0]["containerName"]), (1, &json!("Shape")));
}

#[test]
fn a_profile_gives_counts_and_verdicts_that_follow_their_lines() {
    let source = "fn step(n: int) -> int { return n * 3; }\nfn main() {\n    var sum = 0;\n    for i in 0..5000 {\n        sum += step(i);\n    }\n    println(sum);\n}";
    let mut editor = Editor::start(Folder::with(source));
    let whole = json!({"range": {"start": {"line": 0, "character": 0}, "end": {"line": 99, "character": 0}}});
    let hints = |editor: &mut Editor, source: &str| {
        let hints = editor.ask("inlayHint", source, whole.clone()).unwrap();
        list(&hints).iter().map(|it| format!("{} {}", it["position"]["line"], text(&it["label"]))).collect::<Vec<_>>()
    };
    assert_eq!(hints(&mut editor, source), [""; 0]);
    editor.folder.train("main.kprof", "");
    assert_eq!(hints(&mut editor, source), ["0 5,000×", "2 1×", "3 1×", "4 5,000×", "6 1×"]);
    let edited = source.replace("    var sum = 0;", "    // More.\n    var sum = (;");
    assert_eq!(hints(&mut editor, &edited), ["0 5,000×", "4 1×", "5 5,000×", "7 1×"]);
    let hover = editor.hover(&edited.replace("+= step", "+= st‸ep"));
    assert!(
        hover.contains("fn step(n: int) -> int") && hover.contains("inline: `step` inlined in `main`, count 5,000"),
        "{hover}"
    );
    editor.folder.train("main.kprof", "");
    assert_eq!(hints(&mut editor, source)[0], "0 10,000×");
    editor.folder.write("junk.kprof", "no profile");
    assert_eq!(hints(&mut editor, source).len(), 5);
}

#[test]
fn every_prefix_of_a_program_gets_answers() {
    let source = std::fs::read_to_string(in_repository("tests/conformance/match_values.kel")).unwrap();
    let mut editor = Editor::start(Folder::new());
    for end in (0..source.len()).step_by(7) {
        let marked = format!("{}‸", &source[..end]);
        assert!(editor.type_in(&marked).iter().all(|it| it.starts_with("main.kel")), "{marked}");
        for method in ["hover", "completion", "documentSymbol"] {
            editor.ask(method, &marked, json!({})).unwrap();
        }
    }
}

#[test]
fn it_outlives_bad_requests_and_ends_as_the_protocol_says() {
    let mut editor = with_shapes();
    assert!(editor.request("textDocument/hover", json!({"position": 3})).is_err());
    let nowhere = json!({"textDocument": {"uri": editor.uri("none.kel")}, "position": {"line": 9, "character": 9}});
    assert!(editor.request("textDocument/definition", nowhere).unwrap_err().contains("no such file"));
    assert_eq!(editor.request("shutdown", Value::Null), Ok(Value::Null));
    editor.tell("exit", Value::Null);
    assert_eq!(editor.server.wait().unwrap().code(), Some(0));
    editor.folder.shell("echo hello | kelvin lsp").fails(1, "cannot talk with the editor");
}
