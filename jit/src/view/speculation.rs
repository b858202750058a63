//! The objects and values that code may be specialized for, behind guards or in specialized methods.
//!
//! Invariant: nothing here takes an assumption. An answer is what the heap or a profile holds right now.

use rjvm_classfile::BasicType;
use rjvm_optimizer::builder::jdk_names::{self, NameSet};
use rjvm_optimizer::builder::program::{LoadContext, SpecializationBenefit, SpecializationQueries};
use rjvm_optimizer::ir::{self, ConstId, Constant};
use rjvm_optimizer::vm::Vm;
use rjvm_runtime::execution::code::specializations;
use rjvm_runtime::execution::tiering::{samples, store_sites};
use rjvm_runtime::model::primitives;
use rjvm_runtime::{FieldId, Obj, Thread, field};

use super::benefits::{
    estimate_benefit, estimate_unspecialized_benefit, is_container, is_enum, is_mutable_collection, is_pattern,
    is_root, is_sampled_root,
};
use super::constants::{Constants, Object, instance_fields, primitive};
use super::{BUDGETS, View, class, method};

/// Returns the present value of `field`, and panics if `object` does not have it.
fn read_field(t: &Thread, constants: &mut Constants, object: Obj<'_>, field: FieldId) -> Constant {
    if field.ty.is_reference() {
        let is_weak = field::REFERENCE_REFERENT.is(field);
        return constants.reference(
            t,
            if is_weak { object.get_referent(t) } else { object.reference_in(field) },
            false,
        );
    }
    assert!(object.has_field(field), "{} has no field {field}", object.class());
    // SAFETY: the object has this field, as asserted.
    primitive(field.ty, unsafe { primitives::load(object.address() + field.offset as usize, field.ty) })
}

/// Whether a collection has been changed more often than filling it takes.
fn is_frequently_modified(t: &Thread, constants: &mut Constants, collection: Obj<'_>) -> bool {
    let mut read_int = |names: NameSet| {
        let field = instance_fields(collection.class())
            .find(|it| names.contains(it.name.bytes()) && it.ty == BasicType::Int)?;
        let Constant::I32(value) = read_field(t, constants, collection, field) else { return None };
        Some(i64::from(value))
    };
    read_int(jdk_names::MODIFICATION_COUNT)
        .zip(read_int(jdk_names::COLLECTION_SIZE))
        .is_some_and(|(changes, size)| changes > 2 * size + 2)
}

