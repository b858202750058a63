//! Decides which classes an application snapshot stores initialized, and initializes them.
//!
//! Invariant: a class is stored initialized only with its relevant supertypes, and only if the user asked for that, it is
//! annotated, its initializer is proven safe, or it belongs to the JDK and holds nothing of the process.

mod features;
mod requests;
mod trial;
mod watch;

use std::cell::RefCell;
use std::path::Path;

use rjvm_runtime::classes;
use rjvm_runtime::classes::preloaded::{self, Dependency, Usage};
use rjvm_runtime::classes::reset;
use rjvm_runtime::execution::stepping;
use rjvm_runtime::model::{ClassState, ClassTraits, meta};
use rjvm_runtime::{ClassId, JResult, MethodId, Thread, fatal, gc, snapshot};
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use watch::allocation_stack;

use super::{jdk_state, process_state, progress};

/// When a class is initialized, and why.
#[derive(Clone)]
enum Decision {
    BuildTime(String),
    RunTime(String),
}

thread_local! {
    /// By class and the serial number of its arena, because an unloaded class's id is used again.
    static DECISIONS: RefCell<FxHashMap<(ClassId, u32), Decision>> = RefCell::default();
    /// The inputs of each initializer that has been proven safe, until [`defer_proven_classes`] takes them.
    static DEPENDENCIES: RefCell<FxHashMap<ClassId, Vec<Dependency>>> = RefCell::default();
}

fn record_dependencies(class: ClassId, dependencies: Vec<Dependency>) {
    DEPENDENCIES.with_borrow_mut(|all| all.insert(class, dependencies));
}

/// Makes the first use of a proven class validate the inputs of its initializer, and of those of its supertypes.
fn defer_proven_classes(t: &Thread) {
    preloaded::register_classes(t, Usage::Unused);
    let all = DEPENDENCIES.take();
    let has_inputs = |class: ClassId| all.get(&class).is_some_and(|dependencies| !dependencies.is_empty());
    for (&class, dependencies) in all.iter().filter(|(class, _)| class.is_initialized() && !class.is_hidden()) {
        if has_inputs(class) || relevant_supertypes(class).any(has_inputs) {
            preloaded::defer_initialization(class, dependencies);
        }
        reset::clear_reflection_caches(t, class);
    }
    snapshot::unlink_uninitialized(t);
    snapshot::unlink_unused(t);
}

/// Whether the statics of `class` hold the results of its initializer.
pub(super) fn has_initialized_statics(class: ClassId) -> bool {
    class.is_initialized() || preloaded::is_deferred(class)
}

fn decision(class: ClassId) -> Option<Decision> {
    DECISIONS.with_borrow(|decisions| decisions.get(&(class, class.arena.serial)).cloned())
}

fn decide(class: ClassId, decision: Decision) {
    DECISIONS.with_borrow_mut(|decisions| decisions.insert((class, class.arena.serial), decision));
}

/// Whether the initializer of `class` has run, and the snapshot keeps its results.
pub(super) fn is_stored(class: ClassId) -> bool {
    let is_undone = !class.loader().privileged && matches!(decision(class), Some(Decision::RunTime(_)));
    has_initialized_statics(class)
        && !is_undone
        && !process_state::is_per_process(class)
        && !jdk_state::is_tainted(class)
}

/// The classes that are initialized before `class` is (JVMS 5.5, step 7).
fn relevant_supertypes(class: ClassId) -> impl Iterator<Item = ClassId> {
    let interfaces =
        class.all_interfaces().filter(|interface| interface.traits.contains(ClassTraits::DECLARES_DEFAULTS));
    class.ancestry().skip(1).chain(interfaces).filter(move |_| !class.is_interface())
}

