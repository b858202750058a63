//! The template interpreter: one piece of machine code for each opcode, which ends by jumping to the next.
//!
//! Invariant: `r13` is the address of the current instruction in the profile's copy of the code, `r12` the profile, and
//! `r14` its site base. All operands are on the stack. A slot is always written whole, and a reference zero-extended.

mod arithmetic;
mod arrays;
mod calls;
mod control;
mod entry;
mod fields;
mod natives;
mod objects;
mod stack;

use std::ops::{Deref, DerefMut};

use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi, VecAssembler};
use rjvm_classfile::Opcode;
use rjvm_classfile::bytecode::{Op, decode};
use rjvm_runtime::classes::profile::Quick;
use rjvm_runtime::execution::code::Target;
use rjvm_runtime::execution::entries::Entry;
use rjvm_runtime::execution::frames::InterpretedFrame as Frame;
use rjvm_runtime::model::layout;
use rjvm_runtime::model::stubs::Interpreter;

use crate::masm::{Masm, Register};
use crate::offsets::profile;
use crate::stubs::Calls;

const OPCODES: usize = 256;

type Cold<'m> = Box<dyn FnOnce(&mut Generator<'m>)>;

struct Generator<'m> {
    masm: &'m mut Masm,
    /// The address that the assembler's code is placed at.
    origin: u32,
    /// The address of the table that holds each opcode's template.
    table: i32,
    calls: Calls,
    /// Whether the templates count and record what they see. Only the compiler has a use for that.
    profiles: bool,
    /// The rare paths, which are emitted behind all templates.
    cold: Vec<(DynamicLabel, Cold<'m>)>,
    null_pointer: DynamicLabel,
}

impl Deref for Generator<'_> {
    type Target = VecAssembler<X64Relocation>;

    fn deref(&self) -> &Self::Target {
        self.masm
    }
}

impl DerefMut for Generator<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.masm
    }
}

pub(crate) fn generate(masm: &mut Masm, origin: u32, calls: Calls, profiles: bool) -> Interpreter {
    asm!(masm; .align 64);
    let table = masm.position();
    masm.extend([0; 8 * OPCODES]);
    let null_pointer = masm.label();
    let mut g =
        Generator { masm, origin, table: (origin + table) as i32, calls, profiles, cold: Vec::new(), null_pointer };
    let start = g.address();
    let to_replacement = g.replacement_entries();
    let entries = g.entries();
    asm!(g; =>null_pointer);
    g.call_runtime(Entry::ThrowNullPointer, &[]);

    let step = g.address();
    g.call_runtime(Entry::Step, &[crate::masm::RAX]);
    asm!(g; jmp r11);

    let link = g.address();
    g.call_runtime(Entry::Link, &[]);
    asm!(g; mov eax, r11d);
    g.jump_to_template();

    for byte in 0..OPCODES as u32 {
        let mut template = g.address();
        match (Opcode::from_u8(byte as u8), Quick::from_opcode(byte as u8)) {
            (Some(opcode), _) if g.template(opcode) => {}
            (Some(_), _) => template = link,
            (None, Some(quick)) => g.quick_template(quick),
            (None, None) => asm!(g; ud2),
        }
        let entry = rjvm_runtime::execution::code::Relocation {
            offset: table + 8 * byte,
            target: Target::Internal(template - origin),
        };
        g.masm.relocations.push(entry);
    }

    let continue_interpreting = g.address();
    g.restore_state();
    g.dispatch(0);
    let rethrow = g.address();
    asm!(g; mov r11d, Entry::ThrowPending as i32; call =>calls.runtime);
    let returns = [3, 5].map(|length| [0, 1, 2].map(|slots| g.return_point(length, slots)));
    while let Some((label, emit)) = g.cold.pop() {
        asm!(g; =>label);
        emit(&mut g);
    }
    Interpreter {
        code: start..layout::STUBS.end as u32,
        entries,
        to_replacement,
        dispatch_table: origin + table,
        step,
        continue_interpreting,
        rethrow,
        returns,
    }
}

impl<'m> Generator<'m> {
    /// Starts a piece of code that is jumped to, and gives its address.
    fn address(&mut self) -> u32 {
        asm!(self; .align 16);
        self.origin + self.masm.position()
    }

    /// Emits the opcode's template, unless it must be linked first.
    fn template(&mut self, opcode: Opcode) -> bool {
        match opcode {
            Opcode::Wide => self.wide(),
            Opcode::Tableswitch => self.table_switch(),
            Opcode::Lookupswitch => self.lookup_switch(),
            Opcode::Newarray => return false,
            _ => {
                // With zero operands, an instruction tells what its opcode alone means.
                let code = [opcode as u8, 0, 0, 0, 0];
                let instruction = decode(&code, 0);
                return self.fixed_template(instruction.op, instruction.length as i32);
            }
        }
        true
    }

