//! Single-stepping: raises an event before the interpreter executes an instruction.
//!
//! Invariant: it works by redirecting the interpreter's dispatch table, so it costs nothing while it is off. It is for a
//! process that compiles nothing, and observes only the thread that turned it on. Accesses to static members are observed
//! in all threads, by keeping their instructions unlinked.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use rjvm_classfile::Opcode;

use crate::classes::profile::Quick;
use crate::execution::frames::{self, InterpretedFrame};
use crate::model::events::{Event, EventKind};
use crate::model::thread::{JResult, Thread};
use crate::model::value::Word;
use crate::model::{ClassId, FieldId, MethodId, stubs};

const OPCODES: usize = 256;

/// Receives a frame that is at an instruction, possibly more than once. If it throws, no handler sees that: the
/// exception ends the call from Rust that led there.
pub type Observer = fn(&mut Thread, InterpretedFrame) -> JResult<()>;

/// Raised before each instruction under [`Stepping::Instructions`].
pub static INSTRUCTION_STEP: Event<Observer> = Event::new(EventKind::InstructionStep);

/// Raised before each call under [`Stepping::Calls`].
pub static CALL_STEP: Event<Observer> = Event::new(EventKind::CallStep);

#[derive(Clone, Copy)]
pub enum Stepping {
    Off,
    Calls,
    Instructions,
}

thread_local!(static STEPPING: Cell<Stepping> = const { Cell::new(Stepping::Off) });

/// Each opcode's own template.
static TEMPLATES: OnceLock<[u64; OPCODES]> = OnceLock::new();

fn is_call(opcode: u8) -> bool {
    Opcode::from_u8(opcode).is_some_and(Opcode::is_invoke)
        || matches!(Quick::from_opcode(opcode), Some(Quick::Invoke(..)))
}

fn set_mode(stepping: Stepping) -> Stepping {
    let interpreter = &stubs::get().interpreter;
    // SAFETY: the interpreter's table has a word for each opcode, and lies in the code cache for good.
    let table = unsafe { &*(interpreter.dispatch_table as usize as *const [AtomicU64; OPCODES]) };
    let templates = TEMPLATES.get_or_init(|| table.each_ref().map(|entry| entry.load(Ordering::Relaxed)));
    for (opcode, (entry, &template)) in table.iter().zip(templates).enumerate() {
        let steps = match stepping {
            Stepping::Off => false,
            Stepping::Calls => is_call(opcode as u8),
            Stepping::Instructions => true,
        };
        entry.store(if steps { interpreter.step.into() } else { template }, Ordering::Relaxed);
    }
    STEPPING.replace(stepping)
}

/// Runs `action` with `stepping` instead of the current mode.
pub fn with_mode<R>(stepping: Stepping, action: impl FnOnce() -> R) -> R {
    let previous = set_mode(stepping);
    let result = action();
    set_mode(previous);
    result
}

#[derive(Clone, Copy)]
pub enum Access {
    Read(FieldId),
    Write(FieldId),
    /// A call of a static method of this class.
    Call(ClassId),
}

/// An access to a static member that is about to execute. The member's class is initialized, or being so.
#[derive(Clone, Copy)]
pub struct StaticAccess {
    pub method: MethodId,
    pub bci: u16,
    pub access: Access,
}

/// Raised for each access that a thread links. If a subscriber returns true, the instruction stays unlinked, so its next
/// execution raises the event again.
pub static STATIC_ACCESS: Event<fn(&Thread, StaticAccess) -> bool> = Event::new(EventKind::StaticAccess);

/// The runtime entry: returns the template of `opcode`.
pub(crate) fn step(t: &mut Thread, opcode: i32) -> JResult<Word> {
    let event = match STEPPING.get() {
        Stepping::Off => None,
        Stepping::Calls => Some(&CALL_STEP),
        Stepping::Instructions => Some(&INSTRUCTION_STEP),
    };
    for observer in event.into_iter().flat_map(Event::get_subscribers) {
        let frame = InterpretedFrame::current(t);
        if let Err(thrown) = observer(t, frame) {
            frames::unwind_past_handlers(t, thrown);
        }
    }
    Ok(Word(TEMPLATES.get().expect("stepping was turned on")[opcode as usize]))
}
