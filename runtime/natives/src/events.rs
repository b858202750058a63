//! The events of the VM's life cycle, and those that built-ins raise. See [`rjvm_runtime::model::events`].

use rjvm_options::Program;
use rjvm_runtime::model::events::{Event, EventKind};
use rjvm_runtime::{ClassId, FieldId, JResult, Thread};

/// Raised on the main thread once the JDK has booted or resumed, before the main class is loaded. The process that builds
/// a snapshot does not raise it.
pub static VM_INIT: Event<fn(&mut Thread) -> JResult<()>> = Event::new(EventKind::VmInit);

/// Raised after the main class of a program that will run is loaded, and before it is initialized.
pub static MAIN_CLASS_LOAD: Event<fn(&mut Thread, &Program) -> JResult<()>> = Event::new(EventKind::MainClassLoad);

/// Receives the field and the lookup class.
pub type SetterSubscriber = fn(&mut Thread, FieldId, ClassId) -> JResult<()>;

/// Raised when `Lookup.unreflectSetter` is called on an accessible field. An exception denies the call.
pub static SETTER_CREATION: Event<SetterSubscriber> = Event::new(EventKind::SetterCreation);

/// Raised for `SIGQUIT` on the signal dispatcher thread, which is not attached to the VM.
pub static QUIT_SIGNAL: Event<fn()> = Event::new(EventKind::QuitSignal);

/// Raised after any shutdown hooks, before the process ends. A subscriber may change the exit status.
pub static VM_EXIT: Event<fn(&mut Thread, &mut i32)> = Event::new(EventKind::VmExit);
