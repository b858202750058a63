//! Paths: the open ends of the graph, each with the frame that it carries. They are split at tests and joined at merges.

use std::mem;

use super::non_escaping::NonEscapingObjects;
use crate::builder::Builder;
use crate::ir::{Args, Block, Constant, Edge, Node, Op, RefStamp, Stamp, Type, Value};
use crate::simplify::{Condition, Context};

/// A block without a terminator.
#[derive(Clone)]
pub struct Path {
    pub block: Block,
    /// The locals and then the operand stack, laid out as in a frame state.
    pub slots: Vec<Value>,
    pub non_escaping: NonEscapingObjects,
}

impl Path {
    pub fn new(block: Block) -> Path {
        Path { block, slots: Vec::new(), non_escaping: NonEscapingObjects::default() }
    }
}

/// The paths that have each key, in the order of the first of each.
pub fn group_by<K: PartialEq>(paths: Vec<Path>, key: impl Fn(&Path) -> K) -> Vec<Vec<Path>> {
    let mut groups: Vec<Vec<Path>> = Vec::new();
    for path in paths {
        match groups.iter_mut().find(|group| key(&group[0]) == key(&path)) {
            Some(group) => group.push(path),
            None => groups.push(vec![path]),
        }
    }
    groups
}

impl Builder<'_> {
    /// How often the current block runs for each entry of the graph.
    pub fn frequency(&self) -> f32 {
        self.graph[self.path.block].frequency
    }

    pub fn enter(&mut self, path: Path) {
        self.facts.dominators.enter(path.block);
        self.path = path;
    }

    /// Sets the current path aside. Another must be entered before anything is emitted.
    pub fn leave(&mut self) -> Path {
        let empty = Path::new(self.path.block);
        mem::replace(&mut self.path, empty)
    }

    /// Sets the current path aside with a result pushed.
    pub fn leave_with(&mut self, result: Option<Value>) -> Path {
        result.into_iter().for_each(|value| self.push(value));
        self.leave()
    }

    /// A new block that is reached only from the current one, by an edge that is added here.
    pub(super) fn add_successor(&mut self, probability: f32) -> Block {
        let from = self.path.block;
        let block = self.graph.add_block(self.frequency() * probability);
        self.facts.dominators.add(block, from);
        self.graph[from].successors.push(Edge::new(block, &[], probability));
        block
    }

    /// Moves the current path on to a successor of its block.
    pub(super) fn advance_to(&mut self, block: Block) {
        self.facts.dominators.enter(block);
        self.path.block = block;
    }

    /// Ends the current block in a jump to a new one, and continues there.
    pub fn begin_block(&mut self) -> Block {
        self.append(Node::new(Op::Jump, &[], Type::Void));
        let block = self.add_successor(1.0);
        self.advance_to(block);
        block
    }

    /// Branches on an open condition. The current path continues where it holds, and the other one is returned.
    pub(super) fn fork(&mut self, condition: Condition, probability: f32) -> Path {
        self.append(Node::new(Op::Branch(condition.cond), &[condition.a, condition.b], Type::Void));
        let (holds, fails) = (self.add_successor(probability), self.add_successor(1.0 - probability));
        self.advance_to(fails);
        self.assume(condition.negate_if(true));
        let other = self.path.clone();
        self.advance_to(holds);
        self.assume(condition);
        other
    }

    /// Merges paths with frames of one shape, at the current instruction, and enters the result if there is one.
    pub fn join(&mut self, paths: Vec<Path>) -> bool {
        let bci = self.scope().bci;
        self.join_at(paths, Some(bci))
    }

    /// Like `join`. With a position, the slots start with locals, of which only those live there are kept.
    pub(super) fn join_at(&mut self, mut paths: Vec<Path>, bci: Option<u32>) -> bool {
        if paths.len() < 2 {
            return paths.pop().map(|path| self.enter(path)).is_some();
        }
        let frequency = paths.iter().map(|path| self.graph[path.block].frequency).sum();
        let mut merged = Path::new(self.graph.add_block(frequency));
        let dominators = &mut self.facts.dominators;
        let dominator = paths.iter().fold(paths[0].block, |common, path| dominators.common(common, path.block));
        dominators.add(merged.block, dominator);

        // The inputs of each parameter, and then those of a reference on top that all paths share.
        let mut columns: Vec<Args> = Vec::new();
        let body = self.scope().body.clone();
        for index in 0..paths[0].slots.len() {
            let is_dead = bci.is_some_and(|bci| index < body.info.max_locals.into() && !body.flow.is_live(bci, index));
            let first = paths[0].slots[index];
            merged.slots.push(if is_dead || paths.iter().any(|path| path.slots[index] == Value::DEAD) {
                Value::DEAD
            } else if paths.iter().all(|path| path.slots[index] == first) {
                first
            } else {
                let column: Args = paths.iter().map(|path| path.slots[index]).collect();
                match columns.iter().position(|other| *other == column) {
                    Some(position) => self.graph[merged.block].params[position],
                    None => {
                        columns.push(column);
                        self.graph.add_param(merged.block, self.graph[first].ty)
                    }
                }
            });
        }
        let params = columns.len();
        self.record_merge(merged.block, &columns);
        let top = merged.slots.last().copied().filter(|&top| top != Value::DEAD && Some(&top) == paths[0].slots.last());
        columns.extend(top.map(|top| paths.iter().map(|_| top).collect()));

        let mut stamps: Vec<Union> = vec![Union::default(); columns.len()];
        for (index, path) in paths.iter_mut().enumerate() {
            self.facts.dominators.enter(path.block);
            let inputs: Args = columns.iter().map(|column| column[index]).collect();
            stamps.iter_mut().zip(&inputs).for_each(|(union, &input)| union.add(self, input));
            inputs[..params].iter().for_each(|&input| path.non_escaping.mark_escaped(input));
            self.graph.jump(path.block, merged.block, &inputs[..params]);
        }
        merged.non_escaping = mem::take(&mut paths[0].non_escaping);
        paths[1..].iter().for_each(|path| merged.non_escaping.intersect(&path.non_escaping));

        self.enter(merged);
        for (index, stamp) in stamps.into_iter().enumerate().filter_map(|(index, union)| Some((index, union.stamp()?)))
        {
            match self.graph[self.path.block].params.get(index) {
                Some(&param) => self.graph[param].stamp = stamp,
                None => self.refine(columns[index][0], stamp),
            }
        }
        true
    }
}

/// A stamp that covers several values, each as it is known in its own block.
#[derive(Clone, Copy, Default)]
struct Union {
    others: Option<Stamp>,
    has_null: bool,
}

impl Union {
    fn add(&mut self, builder: &Builder, value: Value) {
        if builder.graph.as_constant(builder.known(value)) == Some(Constant::Null) {
            self.has_null = true;
            return;
        }
        let stamp = builder.stamp(value);
        self.others = Some(match (self.others, stamp) {
            (None, _) => stamp,
            (Some(Stamp::Ref(a)), Stamp::Ref(b)) if a.class != b.class => {
                let wider = |a, b| builder.program.is_subtype(a, b).then_some(b);
                let class = a.class.zip(b.class).and_then(|(a, b)| wider(a, b).or_else(|| wider(b, a)));
                Stamp::Ref(RefStamp { non_null: a.non_null && b.non_null, class, exact: false })
            }
            (Some(others), _) => others.union(stamp),
        });
    }

    fn stamp(self) -> Option<Stamp> {
        match self.others? {
            Stamp::Ref(stamp) => Some(Stamp::Ref(RefStamp { non_null: stamp.non_null && !self.has_null, ..stamp })),
            stamp => Some(stamp),
        }
    }
}
