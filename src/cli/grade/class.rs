//! A whole class's grades, as CSV.

use std::path::Path;

use super::show::{hint, percent};
use crate::cli::output;
use crate::course::{self, Case};
use crate::driver::{Error, Filter};
use crate::report::spreadsheet::{csv, text_cell};
use crate::source::printable;

/// Each row is printed as soon as it is known, so an interrupt loses none.
pub fn grade(class: &Path, cases: &[Case], command: &Filter) -> Result<(), Error> {
    let entries = class.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut students =
        Vec::from_iter(entries.map_err(|error| Error::io("list", class, &error))?.iter().map(|it| it.file_name()));
    students.retain(|name| class.join(name).is_dir() && !name.as_encoded_bytes().starts_with(b"."));
    students.sort();
    if students.is_empty() {
        return Err(Error::Input(format!("`{}` has no subfolders: it needs one for each student", class.display())));
    }
    output::result(&csv([["student", "assignment", "score", "cases_passed", "comment"]]))?;
    for student in students {
        let (name, assignment) = (student.to_string_lossy(), cases[0].assignment);
        output::step("Grading", &printable(&name));
        let grade = course::grade(cases, &Filter { folder: Some(class.join(&student)), ..command.clone() });
        let failure = grade.marks.iter().find_map(|it| Some(format!("Case {}: {}", it.name, it.cost.as_ref().err()?)));
        let comment = failure.or_else(|| hint(assignment, &grade)).unwrap_or_default();
        let comment = Vec::from_iter(comment.split_whitespace()).join(" ");
        let passed = grade.marks.iter().filter(|mark| mark.cost.is_ok()).count().to_string();
        let score = percent(grade.score()).to_string();
        output::result(&csv([[text_cell(&name), assignment.name.into(), score, passed, text_cell(&comment)]]))?;
    }
    Ok(())
}
