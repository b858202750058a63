//! Emission: from allocated machine instructions to bytes, with the records that the runtime reads.

mod branches;
mod calls;
mod distances;
mod encode;
mod frame;
mod kernels;
mod lanes;
mod layout;
mod null_checks;
mod objects;
mod records;
mod sequences;

use dynasmrt::relocations::{Relocation, RelocationKind, RelocationSize};
use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};
use rjvm_optimizer::ir::{Graph, OriginId};
use rjvm_runtime::execution::code::Target;
use rjvm_x64::asm;
use rjvm_x64::masm::Masm;
use rustc_hash::FxHashMap;

use self::branches::Table;
use self::distances::Measures;
use self::encode::{Place, encode, encode_short};
use self::layout::{Layout, Size};
use self::null_checks::Deferred;
use self::records::{Objects, Site};
use crate::allocator::{Allocation, Location};
use crate::lower::Lowered;
use crate::machine::function::{Function, Instruction};
use crate::machine::instruction::{Address, Base, Immediate, Inst, Plain, Source};
use crate::machine::opcodes::{self, Alu, Form, Opcode};
use crate::machine::operand::{Operand, VReg};
use crate::machine::registers::{RBP, THREAD, XMM15};
use crate::{Code, Failure};

/// A small block has at most this many instructions and moves.
const SMALL_BLOCK: usize = 4;

/// Code that is emitted after the method's blocks, with the instruction that it belongs to.
type SlowPath<'a> = (DynamicLabel, usize, usize, Box<dyn FnOnce(&mut Emitter<'a>) + 'a>);

struct Emitter<'a> {
    ops: Masm,
    graph: &'a Graph,
    lowered: &'a Lowered,
    function: &'a Function<Inst>,
    allocation: &'a Allocation,
    layout: &'a Layout,
    /// Absent in the first pass.
    measures: Option<&'a Measures>,
    block_labels: Vec<DynamicLabel>,
    /// The block and the instruction being emitted.
    block: usize,
    index: usize,
    /// The block that comes next in the code.
    following: Option<usize>,
    /// Whether `block` is being copied to the end of a predecessor.
    is_copying: bool,
    jumps: Vec<distances::Jump>,
    /// The start and the end of each hot loop.
    loops: Vec<(usize, DynamicLabel)>,
    slow_paths: Vec<SlowPath<'a>>,
    tables: Vec<Table>,
    pool: FxHashMap<u64, DynamicLabel>,
    /// Without one, the method makes its frame only on the paths that call the runtime.
    has_frame: bool,
    deferred: Option<Deferred>,
    sites: Vec<Site>,
    objects: Objects,
    origins: Vec<(u32, OriginId)>,
}

/// The machine code of an allocated method.
pub fn emit(graph: &Graph, lowered: &Lowered, allocation: &Allocation) -> Result<Code, Failure> {
    let function = &lowered.function;
    let sizes = (0..function.blocks.len()).map(|block| size_of_block(function, allocation, block));
    let layout = Layout::new(&function.blocks, sizes.collect());
    let mut first = Emitter::new(graph, lowered, allocation, &layout, None);
    if first.frame_size() > frame::LARGEST_FRAME {
        return Err(Failure::FrameTooLarge);
    }
    first.method();
    let measures = first.measure();

    let mut emitter = Emitter::new(graph, lowered, allocation, &layout, Some(&measures));
    let compiled_entry = emitter.method();
    let (instructions, frame_size) = (emitter.ops.position() as usize, emitter.frame_size() as u32);
    emitter.data();
    let records = emitter.records()?;
    let ((bytes, relocations), objects) = (emitter.ops.finish(), emitter.objects.list);
    Ok(Code {
        bytes,
        instructions,
        compiled_entry,
        frame_size,
        relocations,
        records,
        objects,
        origins: emitter.origins,
    })
}

fn relative(size: RelocationSize) -> X64Relocation {
    X64Relocation::from_size(RelocationKind::Relative, size)
}

