//! The code that depends on each field, registered under the field's declaration. The registry's lock guards it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rustc_hash::{FxHashMap, FxHashSet};

use super::eligibility::{self, Denial};
use super::events::{FIELD_DENIED, FIELD_FOLDED, FIELD_INVALIDATED, InvalidationCause};
use super::{Fold, ProtocolStep, Route, is_tracked_per_object, stable};
use crate::execution::code::{self, CompiledCode};
use crate::execution::dependencies::{Dependent, still_valid};
use crate::execution::stress;
use crate::execution::tiering::Task;
use crate::gc;
use crate::model::FieldId;
use crate::model::handle::{Handle, WeakHandle};
use crate::model::locks::Rank;
use crate::model::meta::MetadataTable;
use crate::model::thread::Thread;

/// A field is denied when its change count reaches this value.
const MAX_CHANGE_COUNT: u32 = 4;

#[derive(Default)]
struct Changes {
    /// The number of writes that have invalidated code, or a compilation before its installation.
    count: u32,
    /// The value of [`CHANGE_EPOCH`] after the last of them.
    last_epoch: u64,
}

static CHANGES: MetadataTable<FxHashMap<FieldId, Changes>> = MetadataTable::new(Rank::FieldStates);
/// The number of counted changes of all fields.
static CHANGE_EPOCH: AtomicU64 = AtomicU64::new(0);

pub(super) fn get_change_epoch() -> u64 {
    CHANGE_EPOCH.load(Ordering::Relaxed)
}

/// A field, and for one that is tracked per object, the object's identity hash.
type Key = (FieldId, Option<i32>);

#[derive(Default)]
pub(crate) struct FieldDependencies {
    /// With the object, for a field that is tracked per object.
    dependents: FxHashMap<Key, Vec<(Dependent, Option<WeakHandle>)>>,
}

impl FieldDependencies {
    /// Returns the reason why code with these folds must not be installed.
    pub fn check(&self, t: &Thread, folds: &[Fold]) -> Result<(), String> {
        let is_outdated = |fold: &&Fold| !fold.still_holds(t) || eligibility::get_denial(fold.field).is_some();
        match folds.iter().find(is_outdated).filter(|_| ProtocolStep::Installation.is_enabled()) {
            Some(fold) => {
                // One write counts once, however many compilations it has outdated.
                if CHANGES.lock().get(&fold.field).is_none_or(|changes| changes.last_epoch <= fold.epoch) {
                    count_change(t, fold.field);
                }
                Err(format!("{} has changed", fold.field))
            }
            None => Ok(()),
        }
    }

    pub fn register(&mut self, t: &Thread, folds: Vec<Fold>, code: &Arc<CompiledCode>) {
        let mut fields = FxHashSet::default();
        for Fold { field, object, .. } in folds {
            let object = is_tracked_per_object(field).then(|| object.get(t));
            let is_new = fields.insert(field);
            if is_new {
                tracing::info!(target: "fold", "{field} is folded into {code}");
                FIELD_FOLDED.get_subscribers().for_each(|subscriber| subscriber(t, field, code));
            }
            if is_new || object.is_some() {
                let dependents =
                    self.dependents.entry((field, object.map(|object| gc::identity_hash(t, object)))).or_default();
                if dependents.len() == dependents.capacity() {
                    dependents.retain(|(dependent, _)| still_valid(dependent).is_some());
                }
                dependents.push((Arc::downgrade(code), object.map(WeakHandle::new)));
            }
        }
    }

    /// Invalidates the code that may hold the value of `field` in `object`, because that is about to change.
    pub fn invalidate(&mut self, t: &mut Thread, object: &Handle, field: FieldId, route: Route) {
        let key = (field, is_tracked_per_object(field).then(|| gc::identity_hash(t, object.get(t))));
        let Some(dependents) = self.dependents.get_mut(&key) else { return };
        let is_affected = |of: &Option<WeakHandle>| of.as_ref().is_none_or(|of| of.upgrade(t) == Some(object.get(t)));
        let affected: Vec<_> = dependents.extract_if(.., |(_, of)| is_affected(of)).collect();
        if dependents.is_empty() {
            self.dependents.remove(&key);
        }
        if invalidate_dependents(t, field, affected, InvalidationCause::Written(route)) {
            count_change(t, field);
        }
    }

