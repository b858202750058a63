//! Takes a pending exception to its handler (JVMS 2.10).
//!
//! Invariant: the search ends at the first frame that has something to do, and at the latest where Rust called Java.

use super::{CompiledFrame, Frame, InterpretedFrame};
use crate::classes::resolve;
use crate::execution::constant_fields::{self, ProtocolStep};
use crate::execution::{continuations, deopt, monitors};
use crate::model::handle::Handle;
use crate::model::known::Known;
use crate::model::thread::{Thread, Thrown};
use crate::model::{ClassId, ExceptionHandler, Method, MethodId, stubs};

/// Sets the thread's resumption to where the pending exception is handled.
pub(crate) fn unwind(t: &mut Thread, thrown: Thrown) {
    let mut exception = t.catch(thrown);
    // SAFETY: the walked frames are below the runtime entry in progress, and outlast it.
    for (depth, frame) in super::walk(unsafe { t.get_unbounded() }).enumerate() {
        let resumes = match frame {
            Frame::Interpreted(frame) => in_interpreted(t, frame, depth == 0, &mut exception),
            Frame::Compiled(frame) => in_compiled(t, frame, &exception),
            Frame::Entry(pointer) => {
                return_to_rust(t, pointer, &exception);
                true
            }
            Frame::Parked(pointer) => {
                _ = t.throw_object(&exception);
                // SAFETY: the walk has just found the frame.
                unsafe { continuations::thaw_parked(t, pointer, None) };
                true
            }
        };
        if resumes {
            return;
        }
    }
    unreachable!("the oldest frame is an entry frame");
}

/// Like [`unwind`] where nothing is compiled, except that no handler is run.
pub(crate) fn unwind_past_handlers(t: &mut Thread, thrown: Thrown) {
    let exception = t.catch(thrown);
    for frame in super::walk(t) {
        match frame {
            Frame::Interpreted(frame) => _ = release_locks(t, frame),
            Frame::Compiled(frame) => unreachable!("{} is compiled", frame.code),
            Frame::Parked(_) => unreachable!("a continuation that Rust code has called into cannot yield"),
            Frame::Entry(pointer) => return return_to_rust(t, pointer, &exception),
        }
    }
}

fn return_to_rust(t: &Thread, entry_frame: usize, exception: &Handle) {
    _ = t.throw_object(exception);
    t.resumption.set(stubs::get().call_java_return, entry_frame, entry_frame - ENTRY_FRAME_SIZE, 0);
}

/// The previous exit frame, and the five registers that C callers expect back.
const ENTRY_FRAME_SIZE: usize = 6 * 8;

fn handlers_at(method: &Method, bci: u16) -> impl Iterator<Item = &ExceptionHandler> {
    method.handlers.get().iter().filter(move |handler| (handler.start..handler.end).contains(&bci))
}

/// Whether `handler` takes an exception of `class`. `None` if that depends on a class that is not resolved.
fn catches(method: MethodId, handler: &ExceptionHandler, class: ClassId) -> Option<bool> {
    if constant_fields::passes_through(method, class) {
        return Some(false);
    }
    Some(handler.catch_type == 0 || class.is_subtype_of(resolve::peek_class(method.source, handler.catch_type)?))
}

fn in_interpreted(t: &mut Thread, frame: InterpretedFrame, is_top: bool, exception: &mut Handle) -> bool {
    let (Some(profile), method, bci) = (frame.profile(), frame.method(), frame.bci()) else { return false };
    profile.record_exception(bci.into());
    for handler in handlers_at(&method, bci) {
        let known = catches(method, handler, exception.get(t).class());
        if known.is_none() && !is_top {
            // Loading a class needs room on the stack, so the frames above go first.
            _ = t.throw_object(exception);
            t.resumption.set(stubs::get().interpreter.rethrow, frame.pointer(), frame.clear_stack(), 0);
            return true;
        }
        let matches = known.unwrap_or_else(|| {
            match t.with_stack_reserve(|t| resolve::class(t, method.source, handler.catch_type)) {
                Ok(class) => exception.get(t).is_instance_of(class),
                Err(thrown) => {
                    *exception = t.catch(thrown);
                    false
                }
            }
        });
        if matches {
            let (stack, image) = frame.enter_handler(&profile, handler.handler, exception.get(t));
            t.resumption.set(stubs::get().interpreter.continue_interpreting, frame.pointer(), stack, 0);
            t.resumption.set_image(image);
            return true;
        }
    }
    if !release_locks(t, frame) {
        let thrown = t.throw_plain(Known::IllegalMonitorStateException);
        *exception = t.catch(thrown);
    }
    false
}

/// Leaves the monitors that a frame is in. False if its locking was not structured (JVMS 2.11.10).
fn release_locks(t: &Thread, frame: InterpretedFrame) -> bool {
    let entered = frame.entered_monitors();
    (0..entered).for_each(|_| monitors::exit_latest(t));
    entered >= 0 && frame.lock(t).is_none_or(|lock| monitors::exit(t, lock)) && entered == 0
}

fn in_compiled(t: &mut Thread, frame: CompiledFrame<'_>, exception: &Handle) -> bool {
    let (code, record) = (frame.code, frame.record());
    let class = exception.get(t).class();
    let skips_handler = || {
        constant_fields::may_be_denial(class)
            && code.records.scopes(record).any(|(scope, _)| constant_fields::passes_through(scope.method, class))
    };
    let is_invalid = code.is_invalid() && ProtocolStep::Unwinding.is_enabled();
    if let Some(landing_pad) = record.landing_pad.filter(|_| !is_invalid && !skips_handler()) {
        let stack = frame.pointer - code.frame_size as usize;
        t.resumption.set(code.memory.start + landing_pad, frame.pointer, stack, exception.get(t).bits().into());
        return true;
    }
    let has_work = code.records.scopes(record).any(|(scope, _)| {
        let method = scope.method;
        scope.lock.is_some()
            || handlers_at(&method, scope.bci).any(|handler| catches(method, handler, class) != Some(false))
    });
    if has_work {
        deopt::deoptimize(t, frame, Some(exception));
    }
    has_work
}
