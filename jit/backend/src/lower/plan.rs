//! What the lowering decides before it starts: which blocks are cold, and which array addresses and floating-point
//! constants get a register before a loop.

use cranelift_entity::SecondaryMap;
use rjvm_optimizer::analysis::{Cfg, LoopId, Loops};
use rjvm_optimizer::ir::{Block, Graph, Kind, Node, Op, Value};

/// A block is cold if it runs this much less often than the hottest loop around it, or than the entry.
const COLD: f32 = 0.004;
/// The same for a block with a call, which costs the rest of the loop its registers unless it is kept apart.
const COLD_WITH_CALL: f32 = 0.06;

/// How many floating-point constants one loop keeps in registers.
const MOST_CONSTANTS: usize = 6;

pub(super) struct Plan {
    pub cfg: Cfg,
    pub loops: Loops,
    /// For each block, the frequency that its own is measured against.
    references: SecondaryMap<Block, f32>,
    pub cold: SecondaryMap<Block, bool>,
    /// For each block, the arrays to decode and the constants to load at its end, and the loop that each is for.
    pub hoists: SecondaryMap<Block, Vec<(LoopId, Value)>>,
}

impl Plan {
    pub fn new(graph: &Graph) -> Plan {
        let cfg = Cfg::new(graph);
        let loops = Loops::new(&cfg);
        let mut plan = Plan {
            cfg,
            loops,
            references: SecondaryMap::new(),
            cold: SecondaryMap::new(),
            hoists: SecondaryMap::new(),
        };
        let calling = plan.find_cold_blocks(graph);
        if !plan.loops.is_empty() {
            plan.place_decodes(graph, &calling);
            plan.place_constants(graph);
        }
        plan
    }

    /// Whether an edge of this frequency out of `from` into `to` is cold.
    pub fn is_cold_edge(&self, from: Block, to: Block, frequency: f32) -> bool {
        self.cold[from] || self.cold[to] || frequency < COLD * self.references[from].min(self.references[to])
    }

    /// Returns which loops make a call outside their cold blocks.
    fn find_cold_blocks(&mut self, graph: &Graph) -> SecondaryMap<LoopId, bool> {
        let mut calling = SecondaryMap::new();
        for &block in self.loops.order() {
            let headers = self.loops.enclosing(block).map(|id| graph[self.loops[id].header].frequency);
            let reference = headers.fold(graph[graph.entry].frequency, f32::max);
            let calls = graph[block].insts.iter().any(|&value| matches!(graph[value].op, Op::Call(_)));
            let gives_up = matches!(graph[graph.terminator(block)].op, Op::Deopt(_) | Op::Unreachable);
            let is_rare = graph[block].frequency < reference * if calls { COLD_WITH_CALL } else { COLD };
            self.references[block] = reference;
            self.cold[block] = block != graph.entry && (gives_up || is_rare);
            if calls && !self.cold[block] {
                self.loops.enclosing(block).for_each(|id| calling[id] = true);
            }
        }
        calling
    }

    fn place_decodes(&mut self, graph: &Graph, calling: &SecondaryMap<LoopId, bool>) {
        let (mut homes, mut arrays) = (SecondaryMap::with_default(graph.entry), Vec::new());
        for &block in self.loops.order() {
            graph[block].params.iter().for_each(|&param| homes[param] = block);
            for &value in &graph[block].insts {
                homes[value] = block;
                let node = &graph[value];
                let (Op::LoadElement(kind) | Op::StoreElement(kind)) = node.op else { continue };
                if kind == Kind::Byte || self.cold[block] || graph.as_constant(node.args[1]).is_some() {
                    continue;
                }
                let array = node.args[0];
                let is_worthwhile = |&id: &LoopId| !calling[id] && !self.loops.contains(id, homes[array]);
                let Some(id) = self.loops.enclosing(block).take_while(is_worthwhile).last() else { continue };
                arrays.push((id, array));
            }
        }
        arrays.into_iter().for_each(|(id, array)| self.hoist(graph, id, array));
    }

    /// A processor loads fewer vector operands in a cycle than it computes with, so an innermost loop reads no constants.
    fn place_constants(&mut self, graph: &Graph) {
        for id in self.loops.ids() {
            let warm = self.loops.blocks(id).iter().filter(|&&block| !self.cold[block]);
            let nodes = warm.flat_map(|&block| &graph[block].insts).map(|&value| &graph[value]);
            let calls = |node: &Node| matches!(node.op, Op::Call(_) | Op::Leaf(_) | Op::ArrayCopy(_));
            if !self.loops[id].is_innermost || nodes.clone().any(calls) {
                continue;
            }
            let operands = nodes.flat_map(|node| &node.args);
            let mut constants: Vec<Value> =
                operands.copied().filter(|&arg| graph[arg].ty.is_float() && graph[arg].op.is_floating()).collect();
            constants.sort_unstable();
            constants.dedup();
            constants.into_iter().take(MOST_CONSTANTS).for_each(|constant| self.hoist(graph, id, constant));
        }
    }

    fn hoist(&mut self, graph: &Graph, id: LoopId, value: Value) {
        let before = self.cfg.dominator(self.loops[id].header).expect("the entry is in no loop");
        if graph[graph.terminator(before)].op != Op::Catch && !self.hoists[before].contains(&(id, value)) {
            self.hoists[before].push((id, value));
        }
    }
}
