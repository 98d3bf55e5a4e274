//! The IR as text and as JSON, in the place of source.

use crate::common::{Folder, has_tools, in_repository};
use crate::{SQUARES, quoted};

const TRAINED: &str = include_str!("../fixtures/trained.kel");
const UNTOUCHED: &str = "-O0 --disable split,chunk,prune";

fn trained() -> Folder {
    let folder = Folder::with(TRAINED);
    folder.train("p.kprof", "");
    for (form, file) in [("ir", "a.kir"), ("json", "a.json")] {
        folder.kelvin(&format!("build main.kel {UNTOUCHED} --profile-use p.kprof --emit {form} -o {file}")).ok();
    }
    folder
}

#[test]
fn each_form_turns_into_the_other() {
    let folder = trained();
    for file in ["a.kir", "a.json"] {
        assert_eq!(folder.kelvin(&format!("opt {file}")).ok().stdout, folder.text("a.kir"));
        assert_eq!(folder.shell(&format!("kelvin opt - --emit json < {file}")).ok().stdout, folder.text("a.json"));
    }
    folder.kelvin("opt a.kir --emit json --decisions").fails(2, "JSON cannot have");
}

#[test]
fn both_forms_carry_the_whole_profile() {
    let folder = trained();
    let direct = folder.kelvin("build main.kel --profile-use p.kprof --emit ir").ok().stdout;
    let verdicts = folder.kelvin("explain main.kel --profile-use p.kprof").ok().stdout;
    for decided in ["`negate` promoted in `main`", "`apply` copied for this caller"] {
        assert!(verdicts.contains(decided), "{verdicts}");
    }
    for file in ["a.kir", "a.json"] {
        assert_eq!(folder.kelvin(&format!("build {file} --emit ir")).ok().stdout, direct);
        assert_eq!(folder.shell(&format!("kelvin explain - < {file}")).ok().stdout, verdicts);
        let promoted = folder.kelvin(&format!("opt {file} --passes promote --decisions")).ok().stdout;
        assert!(promoted.contains("; promote: negate.value in main promoted: it takes 99%"), "{promoted}");
    }
}

#[test]
fn contexts_of_code_that_has_changed_are_dropped() {
    let folder = trained();
    assert!(folder.text("a.kir").contains("context apply from main"));
    let cleaned = folder.kelvin("opt a.json --passes fold,cfg,dce").ok().stdout;
    assert!(!cleaned.contains("context apply") && cleaned.contains("@targets("), "{cleaned}");
    let expected = folder.kelvin("run main.kel --interpret").ok().stdout;
    for (from, to) in [(" call 0 ", " call 7 "), ("main block ", "main block 42949672"), ("arcs(", "arcs(1, ")] {
        folder.write("b.kir", folder.text("a.kir").replace(from, to));
        assert_eq!(folder.kelvin("run b.kir --interpret --verify").ok().stdout, expected);
    }
}

#[test]
fn every_command_reads_standard_input() {
    let folder = Folder::with(SQUARES);
    for form in ["ir", "json"] {
        let piped =
            |command: &str| folder.shell(&format!("kelvin build main.kel -O1 --emit {form} | kelvin {command}")).ok();
        assert_eq!(piped("run - -- 10").stdout, "120\n");
        assert_eq!(piped("opt - --passes pipeline --run -- 10").stdout, "120\n");
        assert_eq!(piped("build - && ./program 10").stdout, "120\n");
        assert!(piped("report - -o -").stdout.contains("sum += square(i);"));
    }
    assert_eq!(folder.shell("kelvin run - -- 10 < main.kel").ok().stdout, "120\n");
    folder.shell("kelvin build - --emit json -o main.kel < main.kel").fails(2, "is an input of this build");
    assert_eq!(folder.text("main.kel"), SQUARES);
}

#[test]
fn json_as_other_tools_save_it_is_read_and_a_fault_has_its_place() {
    let folder = Folder::with(SQUARES);
    let json = folder.kelvin("build main.kel --emit json").ok().stdout;
    folder.write("saved.txt", format!("\u{feff}\r\n{}", json.replace('\n', "\r\n")));
    assert_eq!(folder.kelvin("run saved.txt --interpret -- 10").ok().stdout, "120\n");
    folder.write("cut.json", &json[..json.find("\"functions\"").unwrap()]);
    folder
        .kelvin("run cut.json")
        .fails(1, "`cut.json` is not valid IR: it is not JSON: EOF while parsing a value at line");
    folder.write("list.json", "[]");
    folder.kelvin("opt list.json").fails(1, "`list.json` is not valid IR");
}

#[test]
fn a_report_of_ir_holds_no_file_but_kelvin_source() {
    let folder = Folder::new();
    folder.write("notes.txt", "private words");
    folder.write("a.kir", "kelvin-ir 1\nfn main() @notes.txt:1:1 { return @link.kel:1:1 }");
    let page = folder
        .shell("ln -s notes.txt link.kel && kelvin report a.kir -o -")
        .succeeds_saying("`notes.txt` or `link.kel`");
    assert!(!page.stdout.contains("private words"));
}

#[test]
fn the_schema_accepts_what_is_written_and_refuses_a_slip() {
    if !has_tools(&["jsonschema"], "checking the IR's schema") {
        return;
    }
    let folder = trained();
    let program = quoted(&in_repository("samples/sensors.kel"));
    folder.kelvin(&format!("build {program} --emit json -o b.json")).ok();
    folder.write("slip.json", folder.text("a.json").replacen("\"callee\"", "\"calee\"", 1));
    let [schema, fixture] =
        ["docs/ir.schema.json", "tests/fixtures/ir-v1.json"].map(|path| quoted(&in_repository(path)));
    folder.shell(&format!("jsonschema -i a.json -i b.json -i {fixture} {schema}")).ok();
    folder.shell(&format!("jsonschema -i slip.json {schema}")).fails(1, "'calee' was unexpected");
}
