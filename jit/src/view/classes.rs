//! Facts about classes and their fields.

use rjvm_optimizer::builder::kind_of;
use rjvm_optimizer::builder::program::FieldInfo;
use rjvm_optimizer::ir::{self, ConstId, Constant, Reason};
use rjvm_optimizer::vm::{ClassInfo, Elements, Vm};
use rjvm_options::CpuFeatures;
use rjvm_runtime::model::{ClassKind, ClassTraits, FieldTraits};
use rjvm_runtime::{ClassId, FieldId, classes, field};

use super::{View, class, class_id, in_runtime, keep_loaded, method};
use crate::{disabled_intrinsics, leaves};

impl Vm for View {
    fn class_info(&self, id: ir::ClassId) -> ClassInfo {
        let class = class(id);
        let elements = match class.kind {
            ClassKind::PrimitiveArray => Some(Elements::Primitive(kind_of(class.element_type))),
            ClassKind::ReferenceArray => class.component.map(|component| Elements::Instances(class_id(component))),
            _ => None,
        };
        let element = class.element_class();
        ClassInfo {
            is_interface: class.is_interface(),
            is_final: element.is_primitive() || element.flags.is_final(),
            is_special: elements.is_none() && !is_ordinary_instance_class(class),
            elements,
        }
    }

    fn is_subtype(&self, id: ir::ClassId, of: ir::ClassId) -> bool {
        class(id).is_subtype_of(class(of))
    }

    fn mirror(&self, id: ir::ClassId) -> ConstId {
        self.mirror_constant(class(id))
    }

    fn class_of(&self, object: ConstId) -> ir::ClassId {
        class_id(self.class_of_constant(object))
    }

    fn array_length(&self, array: ConstId) -> i32 {
        self.constants.borrow().objects[array.0 as usize].length
    }

    fn fold_field(&self, object: ConstId, field: ir::Field) -> Option<Constant> {
        self.folded_field(object, field)
    }

    fn fold_element(&self, array: ConstId, index: i32) -> Option<Constant> {
        self.stable_element(array, index)
    }

    fn has_deoptimized(&self, id: ir::MethodId, bci: u32, reason: Reason) -> bool {
        method(id).profile.get().is_some_and(|profile| profile.has_trapped(bci, reason as u8))
    }

    fn supports_vector_loops(&self) -> bool {
        CpuFeatures::enabled().contains(CpuFeatures::AVX2)
    }

    fn supports_leaf(&self, leaf: ir::Leaf) -> bool {
        CpuFeatures::enabled().contains(leaves::get_required_features(leaf))
    }

    fn is_intrinsic_disabled(&self, id: ir::MethodId) -> bool {
        disabled_intrinsics::contains(method(id))
    }

    fn class_name(&self, id: ir::ClassId) -> String {
        class(id).to_string()
    }

    fn method_name(&self, id: ir::MethodId) -> String {
        method(id).to_string()
    }
}

/// Whether an instance is nothing but its fields, to the collector and to finalization.
pub fn is_ordinary_instance_class(class: ClassId) -> bool {
    class.kind == ClassKind::Instance && !class.traits.contains(ClassTraits::FINALIZABLE)
}

pub fn declared_class(context: ClassId, descriptor: &[u8]) -> Option<ClassId> {
    let name = rjvm_classfile::descriptor::class_name(descriptor).unwrap_or(descriptor);
    in_runtime(|_| classes::preloaded::peek_loaded(context.loader(), name).inspect(|&class| keep_loaded(class)))
}

pub fn ir_field(field: FieldId) -> ir::Field {
    ir::Field { offset: field.offset, kind: kind_of(field.ty), holder: Some(class_id(field.holder)) }
}

pub fn field_info(field: FieldId) -> FieldInfo {
    let class = field.ty.is_reference().then(|| declared_class(field.holder, &field.descriptor)).flatten();
    let is_weak = field::REFERENCE_REFERENT.is(field);
    FieldInfo {
        field: ir_field(field),
        ty: field.ty,
        class: class.map(class_id),
        is_final: field.is_final(),
        is_stable: field.traits.contains(FieldTraits::STABLE),
        is_ordered: field.is_volatile() || is_weak,
        is_weak,
        is_volatile: field.is_volatile(),
    }
}
