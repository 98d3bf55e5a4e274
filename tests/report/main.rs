//! `kelvin report`: the facts in the page, and the page itself as a person would use it.

#[path = "../common/mod.rs"]
mod common;

mod agreement;
mod browser;
mod changes;
mod facts;
mod navigation;
mod playground;
mod views;

use common::Folder;

/// `weigh` is inlined on line 29 alone. `session` holds the frames of the other two, if they are not fused.
const PROGRAM: &str = "\
coro digits(n: int) yields int {
    var rest = n;
    while rest > 0 { yield rest % 10; rest /= 10; }
}

coro pair(a: int, b: int) yields int {
    yield a;
    await digits(b);
    yield a + b;
}

coro session(rounds: int) yields int {
    for round in 0..rounds {
        if round % 2 == 0 { await digits(round); } else { await pair(round, rounds); }
    }
}

fn weigh(x: int) -> int {
    return x * 12345 + 1;
}

@noinline fn rare(x: int) -> int { return x - 7; }
fn double(x: int) -> int { return 2 * x; }
fn negate(x: int) -> int { return -x; }

@noinline fn total(steps: [fn(int) -> int]) -> int {
    var sum = 0;
    for i in 0..1000 {
        sum += weigh(i);
        if i % 4 == 0 {
            sum = rare(sum);
        }
        sum = steps[i / 900](sum);
        if i == -sum { println(\"never\"); }
    }
    return sum;
}

fn main() {
    var sum = total([double, negate]);
    for s in [session(100), session(50)] {
        for v in s { sum += v; }
    }
    println(sum);
}
";

/// A folder with [`PROGRAM`], its profile and `main.html`.
fn trained() -> Folder {
    let folder = Folder::with(PROGRAM);
    folder.kelvin("pgo main.kel --disable fuse --no-compare --report").ok();
    folder
}
