//! Reads a module's items. They may come in any order, so it first names them all and then fills them in.

use rustc_hash::FxHashMap;

use super::lex::{Kind, Token, lex};
use super::line::{Line, MAX_SIZE};
use super::parse_body::{self, Variable, is_numeric, literal};
use super::training::is_at_seen;
use super::{Parsed, VERSION, spelling};
use crate::ir::{
    Const, CoroSignature, Extern, Field, File, FileData, Func, Function, Module, Pos, Record, RecordData, RecordKind,
    Signature, Storage, Table,
};

/// Keeps a slip of the finger from asking for gigabytes.
pub const MAX_COUNTERS: u32 = 1 << 26;

/// The result is not verified, so broken IR can be written down too.
pub fn parse(text: &str) -> Parsed<Module> {
    let lines = lex(text)?;
    check_version(Line::new(lines.first().map_or(&[], |line| line)))?;
    let mut items = split_items(&lines[1..])?;
    let mut reader = Reader::default();
    reader.records.insert("globals".into(), reader.module.decls.globals);
    // Stable, so each kind of item keeps its order.
    items.sort_by_key(|item| item.keyword != Keyword::File);
    let mut records = Vec::new();
    let mut functions = Vec::new();
    let mut roots = Vec::new();
    let mut tables = Vec::new();
    let mut contexts = Vec::new();
    for mut item in items {
        match item.keyword {
            Keyword::File | Keyword::Extern | Keyword::Counters | Keyword::Sampled => reader.simple_item(item)?,
            Keyword::Main | Keyword::Init | Keyword::Library => roots.push(item),
            Keyword::Record | Keyword::Element | Keyword::Array | Keyword::Frame => {
                records.push((reader.declare_record(&mut item)?, item));
            }
            Keyword::Table => tables.push(item),
            Keyword::Context => contexts.push(item),
            Keyword::Fn | Keyword::Coro => functions.push((reader.declare_function(&mut item)?, item.body)),
        }
    }
    // A frame's fields come after its header's, so the header's size must be known by then.
    records.sort_by_key(|(_, item)| item.head.at("header"));
    records.into_iter().try_for_each(|(record, item)| reader.define_record(record, item))?;
    let declared = tables.iter_mut().map(|item| reader.declare_table(&mut item.head)).collect::<Parsed<Vec<_>>>()?;
    declared.into_iter().zip(tables).try_for_each(|(table, item)| reader.define_table(table, item.body))?;
    reader.module.main = reader.functions.get("main").copied();
    roots.into_iter().try_for_each(|item| reader.root(item))?;
    for ((func, params), body) in functions {
        reader.module.functions[func] = parse_body::parse(&mut reader, func, params, body)?;
    }
    contexts.into_iter().try_for_each(|item| reader.context(item.head, item.body))?;
    Ok(reader.module)
}

fn check_version(mut line: Line) -> Parsed {
    if !line.eat("kelvin-ir") {
        return line.reject(format!("IR text starts with `kelvin-ir {VERSION}`"));
    }
    match line.number::<u64>("a version number")? {
        version if version == u64::from(VERSION) => line.finish(),
        version => line.reject(format!("this is version {version} of the IR text, but this compiler reads {VERSION}")),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Keyword {
    File,
    Extern,
    Counters,
    Main,
    Init,
    Library,
    Record,
    Element,
    Array,
    Frame,
    Table,
    Fn,
    Coro,
    Sampled,
    Context,
}

/// Each with whether a body in braces follows.
const KEYWORDS: [(&str, Keyword, bool); 15] = [
    ("file", Keyword::File, false),
    ("extern", Keyword::Extern, false),
    ("counters", Keyword::Counters, false),
    ("main", Keyword::Main, false),
    ("init", Keyword::Init, false),
    ("library", Keyword::Library, false),
    ("record", Keyword::Record, true),
    ("element", Keyword::Element, true),
    ("array", Keyword::Array, false),
    ("frame", Keyword::Frame, true),
    ("table", Keyword::Table, true),
    ("fn", Keyword::Fn, true),
    ("coro", Keyword::Coro, true),
    ("sampled", Keyword::Sampled, false),
    ("context", Keyword::Context, true),
];

struct Item<'t> {
    keyword: Keyword,
    /// What is left of its first line.
    head: Line<'t>,
    /// The lines after the `{`, of which the last is the `}`.
    body: &'t [Vec<Token<'t>>],
}

