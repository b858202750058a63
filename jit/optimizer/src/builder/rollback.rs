//! Checkpoints, to which a speculative inlining, an unrolling or a loop with wrong assumptions is rolled back.
//!
//! Invariant: a checkpoint begins a block, and all code after it lies in that block or in later ones. A rollback makes
//! those blocks unreachable, which also hides their dominating facts. What survives rests on no assumption:
//!
//! | Survivor | Reason |
//! |---|---|
//! | The statistics and the log of constant loads | They record work, and only policies read them |
//! | `bodies` | Bytecode cannot change during a compilation, and each inlining registers its own assumption on it |
//! | `specialization.sources` | They only propose candidates, which are tested at run time |
//! | The graph's nodes, constants and `origins` | Only reachable blocks are compiled and listed |

use super::Builder;
use super::parser::Path;
use super::policy::GraphSize;
use super::program::DependencyMark;
use crate::ir::Block;

/// All the state that a rollback restores.
pub struct Checkpoint {
    path: Path,
    /// The first block after the checkpoint.
    first_block: Block,
    size: GraphSize,
    scope_count: usize,
    /// Also the index of a speculative region that starts here.
    pub region_count: usize,
    decision_count: usize,
    /// The assumptions and the specializations that the VM has registered for the code.
    dependencies: DependencyMark,
}

impl Builder<'_> {
    pub fn create_checkpoint(&mut self) -> Checkpoint {
        Checkpoint {
            path: self.path.clone(),
            size: self.size,
            scope_count: self.scopes.len(),
            region_count: self.specialization.region_count(),
            decision_count: self.decisions.len(),
            dependencies: self.program.mark_dependencies(),
            first_block: self.begin_block(),
        }
    }

    /// Discards all that was built since `checkpoint`.
    pub fn roll_back(&mut self, checkpoint: Checkpoint) {
        let Checkpoint { path, first_block, size, scope_count, region_count, decision_count, dependencies } =
            checkpoint;
        self.size = size;
        self.scopes.truncate(scope_count);
        self.specialization.truncate_regions(region_count);
        self.decisions.truncate(decision_count);
        self.program.roll_back_dependencies(dependencies);
        self.scope_mut().waiting_paths().for_each(|paths| paths.retain(|path| path.block < first_block));
        let block = &mut self.graph[path.block];
        block.insts.pop();
        block.successors.clear();
        self.enter(path);
    }
}
