//! Generated programs print the same checksums in compiled code as in HotSpot's interpreter.

use std::path::Path;

use rjvm_generator::compare::Programs;
use rjvm_test_support::vm_under_test;

#[test]
fn compiled_code_agrees_with_the_reference() {
    let vm = vm_under_test!();
    let programs =
        Programs::prepare(&vm.jdk, &Path::new(env!("CARGO_TARGET_TMPDIR")).join("generated"), 0..40).unwrap();
    let failures = programs.compare(vm.executable.to_str().unwrap(), &["-Xbatch", "-XX:+VerifyIR"]).unwrap();
    assert_eq!(failures, [], "the programs are in {}", programs.folder.display());
}
