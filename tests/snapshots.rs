//! Making and using snapshots: what belongs to the process, annotations, features, and files that must not be used.

use std::fs;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use rjvm_test_support::{Outcome, Run, Vm, repository, vm_under_test};
use tempfile::TempDir;

static VM: LazyLock<Vm> = LazyLock::new(|| vm_under_test!());

/// The bytes of a jar that holds `Stored.java`, uncompressed.
static JAR: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let (api, folder) = (VM.command().args(["--print-api-jar"]).finish().success(), tempfile::tempdir().unwrap());
    let tool = |name: &str| Run::new(&VM.jdk.join("bin").join(name)).within(&folder);
    tool("javac")
        .args(["-cp", api.trim_end(), "-d", "classes"])
        .args([repository("tests/programs/Stored.java")])
        .finish()
        .success();
    tool("jar").args(["-c0f", "app.jar", "-C", "classes", "."]).finish().success();
    fs::read(folder.path().join("app.jar")).unwrap()
});

/// A folder with the application's jar.
struct Application(TempDir);

impl Application {
    fn new() -> Application {
        let application = Application(tempfile::tempdir().unwrap());
        fs::write(application.file("app.jar"), &*JAR).unwrap();
        application
    }

    fn file(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    fn launch(&self, phase: &str, flags: &[&str], part: &str) -> Run {
        let run = VM.command().args([format!("-Dphase={phase}")]).args(flags).args(["-cp", "app.jar", "Stored", part]);
        run.env("PHASE", phase).within(&self.0)
    }

    fn build(&self, flags: &[&str], part: &str) -> Outcome {
        self.launch("at-the-build", &[&["-XX:AOTCacheOutput=app.aot"], flags].concat(), part).finish()
    }

    fn built(flags: &[&str], part: &str) -> Application {
        let application = Application::new();
        application.build(flags, part).success();
        application
    }

    fn start(&self, flags: &[&str], part: &str) -> Run {
        self.launch("run", &[&["-XX:AOTMode=on", "-XX:AOTCache=app.aot"], flags].concat(), part)
    }

    #[track_caller]
    fn assert_refused(&self, flags: &[&str], reason: &str) {
        let outcome = self.start(flags, "annotated").finish();
        assert_eq!((outcome.status, outcome.stdout.as_str()), (Some(1), ""));
        assert!(outcome.stderr.starts_with("Error: The snapshot app.aot cannot be used: "), "{}", outcome.stderr);
        assert!(outcome.stderr.contains(reason), "{}", outcome.stderr);
    }
}

#[track_caller]
fn assert_build_fails(flags: &[&str], part: &str, texts: &[&str]) {
    let application = Application::new();
    fs::write(application.file("app.aot"), "the earlier file").unwrap();
    let outcome = application.build(flags, part);
    assert_eq!(outcome.status, Some(1), "{}", outcome.stderr);
    texts.iter().for_each(|text| assert!(outcome.stderr.contains(text), "no {text:?} in {}", outcome.stderr));
    assert_eq!(fs::read(application.file("app.aot")).unwrap(), b"the earlier file");
}

fn holds(file: &Path, text: &str) -> bool {
    fs::read(file).unwrap().windows(text.len()).any(|window| window == text.as_bytes())
}

#[test]
fn a_moved_snapshot_has_the_state_of_the_process_that_uses_it() {
    let (built, moved) = (Application::built(&["-XX:ActiveProcessorCount=7"], "process"), Application::new());
    assert!(!holds(&built.file("app.aot"), "at-the-build"));
    fs::rename(built.file("app.aot"), moved.file("app.aot")).unwrap();
    drop(built);
    fs::write(moved.file("log"), ".level=FINE\n").unwrap();
    let flags = [
        "-XX:ActiveProcessorCount=3",
        "-Xmx96m",
        "-Duser.language=de",
        "-Duser.country=AT",
        "-Djava.util.logging.config.file=log",
    ];
    let folder = moved.0.path().canonicalize().unwrap().display().to_string();
    let expected = format!("run run {folder} {folder} Asia/Tokyo de_AT 0,5 3 96 FINE\n");
    assert_eq!(moved.start(&flags, "process").env("TZ", "Asia/Tokyo").finish().success(), expected);
    assert_eq!(moved.start(&[], "source").finish().success(), format!("file:{folder}/app.jar\n"));
}

#[test]
fn training_and_assembly_can_be_two_steps() {
    let application = Application::new();
    let training = application.launch("build", &["-XX:AOTMode=record", "-XX:AOTConfiguration=record"], "annotated");
    assert_eq!(training.finish().success(), "build never\n");
    assert!(!application.file("app.aot").exists());
    // The second step needs no main class.
    let assembly = VM.command().args(["-XX:AOTMode=create", "-XX:AOTConfiguration=record", "-XX:AOTCache=app.aot"]);
    let assembly = assembly.args(["-Dphase=build", "--initialize-at-build-time=Stored$Annotated", "-cp", "app.jar"]);
    let assembly = assembly.within(&application.0).finish();
    assert!(
        assembly.stderr.starts_with("Note: at build time, Stored$Annotated read the property phase\n"),
        "{}",
        assembly.stderr
    );
    assert_eq!(assembly.success(), "");
    assert_eq!(application.start(&[], "annotated").finish().success(), "build never\n");
}

#[test]
fn a_module_path_is_stored_and_checked() {
    let application = Application::new();
    fs::create_dir(application.file("mods")).unwrap();
    fs::write(application.file("module-info.java"), "module app {}").unwrap();
    let compile = |greeting: &str| {
        let main = format!("System.out.println(\"{greeting} \" + java.nio.file.Path.of(\"\").toAbsolutePath())");
        fs::write(application.file("Main.java"), format!("package p; class Main {{ void main() {{ {main}; }} }}"))
            .unwrap();
        let tool = |name: &str| Run::new(&VM.jdk.join("bin").join(name)).within(&application.0);
        tool("javac").args(["-d", "classes", "module-info.java", "Main.java"]).finish().success();
        tool("jar").args(["-cf", "mods/app.jar", "-C", "classes", "."]).finish().success();
    };
    let (mods, snapshot) = (application.file("mods"), application.file("app.aot").display().to_string());
    let run = |flags: [String; 2], folder: &Path| {
        VM.command()
            .args(flags)
            .args(["-p".as_ref(), mods.as_path()])
            .args(["-m", "app/p.Main"])
            .within(folder)
            .finish()
    };
    let start = || run(["-XX:AOTMode=on".into(), format!("-XX:AOTCache={snapshot}")], &mods);
    compile("first");
    run(["-XX:AOTMode=record".into(), format!("-XX:AOTCacheOutput={snapshot}")], application.0.path()).success();
    assert_eq!(start().success(), format!("first {}\n", mods.display()));
    compile("other");
    assert!(start().stderr.contains("the module path is not the same"));
}

#[test]
fn annotations_count_only_where_they_are_enabled() {
    const ENABLED: &str = "--enable-aot-initialization=ALL-UNNAMED";
    let output = |flags| Application::built(flags, "annotated").start(&[], "annotated").finish().success();
    assert_eq!(output(&[]), "run never\n");
    assert_eq!(output(&[ENABLED]), "at-the-build run\n");
    assert_eq!(output(&[ENABLED, "--initialize-at-run-time=Stored$Annotated"]), "run never\n");
    assert_build_fails(
        &[ENABLED],
        "unannotated",
        &["Stored$OnPlain has @AOTSafeClassInitializer, but its supertype Stored$Plain does not"],
    );
}

#[test]
fn features_change_what_is_verified_and_stored() {
    const FLAGS: [&str; 2] = ["--initialize-at-build-time=Stored$Accounts,Stored$Account", "--features=Stored$Scrub"];
    assert_build_fails(&FLAGS[..1], "features", &["java.lang.Thread", "path: Stored$Accounts.FIRST.connection"]);
    assert_eq!(
        Application::built(&FLAGS, "features").start(&[], "features").finish().success(),
        "null 4 nobody delayed\n"
    );
    assert_build_fails(
        &[FLAGS[0], FLAGS[1], "-Dnever=true"],
        "features",
        &["value of Stored$Accounts.summary never arrived"],
    );
    assert_build_fails(&[FLAGS[0], FLAGS[1], "-Dlate=true"], "features", &["it is too late to register a hook"]);
}

#[test]
fn a_failed_build_says_where_the_object_is_and_who_made_it() {
    assert_build_fails(
        &["--initialize-at-build-time=Stored$Logs"],
        "annotated",
        &["it is a logger", "path: Stored$Logs.LOGGER"],
    );
    let flags = [
        "--initialize-at-build-time=Stored$Sessions",
        "--initialize-at-run-time=Stored$Session",
        "--trace-object-instantiation=Stored$Session",
    ];
    assert_build_fails(&flags, "annotated", &["It was constructed\n\tat Stored$Sessions.<clinit>(Stored.java:"]);
    assert_build_fails(&["--initialize-at-build-time=Missing"], "annotated", &["Missing names no class"]);
}

#[test]
fn a_killed_build_leaves_the_earlier_file() {
    assert_build_fails(&["--initialize-at-build-time=Stored$KillsItsProcess"], "annotated", &["signal: 9"]);
}

#[test]
fn a_snapshot_that_does_not_fit_is_never_used() {
    let application = Application::built(&["--initialize-at-build-time=Stored$Annotated"], "annotated");
    application.assert_refused(&["-ea"], "the setting of assertions is not the same");
    application
        .assert_refused(&["--add-opens=java.base/java.lang=ALL-UNNAMED"], "jdk.module.addopens.0 is not the same");
    application.assert_refused(&["-Djava.lang.Integer.IntegerCache.high=500"], "IntegerCache.high is not the same");

    let (file, whole) = (application.file("app.aot"), fs::read(application.file("app.aot")).unwrap());
    let flipped = |position: usize| [&whole[..position], &[!whole[position]], &whole[position + 1..]].concat();
    for (bytes, reason) in [
        (whole[..whole.len() - 1].to_vec(), "truncated"),
        (whole[..10].to_vec(), "truncated"),
        (JAR.clone(), "not a snapshot"),
        (flipped(9), "another build"),
        (flipped(40), "header is damaged"),
        (flipped(whole.len() / 2), "checksum is wrong"),
    ] {
        fs::write(&file, bytes).unwrap();
        application.assert_refused(&[], reason);
    }
    let fallback = application.launch("run", &["-XX:AOTCache=app.aot"], "annotated").finish();
    assert!(fallback.stderr.starts_with("WARNING: The snapshot app.aot is not used: "), "{}", fallback.stderr);
    assert_eq!(fallback.success(), "run never\n");

    // The jar keeps its size and its date, and one entry gets another checksum.
    fs::write(&file, whole).unwrap();
    let (jar, mut bytes) = (application.file("app.jar"), JAR.clone());
    let date = fs::metadata(&jar).unwrap().modified().unwrap();
    let entry = bytes.windows(4).rposition(|window| window == b"PK\x01\x02").unwrap();
    bytes[entry + 16] ^= 1;
    fs::write(&jar, bytes).unwrap();
    fs::File::options().write(true).open(&jar).unwrap().set_modified(date).unwrap();
    application.assert_refused(&[], "app.jar is not the same");
}

#[test]
fn the_base_snapshot_is_shared_remade_and_optional() {
    let (application, cache) = (Application::new(), tempfile::tempdir().unwrap());
    let starts_from_base = |flags: &[&str]| {
        let run = application.launch("run", &[flags, &["-Xlog:aot"]].concat(), "annotated");
        let output = run.env("XDG_CACHE_HOME", cache.path()).finish().success();
        assert!(output.ends_with("run never\n"), "{output}");
        output.contains("Starting from the base snapshot")
    };
    std::thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(|| assert!(starts_from_base(&[])))));
    let files: Vec<_> =
        fs::read_dir(cache.path().join("rjvm/snapshots")).unwrap().map(|it| it.unwrap().path()).collect();
    let [file] = &files[..] else { panic!("{files:?}") };
    assert!(!holds(file, &application.0.path().display().to_string()));
    assert!(!starts_from_base(&["-Xshare:off"]) && !starts_from_base(&["-Djava.lang.Integer.IntegerCache.high=500"]));

    fs::File::options().write(true).open(file).unwrap().set_len(100_000).unwrap();
    assert!(starts_from_base(&[]));
    fs::write(file, "no longer starts like a snapshot at all").unwrap();
    assert!(starts_from_base(&[]));
    fs::set_permissions(file, fs::Permissions::from_mode(0o666)).unwrap();
    assert!(starts_from_base(&[]));
    assert_eq!(
        fs::metadata(file).unwrap().permissions().mode() & 0o022,
        0,
        "a file that others could write is replaced"
    );

    // Making a snapshot clears the oldest away.
    let folder = cache.path().join("rjvm/snapshots");
    (0..40).for_each(|number| fs::write(folder.join(format!("{number}.aot")), "old").unwrap());
    assert!(starts_from_base(&["-esa"]));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 16);

    // A boot that warns does so each time.
    for _ in 0..2 {
        let run = application.launch("run", &["--add-opens=absent/p=ALL-UNNAMED"], "annotated");
        assert!(run.env("XDG_CACHE_HOME", cache.path()).finish().stderr.contains("Unknown module: absent"));
    }
    fs::remove_dir_all(cache.path().join("rjvm/snapshots")).unwrap();
    fs::write(cache.path().join("rjvm/snapshots"), "not a folder").unwrap();
    assert!(!starts_from_base(&[]));
}