/// Initializes the classes that are to be stored so. `trained` has those of the training run, each with whether that
/// run initialized it. Gives the methods to call at each start.
pub(super) fn initialize(t: &mut Thread, trained: &[(ClassId, bool)]) -> JResult<Vec<MethodId>> {
    let _pin = gc::ClassPin::new(t);
    // What the user asks for may need any class.
    let loadable_names = preloaded::restrict_loading(None);
    let requested = requests::collect(t, trained)?.unwrap_or_else(|conflict| fatal(conflict));
    preloaded::restrict_loading(loadable_names);
    for &(class, _) in progress::counted(trained.iter(), "classes").filter(|&&(_, was_initialized)| was_initialized) {
        trial::prove(t, class);
    }
    defer_proven_classes(t);
    let loadable_names = preloaded::restrict_loading(None);
    if !requested.is_empty() || !rjvm_options::get().features.is_empty() {
        jdk_state::unlink_static_accesses(t);
    }
    jdk_state::with_application_code(|| {
        classes::with_initialization_guard(watch::before_initializing, || initialize_requested(t, &requested))
    })?;
    preloaded::restrict_loading(loadable_names);
    preloaded::register_classes(t, Usage::Pinned);
    let setups: Vec<_> = classes::all_classes(t).into_iter().flat_map(requests::runtime_setups).collect();
    setups.iter().for_each(|setup| setup.holder.keep_with(t, meta::permanent_arena()));
    Ok(setups)
}

fn initialize_requested(t: &mut Thread, requested: &[ClassId]) -> JResult<()> {
    let features = features::configure(t)?;
    watch::while_initializing(t, |t| {
        for &class in requested {
            preloaded::mark_used(class);
            classes::initialize(t, class)?;
        }
        features.map_or(Ok(()), |features| features::apply(t, &features))
    })
}

/// Undoes the initializers that ran only because others needed them. No Java code may run afterwards.
pub(super) fn undo_run_time(t: &Thread) {
    for class in classes::all_classes(t) {
        let is_run_time = matches!(decision(class), Some(Decision::RunTime(_))) && !class.loader().privileged;
        if is_run_time || class.state() == ClassState::Erroneous {
            reset::uninitialize(t, class);
        }
    }
}

/// Writes the decision for each class beside the snapshot.
pub(super) fn write_table(t: &Thread, snapshot: &Path, reset_classes: &FxHashSet<ClassId>) -> csv::Result<()> {
    let mut table = csv::Writer::from_path(snapshot.with_added_extension("classes.csv"))?;
    let mut classes = classes::all_classes(t);
    classes.retain(|class| !class.is_array() && !class.is_primitive() && !class.is_hidden());
    classes.retain(|&class| !preloaded::has_usage(class, Usage::Evicted));
    classes.sort_by_cached_key(ToString::to_string);
    for class in classes {
        let (time, reason) = match (has_initialized_statics(class), decision(class)) {
            (true, Some(Decision::BuildTime(reason))) => ("BUILD_TIME", reason),
            (true, _) => ("BUILD_TIME", "the JDK initialized it during the build".into()),
            (false, _) if process_state::is_per_process(class) || reset_classes.contains(&class) => {
                ("RUN_TIME", "it holds state of the process".into())
            }
            (false, Some(Decision::RunTime(reason))) => ("RUN_TIME", reason),
            (false, _) => ("RUN_TIME", "the training run did not initialize it".into()),
        };
        table.write_record([class.to_string(), time.into(), reason].map(as_text))?;
    }
    Ok(table.flush()?)
}

/// A spreadsheet would take a cell that starts like a formula for one.
fn as_text(cell: String) -> String {
    if cell.trim_start().starts_with(['=', '+', '-', '@']) || cell.starts_with(['\t', '\r']) {
        format!("'{cell}")
    } else {
        cell
    }
}

pub(super) fn subscribe() {
    stepping::INSTRUCTION_STEP.subscribe(trial::observe);
    stepping::CALL_STEP.subscribe(watch::observe);
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_cell_of_the_table_is_a_formula() {
        let cells = ["=1+1", " @SUM", "-x", "\tx", "app.A=b"].map(|cell| super::as_text(cell.into()));
        assert_eq!(cells, ["'=1+1", "' @SUM", "'-x", "'\tx", "app.A=b"]);
    }
}
