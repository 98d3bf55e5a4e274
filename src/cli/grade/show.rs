//! One student's grade, as text and as JSON.

use serde_json::json;

use crate::cli::output::{FAILED, PASSED};
use crate::course::{Assignment, Case, Grade, Mark};
use crate::report::Column::{Left, Right};
use crate::report::{grouped, table};

/// A longer source is left for `--source` to show.
const SOURCE_LINES: usize = 80;

pub struct Report<'a> {
    pub assignment: &'a Assignment,
    pub seed: u64,
    pub command: &'a str,
    pub grade: &'a Grade,
    /// The smallest case with a wrong result, and what is wrong.
    pub failure: Option<(&'a Case, &'a String)>,
}

/// Rounded down, so that only full marks are 100.
pub fn percent(score: f64) -> u32 {
    (100.0 * score) as u32
}

/// What the case with the lowest score could do better.
pub fn hint(assignment: &Assignment, grade: &Grade) -> Option<String> {
    let worst = grade.marks.iter().filter(|mark| mark.hint.is_some()).min_by(|a, b| a.score().total_cmp(&b.score()))?;
    Some(format!("In case {}, {}.\n{}", worst.name, worst.hint.as_ref()?, assignment.advice))
}

impl Report<'_> {
    pub fn text(&self) -> String {
        let row = |mark: &Mark| {
            let own = mark.cost.as_ref().map_or("wrong".into(), |&cost| grouped(cost));
            vec![
                mark.name.clone(),
                grouped(mark.nothing),
                grouped(mark.kelvin),
                own,
                format!("{}%", percent(mark.score())),
            ]
        };
        let columns = [Left("case"), Right("as given"), Right("Kelvin"), Right("yours"), Right("score")];
        let mut text = format!(
            "The cost is in {}.\n\n{}\n",
            self.assignment.unit,
            table(&columns, self.grade.marks.iter().map(row))
        );
        let score = percent(self.grade.score());
        if let Some((case, problem)) = self.failure {
            text + &self.failure_text(case, problem)
                + &format!("{FAILED}Score: {score}%{FAILED:#}, halved for a wrong result\n")
        } else {
            text.extend(hint(self.assignment, self.grade).map(|hint| hint + "\n\n"));
            text + &format!("{PASSED}Score: {score}%{PASSED:#}\n")
        }
    }

    fn failure_text(&self, case: &Case, problem: &str) -> String {
        let seed = if self.seed == 1 { String::new() } else { format!(" --seed {}", self.seed) };
        let show = format!("kelvin grade {}{seed} --case {}", self.assignment.name, case.name());
        let (command, input) = (self.command, &case.input);
        let source = if case.source.lines().count() <= SOURCE_LINES {
            let lines = case.source.lines().zip(1..).map(|(line, number)| format!("{number:>4} | {line}\n"));
            format!("The source of case {}:\n{}\n", case.name(), String::from_iter(lines))
        } else {
            format!("To see the source of case {}:\n    {show} --source\n", case.name())
        };
        format!(
            "{source}To read your result, and to run it:\n    {show} | {command} > result.json\n    kelvin opt result.json\n    \
             echo {input} | kelvin opt result.json --run\n\nThe smallest case that fails is {}: {problem}\n\n",
            case.name()
        )
    }

    pub fn json(&self) -> String {
        let case = |mark: &Mark| {
            json!({
                "name": mark.name,
                "passed": mark.cost.is_ok(),
                "score": mark.score(),
                "cost": mark.cost.as_ref().ok(),
                "given_cost": mark.nothing,
                "kelvin_cost": mark.kelvin,
                "message": mark.cost.as_ref().err().or(mark.hint.as_ref()),
            })
        };
        let smallest = |(case, problem): (&Case, _)| json!({"name": case.name(), "message": problem, "source": case.source, "input": case.input});
        let cases = Vec::from_iter(self.grade.marks.iter().map(case));
        format!(
            "{}\n",
            json!({"score": self.grade.score(), "cases": cases, "smallest_failure": self.failure.map(smallest)})
        )
    }
}