/// Replaces bytes of a file in place, and restores its modification time.
fn overwrite_in_place(path: &Path, offset: u64, bytes: &[u8]) {
    let file = fs::File::options().write(true).open(path).unwrap();
    let modified = file.metadata().unwrap().modified().unwrap();
    file.write_all_at(bytes, offset).unwrap();
    file.set_modified(modified).unwrap();
}

#[test]
fn a_damaged_base_snapshot_is_rebuilt() {
    let (application, cache) = (Application::new(), tempfile::tempdir().unwrap());
    let is_rebuilt = || {
        let run = application.launch("run", &["-Xlog:aot"], "annotated").env("XDG_CACHE_HOME", cache.path());
        let output = run.finish().success();
        assert!(output.contains("Starting from the base snapshot") && output.ends_with("run never\n"), "{output}");
        output.contains("is rebuilt")
    };
    assert!(!is_rebuilt());
    let file = fs::read_dir(cache.path().join("rjvm/snapshots")).unwrap().next().unwrap().unwrap().path();
    // A start records that it has verified the file once that is two seconds old.
    std::thread::sleep(Duration::from_secs(2));
    assert!(!is_rebuilt());
    assert_eq!(fs::read_dir(cache.path().join("rjvm/verified")).unwrap().count(), 1);

    overwrite_in_place(&file, 1 << 20, &[0; 1 << 20]);
    assert!(is_rebuilt());
    assert!(!is_rebuilt());
    fs::write(&file, "").unwrap();
    assert!(is_rebuilt());
}

