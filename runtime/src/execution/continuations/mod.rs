//! Continuations, on which virtual threads run.
//!
//! A mounted continuation's frames lie on its carrier's stack, as if the frame of `enterSpecial` had called them.
//! Yielding copies them to the heap, with the locks that they hold, and returns from `enterSpecial`. Going on brings back
//! only the youngest few, above a [`Frame::Parked`] that fetches the next when it is returned to. So a switch costs no more
//! for a deep stack.
//!
//! Invariant: each switch is the last thing that a runtime entry does, and takes effect through the thread's resumption.

mod chunk;
mod image;
mod span;

use chunk::Chunk;
pub(crate) use chunk::for_each_frozen_constant;
use image::Image;
use span::Span;

use crate::execution::backtrace;
use crate::execution::code::Location;
use crate::execution::frames::{self, Frame, JavaFrame};
use crate::execution::monitors::{self, Reentry};
use crate::model::handle::Handle;
use crate::model::known::{Known, KnownMethod, field};
use crate::model::object::Obj;
use crate::model::thread::{JResult, Thread};
use crate::model::{MethodId, stubs};

/// The registers in which a compiled entry takes its method and its first argument.
const METHOD_REGISTER: Location = Location::register(3);
const FIRST_ARGUMENT_REGISTER: Location = Location::register(7);

/// Why a continuation cannot yield, as `Continuation.pinnedReason` numbers it.
#[derive(Clone, Copy, Debug)]
pub enum Pinned {
    CriticalSection = 2,
    /// Rust or C code is among its frames.
    Native = 3,
    /// Only a virtual thread can take its monitors along.
    Monitor = 4,
}

/// Whether `method` is `enterSpecial`, whose frame comes between a continuation's frames and its carrier's.
pub fn is_boundary(method: MethodId) -> bool {
    method.is_native() && KnownMethod::ContinuationEnterSpecial.is(method)
}

/// The innermost continuation that is mounted on the thread.
fn current(t: &Thread) -> Option<Obj<'_>> {
    t.root(|t| &t.carrier_thread)?.get_ref(field::THREAD_CONTINUATION)
}

/// `Continuation.enterSpecial`: starts or continues `continuation`.
pub fn enter(t: &mut Thread, continuation: &Handle, is_started: bool, is_virtual_thread: bool) -> JResult<()> {
    continuation.get(t).set(field::CONTINUATION_OUTER_LOCKS, monitors::depth(t) as i32);
    continuation.get(t).set(field::CONTINUATION_IS_THREAD, is_virtual_thread.into());
    if !is_started {
        return start(t, continuation);
    }
    let chunk = Chunk::of(continuation.get(t)).expect("a continuation that has yielded has a chunk");
    // Carriers' stacks differ in size, and an error here loses a virtual thread, so only the frames that come back count.
    if !t.has_stack_for(chunk.next_size()) {
        return Err(t.throw_stack_overflow());
    }
    let reentry = if is_virtual_thread { monitors::reenter(t) } else { Reentry::Done };
    let interruption = match reentry {
        Reentry::Blocked => return Ok(()),
        Reentry::Interrupted => Some(interruption(t, continuation)),
        Reentry::Done => None,
    };
    let chunk = Chunk::of(continuation.get(t)).expect("a continuation keeps its chunk");
    chunk.restore_locks(t);
    let thrown = interruption.map(|exception| t.throw_object(&exception));
    chunk.thaw(t, t.exit_frame.get(), thrown.is_none().then_some(0));
    Ok(())
}

/// The chunk that a [`Frame::Parked`] stands for.
///
/// # Safety
/// `pointer` is the `rbp` of such a frame, and the result is used only until the next safepoint.
unsafe fn chunk_at<'t>(pointer: usize) -> Chunk<'t> {
    // SAFETY: the caller's promise: the frame holds a current reference, which is what an `Obj` is.
    Chunk(unsafe { (pointer.wrapping_add_signed(frames::CHUNK_OFFSET as isize) as *const Obj).read() })
}

/// A copy of the frames that a [`Frame::Parked`] stands for.
///
/// # Safety
/// As for [`chunk_at`].
pub unsafe fn peek_parked(pointer: usize) -> Image {
    // SAFETY: the caller's promise.
    unsafe { chunk_at(pointer) }.peek()
}

/// Replaces a [`Frame::Parked`] and all younger frames with the next that it stands for. The call that those wait for gives
/// `result`, or throws the pending exception if that is `None`.
///
/// # Safety
/// `pointer` is the `rbp` of such a frame of the thread's.
pub(crate) unsafe fn thaw_parked(t: &Thread, pointer: usize, result: Option<u64>) {
    // SAFETY: the caller's promise.
    unsafe { chunk_at(pointer) }.thaw(t, pointer, result);
}

