//! A sample of the generated mutation programs passes on rjvm, and fails on a VM that lacks any step of the protocol.

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use rjvm_generator::mutation::driver::{Batch, Failure};
use rjvm_test_support::{Vm, vm_under_test};

static VM: LazyLock<Vm> = LazyLock::new(|| vm_under_test!());

static SAMPLE: LazyLock<Batch> =
    LazyLock::new(|| Batch::build(&VM.jdk, &Path::new(env!("CARGO_TARGET_TMPDIR")).join("mutation"), 1..81).unwrap());

fn has_stale_read(failures: &[Failure]) -> bool {
    failures.iter().any(|failure| failure.reason.starts_with("stale read"))
}

#[test]
fn no_read_is_stale() {
    let failures = SAMPLE.run(&|| Command::new(&VM.executable), &["-XX:+VerifyIR"]).unwrap();
    assert!(failures.is_empty(), "run one again with `scripts/mutate 1 SEED`: {failures:#?}");
}

#[test]
fn hotspot_passes_while_it_interprets_and_fails_when_it_trusts_finals() {
    let run = |options| SAMPLE.run(&|| Command::new(VM.hotspot().executable), options).unwrap();
    let failures = run(&["-Xint"]);
    assert!(failures.is_empty(), "{failures:#?}");
    let trusting = ["-XX:+UnlockExperimentalVMOptions", "-XX:+TrustFinalNonStaticFields", "-XX:-TieredCompilation"];
    assert!(has_stale_read(&run(&trusting)));
}

/// Runs the rjvm that was built with this test, since a release build cannot disable a step. Each step stops at its first
/// stale read.
#[test]
#[cfg_attr(not(any(debug_assertions, feature = "removable-traps")), ignore = "needs `--profile checked`")]
fn a_read_is_stale_without_any_one_step() {
    /// Some steps matter only in a race, which one pass over the sample may miss.
    const MAX_PASS_COUNT: usize = 8;
    let batches = SAMPLE.split(16);
    let steps = [
        "interpreted-bytecode",
        "compiled-bytecode",
        "compiled-unsafe",
        "unsafe",
        "jni",
        "installation",
        "frames",
        "unwinding",
        "continuations",
    ];
    for step in steps {
        let create_command = || {
            let mut command = Command::new(env!("CARGO_BIN_EXE_rjvm"));
            command.env("RJVM_WITHOUT_TRAPS", step);
            command
        };
        let mut attempts = std::iter::repeat_n(&batches, MAX_PASS_COUNT).flatten();
        let is_detected = attempts.any(|batch| has_stale_read(&batch.run(&create_command, &[]).unwrap()));
        assert!(is_detected, "no program read a stale value in {MAX_PASS_COUNT} passes without the step {step}");
    }
}