#[test]
fn an_edit_of_the_module_image_that_keeps_its_size_is_noticed() {
    let application = Application::built(&[], "annotated");
    let (jdk, cache) = (application.file("jdk"), application.file("cache"));
    Run::new("cp".as_ref()).args(["-rs"]).args([&VM.jdk.canonicalize().unwrap(), &jdk]).finish().success();
    let image = jdk.join("lib/modules");
    fs::remove_file(&image).unwrap();
    fs::copy(VM.jdk.join("lib/modules"), &image).unwrap();
    fs::set_permissions(&image, fs::Permissions::from_mode(0o644)).unwrap();
    let finish_on_copy = |run: Run| run.env("RJVM_JDK", &jdk).env("XDG_CACHE_HOME", &cache).finish();
    let count_base_snapshots = || {
        finish_on_copy(application.launch("run", &[], "annotated")).success();
        fs::read_dir(cache.join("rjvm/snapshots")).unwrap().count()
    };
    assert_eq!(finish_on_copy(application.start(&[], "annotated")).success(), "run never\n");
    assert_eq!(count_base_snapshots(), 1);

    let (bytes, message) = (fs::read(&image).unwrap(), b"Illegal Capacity: ");
    let offset = bytes.windows(message.len()).position(|window| window == message).unwrap();
    overwrite_in_place(&image, offset as u64, b"Invalid");
    let outcome = finish_on_copy(application.start(&[], "annotated"));
    assert_eq!(outcome.status, Some(1));
    assert!(outcome.stderr.contains("lib/modules has another checksum"), "{}", outcome.stderr);
    assert_eq!(count_base_snapshots(), 2);
}

