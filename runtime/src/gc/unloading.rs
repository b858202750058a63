//! Class unloading: during a full collection, the roots of an unloadable arena count only once the arena is reached.
//!
//! An arena is reached through an instance or a mirror of one of its classes, or through its class loader. An
//! interpreted frame stands for its method's mirror, and metadata that links into another such arena keeps one of
//! that arena's mirrors. Compiled code counts a mirror of each such arena that it names among its objects.
//!
//! A compilation in progress holds a mirror of each such arena that it has seen.
//!
//! Invariant: every link that does not keep its arena in one of these ways is cut by [`reclaim`], in the pause that
//! unloads the arena. So no running thread sees an unloaded class, and a reused address means nothing old.

use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering};

use rustc_hash::{FxHashMap, FxHashSet};

use super::binding::get_class_unloader;
use super::full::Effort;
use super::raw::{Raw, load};
use super::{collector, roots};
use crate::RawRef;
use crate::model::compilation_lock;
use crate::model::known::field;
use crate::model::meta::{self, Arena, Dead, Meta, globals};
use crate::model::thread::{StoppedThread, Thread};
use crate::model::{ClassKind, ClassTraits, LoaderId};

/// Unloadable metadata may grow by this much, or to twice its size, before it causes a collection.
const MIN_GROWTH: usize = 32 << 20;

static UNLOADINGS: AtomicU32 = AtomicU32::new(0);

/// A counter that changes whenever a link may have come to stand for another class, method or field. A cache whose keys
/// are links is good only while it stays the same.
pub fn unloadings() -> u32 {
    UNLOADINGS.load(Ordering::Relaxed)
}

static PINS: AtomicU32 = AtomicU32::new(0);
/// The size of the unloadable metadata after the last full collection that could unload.
static SURVIVING_METADATA: AtomicUsize = AtomicUsize::new(0);

/// No class is unloaded while one of these exists. It is for code that holds classes which nothing else may keep.
pub struct ClassPin(());

impl ClassPin {
    /// The thread token shows that no collection is under way.
    pub fn new(_: &Thread) -> ClassPin {
        PINS.fetch_add(1, Ordering::Relaxed);
        ClassPin(())
    }
}

impl Drop for ClassPin {
    fn drop(&mut self) {
        PINS.fetch_sub(1, Ordering::Relaxed);
    }
}

/// The arenas that marking has to reach, each with the objects that it holds and whether it was reached.
pub(super) struct Unreached(FxHashMap<Meta<Arena>, (Vec<RawRef>, AtomicBool)>);

impl Unreached {
    /// Sorts the roots of metadata. Those that count at once go to `pending`.
    pub fn new(pending: &mut Vec<RawRef>) -> Unreached {
        let mut unreached = FxHashMap::<_, (Vec<_>, _)>::default();
        let may_unload = PINS.load(Ordering::Relaxed) == 0;
        let mut add = |arena: Meta<Arena>, bits| {
            if may_unload && arena.is_unloadable() { &mut unreached.entry(arena).or_default().0 } else { &mut *pending }
                .push(bits)
        };
        roots::for_each_held(&mut add);
        Unreached(unreached)
    }

    /// Visits what the arenas that a live object keeps hold, if they were not reached before.
    #[inline(always)]
    pub fn reach_from(&self, object: Raw, mut visit: impl FnMut(RawRef)) {
        let class = object.class();
        let represents = class.kind == ClassKind::Mirror || class.traits.contains(ClassTraits::LOADER);
        if represents || class.arena.is_unloadable() {
            self.reach_arenas(object, &mut visit);
        }
    }

    fn reach_arenas(&self, object: Raw, visit: &mut dyn FnMut(RawRef)) {
        let class = object.class();
        let loader = class.traits.contains(ClassTraits::LOADER).then(|| {
            // SAFETY: the injected field holds zero or a link to the loader's metadata.
            unsafe { LoaderId::from_bits(load(object.word(field::CLASS_LOADER_DATA.offset()))) }
        });
        let mirrored = if class.kind == ClassKind::Mirror { object.mirrored() } else { None };
        let represented = mirrored.map(|class| class.arena).or(loader.flatten().map(|loader| loader.arena));
        for arena in [class.arena].into_iter().chain(represented).filter(|arena| arena.is_unloadable()) {
            if let Some((held, is_reached)) = self.0.get(&arena)
                && !is_reached.load(Ordering::Relaxed)
            {
                is_reached.store(true, Ordering::Relaxed);
                held.iter().filter(|&&bits| !bits.is_null()).for_each(|&bits| visit(bits));
            }
        }
    }

