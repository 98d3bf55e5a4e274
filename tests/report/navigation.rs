//! Finding one's way in the page of a program of two files, and back.

use serde_json::json;

use crate::browser::Browser;
use crate::common::Folder;
use crate::views::{PICKED_LINE, open};

const HELPER: &str = "pub fn scaled(x: int) -> int {\n    return x * 12345;\n}\n";

fn program() -> String {
    let steps = (0..40).map(|n| format!("@noinline fn step{n}(x: int) -> int {{\n    return scaled(x) + {n};\n}}\n"));
    let calls = (0..40).map(|n| format!("        x = step{n}(x) & 255;\n"));
    let main = format!("fn main() {{\n    var x = 1;\n    for _ in 0..100 {{\n{}", calls.collect::<String>());
    format!("import \"helper.kel\";\n{}{main}    }}\n    println(x);\n}}\n", steps.collect::<String>())
}

#[test]
fn a_program_of_two_files() {
    let folder = Folder::with(&program());
    folder.write("helper.kel", HELPER);
    folder.kelvin("pgo main.kel --no-compare --report").ok();
    let Some(mut page) = open(&folder) else { return };
    let explained = folder.kelvin("explain main.kel --profile-use main.kprof --json").ok().json_lines();
    searching_by_file(&mut page, explained.iter().filter(|it| it["file"] == "helper.kel").count());
    for check in [finding, a_missing_function, another_file, keeping_the_place, a_phone] {
        page.load(&folder.path("main.html"));
        check(&mut page);
    }

    folder.kelvin("report main.kel -o plain.html").ok();
    page.load(&folder.path("plain.html"));
    page.go("source");
    let counts = page.texts(".source .count[title]");
    assert!(counts.len() > 80 && counts.iter().all(|count| count.starts_with('≈')), "{counts:?}");
    assert!(!page.texts("header a").contains(&"Changes".into()));
}

fn searching_by_file(page: &mut Browser, in_helper: usize) {
    for filter in ["search=helper.kel", "file=1"] {
        page.go(&format!("decisions?{filter}"));
        assert!(in_helper > 0 && page.texts("tbody tr").len() == in_helper, "{filter}");
    }
    page.press(&["/", "Escape", "1"]);
    assert_eq!(page.text("header [aria-current=page]"), "Overview");
}

fn finding(page: &mut Browser) {
    page.press(&["f", "p", "3"]);
    assert_eq!(page.text(".finder p"), "11 functions");
    page.press(&["Escape", "2", "/", "a", "l", "e", "Enter"]);
    assert_eq!([page.text("#source-0 .text"), page.text(PICKED_LINE)], [HELPER.lines().next().unwrap(), "1"]);
    page.go("pipeline?function=step1&stage=inline&mode=code");
    page.press(&["f", "p", "2", "5", "Enter"]);
    assert_eq!([page.text(".summary b"), page.text("[aria-pressed=true]")], ["inline", "Code"]);
    assert!(page.texts(".code .text")[0].contains("step25("));
}

fn a_missing_function(page: &mut Browser) {
    for view in ["frames", "pipeline"] {
        page.go(&format!("{view}?function=nosuch"));
        assert_eq!(page.text(".card .about code"), "nosuch");
    }
    assert!(page.texts(".code").is_empty());
    page.go("pipeline?function=step1");
    assert!(page.sees(".code .row"));
}

fn another_file(page: &mut Browser) {
    page.go("pipeline?function=step30&stage=inline&mode=code");
    page.click(".code .row", "12345");
    assert_eq!(page.text(".caption .name"), "helper.kel");
    page.click(".caption button", "Back to main.kel:92");
    assert!(page.text(".caption .name") == "main.kel" && page.sees("#source-91"));
}

fn keeping_the_place(page: &mut Browser) {
    let place = "[document.querySelectorAll('tbody tr').length, document.querySelector('.scroller').scrollTop]";
    page.go("decisions");
    page.click(".more", "Show more");
    page.eval("document.querySelector('.scroller').scrollTop = 4800");
    let before = page.eval(place);
    assert!(before[0].as_u64() > Some(100) && before[1] == 4800, "{before}");
    page.click("header a", "Source");
    page.back();
    assert_eq!(page.eval(place), before);

    let background = "getComputedStyle(document.body).backgroundColor";
    let first = page.eval(background);
    page.click("header button", "Theme");
    page.reload();
    assert!(page.eval(place) == before && page.eval(background) != first);

    // The address lags, so this leaves before it has caught up.
    page.go("pipeline?function=step1");
    page.eval("dispatchEvent(new KeyboardEvent('keydown', {key: ']'})); document.querySelector('header a').click()");
    page.back();
    assert_eq!(page.each(".stages button", "it.ariaCurrent")[1], "true");
}

fn a_phone(page: &mut Browser) {
    page.call(
        "Emulation.setDeviceMetricsOverride",
        json!({"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": true}),
    );
    for (view, part) in [("decisions", "td.verdict"), ("changes", "main .card"), ("pipeline", ".listing")] {
        page.go(view);
        let fits = page.each(part, "(box => box.width > 330 && box.right <= 390)(it.getBoundingClientRect())");
        assert!(fits[0] == true && !fits.as_array().unwrap().contains(&json!(false)), "{view}");
    }
}

#[test]
fn every_view_of_a_program_that_came_as_ir_is_drawn() {
    let folder = Folder::with(crate::PROGRAM);
    folder.train("p.kprof", "");
    folder.kelvin("build main.kel -O0 --disable split --profile-use p.kprof --emit json -o whole.json").ok();
    folder.write("lost.json", String::from_utf8(folder.read("whole.json")).unwrap().replace("main.kel", "lost.kel"));
    folder.write("bare.kir", "kelvin-ir 1\nfn main() { return }");
    for (file, source) in [("whole.json", "coro digits"), ("lost.json", "was not found"), ("bare.kir", "has no source")]
    {
        folder.kelvin(&format!("report {file} -o main.html --plugin start=cat")).ok();
        let Some(mut page) = open(&folder) else { return };
        assert_eq!(page.text("main").contains("The counts came with the IR"), file != "bare.kir");
        for view in ["decisions", "frames", "pipeline", "source?file=0&line=29", "source?file=0&line=1"] {
            page.go(view);
        }
        assert!(page.text("main").contains(source), "{file}");
    }
}