/// A directory in which a test compiles its own sources and packs its own jars.
struct Project(TempDir);

impl Project {
    /// Compiles `source`, which may use the class `library.Signed`.
    fn compile(source: &str) -> Project {
        let project = Project(tempfile::tempdir().unwrap());
        fs::write(project.0.path().join("Main.java"), source).unwrap();
        fs::write(project.0.path().join("Signed.java"), "package library; public class Signed {}").unwrap();
        project.run_tool("javac", "-d . Main.java Signed.java");
        project
    }

    fn run_tool(&self, tool: &str, arguments: &str) {
        Run::new(&VM.jdk.join("bin").join(tool)).args(arguments.split(' ')).within(&self.0).finish().success();
    }

    fn create_jar(&self, name: &str, manifest: &str, files: &str) {
        fs::write(self.0.path().join("manifest"), format!("{manifest}\n")).unwrap();
        self.run_tool("jar", &format!("-cfm {name} manifest {files}"));
    }

    fn launch(&self, flags: &[&str]) -> Outcome {
        VM.command().args(flags).args(["-cp", "app.jar", "Main"]).within(&self.0).finish()
    }

    fn build_snapshot(&self) -> String {
        self.launch(&["-XX:AOTCacheOutput=app.aot"]).success()
    }

    fn start_from_snapshot(&self) -> Outcome {
        self.launch(&["-XX:AOTMode=on", "-XX:AOTCache=app.aot"])
    }
}

