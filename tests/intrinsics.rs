//! Each intrinsic has the results, effects and exceptions of its Java method, on seeded arguments that include invalid
//! ones. `intrinsics/IntrinsicProperties.java` makes the calls. `INTRINSICS_SEED` selects other arguments.

use std::collections::BTreeSet;

use rjvm_optimizer::builder::intrinsic_methods;
use rjvm_optimizer::ir::Leaf;
use rjvm_test_support::{Program, build, repository, sources_in, vm_under_test};

/// The probe's class and the callee of each call that `-XX:+PrintInlining` reports as an intrinsic.
fn parse_intrinsic_calls(inlining_log: &str) -> BTreeSet<(&str, &str)> {
    let compilations = inlining_log.split("Inlining of ").filter_map(|compilation| {
        let start = compilation.lines().next()?.find("IntrinsicProbe")?;
        let probe = compilation[start..].split(|it: char| !it.is_ascii_alphanumeric()).next()?;
        let calls = compilation.lines().filter(|line| line.ends_with(" intrinsic"));
        Some(calls.filter_map(move |call| Some((probe, call.split_whitespace().nth(2)?))))
    });
    compilations.flatten().collect()
}

#[test]
fn each_intrinsic_agrees_with_its_method() {
    let vm = vm_under_test!();
    let main_source = repository("tests/intrinsics/IntrinsicProperties.java");
    let mut other_sources = sources_in(&repository("tests/intrinsics"));
    other_sources.retain(|source| *source != main_source);
    let program = Program::new(&main_source, &other_sources);
    build(&vm, [&program]);

    let seed = std::env::var("INTRINSICS_SEED").unwrap_or_else(|_| "1".into());
    let rows = intrinsic_methods().map(|(class, name, descriptor)| format!("{class}.{name}{descriptor}"));
    let run = vm.command().args(program.options()).args(["-XX:+PrintInlining", &program.name, &seed]);
    let outcome = run.args(rows).finish();
    let failures: Vec<_> = outcome.stdout.lines().filter(|line| !line.starts_with("IntrinsicProbe")).collect();
    assert_eq!(
        outcome.status,
        Some(0),
        "{}\n{}",
        failures.join("\n"),
        outcome.stderr.rsplit("Inlining of ").next().unwrap()
    );

    // The program prints the probe's class, the method and its descriptor for each method that it has tested.
    let intrinsic_calls = parse_intrinsic_calls(&outcome.stderr);
    let is_intrinsic = |line: &&str| {
        let mut words = line.split(' ');
        words.next().zip(words.next()).is_some_and(|call| intrinsic_calls.contains(&call))
    };
    let (used, unused): (Vec<_>, Vec<_>) = outcome.stdout.lines().partition(is_intrinsic);
    assert_eq!(unused, [""; 0], "these methods were never compiled as intrinsics");
    assert!(used.len() >= intrinsic_methods().count(), "only {} methods were tested", used.len());
}

/// The case `LibraryIntrinsics` compares the JDK's public API with HotSpot. This checks that it reaches the leaves.
#[test]
fn the_library_case_uses_the_cipher_and_checksum_leaves_unless_they_are_disabled() {
    let (vm, case) = (vm_under_test!(), Program::new(&repository("tests/cases/jvm/LibraryIntrinsics.java"), &[]));
    build(&vm, [&case]);
    let [enabled_log, disabled_log] = ["-XX:DisableIntrinsic=", "-XX:DisableIntrinsic=*"].map(|flag| {
        let flags = ["-Xbatch", "-XX:+PrintInlining", "-Xlog:deopt:stderr", flag, &case.name];
        let outcome = vm.command().args(case.options()).args(flags).finish();
        assert_eq!(outcome.stdout, case.expected(), "{flag}");
        outcome.stderr
    });
    for (leaf, method) in Leaf::METHODS {
        let class = method.class.replace('/', ".");
        let name = format!(" {class}.{} ", method.name);
        let is_used = |log: &str| log.lines().any(|line| line.ends_with(" intrinsic") && line.contains(&name));
        assert!(!is_used(&disabled_log), "{name} is an intrinsic although all are disabled");
        if class.starts_with("com.sun.crypto.") || class.starts_with("java.util.zip.") {
            assert!(is_used(&enabled_log), "{name} is never compiled as an intrinsic");
            // The case makes the counter of ChaCha20 overflow, for which that leaf falls back.
            let has_fallen_back = enabled_log.contains(&format!("Intrinsic at {class}."));
            assert!(!has_fallen_back || *leaf == Leaf::ChaCha20, "{name} has fallen back to Java code");
        }
    }
}

#[test]
fn each_aes_flag_removes_only_the_aes_leaves() {
    let (vm, case) = (vm_under_test!(), Program::new(&repository("tests/cases/jvm/LibraryIntrinsics.java"), &[]));
    build(&vm, [&case]);
    for flag in ["-XX:-UseAES", "-XX:-UseAESIntrinsics"] {
        let flags = ["-Xbatch", "-XX:+PrintInlining", "-XX:CompileOnly=com.sun.crypto.*", flag, &case.name];
        let outcome = vm.command().args(case.options()).args(flags).finish();
        assert_eq!(outcome.stdout, case.expected(), "{flag}");
        let is_used = |name| outcome.stderr.lines().any(|line| line.ends_with(" intrinsic") && line.contains(name));
        assert_eq!([".AESCrypt.", ".CounterMode.", ".GHASH."].map(is_used), [false, false, true], "{flag}");
    }
}
