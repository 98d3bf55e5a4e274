//! `--plugin`: passes that are other programs.

use crate::SQUARES;
use crate::common::Folder;

/// Makes the program count each number that it leaves out twice.
const DOUBLING: &str = r#"sed -E '/"op":"sub"/s/\{"int":1\}/{"int":2}/'"#;

fn with_plugin(body: &str) -> Folder {
    let folder = Folder::with(SQUARES);
    folder.script("pass", body);
    folder
}

#[test]
fn one_that_changes_nothing_leaves_the_same_executable() {
    let folder = Folder::with(include_str!("../fixtures/trained.kel"));
    folder.train("p.kprof", "");
    for flags in ["--profile-use p.kprof -g", "--profile-generate=q.kprof"] {
        folder.kelvin(&format!("build main.kel {flags} -o plain")).ok();
        let plugins =
            ["start", "fold", "inline", "split", "end"].map(|stage| format!("--plugin {stage}=cat")).join(" ");
        folder.kelvin(&format!("build main.kel {flags} {plugins} -o piped")).ok();
        assert!(folder.read("plain") == folder.read("piped"), "{flags}");
    }
}

#[test]
fn its_change_is_compiled_and_shows_like_that_of_a_pass() {
    let folder = with_plugin(DOUBLING);
    let run = |flags: &str| folder.kelvin(&format!("run main.kel --plugin start=./pass {flags} -- 10")).ok();
    assert_eq!(run("--verify").stdout, "114\n");
    for name in ["plugin", "all"] {
        assert_eq!(
            run(&format!("--interpret --print-after {name}"))
                .stderr
                .matches("; after plugin `./pass`\nfn main(")
                .count(),
            1
        );
    }
    assert_eq!(run("--interpret --bisect 0").stdout, "120\n");
    run("--interpret --bisect 1").succeeds_saying("number 1 is plugin `./pass` after `start`");
    run("--interpret --time-passes").succeeds_saying("ms  plugin");
    let page = folder.kelvin("report main.kel --plugin start=./pass -o -").ok().stdout;
    assert!(page.contains(r#"{"pass":"plugin","#) && page.contains("Run `./pass` after `start`"));
}

#[test]
fn each_runs_once_in_the_order_of_the_pipeline_even_if_its_pass_is_off() {
    let folder = with_plugin("echo $1 >> order; cat");
    let plugins =
        ["end=./pass 4", "inline=./pass 2", "inline=./pass 3", "start=./pass 1"].map(|it| format!("--plugin '{it}'"));
    folder.kelvin(&format!("build main.kel --emit ir -o a.kir --disable inline {}", plugins.join(" "))).ok();
    folder.kelvin("opt a.kir --passes dce --plugin 'dce=./pass 5'").ok();
    assert_eq!(folder.text("order"), "1\n2\n3\n4\n5\n");
    folder.kelvin("opt a.kir --passes dce --plugin fold=cat").fails(2, "--passes lacks `fold`");
    folder.kelvin("run main.kel --plugin inlin=cat").fails(2, "did you mean `inline`?");
    folder.kelvin("run main.kel --plugin cat").fails(2, "STAGE=COMMAND");
}

#[test]
fn a_backtrace_keeps_the_frames_that_were_inlined_before_it() {
    let folder = Folder::with("fn inner(x: int) -> int { return 1 / x; }\nfn main() { println(inner(args().len())); }");
    let expected = folder.kelvin("run main.kel").fails(101, "inner").stderr;
    folder.script("pass", r#"sed -E 's/"b([0-9]+)"/"block\1"/g'"#);
    assert_eq!(folder.kelvin("run main.kel --plugin end=./pass").stderr, expected);
}

#[test]
fn a_failure_names_the_plugin_and_its_cause_and_writes_nothing() {
    for (body, cause) in [
        ("exit 3", "ended with status 3"),
        ("kill -SEGV $$", "139"),
        ("true", "wrote nothing to standard output"),
        ("echo debugging; cat", "it starts with `debugging`. A program's own messages belong on standard error"),
        ("echo 27; cat", "it starts with `27`"),
        ("cat; echo done", "the object is followed by `done`"),
        ("head -3", "it is not JSON: EOF"),
        ("printf '\\377'", "wrote text that is not UTF-8"),
        ("yes", "wrote more than 64 MiB"),
        (r#"sed 's/"main": "main"/"main": null/'"#, "it has no `main`"),
        (r#"sed 's/"op":"mul"/"op":"fmul"/'"#, "in `square`, b0, `v1"),
        (r#"sed '/"op":"mul"/d'"#, "not valid"),
        (r#"sed '/"op":"mul"/s/"x.0"\]/"v1"]/'"#, "the definition of v1 does not dominate this use"),
    ] {
        let folder = with_plugin(body);
        let ran = folder.kelvin("build main.kel --plugin 'start=./pass; exit $?'");
        ran.fails(1, "error: the plugin `./pass; exit $?` after `start` ").fails(1, cause);
        assert_eq!(folder.names(""), ["main.kel", "pass"]);
    }
    let folder = with_plugin("kelvin build main.kel -O0 --disable split --emit json");
    folder.shell("kelvin run main.kel --plugin split=./pass").fails(1, "but `split` has run already");
    Folder::with(SQUARES).kelvin("run main.kel --plugin 'end=kill -KILL $$'").fails(1, "was ended by signal 9");
}

/// Each leaves a process that holds a lock for as long as it lives.
#[test]
fn nothing_that_it_started_outlives_a_hang_an_answer_or_kelvin_itself() {
    let folder = with_plugin("exec 9> lock; flock 9; sleep 600 &\ntouch started; $1");
    let assert_unlocked = || folder.shell("rm started && flock -w 60 lock true").ok();
    folder
        .kelvin("run main.kel --plugin 'end=./pass wait' --plugin-timeout 2")
        .fails(1, "ran past its time limit of 2 s");
    assert_unlocked();
    assert_eq!(folder.kelvin("run main.kel --interpret --plugin 'end=./pass cat' -- 10").ok().stdout, "120\n");
    assert_unlocked();
    let killed =
        "kelvin run main.kel --plugin 'end=./pass wait' & until [ -e started ]; do sleep 0.1; done; kill -KILL $!";
    folder.shell(killed).ok();
    assert_unlocked();
}

#[test]
fn a_program_that_it_has_spoiled_is_not_called_a_bug_in_kelvin() {
    let folder = Folder::with("var all = [args().len()];\nfn main() { println(all[0]); }");
    folder.kelvin("run main.kel --plugin \"start=grep -v '\\\"init\\\":'\"").fails(1, "it has no `init` any more");
    folder.script("pass", r#"sed -E '/"op":"store".*globals/s/"v[0-9]+"\]/{"named":"null"}]/'"#);
    let spoiling = "-O0 --plugin start=./pass";
    folder
        .kelvin(&format!("run main.kel --interpret {spoiling}"))
        .fails(1, "null\nhelp: a plugin changed this program");
    folder.kelvin(&format!("build main.kel --emit json -o a.json {spoiling}")).ok();
    folder.kelvin("run a.json --interpret -O0").fails(1, "error: trap in `main`: a use of null");
}

#[test]
fn its_order_of_blocks_is_kept_as_far_as_the_dominators_allow() {
    let folder = Folder::new();
    let block = |name: &str, end: &str| format!("{name}:\nruntime write_text(0, \"{name}\", 1)\n{end}\n");
    let blocks = [block("d", "return"), block("c", "jump d"), block("b", "return")].concat();
    folder.write("a.kir", format!("kelvin-ir 1\nfn main() {{\nbranch true, b, c\n{blocks}}}"));
    let text = folder.kelvin("opt a.kir --plugin 'end=sed s/b3/last/g'").ok().stdout;
    assert_eq!(String::from_iter(text.split('"').skip(1).step_by(2)), "cbd");
}
