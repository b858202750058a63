//! Drops the `FOLDED` test on a new object that has escaped, as long as no safepoint has passed since.
//!
//! Invariant: the bit was clear until the escape, so these are stores that saw it clear with no safepoint in between, and
//! installation waits for them. No later pass may add a safepoint or move one.

use super::{has_checked_store_to_allocation, remove_store_checks};
use crate::analysis::EscapeScan;
use crate::ir::Graph;
use crate::passes::Shared;

pub fn run(graph: &mut Graph, shared: &Shared) -> bool {
    has_checked_store_to_allocation(graph)
        && remove_store_checks(graph, shared.cfg(graph).order(), EscapeScan::was_private_at_last_safepoint)
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::passes::check;

    #[test]
    fn the_test_returns_at_the_first_safepoint_after_the_escape() {
        let text = "
            b0(v0: ref!):
              v1: ref! = new<Circle>.16
              poll
              store_field.ref.8 v0, v1
              store_field.int.8.checked v1, 1
              poll
              store_field.int.12.checked v1, 2
              return";
        check(
            super::run,
            text,
            expect![[r#"
            b0(v0: ref!):
              v1: ref! = new<Circle>.16
              poll
              store_field.ref.8 v0, v1
              store_field.int.8 v1, 1
              poll
              store_field.int.12.checked v1, 2
              return
        "#]],
        );
    }

    #[test]
    fn a_comparison_or_a_lock_is_no_escape() {
        let text = "
            b0(v0: ref!):
              v1: ref! = new<Circle>.16
              guard.not_eq.unreached v0, v1
              monitor_enter v1
              store_field.int.8.checked v1, 1
              monitor_exit v1
              return v1";
        check(
            super::run,
            text,
            expect![[r#"
            b0(v0: ref!):
              v1: ref! = new<Circle>.16
              guard.not_eq.unreached v0, v1
              monitor_enter v1
              store_field.int.8 v1, 1
              monitor_exit v1
              return v1
        "#]],
        );
    }
}
