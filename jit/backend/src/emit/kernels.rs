//! Emits a vector kernel as an AVX2 loop.
//!
//! Invariant: the scratch register holds how many elements away from their ends the streams are.

use std::mem::offset_of;

use dynasmrt::DynamicLabel;
use rjvm_optimizer::ir::{Binary, Kernel, Kind, Lanes, Outcome};
use rjvm_runtime::model::thread::ThreadData;

use super::Emitter;
use super::encode::Place;
use super::lanes::{VMOVUPS, VPERMQ, VPSHUFD, VPUNPCKLQDQ, Vectors, packed};
use crate::machine::instruction::{Immediate, VectorLoop};
use crate::machine::opcodes::{self, Alu, Flags, Form, Opcode, Prefix};
use crate::machine::registers::{R11, THREAD, XMM15};

const VPMOVMSKB: Opcode = packed(Prefix::P66, 1, 0xd7);
const VPMOVSXBD: Opcode = packed(Prefix::P66, 2, 0x21);
const VZEROUPPER: [u8; 3] = [0xc5, 0xf8, 0x77];
/// A round is repeated in the loop while that makes no more steps than this.
const MOST_STEPS: usize = 20;
/// From this many rounds on, aligning the stores saves more than its branches cost.
const FEWEST_ALIGNED_ROUNDS: i32 = 48;
/// The bytes of a round that only gets to an alignment. An array's first element lies at a multiple of it.
const SHORT_ROUND: u32 = 8;

fn broadcast(kind: Kind) -> Opcode {
    packed(Prefix::P66, 2, [0x78, 0x79, 0x58, 0x59][kind.log2_size() as usize])
}

/// The instruction that loads or stores so many bytes at the start of a vector, and whether it is wide.
fn transfer(bytes: u32, is_store: bool) -> (Opcode, bool) {
    let whole = Opcode { code: VMOVUPS.code + u8::from(is_store), ..VMOVUPS };
    match bytes {
        32 => (whole, false),
        16 => (Opcode { form: Form::Vex, ..whole }, false),
        _ => (if is_store { opcodes::VMOV_TO_BITS } else { opcodes::VMOV_FROM_BITS }, bytes == 8),
    }
}

/// A kernel with the numbers of its machine registers.
struct Placed<'a> {
    kernel: &'a Kernel,
    steps: Vec<u8>,
    ends: Vec<u8>,
    totals: Vec<u8>,
    temporary: u8,
    result: u8,
    /// The end of the loop.
    exit: DynamicLabel,
}

/// The stream that is worth aligning, and its kind: that of the first store, if the kernel does nothing that depends on
/// the length of a round.
fn stream_to_align(kernel: &Kernel) -> Option<(usize, Kind)> {
    let is_regular = |&(kind, step): &(Kind, Lanes)| match step {
        Lanes::Load(_) | Lanes::Store { .. } => kernel.lanes() << kind.log2_size() == Kernel::BYTES,
        _ => step != Lanes::Index,
    };
    let store = kernel.steps.iter().find_map(|&(kind, step)| match step {
        Lanes::Store { stream, .. } => Some((stream, kind)),
        _ => None,
    });
    store.filter(|_| !kernel.is_descending && kernel.steps.iter().all(is_regular))
}

