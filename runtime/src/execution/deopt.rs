//! Deoptimization: replaces a compiled frame with the interpreted frames that it stands for.
//!
//! Invariant: every reference that the frame state names is taken into a handle before anything is allocated. The
//! oldest new frame takes over the compiled frame's return address, so its caller notices nothing.

use rjvm_classfile::bytecode::{Op, decode, instructions};
use rjvm_classfile::{BasicType, attribute, flow};

use crate::classes::profile::Profile;
use crate::execution::code::{Callee, Location, Record, Scope, Source, VirtualObject};
use crate::execution::constant_fields::{LEAST_SHARED_BOX, Operand, Store};
use crate::execution::frames::{CompiledFrame, InterpretedFrame};
use crate::execution::monitors;
use crate::model::handle::Handle;
use crate::model::object::Obj;
use crate::model::stubs;
use crate::model::thread::{JResult, Thread};
use crate::model::value::ToWord;

enum Value {
    Bits(u64),
    Object(Handle),
    Virtual(usize),
}

/// An interpreted frame that is about to be built.
struct Pending {
    scope: Scope,
    slots: Vec<Value>,
    lock: Option<Value>,
}

/// The values of a frame state, safe from the collector.
struct State {
    /// The innermost first.
    frames: Vec<Pending>,
    /// The values of each virtual object's fields.
    fields: Vec<Vec<Value>>,
    objects: Vec<Handle>,
}

/// Sets the thread's resumption to interpreted frames in place of `frame`. They throw `exception`, if there is one.
pub(crate) fn deoptimize(t: &mut Thread, frame: CompiledFrame<'_>, exception: Option<&Handle>) {
    let record = frame.record();
    note(frame, record, exception.is_some());
    let mut state = State::capture(t, frame, record);
    if exception.is_none() {
        state.frames[0].finish_instruction(t, frame, record);
    }
    let rebuilt = state.materialize(t, frame, record).and_then(|()| match exception {
        Some(exception) => Err(t.throw_object(exception)),
        None => {
            state.lock_if_not_yet(t);
            Ok(())
        }
    });
    if rebuilt.is_err() && state.objects.len() < state.fields.len() {
        return state.abandon(t, frame);
    }
    let stubs = stubs::get();
    let (pointer, image) = state.lay_out(t, frame.pointer);
    let address = if rebuilt.is_ok() { stubs.interpreter.continue_interpreting } else { stubs.interpreter.rethrow };
    t.resumption.set(address, pointer, frame.pointer - 8 * image.len(), 0);
    t.resumption.set_image(image);
}

/// Learns from the deoptimization, so that the next compilation does not repeat it.
fn note(frame: CompiledFrame<'_>, record: &Record, has_exception: bool) {
    let (code, scope) = (frame.code, frame.code.records.scope(record.scope));
    let reason = || match record.callee {
        Callee::Guard(trap) => (code.trap_name)(trap.reason),
        _ if code.is_invalid() => "invalidated".into(),
        _ if has_exception => "exception".into(),
        _ => "stress".into(),
    };
    tracing::info!(target: "deopt", "{code}: {} at {} bci {}", reason(), scope.method, scope.bci);
    if let Callee::Guard(trap) = record.callee {
        Profile::of(scope.method).record_trap(scope.bci.into(), trap.reason);
        Profile::of(code.task.method).record_trap_of_code(trap.reason);
        code.retire();
    } else if has_exception && record.landing_pad.is_none() {
        code.retire();
    }
}

/// The locals whose objects are locked at `bci`, the innermost first. Compiled code has only structured locks, each with a
/// handler that starts by releasing it.
fn locked_locals(code: &[u8], exception_table: &[u8], bci: u32) -> impl Iterator<Item = u16> {
    let handlers = attribute::handlers(exception_table);
    handlers.filter(move |it| it.catch_type == 0 && (it.start..it.end).contains(&bci)).filter_map(|handler| {
        let ops = instructions(code).starting_at(handler.target).map(|instruction| instruction.op);
        let mut ops = ops.skip_while(|op| matches!(op, Op::Store(..)));
        let (Op::Load(_, local), Op::MonitorExit) = (ops.next()?, ops.next()?) else { return None };
        Some(local)
    })
}

