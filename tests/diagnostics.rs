//! What a user is shown of folding and of writes to final fields: warnings, the report, logs and printed code.

use std::fs;
use std::sync::LazyLock;

use rjvm_test_support::{Outcome, Program, Run, Vm, vm_under_test};
use serde_json::{Value, json};

static VM: LazyLock<Vm> = LazyLock::new(|| vm_under_test!());

static REWRITE: LazyLock<Program> = LazyLock::new(|| Program::built(&VM, "Rewrite"));

const FOLD: &str = "-XX:+FoldConstantFields";
const WRITTEN: &str = "1\n2\n";

/// Each route of `Rewrite.java`, the line that takes it, and what a denied write throws.
const ROUTES: [(&str, u32, &str); 3] = [
    ("reflection", 20, "IllegalAccessException"),
    ("handle", 21, "IllegalAccessError"),
    ("unsafe", 22, "IllegalAccessError"),
];

/// Runs `Rewrite.java` so that its reader, and nothing else, is compiled before the first write.
fn run(flags: &[&str], route: &str) -> Outcome {
    let fixed = ["-Xbatch", "-XX:CompileOnly=Rewrite.read", "--sun-misc-unsafe-memory-access=allow"];
    VM.command().args(fixed).args(flags).args(REWRITE.options()).args(["Rewrite", route]).finish()
}

/// What `Rewrite.java` prints to standard error, where both of its writes must take effect.
fn warnings(flags: &[&str], route: &str) -> String {
    let outcome = run(flags, route);
    assert_eq!((outcome.status, outcome.stdout.as_str()), (Some(0), WRITTEN), "{}", outcome.stderr);
    outcome.stderr
}

fn warning(route: &str, line: u32, stack: &str) -> String {
    let remedy = match route {
        "unsafe" => "-XX:ConstantFieldAction=unsafe:allow",
        _ => "--enable-final-field-mutation=ALL-UNNAMED",
    };
    format!(
        "WARNING: final field Rewrite.limit was written by {route} in Rewrite.write(Rewrite.java:{line}) from file://{}/\n\
         {stack}WARNING: Results stay right, but code that folded the field is discarded. Make the field non-final, \
         call rjvm.ConstantFields.declareMutable, or accept such writes with {remedy}\n",
        REWRITE.folder.display()
    )
}

fn report(flags: &[&str]) -> Value {
    let scratch = tempfile::tempdir().unwrap();
    let flag = format!("-XX:ConstantFieldReport={}/report-%p.json", scratch.path().display());
    warnings(&[flags, &[&flag]].concat(), "reflection");
    let file = fs::read_dir(&scratch).unwrap().next().expect("a report").unwrap();
    assert!(!file.file_name().to_string_lossy().contains('%'));
    serde_json::from_str(&fs::read_to_string(file.path()).unwrap()).unwrap()
}

/// The report's entry for `Rewrite.limit`.
fn reported(flags: &[&str]) -> Value {
    let report = report(flags);
    let mut fields = report["fields"].as_array().unwrap().iter();
    fields.find(|field| field["class"] == "Rewrite" && field["name"] == "limit").expect("an entry").clone()
}

#[test]
fn a_warning_names_the_field_the_route_and_the_writer_once() {
    for (route, line, _) in ROUTES {
        assert_eq!(warnings(&[FOLD], route), warning(route, line, ""));
    }
}

#[test]
fn debug_shows_every_write_with_its_stack() {
    let stack = "\tat Rewrite.write(Rewrite.java:20)\n\tat Rewrite.main(Rewrite.java:40)\n";
    let expected = warning("reflection", 20, stack).repeat(2);
    assert_eq!(warnings(&[FOLD, "-XX:ConstantFieldAction=debug"], "reflection"), expected);
}

#[test]
fn deny_throws_and_leaves_the_field_unchanged() {
    for (route, _, thrown) in ROUTES {
        for folding in [FOLD, "-Xint"] {
            let output = run(&[folding, &format!("-XX:ConstantFieldAction={route}:deny")], route).success();
            assert_eq!(output, format!("{thrown}\n1234567\n").repeat(2), "{route} with {folding}");
        }
    }
}

