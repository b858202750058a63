//! Whole command lines, and what they are understood to mean.

use super::*;

fn parse_with(line: &str, variables: &[(&str, &str)]) -> Result<Command, String> {
    let environment = |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.into());
    parse(line.split_whitespace().map(Into::into), environment)
}

fn accepted(line: &str) -> Command {
    parse_with(line, &[]).unwrap()
}

fn program(line: &str) -> Program {
    match accepted(line).request {
        Request::Launch(Launch { task: Task::Run(program), .. }) => program,
        other => panic!("{other:?}"),
    }
}

#[test]
fn arguments_after_the_program_are_its_own() {
    for (line, mode, name) in [
        ("-Xint Main -Xbatch @x", LaunchMode::Class, "Main"),
        ("-jar -Xint Cargo.toml -Xbatch @x", LaunchMode::Jar, "Cargo.toml"),
        ("--module=app/a.Main -Xbatch @x", LaunchMode::Module, "app/a.Main"),
    ] {
        assert_eq!(program(line), Program { mode, name: name.into(), arguments: vec!["-Xbatch".into(), "@x".into()] });
    }
    assert_eq!(program("--source 25 script x").arguments, ["script", "x"]);
}

#[test]
fn module_options_become_numbered_properties() {
    let options = accepted("--add-opens a/b=c --add-opens=d/e=f -p mods -cp x -m app/a.Main").options;
    let names = ["jdk.module.addopens.0", "jdk.module.addopens.1", "jdk.module.path", "jdk.module.main"];
    assert_eq!(names.map(|name| options.property(name).unwrap()), ["a/b=c", "d/e=f", "mods", "app"]);
    assert_eq!(options.vm_arguments, ["--add-opens=a/b=c", "--add-opens=d/e=f", "--module-path=mods"]);
}

#[test]
fn variables_apply_around_the_command_line() {
    let variables = [
        ("JAVA_TOOL_OPTIONS", "-Da=tool -Db=tool"),
        ("JDK_JAVA_OPTIONS", "-Db=jdk -Dc=jdk"),
        ("_JAVA_OPTIONS", "-Dd=last"),
        ("CLASSPATH", "from-variable"),
    ];
    let command = parse_with("-Dc=line -Dd=line -m app", &variables).unwrap();
    let values = ["a", "b", "c", "d", "java.class.path"].map(|name| command.options.property(name).unwrap());
    assert_eq!(values, ["tool", "jdk", "line", "last", "from-variable"]);
    assert_eq!(command.notes[1], "NOTE: Picked up JDK_JAVA_OPTIONS: -Db=jdk -Dc=jdk");
    for value in ["Main", "-jar x.jar", "-Da='b"] {
        assert!(parse_with("Main", &[("JDK_JAVA_OPTIONS", value)]).is_err(), "{value}");
    }
}

#[test]
fn tuning_flags_are_accepted_silently() {
    let command = accepted("-server -XX:+UseG1GC -XX:G1HeapRegionSize=4m -Xshare:off -XX:TieredStopAtLevel=1 Main");
    assert_eq!(command.notes, [""; 0]);
    let server =
        "-XX:+UseThreadPriorities -XX:+ResizeTLAB -XX:-RestrictContended -XX:PerMethodRecompilationCutoff=10000";
    assert_eq!(accepted(&format!("{server} -XX:+AOTClassLinking -XX:UseAVX=2 Main")).notes, [""; 0]);
    let boxes = accepted("-XX:AutoBoxCacheMax=500 Main");
    assert_eq!(boxes.options.property("java.lang.Integer.IntegerCache.high"), Some("500".as_ref()));
    assert_eq!(accepted("-XX:+CrashOnOutOfMemoryError Main").notes.len(), 1);
    assert_eq!(program("-XX:+Whatever -Xverify:other -XX:+IgnoreUnrecognizedVMOptions Main").name, "Main");
}

#[test]
fn what_cannot_be_honoured_gets_a_warning() {
    let command = accepted("-Xms40g -Xmx40g -Djdk.module.path=mods Main");
    assert_eq!(command.options.property("jdk.module.path"), None);
    assert_eq!(
        command.notes,
        [
            "Warning: -Djdk.module.path is ignored: only the module options may set it",
            "Warning: the heap is limited to 28g, the most that rjvm can address"
        ]
    );
}

#[test]
fn no_value_of_any_option_panics() {
    let flags = FLAGS.iter().map(|flag| format!("-XX:{}=", flag.name));
    let standard = STANDARD
        .iter()
        .flat_map(|option| option.names)
        .flat_map(|name| ["", ":", "=", " "].map(|joint| format!("{name}{joint}")));
    for start in flags.chain(standard) {
        for value in ["", "0", "-1", "18446744073709551615", "16777215t", "NaN", "é", "*", ",", ":::", "=", "...", "@"]
        {
            if let Err(message) = parse_with(&format!("{start}{value} Main"), &[]) {
                assert_eq!(message.lines().count(), 1, "{start}{value}: {message}");
            }
        }
    }
}

