//! JEP 500's flags predict what JDK 26 allows, and a warning names the writer's jar by its URL.

use std::sync::LazyLock;

use rjvm_test_support::{Outcome, Program, Vm, vm_under_test};

static VM: LazyLock<Vm> = LazyLock::new(|| vm_under_test!());
static PROGRAM: LazyLock<Program> = LazyLock::new(|| Program::built(&VM, "MutationRules"));

const DENY: &str = "--illegal-final-field-mutation=deny";
const ALLOW: &str = "--illegal-final-field-mutation=allow";
const ENABLE: &str = "--enable-final-field-mutation=ALL-UNNAMED";
const OPEN: &str = "--add-opens=java.base/java.util.concurrent.atomic=ALL-UNNAMED";

fn run_program(flags: &[&str], arguments: &[&str]) -> Outcome {
    let command = VM.command().args(["--sun-misc-unsafe-memory-access=allow"]).args(flags);
    command.args(PROGRAM.options()).args(["MutationRules"]).args(arguments).finish()
}

/// `own` is the outcome for a class of the program, and `jdk` the one for a class of the JDK.
fn check_outcomes(flags: &[&str], own: &str, jdk: &str) {
    let expected = format!(
        "larval: {own}\nunreflectSetter: {own}\nunreflectGetter: allowed\nJDK field: {jdk}\nJDK setter: {jdk}\n"
    );
    for mode in [&["-Xint"][..], &["-Xbatch", "-XX:CompileThreshold=100", "-XX:+FoldConstantFields"]] {
        assert_eq!(run_program(&[mode, flags].concat(), &[]).success(), expected, "{mode:?} {flags:?}");
    }
}

#[test]
fn deny_covers_larval_objects_and_the_creation_of_setters() {
    check_outcomes(&[DENY], "denied", "denied");
    check_outcomes(&[DENY, OPEN], "denied", "denied");
    check_outcomes(&[DENY, OPEN, ENABLE], "allowed", "allowed");
}

#[test]
fn the_package_must_be_open_under_either_flag() {
    check_outcomes(&[], "allowed", "allowed");
    check_outcomes(&[ALLOW], "allowed", "denied");
    check_outcomes(&[ENABLE], "allowed", "denied");
    check_outcomes(&[ALLOW, OPEN], "allowed", "allowed");
}

#[test]
fn modules_that_are_not_enabled_get_warnings_by_default() {
    let stderr = run_program(&["--enable-final-field-mutation=java.sql"], &[]).stderr;
    for route in ["reflection", "handle"] {
        assert!(stderr.contains(&format!("MutationRules$Target.value was written by {route} in")), "{stderr}");
    }
}

#[test]
fn a_warning_shows_the_url_of_a_nested_jar() {
    let stderr = run_program(&["-XX:+VerifyConstantFields"], &["nested"]).stderr;
    assert!(stderr.contains(" from jar:nested:/app.jar/!BOOT-INF/lib/library.jar!/\n"), "{stderr}");
}
