//! Each kind of edit between training and use: what is reported, and which counts the sites then have.

use serde_json::Value;

use crate::common::Folder;

/// `rare` is called 1,000 times and `usual` 9,000.
const TRAINED: &str = "\
@noinline fn rare(x: int) -> int { return x / 7; }
@noinline fn usual(x: int) -> int { return x ^ 5; }
@noinline fn never(x: int) -> int { return x * 9; }

fn total(n: int, limit: int) -> int {
    var sum = 0;
    for i in 0..n {
        if i % 10 < limit {
            sum += rare(i);
        } else {
            sum -= usual(i);
        }
    }
    return sum;
}

fn main() {
    let twice = fn(x: int) -> int { return 2 * x; };
    if args().len() > 0 { println(never(1)); }
    println(twice(total(10000, 1)));
}
";

struct Edited {
    folder: Folder,
    /// What the build said.
    warning: String,
    check: Value,
}

/// Trains, makes the replacements, and checks that the profile still builds a program that does what a plain one does.
fn edit(replacements: &[(&str, &str)]) -> Edited {
    let folder = Folder::with(TRAINED);
    folder.kelvin("run main.kel --interpret --profile-generate=p").ok();
    let replace = |source: String, &(old, new): &(&str, &str)| {
        assert!(source.contains(old), "{old}");
        source.replace(old, new)
    };
    folder.write("main.kel", replacements.iter().fold(TRAINED.into(), replace));
    let ran = folder.kelvin("run main.kel --interpret --verify --profile-use p").ok();
    assert_eq!(ran.stdout, folder.kelvin("run main.kel --interpret -O0").ok().stdout);
    let strict = folder.kelvin("build main.kel --emit ir --profile-use p --strict-profile");
    assert_eq!(strict.status, ran.stderr.matches("warning: the source has changed").count() as i32, "{ran:?}");
    let check = folder.kelvin("profile check main.kel p --json").ok().json_lines().remove(0);
    Edited { folder, warning: ran.stderr, check }
}

impl Edited {
    fn count(&self, site: &str) -> u64 {
        self.folder.verdict("--profile-use p", "inline", site)["count"].as_u64().unwrap()
    }

    fn counts(&self) -> [u64; 2] {
        [self.count("sum += "), self.count("sum -= ")]
    }

    /// What `profile check` says of each function that is not unchanged.
    fn changes(&self) -> Vec<String> {
        let changed = self.check["functions"].as_array().unwrap().iter().filter(|it| it["change"] != "unchanged");
        changed.map(|it| format!("{} {}", it["name"].as_str().unwrap(), it["change"].as_str().unwrap())).collect()
    }
}

#[test]
fn moved_functions_and_renamed_variables_change_nothing() {
    let first = TRAINED.lines().next().unwrap();
    let edited = edit(&[(first, ""), ("fn main", &format!("{first}\nfn main")), ("limit", "bound")]);
    assert_eq!((&*edited.warning, &edited.check["matched"]), ("", &1.0.into()));
    assert_eq!(edited.counts(), [1000, 9000]);
}

#[test]
fn an_edited_statement_keeps_every_count() {
    let edited = edit(&[("sum -= usual(i)", "sum -= usual(i + 1) * 3")]);
    assert_eq!((edited.changes(), edited.counts()), (vec!["total edited".into()], [1000, 9000]));
    let percent = (100.0 * edited.check["matched"].as_f64().unwrap()).floor();
    assert!((50.0..90.0).contains(&percent));
    let expected = format!("{percent}% of the profile still matches; counts were carried over for `total`\n");
    assert!(edited.warning.contains(&expected), "{}", edited.warning);
    let text = edited.folder.kelvin("profile check main.kel p").ok().stdout;
    assert!(text.starts_with(&format!("{percent}% of the profile")) && text.contains("edited  total"), "{text}");
}

#[test]
fn a_new_branch_splits_its_block_and_leaves_the_rest() {
    let edited = edit(&[("        if i % 10", "        if sum > n {\n sum = usual(sum);\n }\n        if i % 10")]);
    assert_eq!((edited.count("sum = usual"), edited.counts()), (5000, [1000, 9000]));
}

