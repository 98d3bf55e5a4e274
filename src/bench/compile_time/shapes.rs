//! Large programs of regular shapes, each with the number that it must print.

pub struct Shape {
    pub name: &'static str,
    /// The size at which it is measured.
    pub size: usize,
    pub generate: fn(usize) -> Generated,
}

#[derive(Default)]
pub struct Generated {
    pub main: String,
    /// The names and contents of the files that it imports.
    pub others: Vec<(String, String)>,
    /// The same program in C++.
    pub twin: Option<String>,
    pub prints: i64,
}

pub const BRANCHES: Shape = Shape { name: "branches", size: 100_000, generate: |n| tests_in_coroutine(n, false) };
pub const SUSPENDS: Shape = Shape { name: "suspends", size: 100_000, generate: |n| tests_in_coroutine(n, true) };
pub const FUNCTIONS: Shape = Shape { name: "functions", size: 20_000, generate: functions };
/// Inlining has a budget, so only a small one has all of its calls inlined.
pub const INLINED: Shape = Shape { name: "inlined", size: 20_000, generate: inlined };

pub const SHAPES: [Shape; 14] = [
    BRANCHES,
    Shape { name: "locals", size: 100_000, generate: locals },
    SUSPENDS,
    FUNCTIONS,
    INLINED,
    Shape { name: "variables", size: 30_000, generate: variables },
    Shape { name: "loops", size: 10_000, generate: loops },
    Shape { name: "nests", size: 900, generate: nest },
    Shape { name: "match", size: 50_000, generate: huge_match },
    Shape { name: "calls", size: 20_000, generate: call_chain },
    Shape { name: "fields", size: 10_000, generate: fields },
    Shape { name: "awaits", size: 5000, generate: await_chain },
    Shape { name: "templates", size: 10_000, generate: templates },
    Shape { name: "files", size: 10_000, generate: files },
];

