//! Decides whether a loop is unrolled or exploded while it is parsed.

use super::{BudgetUsage, Budgets, BuildStatistics};

/// What the unrolled iterations of a loop have shown so far.
#[derive(Clone, Copy, Default, Debug)]
pub struct UnrollingFacts {
    /// The size of the graph before the first iteration, and the frequency of the loop's entry.
    pub start_size: usize,
    pub entry_frequency: f32,
    pub trip_count: u64,
    /// The estimate of the loop's total iterations.
    pub expected_trip_count: u64,
    /// The iterations that loaded a constant object which no earlier one did.
    pub discovery_count: u64,
    /// The iterations in which a constant decided a call or a switch.
    pub dispatching_trip_count: u64,
    /// The work since the first iteration began.
    pub statistics: BuildStatistics,
}

pub struct LoopPolicy<'a> {
    pub budgets: &'a Budgets,
    pub is_specialization_enabled: bool,
    pub usage: BudgetUsage,
}

impl LoopPolicy<'_> {
    /// Whether to attempt to unroll a loop that is entered at `frequency`.
    pub fn may_unroll(&self, frequency: f32) -> bool {
        let is_cold = frequency < self.budgets.min_unroll_frequency && !self.usage.is_inlining_speculatively;
        !is_cold && self.usage.size.total <= self.unrolling_size_limit() && !self.usage.is_exhausted(self.budgets)
    }

    /// The graph size at which an unrolling is rolled back.
    pub fn unrolling_size_limit(&self) -> usize {
        match self.is_specialization_enabled {
            true => self.budgets.traversal_unroll_budget,
            false => self.budgets.constant_inlining_budget,
        }
    }

    /// Whether the loop traverses a constant object graph: most iterations load a new constant object.
    pub fn is_traversal(&self, facts: &UnrollingFacts) -> bool {
        self.is_specialization_enabled && 2 * facts.discovery_count > facts.trip_count
    }

    /// Whether unrolling yields constant objects.
    pub fn exposes_constants(&self, facts: &UnrollingFacts) -> bool {
        self.is_traversal(facts) || facts.statistics.specialization_count > 0
    }

    /// Whether all expected iterations are worth their code, extrapolating from those so far, which are at least one.
    pub fn should_continue_unrolling(&self, facts: &UnrollingFacts) -> bool {
        let &UnrollingFacts { start_size, trip_count, expected_trip_count, statistics, .. } = facts;
        let (budgets, size) = (self.budgets, self.usage.size.total - start_size);
        let (is_traversal, exposes_constants) = (self.is_traversal(facts), self.exposes_constants(facts));
        let has_elements = statistics.constant_element_count + statistics.numeric_element_count > 0;
        // Past the inlining budget, an iteration of a dispatching traversal is only the call of a specialization.
        let is_dispatching = is_traversal && 2 * facts.dispatching_trip_count > trip_count;
        if is_dispatching || has_elements && size <= budgets.folded_iteration_size * trip_count as usize {
            return expected_trip_count <= budgets.traversal_unroll_trips;
        }
        let hot_call_frequency = f64::from(budgets.hot_call_frequency * facts.entry_frequency);
        let has_calls = statistics.call_frequency >= hot_call_frequency * trip_count as f64;
        let loads_constants = is_traversal || statistics.constant_element_count > 0;
        let size_limit =
            match budgets.constant_inlining_budget.saturating_sub(start_size).max(budgets.plain_unroll_size) {
                // The overhead of a loop is negligible beside a call.
                _ if has_calls && !(exposes_constants && loads_constants) => 0,
                _ if !exposes_constants => budgets.plain_unroll_size,
                remaining if is_traversal || expected_trip_count <= budgets.plain_unroll_trips => remaining,
                remaining => remaining.min(budgets.element_unroll_size),
            };
        let trip_limit =
            if has_elements || is_traversal { budgets.element_unroll_trips } else { budgets.plain_unroll_trips };
        // The iterations over a constant list differ in size, so the early projections are biased downwards.
        let projected_size =
            (size as u64).saturating_mul(expected_trip_count) / (trip_count + u64::from(exposes_constants));
        expected_trip_count <= trip_limit && projected_size <= size_limit as u64
    }

    /// The graph size at which a loop explosion that starts now is rolled back.
    pub fn explosion_size_limit(&self, has_program_counter: bool) -> usize {
        let limit = self.budgets.traversal_unroll_budget;
        if has_program_counter { limit } else { limit.min(self.usage.size.total + self.budgets.max_state_machine_size) }
    }

    /// Whether a loop explosion may have `step_count` copies of the body for `state_count` distinct states.
    pub fn allows_steps(&self, step_count: usize, state_count: usize) -> bool {
        step_count <= self.budgets.max_exploded_steps.min(self.budgets.max_exploded_steps_per_state * state_count)
    }

    /// Whether to keep a finished loop explosion, given the `statistics` of its own work.
    pub fn is_explosion_profitable(&self, state_count: usize, statistics: &BuildStatistics) -> bool {
        state_count >= self.budgets.min_exploded_states
            && statistics.constant_element_count + statistics.specialization_count + statistics.dispatch_count > 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_policy(budgets: &Budgets, size: usize) -> LoopPolicy<'_> {
        let mut usage = BudgetUsage::default();
        usage.size.total = size;
        LoopPolicy { budgets, is_specialization_enabled: true, usage }
    }

    #[test]
    fn unrolling_starts_in_warm_code_within_the_budget() {
        type Change = fn(&mut LoopPolicy);
        let rows: [(f32, usize, Change, bool); 7] = [
            (0.005, 10_000, |_| {}, true),
            (0.004, 0, |_| {}, false),
            (0.004, 0, |it| it.usage.is_inlining_speculatively = true, true),
            (1.0, 10_001, |_| {}, false),
            (1.0, 5_000, |it| it.is_specialization_enabled = false, true),
            (1.0, 5_001, |it| it.is_specialization_enabled = false, false),
            (1.0, 0, |it| it.usage.bytecode_count = 200_001, false),
        ];
        let budgets = Budgets::default();
        for (index, (frequency, size, change, expected)) in rows.into_iter().enumerate() {
            let mut policy = create_policy(&budgets, size);
            change(&mut policy);
            assert_eq!(policy.may_unroll(frequency), expected, "row {index}");
        }
    }

    #[test]
    fn unrolling_continues_by_what_the_first_iteration_showed() {
        type Change = fn(&mut UnrollingFacts);
        const ELEMENTS: Change = |it| it.statistics.constant_element_count = 1;
        const SPECIALIZED: Change = |it| it.statistics.specialization_count = 1;
        const TRAVERSAL: Change = |it| it.discovery_count = 1;
        const DISPATCH: Change = |it| it.dispatching_trip_count = 1;
        const CALL: Change = |it| it.statistics.call_frequency = 1.0;
        // The expected iterations, the size of the first, further facts, and the expected decision.
        let rows: [(u64, usize, &[Change], bool); 16] = [
            (8, 40, &[], true),
            (8, 41, &[], false),
            (9, 1, &[], false),
            (2, 5, &[CALL], false),
            (48, 6, &[ELEMENTS], true),
            (49, 6, &[ELEMENTS], false),
            (256, 3, &[ELEMENTS], true),
            (257, 3, &[ELEMENTS], false),
            (30, 100, &[ELEMENTS, SPECIALIZED, CALL], true),
            (30, 101, &[ELEMENTS, SPECIALIZED], false),
            (8, 1_250, &[SPECIALIZED], true),
            (8, 5, &[SPECIALIZED, CALL], false),
            (40, 250, &[TRAVERSAL, CALL], true),
            (40, 251, &[TRAVERSAL], false),
            (256, 1_000, &[TRAVERSAL, DISPATCH], true),
            (257, 5, &[TRAVERSAL, DISPATCH], false),
        ];
        let budgets = Budgets::default();
        for (index, (expected_trip_count, size, changes, expected)) in rows.into_iter().enumerate() {
            let mut facts = UnrollingFacts {
                entry_frequency: 1.0,
                trip_count: 1,
                expected_trip_count,
                ..UnrollingFacts::default()
            };
            changes.iter().for_each(|change| change(&mut facts));
            assert_eq!(create_policy(&budgets, size).should_continue_unrolling(&facts), expected, "row {index}");
        }
    }

    #[test]
    fn loop_explosion_is_bounded_and_must_fold_something() {
        let budgets = Budgets::default();
        let policy = create_policy(&budgets, 100);
        assert_eq!([true, false].map(|it| policy.explosion_size_limit(it)), [10_000, 2_100]);
        for (steps, states, expected) in [(10, 2, true), (11, 2, false), (512, 200, true), (513, 200, false)] {
            assert_eq!(policy.allows_steps(steps, states), expected, "{steps} steps for {states} states");
        }
        for (states, dispatch_count, expected) in [(3, 1, true), (2, 1, false), (3, 0, false)] {
            let statistics = BuildStatistics { dispatch_count, ..BuildStatistics::default() };
            assert_eq!(policy.is_explosion_profitable(states, &statistics), expected, "{states} states");
        }
    }
}
