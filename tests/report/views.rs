//! Every view, in headless Chromium. A console message or a request for anything but the page fails any of these.

use std::fmt::Write;

use serde_json::json;

use crate::browser::Browser;
use crate::common::{Folder, has_tools};
use crate::{PROGRAM, trained};

const VIEWS: [&str; 5] = ["Overview", "Source", "Decisions", "Frames", "Pipeline"];
pub const PICKED_LINE: &str = ".source [aria-selected=true] .gutter";

pub fn open(folder: &Folder) -> Option<Browser> {
    has_tools(&["chromium"], "the report's page").then(|| Browser::open(&folder.path("main.html")))
}

fn visit_every_view(page: &mut Browser) {
    for view in VIEWS {
        page.click("header a", view);
        assert_eq!(page.text("header [aria-current=page]"), view);
    }
}

/// What a test checks of the page of [`PROGRAM`]. They share a browser, since starting one takes longer than they do.
#[test]
fn a_trained_program() {
    let folder = trained();
    let Some(mut page) = open(&folder) else { return };
    for check in [overview, source, decisions, frames, pipeline, graph, keyboard, themes] {
        check(&mut page);
        page.load(&folder.path("main.html"));
    }
    the_browser_reports_complaints(&mut page);
}

#[test]
fn a_flame_graph_of_allocations() {
    let folder = Folder::with(
        "struct Node { next: Node? }
        var list: Node? = nil;
        fn grow(n: int) { for _ in 0..n { list = Node(next: list); } }
        fn most() { grow(300); }
        fn main() { most(); grow(100); }",
    );
    folder.kelvin("profile alloc main.kel --report").ok();
    let Some(mut page) = open(&folder) else { return };
    page.click("header a", "Allocations");
    assert_eq!(page.texts(".flame button").iter().filter(|it| *it == "grow").count(), 2);
    page.click(".flame button", "most");
    assert!(page.text(".flame-detail").contains("75"), "{}", page.text(".flame-detail"));
    assert_eq!(page.texts(".flame button").iter().filter(|it| *it == "grow").count(), 1);
}

fn overview(page: &mut Browser) {
    assert_eq!(page.texts(".figure b")[..3], ["100%", "1", "9 of 9"]);
    let cutoffs = page.texts(".cutoff text");
    assert!(cutoffs[0].starts_with("cold ≤ ") && cutoffs[1].starts_with("hot ≥ "), "{cutoffs:?}");
    assert!(page.texts(".histogram rect.hot").len() > 1 && page.texts(".histogram rect.never").len() == 2);
    assert_eq!(page.texts("tbody tr:first-child a")[..2], ["total", "main.kel:26"]);
    let edges = page.each(".edge", "[it.firstChild.textContent.split('\\n')[0], it.lastChild.textContent]");
    for edge in [["total → weigh", "✓ 1K"], ["total → rare", "250"], ["total → double", "✓ 900"]] {
        assert!(edges.as_array().unwrap().contains(&json!(edge)), "{edges}");
    }
    page.click(".node", "session");
    assert!(page.texts(".code .text")[0].starts_with("coro session("));
    page.back();
    assert_eq!(page.text("header [aria-current=page]"), "Overview");
}

fn source(page: &mut Browser) {
    page.click("header a", "Source");
    let code = "[...it.childNodes].filter(it => it.className !== 'remarks').map(it => it.textContent).join('')";
    assert_eq!(page.each(".source .text", code), json!(PROGRAM.lines().collect::<Vec<_>>()));
    assert_eq!([page.text("#source-28.hot .count"), page.text("#source-30 .count")], ["1K", "250"]);
    assert_eq!(page.texts("#source-28 .badge"), ["✓ weigh inlined"]);
    assert_eq!(page.texts("#source-29 .badge"), ["↳ 75% line 33 · 25% line 31"]);
    assert_eq!(page.texts("#source-30 .badge"), ["✕ rare not inlined"]);
    assert_eq!(page.text("#source-32 .badge.targets"), "→ 90% double · 10% negate");

    page.click(".source .row", "sum = rare(sum)");
    assert!(page.text(".details .reason").contains("@noinline"));
    page.click(".source .row", "x * 12345");
    assert_eq!(page.texts(".details .links"), ["IR as lowered: weigh", "Final code: total"]);
    page.click(".details a", "total");
    assert_eq!([page.text(".summary b"), page.text(PICKED_LINE)], ["assembly", "19"]);
    assert!(page.sees(".code .lit"));
}

