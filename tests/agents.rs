//! Java agents, from wherever they can come, and the tools that attach to a VM.

use std::fs;
use std::path::Path;

use rjvm_test_support::{Outcome, Program, Run, Vm, vm_under_test};

const REDEFINER: &str =
    "Premain-Class: Redefiner\nAgent-Class: Redefiner\nCan-Redefine-Classes: true\nCan-Retransform-Classes: true\n";
const MAY_ATTACH: &str = "-Djdk.attach.allowAttachSelf";

fn jar(vm: &Vm, folder: &Path, arguments: &[&str]) {
    Run::new(&vm.jdk.join("bin/jar")).within(folder).args(arguments).finish().success();
}

/// Runs a program beside `agent.jar`, which holds only this manifest.
fn run(vm: &Vm, name: &str, manifest: &str, options: &[&str]) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    let program = Program::built(vm, name);
    fs::write(folder.path().join("manifest"), manifest).unwrap();
    jar(vm, folder.path(), &["cfm", "agent.jar", "manifest"]);
    vm.command().within(&folder).args(program.options()).args(options).args([name]).finish()
}

#[test]
fn an_agent_runs_first_and_transforms_classes() {
    let outcome = run(&vm_under_test!(), "Agent", "Premain-Class: Agent\n", &["-javaagent:agent.jar=replaced"]);
    assert_eq!(outcome.success(), "premain replaced, size 48\nreplaced\n");
}

#[test]
fn a_jar_that_names_no_agent_is_explained() {
    let outcome = run(&vm_under_test!(), "Agent", "Main-Class: Agent\n", &["-javaagent:agent.jar"]);
    let message = "Error: the agent agent.jar is not a readable jar with a Premain-Class in its manifest\n";
    assert_eq!((outcome.status, outcome.stderr.as_str()), (Some(1), message));
}

#[test]
fn classes_are_redefined_as_on_hotspot() {
    let vm = vm_under_test!();
    let expected = run(&vm.hotspot(), "Redefiner", REDEFINER, &["-javaagent:agent.jar"]).success();
    assert!(expected.contains("[running+1, secret+2]"), "{expected}");
    let compiled = ["-Xbatch", "-XX:CompileThreshold=100", "-XX:+FoldConstantFields", "-XX:+VerifyIR", MAY_ATTACH];
    for options in [&["-javaagent:agent.jar", "-Xint"][..], &compiled] {
        let outcome = run(&vm, "Redefiner", REDEFINER, options);
        let warns = outcome.stderr.starts_with("WARNING: A Java agent has been loaded dynamically");
        assert_eq!((outcome.success(), warns), (expected.clone(), options.contains(&MAY_ATTACH)), "{options:?}");
    }
}

#[test]
fn attaching_can_be_turned_off_and_prints_no_thread_dump() {
    for (flag, error) in [
        ("-XX:-EnableDynamicAgentLoading", "Dynamic agent loading is not enabled"),
        ("-XX:+DisableAttachMechanism", "AttachNotSupportedException"),
    ] {
        let options = [MAY_ATTACH, "-Dsun.tools.attach.attachTimeout=1000", flag];
        let Outcome { status, stdout, stderr } = run(&vm_under_test!(), "Redefiner", REDEFINER, &options);
        assert!(status == Some(1) && stdout.is_empty() && stderr.contains(error), "{flag}: {stdout}{stderr}");
    }
}

/// Asserts that the agent `name` prints on rjvm what it prints on HotSpot, which must contain `expected_text`.
fn assert_same_output(name: &str, options: &[&str], expected_text: &str) {
    let manifest = format!("Premain-Class: {name}\nCan-Redefine-Classes: true\nCan-Retransform-Classes: true\n");
    let vm = vm_under_test!();
    let [expected, output] = [&vm.hotspot(), &vm].map(|vm| run(vm, name, &manifest, options).success());
    assert!(expected.contains(expected_text), "{expected}");
    assert_eq!(output, expected);
}

#[test]
fn reflection_shows_the_annotations_of_a_redefined_class_as_on_hotspot() {
    assert_same_output("Annotator", &["-javaagent:agent.jar"], "new parameter");
}

#[test]
fn reflection_shows_the_nesting_of_a_redefined_class_as_on_hotspot() {
    assert_same_output("NestingRedefiner", &["-javaagent:agent.jar"], "[Renamed, ");
}

#[test]
fn a_running_transformer_hides_classes_only_from_its_own_agent() {
    let agents = ["-javaagent:agent.jar=first", "-javaagent:agent.jar=second"];
    assert_same_output("ReentrantAgents", &agents, "second true ReentrantAgents$Loaded");
}

#[test]
fn an_agent_extends_the_boot_class_path_from_the_real_place_of_its_jar() {
    const MANIFEST: &str = "Main-Class: Booted\nPremain-Class: Booted\nLauncher-Agent-Class: Booted\n\
                            Can-Redefine-Classes: true\nBoot-Class-Path: absent.jar boot%20classes.jar\n";
    let (vm, scratch) = (vm_under_test!(), tempfile::tempdir().unwrap());
    let (classes, real) = (Program::built(&vm, "Booted").folder, scratch.path().join("real"));
    fs::create_dir(&real).unwrap();
    fs::write(real.join("manifest"), MANIFEST).unwrap();
    jar(&vm, &real, &["cfm", "app.jar", "manifest", "-C", classes.to_str().unwrap(), "Booted.class"]);
    jar(&vm, &real, &["cf", "boot classes.jar", "-C", classes.to_str().unwrap(), "Booted$Helper.class"]);
    std::os::unix::fs::symlink(real.join("app.jar"), scratch.path().join("link.jar")).unwrap();
    for (arguments, expected) in [
        (["-javaagent:link.jar=a=b", "Booted"], "premain [a=b], redefines true\nloader null\nresource true\n"),
        (["-jar", "link.jar"], "agentmain [], redefines true\nloader null\nresource false\n"),
    ] {
        for vm in [&vm.hotspot(), &vm] {
            assert_eq!(vm.command().within(&scratch).args(arguments).finish().success(), expected);
        }
    }
}

#[test]
fn jstack_and_jcmd_are_served() {
    let (vm, scratch) = (vm_under_test!(), tempfile::tempdir().unwrap());
    let answers = [
        ("jstack -l PID", 0, "\tat Attached.main(Attached.java:"),
        ("jcmd PID Thread.print -l", 0, "\tat Attached.main(Attached.java:"),
        ("jcmd PID GC.heap_dump heap dump.hprof", 0, "Heap dump file created"),
        ("jcmd PID GC.heap_dump -gz=1 other", 1, "rjvm does not support the option -gz=1 of GC.heap_dump"),
        ("jcmd PID JFR.start", 1, "rjvm does not support the command JFR.start. The following"),
    ];
    let tools = format!("-Dtools={}", vm.jdk.join("bin").display());
    let run = vm.command().within(&scratch).args(Program::built(&vm, "Attached").options()).args([&tools, "Attached"]);
    let output = run.args(answers.map(|(command, ..)| command)).finish().success();
    for (command, status, text) in answers {
        let (_, rest) = output.split_once(&format!("$ {command} gives {status}\n")).expect(&output);
        assert!(rest.split("\n$ ").next().unwrap().contains(text), "{command}: {output}");
    }
    assert!(fs::read(scratch.path().join("heap dump.hprof")).unwrap().starts_with(b"JAVA PROFILE 1.0.2"));
}
