//! Partial evaluation: the transformations that make values constant, and that duplicate code for constants.
//!
//! The parser calls in here at each call, loop, test and load from a constant. This module gathers the facts for a
//! [policy](super::policy), and carries out its decision by driving the parser.
//!
//! Invariant: the speculative regions are nested, and each began at a checkpoint.

mod call_sites;
mod candidates;
mod loop_explosion;
mod methods;
mod unrolling;
mod values;

use rustc_hash::FxHashMap;

use super::policy::{BudgetUsage, DuplicationPolicy, InliningPolicy, LoopPolicy};
use super::program::SpecializationBenefit;
use super::{Builder, Step, Stop};
use crate::ir::Value;
pub use call_sites::{CallContext, Inlining};
use candidates::ValueSource;
use unrolling::Iteration;
pub use unrolling::UnrollingOutcome;

/// An object or array, and the offset of a field or the index of an element.
type Address = (Value, u32);

#[derive(Default)]
pub struct SpecializationState {
    /// Outermost first.
    regions: Vec<SpeculativeRegion>,
    /// The addresses whose loads returned structured constants: all elements, and fields within a speculative region.
    constant_loads: Vec<Address>,
    sources: FxHashMap<Value, ValueSource>,
}

/// A call or a loop that is parsed to measure what is left after folding, and is rolled back if that is too much.
struct SpeculativeRegion {
    /// The graph size above which it is rolled back.
    size_limit: usize,
    /// `None` for a speculative inlining.
    iteration: Option<Iteration>,
}

impl SpecializationState {
    pub fn region_count(&self) -> usize {
        self.regions.len()
    }

    pub fn truncate_regions(&mut self, count: usize) {
        self.regions.truncate(count);
    }

    /// Rolls back the outermost region whose limit a graph of `size` instructions exceeds.
    pub fn check_size_limits(&self, size: usize) -> Step {
        self.regions
            .iter()
            .position(|region| size > region.size_limit)
            .map_or(Ok(()), |index| Err(Stop::RollBack(index)))
    }

    /// Makes `region` the innermost one, at `index`.
    fn replace_region(&mut self, index: usize, region: SpeculativeRegion) {
        self.regions.truncate(index);
        self.regions.push(region);
    }
}

impl<'a> Builder<'a> {
    pub fn get_budget_usage(&self) -> BudgetUsage {
        BudgetUsage {
            size: self.size,
            node_count: self.graph.nodes.len(),
            bytecode_count: self.statistics.bytecode_count,
            scope_count: self.scopes.len(),
            is_inlining_speculatively: self.specialization.regions.iter().any(|region| region.iteration.is_none()),
        }
    }

    fn create_inlining_policy(&self) -> InliningPolicy<'a> {
        let is_specialization_enabled = self.program.is_specialization_enabled();
        InliningPolicy { budgets: self.budgets, is_specialization_enabled, usage: self.get_budget_usage() }
    }

    fn create_loop_policy(&self) -> LoopPolicy<'a> {
        let is_specialization_enabled = self.program.is_specialization_enabled();
        LoopPolicy { budgets: self.budgets, is_specialization_enabled, usage: self.get_budget_usage() }
    }

    fn create_duplication_policy(&self) -> DuplicationPolicy<'a> {
        let (is_specialization_enabled, frequency) = (self.program.is_specialization_enabled(), self.frequency());
        DuplicationPolicy {
            budgets: self.budgets,
            is_specialization_enabled,
            usage: self.get_budget_usage(),
            frequency,
        }
    }

    fn get_benefit(&self, value: Value) -> SpecializationBenefit {
        self.graph.as_object(value).map_or(SpecializationBenefit::Plain, |object| self.program.get_benefit(object))
    }

    /// Whether `value` is a constant object with fields to fold or to speculate on.
    pub fn is_structured(&self, value: Value) -> bool {
        self.get_benefit(value) > SpecializationBenefit::Plain
    }

    /// Whether `value` is a node of a constant object graph.
    pub fn is_graph_node(&self, value: Value) -> bool {
        self.get_benefit(value) == SpecializationBenefit::Graph
    }
}