#[test]
fn writes_are_silent_where_the_user_allows_them() {
    assert_eq!(warnings(&[], "reflection"), "");
    for flag in [
        "-XX:-VerifyConstantFields",
        "-XX:ConstantFieldAction=jni:deny,reflection:allow",
        "--illegal-final-field-mutation=allow",
        "--enable-final-field-mutation=ALL-UNNAMED",
    ] {
        assert_eq!(warnings(&[FOLD, flag], "reflection"), "", "{flag}");
    }
}

#[test]
fn jep_500_takes_each_action_for_reflection_and_handles_only() {
    let flag = |action| format!("--illegal-final-field-mutation={action}");
    assert_eq!(warnings(&[&flag("warn")], "handle"), warning("handle", 21, ""));
    let stack = "\tat Rewrite.write(Rewrite.java:21)\n\tat Rewrite.main(Rewrite.java:40)\n";
    assert_eq!(warnings(&[&flag("debug")], "handle"), warning("handle", 21, stack).repeat(2));
    for (route, _, _) in &ROUTES[..2] {
        assert_eq!(run(&[&flag("deny")], route).success(), "IllegalAccessException\n1234567\n".repeat(2));
        assert_eq!(warnings(&[&flag("deny"), "--enable-final-field-mutation=ALL-UNNAMED"], route), "");
    }
    assert_eq!(warnings(&[&flag("deny")], "unsafe"), "");
    assert_eq!(warnings(&[FOLD, "--enable-final-field-mutation=ALL-UNNAMED"], "unsafe"), warning("unsafe", 22, ""));
    assert_eq!(warnings(&[FOLD, "--enable-final-field-mutation=java.sql"], "handle"), warning("handle", 21, ""));
}

#[test]
fn the_main_jar_can_enable_mutation_in_its_manifest() {
    let run_with = |attribute: &str| {
        let scratch = tempfile::tempdir().unwrap();
        fs::write(scratch.path().join("manifest"), format!("Main-Class: Rewrite\n{attribute}\n")).unwrap();
        let jar = Run::new(&VM.jdk.join("bin/jar")).within(&scratch).args(["cfm", "app.jar", "manifest", "-C"]);
        jar.args([&REWRITE.folder]).args(["."]).finish().success();
        let arguments = ["--illegal-final-field-mutation=deny", "-jar", "app.jar", "reflection"];
        VM.command().within(&scratch).args(arguments).finish()
    };
    assert_eq!(run_with("").success(), "IllegalAccessException\n1234567\n".repeat(2));
    assert_eq!(run_with("Enable-Final-Field-Mutation: ALL-UNNAMED").success(), WRITTEN);
    let refused = run_with("Enable-Final-Field-Mutation: app");
    assert_eq!((refused.status, refused.stdout.as_str()), (Some(1), ""));
    assert!(refused.stderr.ends_with("Enable-Final-Field-Mutation in the manifest is \"app\", not ALL-UNNAMED\n"));
}

#[test]
fn stress_discards_code_at_random_and_as_the_seed_says() {
    let discarded = |seed| {
        let flags = ["-XX:+StressConstantFields", "-XX:CompileThreshold=20", "-Xbatch", "-Xlog:deopt::tags", seed];
        let output =
            VM.command().args(flags).args(REWRITE.options()).args(["Rewrite", "reflection"]).finish().success();
        assert_eq!(output.lines().filter(|line| !line.starts_with('[')).collect::<Vec<_>>(), ["1", "2"]);
        output.lines().filter(|line| line.ends_with("was chosen at random")).map(String::from).collect::<Vec<_>>()
    };
    let first = discarded("-XX:StressSeed=1");
    assert_eq!(first, discarded("-XX:StressSeed=1"));
    assert_ne!(first, discarded("-XX:StressSeed=2"));
}

#[test]
fn an_audit_needs_no_folding() {
    for flag in ["-XX:+VerifyConstantFields", "--illegal-final-field-mutation=warn"] {
        assert_eq!(warnings(&[flag], "reflection"), warning("reflection", 20, ""), "{flag}");
    }
    assert_eq!(warnings(&["-XX:+VerifyConstantFields"], "unsafe"), "");
    assert_eq!(warnings(&["-XX:+VerifyUnsafeUpdates"], "unsafe"), warning("unsafe", 22, ""));
}

