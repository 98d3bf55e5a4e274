//! The thresholds of policy, in one table. `--set` changes them and `kelvin opt --list` prints them. A bound on the
//! compiler's own work is a constant beside that work.

use std::fmt;

use crate::analysis::CrossingMethod;
use crate::source::unknown_name;

/// A type that a knob can have.
trait Setting: Sized + fmt::Display {
    const EXPECTED: &str;
    fn parse(text: &str) -> Option<Self>;
}

impl Setting for f64 {
    const EXPECTED: &str = "a number that is not negative";
    fn parse(text: &str) -> Option<f64> {
        text.parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0)
    }
}

impl Setting for u32 {
    const EXPECTED: &str = "a whole number that is not negative";
    fn parse(text: &str) -> Option<u32> {
        text.parse().ok()
    }
}

impl Setting for bool {
    const EXPECTED: &str = "`true` or `false`";
    fn parse(text: &str) -> Option<bool> {
        match text {
            "true" | "on" | "1" => Some(true),
            "false" | "off" | "0" => Some(false),
            _ => None,
        }
    }
}

/// A share of a profile's work, from 0 to 100.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Percentile(pub f64);

impl Setting for Percentile {
    const EXPECTED: &str = "a percentage from 0 to 100";
    fn parse(text: &str) -> Option<Percentile> {
        f64::parse(text.strip_suffix('%').unwrap_or(text)).filter(|&percent| percent <= 100.0).map(Percentile)
    }
}

impl fmt::Display for Percentile {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}

/// A number that is set, or else `auto`, which leaves it to the description of the target.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct ByTarget(pub Option<u32>);

impl Setting for ByTarget {
    const EXPECTED: &str = "`auto` or a whole number that is not negative";
    fn parse(text: &str) -> Option<ByTarget> {
        if text == "auto" { Some(ByTarget(None)) } else { u32::parse(text).map(|number| ByTarget(Some(number))) }
    }
}

impl fmt::Display for ByTarget {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.0 {
            Some(number) => number.fmt(out),
            None => "auto".fmt(out),
        }
    }
}

/// Which cold tail calls stay real calls.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum ColdTailCalls {
    /// Those outside any call cycle: they show in stack traces, and a profile cannot cause a stack overflow.
    KeepFrames,
    All,
    Off,
}

impl ColdTailCalls {
    fn name(self) -> &'static str {
        match self {
            ColdTailCalls::KeepFrames => "keep-frames",
            ColdTailCalls::All => "all",
            ColdTailCalls::Off => "off",
        }
    }
}

impl Setting for ColdTailCalls {
    const EXPECTED: &str = "`keep-frames`, `all` or `off`";
    fn parse(text: &str) -> Option<ColdTailCalls> {
        [ColdTailCalls::KeepFrames, ColdTailCalls::All, ColdTailCalls::Off].into_iter().find(|mode| mode.name() == text)
    }
}

impl fmt::Display for ColdTailCalls {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.name().fmt(out)
    }
}

const CROSSING_METHODS: [(CrossingMethod, &str); 3] = [
    (CrossingMethod::Labels, "labels"),
    (CrossingMethod::BlockOrder, "block-order"),
    (CrossingMethod::ReversePostorder, "reverse-postorder"),
];

impl Setting for CrossingMethod {
    const EXPECTED: &str = "`labels`, `block-order` or `reverse-postorder`";
    fn parse(text: &str) -> Option<CrossingMethod> {
        CROSSING_METHODS.into_iter().find(|(_, name)| *name == text).map(|(method, _)| method)
    }
}

impl fmt::Display for CrossingMethod {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        CROSSING_METHODS.iter().filter(|(method, _)| method == self).try_for_each(|(_, name)| name.fmt(out))
    }
}

