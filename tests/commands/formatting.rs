//! `kelvin fmt` as a command. The style has its tests in `src/format`.

use crate::common::{Folder, KELVIN, Ran, in_repository};

const LOOSE: &str = "fn main( ){println( 1 ) ;} // é\r\n";
const TIDY: &str = "fn main() { println(1); } // é\n";

#[test]
fn files_are_checked_or_rewritten_and_a_broken_one_is_left_alone() {
    let folder = Folder::with(LOOSE);
    for (name, text) in
        [("a/broken.kel", "fn  main( {"), ("a/tidy.kel", TIDY), ("b/loose.kel", LOOSE), (".git/x.kel", LOOSE)]
    {
        folder.write(name, text);
    }
    assert_eq!(folder.kelvin("fmt . --check").fails(1, "broken.kel:1:").stdout, "./b/loose.kel\n./main.kel\n");
    assert_eq!(folder.read("main.kel"), LOOSE.as_bytes());
    folder.kelvin("fmt . none.kel").fails(1, "cannot read `none.kel`");
    let texts = ["a/broken.kel", "b/loose.kel", "main.kel", ".git/x.kel"]
        .map(|name| String::from_utf8(folder.read(name)).unwrap());
    assert_eq!(texts, ["fn  main( {", TIDY, TIDY, LOOSE]);
    assert_eq!(folder.kelvin("fmt --check main.kel b").ok().stdout, "");
}

#[test]
fn a_script_keeps_its_mode_and_its_links() {
    let folder = Folder::with(LOOSE);
    let line =
        "chmod 750 main.kel && ln main.kel hard && ln -s main.kel soft.kel && kelvin fmt soft.kel && test -L soft.kel";
    assert_eq!(folder.shell(&format!("{line} && stat -c %a main.kel && cat hard")).ok().stdout, format!("750\n{TIDY}"));
}

#[test]
fn standard_input_goes_to_standard_output() {
    let folder = Folder::with(LOOSE);
    assert_eq!(folder.shell("kelvin fmt - < main.kel | kelvin fmt -").ok().stdout, TIDY);
    assert_eq!(folder.read("main.kel"), LOOSE.as_bytes());
}

#[test]
fn formatting_keeps_a_profile() {
    let folder = Folder::with("fn main(){var n=0;for i in 0..9000{if i%3==0{n+=max(i,1,);}}println(n);}");
    folder.train("own.kprof", "");
    folder.kelvin("fmt main.kel").ok();
    assert_eq!(folder.kelvin("run main.kel --profile-use own.kprof --strict-profile").ok().stderr, "");
}

/// The benchmarks stay as they were when they were measured.
#[test]
fn the_library_and_the_samples_are_formatted() {
    let is_benchmarks = |path: &std::path::PathBuf| {
        path.read_dir().into_iter().flatten().any(|it| it.unwrap().path().join("bench.toml").exists())
    };
    let samples = in_repository("samples").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let paths = samples.filter(|path| path.extension().map_or(!is_benchmarks(path), |ending| ending == "kel"));
    let ran =
        Ran::of(Folder::new().command(KELVIN).args(["fmt", "--check"]).arg(in_repository("runtime/std")).args(paths));
    assert_eq!((ran.status, &*ran.stdout), (0, ""), "{}", ran.stderr);
}
