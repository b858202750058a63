//! The application classes that a snapshot holds before the program has loaded or initialized them.
//!
//! Invariant: a preloaded class is marked as used before the program can observe it. Until then [`super::eviction`] may
//! remove it. Its stored statics count only if all that its initializer read is unchanged when the program initializes it.

pub(crate) mod pool_names;

use std::sync::atomic::{AtomicBool, Ordering};

use rjvm_classfile::BasicType;
use rustc_hash::FxHashSet;

use crate::classes::{all_classes, initialize};
use crate::gc::roots;
use crate::model::locks::{Mutex, Rank};
use crate::model::meta::{Meta, Root, permanent_arena};
use crate::model::usage::Preloaded;
use crate::model::{ClassId, ClassState, LoaderId, primitives};
use crate::{JResult, Obj, Thread};

pub use super::loaders::peek_loaded;
pub(super) use crate::model::usage::set_usage;
pub use crate::model::usage::{
    Dependency, Usage, has_usage, is_application_loader, is_link_pending, mark_linked, mark_used,
};

impl Dependency {
    /// The dependency on the current value at `offset` in the object that `holder` keeps.
    ///
    /// # Safety
    /// The object has a field or an element of type `ty` at `offset`.
    pub unsafe fn on_value(t: &Thread, holder: Meta<Root>, offset: u32, ty: BasicType) -> Dependency {
        let object = get_holder(t, holder);
        // SAFETY: the caller's promise.
        unsafe {
            if ty.is_reference() {
                let expected = object.read_reference(offset as usize).map(|it| roots::keep(permanent_arena(), it));
                return Dependency::Reference { holder, offset, expected };
            }
            Dependency::Primitive {
                holder,
                offset,
                ty,
                expected: primitives::load(object.address() + offset as usize, ty),
            }
        }
    }

    /// Repeats the load or the initialization, and returns whether the result is that of the build.
    fn check(self, t: &mut Thread) -> JResult<bool> {
        Ok(match self {
            Dependency::Loaded(class) | Dependency::Initialized(class) if has_usage(class, Usage::Evicted) => false,
            Dependency::Loaded(class) => {
                mark_used(class);
                true
            }
            Dependency::Initialized(class) => {
                mark_used(class);
                // The initializer meets the error again, where its own handlers can catch it.
                class.state() != ClassState::Erroneous && initialize(t, class).map(|()| true)?
            }
            Dependency::Primitive { holder, offset, ty, expected } => {
                // SAFETY: `on_value` has read the same address.
                expected == unsafe { primitives::load(get_holder(t, holder).address() + offset as usize, ty) }
            }
            Dependency::Reference { holder, offset, expected } => {
                // SAFETY: `on_value` has read the same address.
                let actual = unsafe { get_holder(t, holder).read_reference(offset as usize) };
                actual == expected.map(|root| get_holder(t, root))
            }
        })
    }
}

fn get_holder(t: &Thread, root: Meta<Root>) -> Obj<'_> {
    Root::get(&root, t).expect("a dependency's root is filled")
}

/// Gives each application class that has no record one with `usage`. The classes that are marked as used or linked get it too.
pub fn register_classes(t: &Thread, usage: Usage) {
    let mut classes = all_classes(t);
    classes.retain(|it| is_application_loader(it.loader()) && !it.is_array() && !it.is_hidden());
    classes.retain(|&it| it.preloaded.get().is_none() || has_usage(it, Usage::Used) || has_usage(it, Usage::Linked));
    let records = permanent_arena().alloc_zeroed::<Preloaded>(classes.len());
    for (class, record) in classes.into_iter().zip(records.links()) {
        class.preloaded.get_or_init(|| record);
        set_usage(class, usage);
    }
}

/// Makes an initialized and registered class linked again, but keeps its statics for its next initialization.
pub fn defer_initialization(class: ClassId, dependencies: &[Dependency]) {
    let (record, arena) = (class.preloaded.get().expect("the class is registered"), permanent_arena());
    record.dependencies.set(arena.alloc(arena.alloc_copy(dependencies)));
    class.set_state(ClassState::Linked);
}

/// Whether the statics of `class` hold the results of its initializer, although it is not initialized.
pub fn is_deferred(class: ClassId) -> bool {
    class.preloaded.get().is_some_and(|record| record.dependencies.get().is_some())
}

/// Returns whether `class`, which this thread is initializing, can keep its stored statics. If not, they are zero.
pub(crate) fn restore_statics(t: &mut Thread, class: ClassId) -> JResult<bool> {
    let Some(record) = class.preloaded.get() else { return Ok(false) };
    let Some(dependencies) = record.dependencies.get() else { return Ok(false) };
    record.dependencies.set(None);
    // In the order of the initializer's instructions, so that nothing is initialized which it would not reach.
    for dependency in dependencies.iter() {
        if !dependency.check(t)? {
            tracing::info!(target: "aot", "The initializer of {class} runs again: an input changed since the build");
            super::reset::clear_statics(t, class);
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether a query that loads nothing, such as the compiler's, may return `class`. It does not count as a use.
pub(crate) fn is_visible(class: ClassId) -> bool {
    let class = class.element_class();
    if is_assembling() {
        // The simulation of an initializer peeks in place of the interpreter.
        mark_used(class);
    }
    !has_usage(class, Usage::Unused)
}

/// Whether the entry at `index` in the constant pool of `holder` names an unused class for which `predicate` holds.
pub(crate) fn names_unused_class(holder: ClassId, index: u16, mut predicate: impl FnMut(ClassId) -> bool) -> bool {
    let loader = holder.loader();
    let mut is_match =
        |name: &[u8]| !name.starts_with(b"java/") && loader.find_preloaded(name).is_some_and(&mut predicate);
    holder.preloaded.get().is_some() && pool_names::any_in_entry(holder, index, &mut is_match)
}

static IS_ASSEMBLING: AtomicBool = AtomicBool::new(false);
static LOADABLE_NAMES: Mutex<Option<FxHashSet<Vec<u8>>>> = Mutex::new(Rank::Leaf, None);

/// Whether this process builds a snapshot. It then keeps no failed resolution: the program may define the missing class.
pub(crate) fn is_assembling() -> bool {
    IS_ASSEMBLING.load(Ordering::Relaxed)
}

/// Lets the application loader of a process that builds a snapshot load only the classes with these `names`, or any.
/// Returns the previous restriction.
pub fn restrict_loading(names: Option<FxHashSet<Vec<u8>>>) -> Option<FxHashSet<Vec<u8>>> {
    IS_ASSEMBLING.store(true, Ordering::Relaxed);
    std::mem::replace(&mut LOADABLE_NAMES.lock(), names)
}

pub(crate) fn may_load(loader: LoaderId, name: &[u8]) -> bool {
    let is_restricted = is_assembling() && is_application_loader(loader);
    !is_restricted || LOADABLE_NAMES.lock().as_ref().is_none_or(|names| names.contains(name))
}
