//! The events of the constant-field protocol, to which the audit of final fields subscribes.
//!
//! Invariant: folded code is correct with any subscribers, or none. Those of [`FIELD_FOLDED`], [`FIELD_INVALIDATED`] and
//! [`FIELD_DENIED`] run under the lock of the dependency registry.

use std::sync::Arc;

use super::{Denial, Refusal, Route};
use crate::execution::code::CompiledCode;
use crate::execution::frames::JavaFrame;
use crate::execution::tiering::Task;
use crate::model::events::{Event, EventKind};
use crate::{FieldId, Handle, JResult, MethodId, Obj, Thread};

/// Receives the object, the field, and the route by which the store reached the runtime. An exception denies the write.
pub type WriteSubscriber = fn(&mut Thread, &Handle, FieldId, Route) -> JResult<()>;

/// Raised before the runtime writes a final field of an object for which [`is_write_observed`] holds. Compiled code
/// bypasses it at a site that is [already reported](super::mark_already_reported).
pub static FINAL_FIELD_WRITE: Event<WriteSubscriber> = Event::new(EventKind::FinalFieldWrite);

/// Raised once for each field that newly installed code has folded.
pub static FIELD_FOLDED: Event<fn(&Thread, FieldId, &CompiledCode)> = Event::new(EventKind::FieldFolded);

pub type InvalidationSubscriber = fn(&Thread, FieldId, InvalidationCause, &[Arc<CompiledCode>]);

/// Raised before the code that depends on a field is invalidated.
pub static FIELD_INVALIDATED: Event<InvalidationSubscriber> = Event::new(EventKind::FieldInvalidated);

/// Raised when a field is excluded from folding at run time.
pub static FIELD_DENIED: Event<fn(&Thread, FieldId, Denial)> = Event::new(EventKind::FieldDenied);

/// Raised for each hot candidate in installed code. Compilations record their decisions only while it is enabled.
pub static FOLD_DECISION: Event<fn(Task, FoldDecision)> = Event::new(EventKind::FoldDecision);

/// Returns whether a write to a final field of `object` raises [`FINAL_FIELD_WRITE`].
#[inline]
pub(super) fn is_write_observed(object: Obj<'_>) -> bool {
    FINAL_FIELD_WRITE.is_enabled() && (!object.is_larval() || rjvm_options::get().follows_jep_500())
}

#[derive(Clone, Copy)]
pub enum InvalidationCause {
    Written(Route),
    Denied,
    /// A stable field is no longer trusted.
    Exposed,
    /// `-XX:+StressConstantFields` selected the field.
    Stress,
}

impl InvalidationCause {
    /// Returns the name that logs and the report show.
    pub fn get_name(self) -> &'static str {
        match self {
            InvalidationCause::Written(_) => "written",
            InvalidationCause::Denied => "denied",
            InvalidationCause::Exposed => "exposed",
            InvalidationCause::Stress => "chosen at random",
        }
    }
}

/// Whether a compilation folded the candidate at a site, or why it did not.
#[derive(Clone, Copy)]
pub struct FoldDecision {
    pub site: JavaFrame,
    pub candidate: Candidate,
    pub outcome: Result<(), Cause>,
}

/// What could be folded at a site.
#[derive(Clone, Copy)]
pub enum Candidate {
    Field(FieldId),
    Call(MethodId),
    Loop,
}

/// Why a candidate was not folded.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    RootNotConstant,
    OverBudget,
    Larval,
    Denied,
    Uninitialized,
    NotEnabled,
}

impl Cause {
    /// `None` for a field that nobody expects to fold.
    pub fn of(refusal: Refusal) -> Option<Cause> {
        match refusal {
            Refusal::NotFinal => None,
            Refusal::NotEnabled => Some(Cause::NotEnabled),
            Refusal::Uninitialized => Some(Cause::Uninitialized),
            Refusal::Larval => Some(Cause::Larval),
            Refusal::Denied(_) => Some(Cause::Denied),
        }
    }
}