impl Value {
    fn capture(t: &Thread, frame: CompiledFrame<'_>, source: Source) -> Value {
        match source {
            Source::Small(value) => Value::Bits(value as u64),
            Source::Bits(index) => Value::Bits(frame.code.records.bits(index)),
            Source::Object(index) => Value::Object(t.handle(frame.code.object(t, index))),
            Source::Virtual(index) => Value::Virtual(index.into()),
            Source::Primitive(location) => Value::Bits(frame.read(location)),
            Source::Reference(location) => {
                // SAFETY: the record says that this is a reference, and the collector has kept it current.
                t.keep(unsafe { Obj::from_bits(t, frame.read(location) as u32) }).map_or(Value::Bits(0), Value::Object)
            }
        }
    }
}

impl Pending {
    /// Moves a frame that resumes after its instruction past it, with the result that the compiled frame was given.
    fn finish_instruction(&mut self, t: &Thread, frame: CompiledFrame<'_>, record: &Record) {
        if !self.scope.resumes_after {
            return;
        }
        let (length, result) = self.instruction();
        let location = Location::register(if record.callee == Callee::Java { 0 } else { 11 });
        let source = if result.is_reference() { Source::Reference(location) } else { Source::Primitive(location) };
        self.slots.extend((0..result.slots()).map(|_| Value::capture(t, frame, source)));
        self.scope.bci += length;
    }

    /// What the frame has locked, the innermost first.
    fn locks(&self) -> impl Iterator<Item = &Value> {
        let Scope { method, bci, .. } = &self.scope;
        let locals = locked_locals(&method.code, &method.exception_table, (*bci).into());
        locals.map(|local| &self.slots[usize::from(local)]).chain(&self.lock)
    }

    /// The length of the frame's instruction, and the type of what it pushes.
    fn instruction(&self) -> (u16, BasicType) {
        let method = self.scope.method;
        let instruction = decode(&method.code, self.scope.bci.into());
        (instruction.length as u16, flow::stack_change(&instruction, &method.source.constants()).1)
    }
}

impl State {
    fn capture(t: &Thread, frame: CompiledFrame<'_>, record: &Record) -> State {
        let (records, value) = (&frame.code.records, |source| Value::capture(t, frame, source));
        let pending = |(&scope, slots): (&Scope, &[Source])| Pending {
            scope,
            slots: slots.iter().copied().map(value).collect(),
            lock: scope.lock.map(value),
        };
        let fields = |object: &VirtualObject| object.fields.iter().map(|&(_, _, source)| value(source)).collect();
        State {
            frames: records.scopes(record).map(pending).collect(),
            fields: records.virtual_objects(record).iter().map(fields).collect(),
            objects: Vec::new(),
        }
    }

    fn operand<'a>(&'a self, value: &'a Value) -> Operand<'a> {
        match value {
            Value::Bits(bits) => Operand::Bits(*bits),
            Value::Object(object) => Operand::Reference(Some(object)),
            Value::Virtual(index) => Operand::Reference(self.objects.get(*index)),
        }
    }

    fn word(&self, t: &Thread, value: &Value) -> u64 {
        self.operand(value).to_word(t)
    }

    /// Allocates, fills and locks the virtual objects.
    fn materialize(&mut self, t: &mut Thread, frame: CompiledFrame<'_>, record: &Record) -> JResult<()> {
        let objects = frame.code.records.virtual_objects(record);
        let mut is_shared = Vec::new();
        for (object, fields) in objects.iter().zip(&self.fields) {
            let shared = object.cache.and_then(|cache| {
                let (bits, cache) =
                    (fields.first().map_or(0, |value| self.word(t, value)), frame.code.object(t, cache));
                let is_long = object.fields.first().is_some_and(|&(_, ty, _)| ty == BasicType::Long);
                let value = if is_long { bits as i64 } else { (bits as i32).into() };
                let index = usize::try_from(value.checked_sub(LEAST_SHARED_BOX)?).ok()?;
                t.keep((index < cache.length()).then(|| cache.element(index))?)
            });
            is_shared.push(shared.is_some());
            self.objects.push(match (shared, object.length) {
                (Some(shared), _) => shared,
                (None, Some(length)) => t.new_array(object.class, length as i32)?,
                (None, None) => t.new_instance(object.class)?,
            });
        }
        for (index, object) in objects.iter().enumerate().filter(|&(index, _)| !is_shared[index]) {
            for (&(offset, ty, _), value) in object.fields.iter().zip(&self.fields[index]) {
                // SAFETY: the compiler names the fields of the object's class, and no code has seen the object.
                unsafe { Store::set(ty, self.operand(value)).apply(t, self.objects[index].get(t), offset as usize) };
            }
        }
        let locks =
            objects.iter().zip(&self.objects).flat_map(|(object, handle)| (0..object.locks).map(move |_| handle));
        locks.for_each(|object| monitors::enter(t, object));
        Ok(())
    }

