//! The hooks at which objects become larval or adult, and the VM's side of the Java API.

use rjvm_runtime::classes::method_handles::constructed_class;
use rjvm_runtime::execution::{constant_fields, frames};
use rjvm_runtime::{ClassId, Handle, JResult, Known, Obj, Thread, field};

use crate::builtin::natives;
use crate::misc::unsafe_classes::{allocate, allocate_larva};

natives! {
    "java/io/ObjectInputStream" { "freeze" => finish_graph }
    "java/lang/invoke/DirectMethodHandle" { "allocateInstance" => allocate_for_handle }
    "rjvm/Vm" {
        "allocate" => allocate_larva,
        "isLarval" => |t: &mut Thread, object: Handle| Ok(object.get(t).is_larval()),
        "promote" => promote,
        "promoteAll" => promote_all,
        "declareMutable" => declare_mutable,
    }
}

/// A constructor's handle runs that constructor next. For serialization it is a superclass's, which leaves a larva.
fn allocate_for_handle(t: &mut Thread, handle: Handle) -> JResult<Handle> {
    let (class, runs_own_constructor): (ClassId, _) = constructed_class(handle.get(t)).expect("a constructor's handle");
    if runs_own_constructor { allocate(t, class) } else { allocate_larva(t, class) }
}

/// Promotes what a stream has read since it last finished a graph. Its table of handles lists those objects in order.
fn finish_graph(t: &mut Thread, stream: Handle) -> JResult<()> {
    let stream = stream.get(t);
    let Some(table) = stream.get_ref(field::OBJECT_INPUT_HANDLES) else { return Ok(()) };
    let Some(entries) = table.get_ref(field::HANDLE_TABLE_ENTRIES) else { return Ok(()) };
    let size = (table.get(field::HANDLE_TABLE_SIZE) as usize).min(entries.length());
    let last = |count: usize| count.checked_sub(1).and_then(|index| entries.element(index));
    // A stream that was reset has refilled its table from the start.
    let promoted = table.get(field::HANDLE_TABLE_PROMOTED) as usize;
    let last_hash = |count| last(count).map_or(0, |object| rjvm_runtime::gc::identity_hash(t, object));
    let is_continued = promoted <= size && last_hash(promoted) == table.get(field::HANDLE_TABLE_LAST_PROMOTED);
    let unseen = if is_continued { promoted } else { 0 }..size;
    let read = unseen.filter_map(|index| entries.element(index));
    // The table has a plain `Object` in place of each that was read unshared.
    if read.clone().any(|object| object.class().superclass.is_none()) {
        promote_unshared(t, read.clone().collect());
    }
    read.for_each(|object| object.promote());
    table.set(field::HANDLE_TABLE_PROMOTED, size as i32);
    table.set(field::HANDLE_TABLE_LAST_PROMOTED, last_hash(size));
    Ok(())
}

/// Promotes the serializable larvae that are reached, through no adult but an array, from `read` or from the frame of
/// the stream's method, which holds the graph's root.
fn promote_unshared<'t>(t: &'t Thread, mut read: Vec<Obj<'t>>) {
    if let Some(caller) = frames::walk(t).nth(1) {
        // SAFETY: a frame's references are current.
        caller.for_each_reference(&mut |reference| read.extend(unsafe { reference.get_object(t) }));
    }
    let is_unfinished = |object: Obj<'_>| object.is_larval() && Known::Serializable.includes(object.class());
    constant_fields::promote_reached(read, |object| object.class().is_array() || is_unfinished(object));
}

fn promote(t: &mut Thread, object: Handle) -> JResult<()> {
    object.get(t).promote();
    Ok(())
}

fn promote_all(t: &mut Thread, root: Handle) -> JResult<()> {
    root.get(t).promote_all();
    Ok(())
}

fn declare_mutable(t: &mut Thread, reflected: Handle) -> JResult<()> {
    let field = crate::reflect::members::field_of(reflected.get(t));
    constant_fields::declare_mutable(t, field);
    Ok(())
}