    pub(super) fn deny(&mut self, t: &mut Thread, field: FieldId, denial: Denial) {
        deny(t, field, denial);
        invalidate_dependents(
            t,
            field,
            self.dependents.remove(&(field, None)).unwrap_or_default(),
            InvalidationCause::Denied,
        );
    }

    /// Invalidates the code that depends on a stable field which is no longer trusted.
    pub(super) fn invalidate_exposed(&mut self, t: &mut Thread, is_newly_exposed: impl Fn(FieldId) -> bool) {
        // A key whose dependents are all invalid may be a field of an unloaded class.
        self.purge_invalid();
        let is_affected = |&(field, _): &Key, _: &mut _| stable::is_stable(field) && is_newly_exposed(field);
        for ((field, _), dependents) in Vec::from_iter(self.dependents.extract_if(is_affected)) {
            invalidate_dependents(t, field, dependents, InvalidationCause::Exposed);
        }
    }

    /// Drops the entries of code that is invalid or gone.
    pub fn purge_invalid(&mut self) {
        self.dependents.retain(|_, dependents| {
            dependents.retain(|(dependent, _)| still_valid(dependent).is_some());
            !dependents.is_empty()
        });
    }

    /// Invalidates the dependents of some field, and returns their tasks.
    pub(super) fn invalidate_randomly(&mut self, t: &mut Thread) -> Vec<(Task, Option<Handle>)> {
        let key = self.dependents.keys().nth(stress::below(self.dependents.len().max(1))).copied();
        let Some(((field, _), dependents)) = key.and_then(|key| self.dependents.remove_entry(&key)) else {
            return Vec::new();
        };
        let tasks = dependents.iter().filter_map(|(dependent, _)| Some(still_valid(dependent)?.task));
        let tasks = tasks.map(|task| (task, task.method.holder.hold(t))).collect();
        invalidate_dependents(t, field, dependents, InvalidationCause::Stress);
        tasks
    }
}

/// Returns whether any of `dependents` was still valid.
fn invalidate_dependents(
    t: &mut Thread,
    field: FieldId,
    dependents: Vec<(Dependent, Option<WeakHandle>)>,
    cause: InvalidationCause,
) -> bool {
    let codes: Vec<_> = dependents.iter().filter_map(|(dependent, _)| still_valid(dependent)).collect();
    if codes.is_empty() {
        return false;
    }
    for code in &codes {
        tracing::info!(target: "deopt", "{code} is invalid: {field} was {}", cause.get_name());
    }
    FIELD_INVALIDATED.get_subscribers().for_each(|subscriber| subscriber(t, field, cause, &codes));
    code::invalidate(t, &codes);
    true
}

/// Increments the change count of `field`, and denies the field at [`MAX_CHANGE_COUNT`].
fn count_change(t: &Thread, field: FieldId) {
    let change_count = {
        let mut all_changes = CHANGES.lock();
        let changes = all_changes.entry(field).or_default();
        *changes = Changes { count: changes.count + 1, last_epoch: CHANGE_EPOCH.fetch_add(1, Ordering::Relaxed) + 1 };
        changes.count
    };
    let is_exempt = is_tracked_per_object(field) || rjvm_options::get().stress_constant_fields;
    if change_count >= MAX_CHANGE_COUNT && !is_exempt && eligibility::get_denial(field).is_none() {
        deny(t, field, Denial::KeepsChanging);
    }
}

fn deny(t: &Thread, field: FieldId, denial: Denial) {
    tracing::info!(target: "fold", "{field} is denied: {denial}");
    eligibility::deny(field, denial);
    FIELD_DENIED.get_subscribers().for_each(|subscriber| subscriber(t, field, denial));
}