/// Calls `Continuation.enter` in place of the entry in progress, by resuming a stub's frame that returns into it.
fn start(t: &mut Thread, continuation: &Handle) -> JResult<()> {
    // Once it is resolved, `is_boundary` compares no names.
    KnownMethod::ContinuationEnterSpecial.resolve(t)?;
    let method = KnownMethod::ContinuationEnter.resolve(t)?;
    let (saved, stub) = (usize::from(Location::SAVED_WORDS), t.exit_frame.get() - 8);
    let index = |register: Location| saved.wrapping_add_signed(register.saved_offset() as isize / 8);
    let mut image = t.resumption.take_image();
    image.clear();
    image.resize(saved, 0);
    image[index(METHOD_REGISTER)] = method.bits().into();
    image[index(FIRST_ARGUMENT_REGISTER)] = continuation.get(t).bits().into();
    // SAFETY: the thread is in a runtime entry, so it has an exit frame.
    let [caller, _] = unsafe { span::link_at(t.exit_frame.get()) };
    image.extend([caller, method.compiled_entry.load(std::sync::atomic::Ordering::Acquire)]);
    t.resumption.set(stubs::get().return_from_entry, stub, stub - 8 * saved, 0);
    t.resumption.set_image(image);
    Ok(())
}

/// What a `wait` that was interrupted throws, with the stack trace of the continuation.
fn interruption(t: &mut Thread, continuation: &Handle) -> Handle {
    let thrown = t.throw_plain(Known::InterruptedException);
    let exception = t.catch(thrown);
    let frames = parked_frames(continuation.get(t));
    backtrace::fill_from(t, &exception, frames.into_iter()).map_or_else(|thrown| t.catch(thrown), |()| exception)
}

/// Fills `span` with the frames of the current continuation, unless it is pinned.
fn measure(t: &Thread, span: &mut Span) -> Option<Pinned> {
    let Some(continuation) = current(t) else { return Some(Pinned::Native) };
    span.outer_locks = continuation.get(field::CONTINUATION_OUTER_LOCKS) as usize;
    if continuation.get(field::CONTINUATION_PINS) > 0 {
        return Some(Pinned::CriticalSection);
    }
    if continuation.get(field::CONTINUATION_IS_THREAD) == 0 && monitors::depth(t) > span.outer_locks {
        return Some(Pinned::Monitor);
    }
    // SAFETY: the walked frames are below the runtime entry in progress, and outlast it.
    for frame in frames::walk(unsafe { t.get_unbounded() }) {
        match frame {
            Frame::Entry(_) => break,
            Frame::Interpreted(frame) if is_boundary(frame.method()) => return None,
            frame => span.add(frame),
        }
    }
    Some(Pinned::Native)
}

/// Why the current continuation cannot yield, if there is one and it cannot.
pub fn pinned(t: &Thread) -> Option<Pinned> {
    current(t).and_then(|_| measure(t, &mut Span::new(t)))
}

/// Yields if the continuation can and `decide` agrees. That runs after the last safepoint, and may enter one monitor.
/// When the continuation goes on, the entry in progress returns zero.
fn yield_if(t: &mut Thread, decide: impl FnOnce(&Thread) -> bool) -> JResult<Option<Pinned>> {
    let mut span = Span::new(t);
    let pinned = measure(t, &mut span);
    if let Some(continuation) = t.keep(current(t).filter(|_| pinned.is_none())) {
        // Parked frames count towards the stack's size, so that a recursion which yields still ends.
        if Chunk::of(continuation.get(t)).is_some_and(|parked| !t.has_stack_for(parked.size())) {
            return Err(t.throw_stack_overflow());
        }
        let chunk = Chunk::reserve(t, &continuation, &span)?;
        if decide(t) {
            Chunk(chunk.get(t)).freeze(t, &span);
        }
    }
    Ok(pinned)
}

/// `Continuation.doYield`. Nothing else may follow it in the entry, unless the continuation is pinned.
pub fn yield_current(t: &mut Thread) -> JResult<Option<Pinned>> {
    yield_if(t, |_| true)
}

/// Like [`yield_if`], for the current virtual thread. False if it cannot unmount, in which case `decide` has not run.
pub(crate) fn unmount_if(t: &mut Thread, decide: impl FnOnce(&Thread) -> bool) -> bool {
    current(t).is_some_and(|continuation| continuation.get(field::CONTINUATION_IS_THREAD) != 0)
        && matches!(yield_if(t, decide).map_err(|thrown| t.catch(thrown)), Ok(None))
}

/// `Continuation.pin` and `unpin`.
pub fn change_pins(t: &mut Thread, change: i32) -> JResult<()> {
    let Some(continuation) = current(t) else { return Ok(()) };
    match continuation.get(field::CONTINUATION_PINS).checked_add(change) {
        Some(pins @ 0..) => continuation.set(field::CONTINUATION_PINS, pins),
        Some(_) => return Err(t.throw(Known::IllegalStateException, "Not pinned")),
        None => return Err(t.throw(Known::IllegalStateException, "Pin overflow")),
    }
    Ok(())
}

/// The methods in progress in a continuation that is not mounted, the innermost first.
pub fn parked_frames(continuation: Obj<'_>) -> Vec<JavaFrame> {
    Chunk::of(continuation).map_or_else(Vec::new, |chunk| chunk.peek().frames().java_frames().collect())
}
