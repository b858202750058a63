//! The reachable blocks: their order, predecessors and dominators.

use cranelift_entity::{EntityRef, SecondaryMap};

use crate::ir::{Block, Edge, Graph};

/// The edge `index` out of the block `from`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct EdgeId {
    pub from: Block,
    pub index: u32,
}

impl std::ops::Index<EdgeId> for Graph {
    type Output = Edge;

    fn index(&self, edge: EdgeId) -> &Edge {
        &self[edge.from].successors[edge.index as usize]
    }
}

impl std::ops::IndexMut<EdgeId> for Graph {
    fn index_mut(&mut self, edge: EdgeId) -> &mut Edge {
        &mut self[edge.from].successors[edge.index as usize]
    }
}

#[derive(Clone, Copy, Default)]
struct Facts {
    /// The position in reverse postorder, from 1. It is 0 for an unreachable block.
    rank: u32,
    dominator: Option<Block>,
    /// The position in the dominator tree's preorder, and the number of blocks in its subtree.
    position: u32,
    size: u32,
    /// Its range of `Cfg::edges`.
    first_edge: u32,
    edge_count: u32,
}

pub struct Cfg {
    order: Vec<Block>,
    facts: SecondaryMap<Block, Facts>,
    edges: Vec<EdgeId>,
}

impl Cfg {
    pub fn new(graph: &Graph) -> Cfg {
        let mut cfg =
            Cfg { order: Vec::with_capacity(graph.blocks.len()), facts: SecondaryMap::new(), edges: Vec::new() };
        cfg.facts.resize(graph.blocks.len());
        cfg.find_order(graph);
        cfg.find_predecessors(graph);
        cfg.find_dominators();
        cfg
    }

    fn find_order(&mut self, graph: &Graph) {
        let mut stack = vec![(graph.entry, graph[graph.entry].successors.iter())];
        self.facts[graph.entry].rank = 1;
        while let Some((block, successors)) = stack.last_mut() {
            if let Some(edge) = successors.next_back() {
                self.facts[edge.target].edge_count += 1;
                if std::mem::replace(&mut self.facts[edge.target].rank, 1) == 0 {
                    stack.push((edge.target, graph[edge.target].successors.iter()));
                }
            } else {
                self.order.push(*block);
                stack.pop();
            }
        }
        self.order.reverse();
    }

    fn find_predecessors(&mut self, graph: &Graph) {
        let mut total = 0;
        for (rank, &block) in (1..).zip(&self.order) {
            let facts = &mut self.facts[block];
            (facts.rank, facts.first_edge) = (rank, total);
            total += std::mem::take(&mut facts.edge_count);
        }
        self.edges = vec![EdgeId { from: Block::new(0), index: 0 }; total as usize];
        for &from in &self.order {
            for (index, edge) in (0..).zip(&graph[from].successors) {
                let facts = &mut self.facts[edge.target];
                self.edges[(facts.first_edge + facts.edge_count) as usize] = EdgeId { from, index };
                facts.edge_count += 1;
            }
        }
    }

    /// In a reducible graph the forward edges alone determine the dominators, so one sweep finds them.
    fn find_dominators(&mut self) {
        for &block in &self.order[1..] {
            let forward =
                self.predecessors(block).iter().map(|edge| edge.from).filter(|&from| self.precedes(from, block));
            self.facts[block].dominator = forward.reduce(|a, b| self.common_dominator(a, b));
        }
        for &block in self.order.iter().rev() {
            self.facts[block].size += 1;
            if let Some(dominator) = self.facts[block].dominator {
                // Until the next loop, `position` is the distance from the end of the dominator's subtree.
                self.facts[dominator].size += self.facts[block].size;
                self.facts[block].position = self.facts[dominator].size;
            }
        }
        for &block in &self.order {
            if let Some(dominator) = self.facts[block].dominator {
                let Facts { position, size, .. } = self.facts[dominator];
                self.facts[block].position = position + size - self.facts[block].position;
            }
        }
    }

    /// Whether a graph still has the edges from which this was computed.
    pub fn describes(&self, graph: &Graph) -> bool {
        let leads_to = |edge: &EdgeId, block| {
            graph[edge.from].successors.get(edge.index as usize).is_some_and(|it| it.target == block)
        };
        self.order.iter().map(|&block| graph[block].successors.len()).sum::<usize>() == self.edges.len()
            && self.order.iter().all(|&block| self.predecessors(block).iter().all(|edge| leads_to(edge, block)))
    }

    /// The reachable blocks in reverse postorder: only the back edges of loops go against it.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// A preorder of the dominator tree. Only back edges go against it, too.
    pub fn dominator_order(&self) -> Vec<Block> {
        let mut order = self.order.clone();
        for &block in &self.order {
            order[self.facts[block].position as usize] = block;
        }
        order
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.facts[block].rank != 0
    }

    /// Whether `a` comes before `b` in reverse postorder. An edge is a back edge unless its source precedes its target.
    pub fn precedes(&self, a: Block, b: Block) -> bool {
        self.facts[a].rank < self.facts[b].rank
    }

    /// The edges into a block, in the order of their sources, so that back edges come last.
    pub fn predecessors(&self, block: Block) -> &[EdgeId] {
        let Facts { first_edge, edge_count, .. } = self.facts[block];
        &self.edges[first_edge as usize..][..edge_count as usize]
    }

    pub fn is_loop_header(&self, block: Block) -> bool {
        self.predecessors(block).last().is_some_and(|edge| !self.precedes(edge.from, block))
    }

    /// The immediate dominator of any block but the entry.
    pub fn dominator(&self, block: Block) -> Option<Block> {
        self.facts[block].dominator
    }

    /// Whether every path to the reachable block `b` goes through `a`. A block dominates itself.
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        self.facts[b].position.wrapping_sub(self.facts[a].position) < self.facts[a].size
    }

    /// The lowest block that dominates both.
    pub fn common_dominator(&self, mut a: Block, mut b: Block) -> Block {
        while a != b {
            let later = if self.precedes(a, b) { &mut b } else { &mut a };
            *later = self.dominator(*later).expect("the entry precedes every block");
        }
        a
    }
}
