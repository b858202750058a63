//! Core reflection: the objects that stand for members, arrays, and a class's constant pool.

pub mod array;
pub mod constant_pool;
pub mod invoke;
pub mod members;

use rjvm_classfile::AttributeKind;
use rjvm_runtime::classes::reflected_pool;
use rjvm_runtime::model::Attributes;
use rjvm_runtime::{ClassId, Handle, JResult, Known, Thread};

/// Makes a `Class[]`.
pub fn class_array(t: &mut Thread, classes: &[ClassId]) -> JResult<Handle> {
    let element = Known::Class.load(t)?;
    t.collect_array(element, classes, |_, &class| Ok(class))
}

/// Annotations in the class file of `source`, as a `byte[]` that Java code parses.
fn annotation_bytes(t: &mut Thread, source: ClassId, kind: AttributeKind, body: &[u8]) -> JResult<Handle> {
    t.new_byte_array(&reflected_pool::annotations(source, kind, body))
}

/// Like [`annotation_bytes`], for one of the attributes of `source` or of one of its members.
pub fn annotations(t: &mut Thread, source: ClassId, of: Attributes, kind: AttributeKind) -> JResult<Option<Handle>> {
    of.get(kind).map(|body| annotation_bytes(t, source, kind, body)).transpose()
}

/// The generic signature among the attributes of `holder` or of one of its members.
pub fn signature(t: &mut Thread, holder: ClassId, attributes: Attributes) -> JResult<Option<Handle>> {
    let text = attributes.index(AttributeKind::Signature).map(|index| holder.constants().utf8(index));
    text.map(|text| t.new_string_mutf8(text)).transpose()
}
