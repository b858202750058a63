//! Instruction selection: from an optimized graph to machine instructions over virtual registers.
//!
//! One forward pass lowers every node. A user may look through an operand and do its work itself, as part of an address
//! or a comparison. What nothing reads after that is dropped before registers are allocated.

mod arithmetic;
mod calls;
mod conditions;
mod control;
mod floating;
mod kernels;
mod memory;
mod objects;
mod operands;
mod plan;

use cranelift_entity::SecondaryMap;
use rjvm_optimizer::analysis::LoopId;
use rjvm_optimizer::ir::{Access, Block, Fence, Graph, Location, Op, StateId, Value};

pub use self::calls::argument_offset;
use self::plan::Plan;
use crate::LeafAddresses;
use crate::machine::function::Function;
use crate::machine::instruction::Inst;
use crate::machine::operand::{Operand, VReg};

/// A lowered method.
pub struct Lowered {
    pub function: Function<Inst>,
    /// The register of each node that has one, for reading frame states.
    pub registers: SecondaryMap<Value, Option<VReg>>,
}

struct Lowering<'a> {
    graph: &'a Graph,
    plan: &'a Plan,
    leaves: LeafAddresses,
    function: Function<Inst>,
    registers: SecondaryMap<Value, Option<VReg>>,
    /// How many nodes, edges and frame states name each value.
    uses: SecondaryMap<Value, u32>,
    /// The `int`s whose register may have bits above them.
    unextended: SecondaryMap<Value, bool>,
    /// The node whose frame state last listed each value.
    listed_by: SecondaryMap<Value, Option<Value>>,
    /// The last block in which each value was an array index.
    indexed_in: SecondaryMap<Value, Option<Block>>,
    /// Counts the starts of blocks, the writes and the safepoints so far.
    epoch: u32,
    /// The epoch at the start of the current block.
    block_epoch: u32,
    defined_at: SecondaryMap<Value, u32>,
    block: Block,
    /// The object that the last safepoint of this block allocated, which is still young.
    newest: Option<Value>,
    decoded_here: Vec<(Value, VReg)>,
    /// The addresses of arrays and the constants that were put in registers before each loop.
    hoisted_for: SecondaryMap<LoopId, Vec<(Value, VReg)>>,
    /// The machine block that the last call ends, and the register of its result.
    last_call: Option<(usize, VReg)>,
    /// The exception that arrives in each handler.
    caught: SecondaryMap<Block, Option<VReg>>,
    /// Successors to fill in at the end: a machine block, a position among its successors, and the target.
    links: Vec<(usize, usize, Block)>,
}

/// Selects the instructions for `graph`.
pub fn lower(graph: &Graph, leaves: LeafAddresses) -> Lowered {
    let plan = Plan::new(graph);
    let nodes = graph.nodes.len();
    let mut lowering = Lowering {
        graph,
        plan: &plan,
        leaves,
        function: Function::with_capacity(nodes),
        registers: SecondaryMap::with_capacity(nodes),
        uses: count_uses(graph, plan.loops.order()),
        unextended: SecondaryMap::new(),
        listed_by: SecondaryMap::with_capacity(nodes),
        indexed_in: SecondaryMap::new(),
        epoch: 0,
        block_epoch: 0,
        defined_at: SecondaryMap::with_capacity(nodes),
        block: graph.entry,
        newest: None,
        decoded_here: Vec::new(),
        hoisted_for: SecondaryMap::new(),
        last_call: None,
        caught: SecondaryMap::new(),
        links: Vec::new(),
    };
    let mut starts = SecondaryMap::with_default(usize::MAX);
    for &block in plan.loops.order() {
        starts[block] = lowering.lower_block(block);
    }
    for (from, position, target) in lowering.links {
        lowering.function.blocks[from].successors[position] = starts[target];
    }
    lowering.function.finish();
    Lowered { function: lowering.function, registers: lowering.registers }
}

fn count_uses(graph: &Graph, blocks: &[Block]) -> SecondaryMap<Value, u32> {
    let mut uses = SecondaryMap::with_capacity(graph.nodes.len());
    let mut counted = SecondaryMap::<StateId, bool>::with_capacity(graph.states.len());
    for block in blocks.iter().map(|&block| &graph[block]) {
        block.successors.iter().flat_map(|edge| &edge.args).for_each(|&value| uses[value] += 1);
        for node in block.insts.iter().map(|&value| &graph[value]) {
            node.args.iter().for_each(|&value| uses[value] += 1);
            let mut next = node.state;
            while let Some(state) = next.filter(|&state| !std::mem::replace(&mut counted[state], true)) {
                graph[state].values().for_each(|value| uses[value] += 1);
                next = graph[state].caller;
            }
        }
    }
    uses
}

