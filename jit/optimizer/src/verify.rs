//! Checks the invariants of the IR: the shape of blocks, reducibility, dominance, types and frame states.

use cranelift_entity::SecondaryMap;

use crate::analysis::Cfg;
use crate::ir::{Block, Cond, Conversion, Graph, Node, Op, Stamp, StateId, Test, Type, Value};

type Result = std::result::Result<(), String>;

macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err(format!($($message)*));
        }
    };
}

/// The error says where the first broken invariant is.
pub fn verify(graph: &Graph) -> Result {
    let mut verifier = Verifier { graph, cfg: &Cfg::new(graph), homes: SecondaryMap::new(), block: graph.entry };
    for &block in verifier.cfg.order() {
        verifier.block = block;
        verifier.block().map_err(|error| format!("{block}: {error}"))?;
    }
    Ok(())
}

struct Verifier<'a> {
    graph: &'a Graph,
    cfg: &'a Cfg,
    /// The blocks of the values that have been defined so far.
    homes: SecondaryMap<Value, Option<Block>>,
    block: Block,
}

impl Verifier<'_> {
    fn block(&mut self) -> Result {
        let (graph, block) = (self.graph, self.block);
        let data = &graph[block];
        ensure!(block != graph.entry || self.cfg.predecessors(block).is_empty(), "the entry has a predecessor");
        ensure!(data.frequency.is_finite() && data.frequency >= 0.0, "the frequency is {}", data.frequency);
        for &param in &data.params {
            ensure!(graph[param].op == Op::Param, "{param} is no parameter");
            self.define(param)?;
        }
        if let Some(state) = data.loop_state {
            self.state(state).map_err(|error| format!("the loop's state: {error}"))?;
        }
        ensure!(!data.insts.is_empty(), "the block is empty");
        for (index, &inst) in data.insts.iter().enumerate() {
            self.instruction(inst, index).map_err(|error| format!("{inst} ({:?}): {error}", graph[inst].op))?;
            self.define(inst)?;
        }
        self.edges()
    }

    fn define(&mut self, value: Value) -> Result {
        ensure!(self.homes[value].replace(self.block).is_none(), "{value} is defined twice");
        let Node { ty, stamp, .. } = self.graph[value];
        let fits = Stamp::of(ty).union(stamp) == Stamp::of(ty) && stamp.bounds().0 <= stamp.bounds().1;
        ensure!(fits || stamp == Stamp::Any, "the stamp of {value} does not fit its type");
        Ok(())
    }

    fn available(&self, value: Value) -> Result {
        ensure!(value != Value::DEAD, "an operand is a dead slot");
        let dominates = self.homes[value].is_some_and(|home| self.cfg.dominates(home, self.block));
        ensure!(dominates || self.graph.as_constant(value).is_some(), "{value} does not dominate its use");
        ensure!(self.graph[value].ty != Type::Void, "{value} has no value");
        Ok(())
    }

    fn instruction(&self, inst: Value, index: usize) -> Result {
        let (node, insts) = (&self.graph[inst], &self.graph[self.block].insts);
        ensure!(!node.op.is_floating() && !matches!(node.op, Op::Param | Op::Alias), "it is no instruction");
        ensure!(node.op.is_terminator() == (index + 1 == insts.len()), "a block ends in its one terminator");
        ensure!(node.op.needs_state() == node.state.is_some(), "its frame state is missing or needless");
        node.args.iter().try_for_each(|&arg| self.available(arg))?;
        let types: Vec<Type> = node.args.iter().map(|&arg| self.graph[arg].ty).collect();
        ensure!(is_well_typed(node.op, &types, node.ty), "it takes {types:?} and gives {:?}", node.ty);
        match node.op {
            Op::Catch => {
                let follows_call = index > 0 && matches!(self.graph[insts[index - 1]].op, Op::Call(_) | Op::Runtime(_));
                ensure!(follows_call, "it follows no call");
            }
            Op::CaughtException => {
                let is_handler = matches!(self.cfg.predecessors(self.block),
                    [edge] if edge.index == 1 && self.graph[self.graph.terminator(edge.from)].op == Op::Catch);
                ensure!(index == 0 && is_handler, "it does not start a handler");
            }
            _ => {}
        }
        node.state.map_or(Ok(()), |state| self.state(state))
    }

    fn state(&self, state: StateId) -> Result {
        let objects = &self.graph[state].objects;
        for frame in self.graph.frames(state) {
            ensure!(usize::from(frame.locals) <= frame.slots.len(), "a frame lacks locals");
            for value in frame.values() {
                if self.graph[value].op == Op::Virtual {
                    ensure!(
                        objects.iter().filter(|object| object.id == value).count() == 1,
                        "{value} is not described once"
                    );
                } else {
                    self.available(value)?;
                }
            }
        }
        for field in objects.iter().flat_map(|object| &object.fields) {
            ensure!(
                self.graph[field.value].ty == field.field.kind.ty(),
                "{} does not fit its virtual field",
                field.value
            );
        }
        Ok(())
    }

    fn edges(&self) -> Result {
        let (graph, successors) = (self.graph, &self.graph[self.block].successors);
        let op = graph[graph.terminator(self.block)].op;
        let expected = match op {
            Op::Jump => 1,
            Op::Branch(_) | Op::Catch => 2,
            Op::Switch(keys) => graph.keys[keys].len() + 1,
            _ => 0,
        };
        ensure!(successors.len() == expected, "it has {} successors instead of {expected}", successors.len());
        for edge in successors {
            let (target, params) = (edge.target, &graph[edge.target].params);
            edge.args
                .iter()
                .try_for_each(|&arg| self.available(arg))
                .map_err(|error| format!("to {target}: {error}"))?;
            let fits = edge.args.iter().map(|&arg| graph[arg].ty).eq(params.iter().map(|&param| graph[param].ty));
            ensure!(fits, "its arguments do not fit the parameters of {target}");
            let is_reducible = self.cfg.precedes(self.block, target) || self.cfg.dominates(target, self.block);
            ensure!(is_reducible, "the loop at {target} has a second entry");
            let is_private = params.is_empty() && self.cfg.predecessors(target).len() == 1;
            ensure!(op != Op::Catch || is_private, "{target} follows a catch and is a merge");
        }
        Ok(())
    }
}