const JOB: &str = "\
#include <coroutine>
#include <cstdio>
#include <vector>
struct Job {
  struct promise_type {
    Job get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() noexcept { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() noexcept {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<promise_type> handle;
};
";

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

fn sum(count: usize, term: impl Fn(i64) -> i64) -> i64 {
    (0..count as i64).map(term).sum()
}

/// In it `x` is 1, which the optimizer cannot know.
fn main_of(body: &str) -> String {
    format!("fn main() {{\nlet x = args().len() + 1;\n{body}}}\n")
}

/// A coroutine that counts in `hits` the elements of `a` that are not 0, and a `main` that runs it.
fn counting(n: usize, body: &str) -> Generated {
    let main = format!(
        "coro big(a: [int]) {{\nvar hits = 0;\n{body}println(hits);\n}}\nfn main() {{\nlet a = [0; {n}];\n\
         for i in 0..{n} {{ a[i] = (i + args().len()) % 3; }}\nfor _ in big(a) {{}}\n}}\n"
    );
    Generated { main, prints: sum(n, |i| i64::from(i % 3 != 0)), ..Generated::default() }
}

/// One coroutine with `n` tests, and with a suspend after each or after none.
fn tests_in_coroutine(n: usize, suspends: bool) -> Generated {
    let (ours, theirs) = if suspends { (" yield;", " co_await std::suspend_always{};") } else { ("", "") };
    let twin = format!(
        "{JOB}Job big(std::vector<long>& a) {{\nlong hits = 0;\n{}std::printf(\"%ld\\n\", hits);\nco_return;\n}}\n\
         int main(int argc, char**) {{\nstd::vector<long> a({n});\n\
         for (long i = 0; i < {n}; i++) a[i] = (i + argc - 1) % 3;\n\
         for (auto job = big(a); !job.handle.done();) job.handle.resume();\n}}\n",
        lines(n, |i| format!("if (a[{i}]) hits++;{theirs}"))
    );
    Generated { twin: Some(twin), ..counting(n, &lines(n, |i| format!("if a[{i}] != 0 {{ hits += 1; }}{ours}"))) }
}

/// One coroutine with `n` locals, a suspend, and then a test of each.
fn locals(n: usize) -> Generated {
    let tests = lines(n, |i| format!("if c{i} != 0 {{ hits += 1; }}"));
    counting(n, &(lines(n, |i| format!("let c{i} = a[{i}];")) + "yield;\n" + &tests))
}

/// One coroutine with `n` calls that branch. Inlining them leaves its blocks far from the order in which they run.
fn inlined(n: usize) -> Generated {
    let generated = counting(n, &lines(n, |i| format!("hits += test(a[{i}]);")));
    let test = "@inline fn test(x: int) -> int { if x < 0 { println(x); } return min(x, 1); }\n";
    Generated { main: generated.main + test, ..generated }
}

/// Function `i` has a loop and a branch, and calls `2i + 1` and `2i + 2`.
fn functions(n: usize) -> Generated {
    let parts = |i: usize| {
        let calls: String = (2 * i + 1..n.min(2 * i + 3)).map(|callee| format!(" + f{callee}(s % 97)")).collect();
        let arms = format!("{{ s = (s * {} + k) % 1000003; }} else {{ s += {}; }}", i % 89 + 3, i % 7 + 1);
        (i, format!("{arms}\n}}\nreturn (s{calls}) % 1000003;\n}}"))
    };
    let ours = lines(n, |line| {
        let (i, end) = parts(n - 1 - line);
        format!("fn f{i}(x: int) -> int {{\nvar s = x + {i};\nfor k in 0..x % 5 {{\nif (s + k) % 3 == 0 {end}")
    });
    let theirs = lines(n, |line| {
        let (i, end) = parts(n - 1 - line);
        format!(
            "long f{i}(long x) {{\nlong s = x + {i};\nfor (long k = 0; k < x % 5; k++) {{\nif ((s + k) % 3 == 0) {end}"
        )
    });
    fn result(i: i64, x: i64, n: i64) -> i64 {
        let step = |s, k| if (s + k) % 3 == 0 { (s * (i % 89 + 3) + k) % 1_000_003 } else { s + i % 7 + 1 };
        let s = (0..x % 5).fold(x + i, step);
        (s + (2 * i + 1..n.min(2 * i + 3)).map(|callee| result(callee, s % 97, n)).sum::<i64>()) % 1_000_003
    }
    let twin_main = "int main(int argc, char**) { std::printf(\"%ld\\n\", f0(argc + 2)); }\n";
    Generated {
        main: ours + "fn main() { println(f0(args().len() + 3)); }\n",
        others: Vec::new(),
        twin: Some(format!("#include <cstdio>\n{theirs}{twin_main}")),
        prints: result(0, 3, n as i64),
    }
}

fn plain(main: String, prints: i64) -> Generated {
    Generated { main, prints, ..Generated::default() }
}

/// One plain function with `n` variables that are all alive across `n` branches.
fn variables(n: usize) -> Generated {
    let body = lines(n, |i| format!("var v{i} = x * {i};"))
        + &lines(n, |i| format!("if v{i} & 1 == 0 {{ v{i} = v{i} / (x + 1); }}"))
        + "var total = 0;\n"
        + &lines(n, |i| format!("total += v{i};"));
    plain(main_of(&(body + "println(total);\n")), sum(n, |i| if i % 2 == 0 { i / 2 } else { i }))
}

/// One plain function with `n` loops over an array, one after another.
fn loops(n: usize) -> Generated {
    let body = lines(n, |i| format!("for i in 0..a.len() {{ total += a[i] ^ {i}; }}"));
    plain(main_of(&format!("let a = [x; x + 2];\nvar total = 0;\n{body}println(total);\n")), sum(n, |i| 3 * (1 ^ i)))
}

/// `n` loops, each inside the last. Each indexes an array by its own variable and that of the loop round it.
fn nest(n: usize) -> Generated {
    let heads = lines(n, |i| format!("for i{} in 0..x {{ total += a[i{i} * x + i{}] ^ {i};", i + 1, i + 1));
    let body = format!("let a = [x; x + 2];\nvar total = 0;\nlet i0 = x;\n{heads}{}\nprintln(total);\n", "}".repeat(n));
    plain(main_of(&body), sum(n, |i| 1 ^ i))
}

/// A loop round one `match` of `n` arms.
fn huge_match(n: usize) -> Generated {
    let arms = lines(n, |i| format!("{i} => total += x * {i} + k;"));
    let body =
        format!("var total = 0;\nfor k in 0..{n} {{\nmatch k * x {{\n{arms}_ => {{}}\n}}\n}}\nprintln(total);\n");
    plain(main_of(&body), sum(n, |i| 2 * i))
}

/// `n` functions, each of which calls the next.
fn call_chain(n: usize) -> Generated {
    let chain = lines(n, |i| format!("fn f{i}(x: int) -> int {{ return f{}(x) + (x ^ {i}); }}", i + 1));
    plain(format!("{chain}fn f{n}(x: int) -> int {{ return 0; }}\n{}", main_of("println(f0(x));\n")), sum(n, |i| 1 ^ i))
}

/// A struct of `n` fields that are all known across `n` calls. Each callee writes one field, and may call the next.
fn fields(n: usize) -> Generated {
    let callees = lines(n, |i| {
        format!("@noinline fn bump{i}(s: S) {{ s.f{i} += 1; if s.f{i} < 0 {{ bump{}(s); println({i}); }} }}", i + 1)
    });
    let items = format!("struct S {{\n{}}}\n{callees}fn bump{n}(s: S) {{}}\n", lines(n, |i| format!("f{i}: int,")));
    let body = format!(
        "let s = S(\n{});\n{}var total = 0;\n{}println(total);\n",
        lines(n, |i| format!("f{i}: x ^ {i},")),
        lines(n, |i| format!("bump{i}(s);")),
        lines(n, |i| format!("total += s.f{i};"))
    );
    plain(items + &main_of(&body), sum(n, |i| (1 ^ i) + 1))
}

/// `n` coroutines, each of which awaits the next.
fn await_chain(n: usize) -> Generated {
    let chain = lines(n, |i| format!("coro c{i}(x: int) yields int {{ yield x ^ {i}; await c{}(x); }}", i + 1));
    let main = main_of("var total = 0;\nfor v in c0(x) { total += v; }\nprintln(total);\n");
    plain(format!("{chain}coro c{n}(x: int) yields int {{}}\n{main}"), sum(n, |i| 1 ^ i))
}

/// `n` structs, and for each an instance of a generic struct and of two generic functions.
fn templates(n: usize) -> Generated {
    let generic = "struct Box[T] { item: T }\nfn boxed[T](item: T) -> Box[T] { return Box(item: item); }\n\
                   fn opened[T](box: Box[T]) -> int { return box.item.n; }\n";
    let structs = lines(n, |i| format!("struct S{i} {{ n: int }}"));
    let uses = lines(n, |i| format!("total += opened(boxed(S{i}(n: x ^ {i})));"));
    plain(
        generic.to_owned() + &structs + &main_of(&format!("var total = 0;\n{uses}println(total);\n")),
        sum(n, |i| 1 ^ i),
    )
}

/// `n` files with a function each, all imported by the root.
fn files(n: usize) -> Generated {
    let file = |i| (format!("m{i}.kel"), format!("pub fn f{i}(x: int) -> int {{ return x ^ {i}; }}\n"));
    let imports = lines(n, |i| format!("import \"m{i}.kel\";"));
    let body = format!("var total = 0;\n{}println(total);\n", lines(n, |i| format!("total += f{i}(x);")));
    Generated { others: (0..n).map(file).collect(), ..plain(imports + &main_of(&body), sum(n, |i| 1 ^ i)) }
}
