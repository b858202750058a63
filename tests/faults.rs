//! Crashes, a full heap, and the signals that a VM survives.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::LazyLock;

use rjvm_test_support::{Outcome, Program, Run, Vm, vm_under_test};

static VM: LazyLock<Vm> = LazyLock::new(|| vm_under_test!());

static FAULTS: LazyLock<Program> = LazyLock::new(|| Program::built(&VM, "Faults"));

fn run(mode: &str, fault: &str) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    let command = VM.command().within(&folder).env("PRIVATE", "not for reports").args(FAULTS.options());
    command.args([mode, "--enable-native-access=ALL-UNNAMED", "Faults", fault]).finish()
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| rest.split_once(part).unwrap_or_else(|| panic!("no {part:?} in\n{text}")).1);
}

#[test]
fn a_crash_in_a_library_is_reported() {
    let Outcome { status, stderr, .. } = run("-Xint", "library");
    assert_eq!(status, None);
    let heading = ["SIGSEGV at address 0x10", "fflush", "-Xint", "rax", "Instructions:\n  0x"];
    assert_in_order(&stderr, &[&heading[..], &["at Faults.main(Faults.java:", "Native stack:", "fflush"]].concat());
    assert!(!stderr.contains("not for reports"));
}

#[test]
fn a_crash_in_compiled_code_is_reported() {
    let Outcome { status, stderr, .. } = run("-Xbatch", "compiled");
    assert_eq!(status, None);
    assert_in_order(&stderr, &["SIGSEGV at address 0x10", "in compiled code #", "Java stack:", "at Faults.main"]);
}

#[test]
fn a_stack_overflow_in_native_code_is_reported() {
    let Outcome { status, stderr, .. } = run("-Xint", "native-recursion");
    assert_eq!(status, None);
    assert_in_order(&stderr, &["SIGSEGV", "recurse", "Java stack:", "at Faults.main"]);
}

#[test]
fn max_fd_limit_selects_the_soft_limit_on_open_files() {
    let read_limits = |flag| {
        let shell = Run::new("sh".as_ref()).args(["-c", "ulimit -Sn 256 && ulimit -Hn 512 && exec \"$@\"", "sh"]);
        shell.args([&VM.executable]).args(FAULTS.options()).args([flag, "Faults", "file-limit"]).finish().success()
    };
    assert_eq!(["-XX:+MaxFDLimit", "-XX:-MaxFDLimit"].map(read_limits), ["512\n", "256\n"]);
}

#[test]
fn reading_a_file_that_has_shrunk_throws() {
    for mode in ["-Xint", "-Xbatch"] {
        assert_eq!(run(mode, "shrunk").success(), "a fault occurred in an unsafe memory access operation\n".repeat(2));
    }
}

#[test]
fn sigquit_prints_the_threads_and_their_deadlock_and_goes_on() {
    let output = run("-Xint", "quit").success();
    let (threads, deadlock) = output.split_once("Found one Java-level deadlock:").expect(&output);
    assert_in_order(threads, &["\"main\" #3\n", "at Faults.main", "- locked <0x", "(a java.lang.Class)"]);
    assert_in_order(threads, &["\"left\"", " daemon\n", "State: WAITING (parking)", "- parking to wait for"]);
    assert_in_order(threads, &["\"bystander\"", "State: BLOCKED", "- waiting to lock", "(a java.lang.StringBuilder)"]);
    assert_in_order(deadlock, &["\"left\":\n  waiting for ownable synchronizer", "held by \"right\""]);
    assert_in_order(deadlock, &["\"right\":\n  waiting to lock monitor", "held by \"left\"", "Found 1 deadlock."]);
    assert!(!deadlock.contains("bystander"), "{deadlock}");
}

fn exhaust(folder: &tempfile::TempDir, flags: &[&str]) -> Outcome {
    let command = VM.command().within(folder).args(FAULTS.options()).args(flags);
    command.args(["-Xmx16m", "-XX:+HeapDumpOnOutOfMemoryError", "Faults", "exhaust"]).finish()
}

/// `tests/applications` has a heap analyzer read such a dump.
#[test]
fn the_first_full_heap_is_dumped_to_a_private_file() {
    let folder = tempfile::tempdir().unwrap();
    let output = exhaust(&folder, &["-XX:HeapDumpPath=."]).success();
    let file = fs::read_dir(&folder).unwrap().next().expect("a dump").unwrap();
    let (name, dump) = (file.file_name().into_string().unwrap(), fs::read(file.path()).unwrap());
    let start = format!("java.lang.OutOfMemoryError: Java heap space\nDumping heap to ./{name} ...\n");
    assert!(output.starts_with(&format!("{start}Heap dump file created [{} bytes in ", dump.len())), "{output}");
    assert!(output.ends_with(" secs]\ncaught\ncaught\n") && name.starts_with("java_pid"), "{output}");
    assert!(dump.starts_with(b"JAVA PROFILE 1.0.2\0"));
    assert!(String::from_utf8_lossy(&dump).matches("hoarded ").count() > 1_000_000);
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_dump_replaces_no_file_and_comes_before_the_exit() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("taken"), "earlier").unwrap();
    let Outcome { status, stdout, .. } = exhaust(&folder, &["-XX:HeapDumpPath=taken", "-XX:+ExitOnOutOfMemoryError"]);
    let end = "Unable to create taken: File exists\nTerminating due to java.lang.OutOfMemoryError: Java heap space\n";
    assert!(status == Some(3) && stdout.ends_with(end), "{stdout}");
    assert_eq!(fs::read_to_string(folder.path().join("taken")).unwrap(), "earlier");
}
