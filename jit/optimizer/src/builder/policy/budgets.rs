//! The numeric limits of the graph builder. The flag table, `runtime/options/src/flags.rs`, has the default and the
//! description of each.
//!
//! A *size* counts IR instructions after folding, a *length* counts bytes of bytecode, and a *frequency* is relative to
//! one entry of the compiled method.

/// Converts the value of a flag. A fraction is written as a percentage, and an integer saturates.
trait FromFlag {
    fn from_flag(value: f64) -> Self;
}

impl FromFlag for f32 {
    fn from_flag(percentage: f64) -> f32 {
        (percentage / 100.0) as f32
    }
}

macro_rules! integers_from_flags {
    ($($type:ty),*) => {$(
        impl FromFlag for $type {
            fn from_flag(value: f64) -> $type {
                value as $type
            }
        }
    )*};
}

integers_from_flags!(i32, i64, u32, u64, usize);

macro_rules! budgets {
    ($($field:ident: $type:ty = $flag:ident;)*) => {
        #[derive(Clone, Debug)]
        pub struct Budgets {
            $(#[doc = concat!("`-XX:", stringify!($flag), "`")] pub $field: $type,)*
        }

        impl Budgets {
            /// Reads each budget from `get_flag`, which returns the value of the `-XX` flag with a given name.
            pub fn from_flags(get_flag: impl Fn(&str) -> f64) -> Budgets {
                Budgets { $($field: FromFlag::from_flag(get_flag(stringify!($flag))),)* }
            }
        }
    };
}

budgets! {
    max_graph_size: usize = MaxGraphSize;
    speculative_node_limit: usize = SpeculativeNodeLimit;
    speculative_bytecode_limit: usize = SpeculativeBytecodeLimit;
    inlining_work_reserve: usize = InliningWorkReserve;
    hot_inlining_budget: usize = HotInliningBudget;
    small_inlining_budget: usize = SmallInliningBudget;
    constant_inlining_budget: usize = ConstantInliningBudget;
    ordinary_inlining_budget: usize = OrdinaryInliningBudget;
    total_inlining_budget: usize = TotalInliningBudget;
    speculative_inlining_size: usize = SpeculativeInliningSize;
    trivial_callee_length: usize = TrivialCalleeLength;
    small_callee_length: usize = SmallCalleeLength;
    hot_callee_length: usize = HotCalleeLength;
    constant_callee_length: usize = ConstantCalleeLength;
    library_callee_length: usize = LibraryCalleeLength;
    max_compiled_callee_size: usize = MaxCompiledCalleeSize;
    max_compiled_callee_size_in_loop: usize = MaxCompiledCalleeSizeInLoop;
    max_inlining_depth: usize = MaxInliningDepth;
    max_recursion: usize = MaxRecursion;
    max_recursion_with_new_object: usize = MaxRecursionWithNewObject;
    max_forced_recursion: usize = MaxForcedRecursion;
    max_evaluated_array_length: i32 = MaxEvaluatedArrayLength;
    warm_call_frequency: f32 = WarmCallFrequency;
    hot_call_frequency: f32 = HotCallFrequency;
    constant_call_frequency: f32 = ConstantCallFrequency;
    frequency_halving_size: usize = FrequencyHalvingSize;
    min_call_profile_count: u32 = MinCallProfileCount;
    min_branch_profile_count: u64 = MinBranchProfileCount;
    min_type_profile_count: u32 = MinTypeProfileCount;
    min_iterator_profile_count: u32 = MinIteratorProfileCount;
    min_receiver_profile_count: u32 = MinReceiverProfileCount;
    min_receiver_class_share: f32 = MinReceiverClassShare;
    min_unroll_frequency: f32 = MinUnrollFrequency;
    unroll_probe_size: usize = UnrollProbeSize;
    plain_unroll_trips: u64 = PlainUnrollTrips;
    plain_unroll_size: usize = PlainUnrollSize;
    element_unroll_trips: u64 = ElementUnrollTrips;
    element_unroll_size: usize = ElementUnrollSize;
    traversal_unroll_trips: u64 = TraversalUnrollTrips;
    traversal_unroll_budget: usize = TraversalUnrollBudget;
    folded_iteration_size: usize = FoldedIterationSize;
    explosion_attempts: usize = ExplosionAttempts;
    explosion_node_limit: usize = ExplosionNodeLimit;
    min_exploded_states: usize = MinExplodedStates;
    max_exploded_steps: usize = MaxExplodedSteps;
    max_exploded_steps_per_state: usize = MaxExplodedStepsPerState;
    max_state_machine_size: usize = MaxStateMachineSize;
    max_call_candidates: usize = MaxCallCandidates;
    min_switch_candidates: usize = MinSwitchCandidates;
    max_switch_candidates: usize = MaxSwitchCandidates;
    candidate_search_depth: usize = CandidateSearchDepth;
    max_candidate_code_length: usize = MaxCandidateCodeLength;
    min_candidate_frequency: f32 = MinCandidateFrequency;
    max_split_paths: usize = MaxSplitPaths;
    max_threaded_bytecodes: usize = MaxThreadedBytecodes;
    max_duplicated_bytecodes: usize = MaxDuplicatedBytecodes;
    max_inline_matrix_rows: i64 = MaxInlineMatrixRows;
    short_constant_array_length: i32 = ShortConstantArrayLength;
    max_speculated_array_length: i32 = MaxSpeculatedArrayLength;
    max_searched_containers: usize = MaxSearchedContainers;
    max_searched_objects: usize = MaxSearchedObjects;
    max_object_fan_out: usize = MaxObjectFanOut;
}

#[cfg(test)]
impl Default for Budgets {
    fn default() -> Budgets {
        let options = rjvm_options::Options::default();
        Budgets::from_flags(|name| options.get_numeric_flag(name))
    }
}
