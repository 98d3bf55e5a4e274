//! `kelvin profile import-perf`

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use clap::Args;

use super::output;
use super::profile::warn_if_thin;
use crate::driver::{self, Error, Kind, Output, files};
use crate::profile::{self, Executable, ImportError, Profile};
use crate::source::printable;

#[derive(Args)]
pub struct ImportPerf {
    /// What `perf record` wrote
    #[arg(value_name = "PERF.DATA")]
    recording: PathBuf,
    /// The executable that was recorded, built with -g
    #[arg(long, value_name = "EXE")]
    binary: PathBuf,
    /// Where to write the profile
    #[arg(short, value_name = "OUT")]
    output: PathBuf,
}

impl ImportPerf {
    pub fn execute(self) -> Result<(), Error> {
        let inputs = [self.recording.clone(), self.binary.clone()];
        let mut outputs = vec![Output::named(&self.output, Kind::Profile)];
        driver::guard(&outputs, &inputs)?;
        let imported = self.import()?;
        let (recording, binary) = (self.recording.display(), self.binary.display());
        if imported.profiles.len() > 1 && files::is_stream(&outputs[0].path) {
            return Err(Error::Usage(format!(
                "`{binary}` has several Kelvin objects, each with a profile of its own; name a file as the output"
            )));
        }
        for profile in &imported.profiles[1..] {
            outputs.push(Output::chosen(self.sibling_path(profile, &outputs), Kind::Profile));
        }
        driver::guard(&outputs, &inputs)?;
        if imported.may_be_another_build {
            output::warning(&format!(
                "`{recording}` has no build id for `{binary}`, so the profile is wrong if another build was recorded"
            ));
        }
        for (profile, to) in imported.profiles.iter().zip(&outputs) {
            to.write(&profile.encode())?;
            if imported.object_count > 1 {
                let (root, path) = (printable(root_of(profile)), to.path.display());
                output::warning(&format!("`{binary}` has several Kelvin objects; the profile of {root} is `{path}`"));
            }
            warn_if_thin(std::slice::from_ref(profile));
        }
        Ok(())
    }

    fn import(&self) -> Result<profile::Imported, Error> {
        let (recording, bytes) = (files::read(&self.recording)?, files::read(&self.binary)?);
        let status = |path: &Path| path.metadata().map_err(|error| Error::io("read", path, &error));
        let (recorded, built) = (status(&self.recording)?, status(&self.binary)?);
        let executable = Executable {
            bytes: &bytes,
            path: &files::real_path(&self.binary),
            inode: built.ino(),
            is_newer_than_recording: recorded.is_file() && built.modified().ok() > recorded.modified().ok(),
        };
        profile::import_perf(&recording, &executable).map_err(|error| match error {
            ImportError::Executable(problem) => Error::Input(format!("`{}` {problem}", self.binary.display())),
            ImportError::Recording(problem) => Error::Input(format!("`{}` {problem}", self.recording.display())),
        })
    }

    /// As `runtime/profile_path.c` names the profile of a further object.
    fn sibling_path(&self, profile: &Profile, taken: &[Output]) -> PathBuf {
        let stem = Path::new(root_of(profile)).file_stem().unwrap_or_default().display();
        let numbers = std::iter::once(String::new()).chain((2..).map(|number| format!(".{number}")));
        let mut paths = numbers.map(|number| files::with_suffix(&self.output, &format!(".{stem}{number}.kprof")));
        paths.find(|path| taken.iter().all(|output| output.path != *path)).expect("the numbers do not end")
    }
}

fn root_of(profile: &Profile) -> &str {
    profile.layout.files.first().map_or("", String::as_str)
}
