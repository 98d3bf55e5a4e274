//! The requests, without a browser. `playground/test/` has the page's own tests.

use serde_json::{Value, json};

fn ask(source: &str, mut request: Value) -> (Value, String) {
    (request["source"], request["level"], request["target"]) = (source.into(), "2".into(), "aarch64".into());
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let answer = super::answer(request.to_string().as_bytes(), &mut stdout, &mut stderr);
    (answer, String::from_utf8([stdout, stderr].concat()).unwrap())
}

#[test]
fn a_trained_profile_comes_back_and_guides_a_build() {
    let source = include_str!("../../samples/course/server.kel");
    let run = |action, profile: &Value| {
        ask(source, json!({"action": action, "args": "100", "input": "", "profile": profile}))
    };
    let ((plain, expected), (trained, _)) = (run("run", &Value::Null), run("train", &Value::Null));
    let (guided, printed) = run("run", &trained["profile"]);
    assert!(printed == expected && !printed.is_empty());
    assert!(guided["bytesAllocated"].as_u64().unwrap() < plain["bytesAllocated"].as_u64().unwrap());
    assert!(run("assembly", &trained["profile"]).0["text"].as_str().unwrap().contains("stp x29, x30"));
    assert!(run("report", &trained["profile"]).0["text"].as_str().unwrap().contains(r#""changes":{"verdicts":[{"#));
}

#[test]
fn an_error_has_its_place_in_utf_16() {
    let source = "fn main() { println(\"🙂\", nosuch); }";
    let found = &ask(source, json!({"action": "check"})).0["diagnostics"][0];
    assert_eq!((&found["from"], &found["to"], &found["severity"]), (&json!(26), &json!(32), &json!("error")));
    let (failed, _) = ask(source, json!({"action": "ir"}));
    assert!(failed["error"].as_str().unwrap().contains(" --> main.kel:1:26"), "{failed}");
}
