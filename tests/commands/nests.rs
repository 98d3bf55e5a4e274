//! One guard for the bounds checks of a whole nest of loops.

use crate::common::Folder;

const NESTS: &str = "
    @noinline fn flat(cells: [int], height: int, width: int) -> int {
        var sum = 0;
        for y in 0..height { for x in 0..width { sum = sum * 3 + cells[y * width + x]; } }
        return sum;
    }
    @noinline fn columns(rows: [[int]], height: int, width: int) -> int {
        var sum = 0;
        for x in 0..width { for y in 0..height { sum = sum * 3 + rows[y][x]; } }
        return sum;
    }
    fn main() {
        let (cells, last_row) = (parse_int(args()[0])!, parse_int(args()[1])!);
        let (height, width) = (38 + args().len(), 1 + args().len());
        let rows = [[1; width]; height];
        rows[height - 1] = [2; last_row];
        println(flat([1; cells], height, width) % 1000);
        println(columns(rows, height, width) % 1000);
    }";

#[test]
fn the_checks_of_short_inner_loops_go() {
    let folder = Folder::with(NESTS);
    folder.train("main.kprof", "120 3");
    let verdicts = |flags: &str| {
        folder.kelvin(&format!("explain main.kel --profile-use main.kprof --disable version {flags}")).ok().stdout
    };
    assert_eq!(verdicts("--pass unroll").matches("one guard for its whole nest").count(), 2);
    let kept = |flags| ["flat", "columns"].map(|name| verdicts(flags).matches(&format!("kept in `{name}`")).count());
    assert_eq!((kept("--pass bounds"), kept("--pass bounds --disable nest")), ([0, 0], [1, 1]));
}

#[test]
fn a_nest_that_goes_out_of_bounds_panics_where_it_would_have() {
    let folder = Folder::with(NESTS);
    folder.train("main.kprof", "120 3");
    for (arguments, panic) in [("120 3", ""), ("119 3", "index is 119"), ("120 2", "index is 2"), ("0 3", "index is 0")]
    {
        let [plain, guarded] = ["-O0", "--profile-use main.kprof"]
            .map(|flags| folder.kelvin(&format!("run main.kel {flags} -- {arguments}")));
        assert!(plain.stderr.contains(panic) && plain.stderr.is_empty() == panic.is_empty(), "{}", plain.stderr);
        assert_eq!((plain.stdout, plain.stderr), (guarded.stdout, guarded.stderr));
    }
}
