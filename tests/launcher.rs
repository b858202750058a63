//! The ways to start and end a program, and what a user is told about bad input.

use std::fs;
use std::io::Write;
use std::sync::LazyLock;

use rjvm_test_support::{Outcome, Program, Run, Vm, repository, vm_under_test};

static VM: LazyLock<Vm> = LazyLock::new(|| vm_under_test!());

static ECHO: LazyLock<Program> = LazyLock::new(|| Program::built(&VM, "Echo"));

const VM_NAME: &str = "OpenJDK 64-Bit Server VM (rjvm)";

/// Runs with the classes of `Echo.java` on the class path.
fn run(arguments: &[&str]) -> Outcome {
    VM.command().args(ECHO.options()).args(arguments).finish()
}

#[track_caller]
fn assert_fails(outcome: Outcome, message: &str) {
    assert_eq!((outcome.status, outcome.stdout.as_str()), (Some(1), ""), "{}", outcome.stderr);
    assert!(outcome.stderr.starts_with(message), "{}", outcome.stderr);
}

#[test]
fn arguments_and_properties_reach_the_program() {
    assert_eq!(run(&["-Da=b c", "Echo", "a", "-Xint"]).success(), "[a, -Xint]\nb c\nnull\n");
    let in_utf8 = VM.command().env("LC_ALL", "C.UTF-8").args(ECHO.options()).args(["-Dé=😀", "Echo", "é"]);
    assert_eq!(in_utf8.finish().success(), "[é]\n😀\n");
}

#[test]
fn every_form_of_main_method_runs() {
    assert_eq!(run(&["Echo$Inherited"]).success(), "[]\n");
    assert_eq!(run(&["Echo$NoArguments", "unused"]).success(), "static, no arguments\n");
    assert_eq!(run(&["Echo$Instance", "argument"]).success(), "instance, argument\n");
    assert_eq!(run(&["--dry-run", "Echo$Throws"]).success(), "");
}

#[test]
fn jars_run_by_manifest_and_by_wildcard() {
    let scratch = tempfile::tempdir().unwrap();
    let jar = Run::new(&VM.jdk.join("bin/jar")).args(["--create", "--file=lib/app.jar", "--main-class=Echo", "-C"]);
    jar.args([ECHO.folder.as_os_str(), ".".as_ref()]).within(&scratch).finish().success();
    for how in [&["-jar", "lib/app.jar"][..], &["-cp", "lib/*", "Echo"]] {
        let outcome = VM.command().args(how).args(["java.class.path"]).within(&scratch).finish();
        assert_eq!(outcome.success(), "[java.class.path]\nlib/app.jar\n");
    }
}

#[test]
fn jars_run_from_any_path_with_a_wrapped_manifest_a_script_in_front_or_many_entries() {
    let (scratch, path) = (tempfile::tempdir().unwrap(), "мои файлы/应用 1.jar");
    fs::create_dir(scratch.path().join("мои файлы")).unwrap();
    for (script, entries) in [("#!/bin/sh\nexec java -jar \"$0\"\n", 0), ("", 66_000)] {
        let mut jar = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        let mut add = |name: &str, bytes: &[u8]| {
            let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
            jar.start_file(name, stored).unwrap();
            jar.write_all(bytes).unwrap();
        };
        add("META-INF/MANIFEST.MF", b"Manifest-Version: 1.0\r\nMain-Class: Ec\r\n ho\r\n\r\n");
        (0..entries).for_each(|number| add(&number.to_string(), b""));
        add("Echo.class", &fs::read(ECHO.folder.join("Echo.class")).unwrap());
        fs::write(scratch.path().join(path), [script.as_bytes(), jar.finish().unwrap().get_ref()].concat()).unwrap();
        let command = VM.command().env("LC_ALL", "C.UTF-8").args(["-jar", path, "java.class.path"]);
        assert_eq!(command.within(&scratch).finish().success(), format!("[java.class.path]\n{path}\n"));
    }
}

#[test]
fn a_source_file_runs() {
    let outcome = VM.command().args([repository("tests/programs/Echo.java"), "file.separator".into()]).finish();
    assert_eq!(outcome.success(), "[file.separator]\n/\n");
}

#[test]
fn modules_run_and_are_listed() {
    assert!(run(&["-m", "jdk.jartool/sun.tools.jar.Main", "--version"]).success().starts_with("jar 25"));
    assert!(run(&["--list-modules"]).success().starts_with("java.base@25"));
    assert!(run(&["-d", "java.sql"]).success().contains("\nexports javax.sql\n"));
}

