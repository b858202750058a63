//! Turns a subject of `rjvm_parser_checks` into a target for libFuzzer. `scripts/fuzz` runs the targets.

use std::cell::RefCell;
use std::{env, fs};

use rjvm_parser_checks::{Check, Subject};
use rjvm_test_support::{Vm, repository};

thread_local! {
    static CHECK: RefCell<Option<Check>> = const { RefCell::new(None) };
}

/// Makes the subject, and adds its samples to the target's corpus before libFuzzer reads that.
pub fn prepare(name: &str, subject: fn(&Vm) -> Subject) {
    let binary = env::var_os("RJVM_BINARY").map_or_else(|| repository("target/release/rjvm"), Into::into);
    let Subject { samples, check } = subject(&Vm::rjvm(&binary));
    let corpus = repository("fuzz/corpus").join(name);
    fs::create_dir_all(&corpus).unwrap();
    for (index, sample) in samples.iter().enumerate() {
        fs::write(corpus.join(format!("sample-{index}")), sample).unwrap();
    }
    CHECK.set(Some(check));
}

/// Tries one input.
pub fn check(input: &[u8]) {
    CHECK.with_borrow_mut(|check| check.as_mut().expect("libFuzzer initializes a target first")(input));
}

/// The target for the subject of this name.
#[macro_export]
macro_rules! target {
    ($name:ident) => {
        libfuzzer_sys::fuzz_target!(
            init: $crate::prepare(stringify!($name), rjvm_parser_checks::$name),
            |input: &[u8]| $crate::check(input)
        );
    };
}
