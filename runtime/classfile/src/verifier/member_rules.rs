//! The rules for the instructions that name a field or a method (JVMS 4.10.1.8, 4.10.1.9).

use smallvec::SmallVec;

use super::frame::BAD_OPERAND;
use super::types::Type;
use super::{Strategy, Verdict, Verifier, ensure, reject};
use crate::bytecode::{self, InvokeKind, Op, Opcode};
use crate::pool::Member;
use crate::{Constant, descriptor};

impl<'a> Verifier<'_, 'a> {
    pub(super) fn access_field(&mut self, opcode: Opcode, index: u16) -> Verdict {
        let Some(Constant::Field { .. }) = self.class.pool.get(index) else { return self.wrong_constant(index) };
        let field = self.get_member(index);
        let has_receiver = matches!(opcode, Opcode::Getfield | Opcode::Putfield);
        ensure!(
            !has_receiver || self.types.strategy == Strategy::Inference || !field.class.starts_with(b"["),
            "Expecting reference to class in class {} at constant pool index {index}",
            descriptor::external_name(self.class.name())
        );
        let value = self.types.of_descriptor(field.descriptor);
        let writes = matches!(opcode, Opcode::Putstatic | Opcode::Putfield);
        if writes {
            self.pop(value)?;
        }
        if has_receiver {
            let holder = self.types.of_class(field.class);
            let mut object = self.pop_any()?;
            // A constructor may set its class's own fields before it calls `super()`.
            if writes && object == Type::UninitializedThis && holder == self.types.this && self.declares(field) {
                object = holder;
            }
            self.expect(object, holder, if writes { "Bad type on operand stack in putfield" } else { BAD_OPERAND })?;
            ensure!(self.may_access(field, object)?, "Bad access to protected data in {opcode}");
        }
        if writes { Ok(()) } else { self.push(value) }
    }

    fn declares(&self, field: Member) -> bool {
        let pool = &self.class.pool;
        self.class
            .fields
            .iter()
            .any(|own| (pool.utf8(own.name), pool.utf8(own.descriptor)) == (field.name, field.descriptor))
    }

    /// A protected member that is inherited from another package may be used only on instances of this class.
    fn may_access(&mut self, member: Member, object: Type) -> Verdict<bool> {
        let this = self.types.this;
        if object == this || object == Type::Null || !self.types.hierarchy.is_inherited_protected(member)? {
            return Ok(true);
        }
        // Every class would pass for an interface, but `Object` is known not to implement it.
        Ok(object != Type::OBJECT && self.types.is_assignable(object, this)?)
    }

    pub(super) fn invoke(&mut self, kind: InvokeKind, index: u16) -> Verdict {
        use InvokeKind::*;
        match (kind, self.class.pool.get(index)) {
            (Virtual | Special | Static, Some(Constant::Method { .. }))
            | (Dynamic, Some(Constant::InvokeDynamic { .. }))
            | (Interface, Some(Constant::InterfaceMethod { .. })) => {}
            (Special | Static, Some(Constant::InterfaceMethod { .. })) if self.class.version.major >= 52 => {}
            _ => return self.wrong_constant(index),
        }
        let method = self.get_member(index);
        self.check_extra_operands(kind, method)?;
        let initializes = kind == Special && method.name == b"<init>";
        ensure!(initializes || !method.name.starts_with(b"<"), "Illegal call to internal method");

        let mut parameters = descriptor::parameters(method.descriptor);
        let wanted: SmallVec<Type, 8> = parameters.by_ref().map(|each| self.types.of_descriptor(each)).collect();
        wanted.iter().rev().try_for_each(|&parameter| self.pop(parameter).map(drop))?;
        match kind {
            Static | Dynamic => {}
            Special if initializes => self.initialize(method)?,
            Special => self.call_special(method)?,
            Virtual | Interface => {
                let holder = self.types.of_class(method.class);
                let receiver = self.pop(holder)?;
                // Arrays have a public `clone`.
                let exempt = kind == Interface || method.name == b"clone" && self.types.is_array(receiver, None);
                ensure!(exempt || self.may_access(method, receiver)?, "Bad access to protected data in invokevirtual");
            }
        }
        match parameters.result() {
            b"V" => Ok(()),
            result => {
                let result = self.types.of_descriptor(result);
                self.push(result)
            }
        }
    }

    /// Checks the last two bytes of `invokeinterface` and `invokedynamic`.
    fn check_extra_operands(&self, kind: InvokeKind, method: Member) -> Verdict {
        match (kind, &self.code.bytecode[self.bci as usize..]) {
            (InvokeKind::Interface, &[_, _, _, count, zero, ..]) => {
                let slots = 1 + descriptor::parameter_slots(method.descriptor);
                ensure!(usize::from(count) == slots, "Inconsistent args count operand in invokeinterface");
                ensure!(zero == 0, "Fourth operand byte of invokeinterface must be zero");
            }
            (InvokeKind::Dynamic, &[_, _, _, third, fourth, ..]) => {
                ensure!((third, fourth) == (0, 0), "Third and fourth operand bytes of invokedynamic must be zero");
            }
            _ => {}
        }
        let slots = usize::from(kind.has_receiver()) + descriptor::parameter_slots(method.descriptor);
        ensure!(slots <= 255, "Signature {} has too many arguments", crate::mutf8::to_str(method.descriptor));
        Ok(())
    }

    fn call_special(&mut self, method: Member<'a>) -> Verdict {
        let (class, this) = (self.class, self.types.this);
        // Inference allows no superinterface, not even a direct one.
        let interfaces = class.interfaces().filter(|_| self.types.strategy == Strategy::Checking);
        let mut direct = [class.this_class, class.super_class].into_iter().chain(interfaces);
        if !direct.any(|index| self.get_class_name(index) == Some(method.class)) {
            let holder = self.types.of_class(method.class);
            let inherits = self.types.is_assignable(this, holder)?;
            ensure!(inherits, "Bad invokespecial instruction: current class isn't assignable to reference class.");
            // Any class is assignable to any interface. The entry's tag does not prove that `holder` is a class.
            ensure!(
                !self.types.hierarchy.is_interface(method.class)?,
                "Bad invokespecial instruction: interface method to invoke is not in a direct superinterface."
            );
        }
        self.pop(this).map(drop)
    }

    fn initialize(&mut self, constructor: Member<'a>) -> Verdict {
        let holder = self.types.of_class(constructor.class);
        let object = self.pop_any()?;
        let initialized = match object {
            Type::UninitializedThis => {
                let legal = holder == self.types.this || Some(constructor.class) == self.class.super_name();
                ensure!(legal, "Bad <init> method call");
                self.frame.this_uninitialized = false;
                self.types.this
            }
            Type::Uninitialized(bci) => {
                let Op::New(class) = bytecode::decode(&self.code.bytecode, bci.into()).op else {
                    return reject("Expecting new instruction");
                };
                ensure!(self.class_at(class)? == holder, "Call to wrong <init> method");
                ensure!(self.may_access(constructor, holder)?, "Bad access to protected <init> method");
                holder
            }
            _ => return reject("Bad operand type when invoking <init>"),
        };
        self.replace(object, initialized);
        Ok(())
    }
}
