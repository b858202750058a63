//! Drops the `FOLDED` test from stores to objects that have not escaped yet: no compilation can have seen those.

use super::{has_checked_store_to_allocation, remove_store_checks};
use crate::ir::Graph;
use crate::passes::Shared;

pub fn run(graph: &mut Graph, shared: &Shared) -> bool {
    if !has_checked_store_to_allocation(graph) {
        return false;
    }
    let (_, loops) = shared.cfg_and_loops(graph);
    // Only a back edge leads from an escape in a later block to the store. That path passes the allocation again, unless
    // the store's loop does not contain the allocation.
    remove_store_checks(graph, loops.order(), |scan, object, block| {
        scan.find_non_escaping(object)
            .is_some_and(|home| loops.innermost(block).is_none_or(|id| loops.contains(id, home)))
    })
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::passes::check;

    #[test]
    fn the_test_stays_once_the_object_may_have_escaped() {
        let text = "
            b0:
              v0: ref = new<Point>.16
              store_field.int.8.checked v0, 1
              jump -> b1
            b1:
              store_field.int.8.checked v0, 2
              call<callee> v0
              jump -> b1";
        check(
            super::run,
            text,
            expect![[r#"
            b0:
              v0: ref = new<Point>.16
              store_field.int.8 v0, 1
              jump -> b1
            b1:
              store_field.int.8.checked v0, 2
              call<callee> v0
              jump -> b1
        "#]],
        );
    }
}
