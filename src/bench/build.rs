//! The ways to build a benchmark and its twin.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use object::{Object, ObjectSection, SectionKind};

use super::edit::Edit;
use super::measure::{Launch, Launcher};
use super::suite::Input;
use super::{Benchmark, RunOptions};
use crate::backend::{Program, Target};
use crate::driver::{self, Error, Foreign, Options, Toolchain, files};
use crate::passes;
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

    fn is_peer(self) -> bool {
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

/// What a benchmark's flags ask of each of our builds.
pub struct Setup {
    pub options: Options,
    pub target: Target,
    pub toolchain: Toolchain,
    pub foreign: Foreign,
    pub links_only_c_library: bool,
}

pub struct Built {
    pub launch: Launch,
    /// Empty for a peer that is only a command.
    pub object: Vec<u8>,
    pub seconds: f64,
}

impl Built {
    pub fn text_bytes(&self) -> u64 {
        let code =
            |file: object::File| file.sections().filter(|it| it.kind() == SectionKind::Text).map(|it| it.size()).sum();
        object::File::parse(&*self.object).map_or(0, code)
    }

    /// Of a build that counts or takes samples, once it has run.
    fn profile(&self) -> Result<Profile, Error> {
        driver::read_profile(&files::with_suffix(self.launch.words[0].as_ref(), ".kprof"))
    }
}

/// Builds one benchmark, in a folder of its own.
pub struct Workshop<'a> {
    benchmark: &'a Benchmark,
    options: &'a RunOptions<'a>,
    launcher: &'a Launcher,
    folder: &'a Path,
    setup: Setup,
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
    ) -> Result<Workshop<'a>, Error> {
        Ok(Workshop {
            benchmark,
            options,
            launcher,
            folder,
            setup: (options.setup)(benchmark)?,
            trained: None,
            edit: None,
        })
    }

    pub fn can_build(&self, kind: Kind) -> bool {
        !kind.is_peer() || self.has_twin() || (kind == Kind::Peer && self.benchmark.peer.is_some())
    }

    fn has_twin(&self) -> bool {
        self.options.peer.is_some() && self.benchmark.twin.is_some()
    }

    pub fn build(&mut self, kind: Kind) -> Result<Built, Error> {
        let name = kind.name();
        self.edit = None;
        if matches!(kind, Kind::EditedPlain | Kind::EditedGuided | Kind::Stale) {
            self.edit = Some(Edit::new(&self.benchmark.source, &self.trained()?)?);
        }
        let profile = match kind {
            Kind::Peer if self.has_twin() => return self.build_twin(&name, &[]),
            Kind::Peer => {
                let words = self.benchmark.peer.iter().flatten().map(OsString::from).collect();
                return Ok(Built { launch: Launch { name, words }, object: Vec::new(), seconds: 0.0 });
            }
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
        let sampling = self.compile("sampling-train", Kind::Sampling, &[])?;
        let mut seconds = 0.0;
        while seconds <= self.options.sample_seconds {
            seconds += self.launcher.run(&sampling.launch, &self.benchmark.train)?.seconds;
        }
        sampling.profile()
    }

    fn train(&self, name: &str, input: &Input) -> Result<Profile, Error> {
        let counting = self.compile(name, Kind::Instrumented, &[])?;
        self.launcher.run(&counting.launch, input)?;
        counting.profile()
    }

    /// The `test` input with 0 for each number, and no standard input. The run may well fail, which leaves its counts all the same.
    fn train_on_nothing(&self) -> Result<Profile, Error> {
        let (counting, test) = (self.compile("counting-idle", Kind::Instrumented, &[])?, &self.benchmark.test);
        let args = test.args.iter().map(|arg| if arg.parse::<f64>().is_ok() { "0".into() } else { arg.into() });
        self.launcher.launch(&Vec::from_iter(counting.launch.words.iter().cloned().chain(args)), &test.folder, None)?;
        counting.profile()
    }

    fn compile(&self, name: &str, kind: Kind, profiles: &[Profile]) -> Result<Built, Error> {
        let Setup { options, target, toolchain, foreign, links_only_c_library } = &self.setup;
        let mut options = Options { instrument: kind == Kind::Instrumented, ..options.clone() };
        match kind {
            Kind::Without(pass) => options.passes.disabled.push(pass.into()),
            Kind::Unoptimized => (options.passes.level, options.small) = (0, false),
            _ => {}
        }
        // Before the clock starts, since it is built only once on a machine.
        toolchain.runtime_library()?;
        let (start, executable) = (Instant::now(), self.folder.join(name));
        let mut sources = self.edit.as_ref().map_or_else(Sources::on_disk, Edit::sources);
        let lowered = driver::front_end(&mut sources, &self.benchmark.source, true)?;
        let is_sampling = kind == Kind::Sampling;
        let optimize = if is_sampling { driver::optimize_traced } else { driver::optimize };
        let program = Program { is_sampling, links_only_c_library: *links_only_c_library, ..Program::default() };
        let object = optimize(lowered, &options, profiles, &mut |_| {})?.object(target, program)?;
        files::write_atomically(&executable, &toolchain.link_with(&object, foreign)?.executable, files::EXECUTABLE)?;
        Ok(Built { seconds: start.elapsed().as_secs_f64(), launch: (&executable).into(), object })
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
        Ok(Built { launch: (&self.folder.join(name)).into(), object: files::read(&object)?, seconds })
    }

    fn build_guided_twin(&self, name: &str) -> Result<Built, Error> {
        let counting = self.build_twin("peer-counting", &["-fprofile-generate"])?;
        self.launcher.run(&counting.launch, &self.benchmark.train)?;
        let merger = run_peer(self.peer().arg("-print-prog-name=llvm-profdata"))?;
        let raw = self.launcher.raw_profile();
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
