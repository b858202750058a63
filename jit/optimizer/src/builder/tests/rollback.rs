//! A rollback drops the assumptions and the specializations of the discarded code, and no others.

use expect_test::expect;

use super::{TestProgram, build, check};
use crate::ir::{Binary, MethodId, Op};

/// Creates a program that reads `#4.value`, and then calls `node.area()` for each node of the list `#1` to `#3`.
fn create_list_traversal() -> TestProgram {
    let source = "
        ldc #4; getfield value; istore_1; ldc #1; astore_2
        again: aload_2; ifnull end
        aload_2; iload_1; invokespecial Circle.area; istore_1; aload_2; getfield left; astore_2; goto again
        end: iload_1; ireturn";
    TestProgram::specializing(source)
        .with_shapes()
        .with_heap("#1 Circle 1 #2; #2 Circle 2 #3; #3 Circle 3 null; #4 Point 4")
        .with(|it| {
            let budgets = &mut it.budgets;
            (budgets.trivial_callee_length, budgets.hot_callee_length, budgets.constant_callee_length) = (0, 0, 0);
        })
}

#[test]
fn kept_unrolling_keeps_its_dependencies() {
    check(
        create_list_traversal(),
        expect![[r#"
            b0(v0: ref, v1: i32):
              v8: i32 = call.dynamic #1, 4, stub.1000 @15 [_, _, #1, _] after
              v11: i32 = call.dynamic #2, v8, stub.1001 @15 [_, _, #2, _] after
              v14: i32 = call.dynamic #3, v11, stub.1002 @15 [_, _, #3, _] after
              return v14
            assumptions: #4.value, #1.left, #2.left, #3.left
            specializations: 1000 = Circle.area(0: #1), 1001 = Circle.area(0: #2), 1002 = Circle.area(0: #3)
        "#]],
    );
}

#[test]
fn rolled_back_unrolling_leaves_no_dependencies() {
    check(
        create_list_traversal().with(|it| {
            (it.budgets.element_unroll_trips, it.budgets.traversal_unroll_trips, it.budgets.explosion_attempts) =
                (0, 0, 0)
        }),
        expect![[r#"
            b0(v0: ref, v1: i32):
              jump -> b3(4, #1)
            b3(v12: i32, v13: ref) x10: @9 [_, v12, v13, _]
              branch.eq v13, null -> b4, b5
            b4:
              return v12
            b5 x5:
              v15: i32 = call<Circle.area> v13, v12 @15 [_, _, v13, _] after
              v16: ref = load_field.ref.12 v13
              poll @9 [_, v15, v16, _]
              jump -> b3(v15, v16)
            assumptions: #4.value
        "#]],
    );
}

#[test]
fn rolled_back_inlining_leaves_no_assumption() {
    check(
        TestProgram::specializing("ldc #1; iload_1; invokestatic scale; ireturn")
            .with_method("scale", "aload_0; getfield value; iload_1; imul; ireturn")
            .with_heap("#1 Circle 7")
            .with(|it| {
                let budgets = &mut it.budgets;
                (budgets.trivial_callee_length, budgets.constant_inlining_budget, budgets.speculative_inlining_size) =
                    (0, 0, 0);
            }),
        expect![[r#"
            b0(v0: ref, v1: i32):
              v8: i32 = call.dynamic #1, v1, stub.1000 @3 [_, _, _, _] after
              return v8
            specializations: 1000 = scale(0: #1)
        "#]],
    );
}

#[test]
fn a_callee_that_is_inlined_again_after_a_rollback_keeps_its_bytecode_assumption() {
    let source = "iconst_0; istore_2
        again: aload_0; iload_1; invokestatic square; istore_1; iinc 2 1; iload_2; bipush 100; if_icmplt again
        iload_1; ireturn";
    let program = TestProgram::specializing(source)
        .with_method("square", "iload_1; iload_1; imul; ireturn")
        .with(|it| it.has_redefined = true);
    let graph = build(&program, &program.budgets, MethodId(0), None).unwrap().graph;
    let product_count = graph.nodes.values().filter(|node| node.op == Op::Binary(Binary::Mul)).count();
    assert!((2..100).contains(&product_count), "{product_count} products show no rolled-back unrolling");
    assert_eq!(program.assumptions.take(), ["bytecode of root", "bytecode of square"]);
}
