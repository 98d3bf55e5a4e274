//! The errors that arise in many places, unknown names and wrong types, with a guess at what was meant.

use super::builtins::FUNCTIONS;
use super::items::Item;
use super::operators::operand_types;
use super::type_syntax::BUILTIN_TYPES;
use super::typed::{BinaryOp, Expr, ExprKind, Literal, Operator, UnaryOp};
use super::{Builtin, Checker, Shape, Ty};
use crate::source::{Diagnostic, Span, did_you_mean, library_with, listed};
use crate::syntax::tree::{self, ExprId, Ident};

/// Other languages' names for things, and Kelvin's.
type Translations = &'static [(&'static [&'static str], &'static str)];

const FOREIGN_VALUES: Translations = &[
    (&["null", "None", "NULL", "nullptr", "undefined"], "nil"),
    (&["True"], "true"),
    (&["False"], "false"),
    (&["this"], "self"),
    (&["printf", "puts"], "print"),
    (&["String", "string", "to_string", "format"], "str"),
];

const FOREIGN_TYPES: Translations = &[
    (&["i64", "i32", "u64", "u32", "usize", "isize", "long", "Int", "Integer", "int64", "int32", "size_t"], "int"),
    (&["f64", "f32", "double", "Double", "Float", "float64", "number"], "float"),
    (&["String", "string"], "str"),
    (&["u8", "char", "uint8"], "byte"),
    (&["boolean", "Boolean", "Bool"], "bool"),
    (&["void", "unit", "None"], "()"),
];

fn translate(table: Translations, word: &str) -> Option<&'static str> {
    table.iter().find(|(words, _)| words.contains(&word)).map(|(_, ours)| *ours)
}

impl<'a> Checker<'a> {
    /// Whether one more search through a whole scope may run. The allowance keeps many errors from costing much.
    fn may_search(&self) -> bool {
        !self.has_given_up() && self.searches_left.replace(self.searches_left.get().saturating_sub(1)) > 0
    }

