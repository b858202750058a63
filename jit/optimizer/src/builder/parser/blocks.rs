//! Parses a method's blocks in order, and the instructions of each.
//!
//! Paths are joined as late as possible. Those that bring a constant to a return or a test pass it apart from the others,
//! so that an inlined `boolean` method becomes the branches that it was written as.

use std::mem;
use std::ops::Range;

use rjvm_classfile::bytecode::{Op, decode, instructions};

use super::paths::{Path, group_by};
use crate::builder::{Bailout, Builder, Step, Stop, catch_path_end, jdk_names};
use crate::ir::Value;

impl Builder<'_> {
    /// Parses the current scope's method from `bci`, where the current path stands.
    pub(super) fn parse_method(&mut self, bci: u32) -> Step {
        self.goto(bci);
        self.parse_blocks(0..self.scope().pending.len())
    }

    /// Lets the current path wait at the block that starts at `bci`.
    pub(super) fn goto(&mut self, bci: u32) {
        let path = self.leave();
        let scope = self.scope_mut();
        scope.pending[scope.body.flow.block_at(bci)].push(path);
    }

    pub fn take_pending(&mut self, block: usize) -> Vec<Path> {
        mem::take(&mut self.scope_mut().pending[block])
    }

    pub(super) fn parse_blocks(&mut self, blocks: Range<usize>) -> Step {
        let mut block = blocks.start;
        while block < blocks.end {
            match self.scope().body.flow.blocks[block].loop_end {
                Some(end) => {
                    self.parse_loop(block..end)?;
                    block = end;
                }
                None => {
                    let paths = self.take_pending(block);
                    self.parse_block(block, paths)?;
                    block += 1;
                }
            }
        }
        Ok(())
    }

    pub fn parse_block(&mut self, block: usize, paths: Vec<Path>) -> Step {
        let code_block = &self.scope().body.flow.blocks[block];
        self.parse_rest(paths, code_block.start..code_block.end)
    }

    /// Takes paths through the instructions from where they stand to the end of their block.
    fn parse_rest(&mut self, mut paths: Vec<Path>, Range { start: mut bci, end }: Range<u32>) -> Step {
        while !paths.is_empty() {
            if bci == end {
                let scope = self.scope_mut();
                scope.pending[scope.body.flow.block_at(end)].append(&mut paths);
                break;
            }
            self.check_size()?;
            if paths.len() > 1 {
                let mut groups = self.group_by_next_state(paths, bci);
                if groups.len() > 1 {
                    return groups.into_iter().try_for_each(|group| self.parse_rest(group, bci..end));
                }
                paths = self.thread_paths(groups.remove(0), bci..end)?;
            }
            if !self.join_at(paths, Some(bci)) {
                break;
            }
            (paths, bci) = self.parse_run(bci..end)?;
        }
        Ok(())
    }

    /// Executes instructions until the path ends, comes to the end of the range, or becomes several. It returns the paths
    /// that continue, and where they stand.
    fn parse_run(&mut self, range: Range<u32>) -> Step<(Vec<Path>, u32)> {
        let code = self.info().code;
        let (mut bci, mut paths) = (range.start, Vec::new());
        while bci < range.end {
            let instruction = decode(code, bci);
            self.begin_instruction(bci);
            self.statistics.bytecode_count += 1;
            bci = instruction.next_bci();
            if catch_path_end(self.execute(instruction, &mut paths))?.is_none() {
                return Ok((paths, bci));
            }
        }
        paths.push(self.leave());
        Ok((paths, bci))
    }

    /// Takes the paths that gain from it through the short rest of a block on their own, and returns the others.
    fn thread_paths(&mut self, paths: Vec<Path>, rest: Range<u32>) -> Step<Vec<Path>> {
        let code = &self.info().code[..rest.end as usize];
        let is_cheap =
            |op: &Op| matches!(op, Op::Load(..) | Op::Store(..) | Op::Shuffle(_) | Op::ConstInt(_) | Op::ConstNull);
        let mut ops = instructions(code)
            .starting_at(rest.start)
            .take(self.budgets.max_threaded_bytecodes)
            .map(|instruction| instruction.op);
        let (groups, others) = match ops.find(|op| !is_cheap(op)) {
            // The step of a descent: `node = test ? node.left : node.right`.
            Some(Op::Goto(target)) if target < rest.start && self.is_unrolling() => {
                self.group_by_constant_on_top(paths)
            }
            Some(Op::Return(_)) if self.scopes.len() > 1 && self.scope().lock.is_none() => {
                (paths.into_iter().map(|path| vec![path]).collect(), Vec::new())
            }
            Some(Op::If { .. } | Op::IfCompare { .. } | Op::Switch(_)) => self.group_by_constant_on_top(paths),
            _ if self.is_switch_on_enum(&paths, rest.clone()) || self.mixes_new_and_constant(&paths, rest.clone()) => {
                self.group_by_constant_on_top(paths)
            }
            _ => return Ok(paths),
        };
        for group in groups {
            let was_threaded = mem::replace(&mut self.scope_mut().threaded, true);
            self.join_at(group, Some(rest.start));
            let (depth, path) = (self.scopes.len() - 1, self.leave());
            let result = self.parse_rest(vec![path], rest.clone());
            self.scopes[depth].threaded = was_threaded;
            result?;
        }
        Ok(others)
    }

    /// Whether a few paths bring a new object or a constant one to the short rest of a block, as a method does that returns
    /// an `Optional`. Merging the two would force the new one into the heap.
    fn mixes_new_and_constant(&self, paths: &[Path], rest: Range<u32>) -> bool {
        let locals = usize::from(self.info().max_locals);
        let top = |path: &Path| path.slots[locals..].last().copied().filter(|&top| top != Value::DEAD);
        let is_new = |path: &Path| top(path).is_some_and(|top| path.non_escaping.contains(top));
        let is_constant = |path: &Path| top(path).is_some_and(|top| self.graph.as_object(top).is_some());
        paths.iter().any(is_new)
            && paths.iter().any(is_constant)
            && paths.len() <= self.budgets.max_split_paths
            && paths.iter().all(|path| is_new(path) || is_constant(path))
            && self.size.total < self.budgets.ordinary_inlining_budget
            && instructions(&self.info().code[..rest.end as usize])
                .starting_at(rest.start)
                .nth(self.budgets.max_duplicated_bytecodes)
                .is_none()
    }

    /// Whether a block continues to switch on the ordinal of the constants that a few paths bring, with or without a map.
    fn is_switch_on_enum(&self, paths: &[Path], rest: Range<u32>) -> bool {
        let (method, code) = (self.info().id, &self.info().code[..rest.end as usize]);
        let is_ordinal = |bci| {
            self.program
                .call_at(method, bci)
                .is_some_and(|site| jdk_names::ORDINAL_METHOD.contains(self.program.method(site.callee.method).name))
        };
        let mut rest = instructions(code).starting_at(rest.start);
        paths.len() <= self.budgets.max_split_paths
            && rest.next().is_some_and(|first| matches!(first.op, Op::Invoke(..)) && is_ordinal(first.bci))
            && rest.find(|it| !matches!(it.op, Op::ArrayLoad(_))).is_some_and(|last| matches!(last.op, Op::Switch(_)))
    }

    /// The paths that have each constant on top of the stack, and those that have none. All are of the second kind if
    /// they would form one group.
    fn group_by_constant_on_top(&self, paths: Vec<Path>) -> (Vec<Vec<Path>>, Vec<Path>) {
        let locals = usize::from(self.info().max_locals);
        let constant = |path: &Path| {
            let top = path.slots[locals..].last().copied();
            top.filter(|&top| top != Value::DEAD && self.graph.as_constant(top).is_some())
        };
        if paths.iter().all(|path| constant(path) == constant(&paths[0])) {
            return (Vec::new(), paths);
        }
        let (constants, others) = paths.into_iter().partition(|path| constant(path).is_some());
        (group_by(constants, constant), others)
    }

    fn check_size(&self) -> Step {
        let (size, limit) = (self.size.total, self.budgets.max_graph_size);
        self.specialization.check_size_limits(size)?;
        if size > limit { Err(Stop::Bailout(Bailout::TooLarge { size, limit })) } else { Ok(()) }
    }
}
