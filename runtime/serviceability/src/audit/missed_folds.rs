//! Why hot fields, calls and loops were not folded: what `-Xlog:fold` and the report tell a user to act on.
//!
//! Invariant: entries hold only text, so they outlive the classes that they name.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::warning;
use rjvm_runtime::execution::constant_fields;
use rjvm_runtime::execution::constant_fields::events::{Candidate, Cause, FoldDecision};
use rjvm_runtime::execution::tiering::Task;
use rjvm_runtime::model::locks::{Mutex, Rank};

/// Returns the name of `cause`, and the advice for it.
fn describe_cause(cause: Cause) -> (&'static str, &'static str) {
    match cause {
        Cause::RootNotConstant => (
            "root not constant",
            "Reach the object through final fields from a static final field, or from a call that always gets the \
                 same object",
        ),
        Cause::OverBudget => ("over budget", "Make the graph, its lists or its methods smaller"),
        Cause::Larval => ("larval", "Call rjvm.Larvae.promote when the object is complete"),
        Cause::Denied => ("denied", "Stop writing the field, or stop denying it"),
        Cause::Uninitialized => ("class not initialized", "Move the hot code out of the static initializer"),
        Cause::NotEnabled => ("folding is off", "Run with -XX:+FoldConstantFields"),
    }
}

/// A site, as a stack trace shows it, and the kind and the name of what is there.
type Key = (String, &'static str, String);

#[derive(Default)]
struct Outcomes {
    /// Whether some compilation folded it.
    was_folded: bool,
    is_in_jdk: bool,
    /// Why the field is denied, if a compilation missed it for that.
    denial: Option<String>,
    /// The compiled methods that did not fold it.
    misses: BTreeMap<Cause, BTreeSet<String>>,
}

static OUTCOMES: Mutex<BTreeMap<Key, Outcomes>> = Mutex::new(Rank::AuditHistory, BTreeMap::new());

/// Records a decision of the compilation that was installed for `task`.
pub(super) fn record_decision(task: Task, FoldDecision { site, candidate, outcome }: FoldDecision) {
    let (kind, name) = match candidate {
        Candidate::Field(field) => ("field", field.to_string()),
        Candidate::Call(callee) => ("call", callee.to_string()),
        Candidate::Loop => ("loop", site.method.to_string()),
    };
    let key = (warning::format_frame(site), kind, name);
    let mut all = OUTCOMES.lock();
    let outcomes = all.entry(key.clone()).or_default();
    outcomes.is_in_jdk = site.method.holder.module().location().is_some_and(|url| url.starts_with(b"jrt:"));
    match outcome {
        Ok(()) => outcomes.was_folded = true,
        Err(cause) => {
            if let (Cause::Denied, Candidate::Field(field)) = (cause, candidate) {
                outcomes.denial = constant_fields::get_denial(field).map(|denial| denial.to_string());
            }
            if outcomes.misses.entry(cause).or_default().insert(task.method.to_string()) {
                let ((site, kind, name), (reason, _)) = (key, describe_cause(cause));
                tracing::info!(target: "fold", "{kind} {name} is not folded into {} at {site}: {reason}", task.method);
            }
        }
    }
}

/// The report's entries, in the order of their sites.
pub(super) fn to_json() -> Value {
    let mut entries = Vec::new();
    for ((site, kind, name), outcomes) in OUTCOMES.lock().iter() {
        entries.extend(outcomes.misses.iter().map(|(cause, methods)| {
            let (reason, advice) = describe_cause(*cause);
            json!({
                "kind": kind,
                "name": name,
                "site": site,
                "in_jdk": outcomes.is_in_jdk,
                "reason": reason,
                "denied": outcomes.denial.as_ref().filter(|_| *cause == Cause::Denied),
                "advice": advice,
                "compiled": methods,
                "folded_elsewhere": outcomes.was_folded,
            })
        }));
    }
    entries.into()
}
