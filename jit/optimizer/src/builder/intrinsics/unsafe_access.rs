//! Unsafe's loads, stores and atomic updates. Where the field that one names is known, it is that field's access.
//!
//! Invariant: a write is checked unless its base is an array, or null, or all its bytes lie in a field that is neither final
//! nor stable.

use rjvm_classfile::{BasicType, descriptor};

use super::{Outcome, Site};
use crate::builder::kind_of;
use crate::builder::program::{FieldInfo, MethodInfo, Traits};
use crate::builder::required_names::{FIELD_VAR_HANDLES, PUBLIC_UNSAFE, UNSAFE};
use crate::builder::{Builder, Step, catch_path_end};
use crate::ir::{
    Access, Atomic, Binary, Cond, ConstId, Constant, Conversion, Fence, Field, Kind, Leaf, Node, Op, Type, Value,
};
use crate::simplify::{self, Condition};
use crate::vm::{ARRAY_BASE, Elements};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Operation {
    Get,
    Put,
    Update(Atomic),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Order {
    Plain,
    /// Opaque, acquire or release: on x86-64 the order of the instructions is enough.
    Ordered,
    Volatile,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
struct Accessor {
    operation: Operation,
    ty: BasicType,
    order: Order,
}

/// The prefixes of the accessors' names, each with the number of arguments that follow the base and the offset.
const OPERATIONS: [(&str, Operation, usize); 6] = [
    ("compareAndSet", Operation::Update(Atomic::CompareAndSet), 2),
    ("compareAndExchange", Operation::Update(Atomic::CompareAndExchange), 2),
    ("getAndSet", Operation::Update(Atomic::Exchange), 1),
    ("getAndAdd", Operation::Update(Atomic::Add), 1),
    ("get", Operation::Get, 0),
    ("put", Operation::Put, 1),
];

/// The suffixes of the accessors' names.
const ORDERS: [(&str, Order); 6] = [
    ("", Order::Plain),
    ("Unaligned", Order::Plain),
    ("Opaque", Order::Ordered),
    ("Acquire", Order::Ordered),
    ("Release", Order::Ordered),
    ("Volatile", Order::Volatile),
];

const TYPES: [(&str, BasicType); 9] = [
    ("Boolean", BasicType::Boolean),
    ("Byte", BasicType::Byte),
    ("Char", BasicType::Char),
    ("Short", BasicType::Short),
    ("Int", BasicType::Int),
    ("Long", BasicType::Long),
    ("Float", BasicType::Float),
    ("Double", BasicType::Double),
    ("Reference", BasicType::Reference),
];

/// Returns each name that denotes an accessor of `jdk.internal.misc.Unsafe`, which has an intrinsic but no row.
pub fn list_unsafe_accessors() -> impl Iterator<Item = String> {
    OPERATIONS.into_iter().flat_map(|(prefix, _, count)| {
        let names =
            TYPES.into_iter().flat_map(move |(ty, _)| ORDERS.map(|(suffix, _)| format!("{prefix}{ty}{suffix}")));
        names.filter(move |name| Accessor::parse(name.as_bytes(), count).is_some())
    })
}

impl Accessor {
    /// Reads a name such as `getIntVolatile`, of a method that takes `count` arguments after its base and offset.
    fn parse(name: &[u8], count: usize) -> Option<Accessor> {
        let (operation, rest) = OPERATIONS
            .iter()
            .filter(|row| row.2 == count)
            .find_map(|&(prefix, operation, _)| Some((operation, name.strip_prefix(prefix.as_bytes())?)))?;
        let (ty, suffix) = TYPES.iter().find_map(|&(word, ty)| Some((ty, rest.strip_prefix(word.as_bytes())?)))?;
        let &(_, order) = ORDERS.iter().find(|(word, _)| word.as_bytes() == suffix)?;
        let is_word = matches!(ty, BasicType::Int | BasicType::Long | BasicType::Reference);
        (is_word || !matches!(operation, Operation::Update(_))).then_some(Accessor { operation, ty, order })
    }

    /// Whether the values and the result in `method_descriptor` have the types that the accessor's name implies.
    fn matches_descriptor(self, method_descriptor: &[u8]) -> bool {
        let result_type = match self.operation {
            Operation::Put => BasicType::Void,
            Operation::Update(Atomic::CompareAndSet) => BasicType::Boolean,
            _ => self.ty,
        };
        descriptor::result_type(method_descriptor) == result_type
            && descriptor::parameter_types(method_descriptor).skip(2).all(|ty| ty == self.ty)
    }
}

impl Builder<'_> {
    pub(super) fn unsafe_access(&mut self, callee: &MethodInfo, site: &mut Site) -> Step<Outcome> {
        let args = site.args;
        let is_accessor = UNSAFE.contains(callee.holder_name) && callee.descriptor.starts_with(b"(Ljava/lang/Object;J");
        let count = || descriptor::parameters(callee.descriptor).count() - 2;
        let Some(accessor) = is_accessor
            .then(|| Accessor::parse(callee.name, count()))
            .flatten()
            .filter(|it| it.matches_descriptor(callee.descriptor))
        else {
            return Ok(Outcome::Declined);
        };
        let (base, offset, kind) = (args[1], args[2], kind_of(accessor.ty));
        let field = self.field_behind(base, offset).filter(|field| field.field.kind == kind);
        let mut access = Access::empty();
        access.set(Access::ORDERED, accessor.order != Order::Plain);
        let is_native = self.graph.as_constant(base) == Some(Constant::Null);
        let is_in_bytes = self.ref_stamp(base).class == Some(self.program.basic_array(BasicType::Byte));
        access.set(Access::IN_BYTES, is_native || is_in_bytes);
        let has_no_fields = self.elements(base).is_some() || is_native;
        let returns_reference = kind == Kind::Ref && accessor.operation == Operation::Get;
        if returns_reference && field.map_or(!has_no_fields, |field| field.is_stable) && !self.is_called_by_jdk() {
            self.require_non_null(base, site)?;
            let is_readable = self.test_word_mask(base, offset, self.program.layout().readable_words);
            let is_readable = simplify::binary_with(self, Binary::And, is_readable, 1);
            let is_readable = Condition::new(Cond::NE, is_readable, self.graph.int(0));
            self.filter(is_readable, 0.99, &mut site.slow)?;
        }
        if accessor.operation == Operation::Get {
            let value = self.unsafe_get(accessor.ty, base, offset, field, access);
            self.check_for_fault(&[base], value, site)?;
            return match self.element_behind(base, offset, kind).filter(|_| kind == Kind::Ref) {
                Some((array, index)) => self.speculate_element(array, index, value).map(Outcome::Value),
                None => Ok(Outcome::Value(value)),
            };
        }

        let may_hit_final = field.map_or(!has_no_fields, |field| field.is_final);
        let is_stable = field.is_some_and(|field| field.is_stable);
        access.set(Access::CHECKED, (may_hit_final || is_stable) && self.program.checks_stores(false));
        let by_handle = self.may_be_for_handle(accessor);
        if may_hit_final && self.program.watches_final_writes(by_handle) && !self.is_exempt_larva(base, by_handle) {
            if !by_handle {
                return Ok(Outcome::Declined);
            }
            self.filter_unreported(base, offset, site)?;
        }
        if let Operation::Update(atomic) = accessor.operation {
            let result = if atomic == Atomic::CompareAndSet { BasicType::Boolean } else { accessor.ty };
            let update = Node::new(Op::Atomic(atomic, kind, access), &args[1..], kind_of(result).ty());
            let value = self.append_store(update.with_stamp(self.stamp_of_type(result, None)));
            self.check_for_fault(&[base], value, site)?;
            return Ok(Outcome::Value(value));
        }
        let value = self.narrow(args[3], accessor.ty);
        // The runtime takes a checked store to a field for a `putfield`.
        match field.filter(|field| !field.is_final && !is_stable || self.path.non_escaping.contains(base)) {
            Some(field) => {
                let (is_ordered, is_volatile) = (accessor.order != Order::Plain, accessor.order == Order::Volatile);
                self.store_field(base, FieldInfo { is_ordered, is_volatile, ..field }, value);
            }
            None => {
                let store =
                    self.append_store(Node::new(Op::StoreRaw(kind, access), &[base, offset, value], Type::Void));
                if kind != Kind::Ref {
                    self.check_for_fault(&[base], store, site)?;
                }
                if accessor.order == Order::Volatile {
                    self.fence(Fence::Full);
                }
            }
        }
        Ok(Outcome::Void)
    }

    /// Whether the JDK asked for this access for itself, or for a handle, whose creation has exposed the field.
    fn is_called_by_jdk(&self) -> bool {
        let caller = self.scopes.iter().rev().map(|scope| &scope.body.info).find(|it| !UNSAFE.contains(it.holder_name));
        caller.is_some_and(|it| it.traits.contains(Traits::PRIVILEGED) && !PUBLIC_UNSAFE.contains(it.holder_name))
    }

    fn is_exempt_larva(&mut self, base: Value, by_handle: bool) -> bool {
        (!by_handle || self.program.layout().exempts_larvae) && self.is_new_larva(base)
    }

    /// A value whose lowest bit is that of the word at `offset`, in the `mask` of the class of `base`.
    fn test_word_mask(&mut self, base: Value, offset: Value, mask: Field) -> Value {
        let class = self.load_class(base);
        let mask = self.emit(Op::LoadMeta(mask), &[class], Type::I64);
        let offset = self.convert(Conversion::Numeric, offset, Type::I32);
        let word = simplify::binary_with(self, Binary::UnsignedShr, offset, 2);
        let shifted = self.binary(Binary::UnsignedShr, mask, word);
        self.convert(Conversion::Numeric, shifted, Type::I32)
    }

    /// Falls back to the method, which throws, if `access` has faulted on a truncated file. A null base means off-heap.
    fn check_for_fault(&mut self, bases: &[Value], access: Value, site: &mut Site) -> Step {
        let result_type = self.graph[access].ty;
        let may_be_off_heap = result_type != Type::Ref && bases.iter().any(|&base| !self.ref_stamp(base).non_null);
        if !may_be_off_heap || !self.program.needs_fault_checks() {
            return Ok(());
        }
        let result = (result_type != Type::Void).then_some(access);
        let flag = self.append(Node::new(Op::LoadFaultFlag, result.as_slice(), Type::I32));
        let has_succeeded = Condition::new(Cond::EQ, flag, self.graph.int(0));
        self.require(has_succeeded, site)
    }

    /// Like [`Builder::check_for_fault`], for the `call` of a leaf with `args`.
    pub(super) fn check_leaf_for_fault(&mut self, leaf: Leaf, args: &[Value], call: Value, site: &mut Site) -> Step {
        let bases = match leaf {
            Leaf::SetMemory => [args[1]; 2],
            Leaf::CopyMemory => [args[1], args[3]],
            Leaf::Mismatch => [args[0], args[2]],
            Leaf::Crc32Direct | Leaf::Crc32cDirect | Leaf::Adler32Direct => [self.graph.constant(Constant::Null); 2],
            _ => return Ok(()),
        };
        self.check_for_fault(&bases, call, site)
    }

    /// Whether a handle may have asked for this write. Unsafe builds some of a var handle's modes from others, in Java
    /// code whose caller is unknown if it is not inlined.
    fn may_be_for_handle(&self, accessor: Accessor) -> bool {
        let writer = self.scopes.iter().rev().map(|scope| &scope.body.info).find(|it| !UNSAFE.contains(it.holder_name));
        let is_mode = accessor.order != Order::Plain || accessor.operation != Operation::Put;
        writer
            .map_or(is_mode, |it| it.traits.contains(Traits::REFLECTIVE) || FIELD_VAR_HANDLES.contains(it.holder_name))
    }

    /// Leaves a handle's store to the runtime if it may be one to report: to a final field of an adult object, from a
    /// write site that is not already reported.
    fn filter_unreported(&mut self, base: Value, offset: Value, site: &mut Site) -> Step {
        self.require_non_null(base, site)?;
        let layout = self.program.layout();
        let mut either = self.test_word_mask(base, offset, layout.mutable_words);
        if layout.exempts_larvae {
            let mark = self.append(Node::new(Op::LoadMark, &[base], Type::I32));
            let is_larval = simplify::binary_with(self, Binary::UnsignedShr, mark, layout.larval_shift.into());
            either = self.binary(Binary::Or, either, is_larval);
        }
        let offset = self.convert(Conversion::Numeric, offset, Type::I32);
        let either = simplify::binary_with(self, Binary::And, either, 1);
        let is_quiet = Condition::new(Cond::NE, either, self.graph.int(0));
        let mut watched = Vec::new();
        let mut paths =
            Vec::from_iter(catch_path_end(self.filter(is_quiet, 0.9, &mut watched))?.map(|()| self.leave()));
        if self.join(watched) {
            let answer = self.append(Node::new(Op::Leaf(Leaf::IsAlreadyReported), &[base, offset], Type::I32));
            let is_already_reported = Condition::new(Cond::NE, answer, self.graph.int(0));
            paths.extend(catch_path_end(self.filter(is_already_reported, 0.9, &mut site.slow))?.map(|()| self.leave()));
        }
        self.rejoin(paths)
    }

    /// The field at an offset of an object that is known not to be null.
    fn field_behind(&self, base: Value, offset: Value) -> Option<FieldInfo> {
        let stamp = Some(self.ref_stamp(base)).filter(|stamp| stamp.non_null)?;
        self.program.field_at_offset(stamp.class?, self.graph.as_object(base), self.graph.as_integer(offset)?)
    }

    fn unsafe_get(
        &mut self,
        ty: BasicType,
        base: Value,
        offset: Value,
        field: Option<FieldInfo>,
        access: Access,
    ) -> Value {
        let kind = kind_of(ty);
        let value = match field {
            Some(field) => {
                let is_volatile = access.contains(Access::ORDERED) && !field.is_weak;
                // Unsafe can store what the declared type forbids.
                let (ty, class) = (if ty == BasicType::Boolean { BasicType::Byte } else { ty }, None);
                self.load_field(
                    base,
                    FieldInfo { ty, class, is_ordered: is_volatile || field.is_weak, is_volatile, ..field },
                )
            }
            None => match self
                .element_behind(base, offset, kind)
                .and_then(|(it, index)| self.program.fold_element(it, index))
            {
                Some(constant) => self.graph.constant(constant),
                None => {
                    let load = Node::new(Op::LoadRaw(kind, access), &[base, offset], kind.ty());
                    self.append(load.with_stamp(kind.stamp()))
                }
            },
        };
        if ty != BasicType::Boolean {
            return value;
        }
        let is_set = Condition::new(Cond::NE, value, self.graph.int(0));
        self.truth(is_set)
    }

    /// The constant array and the index that an address names.
    fn element_behind(&self, base: Value, offset: Value, kind: Kind) -> Option<(ConstId, i32)> {
        let array = self.graph.as_object(base).filter(|_| self.elements(base).map(Elements::kind) == Some(kind))?;
        let bytes = self.graph.as_integer(offset)?.checked_sub(ARRAY_BASE.into())?;
        let index = i32::try_from(bytes >> kind.log2_size()).ok()?;
        let is_element =
            bytes.trailing_zeros() >= kind.log2_size() && (0..self.program.array_length(array)).contains(&index);
        is_element.then_some((array, index))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_say_what_an_accessor_does() {
        let parse =
            |name: &str, count| Accessor::parse(name.as_bytes(), count).map(|it| (it.operation, it.ty, it.order));
        assert_eq!(parse("getReferenceAcquire", 0), Some((Operation::Get, BasicType::Reference, Order::Ordered)));
        assert_eq!(parse("putByteVolatile", 1), Some((Operation::Put, BasicType::Byte, Order::Volatile)));
        assert_eq!(parse("getAndAddLong", 1), Some((Operation::Update(Atomic::Add), BasicType::Long, Order::Plain)));
        // Those that Java code builds from others: with a byte order, on a part of a word, or bitwise.
        for (name, count) in [("getLongUnaligned", 1), ("compareAndSetByte", 2), ("getAndBitwiseOrInt", 1)] {
            assert_eq!(parse(name, count), None);
        }
    }
}
