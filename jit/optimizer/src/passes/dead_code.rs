//! Removes the instructions and parameters on which no effect, branch or frame state depends.

use cranelift_entity::SecondaryMap;

use super::edit::retain_params;
use crate::analysis::Cfg;
use crate::ir::{Block, Graph, StateId, Value};
use crate::passes::Shared;

pub fn run(graph: &mut Graph, shared: &Shared) -> bool {
    let cfg = shared.cfg(graph);
    let live = live_values(graph, &cfg);
    for &block in cfg.order() {
        graph[block].insts.retain(|&inst| live[inst]);
        if block != graph.entry {
            retain_params(graph, &cfg, block, |_, param| live[param]);
        }
    }
    true
}

struct Marker<'a> {
    graph: &'a Graph,
    live: SecondaryMap<Value, bool>,
    live_states: SecondaryMap<StateId, bool>,
    pending: Vec<Value>,
}

impl Marker<'_> {
    fn value(&mut self, value: Value) {
        if !std::mem::replace(&mut self.live[value], true) {
            self.pending.push(value);
        }
    }

    fn state(&mut self, mut next: Option<StateId>) {
        while let Some(state) = next.filter(|&state| !std::mem::replace(&mut self.live_states[state], true)) {
            self.graph[state].values().for_each(|value| self.value(value));
            next = self.graph[state].caller;
        }
    }
}

fn live_values(graph: &Graph, cfg: &Cfg) -> SecondaryMap<Value, bool> {
    let (live, live_states) = Default::default();
    let mut marker = Marker { graph, live, live_states, pending: Vec::with_capacity(graph.nodes.len()) };
    marker.live.resize(graph.nodes.len());
    marker.live_states.resize(graph.states.len());
    let mut params: SecondaryMap<Value, Option<(Block, u32)>> = SecondaryMap::with_capacity(graph.nodes.len());
    for &block in cfg.order() {
        let data = &graph[block];
        (0..).zip(&data.params).for_each(|(position, &param)| params[param] = Some((block, position)));
        data.insts.iter().filter(|&&inst| graph[inst].op.effects().required).for_each(|&inst| marker.value(inst));
        marker.state(data.loop_state);
    }
    while let Some(value) = marker.pending.pop() {
        graph[value].args.iter().for_each(|&arg| marker.value(arg));
        marker.state(graph[value].state);
        if let Some((block, position)) = params[value] {
            cfg.predecessors(block).iter().for_each(|&edge| marker.value(graph[edge].args[position as usize]));
        }
    }
    marker.live
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::passes::check;

    #[test]
    fn a_counter_that_only_feeds_itself_goes() {
        let text = "
            b0(v0: i32):
              jump -> b1(0, 0)
            b1(v1: i32, v2: i32):
              v3: i32 = add v1, 1
              v4: i32 = add v2, 2
              v5: ref = new<Point>.16
              poll @3 [v4]
              jump -> b1(v3, v4)";
        check(
            super::run,
            text,
            expect![[r#"
            b0(v0: i32):
              jump -> b1(0)
            b1(v2: i32):
              v4: i32 = add v2, 2
              poll @3 [v4]
              jump -> b1(v4)
        "#]],
        );
    }
}
