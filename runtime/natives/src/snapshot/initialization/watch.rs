//! Watches the initializers that the user asked for: what they trigger, read, load and instantiate.

use std::cell::RefCell;
use std::collections::BTreeSet;

use rjvm_classfile::bytecode::{Op, decode};
use rjvm_runtime::classes::{resolve, strings};
use rjvm_runtime::execution::backtrace;
use rjvm_runtime::execution::frames::{self, InterpretedFrame};
use rjvm_runtime::execution::stepping::{self, Stepping};
use rjvm_runtime::{ClassId, JResult, KnownMethod, MethodId, Obj, Thread, WeakHandle, diagnostic, fatal};

use super::{Decision, decide, decision, requests, trial};

/// The JDK's methods that read from outside the program, and the kind of thing that their first argument names.
const READERS: &[(&str, &[&str], &str)] = &[
    ("java/lang/System", &["getProperty"], "the property"),
    ("java/lang/Boolean", &["getBoolean"], "the property"),
    ("java/lang/Integer", &["getInteger"], "the property"),
    ("java/lang/Long", &["getLong"], "the property"),
    ("java/lang/System", &["getProperties"], "all properties"),
    ("java/lang/System", &["getenv"], "the environment"),
    ("java/io/FileInputStream", &["<init>"], "the file"),
    ("java/io/FileReader", &["<init>"], "the file"),
    ("java/io/RandomAccessFile", &["<init>"], "the file"),
    (
        "java/nio/file/Files",
        &[
            "lines",
            "newBufferedReader",
            "newByteChannel",
            "newInputStream",
            "readAllBytes",
            "readAllLines",
            "readString",
        ],
        "the file",
    ),
];
const LIBRARY_LOADERS: [&str; 2] = ["java/lang/System", "java/lang/Runtime"];

thread_local! {
    static READ: RefCell<BTreeSet<String>> = RefCell::default();
    /// The instances of traced classes, each with the stack that constructed it.
    static TRACED: RefCell<Vec<(WeakHandle, String)>> = RefCell::default();
}

/// Decides about a class that an initializer is about to trigger. One that is not safe runs, and is undone later.
pub(super) fn before_initializing(t: &mut Thread, class: ClassId) -> JResult<()> {
    if decision(class).is_none() && !class.loader().privileged && !class.is_hidden() {
        let is_requested = requests::request(class, true).unwrap_or_else(|conflict| fatal(conflict));
        if !is_requested && !trial::prove(t, class) && decision(class).is_none() {
            decide(class, Decision::RunTime("it could not be linked".into()));
        }
    }
    Ok(())
}

/// Runs `action`, and then says what the application's code read meanwhile.
pub(super) fn while_initializing(t: &mut Thread, action: impl FnOnce(&mut Thread) -> JResult<()>) -> JResult<()> {
    stepping::with_mode(Stepping::Calls, || action(t))?;
    READ.take().iter().for_each(|what| diagnostic!("Note: at build time, {what}"));
    Ok(())
}

pub(super) fn observe(t: &mut Thread, frame: InterpretedFrame) -> JResult<()> {
    let (caller, traced) = (frame.method(), &rjvm_options::get().traced_instantiations);
    if caller.holder.loader().privileged && traced.is_empty() {
        return Ok(());
    }
    let Op::Invoke(_, index) = decode(&caller.code, frame.bci().into()).op else { return Ok(()) };
    let member = caller.holder.constants().member(index);
    if member.name == b"<init>" && !traced.is_empty() {
        trace(t, frame, caller, rjvm_classfile::descriptor::parameter_slots(member.descriptor));
    }
    if caller.holder.loader().privileged || !member.class.starts_with(b"java/") {
        return Ok(());
    }
    if LIBRARY_LOADERS.iter().any(|class| class.as_bytes() == member.class) && member.name.starts_with(b"load") {
        fatal(format_args!(
            "{caller} loads a native library at build time. Pass --initialize-at-run-time={}",
            caller.holder
        ));
    }
    let reads = |&&(class, names, _): &&(&str, &[&str], &str)| {
        class.as_bytes() == member.class && names.iter().any(|name| name.as_bytes() == member.name)
    };
    let Some((_, _, kind)) = READERS.iter().find(reads) else { return Ok(()) };
    let Some(callee) = resolve::invoke(t, caller, frame.bci()).map_err(|thrown| t.catch(thrown)).ok() else {
        return Ok(());
    };
    let slots = usize::from(callee.method.argument_slots) - usize::from(!callee.method.is_static());
    // SAFETY: the first parameter of each of these methods that has any is a reference.
    let argument = slots.checked_sub(1).and_then(|depth| t.keep(unsafe { frame.operand(t, depth) }));
    let name = argument.map(|it| t.invoke::<rjvm_runtime::Handle>(KnownMethod::ObjectToString, &[&it])).transpose()?;
    let name = name.map(|name| format!(" {}", strings::to_rust(name.get(t)))).unwrap_or_default();
    READ.with_borrow_mut(|read| read.insert(format!("{} read {kind}{name}", caller.holder)));
    Ok(())
}

/// Records the stack, if the call constructs an instance of a traced class.
fn trace(t: &Thread, frame: InterpretedFrame, caller: MethodId, parameter_slots: usize) {
    // SAFETY: a constructor's receiver lies below its parameters.
    let Some(object) = (unsafe { frame.operand(t, parameter_slots) }) else { return };
    let is_chained = caller.is_constructor() && allocation_stack(t, object).is_some();
    if !is_chained && rjvm_options::get().traced_instantiations.contains(&object.class().to_string()) {
        let frames = backtrace::visible(frames::java_frames(t));
        let stack = frames.map(|(method, bci)| format!("\tat {}\n", backtrace::show(method, bci))).collect();
        TRACED.with_borrow_mut(|traced| traced.push((WeakHandle::new(object), stack)));
    }
}

/// The stack that constructed an instance of a traced class, as lines.
pub(crate) fn allocation_stack(t: &Thread, object: Obj<'_>) -> Option<String> {
    TRACED.with_borrow(|traced| Some(traced.iter().rfind(|(it, _)| it.upgrade(t) == Some(object))?.1.clone()))
}
