//! Random `match`es against a direct reading of their patterns.
//!
//! The campaign's reference is the IR as it was lowered, so it cannot tell whether that chooses the right arm. Here
//! each `match` is tried on every value of a small type, and the checker's verdict on its coverage is tested too.

use std::fmt::{self, Display};

use crate::random::Random;

#[derive(Clone, Copy)]
enum Type {
    Int,
    Bool,
    Str,
    Optional(&'static Type),
    Pair(&'static Type, &'static Type),
    /// `A`, `B(int)`, `C(bool, int?)` or `D(str, str)`, which is boxed.
    Enum,
}

const DECLARATION: &str = "enum E { A, B(int), C(bool, int?), D(str, str) }";
const PAYLOADS: [&[Type]; 4] = [&[], &[Type::Int], &[Type::Bool, Type::Optional(&Type::Int)], &[Type::Str, Type::Str]];
const TYPES: [Type; 4] = [
    Type::Enum,
    Type::Pair(&Type::Enum, &Type::Bool),
    Type::Pair(&Type::Optional(&Type::Enum), &Type::Int),
    Type::Pair(&Type::Pair(&Type::Str, &Type::Optional(&Type::Bool)), &Type::Pair(&Type::Int, &Type::Int)),
];

/// A value is a pattern made only of cases.
#[derive(Clone)]
enum Pattern {
    Any,
    /// The name `n`, for an `int`.
    Name,
    Case(Type, usize, Vec<Pattern>),
    Or(Vec<Pattern>),
}

impl Type {
    /// The parts of each case. No pattern names the last `int` or `str`, which stands for all the others.
    fn cases(self) -> Vec<Vec<Type>> {
        match self {
            Type::Int | Type::Str => vec![Vec::new(); 3],
            Type::Bool => vec![Vec::new(); 2],
            Type::Optional(inner) => vec![Vec::new(), vec![*inner]],
            Type::Pair(first, second) => vec![vec![*first, *second]],
            Type::Enum => PAYLOADS.map(Vec::from).into(),
        }
    }

    fn values(self) -> Vec<Pattern> {
        let of_case = |(case, parts): (usize, Vec<Type>)| {
            let lists = parts.into_iter().fold(vec![Vec::new()], |lists: Vec<Vec<Pattern>>, part| {
                lists.iter().flat_map(|list| part.values().into_iter().map(|it| [&list[..], &[it]].concat())).collect()
            });
            lists.into_iter().map(move |parts| Pattern::Case(self, case, parts))
        };
        self.cases().into_iter().enumerate().flat_map(of_case).collect()
    }

    /// One that binds `n` if `binds` is set and it finds a place, which clears that.
    fn pattern(self, random: &mut Random, binds: &mut bool) -> Pattern {
        if matches!(self, Type::Int) && std::mem::take(binds) {
            return Pattern::Name;
        }
        if random.percent(20) {
            let (mut first, mut second) = (*binds, *binds);
            let both = vec![self.pattern(random, &mut first), self.pattern(random, &mut second)];
            if first == second {
                *binds = first;
                return Pattern::Or(both);
            }
        }
        let cases = self.cases();
        let case = random.below(cases.len() - usize::from(matches!(self, Type::Int | Type::Str)));
        match random.percent(if cases.len() == 1 { 5 } else { 30 }) {
            true => Pattern::Any,
            false => Pattern::Case(self, case, cases[case].iter().map(|part| part.pattern(random, binds)).collect()),
        }
    }
}

impl Pattern {
    /// The value of `n`, or 0 if it binds nothing.
    fn fits(&self, value: &Pattern) -> Option<usize> {
        let Pattern::Case(_, case, parts) = value else { unreachable!("a value has only cases") };
        match self {
            Pattern::Any => Some(0),
            Pattern::Name => Some(*case),
            Pattern::Or(all) => all.iter().find_map(|it| it.fits(value)),
            Pattern::Case(_, own, _) if own != case => None,
            Pattern::Case(_, _, own) => own.iter().zip(parts).map(|(own, part)| own.fits(part)).sum(),
        }
    }

    fn fits_all(&self) -> bool {
        matches!(self, Pattern::Any) || matches!(self, Pattern::Or(all) if all.iter().any(Pattern::fits_all))
    }
}

impl Display for Pattern {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let list = |parts: &[Pattern], between| parts.iter().map(Pattern::to_string).collect::<Vec<_>>().join(between);
        match self {
            Pattern::Any => write!(out, "_"),
            Pattern::Name => write!(out, "n"),
            Pattern::Or(all) => write!(out, "{}", list(all, " | ")),
            Pattern::Case(Type::Int, case, _) => write!(out, "{case}"),
            Pattern::Case(Type::Bool, case, _) => write!(out, "{}", *case == 1),
            Pattern::Case(Type::Str, case, _) => write!(out, "{:?}", ["a", "b", ""][*case]),
            Pattern::Case(Type::Optional(_), 0, _) => write!(out, "nil"),
            Pattern::Case(Type::Optional(_), _, parts) if matches!(parts[0], Pattern::Case(..)) => {
                write!(out, "{}", parts[0])
            }
            Pattern::Case(Type::Optional(_), _, parts) => write!(out, "({})?", parts[0]),
            Pattern::Case(Type::Pair(..), _, parts) => write!(out, "({})", list(parts, ", ")),
            Pattern::Case(Type::Enum, 0, _) => write!(out, "E.A"),
            Pattern::Case(Type::Enum, case, parts) => {
                write!(out, "E.{}({})", ["A", "B", "C", "D"][*case], list(parts, ", "))
            }
        }
    }
}

