//! Hands the graph builder's decisions to their readers: `-XX:+PrintInlining`, and the subscribers of
//! [`FOLD_DECISION`].

use std::fmt::Write;

use rjvm_optimizer::builder::Program;
use rjvm_optimizer::builder::decisions::{Decision, InlineDecision, InlineReason, NoInlineReason, Subject};
use rjvm_runtime::execution::code::CompiledCode;
use rjvm_runtime::execution::constant_fields::events::{Candidate, Cause, FOLD_DECISION, FoldDecision};
use rjvm_runtime::execution::frames::JavaFrame;

use crate::view::{self, View};

/// What is reported about a compilation once its code is installed.
pub struct CompileLog {
    decisions: Vec<Decision>,
    outcomes: Vec<FoldDecision>,
}

impl CompileLog {
    pub fn new(view: &View, decisions: Vec<Decision>) -> CompileLog {
        let outcomes = decisions.iter().filter(|decision| decision.is_hot(&view::BUDGETS)).filter_map(|decision| {
            let site = JavaFrame { method: view::method(decision.method), bci: decision.bci as u16 };
            let (candidate, outcome) = get_outcome(view, decision)?;
            // The JDK's code is full of objects that are not constants, and a user can do nothing about those.
            let is_noise = site.method.holder.is_boot() && !matches!(outcome, Err(cause) if is_about_a_constant(cause));
            (!is_noise).then_some(FoldDecision { site, candidate, outcome })
        });
        CompileLog { outcomes: outcomes.collect(), decisions }
    }

    pub fn publish(self, code: &CompiledCode) {
        if rjvm_options::get().print_inlining {
            rjvm_runtime::diagnostic!("Inlining of {code}{}", format_inlining_tree(&self.decisions));
        }
        for outcome in self.outcomes {
            FOLD_DECISION.get_subscribers().for_each(|subscriber| subscriber(code.task, outcome));
        }
    }
}

fn is_about_a_constant(cause: Cause) -> bool {
    !matches!(cause, Cause::RootNotConstant | Cause::NotEnabled)
}

/// Whether something was folded, or else why not. `None` if folding had nothing to do with the decision.
fn get_outcome(view: &View, decision: &Decision) -> Option<(Candidate, Result<(), Cause>)> {
    Some(match decision.subject {
        Subject::Field { field, object, is_folded } => {
            let outcome = match object {
                _ if is_folded => Ok(()),
                Some(object) => Err(Cause::of(view.refusal(object, field)?)?),
                None => Err(Cause::RootNotConstant),
            };
            (Candidate::Field(view::declared_field(field, object.and_then(|it| view.mirrored(it)))?), outcome)
        }
        Subject::Call { callee, decision: inline_decision, has_constants } => {
            let outcome =
                match inline_decision {
                    InlineDecision::Virtual => Err(Cause::RootNotConstant),
                    InlineDecision::Specialized
                    | InlineDecision::Inlined(
                        InlineReason::Constants | InlineReason::FoldsAway | InlineReason::Trivial,
                    ) if has_constants => Ok(()),
                    InlineDecision::Called(NoInlineReason::OverBudget | NoInlineReason::TooLong) if has_constants => {
                        Err(Cause::OverBudget)
                    }
                    _ => return None,
                };
            // By the method that the instruction names, which is the same in every compilation.
            let named = view.call_at(decision.method, decision.bci).map_or(callee, |site| site.callee.method);
            (Candidate::Call(view::method(named)), outcome)
        }
        Subject::Loop => (Candidate::Loop, Err(Cause::OverBudget)),
    })
}

/// A line for each call, indented under the call whose inlined method makes it.
fn format_inlining_tree(decisions: &[Decision]) -> String {
    let mut tree = String::new();
    for &Decision { subject, bci, depth, frequency, .. } in decisions {
        if let Subject::Call { callee, decision, .. } = subject {
            let (callee, indent) = (view::method(callee), 2 * (depth + 1));
            let length = callee.code.len();
            _ = write!(
                tree,
                "\n{:indent$}@ {bci} {callee} ({length} bytes, frequency {frequency:.3})   {decision}",
                ""
            );
        }
    }
    tree
}
