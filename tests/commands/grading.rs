//! `kelvin grade`, with the starters, the answers and some wrong answers.

use serde_json::Value;

use crate::common::{Folder, has_tools, in_repository};
use crate::quoted;

fn python(path: &str) -> String {
    format!("python3 -B {}", quoted(&in_repository(path)))
}

/// The score, and the message about the smallest failure or else about the first case that has one.
fn graded(name: &str, command: &str, flags: &str) -> (f64, String) {
    let ran = Folder::new().kelvin(&format!("grade {name} --json {flags} --with {}", quoted(command.as_ref())));
    let grade: Value = serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran:?}"));
    let cases = grade["cases"].as_array().unwrap();
    assert_eq!(ran.status, i32::from(cases.iter().any(|case| case["passed"] == false)));
    let message = [&grade["smallest_failure"]].into_iter().chain(cases).find_map(|it| it["message"].as_str());
    (grade["score"].as_f64().unwrap(), message.unwrap_or_default().into())
}

/// The starter does nothing, and so is the answer "never". Each wrong answer comes with a part of what it is told.
fn check(name: &str, never: &str, wrong: &[(&str, &str)]) {
    if !has_tools(&["python3"], "grading the answers") {
        return;
    }
    for seed in ["", "--seed 77"] {
        assert_eq!(graded(name, &python(&format!("lecturer/answers/{name}.py")), seed), (1.0, String::new()));
    }
    let (score, message) = graded(name, &python(&format!("samples/course/assignments/{name}.py")), "");
    assert!(score == 0.0 && message.contains(never) && message.contains(" costs you "), "{score}: {message}");
    for (kind, told) in wrong {
        let (score, message) =
            graded(name, &format!("{} {name} {kind}", python("tests/commands/wrong_answers.py")), "");
        assert!(score < 0.5 && message.contains(told), "{kind} scores {score}: {message}");
    }
}

#[test]
fn counters() {
    let cycle = "lies on a cycle of arcs without counters";
    check("counters", "the counter in b", &[("always", cycle), ("unjoined", cycle), ("lightest", "the counter in b")]);
}

#[test]
fn cutoffs() {
    check("cutoffs", "not marking", &[("always", "is marked small"), ("unweighed", "of the work (count × size)")]);
}

#[test]
fn layout() {
    check("layout", "the edge from b", &[("always", "the edge from b"), ("by-count", "the edge from b")]);
}

#[test]
fn inline() {
    check("inline", "calling `help", &[("always", "may only grow by 25%"), ("smallest", "calling `help")]);
}

#[test]
fn tre() {
    check("tre", "calling `down0_1`", &[("always", "now prints"), ("subtracting", "Your change to `down2_1`")]);
}

#[test]
fn crossing() {
    check("crossing", "the slot of", &[("always", "has no slot, but its use in b"), ("elsewhere", "the slot of")]);
}

#[test]
fn elide() {
    check(
        "elide",
        "frame of short1",
        &[("always", "a local object is used after"), ("whenever-safe", "frame of task1")],
    );
}

#[test]
fn each_assignment_has_a_handout_and_its_cases_follow_the_seed() {
    let folder = Folder::new();
    let list = folder.kelvin("grade --list").ok().stdout;
    assert_eq!(list.lines().count(), 7);
    for name in list.lines().map(|line| line.split(' ').next().unwrap()) {
        assert!(in_repository(&format!("docs/course/assignments/{name}.md")).exists(), "{name}");
        let source = |seed: u32| folder.kelvin(&format!("grade {name} --case 1 --source --seed {seed}")).ok().stdout;
        assert!(source(5) == source(5) && source(5) != source(6));
    }
    folder.kelvin("grade layot --with cat").fails(2, "there are `counters`, `cutoffs`, `layout`");
    folder.kelvin("grade layout --case 3.9").fails(2, "its parts are 1 to 2");
    folder.kelvin("grade layout").fails(2, "--with");
}

#[test]
fn a_failure_shows_its_smallest_case_and_how_to_repeat_it() {
    let folder = Folder::new();
    // Only the third part of a case has such a name.
    folder.script("answer", r#"sed '/"name": "step3"/,$s/"op":"mul"/"op":"add"/'"#);
    let ran = folder.kelvin("grade tre --with 'sed s/xor/or/' --seed 3");
    assert!(ran.status == 1 && ran.stdout.contains("halved for a wrong result"), "{ran:?}");
    let smallest = ran.stdout.split("The smallest case that fails is ").nth(1).unwrap();
    assert!(ran.stdout.contains(" | fn main() {"), "{ran:?}");
    let steps = Vec::from_iter(ran.stdout.lines().skip_while(|line| !line.starts_with("To read")).skip(1).take(3));
    let wrong = folder.shell(&steps.join(" &&")).ok().stdout;
    assert!(smallest.contains(&format!("now prints `{}`", wrong.lines().last().unwrap())), "{wrong}");
    let shrunk = folder.kelvin("grade layout --with ./answer").stdout;
    assert!(shrunk.contains("is 5.3: you may only reorder the blocks after the first, but in b"), "{shrunk}");
    assert!(shrunk.contains(r#".op` was "mul", and is now "add""#), "{shrunk}");
}

#[test]
fn written_counts_are_not_believed_and_the_program_may_only_print() {
    assert_eq!(graded("tre", r#"sed -E 's/"count": ?[0-9.]+/"count":0/g'"#, "").0, 0.0);
    assert!(graded("layout", r#"sed -E 's/"count":[0-9.]+/"count":0/g'"#, "").1.contains(".count` was "));
    assert!(graded("tre", "sed s/getchar/abort/", "").1.contains(r#"`externs[0].symbol` was "getchar""#));
    let clock = r#"sed -E 's/"insts": \[$/&{"op":"runtime","which":"take_text","results":[{"name":"a","type":"ref"},{"name":"b","type":"int"}]},/;T;:a;n;ba'"#;
    assert!(graded("tre", clock, "").1.contains("may only print, but it now calls the routine `take_text`"));
}

#[test]
fn a_class_is_graded_within_limits_to_csv() {
    if !has_tools(&["python3"], "grading a class") {
        return;
    }
    let folder = Folder::new();
    let students = [
        ("=1+1, \"Ann\"", python("lecturer/answers/tre.py")),
        ("greedy", "python3 -c 'bytearray(900 << 20)'".into()),
        ("idle", "cat".into()),
        ("slow", "sleep 600".into()),
    ];
    for (name, body) in &students {
        folder.write(&format!("class/{name}/run"), body);
    }
    folder.write("class/absent/notes.txt", "");
    folder.write("class/.git/config", "");
    folder.write("class/list.txt", "");
    let csv = folder.kelvin("grade tre --with 'sh run' --class class --time-limit 5 --memory-limit 300").ok().stdout;
    let rows = Vec::from_iter(csv.lines());
    assert_eq!(rows[..2], ["student,assignment,score,cases_passed,comment", "\"'=1+1, \"\"Ann\"\"\",tre,100,8,"]);
    assert!(rows[2].starts_with("absent,tre,0,0,") && rows[2].contains("run"), "{csv}");
    assert!(rows[3].starts_with("greedy,tre,0,0,") && rows[3].contains("MemoryError"), "{csv}");
    assert!(rows[4].starts_with("idle,tre,0,8,\"In case 1, calling `down0_1` costs you"), "{csv}");
    assert_eq!(rows[5..], ["slow,tre,0,0,Case 1: the command ran past its time limit of 5 s"]);
    folder.kelvin("grade tre --with cat --class class/idle").fails(1, "has no subfolders");
}
