//! The metadata space: plain `#[repr(C)]` data at a fixed address.
//!
//! Invariant: nothing in it holds a host pointer or needs dropping, so the space can be written to a file and mapped
//! again as it is. Data stays valid as long as its arena, which lives as long as its class loader.

mod arena;
mod link;
mod purging;
mod recycling;
mod symbol;
mod table;

use std::io;

pub use arena::Arena;
pub use link::{Meta, MetaCell, MetaSlice, Zeroable};
pub(crate) use purging::purge_tables;
pub use purging::{MetadataTable, Purge};
pub use recycling::Dead;
pub(crate) use recycling::set_stored_size;
pub use symbol::{Lease, Symbol};
pub(crate) use symbol::{SymbolData, sweep_symbols};
pub use table::MetaTable;
pub(crate) use table::hash_of;

use crate::RefSlot;
use crate::model::known::KnownCache;
use crate::model::layout;
use crate::model::locks::{Mutex, Rank};
use crate::model::object::Obj;
use crate::model::registry::{Exposure, Registry};
use crate::model::thread::Thread;

/// The VM's tables, from which all other metadata is reached. All start out as zeroes.
#[repr(C)]
pub struct Globals {
    /// First, so that generated code finds it at a fixed address.
    pub known: KnownCache,
    space: arena::Space,
    /// Holds what is never unloaded.
    arena: Arena,
    symbols: MetaTable<symbol::SymbolData>,
    /// The first of the arenas whose cells hold objects.
    pub(crate) rooted_arenas: MetaCell<Arena>,
    pub(crate) classes: Registry,
    /// The interned strings that metadata keeps.
    pub(crate) literals: MetaTable<Root>,
    pub(crate) stable_exposures: MetaCell<Exposure>,
}

/// Maps the metadata space. Further calls do nothing.
pub fn initialize() -> io::Result<()> {
    static MAPPED: Mutex<bool> = Mutex::new(Rank::Leaf, false);
    let mut mapped = MAPPED.lock();
    if !*mapped {
        layout::reserve(layout::METADATA, libc::PROT_READ | libc::PROT_WRITE)?;
        // The space fills from its start, so a few huge pages save a thousand faults while the JDK boots.
        let arenas = layout::METADATA.start..layout::IMAGE.start;
        // SAFETY: the advice changes no contents, and a kernel without huge pages just declines it.
        unsafe { libc::madvise(arenas.start as *mut _, arenas.len(), libc::MADV_HUGEPAGE) };
        *mapped = true;
    }
    Ok(())
}

pub fn globals() -> &'static Globals {
    // SAFETY: `initialize` maps this address before the VM does anything else, and zeroes are a valid `Globals`.
    unsafe { &*(layout::METADATA.start as *const Globals) }
}

/// The part of the space that is in use.
pub(crate) fn used() -> std::ops::Range<usize> {
    layout::METADATA.start..globals().space.end()
}

/// How many bytes of the space belong to unloadable arenas.
pub(crate) fn unloadable_size() -> usize {
    globals().space.unloadable_size()
}

/// Whether the space is nearly full, or its use exceeds `MaxMetaspaceSize`.
pub(crate) fn is_exhausted() -> bool {
    globals().space.is_exhausted()
}

/// The arena of symbols and of the boot loader.
pub fn permanent_arena() -> Meta<Arena> {
    Meta::of(&globals().arena)
}

/// A reference to an object from metadata. `gc::roots` fills it, and from then on the collector keeps it current.
#[repr(transparent)]
#[derive(Default)]
pub struct Root(pub(crate) RefSlot);

// SAFETY: zero is the null reference.
unsafe impl Zeroable for Root {}

impl Root {
    pub fn get<'t>(&self, t: &'t Thread) -> Option<Obj<'t>> {
        // SAFETY: a root holds null or a reference that the collector keeps current.
        unsafe { self.0.get_object(t) }
    }

    pub fn is_set(&self) -> bool {
        !self.0.get_acquire().is_null()
    }
}

const CELLS_PER_CHUNK: usize = 15;

#[repr(C)]
#[derive(Default)]
pub(crate) struct RootChunk {
    pub(crate) next: Option<Meta<RootChunk>>,
    pub(crate) cells: [MetaCell<Root>; CELLS_PER_CHUNK],
}

/// The filled cells of an arena.
#[repr(C)]
#[derive(Default)]
pub struct ArenaRoots {
    /// By strength.
    pub(crate) chunks: [MetaCell<RootChunk>; 2],
    /// The next arena that has filled cells.
    pub(crate) next: MetaCell<Arena>,
}
