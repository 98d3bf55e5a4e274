//! The machine that code is made for.

use std::str::FromStr;

use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable, SettingKind};
use target_lexicon::{Aarch64Architecture, Architecture, BinaryFormat, Environment, OperatingSystem, Triple};

use crate::decide::{Machine, VectorUnit};
use crate::source::did_you_mean;

const TRIPLES: [&str; 6] = [
    "x86_64-unknown-linux-gnu",
    "aarch64-unknown-linux-gnu",
    "x86_64-unknown-linux-musl",
    "aarch64-unknown-linux-musl",
    "x86_64-apple-darwin",
    "aarch64-apple-darwin",
];

/// Cranelift's presets list a CPU's newest features, and leave out older ones that those imply. Each row has a feature
/// or a preset, and the CPUs that have it too.
const ALSO_IN: &[(&str, &[&str])] = &[
    ("sse3", &["barcelona", "amdfam10"]),
    ("ssse3", &["core2"]),
    ("sandybridge", &["btver2", "bdver1", "bdver2", "bdver3"]),
    ("has_fma", &["bdver2", "bdver3"]),
    ("haswell", &["x86-64-v3", "x86-64-v4", "bdver4", "znver1", "znver2", "znver3", "znver4", "knl", "knm"]),
    ("haswell", &["alderlake", "raptorlake", "meteorlake", "sierraforest", "grandridge"]),
    ("has_avx_vnni", &["sapphirerapids", "graniterapids"]),
    ("has_avx512f", &["x86-64-v4"]),
    ("has_avx512vnni", &["znver4"]),
];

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
            #[cfg(unix)]
            Some("native") if is_native => cranelift_native::infer_native_flags(&mut builder)?,
            Some("native") => return Err(format!("`--cpu native` is this machine's, which cannot run {triple}")),
            Some(cpu) if presets.contains(&cpu) => {
                let implied = ALSO_IN.iter().filter(|(_, cpus)| cpus.contains(&cpu)).map(|&(feature, _)| feature);
                implied.chain([cpu]).for_each(|name| builder.enable(name).expect("Cranelift has this setting"));
            }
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

    /// What the passes are told of it.
    pub fn machine(&self) -> Machine {
        if !self.is_x86() {
            return Machine::AARCH64;
        }
        let has = |name| self.has(name);
        Machine {
            popcount_cost: if has("has_popcnt") && has("has_sse42") { 1 } else { Machine::X86_64.popcount_cost },
            has_rounding: has("has_sse41"),
            vectors: if has("has_sse42") { VectorUnit::Sse4 } else { VectorUnit::Sse2 },
            ..Machine::X86_64
        }
    }

    /// Whether Cranelift's flag of this name is set.
    pub(super) fn has(&self, name: &str) -> bool {
        self.isa.isa_flags().iter().any(|flag| flag.name == name && flag.as_bool() == Some(true))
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

    pub fn is_musl(&self) -> bool {
        self.triple().environment == Environment::Musl
    }

    /// Whether this machine's own C compiler and libraries are for it.
    pub fn is_host(&self) -> bool {
        self.runs_here() && self.is_musl() == (Triple::host().environment == Environment::Musl)
    }

    /// Whether its programs run on this machine without an emulator.
    pub fn runs_here(&self) -> bool {
        let host = Triple::host();
        self.triple().architecture == host.architecture && self.triple().binary_format == host.binary_format
    }
}

fn parse_triple(name: Option<&str>) -> Result<Triple, String> {
    // Every part counts: one that was ignored would give code for another byte order, word size or C library.
    let is_supported = |triple: &Triple| {
        use Environment::{Gnu, Musl};
        use OperatingSystem::{Darwin, Linux, MacOSX};
        matches!(triple.architecture, Architecture::X86_64 | Architecture::Aarch64(Aarch64Architecture::Aarch64))
            && !name.is_some_and(|name| name.starts_with("arm64e"))
            && matches!(
                (triple.operating_system, triple.environment, triple.binary_format),
                (Linux, Gnu | Musl | Environment::Unknown, BinaryFormat::Elf)
                    | (Darwin(_) | MacOSX(_), Environment::Unknown, BinaryFormat::Macho)
            )
    };
    name.map_or(Some(Triple::host()), |name| Triple::from_str(name).ok()).filter(is_supported).ok_or_else(|| {
        let name = name.map_or_else(|| Triple::host().to_string(), String::from);
        let hint = did_you_mean(&name, TRIPLES)
            .map_or(format!("the targets are {}", TRIPLES.join(", ")), |nearest| format!("did you mean `{nearest}`?"));
        format!("`{name}` is not a target: {hint}")
    })
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn the_passes_are_told_what_the_cpu_can_do() {
        let machine = |triple, cpu| Target::new(Some(triple), cpu).unwrap().machine();
        assert_eq!(machine(TRIPLES[0], None), Machine::X86_64);
        assert_eq!(machine(TRIPLES[1], None), Machine::AARCH64);
        let newer = Machine { popcount_cost: 1, has_rounding: true, vectors: VectorUnit::Sse4, ..Machine::X86_64 };
        assert_eq!(machine(TRIPLES[0], Some("x86-64-v2")), newer);
    }

    /// The C compiler has its own list of what each CPU can do.
    #[test]
    fn every_cpu_has_the_features_that_the_c_compiler_gives_it() {
        let settings = isa::lookup(Triple::host()).unwrap();
        let mut compared = 0;
        for cpu in settings.iter().filter(|it| it.kind == SettingKind::Preset).map(|it| it.name) {
            let ours = Target::new(None, Some(cpu)).unwrap().isa.isa_flags();
            let asked = Command::new("cc").args([&format!("-march={cpu}"), "-dM", "-E", "-xc", "/dev/null"]).output();
            let Some(macros) = asked.ok().filter(|it| it.status.success()) else { continue };
            let macros = String::from_utf8(macros.stdout).unwrap();
            // Kelvin has no atomics, and compilers disagree on which of the first 64-bit CPUs had that one.
            for flag in ours.iter().filter(|flag| flag.name != "has_cmpxchg16b") {
                let name = flag.name["has_".len()..].replace('_', "").replace("sse4", "sse4_").replace("bmi1", "bmi");
                let theirs = macros.contains(&format!("#define __{}__ ", name.to_uppercase()));
                assert_eq!(flag.as_bool(), Some(theirs), "{} of {cpu}", flag.name);
            }
            compared += 1;
        }
        assert!(compared >= 40, "{compared}");
    }
}
