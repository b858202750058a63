//! What the tests that dominate a position have proved, during a walk of the dominator tree in preorder.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::analysis::Cfg;
use crate::ir::{Binary, Block, Graph, Stamp, Test, Value};
use crate::simplify::{Condition, as_binary_with};

pub struct Facts<'a> {
    cfg: &'a Cfg,
    /// The blocks from the entry down to the current one, each with the length that `undo` had on entering it.
    path: Vec<(Block, usize)>,
    stamps: SecondaryMap<Value, Option<Stamp>>,
    undo: Vec<(Value, Option<Stamp>)>,
    /// Each test's outcome, which holds in the blocks that the given one dominates.
    outcomes: FxHashMap<(Test, Value, Value), (bool, Block)>,
}

impl<'a> Facts<'a> {
    pub fn new(cfg: &'a Cfg, nodes: usize) -> Facts<'a> {
        Facts {
            cfg,
            path: Vec::new(),
            stamps: SecondaryMap::with_capacity(nodes),
            undo: Vec::new(),
            outcomes: FxHashMap::default(),
        }
    }

    /// Moves to the top of a block, and forgets what does not hold there.
    pub fn enter(&mut self, block: Block) {
        while let Some((_, length)) = self.path.pop_if(|(above, _)| !self.cfg.dominates(*above, block)) {
            self.undo.drain(length..).rev().for_each(|(value, stamp)| self.stamps[value] = stamp);
        }
        self.path.push((block, self.undo.len()));
    }

    pub fn block(&self) -> Block {
        self.path.last().expect("a block was entered").0
    }

    pub fn stamp(&self, graph: &Graph, value: Value) -> Stamp {
        self.stamps[value].unwrap_or(graph[value].stamp)
    }

    pub fn narrow(&mut self, value: Value, stamp: Stamp) {
        self.undo.push((value, self.stamps[value].replace(stamp)));
    }

    pub fn record(&mut self, Condition { cond, a, b }: Condition) {
        if self.outcome(cond.test, a, b).is_none() {
            self.outcomes.insert((cond.test, a, b), (!cond.negated, self.block()));
        }
    }

    fn outcome(&self, test: Test, a: Value, b: Value) -> Option<bool> {
        self.outcomes
            .get(&(test, a, b))
            .filter(|(_, from)| self.cfg.dominates(*from, self.block()))
            .map(|&(holds, _)| holds)
    }

    /// Whether a condition holds, if the recorded ones settle that.
    pub fn decide(&self, graph: &Graph, Condition { cond, a, b }: Condition) -> Option<bool> {
        let is_non_negative = |value| self.stamp(graph, value).bounds().0 >= 0;
        let holds = self.outcome(cond.test, a, b).or_else(|| match cond.test {
            Test::Below if is_non_negative(a) && is_non_negative(b) => self.is_less(graph, a, b),
            Test::Lt => self.is_less(graph, a, b),
            Test::Eq if graph[a].ty.is_integer() && graph.as_constant(b).is_none() => {
                [(a, b), (b, a)].iter().any(|&(x, y)| self.is_less(graph, x, y) == Some(true)).then_some(false)
            }
            _ => None,
        });
        Some(holds? != cond.negated)
    }

    fn is_less(&self, graph: &Graph, a: Value, b: Value) -> Option<bool> {
        let is_below = |x, y| self.stamp(graph, y).bounds().0 >= 0 && self.outcome(Test::Below, x, y) == Some(true);
        let recorded = |x, y| self.outcome(Test::Lt, x, y).or_else(|| is_below(x, y).then_some(true));
        if let Some(holds) = recorded(a, b).or_else(|| (recorded(b, a) == Some(true)).then_some(false)) {
            return Some(holds);
        }
        // What is at most `b` is less than it after a decrease that does not wrap.
        let (x, change) = as_binary_with(graph, a, Binary::Add)?;
        let lowest = self.stamp(graph, x).bounds().0.checked_add(change)?;
        let decreases = change < 0 && lowest >= Stamp::of(graph[a].ty).bounds().0;
        (decreases && (x == b || recorded(x, b) == Some(true) || recorded(b, x) == Some(false))).then_some(true)
    }
}
