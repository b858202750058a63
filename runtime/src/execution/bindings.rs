//! The implementations of the traits that the collector and the class layer define.

use super::constant_fields::stable::{self, Requester};
use super::{code, continuations, dependencies, frames, monitors};
use crate::classes::binding::{Execution, LinkedMember};
use crate::gc::binding::{ClassUnloader, RootSource};
use crate::model::meta::Dead;
use crate::model::thread::StoppedThread;
use crate::{ClassId, Handle, Thread, classes, gc};
use crate::{RawRef, RefSlot};

struct Bindings;

pub(crate) fn install() {
    gc::binding::install(&Bindings, &Bindings);
    classes::binding::install(&Bindings);
}

impl RootSource for Bindings {
    fn visit_stack(&self, thread: &StoppedThread, mut visit: &mut dyn FnMut(&RefSlot)) {
        frames::walk(thread).for_each(|frame| frame.for_each_reference(&mut visit));
    }

    fn visit_code(&self, young_only: bool, visit: &mut dyn FnMut(&RefSlot)) {
        code::for_each_reference(young_only, visit);
    }

    fn visit_frame_constants(&self, threads: &[&StoppedThread], visit: &mut dyn FnMut(RawRef)) {
        code::sweep(threads);
        threads.iter().for_each(|thread| frames::walk(thread).for_each_constant(&mut *visit));
    }

    unsafe fn visit_frozen_constants(&self, chunk: RawRef, visit: &mut dyn FnMut(RawRef)) {
        // SAFETY: the caller's promise.
        unsafe { continuations::for_each_frozen_constant(chunk, visit) }
    }

    fn invalidate_dead_code(&self, threads: &[&StoppedThread], is_live: &dyn Fn(RawRef) -> bool) {
        code::invalidate_dead(threads, is_live);
    }
}

impl ClassUnloader for Bindings {
    fn cut_links(&self, dead: &Dead, survivors: &[ClassId], threads: &[&StoppedThread]) {
        classes::purge_unloaded(dead, survivors);
        code::sweep(threads);
        dependencies::purge_invalid();
    }
}

impl Execution for Bindings {
    fn invalidate_for_subclass(&self, t: &mut Thread, class: ClassId) {
        dependencies::class_added(t, class);
    }

    fn invalidate_for_redefinition(&self, t: &mut Thread, classes: Option<&[ClassId]>) {
        dependencies::classes_redefined(t, classes);
    }

    fn breaks_assumptions(&self, accessor: ClassId, member: LinkedMember) -> bool {
        !stable::is_jdk_class(accessor)
            && match member {
                LinkedMember::Field { field, is_store } => stable::is_exposing_instruction(field, is_store),
                LinkedMember::Method(method) => stable::is_exposing_method(method),
            }
    }

    fn invalidate_for_link(&self, t: &mut Thread, member: LinkedMember) {
        match member {
            LinkedMember::Field { field, .. } => stable::expose_to_bytecode(t, field),
            LinkedMember::Method(method) => stable::expose_method(t, method, Requester::External),
        }
    }

    fn enter_monitor(&self, t: &mut Thread, object: &Handle) {
        monitors::enter(t, object);
    }

    fn exit_monitor(&self, t: &Thread, object: &Handle) {
        monitors::exit(t, object.get(t));
    }
}
