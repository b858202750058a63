//! Each speculation: its guard, and the code that is built after the guard has failed.

use expect_test::expect;

use super::{TestProgram, check};
use crate::ir::{ConstId, Reason};

/// Creates a program that calls `area` on its first argument, which has two implementations.
fn create_virtual_call() -> TestProgram {
    TestProgram::specializing("aload_0; iload_1; invokevirtual Shape.area; ireturn").with_shapes()
}

#[test]
fn null_check() {
    let create = || TestProgram::new("aload_0; getfield count; ireturn");
    check(
        create(),
        expect![[r#"
        b0(v0: ref, v1: i32):
          guard.not_eq.null_check v0, null @1 [_, _, _, _ | v0]
          v4: i32 = load_field.int.20 v0
          return v4
    "#]],
    );
    check(
        create().with_failure(Reason::NullCheck),
        expect![[r#"
        b0(v0: ref, v1: i32):
          branch.not_eq v0, null -> b1 99%, b2 1%
        b1 x0.99:
          v6: i32 = load_field.int.20 v0
          return v6
        b2 x0.01:
          runtime.throw_null_pointer @1 [_, _, _, _ | v0]
          unreachable
    "#]],
    );
}

#[test]
fn range_check() {
    let create = || TestProgram::new("ldc #1; iload_1; iaload; ireturn").with_heap("#1 int[] 4 5");
    check(
        create(),
        expect![[r#"
        b0(v0: ref, v1: i32):
          guard.below.range_check v1, 2 @3 [_, _, _, _ | #1, v1]
          v6: i32 = load_element.int #1, v1
          return v6
    "#]],
    );
    check(
        create().with_failure(Reason::RangeCheck),
        expect![[r#"
        b0(v0: ref, v1: i32):
          branch.below v1, 2 -> b1 99%, b2 1%
        b1 x0.99:
          v8: i32 = load_element.int #1, v1
          return v8
        b2 x0.01:
          runtime.throw_index_out_of_bounds #1, v1 @3 [_, _, _, _ | #1, v1]
          unreachable
    "#]],
    );
}

#[test]
fn cast_check() {
    let create = || TestProgram::new("aload_0; checkcast Shape; pop; iconst_0; ireturn").with_type_profile(&[], true);
    check(
        create(),
        expect![[r#"
        b0(v0: ref, v1: i32):
          guard.not_eq.null_check v0, null @1 [_, _, _, _ | v0]
          v5: i32 = load_class v0
          guard.subtype.class_cast v5, <Shape> @1 [_, _, _, _ | v0]
          return 0
    "#]],
    );
    check(
        create().with_failure(Reason::ClassCast),
        expect![[r#"
            b0(v0: ref, v1: i32):
              guard.not_eq.null_check v0, null @1 [_, _, _, _ | v0]
              v5: i32 = load_class v0
              branch.subtype v5, <Shape> -> b1 99%, b2 1%
            b1 x0.99:
              return 0
            b2 x0.01:
              runtime.throw_class_cast v0, <Shape> @1 [_, _, _, _ | v0]
              unreachable
        "#]],
    );
}

#[test]
fn zero_check() {
    let create = || TestProgram::new("iconst_5; iload_1; idiv; ireturn");
    check(
        create(),
        expect![[r#"
        b0(v0: ref, v1: i32):
          guard.not_eq.division_by_zero v1, 0 @2 [_, _, _, _ | 5, v1]
          v5: i32 = div 5, v1
          return v5
    "#]],
    );
    check(
        create().with_failure(Reason::DivisionByZero),
        expect![[r#"
        b0(v0: ref, v1: i32):
          branch.not_eq v1, 0 -> b1 99%, b2 1%
        b1 x0.99:
          v7: i32 = div 5, v1
          return v7
        b2 x0.01:
          runtime.throw_division_by_zero @2 [_, _, _, _ | 5, v1]
          unreachable
    "#]],
    );
}

#[test]
fn unreached_branch() {
    let create = || {
        TestProgram::new("iload_1; ifeq zero; iconst_1; ireturn; zero: iconst_2; ireturn")
            .with(|it| it.branch_counts = (0, 1000))
    };
    check(
        create(),
        expect![[r#"
        b0(v0: ref, v1: i32):
          guard.not_eq.unreached v1, 0 @1 [_, _, _, _ | v1]
          return 1
    "#]],
    );
    check(
        create().with_failure(Reason::Unreached),
        expect![[r#"
        b0(v0: ref, v1: i32):
          branch.eq v1, 0 -> b1 0%, b2 100%
        b1 x0:
          return 2
        b2 x1:
          return 1
    "#]],
    );
}

#[test]
fn unreached_case() {
    let create = || {
        TestProgram::new("iload_1; lookupswitch 0=a 1=b a; a: iconst_1; ireturn; b: iconst_2; ireturn")
            .with(|it| it.switch_counts = Some(vec![500, 0, 500]))
    };
    check(
        create(),
        expect![[r#"
        b0(v0: ref, v1: i32):
          switch v1 [1] -> b1 0%, b2 100%
        b1 x0:
          deopt.unreached @1 [_, _, _, _ | v1]
        b2 x0.999:
          return 1
    "#]],
    );
    check(
        create().with_failure(Reason::Unreached),
        expect![[r#"
        b0(v0: ref, v1: i32):
          switch v1 [1] -> b1 0%, b2 100%
        b1 x0.001:
          return 2
        b2 x0.999:
          return 1
    "#]],
    );
}

#[test]
fn profiled_receiver_classes() {
    let create = || create_virtual_call().with_type_profile(&[("Circle", 600), ("Square", 400)], false);
    check(
        create(),
        expect![[r#"
        b0(v0: ref, v1: i32):
          guard.not_eq.null_check v0, null @2 [_, _, _, _ | v0, v1]
          v4: i32 = load_class v0
          branch.eq v4, <Circle> -> b1 60%, b2 40%
        b1 x0.599:
          v7: i32 = load_field.int.8 v0
          jump -> b3(v7)
        b2 x0.401:
          guard.eq.class_profile v4, <Square> @2 [_, _, _, _ | v0, v1]
          jump -> b3(4)
        b3(v11: i32):
          return v11
    "#]],
    );
    check(
        create().with_failure(Reason::ClassProfile),
        expect![[r#"
        b0(v0: ref, v1: i32):
          guard.not_eq.null_check v0, null @2 [_, _, _, _ | v0, v1]
          v4: i32 = load_class v0
          branch.eq v4, <Circle> -> b1 60%, b2 40%
        b1 x0.599:
          v7: i32 = load_field.int.8 v0
          jump -> b5(v7)
        b2 x0.401:
          branch.eq v4, <Square> -> b5(4) 99%, b4 1%
        b4 x0.004:
          v11: i32 = call.virtual.0 v0, v1 @2 [_, _, _, _] after
          jump -> b5(v11)
        b5(v12: i32) x1:
          return v12
    "#]],
    );
}

#[test]
fn megamorphic_call_tests_only_for_a_dominant_class() {
    check(
        create_virtual_call().with_type_profile(&[("Circle", 600), ("Square", 100)], true),
        expect![[r#"
        b0(v0: ref, v1: i32):
          guard.not_eq.null_check v0, null @2 [_, _, _, _ | v0, v1]
          v4: i32 = load_class v0
          branch.eq v4, <Circle> -> b1 60%, b2 40%
        b1 x0.599:
          v7: i32 = load_field.int.8 v0
          jump -> b3(v7)
        b2 x0.401:
          v8: i32 = call.virtual.0 v0, v1 @2 [_, _, _, _] after
          jump -> b3(v8)
        b3(v9: i32):
          return v9
    "#]],
    );
}

#[test]
fn profiled_class_of_an_interface_test() {
    let create =
        || TestProgram::new("aload_0; instanceof Round; ireturn").with_type_profile(&[("Circle", 1000)], false);
    check(
        create(),
        expect![[r#"
        b0(v0: ref, v1: i32):
          guard.not_eq.null_check v0, null @1 [_, _, _, _ | v0]
          v4: i32 = load_class v0
          guard.eq.class_profile v4, <Circle> @1 [_, _, _, _ | v0]
          return 1
    "#]],
    );
    check(
        create().with_failure(Reason::ClassProfile),
        expect![[r#"
        b0(v0: ref, v1: i32):
          guard.not_eq.null_check v0, null @1 [_, _, _, _ | v0]
          v4: i32 = load_class v0
          branch.subtype v4, <Round> -> b3(1), b3(0)
        b3(v9: i32:0..1):
          return v9
    "#]],
    );
}

#[test]
fn sole_target_is_an_assumption_without_a_guard() {
    check(
        TestProgram::new("aload_0; iload_1; invokevirtual Shape.area; ireturn")
            .with_method("Shape.area", "iconst_1; ireturn"),
        expect![[r#"
            b0(v0: ref, v1: i32):
              guard.not_eq.null_check v0, null @2 [_, _, _, _ | v0, v1]
              return 1
            assumptions: sole target Shape.area
        "#]],
    );
}

#[test]
fn sole_receiver() {
    let create = || create_virtual_call().with_heap("#1 Circle 7").with(|it| it.sole_receiver = Some(ConstId(1)));
    check(
        create(),
        expect![[r#"
        b0(v0: ref, v1: i32):
          guard.not_eq.null_check v0, null @2 [_, _, _, _ | v0, v1]
          guard.eq.identity v0, #1 @2 [_, _, _, _ | v0, v1]
          return 7
        assumptions: #1.value
    "#]],
    );
    check(
        create().with_failure(Reason::Identity),
        expect![[r#"
        b0(v0: ref, v1: i32):
          guard.not_eq.null_check v0, null @2 [_, _, _, _ | v0, v1]
          v4: i32 = call.virtual.0 v0, v1 @2 [_, _, _, _] after
          return v4
    "#]],
    );
}

#[test]
fn sampled_argument() {
    let create = || {
        TestProgram::specializing("aload_0; getfield value; ireturn")
            .with_heap("#1 Circle 7")
            .with(|it| it.sampled_locals = vec![(0, ConstId(1))])
    };
    check(
        create(),
        expect![[r#"
        b0(v0: ref, v1: i32):
          guard.eq.identity v0, #1 @0 [v0, _, _, _]
          return 7
        assumptions: #1.value
    "#]],
    );
    check(
        create().with_failure(Reason::Identity),
        expect![[r#"
        b0(v0: ref, v1: i32):
          guard.not_eq.null_check v0, null @1 [_, _, _, _ | v0]
          v4: i32 = load_field.int.8 v0
          return v4
    "#]],
    );
}

#[test]
fn mutable_field_of_a_constant() {
    let create = || {
        TestProgram::specializing("ldc #1; getfield link; getfield value; ireturn")
            .with_heap("#1 Point 0 null null 0 #2; #2 Point 7")
    };
    check(
        create(),
        expect![[r#"
        b0(v0: ref, v1: i32):
          v4: ref = load_field.ref.24 #1
          guard.eq.identity v4, #2 @2 [_, _, _, _ | #1]
          return 7
        assumptions: #2.value
    "#]],
    );
    check(
        create().with_failure(Reason::Identity),
        expect![[r#"
        b0(v0: ref, v1: i32):
          v4: ref = load_field.ref.24 #1
          guard.not_eq.null_check v4, null @5 [_, _, _, _ | v4]
          v6: i32 = load_field.int.8 v4
          return v6
    "#]],
    );
}

#[test]
fn element_of_a_constant_array() {
    let create = || {
        TestProgram::specializing("ldc #1; iconst_0; aaload; getfield value; ireturn")
            .with_heap("#1 Object[] #2; #2 Point 7")
    };
    check(
        create(),
        expect![[r#"
        b0(v0: ref, v1: i32):
          v6: ref<Object> = load_element.ref #1, 0
          guard.eq.identity v6, #2 @3 [_, _, _, _ | #1, 0]
          return 7
        assumptions: #2.value
    "#]],
    );
    check(
        create().with_failure(Reason::Identity),
        expect![[r#"
        b0(v0: ref, v1: i32):
          v6: ref<Object> = load_element.ref #1, 0
          guard.not_eq.null_check v6, null @4 [_, _, _, _ | v6]
          v8: i32 = load_field.int.8 v6
          return v8
    "#]],
    );
}

#[test]
fn number_is_speculated_only_as_a_control_value() {
    check(
        TestProgram::specializing("ldc #1; iconst_0; iaload; ldc #1; iconst_1; iaload; idiv; ireturn")
            .with_heap("#1 int[] 9 1"),
        expect![[r#"
            b0(v0: ref, v1: i32):
              v6: i32 = load_element.int #1, 0
              v8: i32 = load_element.int #1, 1
              guard.eq.identity v8, 1 @8 [_, _, _, _ | v6, v8]
              return v6
        "#]],
    );
}

#[test]
fn intrinsic_precondition() {
    let create = || {
        TestProgram::new("iconst_5; iload_1; invokestatic java/lang/Integer.divideUnsigned; ireturn")
            .with_method("java/lang/Integer.divideUnsigned(II)I", "")
    };
    check(
        create(),
        expect![[r#"
        b0(v0: ref, v1: i32):
          guard.not_eq.intrinsic v1, 0 @2 [_, _, _, _ | 5, v1]
          v5: i32 = unsigned_div 5, v1
          return v5
    "#]],
    );
    check(
        create().with_failure(Reason::Intrinsic),
        expect![[r#"
        b0(v0: ref, v1: i32):
          branch.not_eq v1, 0 -> b1 99%, b2 1%
        b1 x0.99:
          v5: i32 = unsigned_div 5, v1
          jump -> b3(v5)
        b2 x0.01:
          v6: i32 = call<java/lang/Integer.divideUnsigned> 5, v1 @2 [_, _, _, _] after
          jump -> b3(v6)
        b3(v7: i32):
          return v7
    "#]],
    );
}

#[test]
fn call_has_an_exception_edge_only_after_it_has_thrown() {
    let create = || {
        TestProgram::new("a: aload_0; iload_1; invokestatic run; ireturn; b: pop; iconst_1; ireturn; .catch a b b")
            .with_method("run", "")
    };
    check(
        create(),
        expect![[r#"
        b0(v0: ref, v1: i32):
          v2: i32 = call<run> v0, v1 @2 [_, _, _, _] after
          return v2
    "#]],
    );
    check(
        create().with(|it| it.has_thrown = true),
        expect![[r#"
        b0(v0: ref, v1: i32):
          v2: i32 = call<run> v0, v1 @2 [_, _, _, _] after
          catch -> b1 99%, b2 1%
        b1 x0.99:
          return v2
        b2 x0.01:
          return 1
    "#]],
    );
}

#[test]
fn exact_array_class() {
    let create = || TestProgram::new("aload_0; iload_1; ldc #1; aastore; iconst_0; ireturn").with_heap("#1 Point");
    check(
        create(),
        expect![[r#"
        b0(v0: ref, v1: i32):
          guard.not_eq.null_check v0, null @4 [_, _, _, _ | v0, v1, #1]
          v5: i32:0..2147483647 = array_length v0
          guard.below.range_check v1, v5 @4 [_, _, _, _ | v0, v1, #1]
          v7: i32 = load_class v0
          guard.eq.class_profile v7, <Object[]> @4 [_, _, _, _ | v0, v1, #1]
          store_element.ref v0, v1, #1
          return 0
    "#]],
    );
    check(
        create().with_failure(Reason::ClassProfile),
        expect![[r#"
        b0(v0: ref, v1: i32):
          guard.not_eq.null_check v0, null @4 [_, _, _, _ | v0, v1, #1]
          v5: i32:0..2147483647 = array_length v0
          guard.below.range_check v1, v5 @4 [_, _, _, _ | v0, v1, #1]
          v7: i32 = load_class v0
          v8: i32 = element_class v7
          guard.subtype.class_cast <Point>, v8 @4 [_, _, _, _ | v0, v1, #1]
          store_element.ref v0, v1, #1
          return 0
    "#]],
    );
}

#[test]
fn non_negative_matrix_columns() {
    let create = || TestProgram::new("iconst_2; iload_1; multianewarray int[][] 2; arraylength; ireturn");
    check(
        create(),
        expect![[r#"
        b0(v0: ref, v1: i32):
          guard.not_lt.negative_array_size v1, 0 @2 [_, _, _, _ | 2, v1]
          v7: ref!=<int[][]> = new_array.ref <int[][]>, 2 @2 [_, _, _, _ | 2, v1]
          v8: ref!=<int[]> = new_array.int <int[]>, v1 @2 [_, _, _, _ | 2, v1]
          store_element.ref v7, 0, v8
          v11: ref!=<int[]> = new_array.int <int[]>, v1 @2 [_, _, _, _ | 2, v1]
          store_element.ref v7, 1, v11
          return 2
    "#]],
    );
    check(
        create().with_failure(Reason::NegativeArraySize),
        expect![[r#"
        b0(v0: ref, v1: i32):
          v4: ref!=<int[]> = new_array.int <int[]>, 2 @2 [_, _, _, _ | 2, v1]
          store_element.int v4, 0, 2
          store_element.int v4, 1, v1
          v10: ref!=<int[][]> = runtime.new_multi_array <int[][]>, v4 @2 [_, _, _, _ | 2, v1]
          v12: i32:0..2147483647 = array_length v10
          return v12
    "#]],
    );
}

#[test]
fn only_non_zero_stable_elements_fold_and_they_need_no_guard() {
    let create = || {
        TestProgram::new("ldc #1; iconst_0; iaload; ldc #1; iconst_1; iaload; iadd; ireturn").with_heap("#1 int[] 7 0")
    };
    check(
        create().with(|it| it.stable_arrays.push(ConstId(1))),
        expect![[r#"
        b0(v0: ref, v1: i32):
          v8: i32 = load_element.int #1, 1
          v9: i32 = add v8, 7
          return v9
    "#]],
    );
    check(
        create(),
        expect![[r#"
        b0(v0: ref, v1: i32):
          v6: i32 = load_element.int #1, 0
          v8: i32 = load_element.int #1, 1
          v9: i32 = add v6, v8
          return v9
    "#]],
    );
}