fn is_well_typed(op: Op, operands: &[Type], result: Type) -> bool {
    use Type::{I32, I64, Ref, Void};
    let is = |expected: &[Type], gives: Type| operands == expected && result == gives;
    match (op, operands) {
        (Op::Unary(_), _) => is(&[result], result),
        (Op::Binary(op), _) => result != Ref && is(&[result, if op.is_shift() { I32 } else { result }], result),
        (Op::Convert(Conversion::Numeric | Conversion::Bits), &[from]) => {
            from != result && from != Ref && result != Ref
        }
        (Op::Convert(conversion), _) => is(&[I32], if conversion == Conversion::ZeroExtend { I64 } else { I32 }),
        (Op::Fma, _) => result.is_float() && is(&[result; 3], result),
        (Op::Compare { .. }, &[a, b]) => a == b && result == I32,
        (Op::Select(cond), &[a, b, x, y]) => can_test(cond, a, b) && x == result && y == result,
        (Op::Branch(cond) | Op::Guard(cond, _), &[a, b]) => can_test(cond, a, b) && result == Void,
        (Op::Compare { .. } | Op::Select(_) | Op::Branch(_) | Op::Guard(..), _) => false,
        (Op::LoadClass | Op::ArrayLength, _) => is(&[Ref], I32),
        (Op::LoadField(field, _), _) => is(&[Ref], field.kind.ty()),
        (Op::StoreField(field, _), _) => is(&[Ref, field.kind.ty()], Void),
        (Op::LoadElement(kind), _) => is(&[Ref, I32], kind.ty()),
        (Op::StoreElement(kind), _) => is(&[Ref, I32, kind.ty()], Void),
        (Op::LoadRaw(kind, _), _) => is(&[Ref, I64], kind.ty()),
        (Op::StoreRaw(kind, _), _) => is(&[Ref, I64, kind.ty()], Void),
        (Op::ArrayCopy(_), _) => is(&[Ref, I32, Ref, I32, I32], Void),
        (Op::New { .. } | Op::CaughtException, _) => is(&[], Ref),
        (Op::NewArray(_), _) => is(&[I32, I32], Ref),
        (Op::MonitorEnter | Op::MonitorExit | Op::KeepAlive | Op::Unwind, _) => is(&[Ref], Void),
        (Op::Switch(_), _) => is(&[I32], Void),
        _ => true,
    }
}

fn can_test(cond: Cond, a: Type, b: Type) -> bool {
    a == b
        && match cond.test {
            Test::Eq => !a.is_float(),
            Test::Lt | Test::Below | Test::Disjoint => a.is_integer(),
            Test::FloatEq | Test::FloatLt | Test::FloatLe => a.is_float(),
            Test::Subtype => a == Type::I32,
        }
}

#[cfg(test)]
mod tests {
    use crate::text::parse;

    #[test]
    fn broken_graphs_are_refused() {
        let cases = [
            (
                "b0(v0: i32):\n branch.eq v0, 0 -> b1, b2\nb1:\n v1: i32 = neg v0\n jump -> b2\nb2:\n return v1",
                "v1 does not dominate",
            ),
            ("b0(v0: i32):\n v1: i64 = add v0, 1L\n return v1", "it takes [I32, I64]"),
            ("b0:\n jump -> b1(1L)\nb1(v0: i32):\n return", "do not fit the parameters"),
            ("b0:\n poll @0 [v0]\n return", "v0 is not described"),
            ("b0:\n poll", "ends in its one terminator"),
            ("b0(v0: i32):\n branch.eq v0, 0 -> b1, b2\nb1:\n jump -> b2\nb2:\n jump -> b1", "a second entry"),
        ];
        for (text, complaint) in cases {
            let error = super::verify(&parse(text).unwrap()).unwrap_err();
            assert!(error.contains(complaint), "{error}");
        }
    }
}
