//! The flags that select instructions change compiled code but not its results, and the code has addresses only in
//! relocations.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use rjvm_test_support::{Outcome, Program, Vm, vm_under_test};

static VM: LazyLock<Vm> = LazyLock::new(|| vm_under_test!());
static PROGRAM: LazyLock<Program> = LazyLock::new(|| Program::built(&VM, "GeneratedCode"));
static INTERPRETED_RESULT: LazyLock<String> = LazyLock::new(|| run(&["-Xint"], "0").success());

fn run(flags: &[&str], extra_class_count: &str) -> Outcome {
    let command = VM.command().args(PROGRAM.options()).args(["-Xbatch", "-XX:CompileOnly=GeneratedCode*"]);
    command.args(flags).args([&PROGRAM.name, extra_class_count]).finish()
}

/// Checks the result of a run with `flags`, and returns all of its output.
fn run_compiled(flags: &[&str], extra_class_count: &str) -> String {
    let Outcome { status, stdout, stderr } = run(flags, extra_class_count);
    assert!(status == Some(0) && stdout.contains(&*INTERPRETED_RESULT), "{flags:?}\n{stdout}\n{stderr}");
    stdout + &stderr
}

/// Returns the methods that `-XX:+PrintInlining` reports as intrinsics.
fn parse_intrinsics(output: &str) -> BTreeSet<&str> {
    output.lines().filter(|line| line.ends_with(" intrinsic")).filter_map(|it| it.split_whitespace().nth(2)).collect()
}

#[test]
fn avx_levels_below_2_remove_vector_loops_and_avx2_leaves() {
    for level in 0..=3 {
        let output = run_compiled(&[&format!("-XX:UseAVX={level}"), "-XX:+PrintAssembly", "-XX:+PrintInlining"], "0");
        let intrinsics = parse_intrinsics(&output);
        assert_eq!(output.contains(" ymm"), level >= 2, "level {level}");
        assert_eq!(intrinsics.contains("java.lang.StringLatin1.indexOfChar"), level >= 2, "level {level}");
        assert!(intrinsics.contains("java.lang.Long.compress"), "level {level}");
        assert_eq!(output.contains("Warning: -XX:UseAVX=0 acts like -XX:UseAVX=1"), level == 0, "level {level}");
    }
    let Outcome { status, stderr, .. } = run(&["-XX:UseAVX=4"], "0");
    assert!(status == Some(1) && stderr.contains("-XX:UseAVX must be from 0 to 3, but is 4"), "{stderr}");
}

#[test]
fn only_the_named_intrinsics_are_disabled() {
    let default_output = run_compiled(&["-XX:+PrintInlining"], "0");
    let flags = ["-XX:DisableIntrinsic=_indexOfChar,_dsin,_missing", "-XX:DisableIntrinsic=java.lang.Long.compress"];
    let output = run_compiled(&["-XX:+PrintInlining", flags[0], flags[1]], "0");
    let disabled = &parse_intrinsics(&default_output) - &parse_intrinsics(&output);
    assert_eq!(
        disabled,
        ["java.lang.Long.compress", "java.lang.Math.sin", "java.lang.StringLatin1.indexOfChar"].into()
    );
    let warnings: Vec<_> = output.lines().filter(|line| line.starts_with("Warning")).collect();
    assert!(matches!(warnings[..], [warning] if warning.contains("=_missing is ignored")), "{warnings:?}");
}

/// The second run has its metadata at other addresses, and address space randomization moves the native functions.
#[test]
fn code_is_equal_outside_relocations_at_shifted_addresses() {
    for folding in ["-XX:-FoldConstantFields", "-XX:+FoldConstantFields"] {
        let [first, shifted] = ["0", "100"].map(|extra_class_count| {
            let output = run_compiled(&[folding, "-Xlog:jit=trace"], extra_class_count);
            let checksums = output.lines().filter(|line| line.contains("before relocation"));
            checksums.map(|line| line.split_once("] ").unwrap().1.to_string()).collect::<Vec<_>>()
        });
        assert!(first.len() >= 5, "{first:?}");
        assert_eq!(first, shifted);
    }
}
