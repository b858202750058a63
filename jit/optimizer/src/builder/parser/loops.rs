//! Loops. One that is not unrolled gets a header.
//!
//! A path that enters a loop past its header, as on-stack replacement does, runs the rest of that iteration as code of
//! its own. So every loop in the graph has one entry.

use std::ops::Range;

use rjvm_classfile::bytecode::{Op as Bytecode, decode};

use super::non_escaping::{NonEscapingObjects, Values};
use crate::builder::decisions::Subject;
use crate::builder::flow::LocalUse;
use crate::builder::specialization::UnrollingOutcome;
use crate::builder::{Builder, Step};
use crate::ir::{Args, Block, Graph, MAX_TRIPS, Node, Op, StateId, Type, Value};

/// The trip count of a loop without a profile.
pub const DEFAULT_TRIPS: f32 = 10.0;

/// A loop that gets a header.
struct RolledLoop {
    blocks: Range<usize>,
    uses: Vec<LocalUse>,
    /// The new objects that its code has no way to reach, such as the iterator of a loop around it.
    untouched: Values,
}

/// The header of a loop that is being built.
pub struct Header {
    block: Block,
    state: StateId,
    /// The slots that are its parameters.
    pub varying: Vec<usize>,
}

impl Builder<'_> {
    pub(super) fn parse_loop(&mut self, blocks: Range<usize>) -> Step {
        if self.scope().pending[blocks.start + 1..blocks.end].iter().any(|paths| !paths.is_empty()) {
            self.parse_blocks(blocks.start + 1..blocks.end)?;
        }
        if !self.join_at_header(blocks.start) {
            return Ok(());
        }
        match self.try_unrolling(&blocks)? {
            UnrollingOutcome::Done => Ok(()),
            UnrollingOutcome::NotApplicable => self.parse_rolled(blocks),
            UnrollingOutcome::OverBudget => {
                // The decision is reported only if the loop is then found to read the elements of a constant array.
                let (decision_index, unfolded_count) = (self.decisions.len(), self.statistics.unfolded_element_count);
                self.record_decision(|_| Subject::Loop);
                self.parse_rolled(blocks)?;
                if self.statistics.unfolded_element_count == unfolded_count && decision_index < self.decisions.len() {
                    self.decisions.remove(decision_index);
                }
                Ok(())
            }
        }
    }

    fn parse_rolled(&mut self, blocks: Range<usize>) -> Step {
        let mut objects = self.path.non_escaping.clone();
        let uses = self.scope().body.flow.local_uses(blocks.clone(), self.info().max_locals.into());
        let is_used = |&(index, _): &(usize, _)| uses.get(index).is_none_or(|it| it.is_loaded || it.is_written);
        let untouched =
            objects.find_unreachable(self.path.slots.iter().copied().enumerate().filter(is_used).map(|it| it.1));
        self.trim_for_loop(&mut objects, &untouched);
        let rolled = RolledLoop { blocks, uses, untouched };
        let mut may_retry = true;
        loop {
            if self.get_budget_usage().is_exhausted(self.budgets) {
                objects = NonEscapingObjects::default();
            }
            let checkpoint = self.create_checkpoint();
            if self.parse_loop_body(&rolled, &mut objects)? {
                return Ok(());
            }
            self.roll_back(checkpoint);
            if !std::mem::take(&mut may_retry) {
                objects = NonEscapingObjects::default();
            }
        }
    }

    /// Joins the paths that wait at a header, and returns whether there are any.
    pub fn join_at_header(&mut self, header: usize) -> bool {
        let (bci, paths) = (self.scope().body.flow.blocks[header].start, self.take_pending(header));
        let reached = self.join_at(paths, Some(bci));
        self.begin_instruction(bci);
        reached
    }

    pub fn parse_iteration(&mut self, blocks: &Range<usize>) -> Step {
        let path = self.leave();
        self.parse_block(blocks.start, vec![path])?;
        self.parse_blocks(blocks.start + 1..blocks.end)
    }

    fn trim_for_loop(&self, objects: &mut NonEscapingObjects, untouched: &[Value]) {
        let is_useful = |value: Value| matches!(self.graph[value].op, Op::Const(_) | Op::New { .. });
        objects.keep_finals(untouched, is_useful, |value| self.is_graph_node(value));
    }

    /// Builds a loop with a header, assuming that it leaves `objects` as it is. If that proves wrong, it corrects `objects`
    /// and returns false.
    fn parse_loop_body(&mut self, rolled: &RolledLoop, objects: &mut NonEscapingObjects) -> Step<bool> {
        let RolledLoop { blocks, uses, untouched } = rolled;
        let (bci, entries) = (self.scope().body.flow.blocks[blocks.start].start, self.frequency());
        self.path.non_escaping = objects.clone();
        let is_written = |_: &Graph, slot: usize, _| uses.get(slot).is_none_or(|it| it.is_written);
        let header = self.open_loop(bci, self.expected_trips(blocks), is_written);
        *objects = self.path.non_escaping.clone();
        self.parse_iteration(blocks)?;

        if self.join_at_header(blocks.start) {
            let mut after = std::mem::take(&mut self.path.non_escaping);
            header.varying.iter().for_each(|&slot| after.mark_escaped(self.path.slots[slot]));
            self.trim_for_loop(&mut after, untouched);
            if objects.mark_changed_as_escaped(&after) {
                return Ok(false);
            }
            self.close_loop(&header);
        }
        self.balance_exits(header.block, entries);
        Ok(true)
    }

    /// Continues in a new header for the loop at `bci`, with a parameter for each live slot that `varies` from its value.
    pub fn open_loop(&mut self, bci: u32, trips: f32, varies: impl Fn(&Graph, usize, Value) -> bool) -> Header {
        let (body, preheader) = (self.scope().body.clone(), self.path.block);
        let (block, mut varying) = (self.begin_block(), Vec::new());
        self.graph[block].frequency *= trips;
        for slot in 0..self.path.slots.len() {
            let initial = self.path.slots[slot];
            if slot < body.info.max_locals.into() && !body.flow.is_live(bci, slot) {
                self.path.slots[slot] = Value::DEAD;
            } else if initial != Value::DEAD && varies(&self.graph, slot, initial) {
                self.path.slots[slot] = self.graph.add_param(block, self.graph[initial].ty);
                self.graph[preheader].successors[0].args.push(initial);
                self.path.non_escaping.mark_escaped(initial);
                varying.push(slot);
            }
        }
        self.begin_instruction(bci);
        Header { block, state: self.state_before(), varying }
    }

    /// Ends the current path, which stands at the start of a loop, with the loop's back edge.
    pub fn close_loop(&mut self, header: &Header) {
        let args: Args = header.varying.iter().map(|&slot| self.path.slots[slot]).collect();
        let poll = Node::new(Op::Poll, &[], Type::Void).with_state(self.state_before());
        self.append(poll);
        self.graph.jump(self.path.block, header.block, &args);
        self.graph[header.block].loop_state = Some(header.state);
    }

    /// How often the profile says that a loop's header runs for each entry.
    fn expected_trips(&self, blocks: &Range<usize>) -> f32 {
        let body = &self.scope().body;
        let (mut passes, mut exits) = (0.0f32, 0.0f32);
        for block in &body.flow.blocks[blocks.clone()] {
            let instruction = decode(body.info.code, block.last);
            if let Bytecode::If { target, .. } | Bytecode::IfCompare { target, .. } = instruction.op {
                let (taken, not_taken) = self.program.branch_counts(body.info.id, block.last);
                let sides = [(target, taken), (block.end, not_taken)];
                if let Some((_, count)) = sides.iter().find(|&&(bci, _)| !blocks.contains(&body.flow.block_at(bci))) {
                    passes = passes.max(taken as f32 + not_taken as f32);
                    exits += *count as f32;
                }
            }
        }
        if passes == 0.0 { DEFAULT_TRIPS } else { (passes / exits.max(1.0)).clamp(1.0, MAX_TRIPS) }
    }

    /// Scales the paths that leave a loop, so that it is left as often as it is entered.
    pub fn balance_exits(&mut self, header: Block, entries: f32) {
        let blocks = self.scope_mut().waiting_paths().flatten().map(|path| path.block);
        let exits: Vec<Block> = blocks.filter(|&block| block >= header).collect();
        let total: f32 = exits.iter().map(|&block| self.graph[block].frequency).sum();
        for block in exits.into_iter().filter(|_| total > 0.0) {
            self.graph[block].frequency *= entries / total;
        }
    }
}
