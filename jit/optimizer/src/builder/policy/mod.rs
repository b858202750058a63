//! The cost model of inlining, unrolling and call duplication.
//!
//! Invariant: each decision is a pure function of the [`Budgets`] and of plain facts. Nothing here sees the graph or
//! the VM.

mod budgets;
mod duplication;
mod inlining;
mod loops;

pub use budgets::Budgets;
pub use duplication::{CandidateFacts, CandidateSelection, DuplicationPolicy};
pub use inlining::{CallSiteFacts, CalleeFacts, InliningPlan, InliningPolicy};
pub use loops::{LoopPolicy, UnrollingFacts};

/// The instruction count of the graph, without code that was rolled back. Code that folds away is never counted.
#[derive(Clone, Copy, Default, Debug)]
pub struct GraphSize {
    pub total: usize,
    /// The instructions of finished traversals of constant object graphs, which the budgets of ordinary calls ignore.
    pub exempt: usize,
}

impl GraphSize {
    pub fn budgeted(self) -> usize {
        self.total - self.exempt
    }

    /// Exempts all that was added since [`GraphSize::budgeted`] returned `earlier_budgeted`.
    pub fn exempt_growth_since(&mut self, earlier_budgeted: usize) {
        self.exempt = self.total - earlier_budgeted;
    }
}

/// What a compilation has used of its budgets.
#[derive(Clone, Copy, Default, Debug)]
pub struct BudgetUsage {
    pub size: GraphSize,
    /// The nodes created and the bytecodes parsed, including those that were folded or rolled back.
    pub node_count: usize,
    pub bytecode_count: usize,
    pub scope_count: usize,
    /// Whether a speculative inlining is in progress.
    pub is_inlining_speculatively: bool,
}

impl BudgetUsage {
    /// Whether the compilation has done too much work for further speculative parsing. A graph that folds away can take
    /// any amount of work without growing.
    pub fn is_exhausted(&self, budgets: &Budgets) -> bool {
        self.exceeds_work_limits(budgets, 0)
    }

    fn exceeds_work_limits(&self, budgets: &Budgets, reserve: usize) -> bool {
        self.node_count > budgets.speculative_node_limit + reserve
            || self.bytecode_count > budgets.speculative_bytecode_limit + reserve
    }
}

/// Counts of the builder's work, including work that was rolled back.
#[derive(Clone, Copy, Default, Debug)]
pub struct BuildStatistics {
    pub bytecode_count: usize,
    /// Loads of array elements that became constants.
    pub constant_element_count: usize,
    /// Loads of numbers from short constant arrays, which are cheap at a constant index.
    pub numeric_element_count: usize,
    /// Loads of references from constant arrays that did not become constants.
    pub unfolded_element_count: usize,
    /// Inlined calls with a constant object among their arguments, and speculations on control values.
    pub specialization_count: usize,
    /// Switches and polymorphic calls that a constant decided, and calls of specializations.
    pub dispatch_count: usize,
    /// The sum of the frequencies of the calls that were not inlined.
    pub call_frequency: f64,
}

impl BuildStatistics {
    /// Returns the counts that were added after `start`.
    pub fn subtract(&self, start: &BuildStatistics) -> BuildStatistics {
        BuildStatistics {
            bytecode_count: self.bytecode_count - start.bytecode_count,
            constant_element_count: self.constant_element_count - start.constant_element_count,
            numeric_element_count: self.numeric_element_count - start.numeric_element_count,
            unfolded_element_count: self.unfolded_element_count - start.unfolded_element_count,
            specialization_count: self.specialization_count - start.specialization_count,
            dispatch_count: self.dispatch_count - start.dispatch_count,
            call_frequency: self.call_frequency - start.call_frequency,
        }
    }
}

/// Lowers the `required` count of a profile to what code outside a hot loop can have reached, in a compiled method that
/// was called only `root_call_count` times.
pub fn scale_required_count(required: u32, root_call_count: u32) -> u32 {
    required.min(root_call_count / 2).max(1)
}
