//! The campaigns, and tests that the tester itself works.

use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use super::campaign::{Campaign, has_cross_tools, say};
use super::compare::{Case, Stage, Tally, compare};
use super::config::{Config, Counts};
use super::explain::Failure;
use super::generate::generate;
use super::shrink::shrink;
use super::subject::{STEP_LIMIT, Subject};

#[test]
fn quick_campaign() {
    // Few ranges of 90 seeds make every pass fire. After a change to the generator, find one with `long_campaign`.
    let results = Campaign { seeds: 270..360, threads: 1, most_failures: 1 }.run();
    results.assert_clean();
    assert!(results.tally.runs["this machine"] >= 90 * 10);
}

#[test]
#[ignore = "takes many minutes; see docs/testing.md"]
fn long_campaign() {
    let setting = |name: &str, default: u64| match std::env::var(name) {
        Ok(text) => text
            .parse()
            .ok()
            .filter(|&number| number >= default.min(1))
            .unwrap_or_else(|| panic!("{name} cannot be `{text}`")),
        Err(_) => default,
    };
    let (first, cores) = (setting("KELVIN_FIRST_SEED", 0), std::thread::available_parallelism().map_or(1, usize::from));
    let campaign = Campaign {
        seeds: first..first + setting("KELVIN_PROGRAMS", 20_000),
        threads: setting("KELVIN_THREADS", cores as u64) as usize,
        most_failures: setting("KELVIN_FAILURES", 3) as usize,
    };
    let results = campaign.run();
    say(&results.summary());
    results.assert_clean();
}

#[test]
fn generated_programs_check_and_end_and_mostly_run() {
    const PROGRAMS: u64 = 300;
    let (mut panics, mut long, mut statements, mut executed, mut swayed) = (0, 0, 0, 0, 0);
    for seed in 1000..1000 + PROGRAMS {
        let program = generate(seed);
        let subject =
            Subject::new(&program, STEP_LIMIT).unwrap_or_else(|error| panic!("{error}\nseed {seed}:\n{program}"));
        panics += u64::from(!subject.expected.stderr.is_empty());
        long += u64::from(subject.outcome.instructions > 100_000);
        swayed += u64::from(subject.own_counters != subject.other_counters);
        statements += subject.outcome.statements.len();
        executed += subject.outcome.statements.values().filter(|&&count| count > 0).count();
    }
    assert!((PROGRAMS / 50..PROGRAMS / 4).contains(&panics), "{panics} panic");
    assert!(long < PROGRAMS / 20, "{long} run long");
    assert!(swayed > PROGRAMS * 9 / 10, "the input changes the paths of only {swayed}");
    assert!(executed > statements * 7 / 10, "{executed} of {statements} statements ran");
}

#[test]
fn formatting_keeps_generated_programs_and_comments_between_any_tokens() {
    use rayon::prelude::*;

    use crate::format::tests::{assert_kept, respaced};
    const COMMENTS: [&str; 7] =
        ["\n\n\n", " // a\n", " /* b */ ", "\n\n// c\n\n", "\n/* d\n*/ ", " /* e */ // f\r\n", " /* g */\n"];
    (0..1000).into_par_iter().for_each(|seed| {
        let (mut random, share) = (crate::random::Random::new(seed), [0, 1, 4, 30][seed as usize % 4]);
        let text = respaced(&generate(seed), || if random.percent(share) { random.pick(&COMMENTS) } else { " " });
        assert_kept("main.kel".as_ref(), &text).expect("it has no syntax error");
    });
}

/// A change to the generator changes this number. Nothing else may.
#[test]
fn a_seed_means_the_same_program_everywhere() {
    assert_eq!(xxh3_64((0..50).map(generate).collect::<String>().as_bytes()), 10353432509174099953);
}

#[test]
fn shrinking_keeps_only_what_matters() {
    let program = "struct Unused { a: int }\n@inline fn twice(x: int) -> int {\nreturn x * 2;\n}\nfn main() {\n\
        var sum = twice(4);\nfor i in 0..3 {\nif i == 9 {\nsum += 1;\n} else {\nprint(max(sum, (77 + i)), \"é\");\n}\n}\n}\n";
    let prints_77 = |text: &str| Subject::new(text, 1000).is_ok_and(|it| it.expected.stdout.starts_with(b"77"));
    assert_eq!(shrink(program, prints_77), "fn main() {\n    print(77, \"é\");\n}\n");
}

