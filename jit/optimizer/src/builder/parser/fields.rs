//! Fields, instances and class initialization.
//!
//! Invariant: a store to a final field is checked, unless its object is new and has not escaped.

use super::non_escaping::Content;
use crate::builder::decisions::Subject;
use crate::builder::program::FieldInfo;
use crate::builder::{Builder, Step};
use crate::ir::{
    Access, Binary, ClassId, Cond, Constant, Conversion, Entry, Fence, Field, FoldedLoad, Node, Op, Reason, RefStamp,
    Stamp, Type, Value,
};
use crate::simplify::Condition;

impl Builder<'_> {
    /// The object of a field instruction, whose other operand is popped.
    fn field_base(&mut self, info: FieldInfo, is_static: bool) -> Step<Value> {
        if is_static {
            let holder = info.field.holder.expect("a Java field has a holder");
            self.ensure_initialized(holder)?;
            return Ok(self.mirror(holder));
        }
        let object = self.pop();
        self.null_check(object)?;
        Ok(object)
    }

    pub fn mirror(&mut self, class: ClassId) -> Value {
        self.graph.constant(Constant::Object(self.program.mirror(class)))
    }

    pub(super) fn get_field(&mut self, is_static: bool) -> Step<Value> {
        let (method, bci) = self.site();
        let info = self.resolved(self.program.field_at(method, bci))?;
        let object = self.field_base(info, is_static)?;
        let value = self.load_field(object, info);
        let (is_load, constant) = (matches!(self.graph[value].op, Op::LoadField(..)), self.graph.as_object(object));
        if info.is_final && (is_load || constant.is_some()) {
            self.record_decision(|_| Subject::Field { field: info.field, object: constant, is_folded: !is_load });
        }
        let Some(constant) = constant else { return Ok(value) };
        let value = self.speculate_field(constant, value)?;
        self.record_constant_load((object, info.field.offset), value, false);
        Ok(value)
    }

    pub(super) fn put_field(&mut self, is_static: bool) -> Step {
        let (method, bci) = self.site();
        let info = self.resolved(self.program.field_at(method, bci))?;
        let value = self.pop();
        let object = self.field_base(info, is_static)?;
        let value = self.narrow(value, info.ty);
        self.store_field(object, info, value);
        Ok(())
    }

    /// What a new object holds at an offset, if that is known.
    pub fn load_non_escaping(&mut self, object: Value, offset: u32, ty: Type) -> Option<Value> {
        match self.path.non_escaping.load(object, offset) {
            Content::Zero => Some(self.graph.constant(Constant::zero(ty))),
            Content::Known(value) => Some(self.known(value)),
            Content::Unknown => None,
        }
    }

    pub fn load_field(&mut self, object: Value, info: FieldInfo) -> Value {
        let field = info.field;
        if let Some(value) = self.load_non_escaping(object, field.offset, field.kind.ty()).filter(|_| !info.is_weak) {
            return value;
        }
        if let Some(object) = self.graph.as_object(object)
            && let Some(value) = self.program.fold_field(object, field)
        {
            self.record_origin(Some(FoldedLoad { object, field, value }));
            return self.graph.constant(value);
        }
        if info.is_weak {
            self.path.non_escaping.mark_escaped(object);
        }
        let mut access = Access::empty();
        access.set(Access::ORDERED, info.is_ordered);
        access.set(Access::WEAK, info.is_weak);
        let load = Node::new(Op::LoadField(field, access), &[object], field.kind.ty());
        self.add(load.with_stamp(self.stamp_of_type(info.ty, info.class)))
    }

    /// Loads a field that the VM has added or knows by its offset.
    pub fn load_vm_field(&mut self, object: Value, field: Field, access: Access) -> Value {
        self.path.non_escaping.mark_escaped(object);
        self.emit(Op::LoadField(field, access), &[object], field.kind.ty())
    }

    /// Stores a narrowed value, as the last thing that the current instruction does.
    pub fn store_field(&mut self, object: Value, info: FieldInfo, value: Value) {
        let is_shared = !self.path.non_escaping.contains(object);
        let mut access = Access::empty();
        access.set(Access::CHECKED, info.is_final && is_shared && self.program.checks_stores(true));
        access.set(Access::ORDERED, info.is_ordered && is_shared);
        self.path.non_escaping.store(object, info.field.offset, info.is_final, value);
        self.append_store(Node::new(Op::StoreField(info.field, access), &[object, value], Type::Void));
        if info.is_volatile && is_shared {
            self.fence(Fence::Full);
        }
    }

    /// Adds a store or an atomic update, with the state that it needs if it is checked.
    pub fn append_store(&mut self, mut store: Node) -> Value {
        store.state = store.op.needs_state().then(|| self.state_after());
        self.append(store)
    }

    pub fn fence(&mut self, fence: Fence) {
        self.append(Node::new(Op::Fence(fence), &[], Type::Void));
    }

    pub fn new_instance(&mut self, class: ClassId) -> Step<Value> {
        let stamp = Stamp::Ref(RefStamp::exactly(class));
        let Some(size) = self.program.instance_size(class) else {
            // The entry registers the object for finalization, so a deoptimized frame must not make another.
            let state = self.state_after();
            let call = Node::new(Op::Runtime(Entry::NewInstance), &[self.graph.class(class)], Type::Ref);
            return self.append_call(call.with_stamp(stamp).with_state(state));
        };
        let state = self.state_before();
        let object =
            self.append(Node::new(Op::New { class, size }, &[], Type::Ref).with_stamp(stamp).with_state(state));
        if !self.program.class_info(class).is_special {
            self.path.non_escaping.allocate(object);
        }
        Ok(object)
    }

    /// Continues where this thread may use a class.
    pub(super) fn ensure_initialized(&mut self, class: ClassId) -> Step {
        if self.program.is_initialized(class) {
            return Ok(());
        }
        // The code is slow and folds no statics, so it is deoptimized as soon as the initializer has ended.
        let layout = self.program.layout();
        let class_value = self.graph.class(class);
        let state = self.load_changing_meta(class_value, layout.class_state);
        let initialized = self.graph.int(layout.initialized);
        self.guard(Condition::new(Cond::NE, state, initialized), Reason::Unresolved)?;
        // A thread in a static method of the class has passed this check already.
        let mut methods = self.scopes.iter().map(|scope| scope.body.info);
        let has_passed = methods.any(|info| info.holder == class && info.flags.is_static());
        if !has_passed {
            let call = Node::new(Op::Runtime(Entry::InitializeClass), &[class_value], Type::Void);
            let state = self.state_before();
            self.append_call(call.with_state(state))?;
        }
        Ok(())
    }

    /// Loads a field of a class's metadata that can change.
    pub fn load_changing_meta(&mut self, class: Value, field: Field) -> Value {
        let address = self.convert(Conversion::ZeroExtend, class, Type::I64);
        let offset = self.graph.long(field.offset.into());
        let args = [self.graph.null(), self.binary(Binary::Add, address, offset)];
        self.append(Node::new(Op::LoadRaw(field.kind, Access::empty()), &args, field.kind.ty()))
    }
}
