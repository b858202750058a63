//! Gives a vector kernel its registers. Vectors live only inside its one instruction, so none is ever spilled.

use rjvm_optimizer::ir::{KernelId, Outcome, Type, Value};

use super::Lowering;
use crate::machine::function::Content;
use crate::machine::instruction::{Address, Inst, Plain, Source, VectorLoop};
use crate::machine::opcodes;
use crate::machine::operand::{Operand, VReg};

impl Lowering<'_> {
    pub(super) fn kernel(&mut self, value: Value, id: KernelId) -> Option<VReg> {
        let (kernel, args) = (&self.graph.kernels[id], &self.graph[value].args);
        let (streams, scalars) = args[1..].split_at(2 * kernel.streams);
        let scalars: Vec<VReg> = scalars.iter().map(|&scalar| self.in_vector_register(scalar)).collect();
        let end = |stream: &[Value]| {
            let address = self.raw_address(stream[0], stream[1]);
            self.effective_address(address)
        };
        let ends: Vec<VReg> = streams.chunks(2).map(end).collect();
        let count = self.zero_extended(args[0]);
        let totals = if let Outcome::Total { .. } = kernel.outcome { VectorLoop::TOTALS } else { 0 };
        let vectors: Vec<VReg> =
            (0..1 + totals + kernel.register_count()).map(|_| self.function.new_register(Content::Float)).collect();
        let result = self.word();

        let mut operands: Vec<Operand> = ends.iter().chain([&count]).copied().map(Operand::reg_use).collect();
        operands.extend(scalars.iter().copied().map(Operand::kept));
        operands.extend(vectors.iter().copied().chain([result]).map(Operand::reg_def_at_start));
        self.push(Inst::Vector(Box::new(VectorLoop { kernel: id, count, ends, scalars, vectors, result })), &operands);
        (kernel.outcome != Outcome::None).then_some(result)
    }

    fn effective_address(&mut self, address: Address) -> VReg {
        self.define(Content::Word, Plain::new(opcodes::LEA, true, Source::Memory(address)))
    }

    fn in_vector_register(&mut self, scalar: Value) -> VReg {
        let (register, ty) = (self.register(scalar), self.graph[scalar].ty);
        if ty.is_float() {
            return register;
        }
        self.define(Content::Float, Plain::new(opcodes::VMOV_FROM_BITS, ty == Type::I64, Source::Anywhere(register)))
    }
}