#[test]
fn a_module_runs_from_the_module_path_and_can_be_patched() {
    let scratch = tempfile::tempdir().unwrap();
    let javac =
        |arguments: &[&str]| Run::new(&VM.jdk.join("bin/javac")).args(arguments).within(&scratch).finish().success();
    let write_main = |text: &str| {
        let source = format!("package app; class Main {{ void main() {{ IO.println({text}); }} }}");
        fs::write(scratch.path().join("Main.java"), source).unwrap();
    };
    fs::write(scratch.path().join("module-info.java"), "module app {}").unwrap();
    write_main("getClass().getModule()");
    javac(&["-d", "modules/app", "module-info.java", "Main.java"]);
    write_main("String.class.getModule().isOpen(\"java.lang\", getClass().getModule())");
    javac(&["-d", "patch", "Main.java"]);

    let run = |options: &[&str]| {
        VM.command().args(options).args(["-p", "modules", "-m", "app/app.Main"]).within(&scratch).finish()
    };
    assert_eq!(run(&[]).success(), "module app\n");
    assert_eq!(run(&["--patch-module=app=patch", "--add-opens", "java.base/java.lang=app"]).success(), "true\n");
}

#[test]
fn full_output_streams_do_not_change_the_status() {
    for (arguments, status) in
        [("-XX:+PrintCompilation -Xbatch -Xlog --list-modules", 0), ("--help", 0), ("-Xwrong", 1)]
    {
        let script = format!("\"$0\" {arguments} >/dev/full 2>&1");
        let outcome = Run::new("sh".as_ref()).args(["-c", &script]).args([&VM.executable]).finish();
        assert_eq!(outcome.status, Some(status), "{arguments}");
    }
}

#[test]
fn closed_standard_streams_do_not_change_the_status() {
    let shell = Run::new("sh".as_ref()).args(["-c", "exec \"$@\" <&- >&- 2>&-", "sh"]).args([&VM.executable]);
    assert_eq!(shell.args(ECHO.options()).args(["Echo", "java.home"]).finish().status, Some(0));
}

#[test]
fn the_perf_map_is_not_written_through_a_link() {
    let target = tempfile::NamedTempFile::new().unwrap();
    let script = "map=/tmp/perf-$$.map; ln -sf \"$1\" $map; echo $map; exec \"$0\" -XX:+PerfMap -version";
    let shell = Run::new("sh".as_ref()).args(["-c", script]).args([&VM.executable, target.path()]);
    let map = shell.finish().success();
    let sizes = [map.trim_end().as_ref(), target.path()].map(|path| fs::read(path).unwrap().len());
    fs::remove_file(map.trim_end()).unwrap();
    assert!(sizes[0] > 0 && sizes[1] == 0, "{sizes:?}");
}

#[test]
fn options_come_from_files_and_variables() {
    let scratch = tempfile::tempdir().unwrap();
    fs::write(scratch.path().join("options"), "# Saved on Windows\r\n-Da=\"from a file\"\r\nEcho a\r\n").unwrap();
    let command = VM.command().env("JAVA_TOOL_OPTIONS", "-Db=variable").args(ECHO.options()).args(["@options", "b"]);
    let outcome = command.within(&scratch).finish();
    assert_eq!(outcome.stderr, "Picked up JAVA_TOOL_OPTIONS: -Db=variable\n");
    assert_eq!(outcome.success(), "[a, b]\nfrom a file\nvariable\n");
}

#[test]
fn the_version_is_in_the_form_that_build_tools_parse() {
    let outcome = run(&["-version"]);
    let lines: Vec<_> = outcome.stderr.lines().collect();
    assert!(lines[0].contains(" version \"25") && lines[2].starts_with(VM_NAME), "{lines:?}");
    let [actual, expected] = [&*VM, &VM.hotspot()].map(|vm| vm.command().args(["--full-version"]).finish().success());
    assert_eq!(actual, expected);
    assert!(run(&["-Xinternalversion"]).success().starts_with(VM_NAME));
    assert_eq!(outcome.success(), "");
}

#[test]
fn assertions_are_off_unless_asked_for() {
    run(&["Echo$Asserts"]).success();
    assert_fails(run(&["-ea", "Echo$Asserts"]), "Exception in thread \"main\" java.lang.AssertionError: no arguments");
}

#[test]
fn an_uncaught_exception_is_reported_as_on_hotspot() {
    for class in ["Echo$Throws", "Echo$FailsToInitialize"] {
        let reference = VM.hotspot().command().args(ECHO.options()).args([class]).finish();
        assert!(reference.stderr.starts_with("Exception in thread \"main\""));
        assert_fails(run(&[class]), &reference.stderr);
    }
}

#[test]
fn the_vm_waits_for_threads_other_than_daemons_and_then_runs_hooks() {
    assert_eq!(run(&["Echo$OutlivesMain"]).success(), "main has ended\nhook\n");
}