    pub(super) fn suggest<'n>(
        &self,
        error: Diagnostic,
        name: Ident,
        names: impl Iterator<Item = &'n str>,
    ) -> Diagnostic {
        match self.may_search().then(|| did_you_mean(self.name(name.name), names)).flatten() {
            Some(near) => error.fix(format!("did you mean `{near}`?"), name.span, near),
            None => error,
        }
    }

    pub(super) fn suggest_or_list(&self, error: Diagnostic, name: Ident, what: &str, names: Vec<&str>) -> Diagnostic {
        if names.is_empty() || did_you_mean(self.name(name.name), names.iter().copied()).is_some() {
            return self.suggest(error, name, names.into_iter());
        }
        error.note(format!("its {what}: {}", listed(names, "and")))
    }

    fn visible_items(&self, wanted: fn(Item) -> bool) -> impl Iterator<Item = &'a str> {
        let visible =
            self.namespace.all().filter(move |&(_, it)| wanted(it.item) && self.namespace.is_visible(self.file, it));
        visible.map(|(name, _)| self.name(name))
    }

    pub(super) fn unknown_name(&self, name: Ident) -> Diagnostic {
        let text = self.name(name.name);
        let error = Diagnostic::error(name.span, format!("unknown name `{text}`"));
        if text == "self" {
            return error.note("only a function in an `impl` has `self`, and only if that is its first parameter");
        }
        if !self.may_search() {
            return error;
        }
        if let Some(prefix) = self.missing_prefix(name) {
            return error.fix(format!("did you mean `{prefix}.{text}`?"), name.span.before(), format!("{prefix}."));
        }
        let error = match self.hidden_item(error, name) {
            Ok(explained) => return explained,
            Err(error) => error,
        };
        match (translate(FOREIGN_VALUES, text), text) {
            (Some(ours), _) => error.fix(format!("in Kelvin this is `{ours}`"), name.span, ours),
            (_, "Some") => error.help("a value becomes a present optional by itself: write `x` for `Some(x)`"),
            (_, "Ok" | "Err") => error.help(format!("add `import \"std/result\";` and write `Result.{text}(…)`")),
            (_, "range") => error.help("a range is written `0..n`"),
            (_, "bool") => error.help("nothing converts to `bool`; compare instead, as in `x != 0`"),
            _ if Builtin::method(Shape::Array, text).is_some() => {
                error.help(format!("`{text}` is a method: write `a.{text}(…)`"))
            }
            _ => {
                let locals = self.body.bindings.iter().map(|binding| self.name(binding.name.name));
                let builtins = FUNCTIONS.iter().map(|entry| entry.0).chain(["true", "false", "nil"]);
                self.suggest(error, name, locals.chain(self.visible_items(|_| true)).chain(builtins))
            }
        }
    }

    /// `self`, if the name is one of its fields or methods, or the enum that has a variant of this name.
    fn missing_prefix(&self, name: Ident) -> Option<&'a str> {
        let receiver = self.tree.names.find("self").and_then(|it| self.binding(it)).map(|it| self.body.bindings[it].ty);
        if let Some(own) = receiver.and_then(|ty| self.types.nominal_id(ty)).map(|id| &self.items.nominals[id])
            && (own.methods.contains_key(&name.name)
                || (!own.syntax.is_enum && own.member_index.contains_key(&name.name)))
        {
            return Some("self");
        }
        let mut enums =
            self.items.nominals.values().filter(|it| it.syntax.is_enum && it.member_index.contains_key(&name.name));
        let visible = enums.find(|it| self.namespace.candidates(self.file, it.syntax.name.name).next().is_some());
        visible.map(|it| self.name(it.syntax.name.name))
    }

    /// Explains why an item of this name in another file cannot be seen, or hands the error back.
    fn hidden_item(&self, error: Diagnostic, name: Ident) -> Result<Diagnostic, Diagnostic> {
        let others = self
            .namespace
            .all()
            .filter(|(it, entry)| *it == name.name && !self.namespace.is_visible(self.file, *entry));
        let nearest =
            others.map(|(_, entry)| entry).min_by_key(|it| (!self.namespace.imports(self.file, it.file), it.span));
        let entry = match (nearest, library_with(self.name(name.name))) {
            (Some(entry), _) if !entry.is_in_library => entry,
            (_, Some(path)) => {
                return Err(error.help(format!("the standard library has one: add `import \"{path}\";`")));
            }
            _ => return Err(error),
        };
        Ok(if entry.is_public {
            error.note_at(entry.span, "it is in a file that this one does not import")
        } else {
            error.note_at(entry.span, "another file has it, but not as `pub`")
        })
    }

    /// The first of these methods that a struct or enum has.
    pub(super) fn method_among(&self, ty: Ty, names: &[&'static str]) -> Option<&'static str> {
        let methods = &self.items.nominals[self.types.nominal_id(ty)?].methods;
        names.iter().copied().find(|name| self.tree.names.find(name).is_some_and(|name| methods.contains_key(&name)))
    }

    pub(super) fn unknown_type(&self, name: Ident) -> Diagnostic {
        let text = self.name(name.name);
        if let Some(entry) = self.namespace.candidates(self.file, name.name).next() {
            return Diagnostic::error(name.span, format!("`{text}` is not a type")).also(entry.span, "declared here");
        }
        let error = Diagnostic::error(name.span, format!("unknown type `{text}`"));
        let error = match if self.may_search() { self.hidden_item(error, name) } else { Ok(error) } {
            Ok(explained) => return explained,
            Err(error) => error,
        };
        match (translate(FOREIGN_TYPES, text), text) {
            (Some(ours), _) => error.fix(format!("in Kelvin this is `{ours}`"), name.span, ours),
            (_, "Vec" | "List" | "Array" | "list" | "array") => error.help("an array of `T` is written `[T]`"),
            (_, "Option" | "Optional") => error.help("an optional `T` is written `T?`"),
            (_, "HashMap" | "Dict" | "dict" | "HashSet") => error.help("`import \"std/map\";` gives `Map` and `Set`"),
            (_, "c_int") => {
                error.help("it stands only for a parameter or result of an `extern` or `export`: use `int`")
            }
            (_, "never") => error.help("it stands only as the result of a `fn` that is defined here"),
            (_, "Self") => error.help("write the name of the type"),
            _ if text.len() == 1 => {
                error.help(format!("a type parameter is declared after the name: `fn name[{text}](…)`"))
            }
            _ => {
                let params = self.type_params.keys().map(|&param| self.name(param));
                let builtins = BUILTIN_TYPES.iter().map(|entry| entry.0);
                self.suggest(error, name, params.chain(self.visible_items(Item::is_type)).chain(builtins))
            }
        }
    }

    pub(super) fn type_as_value(&self, name: Ident, ty: Ty) -> Diagnostic {
        let text = self.name(name.name);
        let error = Diagnostic::error(name.span, format!("`{text}` is a type, not a value"));
        match self.types.shape(ty) {
            Shape::Struct(_) => error.help(format!("make one with `{text}(field: value, …)`")),
            Shape::Enum(id) => error
                .help(format!("name a variant, such as `{text}.{}`", self.name(self.types.nominals[id].members[0]))),
            _ => error,
        }
    }

    /// The error for `name[…]`, if the name is that of a template.
    pub(super) fn written_type_arguments(&self, base: ExprId, span: Span) -> Option<Diagnostic> {
        let tree::ExprKind::Name(name) = self.tree.exprs[base].kind else { return None };
        let is_template = self.binding(name).is_none()
            && match self.namespace.candidates(self.file, name).next()?.item {
                Item::Function(id) => !self.items.definitions[id].generics.is_empty(),
                item => item.is_type(),
            };
        is_template.then(|| {
            Diagnostic::error(span, "type arguments are never written in an expression")
                .help("they come from the arguments, or from an annotation as in `let name: Type[int] = …;`")
        })
    }

    pub(super) fn mismatch(&self, found: &Expr, expected: Ty) -> Diagnostic {
        let (wanted, actual) = (self.show(expected), self.show(found.ty));
        let error = Diagnostic::error(found.span, format!("expected `{wanted}`, found `{actual}`"));
        if wanted == actual && !wanted.ends_with('…') {
            return error.note("these are different types of the same name, from different files");
        }
        if self.types.shape(expected) == Shape::Coro {
            return self.advise_conversion(error, found, expected);
        }
        self.blame_await_or(error, found, |error| self.advise_conversion(error, found, expected))
    }

    fn advise_conversion(&self, error: Diagnostic, found: &Expr, expected: Ty) -> Diagnostic {
        let text = self.sources.text(found.span);
        let inner = self.types.inside(expected, Shape::Optional);
        let convert = |error: Diagnostic, function: &str| {
            let edits = [(found.span.before(), &*format!("{function}(")), (found.span.after(), ")")];
            error.fix_all(format!("convert it with `{function}`"), &edits)
        };
        match (inner.unwrap_or(expected), found.ty) {
            _ if self.types.inside(found.ty, Shape::Optional) == Some(expected) => self.advise_unwrapping(error, found),
            (Ty::FLOAT, Ty::INT) if is_decimal_literal(found, text) => {
                error.fix("write it as a `float`", found.span.after(), ".0")
            }
            (Ty::BYTE, Ty::INT) if is_decimal_literal(found, text) => error.note("a `byte` is from 0 to 255"),
            (Ty::FLOAT, Ty::INT | Ty::BYTE) => convert(error, "float"),
            (Ty::INT, Ty::FLOAT | Ty::BYTE | Ty::BOOL) => convert(error, "int"),
            (Ty::BYTE, Ty::INT) => convert(error, "byte"),
            (Ty::STR, Ty::INT | Ty::FLOAT | Ty::BYTE | Ty::BOOL) => convert(error, "str"),
            (Ty::BYTE, Ty::STR) if matches!(&found.kind, ExprKind::Literal(Literal::Str(it)) if it.len() == 1) => {
                error.help("a `byte` has single quotes, as in `'a'`")
            }
            (Ty::INT | Ty::FLOAT, Ty::STR) => error.help("`parse_int` and `parse_float` read a number from text"),
            (Ty::BOOL, Ty::INT) => error.help("compare it, as in `x != 0`"),
            (Ty::BOOL, _) if self.types.shape(found.ty) == Shape::Optional => {
                error.help("test an optional with `x != nil`, or unwrap it with `if let`")
            }
            (aim, _) if inner.is_some() && self.types.inside(aim, Shape::Optional) == Some(found.ty) => {
                error.note("a value becomes an optional by one level only")
            }
            (aim, ty) if self.types.shape(ty) == Shape::Function && self.types.signature(ty).1 == aim => {
                error.help("to get its result, call it")
            }
            (aim, ty) if self.result_parts(ty).is_some_and(|(value, _)| value == aim) => {
                self.advise_unwrapping(error, found)
            }
            (aim, ty) if self.result_parts(aim).is_some_and(|(value, _)| value == ty) => convert(error, "Result.Ok"),
            _ => error,
        }
    }

    /// Adds the ways to get at what `value` holds, if it is an optional, a `Result` or a coroutine.
    pub(super) fn advise_unwrapping(&self, error: Diagnostic, value: &Expr) -> Diagnostic {
        if self.result_parts(value.ty).is_some() {
            return error.help("a `Result` may be an error: pass that on with `?`, or use `match` or `.unwrap()`");
        }
        if self.types.shape(value.ty) != Shape::Optional {
            return self.blame_await(error, value);
        }
        let error = error.note("an optional may be `nil`; `if let` and `??` handle that case");
        let advice = "if it cannot be `nil` here, unwrap it";
        match value.kind {
            ExprKind::If(..) | ExprKind::Match(..) | ExprKind::Coalesce(..) | ExprKind::Await(..) => {
                error.fix_all(advice, &[(value.span.before(), "("), (value.span.after(), ")!")])
            }
            _ => error.fix(advice, value.span.after(), "!"),
        }
    }

    pub(super) fn bad_operands(&self, left: &Expr, operator: Operator, right: &Expr) -> Diagnostic {
        // Speak of the operands as they were written, before one of them was made an optional.
        let [left, right] =
            [left, right].map(|side| if let ExprKind::Wrap(inner) = &side.kind { &**inner } else { side });
        let (symbol, a, b) = (self.sources.text(operator.span), self.show(left.ty), self.show(right.ty));
        let allowed = operand_types(operator.op);
        let operands = if left.ty == right.ty { format!("`{a}`") } else { format!("`{a}` and `{b}`") };
        let mut error = Diagnostic::error(operator.span, format!("`{symbol}` cannot be applied to {operands}"));
        if left.ty != right.ty {
            error = error.also(left.span, format!("`{a}`")).also(right.span, format!("`{b}`"));
        }
        let is_wrapped = |side: &&Expr| self.unawaited(side).is_some() || self.result_parts(side.ty).is_some();
        if let Some(side) = [left, right].into_iter().find(is_wrapped) {
            return self.advise_unwrapping(error, side);
        }
        let takes = |ty: Ty| allowed.is_empty() || allowed.contains(&ty);
        let optional =
            [left, right].into_iter().find(|side| self.types.inside(side.ty, Shape::Optional).is_some_and(takes));
        match (optional, self.types.shape(left.ty)) {
            (Some(side), _) if !allowed.is_empty() => self.advise_unwrapping(error, side),
            _ if left.ty != right.ty && takes(left.ty) && takes(right.ty) => {
                // Convert towards the type that loses nothing, unless the left side is being assigned.
                let rank = |ty| [Ty::BYTE, Ty::INT, Ty::FLOAT, Ty::STR].iter().position(|&it| it == ty);
                let is_update = symbol.ends_with('=') && !operator.op.is_comparison();
                let (from, to) =
                    if rank(left.ty) < rank(right.ty) && !is_update { (left, right) } else { (right, left) };
                let is_text_compared = to.ty == Ty::STR && operator.op.is_comparison();
                match (is_text_compared, from.ty) {
                    (true, Ty::BYTE) => self.advise_conversion(error, to, Ty::BYTE),
                    (true, _) => error,
                    _ => self.advise_conversion(error, from, to.ty),
                }
            }
            _ if allowed.is_empty() => error.note("functions cannot be compared"),
            (_, Shape::Tuple) if operator.op.is_comparison() && left.ty == right.ty => {
                error.note("tuples are ordered by their parts, each an `int`, `float`, `byte`, `str` or such a tuple")
            }
            (_, Shape::Bool) if matches!(operator.op, BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor) => {
                error.help("on `bool`, use `&&`, `||` and `!=`")
            }
            (_, Shape::Array) if operator.op == BinaryOp::Add => {
                error.help("`a.extend(b)` appends one array to another")
            }
            _ => error.note(format!(
                "it takes two values of one type: {}",
                listed(allowed.iter().map(|&ty| self.show(ty)), "or")
            )),
        }
    }
}

fn is_decimal_literal(expr: &Expr, text: &str) -> bool {
    matches!(expr.kind, ExprKind::Literal(_) | ExprKind::Unary(UnaryOp::Neg, _))
        && text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-' || byte == b'_')
}
