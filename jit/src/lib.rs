//! The just-in-time compiler as the VM sees it: the steps from a hot method to installed code.

pub mod containment;
mod decisions;
mod disabled_intrinsics;
mod leaves;
mod listing;
mod pipeline;
mod report;
mod view;

use rjvm_options::CpuFeatures;
use rjvm_runtime::execution::tiering;
pub use rjvm_x64::disassembly;

/// Generates the stubs and the interpreter and, unless `-Xint` is given, connects the compiler to the runtime.
pub fn initialize() {
    let compiles = !rjvm_options::get().interpret_only;
    if compiles {
        check_cpu_features();
        disabled_intrinsics::initialize();
    }
    report::name_for_perf(rjvm_x64::generate(compiles), "interpreter and stubs");
    if compiles {
        tiering::queue::set_compiler(pipeline::compile);
    }
}

/// Exits if the processor cannot run compiled code, and warns of an AVX level that compiled code exceeds.
fn check_cpu_features() {
    if let Some((feature, _)) = (CpuFeatures::BASELINE - CpuFeatures::enabled()).iter_names().next() {
        rjvm_runtime::fatal(format_args!(
            "this processor lacks {feature}, which compiled code needs; -Xint runs without the compiler"
        ));
    }
    if rjvm_options::get().use_avx == 0 {
        rjvm_runtime::diagnostic!(
            "Warning: -XX:UseAVX=0 acts like -XX:UseAVX=1, because compiled code needs AVX; -Xint runs without the compiler"
        );
    }
}