#[test]
fn a_forked_vm_is_rjvm() {
    assert_eq!(run(&["Echo$Forks"]).success(), format!("[java.vm.name]\n{VM_NAME}\n"));
}

#[test]
fn a_forked_vm_is_rjvm_without_a_writable_home_directory() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let command = VM.command().env("XDG_CACHE_HOME", file.path()).env("XDG_DATA_HOME", file.path());
    let output = command.env("RJVM_JDK", &VM.jdk).args(ECHO.options()).args(["Echo$Forks"]).finish().success();
    assert_eq!(output, format!("[java.vm.name]\n{VM_NAME}\n"));
}

#[test]
fn the_java_home_outlives_the_cache_directory() {
    let user_home = tempfile::tempdir().unwrap();
    let command = VM.command().env("HOME", user_home.path()).env("XDG_CACHE_HOME", "").env("XDG_DATA_HOME", "");
    let output = command.env("RJVM_JDK", &VM.jdk).args(ECHO.options()).args(["Echo", "java.home"]).finish().success();
    fs::remove_dir_all(user_home.path().join(".cache")).unwrap();
    let java = std::path::Path::new(output.lines().last().unwrap()).join("bin/java");
    assert!(java.starts_with(user_home.path()), "{output}");
    assert_eq!(java.canonicalize().unwrap(), VM.executable);
}

#[test]
fn final_flags_show_the_values_in_effect_with_their_origins() {
    let command = VM.command().env("JAVA_TOOL_OPTIONS", "-Xss2m");
    let options = "-XX:+FoldConstantFields -Xms64m -Xmx64m -XX:+UseG1GC -XX:+PrintFlagsFinal -version";
    let output = command.args(options.split(' ')).finish().success();
    let rows: Vec<_> = output.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    for expected in [
        "bool FoldConstantFields = true {product} {command line}",
        "bool VerifyConstantFields = true {product} {ergonomic}",
        "size_t MinHeapSize = 67108864 {product} {command line}",
        "intx ThreadStackSize = 2048 {product} {environment}",
        "double MaxRAMPercentage = 25.000000 {product} {default}",
        "ccstr HeapDumpPath = {product} {default}",
        "bool UseG1GC = false {product} {command line, ergonomic}",
        "size_t G1HeapRegionSize = 0 {product} {default}",
    ] {
        assert!(rows.iter().any(|row| row == expected), "{expected} is not in\n{output}");
    }
    let line = run(&["-XX:+PrintCommandLineFlags", "-Xmx64m", "-Xbatch", "-version"]).success();
    assert!(line.contains("-XX:MaxHeapSize=67108864 ") && line.contains("-XX:-BackgroundCompilation "), "{line}");
    assert!(run(&["-XX:+PrintFlagsInitial"]).success().starts_with("[Global flags]\n"));
}

#[test]
fn a_missing_jdk_is_explained() {
    let outcome = VM.command().env("RJVM_JDK", "/nowhere").args(["Echo"]).finish();
    assert_fails(outcome, "Error: RJVM_JDK is /nowhere, which is not a JDK");
}

#[test]
fn an_unknown_flag_is_explained() {
    assert_fails(
        run(&["-XX:+FoldConstants", "Echo"]),
        "Error: Unrecognized VM option 'FoldConstants'. Did you mean '-XX:+FoldConstantFields'?\n",
    );
}

#[test]
fn a_missing_class_module_or_main_method_is_explained() {
    assert_fails(run(&["Absent"]), "Error: Could not find or load main class Absent\n");
    assert_fails(run(&["Echo$NoMain"]), "Error: Main method not found in class Echo$NoMain");
    assert_fails(
        run(&["-m", "absent/Main"]),
        "Error occurred during initialization of boot layer\njava.lang.module.FindException: Module absent not found\n",
    );
}

#[test]
fn a_malformed_class_file_or_jar_is_explained() {
    let scratch = tempfile::tempdir().unwrap();
    let class = fs::read(ECHO.folder.join("Echo.class")).unwrap();
    for (bytes, reason) in [(&class[..class.len() / 2], "Truncated class file"), (&class[1..], "Incompatible magic")] {
        fs::write(scratch.path().join("Echo.class"), bytes).unwrap();
        let message = "Error: LinkageError occurred while loading main class Echo\n\tjava.lang.ClassFormatError:";
        assert_fails(VM.command().args(["Echo"]).within(&scratch).finish(), &format!("{message} {reason}"));
    }
    let outcome = VM.command().args(["-jar", "Echo.class"]).within(&scratch).finish();
    assert_fails(outcome, "Error: An unexpected error occurred while trying to open file Echo.class");
}
