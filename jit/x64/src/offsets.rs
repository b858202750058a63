//! The offsets of the runtime's structures, as displacements.

use std::mem::offset_of;

use rjvm_runtime::classes::profile::{Profile, Site};
use rjvm_runtime::model::meta::MetaSlice;
use rjvm_runtime::model::thread::{LockStack, ThreadData};
use rjvm_runtime::model::{Class, Method, Supertype, layout};

macro_rules! offsets {
    ($($module:ident: $structure:ty { $($name:ident = $($field:ident).+ $(+ $extra:expr)?,)* })*) => { $(
        pub mod $module {
            use super::*;

            $(pub const $name: i32 = (offset_of!($structure, $($field).+) $(+ $extra)?) as i32;)*
        }
    )* };
}

offsets! {
    thread: ThreadData {
        JNI_FUNCTIONS = jni_functions,
        ALLOCATION_TOP = allocation_top,
        ALLOCATION_END = allocation_end,
        ENTRY_LIMIT = entry_limit,
        STACK_LIMIT = stack_limit,
        POLL = poll,
        IS_SAFE = state.is_safe,
        MUST_STOP = state.must_stop,
        PENDING_EXCEPTION = pending_exception,
        HAS_FAULTED = has_faulted,
        NATIVE_MXCSR = native_mxcsr,
        LOCALS_TOP = jni_locals.top,
        LOCALS_FLOOR = jni_locals.floor,
        LOCKS_TOP = locks + LockStack::TOP_OFFSET,
        LOCKS_END = locks + LockStack::END_OFFSET,
        ARGUMENTS = arguments,
        SLOTS = slots,
        RESUME_ADDRESS = resumption.address,
        RESUME_FRAME = resumption.frame,
        RESUME_STACK = resumption.stack,
        RESUME_VALUE = resumption.value,
        RESUME_IMAGE = resumption.image_start,
        RESUME_IMAGE_WORDS = resumption.image_words,
    }
    class: Class {
        DISPLAY = display,
        DEPTH = depth,
        SUPERTYPE_HASH = supertype_hash,
        SUPERTYPE_MASK = supertype_mask,
        SUPERTYPES = supertypes + MetaSlice::<Supertype>::START_OFFSET,
        ELEMENT_TYPE = element_type,
        ELEMENT_SHIFT = element_shift,
        MIRROR = mirror,
        COMPONENT = component,
        VTABLE = display + Class::VTABLE_OFFSET - offset_of!(Class, display),
    }
    supertype: Supertype {
        CLASS = class,
        METHODS = methods,
    }
    method: Method {
        COMPILED_ENTRY = compiled_entry,
        INTERPRETED_ENTRY = interpreted_entry,
        PROFILE = profile,
        HOLDER = holder,
        REPLACEMENT = replacement,
        ARGUMENT_WIDTHS = argument_widths + MetaSlice::<u8>::START_OFFSET,
        ARGUMENT_COUNT = argument_widths + MetaSlice::<u8>::LEN_OFFSET,
        ARGUMENT_SLOTS = argument_slots,
        MAX_LOCALS = max_locals,
        MAX_STACK = max_stack,
        FLAGS = flags,
        TABLE_INDEX = table_index,
        NATIVE_BINDING = native_binding,
        RESULT = result,
    }
    profile: Profile {
        SITE_BASE = site_base,
        CODE = code,
        CALLS = calls,
        CALL_LIMIT = call_limit,
        BACK_EDGES = back_edges,
        BACK_EDGE_LIMIT = back_edge_limit,
    }
    site: Site {
        SEEN = head.seen,
        COUNT = head.count,
        LINK = head.link,
        WORDS = words,
        CLASS_COUNTS = class_counts,
        RECEIVER = receiver,
    }
}

pub mod object {
    use super::layout;

    pub const CLASS: i32 = layout::CLASS_OFFSET as i32;
    pub const MARK: i32 = layout::MARK_OFFSET as i32;
    pub const LENGTH: i32 = layout::ARRAY_LENGTH_OFFSET as i32;
    pub const ELEMENTS: i32 = layout::ARRAY_BASE_OFFSET as i32;
}
