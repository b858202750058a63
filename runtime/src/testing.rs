//! Synthetic classes and threads for tests that boot no JDK.

use std::io::Write;
use std::mem::MaybeUninit;
use std::sync::Once;

use crate::execution::threads;
use crate::model::known::field;
use crate::model::meta::{Meta, Symbol, permanent_arena};
use crate::model::thread::Thread;
use crate::model::{Class, ClassId, ClassKind, ReferenceRun, SlotMap};

/// Where the fields that the collector knows lie in synthetic classes.
pub const REFERENT: usize = 8;
pub const NEXT: usize = 12;
pub const DISCOVERED: usize = 16;
pub const TIMESTAMP: usize = 24;
pub const KLASS: usize = 8;

fn initialize() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        crate::model::meta::initialize().and_then(|()| crate::gc::initialize()).unwrap();
        crate::execution::bindings::install();
        field::REFERENCE_REFERENT.assume_offset(REFERENT);
        field::REFERENCE_NEXT.assume_offset(NEXT);
        field::REFERENCE_DISCOVERED.assume_offset(DISCOVERED);
        field::SOFT_REFERENCE_TIMESTAMP.assume_offset(TIMESTAMP);
        field::CLASS_KLASS.assume_offset(KLASS);
    });
}

/// Runs `test` on an attached thread. Tests share the heap, so each must expect collections at any safepoint.
pub fn attached(test: impl FnOnce(&mut Thread)) {
    initialize();
    threads::attached(|t| {
        // A thread that unwinds never reaches a safepoint again, and would hang the other tests.
        if let Err(panic) = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| test(t))) {
            // The harness has captured the message, and will not get to print it.
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            let _ = writeln!(std::io::stderr(), "{}", message.unwrap_or_default());
            std::process::abort();
        }
    });
}

/// Runs `test` on `count` attached threads at once, and gives each its index.
pub fn in_parallel(count: usize, test: impl Fn(&mut Thread, usize) + Sync) {
    let test = &test;
    std::thread::scope(|scope| (0..count).for_each(|index| drop(scope.spawn(move || attached(|t| test(t, index))))));
}

/// A class with only what the collector reads. `runs` are the offset and count of its reference fields.
pub fn class(kind: ClassKind, size: u32, runs: &[(u32, u32)], customize: impl FnOnce(&mut Class)) -> ClassId {
    initialize();
    let arena = permanent_arena();
    let class = arena.alloc(MaybeUninit::<Class>::zeroed()).bits() as usize as *mut Class;
    // SAFETY: zeroes are valid for every field but the links, which are set first. No test follows `package`.
    let class = unsafe {
        (&raw mut (*class).name).write(Symbol::intern("Synthetic"));
        (&raw mut (*class).arena).write(arena);
        (&raw mut (*class).package).write(Meta::from_bits(arena.bits()).unwrap());
        &mut *class
    };
    (class.kind, class.instance_size) = (kind, size);
    class.references = arena.alloc_slice(runs.iter().map(|&(offset, count)| ReferenceRun { offset, count }));
    class.slot_map = SlotMap::of(kind, &class.references);
    customize(class);
    Meta::of(class)
}
