//! Finds the twin of a node: an equal one that dominates it or, for a load, the store that wrote what it reads.
//!
//! A load's twin must see the same version of memory, so none is reused across a call, a fence, a lock, a volatile access
//! or an Unsafe store. Final fields are no exception.

use super::Walk;
use crate::ir::{Access, Binary, Constant, Kind, Location, Node, Op, Type, Value};
use crate::passes::memory::Version;
use crate::simplify::{self, as_binary_with};
use crate::vm::Elements;

/// What makes two nodes twins.
#[derive(PartialEq, Eq, Hash)]
pub struct Key {
    op: Op,
    ty: Type,
    args: [Value; 4],
    version: Version,
}

impl Key {
    fn new(op: Op, operands: &[Value], ty: Type, version: Version) -> Key {
        let mut args = [Value::DEAD; 4];
        args[..operands.len()].copy_from_slice(operands);
        if matches!(op, Op::Binary(op) if op.is_commutative()) {
            args[..2].sort_unstable();
        }
        Key { op, ty, args, version }
    }
}

impl Walk<'_> {
    /// Gives a value that is known to equal the instruction, or else adds the instruction to the block.
    pub(super) fn number(&mut self, inst: Value) -> Value {
        let Node { op, ty, ref args, .. } = self.graph[inst];
        let reads = op.effects().reads;
        if matches!(op, Op::New { .. } | Op::NewArray(_)) {
            self.births.insert(inst, self.history.next_key());
        } else if args.len() <= 4 && (op.is_numberable() || reads != Location::None) {
            let key = Key::new(op, args, ty, self.memory.version(reads));
            if let Some(known) = self.known_value(&key).filter(|&known| !self.loses_class(inst, known)) {
                return known;
            }
            self.twins.insert(key, (inst, self.facts.block()));
        }
        self.insts.push(inst);
        inst
    }

    /// Whether only a test of its array shows the class of an element that a load gives. A twin from above that test
    /// would hide that the uses of the element depend on it, and they might be moved above it too.
    fn loses_class(&self, load: Value, twin: Value) -> bool {
        let Node { op: Op::LoadElement(Kind::Ref), ref args, stamp, .. } = self.graph[load] else { return false };
        let (Some(class), None) = (stamp.reference().class, self.graph.as_constant(args[0])) else { return false };
        let declared = match self.graph[args[0]].stamp.reference().class.and_then(|it| self.vm.class_info(it).elements)
        {
            Some(Elements::Instances(element)) => Some(element),
            _ => None,
        };
        let mut known = declared.into_iter().chain(self.facts.stamp(self.graph, twin).reference().class);
        !known.any(|known| self.vm.is_subtype(known, class))
    }

    /// Looks for a twin. For a load it also looks at older versions, past stores to other objects and elements.
    fn known_value(&mut self, key: &Key) -> Option<Value> {
        const MOST_STORES_SKIPPED: usize = 8;
        let mut key = Key { ..*key };
        for _ in 0..=MOST_STORES_SKIPPED {
            if let Some(&(twin, _)) = self.twins.get(&key).filter(|twin| self.cfg.dominates(twin.1, self.facts.block()))
            {
                return Some(twin);
            }
            if !matches!(key.op, Op::LoadField(..) | Op::LoadElement(_)) || key.op.is_numberable() {
                break;
            }
            if self.births.get(&key.args[0]).is_some_and(|&birth| key.version < birth) {
                return Some(self.graph.constant(Constant::zero(key.ty)));
            }
            (_, key.version) = self.history[key.version].filter(|&(store, _)| self.misses(store, &key))?;
        }
        None
    }

    /// Whether a write to a load's location is certain to be to another object or element.
    fn misses(&self, store: Value, load: &Key) -> bool {
        let Node { op, args, .. } = &self.graph[store];
        let split = |index| match self.graph.as_integer(index) {
            Some(offset) => (None, offset),
            None => as_binary_with(self.graph, index, Binary::Add)
                .map_or((Some(index), 0), |(base, offset)| (Some(base), offset)),
        };
        let is_other_object = || args[0] != load.args[0] && simplify::are_distinct(self, args[0], load.args[0]);
        match op {
            Op::StoreField(..) => is_other_object(),
            Op::StoreElement(_) => {
                let (stored, loaded) = (split(args[1]), split(load.args[1]));
                stored.0 == loaded.0 && stored.1 != loaded.1 || is_other_object()
            }
            _ => false,
        }
    }

    /// Notes what an instruction with an effect writes. Says whether it is needed: a store of what is there already is not.
    pub(super) fn write(&mut self, inst: Value) -> bool {
        let Node { op, ref args, .. } = self.graph[inst];
        let location = op.effects().writes;
        let load = match (op, location) {
            (_, Location::None) => return true,
            (Op::StoreField(..), Location::Field(field)) => Op::LoadField(field, Access::empty()),
            (Op::StoreElement(kind), _) => Op::LoadElement(kind),
            _ => {
                self.memory.write(&mut self.history, location, Some(inst));
                return true;
            }
        };
        let (&stored, address) = args.split_last().expect("a store has a value");
        let mut key = Key::new(load, address, self.graph[stored].ty, self.memory.version(location));
        if !op.needs_state() && self.known_value(&key) == Some(stored) {
            return false;
        }
        self.memory.write(&mut self.history, location, Some(inst));
        key.version = self.memory.version(location);
        self.twins.insert(key, (stored, self.facts.block()));
        true
    }
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::passes::{check, value_numbering};

    #[test]
    fn loads_are_forwarded_past_other_fields_and_objects() {
        let text = "
            b0(v0: ref!, v1: i32):
              store_field.int.12 v0, v1
              store_field.int.16 v0, 7
              v2: ref = new<Point>.24
              store_field.int.12 v2, 9
              store_field.int.20 v2, 0
              v3: i32 = load_field.int.12 v0
              return v3";
        check(
            value_numbering::run,
            text,
            expect![[r#"
            b0(v0: ref!, v1: i32):
              store_field.int.12 v0, v1
              store_field.int.16 v0, 7
              v2: ref!=<Point> = new<Point>.24
              store_field.int.12 v2, 9
              return v1
        "#]],
        );
    }

    #[test]
    fn no_load_crosses_a_call_an_unsafe_store_or_a_possible_alias() {
        let text = "
            b0(v0: ref!, v1: ref!):
              v2: i32 = load_field.int.12 v0
              call<callee> v2
              v3: i32 = load_field.int.12 v0
              store_raw.int v1, 12L, v3
              v4: i32 = load_field.int.12 v0
              store_field.int.12 v1, v4
              v5: i32 = load_field.int.12 v0
              return v5";
        check(
            value_numbering::run,
            text,
            expect![[r#"
            b0(v0: ref!, v1: ref!):
              v2: i32 = load_field.int.12 v0
              call<callee> v2
              v3: i32 = load_field.int.12 v0
              store_raw.int v1, 12L, v3
              v4: i32 = load_field.int.12 v0
              store_field.int.12 v1, v4
              v5: i32 = load_field.int.12 v0
              return v5
        "#]],
        );
    }

    #[test]
    fn an_element_is_loaded_again_where_a_test_of_its_array_tells_more() {
        let text = "
            b0(v0: ref!<Object[]>):
              v1: ref<Object> = load_element.ref v0, 0
              v2: ref<Point> = load_element.ref v0, 0
              v3: ref<Point> = load_element.ref v0, 0
              poll @1 [v1, v2, v3]
              return";
        check(
            value_numbering::run,
            text,
            expect![[r#"
            b0(v0: ref!<Object[]>):
              v1: ref<Object> = load_element.ref v0, 0
              v2: ref<Point> = load_element.ref v0, 0
              poll @1 [v1, v2, v2]
              return
        "#]],
        );
    }

    #[test]
    fn a_loop_forgets_only_what_it_writes() {
        let text = "
            b0(v0: ref!):
              store_field.int.12 v0, 1
              store_field.int.16 v0, 2
              jump -> b1
            b1:
              v1: i32 = load_field.int.12 v0
              v2: i32 = load_field.int.16 v0
              v3: i32 = add v1, v2
              store_field.int.12 v0, v3
              jump -> b1";
        check(
            value_numbering::run,
            text,
            expect![[r#"
            b0(v0: ref!):
              store_field.int.12 v0, 1
              store_field.int.16 v0, 2
              jump -> b1
            b1:
              v1: i32 = load_field.int.12 v0
              v3: i32 = add v1, 2
              store_field.int.12 v0, v3
              jump -> b1
        "#]],
        );
    }
}
