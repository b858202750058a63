//! Replaces objects that do not escape by the values of their fields, and drops their locks.
//!
//! An allocation's node becomes the object's identity in frame states, and each state that names it describes it.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::objects::{ObjectId, Objects, Shape, accessed_field};
use super::result::EscapeResult;
use crate::analysis::{Cfg, Site};
use crate::ir::{Block, Constant, Field, Graph, Node, Op, StateId, Type, Value, VirtualField, VirtualObject};
use crate::passes::Shared;
use crate::passes::edit::retain_params;
use crate::vm::Vm;

pub fn run(graph: &mut Graph, shared: &Shared) -> bool {
    let vm = shared.vm;
    let cfg = &shared.cfg(graph);
    let objects = &Objects::find(graph, vm, cfg);
    let escape_result = &EscapeResult::new(graph, vm, cfg, objects);
    let removed = || objects.all.iter().filter(|&(id, _)| !escape_result.kept.contains(id));
    if removed().next().is_none() {
        return false;
    }
    let (fields, named, current, exits, merged) = Default::default();
    let mut replacer = Replacer { graph, vm, cfg, objects, escape_result, fields, named, current, exits, merged };
    for (id, object) in removed() {
        let fields = replacer.fields.entry(object.shape).or_default();
        fields.extend(object.stored_fields());
        if let Node { op: Op::Box(class), ref args, .. } = replacer.graph[object.value] {
            fields.push(Field::of_box(class, replacer.graph[args[0]].ty));
        }
        fields.sort_unstable_by_key(|field| field.offset);
        fields.dedup_by_key(|field| field.offset);
        for (site, _) in &object.uses {
            match site.site {
                Site::State(inst) => replacer.named.entry(Point::Instruction(inst)).or_default().push(id),
                Site::LoopState => replacer.named.entry(Point::Header(site.block)).or_default().push(id),
                Site::Operand(..) | Site::Edge(..) => {}
            }
        }
    }
    cfg.order().iter().for_each(|&block| replacer.block(block));
    replacer.pass_fields();
    removed().for_each(|(_, object)| graph[object.value] = Node::new(Op::Virtual, &[], Type::Ref));
    cfg.order().iter().for_each(|&block| retain_params(graph, cfg, block, |graph, param| graph[param].op == Op::Param));
    graph.resolve_aliases();
    true
}

#[derive(Clone, Default)]
struct Contents {
    /// In the order of the fields of the object's shape.
    values: SmallVec<Value, 6>,
    locks: u32,
}

/// What has a frame state.
#[derive(PartialEq, Eq, Hash)]
enum Point {
    Instruction(Value),
    Header(Block),
}

/// A new parameter for a field.
struct Merged {
    block: Block,
    object: ObjectId,
    field: usize,
}

struct Replacer<'a> {
    graph: &'a mut Graph,
    vm: &'a dyn Vm,
    cfg: &'a Cfg,
    objects: &'a Objects,
    escape_result: &'a EscapeResult,
    /// The fields that are stored to in any removed object of a shape. The others are always zero.
    fields: FxHashMap<Shape, Vec<Field>>,
    /// The removed objects that each state names directly.
    named: FxHashMap<Point, SmallVec<ObjectId, 4>>,
    current: SecondaryMap<ObjectId, Contents>,
    /// The contents of the mutable objects at the end of each block.
    exits: SecondaryMap<Block, Vec<(ObjectId, Contents)>>,
    merged: Vec<Merged>,
}

