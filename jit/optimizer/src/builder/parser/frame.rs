//! The abstract frame of the method that is being parsed, and the frame states that are made from it.
//!
//! Invariant: an instruction pushes its result last, so until then the stack that it began with can be put together again
//! from what it has popped.

use std::rc::Rc;

use rjvm_classfile::BasicType;
use smallvec::SmallVec;

use super::paths::Path;
use crate::builder::Builder;
use crate::builder::flow::Flow;
use crate::builder::program::MethodInfo;
use crate::builder::specialization::CallContext;
use crate::ir::{Args, FrameState, Kind, MethodId, Reason, Resume, StateId, Type, Value};

pub struct Body<'a> {
    pub info: MethodInfo<'a>,
    pub flow: Rc<Flow>,
}

/// One activation of a method.
pub struct Scope<'a> {
    pub body: Rc<Body<'a>>,
    pub caller: Option<StateId>,
    /// The object that a synchronized method locked.
    pub lock: Option<Value>,
    pub context: CallContext,
    /// For each block of the bytecode, the paths that wait at its start.
    pub pending: Vec<Vec<Path>>,
    /// The paths that have returned. Their slots are the result.
    pub returns: Vec<Path>,
    /// The paths that have thrown out of the method. Their only slot is the exception.
    pub unwinds: Vec<Path>,
    /// Whether the current path was kept apart from others, so that its constants say nothing about the loop around it.
    pub threaded: bool,
    /// A `boolean` that has a profile of its own: how often it was false, and how often true.
    pub counted_test: Option<(Value, [u32; 2])>,
    pub bci: u32,
    /// How many slots there were when the current instruction began, and those that it has popped, topmost first.
    height: usize,
    popped: SmallVec<Value, 8>,
    before: Option<StateId>,
}

impl<'a> Scope<'a> {
    pub fn new(body: Rc<Body<'a>>, caller: Option<StateId>) -> Scope<'a> {
        Scope {
            pending: vec![Vec::new(); body.flow.blocks.len()],
            body,
            caller,
            lock: None,
            context: CallContext::default(),
            returns: Vec::new(),
            unwinds: Vec::new(),
            threaded: false,
            counted_test: None,
            bci: 0,
            height: 0,
            popped: SmallVec::new(),
            before: None,
        }
    }

    /// Returns all lists of paths that are suspended in this scope.
    pub fn waiting_paths(&mut self) -> impl Iterator<Item = &mut Vec<Path>> {
        self.pending.iter_mut().chain([&mut self.returns, &mut self.unwinds])
    }
}

/// The form in memory of a Java type.
pub fn kind_of(ty: BasicType) -> Kind {
    match ty {
        BasicType::Boolean | BasicType::Byte => Kind::Byte,
        BasicType::Char => Kind::Char,
        BasicType::Short => Kind::Short,
        BasicType::Int => Kind::Int,
        BasicType::Long => Kind::Long,
        BasicType::Float => Kind::Float,
        BasicType::Double => Kind::Double,
        BasicType::Reference => Kind::Ref,
        BasicType::Void => unreachable!("void has no values"),
    }
}

pub fn type_of(ty: BasicType) -> Type {
    if ty == BasicType::Void { Type::Void } else { kind_of(ty).ty() }
}

impl<'a> Builder<'a> {
    pub fn scope(&self) -> &Scope<'a> {
        self.scopes.last().expect("a method is being parsed")
    }

    pub fn scope_mut(&mut self) -> &mut Scope<'a> {
        self.scopes.last_mut().expect("a method is being parsed")
    }

    pub fn info(&self) -> &MethodInfo<'a> {
        &self.scope().body.info
    }

    /// The method and the position of the current instruction.
    pub fn site(&self) -> (MethodId, u32) {
        (self.info().id, self.scope().bci)
    }

    /// Whether no code has deoptimized at the current instruction for this reason.
    pub fn may_speculate(&self, reason: Reason) -> bool {
        let (method, bci) = self.site();
        !self.program.has_deoptimized(method, bci, reason)
    }

    /// Makes the instruction at `bci` the current one.
    pub fn begin_instruction(&mut self, bci: u32) {
        let height = self.path.slots.len();
        let scope = self.scope_mut();
        (scope.bci, scope.height, scope.before) = (bci, height, None);
        scope.popped.clear();
    }

    pub(super) fn push(&mut self, value: Value) {
        self.path.slots.push(value);
        if self.graph[value].ty.slots() == 2 {
            self.path.slots.push(Value::DEAD);
        }
    }

    /// Pops a value of one slot or two.
    pub(super) fn pop(&mut self) -> Value {
        loop {
            let slot = self.path.slots.pop().expect("verified code has its operands");
            self.scope_mut().popped.push(slot);
            if slot != Value::DEAD {
                return self.known(slot);
            }
        }
    }

    /// Pops `count` values, and returns them in the order in which they were pushed.
    pub(super) fn pop_many(&mut self, count: usize) -> Args {
        let mut values: Args = (0..count).map(|_| self.pop()).collect();
        values.reverse();
        values
    }

    /// The state that executes the current instruction again.
    pub fn state_before(&mut self) -> StateId {
        let scope = self.scope();
        if let Some(state) = scope.before {
            return state;
        }
        let kept = &self.path.slots[..scope.height - scope.popped.len()];
        let slots = kept.iter().chain(scope.popped.iter().rev()).copied().collect();
        let state = self.state(slots, Resume::Reexecute);
        *self.scope_mut().before.insert(state)
    }

    /// The state that continues after the current instruction, which has popped all its operands.
    pub(super) fn state_after(&mut self) -> StateId {
        self.state(self.path.slots.clone(), Resume::After)
    }

    fn state(&mut self, mut slots: Vec<Value>, resume: Resume) -> StateId {
        let Scope { body, caller, lock, bci, .. } = self.scope();
        let locals = body.info.max_locals;
        for (index, slot) in slots.iter_mut().enumerate() {
            if index < locals.into() && !body.flow.is_live(*bci, index) {
                *slot = Value::DEAD;
            }
        }
        let (caller, method, bci, lock) = (*caller, body.info.id, *bci, *lock);
        self.graph.states.push(FrameState { caller, method, bci, resume, locals, slots, lock, objects: Vec::new() })
    }
}
