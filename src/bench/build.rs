//! The ways to build a benchmark and its twin.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use object::{Object, ObjectSection, SectionKind};

use super::edit::Edit;
use super::measure::Launcher;
use super::suite::Input;
use super::{Benchmark, RunOptions};
use crate::backend::Program;
use crate::driver::{self, Error, Options, Toolchain, files};
use crate::passes::{self, Settings};
use crate::profile::Profile;
use crate::source::Sources;

pub const PEER_FLAGS: [&str; 4] = ["-std=c++20", "-O2", "-ffp-contract=off", "-fno-math-errno"];

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Unoptimized,
    Plain,
    Instrumented,
    Guided,
    /// The same code as `Guided`, so that the difference between them is noise.
    GuidedAgain,
    /// Trained on the tiny `test` input.
    Undertrained,
    /// Trained on a run that does next to nothing.
    Untrained,
    /// It samples itself.
    Sampling,
    /// Trained by samples.
    Sampled,
    /// These three have a small [edit](super::edit): without a profile, with a new one, and with the one from before.
    EditedPlain,
    EditedGuided,
    Stale,
    /// Guided, but with one pass disabled.
    Without(&'static str),
    Peer,
    PeerGuided,
}

impl Kind {
    pub const OURS: [Kind; 6] =
        [Kind::Unoptimized, Kind::Plain, Kind::Instrumented, Kind::Guided, Kind::GuidedAgain, Kind::Undertrained];
    /// These are only built when they are named.
    pub const ON_REQUEST: [Kind; 6] =
        [Kind::Untrained, Kind::Sampling, Kind::Sampled, Kind::EditedPlain, Kind::EditedGuided, Kind::Stale];
    pub const PEERS: [Kind; 2] = [Kind::Peer, Kind::PeerGuided];

    pub fn ablations() -> impl Iterator<Item = Kind> {
        passes::all().filter(|pass| pass.level > 0).map(|pass| Kind::Without(pass.name))
    }

    pub fn is_peer(self) -> bool {
        Kind::PEERS.contains(&self)
    }

    pub fn name(self) -> String {
        match self {
            Kind::Unoptimized => "O0".into(),
            Kind::Plain => "O2".into(),
            Kind::Instrumented => "instrumented".into(),
            Kind::Guided => "pgo".into(),
            Kind::GuidedAgain => "pgo-again".into(),
            Kind::Undertrained => "pgo-test".into(),
            Kind::Untrained => "pgo-idle".into(),
            Kind::Sampling => "sampling".into(),
            Kind::Sampled => "pgo-sampled".into(),
            Kind::EditedPlain => "O2-edited".into(),
            Kind::EditedGuided => "pgo-edited".into(),
            Kind::Stale => "pgo-stale".into(),
            Kind::Without(pass) => format!("no-{pass}"),
            Kind::Peer => "peer".into(),
            Kind::PeerGuided => "peer-pgo".into(),
        }
    }
}

pub struct Built {
    pub executable: PathBuf,
    pub text_bytes: u64,
    pub seconds: f64,
}

/// Builds one benchmark, in a folder of its own.
pub struct Workshop<'a> {
    benchmark: &'a Benchmark,
    options: &'a RunOptions<'a>,
    launcher: &'a Launcher,
    folder: &'a Path,
    trained: Option<Profile>,
    /// What the build under way changes in the benchmark.
    edit: Option<Edit>,
}

