//! Makes a failure easy to act on: a small program, few flags, and the change at fault.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::compare::{Case, Finding, Stage, Tally, compare, optimize};
use super::config::{Config, Counts, PROFILE_NAME};
use super::generate::INPUT;
use super::shrink::shrink;
use super::subject::{FILE_NAME, STEP_LIMIT, Subject};

/// Each try of a program that hangs costs seconds, so shrinking may have to stop short.
const SHRINKING_TIME: Duration = Duration::from_secs(180);

#[derive(Clone)]
pub struct Failure {
    pub program: String,
    pub config: Config,
    pub finding: Finding,
}

impl Failure {
    fn case(&self) -> Option<Case> {
        Some(Case { subject: Arc::new(Subject::new(&self.program, STEP_LIMIT).ok()?), config: self.config.clone() })
    }

    /// A hang leaves a thread behind each time, and without a reference there is nothing to compare with.
    fn can_retry(&self) -> bool {
        !matches!(self.finding.stage, Stage::Hang | Stage::Reference)
    }

    /// The failure of a variant, if it fails at the same stage.
    fn retry(&self, program: &str, config: Config) -> Option<Failure> {
        let variant = Failure { program: program.into(), config, finding: self.finding.clone() };
        let finding = compare(&[variant.case()?], self.finding.stage, &mut Tally::default()).pop()??;
        (finding.stage == self.finding.stage).then_some(Failure { finding, ..variant })
    }

    pub fn reduced(mut self) -> Failure {
        if !self.can_retry() {
            return self;
        }
        let deadline = Instant::now() + SHRINKING_TIME;
        self.simplify_config();
        shrink(&self.program.clone(), |candidate| {
            let smaller = (Instant::now() < deadline).then(|| self.retry(candidate, self.config.clone())).flatten();
            smaller.map(|smaller| self = smaller).is_some()
        });
        self.simplify_config();
        self
    }

    fn simplify_config(&mut self) {
        let Config { disabled, knobs, .. } = self.config.clone();
        self.try_config(|config| config.is_cross = false);
        self.try_config(|config| config.plugin = None);
        // Made-up counts land on other edges whenever the program changes, which hinders shrinking.
        if let Counts::Random(_) | Counts::Sampled(_) | Counts::Stale(_) = self.config.counts {
            self.try_config(|config| config.counts = Counts::Own);
        }
        self.try_config(|config| config.counts = Counts::Estimated);
        disabled.iter().for_each(|pass| self.try_config(|config| config.disabled.retain(|other| other != pass)));
        knobs.iter().for_each(|knob| self.try_config(|config| config.knobs.retain(|other| other != knob)));
    }

    fn try_config(&mut self, simplify: impl FnOnce(&mut Config)) {
        let mut config = self.config.clone();
        simplify(&mut config);
        if let Some(simpler) = (config != self.config).then(|| self.retry(&self.program, config)).flatten() {
            *self = simpler;
        }
    }

    /// A limit for `--bisect` at which it fails, while at one less it does not.
    pub fn bisect(&self) -> Option<u64> {
        let fails = |limit| self.retry(&self.program, Config { bisect: Some(limit), ..self.config.clone() }).is_some();
        // A compiler that fails does not say how many changes there are.
        let mut bad = [0]
            .into_iter()
            .chain((0..20).map(|power| 1 << power))
            .filter(|_| self.can_retry())
            .find(|&it| fails(it))?;
        let mut good = bad / 2;
        while good + 1 < bad {
            let middle = good.midpoint(bad);
            if fails(middle) { bad = middle } else { good = middle }
        }
        Some(bad)
    }

    fn blame(&self) -> Option<String> {
        let (limit, mut case) = (self.bisect()?, self.case()?);
        case.config.bisect = Some(limit);
        let change = (self.finding.stage != Stage::Compiler).then(|| optimize(&case).ok()?.gate.last_allowed).flatten();
        Some(match limit {
            0 => "It fails with --bisect 0 too, so no optional change is at fault.".into(),
            _ => format!("It first fails with --bisect {limit}{}", change.map_or(".".into(), |it| format!(": {it}"))),
        })
    }

    /// Writes the program and its profile, and gives the report that is also at the program's end.
    pub fn save(&self, folder: &Path) -> String {
        let Finding { stage, message } = &self.finding;
        let command = format!("kelvin run {FILE_NAME} {}", self.config.flags());
        let interpret = if *stage == Stage::Interpreter { " --interpret" } else { "" };
        let report =
            format!("{stage:?}: {message}\n{command}{interpret} -- {INPUT}\n{}", self.blame().unwrap_or_default());
        let comment: String = report.lines().map(|line| format!("// {line}\n")).collect();
        _ = fs::remove_dir_all(folder);
        fs::create_dir_all(folder).expect("the failure's folder can be made");
        fs::write(folder.join(FILE_NAME), format!("{}\n{comment}", self.program)).expect("the program can be written");
        if let Some(profile) = self.case().and_then(|case| case.config.profile(&case.subject)) {
            fs::write(folder.join(PROFILE_NAME), profile).expect("the profile can be written");
        }
        format!("{}\n{report}", folder.join(FILE_NAME).display())
    }
}
