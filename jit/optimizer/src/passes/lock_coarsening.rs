//! Keeps a lock that is released and taken again at once, as by two calls of synchronized methods in a row.
//!
//! Nothing in between has a frame state, so neither the interpreter nor another thread can find the lock held too long.

use super::Shared;
use crate::ir::{Graph, Op};

pub fn run(graph: &mut Graph, shared: &Shared) -> bool {
    let mut changed = false;
    for &block in shared.cfg(graph).order() {
        let (mut released, mut needless) = (None, Vec::new());
        for &inst in &graph[block].insts {
            let node = &graph[inst];
            match (node.op, released) {
                (Op::MonitorExit, _) => released = Some(inst),
                (Op::MonitorEnter, Some(exit)) if graph[exit].args == node.args => {
                    needless.extend([exit, inst]);
                    released = None;
                }
                _ if node.state.is_some() => released = None,
                _ => {}
            }
        }
        if !needless.is_empty() {
            graph[block].insts.retain(|inst| !needless.contains(inst));
            changed = true;
        }
    }
    changed
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::passes::check;

    #[test]
    fn a_lock_is_kept_unless_code_may_deoptimize_or_lock_another_in_between() {
        let text = "
            b0(v0: ref!, v1: ref!):
              monitor_enter v0
              monitor_exit v0
              store_field.int.8 v0, 1
              monitor_enter v0
              monitor_exit v0
              guard.not_eq.unreached v0, v1
              monitor_enter v0
              monitor_exit v0
              monitor_enter v1
              monitor_exit v1
              return";
        check(
            super::run,
            text,
            expect![[r#"
            b0(v0: ref!, v1: ref!):
              monitor_enter v0
              store_field.int.8 v0, 1
              monitor_exit v0
              guard.not_eq.unreached v0, v1
              monitor_enter v0
              monitor_exit v0
              monitor_enter v1
              monitor_exit v1
              return
        "#]],
        );
    }
}
