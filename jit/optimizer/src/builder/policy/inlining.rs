//! Decides whether a call is inlined.

use super::{BudgetUsage, Budgets, scale_required_count};
use crate::builder::decisions::{InlineReason, NoInlineReason};
use crate::builder::program::Traits;

/// The maximum nesting of inlined methods. The compiler thread's stack size bounds it, so it is no budget.
const MAX_SCOPES: usize = 100;
/// A call that runs more often than this for each entry of the graph lies in a loop.
const LOOP_FREQUENCY: f32 = 2.0;

/// The facts about a call that decide it if the callee is trivial, forced or not inlinable.
#[derive(Clone, Copy, Default, Debug)]
pub struct CalleeFacts {
    /// Zero for a native or abstract method.
    pub code_length: usize,
    pub traits: Traits,
    /// The number of enclosing scopes of the same method.
    pub recursion_depth: usize,
}

/// The other facts about a call. Some are expensive, so the policy queries each only if the decision depends on it.
pub trait CallSiteFacts {
    fn frequency(&self) -> f32;
    /// How often the interpreter ran the call, if it has a profile.
    fn profile_count(&self) -> Option<u32>;
    /// How often the interpreter entered the compiled method.
    fn root_call_count(&self) -> u32;
    /// The number of enclosing scopes that were inlined for their frequency.
    fn inlining_depth(&self) -> usize;
    /// The size in bytes of the callee's own compiled code, or 0.
    fn compiled_size(&self) -> usize;
    /// An argument is a constant object with fields to fold, or a new object that refers to one.
    fn has_constants(&self) -> bool;
    /// It has such constants, and differs in them or in a counter from each enclosing scope of the callee.
    fn has_new_constants(&self) -> bool;
    /// An argument is a node of a constant object graph.
    fn has_graph_argument(&self) -> bool;
    /// An argument is an allocation that has not escaped.
    fn has_new_object(&self) -> bool;
    /// All arguments are constants, so the call may fold to its result.
    fn is_evaluable(&self) -> bool;
    /// The callee is an instance method of the JDK, and its receiver neither is nor holds a node of a constant graph.
    fn has_library_receiver(&self) -> bool;
    /// The caller has a node of a constant graph, or a loop around the call is being unrolled.
    fn is_in_traversal(&self) -> bool;
    fn is_unrolling(&self) -> bool;
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum InliningPlan {
    Inline(InlineReason),
    /// Inline it, and roll back to a call for this reason unless the callee folds away.
    InlineSpeculatively(NoInlineReason),
    Call(NoInlineReason),
}

pub struct InliningPolicy<'a> {
    pub budgets: &'a Budgets,
    pub is_specialization_enabled: bool,
    pub usage: BudgetUsage,
}