fn decisions(page: &mut Browser) {
    page.click("a.name", "inline");
    let passes = page.texts("td:nth-child(3)");
    assert!(passes.len() > 3 && passes.iter().all(|pass| pass == "inline"), "{passes:?}");
    page.press(&["/", "r", "a", "r", "e"]);
    assert_eq!([page.text("[role=status]"), page.text("td .badge")], ["1 verdict", "✕ not inlined"]);
    page.click("td a", "main.kel:31");
    assert_eq!(page.text(PICKED_LINE), "31");
}

fn frames(page: &mut Browser) {
    page.click("header a", "Frames");
    assert_eq!(page.texts(".coroutine h2 .name"), ["digits", "pair", "session"]);
    let scale = "it.querySelector('.slots').offsetHeight / parseInt(it.querySelector('h2 .number').textContent)";
    assert_eq!(page.each(".coroutine", scale), json!([3, 3, 3]));
    assert_eq!(page.texts(".coroutine:first-child .holds"), ["the header", "rest"]);
    // In `session`, two children overlay, and one has a child of its own.
    assert_eq!(page.texts(".coroutine:last-child .child > a"), ["digits", "pair", "digits"]);
    let tops = page.each(".coroutine:last-child .child", "it.getBoundingClientRect().top");
    assert!(tops[0] == tops[1] && tops[2].as_f64() > tops[1].as_f64(), "{tops}");
    page.click(".child > a", "pair");
    assert_eq!(page.text(".wanted h2 .name"), "pair");
    page.click(".wanted .slot > a", "line");
    assert!(["7", "8"].contains(&page.text(PICKED_LINE).as_str()));
}

fn pipeline(page: &mut Browser) {
    page.click("a.name", "total");
    page.click(".source .row", "sum += weigh(i)");
    let lit = page.texts(".code .lit .text");
    assert!(lit.iter().any(|row| row.contains("call weigh(")) && lit.len() == 3, "{lit:?}");

    // Names are stable, so the diff leaves alone what the pass did.
    page.click(".stages button", "inline");
    assert!(page.texts(".removed .text").iter().any(|row| row.contains("call weigh(")));
    assert!(page.texts(".added.lit .text").iter().any(|row| row.contains("12345")));
    assert!(page.texts(".kept .text").iter().any(|row| row.contains("call rare(")));
    page.click(".modes button", "Code");
    assert!(page.texts(".code .sign").iter().all(String::is_empty));

    page.click(".stages button", "assembly");
    page.click(".code .row", "0x3039");
    assert_eq!([page.text(PICKED_LINE), page.text(".source .lit:not([aria-selected=true]) .gutter")], ["19", "29"]);
    page.click(".source .row", "sum = rare(sum)");
    assert!(page.texts(".code .lit .text").iter().any(|row| row.ends_with("kel.rare")) && page.sees(".code .lit"));

    page.go("pipeline?function=weigh&stage=last");
    assert_eq!(page.text(".toolbar .links a"), "total");
}

fn graph(page: &mut Browser) {
    page.go("pipeline?function=total");
    page.click(".modes button", "Graph");
    assert_eq!(page.texts(".node").len(), page.texts(".code .heading").len() - 1);
    let labels = page.texts(".edge text");
    assert!(["250 (25%)", "750 (75%)", "0"].iter().all(|it| labels.contains(&it.to_string())), "{labels:?}");
    page.click(".node", "×250");
    assert_eq!([page.text(PICKED_LINE), page.text(".code [aria-selected=true] .count")], ["31", "250"]);
    page.click(".source .row", "return sum");
    assert_eq!(page.text(".node.lit .detail"), "line 36");
    assert_nothing_overlaps(page);
}

