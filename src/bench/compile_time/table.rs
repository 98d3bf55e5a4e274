//! A table of figures, as text and as JSON.

use serde_json::{Map, Value, json};

use crate::report::Column::{Left, Right};
use crate::report::table;
use crate::source::printable;

pub struct Table {
    /// Its JSON key.
    pub name: &'static str,
    pub title: &'static str,
    /// Each is a JSON key, and with spaces for underscores a heading.
    pub columns: &'static [&'static str],
    /// Each is an array with a cell for each column.
    pub rows: Vec<Value>,
}

fn cells(row: &Value) -> impl Iterator<Item = &Value> {
    row.as_array().into_iter().flatten()
}

fn cell_text(cell: &Value) -> String {
    match (cell, cell.as_f64()) {
        (Value::String(text), _) => printable(text),
        (_, Some(figure)) if cell.is_f64() && figure < 1.0 => format!("{figure:.3}"),
        (_, Some(figure)) if cell.is_f64() && figure < 100.0 => format!("{figure:.1}"),
        (_, Some(figure)) => format!("{figure:.0}"),
        _ => "-".into(),
    }
}

impl Table {
    fn text(&self) -> String {
        let headings: Vec<String> = self.columns.iter().map(|column| column.replace('_', " ")).collect();
        let columns: Vec<_> =
            [Left(&headings[0])].into_iter().chain(headings[1..].iter().map(|it| Right(it))).collect();
        let rows = self.rows.iter().map(|row| cells(row).map(cell_text).collect());
        format!("{}\n{}", self.title, table(&columns, rows))
    }

    fn json(&self) -> Value {
        let keys = || self.columns.iter().map(|column| column.to_lowercase());
        self.rows.iter().map(|row| keys().zip(cells(row).cloned()).collect::<Map<_, _>>()).collect()
    }
}

pub fn tables_text(tables: &[Table]) -> String {
    tables.iter().map(Table::text).collect::<Vec<_>>().join("\n")
}

pub fn tables_json(tables: &[Table]) -> String {
    let by_name: Map<_, _> = tables.iter().map(|table| (table.name.into(), table.json())).collect();
    format!("{}\n", json!(by_name))
}