impl Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Type::Int => write!(out, "int"),
            Type::Bool => write!(out, "bool"),
            Type::Str => write!(out, "str"),
            Type::Optional(inner) => write!(out, "{inner}?"),
            Type::Pair(first, second) => write!(out, "({first}, {second})"),
            Type::Enum => write!(out, "E"),
        }
    }
}

struct Arm {
    pattern: Pattern,
    binds: bool,
    /// The guard prints a dot, and gives whether `n` is not this.
    refuses: Option<usize>,
}

fn program(ty: Type, arms: &[Arm]) -> String {
    let written = arms.iter().enumerate().map(|(index, Arm { pattern, binds, refuses })| {
        let n = if *binds { "n" } else { "0" };
        let guard = refuses.map_or(String::new(), |refused| format!(" if _differ({n}, {refused})"));
        format!("{pattern}{guard} => {index} * 10 + {n},\n")
    });
    let values: Vec<String> = ty.values().iter().map(Pattern::to_string).collect();
    format!(
        "fn choose(x: {ty}) -> int {{ return match x {{\n{}}}; }}\npub {DECLARATION}
        fn _differ(a: int, b: int) -> bool {{ print(\".\"); return a != b; }}
        fn main() {{ let all: [{ty}] = [{}]; for x in all {{ println(choose(x)); }} }}",
        written.collect::<String>(),
        values.join(", ")
    )
}

/// What the program prints for one value.
fn expected(arms: &[Arm], value: &Pattern) -> String {
    let mut line = String::new();
    for (index, arm) in arms.iter().enumerate() {
        let Some(n) = arm.pattern.fits(value) else { continue };
        line.extend(arm.refuses.map(|_| '.'));
        if arm.refuses != Some(n) {
            return format!("{line}{}\n", index * 10 + n);
        }
    }
    unreachable!("the arms cover every value")
}

#[test]
fn a_match_takes_the_first_arm_that_fits_and_knows_what_it_covers() {
    let (mut refused, mut dead_arms, mut complete) = (0, 0, 0);
    for seed in 0..400 {
        let mut random = Random::new(seed);
        let (ty, mut arms) = (random.pick(&TYPES), Vec::new());
        for _ in 0..random.between(1, 9) {
            let wanted = random.percent(50);
            let mut unbound = wanted;
            let (pattern, refuses) =
                (ty.pattern(&mut random, &mut unbound), random.percent(25).then(|| random.below(2)));
            arms.extend((!pattern.fits_all() || refuses.is_some()).then_some(Arm {
                pattern,
                binds: wanted && !unbound,
                refuses,
            }));
        }
        let sure_arm = |arms: &[Arm], value: &_| {
            arms.iter().position(|it| it.refuses.is_none() && it.pattern.fits(value).is_some())
        };
        if ty.values().iter().all(|value| sure_arm(&arms, value).is_some()) {
            complete += 1;
        } else {
            let text = program(ty, &arms);
            assert!(crate::compile(&text).is_err_and(|error| error.to_string().contains("does not cover")), "{text}");
            arms.push(Arm { pattern: Pattern::Any, binds: false, refuses: None });
            refused += 1;
        }
        let (text, values) = (program(ty, &arms), ty.values());
        let compiled = crate::compile(&text).unwrap_or_else(|error| panic!("{error}\n{text}"));
        let printed = String::from_utf8(compiled.interpret(&[], b"").unwrap().stdout).unwrap();
        assert_eq!(printed, values.iter().map(|value| expected(&arms, value)).collect::<String>(), "{text}");

        let can_run = |&index: &usize| {
            values.iter().any(|it| arms[index].pattern.fits(it).is_some() && sure_arm(&arms, it) >= Some(index))
        };
        let dead: Vec<u32> = (0..arms.len()).filter(|index| !can_run(index)).map(|index| index as u32 + 2).collect();
        assert_eq!(compiled.warnings().iter().map(|it| it.line).collect::<Vec<_>>(), dead, "{text}");
        dead_arms += dead.len();
    }
    assert!(refused > 100 && complete > 20 && dead_arms > 100, "{refused} {complete} {dead_arms}");
}
