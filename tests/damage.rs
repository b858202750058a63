//! Each parser accepts its samples, and keeps its rules on randomly damaged copies of them.

use std::cell::RefCell;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use rjvm_parser_checks::Subject;
use rjvm_test_support::{Vm, vm_under_test};

fn damage(subject: fn(&Vm) -> Subject) {
    let Subject { samples, mut check } = subject(&vm_under_test!());
    let accepted = samples.iter().filter(|sample| check(sample)).count();
    assert!(2 * accepted > samples.len(), "only {accepted} of {} samples are accepted", samples.len());
    // Each change replaces up to two bytes with up to two others.
    let change = (any::<Index>(), 0..3usize, prop::collection::vec(any::<u8>(), 0..3), any::<bool>());
    let damage = (any::<Index>(), prop::collection::vec(change, 1..3));
    let config = Config { cases: 5000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let check = RefCell::new(check);
    let verdict = TestRunner::new(config).run(&damage, |(sample, changes)| {
        let mut bytes = sample.get(&samples).clone();
        for (place, removed, added, keeps_length) in changes {
            let start = place.index(bytes.len() + 1);
            let end = bytes.len().min(start + if keeps_length { added.len() } else { removed });
            bytes.splice(start..end, added);
        }
        check.borrow_mut()(&bytes);
        Ok(())
    });
    verdict.unwrap();
}

#[test]
fn class_files() {
    damage(rjvm_parser_checks::class_file);
}

#[test]
fn descriptors() {
    damage(rjvm_parser_checks::descriptor);
}

#[test]
fn module_images() {
    damage(rjvm_parser_checks::module_image);
}

#[test]
fn snapshot_headers() {
    damage(rjvm_parser_checks::snapshot_header);
}

#[test]
fn argument_files() {
    damage(rjvm_parser_checks::argument_file);
}
