//! Which loops get kernels, and which steps those have.

use expect_test::{Expect, expect};

use crate::passes::{Shared, check};
use crate::text::{TestVm, parse, print};

/// Compares the kernels that a loop gets with the expectation. The loop counts in `v3` and carries `v4`, over the arrays
/// `v1` and `v2`. Its body defines the next `v4` as `v9`.
fn kernels(ty: &str, body: &str, expected: Expect) {
    let text = format!(
        "b0(v0: i32:0..999, v1: ref!, v2: ref!, v20: {ty}):
           jump -> b1(0, v20)
         b1(v3: i32, v4: {ty}) x100:
           branch.lt v3, v0 -> b2, b9
         b2 x99:{body}
           v21: i32 = add v3, 1
           jump -> b1(v21, v9)
         b9:
           return v4"
    );
    let (graph, vm) = (&mut parse(&text).unwrap(), &TestVm::default());
    super::run(graph, &Shared::new(vm));
    crate::verify::verify(graph).unwrap();
    let printed = print(graph, vm);
    let lines = printed.lines().filter(|line| line.contains("vector")).filter_map(|line| line.split_once(" ["));
    expected.assert_eq(&lines.map(|(_, steps)| format!("[{steps}\n")).collect::<String>());
}

#[test]
fn arrays_that_may_be_one_are_compared_first() {
    let text = "
        b0(v0: i32:0..999, v1: ref!, v2: ref!):
          jump -> b1(0, 0)
        b1(v3: i32, v4: i32) x100:
          branch.lt v3, v0 -> b2, b3
        b2 x99:
          v5: i32 = load_element.int v1, v3
          v6: i32 = xor v5, 7
          v7: i32 = add v3, 1
          store_element.int v2, v7, v6
          v8: i32 = add v4, v6
          jump -> b1(v7, v8)
        b3:
          return v4";
    check(
        super::run,
        text,
        expect![[r#"
            b0(v0: i32:0..999, v1: ref!, v2: ref!):
              v22: i32:0..999 = and v0, -8
              v27: i32:0..999 = select.eq v1, v2, 0, v22
              v29: i32:0..999 = select.eq v1, v2, 0, v27
              branch.eq v29, 0 -> b1(0, 0) 10%, b4 90%
            b4 x0.9:
              v33: i64:0..999 = convert.numeric v29
              v34: i64:0..3996 = shl v33, 2
              v35: i64:16..4012 = add v34, 16L
              v36: i32 = vector v29, v1, v35, 0, 7 [int.broadcast.0, int.load.0, int.broadcast.1, int.binary.xor.1.2, total.op.add.kind.int.term.3.neutral.0]
              v37: i64:0..999 = convert.numeric v29
              v38: i64:0..3996 = shl v37, 2
              v39: i64:16..4012 = add v38, 16L
              v40: i64:0..999 = convert.numeric v29
              v41: i64:0..3996 = shl v40, 2
              v42: i64:20..4016 = add v41, 20L
              vector v29, v1, v39, v2, v42, 7 [int.load.0, int.broadcast.0, int.binary.xor.0.1, int.store.stream.1.value.2]
              jump -> b1(v29, v36)
            b1(v3: i32, v4: i32) x4.5:
              branch.lt v3, v0 -> b2 78%, b3 22%
            b2 x3.5:
              v5: i32 = load_element.int v1, v3
              v6: i32 = xor v5, 7
              v7: i32 = add v3, 1
              store_element.int v2, v7, v6
              v8: i32 = add v4, v6
              jump -> b1(v7, v8)
            b3:
              return v4
        "#]],
    );
}

#[test]
fn a_simple_loop_that_seems_short_has_a_kernel_for_long_runs() {
    let text = "
        b0(v0: i32:0..999, v1: ref!):
          jump -> b1(0)
        b1(v2: i32) x5:
          branch.lt v2, v0 -> b2, b3
        b2 x4:
          store_element.byte v1, v2, 7
          v3: i32 = add v2, 1
          jump -> b1(v3)
        b3:
          return";
    check(
        super::run,
        text,
        expect![[r#"
        b0(v0: i32:0..999, v1: ref!):
          branch.lt v0, 64 -> b1(0) 100%, b4 0%
        b4 x0.001:
          v19: i32:0..999 = and v0, -32
          branch.eq v19, 0 -> b1(0) 10%, b5 90%
        b5 x0.001:
          v22: i64:0..999 = convert.numeric v19
          v23: i64:16..1015 = add v22, 16L
          vector v19, v1, v23, 7 [byte.broadcast.0, byte.store.stream.0.value.0]
          jump -> b1(v19)
        b1(v2: i32) x5:
          branch.lt v2, v0 -> b2, b3
        b2 x4:
          store_element.byte v1, v2, 7
          v3: i32 = add v2, 1
          jump -> b1(v3)
        b3:
          return
    "#]],
    );
}

#[test]
fn an_element_that_depends_on_the_one_before_is_left_alone() {
    let text = "
        b0(v0: i32, v1: ref!):
          jump -> b1(0)
        b1(v2: i32) x100:
          branch.lt v2, v0 -> b2, b3
        b2 x99:
          v3: i32 = load_element.int v1, v2
          v4: i32 = add v2, 1
          store_element.int v1, v4, v3
          jump -> b1(v4)
        b3:
          return";
    check(
        super::run,
        text,
        expect![[r#"
        b0(v0: i32, v1: ref!):
          jump -> b1(0)
        b1(v2: i32) x100:
          branch.lt v2, v0 -> b2, b3
        b2 x99:
          v3: i32 = load_element.int v1, v2
          v4: i32 = add v2, 1
          store_element.int v1, v4, v3
          jump -> b1(v4)
        b3:
          return
    "#]],
    );
}

#[test]
fn ints_are_widened_for_a_long_sum() {
    let body = "
          v5: i32 = load_element.int v1, v3
          v6: i64 = convert.numeric v5
          v9: i64 = sub v4, v6";
    kernels(
        "i64",
        body,
        expect![[r#"
        [long.broadcast.0, int.load.0, long.convert.int.1, long.binary.sub.0.2, total.op.add.kind.long.term.3.neutral.0]
    "#]],
    );
}

#[test]
fn a_floating_point_sum_keeps_its_order() {
    let body = "
          v5: f64 = load_element.double v1, v3
          v9: f64 = add v4, v5";
    kernels("f64", body, expect![""]);
}

#[test]
fn a_floating_point_maximum_has_no_order() {
    let body = "
          v5: f64 = load_element.double v1, v3
          v9: f64 = max v4, v5";
    kernels(
        "f64",
        body,
        expect![[r#"
        [long.broadcast.0, double.load.0, total.op.max.kind.double.term.1.neutral.0]
    "#]],
    );
}

#[test]
fn a_total_that_enters_twice_is_left_alone() {
    let body = "
          v5: i32 = load_element.int v1, v3
          v6: i32 = add v4, v5
          v9: i32 = add v6, v4";
    kernels("i32", body, expect![""]);
}

#[test]
fn a_shift_to_the_right_takes_the_narrowest_lanes_that_hold_its_operand() {
    let body = "
          v5: i32 = load_element.byte v1, v3
          v6: i32:0..255 = and v5, 255
          v7: i32 = shr v6, 1
          store_element.byte v2, v3, v7
          v9: i32 = add v4, 1";
    kernels(
        "i32",
        body,
        expect![[r#"
        [byte.load.0, short.convert.byte.0, short.broadcast.0, short.binary.and.1.2, short.shift.unsigned_shr.3.1, byte.convert.short.4, byte.store.stream.1.value.5]
    "#]],
    );
}

#[test]
fn a_branch_becomes_a_mask() {
    let body = "
          v5: i32:-128..127 = load_element.byte v1, v3
          branch.eq v5, 10 -> b3, b4(v4)
        b3:
          v6: i32 = add v4, 1
          jump -> b4(v6)
        b4(v9: i32) x99:";
    kernels(
        "i32",
        body,
        expect![[r#"
        [int.broadcast.0, int.broadcast.1, byte.load.0, byte.broadcast.2, byte.compare.eq.2.3, int.convert.byte.4, int.select.5.1.0, total.op.add.kind.int.term.6.neutral.0]
    "#]],
    );
}

#[test]
fn a_store_under_a_branch_is_left_alone() {
    let body = "
          v5: i32 = load_element.int v1, v3
          branch.eq v5, 10 -> b3, b4
        b3:
          store_element.int v2, v3, 0
          jump -> b4
        b4 x99:
          v9: i32 = add v4, 1";
    kernels("i32", body, expect![""]);
}

#[test]
fn an_exit_is_searched_for_first() {
    let body = "
          v5: i32 = load_element.int v1, v3
          branch.lt v5, 0 -> b9, b3
        b3 x99:
          v9: i32 = xor v4, v5";
    kernels(
        "i32",
        body,
        expect![[r#"
        [int.load.0, int.broadcast.0, int.compare.lt.0.1, passed.2]
        [int.broadcast.0, int.load.0, total.op.xor.kind.int.term.1.neutral.0]
    "#]],
    );
}

#[test]
fn an_exit_that_may_vouch_for_an_array_is_left_alone() {
    let body = "
          branch.eq v1, v2 -> b9, b3
        b3 x99:
          v5: i32 = load_element.int v1, v3
          v9: i32 = xor v4, v5";
    kernels("i32", body, expect![""]);
}

#[test]
fn a_field_that_holds_the_total_is_no_obstacle() {
    let body = "
          v5: i32 = load_element.int v1, v3
          v9: i32 = add v4, v5
          store_field.int.8 v2, v9";
    kernels(
        "i32",
        body,
        expect![[r#"
        [int.broadcast.0, int.load.0, total.op.add.kind.int.term.1.neutral.0]
    "#]],
    );
}

#[test]
fn indices_may_go_down() {
    let body = "
          v5: i32 = sub v0, v3
          store_element.int v1, v5, v3
          v9: i32 = add v4, 1";
    kernels(
        "i32",
        body,
        expect![[r#"
        [descending, int.index, int.broadcast.0, int.binary.add.0.1, int.store.stream.0.value.2]
    "#]],
    );
}

#[test]
fn a_loop_with_fault_checks_probes_its_last_byte() {
    let text = "
        b0(v0: i32:0..999, v1: i64):
          jump -> b1(0, 0)
        b1(v3: i32, v4: i32) x100:
          branch.lt v3, v0 -> b2, b3
        b2 x99:
          v10: i64 = convert.numeric v3
          v11: i64 = add v1, v10
          v5: i32 = load_raw.byte null, v11
          v6: i32 = load_fault_flag v5
          v7: i32 = add v3, 1
          v8: i32 = add v4, v5
          jump -> b1(v7, v8)
        b3:
          return v4";
    check(
        super::run,
        text,
        expect![[r#"
        b0(v0: i32:0..999, v1: i64):
          v24: i32:0..999 = and v0, -8
          branch.eq v24, 0 -> b1(0, 0) 10%, b4 90%
        b4 x0.9:
          v26: i64:0..999 = convert.numeric v24
          v27: i64 = add v1, v26
          v29: i64 = add v27, -1L
          v30: i32 = load_raw.byte null, v29
          v31: i32 = load_fault_flag v30
          clear_fault_flag
          branch.not_eq v31, 0 -> b1(0, 0) 0%, b5 100%
        b5 x0.899:
          v34: i64:0..999 = convert.numeric v24
          v35: i64 = add v1, v34
          v36: i32 = vector v24, null, v35, 0 [int.broadcast.0, byte.load.0, int.convert.byte.1, total.op.add.kind.int.term.2.neutral.0]
          v37: i32 = load_fault_flag
          branch.not_eq v37, 0 -> b1(0, 0) 0%, b6 100%
        b6 x0.898:
          jump -> b1(v24, v36)
        b1(v3: i32, v4: i32) x4.5:
          branch.lt v3, v0 -> b2 78%, b3 22%
        b2 x3.5:
          v10: i64 = convert.numeric v3
          v11: i64 = add v1, v10
          v5: i32 = load_raw.byte null, v11
          v6: i32 = load_fault_flag v5
          v7: i32 = add v3, 1
          v8: i32 = add v4, v5
          jump -> b1(v7, v8)
        b3:
          return v4
    "#]],
    );
}
