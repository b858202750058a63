//! The natives behind `java.lang.management`. They are built in, so the JDK's library needs next to nothing of the VM.

pub mod commands;
pub mod flags;
pub mod memory;
mod samples;
pub mod thread_dump;
pub mod threads;

use rjvm_runtime::model::clock;
use rjvm_runtime::model::value::Word;
use rjvm_runtime::{Handle, JResult, Known, Thread, classes, field, gc, os_message};

use rjvm_natives::builtin::{natives, refused};

use crate::heap_dump;

natives! {
    "sun/management/VMManagementImpl" {
        "initOptionalSupportFields" => declare_support,
        "getVmArguments0" => rjvm_natives::vm_arguments,
        "getStartupTime" => |_: &mut Thread| Ok(clock::start_time_millis()),
        "getUptime0" => |_: &mut Thread| Ok(clock::uptime().as_millis() as i64),
        "getProcessId" => |_: &mut Thread| Ok(std::process::id() as i32),
        "getTotalClassCount" => |_: &mut Thread| Ok(i64::from(classes::defined_count())),
        "getUnloadedClassCount" => |_: &mut Thread| Ok(i64::from(classes::unloaded_count())),
        "getVerboseClass" => |_: &mut Thread| Ok(logs_classes()),
        "getVerboseGC" => |_: &mut Thread| Ok(logs_collections()),
    }
    "sun/management/ClassLoadingImpl" { "setVerboseClass" => |t: &mut Thread, on| refuse_logging_change(t, logs_classes(), on) }
    "sun/management/MemoryImpl" { "setVerboseGC" => |t: &mut Thread, _: Word, on| refuse_logging_change(t, logs_collections(), on) }
    "com/sun/management/internal/HotSpotDiagnostic" { "dumpHeap0" => dump_heap }
}

fn logs_classes() -> bool {
    tracing::enabled!(target: "class+load", tracing::Level::INFO)
}

fn logs_collections() -> bool {
    tracing::enabled!(target: "gc", tracing::Level::INFO)
}

/// What is logged is fixed when the VM starts, so only a request to change it is refused.
fn refuse_logging_change(t: &mut Thread, is_on: bool, requested: bool) -> JResult<()> {
    if is_on == requested { Ok(()) } else { refused(t) }
}

fn dump_heap(t: &mut Thread, _: Word, path: Handle, live: bool) -> JResult<()> {
    let path = rjvm_natives::platform_strings::encode(t, &path)?;
    write_heap_dump(t, &path, live).map(drop).map_err(|error| t.throw(Known::IOException, os_message(&error)))
}

/// Only what can be reached is dumped. A collection first leaves out what only weak references reach.
fn write_heap_dump(t: &mut Thread, path: &std::ffi::OsStr, live: bool) -> std::io::Result<u64> {
    if live {
        gc::collect(t);
    }
    heap_dump::write(t, path.as_ref())
}

/// The features that are not named here are off.
fn declare_support(t: &mut Thread) -> JResult<()> {
    let statics = Known::VMManagementImpl.load(t)?.mirror(t);
    let supported = [field::SUPPORTS_CURRENT_CPU_TIME, field::SUPPORTS_OTHER_CPU_TIME, field::SUPPORTS_MONITOR_USAGE];
    supported
        .into_iter()
        .chain([field::SUPPORTS_SYNCHRONIZER_USAGE, field::SUPPORTS_ALLOCATED_MEMORY])
        .for_each(|flag| statics.set(flag, 1));
    Ok(())
}

/// The version of the JDK's management interface, which is the table's third entry.
const INTERFACE_VERSION: i32 = 0x2004_0000;
const INTERFACE_ENTRIES: usize = 64;

#[unsafe(export_name = "JVM_GetManagement")]
extern "C" fn get_interface(version: i32) -> Option<&'static [extern "C" fn() -> i32; INTERFACE_ENTRIES]> {
    extern "C" fn refuse() -> i32 {
        rjvm_natives::refuse_export("a function of the management interface")
    }
    extern "C" fn get_version() -> i32 {
        INTERFACE_VERSION
    }
    static TABLE: [extern "C" fn() -> i32; INTERFACE_ENTRIES] = {
        let mut table = [refuse as _; _];
        table[2] = get_version as _;
        table
    };
    (version == INTERFACE_VERSION).then_some(&TABLE)
}
