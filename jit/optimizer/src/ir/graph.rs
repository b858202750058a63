//! The graph: nodes, blocks and frame states in vectors. It keeps no use lists and no predecessors.

use std::ops::{Index, IndexMut};

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{
    ClassId, ConstId, Constant, FrameState, Kernel, KernelId, MethodId, Op, Origin, OriginId, RefStamp, Stamp, StateId,
    Type,
};

/// A node, and the value that it defines.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "v");

impl Value {
    /// Stands in a frame state's slot that holds nothing. It is no node.
    pub const DEAD: Value = Value(u32::MAX - 1);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "b");

/// The keys of a switch.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct KeysId(u32);
entity_impl!(KeysId, "keys");

/// The operands of a node or an edge.
pub type Args = SmallVec<Value, 4>;

#[derive(Clone, PartialEq, Debug)]
pub struct Node {
    pub op: Op,
    pub args: Args,
    pub ty: Type,
    pub stamp: Stamp,
    /// Present exactly if [`Op::needs_state`].
    pub state: Option<StateId>,
    pub origin: PackedOption<OriginId>,
}

impl Node {
    pub fn new(op: Op, args: &[Value], ty: Type) -> Node {
        Node { op, args: Args::from(args), ty, stamp: Stamp::of(ty), state: None, origin: None.into() }
    }

    #[must_use]
    pub fn with_stamp(self, stamp: Stamp) -> Node {
        Node { stamp, ..self }
    }

    #[must_use]
    pub fn with_state(self, state: StateId) -> Node {
        Node { state: Some(state), ..self }
    }
}

/// An edge out of a block. It may be critical, and two edges of a block may have one target.
#[derive(Clone, PartialEq, Debug)]
pub struct Edge {
    pub target: Block,
    /// The values of the target's parameters.
    pub args: Args,
    /// How likely the terminator takes this edge.
    pub probability: f32,
}

impl Edge {
    pub fn new(target: Block, args: &[Value], probability: f32) -> Edge {
        Edge { target, args: Args::from(args), probability }
    }
}

/// A loop's header has at most this frequency for each entry of the loop, whatever the profile says.
pub const MAX_TRIPS: f32 = 1000.0;

#[derive(Clone, PartialEq, Debug, Default)]
pub struct BlockData {
    pub params: Vec<Value>,
    /// The instructions, ending in the terminator.
    pub insts: Vec<Value>,
    pub successors: SmallVec<Edge, 2>,
    /// About how often it runs for each entry of the graph.
    pub frequency: f32,
    /// On a loop header: a state that executes the loop from its top, in terms of the header's parameters. With the entry
    /// edge's arguments put for those, it is the state of a guard before the loop.
    pub loop_state: Option<StateId>,
}

/// The code of one compilation. Blocks that the entry does not reach, and nodes in no reachable block, mean nothing.
#[derive(Clone, Debug)]
pub struct Graph {
    pub method: MethodId,
    /// The bytecode at which on-stack replacement enters, if this is such a compilation.
    pub osr_bci: Option<u32>,
    /// It has no predecessor. Its parameters are the method's, or none for on-stack replacement.
    pub entry: Block,
    /// The address of a 32-bit count that each call adds one to.
    pub entry_counter: Option<u32>,
    pub nodes: PrimaryMap<Value, Node>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub states: PrimaryMap<StateId, FrameState>,
    pub keys: PrimaryMap<KeysId, Vec<i32>>,
    pub kernels: PrimaryMap<KernelId, Kernel>,
    pub origins: PrimaryMap<OriginId, Origin>,
    constants: FxHashMap<Constant, Value>,
}

impl Graph {
    /// A graph with an empty entry block.
    pub fn new(method: MethodId, osr_bci: Option<u32>) -> Graph {
        let mut blocks = PrimaryMap::new();
        let entry = blocks.push(BlockData { frequency: 1.0, ..BlockData::default() });
        let (entry_counter, nodes, states, keys, kernels, origins, constants) = Default::default();
        Graph { method, osr_bci, entry, entry_counter, nodes, blocks, states, keys, kernels, origins, constants }
    }

    pub fn add_block(&mut self, frequency: f32) -> Block {
        self.blocks.push(BlockData { frequency, ..BlockData::default() })
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let param = self.nodes.push(Node::new(Op::Param, &[], ty));
        self.blocks[block].params.push(param);
        param
    }

    /// Adds a node at the end of a block.
    pub fn append(&mut self, block: Block, node: Node) -> Value {
        let value = self.nodes.push(node);
        self.blocks[block].insts.push(value);
        value
    }

