//! What the compiler tells the user: `-XX:+PrintCompilation`, `-Xlog:jit` and `-XX:+PerfMap`.

use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::sync::LazyLock;
use std::time::Duration;

use rjvm_runtime::execution::code::CompiledCode;
use rjvm_runtime::execution::tiering::Task;

/// How long each phase of a compilation took.
#[derive(Clone, Copy)]
pub struct Times {
    pub building: Duration,
    pub optimizing: Duration,
    pub generating: Duration,
}

static PERF_MAP: LazyLock<Option<File>> = LazyLock::new(|| {
    let path = rjvm_options::get().perf_map.then(|| format!("/tmp/perf-{}.map", std::process::id()))?;
    // The name is predictable, so a file or link that is already there is not written through.
    _ = std::fs::remove_file(&path);
    File::create_new(&path)
        .inspect_err(|error| rjvm_runtime::diagnostic!("Warning: could not create {path}: {error}"))
        .ok()
});

/// Gives a range of generated code its name in profiles.
pub fn name_for_perf(code: Range<u32>, name: impl Display) {
    if let Some(mut map) = PERF_MAP.as_ref() {
        _ = map.write_all(format!("{:x} {:x} {name}\n", code.start, code.len()).as_bytes());
    }
}

/// A line in the layout of HotSpot's: the time in milliseconds, the number, and `%` for on-stack replacement.
fn print_compilation(id: u32, task: Task, outcome: impl Display) {
    if rjvm_options::get().print_compilation {
        let (time, mark) =
            (rjvm_runtime::model::clock::uptime().as_millis(), if task.osr_bci.is_some() { '%' } else { ' ' });
        rjvm_runtime::diagnostic!("{time:7} {id:5} {mark} {task} ({} bytes){outcome}", task.method.code.len());
    }
}

pub fn not_compiled(id: u32, task: Task, reason: &str) {
    print_compilation(id, task, format_args!("   COMPILE SKIPPED: {reason}"));
    tracing::info!(target: "jit", "#{id} {task}: not compiled: {reason}");
}

pub fn installed(code: &CompiledCode, times: Times, is_lower_tier: bool) {
    let kind = if is_lower_tier { " (draft)" } else { "" };
    print_compilation(code.id, code.task, kind);
    let ms = |time: Duration| time.as_secs_f64() * 1e3;
    tracing::info!(
        target: "jit",
        "{code}{kind}: {} bytes of code; build {:.2} ms, optimize {:.2} ms, generate {:.2} ms",
        code.size,
        ms(times.building),
        ms(times.optimizing),
        ms(times.generating),
    );
    name_for_perf(code.memory.start..code.memory.start + code.size, code);
}
