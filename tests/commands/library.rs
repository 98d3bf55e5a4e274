//! The standard library. Each module has a program in `tests/library`, with its exact output.

use std::collections::BTreeSet;
use std::fs;

use crate::common::{Folder, entries, in_repository};
use crate::quoted;

fn module_is_right(name: &str) {
    let source = in_repository("tests/library").join(name).with_extension("kel");
    let input = Some(source.with_extension("in")).filter(|path| path.exists()).unwrap_or("/dev/null".into());
    for flags in ["--interpret -O0", "--verify"] {
        let line = format!("KELVIN_GC_STRESS=50 kelvin run {} {flags} < {}", quoted(&source), quoted(&input));
        assert_eq!(Folder::new().shell(&line).ok().stdout, fs::read_to_string(source.with_extension("out")).unwrap());
    }
}

macro_rules! modules {
    ($($name:ident)*) => { $(#[test] fn $name() { module_is_right(stringify!($name)); })* };
}

modules!(iter map os queue random result sort task text);

/// The name and text of each module.
fn modules() -> Vec<(String, String)> {
    let paths = entries("runtime/std", Some("kel")).into_iter();
    paths.map(|path| (path.file_stem().unwrap().display().to_string(), fs::read_to_string(path).unwrap())).collect()
}

/// A folder whose program imports every module.
fn with_all(items: &str) -> Folder {
    let imports: String = modules().iter().map(|(name, _)| format!("import \"std/{name}\";\n")).collect();
    Folder::with(&(imports + items))
}

fn declared_name(declaration: &str) -> &str {
    declaration.trim_start_matches("value ").split([' ', '(', '[']).nth(1).unwrap()
}

fn public_names(module: &str) -> impl Iterator<Item = &str> {
    module.lines().filter_map(|line| line.strip_prefix("pub ")).map(declared_name)
}

/// The methods of the `pub` structs.
fn method_names(module: &str) -> Vec<&str> {
    let bodies = module.split("\nimpl ").skip(1).map(|rest| rest.split_once("\n}").unwrap().0);
    let public = bodies.filter(|body| public_names(module).any(|name| body.split([' ', '[']).next() == Some(name)));
    let members = public.flat_map(str::lines).filter_map(|line| line.strip_prefix("    "));
    members.filter(|line| line.starts_with("fn ") || line.starts_with("coro ")).map(declared_name).collect()
}

#[test]
fn everything_public_is_documented_and_tested() {
    let manual = fs::read_to_string(in_repository("docs/library.md")).unwrap();
    for (module, text) in modules() {
        let section = manual.split("\n## ").find(|section| section.starts_with(&format!("std/{module}\n"))).unwrap();
        let tables: String = section.lines().filter(|line| line.starts_with('|')).collect();
        let test = fs::read_to_string(in_repository(&format!("tests/library/{module}.kel"))).unwrap();
        for name in public_names(&text).chain(method_names(&text)) {
            let is_in = |text: &str| text.split(|it: char| !it.is_alphanumeric() && it != '_').any(|word| word == name);
            assert!(is_in(&tables), "`{name}` of std/{module} is not documented");
            assert!(is_in(&test), "`{name}` of std/{module} is not tested");
        }
    }
}

#[test]
fn no_two_modules_offer_one_name() {
    let modules = modules();
    let mut seen = BTreeSet::new();
    for name in modules.iter().flat_map(|(_, text)| public_names(text)) {
        assert!(seen.insert(name), "`{name}` is offered twice");
    }
}

#[test]
fn an_import_of_ones_own_hides_the_library() {
    let folder = with_all("import \"mine.kel\";\nfn main() { println(trim(\" a \"), trim_end(\" b \")); }");
    folder.write("mine.kel", "pub fn trim(text: str) -> int { return text.len(); }");
    assert_eq!(folder.kelvin("run main.kel --interpret").ok().stdout, "3 b\n");
}

#[test]
fn misuse_panics_with_its_cause() {
    let cases = [
        ("let s = Set.of([1]); for x in s.items() { s.add(x + 1); }", "a key was added to a map or set during"),
        ("split(\"a\", \"\");", "cannot split or replace at an empty string"),
        ("chunks(range(0, 1), 0).next();", "`chunks` needs a size of 1 or more, not 0"),
        ("Random.new(1).below(0);", "`below` needs a bound of 1 or more, not 0"),
        ("Random.new(1).between(2, 1);", "there is no number from 2 to 1"),
        ("Random.new(1).pick([1].slice(0, 0));", "cannot pick from an empty array"),
        ("let c: Channel[int] = Channel.new(-1);", "a channel needs a capacity of 0 or more, not -1"),
        ("let c: Channel[int] = Channel.new(0); spawn(sleep(7)); run(c.receive());", "deadlock at time 7"),
        ("sleep(1).next();", "only a task can wait"),
        ("run(nested());", "`run` was called by a task"),
        ("run(resetting());", "`reset` was called by a task"),
        ("let t = spawn(sleep(1)); t.cancel(); run(t.join());", "the task was cancelled, so it has no result"),
        ("run(hurry(sleep(1)));", "a wait was stepped before it was over"),
        ("run(hurry(spawn(sleep(1)).join()));", "a wait was stepped before it was over"),
        ("run(hurry(channel().send(1)));", "a wait was stepped before it was over"),
        ("run(hurry(channel().receive()));", "a wait was stepped before it was over"),
        ("run(hurry(channel().receive_within(1)));", "a wait was stepped before it was over"),
        ("let c = channel(); spawn(abandon(c.receive())); run(c.send(1)); run(sleep(1));", "a task abandoned"),
    ];
    let helpers = "
        coro nested() { run(sleep(1)); }
        coro resetting() { reset(); }
        coro hurry[R](wait: coro[(), R]) { for _ in wait {} }
        coro abandon[R](wait: coro[(), R]) { wait.next(); yield; }
        fn channel() -> Channel[int] { return Channel.new(0); }";
    for (statements, message) in cases {
        let folder = with_all(&format!("{helpers}\nfn main() {{ {statements} }}"));
        folder.kelvin("run main.kel --interpret -O0").fails(101, &format!("panic: {message}"));
    }
}

#[test]
fn a_request_and_its_reply_take_two_allocations() {
    let folder = with_all(
        "struct Request { n: int, reply: Channel[int] }
        coro serve(requests: Channel[Request]) { while let it = await requests.receive() { await it.reply.send(it.n); } }
        coro ask(requests: Channel[Request], n: int) {
            for i in 0..n {
                let reply: Channel[int] = Channel.new(0);
                await requests.send(Request(n: i, reply: reply));
                assert(await reply.receive() == i);
            }
        }
        fn main() {
            let requests: Channel[Request] = Channel.new(0);
            spawn(serve(requests));
            run(ask(requests, parse_int(args()[0])!));
        }",
    );
    let allocations = |n| folder.kelvin(&format!("run main.kel --alloc-stats -- {n}")).ok().figure("allocations");
    assert_eq!(allocations(2000) - allocations(1000), 2 * 1000);
}

#[test]
fn hard_inputs_take_linear_time() {
    let filled = "let s: Set[int] = Set.new(); for i in 0..n { s.add(i); }";
    let chained = |step| format!("var c = range(0, 0); for _ in 0..n {{ {step} }} assert(count(c) == n);");
    let cases = [
        "assert(!contains(repeat(\"a\", 2 * n), repeat(\"a\", n) + \"b\"));".to_owned(),
        // One key comes and goes.
        format!("{filled} for _ in 0..n {{ s.add(-1); s.remove(-1); }}"),
        // The oldest key is evicted.
        format!("{filled} for i in n..3 * n {{ s.remove(s.items().next()!); s.add(i); }}"),
        "let c: Channel[int] = Channel.new(0); for _ in 0..n { run(c.receive_within(1)); }".to_owned(),
        // A few keys are left, and are visited often.
        format!("{filled} for i in 1..n - 1 {{ s.remove(i); }} for _ in 0..n {{ assert(count(s.items()) == 2); }}"),
        chained("c = chain(c, range(0, 1));"),
        chained("c = chain(range(0, 1), c);"),
        chained("c = chain(c, range(0, 2)); c.next();"),
        chained("c = chain(range(0, 2), c); c.next();"),
        chained("let longer = chain(chain(range(0, 0), c), range(0, 1)); c = longer;"),
    ];
    for statements in cases {
        let folder = with_all(&format!("fn main() {{ let n = parse_int(args()[0])!; {statements} }}"));
        let cost =
            |n| folder.kelvin(&format!("run main.kel --interpret -O0 --count -- {n}")).ok().figure("instructions");
        let (small, large) = (cost(200), cost(800));
        assert!(large < 5 * small, "{small} and then {large} instructions for: {statements}");
    }
}

/// The peak memory, in KiB, of each case in `tests/library/memory.kel` is about the same for a long run as for a short.
#[test]
fn memory_follows_what_is_alive() {
    let folder = Folder::new();
    folder.kelvin(&format!("build {} -o memory", quoted(&in_repository("tests/library/memory.kel")))).ok();
    let cases = folder.shell("./memory").ok().stdout;
    assert_eq!(cases.lines().count(), 9);
    for case in cases.lines() {
        let peak = |rounds| folder.shell(&format!("./memory {case} {rounds}")).ok().figure("peak");
        let (short, long) = (peak(10), peak(100));
        assert!(long < short + 8192, "{case}: {short} KiB and then {long}");
    }
}

#[test]
fn a_million_chains_can_be_joined() {
    let folder = with_all(
        "fn main() {
             var c = range(0, 0);
             for i in 0..1_000_000 { c = chain(c, range(i, i + 1)); }
             println(sum(c));
         }",
    );
    assert_eq!(folder.shell("ulimit -t 60; kelvin run main.kel -O0").ok().stdout, "499999500000\n");
}

#[test]
fn a_chain_that_is_not_one_of_many_is_fused() {
    for statements in [
        "let (a, b) = (range(0, 5), range(5, 9)); println(sum(chain(a, b)));",
        "let both = chain(numbers(), numbers()); println(sum(both));",
        "var both = chain(range(0, 5), range(5, 9)); both = both; println(sum(both));",
        "for x in chain(chain(numbers(), numbers()), numbers()) { println(x); }",
    ] {
        let folder =
            with_all(&format!("fn numbers() -> coro[int] {{ return range(0, 9); }} fn main() {{ {statements} }}"));
        let verdicts = folder.kelvin("explain main.kel --pass elide --json").ok().json_lines();
        let has_chain = verdicts.iter().any(|it| it["callee"].as_str().unwrap().starts_with("chain"));
        assert!(has_chain && verdicts.iter().all(|it| it["outcome"] == "fused"), "{verdicts:#?}");
    }
}

#[test]
fn a_pipeline_of_adapters_allocates_no_frame() {
    let folder = with_all(
        "fn main() {
             let odd = filter(range(0, 1000), fn(x: int) -> bool { return x % 2 == 1; });
             println(sum(take(map(odd, fn(x: int) -> int { return x * x; }), 100)));
         }",
    );
    let verdicts = folder.kelvin("explain main.kel --pass elide --json").ok().json_lines();
    assert!(verdicts.len() == 4 && verdicts.iter().all(|it| it["outcome"] == "fused"), "{verdicts:#?}");
    assert_eq!(folder.kelvin("run main.kel --interpret").ok().stdout, "1333300\n");
}
