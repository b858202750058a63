//! Decides whether a call is duplicated for each constant that one of its arguments may be.

use super::{BudgetUsage, Budgets};
use crate::builder::program::Traits;

/// The bytecode length of a method that only returns a field.
const ACCESSOR_LENGTH: usize = 5;

/// How compiled code finds the candidate that an argument is.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum CandidateSelection {
    /// It compares the argument with each candidate.
    Tests,
    /// It switches on the index at which the argument was loaded from a constant array.
    Switch,
}

/// The methods that a call runs for the candidates of one argument.
#[derive(Clone, Copy, Default, Debug)]
pub struct CandidateFacts {
    pub count: usize,
    pub has_distinct_targets: bool,
    /// The bytecode length of the first candidate's target, and the sum over all candidates.
    pub first_code_length: usize,
    pub total_code_length: usize,
}

pub struct DuplicationPolicy<'a> {
    pub budgets: &'a Budgets,
    pub is_specialization_enabled: bool,
    pub usage: BudgetUsage,
    /// The frequency of the call.
    pub frequency: f32,
}

impl DuplicationPolicy<'_> {
    /// Whether to search for candidates. A call within a traversal is worth its code at any frequency.
    pub fn may_duplicate(&self, is_in_traversal: impl FnOnce() -> bool) -> bool {
        self.is_specialization_enabled
            && self.usage.size.total < self.budgets.ordinary_inlining_budget
            && (self.is_frequent() || is_in_traversal())
    }

    /// Whether to search for candidates of all arguments of a callee, and not only of its receiver.
    pub fn considers_all_arguments(&self, traits: Traits, code_length: usize) -> bool {
        !traits.contains(Traits::PRIVILEGED) && code_length > self.budgets.trivial_callee_length
    }

    /// Returns `None` if `count` candidates are too few or too many.
    pub fn choose_selection(&self, count: usize, is_table_element: bool) -> Option<CandidateSelection> {
        let budgets = self.budgets;
        if is_table_element && (budgets.min_switch_candidates.max(2)..=budgets.max_switch_candidates).contains(&count) {
            return Some(CandidateSelection::Switch);
        }
        (2..=budgets.max_call_candidates).contains(&count).then_some(CandidateSelection::Tests)
    }

    /// Whether the duplicates are affordable and replace a dispatch: that of the call, or one within a common target.
    /// `may_decide_inner_dispatch` returns whether the candidates differ in class, or refer to nodes of an object graph.
    pub fn should_duplicate(&self, facts: &CandidateFacts, may_decide_inner_dispatch: impl FnOnce() -> bool) -> bool {
        let is_affordable =
            facts.count == 2 || facts.total_code_length <= self.budgets.max_candidate_code_length && self.is_frequent();
        is_affordable
            && (facts.has_distinct_targets || facts.first_code_length > ACCESSOR_LENGTH && may_decide_inner_dispatch())
    }

    fn is_frequent(&self) -> bool {
        self.frequency >= self.budgets.min_candidate_frequency
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use CandidateSelection::*;

    fn create_policy(budgets: &Budgets, frequency: f32) -> DuplicationPolicy<'_> {
        DuplicationPolicy { budgets, is_specialization_enabled: true, usage: BudgetUsage::default(), frequency }
    }

    #[test]
    fn a_search_needs_budget_and_a_frequent_call_or_a_traversal() {
        let budgets = Budgets::default();
        let rows = [(1.0, 0, false, true), (0.0, 0, false, false), (0.0, 0, true, true), (1.0, 8_000, true, false)];
        for row @ (frequency, size, is_in_traversal, expected) in rows {
            let mut policy = create_policy(&budgets, frequency);
            policy.usage.size.total = size;
            assert_eq!(policy.may_duplicate(|| is_in_traversal), expected, "{row:?}");
        }
    }

    #[test]
    fn the_candidate_count_decides_between_tests_and_a_switch() {
        let rows = [
            (5, 1, true, None),
            (5, 4, true, Some(Tests)),
            (5, 5, true, Some(Switch)),
            (5, 64, true, Some(Switch)),
            (5, 65, true, None),
            (5, 16, false, Some(Tests)),
            (5, 17, false, None),
            (0, 0, true, None),
            (0, 2, true, Some(Switch)),
        ];
        for row @ (min_switch_candidates, count, is_table_element, expected) in rows {
            let budgets = Budgets { min_switch_candidates, ..Budgets::default() };
            assert_eq!(create_policy(&budgets, 1.0).choose_selection(count, is_table_element), expected, "{row:?}");
        }
    }

    #[test]
    fn duplicates_must_be_affordable_and_replace_a_dispatch() {
        let budgets = Budgets::default();
        // The count, the frequency, the total length, distinct targets, the first length, an inner dispatch, the result.
        let rows = [
            (2, 0.0, 9_000, true, 5, false, true),
            (3, 1.0, 1_600, true, 5, false, true),
            (3, 1.0, 1_601, true, 5, false, false),
            (3, 0.0, 15, true, 5, false, false),
            (3, 1.0, 15, false, 5, true, false),
            (3, 1.0, 18, false, 6, true, true),
            (3, 1.0, 18, false, 6, false, false),
        ];
        for row in rows {
            let (count, frequency, total_code_length, has_distinct_targets, first_code_length, has_dispatch, expected) =
                row;
            let facts = CandidateFacts { count, has_distinct_targets, first_code_length, total_code_length };
            assert_eq!(
                create_policy(&budgets, frequency).should_duplicate(&facts, || has_dispatch),
                expected,
                "{row:?}"
            );
        }
    }
}
