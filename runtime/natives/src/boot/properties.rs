//! The system properties that the VM supplies. The JDK adds those of the platform and of its own version.

use std::ffi::{OsStr, OsString};
use std::sync::atomic::{AtomicBool, Ordering};

use os_str_bytes::OsStrBytesExt;
use rjvm_options::Options;
use rjvm_runtime::{Handle, JResult, Thread};

use crate::builtin::natives;
use crate::platform_strings;

natives! {
    "jdk/internal/util/SystemProps$Raw" { "vmProperties" => vm_properties }
}

/// Where HotSpot on Linux looks for native libraries, after `LD_LIBRARY_PATH`.
const LIBRARY_DIRECTORIES: &str = "/usr/java/packages/lib:/usr/lib64:/lib64:/lib:/usr/lib";

const MAX_DIRECT_MEMORY_SIZE: &str = "sun.nio.MaxDirectMemorySize";

/// The module system has booted in another process.
static MODULES_ARE_BOOTED: AtomicBool = AtomicBool::new(false);

/// Leaves out the properties that the module system removes when it boots.
pub(super) fn omit_consumed() {
    MODULES_ARE_BOOTED.store(true, Ordering::Relaxed);
}

fn is_consumed(name: &OsStr) -> bool {
    (name.starts_with("jdk.module.") || name == "sun.java.launcher.mode")
        && name != "jdk.module.main"
        && name != "jdk.module.path"
        && MODULES_ARE_BOOTED.load(Ordering::Relaxed)
}

/// Returns alternating names and values. Of two with the same name, the JDK keeps the later.
fn vm_properties(t: &mut Thread) -> JResult<Handle> {
    let options = rjvm_options::get();
    let (defaults, read_only) = (collect_defaults(options), collect_read_only(options));
    let [defaults, read_only] =
        [&defaults, &read_only].map(|properties| properties.iter().map(|(name, value)| [OsStr::new(name), value]));
    // Only `-XX:MaxDirectMemorySize` may set that property.
    let given = options.properties.iter().filter(|(name, _)| !is_consumed(name) && name != MAX_DIRECT_MEMORY_SIZE);
    let given = given.map(|(name, value)| [name.as_os_str(), value]);
    platform_strings::decode_all(t, &defaults.chain(given).chain(read_only).flatten().collect::<Vec<_>>())
}

/// Returns the properties that `-D` overrides.
fn collect_defaults(options: &Options) -> Vec<(&'static str, OsString)> {
    let user_directories = std::env::var_os("LD_LIBRARY_PATH").filter(|path| !path.is_empty());
    let library_path: Vec<_> = user_directories.into_iter().chain([LIBRARY_DIRECTORIES.into()]).collect();
    vec![
        ("java.home", options.java_home.clone().into()),
        ("java.library.path", library_path.join(OsStr::new(":"))),
        ("sun.boot.library.path", options.jdk_home.join("lib").into()),
        ("sun.java.launcher", "SUN_STANDARD".into()),
    ]
}

/// Returns the properties on which `-D` has no effect.
fn collect_read_only(options: &Options) -> Vec<(&'static str, OsString)> {
    let mode = match options {
        Options { interpret_only: true, .. } => "interpreted mode",
        Options { fold_constant_fields: true, .. } => "mixed mode, folding constant fields",
        _ => "mixed mode",
    };
    let mut properties = vec![
        ("java.vm.info", mode.into()),
        ("java.vm.name", rjvm_options::VM_NAME.into()),
        ("java.vm.specification.name", "Java Virtual Machine Specification".into()),
        ("java.vm.specification.vendor", "Oracle Corporation".into()),
        ("java.vm.specification.version", "25".into()),
        ("java.vm.vendor", "The rjvm contributors".into()),
        ("java.vm.version", options.format_vm_version().into()),
        ("jdk.debug", "release".into()),
    ];
    if !options.interpret_only {
        properties.push(("sun.management.compiler", "rjvm optimizing compiler".into()));
    }
    if options.max_direct_memory_size != 0 {
        properties.push((MAX_DIRECT_MEMORY_SIZE, options.max_direct_memory_size.to_string().into()));
    }
    if !options.boot_class_path_append.is_empty() {
        let entries: Vec<_> = options.boot_class_path_append.iter().map(|entry| entry.as_os_str()).collect();
        properties.push(("jdk.boot.class.path.append", entries.join(OsStr::new(":"))));
    }
    properties
}
