//! Unrolling and state-machine loop explosion.

use expect_test::expect;

use super::{TestProgram, check};

#[test]
fn only_a_short_counted_loop_is_unrolled() {
    // for (i = 0; i < 3; i++) x *= x;
    let create = || {
        TestProgram::new(
            "iconst_0; istore_2; again: iload_2; iconst_3; if_icmpge end
            iload_1; iload_1; imul; istore_1; iinc 2 1; goto again
            end: iload_1; ireturn",
        )
    };
    check(
        create(),
        expect![[r#"
        b0(v0: ref, v1: i32):
          v5: i32 = mul v1, v1
          v7: i32 = mul v5, v5
          v9: i32 = mul v7, v7
          return v9
    "#]],
    );
    check(
        create().with(|it| it.budgets.plain_unroll_trips = 2),
        expect![[r#"
        b0(v0: ref, v1: i32):
          jump -> b3(v1, 0)
        b3(v9: i32, v10: i32) x10: @2 [_, v9, v10, _]
          branch.not_lt v10, 3 -> b4, b5
        b4:
          return v9
        b5 x5:
          v12: i32 = mul v9, v9
          v13: i32:-2147483647..3 = add v10, 1
          poll @2 [_, v12, v13, _]
          jump -> b3(v12, v13)
    "#]],
    );
}

#[test]
fn loop_over_constant_links_is_unrolled() {
    // for (node = #1; node != null; node = node.left) x *= node.value;
    let source = "
        ldc #1; astore_2; again: aload_2; ifnull end
        iload_1; aload_2; getfield value; imul; istore_1; aload_2; getfield left; astore_2; goto again
        end: iload_1; ireturn";
    check(
        TestProgram::specializing(source).with_heap("#1 Point 7 #2; #2 Point 11 null"),
        expect![[r#"
        b0(v0: ref, v1: i32):
          v10: i32 = mul v1, 77
          return v10
        assumptions: #1.value, #1.left, #2.value, #2.left
    "#]],
    );
}

#[test]
fn descent_of_a_constant_tree_becomes_branches() {
    // while (node.left != null) node = x < node.value ? node.left : node.right; return node.value;
    let source = "
        ldc #1; astore_2; again: aload_2; getfield left; ifnull end
        iload_1; aload_2; getfield value; if_icmpge right; aload_2; getfield left; goto step
        right: aload_2; getfield right
        step: astore_2; goto again
        end: aload_2; getfield value; ireturn";
    check(
        TestProgram::specializing(source).with_heap("#1 Point 50 #2 #3; #2 Point 1 null; #3 Point 2 null"),
        expect![[r#"
            b0(v0: ref, v1: i32):
              branch.not_lt v1, 50 -> b4(#3), b4(#2)
            b4(v9: ref!=<Point>):
              v12: i32 = load_field.int.8 v9
              return v12
            assumptions: #1.left, #1.value, #1.right, #3.left, #2.left
        "#]],
    );
}

#[test]
fn state_machine_is_exploded() {
    // switch (state) { case 0: state = 1; case 1: state = --x > 0 ? 0 : 2; default: return x; }
    let source = "
        iconst_0; istore_2; again: iload_2; lookupswitch 0=a 1=b end
        a: iconst_1; istore_2; goto again
        b: iinc 1 -1; iload_1; ifle done; iconst_0; istore_2; goto again
        done: iconst_2; istore_2; goto again
        end: iload_1; ireturn";
    check(
        TestProgram::new(source),
        expect![[r#"
        b0(v0: ref, v1: i32):
          jump -> b17(v1)
        b17(v24: i32) x10: @2 [_, v24, 0, _]
          v26: i32 = add v24, -1
          branch.lt v26, 1 -> b21, b20
        b21:
          return v26
        b20 x5:
          poll @2 [_, v26, 0, _]
          jump -> b17(v26)
    "#]],
    );
}

#[test]
fn interpreter_of_a_constant_program_is_exploded() {
    // switch (code[pc]) { case 0: x--; pc++; case 1: pc = x > 0 ? 0 : pc + 1; default: return x; }
    let source = "
        iconst_0; istore_2; again: ldc #1; iload_2; iaload; lookupswitch 0=decrement 1=repeat end
        decrement: iinc 1 -1; iinc 2 1; goto again
        repeat: iload_1; ifle next; iconst_0; istore_2; goto again
        next: iinc 2 1; goto again
        end: iload_1; ireturn";
    check(
        TestProgram::specializing(source).with_heap("#1 int[] 0 1 2"),
        expect![[r#"
        b0(v0: ref, v1: i32):
          jump -> b17(v1)
        b17(v40: i32) x10: @2 [_, v40, 0, _]
          v41: i32 = load_element.int #1, 0
          guard.eq.identity v41, 0 @5 [_, v40, 0, _ | #1, 0]
          v43: i32 = add v40, -1
          v45: i32 = load_element.int #1, 1
          guard.eq.identity v45, 1 @5 [_, v43, 1, _ | #1, 1]
          branch.lt v43, 1 -> b21, b20
        b21:
          v49: i32 = load_element.int #1, 2
          guard.eq.identity v49, 2 @5 [_, v43, 2, _ | #1, 2]
          return v43
        b20 x5:
          poll @2 [_, v43, 0, _]
          jump -> b17(v43)
    "#]],
    );
}
