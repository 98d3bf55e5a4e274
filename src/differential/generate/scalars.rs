//! Literals, operators and built-ins.

use super::Generator;
use super::types::Type::{self, Bool, Byte, Float, Int, Str};

const EDGE_INTS: &str = "0 1 (-1) 2 63 64 65 255 256 (-128) 4095 4096 0x7fffffff 0x80000000 (-2147483648) \
    (-2147483649) 0xffffffff 0x100000000 9007199254740993 0x4000000000000000 9223372036854775807 \
    (-9223372036854775807) (-9223372036854775808) 0x5555555555555555 0xff00ff00ff00ff00";
const FLOATS: &str = "0.0 (-0.0) 1.0 (-1.0) 0.5 2.0 0.1 3.0 (-2.75) 1e16 1e308 5e-324 9223372036854775808.0 \
    (-1e19) (0.0/0.0) (1.0/0.0) 1.5 100.25";
const TEXTS: &str = r#""" "a" "ab" "kelvin" "12" "-7" "2.5" "a\0b" "é" "zzzzzzzzzzzzzzzzz""#;
pub const ACCUMULATING: &str = "+ - * & | ^";
pub const COMPARING: &str = "== != < <= > >=";

impl Generator {
    pub(super) fn scalar_literal(&mut self, ty: &Type) -> String {
        match ty {
            Int if self.random.percent(25) => self.edge_int(),
            Int => self.random.below(12).to_string(),
            Float => self.random.word(FLOATS).into(),
            Bool => self.random.word("true false").into(),
            Byte => self.random.word(r"'a' 'b' '0' '\0' '\x7f' byte(128) byte(255)").into(),
            _ => self.random.word(TEXTS).into(),
        }
    }

    pub(super) fn edge_int(&mut self) -> String {
        self.random.word(EDGE_INTS).into()
    }

    /// A constant other than zero, of each kind that division has its own rule for.
    pub(super) fn divisor(&mut self) -> String {
        let power = 1i64 << self.random.below(64);
        let size = match self.random.below(6) {
            0 => power,
            1 => power.wrapping_add(self.random.pick(&[-1, 1])),
            2 => self.random.bits() as i64 >> self.random.below(60),
            3 => self.random.pick(&[1, 2, 7, 10, 641, 1_000_000_007, i64::MAX, i64::MIN]),
            _ => self.random.between(1, 20) as i64,
        };
        match if self.random.percent(25) { size.wrapping_neg() } else { size } {
            0 => "3".into(),
            divisor if divisor < 0 => format!("({divisor})"),
            divisor => divisor.to_string(),
        }
    }

    /// A test that is not likely to be constant, and that the input may skew.
    pub(super) fn condition(&mut self) -> String {
        match self.random.below(10) {
            0 => self.random.pick(&["(input == 5)", "(input > 7)", "(input < 7)"]).into(),
            1 | 2 => format!("({} & {} != 0)", self.varying_int(), self.random.word("1 3 6 input")),
            3 => format!("({} % {} == 0)", self.varying_int(), self.random.word("2 3 4 input")),
            4 | 5 => format!("({} {} {})", self.varying_int(), self.random.word(COMPARING), self.int()),
            6 => {
                let (int, high) = (self.varying_int(), self.random.word("4 9 200 input"));
                format!("({int} {} && {int} {} {high})", self.random.word(">=0 >2 >-7 <6"), self.random.word("< <= >"))
            }
            _ => {
                self.body.operators_left = self.body.operators_left.saturating_sub(1);
                self.test().unwrap_or_else(|| self.rare_condition())
            }
        }
    }

    pub(super) fn rare_condition(&mut self) -> String {
        let int = self.varying_int();
        match self.random.below(4) {
            0 => format!("(input == {} && {int} & 3 == 1)", self.random.word("5 10")),
            _ => format!("({int} & {} == {})", self.random.word("7 15"), self.random.between(2, 7)),
        }
    }

    fn varying_int(&mut self) -> String {
        self.path(&Int).unwrap_or("input".into())
    }

    /// An operator or built-in that gives this type.
    pub(super) fn operation(&mut self, ty: &Type) -> Option<String> {
        match ty {
            Int if self.random.percent(75) => self.arithmetic(),
            Int => self.int_from_other_type(),
            Float => self.float_operation(),
            Bool => Some(self.condition()),
            Byte if self.random.percent(50) => Some(format!("byte({})", self.int())),
            Byte => Some(self.binary(&Byte, "+ - & | ^")),
            Str => self.text_operation(),
            Type::Array(_) | Type::Table(_) => {
                self.path(ty).map(|array| format!("{array}.slice({array}.len() / 2, {array}.len())"))
            }
            Type::Coro(yields, result) => self.adapted(yields, result),
            _ => Some(self.literal(ty)),
        }
    }

    fn binary(&mut self, ty: &Type, operators: &'static str) -> String {
        format!("({} {} {})", self.expr(ty), self.random.word(operators), self.expr(ty))
    }

    fn built_in(&mut self, names: &'static str, ty: &Type) -> String {
        format!("{}({})", self.random.word(names), self.expr(ty))
    }

    fn extreme(&mut self, ty: &Type) -> String {
        format!("{}({}, {})", self.random.word("min max"), self.expr(ty), self.expr(ty))
    }

