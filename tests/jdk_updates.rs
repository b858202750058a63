//! Changes that updates of JDK 25 have made, and simulations of those that a later update may make.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::sync::LazyLock;

use rjvm_classfile::jimage::Image;
use rjvm_test_support::{Outcome, Program, Run, Vm, vm_under_test};
use tempfile::TempDir;

static VM: LazyLock<Vm> = LazyLock::new(|| vm_under_test!());
static PROGRAM: LazyLock<Program> = LazyLock::new(|| Program::built(&VM, "JdkUpdates"));

/// Returns the `JAVA_VERSION` of the JDK under test.
fn read_jdk_version() -> String {
    let release = fs::read_to_string(VM.jdk.join("release")).unwrap();
    release.lines().find_map(|line| line.strip_prefix("JAVA_VERSION=")).unwrap().trim_matches('"').into()
}

/// Returns `bytes` with each occurrence of `old` replaced by `new`, which has the same length.
fn replace_bytes(bytes: &[u8], old: &str, new: &str) -> Vec<u8> {
    let mut replaced = bytes.to_vec();
    let matches = bytes.windows(old.len()).enumerate().filter(|(_, window)| *window == old.as_bytes());
    matches.for_each(|(start, _)| replaced[start..][..old.len()].copy_from_slice(new.as_bytes()));
    assert!(replaced != bytes, "{old} does not occur");
    replaced
}

/// Creates a JDK of links to the real one, with `content` as its file `lib/<library_name>`.
fn create_jdk_with_library(library_name: &str, content: &[u8]) -> TempDir {
    let home = tempfile::tempdir().unwrap();
    for directory in ["", "lib"] {
        fs::create_dir_all(home.path().join(directory)).unwrap();
        for entry in fs::read_dir(VM.jdk.join(directory)).unwrap().map(Result::unwrap) {
            if entry.file_name() != "lib" && entry.file_name() != library_name {
                symlink(entry.path(), home.path().join(directory).join(entry.file_name())).unwrap();
            }
        }
    }
    fs::write(home.path().join("lib").join(library_name), content).unwrap();
    home
}

/// Prepares a run on the JDK at `home`, whose temporary directory also takes rjvm's cache.
fn prepare_run(home: &Path) -> Run {
    VM.command().env("RJVM_JDK", home).env("XDG_CACHE_HOME", home.join("cache")).args(PROGRAM.options())
}

/// Prepares a run with `old` replaced by `new` in the class `name` of `java.base`, which is patched from `directory`.
fn prepare_patched_run(directory: &TempDir, name: &str, old: &str, new: &str) -> Run {
    let image = Image::open(&VM.jdk.join("lib/modules")).unwrap();
    let file = directory.path().join(format!("{name}.class"));
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, replace_bytes(image.find_class(b"java.base", name.as_bytes()).unwrap(), old, new)).unwrap();
    VM.command().args([format!("--patch-module=java.base={}", directory.path().display())])
}

#[test]
fn unknown_imports_of_libjava_do_not_prevent_startup() {
    let library = fs::read(VM.jdk.join("lib/libjava.so")).unwrap();
    let library = replace_bytes(&replace_bytes(&library, "JVM_Yield", "JVM_Later"), "JVM_HoldsLock", "NewEntryPoint");
    let home = create_jdk_with_library("libjava.so", &library);
    assert_eq!(prepare_run(home.path()).args(["JdkUpdates", "referent"]).finish().success(), "referent\nnull\n");
}

#[test]
fn an_unknown_import_fails_by_name_when_called() {
    let home = create_jdk_with_library("libfuture.so", &fs::read(PROGRAM.folder.join("libjdkupdates.so")).unwrap());
    let run = prepare_run(home.path()).args(["JdkUpdates", "import"]).args([home.path().join("lib/libfuture.so")]);
    let Outcome { status, stdout, stderr } = run.finish();
    assert_eq!((status, stdout.as_str()), (Some(1), "processors: true\n"), "{stderr}");
    let expected =
        format!("future_function_without_prefix, which rjvm does not provide for JDK {}", read_jdk_version());
    assert!(stderr.contains(&expected), "{stderr}");
}

#[test]
fn an_undefined_symbol_of_an_application_library_fails_the_load() {
    let run = VM.command().args(PROGRAM.options()).args(["JdkUpdates", "import"]);
    let Outcome { stdout, stderr, .. } = run.args([PROGRAM.folder.join("libjdkupdates.so")]).finish();
    assert!(
        stdout.is_empty() && stderr.contains("UnsatisfiedLinkError") && stderr.contains("undefined symbol"),
        "{stderr}"
    );
}

#[test]
fn an_unknown_native_method_fails_by_name_when_called() {
    let directory = tempfile::tempdir().unwrap();
    let run = prepare_patched_run(&directory, "java/lang/ref/Reference", "clear0", "clear9");
    let Outcome { stdout, stderr, .. } = run.args(PROGRAM.options()).args(["JdkUpdates", "referent"]).finish();
    assert_eq!(stdout, "referent\n", "{stderr}");
    assert!(stderr.contains("UnsatisfiedLinkError: 'void java.lang.ref.Reference.clear9()'"), "{stderr}");
}

#[test]
fn a_missing_field_or_method_is_reported_with_the_jdk_version() {
    for (old, new, member) in [("eetop", "eetip", "eetop J"), ("exit", "quit", "exit ()V")] {
        let directory = tempfile::tempdir().unwrap();
        let run = prepare_patched_run(&directory, "java/lang/Thread", old, new);
        let Outcome { status, stderr, .. } = run.args(["-version"]).finish();
        let expected = format!(" at {} has no java.lang.Thread.{member}", VM.jdk.display());
        assert!(status == Some(1) && stderr.contains(&expected), "{stderr}");
        assert!(stderr.contains(&format!("Error: JDK {}", read_jdk_version())), "{stderr}");
    }
}

#[test]
fn an_intrinsic_falls_back_to_java_code_if_its_field_is_renamed() {
    let directory = tempfile::tempdir().unwrap();
    let case = Program::new(&rjvm_test_support::repository("tests/cases/jvm/LibraryIntrinsics.java"), &[]);
    rjvm_test_support::build(&VM, [&case]);
    drop(prepare_patched_run(&directory, "sun/security/provider/MD5", "state", "other"));
    // These are the length and the bytes of a constant pool entry.
    let run = prepare_patched_run(&directory, "com/sun/crypto/provider/AESCrypt", "\u{1}\0\u{1}K", "\u{1}\0\u{1}Q");
    assert_eq!(run.args(case.options()).args(["-Xbatch", &case.name]).finish().success(), case.expected());
}

#[test]
fn the_aot_cache_bean_ends_a_recording_once() {
    let directory = tempfile::tempdir().unwrap();
    let run = |flags: &[&str]| {
        let command = VM.command().within(&directory).args(PROGRAM.options()).args(flags);
        command.args(["JdkUpdates", "recording", "app.aot"]).finish().success()
    };
    let has_bean = read_jdk_version().split('.').nth(2).is_some_and(|update| update.parse::<u32>().unwrap() >= 4);
    assert_eq!(run(&[]), if has_bean { "false false\nfalse false\n" } else { "" });
    let output = run(&["-XX:AOTCacheOutput=app.aot"]);
    assert_eq!(output.ends_with("true true\nfalse true\n"), has_bean, "{output}");
    assert!(directory.path().join("app.aot").exists());
}
