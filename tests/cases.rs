//! Runs each Java program under `tests/cases` in each execution mode, and compares what it prints with its `.expected`
//! file. `tests/README.md` describes the modes, and the directives that a case may carry.

use std::fs;
use std::path::Path;
use std::process::ExitCode;
use std::sync::{Arc, LazyLock};

use libtest_mimic::{Arguments, Failed, Trial};
use rjvm_test_support::{Outcome, Program, Vm, build, repository, sources_in, vm_under_test};
use serde_json::Value;

static VM: LazyLock<Vm> = LazyLock::new(|| vm_under_test!());

/// Cases that need a feature that rjvm lacks. They run only with `--ignored`.
const UNSUPPORTED: &[(&str, &str)] = &[];

/// The cases that run in the stress modes without `--ignored`.
const STRESS_SAMPLE: &[&str] = &[
    "ChainMiddleLink",
    "CompiledFrames",
    "DeepVirtualStacks",
    "EscapeAnalysis",
    "ExceptionFlow",
    "GcMovesFolded",
    "LiveSnapshotHeap",
    "NativeStubs",
    "UnloadingWhileCompiling",
    "WeakConstants",
];

const REPORT: &str = "report.json";
const SNAPSHOT: &str = "app.aot";

struct Mode {
    name: &'static str,
    flags: &'static [&'static str],
    /// Whether compilation is predictable enough to check the `folds` and `invalidates` directives.
    checks_report: bool,
    /// Whether it is too slow for more than [`STRESS_SAMPLE`].
    stress: bool,
    /// Whether the case is trained first, and starts from its snapshot.
    snapshot: bool,
}

