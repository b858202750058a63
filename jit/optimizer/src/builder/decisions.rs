//! The record of what the builder decided at each call, final field and constant loop, for the user to read.
//!
//! Invariant: the record describes the graph that was built. A rollback drops the decisions of the discarded code.

use std::fmt;

use super::{Budgets, Builder};
use crate::ir::{ConstId, Field, MethodId};

/// Why a method is called rather than inlined.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum NoInlineReason {
    NotInlinable,
    UnstructuredLocks,
    OverBudget,
    Cold,
    NotHot,
    TooDeep,
    TooLong,
    CompiledLarge,
}

/// Why a method is inlined.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum InlineReason {
    Forced,
    Trivial,
    Constants,
    /// A speculative inlining showed that it is no larger than a call.
    FoldsAway,
    /// It is hot, or small and warm.
    Frequent,
}

/// What a call became.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum InlineDecision {
    Intrinsic,
    Inlined(InlineReason),
    Called(NoInlineReason),
    /// The call goes to a specialization of the method for its constant arguments.
    Specialized,
    /// The receiver selects the method at run time.
    Virtual,
}

impl fmt::Display for InlineDecision {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            InlineDecision::Intrinsic => "intrinsic",
            InlineDecision::Inlined(InlineReason::Forced) => "inlined: forced by annotation",
            InlineDecision::Inlined(InlineReason::Trivial) => "inlined: trivial",
            InlineDecision::Inlined(InlineReason::Constants) => "inlined: constant arguments",
            InlineDecision::Inlined(InlineReason::FoldsAway) => "inlined: it folds away",
            InlineDecision::Specialized => "called: a specialization for its constant arguments",
            InlineDecision::Inlined(InlineReason::Frequent) => "inlined: frequent",
            InlineDecision::Called(NoInlineReason::NotInlinable) => "called: not inlinable",
            InlineDecision::Called(NoInlineReason::UnstructuredLocks) => "called: unstructured locks",
            InlineDecision::Called(NoInlineReason::OverBudget) => "called: over budget",
            InlineDecision::Called(NoInlineReason::Cold) => "called: cold",
            InlineDecision::Called(NoInlineReason::NotHot) => "called: not hot",
            InlineDecision::Called(NoInlineReason::TooDeep) => "called: too deep",
            InlineDecision::Called(NoInlineReason::TooLong) => "called: too long",
            InlineDecision::Called(NoInlineReason::CompiledLarge) => "called: already compiled, and large",
            InlineDecision::Virtual => "called: several targets",
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Subject {
    /// `has_constants` says that an argument is a constant object with fields to fold.
    Call { callee: MethodId, decision: InlineDecision, has_constants: bool },
    /// A read of a final field, with its object if that is a constant.
    Field { field: Field, object: Option<ConstId>, is_folded: bool },
    /// A loop with a constant trip count that was too large to unroll.
    Loop,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Decision {
    pub subject: Subject,
    pub method: MethodId,
    pub bci: u32,
    /// How many inlined calls lead to `method`.
    pub depth: usize,
    /// How often the bytecode is reached for each entry of the graph.
    pub frequency: f32,
}

impl Decision {
    pub fn is_hot(&self, budgets: &Budgets) -> bool {
        self.frequency >= budgets.hot_call_frequency
    }
}

impl Builder<'_> {
    /// Records a decision at the current instruction, if anyone will read it.
    pub(super) fn record_decision(&mut self, subject: impl FnOnce(&Self) -> Subject) {
        if self.program.records_decisions() {
            let ((method, bci), depth) = (self.site(), self.scopes.len() - 1);
            self.decisions.push(Decision { subject: subject(self), method, bci, depth, frequency: self.frequency() });
        }
    }

    pub(super) fn record_call(&mut self, callee: MethodId, args: &[crate::ir::Value], decision: InlineDecision) {
        self.record_decision(|this| Subject::Call {
            callee,
            decision,
            has_constants: args.iter().any(|&it| this.is_structured(it)),
        });
    }
}