    /// Takes their roots from the arenas that marking did not reach, and gives those arenas.
    pub fn unload(self) -> Vec<Meta<Arena>> {
        let mut arenas = Vec::new();
        for (arena, (held, _)) in self.0.into_iter().filter(|(_, (_, is_reached))| !is_reached.load(Ordering::Relaxed))
        {
            log_classes(arena, &held);
            arenas.push(arena);
            arena.set_unloaded();
            globals().classes.unloaded_classes.fetch_add(arena.classes.load(Ordering::Relaxed), Ordering::Relaxed);
        }
        if !arenas.is_empty() {
            roots::purge_unloaded();
        }
        arenas
    }
}

/// Logs the classes of an arena that is being unloaded. Their mirrors are among `held`.
fn log_classes(arena: Meta<Arena>, held: &[RawRef]) {
    if tracing::enabled!(target: "class+unload", tracing::Level::INFO) {
        let objects = held.iter().filter(|&&bits| !bits.is_null()).map(|&bits| Raw::of(bits));
        let classes = objects.filter(|object| object.class().kind == ClassKind::Mirror).filter_map(Raw::mirrored);
        let mut logged = FxHashSet::default();
        for class in classes.filter(|class| class.arena == arena && !class.is_array() && logged.insert(class.id())) {
            tracing::info!(target: "class+unload", "unloading class {class} {:#018x}", class.id().bits());
        }
    }
}

/// Cuts the links into `arenas` and frees their memory. It ends the collection that unloaded them, for which `threads`
/// are stopped.
pub(super) fn reclaim(arenas: &[Meta<Arena>], threads: &[&StoppedThread]) {
    if PINS.load(Ordering::Relaxed) == 0 {
        meta::sweep_symbols(arenas);
    }
    if !arenas.is_empty() {
        let dead = Dead::of(arenas);
        let mut survivors = FxHashSet::default();
        roots::for_each_held(|_, bits| {
            let object = Raw::of(bits);
            survivors
                .extend((object.class().kind == ClassKind::Mirror).then(|| object.mirrored()).flatten().map(Meta::of));
        });
        roots::forget_promoted();
        get_class_unloader().cut_links(&dead, &Vec::from_iter(survivors), threads);
        meta::purge_tables(&dead);
        // SAFETY: nothing that keeps an arena reached these, and the other links were just cut.
        unsafe { dead.release() };
        UNLOADINGS.fetch_add(1, Ordering::Relaxed);
    }
    if PINS.load(Ordering::Relaxed) == 0 {
        SURVIVING_METADATA.store(meta::unloadable_size(), Ordering::Relaxed);
    }
}

/// Collects the whole heap if metadata has grown enough since the last unloading, or is exhausted. Returns false if it
/// is still exhausted after soft references were cleared.
pub(crate) fn ensure_metadata_room(t: &mut Thread) -> bool {
    let is_needed = || {
        let surviving = SURVIVING_METADATA.load(Ordering::Relaxed);
        meta::unloadable_size() > surviving + surviving.max(MIN_GROWTH) || meta::is_exhausted()
    };
    if !is_needed() {
        return true;
    }
    if !collector::is_possible(t) {
        return !meta::is_exhausted();
    }
    if !meta::is_exhausted() {
        return collect_for_metadata(t, is_needed);
    }
    compilation_lock::exclude_compilations(t, |t| collect_for_metadata(t, is_needed))
}

fn collect_for_metadata(t: &mut Thread, is_needed: impl Fn() -> bool) -> bool {
    // The result is read during the pause, because other threads may use the reclaimed space right after it.
    let has_room = collector::pause(t, is_needed, |pause| {
        let kept_soft = pause.full("Metadata GC Threshold", pause.effort(0));
        if kept_soft && meta::is_exhausted() {
            pause.full("Metadata GC Clear Soft References", Effort { soft_since: i64::MAX, thorough: true });
        }
        // If a pin prevented unloading, the next attempt waits for further growth.
        SURVIVING_METADATA.store(meta::unloadable_size(), Ordering::Relaxed);
        !meta::is_exhausted()
    });
    has_room.unwrap_or(true)
}
