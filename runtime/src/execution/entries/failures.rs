//! The entries that throw what a failed instruction throws, in HotSpot's words.

use super::{Link, LoadedClass};
use crate::classes;
use crate::execution::monitors;
use crate::model::Method;
use crate::model::handle::Handle;
use crate::model::known::Known;
use crate::model::thread::{JResult, Thread};

pub(super) fn throw(t: &mut Thread, exception: Option<Handle>) -> JResult<()> {
    match exception {
        Some(exception) => Err(t.throw_object(&exception)),
        None => null_pointer(t),
    }
}

pub(super) fn pending(t: &mut Thread) -> JResult<()> {
    t.check_exception()?;
    unreachable!("no exception is pending")
}

pub(super) fn null_pointer(t: &mut Thread) -> JResult<()> {
    Err(t.throw_plain(Known::NullPointerException))
}

pub(super) fn index_out_of_bounds(t: &mut Thread, array: Handle, index: i32) -> JResult<()> {
    let length = array.get(t).length();
    Err(t.throw_out_of_bounds(index, length))
}

pub(super) fn class_cast(t: &mut Thread, object: Handle, LoadedClass { class, .. }: LoadedClass) -> JResult<()> {
    let message = classes::class_cast_message(object.get(t).class(), class);
    Err(t.throw(Known::ClassCastException, message))
}

pub(super) fn array_store(t: &mut Thread, value: Handle) -> JResult<()> {
    let class = value.get(t).class();
    Err(t.throw(Known::ArrayStoreException, class))
}

pub(super) fn division_by_zero(t: &mut Thread) -> JResult<()> {
    Err(t.throw(Known::ArithmeticException, "/ by zero"))
}

pub(super) fn negative_array_size(t: &mut Thread, length: i32) -> JResult<()> {
    Err(t.throw(Known::NegativeArraySizeException, length))
}

pub(super) fn incompatible_receiver(
    t: &mut Thread,
    receiver: Handle,
    LoadedClass { class: interface, .. }: LoadedClass,
) -> JResult<()> {
    let message = format!("Class {} does not implement the requested interface {interface}", receiver.get(t).class());
    Err(t.throw(Known::IncompatibleClassChangeError, message))
}

pub(super) fn illegal_receiver(
    t: &mut Thread,
    receiver: Handle,
    LoadedClass { class: interface, .. }: LoadedClass,
) -> JResult<()> {
    let class = receiver.get(t).class();
    let message = format!("Receiver class {class} must be the current class or a subtype of interface {interface}");
    Err(t.throw(Known::IllegalAccessError, message))
}

pub(super) fn unselectable(t: &mut Thread, Link(method): Link<Method>, receiver: Handle) -> JResult<()> {
    let class = receiver.get(t).class();
    Err(classes::selection_error(t, method, class))
}

pub(super) fn stack_overflow(t: &mut Thread) -> JResult<()> {
    Err(t.throw_stack_overflow())
}

pub(super) fn not_owner(t: &mut Thread) -> JResult<()> {
    Err(monitors::throw_not_owner(t))
}

pub(super) fn fault(t: &mut Thread) -> JResult<()> {
    Err(t.throw_fault())
}

pub(super) fn unstructured_locking(t: &mut Thread) -> JResult<()> {
    Err(t.throw_plain(Known::IllegalMonitorStateException))
}
