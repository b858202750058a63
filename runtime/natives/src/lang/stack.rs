//! Natives that look at the current thread's stack: stack traces, `StackWalker`, and finding a caller.

use rjvm_runtime::classes::{method_handles, strings};
use rjvm_runtime::execution::{backtrace, continuations, frames};
use rjvm_runtime::model::value::Word;
use rjvm_runtime::model::{MethodTraits, meta};
use rjvm_runtime::{ClassId, Handle, JResult, Known, KnownMethod, MethodId, Obj, Thread, field};

use crate::builtin::{natives, nothing};

natives! {
    "java/lang/Throwable" { "fillInStackTrace(I)Ljava/lang/Throwable;" => fill_in_stack_trace }
    "java/lang/StackTraceElement" {
        "initStackTraceElements" => describe_backtrace,
        "initStackTraceElement" => describe_frame_info,
    }
    "java/lang/StackFrameInfo" { "expandStackFrameInfo" => expand_frame_info }
    "java/lang/StackStreamFactory$AbstractStackWalker" {
        "callStackWalk" => walk,
        "fetchStackFrames" => fetch,
        "setContinuation" => nothing,
    }
    "jdk/internal/reflect/Reflection" { "getCallerClass" => caller_class }
    "jdk/internal/misc/VM" { "latestUserDefinedLoader0" => latest_user_defined_loader }
}

/// The modes of a walk, as `StackStreamFactory` defines them.
const CLASS_INFO_ONLY: i32 = 0x2;
const SHOW_HIDDEN_FRAMES: i32 = 0x20;
const FILL_LIVE_STACK_FRAMES: i32 = 0x100;

fn fill_in_stack_trace(t: &mut Thread, this: Handle) -> JResult<Handle> {
    backtrace::fill(t, &this)?;
    Ok(this)
}

fn describe_backtrace(t: &mut Thread, elements: Handle, backtrace: Handle) -> JResult<()> {
    let frames: Vec<_> = backtrace::frames(backtrace.get(t)).take(elements.get(t).length()).collect();
    for (index, (method, bci)) in frames.into_iter().enumerate() {
        let element = t.keep(elements.get(t).element(index));
        let element = element.ok_or_else(|| t.throw_plain(Known::NullPointerException))?;
        backtrace::describe(t, &element, method, bci)?;
    }
    Ok(())
}

fn method_of(info: Obj<'_>) -> MethodId {
    // SAFETY: `fill_frame_info` stores a link to a method, whose class the object keeps alive.
    unsafe { meta::Meta::from_bits(info.get(field::STACK_FRAME_INFO_METHOD) as u32) }.expect("a walk filled the frame")
}

fn describe_frame_info(t: &mut Thread, element: Handle, info: Handle) -> JResult<()> {
    let (method, bci) = (method_of(info.get(t)), info.get(t).get(field::STACK_FRAME_INFO_BCI));
    backtrace::describe(t, &element, method, bci as u16)
}

fn expand_frame_info(t: &mut Thread, this: Handle) -> JResult<()> {
    let method = method_of(this.get(t));
    for (field, text) in
        [(field::STACK_FRAME_INFO_NAME, method.name), (field::STACK_FRAME_INFO_TYPE, method.descriptor)]
    {
        let text = strings::intern_mutf8(t, method.holder, &text)?;
        if this.get(t).get_ref(field).is_none() {
            this.get(t).set_ref(field, text.get(t));
        }
    }
    Ok(())
}

/// The frames that a walk has not handed out yet. Java code holds its address as the walk's anchor.
type Remaining<'a> = &'a mut dyn Iterator<Item = (MethodId, u16)>;

