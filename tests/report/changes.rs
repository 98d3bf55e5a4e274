//! `explain --changed`, and the view that shows the same.

use serde_json::{Value, json};

use crate::agreement::sensors;
use crate::common::Folder;
use crate::facts::{facts, list};
use crate::views::open;

#[test]
fn the_changed_verdicts_are_those_that_differ_between_two_builds() {
    let folder = Folder::with(&sensors());
    folder.train("p.kprof", "20");
    let explain = |flags: &str| folder.kelvin(&format!("explain main.kel --json {flags}")).ok().json_lines();
    let [without, with, changed] = ["", "--profile-use p.kprof", "--profile-use p.kprof --changed"].map(explain);
    let find = |verdicts: &[Value], verdict: &Value| {
        verdicts.iter().find(|it| ["line", "column", "pass"].iter().all(|key| it[key] == verdict[key])).cloned()
    };
    let mut kinds = [0; 3];
    for verdict in with.iter().chain(&without).filter(|it| it["pass"] != "bounds") {
        let sides = [find(&with, verdict), find(&without, verdict)];
        let [now, before] =
            sides.each_ref().map(|it| it.as_ref().map_or(json!("not considered"), |it| it["outcome"].clone()));
        let has_both = sides.iter().all(Option::is_some);
        let is_change = now != before && (has_both || verdict["applied"] == true);
        let listed =
            find(&changed, verdict).map(|it| [it["outcome"].clone(), it["without_profile"]["outcome"].clone()]);
        assert_eq!(listed, is_change.then_some([now, before]), "{verdict}");
        kinds[usize::from(is_change) + usize::from(is_change && has_both)] += 1;
    }
    assert!(kinds.iter().all(|&count| count > 0), "{kinds:?}");
    let refused = folder.kelvin("explain main.kel --changed");
    assert!(refused.status == 2 && refused.stderr.contains("--profile-use"), "{refused:?}");

    folder.kelvin("report main.kel --profile-use p.kprof").ok();
    assert_eq!(list(&facts(&folder, "main.html")["changes"]["verdicts"]).len(), changed.len());
    let Some(mut page) = open(&folder) else { return };
    page.click("header a", "Changes");
    let rows = page
        .each(".verdicts tbody tr", "[...it.querySelectorAll('.verdict > code, .badge')].map(it => it.textContent)");
    assert!(list(&rows).contains(&json!(["recalibrate", "✓ fused", "recalibrate", "✕ stays on the heap"])), "{rows}");
    let rows = page.each(".card:last-child tbody tr", "[...it.cells].map(it => it.textContent)");
    let row = |name: &str| list(&rows).iter().find(|row| row[0] == name).unwrap_or_else(|| panic!("{rows}"));
    assert_eq!(list(row("recalibrate"))[1..4], ["", "0.0%", "none left"]);
    let [guessed, measured] = [1, 2].map(|cell| row("sensor")[cell].as_str().unwrap());
    assert!(guessed.starts_with('≈') && !measured.starts_with('≈') && measured.ends_with('%'), "{rows}");

    // A step of a coroutine has verdicts too, but is no start.
    page.go("frames?function=sensor");
    assert_eq!(page.texts(".wanted .start a"), ["main.kel:68"]);
    page.go("frames?function=recalibrate");
    let names = page.texts(".wanted .holds");
    assert!(
        names.len() > 4 && names.iter().all(|name| names.iter().filter(|it| *it == name).count() == 1),
        "{names:?}"
    );
    page.go("decisions?pass=unroll&outcome=plain");
    assert_eq!(page.texts("td .badge")[0], "– left as it is");
}
