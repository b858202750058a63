//! The control flow of one method's bytecode: its blocks, its loops and its live locals.
//!
//! Invariant: blocks are numbered so that each loop is a contiguous run that starts with its header, and every edge goes
//! forward unless it goes to the header of a loop around its source. An edge may enter a loop past its header.

mod monitors;
mod order;

use std::ops::Range;

use rjvm_classfile::attribute::{self, Handler};
use rjvm_classfile::bytecode::{BinaryOp, Instruction, Op, decode, instructions};
use rjvm_classfile::flow::{Blocks, Liveness};
use rjvm_classfile::{BasicType, Opcode};
use smallvec::SmallVec;

use super::program::MethodInfo;

/// A run of instructions with one entry, all covered by the same handlers.
#[derive(Clone, Default, Debug)]
pub struct CodeBlock {
    pub start: u32,
    pub end: u32,
    /// The position of its last instruction.
    pub last: u32,
    pub successors: SmallVec<usize, 2>,
    /// The blocks of the handlers that its instructions can throw to.
    pub handlers: SmallVec<usize, 2>,
    pub predecessors: u32,
    /// If it heads a loop, the first block after the loop.
    pub loop_end: Option<usize>,
}

impl CodeBlock {
    fn edges(&self) -> impl Iterator<Item = usize> + '_ {
        self.successors.iter().chain(&self.handlers).copied()
    }
}

#[derive(Clone, Copy, Default)]
pub struct LocalUse {
    pub is_loaded: bool,
    pub is_written: bool,
    /// It is written, and not only by increments.
    pub is_assigned: bool,
    pub is_switched_on: bool,
}

/// What the builder knows about a method's bytecode before it parses it.
pub struct Flow {
    code: Box<[u8]>,
    pub blocks: Vec<CodeBlock>,
    /// Whether every `monitorexit` matches its `monitorenter`, on every path.
    pub balanced: bool,
    handlers: Vec<Handler>,
    /// The blocks in the order of the code, and the number that each has in `blocks`.
    unsorted: Blocks,
    numbers: Vec<usize>,
    liveness: Liveness,
}

impl Flow {
    pub fn of(&MethodInfo { code, exception_table, max_locals, .. }: &MethodInfo) -> Flow {
        let handlers: Vec<_> = attribute::handlers(exception_table).collect();
        let unsorted = Blocks::new(code, exception_table);
        let (blocks, numbers) = order::sort(with_real_edges(code, &unsorted, &handlers));
        let liveness = Liveness::new(code, exception_table, max_locals);
        let balanced = monitors::are_balanced(code, &blocks, &handlers);
        Flow { code: code.into(), blocks, balanced, handlers, unsorted, numbers, liveness }
    }

    /// The reachable block that starts at `bci`.
    pub fn block_at(&self, bci: u32) -> usize {
        self.numbers[self.unsorted.containing(bci).expect("the position is in the code")]
    }

