//! Expands the boxes that escape analysis has left into a look-up in their cache and an allocation.
//!
//! Invariant: a new box is `FOLDED` from the start, because loads of its value were replaced even where it has escaped.

use crate::ir::{Access, BOX_BIAS, Binary, Block, Cond, Edge, Field, Graph, Kind, Node, Op, Type};
use crate::passes::Shared;
use crate::passes::edit::{Appender, split_after};
use crate::simplify;
use crate::vm::{FOLDED, MARK};

/// The size of an `Integer` and of a `Long`.
const SIZE: u32 = 16;

pub fn run(graph: &mut Graph, shared: &Shared) -> bool {
    let known = graph.blocks.len();
    for &block in shared.cfg(graph).order() {
        while let Some(position) = graph[block].insts.iter().rposition(|&inst| matches!(graph[inst].op, Op::Box(_))) {
            let boxed = split(graph, block, position);
            expand(&mut Appender { graph, vm: shared.vm, block }, boxed);
        }
    }
    graph.blocks.len() > known
}

/// Ends a block with a jump to a new one, whose parameter takes the place of an instruction. Gives that instruction.
fn split(graph: &mut Graph, block: Block, position: usize) -> Node {
    let rest = split_after(graph, block, position);
    let result = graph[block].insts.remove(position);
    graph[rest].params.push(result);
    graph.jump(block, rest, &[]);
    let param = Node::new(Op::Param, &[], Type::Ref).with_stamp(graph[result].stamp);
    std::mem::replace(&mut graph[result], param)
}

fn expand(cx: &mut Appender, boxed: Node) {
    let (Op::Box(class), &[value, cache]) = (boxed.op, &boxed.args[..]) else { unreachable!("it is a box") };
    let ty = cx.graph[value].ty;
    let length = cx.vm.array_length(cx.graph.as_object(cache).expect("the cache is a constant"));
    let (index, length) =
        (simplify::binary_with(cx, Binary::Add, value, BOX_BIAS), simplify::integer(cx, ty, length.into()));
    let narrow_index = if ty == Type::I32 { index } else { simplify::cast(cx, index, Type::I32) };

    let (graph, block) = (&mut *cx.graph, cx.block);
    let (branch, rest) = (graph.terminator(block), graph[block].successors[0].target);
    let [cached, allocated] = [0; 2].map(|_| graph.add_block(graph[block].frequency / 2.0));
    graph[branch] = Node::new(Op::Branch(Cond::BELOW), &[index, length], Type::Void);
    graph[block].successors = [cached, allocated].map(|target| Edge::new(target, &[], 0.5)).into();

    let load = Node::new(Op::LoadElement(Kind::Ref), &[cache, narrow_index], Type::Ref);
    let element = graph.append(cached, load.with_stamp(boxed.stamp));
    graph.jump(cached, rest, &[element]);

    let object = graph.append(allocated, Node { op: Op::New { class, size: SIZE }, args: Default::default(), ..boxed });
    for (field, value) in [(MARK, graph.int(FOLDED.cast_signed())), (Field::of_box(class, ty), value)] {
        graph.append(allocated, Node::new(Op::StoreField(field, Access::empty()), &[object, value], Type::Void));
    }
    graph.jump(allocated, rest, &[object]);
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::passes::check;

    #[test]
    fn a_box_is_cached_or_new() {
        let text = "
            b0(v0: i32):
              v1: ref! = box<Point> v0, #0 @3 [v0]
              return v1";
        check(
            super::run,
            text,
            expect![[r#"
            b0(v0: i32):
              v6: i32 = add v0, 128
              branch.below v6, 4 -> b2, b3
            b2 x0.5:
              v8: ref! = load_element.ref #0, v6
              jump -> b1(v8)
            b3 x0.5:
              v10: ref! = new<Point>.16 @3 [v0]
              store_field.int.4 v10, 4
              store_field.int<Point>.8 v10, v0
              jump -> b1(v10)
            b1(v1: ref!):
              return v1
        "#]],
        );
    }

    #[test]
    fn a_boxed_sum_needs_no_objects() {
        let text = "
            b0:
              v0: ref! = box<Point> 0, #0
              jump -> b1(v0)
            b1(v1: ref):
              v2: i32 = load_field.int<Point>.8 v1
              v3: i32 = add v2, 1
              v4: ref! = box<Point> v3, #0
              poll @2 [v4]
              jump -> b1(v4)";
        check(
            crate::passes::escape::scalar_replacement::run,
            text,
            expect![[r#"
            b0:
              jump -> b1(0)
            b1(v11: i32):
              v3: i32 = add v11, 1
              poll @2 [v4] {v4 <Point> cache 0, int<Point>.8 v3}
              jump -> b1(v3)
        "#]],
        );
    }
}
