//! What the compiler makes of constant graphs, as its logs and its report tell it.

use std::fs;
use std::sync::LazyLock;

use rjvm_options::{FLAGS, Group};
use rjvm_test_support::{Outcome, Program, Vm, vm_under_test};
use serde_json::{Value, json};

static VM: LazyLock<Vm> = LazyLock::new(|| vm_under_test!());

static UNFOLDED: LazyLock<Program> = LazyLock::new(|| Program::built(&VM, "Unfolded"));

static GRAPHS: LazyLock<Program> = LazyLock::new(|| Program::built(&VM, "Graphs"));

const FOLD: &str = "-XX:+FoldConstantFields";

/// Runs `Unfolded.java` so that only its readers are compiled.
fn unfolded(flags: &[&str]) -> Outcome {
    let fixed = ["-Xbatch", "-XX:CompileOnly=Unfolded.read*", "-XX:DenyConstantFields=Unfolded$Limit.*"];
    VM.command().args(fixed).args(flags).args(UNFOLDED.options()).args(["Unfolded"]).finish()
}

#[test]
fn the_report_says_why_a_hot_place_is_not_folded() {
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("report.json");
    unfolded(&[FOLD, &format!("-XX:ConstantFieldReport={}", path.display())]).success();
    let report: Value = serde_json::from_str(&fs::read_to_string(path).unwrap()).unwrap();
    let entries = report["not_folded"].as_array().unwrap().iter();
    let entries: Value =
        entries.map(|it| json!([it["site"], it["name"], it["reason"], it["folded_elsewhere"]])).collect();
    let expected = json!([
        ["Unfolded$Rule.score(Unfolded.java:16)", "Unfolded$Rule.weight", "root not constant", true],
        ["Unfolded.readAll(Unfolded.java:57)", "Unfolded.readAll", "over budget", false],
        ["Unfolded.readAny(Unfolded.java:44)", "Unfolded$Rule.weight", "root not constant", false],
        ["Unfolded.readDenied(Unfolded.java:52)", "Unfolded$Limit.value", "denied", false],
        ["Unfolded.readLarva(Unfolded.java:48)", "Unfolded$Rule.weight", "larval", false],
    ]);
    assert_eq!(entries, expected);
}

#[test]
fn the_log_says_it_too() {
    let line = |reader, place, reason| {
        format!("[fold] field Unfolded$Rule.weight is not folded into Unfolded.{reader} at {place}: {reason}\n")
    };
    let output = unfolded(&[FOLD, "-Xlog:fold::tags"]).success();
    assert!(output.contains(&line("readLarva", "Unfolded.readLarva(Unfolded.java:48)", "larval")), "{output}");
    let output = unfolded(&["-Xlog:fold::tags"]).success();
    assert!(output.contains(&line("readAdult", "Unfolded$Rule.score(Unfolded.java:16)", "folding is off")), "{output}");
}

#[test]
fn inlining_is_printed_as_a_tree_with_reasons() {
    let output = unfolded(&[FOLD, "-XX:+PrintInlining"]).stderr;
    let tree = output.split("Inlining of #").find(|tree| tree.contains(" Unfolded.readAdult\n")).expect(&output);
    let expected = [
        "  @ 4 Unfolded$Rule.score (40 bytes, frequency 1.000)   inlined: constant arguments",
        "  @ 7 java.lang.Math.abs (11 bytes, frequency 1.000)   intrinsic",
    ];
    assert_eq!(tree.lines().skip(1).collect::<Vec<_>>(), expected);
    assert!(output.contains("\n    @ "), "{output}");
}

#[test]
fn code_does_not_depend_on_a_fold_that_was_rolled_back() {
    let program = Program::built(&VM, "RolledBack");
    let flags = [FOLD, "-Xbatch", "-Xlog:fold", "-XX:CompileOnly=RolledBack.sumWeights"];
    let log = VM.command().args(flags).args(program.options()).args(["RolledBack"]).finish().success();
    assert!(log.contains("Scale.factor is folded") && !log.contains("Item.weight is folded"), "{log}");
}

/// One compilation, from `-Xlog:jit`.
struct Compiled {
    task: String,
    size: usize,
}

/// Runs a shape of `Graphs.java`, which checks its own results, and gives its compilations and its whole log.
fn graphs(shape: &str, flags: &[&str]) -> (Vec<Compiled>, String) {
    let fixed = [FOLD, "-Xbatch", "-Xlog:jit,deopt::none"];
    let log = VM.command().args(fixed).args(flags).args(GRAPHS.options()).args(["Graphs", shape]).finish().success();
    assert!(!log.contains("too large"), "{log}");
    let compiled = log.lines().filter_map(|line| {
        let (task, rest) = line.trim().split_once(' ')?.1.split_once(": ")?;
        Some(Compiled { task: task.into(), size: rest.split_once(" bytes of code")?.0.parse().ok()? })
    });
    (compiled.filter(|code| code.task.starts_with("Graphs")).collect(), log)
}