    /// The handlers that cover `bci`, in the order in which they are tried.
    pub fn handlers_at(&self, bci: u32) -> impl Iterator<Item = Handler> + '_ {
        covering(&self.handlers, bci)
    }

    /// Whether a local can be read after control reaches `bci`, before it is written.
    pub fn is_live(&self, bci: u32, local: usize) -> bool {
        self.liveness.live_before(bci).contains(local)
    }

    /// Whether the instruction at `bci` takes a reference off the stack, and nothing ever reads it.
    pub fn drops_top(&self, bci: u32) -> bool {
        let instruction = decode(&self.code, bci);
        match instruction.op {
            Op::Store(_, local) => !self.is_live(instruction.next_bci(), local.into()),
            _ => instruction.opcode == Opcode::Pop,
        }
    }

    /// Whether a loop holds a switch, as that of an interpreter does.
    pub fn switches_in_loop(&self) -> bool {
        let mut loops = self.blocks.iter().enumerate().filter_map(|(header, block)| Some(header..block.loop_end?));
        let switches = |block: &CodeBlock| matches!(decode(&self.code, block.last).op, Op::Switch(_));
        loops.any(|blocks| self.blocks[blocks].iter().any(switches))
    }

    /// For each local, how these blocks use it.
    pub fn local_uses(&self, blocks: Range<usize>, max_locals: usize) -> Vec<LocalUse> {
        let mut uses = vec![LocalUse::default(); max_locals];
        let mut previous = Op::Nop;
        for instruction in self.blocks[blocks].iter().flat_map(|block| body(&self.code, block)) {
            if let (Op::Load(_, local), Op::Switch(_)) =
                (std::mem::replace(&mut previous, instruction.op), instruction.op)
            {
                uses[usize::from(local)].is_switched_on = true;
            }
            match instruction.op {
                Op::Store(_, local) => {
                    let local = &mut uses[usize::from(local)];
                    (local.is_written, local.is_assigned) = (true, true);
                }
                Op::Increment { local, .. } => uses[usize::from(local)].is_written = true,
                Op::Load(_, local) => uses[usize::from(local)].is_loaded = true,
                _ => {}
            }
        }
        uses
    }

    /// The type of a local that is live at the start of a block: that of the first read that is reached.
    pub fn type_of_live_local(&self, start: u32, local: u16) -> BasicType {
        let mut seen = vec![false; self.unsorted.len()];
        let mut work = Vec::from_iter(self.unsorted.containing(start));
        while let Some(index) = work.pop() {
            let block = &self.unsorted[index];
            if std::mem::replace(&mut seen[index], true) || !self.is_live(block.start, local.into()) {
                continue;
            }
            let access = block.instructions(&self.code).find_map(|instruction| match instruction.op {
                Op::Load(ty, read) if read == local => Some(Some(ty)),
                Op::Increment { local: read, .. } if read == local => Some(Some(BasicType::Int)),
                Op::Store(_, written) if written == local => Some(None),
                _ => None,
            });
            match access {
                Some(Some(ty)) => return ty,
                Some(None) => work.extend(&block.handlers),
                None => work.extend(block.successors.iter().chain(&block.handlers)),
            }
        }
        unreachable!("a live local is read")
    }
}

fn body<'a>(code: &'a [u8], block: &CodeBlock) -> impl Iterator<Item = Instruction<'a>> + use<'a> {
    instructions(&code[..block.end as usize]).starting_at(block.start)
}

/// The handlers that cover `bci`, up to the first that catches everything.
fn covering(handlers: &[Handler], bci: u32) -> impl Iterator<Item = Handler> + '_ {
    let mut caught = false;
    let covers = handlers.iter().copied().filter(move |handler| (handler.start..handler.end).contains(&bci));
    covers.take_while(move |handler| !std::mem::replace(&mut caught, handler.catch_type == 0))
}

/// Whether compiled code can throw at an instruction. It never does at a `monitorexit`, because locks are balanced.
fn can_throw(op: Op) -> bool {
    match op {
        Op::Binary(BinaryOp::Div | BinaryOp::Rem, ty) => !ty.is_floating(),
        Op::Ldc(_) | Op::ArrayLoad(_) | Op::ArrayStore(_) | Op::ArrayLength | Op::Throw | Op::MonitorEnter => true,
        Op::GetStatic(_) | Op::PutStatic(_) | Op::GetField(_) | Op::PutField(_) | Op::Invoke(..) => true,
        Op::New(_) | Op::NewPrimitiveArray(_) | Op::NewReferenceArray(_) | Op::NewMultiArray { .. } => true,
        Op::CheckCast(_) | Op::InstanceOf(_) => true,
        _ => false,
    }
}

/// The blocks without the edges to handlers that compiled code cannot take. Those would make a loop of every handler
/// that covers its own `monitorexit`.
fn with_real_edges(code: &[u8], blocks: &Blocks, handlers: &[Handler]) -> Vec<CodeBlock> {
    let convert = |block: &rjvm_classfile::flow::Block| {
        let (mut last, mut throws) = (block.start, false);
        for instruction in block.instructions(code) {
            (last, throws) = (instruction.bci, throws || can_throw(instruction.op));
        }
        let targets = covering(handlers, block.start).filter_map(|handler| blocks.containing(handler.target));
        let (successors, handlers) = (block.successors.clone(), targets.filter(|_| throws).collect());
        CodeBlock { start: block.start, end: block.end, last, successors, handlers, ..CodeBlock::default() }
    };
    blocks.iter().map(convert).collect()
}
