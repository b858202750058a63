//! The intrinsics that make and copy arrays.

use rjvm_classfile::BasicType;

use super::{Outcome, Site};
use crate::builder::{Builder, Step, catch_path_end};
use crate::ir::{Access, Binary, Cond, Conversion, Kind, Leaf, Node, Op, Type, Value};
use crate::simplify::{self, Condition};
use crate::vm::{ARRAY_BASE, Elements};

impl Builder<'_> {
    /// A new array of `length` elements, of which the first `count` are those of `source`.
    pub(super) fn copy_array(&mut self, source: Value, class: Value, kind: Kind, length: Value, count: Value) -> Value {
        let (copy, zero) = (self.allocate_array(class, kind, length), self.graph.int(0));
        self.append(Node::new(Op::ArrayCopy(kind), &[source, zero, copy, zero, count], Type::Void));
        copy
    }

    pub(super) fn copy_of(&mut self, site: &mut Site) -> Step<Value> {
        let &[source, length, mirror] = site.args else { unreachable!("copyOf takes three arguments") };
        self.require_non_null(source, site)?;
        self.require_non_null(mirror, site)?;
        self.require_non_negative(length, site)?;
        let class = self.class_of_mirror(mirror);
        let objects = self.graph.class(self.program.basic_array(BasicType::Reference));
        let source_class = self.load_class(source);
        if class != source_class {
            self.require(Condition::new(Cond::SUBTYPE, class, objects), site)?;
            self.filter(Condition::new(Cond::SUBTYPE, source_class, class), 0.9, &mut site.slow)?;
        }
        let available = self.array_length(source);
        let count = self.binary(Binary::Min, available, length);
        Ok(self.copy_array(source, class, Kind::Ref, length, count))
    }

    pub(super) fn new_array_reflectively(&mut self, site: &mut Site) -> Step<Outcome> {
        let (mirror, length) = (site.args[0], site.args[1]);
        self.require_non_null(mirror, site)?;
        self.require_non_negative(length, site)?;
        let element = self.class_of_mirror(mirror);
        if let Some(element) = self.graph.as_class(element) {
            let Some(class) = self.program.array_of(element) else { return Ok(Outcome::Declined) };
            let kind = self.program.class_info(class).elements.expect("an array class has elements").kind();
            let class = self.graph.class(class);
            return Ok(Outcome::Value(self.allocate_array(class, kind, length)));
        }
        let class = self.load_changing_meta(element, self.program.layout().array_class);
        let exists = Condition::new(Cond::NE, class, self.graph.int(0));
        self.filter(exists, 0.99, &mut site.slow)?;
        let objects = self.graph.class(self.program.basic_array(BasicType::Reference));
        self.filter(Condition::new(Cond::SUBTYPE, class, objects), 0.95, &mut site.slow)?;
        Ok(Outcome::Value(self.allocate_array(class, Kind::Ref, length)))
    }

    pub(super) fn array_copy(&mut self, site: &mut Site) -> Step<Outcome> {
        let &[source, from, target, to, length] = site.args else { unreachable!("arraycopy takes five arguments") };
        let Some(elements) = self.elements(source).or_else(|| self.elements(target)) else {
            return self.call_leaf(Leaf::ArrayCopy, site);
        };
        self.require_non_null(source, site)?;
        self.require_non_null(target, site)?;
        let (source_class, target_class) = (self.load_class(source), self.load_class(target));
        let mut mixed = Vec::new();
        let same_kind = match elements {
            Elements::Primitive(_) => self.require(Condition::new(Cond::EQ, source_class, target_class), site),
            Elements::Instances(_) if self.elements(target).is_some_and(|target| target.kind() == Kind::Ref) => {
                self.filter(Condition::new(Cond::SUBTYPE, source_class, target_class), 0.95, &mut mixed)
            }
            Elements::Instances(_) => {
                self.filter(Condition::new(Cond::EQ, source_class, target_class), 0.9, &mut mixed)
            }
        };
        let copied = same_kind.and_then(|()| {
            self.require_non_negative(length, site)?;
            for (array, start) in [(source, from), (target, to)] {
                self.require_non_negative(start, site)?;
                let available = self.array_length(array);
                let room = self.binary(Binary::Sub, available, start);
                self.require(Condition::new(Cond::GE, room, length), site)?;
            }
            self.append(Node::new(Op::ArrayCopy(elements.kind()), site.args, Type::Void));
            Ok(())
        });
        let mut paths = Vec::from_iter(catch_path_end(copied)?.map(|()| self.leave()));
        if self.join(mixed) {
            paths.extend(catch_path_end(self.call_leaf(Leaf::ArrayCopy, site))?.map(|_| self.leave()));
        }
        self.rejoin(paths).map(|()| Outcome::Void)
    }

    pub(super) fn bytes_of_chars(&mut self, site: &mut Site) -> Step<Value> {
        let &[chars, from, length] = site.args else { unreachable!("toBytes takes three arguments") };
        let is_allowed = Condition::new(Cond::BELOW, length, self.graph.int(i32::MAX / 2 - 1));
        self.require(is_allowed, site)?;
        let class = self.graph.class(self.program.basic_array(BasicType::Byte));
        let size = simplify::binary_with(self, Binary::Shl, length, 1);
        let (bytes, zero) = (self.allocate_array(class, Kind::Byte, size), self.graph.int(0));
        self.call_leaf_with(Leaf::PutChars, &[chars, from, bytes, zero, length], site).map(|_| bytes)
    }

    /// Reads or writes a `char` of a string's bytes, at an index that the caller has checked.
    pub(super) fn access_char(&mut self, args: &[Value]) -> Outcome {
        if args.len() == 2 && args.iter().all(|&arg| self.graph.as_constant(arg).is_some()) {
            return Outcome::Declined;
        }
        let index = self.convert(Conversion::Numeric, args[1], Type::I64);
        let scaled = simplify::binary_with(self, Binary::Shl, index, 1);
        let offset = simplify::binary_with(self, Binary::Add, scaled, ARRAY_BASE.into());
        let Some(&value) = args.get(2) else {
            let load = Node::new(Op::LoadRaw(Kind::Char, Access::IN_BYTES), &[args[0], offset], Type::I32);
            return Outcome::Value(self.append(load.with_stamp(Kind::Char.stamp())));
        };
        let value = self.narrow(value, BasicType::Char);
        self.append(Node::new(Op::StoreRaw(Kind::Char, Access::IN_BYTES), &[args[0], offset, value], Type::Void));
        Outcome::Void
    }
}