#[test]
fn each_jar_that_a_manifest_adds_is_checked() {
    let project = Project::compile(
        "class Main { void main() { IO.println(new Library().getClass().getName()); } } class Library {} class Other {}",
    );
    fs::create_dir(project.0.path().join("lib")).unwrap();
    project.create_jar("app.jar", "Class-Path: absent.jar lib/first.jar", "Main.class");
    project.create_jar("lib/first.jar", "Class-Path: un%75sed.jar ../app.jar last.jar", "Other.class");
    project.create_jar("lib/unused.jar", "Implementation-Title: unused", "Other.class");
    project.create_jar("lib/last.jar", "Implementation-Title: last", "Library.class");
    assert_eq!(project.build_snapshot(), "Library\n");
    assert_eq!(project.start_from_snapshot().success(), "Library\n");

    // None of these held a stored class, and each would now shadow one.
    for name in ["absent.jar", "lib/first.jar", "lib/unused.jar"] {
        let path = project.0.path().join(name);
        let previous = fs::read(&path);
        fs::copy(project.0.path().join("lib/last.jar"), &path).unwrap();
        let stderr = project.start_from_snapshot().stderr;
        assert!(stderr.contains(&format!("{name} is not the same")), "{stderr}");
        previous.map_or_else(|_| fs::remove_file(&path), |bytes| fs::write(&path, bytes)).unwrap();
    }
}

#[test]
fn stored_classes_link_to_a_defined_class_that_is_not_on_the_class_path() {
    let project = Project::compile(
        r#"class Main {
            void main() throws Exception {
                byte[] bytes = java.nio.file.Files.readAllBytes(java.nio.file.Path.of("Generated.class"));
                java.lang.invoke.MethodHandles.lookup().defineClass(bytes);
                java.util.function.Function<Generated, String> getter = Generated::getText;
                IO.println(getter.apply(new Generated()) + " " + Holder.VALUE.getText());
            }
        }
        class Generated { String getText() { return "generated"; } }
        class Holder { static final Generated VALUE = new Generated(); }"#,
    );
    project.create_jar("app.jar", "Implementation-Title: app", "Main.class Holder.class");
    assert_eq!(project.build_snapshot(), "generated generated\n");
    assert_eq!(project.start_from_snapshot().success(), "generated generated\n");
}

