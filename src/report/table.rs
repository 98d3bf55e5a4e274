//! Tables as text, with columns as wide as their cells.

use super::BOLD;

/// A column, by its heading and the side that its cells keep to.
#[derive(Clone, Copy)]
pub enum Column<'a> {
    Left(&'a str),
    Right(&'a str),
}

/// Each row has a cell for each column.
pub fn table(columns: &[Column], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let headings: Vec<String> = columns.iter().map(|&(Column::Left(text) | Column::Right(text))| text.into()).collect();
    let rows: Vec<Vec<String>> = rows.into_iter().collect();
    let width = |at: usize| rows.iter().chain([&headings]).map(|row| row[at].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..columns.len()).map(width).collect();
    let line = |cells: &[String]| {
        let padded = cells.iter().zip(columns).zip(&widths).map(|((cell, column), &width)| match column {
            Column::Left(_) => format!("{cell:<width$}"),
            Column::Right(_) => format!("{cell:>width$}"),
        });
        padded.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    let body: String = rows.iter().map(|row| line(row) + "\n").collect();
    format!("{BOLD}{}{BOLD:#}\n{body}", line(&headings))
}

#[test]
fn a_long_cell_widens_its_column() {
    let rows = [["größer", "1", "a"], ["b", "1,000", ""]].map(|row| row.map(String::from).into());
    let text = table(&[Column::Left("name"), Column::Right("n"), Column::Left("note")], rows);
    assert_eq!(
        anstream::adapter::strip_str(&text).to_string(),
        "name        n  note\ngrößer      1  a\nb       1,000\n"
    );
}
