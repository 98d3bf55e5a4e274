//! Whether two values are equal.

use super::Helper;
use super::body::Body;
use crate::check::typed::BinaryOp;
use crate::check::{Shape, Ty};
use crate::ir::{Binary, Callee, Const, Edge, Flow, Op, Routine, Signature, Type, Value};

/// How arrays and plain structs are compared.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Depth {
    /// As `==` does.
    Identity,
    /// As `assert_eq` does.
    Contents,
}

impl Body<'_, '_> {
    pub fn equal(&mut self, ty: Ty, depth: Depth, a: &[Value], b: &[Value]) -> Value {
        let (layout, types) = (self.cx.layouts.of(ty), &self.cx.program.types);
        let has_contents = depth == Depth::Contents && a.iter().any(|&it| self.b.function.ty(it) == Type::Ref);
        let tests: Vec<Value> = match types.shape(ty) {
            // `nil` and the unused slots of an enum are all zeros, so those too are equal exactly when their scalars are.
            _ if !layout.is_indirect && !has_contents => {
                a.iter().zip(b).map(|(&a, &b)| self.scalar_binary(BinaryOp::Eq, ty, a, b)).collect()
            }
            Shape::Str | Shape::Optional => vec![self.equal_by_branches(ty, depth, a, b)],
            shape if shape == Shape::Tuple || types.is_value_struct(ty) => {
                let fields = types.fields(ty).into_iter().zip(&layout.fields);
                fields.map(|(part, at)| self.equal(part, depth, &a[at.clone()], &b[at.clone()])).collect()
            }
            _ => {
                let helper = self.cx.helper(Helper::Equal(ty, depth), |cx| {
                    let signature = Signature { params: cx.scalars(&[ty, ty]), results: vec![Type::Bool] };
                    let name = if depth == Depth::Identity { "values.equal" } else { "contents.equal" };
                    (format!("{name}[{}]", cx.names.of_type(ty)), signature)
                });
                vec![self.b.value(Op::Call(Callee::Direct(helper)), &[a, b].concat(), Type::Bool)]
            }
        };
        let all = tests.into_iter().reduce(|all, next| self.b.binary(Binary::And, all, next));
        all.unwrap_or_else(|| self.constant(Const::Bool(true)))
    }

    /// Compares two strings or two optionals. What they point to is read only if that can change the answer.
    fn equal_by_branches(&mut self, ty: Ty, depth: Depth, a: &[Value], b: &[Value]) -> Value {
        let join = self.join_for(Ty::BOOL);
        let equal = if ty == Ty::STR {
            let no = self.constant(Const::Bool(false));
            self.text_equal(a, b, Edge::new(join, &[no]))
        } else {
            let (has_a, has_b) = (self.is_present(ty, a), self.is_present(ty, b));
            let (both, alike) = (self.b.binary(Binary::And, has_a, has_b), self.b.binary(Binary::Eq, has_a, has_b));
            self.guard(both, Edge::new(join, &[alike]));
            let (a, b) = (self.unwrapped(ty, a), self.unwrapped(ty, b));
            self.equal(self.cx.program.types.parts(ty)[0], depth, a, b)
        };
        self.jump(join, &[equal]);
        self.enter(join)[0]
    }

    /// Takes the edge if two strings differ in length, and otherwise gives whether their bytes are the same.
    pub fn text_equal(&mut self, a: &[Value], b: &[Value], other_length: Edge) -> Value {
        let same_length = self.b.binary(Binary::Eq, a[1], b[1]);
        self.guard(same_length, other_length);
        let same_bytes = self.b.runtime(Routine::TextEqual, &[a[0], b[0], b[1]])[0];
        self.is_nonzero(same_bytes)
    }

    /// The body of the helper for an enum, an array or a plain struct, any of which may contain itself.
    pub fn comparer(&mut self, ty: Ty, depth: Depth, params: &[Value]) {
        let ((a, b), types) = (params.split_at(params.len() / 2), &self.cx.program.types);
        let (done, yes, no) =
            (self.join_for(Ty::BOOL), self.constant(Const::Bool(true)), self.constant(Const::Bool(false)));
        let (same, different) = (Edge::new(done, &[yes]), Edge::new(done, &[no]));
        if let Shape::Enum(_) = types.shape(ty) {
            let is_same_variant = self.b.binary(Binary::Eq, a[0], b[0]);
            self.guard(is_same_variant, different.clone());
            self.for_each_payload(ty, a[0], |this, variant| {
                let (a, b) = (this.payload(ty, variant, a), this.payload(ty, variant, b));
                this.return_all_equal(&types.members(ty)[variant], depth, [&a, &b], &different);
            });
            self.b.jump(same);
        } else {
            // This also ends the search round a cycle that both sides share.
            let are_two = self.b.binary(Binary::Ne, a[0], b[0]);
            self.guard(are_two, same.clone());
            if let Some(element) = types.inside(ty, Shape::Array) {
                self.require_equal_elements(ty, element, [a[0], b[0]], &different);
                self.b.jump(same);
            } else {
                let (a, b) = (self.struct_scalars(ty, a), self.struct_scalars(ty, b));
                self.return_all_equal(&types.fields(ty), depth, [&a, &b], &different);
            }
        }
        let answer = self.enter(done);
        self.b.leave(Flow::Return, &answer);
    }

    /// The answer for the last pair is returned as it is, so that a list is compared by a tail call.
    fn return_all_equal(&mut self, types: &[Ty], depth: Depth, [mut a, mut b]: [&[Value]; 2], different: &Edge) {
        let mut equal = None;
        for &ty in types {
            equal.into_iter().for_each(|equal| self.guard(equal, different.clone()));
            let (a, b) = (self.take(&mut a, ty), self.take(&mut b, ty));
            equal = Some(self.equal(ty, depth, a, b));
        }
        let equal = equal.unwrap_or_else(|| self.constant(Const::Bool(true)));
        self.b.leave(Flow::Return, &[equal]);
    }

    fn require_equal_elements(&mut self, ty: Ty, element: Ty, arrays: [Value; 2], different: &Edge) {
        let record = self.cx.array_record(ty);
        let [lengths, buffers] =
            [record.parts.len, record.parts.data].map(|field| arrays.map(|it| self.load_one(field, it)));
        let is_as_long = self.b.binary(Binary::Eq, lengths[0], lengths[1]);
        self.guard(is_as_long, different.clone());
        self.counted_loop(
            |_| lengths[0],
            |this, index, _| {
                let [a, b] = buffers.map(|buffer| this.get(record, buffer, index));
                let equal = this.equal(element, Depth::Contents, &a, &b);
                this.guard(equal, different.clone());
            },
        );
    }
}
