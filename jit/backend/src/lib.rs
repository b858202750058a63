//! The optimizing compiler's back end: from an optimized graph to x86-64 machine code, with its stack maps and frame
//! states. Scalar code uses `CpuFeatures::BASELINE`, and vector loops use AVX2.

mod allocator;
mod emit;
mod lower;
mod machine;
mod metadata;
#[cfg(test)]
mod tests;

use std::fmt;

use rjvm_optimizer::ir::{ConstId, Graph, Leaf, OriginId};
use rjvm_runtime::execution::code::{Records, Relocation};

/// The address of each leaf function.
pub type LeafAddresses = fn(Leaf) -> usize;

/// A method's machine code, not yet at its place in the code cache.
pub struct Code {
    /// The instructions, and then the constants and jump tables.
    pub bytes: Vec<u8>,
    /// How many of `bytes` are instructions.
    pub instructions: usize,
    pub compiled_entry: u32,
    pub frame_size: u32,
    pub relocations: Vec<Relocation>,
    pub records: Records,
    /// The constant objects, in the order that relocations and records number them.
    pub objects: Vec<ConstId>,
    /// The offset of each instruction whose node has an origin.
    pub origins: Vec<(u32, OriginId)>,
}

/// Why a graph has no machine code.
#[derive(Debug)]
pub enum Failure {
    FrameTooLarge,
    TooManyConstants,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Failure::FrameTooLarge => f.write_str("the frame is too large"),
            Failure::TooManyConstants => f.write_str("it has too many constants"),
        }
    }
}

/// The machine code for an optimized graph, whose classes and methods are those of the running VM.
pub fn compile(graph: &Graph, leaves: LeafAddresses) -> Result<Code, Failure> {
    let lowered = lower::lower(graph, leaves);
    emit::emit(graph, &lowered, &allocator::allocate(&lowered.function))
}
