//! The ways in which a program is built.

use super::forms;
use super::subject::Subject;
use crate::decide::Knobs;
use crate::driver::Options;
use crate::ir::ProbeKind;
use crate::passes::{self, END, START, Settings};
use crate::profile::{Kind, Profile, Trips};
use crate::random::Random;

pub const AARCH64: &str = "aarch64-unknown-linux-gnu";
pub const PROFILE_NAME: &str = "main.kprof";

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Counts {
    Estimated,
    /// The build counts, and has no profile.
    Instrumented,
    Own,
    /// With probes that are made up, as in all that follow.
    OtherInput,
    /// Made up from this seed.
    Random(u64),
    /// Made up likewise, and said to come from samples.
    Sampled(u64),
    /// True, but of functions that have since been edited or renamed, as this seed chooses.
    Stale(u64),
}

impl Counts {
    fn spoiled(random: &mut Random) -> Counts {
        let seed = random.bits();
        random.pick(&[Counts::Random(seed), Counts::Random(seed), Counts::Sampled(seed), Counts::Stale(seed)])
    }
}

#[derive(Clone, PartialEq, Debug)]
pub struct Config {
    /// What follows `-O`.
    pub level: &'static str,
    pub counts: Counts,
    pub disabled: Vec<&'static str>,
    pub knobs: Vec<(&'static str, String)>,
    /// Whether to build for AArch64 too, besides this machine.
    pub is_cross: bool,
    /// The stage of a [plugin](forms::plugin), and whether it reverses the blocks. The result is then saved and read too.
    pub plugin: Option<(&'static str, bool)>,
    pub bisect: Option<u64>,
}

impl Config {
    pub fn new(level: &'static str, counts: Counts) -> Config {
        Config { level, counts, disabled: Vec::new(), knobs: Vec::new(), is_cross: false, plugin: None, bisect: None }
    }

    /// Every program gets each kind. The seed chooses the random parts, and the one that goes to AArch64.
    pub fn all(seed: u64, has_cross: bool) -> Vec<Config> {
        let mut random = Random::new(!seed);
        let mut configs = vec![
            Config::new("0", Counts::Estimated),
            Config::new("2", Counts::Estimated),
            Config::new("s", Counts::Estimated),
            Config::new(random.word("0 1 2 2"), Counts::Instrumented),
            Config::new("2", Counts::Own),
            Config::new("2", Counts::OtherInput),
            Config::new("2", Counts::spoiled(&mut random)),
            Config::scrambled(&mut random),
        ];
        let crossing = random.below(configs.len());
        configs[crossing].is_cross = has_cross;
        // No generated function is huge, so the limits come down to meet them.
        let cut = random.below(configs.len());
        configs[cut].knobs.push(("chunk.size", random.word("0 64 64 200 200 200 400 400").into()));
        configs[cut].knobs.push(("huge.blocks", random.word("8 5000").into()));
        // Nor does any make many objects.
        for config in configs.iter_mut().filter(|_| random.percent(50)) {
            config.knobs.extend(["fields.objects", "fields.uses", "capacity.arrays"].map(|knob| (knob, "0".into())));
        }
        let (piped, stages) = (random.below(configs.len()), Vec::from_iter(passes::all().map(|pass| pass.name)));
        let stages = [random.pick(&stages), random.pick(&stages), START, END];
        configs[piped].plugin = Some((random.pick(&stages), random.percent(50)));
        configs
    }

    fn scrambled(random: &mut Random) -> Config {
        let counts = [Counts::Estimated, Counts::Own, Counts::OtherInput, Counts::spoiled(random)];
        let mut config = Config::new(random.word("1 s 2 2 2 2"), random.pick(&counts));
        let share = random.pick(&[5, 15, 40]);
        // Native code cannot do without `split`.
        config.disabled =
            passes::all().map(|pass| pass.name).filter(|&it| it != "split" && random.percent(share)).collect();
        for (name, default, _) in Knobs::default().describe() {
            if random.percent(50) {
                config.knobs.extend(random_setting(random, name, &default).map(|value| (name, value)));
            }
        }
        config
    }

    /// Whether the build has the passes that clean up after those which leave dead pointers in use.
    pub fn frees_promptly(&self) -> bool {
        !self.disabled.iter().any(|pass| ["dce", "forget"].contains(pass))
    }

    pub fn options(&self) -> Options {
        let mut knobs = Knobs::default();
        for (name, value) in &self.knobs {
            knobs.set(name, value).expect("the knob took this value before");
        }
        let disabled = self.disabled.iter().map(|&name| name.into()).collect();
        let plugins = self.plugin.iter().map(|&(stage, reverses)| forms::plugin(stage, reverses)).collect();
        let passes = Settings {
            level: self.level.parse().unwrap_or(2),
            disabled,
            verify: true,
            plugins,
            print_after: Vec::new(),
        };
        let instrument = self.counts == Counts::Instrumented;
        let machine = super::native::target(self.is_cross).machine();
        Options {
            passes,
            small: self.level == "s",
            knobs,
            machine,
            instrument,
            bisect: self.bisect,
            keep_history: false,
        }
    }

    /// The contents of the profile to build with.
    pub fn profile(&self, subject: &Subject) -> Option<Vec<u8>> {
        match self.counts {
            Counts::Estimated | Counts::Instrumented => None,
            Counts::Own => Some(subject.profile(&subject.own_counters)),
            Counts::OtherInput => Some(subject.profile(&with_random_probes(subject, &subject.other_counters))),
            Counts::Random(seed) => {
                Some(subject.profile(&random_counters(seed, &with_random_probes(subject, &subject.own_counters))))
            }
            Counts::Sampled(seed) => {
                let counters = random_counters(seed, &subject.own_counters);
                Some(Profile { kind: Kind::Sampled { samples: 5000 }, counters, ..own_profile(subject) }.encode())
            }
            Counts::Stale(seed) => Some(outdated(seed, own_profile(subject)).encode()),
        }
    }

    /// The same on the command line.
    pub fn flags(&self) -> String {
        let mut flags = vec![format!("-O{} --verify", self.level)];
        match self.counts {
            Counts::Estimated => {}
            Counts::Instrumented => flags.push(format!("--profile-generate={PROFILE_NAME}")),
            _ => flags.push(format!("--profile-use {PROFILE_NAME}")),
        }
        flags.extend(self.disabled.iter().map(|pass| format!("--disable {pass}")));
        flags.extend(self.knobs.iter().map(|(name, value)| format!("--set {name}={value}")));
        flags.extend(self.is_cross.then(|| format!("--target {AARCH64}")));
        let action = |reverses| if reverses { "reverses" } else { "renames" };
        flags.extend(
            self.plugin
                .map(|(stage, reverses)| format!("--plugin {stage}='a command that {} blocks'", action(reverses))),
        );
        flags.join(" ")
    }
}

/// A value that the knob accepts: a number scaled from its default, or one of the words that some knob takes.
fn random_setting(random: &mut Random, name: &str, default: &str) -> Option<String> {
    let candidates = match default.parse::<f64>() {
        Ok(number) => {
            let scaled = number * random.pick(&[0.0, 0.1, 0.5, 2.0, 4.0]);
            vec![scaled.to_string(), scaled.ceil().to_string(), "100".into()]
        }
        Err(_) if default == "auto" => vec![random.word("0 1 4 20 100").into()],
        Err(_) => vec![random.word("true false").into(), random.word("all off").into()],
    };
    candidates.into_iter().find(|value| Knobs::default().set(name, value).is_ok())
}

/// From slightly wrong to absurd. Some counters hold call targets, and those are spoiled alike.
fn random_counters(seed: u64, true_counters: &[u64]) -> Vec<u64> {
    let mut random = Random::new(seed);
    let (spoiled, zeros, bits) =
        (random.pick(&[10, 50, 100, 100]), random.pick(&[0, 0, 30, 90]), random.pick(&[2, 12, 12, 40, 64]));
    let counter = |&count: &u64| match random.percent(spoiled) {
        false => count,
        true if random.percent(zeros) => 0,
        true if bits == 64 && random.percent(20) => u64::MAX,
        true => random.bits() >> (64 - random.between(1, bits)),
    };
    true_counters.iter().map(counter).collect()
}

/// Probes that claim a usual trip count, a rate of misses, a usual room and a number of objects, whatever the program does. The trip counts are small,
/// so some are true.
fn with_random_probes(subject: &Subject, counters: &[u64]) -> Vec<u64> {
    let (mut random, mut counters) = (Random::new(subject.outcome.instructions), counters.to_vec());
    for (kind, range) in &subject.probes {
        let own = &mut counters[range.clone()];
        match kind {
            ProbeKind::Trips => {
                own[random.pick(&[1, 2, 3, 3, 4, 4, 5, 6, 8, 16, Trips::LONG_RUNS])] = 1000;
                own[random.below(own.len())] += random.pick(&[0, 10, 5000]);
            }
            ProbeKind::Misses => own.copy_from_slice(&[1000, random.pick(&[0, 100, 500, 500])]),
            ProbeKind::Growth => own[..random.pick(&[0, 4, 5, 6, 12])].fill(1000),
            ProbeKind::Alive => own[random.below(own.len())] = 1000,
        }
    }
    counters
}

fn own_profile(subject: &Subject) -> Profile {
    Profile::decode(&subject.profile(&with_random_probes(subject, &subject.own_counters))).expect("it was just written")
}

/// Changes what the profile remembers of the source, which is what an edit looks like to the compiler.
fn outdated(seed: u64, mut profile: Profile) -> Profile {
    let mut random = Random::new(seed);
    for function in &mut profile.layout.functions {
        if random.percent(15) {
            function.name.push_str("_before");
        }
        if random.percent(50) {
            continue;
        }
        function.hash = random.bits();
        let share = random.pick(&[5, 30, 90]);
        for index in 0..function.blocks.len() {
            if random.percent(share) {
                // Another block's, so that some are paired wrongly.
                let other = &function.blocks[random.below(function.blocks.len())];
                (function.blocks[index].hash, function.blocks[index].test) = (other.hash, other.test);
            }
        }
    }
    profile
}