impl<'a> Workshop<'a> {
    pub fn new(
        benchmark: &'a Benchmark,
        options: &'a RunOptions,
        launcher: &'a Launcher,
        folder: &'a Path,
    ) -> Workshop<'a> {
        Workshop { benchmark, options, launcher, folder, trained: None, edit: None }
    }

    pub fn build(&mut self, kind: Kind) -> Result<Built, Error> {
        let name = kind.name();
        self.edit = None;
        if matches!(kind, Kind::EditedPlain | Kind::EditedGuided | Kind::Stale) {
            self.edit = Some(Edit::new(&self.benchmark.source, &self.trained()?)?);
        }
        let profile = match kind {
            Kind::Peer => return self.build_twin(&name, &[]),
            Kind::PeerGuided => return self.build_guided_twin(&name),
            Kind::Unoptimized | Kind::Plain | Kind::Instrumented | Kind::Sampling | Kind::EditedPlain => None,
            Kind::Undertrained => Some(self.train("counting-test", &self.benchmark.test)?),
            Kind::Untrained => Some(self.train_on_nothing()?),
            Kind::Guided | Kind::GuidedAgain | Kind::Without(_) | Kind::Stale => Some(self.trained()?),
            Kind::EditedGuided => Some(self.train("counting-edited", &self.benchmark.train)?),
            Kind::Sampled => Some(self.sample()?),
        };
        self.compile(&name, kind, profile.as_slice())
    }

    fn trained(&mut self) -> Result<Profile, Error> {
        let profile = self.trained.take().map_or_else(|| self.train("counting-train", &self.benchmark.train), Ok)?;
        Ok(self.trained.insert(profile).clone())
    }

    /// Repeats the training input until the time is up.
    fn sample(&self) -> Result<Profile, Error> {
        let sampling = self.compile("sampling-train", Kind::Sampling, &[])?.executable;
        let mut seconds = 0.0;
        while seconds <= self.options.sample_seconds {
            seconds += self.launcher.run(&sampling, &self.benchmark.train)?.seconds;
        }
        driver::read_profile(&files::with_suffix(&sampling, ".kprof"))
    }

    fn train(&self, name: &str, input: &Input) -> Result<Profile, Error> {
        let counting = self.compile(name, Kind::Instrumented, &[])?.executable;
        self.launcher.run(&counting, input)?;
        driver::read_profile(&files::with_suffix(&counting, ".kprof"))
    }

    /// The `test` input with 0 for each number. The run may well fail, which leaves its counts all the same.
    fn train_on_nothing(&self) -> Result<Profile, Error> {
        let (counting, test) =
            (self.compile("counting-idle", Kind::Instrumented, &[])?.executable, &self.benchmark.test);
        let args: Vec<&str> = test.args.iter().map(|arg| if arg.parse::<f64>().is_ok() { "0" } else { arg }).collect();
        self.launcher.launch(&counting, &args, &test.folder)?;
        driver::read_profile(&files::with_suffix(&counting, ".kprof"))
    }

    fn compile(&self, name: &str, kind: Kind, profiles: &[Profile]) -> Result<Built, Error> {
        let disabled = if let Kind::Without(pass) = kind { vec![pass.into()] } else { Vec::new() };
        let passes = Settings { level: if kind == Kind::Unoptimized { 0 } else { 2 }, disabled, ..Settings::default() };
        let machine = self.options.target.machine();
        let options = Options { passes, machine, instrument: kind == Kind::Instrumented, ..Options::default() };
        let (toolchain, executable) = (Toolchain::new(&self.options.target, None)?, self.folder.join(name));
        // Before the clock starts, since it is built only once on a machine.
        toolchain.runtime_library()?;
        let start = Instant::now();
        let mut sources = self.edit.as_ref().map_or_else(Sources::on_disk, Edit::sources);
        let lowered = driver::front_end(&mut sources, &self.benchmark.source, true)?;
        let is_sampling = kind == Kind::Sampling;
        let optimize = if is_sampling { driver::optimize_traced } else { driver::optimize };
        let object = optimize(lowered, &options, profiles, &mut |_| {})?
            .object(&self.options.target, Program { is_sampling, ..Program::default() })?;
        toolchain.link(&object, &[], &executable)?;
        Ok(Built { seconds: start.elapsed().as_secs_f64(), executable, text_bytes: text_bytes(&object) })
    }

    /// Runs in our folder, where a twin's own training run also leaves its profile.
    fn peer(&self) -> Command {
        let compiler = self.options.peer.expect("a twin is only built with a peer");
        let mut command =
            Command::new(if compiler.components().count() > 1 { files::real_path(compiler) } else { compiler.into() });
        command.current_dir(self.folder);
        command
    }

    fn build_twin(&self, name: &str, flags: &[&str]) -> Result<Built, Error> {
        let (twin, object) = (self.benchmark.twin.as_deref().expect("it has a twin"), self.folder.join("twin.o"));
        let start = Instant::now();
        run_peer(
            self.peer().args(PEER_FLAGS).args(flags).arg("-c").arg(files::real_path(twin)).arg("-o").arg(&object),
        )?;
        run_peer(self.peer().args(flags).arg(&object).args(["-o", name]))?;
        let seconds = start.elapsed().as_secs_f64();
        let object = files::read(&object)?;
        Ok(Built { executable: self.folder.join(name), text_bytes: text_bytes(&object), seconds })
    }

    fn build_guided_twin(&self, name: &str) -> Result<Built, Error> {
        let counting = self.build_twin("peer-counting", &["-fprofile-generate"])?.executable;
        self.launcher.run(&counting, &self.benchmark.train)?;
        let merger = run_peer(self.peer().arg("-print-prog-name=llvm-profdata"))?;
        let raw = files::with_suffix(&counting, ".profraw");
        run_peer(
            Command::new(merger.trim()).arg("merge").arg(raw).args(["-o", "twin.profdata"]).current_dir(self.folder),
        )?;
        self.build_twin(name, &["-fprofile-use=twin.profdata"])
    }
}

fn run_peer(command: &mut Command) -> Result<String, Error> {
    let printed = driver::run_tool(command, "build a twin", "check the name after --peer")?;
    Ok(String::from_utf8_lossy(&printed.stdout).into())
}

fn text_bytes(object: &[u8]) -> u64 {
    let code =
        |file: object::File| file.sections().filter(|it| it.kind() == SectionKind::Text).map(|it| it.size()).sum();
    object::File::parse(object).map_or(0, code)
}
