//! The registry of what compiled code assumes without checking.
//!
//! Invariant: assumptions are checked again when code is registered, and whatever breaks one invalidates its dependents
//! first. Both happen under the registry's lock, which is held across safepoints.

use std::fmt;
use std::sync::{Arc, LazyLock};

use rjvm_classfile::AccessFlags;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::classes;
use crate::execution::code::{self, CompiledCode};
use crate::execution::constant_fields::{self, FieldDependencies, Fold};
use crate::model::locks::{Mutex, MutexGuard, Rank};
use crate::model::thread::Thread;
use crate::model::{ClassId, MethodId};

/// A query of the class hierarchy gives up after this many classes.
const SEARCH_LIMIT: usize = 2000;

pub enum Assumption {
    Hierarchy(SoleTarget),
    FieldValue(Fold),
    /// No agent redefines the class. It needs no check, because none can during a compilation.
    Bytecode(ClassId),
    /// The process can have no mapped file, so the code does not test its off-heap accesses for faults.
    NoMappedFile,
}

/// A call of `method` selects `target` for every linked subtype of `class` that can have instances.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SoleTarget {
    class: ClassId,
    method: MethodId,
    pub target: MethodId,
}

impl SoleTarget {
    /// The assumption that `method` selects the same target for all instances of `class`, if it holds.
    pub fn of(class: ClassId, method: MethodId) -> Option<SoleTarget> {
        let concrete = subtypes(class).take(SEARCH_LIMIT).find(|&subtype| is_concrete(subtype))?;
        let target = concrete.is_subtype_of(method.holder).then(|| classes::try_select(method, concrete))??;
        Some(SoleTarget { class, method, target }).filter(|assumption| assumption.holds())
    }

    fn holds_for(self, subtype: ClassId) -> bool {
        !is_concrete(subtype) || classes::try_select(self.method, subtype) == Some(self.target)
    }

    fn holds(self) -> bool {
        !self.class.is_array()
            && subtypes(self.class).enumerate().all(|(seen, subtype)| seen < SEARCH_LIMIT && self.holds_for(subtype))
    }
}

impl fmt::Display for SoleTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "every {} runs {}", self.class, self.target)
    }
}

fn is_concrete(class: ClassId) -> bool {
    !class.flags.intersects(AccessFlags::ABSTRACT | AccessFlags::INTERFACE)
}

/// `class` and its linked subtypes. One that is reached by two paths comes twice.
fn subtypes(class: ClassId) -> impl Iterator<Item = ClassId> {
    let (mut first, mut path) = (Some(class), Vec::new());
    std::iter::from_fn(move || {
        while first.is_none() {
            first = path.last_mut().map(Iterator::next)?;
            if first.is_none() {
                path.pop();
            }
        }
        first.take().inspect(|next| path.push(next.subtypes()))
    })
}

#[derive(Default)]
pub(crate) struct Registry {
    by_class: FxHashMap<ClassId, Vec<(SoleTarget, Dependent)>>,
    by_bytecode: FxHashMap<ClassId, Vec<Dependent>>,
    /// The code that depends on [`Assumption::NoMappedFile`].
    with_unchecked_accesses: Vec<Dependent>,
    pub fields: FieldDependencies,
}

/// Code that may still have frames. It is gone once the code is freed.
pub(crate) type Dependent = std::sync::Weak<CompiledCode>;

static REGISTRY: LazyLock<Mutex<Registry>> = LazyLock::new(|| Mutex::new(Rank::Dependencies, Default::default()));

/// Takes the registry's lock, and allows safepoints while it waits.
pub(crate) fn lock(t: &mut Thread) -> MutexGuard<'static, Registry> {
    t.lock(&REGISTRY)
}

/// The code, if an assumption of it can still matter.
pub(crate) fn still_valid(dependent: &Dependent) -> Option<Arc<CompiledCode>> {
    dependent.upgrade().filter(|code| !code.is_invalid())
}

