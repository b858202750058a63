//! Carries a field that a loop updates in a parameter, so that the loop need not load it. The stores stay.
//!
//! That makes a counter of an iterator's cursor or a buffer's position when their objects are not removed.

use cranelift_entity::SecondaryMap;

use super::Site;
use crate::ir::{Block, Location, Op, Value};
use crate::simplify::Context;

/// Replaces the twins of a load, which is safe in the preheader, unless the loop may write the field through another value.
/// It leaves aliases, and parameters that may be redundant.
pub fn carry(site: &mut Site, load: Value) -> bool {
    let template = site.graph[load].clone();
    let Op::LoadField(field, _) = template.op else { return false };
    let is_foreign_write = |inst: Value| {
        let (node, writes) = (&site.graph[inst], site.graph[inst].op.effects().writes);
        writes == Location::Any || writes == Location::Field(field) && node.args[0] != template.args[0]
    };
    if site.instructions().any(is_foreign_write) {
        return false;
    }
    let mut at_exit: SecondaryMap<Block, Option<Value>> = SecondaryMap::new();
    at_exit[site.entry.from] = Some(site.place(template.clone()));
    for &block in site.blocks() {
        at_exit[block] = match site.cfg.predecessors(block) {
            [edge] => at_exit[edge.from],
            _ => {
                let param = site.graph.add_param(block, template.ty);
                (site.graph[param].stamp, site.homes[param]) = (template.stamp, Some(block));
                Some(param)
            }
        };
        for position in 0..site.graph[block].insts.len() {
            let inst = site.graph[block].insts[position];
            let node = &site.graph[inst];
            if node.op.effects().writes == Location::Field(field) {
                at_exit[block] = Some(node.args[1]);
            } else if (node.op, &node.args) == (template.op, &template.args) {
                site.graph.replace(inst, at_exit[block].expect("a predecessor has been visited"));
            }
        }
    }
    for edges in site.blocks().iter().map(|&block| site.cfg.predecessors(block)).filter(|edges| edges.len() > 1) {
        edges.iter().for_each(|&edge| site.graph[edge].args.extend(at_exit[edge.from]));
    }
    true
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::passes::check;
    use crate::passes::loops::invariants;

    #[test]
    fn a_field_is_carried_unless_another_object_may_share_it() {
        let text = "
            b0(v0: ref!, v1: ref!):
              jump -> b1
            b1 x10:
              v2: i32 = load_field.int.8 v0
              v3: i32 = load_field.int.12 v0
              v4: i32 = add v2, v3
              store_field.int.8 v0, v4
              store_field.int.12 v1, v4
              jump -> b1";
        check(
            invariants::run,
            text,
            expect![[r#"
            b0(v0: ref!, v1: ref!):
              v9: i32 = load_field.int.8 v0
              jump -> b1(v9)
            b1(v10: i32) x10:
              v3: i32 = load_field.int.12 v0
              v4: i32 = add v10, v3
              store_field.int.8 v0, v4
              store_field.int.12 v1, v4
              jump -> b1(v4)
        "#]],
        );
    }
}