    /// Ends a block with a jump.
    pub fn jump(&mut self, from: Block, to: Block, args: &[Value]) {
        self.append(from, Node::new(Op::Jump, &[], Type::Void));
        self.blocks[from].successors.push(Edge::new(to, args, 1.0));
    }

    /// The last instruction of a finished block.
    pub fn terminator(&self, block: Block) -> Value {
        *self.blocks[block].insts.last().expect("a block ends in a terminator")
    }

    /// The one node of a constant.
    pub fn constant(&mut self, constant: Constant) -> Value {
        *self.constants.entry(constant).or_insert_with(|| {
            let stamp = match constant {
                Constant::I32(n) => Stamp::range(n, n),
                Constant::I64(n) => Stamp::range(n, n),
                Constant::Object(_) => Stamp::Ref(RefStamp::NON_NULL),
                _ => Stamp::of(constant.ty()),
            };
            self.nodes.push(Node::new(Op::Const(constant), &[], constant.ty()).with_stamp(stamp))
        })
    }

    pub fn int(&mut self, n: i32) -> Value {
        self.constant(Constant::I32(n))
    }

    pub fn long(&mut self, n: i64) -> Value {
        self.constant(Constant::I64(n))
    }

    pub fn null(&mut self) -> Value {
        self.constant(Constant::Null)
    }

    pub fn class(&mut self, class: ClassId) -> Value {
        self.constant(Constant::Class(class))
    }

    pub fn as_constant(&self, value: Value) -> Option<Constant> {
        match self.nodes[value].op {
            Op::Const(constant) => Some(constant),
            _ => None,
        }
    }

    /// An `I32` or `I64` constant, sign-extended.
    pub fn as_integer(&self, value: Value) -> Option<i64> {
        match self.as_constant(value)? {
            Constant::I32(n) => Some(n.into()),
            Constant::I64(n) => Some(n),
            _ => None,
        }
    }

    pub fn as_object(&self, value: Value) -> Option<ConstId> {
        match self.as_constant(value)? {
            Constant::Object(object) => Some(object),
            _ => None,
        }
    }

    pub fn as_class(&self, value: Value) -> Option<ClassId> {
        match self.as_constant(value)? {
            Constant::Class(class) => Some(class),
            _ => None,
        }
    }

    /// A state and its callers, from the innermost.
    pub fn frames(&self, state: StateId) -> impl Iterator<Item = &FrameState> {
        std::iter::successors(Some(&self.states[state]), |frame| frame.caller.map(|caller| &self.states[caller]))
    }

    /// The operands of a node, and the values of all frames of its state.
    pub fn uses(&self, value: Value) -> impl Iterator<Item = Value> + '_ {
        let node = &self.nodes[value];
        let frames = node.state.into_iter().flat_map(|state| self.frames(state));
        node.args.iter().copied().chain(frames.flat_map(FrameState::values))
    }

    /// Makes `old` an alias of `new`. The caller takes a parameter out of its block and edges.
    pub fn replace(&mut self, old: Value, new: Value) {
        debug_assert!(self.resolve(new) != old && !self.nodes[old].op.is_floating());
        self.nodes[old] = Node::new(Op::Alias, &[new], self.nodes[old].ty);
    }

    /// The value that stands for `value` after all replacements.
    pub fn resolve(&self, mut value: Value) -> Value {
        while self.nodes[value].op == Op::Alias {
            value = self.nodes[value].args[0];
        }
        value
    }

    /// Rewrites every use of an alias, and takes aliases out of the blocks' instructions.
    pub fn resolve_aliases(&mut self) {
        let resolved: PrimaryMap<Value, Value> = self.nodes.keys().map(|value| self.resolve(value)).collect();
        for block in self.blocks.values_mut() {
            block.insts.retain(|&value| resolved[value] == value);
        }
        let operands = self.nodes.values_mut().flat_map(|node| &mut node.args);
        let edges = self.blocks.values_mut().flat_map(|block| &mut block.successors).flat_map(|edge| &mut edge.args);
        let slots = self.states.values_mut().flat_map(FrameState::values_mut);
        operands.chain(edges).chain(slots).for_each(|value| *value = resolved[*value]);
    }
}

macro_rules! index_by {
    ($($key:ty => $table:ident: $item:ty),*) => {$(
        impl Index<$key> for Graph {
            type Output = $item;

            fn index(&self, key: $key) -> &$item {
                &self.$table[key]
            }
        }

        impl IndexMut<$key> for Graph {
            fn index_mut(&mut self, key: $key) -> &mut $item {
                &mut self.$table[key]
            }
        }
    )*};
}
index_by!(Value => nodes: Node, Block => blocks: BlockData, StateId => states: FrameState);
