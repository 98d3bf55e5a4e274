//! The syntax errors that people make most, often out of habit from another language, each with its own advice.

use super::recover::{Failure, Mend};
use super::token::Kind::{self, *};
use crate::source::Diagnostic;

/// The message, and the repair if there is a better one than dropping the statement.
type Slip = Option<(Diagnostic, Option<Mend>)>;

/// A word that starts a statement or item in another language, and Kelvin's text and tokens for it.
const FOREIGN_KEYWORDS: &[(&[&str], &str, &[Kind])] = &[
    (&["elif", "elsif", "elseif"], "else if", &[Else, If]),
    (&["loop"], "while true", &[While, True]),
    (&["switch"], "match", &[Match]),
    (&["def", "func", "function", "fun"], "fn", &[Fn]),
    (&["class"], "struct", &[Struct]),
    (&["val", "auto"], "let", &[Let]),
];

impl Failure<'_> {
    pub fn known_slip(&self) -> Slip {
        self.foreign_statement()
            .or_else(|| self.misplaced_item())
            .or_else(|| self.foreign_pattern())
            .or_else(|| self.foreign_operator())
            .or_else(|| self.malformed_number())
            .or_else(|| self.foreign_punctuation())
            .or_else(|| self.missing_punctuation())
            .or_else(|| self.rule_of_the_grammar())
    }

    /// Suggests `text` in place of the tokens `first..=last`, and parses on as if it stood there.
    fn rewrite(&self, message: &str, first: usize, last: usize, text: &str, kinds: &'static [Kind]) -> Slip {
        let eats_space = matches!(text, "" | "!") && !self.starts_line(last + 1);
        let span = self.span(first).to(if eats_space { self.span(last + 1).before() } else { self.span(last) });
        let advice = if text.is_empty() { "remove it".to_owned() } else { format!("write `{}`", text.trim()) };
        Some((Diagnostic::error(span, message).fix(advice, span, text), Some(Mend::replace(first..last + 1, kinds))))
    }

    fn advise(&self, index: usize, message: &str, help: &str) -> Slip {
        Some((Diagnostic::error(self.span(index), message).help(help), None))
    }

    fn foreign_statement(&self) -> Slip {
        let first = self.statement_start();
        let word = self.text(first);
        let is_used_as_name = matches!(self.kind(first + 1), Equal | Dot | Colon | OpenBracket);
        let foreign = FOREIGN_KEYWORDS.iter().find(|(words, ..)| words.contains(&word));
        if let Some((_, text, kinds)) = foreign.filter(|_| !is_used_as_name) {
            return self.rewrite(&format!("Kelvin has no `{word}`"), first, first, text, kinds);
        }
        let stopped_at = self.at - first;
        match (self.kind(first), self.kind(first + 1), self.kind(first + 2)) {
            (Let, Name, _) if self.text(first + 1) == "mut" && stopped_at == 2 => {
                self.rewrite("a variable that changes is declared with `var`", first, first + 1, "var", &[Var])
            }
            (For, OpenParen, _) if (first..=self.at).all(|index| self.kind(index) != CloseParen) => self.advise(
                first + 1,
                "a `for` loop has no parentheses",
                "write `for i in 0..n { … }` or `for x in a { … }`",
            ),
            (Name, Name, Equal) if stopped_at <= 1 && !self.starts_line(first + 1) => {
                let help = format!("write `var {}: {word} = …`, or `let` if it never changes", self.text(first + 1));
                self.advise(first, "a variable is declared with `let` or `var`", &help)
            }
            (Name, Colon, Equal) if stopped_at == 1 => {
                self.advise(first + 1, "Kelvin has no `:=`", &format!("write `let {word} = …` or `var {word} = …`"))
            }
            _ => None,
        }
    }

    fn misplaced_item(&self) -> Slip {
        let at = self.at;
        match self.kind(at) {
            Let if self.expects("struct") => {
                self.rewrite("outside a function, a value is declared with `var` or `const`", at, at, "var", &[Var])
            }
            Const if self.expects("while") => {
                self.rewrite("a `const` cannot stand inside a function", at, at, "let", &[Let])
            }
            Pub if !self.is_top_level() && !self.expects("while") => {
                self.rewrite("fields and methods take no `pub`", at, at, "", &[])
            }
            Name if self.before(1) == Fn && !self.is_top_level() && self.statement_start() == at - 1 => {
                let help = format!("move it out, or make it a closure: `let {} = fn(…) {{ … }};`", self.text(at));
                self.advise(at - 1, "a named function cannot stand inside another", &help)
            }
            _ if self.starts_item(at) && self.expects("while") => self.advise(
                at,
                &format!("`{}` cannot stand inside a function", self.text(at)),
                "move it to the top level",
            ),
            Fn | Coro if !self.is_top_level() && self.expects("}") && !self.expects(";") && self.starts_item(at) => {
                self.advise(at, "a function cannot stand here", "methods go in a block of their own: `impl Name { … }`")
            }
            Name if self.text(at) == "value" && self.kind(at + 1) == Enum => {
                self.rewrite("an enum is always a value", at, at, "", &[])
            }
            Name if self.text(at) == "value" && self.kind(at + 1) == Pub && self.kind(at + 2) == Struct => {
                self.rewrite("`pub` comes before `value`", at, at + 1, "pub value", &[Pub, Value])
            }
            CloseBrace if self.expects("struct") => {
                self.advise(at, "this `}` closes nothing", "look for an extra `}` above")
            }
            Name | If | While | For if self.expects("struct") && self.kind(at + 1) != Name => {
                Some((self.unexpected().note("statements stand inside a function, such as `fn main() { … }`"), None))
            }
            _ => None,
        }
    }

    fn foreign_pattern(&self) -> Slip {
        let (starts_pattern, follows_pattern) =
            (self.expects("_") && self.expects("nil"), self.expects("|") && self.expects("?") && !self.expects("+"));
        let help = match (self.before(2), self.before(1), self.kind(self.at)) {
            (before, Name, OpenParen) if follows_pattern && before != Dot => {
                "a variant is named with its enum, as in `Result.Ok(x)`. A struct has no pattern: bind it, and read its fields"
            }
            (_, _, DotDot | DotDotEqual) if follows_pattern => {
                "for a range, use a guard: `c if c >= '0' && c <= '9' =>`"
            }
            (_, _, DotDot) if starts_pattern => "write a `_` for each part",
            (_, _, OpenBracket) if starts_pattern => "an array has no pattern: test its `len()`, and index it",
            (_, _, Float) if starts_pattern => "a `float` has no pattern: bind it, and compare in a guard",
            _ => return None,
        };
        Some((self.unexpected().help(help), None))
    }

    fn foreign_operator(&self) -> Slip {
        let at = self.at;
        let joined = self.touches_previous(at);
        let after_operand = self.follows_operand();
        match (self.before(2), self.before(1), self.kind(at), self.kind(at + 1)) {
            (_, _, Colon, Colon) => self.rewrite("Kelvin has no `::`", at, at + 1, ".", &[Dot]),
            (_, Colon, Colon, _) => self.rewrite("Kelvin has no `::`", at - 1, at, ".", &[Dot]),
            (_, Plus, Plus, Semicolon) if joined => self.rewrite("Kelvin has no `++`", at - 1, at, " += 1", &[]),
            (_, Plus, Plus, _) | (_, _, Plus, Plus) => {
                self.advise(at, "Kelvin has no `++`", "`i += 1;` is a statement")
            }
            (Minus, Minus, Semicolon, _) => self.rewrite("Kelvin has no `--`", at - 2, at - 1, " -= 1", &[]),
            (_, Star, Star, _) if joined => self.advise(at - 1, "Kelvin has no `**`", "`pow(x, y)` raises a `float`"),
            (_, EqualEqual, Equal, _) => self.rewrite("Kelvin has no `===`", at - 1, at, "==", &[EqualEqual]),
            (_, BangEqual, Equal, _) => self.rewrite("Kelvin has no `!==`", at - 1, at, "!=", &[BangEqual]),
            (_, _, Equal, _) if after_operand && self.expects("{") => {
                self.rewrite("`=` assigns, and cannot stand in a condition", at, at, "==", &[EqualEqual])
            }
            (_, Question, ..) if self.expects("&&") && self.colon_follows_on_line() => {
                self.advise(at - 1, "Kelvin has no `? :`", "to choose, write `if c { a } else { b }`")
            }
            (_, _, Colon, _) if self.expects("FORMAT_END") => self.advise(
                at,
                "a hole of an `f\"…\"` holds only an expression",
                "for digits write `{fixed(x, 2)}`, and for a width use `pad_start` or `pad_end` of `std/text`",
            ),
            (_, _, Or | OrOr, _)
                if self.expects_expression() && matches!(self.before(1), Equal | OpenParen | Comma) =>
            {
                Some((self.unexpected().help("a closure is written `fn(x: int) -> int { return x; }`"), None))
            }
            (_, _, And, _) if !after_operand => Some((
                self.unexpected().note("there is no `&`: structs and arrays are always passed by reference"),
                None,
            )),
            (_, _, Name, _) if after_operand && !self.starts_line(at) => match self.text(at) {
                "and" => self.rewrite("Kelvin has no `and`", at, at, "&&", &[AndAnd]),
                "or" => self.rewrite("Kelvin has no `or`", at, at, "||", &[OrOr]),
                "as" => self.advise(at, "Kelvin has no `as`", "convert with `int(x)`, `float(x)` or `byte(x)`"),
                _ if self.text(at - 1) == "not" => self.rewrite("Kelvin has no `not`", at - 1, at - 1, "!", &[Bang]),
                _ if self.text(at - 1) == "new" => self.rewrite("Kelvin has no `new`", at - 1, at - 1, "", &[]),
                _ => None,
            },
            _ => None,
        }
    }

    fn colon_follows_on_line(&self) -> bool {
        let mut rest = (self.at..).take_while(|&index| !self.starts_line(index));
        rest.any(|index| self.kind(index) == Colon)
    }

    fn malformed_number(&self) -> Slip {
        let at = self.at;
        let digits = "a `float` has a digit on both sides of its dot";
        let (error, span, text) = match (self.before(2), self.before(1), self.kind(at), self.kind(at + 1)) {
            (Int, Dot, ..) if self.before(3) != Dot => (self.span(at - 1), self.span(at - 1).after(), "0"),
            (_, _, Dot, Int) if self.expects_expression() => (self.span(at), self.span(at).before(), "0"),
            (_, Int | Float, Name | Int, _) if self.touches_previous(at) => {
                let message = format!("`{}{}` is not a number", self.text(at - 1), self.text(at));
                let error = Diagnostic::error(self.span(at - 1).to(self.span(at)), message);
                return Some((
                    error.note("numbers look like `42`, `0xff`, `0b101`, `1.5` or `1e9`, with no suffix"),
                    None,
                ));
            }
            _ => return None,
        };
        Some((Diagnostic::error(error, digits).fix("add a zero", span, text), None))
    }

    fn foreign_punctuation(&self) -> Slip {
        let at = self.at;
        match (self.before(1), self.kind(at), self.kind(at + 1), self.kind(at + 2)) {
            (Name, OpenBrace, Name, Colon) | (Name, OpenBrace, CloseBrace, _) if self.names_a_struct(at - 1) => {
                let close = self.closing_brace(at)?;
                let inside = |outer: usize, inner: usize| {
                    if self.starts_line(outer.max(inner)) || close == at + 1 {
                        self.span(outer)
                    } else if outer < inner {
                        self.span(outer).to(self.span(inner).before())
                    } else {
                        self.span(inner).after().to(self.span(outer))
                    }
                };
                let edits = [(self.span(at - 1).after().to(inside(at, at + 1)), "("), (inside(close, close - 1), ")")];
                let error = Diagnostic::error(self.span(at), "a struct is made with parentheses, not braces");
                let mend = Mend(vec![(at..at + 1, &[OpenParen]), (close..close + 1, &[CloseParen])]);
                Some((error.fix_all("write it as a call", &edits), Some(mend)))
            }
            (Name, Less, ..) if self.expects("[") => self.advise(
                at,
                "type arguments and parameters stand in square brackets",
                "write `Name[T]`; an array is `[T]` and an optional is `T?`",
            ),
            (CloseParen, Colon, ..) if self.expects("->") => {
                self.rewrite("a result type follows `->`", at, at, " ->", &[Arrow])
            }
            (_, Arrow | Colon, ..) if self.expects("=>") => {
                self.rewrite("a pattern is followed by `=>`", at, at, "=>", &[FatArrow])
            }
            (_, Comma, ..) if self.expects(";") && self.follows_arrow() => {
                let (error, mend) =
                    self.rewrite("an arm of a `match` statement ends with `;`", at, at, ";", &[Semicolon])?;
                Some((error.note("to use its value, write `return match … { … };`, or put it in parentheses"), mend))
            }
            (_, Semicolon, ..) if self.expects(",") && self.expects("}") => {
                let message = match self.follows_arrow() {
                    true => "the arms of a `match` that gives a value are separated by `,`",
                    false => "fields and variants are separated by `,`",
                };
                self.rewrite(message, at, at, ",", &[Comma])
            }
            (CloseBrace | Semicolon, Semicolon, ..) if self.expects("while") || self.expects("struct") => {
                self.rewrite("this `;` ends nothing", at, at, "", &[])
            }
            _ => None,
        }
    }

    fn follows_arrow(&self) -> bool {
        (self.statement_start()..self.at).any(|index| self.kind(index) == FatArrow)
    }

    fn names_a_struct(&self, index: usize) -> bool {
        !self.is_top_level_signature() && self.text(index).starts_with(char::is_uppercase)
    }

    fn is_top_level_signature(&self) -> bool {
        self.is_top_level() && (self.statement_start()..self.at).all(|index| self.kind(index) != Equal)
    }

    fn missing_punctuation(&self) -> Slip {
        let found = self.kind(self.at);
        let ends_here = self.starts_line(self.at) || found == CloseBrace;
        let starts_statement = matches!(found, Let | Var | Return | While | For);
        let (text, kinds): (_, &[Kind]) = if self.expects(";") && !self.expects("]") && (ends_here || starts_statement)
        {
            (";", &[Semicolon])
        } else if self.expects(")") && self.expects(",") && matches!(found, Semicolon | OpenBrace | Arrow) {
            (")", &[CloseParen])
        } else if self.expects(",") && matches!(found, Name | Int | Float | Str | Byte) {
            (",", &[Comma])
        } else {
            return None;
        };
        let gap = self.span(self.at - 1).after();
        let error = Diagnostic::error(gap, format!("missing `{text}`"));
        let is_call = self.before(1) == CloseParen;
        let error = if text == ";"
            && found == CloseBrace
            && !is_call
            && self.is_bare_expression()
            && !self.follows_arrow()
        {
            let edits = [(self.span(self.statement_start()).before(), "return "), (gap, ";")];
            let is_in_choice = matches!(self.kind(self.outer_statement_start()), If | Match);
            let notes = is_in_choice
                .then_some("an `if` or a `match` that ends a block is a statement, unless it stands in parentheses");
            notes.into_iter().fold(error, Diagnostic::note).fix_all("a function gives its result with `return`", &edits)
        } else {
            error.fix(format!("add `{text}`"), gap, text)
        };
        Some((error, Some(Mend::replace(self.at..self.at, kinds))))
    }

    fn is_bare_expression(&self) -> bool {
        (self.statement_start()..self.at).all(|index| {
            let assigns = self.text(index).ends_with('=') && !is_comparison(self.kind(index));
            !assigns && !matches!(self.kind(index), Return | Yield | Become)
        })
    }

    fn rule_of_the_grammar(&self) -> Slip {
        let at = self.at;
        let text = self.text(at);
        let is_keyword = self.kind(at) != Name && text.starts_with(|letter: char| letter.is_ascii_lowercase());
        let first = self.kind(self.statement_start());
        let is_declared = matches!(self.before(1), Let | Var | For);
        let note = match self.kind(at) {
            kind if is_comparison(kind) && self.follows_operand() && self.expects("&&") => {
                return self.advise(
                    at,
                    "comparisons do not chain",
                    "join two comparisons with `&&`, or add parentheses",
                );
            }
            If | Match if self.expects_expression() => {
                let article = if text == "if" { "an" } else { "a" };
                let message = format!("{article} `{text}` expression cannot be an operand");
                return self.advise(at, &message, "put it in parentheses");
            }
            Return | Break | Continue if self.before(1) == QuestionQuestion => {
                let help = format!("write `let x = … else {{ {text} …; }};`");
                return self.advise(at, &format!("`{text}` is a statement, and cannot follow `??`"), &help);
            }
            Return | Break | Continue if self.before(1) == FatArrow => {
                let help = format!("to leave from this arm, use a block: `{{ {text} …; }}`");
                return self.advise(at, "an arm of this `match` gives a value", &help);
            }
            _ if is_keyword
                && self.expects("NAME")
                && (is_declared || !self.expects("true"))
                && !self.expects("coro") =>
            {
                return self.advise(at, &format!("`{text}` is a keyword"), "choose another name");
            }
            Semicolon if self.expects("=") && matches!(first, Let | Var) => "a variable needs a first value",
            CloseBrace if self.expects("while") => {
                "a branch of an `if` that gives a value ends in an expression, with no `;`"
            }
            Comma | CloseParen if self.expects(":") => "each parameter and field needs a type, as in `x: int`",
            DotDot | DotDotEqual if self.expects("]") => "to take part of an array or `str`, write `a.slice(from, to)`",
            DotDot | DotDotEqual => "a range stands only in `for i in a..b`",
            _ if self.expects("else")
                && !self.expects(";")
                && !self.expects("while")
                && self.before(1) == CloseBrace =>
            {
                "an `if` that gives a value needs an `else`"
            }
            _ if self.expects("{") && matches!(first, If | While | For) => {
                "the body stands in braces, however short it is"
            }
            _ => return None,
        };
        Some((self.unexpected().note(note), None))
    }
}

fn is_comparison(kind: Kind) -> bool {
    matches!(kind, EqualEqual | BangEqual | Less | LessEqual | Greater | GreaterEqual)
}
