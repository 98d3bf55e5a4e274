//! `kelvin grade`

mod class;
mod show;

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::flags::seconds;
use super::output;
use crate::course::{self, ASSIGNMENTS, Assignment, CASES, Case};
use crate::driver::{Error, Filter};
use crate::source::{listed, printable};

/// Score an answer to one of the course's assignments
#[derive(Args)]
#[command(group = clap::ArgGroup::new("action").args(["list", "with", "case"]).required(true))]
pub struct Grade {
    /// The assignment
    #[arg(required_unless_present = "list")]
    name: Option<String>,
    /// The answer: a command that reads IR as JSON, and writes it back changed
    #[arg(long, value_name = "COMMAND")]
    with: Option<String>,
    /// List the assignments
    #[arg(long)]
    list: bool,
    /// Print the IR that an answer is given in this case, such as 3 or 5.2
    #[arg(long, value_name = "CASE", value_parser = case_number)]
    case: Option<(usize, Option<usize>)>,
    /// Print that case's source instead
    #[arg(long, requires = "case", conflicts_with_all = ["list", "with"])]
    source: bool,
    /// Another seed gives other programs
    #[arg(long, value_name = "N", default_value = "1")]
    seed: u64,
    /// One JSON object
    #[arg(long, conflicts_with_all = ["list", "case"])]
    json: bool,
    /// Run the command in each subfolder of this one, and print a row of CSV for each
    #[arg(long, value_name = "FOLDER", conflicts_with_all = ["json", "list", "case"])]
    class: Option<PathBuf>,
    /// For each case
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    time_limit: Duration,
    /// For each process of the command
    #[arg(long, value_name = "MIB", default_value = "2048", value_parser = clap::value_parser!(u64).range(1..))]
    memory_limit: u64,
}

fn case_number(text: &str) -> Result<(usize, Option<usize>), String> {
    let within = |text: &str, most: usize| text.parse().ok().filter(|number| (1..=most).contains(number));
    let (case, part) = text.split_once('.').map_or((text, None), |(case, part)| (case, Some(part)));
    let case = within(case, CASES.len()).ok_or(format!("the cases are 1 to {}", CASES.len()))?;
    let parts = CASES[case - 1];
    Ok((case, part.map(|part| within(part, parts).ok_or(format!("its parts are 1 to {parts}"))).transpose()?))
}

fn find(name: &str) -> Result<&'static Assignment, Error> {
    let names = listed(ASSIGNMENTS.map(|it| it.name), "and");
    let found = ASSIGNMENTS.into_iter().find(|assignment| assignment.name == name);
    found.ok_or_else(|| Error::Usage(format!("there is no assignment `{}`: there are {names}", printable(name))))
}

impl Grade {
    pub fn execute(self) -> Result<u8, Error> {
        let Some(assignment) = self.name.as_deref().filter(|_| !self.list).map(find).transpose()? else {
            return output::result(&String::from_iter(ASSIGNMENTS.map(|it| format!("{:<9} {}\n", it.name, it.about))))
                .map(|()| 0);
        };
        if let Some(number) = self.case {
            let case = Case::new(assignment, self.seed, number)?;
            return output::result(&if self.source { case.source } else { case.given.print() }).map(|()| 0);
        }
        let (command, memory_limit) = (self.with.expect("clap asks for one action"), Some(self.memory_limit));
        let command = Filter { command, folder: None, time_limit: self.time_limit, memory_limit, is_quiet: true };
        let cases = (1..=CASES.len()).map(|number| Case::new(assignment, self.seed, (number, None)));
        let cases = cases.collect::<Result<Vec<_>, _>>()?;
        if let Some(folder) = &self.class {
            return class::grade(folder, &cases, &command).map(|()| 0);
        }
        let grade = course::grade(&cases, &command);
        let failed = grade
            .first_failure()
            .map(|index| (&cases[index], grade.marks[index].cost.as_ref().expect_err("it failed")));
        let smaller = failed.map_or(Ok(None), |(case, _)| course::smallest_failure(case, self.seed, &command))?;
        let failure = smaller.as_ref().map(|(case, problem)| (case, problem)).or(failed);
        let report = show::Report { assignment, seed: self.seed, command: &command.command, grade: &grade, failure };
        output::result(&if self.json { report.json() } else { report.text() })?;
        Ok(failure.is_some().into())
    }
}