/// Drops the entries of code that is invalid or gone, unless a stopped thread has the registry. Only these can name an
/// unloaded class, so a key may be dereferenced only if it has a valid dependent.
pub(crate) fn purge_invalid() {
    REGISTRY.run_if_free(|registry| {
        registry.by_class.retain(|_, dependents| {
            dependents.retain(|(_, dependent)| still_valid(dependent).is_some());
            !dependents.is_empty()
        });
        registry.by_bytecode.retain(|_, dependents| {
            dependents.retain(|dependent| still_valid(dependent).is_some());
            !dependents.is_empty()
        });
        registry.with_unchecked_accesses.retain(|dependent| still_valid(dependent).is_some());
        registry.fields.purge_invalid();
    });
}

/// Checks `assumptions` and, if all hold, registers the code that `publish` makes. Otherwise returns which failed.
pub(crate) fn register_code(
    t: &mut Thread,
    assumptions: Vec<Assumption>,
    publish: impl FnOnce(&Thread) -> Arc<CompiledCode>,
) -> Result<Arc<CompiledCode>, String> {
    let (mut hierarchy, mut folds, mut holders) = (FxHashSet::default(), Vec::new(), FxHashSet::default());
    let mut has_unchecked_accesses = false;
    for assumption in assumptions {
        match assumption {
            Assumption::Hierarchy(assumption) => _ = hierarchy.insert(assumption),
            Assumption::FieldValue(fold) => folds.push(fold),
            Assumption::Bytecode(class) => _ = holders.insert(class),
            Assumption::NoMappedFile => has_unchecked_accesses = true,
        }
    }
    let mut registry = lock(t);
    if !folds.is_empty() {
        constant_fields::await_unchecked_stores(t);
    }
    if let Some(broken) = hierarchy.iter().find(|assumption| !assumption.holds()) {
        return Err(format!("it is no longer true that {broken}"));
    }
    if has_unchecked_accesses && crate::execution::mapped_files::are_fault_checks_enabled() {
        return Err("fault checks were enabled during the compilation".into());
    }
    registry.fields.check(t, &folds)?;
    let code = publish(t);
    registry.with_unchecked_accesses.extend(has_unchecked_accesses.then(|| Arc::downgrade(&code)));
    for assumption in hierarchy {
        registry.by_class.entry(assumption.class).or_default().push((assumption, Arc::downgrade(&code)));
    }
    holders.into_iter().for_each(|class| registry.by_bytecode.entry(class).or_default().push(Arc::downgrade(&code)));
    registry.fields.register(t, folds, &code);
    Ok(code)
}

/// Invalidates the code that `class` proves wrong. It is among its supertypes' subtypes, and has no instance yet.
pub fn class_added(t: &mut Thread, class: ClassId) {
    if !is_concrete(class) {
        return;
    }
    let mut registry = lock(t);
    let mut broken = Vec::new();
    for supertype in class.ancestry().chain(class.all_interfaces()) {
        let Some(dependents) = registry.by_class.get_mut(&supertype) else { continue };
        dependents.retain(|(assumption, dependent)| {
            let Some(code) = still_valid(dependent) else { return false };
            let holds = assumption.holds_for(class);
            if !holds {
                tracing::info!(target: "deopt", "{code} is invalid: it assumed that {assumption}, and {class} was linked");
                broken.push(code);
            }
            holds
        });
    }
    code::invalidate(t, &broken);
}

/// Invalidates the code that depends on [`Assumption::NoMappedFile`].
pub(crate) fn invalidate_unchecked_accesses(t: &mut Thread) {
    let mut registry = lock(t);
    let broken: Vec<_> = std::mem::take(&mut registry.with_unchecked_accesses).iter().filter_map(still_valid).collect();
    broken.iter().for_each(
        |code| tracing::info!(target: "deopt", "{code} is invalid: it does not test off-heap accesses for faults"),
    );
    code::invalidate(t, &broken);
}

/// Invalidates the code that holds bytecode of `classes`, or else all code.
pub(crate) fn classes_redefined(t: &mut Thread, classes: Option<&[ClassId]>) {
    let mut registry = lock(t);
    let broken = classes.map_or_else(code::all, |classes| {
        let dependents = classes.iter().filter_map(|class| registry.by_bytecode.remove(class)).flatten();
        dependents.filter_map(|dependent| still_valid(&dependent)).collect()
    });
    code::invalidate(t, &broken);
}