#[test]
fn odds_that_no_profile_has_seen_are_called_a_guess() {
    let is_guessed = |edited: &Edited, site| {
        let verdict = edited.folder.verdict("--profile-use p", "select", site);
        verdict["reason"].as_str().unwrap().contains("is guessed to be taken")
    };
    let edited = edit(&[("        if i % 10", "        if sum > n { sum ^= i; }\n        if i % 10")]);
    assert!(is_guessed(&edited, "if sum > n"));
    let helper = "fn clip(x: int) -> int {\nif x > 99 { return x - 9; }\nreturn x;\n}\nfn main";
    let inlined = edit(&[("usual(i)", "usual(clip(i))"), ("fn main", helper)]);
    let ir = inlined.folder.kelvin("build main.kel --emit ir --disable select --profile-use p").ok().stdout;
    assert_eq!(ir.matches(" guessed").count(), 1, "{ir}");
    edited.folder.kelvin("run main.kel --interpret --profile-generate=p").ok();
    assert!(!is_guessed(&edited, "if sum > n"));
}

#[test]
fn a_new_loop_is_estimated_from_the_count_around_it() {
    let edited = edit(&[("sum += rare(i);", "sum += rare(i);\n for j in 0..i {\n sum ^= usual(j);\n }")]);
    assert_eq!(edited.counts(), [1000, 9000]);
    assert!(edited.count("sum ^= usual").abs_diff(7000) < 100);
}

#[test]
fn a_removed_branch_gives_its_count_to_what_is_left() {
    let edited = edit(&[("if i % 10 < limit {\n            sum += rare(i);\n        } else {", "if true {")]);
    assert_eq!(edited.count("sum -= "), 10000);
}

#[test]
fn an_edited_condition_is_only_half_believed() {
    for condition in ["i % 10 >= limit", "limit < i % 10", "i % 10 < n"] {
        let edited = edit(&[("i % 10 < limit", condition)]);
        assert_eq!((edited.changes(), edited.counts()), (vec!["total edited".into()], [3000, 7000]));
        assert!(edited.check["matched"].as_f64() < Some(0.9));
    }
}

#[test]
fn exchanged_arms_exchange_their_counts() {
    let edited = edit(&[("sum += rare(i)", "@@"), ("sum -= usual(i)", "sum += rare(i)"), ("@@", "sum -= usual(i)")]);
    assert_eq!((edited.changes(), edited.counts()), (vec!["total edited".into()], [9000, 1000]));
}

#[test]
fn an_edited_bound_leaves_a_loop_hot() {
    assert_eq!(edit(&[("0..n", "0..n + 1")]).counts(), [1000, 9000]);
}

#[test]
fn a_renamed_function_keeps_its_counts_and_its_callers_are_not_edited() {
    let edited = edit(&[("total", "grand_total")]);
    assert_eq!((edited.changes(), edited.counts()), (vec!["total renamed".into()], [1000, 9000]));
    assert!(edited.warning.contains("`total`") && edited.check["functions"][0]["new_name"] == "grand_total");
}

#[test]
fn a_function_may_be_renamed_and_edited_at_once() {
    let edited = edit(&[("total", "grand_total"), ("rare(i)", "rare(i) + 1")]);
    assert_eq!((edited.changes(), edited.counts()), (vec!["total edited".into()], [1000, 9000]));
}

#[test]
fn a_new_closure_does_not_take_the_counts_of_the_next() {
    let edited =
        edit(&[("    let twice", "let less = fn(x: int) -> int { return x - 4; };\nprintln(less(1));\n    let twice")]);
    assert_eq!(edited.changes(), ["main edited", "main.closure renamed", "main.closure added"]);
}

#[test]
fn a_function_that_never_ran_is_not_cold_once_hot_code_calls_it() {
    let is_small = |edited: Edited| edited.folder.verdict("--profile-use p", "size", "fn never")["applied"] == true;
    assert!(is_small(edit(&[("usual(i)", "usual(i + 1)")])));
    assert!(!is_small(edit(&[("usual(i)", "usual(never(i))")])));
}

