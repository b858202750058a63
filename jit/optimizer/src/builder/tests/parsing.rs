//! Control flow, exceptions, locks and new objects, without specialization.

use super::TestProgram;
use crate::builder::{Bailout, build};
use crate::ir::{Access, Entry, Graph, MethodId, Op, Reason, Value};
use crate::verify::verify;

fn build_graph(program: &TestProgram, osr_bci: Option<u32>) -> Graph {
    let graph = build(program, &program.budgets, MethodId(0), osr_bci).unwrap().graph;
    verify(&graph).unwrap_or_else(|error| panic!("{error}\n{}", crate::text::print(&graph, program)));
    graph
}

/// The reachable instructions whose operations satisfy `predicate`.
fn find_nodes(graph: &Graph, predicate: impl Fn(Op) -> bool) -> Vec<Value> {
    let mut blocks = vec![graph.entry];
    let mut next = 0;
    while let Some(&block) = blocks.get(next) {
        for edge in &graph[block].successors {
            blocks.extend((!blocks.contains(&edge.target)).then_some(edge.target));
        }
        next += 1;
    }
    blocks.iter().flat_map(|&block| &graph[block].insts).copied().filter(|&value| predicate(graph[value].op)).collect()
}

fn count_nodes(graph: &Graph, op: Op) -> usize {
    find_nodes(graph, |other| other == op).len()
}

/// The constant of each return, if it has one.
fn find_results(graph: &Graph) -> Vec<Option<i64>> {
    let mut results: Vec<_> =
        find_nodes(graph, |op| op == Op::Return).iter().map(|&it| graph.as_integer(graph[it].args[0])).collect();
    results.sort_unstable();
    results
}

#[test]
fn a_constant_overrules_the_profile() {
    let program = TestProgram::new("iconst_0; ifeq zero; iconst_1; ireturn; zero: iconst_2; ireturn")
        .with(|it| it.branch_counts = (0, 1000));
    assert_eq!(find_results(&build_graph(&program, None)), [Some(2)]);
}

#[test]
fn on_stack_replacement_reads_the_live_locals() {
    let program = TestProgram::new("nop; again: iinc 2 1; iload_2; iload_1; if_icmplt again; iload_3; ireturn");
    let graph = build_graph(&program, Some(1));
    let slots = find_nodes(&graph, |op| matches!(op, Op::OsrSlot(_)));
    assert!(slots.iter().map(|&slot| graph[slot].op).eq([1, 2, 3].map(Op::OsrSlot)));
}

#[test]
fn a_loop_with_two_entries_gets_one_header() {
    let program = TestProgram::new("aload_0; ifnull b; a: iinc 1 1; b: iinc 1 -3; iload_1; ifgt a; iload_1; ireturn");
    assert_eq!(build_graph(&program, None).blocks.values().filter(|block| block.loop_state.is_some()).count(), 1);
}

#[test]
fn an_inlined_predicate_is_tested_once() {
    let program =
        TestProgram::new("aload_0; iload_1; invokestatic test; ifeq no; iconst_3; ireturn; no: iconst_4; ireturn")
            .with_method("test", "iload_1; ifle no; iconst_1; goto end; no: iconst_0; end: ireturn");
    let graph = build_graph(&program, None);
    assert_eq!(find_nodes(&graph, |op| matches!(op, Op::Branch(_))).len(), 1);
    assert_eq!(find_results(&graph), [Some(3), Some(4)]);
}

#[test]
fn a_final_store_is_checked_once_its_object_has_escaped() {
    let source = "
        new Point; dup; iconst_5; putfield value
        dup; iload_1; invokestatic publish; pop
        dup; iconst_5; putfield value; getfield value; ireturn";
    let graph = build_graph(&TestProgram::new(source).with_method("publish", ""), None);
    let is_checked = |&store: &Value| matches!(graph[store].op, Op::StoreField(_, Access::CHECKED));
    assert!(find_nodes(&graph, |op| matches!(op, Op::StoreField(..))).iter().map(is_checked).eq([false, true]));
    assert_eq!(find_results(&graph), [None]);
}

#[test]
fn a_loop_that_writes_a_new_object_does_not_trust_its_first_value() {
    let source = "
        new Point; astore_2; aload_2; iconst_5; putfield value
        again: iload_1; ifeq end; aload_2; iload_1; putfield value; iinc 1 -1; goto again
        end: aload_2; getfield value; ireturn";
    assert_eq!(find_results(&build_graph(&TestProgram::new(source), None)), [None]);
}

#[test]
fn a_throw_to_a_handler_is_a_jump() {
    let program = TestProgram::new("a: new Circle; athrow; b: pop; iconst_1; ireturn; .catch a b b Shape");
    let graph = build_graph(&program, None);
    assert_eq!((find_results(&graph), count_nodes(&graph, Op::Unwind)), (vec![Some(1)], 0));
}

#[test]
fn a_failed_check_calls_the_runtime_only_if_its_handler_uses_the_exception() {
    for (source, call_count) in [
        ("a: aload_0; getfield value; ireturn; b: astore_2; iconst_1; ireturn; .catch a b b Shape", 0),
        ("a: aload_0; getfield value; ireturn; b: pop; iconst_1; ireturn; .catch a b b Shape", 0),
        ("a: aload_0; getfield value; ireturn; b: astore_2; aload_2; pop; iconst_1; ireturn; .catch a b b Shape", 1),
    ] {
        let graph = build_graph(&TestProgram::new(source).with_failure(Reason::NullCheck), None);
        assert_eq!(find_results(&graph), [None, Some(1)]);
        assert_eq!(count_nodes(&graph, Op::Runtime(Entry::ThrowNullPointer)), call_count);
    }
}

fn find_bailout(program: TestProgram) -> Option<Bailout> {
    build(&program, &program.budgets, MethodId(0), None).err()
}

#[test]
fn unstructured_locking_is_refused() {
    let balanced = TestProgram::new("aload_0; monitorenter; aload_0; monitorexit; iconst_0; ireturn");
    assert_eq!(count_nodes(&build_graph(&balanced, None), Op::MonitorExit), 1);
    for source in [
        "aload_0; monitorenter; iconst_0; ireturn",
        "aload_0; monitorenter; aconst_null; astore_0; aload_0; monitorexit; iconst_0; ireturn",
    ] {
        assert_eq!(find_bailout(TestProgram::new(source)), Some(Bailout::UnbalancedLocks));
    }
}

#[test]
fn a_graph_over_the_size_limit_is_refused() {
    let program = TestProgram::new("aload_0; getfield count; ifeq end; end: iconst_0; ireturn")
        .with(|it| it.budgets.max_graph_size = 2);
    assert_eq!(find_bailout(program), Some(Bailout::TooLarge { size: 3, limit: 2 }));
}