#[test]
fn a_signed_jar_has_its_signers_and_is_verified_in_each_run() {
    let project = Project::compile(
        r#"class Main {
            void main() {
                for (Class<?> type : new Class<?>[] {Main.class, library.Signed.class, Derived.class}) {
                    var signers = type.getProtectionDomain().getCodeSource().getCodeSigners();
                    IO.print((type.getSigners() != null) + "/" + (signers == null ? 0 : signers.length) + " ");
                }
            }
        }
        class Derived extends library.Signed {}"#,
    );
    project.create_jar("app.jar", "Class-Path: signed.jar", "Main.class Derived.class");
    project.create_jar("signed.jar", "Implementation-Title: signed", "library/Signed.class");
    project
        .run_tool("keytool", "-genkeypair -keystore store -storepass testonly -alias test -dname CN=test -keyalg EC");
    project.run_tool("jarsigner", "-keystore store -storepass testonly signed.jar test");
    assert_eq!(project.build_snapshot(), "false/0 true/1 false/0 ");
    assert_eq!(project.start_from_snapshot().success(), "false/0 true/1 false/0 ");

    fs::write(project.0.path().join("security"), "jdk.jar.disabledAlgorithms=SHA384\n").unwrap();
    let outcome = project.launch(&["-XX:AOTMode=on", "-XX:AOTCache=app.aot", "-Djava.security.properties=security"]);
    assert_eq!(outcome.success(), "false/0 false/0 false/0 ");
}

#[test]
fn main_can_set_the_jar_version_unless_a_jar_was_opened_before() {
    let project = Project::compile(
        r#"class Main {
            void main() {
                System.setProperty("jdk.util.jar.version", "11");
                IO.println(java.util.jar.JarFile.runtimeVersion().feature());
            }
        }"#,
    );
    project.create_jar("app.jar", "Implementation-Title: app", "Main.class");
    for (class_path, expected) in [(".", "11\n"), ("app.jar", "25\n")] {
        for flag in ["-Xshare:off", "-Xshare:auto", "-XX:AOTCacheOutput=app.aot", "-XX:AOTCache=app.aot"] {
            let outcome = VM.command().args([flag, "-cp", class_path, "Main"]).within(&project.0).finish();
            assert!(!outcome.stderr.contains("WARNING"), "{}", outcome.stderr);
            assert_eq!(outcome.success(), expected, "{flag} -cp {class_path}");
        }
    }
}

#[test]
fn each_run_selects_its_own_version_of_a_multi_release_class() {
    let project = Project::compile(
        r#"class Main {
            void main() {
                String version = System.getProperty("late");
                if (version != null) System.setProperty("jdk.util.jar.version", version);
                IO.println(new Derived().getVersion());
            }
        }
        class Derived extends Library {}
        class Library { int getVersion() { return 8; } }"#,
    );
    let directory = project.0.path();
    fs::write(directory.join("Library.java"), "class Library { int getVersion() { return 21; } }").unwrap();
    project.run_tool("javac", "-d META-INF/versions/21 Library.java");
    project.create_jar("library.jar", "Multi-Release: true", "Derived.class Library.class META-INF/versions");
    fs::create_dir(directory.join("classes")).unwrap();
    fs::rename(directory.join("Main.class"), directory.join("classes/Main.class")).unwrap();
    let launch = |flags: &[&str]| {
        VM.command().args(flags).args(["-cp", "classes:library.jar", "Main"]).within(&project.0).finish().success()
    };
    assert_eq!(launch(&["-XX:AOTCacheOutput=app.aot"]), "21\n");
    for (flag, expected) in [("-Dunrelated", "21\n"), ("-Dlate=17", "8\n")] {
        assert_eq!(launch(&["-XX:AOTMode=on", "-XX:AOTCache=app.aot", flag]), expected, "{flag}");
    }
    // These rule the snapshot out.
    for flag in ["-Djdk.util.jar.version=17", "-Djdk.util.jar.enableMultiRelease=false"] {
        assert_eq!(launch(&["-XX:AOTCache=app.aot", flag]), "8\n", "{flag}");
    }
}

#[test]
fn a_source_file_starts_from_the_base_snapshot() {
    let project = Project::compile("class Main { void main() {} }");
    let stdout = VM.command().args(["-Xlog:aot", "Main.java"]).within(&project.0).finish().success();
    assert!(stdout.contains("Starting from the base snapshot"), "{stdout}");
}

