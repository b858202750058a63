//! Tables outside the metadata space whose entries name metadata.
//!
//! Invariant: a table registers itself when it is first locked, and every registered table is purged before unloaded
//! metadata is freed. So no entry ever aliases a reused address.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::{Dead, Meta};
use crate::model::locks::{Mutex, MutexGuard, Rank};

pub trait Purge: Default + Send + 'static {
    /// Removes whatever names metadata in `dead`. The world is stopped.
    fn purge_unloaded(&mut self, dead: &Dead);
}

impl<K: 'static, V: Send + 'static> Purge for FxHashMap<Meta<K>, V> {
    fn purge_unloaded(&mut self, dead: &Dead) {
        self.retain(|&key, _| !dead.contains(key));
    }
}

/// A static table. Its lock is never held across a safepoint.
pub struct MetadataTable<T> {
    rank: Rank,
    content: OnceLock<Mutex<T>>,
}

trait RegisteredTable: Sync {
    fn get_rank(&self) -> Rank;
    fn purge(&self, dead: &Dead);
}

static TABLES: Mutex<Vec<&'static dyn RegisteredTable>> = Mutex::new(Rank::Leaf, Vec::new());

impl<T: Purge> MetadataTable<T> {
    pub const fn new(rank: Rank) -> Self {
        MetadataTable { rank, content: OnceLock::new() }
    }

    #[track_caller]
    pub fn lock(&'static self) -> MutexGuard<'static, T> {
        let register = || {
            TABLES.lock().push(self);
            Mutex::new(self.rank, T::default())
        };
        self.content.get_or_init(register).lock()
    }
}

impl<T: Purge> RegisteredTable for MetadataTable<T> {
    fn get_rank(&self) -> Rank {
        self.rank
    }

    fn purge(&self, dead: &Dead) {
        self.content.wait().lock().purge_unloaded(dead);
    }
}

pub(crate) fn purge_tables(dead: &Dead) {
    // A purge may read a table of higher rank, which must still be complete, and may be the first to lock it.
    let mut tables = TABLES.lock().clone();
    tables.sort_by_key(|table| table.get_rank() as u32);
    tables.into_iter().for_each(|table| table.purge(dead));
}