fn findings(subject: Subject, config: Config) -> Option<super::compare::Finding> {
    compare(&[Case { subject: Arc::new(subject), config }], Stage::Cross, &mut Tally::default()).remove(0)
}

#[test]
fn each_kind_of_difference_is_found() {
    type Spoiler = fn(&mut Subject);
    let spoilers: [(Spoiler, &str); 4] = [
        (|subject| subject.expected.stdout.push(b'!'), "line 2 of standard output"),
        (|subject| subject.expected.stderr.push(b'?'), "line 1 of standard error"),
        (|subject| subject.expected.status = 1, "the status is 0, not 1"),
        (|subject| subject.own_counters[0] += 1, "the counters"),
    ];
    let subject = || Subject::new("fn main() { println(1); }", 1000).unwrap();
    let config = Config { is_cross: has_cross_tools(), ..Config::new("2", Counts::Instrumented) };
    assert!(findings(subject(), config.clone()).is_none());
    for (spoil, message) in spoilers {
        let mut spoiled = subject();
        spoil(&mut spoiled);
        let finding = findings(spoiled, config.clone()).expect(message);
        assert!(finding.message.starts_with(message), "{finding:?}");
    }
}

#[test]
fn a_backtrace_may_only_lack_the_frames_of_tail_calls() {
    let program = "@noinline fn check(n: int) -> int { return 7 / (n - 5); }
        @noinline fn last(n: int) -> int { return check(n); }
        fn main() { println(last(parse_int(args()[0])!)); }";
    let config = || Config::new("2", Counts::Estimated);
    assert!(findings(Subject::new(program, 1000).unwrap(), config()).is_none());
    for (old, new) in [("  in main at main.kel:3\n", ""), ("in check", "in other")] {
        let mut spoiled = Subject::new(program, 1000).unwrap();
        spoiled.expected.stderr = String::from_utf8(spoiled.expected.stderr).unwrap().replace(old, new).into();
        assert!(findings(spoiled, config()).unwrap().message.starts_with("the backtrace is"));
    }
}

#[test]
fn a_leak_is_found_in_the_interpreter_and_natively() {
    let program = "fn main() { let all: [[int]] = []; for _ in 0..100 { all.push([0; 200]); } println(all[9][9]); }";
    let mut subject = Subject::new(program, 10_000).unwrap();
    assert!((160_000..180_000).contains(&subject.outcome.peak_bytes), "{}", subject.outcome.peak_bytes);
    subject.outcome.peak_bytes = 20_000;
    let finding = findings(subject, Config::new("2", Counts::Estimated)).unwrap();
    assert!(finding.stage == Stage::Interpreter && finding.message.contains("alive, not 20000"), "{finding:?}");

    // Only a native run, which has a process of its own, keeps the rows.
    let keeps = format!("if getpid() != {} {{ all.push(row); }}", std::process::id());
    let program = format!(
        "extern fn getpid() -> int;
         fn main() {{ let all: [[int]] = []; for _ in 0..100 {{ let row = [0; 200]; {keeps} }} println(all.len() < 0); }}"
    );
    let finding = findings(Subject::new(&program, 10_000).unwrap(), Config::new("0", Counts::Estimated)).unwrap();
    assert!(finding.stage == Stage::Host && finding.message.contains("bytes alive"), "{finding:?}");
}

/// The interpreter's process id is not that of a native run, which stands in for a bug in the back end.
#[test]
fn a_native_difference_is_found_shrunk_and_saved() {
    let program = "extern fn getpid() -> int;\nfn main() {\nvar n = 3;\nn += 1;\nprintln(getpid());\nprintln(n);\n}\n";
    let config = Config { disabled: vec!["gvn"], ..Config::new("2", Counts::Random(1)) };
    let finding = findings(Subject::new(program, 1000).unwrap(), config.clone()).unwrap();
    assert_eq!(finding.stage, Stage::Host);

    let folder = tempfile::tempdir().unwrap();
    let report = Failure { program: program.into(), config, finding }.reduced().save(folder.path());
    assert!(report.contains("kelvin run main.kel -O2 --verify -- 5\nIt fails with --bisect 0 too"), "{report}");
    let saved = std::fs::read_to_string(folder.path().join("main.kel")).unwrap();
    assert!(
        saved.starts_with("extern fn getpid() -> int;\nfn main() {\n    println(getpid());\n}\n\n// Host"),
        "{saved}"
    );
}
