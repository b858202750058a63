//! The audit of final fields: warns of writes or denies them, and writes the report.
//!
//! Invariant: it subscribes only to the events that the options need, so a VM that does not audit pays nothing for it.

mod forwarding_frames;
mod history;
mod missed_folds;
mod mutation_rules;
mod report;
mod verification;
mod warning;

use rjvm_natives::events::{MAIN_CLASS_LOAD, SETTER_CREATION, VM_EXIT};
use rjvm_options::{Action, Route};
use rjvm_runtime::execution::constant_fields::events::{
    FIELD_DENIED, FIELD_FOLDED, FIELD_INVALIDATED, FINAL_FIELD_WRITE, FOLD_DECISION,
};

pub(crate) fn subscribe() {
    if is_verifying() {
        FINAL_FIELD_WRITE.subscribe(verification::verify_write);
        MAIN_CLASS_LOAD.subscribe(mutation_rules::apply_manifest);
    }
    if rjvm_options::get().follows_jep_500() {
        SETTER_CREATION.subscribe(verification::verify_setter_creation);
    }
    if is_report_requested() {
        FIELD_FOLDED.subscribe(history::record_fold);
        FIELD_INVALIDATED.subscribe(history::record_invalidation);
        FIELD_DENIED.subscribe(history::record_denial);
        VM_EXIT.subscribe(|_, _| report::write_report());
    }
    if is_report_requested() || tracing::enabled!(target: "fold", tracing::Level::INFO) {
        FOLD_DECISION.subscribe(missed_folds::record_decision);
    }
}

/// Returns whether a write by any route may be reported or denied.
fn is_verifying() -> bool {
    let options = rjvm_options::get();
    options.follows_jep_500() || Route::ALL.iter().any(|&route| options.get_write_action(route) != Action::Allow)
}

fn is_report_requested() -> bool {
    rjvm_options::get().constant_field_report.is_some()
}
