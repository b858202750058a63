//! Builds Java programs, and runs them on rjvm or on HotSpot, for the tests and the benchmarks.
//!
//! Whatever goes wrong here is a fault of the set-up and not of the VM under test, so it panics.

mod program;
mod vm;

pub use program::{Program, build, sources_in};
pub use vm::{Outcome, Run, Vm};

/// A path in the repository.
pub fn repository(path: &str) -> std::path::PathBuf {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2);
    root.expect("this crate lies in tests/support").join(path)
}

/// The rjvm that an integration test runs: `RJVM_BINARY`, or else the one that cargo built with the test.
#[macro_export]
macro_rules! vm_under_test {
    () => {
        $crate::Vm::rjvm(std::env::var_os("RJVM_BINARY").unwrap_or(env!("CARGO_BIN_EXE_rjvm").into()).as_ref())
    };
}
