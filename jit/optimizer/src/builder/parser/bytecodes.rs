//! What each instruction does to the abstract frame.

use rjvm_classfile::BasicType;
use rjvm_classfile::bytecode::{BinaryOp, Instruction, Op as Bytecode};

use super::frame::type_of;
use super::paths::Path;
use crate::builder::{Builder, Step, Stop};
use crate::ir::{Binary, Cond, Constant, Conversion, Entry, Leaf, Node, Op, Reason, Stamp, Type, Unary, Value};
use crate::simplify::Condition;

impl Builder<'_> {
    /// Executes an instruction on the current path. If it ends that path, others may still continue to the next
    /// instruction: those are added to `next`.
    pub(super) fn execute(&mut self, instruction: Instruction, next: &mut Vec<Path>) -> Step {
        let method = self.info().id;
        let result = match instruction.op {
            Bytecode::ConstNull => self.graph.null(),
            Bytecode::ConstInt(n) => self.graph.int(n),
            Bytecode::ConstLong(n) => self.graph.long(n),
            Bytecode::ConstFloat(x) => self.graph.constant(Constant::F32(x.to_bits())),
            Bytecode::ConstDouble(x) => self.graph.constant(Constant::F64(x.to_bits())),
            Bytecode::Ldc(index) => {
                let constant = self.resolved(self.program.constant_at(method, index))?;
                self.graph.constant(constant)
            }
            Bytecode::Load(_, local) => self.known(self.path.slots[usize::from(local)]),
            Bytecode::Binary(op, ty) => self.arithmetic(op, ty)?,
            Bytecode::Negate(ty) => {
                let value = self.pop();
                self.emit(Op::Unary(Unary::Neg), &[value], type_of(ty))
            }
            Bytecode::Convert { to, .. } => {
                let value = self.pop();
                match to {
                    BasicType::Byte | BasicType::Char | BasicType::Short => self.narrow(value, to),
                    _ => self.convert(Conversion::Numeric, value, type_of(to)),
                }
            }
            Bytecode::Compare { unordered, .. } => {
                let operands = self.pop_many(2);
                self.add(Node::new(Op::Compare { unordered }, &operands, Type::I32).with_stamp(Stamp::range(-1, 1)))
            }
            Bytecode::GetStatic(_) => self.get_field(true)?,
            Bytecode::GetField(_) => self.get_field(false)?,
            Bytecode::ArrayLoad(ty) => self.array_load(ty)?,
            Bytecode::ArrayLength => {
                let array = self.pop();
                self.null_check(array)?;
                self.array_length(array)
            }
            Bytecode::New(index) => {
                let class = self.program.class_at(method, index).filter(|&class| self.program.is_instantiable(class));
                let class = self.resolved(class)?;
                self.ensure_initialized(class)?;
                self.new_instance(class)?
            }
            Bytecode::NewPrimitiveArray(ty) => self.new_array(self.program.basic_array(ty))?,
            Bytecode::NewReferenceArray(index) => {
                let class = self.program.class_at(method, index).and_then(|element| self.program.array_of(element));
                let class = self.resolved(class)?;
                self.new_array(class)?
            }
            Bytecode::NewMultiArray { class, dimensions } => {
                let class = self.resolved(self.program.class_at(method, class))?;
                self.new_multi_array(class, dimensions.into())?
            }
            Bytecode::CheckCast(index) => self.check_cast(index)?,
            _ => return self.execute_statement(instruction, next),
        };
        self.push(result);
        Ok(())
    }

    /// Executes an instruction that does not simply push one value.
    fn execute_statement(&mut self, instruction: Instruction, next: &mut Vec<Path>) -> Step {
        let next_bci = instruction.next_bci();
        match instruction.op {
            Bytecode::Nop => {}
            Bytecode::Store(ty, local) => {
                let (value, local) = (self.pop(), usize::from(local));
                self.path.slots[local..local + ty.slots()].fill(Value::DEAD);
                self.path.slots[local] = value;
            }
            Bytecode::Increment { local, delta } => {
                let (old, delta) = (self.known(self.path.slots[usize::from(local)]), self.graph.int(delta.into()));
                self.path.slots[usize::from(local)] = self.binary(Binary::Add, old, delta);
            }
            Bytecode::Shuffle(shuffle) => shuffle.apply(&mut self.path.slots).expect("verified code has its operands"),
            Bytecode::PutStatic(_) => self.put_field(true)?,
            Bytecode::PutField(_) => self.put_field(false)?,
            Bytecode::ArrayStore(ty) => self.array_store(ty)?,
            Bytecode::InstanceOf(index) => self.instance_of(index, next_bci, next)?,
            Bytecode::Invoke(kind, index) => self.invoke(kind, index, next)?,
            Bytecode::MonitorEnter => {
                let object = self.pop();
                self.null_check(object)?;
                let state = self.state_after();
                self.append(Node::new(Op::MonitorEnter, &[object], Type::Void).with_state(state));
            }
            Bytecode::MonitorExit => {
                let object = self.pop();
                self.append(Node::new(Op::MonitorExit, &[object], Type::Void));
            }
            Bytecode::If { condition, target, .. } => {
                let value = self.pop();
                let zero = self.zero_like(value);
                self.branch(condition, value, zero, [target, next_bci])?;
            }
            Bytecode::IfCompare { condition, target, .. } => {
                let (b, a) = (self.pop(), self.pop());
                self.branch(condition, a, b, [target, next_bci])?;
            }
            Bytecode::Switch(switch) => {
                let key = self.pop();
                self.switch(switch, key)?;
            }
            Bytecode::Goto(target) => {
                self.goto(target);
                return Err(Stop::Ended);
            }
            Bytecode::Return(ty) => {
                let result = (ty != BasicType::Void).then(|| self.pop());
                return Err(self.return_from_method(result));
            }
            Bytecode::Throw => {
                let exception = self.pop();
                self.null_check(exception)?;
                self.throw(exception)?;
            }
            op => unreachable!("{op:?} is not in linked code"),
        }
        Ok(())
    }

    fn arithmetic(&mut self, op: BinaryOp, ty: BasicType) -> Step<Value> {
        let (mut b, a) = (self.pop(), self.pop());
        let op = match (op, ty) {
            (BinaryOp::Rem, BasicType::Float) => return Ok(self.emit(Op::Leaf(Leaf::FloatRem), &[a, b], Type::F32)),
            (BinaryOp::Rem, BasicType::Double) => return Ok(self.emit(Op::Leaf(Leaf::DoubleRem), &[a, b], Type::F64)),
            (BinaryOp::Add, _) => Binary::Add,
            (BinaryOp::Sub, _) => Binary::Sub,
            (BinaryOp::Mul, _) => Binary::Mul,
            (BinaryOp::Div, _) => Binary::Div,
            (BinaryOp::Rem, _) => Binary::Rem,
            (BinaryOp::Shl, _) => Binary::Shl,
            (BinaryOp::Shr, _) => Binary::Shr,
            (BinaryOp::Ushr, _) => Binary::UnsignedShr,
            (BinaryOp::And, _) => Binary::And,
            (BinaryOp::Or, _) => Binary::Or,
            (BinaryOp::Xor, _) => Binary::Xor,
        };
        if matches!(op, Binary::Div | Binary::Rem) && !ty.is_floating() {
            b = self.speculate_control_value(b)?;
            let zero = self.zero_like(b);
            self.check(Condition::new(Cond::NE, b, zero), Reason::DivisionByZero, Entry::ThrowDivisionByZero, &[])?;
        }
        Ok(self.binary(op, a, b))
    }
}
