//! Prints a module's declarations and the outline of its functions.

use super::spelling::{self, NAMED_CONSTANTS, NAN_PREFIX};
use super::{FunctionPrinter, VERSION, training};
use crate::ir::{CSignature, Const, Declarations, FileData, Func, Function, Module, Record, RecordKind, Table};

pub fn print(module: &Module) -> String {
    let decls = &module.decls;
    let has_globals = !decls.records[decls.globals].fields.is_empty();
    let records = decls.records.keys().filter(|&record| record != decls.globals || has_globals);
    let mut paragraphs = vec![format!("kelvin-ir {VERSION}\n"), preamble(module)];
    paragraphs.extend(records.map(|record| print_record(decls, record)));
    paragraphs.extend(decls.tables.keys().map(|table| print_table(module, table)));
    paragraphs.extend(module.defined().map(|(func, _)| print_function(module, func)));
    paragraphs.extend(module.training.contexts.iter().map(|(it, own)| training::print_context(module, it, own)));
    paragraphs.join("\n")
}

/// Empty for a function that has been removed.
pub fn print_function(module: &Module, func: Func) -> String {
    let function = &module.functions[func];
    if !function.is_defined() {
        return String::new();
    }
    let printer = FunctionPrinter::new(module, function);
    let mut text = header(module, function, &printer, function.entry_count);
    text.extend(printer.pos(function.pos, None).map(|pos| format!(" {pos}")));
    text += " {\n";
    for (block, data) in function.blocks.iter() {
        let shows_params = block != function.entry() && !data.params.is_empty();
        let params = if shows_params { printer.params(&data.params) } else { String::new() };
        text += &format!("{block}{params}{}:\n", if data.cold { " cold" } else { "" });
        let insts = data.insts.iter().map(|inst| (printer.inst(inst), inst.pos));
        for (line, pos) in insts.chain([(printer.terminator(&data.terminator), data.terminator.pos)]) {
            let seen = module.training.probes.seen(pos).map(|seen| training::print_seen(module, seen));
            let notes = Vec::from_iter(printer.pos(pos, Some(function.pos.file)).into_iter().chain(seen));
            text += format!("    {line:<55} {}", notes.join(" ")).trim_end();
            text += "\n";
        }
    }
    text + "}\n"
}

fn preamble(module: &Module) -> String {
    let name = |func: Func| spelling::name(&module.functions[func].name);
    let mut lines: Vec<String> = module.decls.files.values().map(file).collect();
    lines.push(module.main.map_or("library".into(), |main| format!("main {}", name(main))));
    lines.extend(module.init.map(|init| format!("init {}", name(init))));
    if module.counters > 0 {
        lines.push(format!("counters {}", module.counters));
    }
    lines.extend(module.training.is_sampled.then(|| "sampled".into()));
    lines.extend(module.decls.externs.values().map(|signature| format!("extern {}", c_signature(signature))));
    lines.join("\n") + "\n"
}

fn file(FileData { path, stable_name }: &FileData) -> String {
    let stable = if stable_name == path { String::new() } else { format!(" stable {}", spelling::name(stable_name)) };
    format!("file {}{stable}", spelling::name(path))
}

fn c_signature(signature: &CSignature) -> String {
    let params = spelling::list(signature.params.iter().copied().map(spelling::storage));
    let result = signature.result.map_or(String::new(), |result| format!(" -> {}", spelling::storage(result)));
    format!("{}({params}){result}", spelling::name(&signature.symbol))
}

fn print_record(decls: &Declarations, record: Record) -> String {
    let name = |record: Record| spelling::name(&decls.records[record].name);
    let data = &decls.records[record];
    let head = match data.kind {
        RecordKind::Array { element } => return format!("array {} of {}\n", name(record), name(element)),
        RecordKind::Object => format!("record {}", name(record)),
        RecordKind::Element => format!("element {}", name(record)),
        RecordKind::Frame { header: None } => format!("frame {}", name(record)),
        RecordKind::Frame { header: Some(header) } => format!("frame {} header {}", name(record), name(header)),
    };
    let mut text = format!("{head} size {} {{\n", data.size);
    for field in data.fields.iter().map(|&field| &decls.fields[field]) {
        let is_number = field.name.parse::<u32>().is_ok_and(|number| number.to_string() == field.name);
        let name = if is_number { field.name.clone() } else { spelling::name(&field.name) };
        text += &format!("    {name}: {} at {}\n", spelling::storage(field.storage), field.offset);
    }
    text + "}\n"
}

/// An element of several fields has a line to itself.
fn print_table(module: &Module, table: Table) -> String {
    const CELLS_IN_LINE: usize = 8;
    let (decls, data) = (&module.decls, &module.decls.tables[table]);
    let (name, record) = (spelling::name(&data.name), spelling::name(&decls.records[data.record].name));
    let mut text = format!("table {name} of {record} len {} {{\n", data.len);
    let width = decls.records[decls.table_element(table)].fields.len();
    for line in data.cells.chunks(if width > 1 { width } else { CELLS_IN_LINE }) {
        text += &format!("    {}\n", spelling::list(line.iter().map(|&cell| print_constant(module, cell))));
    }
    text + "}\n"
}

pub fn print_constant(module: &Module, constant: Const) -> String {
    if let Some((word, _)) = NAMED_CONSTANTS.iter().find(|(_, named)| *named == constant) {
        return word.to_string();
    }
    match constant {
        Const::Int(int) => int.to_string(),
        Const::Float(bits) if f64::from_bits(bits).is_nan() => format!("{NAN_PREFIX}{bits:x}"),
        Const::Float(bits) => format!("{:?}", f64::from_bits(bits)),
        Const::Func(func) => format!("&{}", spelling::name(&module.functions[func].name)),
        Const::Text(text) => spelling::quoted(&module.decls.texts[text]),
        Const::Table(table) => format!("${}", spelling::name(&module.decls.tables[table].name)),
        Const::Elements(table) => format!("*{}", spelling::name(&module.decls.tables[table].name)),
        Const::Bool(_) | Const::Null | Const::NoCode | Const::Globals | Const::Zeros(_) => {
            unreachable!("these have names")
        }
    }
}

/// Without its position.
pub fn header(module: &Module, function: &Function, printer: &FunctionPrinter, entry_count: f64) -> String {
    let (name, params) = (spelling::name(&function.name), printer.params(function.params()));
    let mut text = match function.coroutine {
        Some(coro) => {
            format!("coro {name}{params} yields {}", spelling::type_list(&module.decls.coro_types[coro].yields))
        }
        None => format!("fn {name}{params}"),
    };
    text += &spelling::results(&function.signature.results);
    if let Some(export) = &function.export {
        text += &format!(" export {}", c_signature(export));
    }
    let mut attributes = function.attributes;
    let flags = spelling::attribute_flags(&mut attributes).map(|(word, is_set)| (word, *is_set));
    for (word, _) in flags.into_iter().chain([("measured", function.measured)]).filter(|(_, is_set)| *is_set) {
        text.extend([" ", word]);
    }
    text + &spelling::count("count", entry_count, function.measured)
}
