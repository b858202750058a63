//! The commands in `examples/README.md` print what that page says they do.

use std::fs;

use rjvm_test_support::{Run, repository, sources_in, vm_under_test};

/// Runs the `sh` block under a heading. Each line of its `text` block is one of the output, or up to `...` the start of one.
fn check(heading: &str) {
    let page = fs::read_to_string(repository("examples/README.md")).unwrap();
    let section = page.split_once(&format!("\n## {heading}\n")).expect("the heading").1;
    let block =
        |kind| section.split_once(&format!("```{kind}\n")).and_then(|(_, rest)| rest.split("```").next()).unwrap();

    let folder = tempfile::tempdir().unwrap();
    for source in sources_in(&repository("examples")) {
        fs::copy(&source, folder.path().join(source.file_name().unwrap())).unwrap();
    }
    std::os::unix::fs::symlink(vm_under_test!().executable, folder.path().join("rjvm")).unwrap();
    let script = format!("PATH=$PWD:$PATH; exec 2>&1\n{}", block("sh"));
    let output = Run::new("sh".as_ref()).args(["-ec", &script]).within(&folder).finish().success();

    assert_eq!(output.lines().count(), block("text").lines().count(), "{output}");
    for (line, shown) in output.lines().zip(block("text").lines()) {
        assert!(shown.strip_suffix("...").map_or(line == shown, |start| line.starts_with(start)), "{output}");
    }
}

#[test]
fn folding() {
    check("Folding");
}

#[test]
fn deserializer() {
    check("A deserializer on larval objects");
}

#[test]
fn snapshot() {
    check("A snapshot");
}
