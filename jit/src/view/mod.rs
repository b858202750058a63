//! One compilation's view of the VM: the answers to the optimizer's questions.
//!
//! Invariant: the compiling thread is in the safe state except inside [`in_runtime`], so it delays no collection. Whatever
//! reads the heap, a loader's table, a type profile or a list of subtypes runs there, because classes are unloaded
//! meanwhile. A link that such a query returns is passed to [`keep_loaded`] before the query ends. A class that gets an id
//! stays loaded until the compilation ends. The view names objects by [`ConstId`], and each field that it folds is read
//! once, unless a rollback discards that read.

mod benefits;
mod calls;
mod classes;
mod constants;
mod dependencies;
mod program;
mod speculation;

use std::cell::RefCell;
use std::sync::{Arc, LazyLock};

use rjvm_optimizer::builder::Budgets;
use rjvm_optimizer::builder::program::SpecializationBenefit;
use rjvm_optimizer::ir::{self, ConstId};
use rjvm_runtime::execution::code::specializations::{self, SpecializedMethod};
use rjvm_runtime::execution::dependencies::Assumption;
use rjvm_runtime::execution::tiering::{Task, backoff};
use rjvm_runtime::execution::{constant_fields, threads};
use rjvm_runtime::model::Method;
use rjvm_runtime::model::meta::{Arena, Meta};
use rjvm_runtime::{ClassId, GlobalHandle, MethodId, Thread};
use rustc_hash::FxHashMap;

use constants::Constants;
pub use constants::declared_field;

pub static BUDGETS: LazyLock<Budgets> =
    LazyLock::new(|| Budgets::from_flags(|name| rjvm_options::get().get_numeric_flag(name)));

thread_local! {
    /// A mirror from each unloadable arena of which this thread's compilation was given an id.
    static KEPT_MIRRORS: RefCell<FxHashMap<Meta<Arena>, GlobalHandle>> = RefCell::default();
}

pub struct View {
    constants: RefCell<Constants>,
    assumptions: RefCell<Vec<Assumption>>,
    benefits: RefCell<FxHashMap<ClassId, SpecializationBenefit>>,
    /// The specializations that the code may call, and the one that it is.
    specializations: RefCell<Vec<Arc<SpecializedMethod>>>,
    fixed_arguments: Vec<(usize, ConstId)>,
    /// The ordinary method that specializations made here descend from.
    root_method: MethodId,
    is_lower_tier: bool,
    folds_call_sites: bool,
    is_specialization_enabled: bool,
    records_decisions: bool,
}

/// What code that was compiled against a view needs when it is installed.
pub struct CompileDependencies {
    /// The object of each [`ConstId`].
    pub objects: Vec<GlobalHandle>,
    /// One from each unloadable arena whose classes or methods the code may name.
    pub mirrors: Vec<GlobalHandle>,
    pub assumptions: Vec<Assumption>,
    pub specializations: Vec<Arc<SpecializedMethod>>,
}

impl View {
    /// Runs a compilation in the safe state. The caller keeps the class of `task` loaded.
    /// `None` if the task is a specialization whose arguments have died, or for which there is no room.
    pub fn with<R>(
        t: &mut Thread,
        task: Task,
        is_lower_tier: bool,
        compile: impl FnOnce(&View) -> R,
    ) -> Option<(R, CompileDependencies)> {
        let (mut constants, mut fixed_arguments) = (Constants::default(), Vec::new());
        let specialization = match task.specialization {
            Some(_) => Some(specializations::find_compilable(task)?),
            None => None,
        };
        if let Some(specialization) = &specialization {
            fixed_arguments.extend(
                specialization.get_arguments(t)?.into_iter().map(|(at, object)| (at, constants.intern(t, object))),
            );
        }
        let view = View {
            constants: constants.into(),
            assumptions: RefCell::default(),
            benefits: RefCell::default(),
            root_method: specialization.as_ref().map_or(task.method, |specialization| specialization.root_method),
            specializations: Vec::from_iter(specialization).into(),
            fixed_arguments,
            is_lower_tier,
            folds_call_sites: !(is_lower_tier && backoff::is_unstable(task.method)),
            is_specialization_enabled: rjvm_options::get().fold_constant_fields && !is_lower_tier,
            records_decisions: !is_lower_tier
                && (rjvm_options::get().print_inlining || constant_fields::events::FOLD_DECISION.is_enabled()),
        };
        // SAFETY: a view touches handles only in `in_runtime`.
        let result = unsafe { t.blocking_unchecked(|| compile(&view)) };
        let objects = view.constants.into_inner().objects.into_iter().map(|object| object.handle).collect();
        let mirrors = KEPT_MIRRORS.take().into_values().collect();
        Some((
            result,
            CompileDependencies {
                objects,
                mirrors,
                assumptions: view.assumptions.into_inner(),
                specializations: view.specializations.into_inner(),
            },
        ))
    }

    /// Reads the heap. Calls do not nest.
    fn in_heap<R>(&self, read: impl FnOnce(&Thread, &mut Constants) -> R) -> R {
        in_runtime(|t| read(t, &mut self.constants.borrow_mut()))
    }

    fn get_method(&self, id: ir::MethodId) -> &Method {
        // SAFETY: a method that has an id stays loaded until the view ends.
        unsafe { method(id).get_unbounded() }
    }

    fn class_of_constant(&self, object: ConstId) -> ClassId {
        self.constants.borrow().objects[object.0 as usize].class
    }
}

pub fn class(id: ir::ClassId) -> ClassId {
    // SAFETY: the optimizer makes up no ids: each came from `class_id`, which keeps the class loaded.
    unsafe { Meta::from_bits(id.0) }.expect("a class's id is not zero")
}

pub fn method(id: ir::MethodId) -> MethodId {
    // SAFETY: the optimizer makes up no ids: each came from `method_id`, which keeps the holder loaded.
    unsafe { Meta::from_bits(id.0) }.expect("a method's id is not zero")
}

/// Runs `query` on a compiler thread, with no collection in between. Calls may nest.
fn in_runtime<R>(query: impl FnOnce(&Thread) -> R) -> R {
    // SAFETY: a compiler thread never detaches, and `query` runs outside the safe state.
    let thread = unsafe { threads::current() }.expect("a compiler thread is attached");
    // SAFETY: the data is the current thread's, and each branch is taken in the state that it requires. The thread's
    // other tokens are borrowed by the enclosing calls.
    unsafe { if thread.is_safe() { thread.in_runtime(|t| query(t)) } else { query(&Thread::from_data(thread)) } }
}

/// Unless this is called inside [`in_runtime`], `class` must be reachable from one that is kept already.
fn keep_loaded(class: ClassId) {
    if class.arena.is_unloadable() && !KEPT_MIRRORS.with_borrow(|kept| kept.contains_key(&class.arena)) {
        in_runtime(|t| {
            KEPT_MIRRORS.with_borrow_mut(|kept| kept.insert(class.arena, GlobalHandle::new(class.mirror(t))))
        });
    }
}

pub fn class_id(class: ClassId) -> ir::ClassId {
    keep_loaded(class);
    ir::ClassId(class.bits())
}

pub fn method_id(method: MethodId) -> ir::MethodId {
    keep_loaded(method.holder);
    ir::MethodId(method.bits())
}
