//! Undoes what build-time initializers do to the collections that the JDK's static fields reach.
//!
//! Invariant: code reaches such a collection by reading a static field. So a copy of the field's object graph, taken at the
//! first read that application code causes, holds the state that a run without the snapshot would start with.

use std::collections::hash_map::Entry;

use rjvm_classfile::BasicType;
use rjvm_runtime::classes::boxing;
use rjvm_runtime::model::layout::{ARRAY_BASE_OFFSET, REFERENCE_SIZE};
use rjvm_runtime::model::{ClassKind, primitives};
use rjvm_runtime::{ClassId, FieldId, GlobalHandle, Known, Obj, Thread};
use rustc_hash::{FxHashMap, FxHashSet};

use super::is_linker;
use crate::snapshot::storable::{self, Walk};
use crate::snapshot::{initialization, process_state};

const COLLECTION_TYPES: [&str; 3] =
    ["java/util/Collection", "java/util/Map", "java/util/concurrent/atomic/AtomicReference"];

/// The code on whose behalf a static field is read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Accessor {
    /// The initializer of this class of the application, or a feature.
    Application(Option<ClassId>),
    /// The initializer of this class of the JDK, or loading and linking.
    Jdk(Option<ClassId>),
}

fn is_collection(class: ClassId) -> bool {
    let is_match = |supertype: ClassId| COLLECTION_TYPES.iter().any(|&name| supertype.name == name);
    class.kind == ClassKind::ReferenceArray || class.ancestry().chain(class.all_interfaces()).any(is_match)
}

/// Whether the instances of `class` are neither copied nor followed: they are immutable, or not the JDK's data.
fn is_opaque(class: ClassId) -> bool {
    if class.is_array() {
        return class.kind != ClassKind::ReferenceArray;
    }
    [Known::String, Known::Class, Known::ClassLoader, Known::Module, Known::Reference]
        .iter()
        .any(|it| it.includes(class))
        || !class.loader().privileged
        || is_linker(class)
        || class.name == "java/lang/ref/ReferenceQueue"
        || storable::refusal(class).is_some()
}

/// The value of a field or of an array element.
enum SlotValue {
    Primitive(BasicType, u64),
    Reference(Option<GlobalHandle>),
}

struct ObjectCopy {
    object: GlobalHandle,
    /// Whether the object is a collection, or was reached through one.
    is_in_collection: bool,
    /// By offset. An opaque object has none.
    slots: Vec<(usize, SlotValue)>,
}

fn list_slots(object: Obj<'_>) -> Vec<(usize, BasicType)> {
    if object.class().is_array() {
        let offsets = (0..object.length() as u32).map(|index| ARRAY_BASE_OFFSET + index * REFERENCE_SIZE);
        return offsets.map(|offset| (offset as usize, BasicType::Reference)).collect();
    }
    let fields = object.class().ancestry().flat_map(|class| class.fields.links()).filter(|field| !field.is_static());
    fields.map(|field| (field.offset as usize, field.ty)).collect()
}

impl ObjectCopy {
    /// Whether a collection has changed since the copy, or a field has been given another collection.
    fn has_collection_changed(&self, t: &Thread) -> bool {
        let object = self.object.get(t);
        // SAFETY: `list_slots` returned each offset and type for this object.
        self.slots.iter().any(|(offset, value)| unsafe {
            match value {
                SlotValue::Primitive(ty, bits) => {
                    self.is_in_collection && primitives::load(object.address() + offset, *ty) != *bits
                }
                SlotValue::Reference(old) => {
                    let current = object.read_reference(*offset);
                    current != old.as_ref().map(|old| old.get(t))
                        && (self.is_in_collection || current.is_some_and(|it| is_collection(it.class())))
                }
            }
        })
    }

    fn restore(&self, t: &Thread) {
        let object = self.object.get(t);
        for (offset, value) in &self.slots {
            // SAFETY: the slot held the value before, and nothing is compiled in this process.
            unsafe {
                match value {
                    SlotValue::Primitive(ty, bits) => primitives::store(object.address() + offset, *ty, *bits),
                    SlotValue::Reference(old) => object.write_reference(*offset, old.as_ref().map(|old| old.get(t))),
                }
            }
        }
    }
}

