//! The stack trace that a `Throwable` records, and the `StackTraceElement`s made from it on demand.
//!
//! A backtrace is a `long[]` with one element for each frame, innermost first: the method above the bytecode position.

use smallvec::SmallVec;

use crate::classes::strings;
use crate::execution::frames;
use crate::model::handle::Handle;
use crate::model::known::{Known, KnownField, Reference, field};
use crate::model::meta::Meta;
use crate::model::thread::{JResult, Thread};
use crate::model::{MethodId, MethodTraits};

/// The most frames that a trace holds.
pub const MAX_DEPTH: usize = 1024;

/// The line numbers that stand for an unknown line, and for a native method.
const NO_LINE: i32 = -1;
const NATIVE_LINE: i32 = -2;

/// Set in the elements of a backtrace whose throwable arose in a frame that it does not show.
const HIDDEN_ORIGIN: i64 = 1 << 16;

/// The frames that a stack trace shows.
pub fn visible(frames: impl Iterator<Item = frames::JavaFrame>) -> impl Iterator<Item = (MethodId, u16)> {
    frames.filter(|frame| !frame.method.traits.contains(MethodTraits::HIDDEN)).map(|frame| (frame.method, frame.bci))
}

/// Records the current stack in `throwable`, without the frames that make it.
pub fn fill(t: &mut Thread, throwable: &Handle) -> JResult<()> {
    // SAFETY: the walked frames outlast this call.
    let frames = frames::java_frames(unsafe { t.get_unbounded() });
    fill_from(t, throwable, frames)
}

/// Records `frames`, which are all read before the first safepoint.
pub(crate) fn fill_from(
    t: &mut Thread,
    throwable: &Handle,
    frames: impl Iterator<Item = frames::JavaFrame>,
) -> JResult<()> {
    let class = throwable.get(t).class();
    let is_own = |method: MethodId, name: &str| method.name == name && class.is_subtype_of(method.holder);
    let mut frames = frames
        .skip_while(|frame| is_own(frame.method, "fillInStackTrace"))
        .skip_while(|frame| is_own(frame.method, "<init>"))
        .peekable();
    let hidden_origin = frames.peek().is_some_and(|frame| frame.method.traits.contains(MethodTraits::HIDDEN));
    let mark = if hidden_origin { HIDDEN_ORIGIN } else { 0 };
    let encode = |(method, bci): (MethodId, u16)| i64::from(method.bits()) << 32 | mark | i64::from(bci);
    let entries: SmallVec<i64, 64> = visible(frames).take(MAX_DEPTH).map(encode).collect();
    let backtrace = t.new_primitive_array(&entries)?;
    // The classes in the trace stay loaded as long as the throwable lives.
    let mut classes: Vec<_> = self::frames(backtrace.get(t))
        .map(|(method, _)| method.holder)
        .filter(|class| class.arena.is_unloadable())
        .collect();
    classes.dedup();
    if !classes.is_empty() {
        let element = Known::Class.load(t)?;
        let classes = t.collect_array(element, classes, |_, class| Ok(class))?;
        throwable.get(t).set_ref(field::THROWABLE_CLASSES, classes.get(t));
    }
    throwable.get(t).set_ref(field::THROWABLE_BACKTRACE, backtrace.get(t));
    throwable.get(t).set(field::THROWABLE_DEPTH, entries.len() as i32);
    Ok(())
}

/// The frames in a backtrace, innermost first.
pub fn frames(backtrace: crate::Obj<'_>) -> impl Iterator<Item = (MethodId, u16)> {
    // SAFETY: only `fill` makes backtraces.
    let decode = |&entry: &i64| Some((unsafe { Meta::from_bits((entry >> 32) as u32) }?, entry as u16));
    backtrace.elements().iter().filter_map(decode)
}

/// The instruction at which a throwable arose, unless its frame is hidden.
pub fn origin(backtrace: crate::Obj<'_>) -> Option<(MethodId, u16)> {
    let &first: &i64 = backtrace.elements().first()?;
    frames(backtrace).next().filter(|_| first & HIDDEN_ORIGIN == 0)
}

/// Handles that keep the classes of `methods` loaded, for a trace that outlasts its frames.
pub fn keep_classes(t: &Thread, methods: impl Iterator<Item = MethodId>) -> Vec<Handle> {
    let classes = methods.map(|method| method.holder).filter(|class| class.arena.is_unloadable());
    classes.map(|class| t.handle(class.mirror(t))).collect()
}

/// The visible frames of a thread at one moment, with their classes kept loaded.
pub struct CapturedStack {
    pub frames: Vec<(MethodId, u16)>,
    _mirrors: Vec<Handle>,
}

impl CapturedStack {
    pub fn new(t: &Thread, frames: impl Iterator<Item = frames::JavaFrame>, max_depth: usize) -> CapturedStack {
        let frames: Vec<_> = visible(frames).take(max_depth).collect();
        CapturedStack { _mirrors: keep_classes(t, frames.iter().map(|frame| frame.0)), frames }
    }
}

/// Makes a `StackTraceElement[]`.
pub fn elements(t: &mut Thread, frames: &[(MethodId, u16)]) -> JResult<Handle> {
    let _mirrors = keep_classes(t, frames.iter().map(|frame| frame.0));
    let class = Known::StackTraceElement.initialize(t)?;
    t.collect_array(class, frames, |t, &(method, bci)| {
        let element = t.new_instance(class)?;
        describe(t, &element, method, bci)?;
        Ok(element)
    })
}

/// Fills a `StackTraceElement`.
pub fn describe(t: &mut Thread, element: &Handle, method: MethodId, bci: u16) -> JResult<()> {
    let (class, module) = (method.holder, method.holder.module());
    let mut set_text = |field: KnownField<Reference>, text: Option<&[u8]>| {
        if let Some(text) = text {
            let string = strings::intern_mutf8(t, class, text)?;
            element.get(t).set_ref(field, string.get(t));
        }
        Ok(())
    };
    set_text(field::STACK_TRACE_ELEMENT_METHOD_NAME, Some(&method.name))?;
    set_text(field::STACK_TRACE_ELEMENT_FILE_NAME, method.source.source_file())?;
    set_text(field::STACK_TRACE_ELEMENT_MODULE_NAME, module.name.as_deref())?;
    set_text(field::STACK_TRACE_ELEMENT_MODULE_VERSION, module.version().as_deref())?;
    let name = strings::class_name(t, class)?;
    let element = element.get(t);
    let loader_name = class.loader().object.get(t).and_then(|loader| loader.get_ref(field::CLASS_LOADER_NAME));
    let line = if method.is_native() { NATIVE_LINE } else { method.line_number(bci).map_or(NO_LINE, i32::from) };
    element.set_ref(field::STACK_TRACE_ELEMENT_CLASS, class.mirror(t));
    element.set_ref(field::STACK_TRACE_ELEMENT_CLASS_NAME, name.get(t));
    element.set_ref(field::STACK_TRACE_ELEMENT_LOADER_NAME, loader_name);
    element.set(field::STACK_TRACE_ELEMENT_LINE_NUMBER, line);
    Ok(())
}

/// A frame as a stack trace shows it, without its module. It touches no object.
pub fn show(method: MethodId, bci: u16) -> String {
    match (method.source.source_file().map(rjvm_classfile::mutf8::to_str), method.line_number(bci)) {
        _ if method.is_native() => format!("{method}(Native Method)"),
        (Some(file), Some(line)) => format!("{method}({file}:{line})"),
        (Some(file), None) => format!("{method}({file})"),
        (None, _) => format!("{method}(Unknown Source)"),
    }
}
