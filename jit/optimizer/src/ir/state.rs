//! Frame states: the interpreted frames that stand for a point in compiled code.

use cranelift_entity::entity_impl;

use super::{ClassId, ConstId, Field, MethodId, Value};

/// A frame state in its graph. Nodes and inner states share states, so a change for one user goes into a copy.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StateId(u32);
entity_impl!(StateId, "s");

/// Why compiled code gives up. The runtime records it at the bytecode of the innermost frame.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Reason {
    NullCheck,
    RangeCheck,
    /// A failed `checkcast` or array store check.
    ClassCast,
    DivisionByZero,
    NegativeArraySize,
    /// A path that the profile never saw.
    Unreached,
    /// A class other than those that the profile saw.
    ClassProfile,
    /// An object or array element other than the one that the code is specialized for.
    Identity,
    /// A constant-pool entry that is not resolved, or a class that is not initialized.
    Unresolved,
    /// A case that an intrinsic leaves to the method itself.
    Intrinsic,
    /// A range check that was made once for all iterations of a loop, or for several accesses to an array.
    JointCheck,
    /// A loop-invariant check that was moved out of its loop.
    LoopInvariant,
    /// A loop with too many iterations to run without polls.
    LongLoop,
}

impl Reason {
    /// All reasons, in the order of their discriminants.
    pub const ALL: [Reason; 13] = {
        use Reason::*;
        [
            NullCheck,
            RangeCheck,
            ClassCast,
            DivisionByZero,
            NegativeArraySize,
            Unreached,
            ClassProfile,
            Identity,
            Unresolved,
            Intrinsic,
            JointCheck,
            LoopInvariant,
            LongLoop,
        ]
    };
}

/// How a frame goes on.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Resume {
    /// By executing the bytecode, whose operands are on the stack.
    Reexecute,
    /// After the bytecode, whose operands are popped, with the result of the node or of the inner frame pushed.
    After,
}

/// A field of a virtual object, or an element by its offset. Those that are not listed are zero.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct VirtualField {
    pub field: Field,
    pub value: Value,
}

/// An object that deoptimization allocates.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct VirtualObject {
    /// The `Op::Virtual` node by which slots and fields name it.
    pub id: Value,
    pub class: ClassId,
    /// The length, if it is an array.
    pub length: Option<u32>,
    pub fields: Vec<VirtualField>,
    /// How many times the thread has locked it.
    pub locks: u32,
    /// For an [`Op::Box`](super::Op::Box): its cache. If that has an element for the value, the object is that element.
    pub cache: Option<ConstId>,
}

/// One interpreted frame, and through `caller` those of the methods that it is inlined into.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct FrameState {
    pub caller: Option<StateId>,
    pub method: MethodId,
    pub bci: u32,
    pub resume: Resume,
    /// How many of `slots` are locals. The rest are the operand stack, from the bottom.
    pub locals: u16,
    /// A `long` or `double` lies in the first of its two slots. The second, and any dead slot, is [`Value::DEAD`].
    pub slots: Vec<Value>,
    /// The object that a synchronized method locked.
    pub lock: Option<Value>,
    /// The virtual objects of the whole chain. Only the state that a node names directly lists them.
    pub objects: Vec<VirtualObject>,
}

impl FrameState {
    /// The values that this frame names, without those of its callers.
    pub fn values(&self) -> impl Iterator<Item = Value> + '_ {
        let fields = self.objects.iter().flat_map(|object| object.fields.iter().map(|field| &field.value));
        self.slots.iter().chain(&self.lock).chain(fields).copied().filter(|&value| value != Value::DEAD)
    }

    /// Like [`FrameState::values`], for replacing them.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let fields = self.objects.iter_mut().flat_map(|object| object.fields.iter_mut().map(|field| &mut field.value));
        self.slots.iter_mut().chain(&mut self.lock).chain(fields).filter(|value| **value != Value::DEAD)
    }
}
