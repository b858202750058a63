//! Specialization of calls: inlining for constants, duplication for candidates, and specialized methods.

use expect_test::expect;

use super::{TestProgram, check};
use crate::ir::ConstId;

/// Creates a program that calls `sum(#1)`, where `sum(node)` is `node.value + (node.left == null ? 0 : sum(node.left))`.
fn create_recursive_sum(heap: &str) -> TestProgram {
    let sum = "
        aload_0; getfield value; aload_0; getfield left; ifnull end
        aload_0; getfield left; iload_1; invokestatic sum; iadd
        end: ireturn";
    TestProgram::specializing("ldc #1; iload_1; invokestatic sum; ireturn").with_method("sum", sum).with_heap(heap)
}

/// Creates a program with a list class, whose `get(index)` is `link[index]`, and the list `#1` of two shapes.
fn create_list_user(source: &'static str) -> TestProgram {
    TestProgram::specializing(source)
        .with_method("java/util/List.get", "aload_0; getfield link; iload_1; aaload; areturn")
        .returning_reference()
        .with_shapes()
        .with_heap("#1 List 0 null null 0 #2; #2 Object[] #3 #4; #3 Circle 7; #4 Square")
}

#[test]
fn constant_argument_is_folded_through_recursion() {
    check(
        create_recursive_sum("#1 Point 1 #2; #2 Point 2 #3; #3 Point 4 null"),
        expect![[r#"
            b0(v0: ref, v1: i32):
              return 7
            assumptions: #1.value, #1.left, #2.value, #2.left, #3.value, #3.left
        "#]],
    );
}

#[test]
fn recursion_stops_when_the_constants_repeat() {
    check(
        create_recursive_sum("#1 Point 1 #1"),
        expect![[r#"
            b0(v0: ref, v1: i32):
              v5: i32 = call<sum> #1, v1 @<sum>16 [_, _, _, _ | 1] after @<sum>16 [_, _, _, _ | 1] after @3 [_, _, _, _] after
              v8: i32 = add v5, 2
              return v8
            assumptions: #1.value, #1.left
        "#]],
    );
}

#[test]
fn recursion_continues_while_a_counter_selects_new_elements() {
    // next(chain, i) = i == 4 ? 0 : chain.left[i].value + next(chain, i + 1)
    let source = "
        iload_1; iconst_4; if_icmpne more; iconst_0; ireturn
        more: aload_0; getfield left; iload_1; aaload; getfield value
        aload_0; iload_1; iconst_1; iadd; invokestatic next; iadd; ireturn";
    check(
        TestProgram::specializing("ldc #1; iconst_0; invokestatic next; ireturn")
            .with_method("next", source)
            .with_heap("#1 Point 0 #2; #2 Object[] #3 #3 #3 #3; #3 Point 5"),
        expect![[r#"
            b0(v0: ref, v1: i32):
              v7: ref<Object> = load_element.ref #2, 0
              guard.eq.identity v7, #3 @<next>12 [#1, 0, _, _ | #2, 0] @3 [_, _, _, _] after
              v12: ref<Object> = load_element.ref #2, 1
              guard.eq.identity v12, #3 @<next>12 [#1, 1, _, _ | #2, 1] @<next>20 [_, _, _, _ | 5] after @3 [_, _, _, _] after
              v15: ref<Object> = load_element.ref #2, 2
              guard.eq.identity v15, #3 @<next>12 [#1, 2, _, _ | #2, 2] @<next>20 [_, _, _, _ | 5] after @<next>20 [_, _, _, _ | 5] after @3 [_, _, _, _] after
              v18: ref<Object> = load_element.ref #2, 3
              guard.eq.identity v18, #3 @<next>12 [#1, 3, _, _ | #2, 3] @<next>20 [_, _, _, _ | 5] after @<next>20 [_, _, _, _ | 5] after @<next>20 [_, _, _, _ | 5] after @3 [_, _, _, _] after
              return 20
            assumptions: #1.left, #3.value
        "#]],
    );
}

#[test]
fn fields_of_a_new_object_are_constants() {
    check(
        TestProgram::specializing("new Point; dup; ldc #1; putfield left; getfield left; getfield value; ireturn")
            .with_heap("#1 Point 7"),
        expect![[r#"
            b0(v0: ref, v1: i32):
              v2: ref!=<Point> = new<Point>.32 @0 [_, _, _, _]
              store_field.ref.12 v2, #1
              return 7
            assumptions: #1.value
        "#]],
    );
}

#[test]
fn new_and_constant_results_are_not_merged() {
    check(
        TestProgram::specializing("aload_0; iload_1; invokestatic find; getfield value; ireturn")
            .with_method("find", "iload_1; ifeq empty; new Point; areturn; empty: ldc #1; areturn")
            .returning_reference()
            .with_heap("#1 Point 7"),
        expect![[r#"
            b0(v0: ref, v1: i32):
              branch.eq v1, 0 -> b1, b2
            b1 x0.5:
              return 7
            b2 x0.5:
              return 0
            assumptions: #1.value
        "#]],
    );
}

#[test]
fn collection_is_speculated_for_a_constant_key() {
    check(
        create_list_user("ldc #1; iconst_0; invokevirtual java/util/List.get; getfield value; ireturn"),
        expect![[r#"
            b0(v0: ref, v1: i32):
              v5: ref = load_field.ref.24 #1
              guard.eq.identity v5, #2 @<java/util/List.get>1 [_, 0, _, _ | #1] @3 [_, _, _, _] after
              v9: ref<Object> = load_element.ref #2, 0
              guard.eq.identity v9, #3 @<java/util/List.get>5 [_, _, _, _ | #2, 0] @3 [_, _, _, _] after
              return 7
            assumptions: #3.value
        "#]],
    );
}

#[test]
fn call_on_the_result_of_a_lookup_is_duplicated() {
    let source = "
        ldc #1; iload_1; invokevirtual java/util/List.get
        iload_1; invokevirtual Shape.area; ireturn";
    check(
        create_list_user(source),
        expect![[r#"
        b0(v0: ref, v1: i32):
          v4: ref = load_field.ref.24 #1
          guard.eq.identity v4, #2 @<java/util/List.get>1 [_, v1, _, _ | #1] @3 [_, v1, _, _] after
          guard.below.range_check v1, 2 @<java/util/List.get>5 [_, _, _, _ | #2, v1] @3 [_, v1, _, _] after
          v9: ref<Object> = load_element.ref #2, v1
          guard.not_eq.null_check v9, null @7 [_, _, _, _ | v9, v1]
          branch.eq v9, #3 -> b3(7), b2
        b2 x0.5:
          guard.eq.identity v9, #4 @7 [_, _, _, _ | v9, v1]
          jump -> b3(4)
        b3(v17: i32:4..7):
          return v17
        assumptions: #3.value
    "#]],
    );
}

#[test]
fn call_on_a_merge_of_constants_is_duplicated() {
    let source = "
        iload_1; ifeq b; ldc #1; goto call; b: ldc #2
        call: iload_1; invokevirtual Shape.area; ireturn";
    check(
        TestProgram::specializing(source).with_shapes().with_heap("#1 Circle 7; #2 Square"),
        expect![[r#"
        b0(v0: ref, v1: i32):
          branch.eq v1, 0 -> b3(#2), b3(#1)
        b3(v6: ref!):
          branch.eq v6, #1 -> b6(7), b5
        b5 x0.5:
          guard.eq.identity v6, #2 @12 [_, _, _, _ | v6, v1]
          jump -> b6(4)
        b6(v14: i32:4..7):
          return v14
        assumptions: #1.value
    "#]],
    );
}

#[test]
fn call_on_a_table_element_tests_it_or_switches_on_the_index() {
    let create = || {
        TestProgram::specializing("ldc #1; iload_1; aaload; iload_1; invokevirtual Shape.area; ireturn")
            .with_shapes()
            .with_heap("#1 Object[] #2 #3; #2 Circle 7; #3 Square")
    };
    check(
        create(),
        expect![[r#"
        b0(v0: ref, v1: i32):
          guard.below.range_check v1, 2 @3 [_, v1, _, _ | #1, v1]
          v6: ref<Object> = load_element.ref #1, v1
          guard.not_eq.null_check v6, null @5 [_, _, _, _ | v6, v1]
          branch.eq v6, #2 -> b3(7), b2
        b2 x0.5:
          guard.eq.identity v6, #3 @5 [_, _, _, _ | v6, v1]
          jump -> b3(4)
        b3(v14: i32:4..7):
          return v14
        assumptions: #2.value
    "#]],
    );
    check(
        create().with(|it| it.budgets.min_switch_candidates = 2),
        expect![[r#"
        b0(v0: ref, v1: i32):
          guard.below.range_check v1, 2 @3 [_, v1, _, _ | #1, v1]
          v6: ref<Object> = load_element.ref #1, v1
          guard.not_eq.null_check v6, null @5 [_, _, _, _ | v6, v1]
          switch v1 [0, 1] -> b1, b2, b3 0%
        b1 x0.333:
          guard.eq.identity v6, #2 @5 [_, _, _, _ | v6, v1]
          jump -> b4(7)
        b2 x0.333:
          guard.eq.identity v6, #3 @5 [_, _, _, _ | v6, v1]
          jump -> b4(4)
        b4(v18: i32:4..7) x0.667:
          return v18
        b3 x0:
          deopt.identity @5 [_, _, _, _ | v6, v1]
        assumptions: #2.value
    "#]],
    );
}

#[test]
fn megamorphic_call_on_an_enum_tests_for_each_constant() {
    check(
        TestProgram::specializing("aload_0; iload_1; invokevirtual Shape.area; ireturn")
            .with_shapes()
            .with_heap("#1 Circle 7; #2 Square")
            .with_type_profile(&[], true)
            .with(|it| it.enum_constants = Some(vec![ConstId(1), ConstId(2)])),
        expect![[r#"
            b0(v0: ref, v1: i32):
              guard.not_eq.null_check v0, null @2 [_, _, _, _ | v0, v1]
              branch.eq v0, #1 -> b3(7), b2
            b2 x0.5:
              guard.eq.identity v0, #2 @2 [_, _, _, _ | v0, v1]
              jump -> b3(4)
            b3(v10: i32:4..7):
              return v10
            assumptions: #1.value
        "#]],
    );
}

#[test]
fn call_past_the_budget_is_inlined_if_it_folds_away() {
    check(
        create_recursive_sum("#1 Circle 1 #2; #2 Circle 2 null").with(|it| it.budgets.constant_inlining_budget = 0),
        expect![[r#"
            b0(v0: ref, v1: i32):
              return 3
            assumptions: #1.value, #1.left, #2.value, #2.left
        "#]],
    );
}

#[test]
fn callee_that_is_too_long_is_specialized_for_a_graph_node() {
    check(
        create_recursive_sum("#1 Circle 1 null")
            .with(|it| (it.budgets.constant_callee_length, it.budgets.hot_callee_length) = (0, 0)),
        expect![[r#"
            b0(v0: ref, v1: i32):
              v4: i32 = call.dynamic #1, v1, stub.1000 @3 [_, _, _, _] after
              return v4
            specializations: 1000 = sum(0: #1)
        "#]],
    );
}

#[test]
fn specialized_method_has_no_guard_on_its_fixed_argument() {
    check(
        TestProgram::specializing("aload_0; getfield value; ireturn")
            .with_heap("#1 Circle 7")
            .with(|it| it.fixed_arguments = vec![(0, ConstId(1))]),
        expect![[r#"
            b0(v0: ref, v1: i32):
              return 7
            assumptions: #1.value
        "#]],
    );
}
