//! From the JSON form to a module: its declarations, and the names of everything.
//!
//! It reads into a copy of a base module, and whatever has a name there keeps its number. For a file the base is empty.

use std::collections::BTreeMap;
use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};

use super::form::{self, Constant, Exact};
use super::read_body;
use crate::ir::text::{MAX_COUNTERS, MAX_SIZE, literal, spelling};
use crate::ir::{
    Block, CSignature, Call, Const, Extern, Field, FieldData, File, FileData, Func, Function, Lanes, Module, Pos,
    ProbeKind, Record, RecordData, RecordKind, Recorded, Seen, Signature, Storage, Table, Type, verify,
};

/// What was read, or what is wrong; the caller adds where.
pub type Read<T = ()> = Result<T, String>;

/// The module so far, and its entities by name.
pub struct Reader<'a> {
    pub module: Module,
    pub base: &'a Module,
    pub origins: &'a [Pos],
    files: FxHashMap<&'a str, File>,
    externs: FxHashMap<&'a str, Extern>,
    functions: FxHashMap<&'a str, Func>,
    records: FxHashMap<&'a str, Record>,
    fields: FxHashMap<(Record, &'a str), Field>,
    tables: FxHashMap<&'a str, Table>,
}

/// The result is verified. `origins` are the positions that the instructions' `origin`s stand for.
pub fn module(document: &form::Module, base: &Module, origins: &[Pos]) -> Read<Module> {
    let (files, externs, functions, records, fields, tables) = Default::default();
    let mut reader = Reader { module: base.clone(), base, origins, files, externs, functions, records, fields, tables };
    reader.declare(document)?;
    reader.define_records(&document.records)?;
    reader.define_tables(&document.tables)?;
    let mut spellings = FxHashMap::default();
    for function in &document.functions {
        let func = reader.func(&function.name)?;
        spellings.insert(&*function.name, (func, read_body::function(&mut reader, func, function)?));
    }
    let root = |name: &Option<String>| name.as_ref().map(|name| reader.func(name)).transpose();
    (reader.module.main, reader.module.init) = (root(&document.main)?, root(&document.init)?);
    reader.module.training.contexts =
        document.contexts.iter().filter_map(|it| reader.context(it)).collect::<Read<_>>()?;
    verify(&reader.module).map_err(|error| match error.function.as_ref().map(|name| &spellings[&**name]) {
        Some((func, spellings)) => spellings.respell(&reader.module, *func, error).to_string(),
        None => error.to_string(),
    })?;
    Ok(reader.module)
}

pub fn look_up<T: Copy>(names: &FxHashMap<&str, T>, what: &str, name: &str) -> Read<T> {
    names.get(name).copied().ok_or_else(|| format!("there is no {what} `{name}`"))
}

pub fn add_name<'a, T>(names: &mut FxHashMap<&'a str, T>, what: &str, name: &'a str, entity: T) -> Read {
    names.insert(name, entity).map_or(Ok(()), |_| Err(format!("more than one {what} is named `{name}`")))
}

fn by_name<K, N: Eq + Hash>(entities: impl Iterator<Item = (K, N)>) -> FxHashMap<N, K> {
    entities.map(|(key, name)| (name, key)).collect()
}

fn storage(name: &str) -> Read<Storage> {
    spelling::storage_named(name).ok_or_else(|| format!("there is no type `{name}`"))
}

pub fn value_type(name: &str) -> Read<Type> {
    let scalars = [Type::Int, Type::Float, Type::Bool, Type::Ref, Type::Code];
    let mut all = scalars.into_iter().chain(Lanes::ALL.iter().copied().map(Type::Vector));
    all.find(|&ty| spelling::ty(ty) == name)
        .ok_or_else(|| format!("a value is an `int`, `float`, `bool`, `ref`, `code` or vector, and not `{name}`"))
}

/// Those of a signature.
pub fn types(names: &[String]) -> Read<Vec<Type>> {
    let scalar = |ty: Type| if ty.is_vector() { Err("a signature cannot have a vector".into()) } else { Ok(ty) };
    names.iter().map(|name| value_type(name).and_then(scalar)).collect()
}

pub fn c_signature(form::CSignature { symbol, params, result }: &form::CSignature) -> Read<CSignature> {
    let params = params.iter().map(|name| storage(name)).collect::<Read<_>>()?;
    Ok(CSignature { symbol: symbol.clone(), params, result: result.as_deref().map(storage).transpose()? })
}