/// The objects that an array or an instance refers to.
fn find_referents(object: Obj<'_>) -> Vec<Obj<'_>> {
    match object.class() {
        class if !class.is_array() => instance_fields(class).filter_map(|field| object.reference_in(field)).collect(),
        class if class.element_type.is_reference() => {
            (0..object.length()).filter_map(|at| object.element(at)).collect()
        }
        _ => Vec::new(),
    }
}

impl View {
    /// Whether a container holds nodes of a graph, rather than data: their classes differ, or they lead to others.
    fn holds_graph_nodes(&self, container: ConstId) -> bool {
        let contents = self.find_contents(container).unwrap_or_default();
        let is_node = |&object: &ConstId| self.get_benefit(object) == SpecializationBenefit::Graph;
        let affects_dispatch = |&object: &ConstId| {
            self.class_of_constant(object) != self.class_of_constant(contents[0]) || self.refers_to_graph_node(object)
        };
        contents.iter().all(is_node) && contents.iter().any(affects_dispatch)
    }

    fn is_worth_a_guard(&self, constant: Constant) -> bool {
        match constant {
            Constant::Object(object) => {
                let is_table = self.class_of_constant(object).is_array()
                    && self.array_length(object) <= BUDGETS.max_speculated_array_length;
                is_table || self.get_benefit(object) > SpecializationBenefit::Plain
            }
            _ => true,
        }
    }
}

impl SpecializationQueries for View {
    fn is_specialization_enabled(&self) -> bool {
        self.is_specialization_enabled
    }

    fn get_benefit(&self, object: ConstId) -> SpecializationBenefit {
        let class = self.class_of_constant(object);
        let estimate = if self.is_specialization_enabled { estimate_benefit } else { estimate_unspecialized_benefit };
        *self.benefits.borrow_mut().entry(class).or_insert_with(|| estimate(class))
    }

    fn likely_element(&self, array: ConstId, index: i32) -> Option<Constant> {
        let Object { length, is_table, .. } = self.constants.borrow().objects[array.0 as usize];
        if !self.is_specialization_enabled || length > BUDGETS.max_speculated_array_length {
            return None;
        }
        self.in_heap(|t, constants| constants.element(t, array, index)).filter(|&element| match element {
            // The empty slot that ends a search in a hash table.
            Constant::Null => is_table || self.constants.borrow().answers.is_stable_array(array),
            Constant::Object(object) if jdk_names::STRING.contains(self.class_of_constant(object).name.bytes()) => true,
            _ => is_table || self.is_worth_a_guard(element),
        })
    }

    fn likely_field(&self, object: ConstId, field: ir::Field, context: LoadContext) -> Option<Constant> {
        let declared =
            self.is_specialization_enabled.then(|| self.declaration(object, field))?.filter(|it| !it.is_final())?;
        if is_mutable_collection(declared.holder) && !declared.is_static() {
            return self.in_heap(|t, constants| {
                let collection = constants.get(t, object);
                (context == LoadContext::KnownArguments && !is_frequently_modified(t, constants, collection))
                    .then_some(())?;
                let value = read_field(t, constants, collection, declared);
                if let Constant::Object(table) = value {
                    constants.objects[table.0 as usize].is_table = declared.descriptor.starts_with(b"[");
                }
                Some(value)
            });
        }
        let is_pattern = is_pattern(declared.holder);
        let is_profitable = is_pattern || declared.ty.is_reference() || context == LoadContext::Decision;
        if !is_profitable || !is_pattern && !store_sites::is_rarely_written(declared) {
            return None;
        }
        let value = self.in_heap(|t, constants| read_field(t, constants, constants.get(t, object), declared));
        match value {
            // A buffer is replaced when it is full, and knowing it decides nothing.
            Constant::Object(object) if self.get_benefit(object) == SpecializationBenefit::Plain => {
                let class = self.class_of_constant(object);
                (class.is_array() && (is_pattern || !class.element_class().is_boot())).then_some(value)
            }
            Constant::Null if declared.is_static() => None,
            _ => Some(value),
        }
    }

    fn likely_receiver(&self, id: ir::MethodId, bci: u32) -> Option<ConstId> {
        let profile = method(id)
            .profile
            .get()
            .filter(|it| self.is_specialization_enabled && it.count(bci) >= BUDGETS.min_receiver_profile_count)?;
        self.in_heap(|t, constants| {
            let receiver = profile.sole_receiver(t, bci).filter(|receiver| is_root(receiver.class()))?;
            Some(constants.intern(t, receiver))
        })
    }

    fn likely_locals(&self, id: ir::MethodId) -> Vec<(usize, ConstId)> {
        if !self.is_specialization_enabled || method(id).holder.is_boot() {
            return Vec::new();
        }
        let mut roots: Vec<_> = self.in_heap(|t, constants| {
            let is_likely = |object: Obj<'_>| is_sampled_root(object.class()) || is_container(object.class());
            let roots = samples::sole_objects(t, method(id)).into_iter().filter(|&(_, object)| is_likely(object));
            roots.map(|(local, object)| (local, constants.intern(t, object))).collect()
        });
        roots.retain(|&(_, root)| {
            self.get_benefit(root) == SpecializationBenefit::Graph || self.holds_graph_nodes(root)
        });
        roots
    }

    fn find_contents(&self, container: ConstId) -> Option<Vec<ConstId>> {
        is_container(self.class_of_constant(container)).then_some(())?;
        self.in_heap(|t, constants| {
            let (mut containers, mut contents) = (vec![constants.get(t, container)], Vec::new());
            for next in 0.. {
                let Some(&container) = containers.get(next) else { break };
                (!container.class().is_array() || container.length() <= BUDGETS.max_speculated_array_length as usize)
                    .then_some(())?;
                for object in find_referents(container) {
                    let list = match object.class() {
                        class if is_container(class) => &mut containers,
                        class if estimate_benefit(class) > SpecializationBenefit::Plain => &mut contents,
                        _ => continue,
                    };
                    list.extend((!list.contains(&object)).then_some(object));
                    (containers.len() <= BUDGETS.max_searched_containers
                        && contents.len() <= BUDGETS.max_searched_objects)
                        .then_some(())?;
                }
            }
            Some(contents.into_iter().map(|object| constants.intern(t, object)).collect())
        })
    }

    fn enum_constants(&self, id: ir::ClassId) -> Option<Vec<ConstId>> {
        let class = Some(class(id)).filter(|&class| is_enum(class) && class.is_initialized())?;
        let own = format!("L{};", class.name);
        let fields = class.fields.links().filter(|it| it.is_static() && it.is_final() && it.descriptor == own.as_str());
        self.in_heap(|t, constants| {
            let objects = fields.filter_map(|field| class.mirror(t).reference_in(field));
            let mut all = Vec::new();
            for id in objects.take(BUDGETS.max_searched_objects).map(|object| constants.intern(t, object)) {
                all.extend((!all.contains(&id)).then_some(id));
            }
            Some(all)
        })
    }

    fn read_final_field(&self, object: ConstId, field: ir::Field) -> Option<Constant> {
        let declared = self.declaration(object, field).filter(|declared| declared.is_final())?;
        Some(self.in_heap(|t, constants| read_field(t, constants, constants.get(t, object), declared)))
    }

    fn refers_to_graph_node(&self, object: ConstId) -> bool {
        self.in_heap(|t, constants| {
            let object = constants.get(t, object);
            let is_link = |&field: &FieldId| field.is_final() && field.ty.is_reference();
            let mut values = instance_fields(object.class()).filter(is_link).filter_map(|it| object.reference_in(it));
            values.any(|value| match value.class() {
                class if class.is_array() => estimate_benefit(class.element_class()) > SpecializationBenefit::Plain,
                class => estimate_benefit(class) == SpecializationBenefit::Graph && !is_enum(class),
            })
        })
    }

    fn request_specialization(&self, id: ir::MethodId, arguments: &[(usize, ConstId)]) -> Option<u32> {
        let specialization = self.in_heap(|t, constants| {
            let arguments: Vec<_> = arguments.iter().map(|&(position, it)| (position, constants.get(t, it))).collect();
            specializations::find_or_add(t, method(id), &arguments, self.root_method)
        })?;
        let call_stub = specialization.call_stub.bits();
        self.specializations.borrow_mut().push(specialization);
        Some(call_stub)
    }

    fn fixed_arguments(&self) -> &[(usize, ConstId)] {
        &self.fixed_arguments
    }
}