impl Replacer<'_> {
    fn removed(&self, value: Value) -> Option<ObjectId> {
        self.objects.ids[value].filter(|&id| !self.escape_result.kept.contains(id))
    }

    fn fields_of(&self, id: ObjectId) -> &[Field] {
        &self.fields[&self.objects.all[id].shape]
    }

    fn at_exit(&self, block: Block, id: ObjectId) -> &Contents {
        self.exits[block].iter().find(|entry| entry.0 == id).map_or(&self.current[id], |entry| &entry.1)
    }

    fn block(&mut self, block: Block) {
        let escape_result = self.escape_result;
        let is_tracked = |id: &ObjectId| escape_result.mutable.contains(*id) && !escape_result.kept.contains(*id);
        let mut present: Vec<ObjectId> = escape_result.live[block].iter().copied().filter(is_tracked).collect();
        present.iter().for_each(|&id| self.merge(block, id));
        let mut insts = std::mem::take(&mut self.graph[block].insts);
        for value in [&self.graph[block].params[..], &insts].concat() {
            if let Some(id) = self.removed(value) {
                self.create(block, id);
                present.push(id);
            }
        }
        self.graph[block].loop_state = self.describe(Point::Header(block), self.graph[block].loop_state);
        insts.retain(|&inst| self.instruction(inst));
        self.graph[block].insts = insts;
        self.exits[block] = present.into_iter().filter(is_tracked).map(|id| (id, self.current[id].clone())).collect();
    }

    fn add_param(&mut self, block: Block, object: ObjectId, field: usize) -> Value {
        let kind = self.fields_of(object)[field].kind;
        let param = self.graph.add_param(block, kind.ty());
        self.graph[param].stamp = kind.stamp();
        self.merged.push(Merged { block, object, field });
        param
    }

    fn create(&mut self, block: Block, id: ObjectId) {
        let Node { op, args, .. } = self.graph[self.objects.all[id].value].clone();
        let values = (0..self.fields_of(id).len()).map(|field| {
            let zero = Constant::zero(self.fields_of(id)[field].kind.ty());
            match op {
                Op::Param => self.add_param(block, id, field),
                Op::Box(_) => args[0],
                _ => self.graph.constant(zero),
            }
        });
        self.current[id] = Contents { values: values.collect(), locks: 0 };
    }

    /// Locks are balanced, so all edges agree on them. A loop gets a parameter for each field; most prove redundant.
    fn merge(&mut self, block: Block, id: ObjectId) {
        let edges = self.cfg.predecessors(block);
        let mut contents = self.at_exit(edges[0].from, id).clone();
        for (field, value) in contents.values.iter_mut().enumerate() {
            if self.cfg.is_loop_header(block)
                || edges[1..].iter().any(|edge| self.at_exit(edge.from, id).values[field] != *value)
            {
                *value = self.add_param(block, id, field);
            }
        }
        self.current[id] = contents;
    }

    fn pass_fields(&mut self) {
        for &Merged { block, object, field } in &self.merged {
            let position = self.graph[block].params.iter().position(|&param| param == self.objects.all[object].value);
            for &edge in self.cfg.predecessors(block) {
                let source =
                    position.and_then(|position| self.removed(self.graph[edge].args[position])).unwrap_or(object);
                let value = self.at_exit(edge.from, source).values[field];
                self.graph[edge].args.push(value);
            }
        }
    }

    /// Applies an instruction to the contents. Says whether it stays.
    fn instruction(&mut self, inst: Value) -> bool {
        let node = &self.graph[inst];
        if self.removed(inst).is_some() {
            return false;
        }
        if matches!(node.op, Op::Guard(..) | Op::Branch(_) | Op::Select(_)) {
            if node.args[..2].iter().any(|&arg| self.removed(arg).is_some()) {
                let differ = node.args[0] != node.args[1];
                let constants = [0, differ.into()].map(|n| self.graph.int(n));
                self.graph[inst].args[..2].copy_from_slice(&constants);
            }
        } else if let Some(id) = node.args.first().and_then(|&base| self.removed(base)) {
            self.access(inst, id);
            return false;
        }
        self.graph[inst].state = self.describe(Point::Instruction(inst), self.graph[inst].state);
        true
    }

    fn access(&mut self, inst: Value, id: ObjectId) {
        let shape = self.objects.all[id].shape;
        let field = accessed_field(self.graph, self.vm, shape, inst);
        let slot = field.and_then(|field| self.fields_of(id).iter().position(|known| known.offset == field.offset));
        let (node, contents) = (&self.graph[inst], &mut self.current[id]);
        let result = match (node.op, slot) {
            (Op::StoreField(..) | Op::StoreElement(_), Some(slot)) => {
                return contents.values[slot] = node.args[node.args.len() - 1];
            }
            (Op::MonitorEnter, _) => return contents.locks += 1,
            (Op::MonitorExit, _) => return contents.locks -= 1,
            (Op::KeepAlive, _) => return,
            (Op::LoadClass, _) => self.graph.class(shape.class),
            (Op::ArrayLength, _) => self.graph.int(shape.array.map_or(0, |(_, length)| length.cast_signed())),
            (_, Some(slot)) => contents.values[slot],
            (_, None) => self.graph.constant(Constant::zero(node.ty)),
        };
        self.graph.replace(inst, result);
    }

    /// A state that also describes the removed objects that it reaches.
    fn describe(&mut self, point: Point, state: Option<StateId>) -> Option<StateId> {
        let Some(mut pending) = self.named.remove(&point) else { return state };
        let mut frame = self.graph[state?].clone();
        let mut described = EntitySet::new();
        while let Some(id) = pending.pop() {
            if described.insert(id) {
                let (object, Contents { values, locks }) = (&self.objects.all[id], &self.current[id]);
                pending.extend(values.iter().filter_map(|&value| self.removed(value)));
                let fields =
                    self.fields_of(id).iter().zip(values).map(|(&field, &value)| VirtualField { field, value });
                let fields = fields
                    .filter(|it| self.graph.as_constant(it.value) != Some(Constant::zero(it.field.kind.ty())))
                    .collect();
                let (class, length) = (object.shape.class, object.shape.array.map(|(_, length)| length));
                frame.objects.push(VirtualObject {
                    id: object.value,
                    class,
                    length,
                    fields,
                    locks: *locks,
                    cache: object.shape.cache,
                });
            }
        }
        Some(self.graph.states.push(frame))
    }
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::passes::check;

    #[test]
    fn states_describe_fields_locks_and_cycles() {
        let text = "
            b0(v0: i32):
              v1: ref = new<Point>.24
              v2: ref = new<Point>.24
              store_field.ref.12 v1, v2
              store_field.ref.12 v2, v1
              monitor_enter v1
              store_field.int.8 v1, v0
              guard.lt.unreached v0, 5 @9 [v1]
              monitor_exit v1
              v3: i32 = load_field.int.8 v1
              return v3";
        check(
            super::run,
            text,
            expect![[r#"
            b0(v0: i32):
              guard.lt.unreached v0, 5 @9 [v1] {v1 <Point> locks 1, int.8 v0, ref.12 v2} {v2 <Point>, ref.12 v1}
              return v0
        "#]],
        );
    }

    #[test]
    fn an_object_that_a_loop_carries_becomes_a_parameter() {
        let text = "
            b0:
              v0: ref = new_array.int <int[]>, 2
              jump -> b1(v0)
            b1(v1: ref):
              v2: i32 = load_element.int v1, 1
              v3: i32 = add v2, 1
              v4: ref = new_array.int <int[]>, 2
              store_element.int v4, 1, v3
              poll @2 [v4]
              jump -> b1(v4)";
        check(
            super::run,
            text,
            expect![[r#"
            b0:
              jump -> b1(0)
            b1(v13: i32):
              v3: i32 = add v13, 1
              poll @2 [v4] {v4 <int[]> length 2, int.20 v3}
              jump -> b1(v3)
        "#]],
        );
    }

    #[test]
    fn stores_on_two_paths_merge() {
        let text = "
            b0(v0: i32):
              v1: ref = new<Point>.16
              branch.lt v0, 0 -> b1, b2
            b1:
              store_field.int.8 v1, v0
              jump -> b2
            b2:
              v2: i32 = load_field.int.8 v1
              return v2";
        check(
            super::run,
            text,
            expect![[r#"
            b0(v0: i32):
              branch.lt v0, 0 -> b1, b2(0)
            b1:
              jump -> b2(v0)
            b2(v8: i32):
              return v8
        "#]],
        );
    }

    #[test]
    fn an_object_with_two_names_stays() {
        let text = "
            b0(v0: i32):
              v1: ref = new<Point>.16
              v2: ref = new<Point>.16
              branch.lt v0, 0 -> b1(v1), b1(v2)
            b1(v3: ref):
              store_field.int.8 v3, 7
              v4: i32 = load_field.int.8 v1
              return v4";
        check(
            super::run,
            text,
            expect![[r#"
            b0(v0: i32):
              v1: ref = new<Point>.16
              v2: ref = new<Point>.16
              branch.lt v0, 0 -> b1(v1), b1(v2)
            b1(v3: ref):
              store_field.int.8 v3, 7
              v4: i32 = load_field.int.8 v1
              return v4
        "#]],
        );
    }
}
