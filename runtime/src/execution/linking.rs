//! Links an instruction the first time that the interpreter executes it.
//!
//! Invariant: an instruction that needs a class is rewritten only once that class is initialized. Until then it is
//! linked anew each time, so that other threads wait for the initializer.

use std::sync::atomic::Ordering::{Relaxed, Release};

use rjvm_classfile::bytecode::{Instruction, Op, decode};
use rjvm_classfile::{BasicType, descriptor};

use super::tiering::store_sites;
use crate::classes;
use crate::classes::profile::{Call, Literal, Profile, Quick, StoreMode};
use crate::classes::resolve::{self, Constant, Dispatch};
use crate::execution::constant_fields;
use crate::execution::frames::InterpretedFrame;
use crate::execution::stepping::{self, Access, StaticAccess};
use crate::gc::roots;
use crate::model::known::Known;
use crate::model::thread::{JResult, Thread};
use crate::model::{Class, ClassId, ClassTraits, FieldId, MethodId};

/// No allocation buffer has room for this.
const NEVER_FITS: u32 = i32::MAX as u32;

struct Linker<'a> {
    profile: &'a Profile,
    instruction: Instruction<'a>,
    /// The frame that is executing the instruction.
    frame: Option<InterpretedFrame>,
    /// The class that the instruction initializes.
    needs: Option<ClassId>,
    /// Whether an observer must see the next execution too.
    is_observed: bool,
}

/// Links the instruction that `frame` stands at, and gives the opcode that executes it.
pub(crate) fn link(t: &mut Thread, frame: InterpretedFrame) -> JResult<u8> {
    match unresolved_test_of_null(t, frame) {
        Some(quick) => Ok(quick.opcode()),
        None => link_at(t, frame.method(), frame.bci(), Some(frame)),
    }
}

/// A type test of null loads no class (JVMS 6.5), and its template needs no link. So it may have to stay unlinked.
fn unresolved_test_of_null(t: &Thread, frame: InterpretedFrame) -> Option<Quick> {
    let method = frame.method();
    let (index, quick) = match decode(method.code.get(), frame.bci().into()).op {
        Op::CheckCast(index) => (index, Quick::CheckCast),
        Op::InstanceOf(index) => (index, Quick::InstanceOf),
        _ => return None,
    };
    // SAFETY: the top operand of a type test is a reference.
    let is_null = unsafe { frame.operand(t, 0) }.is_none();
    (is_null && resolve::peek_class(method.source, index).is_none()).then_some(quick)
}

/// Links an instruction that is not being executed, and so initializes no class.
pub(crate) fn link_early(t: &mut Thread, method: MethodId, bci: u16) -> JResult<()> {
    link_at(t, method, bci, None).map(drop)
}

fn link_at(t: &mut Thread, method: MethodId, bci: u16, frame: Option<InterpretedFrame>) -> JResult<u8> {
    let instruction = decode(method.code.get(), bci.into());
    let profile = Profile::of(method);
    let mut linker = Linker { profile: &profile, instruction, frame, needs: None, is_observed: false };
    let opcode = linker.link(t)?.opcode();
    if !linker.is_observed && linker.needs.is_none_or(|class| class.is_initialized()) {
        linker.profile.code()[usize::from(bci)].store(opcode, Release);
    }
    Ok(opcode)
}