/// The objects that one object reaches. That one is the first.
struct GraphCopy(Vec<ObjectCopy>);

impl GraphCopy {
    fn capture(root: Obj<'_>) -> GraphCopy {
        let (mut copies, mut pending, mut visited) = (Vec::new(), vec![(root, false)], FxHashSet::default());
        let mut class_facts = FxHashMap::default();
        while let Some((object, has_collection_parent)) = pending.pop() {
            if !visited.insert(object.address()) {
                continue;
            }
            let class = object.class();
            let (is_opaque, is_collection) =
                *class_facts.entry(class).or_insert_with(|| (is_opaque(class), is_collection(class)));
            let is_in_collection = has_collection_parent || is_collection;
            let slots = if is_opaque { Vec::new() } else { list_slots(object) };
            // SAFETY: the object has a slot of type `ty` at `offset`.
            let copy_slot = |(offset, ty): (usize, BasicType)| unsafe {
                if !ty.is_reference() {
                    return (offset, SlotValue::Primitive(ty, primitives::load(object.address() + offset, ty)));
                }
                let value = object.read_reference(offset);
                pending.extend(value.map(|value| (value, is_in_collection)));
                (offset, SlotValue::Reference(value.map(GlobalHandle::new)))
            };
            let slots = slots.into_iter().map(copy_slot).collect();
            copies.push(ObjectCopy { object: GlobalHandle::new(object), is_in_collection, slots });
        }
        GraphCopy(copies)
    }

    fn capture_again(&self, t: &Thread) -> GraphCopy {
        GraphCopy::capture(self.0[0].object.get(t))
    }

    fn list_objects<'t>(&self, t: &'t Thread) -> impl Iterator<Item = Obj<'t>> {
        self.0.iter().map(move |copy| copy.object.get(t))
    }

    /// Whether the collector may remove entries at any time, which makes the graph a cache.
    fn has_weak_entries(&self, t: &Thread) -> bool {
        self.0.iter().any(|copy| copy.is_in_collection && Known::Reference.includes(copy.object.get(t).class()))
    }
}

struct TrackedField {
    /// The order of the first reads. Of two copies of an object, the earlier is restored last.
    sequence_number: usize,
    initial: GraphCopy,
    /// The graph after the last change that is attributed to a writer.
    latest: Option<GraphCopy>,
    /// Whether further reads must be observed, to attribute changes.
    is_observed: bool,
    last_accessor: Accessor,
    writers: Vec<Accessor>,
}

impl TrackedField {
    fn attribute_changes(&mut self, t: &Thread) {
        if self.latest.as_ref().unwrap_or(&self.initial).0.iter().any(|copy| copy.has_collection_changed(t)) {
            self.writers.push(self.last_accessor);
            self.latest = Some(self.initial.capture_again(t));
        }
    }

    /// The objects that the graph has gained. `None` if it is a cache with weak entries.
    fn list_added_objects<'t>(&self, t: &'t Thread) -> Option<Vec<Obj<'t>>> {
        let latest = self.latest.as_ref().unwrap_or(&self.initial);
        let initial: FxHashSet<_> = self.initial.list_objects(t).map(Obj::address).collect();
        let added = latest.list_objects(t).filter(|object| !initial.contains(&object.address()));
        (!self.initial.has_weak_entries(t) && !latest.has_weak_entries(t)).then(|| added.collect())
    }
}

/// The static fields that application code has caused a read of.
#[derive(Default)]
pub(super) struct CollectionTracker(FxHashMap<FieldId, TrackedField>);

/// The result of [`CollectionTracker::undo_changes`].
#[derive(Default)]
pub(super) struct UndoResult {
    /// The JDK's classes whose initializers changed a restored collection too, and so must run again.
    pub invalidated_classes: Vec<ClassId>,
    /// A diagnostic for each change that fails the build.
    pub violations: Vec<String>,
}

impl CollectionTracker {
    pub fn contains(&self, field: FieldId) -> bool {
        self.0.contains_key(&field)
    }

