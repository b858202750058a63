//! Detects a class that is its own supertype (JVMS 5.3.5), also where several threads define the classes of the cycle.
//!
//! Each of those threads holds the loader's lock for its own class, so the cycle must be found before `loadClass` blocks.
//!
//! Invariant: the pending loads of one loader form no cycle, because the load that would close one is rejected.

use std::thread::{self, ThreadId};

use rjvm_classfile::mutf8;

use super::loaders;
use crate::model::locks::{Mutex, Rank};
use crate::model::meta::Symbol;
use crate::model::{ClassId, LoaderId};
use crate::{JResult, Known, Thread};

/// A thread that defines `subtype` is loading `supertype`.
struct PendingLoad {
    /// A virtual thread cannot unmount during a definition, so its carrier identifies it.
    thread: ThreadId,
    loader: LoaderId,
    subtype: Symbol,
    supertype: Box<[u8]>,
}

static PENDING_LOADS: Mutex<Vec<PendingLoad>> = Mutex::new(Rank::ClassTables, Vec::new());

impl PendingLoad {
    /// The first class that this thread is defining on a path of `pending` loads from the class `name`.
    fn find_reentered_class(&self, pending: &[PendingLoad], name: &[u8]) -> Option<Symbol> {
        if name == self.subtype.bytes() {
            return Some(self.subtype);
        }
        pending.iter().filter(|load| load.loader == self.loader && *load.subtype == *name).find_map(|load| {
            if load.thread == self.thread {
                Some(load.subtype)
            } else {
                self.find_reentered_class(pending, &load.supertype)
            }
        })
    }

    /// Adds this load to the pending ones. If it would close a cycle, returns a class of that cycle instead.
    fn register(self) -> Result<(), Symbol> {
        let mut pending = PENDING_LOADS.lock();
        // A cycle through several loaders shows as a second definition of `subtype` by this thread.
        let key = (self.thread, self.loader, self.subtype);
        if pending.iter().any(|load| (load.thread, load.loader, load.subtype) == key) {
            return Err(self.subtype);
        }
        if let Some(class) = self.find_reentered_class(&pending, &self.supertype) {
            return Err(class);
        }
        pending.push(self);
        Ok(())
    }
}

/// Loads a direct `supertype` of the class `subtype` that `loader` is defining, or throws `ClassCircularityError`.
pub(super) fn load_supertype(t: &mut Thread, loader: LoaderId, subtype: Symbol, supertype: &[u8]) -> JResult<ClassId> {
    if let Some(class) = loader.find_named(supertype) {
        return Ok(class);
    }
    let thread = thread::current().id();
    if let Err(class) = (PendingLoad { thread, loader, subtype, supertype: supertype.into() }).register() {
        return Err(t.throw(Known::ClassCircularityError, mutf8::to_str(&class)));
    }
    let result = loaders::load(t, loader, supertype);
    PENDING_LOADS.lock().retain(|load| (load.thread, load.loader, load.subtype) != (thread, loader, subtype));
    result
}
