//! No form of the language costs more at `-O2` than its spelling by hand, in instructions or in allocations.

use crate::common::Folder;

const SHAPES: &str = "
enum Shape { Dot, Circle(int), Square(int), Pair(Shape, Shape) }
fn shape(i: int) -> Shape {
    if i % 5 == 0 { return Shape.Dot; }
    if i % 5 == 1 { return Shape.Circle(i % 7); }
    if i % 5 == 2 { return Shape.Square(i % 3); }
    return Shape.Pair(shape(i / 5), shape(i / 3));
}
fn input(i: int) -> (Shape, Shape) { return (shape(i), shape(i / 2)); }";
const NUMBERS: &str = "fn input(i: int) -> (int, int) { return (i % 13, i % 7); }";
const TEXTS: &str =
    "fn input(i: int) -> (str, str) { return (str(i % 13), if i % 4 == 0 { \"x\" } else { str(i % 3) }); }";

/// Each text defines `work`, for the two values that `input` gives.
#[track_caller]
fn assert_as_cheap(common: &str, form: &str, by_hand: &str) {
    let [form, by_hand] = [form, by_hand].map(|work| {
        let main = "fn main() {
            var sum = 0;
            for i in 0..400 { let (a, b) = input(i + args().len()); sum = sum * 3 + work(a, b); }
            println(sum);
        }";
        let folder = Folder::with(&format!("{common}\n@noinline {work}\n{main}"));
        let ran = folder.kelvin("run main.kel --interpret --count --alloc-stats").ok();
        ([ran.figure("instructions"), ran.figure("allocations")], ran.stdout)
    });
    assert_eq!(form.1, by_hand.1);
    assert!(form.0[0] <= by_hand.0[0] && form.0[1] <= by_hand.0[1], "{:?} against {:?}", form.0, by_hand.0);
}

#[test]
fn nested_patterns_and_guards() {
    assert_as_cheap(
        SHAPES,
        "fn work(s: Shape, t: Shape) -> int {
            return match s {
                Shape.Circle(r) if r > 2 => r * r,
                Shape.Pair(Shape.Dot, Shape.Circle(r)) => r,
                Shape.Pair(Shape.Square(0), _) => 5,
                _ => 1,
            };
        }",
        "fn work(s: Shape, t: Shape) -> int {
            match s {
                Shape.Circle(r) => if r > 2 { return r * r; }
                Shape.Pair(a, b) => match a {
                    Shape.Dot => if let Shape.Circle(r) = b { return r; }
                    Shape.Square(side) => if side == 0 { return 5; }
                    _ => {}
                }
                _ => {}
            }
            return 1;
        }",
    );
}

#[test]
fn alternatives_that_bind() {
    assert_as_cheap(
        SHAPES,
        "fn work(s: Shape, t: Shape) -> int { return match s { Shape.Circle(n) | Shape.Square(n) => n * 7, _ => 1 }; }",
        "fn work(s: Shape, t: Shape) -> int {
            var n = 0;
            match s { Shape.Circle(r) => n = r; Shape.Square(side) => n = side; _ => return 1; }
            return n * 7;
        }",
    );
}

#[test]
fn a_match_of_a_pair_and_if_let() {
    assert_as_cheap(
        SHAPES,
        "fn work(s: Shape, t: Shape) -> int {
            let first = match (s, t) { (Shape.Dot, Shape.Dot) => 1, (Shape.Dot, _) => 2, (_, Shape.Circle(r)) => r, _ => 4 };
            return if let Shape.Square(side) = t { first + side } else { first };
        }",
        "fn work(s: Shape, t: Shape) -> int {
            var first = 4;
            if let Shape.Dot = s { if let Shape.Dot = t { first = 1; } else { first = 2; } }
            else if let Shape.Circle(r) = t { first = r; }
            if let Shape.Square(side) = t { return first + side; }
            return first;
        }",
    );
}