#[track_caller]
fn assert_nothing_overlaps(page: &mut Browser) {
    let overlaps = page.eval(
        "{
            const boxes = [...document.querySelectorAll('.graph rect')].map(it => it.getBoundingClientRect());
            const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
            [boxes.length > 5, boxes.filter(a => a.width && boxes.some(b => a !== b && b.width && meet(a, b))).length]
        }",
    );
    assert_eq!(overlaps, json!([true, 0]));
}

fn keyboard(page: &mut Browser) {
    page.press(&["2", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowUp"]);
    assert_eq!(page.text(PICKED_LINE), "2");
    page.press(&["End", "p"]);
    assert_eq!(page.texts(".source [aria-selected=true].hot").len(), 1);
    page.press(&["Tab", "Enter"]);
    assert_eq!([page.text("header [aria-current=page]"), page.text(".summary b")], ["Pipeline", "lowered"]);
    page.press(&["]", "]", "["]);
    assert_eq!(page.each(".stages button", "it.ariaCurrent")[1], "true");
    page.press(&["Escape", "ArrowDown"]);
    assert_eq!(page.texts(".code [aria-selected=true]").len(), 1);
    page.press(&["?"]);
    assert!(page.sees("dialog h2"));
}

/// Text meets the contrast that WCAG AA asks for, in every view and both themes.
fn themes(page: &mut Browser) {
    let faint = "{
        const channels = colour => colour.match(/[\\d.]+/g).map(Number);
        const linear = it => it < 10.3 ? it / 3294 : ((it / 255 + 0.055) / 1.055) ** 2.4;
        const light = colour => [0.2126, 0.7152, 0.0722].reduce((sum, w, i) => sum + w * linear(channels(colour)[i]), 0.05);
        const behind = it => (colour => channels(colour)[3] === 0 ? behind(it.parentElement) : colour)(getComputedStyle(it).backgroundColor);
        const hasText = it => it instanceof HTMLElement && it.offsetParent && [...it.childNodes].some(it => it.data?.trim());
        const contrast = it => Math.abs(Math.log(light(getComputedStyle(it).color) / light(behind(it))));
        [...document.querySelectorAll('body *')].filter(it => hasText(it) && contrast(it) < Math.log(4.5)).map(it => it.outerHTML)
    }";
    let mut backgrounds = Vec::new();
    for _ in 0..2 {
        for view in ["overview", "source?line=29", "decisions", "frames", "changes", "pipeline?stage=inline&line=29"] {
            page.go(view);
            assert_eq!(page.eval(faint), json!([]), "{view}");
        }
        backgrounds.push(page.eval("getComputedStyle(document.body).backgroundColor"));
        page.click("header button", "Theme");
    }
    assert_ne!(backgrounds[0], backgrounds[1]);
}

/// Or the other checks could never fail on one.
fn the_browser_reports_complaints(page: &mut Browser) {
    for (script, method) in [
        ("console.error('x')", "Runtime.consoleAPICalled"),
        ("setTimeout(() => missing)", "Runtime.exceptionThrown"),
        ("new Image().src = 'absent.png'", "Network.requestWillBeSent"),
    ] {
        let expression = format!("{script}; new Promise(done => setTimeout(done, 200))");
        page.send("Runtime.evaluate", json!({"expression": expression, "awaitPromise": true}));
        assert!(page.complaints.iter().any(|it| it["method"] == method), "{script}: {:?}", page.complaints);
    }
}

#[test]
fn odd_programs_and_profiles() {
    let folder = trained();
    let Some(mut page) = open(&folder) else { return };
    for check in [markup_stays_text, a_stale_profile, a_profile_with_too_few_samples, no_profile_and_no_code] {
        check(&folder, &mut page);
    }
}

fn markup_stays_text(folder: &Folder, page: &mut Browser) {
    let name = "<img src=x onerror=console.log(1)>&amp;.kel";
    let line = "println(\"</script><!--<script>console.log(2)</script> \\\"DATA\\\" /*SCRIPT*/ $& \u{2028}\"); // <b>";
    folder.write(name, format!("import \"std/sort\";\r\nfn main() {{\r\n{line}\r\n}}\r\n"));
    folder.kelvin(&format!("pgo '{name}' --no-compare -o odd --report")).ok();
    page.load(&folder.path("odd.html"));
    assert_eq!(page.text("h1"), format!("Kelvin {name}"));
    visit_every_view(page);
    assert_eq!(page.text("#source-2 .text"), line);
    assert!(page.texts(".code .string").iter().any(|text| text.contains("</script><!--<script>")));
    assert_eq!(page.each("img, script", "it.tagName"), json!(["SCRIPT", "SCRIPT"]));
    // The standard library's source is there too, though it is in no file.
    page.go("source?file=1&line=1");
    assert!(page.texts(".source .text").iter().any(|text| text.starts_with("pub fn sort")));
}

fn a_stale_profile(folder: &Folder, page: &mut Browser) {
    let edited = PROGRAM.replace("sum += weigh(i);", "sum += weigh(i) * 2;").replace("rare", "odd");
    folder.write("edited.kel", edited);
    folder.kelvin("report edited.kel --profile-use main.kprof").succeeds_saying("warning");
    page.load(&folder.path("edited.html"));
    assert_ne!(page.texts(".figure b")[0], "100%");
    let changes = page.each(".finding + .table tbody tr", "[...it.cells].slice(0, 3).map(it => it.textContent)");
    assert_eq!(changes, json!([["total", "edited", "inferred"], ["rare, now odd", "renamed", "kept"]]));
    visit_every_view(page);
}

fn a_profile_with_too_few_samples(folder: &Folder, page: &mut Browser) {
    folder.kelvin("run main.kel --profile-sample=sampled.kprof").ok();
    folder.kelvin("report main.kel --profile-use sampled.kprof -o sampled.html").ok();
    page.load(&folder.path("sampled.html"));
    assert_eq!(page.texts(".figure")[1], "1sampled run");
    assert!(page.texts(".finding")[0].contains("too few samples"));
    visit_every_view(page);
}

fn no_profile_and_no_code(folder: &Folder, page: &mut Browser) {
    folder.write("empty.kel", "");
    for args in ["main.kel -O0", "main.kel --disable split", "empty.kel"] {
        folder.kelvin(&format!("report {args} -o plain.html")).ok();
        page.load(&folder.path("plain.html"));
        assert!(page.text(".finding").contains("There is no profile"));
        visit_every_view(page);
        for wrong in ["source?file=9&line=-1", "source?line=999", "pipeline?function=%&stage=99&row=999&mode=x", "x"] {
            page.go(wrong);
            assert_eq!(page.texts("main > *").len(), 1);
        }
    }
}

/// 10,000 lines: many small functions, and one with hundreds of blocks.
fn large_program() -> String {
    let mut source = String::new();
    for n in 0..250 {
        let remarks = "    // It takes little time to compile a comment, and as long to draw it.\n".repeat(35);
        _ = writeln!(source, "fn step{n}(x: int) -> int {{\n{remarks}    return x * 3 + {n};\n}}\n");
    }
    source += "fn main() {\n    var x = args().len();\n";
    (0..250).for_each(|n| _ = writeln!(source, "    if x % 7 != 3 {{ x = step{n}(x); println(x); }}"));
    source + "}\n"
}

#[test]
fn a_large_program_draws_only_what_is_near() {
    let folder = Folder::with(&large_program());
    folder.kelvin("run main.kel --interpret -O0 --profile-generate=main.kprof").ok();
    folder.kelvin("report main.kel -O1 --profile-use main.kprof").ok();
    let Some(mut page) = open(&folder) else { return };
    for view in VIEWS {
        page.click("header a", view);
        assert!(page.eval("document.querySelectorAll('*').length").as_u64() < Some(8000), "{view}");
    }
    page.press(&["2", "End"]);
    assert!(page.text(PICKED_LINE) == "10003" && page.sees(PICKED_LINE));
    assert_eq!(page.eval("document.body.textContent.includes('fn step125(')"), true, "the browser can search it");

    page.go("pipeline?function=main&stage=last&mode=graph&line=9900");
    assert!(page.sees(PICKED_LINE) && page.sees(".code .lit"));
    assert_eq!(page.texts(".node").len(), 40);
    page.eval("document.querySelector('.flow select').focus()");
    page.press(&["End"]);
    assert_eq!(page.texts(".node").len(), 160);
    assert_nothing_overlaps(&mut page);
}