#[test]
fn main_can_choose_the_handler_of_jar_urls() {
    let project = Project::compile(
        r#"package handlers.jar;
        class Main {
            void main() throws Exception {
                System.setProperty("java.protocol.handler.pkgs", "handlers");
                IO.println(java.net.URI.create("jar:file:/a.jar!/").toURL().getDefaultPort());
            }
        }"#,
    );
    let handler = "package handlers.jar; public class Handler extends java.net.URLStreamHandler { \
        protected int getDefaultPort() { return 7; } \
        protected java.net.URLConnection openConnection(java.net.URL url) { return null; } }";
    fs::write(project.0.path().join("Handler.java"), handler).unwrap();
    project.run_tool("javac", "-d . Handler.java");
    for flag in ["-Xshare:off", "-Xshare:auto", "-XX:AOTCacheOutput=app.aot", "-XX:AOTCache=app.aot"] {
        let outcome = VM.command().args([flag, "-cp", ".", "handlers.jar.Main"]).within(&project.0).finish();
        assert_eq!(outcome.success(), "7\n", "{flag}");
    }
}

#[test]
fn the_iteration_order_of_an_immutable_set_varies_between_runs() {
    let project = Project::compile(
        r#"class Main {
            static class Constants { static final java.util.Set<Integer> SET = java.util.Set.of(1, 2, 3, 4, 5, 6, 7, 8); }
            void main() { IO.println(Constants.SET); }
        }"#,
    );
    project.create_jar("app.jar", "Implementation-Title: app", "Main.class Main$Constants.class");
    project.build_snapshot();
    // There are 16 orders, so 12 equal ones have a probability below 1e-10.
    for flags in [&["-XX:AOTMode=on", "-XX:AOTCache=app.aot"][..], &[]] {
        let first = project.launch(flags).success();
        assert!((0..12).any(|_| project.launch(flags).success() != first), "{flags:?}: always {first}");
    }
}

#[test]
fn a_build_shows_its_steps_only_on_a_terminal_and_ends_with_a_summary() {
    let application = Application::new();
    let piped = application.build(&[], "annotated").stderr;
    let numbers: Vec<f64> = piped.split([' ', '(']).filter_map(|word| word.parse().ok()).collect();
    let [seconds, classes, initialized, objects, megabytes] = numbers[..] else { panic!("{piped}") };
    assert_eq!(
        piped,
        format!(
            "Wrote the snapshot app.aot in {seconds:.1} s: {classes} classes ({initialized} initialized), \
             {objects} objects, {megabytes:.1} MB\n"
        )
    );
    assert!(0.0 < initialized && initialized < classes && classes < objects, "{piped}");
    assert!((fs::metadata(application.file("app.aot")).unwrap().len() as f64 / 1e6 - megabytes).abs() < 0.06);

    let command = "\"$RJVM\" -XX:AOTCacheOutput=app.aot -cp app.jar Stored annotated";
    let terminal = Run::new("script".as_ref()).args(["--quiet", "--return", "--command", command, "/dev/null"]);
    let shown = terminal.env("RJVM", &VM.executable).env("TERM", "xterm").within(&application.0).finish().success();
    for text in ["[1/4] Loading", "] 1/", "[4/4] Checking and writing objects\r\nWrote the snapshot app.aot"] {
        assert!(shown.contains(text), "no {text:?} in {shown:?}");
    }
}

#[test]
fn the_assembly_adds_to_the_log_of_the_training_run() {
    let application = Application::built(&["-Xlog:class+load:classes.log"], "annotated");
    let log = fs::read_to_string(application.file("classes.log")).unwrap();
    assert_eq!(log.matches("] Stored source: file:").count(), 2, "{log}");
}

#[test]
fn stored_classes_are_logged_as_loaded() {
    let log = Application::built(&[], "annotated").start(&["-verbose:class"], "annotated").finish().success();
    for class in ["java.lang.Object", "Stored"] {
        assert!(log.contains(&format!("[class,load] {class} source: snapshot\n")), "{log}");
    }
}
