//! Builds a graph from bytecode by abstract interpretation. It inlines, folds and numbers values as it goes, so a
//! constant reaches a callee before that callee's own calls are decided.
//!
//! | Module | Job | State |
//! |---|---|---|
//! | [`parser`] | Translates bytecode to IR | The current path, the scopes and the dominating facts |
//! | [`policy`] | Decides what to inline and to unroll. It sees neither the graph nor the VM | None |
//! | [`specialization`] | Speculates on values, unrolls and explodes loops, and gathers the inputs of the policies | [`SpecializationState`] |
//! | [`rollback`] | Undoes a speculative inlining or unrolling | [`rollback::Checkpoint`] |
//! | [`intrinsics`] | Replaces JDK methods by graphs | None |
//!
//! Invariant: a block is finished before any block that it dominates is begun, and its dominator never changes. So a fact
//! that is recorded for the current block holds in every block that it dominates.

pub mod decisions;
mod flow;
mod intrinsics;
pub mod jdk_names;
mod parser;
mod policy;
pub mod program;
pub mod required_names;
mod rollback;
mod specialization;
#[cfg(test)]
mod tests;

use std::fmt;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::ir::{Graph, MethodId};
use decisions::Decision;
pub use flow::Flow;
pub use intrinsics::{intrinsic_methods, list_unsafe_accessors};
pub use parser::kind_of;
use parser::{Body, DominatingFacts, Path, Scope};
pub use policy::Budgets;
use policy::{BuildStatistics, GraphSize};
pub use program::Program;
use specialization::SpecializationState;

/// Why a method is left to the interpreter.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Bailout {
    NoBytecode,
    UnbalancedLocks,
    TooLarge { size: usize, limit: usize },
}

impl fmt::Display for Bailout {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Bailout::NoBytecode => f.write_str("it has no bytecode"),
            Bailout::UnbalancedLocks => f.write_str("its locking is not structured"),
            Bailout::TooLarge { size, limit } => {
                write!(f, "its graph is too large: {size} instructions, and MaxGraphSize is {limit}")
            }
        }
    }
}

/// Why the current path does not continue.
#[derive(Clone, Copy, Debug)]
enum Stop {
    /// Its block has a terminator now.
    Ended,
    /// The speculative region with this index has failed.
    RollBack(usize),
    Bailout(Bailout),
}

type Step<T = ()> = Result<T, Stop>;

/// Returns the result of `step`, or `None` if it ended the current path.
fn catch_path_end<T>(step: Step<T>) -> Step<Option<T>> {
    match step {
        Ok(value) => Ok(Some(value)),
        Err(Stop::Ended) => Ok(None),
        Err(stop) => Err(stop),
    }
}

struct Builder<'a> {
    program: &'a dyn Program,
    budgets: &'a Budgets,
    graph: Graph,
    size: GraphSize,
    facts: DominatingFacts,
    /// The path that is being extended.
    path: Path,
    /// The compiled method, and then the methods that are being inlined into it.
    scopes: Vec<Scope<'a>>,
    bodies: FxHashMap<MethodId, Rc<Body<'a>>>,
    specialization: SpecializationState,
    statistics: BuildStatistics,
    decisions: Vec<Decision>,
}

pub struct Built {
    pub graph: Graph,
    /// Empty unless [`Program::records_decisions`].
    pub decisions: Vec<Decision>,
}

/// Builds the graph of `method`, or of its rest from the loop at `osr_bci`.
///
/// It recurses for each inlined call, and needs a stack of a few megabytes.
pub fn build(
    program: &dyn Program,
    budgets: &Budgets,
    method: MethodId,
    osr_bci: Option<u32>,
) -> Result<Built, Bailout> {
    let graph = Graph::new(method, osr_bci);
    let mut builder = Builder {
        program,
        budgets,
        facts: DominatingFacts::new(graph.entry),
        path: Path::new(graph.entry),
        graph,
        size: GraphSize::default(),
        scopes: Vec::new(),
        bodies: FxHashMap::default(),
        specialization: SpecializationState::default(),
        statistics: BuildStatistics::default(),
        decisions: Vec::new(),
    };
    match builder.parse_root(method, osr_bci) {
        Ok(()) | Err(Stop::Ended) => Ok(Built { graph: builder.graph, decisions: builder.decisions }),
        Err(Stop::Bailout(bailout)) => Err(bailout),
        Err(Stop::RollBack(index)) => unreachable!("speculative region {index} did not handle its rollback"),
    }
}