const fn mode(name: &'static str, flags: &'static [&'static str]) -> Mode {
    Mode { name, flags, checks_report: false, stress: false, snapshot: false }
}

const STRESS_ALL_IN_BATCH: &[&str] =
    &["-Xbatch", "-XX:+StressGC", "-XX:+StressDeopt", "-XX:+StressConstantFields", "-XX:+VerifyIR"];
const STRESS_ALL: &[&str] = STRESS_ALL_IN_BATCH.split_at(1).1;

const MODES: &[Mode] = &[
    mode("interpreter", &["-Xint"]),
    mode("jit", &[]),
    Mode { checks_report: true, ..mode("fold-batch", &["-XX:+FoldConstantFields", "-Xbatch", "-XX:+VerifyIR"]) },
    mode("fold-background", &["-XX:+FoldConstantFields"]),
    mode("fold-drafts", &["-XX:+FoldConstantFields", "-XX:DraftCompileThreshold=0", "-XX:CICompilerCount=4"]),
    Mode { checks_report: true, snapshot: true, ..mode("snapshot", &["-XX:+FoldConstantFields", "-Xbatch"]) },
    Mode { stress: true, ..mode("stress-heap", &["-XX:+FoldConstantFields", "-XX:+StressGC", "-XX:+VerifyHeap"]) },
    Mode {
        stress: true,
        ..mode(
            "stress-code",
            &["-XX:+StressConstantFields", "-XX:+StressDeopt", "-XX:+VerifyIR", "-XX:CICompilerCount=4"],
        )
    },
    Mode { stress: true, ..mode("stress-all", STRESS_ALL) },
    Mode { stress: true, checks_report: true, snapshot: true, ..mode("stress-all-snapshot", STRESS_ALL_IN_BATCH) },
];

fn main() -> ExitCode {
    let arguments = Arguments::from_args();
    let mut trials = Vec::new();
    let mut selected = Vec::new();
    let mut suites: Vec<_> =
        fs::read_dir(repository("tests/cases")).unwrap().flatten().map(|entry| entry.path()).collect();
    suites.sort();
    for directory in &suites {
        let suite = directory.file_name().and_then(|name| name.to_str()).unwrap();
        for source in sources_in(directory) {
            let case = Arc::new(Program::new(&source, &[]));
            let modes = MODES.iter().filter(|mode| mode.snapshot || suite != "snapshot");
            let of_case: Vec<_> = modes.map(|mode| trial(suite, case.clone(), mode)).collect();
            if of_case.iter().any(|trial| !arguments.is_filtered_out(trial) && !arguments.is_ignored(trial)) {
                selected.push(case);
            }
            trials.extend(of_case);
        }
    }
    if !arguments.list {
        build(&VM, selected.iter().map(Arc::as_ref));
    }
    libtest_mimic::run(&arguments, trials).exit_code()
}

fn trial(suite: &str, case: Arc<Program>, mode: &'static Mode) -> Trial {
    let missing = UNSUPPORTED.iter().find(|(name, _)| *name == case.name).map(|(_, need)| format!("needs {need}"));
    let ignored = missing.is_some() || (mode.stress && !STRESS_SAMPLE.contains(&case.name.as_str()));
    Trial::test(format!("{suite}::{}::{}", case.name, mode.name), move || check(&case, mode))
        .with_kind(missing.unwrap_or_default())
        .with_ignored_flag(ignored)
}

fn launch(case: &Program, flags: &[String], phase: &str, scratch: &Path) -> Outcome {
    let run = VM.command().args(flags).args([format!("-Dphase={phase}")]).args(case.options()).args([&case.name]);
    run.env("PHASE", phase).within(scratch).finish()
}

fn check(case: &Program, mode: &Mode) -> Result<(), Failed> {
    let scratch = tempfile::tempdir()?;
    let mut flags: Vec<_> = mode.flags.iter().map(ToString::to_string).collect();
    flags.extend(mode.checks_report.then(|| format!("-XX:ConstantFieldReport={REPORT}")));
    if mode.snapshot {
        if !build_snapshot(case, scratch.path())? {
            return Ok(());
        }
        flags.extend(["-XX:AOTMode=on".into(), format!("-XX:AOTCache={SNAPSHOT}")]);
    }
    let outcome = launch(case, &flags, "run", scratch.path());

    let status = case.directive("exit").first().map_or(Ok(0), |status| status.parse())?;
    if outcome.status != Some(status) {
        return Err(format!("exit status {:?}, not {status}\n{}", outcome.status, outcome.stderr).into());
    }
    if let Some(difference) = first_difference(&case.expected(), &outcome.stdout) {
        return Err(format!("{difference}\n{}", outcome.stderr).into());
    }
    if mode.checks_report { check_report(case, &scratch.path().join(REPORT)) } else { Ok(()) }
}

/// False if the build was meant to fail, and did.
fn build_snapshot(case: &Program, scratch: &Path) -> Result<bool, Failed> {
    let mut flags = vec![format!("-XX:AOTCacheOutput={SNAPSHOT}"), "-XX:+PrintClassInitialization".into()];
    for time in ["build-time", "run-time"] {
        flags.extend(case.directive(time).iter().map(|classes| format!("--initialize-at-{time}={classes}")));
    }
    let Outcome { status, stderr, .. } = launch(case, &flags, "build", scratch);
    let (refusal, is_built) = (case.directive("build-fails"), scratch.join(SNAPSHOT).exists());
    if !refusal.is_empty() {
        let is_refused = status == Some(1) && !is_built && refusal.iter().all(|text| stderr.contains(text));
        return if is_refused {
            Ok(false)
        } else {
            Err(format!("the build must fail with {refusal:?}\n{stderr}").into())
        };
    }
    let table =
        is_built.then(|| fs::read_to_string(scratch.join(format!("{SNAPSHOT}.classes.csv")))).ok_or(stderr)??;
    for (key, time) in [("proven-safe", "BUILD_TIME"), ("not-safe", "RUN_TIME")] {
        let is_listed = |class: &&str| table.lines().any(|row| row.starts_with(&format!("{class},{time},")));
        if let Some(class) = case.directive(key).into_iter().find(|class| !is_listed(class)) {
            return Err(format!("{class} is not listed as {time}").into());
        }
    }
    Ok(true)
}

fn first_difference(expected: &str, actual: &str) -> Option<String> {
    let (mut expected, mut actual) = (expected.split('\n'), actual.split('\n'));
    let pairs = (1..).map(|line| (line, expected.next(), actual.next()));
    let (line, wanted, got) = pairs.take_while(|(_, a, b)| a.or(*b).is_some()).find(|(_, a, b)| a != b)?;
    Some(format!("line {line} of the output differs\nexpected: {wanted:?}\n  actual: {got:?}"))
}

/// The right output proves little unless the field was really folded before it was written.
fn check_report(case: &Program, report: &Path) -> Result<(), Failed> {
    let report: Value = serde_json::from_str(&fs::read_to_string(report)?)?;
    let fields = report["fields"].as_array().ok_or("the report has no fields")?;
    let mut invalidated = false;
    for name in case.directive("folds") {
        let (class, field) = name.rsplit_once('.').ok_or("`folds` takes Class.field")?;
        // Classes of several loaders may share the name.
        let is_folded = |row: &&Value| row["class"] == class && row["name"] == field && row["folds"] != 0;
        let mut rows = fields.iter().filter(is_folded).peekable();
        rows.peek().ok_or(format!("{name} was never folded"))?;
        invalidated |= rows.any(|row| row["invalidations"] != 0);
    }
    match case.directive("invalidates").first() {
        Some(&wanted) if invalidated != (wanted == "yes") => Err(format!("invalidates: expected {wanted}").into()),
        _ => Ok(()),
    }
}
