//! At each limit a program gets the Java error or the message that fits, and goes on. Every run has a cap on its memory.

use std::collections::HashSet;
use std::sync::LazyLock;

use rjvm_test_support::{Outcome, Program, Run, Vm, vm_under_test};

static VM: LazyLock<Vm> = LazyLock::new(|| vm_under_test!());

static LIMITS: LazyLock<Program> = LazyLock::new(|| Program::built(&VM, "Limits"));

const EAGER: &str = "-Xbatch -XX:CompileThreshold=100";

fn run_within(gigabytes: u32, arguments: &str) -> Outcome {
    let script = format!("ulimit -v {} && exec \"$@\"", gigabytes << 20);
    let shell = Run::new("sh".as_ref()).args(["-c", &script, "sh"]).args([&VM.executable]);
    shell.args(LIMITS.options()).args(arguments.split(' ')).finish()
}

fn run(arguments: &str) -> Outcome {
    run_within(8, arguments)
}

#[test]
fn too_little_address_space_is_explained() {
    let Outcome { status, stderr, .. } = run_within(2, "Limits heap");
    assert_eq!(status, Some(1));
    assert!(stderr.starts_with("Error: could not reserve memory"), "{stderr}");
    assert!(stderr.contains("`ulimit -v` allows 2048 MB") && stderr.lines().count() == 1, "{stderr}");
}

#[test]
fn the_heap_is_usable_again_after_it_was_full() {
    let errors = ["Java heap space", "Requested array size exceeds VM limit"];
    let errors = errors.map(|message| format!("java.lang.OutOfMemoryError: {message}\n")).concat();
    assert_eq!(run("-Xmx32m Limits heap").success(), errors + "8388608\n");
}

#[test]
fn a_thread_too_many_is_an_error() {
    assert!(run("Limits threads").success().starts_with("java.lang.OutOfMemoryError: unable to create native thread"));
}

#[test]
fn classes_can_be_defined_again_after_their_space_was_full() {
    assert_eq!(run("Limits classes").success(), "java.lang.OutOfMemoryError: Metaspace\nC9[]\n");
}

#[test]
fn generated_classes_leave_neither_names_nor_literals_behind() {
    assert_eq!(run("-Xmx48m Limits generate").success(), "flat\n");
}

#[test]
fn a_hierarchy_may_be_as_deep_as_the_stack_allows() {
    assert_eq!(run("Limits chain 300").success(), "C299[]\n");
    assert_eq!(run("-Xss144k Limits chain 2000").success(), "java.lang.StackOverflowError\n");
}

#[test]
fn an_array_has_up_to_255_dimensions() {
    assert_eq!(run("Limits dimensions").success(), "273\njava.lang.IllegalArgumentException\n");
}

#[test]
fn a_method_of_the_largest_size_runs() {
    assert_eq!(run(&format!("{EAGER} Limits method")).success(), run("-Xint Limits method").success());
}

#[test]
fn a_full_code_cache_is_swept() {
    let outcome = run(&format!("{EAGER} -XX:ReservedCodeCacheSize=256k -Xlog:jit:stderr Limits code"));
    assert!(outcome.stderr.contains("The code cache is full: discarding"));
    assert!(!outcome.stderr.contains("not compiled: the code cache is full"));
    assert_eq!(outcome.success(), run("-Xint Limits code").success());
}

#[test]
fn a_bug_in_the_compiler_ends_only_its_compilation() {
    let outcome = run(&format!("{EAGER} -XX:CICrashAt=3 -XX:+PrintCompilation Limits chain 300"));
    let (_, later) = outcome.stderr.split_once("stays interpreted, because rjvm's compiler has hit a bug").unwrap();
    assert!(later.contains("-XX:CICrashAt asks for this") && later.lines().count() > 10, "{later}");
    assert_eq!(outcome.success(), "C299[]\n");

    let Outcome { status, stderr, .. } = run(&format!("{EAGER} -XX:CICrashAt=3 -XX:+VerifyIR Limits chain 300"));
    assert!(status.is_none() && stderr.contains("has hit a bug in itself, not in your program"), "{stderr}");
}

#[test]
fn a_snapshot_that_would_fill_the_heap_is_not_used() {
    let folder = tempfile::tempdir().unwrap();
    let snapshot = folder.path().join("app.aot").display().to_string();
    run(&format!("-XX:AOTCacheOutput={snapshot} --initialize-at-build-time=Limits$Table Limits table")).success();
    let outcome = run(&format!("-XX:AOTCache={snapshot} -Xmx32m Limits table"));
    assert!(outcome.stderr.contains("its objects take more than half of the maximum heap size"), "{}", outcome.stderr);
    assert_eq!(outcome.success(), "20000000\n");
}

#[test]
fn a_critical_section_ends_on_the_reserved_stack() {
    for mode in ["-Xint", EAGER] {
        // The annotation counts only in a class of the boot loader.
        let arguments = format!("{mode} -Xbootclasspath/a:{} Limits critical", LIMITS.folder.display());
        assert_eq!(run(&arguments).success(), "0 left half done\n", "{mode}");
    }
}

#[test]
fn the_order_of_an_immutable_set_differs_between_runs() {
    let orders: HashSet<_> = (0..12).map(|_| run("Limits order").success()).collect();
    assert!(orders.len() > 1);
}