    fn fixed_template(&mut self, op: Op<'_>, length: i32) -> bool {
        match op {
            Op::Nop => {}
            Op::ConstNull | Op::ConstInt(_) | Op::ConstLong(_) | Op::ConstFloat(_) | Op::ConstDouble(_) => {
                self.constant(op, length);
            }
            Op::Load(..) | Op::Store(..) | Op::Increment { .. } => self.local(op, length),
            Op::Shuffle(shuffle) => self.shuffle(shuffle),
            Op::Binary(op, ty) => self.binary(op, ty),
            Op::Negate(ty) => self.negate(ty),
            Op::Convert { from, to } => self.convert(from, to),
            Op::Compare { ty, unordered } => self.compare(ty, unordered),
            Op::ArrayLoad(ty) => self.array_load(ty),
            Op::ArrayStore(ty) => self.array_store(ty),
            Op::ArrayLength => self.array_length(),
            Op::NewMultiArray { .. } => self.new_multi_array(),
            Op::MonitorEnter => self.monitor_enter(),
            Op::MonitorExit => self.monitor_exit(),
            Op::If { condition, .. } => self.branch(condition, false),
            Op::IfCompare { condition, .. } => self.branch(condition, true),
            Op::Goto(_) | Op::Return(_) | Op::Throw | Op::Jsr(_) | Op::Ret(_) => {
                self.transfer(op, length);
                return true;
            }
            _ => return false,
        }
        self.dispatch(length);
        true
    }

    fn quick_template(&mut self, quick: Quick) {
        match quick {
            Quick::Get { is_static, ty } => self.get(is_static, ty),
            Quick::Put { is_static, ty } => self.put(is_static, ty),
            Quick::Constant(literal, _) => self.literal(literal),
            Quick::Invoke(call, length) => self.invoke(call, length),
            Quick::New => self.new_instance(),
            Quick::NewArray(_) => self.new_array(),
            Quick::CheckCast => self.check_cast(),
            Quick::InstanceOf => self.instance_of(),
        }
        self.dispatch(match quick {
            Quick::Constant(_, length) | Quick::Invoke(_, length) | Quick::NewArray(length) => length.into(),
            _ => 3,
        });
    }

    /// Goes on with the instruction `length` bytes further.
    fn dispatch(&mut self, length: i32) {
        asm!(self; movzx eax, BYTE [BYTE r13 + length as i8]);
        if length != 0 {
            asm!(self; add r13d, BYTE length as i8);
        }
        self.jump_to_template();
    }

    /// Goes to the template of the opcode in `rax`.
    fn jump_to_template(&mut self) {
        let table = self.table;
        asm!(self; jmp QWORD [rax * 8 + table]);
    }

    /// A label at which `emit`'s code lies, out of the way.
    fn cold(&mut self, emit: impl FnOnce(&mut Self) + 'static) -> DynamicLabel {
        let label = self.masm.label();
        self.cold.push((label, Box::new(emit)));
        label
    }

    /// A label that throws by calling `entry`.
    fn throwing(&mut self, entry: Entry, arguments: &'static [Register]) -> DynamicLabel {
        self.cold(move |g| g.call_runtime(entry, arguments))
    }

    fn null_check(&mut self, reference: Register) {
        let null_pointer = self.null_pointer;
        asm!(self; test Rd(reference), Rd(reference); jz =>null_pointer);
    }

    /// Calls an entry, which leaves its result in `r11`. The frame's operands are roots, and no register is.
    fn call_runtime(&mut self, entry: Entry, arguments: &[Register]) {
        arguments.iter().enumerate().for_each(|(index, &register)| self.masm.set_argument(index, register));
        let runtime = self.calls.runtime;
        asm!(self
            ; mov [rbp + Frame::POSITION], r13d; mov r11, rbp; sub r11, rsp; mov [rbp + Frame::SIZE], r11d
            ; mov r11d, entry as i32; call =>runtime
        );
    }

    fn call_leaf(&mut self, function: *const ()) {
        let leaf = self.calls.leaf;
        asm!(self; mov r11, QWORD function as i64; call =>leaf);
    }

    /// Loads the interpreter's registers from the frame.
    fn restore_state(&mut self) {
        asm!(self; mov r13d, [rbp + Frame::POSITION]; mov r12d, [rbp + Frame::PROFILE]; mov r14, [r12 + profile::SITE_BASE]);
    }
}