    /// Records a read of the JDK's static `field`. Returns whether its next read must be observed too.
    pub fn record_read(&mut self, t: &Thread, field: FieldId, find_accessor: impl FnOnce() -> Accessor) -> bool {
        let holder = field.holder;
        // The tables of the linkers and the class loaders must agree with the stored classes.
        let is_excluded = |root: &Obj<'_>| {
            is_linker(holder)
                || holder.name.starts_with(b"jdk/internal/loader/")
                || is_opaque(root.class())
                || process_state::is_renewed(field)
        };
        let sequence_number = self.0.len();
        let tracked = match self.0.entry(field) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let Some(root) = holder.mirror(t).reference_in(field).filter(|root| !is_excluded(root)) else {
                    return false;
                };
                let last_accessor @ Accessor::Application(_) = find_accessor() else { return true };
                let initial = GraphCopy::capture(root);
                let is_observed = initial.0.iter().any(|copy| copy.is_in_collection) && !initial.has_weak_entries(t);
                entry.insert(TrackedField {
                    sequence_number,
                    initial,
                    latest: None,
                    is_observed,
                    last_accessor,
                    writers: Vec::new(),
                });
                return is_observed;
            }
        };
        if let Some(accessor) = tracked.is_observed.then(find_accessor).filter(|&it| it != tracked.last_accessor) {
            tracked.attribute_changes(t);
            tracked.last_accessor = accessor;
        }
        tracked.is_observed
    }

    /// Restores the collections that application code has changed, except those of the classes that are reset anyway.
    ///
    /// A cache stays as it is if its entries are weak, or if it has interned an object that the `application` stores.
    pub fn undo_changes(mut self, t: &Thread, application: &Walk, is_reset: impl Fn(ClassId) -> bool) -> UndoResult {
        self.0.retain(|field, _| field.holder.is_initialized() && !is_reset(field.holder));
        self.0.values_mut().for_each(|tracked| tracked.attribute_changes(t));
        let mut result = UndoResult::default();
        let (mut changed_classes, mut cache_objects) = (FxHashSet::default(), FxHashSet::default());
        for (&field, tracked) in &self.0 {
            let added = tracked.list_added_objects(t);
            let registered =
                added.iter().flatten().find(|it| !it.class().is_array() && !it.class().loader().privileged);
            let is_interned = |&object: &Obj<'_>| has_identity(object) && application.contains(object);
            if registered.is_none() && added.as_ref().is_none_or(|added| added.iter().any(is_interned)) {
                cache_objects.extend(tracked.initial.list_objects(t).map(Obj::address));
                continue;
            }
            for &writer in &tracked.writers {
                let Accessor::Application(class) = writer else { continue };
                changed_classes.insert(field.holder);
                // A stored initializer does not run again, so the program would lose its registration.
                if let Some((class, object)) =
                    class.filter(|&it| initialization::has_initialized_statics(it)).zip(registered)
                {
                    result.violations.push(format!(
                        "The initializer of {class} registers an instance of {} in {field}, which is state of the process.\n  \
                         To register it in each run: --initialize-at-run-time={class}\n",
                        object.class()
                    ));
                }
            }
        }
        // The other fields of a class, such as a flag or a second index, must agree with its collection.
        let mut restored: Vec<_> = self.0.iter().filter(|(field, _)| changed_classes.contains(&field.holder)).collect();
        restored.retain(|(_, tracked)| !cache_objects.contains(&tracked.initial.0[0].object.get(t).address()));
        restored.sort_by_key(|(_, tracked)| std::cmp::Reverse(tracked.sequence_number));
        for (field, tracked) in restored {
            tracing::debug!(target: "aot", "The objects that {field} reaches are restored");
            let copies = tracked.initial.0.iter().filter(|copy| !cache_objects.contains(&copy.object.get(t).address()));
            copies.for_each(|copy| copy.restore(t));
            result.invalidated_classes.extend(tracked.writers.iter().filter_map(|&writer| match writer {
                Accessor::Jdk(class) => class,
                Accessor::Application(_) => None,
            }));
        }
        result.violations.sort();
        result.violations.dedup();
        result
    }
}

/// Whether a program can tell `object` from the one that the JDK would return without a cache.
fn has_identity(object: Obj<'_>) -> bool {
    let class = object.class();
    let is_enum = class.ancestry().any(|it| it.name == "java/lang/Enum");
    !is_enum && !Known::String.includes(class) && object.mirrored().is_none() && boxing::unbox(object).is_none()
}
