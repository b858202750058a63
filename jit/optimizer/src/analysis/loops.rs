//! The natural loops of a reducible graph, and how they nest.

use std::ops::{Index, Range};

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};

use super::Cfg;
use crate::ir::Block;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct LoopId(u32);
entity_impl!(LoopId, "loop");

pub struct Loop {
    pub header: Block,
    pub parent: Option<LoopId>,
    /// Whether no other loop lies in it.
    pub is_innermost: bool,
    /// Its range of `Loops::order`.
    range: Range<u32>,
}

pub struct Loops {
    loops: PrimaryMap<LoopId, Loop>,
    innermost: SecondaryMap<Block, Option<LoopId>>,
    order: Vec<Block>,
    positions: SecondaryMap<Block, u32>,
}

impl Loops {
    pub fn new(cfg: &Cfg) -> Loops {
        let (innermost, positions) = (SecondaryMap::new(), SecondaryMap::new());
        let mut loops = Loops { loops: PrimaryMap::new(), innermost, order: cfg.order().to_vec(), positions };
        for &header in cfg.order().iter().rev().filter(|&&block| cfg.is_loop_header(block)) {
            loops.discover(cfg, header);
        }
        loops.arrange(cfg);
        loops
    }

    /// Walks back from the back edges to the header, stepping over the inner loops, which are already known.
    fn discover(&mut self, cfg: &Cfg, header: Block) {
        let id = self.loops.push(Loop { header, parent: None, is_innermost: true, range: 0..0 });
        self.innermost[header] = Some(id);
        let sources = |block| cfg.predecessors(block).iter().map(|edge| edge.from);
        let mut stack: Vec<Block> = sources(header).filter(|&from| !cfg.precedes(from, header)).collect();
        let mut size = 1;
        while let Some(block) = stack.pop() {
            match self.enclosing(block).last() {
                None => {
                    self.innermost[block] = Some(id);
                    size += 1;
                    stack.extend(sources(block));
                }
                Some(inner) if inner != id => {
                    self.loops[inner].parent = Some(id);
                    self.loops[id].is_innermost = false;
                    size += self.loops[inner].range.end;
                    stack.extend(sources(self.loops[inner].header));
                }
                Some(_) => {}
            }
        }
        self.loops[id].range = 0..size;
    }

    /// Reorders the blocks so that each loop is contiguous. Until a loop is placed, its range ends at its size.
    fn arrange(&mut self, cfg: &Cfg) {
        let mut next_outside = 0;
        let mut next_inside: SecondaryMap<LoopId, u32> = SecondaryMap::new();
        for &block in cfg.order() {
            let headed = self.innermost[block].filter(|&id| self.loops[id].header == block);
            let (owner, size) = headed.map_or((self.innermost[block], 1), |id| (self[id].parent, self[id].range.end));
            let next = owner.map_or(&mut next_outside, |id| &mut next_inside[id]);
            let position = std::mem::replace(next, *next + size);
            if let Some(id) = headed {
                self.loops[id].range = position..position + size;
                next_inside[id] = position + 1;
            }
            self.order[position as usize] = block;
            self.positions[block] = position;
        }
    }

    /// All loops, each before the loops around it.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = LoopId> + use<> {
        self.loops.keys()
    }

    pub fn is_empty(&self) -> bool {
        self.loops.is_empty()
    }

    /// The reachable blocks in an order in which only back edges go backwards, and each loop is contiguous.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// The blocks of a loop and of the loops in it, in that order. The header is first.
    pub fn blocks(&self, id: LoopId) -> &[Block] {
        &self.order[self[id].range.start as usize..self[id].range.end as usize]
    }

    pub fn innermost(&self, block: Block) -> Option<LoopId> {
        self.innermost[block]
    }

    /// The loops around a block, from the innermost.
    pub fn enclosing(&self, block: Block) -> impl Iterator<Item = LoopId> + '_ {
        std::iter::successors(self.innermost[block], |&id| self[id].parent)
    }

    pub fn contains(&self, id: LoopId, block: Block) -> bool {
        self[id].range.contains(&self.positions[block])
    }
}

impl Index<LoopId> for Loops {
    type Output = Loop;

    fn index(&self, id: LoopId) -> &Loop {
        &self.loops[id]
    }
}
