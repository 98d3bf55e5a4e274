//! The types of a generated program, and their declarations.

use super::Generator;

#[derive(Clone, PartialEq, Debug)]
pub enum Type {
    Int,
    Float,
    Bool,
    Byte,
    Str,
    Tuple(Vec<Type>),
    Optional(Box<Type>),
    Array(Box<Type>),
    /// An array that the program only reads, and that may therefore be a constant table.
    Table(Box<Type>),
    Struct(usize),
    /// A value struct, which is numbered with the other structs, and its fields.
    Value(usize, Vec<Type>),
    Enum(usize),
    /// Its one parameter, and its result.
    Function(Box<Type>, Box<Type>),
    /// What it yields, and its result.
    Coro(Box<Type>, Box<Type>),
}

pub const UNIT: Type = Type::Tuple(Vec::new());
const SCALARS: [Type; 5] = [Type::Int, Type::Float, Type::Bool, Type::Byte, Type::Str];

/// The fields are `f0`, `f1` and so on.
pub struct StructType {
    pub fields: Vec<Type>,
}

/// The variants are `V0`, `V1` and so on. The first is never recursive.
pub struct EnumType {
    pub payloads: Vec<Vec<Type>>,
}

impl Type {
    pub fn optional(&self) -> Type {
        Type::Optional(self.clone().into())
    }

    pub fn array(&self) -> Type {
        Type::Array(self.clone().into())
    }

    pub fn function(param: &Type, result: &Type) -> Type {
        Type::Function(param.clone().into(), result.clone().into())
    }

    pub fn coro(yields: &Type, result: &Type) -> Type {
        Type::Coro(yields.clone().into(), result.clone().into())
    }

    pub fn has_text(&self) -> bool {
        match self {
            Type::Tuple(parts) => parts.iter().all(Type::has_text),
            Type::Optional(inner) | Type::Array(inner) | Type::Table(inner) => inner.has_text(),
            _ => SCALARS.contains(self),
        }
    }

    pub fn has_equality(&self) -> bool {
        match self {
            Type::Tuple(parts) | Type::Value(_, parts) => parts.iter().all(Type::has_equality),
            Type::Optional(inner) => inner.has_equality(),
            Type::Enum(_) | Type::Function(..) => false,
            _ => true,
        }
    }

    pub fn can_be_constant(&self) -> bool {
        match self {
            Type::Tuple(parts) | Type::Value(_, parts) => parts.iter().all(Type::can_be_constant),
            Type::Optional(inner) => SCALARS.contains(inner) || matches!(**inner, Type::Table(_)),
            Type::Table(_) => true,
            _ => SCALARS.contains(self),
        }
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Type::Int => write!(out, "int"),
            Type::Float => write!(out, "float"),
            Type::Bool => write!(out, "bool"),
            Type::Byte => write!(out, "byte"),
            Type::Str => write!(out, "str"),
            Type::Tuple(parts) => write!(out, "({})", listed(parts)),
            Type::Optional(inner) => write!(out, "{inner}?"),
            Type::Array(element) | Type::Table(element) => write!(out, "[{element}]"),
            Type::Struct(index) | Type::Value(index, _) => write!(out, "S{index}"),
            Type::Enum(index) => write!(out, "E{index}"),
            Type::Function(param, result) => write!(out, "(fn({param}) -> {result})"),
            Type::Coro(yields, result) => write!(out, "coro[{yields}, {result}]"),
        }
    }
}

pub fn listed(parts: impl IntoIterator<Item = impl ToString>) -> String {
    parts.into_iter().map(|part| part.to_string()).collect::<Vec<_>>().join(", ")
}

/// `E0.V1(a, b)`, or `E0.V1` without parts.
pub fn variant(ty: &Type, index: usize, parts: &[impl ToString + std::fmt::Display]) -> String {
    if parts.is_empty() { format!("{ty}.V{index}") } else { format!("{ty}.V{index}({})", listed(parts)) }
}

impl Generator {
    pub(super) fn any_type(&mut self) -> Type {
        if self.random.percent(30) { Type::Int } else { self.random.pick(&self.palette) }
    }

    /// Whether no function or coroutine can be reached from it, so that it has text and an enum has `==`.
    pub(super) fn holds_only_data(&self, ty: &Type) -> bool {
        let is_other = |part: &&Type| *part != ty && **part != ty.optional();
        let parts: Vec<&Type> = match ty {
            Type::Function(..) | Type::Coro(..) => return false,
            Type::Tuple(parts) => parts.iter().collect(),
            Type::Optional(inner) | Type::Array(inner) | Type::Table(inner) => vec![inner],
            Type::Struct(index) | Type::Value(index, _) => self.structs[*index].fields.iter().collect(),
            Type::Enum(index) => self.enums[*index].payloads.iter().flatten().collect(),
            _ => Vec::new(),
        };
        parts.into_iter().filter(is_other).all(|part| self.holds_only_data(part))
    }

    /// A type that is quick to write a value of, for a part of another.
    fn part_type(&mut self) -> Type {
        match self.random.below(10) {
            0..3 => Type::Int,
            3..7 => self.random.pick(&SCALARS),
            _ => self.random.pick(&self.palette),
        }
    }

    fn part_types(&mut self, least: usize, most: usize) -> Vec<Type> {
        (0..self.random.between(least, most)).map(|_| self.part_type()).collect()
    }

