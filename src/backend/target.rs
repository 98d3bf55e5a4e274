//! The machine that code is made for.

use std::str::FromStr;

use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable, SettingKind};
use target_lexicon::{Architecture, BinaryFormat, OperatingSystem, Triple};

use crate::source::did_you_mean;

const TRIPLES: [&str; 4] =
    ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu", "x86_64-apple-darwin", "aarch64-apple-darwin"];

#[derive(Clone)]
pub struct Target {
    pub(super) isa: OwnedTargetIsa,
}

impl Target {
    /// The host if no triple is given, and a CPU that every machine of the target has if none is named.
    pub fn new(triple: Option<&str>, cpu: Option<&str>) -> Result<Target, String> {
        let triple = parse_triple(triple)?;
        let is_native = triple.architecture == Triple::host().architecture;
        let is_x86 = triple.architecture == Architecture::X86_64;
        let mut builder = isa::lookup(triple.clone()).map_err(|error| error.to_string())?;
        let presets: Vec<&str> = builder.iter().filter(|it| it.kind == SettingKind::Preset).map(|it| it.name).collect();
        match cpu {
            None | Some("generic") => {}
            Some("native") if is_native => cranelift_native::infer_native_flags(&mut builder)?,
            Some("native") => return Err(format!("`--cpu native` is this machine's, which cannot run {triple}")),
            Some(cpu) if presets.contains(&cpu) => builder.enable(cpu).map_err(|error| error.to_string())?,
            Some(cpu) => {
                let nearest = did_you_mean(cpu, presets.into_iter().chain(["generic", "native"]));
                let hint = nearest.map_or("try `generic` or `native`".into(), |name| format!("did you mean `{name}`?"));
                return Err(format!("there is no CPU `{cpu}` for {triple}: {hint}"));
            }
        }
        let flag = |on: bool| if on { "true" } else { "false" };
        let mut flags = settings::builder();
        for (name, value) in [
            ("opt_level", "none"),
            ("enable_verifier", "false"),
            // On ELF every symbol is reached relative to the program counter, which links as PIE and needs no GOT.
            ("is_pic", flag(triple.binary_format == BinaryFormat::Macho)),
            ("use_colocated_libcalls", "true"),
            // Tail calls on x86-64 need the frame pointer, and Apple's ABI asks for it.
            ("preserve_frame_pointers", flag(is_x86 || triple.binary_format == BinaryFormat::Macho)),
            // A large frame must touch the guard pages, not leap over them.
            ("enable_probestack", "true"),
            ("probestack_strategy", "inline"),
            ("enable_multi_ret_implicit_sret", "true"),
        ] {
            flags.set(name, value).expect("Cranelift has this setting");
        }
        Ok(Target { isa: builder.finish(settings::Flags::new(flags)).map_err(|error| error.to_string())? })
    }

    pub fn triple(&self) -> &Triple {
        self.isa.triple()
    }

    pub fn is_x86(&self) -> bool {
        self.triple().architecture == Architecture::X86_64
    }

    pub fn is_linux(&self) -> bool {
        self.triple().operating_system == OperatingSystem::Linux
    }

    /// Whether its programs run on this machine as they are.
    pub fn is_host(&self) -> bool {
        let host = Triple::host();
        self.triple().architecture == host.architecture && self.triple().binary_format == host.binary_format
    }
}

fn parse_triple(name: Option<&str>) -> Result<Triple, String> {
    let is_supported = |triple: &Triple| {
        matches!(triple.architecture, Architecture::X86_64 | Architecture::Aarch64(_))
            && matches!(
                triple.operating_system,
                OperatingSystem::Linux | OperatingSystem::Darwin(_) | OperatingSystem::MacOSX(_)
            )
    };
    name.map_or(Some(Triple::host()), |name| Triple::from_str(name).ok()).filter(is_supported).ok_or_else(|| {
        let name = name.map_or_else(|| Triple::host().to_string(), String::from);
        let hint = did_you_mean(&name, TRIPLES)
            .map_or(format!("the targets are {}", TRIPLES.join(", ")), |nearest| format!("did you mean `{nearest}`?"));
        format!("`{name}` is not a target: {hint}")
    })
}