fn total_size(compiled: &[Compiled]) -> usize {
    compiled.iter().map(|code| code.size).sum()
}

fn count_copies(compiled: &[Compiled]) -> usize {
    compiled.iter().filter(|code| code.task.ends_with("(copy)")).count()
}

#[test]
fn a_graph_past_the_budget_goes_on_in_copies() {
    let (compiled, log) = graphs("large", &["-XX:+VerifyIR", "-XX:CompileOnly=Graphs.read,Graphs$*.apply"]);
    assert!(count_copies(&compiled) > 0 && !log.contains("over their size budget"), "{log}");
}

#[test]
fn budgets_of_zero_change_the_code_but_not_the_results() {
    let budgets = FLAGS.iter().filter(|flag| flag.group == Group::Budgets && flag.name != "MaxGraphSize");
    let zeros: Vec<_> = budgets.map(|flag| format!("-XX:{}=0", flag.name)).collect();
    let flags: Vec<_> = zeros.iter().map(String::as_str).chain(["-XX:+VerifyIR"]).collect();
    let ((default, _), (limited, log)) = (graphs("shared", &[]), graphs("shared", &flags));
    assert!(!limited.is_empty() && total_size(&limited) != total_size(&default), "{log}");
}

#[test]
fn a_million_nodes_cost_bounded_code() {
    let (compiled, log) = graphs("million", &[]);
    assert!(log.contains("over their size budget"), "{log}");
    assert!(total_size(&compiled) < 1 << 20, "{}", total_size(&compiled));
}

#[test]
fn cycles_shared_nodes_and_many_small_graphs_cost_little_code() {
    for shape in ["cycle", "shared", "many"] {
        let (compiled, log) = graphs(shape, &[]);
        assert!((1..64 << 10).contains(&total_size(&compiled)) && compiled.len() < 80, "{shape}: {log}");
    }
}

#[test]
fn an_argument_is_guessed_until_a_second_object_turns_up() {
    let (compiled, log) = graphs("arguments", &["-XX:CompileOnly=Graphs.twice"]);
    let failures = log.lines().filter(|line| line.contains("Graphs.twice: Identity")).count();
    assert_eq!((compiled.len(), failures), (2, 1), "{log}");
}

#[test]
fn copies_and_samples_keep_no_object_alive() {
    let (compiled, log) = graphs("garbage", &[]);
    assert!(count_copies(&compiled) > 0 && log.contains("collected"), "{log}");
}

#[test]
fn no_call_is_left_of_lookups_in_constant_collections() {
    let flags = [FOLD, "-Xbatch", "-XX:+PrintIR", "-XX:CompileOnly=Graphs.lookUp"];
    let outcome = VM.command().args(flags).args(GRAPHS.options()).args(["Graphs", "collections"]).finish();
    let ir = outcome.stderr.clone();
    outcome.success();
    let has = |op: &str| ir.lines().any(|line| line.split(" @").next().is_some_and(|code| code.contains(op)));
    assert!(has("guard.eq.identity") && !has("call") && !has("new") && !has("leaf") && !has("poll"), "{ir}");
}

#[test]
fn only_a_draft_that_stays_busy_is_compiled_again() {
    let (program, scratch) = (Program::built(&VM, "Drafts"), tempfile::tempdir().unwrap());
    let log = scratch.path().join("jit.log").display().to_string();
    let flags = [FOLD, "-XX:DraftCompileThreshold=0", "-XX:CompileOnly=Drafts.b*", &format!("-Xlog:jit:{log}:none")];
    assert_eq!(VM.command().args(flags).args(program.options()).args(["Drafts", &log]).finish().success(), "900 109\n");
    let log = fs::read_to_string(log).unwrap();
    let mut tasks: Vec<_> =
        log.lines().filter_map(|line| line.split(':').next()?.split_once(' ')).map(|it| it.1).collect();
    tasks.sort();
    assert_eq!(tasks, ["Drafts.brief (draft)", "Drafts.busy", "Drafts.busy (draft)"]);
}

#[test]
fn a_method_that_keeps_being_invalidated_gets_code_that_survives() {
    let (program, scratch) = (Program::built(&VM, "Retargeting"), tempfile::tempdir().unwrap());
    let log = scratch.path().join("jit.log").display().to_string();
    let flags = ["-XX:CompileOnly=Retargeting.readLimit", &format!("-Xlog:jit,deopt:{log}:none")];
    VM.command().args(flags).args(program.options()).args(["Retargeting", &log]).finish().success();
    let log = fs::read_to_string(log).unwrap();
    let lower_tier = log.lines().find(|line| line.contains("(draft):")).unwrap();
    let name = lower_tier.split(" (draft)").next().unwrap();
    assert!(!log.contains(&format!("{name} is invalid")), "{log}");
    assert!(log.contains("has changed") || log.contains("is invalid"), "{log}");
}
