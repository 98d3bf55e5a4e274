//! Gives values that are never alive together the same colour, which is a slot of a frame.
//!
//! In SSA form, colouring greedily in an order that has definitions before uses needs the fewest colours.

use cranelift_entity::SecondaryMap;

use super::{Definitions, Liveness};
use crate::ir::{Block, Cfg, Function, Value};

/// What a value asks for.
#[derive(Clone, Copy, PartialEq)]
pub enum Wish {
    /// A colour that it shares only with values of this class, which is a small number.
    Shared(u8),
    Alone,
}

#[derive(Default)]
pub struct Colouring {
    pub of: SecondaryMap<Value, Option<u32>>,
    /// The values of each colour.
    pub members: Vec<Vec<Value>>,
    pub liveness: Liveness,
}

/// The step of a use by a terminator or a later block.
const BEYOND: u32 = u32::MAX;

impl Colouring {
    /// Colours the values that have a wish. Each is alive from its definition to the last use that `counts` accepts.
    pub fn new(
        function: &Function,
        cfg: &Cfg,
        definitions: &Definitions,
        wish: impl Fn(Value) -> Option<Wish>,
        counts: impl Fn(Value, Block) -> bool,
    ) -> Colouring {
        let mut wishes: SecondaryMap<Value, Option<Wish>> = SecondaryMap::new();
        function.values.keys().filter_map(|value| Some((value, wish(value)?))).for_each(|(v, it)| wishes[v] = Some(it));
        if wishes.is_empty() {
            return Colouring::default();
        }
        let liveness = Liveness::new(function, cfg, definitions, |v, block| wishes[v].is_some() && counts(v, block));
        liveness.unknown.iter().for_each(|&value| wishes[value] = Some(Wish::Alone));
        let mut palette = Palette::default();
        // In the block named. Step 0 binds the parameters, and each instruction is a further step.
        let mut last_use: SecondaryMap<Value, Option<(Block, u32)>> = SecondaryMap::new();
        for &block in cfg.order() {
            let data = &function.blocks[block];
            palette.enter(block, &liveness.live_in[block]);
            let by_insts = (1..).zip(&data.insts).flat_map(|(step, inst)| inst.args.iter().map(move |&v| (v, step)));
            let uses = by_insts.chain(data.terminator.uses().map(|used| (used, BEYOND)));
            uses.filter(|&(used, _)| wishes[used].is_some() && counts(used, block))
                .for_each(|(used, step)| last_use[used] = Some((block, step)));
            liveness.live_out(function, block).for_each(|value| last_use[value] = Some((block, BEYOND)));
            let insts = data.insts.iter().map(|inst| (&inst.args[..], &inst.results[..]));
            for (step, (used, defined)) in (0..).zip(std::iter::once((&[][..], &data.params[..])).chain(insts)) {
                for &value in used {
                    if last_use[value] == Some((block, step)) {
                        last_use[value] = None;
                        palette.release(value, wishes[value]);
                    }
                }
                defined.iter().for_each(|&value| palette.assign(value, wishes[value]));
                for &value in defined.iter().filter(|&&value| last_use[value].is_none_or(|(at, _)| at != block)) {
                    palette.release(value, wishes[value]);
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
    classes: Vec<Class>,
    block: Option<Block>,
    /// For each colour, the latest block at whose start it was taken.
    taken_in: Vec<Option<Block>>,
}

#[derive(Default)]
struct Class {
    colours: Vec<u32>,
    /// How many of `colours` have been considered in the current block.
    tried: usize,
    released: Vec<u32>,
}

impl Palette {
    fn enter(&mut self, block: Block, live: &[Value]) {
        self.block = Some(block);
        live.iter().filter_map(|&value| self.of[value]).for_each(|colour| self.taken_in[colour as usize] = self.block);
        for class in &mut self.classes {
            class.tried = 0;
            class.released.clear();
        }
    }

    fn assign(&mut self, value: Value, wish: Option<Wish>) {
        let fresh = self.members.len() as u32;
        let colour = match wish {
            None => return,
            Some(Wish::Alone) => fresh,
            Some(Wish::Shared(class)) => self.free_colour(class.into(), fresh),
        };
        if colour == fresh {
            self.members.push(Vec::new());
            self.taken_in.push(None);
        }
        self.members[colour as usize].push(value);
        self.of[value] = Some(colour);
    }

    fn free_colour(&mut self, class: usize, fresh: u32) -> u32 {
        self.classes.resize_with(self.classes.len().max(class + 1), Class::default);
        let class = &mut self.classes[class];
        class.released.pop().unwrap_or_else(|| {
            let is_taken = |colour: &&u32| self.taken_in[**colour as usize] == self.block;
            class.tried += class.colours[class.tried..].iter().take_while(is_taken).count();
            if class.tried == class.colours.len() {
                class.colours.push(fresh);
            }
            class.tried += 1;
            class.colours[class.tried - 1]
        })
    }

    fn release(&mut self, value: Value, wish: Option<Wish>) {
        if let (Some(Wish::Shared(class)), Some(colour)) = (wish, self.of[value]) {
            self.classes[usize::from(class)].released.push(colour);
        }
    }
}
