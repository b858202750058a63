//! The parser, the verifier and the flow analyses, on the JDK's own classes.

use std::path::PathBuf;

use rjvm_classfile::bytecode::{self, InvokeKind, Op};
use rjvm_classfile::jimage::Image;
use rjvm_classfile::{ClassFile, Constant, ParseOptions};
use rjvm_parser_checks::class_files::{Library, analyze};

fn jdk() -> PathBuf {
    rjvm_test_support::vm_under_test!().jdk
}

fn image() -> Image {
    Image::open(&jdk().join("lib/modules")).unwrap()
}

/// Whether the class calls an interface's method in a way that version 49 does not allow.
fn needs_new_calls(class: &ClassFile) -> bool {
    let bodies = class.methods.iter().filter_map(|method| method.code.as_ref());
    bodies.flat_map(|code| bytecode::instructions(&code.bytecode)).any(|instruction| match instruction.op {
        Op::Invoke(InvokeKind::Static | InvokeKind::Special, index) => {
            matches!(class.pool.get(index), Some(Constant::InterfaceMethod { .. }))
        }
        _ => false,
    })
}

fn check_every(step: usize) {
    let image = image();
    let mut library = Library::new(&image);
    let classes = image.resources().filter(|file| file.extension == b"class" && file.base != b"module-info");
    let mut count = 0;
    for file in classes.step_by(step) {
        let mut class = ClassFile::parse(file.bytes, ParseOptions { preview: true, ..Default::default() }).unwrap();
        assert_eq!(library.bytes(class.name()), Some(file.bytes));
        assert_eq!(library.verify(&class), Ok(()));
        class.methods.iter().for_each(|method| analyze(&class, method, true));
        if !needs_new_calls(&class) {
            class.version.major = 49;
            assert_eq!(library.verify(&class), Ok(()));
        }
        count += step;
    }
    assert!(count > 5000, "the image has only {count} classes");
}

#[test]
fn a_sample_of_classes_verifies() {
    check_every(40);
}

#[test]
#[ignore = "slow"]
fn all_classes_verify() {
    check_every(1);
}

#[test]
fn the_image_has_only_what_it_has() {
    let image = image();
    assert_eq!(image.module_of_package(b"java.sql"), Some(&b"java.sql"[..]));
    assert_eq!(image.module_of_package(b"java"), None);
    assert_eq!(image.find_class(b"java.sql", b"java/lang/Object"), None);
    assert!(Image::open(&std::env::current_exe().unwrap()).is_err());
}

#[test]
fn a_compressed_image_has_the_same_classes() {
    let folder = tempfile::tempdir().unwrap();
    let home = folder.path().join("home");
    let jlink = rjvm_test_support::Run::new(&jdk().join("bin/jlink"));
    jlink.args(["--add-modules", "java.base", "--compress", "zip-1", "--output"]).args([&home]).finish().success();
    let (plain, compressed) = (image(), Image::open(&home.join("lib/modules")).unwrap());
    let module = compressed.module_of_package(b"java/util").unwrap();
    let expected = plain.find_class(module, b"java/util/HashMap").unwrap();
    assert_eq!(compressed.find_class(module, b"java/util/HashMap"), Some(expected));
}