impl<'a> Emitter<'a> {
    fn new(
        graph: &'a Graph,
        lowered: &'a Lowered,
        allocation: &'a Allocation,
        layout: &'a Layout,
        measures: Option<&'a Measures>,
    ) -> Self {
        let mut ops = Masm::default();
        ops.reserve_ops(8 * lowered.function.code.len());
        Emitter {
            block_labels: lowered.function.blocks.iter().map(|_| ops.label()).collect(),
            ops,
            graph,
            lowered,
            function: &lowered.function,
            allocation,
            layout,
            measures,
            block: 0,
            index: 0,
            following: None,
            is_copying: false,
            jumps: Vec::new(),
            loops: Vec::new(),
            slow_paths: Vec::new(),
            tables: Vec::new(),
            pool: FxHashMap::default(),
            has_frame: allocation.slots > 0 || lowered.function.code.iter().any(Inst::is_call),
            deferred: None,
            sites: Vec::new(),
            objects: Objects::default(),
            origins: Vec::new(),
        }
    }

    /// Emits all instructions, and returns the offset of the compiled entry.
    fn method(&mut self) -> u32 {
        self.interpreted_entry();
        let compiled_entry = self.ops.position();
        let mut open_loops = Vec::new();
        for (position, &block) in self.layout.order.iter().enumerate() {
            self.following = self.layout.order.get(position + 1).copied();
            if let Some(bottom) = self.layout.bottoms[block] {
                let end = self.ops.label();
                open_loops.push((bottom, end));
                self.align_loop(end);
            }
            self.bind(self.block_labels[block]);
            self.block_body(block);
            open_loops.extract_if(.., |&mut (bottom, _)| bottom == block).for_each(|(_, end)| self.bind(end));
        }
        self.following = None;
        while !self.slow_paths.is_empty() {
            for (label, block, index, emit) in std::mem::take(&mut self.slow_paths) {
                (self.block, self.index) = (block, index);
                self.bind(label);
                emit(self);
            }
        }
        compiled_entry
    }

    fn data(&mut self) {
        self.ops.align(8, 0xcc);
        for (bits, label) in std::mem::take(&mut self.pool) {
            self.bind(label);
            self.ops.push_u64(bits);
        }
        self.jump_tables();
    }

    fn block_body(&mut self, block: usize) {
        let indices = self.function.blocks[block].indices();
        let mut moves = self.allocation.moves(indices.clone()).iter().peekable();
        for index in indices {
            self.origins.extend(self.function.code.origins.get(&index).map(|&origin| (self.ops.position(), origin)));
            while let Some(next) = moves.next_if(|next| next.before as usize == index) {
                self.transfer(next.from, next.to);
            }
            (self.block, self.index) = (block, index);
            self.record_null_check();
            self.instruction(self.function.code.instruction(index));
        }
    }

    fn instruction(&mut self, inst: &'a Inst) {
        match *inst {
            Inst::Enter => self.enter(),
            Inst::Pure(plain) | Inst::Effect(plain) => self.plain(plain),
            Inst::Constant { result, bits } => self.constant(result, bits),
            Inst::Relocated { result, immediate } => self.load_relocated(self.register(result), immediate),
            Inst::ReverseBytes { result, wide } => {
                let register = self.register(result);
                encode_short(&mut *self.ops, &[0x0f, 0xc8], wide, register);
            }
            Inst::Divide { divisor, wide, signed, may_overflow } => self.divide(divisor, wide, signed, may_overflow),
            Inst::FloatExtreme { result, a, b, double, is_max } => self.float_extreme(result, a, b, double, is_max),
            Inst::Truncate { result, input, double, wide } => self.truncate(result, input, double, wide),
            Inst::Boolean { result, condition } => self.boolean(result, condition),
            Inst::Choose { result, chosen, wide, condition } => self.choose(result, chosen, wide, condition),
            Inst::Sign { result, test, positive, negative } => self.sign(result, test, positive, negative),
            Inst::WriteBarrier(address) => self.emit_write_barrier(self.address(address)),
            Inst::WeakLoadBarrier(referent) => {
                let referent = self.register(referent);
                self.ops.emit_weak_load_barrier(referent);
            }
            Inst::Atomic { atomic, wide, address, value } => {
                self.atomic(atomic, wide, self.address(address), self.register(value));
            }
            Inst::Vector(ref vector) => self.kernel(vector),
            Inst::FullFence => asm!(self.ops; lock add DWORD [rsp - 64], 0),
            Inst::Pause => asm!(self.ops; pause),
            Inst::Keep => {}
            Inst::Leaf { function, .. } => self.call_leaf(function),
            Inst::Guard { condition, state, reason } if self.defer_null_check(condition, state, reason) => {}
            Inst::Guard { condition, state, reason } => {
                let failed = self.out_of_line(move |this| this.deoptimize(state, reason));
                self.jump_on(condition, false, failed);
            }
            Inst::Unlock { object } => self.unlock(object),
            Inst::Poll { state } => self.poll(state),
            Inst::New { result, class, size, initialized, state } => {
                self.allocate(result, class, size, initialized, state)
            }
            Inst::NewArray { result, class, length, kind, state } => {
                self.allocate_array(result, class, length, kind, state);
            }
            Inst::Lock { object, state } => self.lock(object, state),
            Inst::Write { ref write, state } => self.checked_write(write, state),
            Inst::Call { callee, state } => self.call(callee, state),
            Inst::Runtime { entry, result, state, .. } => self.call_entry(entry, result, state),
            Inst::Jump => self.proceed(0),
            Inst::Branch(condition) => self.branch(condition),
            Inst::Switch { key, temporary, keys } => self.switch(key, temporary, &self.graph.keys[keys]),
            Inst::Return => self.leave(),
            Inst::Unwind => self.unwind(),
            Inst::Deoptimize { state, reason } => self.deoptimize(state, reason),
            Inst::Trap => asm!(self.ops; ud2),
        }
        if inst.is_safepoint() {
            self.proceed(0);
        }
    }

