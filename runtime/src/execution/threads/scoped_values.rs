//! Scoped values after an error of the VM.
//!
//! Invariant: such an error can cut short the code that undoes a binding, so it makes the thread forget its bindings,
//! which the JDK then finds again in the frames that made them.

use crate::execution::code::Source;
use crate::execution::continuations;
use crate::execution::frames::{self, Frame};
use crate::model::MethodId;
use crate::model::known::Known;
use crate::model::object::Obj;
use crate::model::thread::Thread;

/// The local in which `runWith` has its bindings.
const BINDINGS: usize = 1;

fn binds(method: MethodId) -> bool {
    let holder = Some(method.holder);
    method.name == "runWith" && (holder == Known::Thread.loaded() || holder == Known::ScopedValueCarrier.loaded())
}

fn bindings_in(t: &Thread, frame: Frame<'_>) -> Option<u32> {
    match frame {
        Frame::Interpreted(frame) => binds(frame.method()).then(|| frame.slot(BINDINGS) as u32),
        Frame::Compiled(frame) => {
            let (_, slots) = frame.code.records.scopes(frame.record()).find(|(scope, _)| binds(scope.method))?;
            match slots[BINDINGS] {
                Source::Reference(location) => Some(frame.read(location) as u32),
                Source::Object(index) => Some(frame.code.object(t, index).bits()),
                _ => None,
            }
        }
        Frame::Entry(_) => None,
        Frame::Parked(pointer) => {
            // SAFETY: the frame is the thread's, and no safepoint passes.
            unsafe { continuations::peek_parked(pointer) }.frames().find_map(|it| bindings_in(t, it))
        }
    }
}

/// `Thread.findScopedValueBindings`.
pub fn find_scoped_value_bindings(t: &Thread) -> Option<Obj<'_>> {
    let bits = frames::walk(t).find_map(|frame| bindings_in(t, frame))?;
    // SAFETY: the local is a reference, which the collector keeps current.
    let bindings = unsafe { Obj::from_bits(t, bits) };
    // A thread that has inherited no bindings passes a class instead.
    bindings.filter(|bindings| bindings.mirrored().is_none())
}
