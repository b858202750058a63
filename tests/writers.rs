//! Each way to write a final field is reported, or denied, under its own route, whatever has been compiled or folded.

use std::sync::LazyLock;

use rjvm_test_support::{Outcome, Program, Vm, vm_under_test};

static VM: LazyLock<Vm> = LazyLock::new(|| vm_under_test!());

static WRITERS: LazyLock<Program> = LazyLock::new(|| Program::built(&VM, "Writers"));

const NUMBER: &str = "Writers$Target.number";
const NATIVE: &str = "native code";

/// The writes of `Writers.java`: the way, its route, the field and the writer.
const WRITES: [(&str, &str, &str, &str); 16] = [
    ("Field.set", "reflection", NUMBER, "Writers.lambda$main$0(Writers.java:72)"),
    ("Field.setInt", "reflection", NUMBER, "Writers.lambda$main$1(Writers.java:73)"),
    ("method reference", "reflection", NUMBER, "a method reference in Writers"),
    ("setter", "handle", NUMBER, "Writers.lambda$main$2(Writers.java:75)"),
    ("proxy", "handle", NUMBER, "Writers.lambda$main$3(Writers.java:76)"),
    ("VarHandle.set", "handle", NUMBER, "Writers.lambda$main$4(Writers.java:77)"),
    ("VarHandle.getAndAdd", "handle", NUMBER, "Writers.lambda$main$5(Writers.java:78)"),
    ("VarHandle of a byte", "handle", "Writers$Target.small", "Writers.lambda$main$6(Writers.java:79)"),
    ("static setter", "handle", "Writers.STATIC", "Writers.lambda$main$7(Writers.java:80)"),
    ("sun.misc.Unsafe", "unsafe", NUMBER, "Writers.lambda$main$8(Writers.java:81)"),
    ("internal Unsafe", "unsafe", NUMBER, "Writers.lambda$main$9(Writers.java:82)"),
    ("narrow Unsafe", "unsafe", NUMBER, "Writers.lambda$main$10(Writers.java:83)"),
    ("SetIntField", "jni", NUMBER, "Writers.setField(Native Method)"),
    ("SetStaticIntField", "jni", "Writers.STATIC", "Writers.setStatic(Native Method)"),
    ("attached thread", "jni", NUMBER, NATIVE),
    ("old class file", "bytecode", "Version52.number", "Version52.set(Unknown Source)"),
];

const INTERPRETED: &[&str] = &["-Xint"];
const COMPILED: &[&str] = &["-Xbatch", "-XX:CompileThreshold=100"];
const FOLDED: &[&str] = &["-Xbatch", "-XX:CompileThreshold=100", "-XX:+FoldConstantFields"];

fn run(mode: &[&str], flag: &str) -> Outcome {
    VM.command().args(mode).args([flag]).args(WRITERS.options()).args(["Writers"]).finish()
}

fn by(route: &str, writer: &str) -> String {
    let source = if writer == NATIVE { String::new() } else { format!(" from file://{}/", WRITERS.folder.display()) };
    format!("written by {route} in {writer}{source}")
}

/// What the program prints when one route is denied.
fn output(denied: &str) -> String {
    let thrown = if denied == "reflection" { "IllegalAccessException" } else { "IllegalAccessError" };
    let line = |(way, route, field, writer)| match route == denied {
        true => format!("{way}: unchanged, java.lang.{thrown}: final field {field} may not be {}\n", by(route, writer)),
        false => format!("{way}: written, returned\n"),
    };
    WRITES.map(line).concat()
}

#[test]
fn each_write_is_reported_once_under_the_api_that_its_writer_called() {
    let warning = |(_, route, field, writer)| {
        let remedy = match route {
            "reflection" | "handle" => "--enable-final-field-mutation=ALL-UNNAMED".into(),
            _ => format!("-XX:ConstantFieldAction={route}:allow"),
        };
        format!(
            "WARNING: final field {field} was {}\nWARNING: Results stay right, but code that folded the field is \
             discarded. Make the field non-final, call rjvm.ConstantFields.declareMutable, or accept such writes with \
             {remedy}\n",
            by(route, writer)
        )
    };
    let unsafe_too = "-XX:+VerifyUnsafeUpdates";
    for (mode, flag) in [(INTERPRETED, unsafe_too), (COMPILED, unsafe_too), (FOLDED, "-XX:+VerifyConstantFields")] {
        let outcome = run(mode, flag);
        assert_eq!(outcome.stderr, WRITES.map(warning).concat(), "{mode:?}");
        assert_eq!(outcome.success(), output("none"), "{mode:?}");
    }
}

#[test]
fn deny_stops_the_writes_of_its_route_and_no_others() {
    for route in ["reflection", "handle", "unsafe", "jni", "bytecode"] {
        for mode in [INTERPRETED, COMPILED, FOLDED] {
            let outcome = run(mode, &format!("-XX:ConstantFieldAction=allow,{route}:deny"));
            assert_eq!(outcome.stderr, "", "{route} with {mode:?}");
            assert_eq!(outcome.success(), output(route), "{route} with {mode:?}");
        }
    }
}

#[test]
fn the_modes_that_unsafe_builds_from_others_are_reported_when_compiled() {
    let program = Program::built(&VM, "HandleModes");
    // With `CompileOnly`, interpreted handles call Unsafe's compiled methods.
    for only in [&[][..], &["-XX:CompileOnly=jdk.internal.misc.Unsafe.*"]] {
        let command = VM.command().args(COMPILED).args(only).args(["-XX:+VerifyConstantFields"]);
        let outcome = command.args(program.options()).args(["HandleModes"]).finish();
        for field in ["small", "real", "bits", "weak", "released"] {
            let warning = format!("final field HandleModes.{field} was written by handle in HandleModes.write");
            assert!(outcome.stderr.contains(&warning), "{field} with {only:?}: {}", outcome.stderr);
        }
    }
}

#[test]
fn a_writer_is_reported_although_the_code_that_it_calls_has_settled_another() {
    let program = Program::built(&VM, "HotWriters");
    // With `CompileOnly`, the writers' frames are interpreted.
    for only in [&[][..], &["-XX:CompileOnly=java.*,jdk.*"]] {
        let outcome = VM.command().args(FOLDED).args(only).args(program.options()).args(["HotWriters"]).finish();
        let lines = outcome.stderr.split("HotWriters.write(HotWriters.java:").skip(1).map(|rest| &rest[..2]);
        assert_eq!(lines.collect::<Vec<_>>(), ["17", "19", "21"], "{only:?}");
        assert_eq!(outcome.success(), "0\n", "{only:?}");
    }
}

#[test]
fn a_store_that_a_snapshot_linked_without_verification_is_reported() {
    let (program, scratch) = (Program::built(&VM, "OldWriter"), tempfile::tempdir().unwrap());
    let class_path = format!("--class-path={}:old", program.folder.display());
    let run = |arguments: &[&str]| VM.command().args([&class_path]).args(arguments).within(&scratch).finish();
    std::fs::create_dir(scratch.path().join("old")).unwrap();
    run(&["OldWriter", "old"]).success();
    run(&["-XX:AOTCacheOutput=app.aot", "OldWriter"]).success();
    let stderr = run(&["-XX:AOTMode=on", "-XX:AOTCache=app.aot", "-XX:+VerifyConstantFields", "OldWriter"]).stderr;
    assert!(stderr.contains("final field Old.number was written by bytecode in Old.set"), "{stderr}");
}
