//! Arguments are bytes. Java code sees them decoded as on HotSpot, and the VM opens the files that they name.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::sync::LazyLock;

use rjvm_test_support::{Program, Run, Vm, vm_under_test};
use tempfile::TempDir;

static VM: LazyLock<Vm> = LazyLock::new(|| vm_under_test!());

static PROGRAM: LazyLock<Program> = LazyLock::new(|| Program::built(&VM, "Encodings"));

const LATIN_1: &str = "latin1";

/// Returns the bytes of `text`, each of whose characters is below U+0100.
fn to_bytes(text: &str) -> OsString {
    OsString::from_vec(text.chars().map(|character| u8::try_from(character).unwrap()).collect())
}

/// Creates a working directory with the locale [`LATIN_1`], which few systems have installed.
fn create_working_directory() -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    let rows: String = (0..=255).map(|byte| format!("<U{byte:04X}> \\x{byte:02x}\n")).collect();
    fs::write(directory.path().join("charmap"), format!("<code_set_name> ISO-8859-1\nCHARMAP\n{rows}END CHARMAP\n"))
        .unwrap();
    fs::write(directory.path().join("source"), "LC_CTYPE\nEND LC_CTYPE\n").unwrap();
    let localedef = Run::new("localedef".as_ref()).args(["-c", "-f", "./charmap", "-i", "./source", "./latin1"]);
    // The status reports the categories that the source omits.
    let outcome = localedef.within(&directory).finish();
    assert!(directory.path().join("latin1/LC_CTYPE").exists(), "{outcome:?}");
    directory
}

fn prepare_run(vm: &Vm, directory: &TempDir, locale: &str, arguments: &str) -> Run {
    let command = vm.command().env("LC_ALL", "").env("LANG", "C").env("LC_CTYPE", locale);
    let command = if locale == LATIN_1 { command.env("LOCPATH", directory.path()) } else { command };
    command.args(arguments.split(' ').map(to_bytes)).within(directory)
}

/// Creates the jar `name`, with the test program as its main class.
fn create_jar(directory: &TempDir, name: &OsStr) {
    let jar = Run::new(&VM.jdk.join("bin/jar")).args(["--create", "--file=app.jar", "--main-class=Encodings", "-C"]);
    jar.args([PROGRAM.folder.as_os_str(), ".".as_ref()]).within(directory).finish().success();
    let path = directory.path().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::rename(directory.path().join("app.jar"), path).unwrap();
}

#[test]
fn options_from_every_source_are_decoded_in_the_locale() {
    let directory = create_working_directory();
    create_jar(&directory, "app.jar".as_ref());
    // The value has an `é` in Latin-1, one in UTF-8, and a truncated UTF-8 sequence.
    let value = "é-Ã©-â\u{82}";
    fs::write(directory.path().join(to_bytes("options-é")), to_bytes(&format!("-Dfile={value}")).into_vec()).unwrap();
    for (locale, decoded) in [
        (LATIN_1, "<e9>-<c3><a9>-<e2><82>"),
        ("C.UTF-8", "<fffd>-<e9>-<fffd>"),
        ("C", "<fffd>-<fffd><fffd>-<fffd><fffd>"),
    ] {
        let arguments = format!("-Dné={value} @options-é -jar app.jar né file tool launcher");
        let [actual, expected] = [&*VM, &VM.hotspot()].map(|vm| {
            let variables =
                [("JAVA_TOOL_OPTIONS", "-Dtool="), ("JDK_JAVA_OPTIONS", "-Dlauncher="), ("LD_LIBRARY_PATH", "/")];
            let add_variable = |run: Run, (name, prefix)| run.env(name, to_bytes(&format!("{prefix}{value}")));
            variables.into_iter().fold(prepare_run(vm, &directory, locale, &arguments), add_variable).finish().success()
        });
        assert_eq!(actual, expected, "{locale}");
        assert!(actual.ends_with(&format!("property: {decoded}\n").repeat(4)), "{actual}");
    }
}

#[test]
fn class_paths_jars_and_main_classes_have_latin_1_names() {
    let directory = create_working_directory();
    create_jar(&directory, &to_bytes("bibliothèque/café.jar"));
    fs::write(directory.path().join(to_bytes("Été.java")), "class Été { void main() { IO.println(1); } }").unwrap();
    let run = |vm: &Vm, arguments: &str| {
        prepare_run(vm, &directory, LATIN_1, arguments)
            .env("CLASSPATH", to_bytes("bibliothèque/café.jar"))
            .finish()
            .success()
    };
    run(&VM.hotspot(), "-m jdk.compiler/com.sun.tools.javac.Main -d classes-é Été.java");
    for arguments in [
        "Encodings",
        "-jar bibliothèque/café.jar",
        "-cp bibliothèque/* Encodings",
        "-Xshare:off -cp bibliothèque/* Encodings",
        "-Xbootclasspath/a:bibliothèque/café.jar Encodings",
        "-cp classes-é Été",
    ] {
        assert_eq!(run(&VM, arguments), run(&VM.hotspot(), arguments), "{arguments}");
    }
    run(&VM, "-XX:AOTCacheOutput=é.aot -jar bibliothèque/café.jar");
    fs::rename(directory.path().join(to_bytes("bibliothèque")), directory.path().join(to_bytes("déplacé"))).unwrap();
    let output = run(&VM, "-XX:AOTMode=on -XX:AOTCache=é.aot -jar déplacé/café.jar");
    assert!(output.contains("java.class.path: d<e9>plac<e9>/caf<e9>.jar\n"), "{output}");
}

#[test]
fn output_files_keep_the_bytes_of_their_names() {
    let directory = create_working_directory();
    for (locale, name) in [(LATIN_1, "é"), ("C.UTF-8", "ÿ"), ("C", "Ã©")] {
        let arguments = format!("-Xlog:gc:{name}.log -XX:ConstantFieldReport={name}.json -version");
        prepare_run(&VM, &directory, locale, &arguments).finish().success();
        for extension in ["log", "json"] {
            assert!(directory.path().join(to_bytes(&format!("{name}.{extension}"))).exists(), "{locale} {extension}");
        }
    }
}

#[test]
fn the_jdk_reads_its_files_with_a_non_ascii_home_directory() {
    let directory = create_working_directory();
    for (locale, name) in [("C", "josÃ©"), ("C.UTF-8", "josÃ©"), ("C.UTF-8", "josé"), (LATIN_1, "josé")] {
        let run = prepare_run(&VM, &directory, locale, "-XshowSettings:security:properties -version");
        let outcome = run.env("XDG_DATA_HOME", directory.path().join(to_bytes(name))).finish();
        assert!(outcome.stderr.contains("security.provider.1=SUN"), "{locale} {name}: {outcome:?}");
    }
}
