//! The intrinsics of `Object`, `Class` and `Reference`.

use rjvm_classfile::bytecode::instructions;
use rjvm_classfile::{BasicType, Opcode};

use super::{Outcome, Site};
use crate::builder::parser::{Content, Path};
use crate::builder::program::{FieldInfo, MethodInfo};
use crate::builder::{Builder, Step, catch_path_end};
use crate::ir::{Access, Binary, ClassId, Cond, Constant, Kind, Leaf, Node, Op, RefStamp, Stamp, Type, Value};
use crate::simplify::{self, Condition};
use crate::vm::MARK;

impl Builder<'_> {
    /// The class that a non-null mirror stands for.
    pub(super) fn class_of_mirror(&mut self, mirror: Value) -> Value {
        match self.graph.as_object(mirror).and_then(|mirror| self.program.mirrored_class(mirror)) {
            Some(class) => self.graph.class(class),
            None => simplify::operand_of(&self.graph, mirror, Op::ClassMirror)
                .unwrap_or_else(|| self.load_vm_field(mirror, self.program.layout().mirror_class, Access::IMMUTABLE)),
        }
    }

    /// The identity hash of an object that has one already.
    pub(super) fn hash_code(&mut self, site: &mut Site) -> Step<Outcome> {
        let non_null = self.is_non_null(site.args[0]);
        self.filter(non_null, 0.99, &mut site.slow)?;
        let mark = self.append(Node::new(Op::LoadMark, site.args, Type::I32));
        let shift = self.program.layout().hash_shift;
        let hash = simplify::binary_with(self, Binary::UnsignedShr, mark, shift.into());
        let is_set = Condition::new(Cond::NE, hash, self.graph.int(0));
        self.filter(is_set, 0.98, &mut site.slow)?;
        Ok(Outcome::Value(hash))
    }

    pub(super) fn clone_object(&mut self, site: &mut Site) -> Step<Outcome> {
        let object = site.args[0];
        if let Some(elements) = self.elements(object) {
            if let Some(copy) = self.clone_constant_array(object)? {
                return Ok(Outcome::Value(copy));
            }
            let (class, length) = (self.load_class(object), self.array_length(object));
            let copy = self.copy_array(object, class, elements.kind(), length, length);
            let stamp = RefStamp { non_null: true, ..self.ref_stamp(object) };
            self.graph[copy].stamp = Stamp::Ref(if self.ref_stamp(copy).exact { self.ref_stamp(copy) } else { stamp });
            return Ok(Outcome::Value(copy));
        }
        let class = self.ref_stamp(object).exact_class();
        let Some((class, fields)) = class.and_then(|class| Some((class, self.program.cloneable_fields(class)?))) else {
            return self.allocate_by_leaf(Leaf::Clone, object, site);
        };
        let values: Vec<Value> = fields.iter().map(|&field| self.load_field(object, field)).collect();
        let copy = self.new_instance(class)?;
        fields.into_iter().zip(values).for_each(|(field, value)| self.store_field(copy, field, value));
        Ok(Outcome::Value(copy))
    }

    /// Leaves the allocation to the method whenever the leaf gives null, as it does at the end of each buffer.
    pub(super) fn allocate_by_leaf(&mut self, leaf: Leaf, argument: Value, site: &mut Site) -> Step<Outcome> {
        let object = self.append(Node::new(Op::Leaf(leaf), &[argument], Type::Ref));
        let succeeded = self.is_non_null(object);
        self.filter(succeeded, 0.99, &mut site.slow).map(|()| Outcome::Value(object))
    }

    pub(super) fn is_instance(&mut self, mirror: Value, object: Value, next: &mut Vec<Path>) -> Step {
        let mut failures = Vec::new();
        let non_null = self.is_non_null(object);
        let passed = self.filter(non_null, 0.9, &mut failures).and_then(|()| {
            let fits = Condition::new(Cond::SUBTYPE, self.load_class(object), self.class_of_mirror(mirror));
            self.filter(fits, 0.5, &mut failures)
        });
        self.yield_outcomes(passed, failures, next)
    }

    pub(super) fn is_assignable(&mut self, class: Value, of: Value) -> Step<Outcome> {
        let (mut paths, mut failures) = (Vec::new(), Vec::new());
        let passed = self.filter(Condition::new(Cond::SUBTYPE, class, of), 0.5, &mut failures);
        catch_path_end(self.yield_outcomes(passed, failures, &mut paths))?;
        self.rejoin(paths)?;
        Ok(Outcome::Value(self.path.slots.pop().expect("the outcome is on top")))
    }

    pub(super) fn cast(&mut self, site: &mut Site) -> Step<Value> {
        let (target, object) = (self.class_of_mirror(site.args[0]), site.args[1]);
        let class = self.graph.as_class(target);
        if class.is_some_and(|class| self.is_instance_unless_null(object, class)) {
            return Ok(object);
        }
        let mut paths = Vec::new();
        let non_null = self.is_non_null(object);
        let checked = self.filter(non_null, 0.9, &mut paths).and_then(|()| {
            let fits = Condition::new(Cond::SUBTYPE, self.load_class(object), target);
            self.require(fits, site)
        });
        paths.extend(catch_path_end(checked)?.map(|()| self.leave()));
        self.rejoin(paths)?;
        if let Some(class) = class {
            let exact = self.program.class_info(class).is_final;
            self.refine(object, Stamp::Ref(RefStamp { non_null: false, class: Some(class), exact }));
        }
        Ok(object)
    }

    /// The result of `valueOf`, once the static field that it reads holds its cache.
    pub(super) fn boxed(&mut self, value_of: &MethodInfo, value: Value) -> Option<Value> {
        let reads = instructions(value_of.code).filter(|instruction| instruction.opcode == Opcode::Getstatic);
        let fields = reads.filter_map(|read| self.program.field_at(value_of.id, read.bci));
        let cache = fields.map(|info| info.field).find(|field| field.kind == Kind::Ref)?;
        let cache = self.program.fold_field(self.program.mirror(cache.holder?), cache)?;
        matches!(cache, Constant::Object(cache) if self.program.fold_shared_boxes(cache)).then_some(())?;
        let (args, state) = ([value, self.graph.constant(cache)], self.state_before());
        Some(self.add(Node::new(Op::Box(value_of.holder), &args, Type::Ref).with_state(state)))
    }

    /// Skips the volatile read by which a constant member finds that it has let a constant caller in before.
    pub(super) fn is_access_checked(&mut self, member: Value, caller: Value) -> Outcome {
        let constants = self.graph.as_object(member).zip(self.graph.as_object(caller));
        let is_granted = constants.is_some_and(|(member, caller)| self.program.has_granted_access(member, caller));
        if is_granted { Outcome::Value(self.graph.int(1)) } else { Outcome::Declined }
    }

    pub(super) fn superclass(&mut self, mirror: Value) -> Step<Value> {
        let (class, null) = (self.class_of_mirror(mirror), self.graph.null());
        if let Some(class) = self.graph.as_class(class) {
            return Ok(self.program.superclass(class).map_or(null, |superclass| self.mirror(superclass)));
        }
        let (superclass, mut paths) = (self.emit(Op::Leaf(Leaf::Superclass), &[class], Type::I32), Vec::new());
        let exists = Condition::new(Cond::NE, superclass, self.graph.int(0));
        let found = catch_path_end(self.filter(exists, 0.9, &mut paths))?;
        paths.iter_mut().for_each(|path| path.slots.push(null));
        if found.is_some() {
            let mirror = self.emit(Op::ClassMirror, &[superclass], Type::Ref);
            paths.push(self.leave_with(Some(mirror)));
        }
        self.rejoin(paths)?;
        Ok(self.path.slots.pop().expect("the result is on top"))
    }

    /// Loads the referent only for a comparison, which must not keep it alive. So the load is not [`Access::WEAK`].
    pub(super) fn load_referent(&mut self, reference: Value) -> Value {
        self.load_vm_field(reference, self.program.referent(), Access::ORDERED)
    }

    /// The object on which a constructor's handle runs its constructor next.
    pub(super) fn allocate_for_constructor(&mut self, handle: Value) -> Step<Outcome> {
        let class = self.graph.as_object(handle).and_then(|handle| self.program.constructed_class(handle));
        let class = class.filter(|&class| self.can_allocate(class));
        class.map_or(Ok(Outcome::Declined), |class| self.new_instance(class).map(Outcome::Value))
    }

    /// An object whose constructor will not run, and which is therefore not registered for finalization.
    pub(super) fn allocate_larva(&mut self, mirror: Value, site: &mut Site) -> Step<Outcome> {
        let class = self.graph.as_object(mirror).and_then(|mirror| self.program.mirrored_class(mirror));
        let is_plain = |&class: &_| self.can_allocate(class) && !self.program.class_info(class).is_special;
        let Some(class) = class.filter(is_plain) else {
            return self.allocate_by_leaf(Leaf::AllocateLarva, mirror, site);
        };
        let (larva, mark) = (self.new_instance(class)?, self.larval_mark());
        let (is_final, is_ordered, is_volatile) = (false, false, false);
        let info = FieldInfo {
            field: MARK,
            ty: BasicType::Int,
            class: None,
            is_final,
            is_stable: false,
            is_ordered,
            is_weak: false,
            is_volatile,
        };
        self.store_field(larva, info, mark);
        Ok(Outcome::Value(larva))
    }

    /// Whether an object was made larval here, and nothing else can have promoted it.
    pub(super) fn is_new_larva(&mut self, object: Value) -> bool {
        self.path.non_escaping.load(object, MARK.offset) == Content::Known(self.larval_mark())
    }

    fn larval_mark(&mut self) -> Value {
        self.graph.int(1 << self.program.layout().larval_shift)
    }

    fn can_allocate(&self, class: ClassId) -> bool {
        self.program.is_initialized(class) && self.program.is_instantiable(class)
    }
}
