//! Constant objects, and the values that are read from them.

use rjvm_classfile::BasicType;
use rjvm_optimizer::ir::{self, ConstId, Constant};
use rjvm_runtime::execution::constant_fields::{self, Refusal};
use rjvm_runtime::model::FieldTraits;
use rjvm_runtime::model::object::Primitive;
use rjvm_runtime::{ClassId, FieldId, GlobalHandle, Known, Obj, Thread, gc};
use rustc_hash::FxHashMap;

use super::dependencies::AnswerCache;
use super::{View, class};

pub struct Object {
    pub handle: GlobalHandle,
    pub class: ClassId,
    pub mirrored: Option<ClassId>,
    /// Zero unless it is an array.
    pub length: i32,
    /// Whether it is the array in which a collection keeps its contents.
    pub is_table: bool,
}

#[derive(Default)]
pub struct Constants {
    pub objects: Vec<Object>,
    /// The objects by their references, as they were after this many collections.
    by_address: (FxHashMap<u32, ConstId>, u64),
    mirrors: FxHashMap<ClassId, ConstId>,
    refusals: FxHashMap<(ConstId, u32), Refusal>,
    pub answers: AnswerCache,
}

impl Constants {
    pub fn intern(&mut self, t: &Thread, object: Obj<'_>) -> ConstId {
        let (ids, collections) = &mut self.by_address;
        if std::mem::replace(collections, gc::collections()) != *collections {
            *ids = self.objects.iter().zip(0..).map(|(known, id)| (known.handle.get(t).bits(), ConstId(id))).collect();
        }
        *ids.entry(object.bits()).or_insert_with(|| {
            let (class, handle, mirrored) = (object.class(), GlobalHandle::new(object), object.mirrored());
            let length = if class.is_array() { object.length() as i32 } else { 0 };
            self.objects.push(Object { handle, class, mirrored, length, is_table: false });
            ConstId(self.objects.len() as u32 - 1)
        })
    }

    pub fn get<'t>(&self, t: &'t Thread, object: ConstId) -> Obj<'t> {
        self.objects[object.0 as usize].handle.get(t)
    }

    /// The constant for a reference. `is_stable` says that it was read from something `@Stable`.
    pub fn reference(&mut self, t: &Thread, object: Option<Obj<'_>>, is_stable: bool) -> Constant {
        let Some(object) = object else { return Constant::Null };
        let id = self.intern(t, object);
        if is_stable && object.class().is_array() {
            self.answers.insert_stable_array(id);
        }
        Constant::Object(id)
    }

    /// The present value of an element, if the object is an array that has it.
    pub fn element(&mut self, t: &Thread, id: ConstId, index: i32) -> Option<Constant> {
        let Object { class, length, .. } = self.objects[id.0 as usize];
        let (array, index) = (self.get(t, id), (0..length).contains(&index).then_some(index as usize)?);
        let bits = match (class.element_type, class.element_shift) {
            (BasicType::Reference, _) => {
                // `@Stable` reaches as many dimensions as its field declares.
                let holds_arrays = class.component.is_some_and(|component| component.is_array());
                let is_stable = holds_arrays && self.answers.is_stable_array(id);
                return Some(self.reference(t, array.element(index), is_stable));
            }
            (_, 0) => read_element::<u8>(array, index).into(),
            (_, 1) => read_element::<u16>(array, index).into(),
            (_, 2) => read_element::<u32>(array, index).into(),
            _ => read_element::<u64>(array, index),
        };
        Some(primitive(class.element_type, bits))
    }
}

/// Reads an element of a primitive array that Java code may write concurrently.
pub fn read_element<T: Primitive>(array: Obj<'_>, index: usize) -> T {
    let elements = array.elements_ptr::<T>();
    assert!(index < elements.len(), "index {index} is out of bounds for length {}", elements.len());
    // SAFETY: `index` is in bounds, no collection runs while `array` is borrowed, and any bits are a valid `T`.
    unsafe { elements.cast::<T>().add(index).read_volatile() }
}

/// The constant for a primitive value, of which only its type's bits count.
pub fn primitive(ty: BasicType, bits: u64) -> Constant {
    match ty {
        BasicType::Boolean | BasicType::Byte => Constant::I32((bits as i8).into()),
        BasicType::Short => Constant::I32((bits as i16).into()),
        BasicType::Char => Constant::I32((bits as u16).into()),
        BasicType::Long => Constant::I64(bits.cast_signed()),
        BasicType::Float => Constant::F32(bits as u32),
        BasicType::Double => Constant::F64(bits),
        _ => Constant::I32(bits as i32),
    }
}