    fn arithmetic(&mut self) -> Option<String> {
        self.produce(
            &[
                (8, |g, _| Some(g.binary(&Int, ACCUMULATING))),
                (3, |g, _| Some(g.binary(&Int, "+ -"))),
                (2, |g, _| Some(g.binary(&Int, "<< >> >>>"))),
                (3, |g, _| Some(format!("({} {} {})", g.int(), g.random.word("/ % / % *"), g.divisor()))),
                (1, |g, _| {
                    let guard = if g.dares() { "& 7" } else { "| 1" };
                    let both = "1000 / (input | 1) * 3 + 1000 % (input | 1)";
                    Some(format!("({} {} ({} {guard}) + {both})", g.int(), g.random.word("/ %"), g.int()))
                }),
                (2, |g, _| {
                    // One operator twice with constants, for the rules that regroup.
                    let (operator, a, b) = (g.random.word("+ - * & | ^ << >> >>>"), g.edge_int(), g.edge_int());
                    Some(format!("(({} {operator} {a}) {operator} {b})", g.int()))
                }),
                (1, |g, _| Some(format!("({}{})", g.random.word("- ~"), g.int()))),
                (1, |g, _| Some(g.extreme(&Int))),
                (1, |g, _| Some(g.built_in("abs popcount leading_zeros trailing_zeros hash", &Int))),
                // C leaves the smallest integer undefined.
                (1, |g, _| Some(format!("labs({} | 1)", g.int()))),
            ],
            &(),
        )
    }

    fn int_from_other_type(&mut self) -> Option<String> {
        self.produce(
            &[
                (6, |g, _| g.find_path(|path| path.ty != Int).map(|path| g.digest(&path.ty, &path.name))),
                (2, |g, _| g.random.pick_any(&[Float, Byte, Bool]).map(|ty| g.built_in("int", &ty))),
                (1, |g, _| Some(format!("(parse_int({}) ?? {})", g.path(&Str)?, g.int()))),
                (2, |g, _| {
                    Some(format!("{}.len()", g.find_path(|path| matches!(path.ty, Str | Type::Array(_)))?.name))
                }),
                (2, |g, _| {
                    let (array, element) = g.find_array()?;
                    g.body.spend(15);
                    Some(format!("append({array}, {})", g.expr(&element)))
                }),
            ],
            &(),
        )
    }

    fn float_operation(&mut self) -> Option<String> {
        self.produce(
            &[
                (6, |g, _| Some(g.binary(&Float, "+ - * /"))),
                (3, |g, _| Some(g.built_in("float", &Int))),
                (2, |g, _| Some(g.built_in("abs sqrt floor ceil", &Float))),
                (1, |g, _| Some(format!("(-{})", g.expr(&Float)))),
                (1, |g, _| Some(g.extreme(&Float))),
                (1, |g, _| Some(format!("(parse_float({}) ?? 0.25)", g.path(&Str)?))),
            ],
            &(),
        )
    }

    fn text_operation(&mut self) -> Option<String> {
        self.body.spend(15);
        self.produce(
            &[
                (4, |g, _| Some(format!("cut{}", g.binary(&Str, "+")))),
                (3, |g, _| Some(format!("cut(str({}, {}))", g.find_path(|path| path.ty.has_text())?.name, g.int()))),
                (3, |g, _| {
                    let written = g.find_path(|_| true).filter(|path| g.holds_only_data(&path.ty))?;
                    g.body.spend(60);
                    Some(format!("str(hash(f\"{{{}}}, {{{}}}\"))", written.name, g.int()))
                }),
                (2, |g, _| Some(g.built_in("str", &Int))),
                (1, |g, _| Some(format!("cut(fixed({}, 2))", g.expr(&Float)))),
                (1, |g, _| Some(format!("from_bytes({}.bytes())", g.expr(&Str)))),
                (2, |g, _| {
                    let text = g.path(&Str)?;
                    let from = if g.dares() { "1".into() } else { format!("{text}.len() / 2") };
                    Some(format!("{text}.slice({from}, {text}.len())"))
                }),
            ],
            &(),
        )
    }

    fn test(&mut self) -> Option<String> {
        self.produce(
            &[
                (3, |g, _| {
                    let left = g.find_path(|path| matches!(path.ty, Float | Byte | Str))?;
                    Some(format!("({} {} {})", left.name, g.random.word(COMPARING), g.expr(&left.ty)))
                }),
                (3, |g, _| {
                    let left = g.find_path(|path| path.ty != Int && path.ty.has_equality())?;
                    Some(format!("({} {} {})", left.name, g.random.word("== !="), g.path(&left.ty)?))
                }),
                (2, |g, _| {
                    let left = g
                        .find_path(|path| matches!(path.ty, Type::Enum(_)))
                        .filter(|path| g.holds_only_data(&path.ty))?;
                    g.body.spend(30);
                    Some(format!("({} {} {})", left.name, g.random.word("== !="), g.expr(&left.ty)))
                }),
                (2, |g, _| {
                    let ty = g.random.pick(&[Int, Float, Byte, Str]);
                    let [left, right] = [(); 2].map(|()| format!("({} & 1, {})", g.varying_int(), g.expr(&ty)));
                    Some(format!("({left} {} {right})", g.random.word("< <= > >=")))
                }),
                (2, |g, _| {
                    let optional = g.find_path(|path| matches!(path.ty, Type::Optional(_)))?;
                    Some(format!("({} {} nil)", optional.name, g.random.word("== !=")))
                }),
                (2, |g, _| Some(format!("({} {} {})", g.rare_condition(), g.random.word("|| == !="), g.expr(&Bool)))),
                (2, |g, _| Some(format!("(!{} && {})", g.rare_condition(), g.expr(&Bool)))),
                (3, |g, _| g.path(&Bool)),
                (1, |g, _| g.path(&Str).map(|text| format!("({text}.len() > 1 && {text}[1] < 'b')"))),
            ],
            &(),
        )
    }
}