pub fn integer(number: &Exact<i64>) -> Read<i64> {
    match number {
        Exact::Number(int) => Ok(*int),
        Exact::Spelled(word) => word.parse().map_err(|_| format!("`{word}` is not a 64-bit integer")),
    }
}

impl<'a> Reader<'a> {
    pub fn func(&self, name: &str) -> Read<Func> {
        look_up(&self.functions, "function", name)
    }

    pub fn external(&self, name: &str) -> Read<Extern> {
        look_up(&self.externs, "extern function", name)
    }

    pub fn record(&self, name: &str) -> Read<Record> {
        look_up(&self.records, "record", name)
    }

    pub fn field(&self, form::FieldName { record, name }: &form::FieldName) -> Read<Field> {
        self.fields
            .get(&(self.record(record)?, name))
            .copied()
            .ok_or_else(|| format!("`{record}` has no field `{name}`"))
    }

    pub fn pos(&self, pos: Option<&form::Pos>) -> Read<Pos> {
        pos.map_or(Ok(Pos::NONE), |pos| Ok(Pos::new(look_up(&self.files, "file", &pos.file)?, pos.line, pos.column)))
    }

    pub fn constant(&mut self, constant: &Constant) -> Read<Const> {
        let spelled = |word: &str, fits: fn(&Const) -> bool| {
            literal(word).filter(fits).ok_or_else(|| format!("`{word}` is no constant of this kind"))
        };
        Ok(match constant {
            Constant::Int(int) => Const::Int(integer(int)?),
            Constant::Float(Exact::Number(float)) => Const::float(*float),
            Constant::Float(Exact::Spelled(word)) => spelled(word, |it| it.ty() == Type::Float)?,
            Constant::Bool(bool) => Const::Bool(*bool),
            Constant::Text(text) => Const::Text(self.module.decls.texts.intern(text.clone().into())),
            Constant::Bytes(bytes) => Const::Text(self.module.decls.texts.intern(bytes.clone())),
            Constant::Function(name) => Const::Func(self.func(name)?),
            Constant::Table(name) => Const::Table(look_up(&self.tables, "table", name)?),
            Constant::Elements(name) => Const::Elements(look_up(&self.tables, "table", name)?),
            Constant::Named(word) => spelled(word, |it| it.word().is_none())?,
        })
    }

    /// A target that is not in the module is one that has gone, so that removing a function needs no more edits.
    pub fn seen(&self, seen: &form::Seen) -> Read<Seen> {
        let (kind, counts) = match seen {
            form::Seen::Targets(targets) => {
                let mut counts = BTreeMap::new();
                for form::Target { function, count } in targets {
                    *counts.entry(function.as_ref().and_then(|name| self.func(name).ok())).or_default() += count;
                }
                return Ok(Seen::Targets(counts));
            }
            form::Seen::Trips(counts) => (ProbeKind::Trips, counts),
            form::Seen::Misses(counts) => (ProbeKind::Misses, counts),
            form::Seen::Growth(counts) => (ProbeKind::Growth, counts),
            form::Seen::Alive(counts) => (ProbeKind::Alive, counts),
        };
        Seen::padded(kind, counts.clone())
    }

    /// `None` if one of its functions has gone.
    fn context(&self, context: &form::Context) -> Option<Read<(crate::ir::CallingContext, Recorded)>> {
        let call =
            |it: &form::Call| Some(Call { caller: self.func(&it.caller).ok()?, block: it.block, ordinal: it.call });
        let key = (self.func(&context.function).ok()?, context.calls.iter().map(call).collect::<Option<_>>()?);
        let seen =
            context.seen.iter().map(|it| Ok(((Block::from_bits(it.block), it.at as usize), self.seen(&it.seen)?)));
        let (checksum, arcs) = (context.checksum, context.arcs.clone());
        Some(seen.collect::<Read<_>>().map(|seen| (key, Recorded { checksum, arcs, seen })))
    }

