//! What the JDK's C code keeps in globals: stored classes have loaded their libraries and looked up their JNI ids, in
//! another process.
//!
//! Invariant: that is done again before the first JNI function of those libraries is bound.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use rjvm_runtime::model::locks::{Mutex, Rank};
use rjvm_runtime::model::value::Word;
use rjvm_runtime::{JResult, KnownMethod, MethodId, Thread};
use serde::{Deserialize, Serialize};

use super::stored_method;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Libraries {
    /// As `System.loadLibrary` takes them.
    names: Vec<String>,
    /// The natives that look up ids, as links to their methods: first those in `libjava`, and then the others.
    initializers: [Vec<u32>; 2],
}

/// What this process has done.
static DONE: Mutex<Libraries> =
    Mutex::new(Rank::SnapshotBuild, Libraries { names: Vec::new(), initializers: [Vec::new(), Vec::new()] });
/// What the process that made the snapshot did, and for each kind of initializer whether it has been repeated.
static STORED: OnceLock<Libraries> = OnceLock::new();
static REPEATED: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];

pub(crate) fn note_loaded(path: &std::path::Path) {
    let name = path.file_name().and_then(|name| name.to_str()?.strip_prefix("lib")?.strip_suffix(".so"));
    DONE.lock().names.extend(name.map(String::from));
}

/// Whether the native `method` only looks up JNI ids, which each start repeats.
pub(super) fn is_id_initializer(method: MethodId) -> bool {
    method.holder.is_boot() && method.is_static() && method.argument_slots == 0 && method.name.starts_with(b"init")
}

/// Notes a JNI function that is being bound, after repeating what its library lacks.
pub(crate) fn before_binding(t: &mut Thread, method: MethodId, is_in_libjava: bool) -> JResult<()> {
    thread_local!(static IS_REPEATING: Cell<[bool; 2]> = const { Cell::new([false; 2]) });
    let kind = usize::from(!is_in_libjava);
    if is_id_initializer(method) {
        DONE.lock().initializers[kind].push(method.bits());
    }
    let Some(stored) = STORED.get().filter(|_| method.holder.is_boot()) else { return Ok(()) };
    let mut repeating = IS_REPEATING.get();
    if REPEATED[kind].load(Ordering::Acquire) || std::mem::replace(&mut repeating[kind], true) {
        return Ok(());
    }
    // Threads that get here together each do all of it, which is harmless, so none waits for another.
    let outer = IS_REPEATING.replace(repeating);
    let repeated = repeat(t, if is_in_libjava { &[] } else { &stored.names }, &stored.initializers[kind]);
    IS_REPEATING.set(outer);
    REPEATED[kind].fetch_or(repeated.is_ok(), Ordering::Release);
    repeated
}

fn repeat(t: &mut Thread, names: &[String], initializers: &[u32]) -> JResult<()> {
    for name in names {
        let name = t.new_string(name)?;
        t.invoke::<()>(KnownMethod::BootLoaderLoadLibrary, &[&name])?;
    }
    initializers.iter().try_for_each(|&bits| t.call::<Word>(stored_method(bits), &[]).map(drop))
}

/// What a snapshot of this process needs. A class that is stored uninitialized does its part by itself.
pub(super) fn needed() -> Libraries {
    let mut needed = DONE.lock().clone();
    needed
        .initializers
        .iter_mut()
        .for_each(|methods| methods.retain(|&bits| stored_method(bits).holder.is_initialized()));
    needed
}

pub(super) fn expect(stored: &Libraries) {
    STORED.get_or_init(|| stored.clone());
}
