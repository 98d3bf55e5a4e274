//! Testing one pattern, and binding its names.

use super::body::Body;
use crate::check::Ty;
use crate::check::typed::{BinaryOp, LocalId, Pattern};
use crate::ir::{Binary, Block, Edge, Value, Values};

/// What each name of a pattern stands for.
pub type Bound = Vec<(LocalId, Values)>;

/// A pattern, and the value that it is to be matched with.
#[derive(Clone)]
pub struct Part<'p> {
    pub pattern: &'p Pattern,
    pub ty: Ty,
    pub value: Values,
}

impl<'p> Body<'_, 'p> {
    /// For a pattern that is known to fit.
    pub fn bind(&mut self, pattern: &'p Pattern, ty: Ty, value: &[Value]) {
        self.bind_or(pattern, ty, value, None);
    }

    /// Goes on with its names bound if the pattern fits, and otherwise to `failed`.
    pub fn bind_or(&mut self, pattern: &'p Pattern, ty: Ty, value: &[Value], failed: Option<Block>) {
        for (local, scalars) in self.take_apart(Part { pattern, ty, value: value.into() }, failed) {
            self.define(local, &scalars);
        }
    }

    /// Without a block to fail to, nothing is tested but what chooses between alternatives.
    pub fn take_apart(&mut self, whole: Part<'p>, failed: Option<Block>) -> Bound {
        let (mut pending, mut bound) = (vec![whole], Bound::new());
        while let Some(part) = pending.pop() {
            match part.pattern {
                Pattern::Local(local) => bound.push((*local, part.value)),
                Pattern::Or(_) if failed.is_none() && !part.pattern.binds() => {}
                Pattern::Or(all) => bound.extend(self.first_alternative(all, &part, failed)),
                _ => {
                    failed.into_iter().for_each(|failed| self.test_case(&part, failed));
                    pending.extend(self.parts_of(&part).into_iter().rev());
                }
            }
        }
        bound
    }

    /// Tests the outermost level of a pattern.
    pub fn test_case(&mut self, Part { pattern, ty, value }: &Part, failed: Block) {
        let fits = match pattern {
            Pattern::Ignore | Pattern::Local(_) | Pattern::Tuple(_) | Pattern::Or(_) => return,
            Pattern::Nil => self.compare_with_nil(BinaryOp::Eq, *ty, value),
            Pattern::Present(_) => self.is_present(*ty, value),
            Pattern::Variant(variant, _) => self.b.binary_int(Binary::Eq, value[0], *variant as i64),
            Pattern::Literal(literal) => {
                let key = self.literal(literal);
                self.binary(BinaryOp::Eq, *ty, value, &key)[0]
            }
        };
        self.guard(fits, Edge::new(failed, &[]));
    }

    /// The next level, once the outermost is known to fit.
    pub fn parts_of(&mut self, Part { pattern, ty, value }: &Part<'p>) -> Vec<Part<'p>> {
        let types = &self.cx.program.types;
        let (types, scalars): (&[Ty], Values) = match pattern {
            _ if pattern.parts().iter().all(|part| matches!(part, Pattern::Ignore)) => return Vec::new(),
            Pattern::Variant(variant, _) => (&types.members(*ty)[*variant], self.payload(*ty, *variant, value)),
            Pattern::Present(_) => (types.parts(*ty), self.unwrapped(*ty, value).into()),
            _ => (types.parts(*ty), value.clone()),
        };
        self.spread_over(pattern.parts(), types, &scalars)
    }

    pub fn spread_over(&mut self, patterns: &'p [Pattern], types: &[Ty], mut scalars: &[Value]) -> Vec<Part<'p>> {
        let parts = patterns.iter().zip(types);
        parts.map(|(pattern, &ty)| Part { pattern, ty, value: self.take(&mut scalars, ty).into() }).collect()
    }

    fn first_alternative(&mut self, all: &'p [Pattern], whole: &Part<'p>, failed: Option<Block>) -> Bound {
        let mut join = Join::default();
        for (index, pattern) in all.iter().enumerate() {
            let next = (index + 1 < all.len()).then(|| self.new_block());
            let bound = self.take_apart(Part { pattern, ..whole.clone() }, next.or(failed));
            self.go_to_join(&mut join, bound);
            next.into_iter().for_each(|next| drop(self.enter(next)));
        }
        self.enter_join(join)
    }

    pub fn go_to_join(&mut self, join: &mut Join, mut bound: Bound) {
        bound.sort_by_key(|(local, _)| local.as_u32());
        let scalars: Values = bound.iter().flat_map(|(_, scalars)| scalars.iter().copied()).collect();
        let types: Vec<_> = scalars.iter().map(|&scalar| self.b.function.ty(scalar)).collect();
        let block = *join.block.get_or_insert_with(|| self.b.function.add_block(&types));
        join.locals = bound.into_iter().map(|(local, _)| local).collect();
        self.jump(block, &scalars);
    }

    pub fn enter_join(&mut self, join: Join) -> Bound {
        let params = self.enter(join.block.expect("a pattern has an alternative"));
        let mut rest = &params[..];
        join.locals.into_iter().map(|local| (local, self.take(&mut rest, self.local(local).ty).into())).collect()
    }
}

/// Where alternatives meet. What they bind are its parameters.
#[derive(Default)]
pub struct Join {
    block: Option<Block>,
    locals: Vec<LocalId>,
}