    /// Takes the lock of a synchronized method that was stopped on entry.
    fn lock_if_not_yet(&mut self, t: &mut Thread) {
        let Pending { scope: Scope { method, .. }, slots, lock } = &self.frames[0];
        if method.is_synchronized() && lock.is_none() {
            let object = match (method.is_static(), slots.first().map(|receiver| self.operand(receiver))) {
                (true, _) => t.handle(method.holder.mirror(t)),
                (false, Some(Operand::Reference(Some(receiver)))) => receiver.duplicate(t),
                (false, _) => panic!("the frame state of {method} lacks its receiver"),
            };
            monitors::enter(t, &object);
            self.frames[0].lock = Some(Value::Object(object));
        }
    }

    /// With no memory for the virtual objects, the frames cannot exist: the error is thrown in their caller instead.
    fn abandon(&self, t: &Thread, frame: CompiledFrame<'_>) {
        for lock in self.frames.iter().flat_map(Pending::locks) {
            if let Value::Object(lock) = lock {
                monitors::exit(t, lock.get(t));
            }
        }
        // A frame with no position has no handlers, so unwinding passes over it.
        let image = vec![0, 0, frame.code.task.method.bits().into()];
        t.resumption.set(stubs::get().interpreter.rethrow, frame.pointer, frame.pointer - 8 * image.len(), 0);
        t.resumption.set_image(image);
    }

    /// The innermost frame's `rbp`, and the words below `base` from the lowest up.
    fn lay_out(&self, t: &Thread, base: usize) -> (usize, Vec<u64>) {
        let (mut pointer, mut image) = (base, Vec::new());
        for (depth, frame) in self.frames.iter().enumerate().rev() {
            let lock = frame.lock.as_ref().map_or(0, |lock| self.word(t, lock) as u32);
            image.extend(InterpretedFrame::header(frame.scope.method, frame.scope.bci.into(), frame.slots.len(), lock));
            image.extend(frame.slots.iter().map(|value| self.word(t, value)));
            if depth > 0 {
                let (length, result) = frame.instruction();
                let returns = stubs::get().interpreter.returns[usize::from(length == 5)][result.slots()];
                image.extend([returns.into(), pointer as u64]);
                pointer = base - 8 * image.len();
            }
        }
        image.reverse();
        (pointer, image)
    }
}

#[cfg(test)]
mod tests {
    use rjvm_classfile::Opcode::*;

    #[test]
    fn a_frame_holds_the_locks_that_its_handlers_release() {
        let enter = [Aload0, Monitorenter, Aload1, Monitorenter, Nop, Nop];
        let handlers = [Astore2, Aload1, Monitorexit, Nop, Aload0, Monitorexit, Astore2, Aload2, Athrow];
        let code: Vec<u8> = enter.into_iter().chain(handlers).map(|opcode| opcode as u8).collect();
        let table = [[0, 4, 0, 5, 0, 12, 0, 0], [0, 4, 0, 5, 0, 6, 0, 0], [0, 2, 0, 6, 0, 10, 0, 0]].concat();
        let locked = |bci| super::locked_locals(&code, &table, bci).collect::<Vec<_>>();
        assert_eq!([1, 2, 4, 5].map(locked), [vec![], vec![0], vec![1, 0], vec![0]]);
    }
}