impl Emitter<'_> {
    pub(super) fn kernel(&mut self, vector: &VectorLoop) {
        let kernel = &self.graph.kernels[vector.kernel];
        let mut vectors: Vec<u8> = vector.vectors.iter().map(|&register| self.register(register)).collect();
        let placed = Placed {
            kernel,
            temporary: vectors.pop().expect("a kernel has a temporary"),
            totals: vectors.split_off(kernel.register_count()),
            steps: kernel.registers().into_iter().map(|number| vectors[number]).collect(),
            ends: vector.ends.iter().map(|&end| self.register(end)).collect(),
            result: self.register(vector.result),
            exit: self.ops.label(),
        };
        let count = Place::Register(self.register(vector.count));
        self.fill_permanent_registers(vector, &placed);
        self.op(opcodes::LOAD, true, R11, count);
        if !kernel.is_descending {
            self.op(opcodes::NEG, true, 0, Place::Register(R11));
        }

        let (top, done) = (self.ops.label(), placed.exit);
        let steps = kernel.steps.iter().filter(|step| !step.1.is_permanent()).count();
        let copies = [4, 2].into_iter().find(|copies| copies * steps <= MOST_STEPS).unwrap_or(1);
        if let Some((stream, kind)) = stream_to_align(kernel).filter(|_| copies > 1) {
            self.aligned_rounds(&placed, (stream, kind), copies as i32, [top, done]);
        }
        self.align_loop(done);
        self.bind(top);
        for copy in 1..=copies {
            self.round(&placed, kernel.lanes(), 0);
            self.end_round(&placed, copy, done);
            let advance = if kernel.is_descending { Alu::Sub } else { Alu::Add };
            self.alu_immediate(advance, true, Place::Register(R11), kernel.lanes().cast_signed());
            self.jump_if(Flags::EQUAL.negate_if(copy == copies), if copy == copies { top } else { done });
        }
        self.bind(done);

        match kernel.outcome {
            Outcome::None => {}
            Outcome::Total { op, kind, .. } => self.combine_totals(&placed, op, kind),
            Outcome::Passed(_) => {
                self.op(opcodes::LOAD, false, placed.result, count);
                let less_remaining = if kernel.is_descending { Alu::Sub } else { Alu::Add };
                self.op(less_remaining.on_register(), false, placed.result, Place::Register(R11));
            }
        }
        self.ops.extend(VZEROUPPER);
    }

    fn fill_permanent_registers(&mut self, vector: &VectorLoop, placed: &Placed) {
        let (kernel, last_lane) = (placed.kernel, placed.kernel.lanes() as u8 - 1);
        for (&(kind, step), &result) in kernel.steps.iter().zip(&placed.steps) {
            if let Lanes::Broadcast(scalar) = step {
                self.op(broadcast(kind), false, result, self.place_of(self.location(vector.scalars[scalar])));
            } else if let Lanes::Table([low, high]) = step {
                self.load_pooled(broadcast(Kind::Long), result, low);
                self.load_pooled(broadcast(Kind::Long), XMM15, high);
                self.vectors(placed, kind).emit(VPUNPCKLQDQ, result, result, XMM15);
            } else if step == Lanes::Index {
                let number = |lane| if kernel.is_descending { last_lane.wrapping_sub(lane as u8) } else { lane as u8 };
                self.load_pooled(VPMOVSXBD, result, u64::from_le_bytes(std::array::from_fn(number)));
            }
        }
        if let Outcome::Total { neutral, .. } = kernel.outcome {
            placed
                .totals
                .iter()
                .for_each(|&total| self.op(VMOVUPS, false, total, Place::Register(placed.steps[neutral])));
        }
    }

    fn load_pooled(&mut self, opcode: Opcode, result: u8, bits: u64) {
        self.op(opcode, false, result, Place::Relative);
        let label = self.pooled(bits);
        self.refer_to(label, Immediate::None);
    }

    fn vectors(&mut self, placed: &Placed, kind: Kind) -> Vectors<'_> {
        Vectors { ops: &mut self.ops, kind, temporaries: [XMM15, placed.temporary] }
    }

    /// Runs most of a long count with one test for several rounds, and with no store that spans two cache lines. Leaves a
    /// few whole rounds for the loop at `top`.
    fn aligned_rounds(
        &mut self,
        placed: &Placed,
        (stream, kind): (usize, Kind),
        copies: i32,
        [top, done]: [DynamicLabel; 2],
    ) {
        let (lanes, shift) = (placed.kernel.lanes().cast_signed(), kind.log2_size() as u8);
        let (left, start, end) = (Place::Register(R11), self.ops.label(), self.ops.label());
        let address = Place::Memory { base: Some(placed.ends[stream]), index: Some(R11), shift, offset: 0 };
        self.alu_immediate(Alu::Cmp, true, left, -FEWEST_ALIGNED_ROUNDS * lanes);
        self.jump_if(Flags::GREATER, top);
        self.short_rounds(placed, shift, address, Kernel::BYTES - SHORT_ROUND);

        self.alu_immediate(Alu::Add, true, left, copies * lanes);
        self.align_loop(end);
        self.bind(start);
        (-copies..0).for_each(|copy| self.round(placed, lanes.cast_unsigned(), copy * lanes));
        self.alu_immediate(Alu::Add, true, left, copies * lanes);
        self.jump_if(Flags::GREATER.negate_if(true), start);
        self.bind(end);
        self.alu_immediate(Alu::Sub, true, left, copies * lanes);

        self.short_rounds(placed, shift, Place::at(R11, 0), lanes.cast_unsigned() - 1);
        self.op(opcodes::TEST, true, R11, left);
        self.jump_if(Flags::EQUAL, done);
    }

    /// Runs short rounds while an address has any of some bits.
    fn short_rounds(&mut self, placed: &Placed, shift: u8, address: Place, bits: u32) {
        let (lanes, start, end) = (SHORT_ROUND >> shift, self.ops.label(), self.ops.label());
        self.bind(start);
        self.op(opcodes::LEA, false, placed.result, address);
        self.alu_immediate(Alu::And, false, Place::Register(placed.result), bits.cast_signed());
        self.jump_if(Flags::EQUAL, end);
        self.round(placed, lanes, 0);
        self.alu_immediate(Alu::Add, true, Place::Register(R11), lanes.cast_signed());
        self.jump(start);
        self.bind(end);
    }

    /// Does the steps for so many iterations, which start `ahead` elements from where the streams are.
    fn round(&mut self, placed: &Placed, lanes: u32, ahead: i32) {
        let (kernel, mut has_unchecked_load) = (placed.kernel, true);
        for (&(kind, step), &result) in kernel.steps.iter().zip(&placed.steps) {
            let (stream, register) = match step {
                Lanes::Load(stream) => (stream, result),
                Lanes::Store { stream, value } => (stream, placed.steps[value]),
                _ => {
                    self.vectors(placed, kind).step(step, result, &placed.steps);
                    continue;
                }
            };
            let is_store = matches!(step, Lanes::Store { .. });
            if std::mem::replace(&mut has_unchecked_load, !is_store) && is_store && kernel.exits_on_fault {
                self.op(
                    opcodes::CMP_IMMEDIATE_BYTE,
                    false,
                    0,
                    Place::at(THREAD, offset_of!(ThreadData, has_faulted) as i32),
                );
                self.immediate(Immediate::Byte(0));
                self.jump_if(Flags::NOT_EQUAL, placed.exit);
            }
            let shift = kind.log2_size() as u8;
            let offset = (ahead + if kernel.is_descending { 1 - lanes.cast_signed() } else { 0 }) << shift;
            let (opcode, wide) = transfer(lanes << shift, is_store);
            self.op(
                opcode,
                wide,
                register,
                Place::Memory { base: Some(placed.ends[stream]), index: Some(R11), shift, offset },
            );
        }
    }

    /// Takes a whole round into the outcome, and moves the index on.
    fn end_round(&mut self, placed: &Placed, copy: usize, done: DynamicLabel) {
        let (kernel, lanes) = (placed.kernel, placed.kernel.lanes());
        match kernel.outcome {
            Outcome::None => {}
            Outcome::Total { op, kind, term, .. } => {
                let total = placed.totals[copy % placed.totals.len()];
                self.vectors(placed, kind).binary(op, total, total, placed.steps[term]);
            }
            Outcome::Passed(mask) => {
                let in_use = u32::MAX >> (Kernel::BYTES - (lanes << kernel.steps[mask].0.log2_size()));
                self.op(VPMOVMSKB, false, placed.result, Place::Register(placed.steps[mask]));
                self.alu_immediate(Alu::And, false, Place::Register(placed.result), in_use.cast_signed());
                self.jump_if(Flags::NOT_EQUAL, done);
            }
        }
        if let Some(index) = kernel.steps.iter().position(|step| step.1 == Lanes::Index).map(|step| placed.steps[step])
        {
            self.load_pooled(broadcast(Kind::Int), XMM15, lanes.into());
            self.vectors(placed, Kind::Int).binary(Binary::Add, index, index, XMM15);
        }
    }

    /// Joins the partial totals, and folds them in half until the first lane holds all.
    fn combine_totals(&mut self, placed: &Placed, op: Binary, kind: Kind) {
        let [total, other] = placed.totals[..] else { unreachable!("a total has two registers") };
        let (size, bytes) = (1 << kind.log2_size(), placed.kernel.lanes() << kind.log2_size());
        let mut vectors = self.vectors(placed, kind);
        vectors.binary(op, total, total, other);
        for (half, shuffle, order) in
            [(16, VPERMQ, 0b01_00_11_10), (8, VPSHUFD, 0b01_00_11_10), (4, VPSHUFD, 0b10_11_00_01)]
        {
            if (size..bytes).contains(&half) {
                vectors.shuffle(shuffle, other, total, order);
                vectors.binary(op, total, total, other);
            }
        }
        self.op(opcodes::VMOV_TO_BITS, size == 8, total, Place::Register(placed.result));
    }
}
