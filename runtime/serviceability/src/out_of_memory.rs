//! `-XX:+HeapDumpOnOutOfMemoryError` and `-XX:+ExitOnOutOfMemoryError`.

use std::path::PathBuf;
use std::time::Instant;

use super::heap_dump;
use rjvm_runtime::model::locks::{Mutex, Rank};
use rjvm_runtime::model::thread::Thread;
use rjvm_runtime::{announce, os_message};

pub(crate) fn subscribe() {
    let options = rjvm_options::get();
    if options.heap_dump_on_out_of_memory_error || options.exit_on_out_of_memory_error {
        rjvm_runtime::classes::OUT_OF_MEMORY.subscribe(handle_out_of_memory);
    }
}

/// Runs before an `OutOfMemoryError` with `message` is created.
fn handle_out_of_memory(t: &mut Thread, message: &str) {
    /// The lock keeps a second thread from ending the process in the middle of the dump.
    static HAS_DUMPED: Mutex<bool> = Mutex::new(Rank::OutOfMemoryAction, false);
    let options = rjvm_options::get();
    let mut has_dumped = t.lock(&HAS_DUMPED);
    if options.heap_dump_on_out_of_memory_error && !std::mem::replace(&mut *has_dumped, true) {
        let (path, start) = (get_dump_path(), Instant::now());
        announce(format_args!("java.lang.OutOfMemoryError: {message}\nDumping heap to {} ...", path.display()));
        announce(match heap_dump::write(t, &path) {
            Ok(size) => format!("Heap dump file created [{size} bytes in {:.3} secs]", start.elapsed().as_secs_f64()),
            Err(error) => format!("Unable to create {}: {}", path.display(), os_message(&error)),
        });
    }
    if options.exit_on_out_of_memory_error {
        announce(format_args!("Terminating due to java.lang.OutOfMemoryError: {message}"));
        rjvm_runtime::exit_without_handlers(3);
    }
}

fn get_dump_path() -> PathBuf {
    let name = format!("java_pid{}.hprof", std::process::id());
    match &rjvm_options::get().heap_dump_path {
        Some(directory) if directory.is_dir() => directory.join(name),
        Some(file) => file.clone(),
        None => name.into(),
    }
}