    /// The operands of an instruction, with their places.
    fn operands(&self, index: usize) -> impl Iterator<Item = (Operand, Location)> + use<'a> {
        let (code, locations) = (&self.function.code, &self.allocation.locations);
        code.operands(index).iter().copied().zip(locations[code.first_operand(index)..].iter().copied())
    }

    /// Where the current instruction finds or puts a virtual register.
    fn location(&self, register: VReg) -> Location {
        self.operands(self.index).find(|(operand, _)| operand.vreg == register).expect("the register is an operand").1
    }

    fn register(&self, register: VReg) -> u8 {
        let mut mentions = self.operands(self.index).filter(|(operand, _)| operand.vreg == register);
        mentions.find_map(|(_, location)| location.register()).expect("the operand is in a register").number()
    }

    fn place_of(&self, location: Location) -> Place {
        match location {
            Location::Register(register) => Place::Register(register.number()),
            Location::Slot(slot) => Place::at(RBP, -8 * frame::slot_words(slot) as i32),
        }
    }

    fn address(&self, address: Address) -> Place {
        let base = match address.base {
            Base::None => None,
            Base::Register(base) => Some(self.register(base)),
            Base::Thread => Some(THREAD),
        };
        let index = address.index.map(|index| self.register(index));
        match (base, address.shift) {
            (None, 0) => Place::Memory { base: index, index: None, shift: 0, offset: address.offset },
            _ => Place::Memory { base, index, shift: address.shift, offset: address.offset },
        }
    }

    fn plain(&mut self, plain: Plain) {
        let Plain { opcode, wide, immediate, .. } = plain;
        let reg = plain.reg.map_or(opcode.digit, |reg| self.register(reg));
        let unused_second = if opcode.form == Form::VexMerging { XMM15 } else { 0 };
        let second = plain.second.map_or(unused_second, |second| self.register(second));
        let place = match plain.source {
            Source::Register(register) => Place::Register(self.register(register)),
            Source::Anywhere(register) => self.place_of(self.location(register)),
            Source::Memory(address) => self.address(address),
            Source::Pooled(_) => Place::Relative,
        };
        if self.shorter_form(plain, reg, place) {
            return;
        }
        encode(&mut *self.ops, opcode, wide, reg, second, place);
        self.immediate(immediate);
        if let Source::Pooled(bits) = plain.source {
            let label = self.pooled(bits);
            self.refer_to(label, immediate);
        }
    }

    /// Emits a cheaper instruction with the same effect, if the registers that were allocated allow one.
    fn shorter_form(&mut self, plain: Plain, reg: u8, place: Place) -> bool {
        const COMPARE: Opcode = Alu::Cmp.with_immediate(true);
        match (plain.opcode, place) {
            (opcodes::LEA, Place::Memory { base: Some(base), index: None, offset, .. }) if base == reg => {
                self.alu_immediate(Alu::Add, plain.wide, Place::Register(reg), offset);
            }
            (opcodes::LEA, Place::Memory { base: Some(base), index: Some(index), shift: 0, offset: 0 })
                if base == reg || index == reg =>
            {
                self.op(Alu::Add.on_register(), plain.wide, reg, Place::Register(base ^ index ^ reg));
            }
            (COMPARE, Place::Register(register)) if plain.immediate == Immediate::Byte(0) => {
                self.op(opcodes::TEST, plain.wide, register, place);
            }
            _ => return false,
        }
        true
    }

    /// Emits an instruction without an immediate. `reg` is 0 if the opcode has a digit there.
    fn op(&mut self, opcode: Opcode, wide: bool, reg: u8, place: Place) {
        encode(&mut *self.ops, opcode, wide, reg | opcode.digit, 0, place);
    }

    fn alu_immediate(&mut self, alu: Alu, wide: bool, place: Place, number: i32) {
        let immediate = Immediate::shortest(number);
        self.op(alu.with_immediate(immediate.is_byte()), wide, 0, place);
        self.immediate(immediate);
    }

    fn immediate(&mut self, immediate: Immediate) {
        match immediate {
            Immediate::None => {}
            Immediate::Byte(number) => self.ops.push_i8(number),
            Immediate::Short(number) => self.ops.push_i16(number),
            Immediate::Long(number) => self.ops.push_i32(number),
            Immediate::Object(object) => {
                let index = self.objects.number(object);
                self.emit_relocation(Target::Object(index));
            }
            Immediate::Class(class) => self.emit_relocation(Target::Class(class.0)),
            Immediate::Method(method) => self.emit_relocation(Target::Method(method.0)),
            Immediate::CallStub(address) => self.emit_relocation(Target::CallStub(address)),
        }
    }

    /// Emits a field of zeros that will hold the address of `target`.
    fn emit_relocation(&mut self, target: Target) {
        self.ops.extend(std::iter::repeat_n(0, target.size() as usize));
        self.ops.relocate(target);
    }

    /// Emits the opcode of a move to `register`, which an immediate must follow.
    fn start_immediate_move(&mut self, register: u8, wide: bool) {
        encode_short(&mut *self.ops, &[0xb8], wide, register);
    }

    fn load_relocated(&mut self, register: u8, immediate: Immediate) {
        self.start_immediate_move(register, false);
        self.immediate(immediate);
    }

    fn pooled(&mut self, bits: u64) -> DynamicLabel {
        *self.pool.entry(bits).or_insert_with(|| self.ops.label())
    }

    /// Points the last instruction's [`Place::Relative`] at `label`. `immediate` is what follows the displacement.
    fn refer_to(&mut self, label: DynamicLabel, immediate: Immediate) {
        let field = match immediate {
            Immediate::None => 4,
            Immediate::Byte(_) => 5,
            Immediate::Short(_) => 6,
            Immediate::Long(_)
            | Immediate::Object(_)
            | Immediate::Class(_)
            | Immediate::Method(_)
            | Immediate::CallStub(_) => 8,
        };
        self.ops.dynamic_relocation(label, 0, field, 0, relative(RelocationSize::DWord));
    }

    fn bind(&mut self, label: DynamicLabel) {
        self.ops.dynamic_label(label);
    }

    /// The label of code that `emit` adds after the method's blocks.
    fn out_of_line(&mut self, emit: impl FnOnce(&mut Self) + 'a) -> DynamicLabel {
        let label = self.ops.label();
        self.slow_paths.push((label, self.block, self.index, Box::new(emit)));
        label
    }
}

fn size_of_block(function: &Function<Inst>, allocation: &Allocation, block: usize) -> Size {
    let indices = function.blocks[block].indices();
    let length = indices.len() + allocation.moves(indices.clone()).len();
    let mut instructions = indices.map(|index| function.code.instruction(index));
    let is_simple = |inst: &Inst| matches!(inst, Inst::Pure(_) | Inst::Constant { .. } | Inst::Relocated { .. });
    match instructions.next_back() {
        Some(Inst::Jump) if length == 1 => Size::Empty,
        Some(Inst::Branch(_) | Inst::Return) if length <= SMALL_BLOCK && instructions.all(is_simple) => Size::Small,
        _ => Size::Large,
    }
}
