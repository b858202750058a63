//! Which instructions have stored to each of the program's non-final fields, outside constructors and initializers.
//!
//! A field whose stores all lie in cold code is likely to keep its value: it was injected, set while a graph was built,
//! or initialized lazily.
//! This is only advice. It knows nothing of reflection, or of the instructions that a snapshot has linked.

use std::sync::atomic::Ordering::Relaxed;

use rjvm_classfile::Opcode;
use rjvm_classfile::bytecode::{Op, instructions};
use rustc_hash::FxHashMap;

use crate::classes::profile::Profile;
use crate::execution::tiering;
use crate::model::locks::Rank;
use crate::model::meta::{Dead, MetadataTable, Purge};
use crate::model::{FieldId, MethodId};

/// A store is hot when its code has run this fraction of the compile threshold.
const HOT_DIVISOR: u32 = 4;
/// A lazy initialization runs for less than this fraction of the reads.
const LAZY_DIVISOR: u32 = 16;

#[derive(Clone, Copy, PartialEq)]
struct Store {
    method: MethodId,
    bci: u32,
}

#[derive(Default)]
struct StoreSites(FxHashMap<FieldId, Vec<Store>>);

static STORES: MetadataTable<StoreSites> = MetadataTable::new(Rank::Profiles);

impl Store {
    fn is_hot(self) -> bool {
        let profile = Profile::of(self.method);
        let threshold = tiering::get_call_threshold() / HOT_DIVISOR;
        let is_in_hot_code = profile.calls.load(Relaxed) > threshold
            || profile.back_edges.load(Relaxed) > threshold && self.is_in_loop();
        is_in_hot_code && !self.is_lazy_initialization(&profile)
    }

    /// Whether the last test that jumps over the store is one for null, and nearly always does so.
    fn is_lazy_initialization(self, profile: &Profile) -> bool {
        let before = instructions(self.method.code.get()).take_while(|instruction| instruction.bci < self.bci);
        let skips = before.filter(|instruction| matches!(instruction.op, Op::If { target, .. } if target > self.bci));
        skips.last().is_some_and(|test| {
            let (skipped, stored) = profile.branch_counts(test.bci);
            test.opcode == Opcode::Ifnonnull && stored < skipped / LAZY_DIVISOR
        })
    }

    fn is_in_loop(self) -> bool {
        instructions(self.method.code.get()).starting_at(self.bci).any(|instruction| match instruction.op {
            Op::Goto(target) | Op::If { target, .. } | Op::IfCompare { target, .. } => target <= self.bci,
            _ => false,
        })
    }
}

pub(crate) fn record_store(field: FieldId, method: MethodId, bci: u32) {
    let is_watched = rjvm_options::get().fold_constant_fields && !field.is_final() && !field.holder.is_boot();
    if is_watched && !(method.name.starts_with(b"<") && method.holder.is_subtype_of(field.holder)) {
        let mut all = STORES.lock();
        let (stores, store) = (all.0.entry(field).or_default(), Store { method, bci });
        stores.extend((!stores.contains(&store)).then_some(store));
    }
}

/// Whether a non-final field of the program's own is stored to only by code that has rarely run.
pub fn is_rarely_written(field: FieldId) -> bool {
    !field.holder.is_boot() && !STORES.lock().0.get(&field).into_iter().flatten().any(|store| store.is_hot())
}

impl Purge for StoreSites {
    fn purge_unloaded(&mut self, dead: &Dead) {
        self.0.purge_unloaded(dead);
        self.0.values_mut().for_each(|stores| stores.retain(|store| !dead.contains(store.method)));
    }
}
