//! What each instruction requires of a frame and does to it (JVMS 4.10.1.9). Fields and calls are in `member_rules`.

use super::frame::BAD_OPERAND;
use super::types::{Element, Object, Type};
use super::{REASON, Strategy, Verdict, Verifier, ensure, reject};
use crate::bytecode::{Instruction, Op, Opcode};
use crate::{BasicType, Constant, descriptor, mutf8};

impl Verifier<'_, '_> {
    /// Turns the frame before `instruction` into the frame after it.
    pub(super) fn execute(&mut self, instruction: &Instruction) -> Verdict {
        match instruction.op {
            Op::ConstNull => self.push(Type::Null),
            Op::Ldc(index) => self.constant(index, instruction.opcode == Opcode::Ldc2W),
            Op::Load(ty, local) => self.load(ty, local).and_then(|found| self.push(found)),
            Op::Store(ty, local) => self.pop_kind(ty).and_then(|found| self.store(found, local)),
            Op::Increment { local, .. } => self.load(BasicType::Int, local).map(drop),
            Op::ArrayLoad(ty) => {
                self.pop(Type::Int)?;
                let array = self.pop_array(Some(ty), instruction.opcode)?;
                let element = if ty.is_reference() { self.types.component(array) } else { Type::of(ty) };
                self.push(element)
            }
            Op::ArrayStore(ty) => {
                self.pop(Type::of(ty))?;
                self.pop(Type::Int)?;
                self.pop_array(Some(ty), instruction.opcode).map(drop)
            }
            Op::ArrayLength => self.pop_array(None, instruction.opcode).and_then(|_| self.push(Type::Int)),
            Op::Shuffle(shuffle) => self.shuffle(shuffle),
            Op::Return(ty) => self.leave(ty),
            Op::Throw => self.pop(Type::THROWABLE).map(drop),
            Op::GetStatic(index) | Op::PutStatic(index) | Op::GetField(index) | Op::PutField(index) => {
                self.access_field(instruction.opcode, index)
            }
            Op::Invoke(kind, index) => self.invoke(kind, index),
            Op::New(index) => self.new_object(index),
            Op::NewPrimitiveArray(ty) => self.new_array(1, Object { dimensions: 1, element: Element::Primitive(ty) }),
            Op::NewReferenceArray(index) => {
                let component = self.object_at(index)?;
                let Some(dimensions) = component.dimensions.checked_add(1) else {
                    return reject("Illegal anewarray instruction, array has more than 255 dimensions");
                };
                self.new_array(1, Object { dimensions, ..component })
            }
            Op::NewMultiArray { class, dimensions } => {
                let array = self.object_at(class)?;
                ensure!(array.dimensions > 0, "Illegal constant pool index in multianewarray instruction");
                let legal = (1..=array.dimensions).contains(&dimensions);
                ensure!(legal, "Illegal dimension in multianewarray instruction: {dimensions}");
                self.new_array(dimensions, array)
            }
            Op::CheckCast(index) | Op::InstanceOf(index) => {
                let class = self.class_at(index)?;
                self.pop(Type::OBJECT)?;
                self.push(if instruction.opcode == Opcode::Checkcast { class } else { Type::Int })
            }
            // For the rest, the table of opcodes says it all.
            _ => {
                let Some(effect) = instruction.opcode.stack_effect() else { return reject("Bad instruction") };
                // Inference allows no use of an uninitialized object here but a test for null.
                let requires_initialized = self.types.strategy == Strategy::Inference
                    && !matches!(instruction.opcode, Opcode::Ifnull | Opcode::Ifnonnull);
                for &ty in effect.pops.iter().rev() {
                    if requires_initialized { self.pop(Type::of(ty)) } else { self.pop_kind(ty) }?;
                }
                effect.pushes.iter().try_for_each(|&ty| self.push(Type::of(ty)))
            }
        }
    }

    /// Rejects the entry at `index`, which is not of the kind that its instruction needs.
    pub(super) fn wrong_constant<T>(&self, index: u16) -> Verdict<T> {
        let class = descriptor::external_name(self.class.name());
        ensure!((1..self.class.pool.count()).contains(&index), "Illegal constant pool index {index} in class {class}");
        reject(format_args!("Illegal type at constant pool entry {index} in class {class}"))
    }

    /// The type that the `Class` entry at `index` names.
    pub(super) fn class_at(&mut self, index: u16) -> Verdict<Type> {
        match self.get_class_name(index) {
            Some(name) => Ok(self.types.of_class(name)),
            None => self.wrong_constant(index),
        }
    }

    fn object_at(&mut self, index: u16) -> Verdict<Object> {
        match self.class_at(index)? {
            Type::Object(object) => Ok(object),
            _ => self.wrong_constant(index),
        }
    }

    fn constant(&mut self, index: u16, wide: bool) -> Verdict {
        let pool = &self.class.pool;
        let ty = match pool.get(index) {
            Some(Constant::String(_)) => Type::STRING,
            Some(Constant::Class(_)) if self.class.version.major < 49 => Type::Top,
            Some(Constant::Class(_)) => Type::CLASS,
            Some(Constant::MethodHandle { .. }) => Type::METHOD_HANDLE,
            Some(Constant::MethodType(_)) => Type::METHOD_TYPE,
            Some(Constant::Dynamic { .. }) => self.types.of_descriptor(pool.member(index).descriptor),
            _ => pool.loadable_type(index).map_or(Type::Top, Type::of),
        };
        if ty == Type::Top || ty.is_wide() != wide { self.wrong_constant(index) } else { self.push(ty) }
    }

    fn pop_array(&mut self, kind: Option<BasicType>, opcode: Opcode) -> Verdict<Type> {
        let array = self.pop_kind(BasicType::Reference)?;
        ensure!(
            self.types.is_array(array, kind),
            "{BAD_OPERAND} in {opcode}{REASON}Invalid type: {}",
            self.types.display(array)
        );
        Ok(array)
    }

    fn new_array(&mut self, lengths: u8, array: Object) -> Verdict {
        (0..lengths).try_for_each(|_| self.pop(Type::Int).map(drop))?;
        self.push(Type::Object(array))
    }

    fn new_object(&mut self, index: u16) -> Verdict {
        let is_class = self.object_at(index)?.dimensions == 0;
        ensure!(
            is_class,
            "Illegal new instruction{REASON}{} is an array",
            mutf8::to_str(self.class.pool.class_name(index))
        );
        // An earlier object from this instruction must not be initialized along with the new one.
        let fresh = Type::Uninitialized(self.bci as u16);
        ensure!(!self.frame.stack.contains(&fresh), "Uninitialized object on stack at creating point");
        self.replace(fresh, Type::Top);
        self.push(fresh)
    }

    fn leave(&mut self, ty: BasicType) -> Verdict {
        let result = descriptor::result(self.class.pool.utf8(self.method.descriptor));
        if ty == BasicType::Void {
            ensure!(result == b"V", "Method expects a return value");
            ensure!(!self.frame.this_uninitialized, "Constructor must call super() or this() before return");
            return Ok(());
        }
        let found = self.pop_kind(ty)?;
        ensure!(result != b"V", "Method does not expect a return value");
        let wanted = self.types.of_descriptor(result);
        self.expect(found, wanted, "Bad return type")
    }
}
