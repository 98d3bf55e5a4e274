//! Tables as CSV.

use crate::source::printable;

pub fn csv<Cell: AsRef<[u8]>>(rows: impl IntoIterator<Item = impl IntoIterator<Item = Cell>>) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    rows.into_iter().for_each(|row| writer.write_record(row).expect("every row has as many cells"));
    String::from_utf8_lossy(&writer.into_inner().expect("a vector takes any bytes")).into()
}

/// A spreadsheet would take a cell that starts with one of these for a formula.
pub fn text_cell(text: &str) -> String {
    let text = printable(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}