#[expect(clippy::too_many_arguments, reason = "the JDK's signature")]
fn walk(
    t: &mut Thread,
    this: Handle,
    mode: i32,
    skipped: i32,
    _scope: Word,
    continuation: Option<Handle>,
    size: i32,
    start: i32,
    buffer: Handle,
) -> JResult<Option<Handle>> {
    if mode & FILL_LIVE_STACK_FRAMES != 0 {
        return Err(t.throw(Known::UnsupportedOperationException, "this VM does not show the locals of live frames"));
    }
    let is_walker = |class| Known::StackWalker.includes(class) || Known::AbstractStackWalker.includes(class);
    let parked = continuation.map(|continuation| continuations::parked_frames(continuation.get(t)));
    // Another thread may resume the continuation and leave its frames during the walk.
    let _mirrors = backtrace::keep_classes(t, parked.iter().flatten().map(|frame| frame.method));
    // SAFETY: the walked frames outlast this call, whose entry frame also keeps a virtual thread mounted.
    let own = parked.is_none().then(|| frames::java_frames(unsafe { t.get_unbounded() }));
    let mut frames = (parked.into_iter().flatten().chain(own.into_iter().flatten()))
        .skip_while(|frame| is_walker(frame.method.holder))
        .skip(skipped as usize)
        .filter(|frame| mode & SHOW_HIDDEN_FRAMES != 0 || !frame.method.traits.contains(MethodTraits::HIDDEN))
        .map(|frame| (frame.method, frame.bci));
    let mut remaining: Remaining = &mut frames;
    let count = fill_buffer(t, &mut remaining, mode, size, start, &buffer)?;
    let anchor = &raw mut remaining as i64;
    t.invoke(KnownMethod::DoStackWalk, &[&this, &anchor, &skipped, &count, &start, &(start + count)])
}

#[expect(clippy::too_many_arguments, reason = "the JDK's signature")]
fn fetch(
    t: &mut Thread,
    _: Word,
    mode: i32,
    anchor: i64,
    _: i32,
    size: i32,
    start: i32,
    buffer: Handle,
) -> JResult<i32> {
    // SAFETY: the walker uses its anchor only on its own thread, and only while `walk` is in progress.
    fill_buffer(t, unsafe { &mut *(anchor as *mut Remaining) }, mode, size, start, &buffer)
}

fn fill_buffer(
    t: &mut Thread,
    frames: &mut Remaining,
    mode: i32,
    size: i32,
    start: i32,
    buffer: &Handle,
) -> JResult<i32> {
    let mut count = 0;
    for (index, (method, bci)) in (start..size).zip(frames) {
        let info = t.keep(buffer.get(t).element(index as usize));
        let info = info.ok_or_else(|| t.throw_plain(Known::NullPointerException))?;
        fill_frame_info(t, &info, mode, method, bci)?;
        count += 1;
    }
    Ok(count)
}

fn fill_frame_info(t: &mut Thread, info: &Handle, mode: i32, method: MethodId, bci: u16) -> JResult<()> {
    let flags = info.get(t).get(field::CLASS_FRAME_INFO_FLAGS) | method_handles::member_flags(method);
    info.get(t).set(field::CLASS_FRAME_INFO_FLAGS, flags);
    if mode & CLASS_INFO_ONLY != 0 {
        info.get(t).set_ref(field::CLASS_FRAME_INFO_MEMBER, method.holder.mirror(t));
        return Ok(());
    }
    let class = Known::ResolvedMethodName.initialize(t)?;
    let member = t.new_instance(class)?;
    let (info, member) = (info.get(t), member.get(t));
    member.set_ref(field::RESOLVED_METHOD_NAME_HOLDER, method.holder.mirror(t));
    info.set_ref(field::CLASS_FRAME_INFO_MEMBER, member);
    info.set(field::STACK_FRAME_INFO_METHOD, method.bits() as i32);
    info.set(field::STACK_FRAME_INFO_BCI, bci.into());
    Ok(())
}

/// Whether a frame only passes a reflective or method-handle call on.
fn is_forwarding(method: MethodId) -> bool {
    method.traits.contains(MethodTraits::LAMBDA_FORM)
        || method.name == "invoke" && Known::Method.loaded() == Some(method.holder)
        || Known::MethodAccessorImpl.includes(method.holder)
}

fn caller_class(t: &mut Thread) -> JResult<Option<ClassId>> {
    let (asker, caller) = {
        let mut methods = frames::java_frames(t).skip(1).map(|frame| frame.method);
        (methods.next(), methods.find(|&method| !is_forwarding(method)))
    };
    if asker.is_some_and(|asker| !asker.traits.contains(MethodTraits::CALLER_SENSITIVE)) {
        return Err(t.throw(Known::InternalError, "CallerSensitive annotation expected at frame 1"));
    }
    Ok(caller.map(|caller| caller.holder))
}

fn latest_user_defined_loader(t: &mut Thread) -> JResult<Option<Handle>> {
    let loader = frames::java_frames(t).map(|frame| frame.method.holder.loader()).find(|loader| !loader.privileged);
    Ok(t.keep(loader.and_then(|loader| loader.object.get(t))))
}
