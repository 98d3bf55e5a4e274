//! The part of a program that a command has been narrowed to.

use std::path::Path;
use std::str::FromStr;

use clap::Args;

#[derive(Args, Clone, Default)]
pub struct Focus {
    /// Only this function. `Queue.push` is every `Queue[T].push`
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Only this line
    #[arg(long, value_name = "[FILE:]N")]
    line: Option<Line>,
    /// Show the standard library's own functions and lines, where the user's would be charged for them
    #[arg(long)]
    pub library: bool,
}

#[derive(Clone)]
struct Line {
    file: Option<String>,
    number: u32,
}

impl FromStr for Line {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Line, Self::Err> {
        let (file, number) = text.rsplit_once(':').map_or((None, text), |(file, number)| (Some(file.into()), number));
        Ok(Line { file, number: number.parse().map_err(|_| "a line is written as `12` or `app.kel:12`")? })
    }
}

impl Focus {
    pub fn is_narrow(&self) -> bool {
        self.function.is_some() || self.line.is_some()
    }

    /// A profile names a file from the root file's folder, so either path may be the end of the other.
    pub fn holds(&self, function: &str, file: &str, line: u32, in_library: bool) -> bool {
        let is_file = |wanted: &String| {
            let [a, b] = [wanted, file].map(|path| Path::new(path.strip_suffix(".kel").unwrap_or(path)));
            !file.is_empty() && (a.ends_with(b) || b.ends_with(a))
        };
        // A bare number is one of the user's lines.
        let is_line =
            |wanted: &Line| wanted.number == line && wanted.file.as_ref().map_or(self.library || !in_library, is_file);
        self.function.as_ref().is_none_or(|wanted| wanted == function || *wanted == without_type_arguments(function))
            && self.line.as_ref().is_none_or(is_line)
    }
}

fn without_type_arguments(name: &str) -> String {
    let mut depth = 0;
    let is_outside = |&it: &char| {
        depth += i32::from(it == '[') - i32::from(it == ']');
        depth == 0 && it != ']'
    };
    name.chars().filter(is_outside).collect()
}
