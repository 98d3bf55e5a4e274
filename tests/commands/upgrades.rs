//! Profiles that earlier compilers saved: they match the same source in silence, and still notice the user's edits.

use crate::common::{Folder, in_repository};
use crate::profiles::{entry, show};

const PROFILES: [&str; 4] = ["v2.kprof", "v3.kprof", "v4.kprof", "v5.kprof"];

fn kept() -> Folder {
    let folder = Folder::new();
    for name in ["main.kel", "names.kel"].iter().chain(&PROFILES) {
        folder.write(name, std::fs::read(in_repository(&format!("tests/fixtures/upgrade/{name}"))).unwrap());
    }
    folder
}

fn strict(profile: &str) -> String {
    format!("build main.kel -O0 --emit ir --verify --strict-profile --profile-use {profile}")
}

#[test]
fn a_kept_profile_matches_in_silence_and_gives_its_counts() {
    let folder = kept();
    folder.kelvin("profile merge v2.kprof v3.kprof v4.kprof v5.kprof -o all --weights 2,3,4,5").ok();
    for (profile, runs) in PROFILES.map(|it| (it, 1)).into_iter().chain([("all", 14)]) {
        assert_eq!(folder.kelvin(&strict(profile)).ok().stderr, "");
        assert_eq!(entry(&show(&folder, profile), "halve"), 500 * runs);
        assert_eq!(
            folder.kelvin(&format!("profile check main.kel {profile} --json")).ok().json_lines()[0]["matched"],
            1.0
        );
        let ir = folder.kelvin(&strict(profile)).ok().stdout;
        // The library has changed `remove`, and lowering has changed the others.
        for (name, entries) in [("Map[int, int].remove\"(", 100), ("fn units(", 1), ("fn measure(", 1000)] {
            let header = ir.lines().find(|line| line.contains(name) && line.ends_with('{')).unwrap();
            let count = header.split_once("measured count ").unwrap().1.split([' ', '.']).next().unwrap();
            assert_eq!(count, (entries * runs).to_string(), "{header}");
        }
    }
}

#[test]
fn the_users_edits_are_caught_beside_those_of_the_library() {
    for (file, old, new, named) in [
        ("main.kel", "i % 4 == 1", "i % 4 == 2", "units"),
        ("main.kel", "calls += 1", "calls += 2", "measure"),
        ("main.kel", "limit = 40", "limit = 41", "globals.init"),
        ("main.kel", "2 * seed", "3 * seed", "globals.init"),
        ("main.kel", "range(0, 7)", "range(0, 8)", "chains"),
        ("main.kel", "count(long)", "sum(long)", "chains"),
        ("main.kel", "line.pop_front()", "line.pop_back()", "tables"),
        ("main.kel", "x > least", "x < least", "chains.closure"),
        ("names.kel", "relays = 3", "relays = 4", "globals.init"),
        ("names.kel", "x + relays", "x - relays", "finish_wait"),
    ] {
        let folder = kept();
        folder.write(file, folder.text(file).replace(old, new));
        for profile in PROFILES {
            let said = folder.kelvin(&strict(profile)).fails(1, &format!("`{named}")).stderr;
            assert!(said.contains("the source has changed") && !said.contains("Map["), "{said}");
        }
    }
}

/// A later compiler may lower anything in another way, which to this one looks like other hashes.
#[test]
fn an_unchanged_source_matches_whatever_its_hashes_have_become() {
    let folder = kept();
    let mut bytes = folder.read("v3.kprof");
    let name = bytes.windows(6).position(|it| it == b"\x05units").unwrap();
    // After the name come a file, a line and a flag, of a byte each, and then the hash.
    bytes[name + 6 + 3] ^= 1;
    let size = u64::from_le_bytes(*bytes[16..].first_chunk().unwrap()) as usize;
    let checksum = xxhash_rust::xxh3::xxh3_64(&bytes[32..size]);
    bytes[24..32].copy_from_slice(&checksum.to_le_bytes());
    folder.write("other", bytes);
    folder.write("main.kel", format!("// A note.\n{}", folder.text("main.kel")));
    assert_eq!(folder.kelvin(&strict("other")).ok().stderr, "");
    folder.write("main.kel", folder.text("main.kel") + "fn unused() {}");
    folder.kelvin(&strict("other")).fails(1, "carried over for `units`\n");
}
