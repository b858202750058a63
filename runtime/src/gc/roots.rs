//! The references that lie outside the heap, and the cells through which metadata refers to objects.
//!
//! Invariant: a cell is filled once, and is then listed once by its arena. While it holds a young object it is also
//! in a list that young collections visit instead.

use super::binding::get_root_source;
use super::spaces::is_young;
use crate::Thread;
use crate::model::Class;
use crate::model::handle::{GlobalHandle, WeakHandle};
use crate::model::locks::{Mutex, Rank};
use crate::model::meta::{Arena, Meta, MetaCell, Root, globals};
use crate::model::meta::{ArenaRoots, RootChunk};
use crate::model::object::Obj;
use crate::model::thread::StoppedThread;
use crate::{RawRef, RefSlot};

/// What an observing cell holds once it has seen several objects, or its one object has died.
pub const MANY: RawRef = RawRef::from_bits(1);

#[derive(Clone, Copy)]
enum Strength {
    Strong,
    Weak,
}

/// The cells that hold young objects, by strength. The lock also guards additions to the arenas' lists.
static YOUNG_CELLS: Mutex<[Vec<Meta<Root>>; 2]> = Mutex::new(Rank::YoungRoots, [Vec::new(), Vec::new()]);

impl ArenaRoots {
    fn for_each(&self, strength: Strength, visit: &mut impl FnMut(&RefSlot)) {
        for chunk in std::iter::successors(self.chunks[strength as usize].get(), |chunk| chunk.next) {
            chunk.cells.iter().map_while(MetaCell::get).for_each(|cell| visit(&cell.0));
        }
    }
}

fn arenas() -> impl Iterator<Item = Meta<Arena>> {
    std::iter::successors(globals().rooted_arenas.get(), |arena| arena.roots.next.get())
}

fn fill(arena: Meta<Arena>, cell: &Root, object: Obj<'_>, strength: Strength) -> bool {
    if !cell.0.set_if_null(object.into()) {
        return false;
    }
    let mut young = YOUNG_CELLS.lock();
    if is_young(object.into()) {
        young[strength as usize].push(Meta::of(cell));
    }
    if arena.roots.chunks.iter().all(|chunks| chunks.get().is_none()) {
        arena.roots.next.set(globals().rooted_arenas.get());
        globals().rooted_arenas.set(arena);
    }
    let chunks = &arena.roots.chunks[strength as usize];
    let free = chunks.get_ref().and_then(|chunk| chunk.cells.iter().find(|entry| entry.get().is_none())).map(Meta::of);
    let free = free.unwrap_or_else(|| {
        let chunk = arena.alloc_mutable(RootChunk { next: chunks.get(), ..RootChunk::default() }, 0);
        chunks.set(chunk);
        Meta::of(&chunk.cells[0])
    });
    free.set(Meta::of(cell));
    true
}

/// Fills an empty cell of `arena`, which then keeps `object` alive. False if the cell was already filled.
pub fn publish(arena: Meta<Arena>, cell: &Root, object: Obj<'_>) -> bool {
    fill(arena, cell, object, Strength::Strong)
}

/// Fills a cell of `arena` weakly, if it is empty. Anyone may later write [`MANY`] to it.
pub fn observe(arena: Meta<Arena>, cell: &Root, object: Obj<'_>) {
    fill(arena, cell, object, Strength::Weak);
}

/// Makes `arena` keep `object` alive, in a new cell.
pub fn keep(arena: Meta<Arena>, object: Obj<'_>) -> Meta<Root> {
    let cell = arena.alloc_mutable(Root::default(), 0);
    publish(arena, &cell, object);
    cell
}

/// Gives each object that an arena keeps alive, with that arena.
pub fn for_each_held(mut visit: impl FnMut(Meta<Arena>, RawRef)) {
    arenas().for_each(|arena| arena.roots.for_each(Strength::Strong, &mut |cell| visit(arena, cell.get())));
}

/// Visits each object that metadata keeps alive.
pub fn for_each_kept<'t>(t: &'t crate::Thread, mut visit: impl FnMut(Obj<'t>)) {
    // SAFETY: the collector keeps the cells current.
    for_each_held(|_, bits| unsafe { Obj::from_bits(t, bits.bits()) }.into_iter().for_each(&mut visit));
}

/// Takes the unloaded arenas off the list, and empties their cells, which the young lists then drop.
pub(super) fn purge_unloaded() {
    let mut link = &globals().rooted_arenas;
    while let Some(arena) = link.get_ref() {
        if arena.is_unloaded() {
            arena.roots.for_each(Strength::Strong, &mut |cell| cell.set(RawRef::NULL));
            arena.roots.for_each(Strength::Weak, &mut |cell| cell.set(MANY));
            link.set(arena.roots.next.get());
        } else {
            link = &arena.roots.next;
        }
    }
}

/// Which roots a collection needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    /// At least those that lead into the young generation.
    Young,
    All,
}

fn for_each_cell(scope: Scope, strength: Strength, mut visit: impl FnMut(&RefSlot)) {
    match scope {
        Scope::Young => YOUNG_CELLS.lock()[strength as usize].iter().for_each(|cell| visit(&cell.0)),
        Scope::All => arenas().for_each(|arena| arena.roots.for_each(strength, &mut visit)),
    }
}

/// Visits each root that keeps its object alive, once. Some may be null.
pub(super) fn for_each_strong(threads: &[&StoppedThread], scope: Scope, visit: &mut dyn FnMut(&RefSlot)) {
    for_each_of_running_code(threads, visit);
    for_each_cell(scope, Strength::Strong, &mut *visit);
    get_root_source().visit_code(scope == Scope::Young, visit);
}

/// Visits the strong roots that belong to no class.
pub(super) fn for_each_of_running_code(threads: &[&StoppedThread], visit: &mut dyn FnMut(&RefSlot)) {
    for thread in threads {
        thread.for_each_root(&mut *visit);
        get_root_source().visit_stack(thread, visit);
    }
    GlobalHandle::for_each(&mut *visit);
    visit(&super::references::PENDING);
}

/// Gives each weak root the reference that `survivor` makes of it, and clears it if there is none.
pub(super) fn update_weak(scope: Scope, mut survivor: impl FnMut(RawRef) -> Option<RawRef>) {
    WeakHandle::for_each(|slot| slot.set(survivor(slot.get()).unwrap_or_default()));
    for_each_cell(scope, Strength::Weak, |cell| {
        if cell.get() > MANY {
            cell.set(survivor(cell.get()).unwrap_or(MANY));
        }
    });
}

/// Takes the cells whose objects are no longer young off the young lists.
pub(super) fn forget_promoted() {
    YOUNG_CELLS.lock().iter_mut().for_each(|cells| cells.retain(|cell| is_young(cell.0.get())));
}

impl Class {
    /// Keeps the class loaded for as long as `arena` is.
    pub fn keep_with(&self, t: &Thread, arena: Meta<Arena>) {
        if self.arena != arena && self.arena.is_unloadable() {
            keep(arena, self.mirror(t));
        }
    }
}