impl Lowering<'_> {
    fn lower_block(&mut self, block: Block) -> usize {
        let data = &self.graph[block];
        let start = self.open(data.frequency, self.plan.cold[block]);
        self.epoch += 1;
        (self.block, self.block_epoch, self.newest) = (block, self.epoch, None);
        self.decoded_here.clear();
        if block == self.graph.entry {
            self.enter();
        } else {
            self.function.blocks[start].parameters = self.parameters(block).collect();
        }
        data.params.iter().for_each(|&param| self.defined_at[param] = self.epoch);

        let (&terminator, body) = data.insts.split_last().expect("a block ends in a terminator");
        for (position, &value) in body.iter().enumerate() {
            let op = self.graph[value].op;
            self.defined_at[value] = self.epoch;
            let first = self.function.code.len();
            self.registers[value] = self.lower_node(value, &body[position + 1..]);
            self.function.code.attribute(first, self.graph[value].origin.expand());
            if let Op::LoadElement(_) | Op::StoreElement(_) = op {
                self.indexed_in[self.graph[value].args[1]] = Some(block);
            }
            if op.effects().writes != Location::None || (op.needs_state() && !matches!(op, Op::Guard(..))) {
                self.epoch += 1;
            }
        }
        for &(id, value) in &self.plan.hoists[block] {
            let register = if self.graph[value].ty.is_float() { self.register(value) } else { self.decode(value) };
            self.hoisted_for[id].push((value, register));
        }
        let first = self.function.code.len();
        self.terminate(terminator);
        self.function.code.attribute(first, self.graph[terminator].origin.expand());
        start
    }

    /// Whether the current block defines the value.
    fn is_local(&self, value: Value) -> bool {
        self.defined_at[value] >= self.block_epoch
    }

    /// Lowers a node that is no terminator, and returns the register of its result.
    fn lower_node(&mut self, value: Value, following: &[Value]) -> Option<VReg> {
        let node = &self.graph[value];
        let args = node.args.as_slice();
        // The access whose fault is tested must execute first, even if nothing else reads its result.
        if let (Op::LoadFaultFlag, &[result]) = (node.op, args) {
            self.keep_alive(result);
        }
        if let Some(kind) = memory::loaded_kind(node.op) {
            return Some(self.load(value, kind));
        }
        Some(match node.op {
            Op::Unary(op) if node.ty.is_float() => self.float_unary(op, args[0]),
            Op::Unary(op) => self.integer_unary(op, args[0]),
            Op::Binary(op) if node.ty.is_float() => self.float_binary(op, args[0], args[1]),
            Op::Binary(op) => self.integer_binary(op, args[0], args[1]),
            Op::Convert(conversion) => self.convert(conversion, args[0], value),
            Op::Fma => self.fused_multiply_add(args[0], args[1], args[2]),
            Op::Compare { unordered } => self.compare_three_ways(args[0], args[1], unordered),
            Op::Select(cond) if node.ty.is_float() && self.graph[args[0]].ty == node.ty => {
                self.float_select(cond, [args[0], args[1], args[2], args[3]])
            }
            Op::Select(cond) => self.select(cond, [args[0], args[1], args[2], args[3]]),
            Op::OsrSlot(slot) => self.load_argument(value, slot.into()),
            Op::CaughtException => self.caught[self.block].expect("only a handler catches"),
            Op::Atomic(atomic, kind, access) => self.atomic(value, atomic, kind, access),
            Op::New { class, size } => self.allocate(value, class, size, following),
            Op::NewArray(kind) => self.allocate_array(value, kind, args[0], args[1]),
            Op::Vector(kernel) => return self.kernel(value, kernel),
            Op::Call(target) => self.call(value, target),
            Op::Runtime(entry) => self.call_runtime(value, entry),
            Op::Leaf(leaf) => self.call_leaf(value, (self.leaves)(leaf)),
            _ => {
                self.lower_statement(value);
                return None;
            }
        })
    }

    /// Makes `value` live up to the current position, with no machine code.
    fn keep_alive(&mut self, value: Value) {
        if self.graph.as_constant(value).is_none() {
            let register = self.register(value);
            self.push(Inst::Keep, &[Operand::kept(register)]);
        }
    }

    fn lower_statement(&mut self, value: Value) {
        let node = &self.graph[value];
        let args = node.args.as_slice();
        match node.op {
            Op::StoreField(field, access) => self.store(value, field.kind, access),
            Op::StoreElement(kind) => self.store(value, kind, Access::empty()),
            Op::StoreRaw(kind, access) => self.store(value, kind, access),
            Op::ArrayCopy(kind) => self.copy_array(kind, [args[0], args[1], args[2], args[3], args[4]]),
            Op::ClearFaultFlag => self.clear_fault_flag(),
            Op::Fence(Fence::Compiler) => {}
            Op::Fence(Fence::Full) => self.push(Inst::FullFence, &[]),
            Op::Fence(Fence::SpinWait) => self.push(Inst::Pause, &[]),
            Op::KeepAlive => self.keep_alive(args[0]),
            Op::MonitorEnter | Op::MonitorExit => self.monitor(value),
            Op::Guard(cond, reason) => {
                let condition = self.condition(cond, args[0], args[1]);
                let operands = self.with_state(condition.inputs(), value);
                self.push(Inst::Guard { condition, state: self.state_of(value), reason }, &operands);
            }
            Op::Poll => _ = self.safepoint(Inst::Poll { state: self.state_of(value) }, Default::default(), value),
            op => unreachable!("{op:?} is no instruction of an optimized block"),
        }
    }
}