#[test]
fn mistakes_are_named() {
    for (line, message) in [
        (
            "-XX:+FoldConstantField",
            "Unrecognized VM option 'FoldConstantField'. Did you mean '-XX:+FoldConstantFields'?",
        ),
        ("--add-open a/b=c", "Unrecognized option: --add-open. Did you mean '--add-opens'?"),
        ("--zzzz", "Unrecognized option: --zzzz. --help-extra lists the options."),
        ("-XX:StressGC", "Invalid option '-XX:StressGC': write -XX:+StressGC or -XX:-StressGC"),
        ("-XX:+StressSeed", "Invalid option '-XX:+StressSeed': write -XX:StressSeed=N"),
        ("-Xmx1.5g", "Invalid option '-Xmx1.5g': expected a size such as 512k, 64m or 2g"),
        ("-XX:MaxRAMPercentage=NaN", "Invalid option '-XX:MaxRAMPercentage=NaN': expected a number from 0 to 100"),
        ("-Xverify:other", "Invalid option '-Xverify:other': expected none, remote or all"),
        ("-Xms64g -Xmx32g", "the initial heap size 64g is larger than the maximum 32g"),
        ("-Xss100k", "the thread stack size must be from 136k to 1g, but is 100k"),
        (
            "--finalization=disabled",
            "--finalization=disabled cannot be used: rjvm does not support turning finalization off",
        ),
        ("-cp", "-cp requires PATH"),
        ("-jar", "-jar requires a jar file"),
        ("-jar missing.jar", "Unable to access jarfile missing.jar"),
        ("-agentlib:jdwp Main", "-agentlib:jdwp cannot be used: rjvm does not support JVMTI agents and debuggers"),
        (
            "-XX:ArchiveClassesAtExit=a Main",
            "-XX:ArchiveClassesAtExit=a cannot be used: rjvm does not support this kind of snapshot",
        ),
    ] {
        assert_eq!(parse_with(line, &[]).err().as_deref(), Some(message));
    }
}

#[test]
fn no_implemented_flag_is_also_listed_as_foreign() {
    for flag in FLAGS {
        assert!(foreign::find_treatment(flag.name, "true").is_none(), "{}", flag.name);
    }
}

#[test]
fn an_ignored_flag_warns_only_if_it_requests_other_behaviour() {
    for (silent, warned) in [
        ("-XX:+UseCompressedOops", "-XX:-UseCompressedOops"),
        ("-XX:ObjectAlignmentInBytes=8", "-XX:ObjectAlignmentInBytes=16"),
        ("-XX:+StackTraceInThrowable", "-XX:-StackTraceInThrowable"),
        ("-XX:MaxJavaStackTraceDepth=1024", "-XX:MaxJavaStackTraceDepth=0"),
        ("-XX:NativeMemoryTracking=off", "-XX:NativeMemoryTracking=summary"),
        ("-XX:+ClassUnloading", "-Xnoclassgc"),
        ("-XX:-CheckJNICalls", "-Xcheck:jni"),
        ("-XX:OnError=", "-XX:OnError:=gcore"),
        ("-Dcom.sun.management.jmxremote=false", "-Dcom.sun.management.jmxremote"),
    ] {
        assert_eq!(accepted(&format!("{silent} Main")).notes, [""; 0]);
        let notes = accepted(&format!("{warned} Main")).notes;
        assert!(notes.len() == 1 && notes[0].starts_with(&format!("Warning: {warned} is ignored")), "{notes:?}");
    }
    for (name, _, value) in rjvm_options::FIXED_FLAGS {
        assert!(matches!(foreign::find_treatment(name, value), Some((Treatment::NoEffect, _))), "{name}");
    }
}

/// Returns the output of the JDK's own `java`, if it succeeds with `arguments`.
fn run_hotspot(arguments: &[&str]) -> Option<String> {
    let java = crate::jdk::find().unwrap().join("bin/java");
    let output = std::process::Command::new(java).args(arguments).arg("-version").output().unwrap();
    output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
}