macro_rules! knobs {
    ($($name:literal $field:ident: $ty:ty = $default:expr, $about:literal;)*) => {
        #[derive(Clone, Debug)]
        pub struct Knobs { $(#[doc = $about] pub $field: $ty,)* }

        impl Default for Knobs {
            fn default() -> Knobs {
                Knobs { $($field: $default,)* }
            }
        }

        impl Knobs {
            pub const NAMES: &[&str] = &[$($name,)*];

            /// The name, value and meaning of each.
            pub fn describe(&self) -> Vec<(&'static str, String, &'static str)> {
                vec![$(($name, self.$field.to_string(), $about),)*]
            }

            pub fn set(&mut self, name: &str, value: &str) -> Result<(), String> {
                match name {
                    $($name => {
                        let wrong = || format!("`{name}` takes {}, not `{value}`", <$ty>::EXPECTED);
                        self.$field = Setting::parse(value).ok_or_else(wrong)?;
                    })*
                    _ => return Err(unknown_name("knob", name, Knobs::NAMES.iter().copied())),
                }
                Ok(())
            }
        }
    };
}

knobs! {
    "hot.cutoff" hot_cutoff: Percentile = Percentile(99.0),
        "The highest counts that do this share of the work are hot";
    "hot.estimated" hot_estimated: f64 = 6.0,
        "Without a profile, an estimated count of this much is hot";
    "hot.estimated-size" hot_estimated_size: u32 = 10_000,
        "Of such code, only the hottest this many instructions of a program are unrolled or copied";
    "hot.copies" hot_copies: f64 = 16.0,
        "Code that would be hot at this many times its count is tuned too, since copying divides counts";
    "cold.cutoff" cold_cutoff: Percentile = Percentile(99.9999),
        "Counts no higher than the lowest within this share of the work are cold";

    "inline.savings-multiplier" inline_savings_multiplier: f64 = 8.0,
        "Inline if savings times this reach the hot threshold times the size";
    "inline.loop-share" inline_loop_share: f64 = 0.05,
        "With a profile, savings alone inline a callee that loops only if they are this share of its work";
    "inline.size-allowance" inline_size_allowance: u32 = 20,
        "Instructions of a callee that the savings need not pay for";
    "inline.max-size" inline_max_size: u32 = 600,
        "The largest callee, in instructions";
    "inline.max-size-estimated" inline_max_size_estimated: u32 = 120,
        "The largest callee at a site without a profile";
    "inline.only-call-size" inline_only_call_size: u32 = 60,
        "The largest callee that is inlined just because nothing else calls it";
    "inline.caller-growth" inline_caller_growth: u32 = 3000,
        "Instructions that inlining and fusion may add to one function";
    "inline.program-growth" inline_program_growth: f64 = 1.0,
        "What they may add to the program, as a share of its size, beyond one caller's growth";
    "inline.recursion-depth" inline_recursion_depth: u32 = 2,
        "How many times over a recursive function is inlined into one caller; without a profile, at most once";
    "inline.recursive-size" inline_recursive_size: u32 = 200,
        "The largest recursive callee; without a profile, half of this";
    "inline.early-exit-size" inline_early_exit_size: u32 = 10,
        "The largest early exit that is inlined without the rest of its function";
    "inline.early-exit-share" inline_early_exit_share: f64 = 0.2,
        "The share of calls that must take such an exit";
    "stack.cycle-bytes" stack_cycle_bytes: u32 = 256,
        "Stack that optimization may add to a function in a call cycle";

    "promote.share" promote_share: f64 = 0.3,
        "A target is promoted if it takes this share of the calls not yet promoted";
    "promote.total-share" promote_total_share: f64 = 0.05,
        "And this share of all the site's calls";
    "promote.max-targets" promote_max_targets: u32 = 3,
        "The most targets promoted at one site";

    "elide.ratio" elide_ratio: f64 = 0.55,
        "Elide a frame whose site runs this often for each entry of its caller";
    "elide.per-byte" elide_per_byte: f64 = 0.004,
        "Or that saves this many allocations, for each entry, for each byte that the caller grows";
    "elide.max-bytes" elide_max_bytes: u32 = 8192,
        "The most that elided frames may add to one caller";
    "elide.max-bytes-estimated" elide_max_bytes_estimated: u32 = 256,
        "The largest frame put inside another without a profile";
    "elide.fuse-size" elide_fuse_size: u32 = 400,
        "The most instructions that fusing a hot coroutine may add at one site";

    "split.analysis" split_analysis: CrossingMethod = CrossingMethod::Labels,
        "What finds the values that cross suspends: labels, or bit sets in block-order or reverse-postorder";
    "chunk.size" chunk_size: u32 = 8000,
        "The most instructions in a function, or in a loop of a larger one, that is left whole";
    "huge.blocks" huge_blocks: u32 = 5000,
        "A function with more blocks gets one sweep of clean-up for each change, and its frame is not elided";

    "tre.cold" tre_cold: ColdTailCalls = ColdTailCalls::KeepFrames,
        "Which cold tail calls stay calls: keep-frames (those outside call cycles), all, or off";
    "tre.recompute-entry" tre_recompute_entry: bool = true,
        "Take the calls that became a loop off the function's entry count";

    "size.instrumented-cutoff" size_instrumented_cutoff: Percentile = Percentile(95.0),
        "With an instrumented profile, code that is not hot at this cutoff is optimized for size";
    "size.sampled-cutoff" size_sampled_cutoff: Percentile = Percentile(99.0),
        "With a sampled profile, code that is cold at this cutoff is";
    "size.as-sampled" size_as_sampled: bool = false,
        "Use the rule for sampled profiles, whatever the profile's kind";
    "size.large-working-set" size_large_working_set: u32 = 12_500,
        "With no more hot blocks than this, only cold code is";
    "size.outline" size_outline: u32 = 40,
        "The fewest instructions, beyond the cost of calling it, in a cold region that becomes a function";

    "specialize.size" specialize_size: u32 = 600,
        "The largest function that is copied for the function values that it is given";
    "specialize.growth" specialize_growth: u32 = 3000,
        "Instructions that such copies may add to the program";

    "contexts.difference" contexts_difference: f64 = 0.25,
        "A function is copied for a hot caller if this share of the runs of its hottest code go otherwise there";
    "contexts.growth" contexts_growth: u32 = 3000,
        "Instructions that such copies may add to the program";

    "version.share" version_share: f64 = 0.9,
        "A nest is copied for a trip count or a function value that it has this share of the time";
    "version.size" version_size: u32 = 400,
        "The largest nest that is copied for one";
    "version.growth" version_growth: u32 = 1500,
        "Instructions that such copies may add to one function";

    "capacity.share" capacity_share: f64 = 0.5,
        "An array starts with the room that this share of those that grew at one place came to have";
    "capacity.arrays" capacity_arrays: f64 = 100.0,
        "The fewest arrays that must have grown there";
    "capacity.bytes" capacity_bytes: u32 = 1024,
        "The most room that an array is given on that guess";

    "fields.share" fields_share: f64 = 0.05,
        "A field is cold if it is used less than this share as often as its struct's hottest";
    "fields.objects" fields_objects: f64 = 500.0,
        "The fewest live objects of a struct that is split";
    "fields.uses" fields_uses: f64 = 50.0,
        "And the fewest uses of its hottest field, for each of them";

    "unbox.fields" unbox_fields: u32 = 4,
        "The most words in an object that is passed as its fields, or copied into each of its holders";
    "flatten.fields" flatten_fields: u32 = 16,
        "The most words in an object that is stored in its only owner";
    "defer.share" defer_share: f64 = 0.25,
        "An object is made only where it escapes, if less than this share of them do";
    "stack.bytes" stack_bytes: u32 = 1024,
        "The most that objects and arrays on the stack may add to one function";

    "select.share" select_share: f64 = 0.1,
        "A branch becomes a select if its rarer way is taken this often; half as often, if that adds under 4 instructions";
    "select.size" select_size: u32 = 8,
        "The most instructions, selects included, that then run every time";
    "select.penalty" select_penalty: f64 = 60.0,
        "What a misprediction costs, in instructions, where the profile has counted them";
    "select.missed-size" select_missed_size: u32 = 24,
        "The most instructions that may then run every time";

    "unroll.turns" unroll_iterations: f64 = 2.0,
        "The fewest iterations that a measured loop must take at a time to get a fast version";
    "unroll.short-turns" unroll_short_iterations: f64 = 12.0,
        "A measured loop with fewer iterations at a time gets a fast version only if that may pay for its guard";
    "unroll.long-iterations" unroll_long_iterations: f64 = 96.0,
        "A measured loop with this many iterations at a time may take 8 at once, and not 4";
    "unroll.left-over" unroll_left_over: f64 = 0.25,
        "Unrolling may leave this share of the iterations to the original loop, by the histogram of its trip counts";
    "unroll.usual-share" unroll_usual_share: f64 = 0.9,
        "The guard settles a branch that the loop does not change, if it goes one way this often";
    "unroll.size" unroll_size: u32 = 300,
        "The largest loop that gets one";
    "unroll.body-size" unroll_body_size: u32 = 64,
        "The most instructions that unrolling makes of a loop";
    "unroll.growth" unroll_growth: u32 = 1500,
        "Instructions that fast versions may add to one function";
    "unroll.whole-size" peel_size: u32 = 320,
        "The most instructions that a loop of a few known iterations is unrolled to completely";
    "unroll.vectors" unroll_vectors: bool = true,
        "Use 128-bit vectors, and leave fills, copies and comparisons to the C library";
    "unroll.nest-iterations" nest_iterations: f64 = 32.0,
        "With a profile, a nest gets one guard for the checks of inner loops with fewer iterations at a time than this";
    "unroll.rare-share" unroll_rare_share: f64 = 0.01,
        "A call that fewer of a loop's iterations make than this is taken out of it";

    "registers.small-loop" registers_small_loop: ByTarget = ByTarget(None),
        "Integer registers for the values that live through a loop; auto is 10 on x86-64 and 22 on AArch64";
    "registers.large-loop" registers_large_loop: ByTarget = ByTarget(None),
        "The same, for a loop of more than 16 blocks; auto is 8 and 20";
    "schedule.share" schedule_share: f64 = 0.25,
        "Code that runs less than this share as often as an increment works out the old value from the new one";
    "isolate.turns" isolate_turns: f64 = 12.0,
        "The fewest iterations that a loop must take at a time to get its own copies; without a profile, half";
    "isolate.call-share" isolate_call_share: f64 = 0.35,
        "With no more calls for each iteration than this, the loop saves its registers round each";
    "isolate.operand-ratio" isolate_operand_ratio: f64 = 8.0,
        "A call or division takes copies of its operands if other code in its function runs this many times as often";
    "carry.locations" carry_locations: u32 = 4,
        "The most fields and elements that one loop carries, in each kind of register";
    "carry.push-iterations" carry_push_iterations: f64 = 3.0,
        "A loop with more iterations at a time than this may carry the parts of an array that it pushes to";
    "sink.share" sink_share: f64 = 0.75,
        "An instruction moves down to where it runs less than this share as often";
    "pre.share" pre_share: f64 = 0.5,
        "A load moves to the other ways into its block if more than this share of them have its value";
    "thread.size" thread_size: u32 = 12,
        "The most instructions copied to take an edge past a branch that it decides";
    "rotate.size" rotate_size: u32 = 16,
        "The largest loop header that is copied to move its test to the end";
    "layout.cold-share" layout_cold_share: f64 = 0.01,
        "A block that is not hot moves out of line if it runs less than this share of its branch's count";

    "switch.case-share" switch_case_share: f64 = 0.25,
        "A case that takes more than this share of those that are left is tested by itself";
    "switch.max-tests" switch_max_tests: f64 = 5.0,
        "A switch jumps through a table if a tree of tests would take more than this many on average";
    "calls.long" calls_long: f64 = 60.0,
        "With a profile, a cold call saves every register only if its callee runs more instructions than this";
    "x86.optimize" x86_optimize: bool = true,
        "Optimize x86-64 machine code after register allocation";
    "x86.allocate" x86_allocate: bool = true,
        "As a part of that, allocate the registers again by the counts";
    "x86.registers" x86_registers: u32 = 16,
        "The most values that it then keeps in registers of each kind; at least 4";
    "x86.copy-size" x86_copy_size: u32 = 16,
        "The most instructions that are copied in the place of a hot jump; four times as many may spare a call its frame";
}
