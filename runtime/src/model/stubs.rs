//! The addresses in generated code that the runtime needs. `jit` generates that code once, before any class is loaded.

use std::ops::Range;
use std::sync::OnceLock;

use crate::model::MethodKind;
use crate::model::thread::ThreadData;

/// Calls a method with the slots that lie at and below the pointer. An exception is left pending.
pub type CallJava = unsafe extern "C" fn(&'static ThreadData, u32, *const u64) -> u64;

pub struct Interpreter {
    /// All code whose frames have the interpreter's layout.
    pub code: Range<u32>,
    /// The interpreted and the compiled entry of each [`MethodKind`].
    pub entries: [[u32; 2]; MethodKind::COUNT],
    /// The interpreted and the compiled entry of a method that has a replacement.
    pub to_replacement: [u32; 2],
    /// Holds the address of each opcode's template, in a word.
    pub dispatch_table: u32,
    /// Stands in that table for an opcode that is single-stepped.
    pub step: u32,
    /// Executes the bytecode that a frame stands at.
    pub continue_interpreting: u32,
    /// Throws the pending exception in a frame.
    pub rethrow: u32,
    /// Where a call returns into a frame, by whether its instruction has five bytes and by its result's slots.
    pub returns: [[u32; 3]; 2],
}

pub struct Stubs {
    pub call_java: CallJava,
    /// Where the method that `call_java` called returns to.
    pub call_java_return: u32,
    pub interpreter: Interpreter,
    /// Unlocks the object in `r11`, leaves there whether the thread owned it, and keeps all other registers.
    pub release_lock: u32,
    /// Calls the runtime entry whose index is in `r11`, and keeps all other registers.
    pub call_runtime: u32,
    /// The end of `call_runtime`, for a frame of it that a continuation brings back. The result is in `rax`.
    pub return_from_entry: u32,
    /// Throws the pending exception from such a frame.
    pub throw_from_entry: u32,
    /// Like `return_from_entry`, for a frame that has saved no registers. The result stays in `rax` too.
    pub return_from_call: u32,
    /// The return address into a return barrier frame.
    pub thaw: u32,
    /// Calls the C function in `r11` on an aligned stack.
    pub call_leaf: u32,
    /// A failed guard calls this.
    pub deoptimize: u32,
    /// Replaces the return address into a frame whose code is invalid.
    pub deoptimize_on_return: u32,
    /// Compiled code that has popped its frame jumps here, to throw the exception in `rax` in its caller.
    pub unwind: u32,
    /// Compiled code calls this instead of an interface method that the receiver in `rdi` lacks. `ebx` is the interface.
    pub incompatible_receiver: u32,
    /// The entries of a specialization that has no code, with its call stub in `rbx`. Both jump to its method.
    pub count_specialization: u32,
    pub bypass_specialization: u32,
    /// Where all of this code ends.
    pub end: u32,
}

static STUBS: OnceLock<Stubs> = OnceLock::new();

pub fn set(stubs: Stubs) {
    assert!(STUBS.set(stubs).is_ok(), "the stubs are generated once");
}

#[inline]
pub fn get() -> &'static Stubs {
    STUBS.get().expect("the stubs are generated before they are used")
}
