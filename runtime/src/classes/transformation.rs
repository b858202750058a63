//! The event through which agents replace a class file, when a class is defined, redefined or retransformed.
//!
//! Invariant: the retransformable phase comes last, and a retransformation repeats it on the result of the first phase.

use super::Definition;
use crate::model::events::{Event, EventKind};
use crate::{ClassId, JResult, Thread};

/// Receives the definition, the class that it redefines, and whether the phase is the retransformable one. Returns the
/// new class file, or `None` to keep it.
pub type Transformer = fn(&mut Thread, &Definition, Option<ClassId>, bool) -> JResult<Option<Vec<u8>>>;

/// Raised once for each phase. Hidden classes do not raise it.
pub static CLASS_FILE_LOAD: Event<Transformer> = Event::new(EventKind::ClassFileLoad);

/// The class file after each phase, or `None` if the phase changed nothing.
#[derive(Default)]
pub struct Transformed {
    /// The result of the first phase, which a retransformation keeps.
    pub lasting: Option<Vec<u8>>,
    /// The result of the retransformable phase.
    pub last: Option<Vec<u8>>,
}

/// Runs both phases.
pub fn transform(t: &mut Thread, definition: &Definition, redefined: Option<ClassId>) -> JResult<Transformed> {
    if !CLASS_FILE_LOAD.is_enabled() {
        return Ok(Transformed::default());
    }
    let lasting = run_phase(t, definition, redefined, false)?;
    let bytes = lasting.as_deref().unwrap_or(definition.bytes);
    let last = run_phase(t, &Definition { bytes, ..*definition }, redefined, true)?;
    Ok(Transformed { lasting, last })
}

/// Passes the class file through each subscriber. Returns `None` if none has changed it.
pub fn run_phase(
    t: &mut Thread,
    definition: &Definition,
    redefined: Option<ClassId>,
    is_retransformable: bool,
) -> JResult<Option<Vec<u8>>> {
    CLASS_FILE_LOAD.get_subscribers().try_fold(None, |changed: Option<Vec<u8>>, subscriber| {
        let bytes = changed.as_deref().unwrap_or(definition.bytes);
        Ok(subscriber(t, &Definition { bytes, ..*definition }, redefined, is_retransformable)?.or(changed))
    })
}