#[test]
fn a_rewritten_or_removed_function_is_named_as_lost() {
    let body = &TRAINED[TRAINED.find("    var sum").unwrap()..TRAINED.find("    return sum").unwrap()];
    let edited = edit(&[(body, "let sum = usual(n);\n"), (TRAINED.lines().next().unwrap(), "")]);
    assert_eq!(edited.changes(), ["total rewritten", "rare removed"]);
    assert!(
        edited.warning.contains("it has no counts for `total`; the program no longer uses `rare`"),
        "{}",
        edited.warning
    );
}

#[test]
fn training_that_did_next_to_nothing_draws_a_warning() {
    let folder = Folder::with(crate::SQUARES);
    for (turns, is_thin) in [("2", true), ("3000", false)] {
        folder.train(turns, turns);
        let ran = folder.kelvin(&format!("build main.kel --emit ir --strict-profile --profile-use {turns}")).ok();
        assert_eq!(ran.stderr.contains("warning: training did next to nothing"), is_thin);
    }
    assert_eq!(folder.kelvin("build main.kel --emit ir --profile-use 2 --profile-use 3000").ok().stderr, "");
}

#[test]
fn the_order_of_imports_does_not_decide_between_namesakes() {
    let main = "fn main() { for i in 0..5000 { hot(i); } cold(1); }";
    let folder = Folder::with(&format!("import \"hot.kel\"; import \"cold.kel\"; {main}"));
    for name in ["hot", "cold"] {
        let helper = "var seen = 0; fn helper(x: int) { seen += x; }";
        folder.write(&format!("{name}.kel"), format!("{helper}\npub fn {name}(x: int) {{ let f = helper; f(x); }}"));
    }
    folder.train("p", "");
    folder.write("main.kel", format!("import \"cold.kel\"; import \"hot.kel\"; {main}"));
    let verdicts = folder.kelvin("explain main.kel --profile-use p --strict-profile --pass size --json").ok();
    let helpers = verdicts.json_lines().into_iter().filter(|it| it["line"] == 1 && it["file"] != "main.kel");
    let mut counts: Vec<String> = helpers.map(|it| format!("{} {}", it["file"], it["count"])).collect();
    counts.sort();
    assert_eq!(counts, ["\"cold.kel\" 1", "\"hot.kel\" 5000"]);
}

#[test]
fn a_closure_is_not_known_by_its_number_or_by_what_it_captures() {
    let source = "@noinline fn repeat(n: int, f: fn(int) -> int) { for i in 0..n { f(i); } }
fn main() {
    let limit = args().len();
    repeat(5000, fn(x: int) -> int { return x + limit; });
}";
    let folder = Folder::with(source);
    folder.train("p", "");
    folder.write("main.kel", source.replace("limit", "bound"));
    assert_eq!(folder.verdict("--profile-use p --strict-profile", "size", "5000")["count"], 5000);
    // The second twin also stands in the same columns, so that nothing tells it from the old one.
    for (turns, count) in [("3", 5000.into()), ("0003", Value::Null)] {
        let twin = format!("    repeat({turns}, fn(x: int) -> int {{ return x + limit; }});\n    repeat(5");
        folder.write("main.kel", source.replace("    repeat(5", &twin));
        assert_eq!(folder.verdict("--profile-use p", "size", "5000")["count"], count);
        assert_ne!(folder.verdict("--profile-use p", "size", "3, fn")["count"], 5000);
    }
}

#[test]
fn the_calls_of_a_removed_target_stay_in_the_total() {
    let source = "fn usual(x: int) -> int { return x + 1; }
fn rare(x: int) -> int { return x * 3; }
@noinline fn apply(f: fn(int) -> int, x: int) -> int { return f(x) + 1; }
fn main() { for i in 0..10000 { apply(if i % 100 == 0 { rare } else { usual }, i); } }";
    let folder = Folder::with(source);
    folder.train("p", "");
    folder.write("main.kel", source.replace("{ usual }", "{ fn(x: int) -> int { return x / 9; } }"));
    let verdict = folder.verdict("--profile-use p", "promote", "fn apply");
    assert_eq!((&verdict["applied"], &verdict["share"]), (&false.into(), &0.01.into()));
}
