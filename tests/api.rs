//! The Java API and the life of larval objects, on rjvm and as plain Java on HotSpot.

use std::path::Path;
use std::sync::LazyLock;

use rjvm_test_support::{Run, Vm, repository, vm_under_test};
use tempfile::TempDir;

static VM: LazyLock<Vm> = LazyLock::new(|| vm_under_test!());

/// The path of the API's jar, and a folder with `Api.java` compiled against it.
fn compiled() -> (String, TempDir) {
    let (jar, classes) = (VM.command().args(["--print-api-jar"]).finish().success(), tempfile::tempdir().unwrap());
    let javac = Run::new(&VM.jdk.join("bin/javac")).args(["-cp", jar.trim_end(), "-d"]);
    javac.args([classes.path(), &repository("tests/programs/Api.java")]).finish().success();
    (jar.trim_end().into(), classes)
}

fn output(vm: &Vm, flags: &[&str], class_path: &[&Path]) -> String {
    let class_path = std::env::join_paths(class_path).unwrap();
    let outcome = vm.command().args(flags).args(["-cp".into(), class_path, "Api".into()]).finish();
    assert_eq!((outcome.status, outcome.stderr.as_str()), (Some(0), ""));
    outcome.stdout
}

#[test]
fn larval_and_declared_writes_are_never_denied_and_the_api_is_plain_java_elsewhere() {
    let (jar, classes) = compiled();
    let expected = std::fs::read_to_string(repository("tests/programs/Api.expected")).unwrap();
    let strict = ["-XX:+FoldConstantFields", "-XX:ConstantFieldAction=deny", "-Xbatch", "-XX:CompileThreshold=200"];
    assert_eq!(output(&VM, &strict, &[classes.path()]), expected);
    assert_eq!(output(&VM, &strict, &[classes.path(), jar.as_ref()]), expected);

    let never_larval = expected.replace("true", "false").replace("beside a final: false", "beside a final: true");
    assert_eq!(output(&VM.hotspot(), &[], &[classes.path(), jar.as_ref()]), never_larval);
}
