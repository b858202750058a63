//! What the JDK asks about the VM itself: its options, and the HotSpot features that it lacks.

use rjvm_runtime::model::clock::{NANOS_PER_SECOND, wall_clock_nanos};
use rjvm_runtime::model::value::NULL;
use rjvm_runtime::{Handle, JResult, Thread};

use crate::builtin::{natives, nothing, refused};

natives! {
    "jdk/internal/misc/VM" {
        "initialize" => nothing,
        "getNanoTimeAdjustment" => nano_time_adjustment,
        "getRuntimeArguments" => vm_arguments,
    }
    "jdk/internal/misc/PreviewFeatures" {
        "isPreviewEnabled" => |_: &mut Thread| Ok(rjvm_options::get().enable_preview),
    }
    // Class data sharing is off: there is no archive to read or write.
    "jdk/internal/misc/CDS" {
        "getCDSConfigStatus" => |_: &mut Thread| Ok(0i32),
        "getRandomSeedForDumping" => |_: &mut Thread| Ok(0i64),
        "needsClassInitBarrier0" => |_: &mut Thread| Ok(false),
        "initializeFromArchive" => nothing,
        "logLambdaFormInvoker" => nothing,
        "defineArchivedModules" => refused,
        "dumpClassList" => refused,
        "dumpDynamicArchive" => refused,
    }
    "java/lang/invoke/LambdaProxyClassArchive" {
        "addToArchive" => nothing,
        "findFromArchive" => |_: &mut Thread| Ok(NULL),
    }
    "jdk/internal/platform/CgroupMetrics" {
        "isUseContainerSupport" => |_: &mut Thread| Ok(rjvm_options::get().use_container_support),
        "isContainerized0" => is_containerized,
    }
    // The compiler knows no operation of the Vector API, which runs as its Java code does.
    "jdk/internal/vm/vector/VectorSupport" {
        "getMaxLaneCount" => |_: &mut Thread| Ok(-1i32),
        "getCPUFeatures" => |t: &mut Thread| t.new_string(""),
    }
    "jdk/internal/vm/VMSupport" {
        "getVMTemporaryDirectory" => |t: &mut Thread| t.new_string("/tmp"),
        "initAgentProperties" => refused,
    }
    "jdk/internal/vm/ThreadSnapshot" { "create" => refused }
}

/// The nanoseconds from `seconds` after the epoch until now, or -1 if that is more than 2^32 seconds either way.
fn nano_time_adjustment(_: &mut Thread, seconds: i64) -> JResult<i64> {
    let nanos = wall_clock_nanos() - i128::from(seconds) * i128::from(NANOS_PER_SECOND);
    Ok(if nanos.abs() < i128::from(NANOS_PER_SECOND) << 32 { nanos as i64 } else { -1 })
}

pub fn vm_arguments(t: &mut Thread) -> JResult<Handle> {
    crate::platform_strings::decode_all(t, &rjvm_options::get().vm_arguments)
}

/// A container sees its control groups, but may not change them.
fn is_containerized(_: &mut Thread) -> JResult<bool> {
    let mounts = std::fs::read_to_string("/proc/self/mounts").unwrap_or_default();
    let is_read_only_group = |mount: &str| match mount.split(' ').collect::<Vec<_>>()[..] {
        [_, _, kind, options, ..] => kind.starts_with("cgroup") && options.split(',').any(|option| option == "ro"),
        _ => false,
    };
    Ok(rjvm_options::get().use_container_support && mounts.lines().any(is_read_only_group))
}
