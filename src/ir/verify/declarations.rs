//! The rules for everything outside function bodies: records, tables, names, signatures and roots.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Checked, check_count, check_pos, require};
use crate::ir::{Const, Declarations, Func, Function, Module, Record, RecordKind, Seen, Storage, Table, Type};

pub fn check(module: &Module) -> Checked {
    let decls = &module.decls;
    check_unique("record", decls.records.values().map(|record| &record.name))?;
    check_unique("function", module.defined().map(|(_, function)| &function.name))?;
    check_unique("export", module.defined().filter_map(|(_, function)| Some(&function.export.as_ref()?.symbol)))?;
    for (record, data) in decls.records.iter() {
        check_record(decls, record).map_err(|message| format!("in record `{}`: {message}", data.name))?;
    }
    check_unique("table", decls.tables.values().map(|table| &table.name))?;
    for (table, data) in decls.tables.iter() {
        check_table(decls, table).map_err(|message| format!("in table `{}`: {message}", data.name))?;
    }
    let mut externs = FxHashMap::default();
    for signature in decls.externs.values() {
        let first = *externs.entry(&signature.symbol).or_insert(signature);
        require!(first == signature, "the extern `{}` has two signatures", signature.symbol);
    }
    for ((func, _), recorded) in &module.training.contexts {
        let mut counts = recorded.arcs.iter().copied().chain(recorded.seen.values().flat_map(Seen::counts));
        let name = &module.functions[*func].name;
        counts.try_for_each(check_count).map_err(|message| format!("in a context of `{name}`: {message}"))?;
    }
    check_root(module, "init", module.init, &[&[]])?;
    check_root(module, "main", module.main, &[&[], &[Type::Int]])
}

pub fn check_header(module: &Module, function: &Function) -> Checked {
    let signature = &function.signature;
    check_count(function.entry_count)?;
    check_pos(module, function.pos)?;
    if let Some(coro) = function.coroutine {
        require!(module.decls.coro_types[coro].results == signature.results, "its coroutine type has other results");
    }
    if let Some(export) = &function.export {
        require!(function.coroutine.is_none(), "a coroutine cannot be exported");
        let agree = |c: &[Storage], ir: &[Type]| c.iter().map(|storage| storage.ty()).eq(ir.iter().copied());
        require!(
            agree(&export.params, &signature.params) && agree(export.result.as_slice(), &signature.results),
            "its C signature differs from its own"
        );
    }
    Ok(())
}

fn check_unique<'a>(what: &str, names: impl Iterator<Item = &'a String>) -> Checked {
    let mut seen = FxHashSet::default();
    for name in names {
        require!(seen.insert(name), "more than one {what} is named `{name}`");
    }
    Ok(())
}

fn check_root(module: &Module, role: &str, root: Option<Func>, allowed_results: &[&[Type]]) -> Checked {
    let Some(root) = root else { return Ok(()) };
    let function = &module.functions[root];
    let (name, signature) = (&function.name, &function.signature);
    require!(function.is_defined() && function.coroutine.is_none(), "{role} `{name}` is not a defined plain function");
    require!(
        signature.params.is_empty() && allowed_results.contains(&&signature.results[..]),
        "`{name}` has the wrong signature for {role}"
    );
    Ok(())
}

fn check_record(decls: &Declarations, record: Record) -> Checked {
    let data = &decls.records[record];
    check_unique("field", data.fields.iter().map(|&field| &decls.fields[field].name))?;
    if data.kind != RecordKind::Element {
        require!(data.size > 0 && data.size.is_multiple_of(8), "the size is not a positive multiple of 8");
    }
    let mut fields: Vec<_> = data.fields.iter().map(|&field| &decls.fields[field]).collect();
    fields.sort_by_key(|field| field.offset);
    let mut end = 0;
    for field in fields {
        let (name, size) = (&field.name, field.storage.size());
        require!(field.record == record, "`{name}` belongs to another record");
        require!(field.offset.is_multiple_of(size) && data.size.is_multiple_of(size), "`{name}` is not aligned");
        require!(field.storage != Storage::I32, "`{name}` is a `c_int`, which only a C signature may have");
        require!(field.offset < data.size, "`{name}` lies outside the record");
        require!(field.offset >= end || decls.is_frame(record), "`{name}` overlaps another field");
        end = field.offset + size;
    }
    check_kind(decls, record)
}

fn check_table(decls: &Declarations, table: Table) -> Checked {
    const MAX_BYTES: u64 = 1 << 30;
    let (data, element) = (&decls.tables[table], &decls.records[decls.table_element(table)]);
    let wanted = data.len as usize * element.fields.len();
    require!(data.cells.len() == wanted, "it has {} constants, not {wanted}", data.cells.len());
    require!(u64::from(data.len) * u64::from(element.size) <= MAX_BYTES, "it has more than {MAX_BYTES} bytes");
    for (&cell, field) in data.cells.iter().zip(element.fields.iter().map(|&field| &decls.fields[field]).cycle()) {
        let fits = match cell {
            Const::Int(int) => field.storage.mask().is_none_or(|mask| int & mask == int),
            // The passes that follow functions and globals look only at code.
            Const::Func(_) | Const::Globals | Const::Elements(_) => false,
            _ => true,
        };
        require!(fits && cell.ty() == field.storage.ty(), "`{}` is given a constant that it cannot hold", field.name);
    }
    Ok(())
}

fn check_kind(decls: &Declarations, record: Record) -> Checked {
    let data = &decls.records[record];
    match data.kind {
        RecordKind::Array { element } => {
            require!(decls.records[element].kind == RecordKind::Element, "its elements are not an element record");
            let layout = data.fields.iter().map(|&field| (decls.fields[field].storage, decls.fields[field].offset));
            require!(
                layout.eq([(Storage::Ref, 0), (Storage::Int, 8), (Storage::Int, 16)]),
                "an array's fields are `data`, `len` and `cap`"
            );
        }
        RecordKind::Frame { header: Some(header) } => {
            let header = &decls.records[header];
            require!(
                matches!(header.kind, RecordKind::Object | RecordKind::Frame { header: None }),
                "`{}` cannot be a header",
                header.name
            );
            require!(header.size <= data.size, "it is smaller than its header");
        }
        RecordKind::Object | RecordKind::Element | RecordKind::Frame { header: None } => {}
    }
    Ok(())
}
