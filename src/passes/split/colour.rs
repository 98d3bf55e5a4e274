//! Gives values that are never alive together the same colour, which is a slot of the frame.
//!
//! In SSA form, colouring greedily in an order that has definitions before uses needs the fewest colours.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{Definitions, Liveness};
use crate::ir::{Block, Cfg, Function, Value};

/// What a value asks for.
#[derive(Clone, Copy, PartialEq)]
pub enum Wish {
    /// A colour that it shares only with values of this class, 0 or 1.
    Shared(usize),
    Alone,
}

pub struct Colouring {
    pub of: SecondaryMap<Value, Option<u32>>,
    /// The values of each colour.
    pub members: Vec<Vec<Value>>,
    pub liveness: Liveness,
}

impl Colouring {
    /// Colours the values that have a wish. Each is alive from its definition to the last use that `counts` accepts.
    pub fn new(
        function: &Function,
        cfg: &Cfg,
        definitions: &Definitions,
        wish: impl Fn(Value) -> Option<Wish>,
        counts: impl Fn(Value, Block) -> bool,
    ) -> Colouring {
        let counts = |value, block| wish(value).is_some() && counts(value, block);
        let liveness = Liveness::new(function, cfg, definitions, counts);
        let wish = |value| if liveness.unknown.binary_search(&value).is_ok() { Some(Wish::Alone) } else { wish(value) };
        let mut palette = Palette::default();
        for &block in cfg.order() {
            let data = &function.blocks[block];
            palette.enter(&liveness.live_in[block]);
            let live_out: FxHashSet<Value> = liveness.live_out(function, block).collect();
            // Step 0 binds the parameters, and each instruction is a further step.
            let mut last_use: FxHashMap<Value, usize> = FxHashMap::default();
            for (step, inst) in (1..).zip(&data.insts) {
                last_use.extend(inst.args.iter().filter(|&&arg| counts(arg, block)).map(|&arg| (arg, step)));
            }
            last_use.extend(data.terminator.uses().filter(|&used| counts(used, block)).map(|used| (used, usize::MAX)));
            let insts = data.insts.iter().map(|inst| (&inst.args[..], &inst.results[..]));
            for (step, (used, defined)) in std::iter::once((&[][..], &data.params[..])).chain(insts).enumerate() {
                for &value in used.iter().filter(|value| !live_out.contains(value)) {
                    if last_use.get(&value) == Some(&step) {
                        last_use.remove(&value);
                        palette.release(value, wish(value));
                    }
                }
                defined.iter().for_each(|&value| palette.assign(value, wish(value)));
                for &value in defined.iter().filter(|value| !live_out.contains(value) && !last_use.contains_key(value))
                {
                    palette.release(value, wish(value));
                }
            }
        }
        Colouring { of: palette.of, members: palette.members, liveness }
    }
}

#[derive(Default)]
struct Palette {
    of: SecondaryMap<Value, Option<u32>>,
    members: Vec<Vec<Value>>,
    classes: [Class; 2],
    /// The colours that were taken when the current block began.
    taken: FxHashSet<u32>,
}

#[derive(Default)]
struct Class {
    colours: Vec<u32>,
    /// How many of `colours` have been considered in the current block.
    tried: usize,
    released: Vec<u32>,
}

impl Palette {
    fn enter(&mut self, live: &[Value]) {
        self.taken = live.iter().filter_map(|&value| self.of[value]).collect();
        self.classes.iter_mut().for_each(|class| (class.tried, class.released) = (0, Vec::new()));
    }

    fn assign(&mut self, value: Value, wish: Option<Wish>) {
        let fresh = self.members.len() as u32;
        let colour = match wish {
            None => return,
            Some(Wish::Alone) => fresh,
            Some(Wish::Shared(class)) => {
                let class = &mut self.classes[class];
                class.released.pop().unwrap_or_else(|| {
                    class.tried += class.colours[class.tried..].iter().take_while(|c| self.taken.contains(c)).count();
                    if class.tried == class.colours.len() {
                        class.colours.push(fresh);
                    }
                    class.tried += 1;
                    class.colours[class.tried - 1]
                })
            }
        };
        if colour == fresh {
            self.members.push(Vec::new());
        }
        self.members[colour as usize].push(value);
        self.of[value] = Some(colour);
    }

    fn release(&mut self, value: Value, wish: Option<Wish>) {
        if let Some(Wish::Shared(class)) = wish {
            self.classes[class].released.extend(self.of[value]);
        }
    }
}
