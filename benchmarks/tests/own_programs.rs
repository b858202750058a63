//! The benchmark command on a user's own programs.

use std::fs;
use std::path::Path;

use rjvm_test_support::{Outcome, Run, Vm, repository};
use serde_json::Value;

const SUM: &str = "package shop; public class Sum implements java.util.function.LongSupplier {
    public long getAsLong() { return java.util.stream.LongStream.range(0, 100).sum(); } }";
const SUM_IDEAL: &str = "package shop; public class SumIdeal implements java.util.function.LongSupplier {
    public long getAsLong() { return 4950; } }";
const NAMES_ITS_VM: &str = "public class Vm {
    public static void main(String[] args) { System.out.println(System.getProperty(args[0])); } }";

fn rjvm() -> Vm {
    Vm::rjvm(&std::env::var_os("RJVM_BINARY").map_or(repository("target/release/rjvm"), Into::into))
}

fn compare(folder: &Path, arguments: &[&str]) -> Outcome {
    let run = Run::new(env!("CARGO_BIN_EXE_compare").as_ref()).args(["--vm".as_ref(), rjvm().executable.as_path()]);
    run.args(["--forks=1", "--warmup=5", "--measure=5"]).args(arguments).within(folder).finish()
}

#[test]
fn a_source_and_its_twin_give_a_table_and_both_files() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("Sum.java"), SUM).unwrap();
    fs::write(folder.path().join("SumIdeal.java"), SUM_IDEAL).unwrap();

    let table = compare(folder.path(), &["Sum.java", "--json=r.json", "--svg=r.svg"]).success();

    assert!(table.contains("| shop.Sum ") && table.contains("rjvm, folding over HotSpot, folded in source"), "{table}");
    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    let json: Value = serde_json::from_str(&read("r.json")).unwrap();
    assert_eq!(json["benchmarks"][0]["cells"][4]["agrees"], true);
    assert_eq!(json["speed_ups"][1]["over"], "HotSpot, trusting finals");
    assert!(read("r.svg").contains("shop.Sum"));
}

#[test]
fn a_jar_whose_output_differs_between_the_vms_is_named() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("Vm.java"), NAMES_ITS_VM).unwrap();
    let tool = |name| Run::new(&rjvm().jdk.join("bin").join(name)).within(&folder);
    tool("javac").args(["Vm.java"]).finish().success();
    tool("jar").args(["-cfe", "my app.jar", "Vm", "Vm.class"]).finish().success();

    compare(folder.path(), &["Vm.class", "Vm", "--", "java.version"]).success();
    let outcome = compare(folder.path(), &["my app.jar", "--", "java.vm.name"]);

    assert_eq!(outcome.status, Some(1));
    assert_eq!(outcome.stdout.matches("(wrong)").count(), 2);
    assert!(outcome.stderr.ends_with("\n  Vm on rjvm\n  Vm on rjvm, folding\n"), "{}", outcome.stderr);
}

#[test]
fn a_subject_that_cannot_run_gets_a_message() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("text.jar"), "no zip").unwrap();
    for (arguments, message) in [
        (&["Gone.java"][..], "Gone.java: no such file"),
        (&["flod"], "flod: it is not a suite, a file, or a class on the class path"),
        (&["text.jar"], "text.jar: java.util.zip.ZipException"),
        (&["fold", "Gone"], "the suite has no benchmark called Gone"),
        (&["fold", "--svg=gone/r.svg"], "its folder does not exist"),
    ] {
        let outcome = compare(folder.path(), arguments);
        assert!(outcome.status == Some(1) && outcome.stderr.contains(message), "{outcome:?}");
    }
}
