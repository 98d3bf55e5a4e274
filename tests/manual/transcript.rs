//! Commands with their quoted output, which holds both streams and then `[status N]` if that is not 0.
//!
//! A line `...` stands for any number of lines, and `…` for any text within a line. In a line that ends with `# varies`,
//! such as a time, the numbers are only an example and the rest is the start of the real line.

use libtest_mimic::Failed;

use crate::common::Folder;

const GAP: &str = "...";
const BLANK: char = '…';
const VARIES: &str = "# varies";

/// What a terminal would show.
pub fn run(folder: &Folder, command: &str) -> String {
    let ran = folder.shell(&format!("exec 2>&1; {command}"));
    let status = if ran.status == 0 { String::new() } else { format!("[status {}]", ran.status) };
    ran.stdout.lines().chain(status.lines()).map(|line| format!("{}\n", line.trim_end())).collect()
}

/// The transcript as it should be. It is unchanged if it is right.
pub fn renewed(transcript: &str, run: impl Fn(&str) -> String) -> String {
    let lines: Vec<&str> = transcript.lines().collect();
    let mut text = String::new();
    for entry in lines.chunk_by(|_, next| !next.starts_with("$ ")) {
        let command = entry[0].strip_prefix("$ ").expect("a transcript starts with a command");
        let output = run(command);
        let quoted = renewed_quotation(&entry[1..], &output.lines().collect::<Vec<_>>());
        text.extend([entry[0]].into_iter().chain(quoted).map(|line| format!("{line}\n")));
    }
    text
}

/// If only numbers have changed, the same lines are quoted. Otherwise all are, for the author to choose from again.
fn renewed_quotation<'a>(quoted: &[&'a str], output: &[&'a str]) -> Vec<&'a str> {
    // A gap does not hide a failure.
    let hides_status = output.last().is_some_and(|last| last.starts_with("[status ") && quoted.last() != Some(last));
    let is_alike = |pattern: &str, line: &str| fits(&without_numbers(pattern), &without_numbers(line));
    let aligned = align(quoted, output, &fits).or_else(|| align(quoted, output, &is_alike));
    aligned.filter(|_| !hides_status).unwrap_or_else(|| output.to_vec())
}

/// The quotation, with each line that does not fit replaced by the line of output that it stands for.
fn align<'a>(quoted: &[&'a str], output: &[&'a str], stands_for: &dyn Fn(&str, &str) -> bool) -> Option<Vec<&'a str>> {
    let Some((&pattern, rest)) = quoted.split_first() else { return output.is_empty().then(Vec::new) };
    let (first, others) = if pattern == GAP {
        (GAP, (0..=output.len()).find_map(|skipped| align(rest, &output[skipped..], stands_for))?)
    } else {
        let line = *output.first().filter(|line| stands_for(pattern, line))?;
        (if fits(pattern, line) { pattern } else { line }, align(rest, &output[1..], stands_for)?)
    };
    Some([vec![first], others].concat())
}

fn fits(pattern: &str, line: &str) -> bool {
    if let Some(example) = pattern.strip_suffix(VARIES) {
        return without_numbers(line).starts_with(&without_numbers(example));
    }
    let Some((start, rest)) = pattern.split_once(BLANK) else { return pattern == line };
    let Some(line) = line.strip_prefix(start) else { return false };
    (0..=line.len()).filter_map(|skipped| line.get(skipped..)).any(|tail| fits(rest, tail))
}

fn without_numbers(line: &str) -> String {
    line.replace(|it: char| it.is_ascii_digit() || " ,.".contains(it), "")
}

pub fn self_test() -> Result<(), Failed> {
    let prints = |output: &'static str| move |_: &str| output.to_owned();
    let right = "$ a\n...\ncount 12\ntook … ms\n";
    assert_eq!(renewed(right, prints("start\ncount 7\ncount 12\ntook 3.5 ms\n")), right);
    assert_eq!(renewed(right, prints("start\ncount 1,300\ntook 4 ms\n")), "$ a\n...\ncount 1,300\ntook … ms\n");
    assert_eq!(renewed(right, prints("count 12\nmore\ntook 4 ms\n")), "$ a\ncount 12\nmore\ntook 4 ms\n");
    assert_eq!(renewed("$ a\n$ b\n", prints("noise\n")), "$ a\nnoise\n$ b\nnoise\n");
    assert_eq!(renewed("$ a\n...\n", prints("no\n[status 1]\n")), "$ a\nno\n[status 1]\n");
    assert!(fits("took 3.5 ms  # varies", "took 12 ms, in all") && !fits("took 3.5 ms  # varies", "took 12 s"));
    Ok(())
}