impl InliningPolicy<'_> {
    pub fn decide_inlining(&self, callee: &CalleeFacts, site: &impl CallSiteFacts) -> InliningPlan {
        let (budgets, usage) = (self.budgets, &self.usage);
        if callee.code_length == 0 || callee.traits.contains(Traits::DONT_INLINE) {
            return InliningPlan::Call(NoInlineReason::NotInlinable);
        }
        if usage.size.total > budgets.total_inlining_budget
            || usage.scope_count >= MAX_SCOPES
            || usage.exceeds_work_limits(budgets, budgets.inlining_work_reserve)
        {
            return InliningPlan::Call(NoInlineReason::OverBudget);
        }
        // Method handles share their code, so a forced method can be nested in itself without being recursive.
        if callee.traits.contains(Traits::FORCE_INLINE)
            && (callee.recursion_depth < budgets.max_forced_recursion || site.has_new_constants())
        {
            return InliningPlan::Inline(InlineReason::Forced);
        }
        if callee.code_length <= budgets.trivial_callee_length && callee.recursion_depth == 0 {
            return InliningPlan::Inline(InlineReason::Trivial);
        }
        match self.decide_by_site(callee, site) {
            Ok(reason) => InliningPlan::Inline(reason),
            Err(reason) if self.may_fold_away(callee, site, reason) => InliningPlan::InlineSpeculatively(reason),
            Err(reason) => InliningPlan::Call(reason),
        }
    }

    /// Whether a constant object among its arguments would get a callee of `code_length` inlined at `frequency`.
    pub fn benefits_from_constants(&self, code_length: usize, frequency: f32) -> bool {
        let budgets = self.budgets;
        self.is_specialization_enabled
            && (budgets.trivial_callee_length..=budgets.constant_callee_length).contains(&code_length)
            && frequency >= budgets.hot_call_frequency
            && self.usage.size.total < budgets.constant_inlining_budget
    }

    fn decide_by_site(&self, callee: &CalleeFacts, site: &impl CallSiteFacts) -> Result<InlineReason, NoInlineReason> {
        let (budgets, size, length) = (self.budgets, self.usage.size, callee.code_length);
        let may_fold = || site.has_new_constants() || callee.recursion_depth == 0 && site.is_evaluable();
        if self.usage.is_inlining_speculatively && length <= budgets.constant_callee_length && may_fold() {
            return Ok(InlineReason::FoldsAway);
        }

        let is_small = length <= budgets.small_callee_length;
        let is_rare = |count| count < scale_required_count(budgets.min_call_profile_count, site.root_call_count());
        let frequency =
            site.frequency() / (1.0 + size.budgeted() as f32 / budgets.frequency_halving_size.max(1) as f32);
        if frequency < budgets.warm_call_frequency || !is_small && site.profile_count().is_some_and(is_rare) {
            return Err(NoInlineReason::Cold);
        }
        // Its specialization is compiled only if it becomes hot, and then with frequencies of its own.
        let is_traversal_root = || site.has_graph_argument() && !site.is_in_traversal();
        if !is_small && site.frequency() < budgets.constant_call_frequency && is_traversal_root() {
            return Err(NoInlineReason::NotHot);
        }

        let is_profitable = site.has_new_constants() && self.are_constants_profitable(length, site, frequency);
        let has_budget_for_constants = size.total < budgets.constant_inlining_budget;
        if is_profitable && length <= budgets.constant_callee_length && has_budget_for_constants {
            return Ok(InlineReason::Constants);
        }
        if size.total > budgets.ordinary_inlining_budget
            || self.is_specialization_enabled && is_profitable && !has_budget_for_constants
        {
            return Err(NoInlineReason::OverBudget);
        }

        let has_new_object = site.has_new_object();
        let max_recursion_depth =
            if has_new_object { budgets.max_recursion_with_new_object } else { budgets.max_recursion };
        let budget =
            if is_small || has_new_object { budgets.small_inlining_budget } else { budgets.hot_inlining_budget };
        let max_compiled_size = if site.frequency() > LOOP_FREQUENCY {
            budgets.max_compiled_callee_size_in_loop
        } else {
            budgets.max_compiled_callee_size
        };
        if site.inlining_depth() >= budgets.max_inlining_depth || callee.recursion_depth > max_recursion_depth {
            Err(NoInlineReason::TooDeep)
        } else if size.budgeted() > budget {
            Err(NoInlineReason::OverBudget)
        } else if length > budgets.hot_callee_length {
            Err(NoInlineReason::TooLong)
        } else if !is_small && frequency < budgets.hot_call_frequency {
            Err(NoInlineReason::NotHot)
        } else if !has_new_object && site.compiled_size() > max_compiled_size {
            Err(NoInlineReason::CompiledLarge)
        } else {
            Ok(InlineReason::Frequent)
        }
    }

    fn are_constants_profitable(&self, code_length: usize, site: &impl CallSiteFacts, frequency: f32) -> bool {
        // A long method such as `HashMap.putVal` does not shrink for a constant key or value.
        let only_stores_them = code_length > self.budgets.library_callee_length && site.has_library_receiver();
        let is_hot = frequency >= self.budgets.constant_call_frequency;
        !self.is_specialization_enabled
            || site.is_evaluable()
            || !only_stores_them && (is_hot || site.has_graph_argument() || site.is_in_traversal())
    }

    /// Whether a call that is not inlined for `reason` is likely to fold to less code than a call.
    fn may_fold_away(&self, callee: &CalleeFacts, site: &impl CallSiteFacts, reason: NoInlineReason) -> bool {
        let is_allowed = self.is_specialization_enabled
            && callee.code_length <= self.budgets.constant_callee_length
            && !self.usage.is_exhausted(self.budgets)
            && !self.usage.is_inlining_speculatively;
        is_allowed
            && match reason {
                NoInlineReason::TooDeep => site.is_evaluable() && !site.has_constants(),
                NoInlineReason::Cold if site.frequency() < self.budgets.warm_call_frequency && !site.is_unrolling() => {
                    false
                }
                NoInlineReason::OverBudget => site.is_evaluable() || site.has_constants(),
                _ => {
                    site.is_evaluable() || site.has_constants() && (site.has_graph_argument() || site.is_in_traversal())
                }
            }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;
    use InlineReason::*;
    use InliningPlan::*;
    use NoInlineReason::*;

    macro_rules! define_test_site {
        ($($fact:ident: $type:ty),*) => {
            #[derive(Default)]
            struct TestSite {
                $($fact: $type,)*
                queried_facts: RefCell<Vec<&'static str>>,
            }

            impl CallSiteFacts for TestSite {
                $(fn $fact(&self) -> $type {
                    self.queried_facts.borrow_mut().push(stringify!($fact));
                    self.$fact
                })*
            }
        };
    }

    define_test_site! {
        frequency: f32, profile_count: Option<u32>, root_call_count: u32, inlining_depth: usize, compiled_size: usize,
        has_constants: bool, has_new_constants: bool, has_graph_argument: bool, has_new_object: bool, is_evaluable: bool,
        has_library_receiver: bool, is_in_traversal: bool, is_unrolling: bool
    }

    struct Inputs {
        callee: CalleeFacts,
        site: TestSite,
        usage: BudgetUsage,
        is_specialization_enabled: bool,
    }

    type Change = fn(&mut Inputs);
    const CONSTANTS: Change = |it| (it.site.has_new_constants, it.site.has_constants) = (true, true);
    const GRAPH: Change = |it| it.site.has_graph_argument = true;
    const TRAVERSAL: Change = |it| it.site.is_in_traversal = true;
    const UNROLLING: Change = |it| (it.site.is_in_traversal, it.site.is_unrolling) = (true, true);
    const EVALUABLE: Change = |it| it.site.is_evaluable = true;
    const NEW_OBJECT: Change = |it| it.site.has_new_object = true;
    const LIBRARY: Change = |it| it.site.has_library_receiver = true;
    const FORCED: Change = |it| it.callee.traits = Traits::FORCE_INLINE;
    const RECURSIVE: Change = |it| it.callee.recursion_depth = 2;
    const COMPILED: Change = |it| it.site.compiled_size = 1_501;
    const RARE: Change = |it| it.site.profile_count = Some(99);
    const SPECULATIVE: Change = |it| it.usage.is_inlining_speculatively = true;
    const EXHAUSTED: Change = |it| it.usage.node_count = 60_001;
    const UNSPECIALIZED: Change = |it| it.is_specialization_enabled = false;

    /// Each row is a code length, a frequency, a graph size, further facts, and the expected plan.
    fn check_rows(rows: &[(usize, f32, usize, &[Change], InliningPlan)]) {
        let budgets = &Budgets::default();
        for (index, &(code_length, frequency, size, changes, expected)) in rows.iter().enumerate() {
            let mut inputs = Inputs {
                callee: CalleeFacts { code_length, ..CalleeFacts::default() },
                site: TestSite { frequency, root_call_count: 2_000, ..TestSite::default() },
                usage: BudgetUsage::default(),
                is_specialization_enabled: true,
            };
            inputs.usage.size.total = size;
            changes.iter().for_each(|change| change(&mut inputs));
            let Inputs { callee, site, usage, is_specialization_enabled } = inputs;
            let policy = InliningPolicy { budgets, is_specialization_enabled, usage };
            assert_eq!(policy.decide_inlining(&callee, &site), expected, "row {index}");
        }
    }

    #[test]
    fn expensive_facts_are_queried_only_if_they_can_change_the_decision() {
        let policy = InliningPolicy {
            budgets: &Budgets::default(),
            is_specialization_enabled: true,
            usage: BudgetUsage::default(),
        };
        let list_queries = |code_length, frequency| {
            let site = TestSite { frequency, ..TestSite::default() };
            policy.decide_inlining(&CalleeFacts { code_length, ..CalleeFacts::default() }, &site);
            site.queried_facts.take()
        };
        assert!(list_queries(0, 1.0).is_empty() && list_queries(12, 1.0).is_empty());
        assert!(list_queries(100, 0.0).iter().all(|fact| ["frequency", "is_unrolling"].contains(fact)));
        assert!(!list_queries(326, 1.0).contains(&"compiled_size"));
        assert!(list_queries(325, 1.0).contains(&"compiled_size"));
    }

    #[test]
    fn trivial_and_forced_callees_ignore_the_frequency_but_not_the_hard_limits() {
        check_rows(&[
            (0, 1.0, 0, &[], Call(NotInlinable)),
            (5, 1.0, 0, &[|it| it.callee.traits = Traits::DONT_INLINE], Call(NotInlinable)),
            (12, 0.0, 12_000, &[], Inline(Trivial)),
            (13, 0.0, 0, &[], Call(Cold)),
            (12, 1.0, 12_001, &[], Call(OverBudget)),
            (12, 1.0, 0, &[|it| it.usage.scope_count = 100], Call(OverBudget)),
            (12, 1.0, 0, &[EXHAUSTED], Inline(Trivial)),
            (12, 1.0, 0, &[|it| it.usage.bytecode_count = 230_001], Call(OverBudget)),
            (900, 0.0, 0, &[FORCED, RECURSIVE], Inline(Forced)),
            (900, 0.0, 0, &[FORCED, |it| it.callee.recursion_depth = 12], Call(Cold)),
            (900, 0.0, 0, &[FORCED, CONSTANTS, |it| it.callee.recursion_depth = 12], Inline(Forced)),
        ]);
    }

    #[test]
    fn ordinary_calls_are_decided_by_length_frequency_and_size() {
        check_rows(&[
            (35, 0.004, 0, &[], Inline(Frequent)),
            (35, 0.004, 400, &[], Call(Cold)),
            (36, 0.19, 0, &[], Call(NotHot)),
            (325, 0.2, 0, &[], Inline(Frequent)),
            (326, 1.0, 0, &[], Call(TooLong)),
            (35, 1.0, 0, &[RARE], Inline(Frequent)),
            (36, 1.0, 0, &[RARE], Call(Cold)),
            (36, 1.0, 0, &[RARE, |it| it.site.root_call_count = 10], Inline(Frequent)),
            (36, 9.0, 1_801, &[], Call(OverBudget)),
            (36, 9.0, 1_801, &[NEW_OBJECT], Inline(Frequent)),
            (35, 9.0, 3_001, &[], Call(OverBudget)),
            (36, 9.0, 8_000, &[|it| it.usage.size.exempt = 7_000], Inline(Frequent)),
            (36, 9.0, 8_001, &[|it| it.usage.size.exempt = 7_000], Call(OverBudget)),
            (36, 1.0, 0, &[|it| it.site.inlining_depth = 15], Call(TooDeep)),
            (36, 1.0, 0, &[RECURSIVE], Call(TooDeep)),
            (36, 1.0, 0, &[RECURSIVE, NEW_OBJECT], Inline(Frequent)),
            (36, 1.0, 0, &[COMPILED], Call(CompiledLarge)),
            (36, 3.0, 0, &[COMPILED], Inline(Frequent)),
        ]);
    }

    #[test]
    fn constant_arguments_raise_the_limits() {
        check_rows(&[
            (800, 1.0, 0, &[CONSTANTS, RECURSIVE], Inline(Constants)),
            (801, 1.0, 0, &[CONSTANTS], Call(TooLong)),
            (400, 0.05, 0, &[CONSTANTS], Call(TooLong)),
            (400, 0.05, 0, &[CONSTANTS, UNSPECIALIZED], Inline(Constants)),
            (400, 0.05, 0, &[CONSTANTS, TRAVERSAL], Inline(Constants)),
            (160, 0.1, 0, &[CONSTANTS, LIBRARY], Inline(Constants)),
            (161, 0.1, 0, &[CONSTANTS, LIBRARY], Call(NotHot)),
            (161, 0.1, 0, &[CONSTANTS, LIBRARY, EVALUABLE], Inline(Constants)),
            (400, 9.0, 4_999, &[CONSTANTS], Inline(Constants)),
        ]);
    }

    #[test]
    fn calls_that_may_fold_away_are_inlined_speculatively() {
        check_rows(&[
            (400, 9.0, 5_000, &[CONSTANTS], InlineSpeculatively(OverBudget)),
            (400, 9.0, 5_000, &[CONSTANTS, UNSPECIALIZED], Call(OverBudget)),
            (400, 9.0, 5_000, &[CONSTANTS, EXHAUSTED], Call(OverBudget)),
            (400, 9.0, 5_000, &[CONSTANTS, SPECULATIVE], Inline(FoldsAway)),
            (400, 0.05, 0, &[CONSTANTS, GRAPH], InlineSpeculatively(NotHot)),
            (400, 1.0, 0, &[EVALUABLE], InlineSpeculatively(TooLong)),
            (801, 1.0, 0, &[EVALUABLE], Call(TooLong)),
            (400, 0.001, 0, &[EVALUABLE], Call(Cold)),
            (400, 0.001, 0, &[EVALUABLE, UNROLLING], InlineSpeculatively(Cold)),
            (36, 1.0, 0, &[EVALUABLE, RECURSIVE], InlineSpeculatively(TooDeep)),
            (36, 1.0, 0, &[EVALUABLE, RECURSIVE, SPECULATIVE], Call(TooDeep)),
        ]);
    }
}