impl View {
    pub(super) fn mirror_constant(&self, class: ClassId) -> ConstId {
        if let Some(&mirror) = self.constants.borrow().mirrors.get(&class) {
            return mirror;
        }
        self.in_heap(|t, constants| {
            let mirror = constants.intern(t, class.mirror(t));
            *constants.mirrors.entry(class).or_insert(mirror)
        })
    }

    /// The declaration of a field, if the object has it. In dead code it may not.
    pub fn declaration(&self, object: ConstId, field: ir::Field) -> Option<FieldId> {
        let declared = declared_field(field, self.mirrored(object))?;
        (declared.is_static() || self.class_of_constant(object).is_subtype_of(declared.holder)).then_some(declared)
    }

    pub fn mirrored(&self, object: ConstId) -> Option<ClassId> {
        self.constants.borrow().objects[object.0 as usize].mirrored
    }

    /// Why a field that was asked for is not folded.
    pub fn refusal(&self, object: ConstId, field: ir::Field) -> Option<Refusal> {
        self.constants.borrow().refusals.get(&(object, field.offset)).copied()
    }

    pub(super) fn folded_field(&self, object: ConstId, field: ir::Field) -> Option<Constant> {
        if let Some(known) = self.constants.borrow().answers.get_field(object, field.offset) {
            return known;
        }
        let declared = self.declaration(object, field)?;
        let is_stable = declared.traits.contains(FieldTraits::STABLE);
        let value = (declared.is_final() || is_stable).then(|| self.fold(object, declared)).flatten();
        self.constants.borrow_mut().answers.insert_field(object, field.offset, value);
        value
    }

    fn fold(&self, object: ConstId, field: FieldId) -> Option<Constant> {
        if !self.folds_call_sites && rjvm_runtime::field::CALL_SITE_TARGET.is(field) {
            return None;
        }
        self.in_heap(|t, constants| match constant_fields::fold(t, constants.get(t, object), field) {
            Ok(folded) => {
                self.assumptions.borrow_mut().extend(folded.assumption);
                if !field.ty.is_reference() {
                    return Some(primitive(field.ty, folded.bits));
                }
                let is_stable = folded.is_trusted && field.descriptor.starts_with(b"[");
                // SAFETY: the bits were just read from a reference field.
                Some(constants.reference(t, unsafe { Obj::from_bits(t, folded.bits as u32) }, is_stable))
            }
            Err(refusal) => {
                constants.refusals.insert((object, field.offset), refusal);
                None
            }
        })
    }

    pub(super) fn fold_boxes(&self, cache: ConstId) -> bool {
        self.in_heap(|t, constants| {
            let (boxes, is_stable) = (constants.get(t, cache), constants.answers.is_stable_array(cache));
            let assume = |assumption| self.assumptions.borrow_mut().push(assumption);
            constants.answers.get_or_insert_box_cache(cache, || {
                is_stable && constant_fields::fold_shared_boxes(boxes).map(assume).is_some()
            })
        })
    }

    pub(super) fn stable_element(&self, array: ConstId, index: i32) -> Option<Constant> {
        if !self.constants.borrow().answers.is_stable_array(array) {
            return None;
        }
        let element = self.in_heap(|t, constants| constants.element(t, array, index));
        element.filter(|&element| element != Constant::zero(element.ty()))
    }
}

/// The declaration of a field of an instance, or of the mirror of `mirrored`.
pub fn declared_field(field: ir::Field, mirrored: Option<ClassId>) -> Option<FieldId> {
    let holder = class(field.holder?);
    // `Class` has both kinds of field in its own mirror, at different offsets.
    let fits = |declared: FieldId| {
        if declared.is_static() {
            mirrored == Some(holder)
        } else {
            mirrored.is_none() || Known::Class.includes(holder)
        }
    };
    holder.fields.links().find(|&declared| declared.offset == field.offset && fits(declared))
}

pub fn instance_fields(class: ClassId) -> impl Iterator<Item = FieldId> {
    class.ancestry().flat_map(|holder| holder.fields.links()).filter(|field| !field.is_static())
}