fn split_items<'t>(mut lines: &'t [Vec<Token<'t>>]) -> Parsed<Vec<Item<'t>>> {
    let mut items = Vec::new();
    while let [first, rest @ ..] = lines {
        let mut head = Line::new(first);
        let &(_, keyword, has_body) =
            head.word("an item, such as `fn` or `record`", |word| KEYWORDS.iter().find(|(name, ..)| *name == word))?;
        let mut length = 0;
        if has_body {
            let brace = rest.iter().map(|line| Line::new(line)).position(|line| line.at("}") || line.ends_with("{"));
            match brace.filter(|&index| Line::new(&rest[index]).at("}")) {
                Some(index) => length = index + 1,
                None => return head.reject("this item has no closing `}`"),
            }
        }
        items.push(Item { keyword, head, body: &rest[..length] });
        lines = &rest[length..];
    }
    Ok(items)
}

/// The module so far, and its entities by name.
#[derive(Default)]
pub struct Reader {
    pub module: Module,
    files: FxHashMap<String, File>,
    externs: FxHashMap<String, Extern>,
    functions: FxHashMap<String, Func>,
    records: FxHashMap<String, Record>,
    fields: FxHashMap<(Record, String), Field>,
    tables: FxHashMap<String, Table>,
    has_globals: bool,
}

fn look_up<T: Copy>(names: &FxHashMap<String, T>, what: &str, line: &mut Line) -> Parsed<T> {
    let name = line.name()?;
    names.get(&name).copied().map_or_else(|| line.reject(format!("there is no {what} `{name}`")), Ok)
}

impl Reader {
    pub fn func(&self, line: &mut Line) -> Parsed<Func> {
        look_up(&self.functions, "function", line)
    }

    pub fn external(&self, line: &mut Line) -> Parsed<Extern> {
        look_up(&self.externs, "extern function", line)
    }

    pub fn record(&self, line: &mut Line) -> Parsed<Record> {
        look_up(&self.records, "record", line)
    }

    pub fn field(&self, line: &mut Line) -> Parsed<Field> {
        let (owner, Some(name)) = line.dotted()? else { return line.reject("expected a field, such as `Tree.left`") };
        let Some(&record) = self.records.get(&owner) else {
            return line.reject(format!("there is no record `{owner}`"));
        };
        let field = self.fields.get(&(record, name.clone()));
        field.copied().map_or_else(|| line.reject(format!("`{owner}` has no field `{name}`")), Ok)
    }

    /// A constant, if one is next.
    pub fn constant(&mut self, line: &mut Line) -> Parsed<Option<Const>> {
        Ok(Some(match line.peek() {
            Some(Kind::Quoted(bytes)) if !line.at_quoted_prefix() => {
                line.advance();
                Const::Text(self.module.decls.texts.intern(bytes.clone()))
            }
            Some(Kind::Word(word)) if is_numeric(word) => line.word("a 64-bit integer or a float", literal)?,
            _ if line.eat("&") => Const::Func(self.func(line)?),
            _ if line.eat("$") => Const::Table(look_up(&self.tables, "table", line)?),
            _ if line.eat("*") => Const::Elements(look_up(&self.tables, "table", line)?),
            _ => return Ok(line.try_word(literal)),
        }))
    }

    /// What may end an instruction: its position, and what training saw there.
    pub fn notes(&mut self, line: &mut Line, implied: File) -> Parsed<Pos> {
        let mut pos = if is_at_seen(line) { Pos::NONE } else { self.pos(line, implied)? };
        if line.at("@") {
            let seen = self.seen(line)?;
            pos.probe = self.module.training.probes.add_recorded(seen);
        }
        Ok(pos)
    }

    /// A position, if one is next. Naming a file declares it.
    fn pos(&mut self, line: &mut Line, implied: File) -> Parsed<Pos> {
        if !line.eat("@") {
            return Ok(Pos::NONE);
        }
        let file = if line.clone().number::<u32>("").is_err() {
            let path = line.name()?;
            line.expect(":")?;
            self.files.get(&path).copied().unwrap_or_else(|| self.add_file(path.clone(), path))
        } else if self.module.decls.files.is_empty() {
            self.add_file("input".into(), "input".into())
        } else {
            implied
        };
        let number = line.word("a line number", |word| word.parse().ok().filter(|&number| number > 0))?;
        line.expect(":")?;
        Ok(Pos::new(file, number, line.number("a column")?))
    }

    fn add_file(&mut self, path: String, stable_name: String) -> File {
        let file = self.module.decls.files.push(FileData { path: path.clone(), stable_name });
        *self.files.entry(path).or_insert(file)
    }

    fn simple_item(&mut self, Item { keyword, mut head, .. }: Item) -> Parsed {
        if keyword == Keyword::File {
            let path = head.name()?;
            let stable_name = if head.eat("stable") { head.name()? } else { path.clone() };
            self.add_file(path, stable_name);
        } else if keyword == Keyword::Extern {
            let signature = head.c_signature()?;
            self.externs.entry(signature.symbol.clone()).or_insert(self.module.decls.externs.push(signature));
        } else if keyword == Keyword::Sampled {
            self.module.training.is_sampled = true;
        } else {
            self.module.counters = head.number("the number of counters")?;
            if self.module.counters > MAX_COUNTERS {
                return head.reject(format!("a module has at most {MAX_COUNTERS} counters"));
            }
        }
        head.finish()
    }

    fn root(&mut self, Item { keyword, mut head, .. }: Item) -> Parsed {
        match keyword {
            Keyword::Main => self.module.main = Some(self.func(&mut head)?),
            Keyword::Init => self.module.init = Some(self.func(&mut head)?),
            _ => self.module.main = None,
        }
        head.finish()
    }

    fn declare_record(&mut self, item: &mut Item) -> Parsed<Record> {
        let name = item.head.name()?;
        if name == "globals" && item.keyword == Keyword::Record && !std::mem::replace(&mut self.has_globals, true) {
            return Ok(self.module.decls.globals);
        }
        let data = RecordData { name: name.clone(), kind: RecordKind::Object, fields: Vec::new(), size: 8 };
        let record = self.module.decls.records.push(data);
        match self.records.insert(name, record) {
            Some(_) => item.head.reject("there is already a record of this name"),
            None => Ok(record),
        }
    }

    fn define_record(&mut self, record: Record, Item { keyword, mut head, body }: Item) -> Parsed {
        let kind = match keyword {
            Keyword::Array => RecordKind::Array { element: head.expect("of").and_then(|()| self.record(&mut head))? },
            Keyword::Frame => {
                RecordKind::Frame { header: head.eat("header").then(|| self.record(&mut head)).transpose()? }
            }
            Keyword::Element => RecordKind::Element,
            _ => RecordKind::Object,
        };
        self.module.decls.records[record].kind = kind;
        let Some((_, lines)) = body.split_last() else {
            for (name, storage, offset) in
                [("data", Storage::Ref, 0), ("len", Storage::Int, 8), ("cap", Storage::Int, 16)]
            {
                self.add_field(record, name.into(), storage, offset);
            }
            return head.finish();
        };
        let size = head.bytes("size")?;
        head.expect("{")?;
        let natural_size = self.fields(record, lines)?;
        self.module.decls.records[record].size = size.unwrap_or(natural_size);
        Ok(())
    }

    /// Gives the size that they need. A field without an offset goes after those before it.
    fn fields(&mut self, record: Record, lines: &[Vec<Token>]) -> Parsed<u32> {
        let kind = self.module.decls.records[record].kind;
        let (mut end, mut alignment) = match kind {
            RecordKind::Element => (0, 1),
            RecordKind::Frame { header: Some(header) } => (self.module.decls.records[header].size, 8),
            _ => (0, 8),
        };
        for mut line in lines.iter().map(|line| Line::new(line)) {
            while !line.is_empty() {
                let name = line.name()?;
                if self.fields.contains_key(&(record, name.clone())) {
                    return line.reject("there is already a field of this name");
                }
                line.expect(":")?;
                let storage = line.storage()?;
                let offset = line.bytes("at")?.unwrap_or(end.next_multiple_of(storage.size()));
                (end, alignment) = (end.max(offset + storage.size()), alignment.max(storage.size()));
                if end > MAX_SIZE {
                    return line.reject(format!("a record has at most {MAX_SIZE} bytes"));
                }
                self.add_field(record, name, storage, offset);
                if !line.eat(",") {
                    line.finish()?;
                }
            }
        }
        Ok(end.next_multiple_of(alignment).max(if kind == RecordKind::Element { 0 } else { 8 }))
    }

    fn add_field(&mut self, record: Record, name: String, storage: Storage, offset: u32) {
        let field = self.module.decls.add_field(record, name.clone(), storage, offset);
        self.fields.insert((record, name), field);
    }

    fn declare_table(&mut self, head: &mut Line) -> Parsed<Table> {
        let name = head.name()?;
        if self.tables.insert(name.clone(), self.module.decls.tables.next_key()).is_some() {
            return head.reject("there is already a table of this name");
        }
        let record = head.expect("of").and_then(|()| self.record(head))?;
        if self.module.decls.array_parts(record).is_none() {
            return head.reject("a table's record is that of an array");
        }
        let len = head.expect("len").and_then(|()| head.number("a length"))?;
        head.expect("{").map(|()| self.module.decls.add_table(name, record, len))
    }

    fn define_table(&mut self, table: Table, body: &[Vec<Token>]) -> Parsed {
        for mut line in body[..body.len() - 1].iter().map(|line| Line::new(line)) {
            while !line.is_empty() {
                let Some(cell) = self.constant(&mut line)? else { return line.expected("a constant") };
                self.module.decls.tables[table].cells.push(cell);
                if !line.eat(",") {
                    line.finish()?;
                }
            }
        }
        Ok(())
    }

    /// Reads the header, and gives the function and the names of its parameters.
    fn declare_function(&mut self, Item { keyword, head, .. }: &mut Item) -> Parsed<(Func, Vec<Variable>)> {
        let name = head.name()?;
        if self.functions.insert(name.clone(), self.module.functions.next_key()).is_some() {
            return head.reject("there is already a function of this name");
        }
        let (names, params) = head.parenthesized(Variable::typed)?.into_iter().unzip();
        let yields = if *keyword == Keyword::Coro && head.eat("yields") { head.types()? } else { Vec::new() };
        let results = head.results()?;
        let mut function = Function::new(name, Signature { params, results: results.clone() }, Pos::NONE);
        if *keyword == Keyword::Coro {
            function.coroutine = Some(self.module.decls.coro_types.intern(CoroSignature { yields, results }));
        }
        while !head.eat("{") {
            self.attribute(&mut function, head)?;
        }
        Ok((self.module.functions.push(function), names))
    }

    fn attribute(&mut self, function: &mut Function, head: &mut Line) -> Parsed {
        let flags = spelling::attribute_flags(&mut function.attributes);
        if let Some((_, flag)) = flags.into_iter().find(|(word, _)| head.eat(word)) {
            *flag = true;
        } else if head.eat("measured") {
            function.measured = true;
        } else if head.eat("export") {
            function.export = Some(head.c_signature()?);
        } else if let Some(count) = head.labelled("count")? {
            function.entry_count = count;
        } else if head.at("@") {
            function.pos = self.pos(head, Pos::NONE.file)?;
        } else {
            return head.expected("an attribute or `{`");
        }
        Ok(())
    }
}