#[test]
fn the_report_counts_folds_invalidations_and_writes() {
    let entry = reported(&[FOLD]);
    let stack = ["Rewrite.write(Rewrite.java:20)", "Rewrite.main(Rewrite.java:40)"];
    assert_eq!([&entry["folds"], &entry["invalidations"], &entry["denied"]], [&json!(1), &json!(1), &Value::Null]);
    let [write] = &entry["writes"].as_array().unwrap()[..] else { panic!("{entry}") };
    assert_eq!([&write["route"], &write["count"], &write["stack"]], [&json!("reflection"), &json!(2), &json!(stack)]);
}

#[test]
fn the_report_names_methods_sources_and_each_invalidation() {
    let (entry, report) = (reported(&[FOLD]), report(&[FOLD]));
    let source = json!(format!("file://{}/", REWRITE.folder.display()));
    assert_eq!([&entry["source"], &entry["writes"][0]["source"]], [&source; 2]);
    assert_eq!([&entry["folded_into"], &report["program"]], [&json!(["Rewrite.read"]), &json!("Rewrite")]);
    let time = &report["invalidations"][0]["time_ms"];
    let invalidation = json!({
        "time_ms": time,
        "field": "Rewrite.limit",
        "cause": "written",
        "writer": "Rewrite.write(Rewrite.java:20)",
        "discarded": ["Rewrite.read"],
    });
    assert_eq!(report["invalidations"], json!([invalidation]));
    assert!((0.0..report["uptime_ms"].as_f64().unwrap() + 1.0).contains(&time.as_f64().unwrap()), "{report}");
}

#[test]
fn a_denied_field_is_not_folded() {
    let entry = reported(&[FOLD, "-XX:DenyConstantFields=Rewrite.*"]);
    assert_eq!([&entry["folds"], &entry["denied"]], [&json!(0), &json!("listed in -XX:DenyConstantFields")]);
}

#[test]
fn the_log_shows_the_fold_and_then_its_invalidation() {
    let output = run(&[FOLD, "-Xlog:fold,deopt::tags"], "reflection").success();
    let events: Vec<_> = output.lines().filter(|line| line.contains("Rewrite.limit")).collect();
    let [fold, deopt] = events[..] else { panic!("{output}") };
    assert!(fold.starts_with("[fold] Rewrite.limit is folded into") && fold.contains("Rewrite.read"), "{fold}");
    assert!(deopt.starts_with("[deopt] ") && deopt.ends_with("is invalid: Rewrite.limit was written"), "{deopt}");
}

#[test]
fn the_log_shows_each_class_that_is_loaded_or_unloaded() {
    let options = Program::built(&VM, "Unloaded").options();
    let output = VM.command().args(options).args(["-verbose:class", "Unloaded"]).finish().success();
    let count = |text| output.matches(text).count();
    assert_eq!(
        [count("[class,load] Unloaded$Guest "), count("[class,unload] unloading class Unloaded$Guest 0x")],
        [2, 1]
    );
    assert_eq!(count("Unloaded$Guest"), 3, "{output}");
}

#[test]
fn printed_code_holds_the_value_only_when_it_is_folded() {
    let holds_value = |flags: &[&str]| {
        let output = warnings(flags, "reflection").to_lowercase();
        assert!(output.contains("; rewrite.read@6 (line ") && output.contains("ret"), "{output}");
        output.contains(&format!("{:x}", 1_234_567))
    };
    assert!(holds_value(&["-XX:+PrintAssembly", FOLD]));
    assert!(!holds_value(&["-XX:+PrintAssembly"]));
}

#[test]
fn printed_code_marks_a_folded_field_at_the_instruction_that_holds_it() {
    let output = warnings(&["-XX:+PrintAssembly", FOLD], "reflection");
    let lines = output.lines().skip_while(|line| !line.contains(&format!("{:#x}", 1_234_567))).skip(1);
    let marks: Vec<_> = lines.map_while(|line| line.trim().strip_prefix("; folded ")).collect();
    assert_eq!(marks.last(), Some(&"Rewrite.limit = 1234567"), "{output}");
}
