//! What loading and linking need from the layer that runs code.

use std::sync::OnceLock;

use crate::{ClassId, FieldId, Handle, MethodId, Thread};

/// A member that an instruction is about to be linked to.
#[derive(Clone, Copy)]
pub(crate) enum LinkedMember {
    Field { field: FieldId, is_store: bool },
    Method(MethodId),
}

pub(crate) trait Execution: Sync {
    /// Invalidates the code that `class` proves wrong. It is among its supertypes' subtypes, and has no instance yet.
    fn invalidate_for_subclass(&self, t: &mut Thread, class: ClassId);
    /// Invalidates the code that holds bytecode of `classes`, or else all code.
    fn invalidate_for_redefinition(&self, t: &mut Thread, classes: Option<&[ClassId]>);
    /// Whether linking `accessor` to `member` breaks an assumption that compiled code may make.
    fn breaks_assumptions(&self, accessor: ClassId, member: LinkedMember) -> bool;
    /// Ends those assumptions.
    fn invalidate_for_link(&self, t: &mut Thread, member: LinkedMember);
    fn enter_monitor(&self, t: &mut Thread, object: &Handle);
    fn exit_monitor(&self, t: &Thread, object: &Handle);
}

static EXECUTION: OnceLock<&dyn Execution> = OnceLock::new();

pub(crate) fn install(execution: &'static dyn Execution) {
    EXECUTION.get_or_init(|| execution);
}

pub(super) fn get_execution() -> &'static dyn Execution {
    *EXECUTION.get().expect("the binding is installed first")
}
