//! What a simulated initializer has read from outside. A run validates these inputs before it uses the stored results.

use rjvm_classfile::BasicType;
use rjvm_runtime::classes::preloaded::{self, Dependency};
use rjvm_runtime::model::layout::ARRAY_BASE_OFFSET;
use rjvm_runtime::model::meta::permanent_arena;
use rjvm_runtime::{ClassId, FieldId, Handle, Obj, Thread, gc};
use rustc_hash::{FxHashMap, FxHashSet};

enum Input {
    Class(Dependency),
    /// The index of an object, and the offset and the type of a value in it.
    Value(usize, u32, BasicType),
}

/// In the order in which they were first read.
#[derive(Default)]
pub(super) struct Inputs {
    inputs: Vec<Input>,
    holders: Vec<Handle>,
    /// The index in `holders` by reference, after `collection_count` collections.
    holder_indices: FxHashMap<u32, usize>,
    collection_count: u64,
    seen_values: FxHashSet<(usize, u32)>,
    seen_classes: FxHashSet<(ClassId, bool)>,
}

impl Inputs {
    pub fn len(&self) -> usize {
        self.inputs.len()
    }

    /// Records that the initializer loads `class` and, if `is_initialized`, initializes it.
    pub fn add_class(&mut self, class: ClassId, is_initialized: bool) {
        let class = class.element_class();
        let is_preloaded = preloaded::is_application_loader(class.loader()) && !class.is_hidden();
        if is_preloaded && self.seen_classes.insert((class, is_initialized)) {
            self.inputs.push(Input::Class(if is_initialized {
                Dependency::Initialized(class)
            } else {
                Dependency::Loaded(class)
            }));
        }
    }

    pub fn add_field(&mut self, t: &Thread, holder: Obj<'_>, field: FieldId) {
        assert!(holder.has_field(field));
        self.add_value(t, holder, field.offset, field.ty);
    }

    /// Records the elements of `array` at those of `indices` that are in bounds.
    pub fn add_elements(&mut self, t: &Thread, array: Obj<'_>, indices: std::ops::Range<usize>) {
        let class = array.class();
        for index in indices.start..indices.end.min(array.length()) {
            self.add_value(t, array, ARRAY_BASE_OFFSET + ((index as u32) << class.element_shift), class.element_type);
        }
    }

    fn add_value(&mut self, t: &Thread, holder: Obj<'_>, offset: u32, ty: BasicType) {
        if std::mem::replace(&mut self.collection_count, gc::collections()) != self.collection_count {
            self.holder_indices = self.holders.iter().map(|holder| holder.get(t).bits()).zip(0..).collect();
        }
        let index = *self.holder_indices.entry(holder.bits()).or_insert_with(|| {
            self.holders.push(t.handle(holder));
            self.holders.len() - 1
        });
        if self.seen_values.insert((index, offset)) {
            self.inputs.push(Input::Value(index, offset, ty));
        }
    }

    /// The inputs with their current values, which a simulation cannot have changed.
    pub fn to_dependencies(&self, t: &Thread) -> Vec<Dependency> {
        let roots: Vec<_> = self.holders.iter().map(|it| gc::roots::keep(permanent_arena(), it.get(t))).collect();
        let to_dependency = |input: &Input| match *input {
            Input::Class(dependency) => dependency,
            // SAFETY: the offset and the type are those of a field or an element of that object.
            Input::Value(index, offset, ty) => unsafe { Dependency::on_value(t, roots[index], offset, ty) },
        };
        self.inputs.iter().map(to_dependency).collect()
    }
}