    /// Gives a number to each file, extern, record and function. A function of the base that is not named is removed.
    fn declare(&mut self, document: &'a form::Module) -> Read {
        let (base, Module { decls, functions, counters, training, .. }) = (self.base, &mut self.module);
        if document.counters > MAX_COUNTERS {
            return Err(format!("a module has at most {MAX_COUNTERS} counters"));
        }
        (*counters, training.is_sampled) = (document.counters, document.sampled);

        let known = by_name(base.decls.files.iter().map(|(file, it)| (file, (&it.path, &it.stable_name))));
        for form::File { path, stable } in &document.files {
            let add = || decls.files.push(FileData { path: path.clone(), stable_name: stable.clone() });
            self.files.entry(path).or_insert(known.get(&(path, stable)).copied().unwrap_or_else(add));
        }
        let known = by_name(base.decls.externs.iter().rev().map(|(external, it)| (external, &it.symbol)));
        for written in &document.externs {
            let signature = c_signature(written)?;
            let same = known.get(&written.symbol).copied().filter(|&old| decls.externs[old] == signature);
            self.externs.entry(&written.symbol).or_insert(same.unwrap_or_else(|| decls.externs.push(signature)));
        }
        let known = by_name(base.decls.records.iter().map(|(record, it)| (record, &it.name)));
        for form::Record { name, .. } in &document.records {
            let add = || {
                decls.records.push(RecordData { name: name.clone(), kind: RecordKind::Object, fields: vec![], size: 8 })
            };
            add_name(&mut self.records, "record", name, known.get(name).copied().unwrap_or_else(add))?;
        }
        let known = by_name(base.defined().map(|(func, it)| (func, &it.name)));
        for form::Function { name, .. } in &document.functions {
            let add = || functions.push(Function::new(name.clone(), Signature::default(), Pos::NONE));
            add_name(&mut self.functions, "function", name, known.get(name).copied().unwrap_or_else(add))?;
        }
        let named = FxHashSet::from_iter(self.functions.values());
        known.values().filter(|func| !named.contains(func)).for_each(|&func| functions[func].remove_body());
        Ok(())
    }

    fn define_records(&mut self, records: &'a [form::Record]) -> Read {
        for written in records {
            self.define_record(written).map_err(|message| format!("in record `{}`: {message}", written.name))?;
        }
        let decls = &self.module.decls;
        if decls.records[decls.globals].kind != RecordKind::Object {
            return Err("the record `globals` must be an object".into());
        }
        // The verifier takes this for granted.
        match decls.tables.values().find(|table| decls.array_parts(table.record).is_none()) {
            Some(table) => Err(format!("in table `{}`: its record is no longer that of an array", table.name)),
            None => Ok(()),
        }
    }

    fn define_record(&mut self, written: &'a form::Record) -> Read {
        if written.size > MAX_SIZE || written.fields.iter().any(|field| field.offset > MAX_SIZE) {
            return Err(format!("a record has at most {MAX_SIZE} bytes"));
        }
        let kind = match &written.kind {
            form::RecordKind::Object => RecordKind::Object,
            form::RecordKind::Element => RecordKind::Element,
            form::RecordKind::Array { element } => RecordKind::Array { element: self.record(element)? },
            form::RecordKind::Frame { header } => {
                RecordKind::Frame { header: header.as_ref().map(|name| self.record(name)).transpose()? }
            }
        };
        let (record, decls) = (self.record(&written.name)?, &mut self.module.decls);
        let known =
            by_name(decls.records[record].fields.iter().map(|&field| (field, &self.base.decls.fields[field].name)));
        let mut fields = Vec::new();
        for form::Field { name, storage: ty, offset } in &written.fields {
            let data = FieldData { record, name: name.clone(), storage: storage(ty)?, offset: *offset };
            let field = known.get(name).copied().unwrap_or_else(|| decls.fields.push(data.clone()));
            decls.fields[field] = data;
            self.fields.insert((record, name), field);
            fields.push(field);
        }
        decls.records[record] = RecordData { name: written.name.clone(), kind, fields, size: written.size };
        Ok(())
    }

    /// A cell may name a table that comes later.
    fn define_tables(&mut self, tables: &'a [form::Table]) -> Read {
        let known = by_name(self.base.decls.tables.iter().map(|(table, it)| (table, &it.name)));
        let within = |table: &form::Table, message: String| format!("in table `{}`: {message}", table.name);
        for written @ form::Table { name, record, len, .. } in tables {
            let (record, decls) = (self.record(record).map_err(|it| within(written, it))?, &mut self.module.decls);
            let Some(parts) = decls.array_parts(record) else {
                return Err(within(written, "a table's record is that of an array".into()));
            };
            let table = known.get(name).copied().unwrap_or_else(|| decls.add_table(name.clone(), record, *len));
            (decls.tables[table].record, decls.tables[table].len) = (record, *len);
            decls.table_records.extend([record, parts.element]);
            add_name(&mut self.tables, "table", name, table)?;
        }
        for written in tables {
            let cells = written.cells.iter().map(|cell| self.constant(cell)).collect::<Read<_>>();
            self.module.decls.tables[self.tables[&*written.name]].cells = cells.map_err(|it| within(written, it))?;
        }
        Ok(())
    }
}