#[test]
fn equality_of_enums() {
    assert_as_cheap(
        SHAPES,
        "fn work(s: Shape, t: Shape) -> int { return int(s == t) + int(s != Shape.Dot); }",
        "fn work(s: Shape, t: Shape) -> int { if let Shape.Dot = s { return int(same(s, t)); } return int(same(s, t)) + 1; }
        fn same(s: Shape, t: Shape) -> bool {
            match s {
                Shape.Dot => if let Shape.Dot = t { return true; }
                Shape.Circle(a) => if let Shape.Circle(b) = t { return a == b; }
                Shape.Square(a) => if let Shape.Square(b) = t { return a == b; }
                Shape.Pair(a, b) => if let Shape.Pair(c, d) = t { return same(a, c) && same(b, d); }
            }
            return false;
        }",
    );
}

#[test]
fn the_order_of_tuples() {
    assert_as_cheap(
        NUMBERS,
        "fn work(a: int, b: int) -> int { return int((a / 2, b) < (b, a)); }",
        "fn work(a: int, b: int) -> int { return int(if a / 2 != b { a / 2 < b } else { b < a }); }",
    );
}

#[test]
fn passing_up_nil_and_errors() {
    assert_as_cheap(
        &format!("{TEXTS} fn work(a: str, b: str) -> int {{ return total(a, b) ?? 9; }}"),
        "fn total(a: str, b: str) -> int? { return parse_int(a)? + parse_int(b)?; }",
        "fn total(a: str, b: str) -> int? {
            let x = parse_int(a) else { return nil; };
            let y = parse_int(b) else { return nil; };
            return x + y;
        }",
    );
    let checked = "import \"std/result\";
        @noinline fn checked(n: int) -> Result[int, str] { if n == 3 { return Result.Err(\"three\"); } return Result.Ok(n); }
        fn work(a: int, b: int) -> int { return total(a, b).ok() ?? 9; }";
    assert_as_cheap(
        &format!("{NUMBERS} {checked}"),
        "fn total(a: int, b: int) -> Result[int, str] { return Result.Ok(checked(a)? + checked(b)?); }",
        "fn total(a: int, b: int) -> Result[int, str] {
            match checked(a) {
                Result.Err(why) => return Result.Err(why);
                Result.Ok(x) => match checked(b) { Result.Err(why) => return Result.Err(why); Result.Ok(y) => return Result.Ok(x + y); }
            }
        }",
    );
}

#[test]
fn never_and_assertions() {
    assert_as_cheap(
        NUMBERS,
        "fn work(a: int, b: int) -> int { assert(a < 99, \"a is \", a); assert_eq(b / 9, 0); return if a >= 0 { a + b } else { fail(a) }; }
        fn fail(n: int) -> never { eprintln(n); exit(1); }",
        "fn work(a: int, b: int) -> int {
            if a >= 99 { panic(\"a is \", a); }
            if b / 9 != 0 { panic(b / 9, \" != 0\"); }
            if a >= 0 { return a + b; }
            eprintln(a);
            exit(1);
        }",
    );
}

#[test]
fn text() {
    assert_as_cheap(
        &format!("{TEXTS} struct Point {{ x: int, name: str }}"),
        "fn work(a: str, b: str) -> int { println(f\"{a} and {b}\"); println(Point(x: a.len(), name: b)); return f\"{a}-{b}\".len(); }",
        "fn work(a: str, b: str) -> int {
            println(a, \" and \", b);
            println(\"Point(x: \", a.len(), \", name: \", b, \")\");
            return str(a, \"-\", b).len();
        }",
    );
}

#[test]
fn adapters_of_arrays_and_closures_without_types() {
    assert_as_cheap(
        &format!("import \"std/iter\"; {NUMBERS} var all = [1, 2, 3, 4, 5];"),
        "fn work(a: int, b: int) -> int { return sum(map(all, fn(x) { return x * a + b; })); }",
        "fn work(a: int, b: int) -> int { return sum(map(each(all), fn(x: int) -> int { return x * a + b; })); }",
    );
}
