//! The passes, and the order in which they run.

mod cold_comparisons;
mod control_flow;
mod dead_code;
mod edit;
mod escape;
mod facts;
mod guard_threading;
mod if_conversion;
mod interface_checks;
mod jump_threading;
mod lock_coarsening;
mod loops;
mod memory;
mod range_checks;
mod shared;
mod value_numbering;

use shared::Shared;

use crate::ir::Graph;
use crate::text::print;
use crate::verify::verify;
use crate::vm::Vm;

/// A pass says whether it may have changed the graph.
type Pass = fn(&mut Graph, &Shared) -> bool;

/// How deep objects can be nested, in ways that hide one another, and still be removed.
const ESCAPE_ROUNDS: usize = 4;

/// How many invariant branches of one loop can be taken out of it.
const UNSWITCHING_ROUNDS: usize = 2;

macro_rules! run {
    ($pipeline:expr, $module:ident $(::$pass:ident)?) => {
        $pipeline.run(concat!(stringify!($module) $(, "::", stringify!($pass))?), $module$(::$pass)?::run)
    };
}

/// Optimizes a graph as the builder left it. Afterwards it has no aliases, dead code or loop states.
///
/// # Panics
/// With `verify_ir`, if the builder or a pass breaks an invariant of the IR.
pub fn optimize(graph: &mut Graph, vm: &dyn Vm, verify_ir: bool) {
    let mut pipeline = Pipeline::start(graph, vm, verify_ir);
    run!(pipeline, jump_threading);
    run!(pipeline, guard_threading);
    pipeline.renumber();
    if run!(pipeline, jump_threading) {
        pipeline.renumber();
    }
    for _ in 0..ESCAPE_ROUNDS {
        if !(run!(pipeline, escape::sinking) | run!(pipeline, escape::scalar_replacement)) {
            break;
        }
        run!(pipeline, control_flow);
        pipeline.renumber();
        // A flag that was a field, such as that of a stream's short circuit, is a parameter with constant inputs now.
        if run!(pipeline, jump_threading) {
            pipeline.renumber();
        }
    }
    run!(pipeline, escape::non_escaping_stores);
    let mut changed = run!(pipeline, escape::boxes);
    while run!(pipeline, if_conversion) {
        run!(pipeline, control_flow);
        changed = true;
    }
    if has_loops(pipeline.graph) {
        pipeline.hoist();
        for _ in 0..UNSWITCHING_ROUNDS {
            if !run!(pipeline, loops::unswitching) {
                break;
            }
            pipeline.tidy();
            pipeline.hoist();
        }
        run!(pipeline, loops::long_counters);
        run!(pipeline, loops::predication);
        run!(pipeline, loops::polls);
        run!(pipeline, dead_code);
        run!(pipeline, loops::vectorization);
        if run!(pipeline, loops::unrolling) {
            run!(pipeline, control_flow);
        }
        changed = true;
    }
    if run!(pipeline, lock_coarsening) || changed {
        run!(pipeline, value_numbering);
    }
    run!(pipeline, range_checks);
    pipeline.graph.blocks.values_mut().for_each(|block| block.loop_state = None);
    pipeline.tidy();
    run!(pipeline, interface_checks);
    run!(pipeline, cold_comparisons);
    run!(pipeline, escape::recent_stores);
}

fn has_loops(graph: &Graph) -> bool {
    graph.blocks.values().any(|block| block.loop_state.is_some())
}

struct Pipeline<'a> {
    graph: &'a mut Graph,
    shared: Shared<'a>,
    verify_ir: bool,
}

impl<'a> Pipeline<'a> {
    /// Brings the builder's `graph` into the form that the passes expect.
    fn start(graph: &'a mut Graph, vm: &'a dyn Vm, verify_ir: bool) -> Pipeline<'a> {
        let mut pipeline = Pipeline { graph, shared: Shared::new(vm), verify_ir };
        pipeline.run("the graph builder", |graph, _| {
            graph.resolve_aliases();
            true
        });
        pipeline.tidy();
        pipeline
    }

    fn run(&mut self, name: &str, pass: Pass) -> bool {
        let changed = pass(self.graph, &self.shared);
        if changed {
            tracing::trace!(target: "ir", "after {name}\n{}", print(self.graph, self.shared.vm));
        }
        if self.verify_ir
            && changed
            && let Err(error) = verify(self.graph)
        {
            let method = self.shared.vm.method_name(self.graph.method);
            panic!("broken IR in {method} after {name}: {error}\n{}", print(self.graph, self.shared.vm));
        }
        changed
    }

    fn tidy(&mut self) {
        run!(self, control_flow);
        run!(self, dead_code);
    }

    fn hoist(&mut self) {
        if run!(self, loops::invariants) {
            run!(self, control_flow);
        }
    }

    fn renumber(&mut self) {
        run!(self, value_numbering);
        self.tidy();
    }
}

/// The index of the edge that a switch takes for a key.
fn switch_edge(keys: &[i32], key: i64) -> usize {
    keys.binary_search(&(key as i32)).unwrap_or(keys.len())
}

/// Verifies a graph as the builder left it, and only merges its blocks and removes its dead code.
#[cfg(test)]
pub fn simplify_cfg(graph: &mut Graph, vm: &dyn Vm) {
    Pipeline::start(graph, vm, true);
}

/// Runs one pass on IR text and compares the result, without its dead code, with the expectation.
#[cfg(test)]
fn check_with(vm: &crate::text::TestVm, pass: Pass, text: &str, expected: expect_test::Expect) {
    let graph = &mut crate::text::parse(text).unwrap();
    let mut pipeline = Pipeline { graph, shared: Shared::new(vm), verify_ir: true };
    pipeline.run("parsing", |_, _| true);
    pipeline.run("the pass", pass);
    run!(pipeline, dead_code);
    expected.assert_eq(&print(graph, vm));
}

#[cfg(test)]
fn check(pass: Pass, text: &str, expected: expect_test::Expect) {
    check_with(&Default::default(), pass, text, expected);
}