impl Linker<'_> {
    fn set_link(&self, link: u32) {
        self.profile.head(self.instruction.bci).link.store(link, Relaxed);
    }

    fn set_word(&self, index: usize, word: u32) {
        self.profile.site(self.instruction.bci).words[index].store(word, Relaxed);
    }

    fn set_operand(&self, index: usize, byte: u8) {
        self.profile.code()[self.instruction.bci as usize + 1 + index].store(byte, Relaxed);
    }

    fn initialize(&mut self, t: &mut Thread, class: ClassId) -> JResult<()> {
        self.needs = Some(class);
        if self.frame.is_some() { classes::initialize(t, class) } else { Ok(()) }
    }

    fn report_access(&mut self, t: &Thread, access: Access) {
        for observe in stepping::STATIC_ACCESS.get_subscribers() {
            let (method, bci) = (self.profile.method, self.instruction.bci as u16);
            self.is_observed |= self.frame.is_none() || observe(t, StaticAccess { method, bci, access });
        }
    }

    fn link(&mut self, t: &mut Thread) -> JResult<Quick> {
        let holder = self.profile.method.source;
        let length = self.instruction.length as u8;
        let (class, quick) = match self.instruction.op {
            Op::GetField(index) | Op::GetStatic(index) => return Ok(get(self.field(t, index)?)),
            Op::PutField(index) | Op::PutStatic(index) => return self.put(t, index),
            Op::Ldc(index) => return self.constant(t, index),
            Op::Invoke(_, index) => return self.invoke(t, index),
            Op::New(index) => {
                let class = resolve::class(t, holder, index)?;
                classes::check_instantiable(t, class, Known::InstantiationError)?;
                self.initialize(t, class)?;
                let finalizable = class.traits.contains(ClassTraits::FINALIZABLE);
                self.set_word(0, if finalizable { NEVER_FITS } else { class.instance_size });
                (class, Quick::New)
            }
            Op::NewPrimitiveArray(element) => (classes::primitive_array_class(element), Quick::NewArray(length)),
            Op::NewReferenceArray(index) => {
                let element = resolve::class(t, holder, index)?;
                (classes::array_class(t, element)?, Quick::NewArray(length))
            }
            Op::CheckCast(index) => (resolve::class(t, holder, index)?, Quick::CheckCast),
            Op::InstanceOf(index) => (resolve::class(t, holder, index)?, Quick::InstanceOf),
            _ => unreachable!("{} needs no linking", self.instruction.opcode),
        };
        self.set_link(class.bits());
        Ok(quick)
    }

    fn field(&mut self, t: &mut Thread, index: u16) -> JResult<FieldId> {
        let field = resolve::field(t, self.profile.method, index, self.instruction.opcode)?;
        if field.is_static() {
            self.initialize(t, field.holder)?;
            self.set_word(0, field.holder.bits());
            let is_write = matches!(self.instruction.op, Op::PutStatic(_));
            self.report_access(t, if is_write { Access::Write(field) } else { Access::Read(field) });
        }
        self.set_link(field.offset);
        Ok(field)
    }

    fn put(&mut self, t: &mut Thread, index: u16) -> JResult<Quick> {
        let field = self.field(t, index)?;
        store_sites::record_store(field, self.profile.method, self.instruction.bci);
        let mode = match (field.is_final(), field.is_volatile()) {
            (true, _) if constant_fields::is_initializer_of(self.profile.method, field) => StoreMode::Final,
            // Whatever the options are now: a snapshot keeps the link for runs with others.
            (true, _) => StoreMode::Reported,
            (false, true) => StoreMode::Volatile,
            (false, false) => StoreMode::Plain,
        };
        self.set_operand(0, mode as u8);
        let ty = match field.ty {
            BasicType::Char => BasicType::Short,
            BasicType::Float => BasicType::Int,
            BasicType::Double => BasicType::Long,
            ty => ty,
        };
        Ok(Quick::Put { is_static: field.is_static(), ty })
    }

    fn constant(&self, t: &mut Thread, index: u16) -> JResult<Quick> {
        let (literal, bits) = match resolve::constant(t, self.profile.method.source, index)? {
            Constant::Null => (Literal::Narrow, 0),
            Constant::Int(value) => (Literal::Narrow, u64::from(value as u32)),
            Constant::Float(value) => (Literal::Narrow, value.to_bits().into()),
            Constant::Long(value) => (Literal::Wide, value as u64),
            Constant::Double(value) => (Literal::Wide, value.to_bits()),
            Constant::Object(root) => (Literal::Object, root.bits().into()),
        };
        if literal == Literal::Wide {
            self.set_word(0, bits as u32);
            self.set_word(1, (bits >> 32) as u32);
        } else {
            self.set_link(bits as u32);
        }
        Ok(Quick::Constant(literal, self.instruction.length as u8))
    }

    fn invoke(&mut self, t: &mut Thread, index: u16) -> JResult<Quick> {
        let (caller, Instruction { bci, length, .. }) = (self.profile.method, self.instruction);
        let linkage = resolve::invoke(t, caller, bci as u16)?;
        let method = linkage.method;
        let (call, link) = match (linkage.dispatch, linkage.appendix) {
            (Dispatch::Static, Some(appendix)) => {
                self.set_word(0, appendix.bits());
                (Call::WithAppendix, method.bits())
            }
            (Dispatch::Static, None) => (Call::Static, method.bits()),
            (Dispatch::Direct, _) if length == 3 && linkage.receiver_check.is_some() => (Call::Special, method.bits()),
            (Dispatch::Direct, _) => (Call::Direct, method.bits()),
            (Dispatch::Virtual(slot), _) => (Call::Virtual, Class::VTABLE_OFFSET as u32 + 4 * slot),
            (Dispatch::Interface { .. }, _) => (Call::Interface, method.bits()),
        };
        let slots = method.argument_slots - u16::from(linkage.appendix.is_some());
        if call.has_receiver() {
            if length == 5 {
                let interface = linkage.receiver_check.unwrap_or(method.holder);
                self.profile.head(bci + Quick::CHECKED_INTERFACE).link.store(interface.bits(), Relaxed);
            }
            // SAFETY: the receiver lies below the other arguments.
            if let Some(receiver) = self.frame.and_then(|frame| unsafe { frame.operand(t, usize::from(slots) - 1) }) {
                roots::observe(caller.holder.arena, &self.profile.site(bci).receiver, receiver);
            }
        } else {
            self.initialize(t, method.holder)?;
            if self.frame.is_some() {
                self.report_access(t, Access::Call(method.holder));
            }
        }
        self.set_link(link);
        self.set_operand(0, slots as u8);
        let result = descriptor::result_type(caller.source.constants().member(index).descriptor);
        self.set_operand(1, 8 * result.slots() as u8);
        Ok(Quick::Invoke(call, length as u8))
    }
}

fn get(field: FieldId) -> Quick {
    let ty = match field.ty {
        BasicType::Boolean => BasicType::Byte,
        BasicType::Float | BasicType::Reference => BasicType::Int,
        BasicType::Double => BasicType::Long,
        ty => ty,
    };
    Quick::Get { is_static: field.is_static(), ty }
}
