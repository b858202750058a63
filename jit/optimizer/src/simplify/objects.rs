//! What the VM and the stamps know about objects and classes.

use super::{Context, operand_of};
use crate::ir::{Access, ClassId, Constant, Node, Op, RefStamp, Value};
use crate::vm::{Elements, Vm};

/// What is known about a reference, with the class of a constant.
pub(super) fn reference(cx: &dyn Context, value: Value) -> RefStamp {
    match cx.graph().as_object(value) {
        Some(object) => RefStamp::exactly(cx.vm().class_of(object)),
        None => cx.stamp(value).reference(),
    }
}

/// The constant that a load gives.
pub(super) fn evaluate(cx: &dyn Context, node: &Node) -> Option<Constant> {
    let (graph, vm) = (cx.graph(), cx.vm());
    let first = *node.args.first()?;
    match node.op {
        Op::LoadClass => {
            let stamp = reference(cx, first);
            stamp.class.filter(|&class| stamp.exact || vm.class_info(class).is_final).map(Constant::Class)
        }
        Op::ElementClass => match vm.class_info(graph.as_class(first)?).elements? {
            Elements::Instances(element) => Some(Constant::Class(element)),
            Elements::Primitive(_) => None,
        },
        Op::ClassMirror => Some(Constant::Object(vm.mirror(graph.as_class(first)?))),
        Op::ArrayLength => Some(Constant::I32(vm.array_length(graph.as_object(first)?))),
        Op::LoadField(field, access) if !access.contains(Access::ORDERED) => {
            vm.fold_field(graph.as_object(first)?, field)
        }
        Op::LoadElement(_) => {
            let (array, index) = (graph.as_object(first)?, graph.as_integer(node.args[1])? as i32);
            (0..vm.array_length(array)).contains(&index).then(|| vm.fold_element(array, index))?
        }
        _ => None,
    }
}

/// Whether no object is an instance of both classes.
fn are_disjoint(vm: &dyn Vm, a: ClassId, b: ClassId) -> bool {
    let (of_a, of_b) = (vm.class_info(a), vm.class_info(b));
    let may_share_subtypes = !of_a.is_final
        && !of_b.is_final
        && (of_a.is_interface || of_b.is_interface || of_a.elements.is_some() && of_b.elements.is_some());
    !may_share_subtypes && !vm.is_subtype(a, b) && !vm.is_subtype(b, a)
}

/// Whether two references that are not the same value are certain to differ.
pub fn are_distinct(cx: &dyn Context, a: Value, b: Value) -> bool {
    let graph = cx.graph();
    let is_new = |value: Value| matches!(graph[value].op, Op::New { .. } | Op::NewArray(_));
    let is_old = |value: Value| graph.as_constant(value).is_some() || graph[graph.entry].params.contains(&value);
    if is_new(a) && (is_new(b) || is_old(b)) || is_new(b) && is_old(a) {
        return true;
    }
    let (of_a, of_b) = (reference(cx, a), reference(cx, b));
    match (graph.as_constant(a), graph.as_constant(b)) {
        (Some(_), Some(_)) => true,
        (Some(Constant::Null), _) => of_b.non_null,
        (_, Some(Constant::Null)) => of_a.non_null,
        _ => {
            (of_a.non_null || of_b.non_null)
                && of_a.class.zip(of_b.class).is_some_and(|(a, b)| are_disjoint(cx.vm(), a, b))
        }
    }
}

/// A class that is the value `class`, or a supertype of it.
fn upper_bound(cx: &dyn Context, class: Value) -> Option<ClassId> {
    reference(cx, operand_of(cx.graph(), class, Op::LoadClass)?).class
}

/// Whether the value `class` cannot be the constant `other`.
pub(super) fn is_other_class(cx: &dyn Context, class: Value, other: Value) -> bool {
    upper_bound(cx, class)
        .zip(cx.graph().as_class(other))
        .is_some_and(|(bound, other)| !cx.vm().is_subtype(other, bound))
}

/// Whether one class is a subtype of another, if that is known.
pub(super) fn is_subtype(cx: &dyn Context, class: Value, of: Value) -> Option<bool> {
    let (graph, vm) = (cx.graph(), cx.vm());
    let Some(of) = graph.as_class(of) else {
        // An element may be stored into the array that it came from.
        let array = operand_of(graph, operand_of(graph, of, Op::ElementClass)?, Op::LoadClass)?;
        let object = &graph[operand_of(graph, class, Op::LoadClass)?];
        return (matches!(object.op, Op::LoadElement(_)) && object.args[0] == array).then_some(true);
    };
    if let Some(class) = graph.as_class(class) {
        return Some(vm.is_subtype(class, of));
    }
    let bound = upper_bound(cx, class)?;
    if vm.is_subtype(bound, of) { Some(true) } else { are_disjoint(vm, bound, of).then_some(false) }
}