#[test]
fn every_flag_of_hotspot_is_accepted_or_refused_by_name() {
    let unlock = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+UnlockExperimentalVMOptions"];
    let table = run_hotspot(&[unlock[0], unlock[1], "-XX:+PrintFlagsFinal"]).unwrap();
    assert!(table.lines().count() > 800, "{table}");
    let mut refused = Vec::new();
    for row in table.lines().skip(1) {
        let [type_name, name, "=", value, ..] = row.split_whitespace().collect::<Vec<_>>()[..] else { panic!("{row}") };
        let options = match (type_name, name) {
            ("bool", _) => vec![format!("-XX:+{name}"), format!("-XX:-{name}")],
            // These are valid only in the combinations that tests/snapshots.rs covers.
            (_, "AOTCache" | "AOTCacheOutput" | "AOTConfiguration" | "AOTMode") => vec![],
            ("ccstr" | "ccstrlist", _) => vec![format!("-XX:{name}="), format!("-XX:{name}=a.b")],
            _ => vec![format!("-XX:{name}={value}")],
        };
        for option in options {
            if let Err(error) = parse_with(&format!("{option} Main"), &[]) {
                assert!(error.starts_with(&format!("{option} cannot be used: rjvm does not support")), "{error}");
                refused.push(name);
            }
        }
    }
    let flight_recorder = ["FlightRecorder", "FlightRecorderOptions", "StartFlightRecording"];
    refused.retain(|name| !flight_recorder.contains(name));
    assert_eq!(refused, ["ArchiveClassesAtExit", "PrintSharedArchiveAndExit"]);
}

#[test]
fn legacy_options_and_unusual_values_of_hotspot_are_accepted() {
    let options = "-client -server -native -debug -Xdebug -Xdiag -Xprof -Xcomp -Xmixed -Xrs -Xnoclassgc -noclassgc -Xcheck:jni \
        -verify -verifyremote -noverify -Xverify -Xverify:remote -verbosegc -verbose:module -verbose:jni -ms8m -mx64m \
        -ss1m -Xss136k -Xss0 -Xms0 -Xmaxf0.8 -Xminf0.2 -Xmaxjitcodesize64m -D -D=x -Xbootclasspath/a: -splash:none.png \
        --illegal-access=permit --finalization=enabled --show-resolved-modules --disable-@files -Xshare:auto \
        -XX:+UseSharedSpaces -XX:-DumpSharedSpaces -XX:-DynamicDumpSharedSpaces -XX:-RequireSharedSpaces \
        -XX:+UseLinuxPosixThreadCPUClocks -XX:PerfDataSamplingInterval=50 -XX:MetaspaceReclaimPolicy=balanced \
        -XX:+ZGenerational -XX:ZMarkStackSpaceLimit=8g -XX:-CreateMinidumpOnCrash -XX:ActiveProcessorCount=-1 \
        -XX:ThreadStackSize=1k -XX:CompileThreshold=0x400 -XX:HeapDumpPath= -XX:HeapDumpPath:=dumps \
        -XX:AutoBoxCacheMax=1k -XX:MaxMetaspaceSize=4g -XX:ReservedCodeCacheSize=1g -XX:MaxRAMPercentage=5e1 \
        -Xlog:async:stall -Xlog:GC=Warning:#1:UPTIME -Xlog:safepoint*,gc+heap=off,jni+resolve=error::none";
    let options: Vec<_> = options.split(' ').collect();
    assert!(run_hotspot(&options).is_some());
    for option in options {
        assert_eq!(parse_with(&format!("{option} Main"), &[]).err(), None);
    }
}

#[test]
fn options_files_apply_at_their_position() {
    let directory = tempfile::tempdir().unwrap();
    let [options_file, flags_file, nested_file] =
        ["options", "flags", "nested"].map(|name| directory.path().join(name));
    fs::write(&options_file, "-Da='from file'\n-Db=file -Xmx64m").unwrap();
    fs::write(&flags_file, "# A comment\n+FoldConstantFields\nCompileThreshold=7").unwrap();
    fs::write(&nested_file, format!("-XX:VMOptionsFile={}", nested_file.display())).unwrap();
    let line =
        format!("-Da=line -XX:VMOptionsFile={} -Db=line -XX:Flags={}", options_file.display(), flags_file.display());
    let options = accepted(&format!("{line} Main")).options;
    assert_eq!(["a", "b"].map(|name| options.property(name).unwrap()), ["from file", "line"]);
    assert_eq!((options.max_heap_size, options.fold_constant_fields, options.compile_threshold), (64 << 20, true, 7));
    let error = parse_with(&format!("-XX:VMOptionsFile={}", nested_file.display()), &[]).err().unwrap();
    assert!(error.ends_with("an options file must not name another"), "{error}");
}

#[test]
fn options_of_a_shebang_line_are_split() {
    let arguments = ["--source 25  -Da=b --enable-preview", "script", "--source 25"];
    let command = parse(arguments.map(Into::into), |_| None).unwrap();
    let Request::Launch(Launch { task: Task::Run(program), .. }) = command.request else { panic!("no program") };
    assert_eq!(program.arguments, ["script", "--source 25"]);
    assert!(command.options.enable_preview && command.options.property("a").is_some());
}
