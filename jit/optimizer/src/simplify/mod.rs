//! Local simplification: what can be said about one node or condition from its operands alone.
//!
//! The graph builder simplifies each node before it adds it, and passes do so again when they know more.
//!
//! Invariant: a rewrite has Java's exact result for all operands that fit the context's stamps. Those stamps may hold
//! only at the context's position, so a node that is moved up must get its stamp anew.

mod algebra;
mod conditions;
mod constants;
mod division;
mod objects;
mod stamps;

pub use conditions::{Condition, Decision, condition};
pub use constants::rounded;
pub use objects::are_distinct;
pub use stamps::{implied, infer, intersect};

use crate::ir::{Binary, Constant, Conversion, Graph, Node, Op, Stamp, Type, Value};
use crate::vm::Vm;

/// A position in a graph, at which nodes are simplified and added.
pub trait Context {
    fn graph(&self) -> &Graph;
    fn graph_mut(&mut self) -> &mut Graph;
    fn vm(&self) -> &dyn Vm;

    /// What is known about a value at this position.
    fn stamp(&self, value: Value) -> Stamp {
        self.graph()[value].stamp
    }

    /// Adds a node that is already simple, or finds a twin of it that dominates this position.
    fn place(&mut self, node: Node) -> Value;
}

/// Simplifies a node, and adds what is left of it.
pub fn emit(cx: &mut dyn Context, mut node: Node) -> Value {
    simplify(cx, &mut node).unwrap_or_else(|| cx.place(node))
}

/// Gives a value that replaces the node, or else leaves the node in its simplest form and with its best stamp. Either way
/// it may add other nodes. Guards and branches are left alone: [`condition`] is for them.
pub fn simplify(cx: &mut dyn Context, node: &mut Node) -> Option<Value> {
    loop {
        if let Some(constant) = constants::evaluate(cx.graph(), node).or_else(|| objects::evaluate(cx, node)) {
            return Some(cx.graph_mut().constant(constant));
        }
        node.stamp = intersect(cx.vm(), node.stamp, infer(cx, node));
        if let Stamp::Int { min, max } = node.stamp
            && min == max
            && node.op.is_numberable()
        {
            return Some(integer(cx, node.ty, min));
        }
        match algebra::rewrite(cx, node)? {
            Rewrite::Value(value) => return Some(value),
            Rewrite::Node(op, args) => (node.op, node.args) = (op, args),
        }
    }
}

/// What a node is equal to.
enum Rewrite {
    Value(Value),
    Node(Op, crate::ir::Args),
}

impl Rewrite {
    fn node(op: Op, args: &[Value]) -> Rewrite {
        Rewrite::Node(op, args.into())
    }

    fn binary(op: Binary, a: Value, b: Value) -> Rewrite {
        Rewrite::node(Op::Binary(op), &[a, b])
    }
}

/// The constant `n`, wrapped to an integer type.
pub fn integer(cx: &mut dyn Context, ty: Type, n: i64) -> Value {
    cx.graph_mut().constant(if ty == Type::I32 { Constant::I32(n as i32) } else { Constant::I64(n) })
}

/// Emits `a op b`.
pub fn binary(cx: &mut dyn Context, op: Binary, a: Value, b: Value) -> Value {
    let ty = cx.graph()[a].ty;
    emit(cx, Node::new(Op::Binary(op), &[a, b], ty))
}

/// Emits `a op n`.
pub fn binary_with(cx: &mut dyn Context, op: Binary, a: Value, n: i64) -> Value {
    let ty = if op.is_shift() { Type::I32 } else { cx.graph()[a].ty };
    let b = integer(cx, ty, n);
    binary(cx, op, a, b)
}

/// Emits Java's cast of `a` to another numeric type.
pub fn cast(cx: &mut dyn Context, a: Value, ty: Type) -> Value {
    emit(cx, Node::new(Op::Convert(Conversion::Numeric), &[a], ty))
}

/// The operands of a value that is `a op b`.
pub fn as_binary(graph: &Graph, value: Value, op: Binary) -> Option<(Value, Value)> {
    let node = &graph[value];
    (node.op == Op::Binary(op)).then(|| (node.args[0], node.args[1]))
}

/// The operands of a value that is `a op n`, for a constant `n`.
pub fn as_binary_with(graph: &Graph, value: Value, op: Binary) -> Option<(Value, i64)> {
    let (a, b) = as_binary(graph, value, op)?;
    Some((a, graph.as_integer(b)?))
}

/// The operand of a value that is `op(a)`.
pub fn operand_of(graph: &Graph, value: Value, op: Op) -> Option<Value> {
    (graph[value].op == op).then(|| graph[value].args[0])
}

/// The width of an integer type.
fn bits(ty: Type) -> u32 {
    if ty == Type::I32 { 32 } else { 64 }
}

fn is_non_negative(cx: &dyn Context, value: Value) -> bool {
    cx.stamp(value).bounds().0 >= 0
}

impl Binary {
    /// Whether the second operand is a count of bits.
    pub fn is_shift(self) -> bool {
        matches!(self, Binary::Shl | Binary::Shr | Binary::UnsignedShr | Binary::RotateLeft)
    }

    pub fn is_commutative(self) -> bool {
        use Binary::*;
        matches!(self, Add | Mul | MulHigh | UnsignedMulHigh | And | Or | Xor | Min | Max)
    }
}

#[cfg(test)]
mod tests;