    pub(super) fn add_type(&mut self) {
        let made = self.produce(
            &[
                (4, |g, _| Some(g.random.pick(&SCALARS[1..]))),
                (2, |g, _| Some(Type::Tuple(g.part_types(2, 3)))),
                (2, |g, _| Some(g.part_type().optional())),
                (4, |g, _| Some(g.part_type().array())),
                (4, |g, _| Some(g.declare_struct())),
                (4, |g, _| Some(g.declare_value_struct())),
                (3, |g, _| Some(g.part_type()).filter(Type::can_be_constant).map(|it| g.declare_tables(it))),
                (2, |g, _| Some(g.declare_enum())),
                (2, |g, _| Some(Type::function(&g.part_type(), &g.part_type()))),
                (3, |g, _| Some(Type::coro(&g.yield_type(), &g.result_type()))),
            ],
            &(),
        );
        self.palette.extend(made);
    }

    /// Mostly `int`, so that coroutines can await each other.
    pub(super) fn yield_type(&mut self) -> Type {
        if self.random.percent(70) { Type::Int } else { self.palette[self.palette.len() / 2].clone() }
    }

    pub(super) fn result_type(&mut self) -> Type {
        if self.random.percent(25) { UNIT } else { self.any_type() }
    }

    fn declare_struct(&mut self) -> Type {
        let ty = Type::Struct(self.structs.len());
        let mut fields = self.part_types(1, 3);
        if self.random.percent(40) {
            fields.push(ty.optional());
        }
        self.declare_fields("struct", ty, fields)
    }

    fn declare_value_struct(&mut self) -> Type {
        let fields = self.part_types(1, 4);
        let ty = self.declare_fields("value struct", Type::Value(self.structs.len(), fields.clone()), fields);
        // A field of an element is changed in place.
        if self.random.percent(50) {
            self.palette.push(ty.array());
        }
        ty
    }

    fn declare_fields(&mut self, keywords: &str, ty: Type, fields: Vec<Type>) -> Type {
        let declared = fields.iter().enumerate().map(|(index, field)| format!("f{index}: {field}"));
        self.items.push(format!("{keywords} {ty} {{ {} }}", listed(declared)));
        let paths: Vec<String> = (0..fields.len()).map(|index| format!("self.f{index}")).collect();
        let sum = self.digest_of_parts(&fields, &paths, "depth - 1");
        self.declare_digest(&ty, &format!("return {sum};"));
        self.structs.push(StructType { fields });
        ty
    }

    fn declare_enum(&mut self) -> Type {
        let ty = Type::Enum(self.enums.len());
        // More than three scalars make a boxed payload.
        let most = self.random.pick(&[0, 1, 2, 4]);
        let mut payloads: Vec<_> = (0..self.random.between(2, 3)).map(|_| self.part_types(0, most)).collect();
        if self.random.percent(30) {
            payloads.push(vec![self.part_type(), self.random.pick(&[ty.clone(), ty.optional()])]);
        }
        let (mut declared, mut arms) = (Vec::new(), String::new());
        for (index, payload) in payloads.iter().enumerate() {
            declared.push(variant(&ty, index, payload).replacen(&format!("{ty}."), "", 1));
            let names: Vec<String> = (0..payload.len()).map(|part| format!("p{part}")).collect();
            let sum = self.digest_of_parts(payload, &names, "depth - 1");
            arms += &format!("{} => return {index} + {sum};\n", variant(&ty, index, &names));
        }
        self.items.push(format!("enum {ty} {{ {} }}", listed(declared)));
        self.declare_digest(&ty, &format!("match self {{\n{arms}}}"));
        self.enums.push(EnumType { payloads });
        ty
    }

    /// The depth cuts cycles short.
    fn declare_digest(&mut self, ty: &Type, code: &str) {
        let header = "fn digest(self, depth: int) -> int";
        self.items.push(format!("impl {ty} {{\n{header} {{\nif depth == 0 {{ return 1; }}\n{code}\n}}\n}}"));
    }

    /// An `int` that depends on the value at `path`, which may be evaluated more than once.
    pub(super) fn digest(&mut self, ty: &Type, path: &str) -> String {
        self.digest_to_depth(ty, path, "3")
    }

    fn digest_to_depth(&mut self, ty: &Type, path: &str, depth: &str) -> String {
        self.body.spend(
            if matches!(ty, Type::Struct(_) | Type::Value(..) | Type::Enum(_) | Type::Array(_) | Type::Table(_)) {
                40
            } else {
                2
            },
        );
        match ty {
            Type::Int => path.into(),
            Type::Bool | Type::Byte => format!("int({path})"),
            Type::Str => format!("hash({path})"),
            Type::Float if self.random.percent(50) => format!("int({path} * 64.0)"),
            Type::Float => format!("hash(str({path}))"),
            Type::Tuple(parts) => {
                let paths: Vec<String> = (0..parts.len()).map(|index| format!("{path}.{index}")).collect();
                self.digest_of_parts(parts, &paths, depth)
            }
            Type::Optional(inner) => {
                let present = self.digest_to_depth(inner, &format!("{path}!"), depth);
                format!("(if {path} == nil {{ 7 }} else {{ {present} }})")
            }
            Type::Array(_) | Type::Table(_) if ty.has_text() && self.random.percent(30) => format!("hash(str({path}))"),
            Type::Array(element) | Type::Table(element) => {
                let index = self.random.pick(&["0".to_owned(), format!("{path}.len() - 1")]);
                format!("({path}.len() + {})", self.digest_to_depth(element, &format!("{path}[{index}]"), depth))
            }
            Type::Struct(_) | Type::Value(..) | Type::Enum(_) => format!("{path}.digest({depth})"),
            Type::Coro(..) => format!("int({path}.done())"),
            Type::Function(..) => "1".into(),
        }
    }

    fn digest_of_parts(&mut self, types: &[Type], paths: &[String], depth: &str) -> String {
        let parts = types.iter().zip(paths).map(|(ty, path)| self.digest_to_depth(ty, path, depth));
        parts.reduce(|sum, part| format!("({sum} * 3 + {part})")).unwrap_or("0".into())
    }
}
