//! A class's place among its supertypes: the display and the table that subtype checks read, and the lists of subtypes.

use std::sync::atomic::{AtomicU8, AtomicU32};

use rjvm_classfile::{AccessFlags, BasicType, Version};

use super::boot::registry;
use crate::model::locks::{Mutex, Rank};
use crate::model::meta::{Arena, Meta, MetaCell, MetaSlice, Symbol};
use crate::model::{Class, ClassId, ClassKind, ClassList, ClassTraits, DISPLAY_DEPTH, Package, Supertype};

/// The depth of a class that is found in tables of supertypes, not in displays.
pub(super) const OUTSIDE_DISPLAY: u32 = DISPLAY_DEPTH as u32;

/// A class with no members and no supertypes, for its maker to fill in.
pub(super) fn blank(name: Symbol, arena: Meta<Arena>, package: Meta<Package>) -> Class {
    Class {
        display: Default::default(),
        depth: OUTSIDE_DISPLAY,
        supertype_hash: (name.table_hash() >> 8) * size_of::<Supertype>() as u32,
        supertype_mask: 0,
        supertypes: MetaSlice::EMPTY,
        instance_size: 0,
        slot_map: Default::default(),
        kind: ClassKind::Instance,
        state: AtomicU8::new(0),
        element_type: BasicType::Void,
        element_shift: 0,
        traits: ClassTraits::empty(),
        flags: AccessFlags::empty(),
        references: MetaSlice::EMPTY,
        mirror: Default::default(),
        mirror_size: registry().mirror_base.load(std::sync::atomic::Ordering::Relaxed),
        static_references: Default::default(),
        component: None,
        array_class: MetaCell::default(),
        superclass: None,
        interfaces: MetaSlice::EMPTY,
        name,
        arena,
        fields: MetaSlice::EMPTY,
        methods: MetaSlice::EMPTY,
        vtable_length: 0,
        initializing_thread: AtomicU32::new(0),
        final_maps: Default::default(),
        package,
        pool: Default::default(),
        attributes: Default::default(),
        version: Version { major: Version::LATEST_MAJOR, minor: 0 },
        fields_end: 0,
        subtypes: MetaCell::default(),
        nest_host: MetaCell::default(),
        initialization_error: Default::default(),
        history: MetaCell::default(),
        revised: None,
        borrowed_constants: MetaCell::default(),
        preloaded: MetaCell::default(),
    }
}

/// Every supertype of a class, itself included.
pub(super) fn supertypes(class: ClassId) -> impl Iterator<Item = ClassId> {
    let display = (0..DISPLAY_DEPTH).filter_map(move |depth| class.display[depth].get());
    display.chain(class.supertypes.links().filter_map(|slot| slot.class))
}

/// A class that has its address, and that only its maker can reach yet.
pub(super) struct Unpublished(ClassId);

impl Unpublished {
    /// Places `class` in its arena, as a subtype of `direct` and of all their supertypes.
    pub fn new(class: Class, direct: impl Iterator<Item = ClassId>) -> Self {
        let (arena, vtable_size) = (class.arena, class.vtable_length as usize * size_of::<ClassId>());
        let mut unpublished = Unpublished(arena.alloc_mutable(class, vtable_size));
        let id = unpublished.id();
        let mut others = Vec::with_capacity(16);
        for supertype in direct.flat_map(supertypes).chain([id]) {
            match id.display.get(supertype.depth as usize) {
                Some(cell) => cell.set(supertype),
                None => others.push(supertype),
            }
        }
        others.sort_unstable_by_key(|supertype| supertype.bits());
        others.dedup();
        let (mask, slots) = hash_table(&others);
        let slots = arena.alloc_slice(slots.into_iter().map(|class| Supertype { class, methods: MetaCell::default() }));
        unpublished.edit(|class| (class.supertype_mask, class.supertypes) = (mask, slots));
        unpublished
    }

    pub fn id(&self) -> ClassId {
        self.0
    }

    /// Changes the class. `change` must not follow a link back to it.
    pub fn edit(&mut self, change: impl FnOnce(&mut Class)) {
        // SAFETY: no other thread has a link to the class, and its maker holds no reference across this call.
        change(unsafe { &mut *(self.0.bits() as usize as *mut Class) })
    }
}

/// The mask and the slots of a table that is at most half full, and that ends with an empty slot.
fn hash_table(classes: &[ClassId]) -> (u32, Vec<Option<ClassId>>) {
    let (size, slot_size) = ((2 * classes.len()).next_power_of_two(), size_of::<Supertype>());
    let mut slots = vec![None; size + classes.len()];
    for &class in classes {
        let start = class.supertype_hash as usize / slot_size % size;
        *slots[start..].iter_mut().find(|slot| slot.is_none()).expect("each class has a spare slot") = Some(class);
    }
    let used = slots.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
    slots.resize(size.max(used + 1), None);
    (((size - 1) * slot_size) as u32, slots)
}

/// Adds a class to the subtypes of its direct supertypes.
pub(super) fn add_to_supertypes(class: ClassId) {
    static ADDING: Mutex<()> = Mutex::new(Rank::ClassTables, ());
    let _adding = ADDING.lock();
    for supertype in class.superclass.iter().chain(class.interfaces.iter()) {
        let cell = ClassList { class, next: MetaCell::new(supertype.subtypes.get()) };
        supertype.subtypes.set(class.arena.alloc_mutable(cell, 0));
    }
}
