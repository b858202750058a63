//! Kernels: loops over arrays that do the work of several iterations, one in each lane of a vector, in every round.
//!
//! The widest kind of lane fills the [`Kernel::BYTES`] bytes of a vector. Narrower ones lie at the start of theirs.

use cranelift_entity::entity_impl;
use smallvec::SmallVec;

use super::{Binary, Kind, Test, Unary};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct KernelId(u32);
entity_impl!(KernelId, "kernel");

/// What a step of a round does to all lanes alike. Its operands are the numbers of earlier steps.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Lanes {
    /// The scalar with this number, or its low bits, in every lane.
    Broadcast(usize),
    /// The number of each lane's iteration, from zero, as an `int`.
    Index,
    /// These sixteen bytes, in each half of the vector.
    Table([u64; 2]),
    /// The next elements of the stream with this number.
    Load(usize),
    Store {
        stream: usize,
        value: usize,
    },
    /// One that [`Kernel::supports`]. A shift's counts are less than the width of a lane.
    Binary(Binary, usize, usize),
    /// The product of `long`s that both lie in the range of `int`.
    ShortProduct(usize, usize),
    /// A shift of lanes wider than a byte, whose count may exceed their width.
    Shift(Binary, usize, u8),
    /// A square root or a rounding.
    Unary(Unary, usize),
    Fma(usize, usize, usize),
    /// Java's cast from lanes of this kind, but for a number out of an `int`'s range, which becomes the least `int`.
    Convert(Kind, usize),
    /// A mask: all ones where an equality or a signed or floating-point order holds, and otherwise zeros.
    Compare(Test, usize, usize),
    /// `(mask, where it is set, where it is not)`
    Select(usize, usize, usize),
    /// `(bytes, positions)`: for each position, that byte of the same half of the vector.
    Lookup(usize, usize),
    /// `(bytes, zeros)`: the sum of the unsigned bytes of each `long`.
    SumOfBytes(usize, usize),
}

impl Lanes {
    /// Whether its register is in use from before the first round.
    pub fn is_permanent(self) -> bool {
        matches!(self, Lanes::Broadcast(_) | Lanes::Index | Lanes::Table(_))
    }

    fn operands(self) -> SmallVec<usize, 3> {
        use Lanes::*;
        match self {
            Broadcast(_) | Index | Table(_) | Load(_) => SmallVec::new(),
            Store { value: a, .. } | Shift(_, a, _) | Unary(_, a) | Convert(_, a) => [a].into(),
            Binary(_, a, b) | ShortProduct(a, b) | Compare(_, a, b) | Lookup(a, b) | SumOfBytes(a, b) => [a, b].into(),
            Fma(a, b, c) | Select(a, b, c) => [a, b, c].into(),
        }
    }
}

/// The result of a kernel.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Outcome {
    #[default]
    None,
    /// The bits of what an operation makes of a step's lanes of all rounds. `neutral` is a broadcast.
    Total { op: Binary, kind: Kind, term: usize, neutral: usize },
    /// It stops at the first round in which this mask has a lane set, and gives the number of iterations before that round.
    Passed(usize),
}

#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct Kernel {
    /// Each with the kind of its lanes.
    pub steps: Vec<(Kind, Lanes)>,
    /// How many runs of adjacent elements it reads or writes.
    pub streams: usize,
    /// Whether it goes through all of them from the highest address down.
    pub is_descending: bool,
    /// Whether it exits instead of storing once a load has faulted, because that load's lanes are undefined.
    pub exits_on_fault: bool,
    pub outcome: Outcome,
}

impl Kernel {
    pub const BYTES: u32 = 32;
    /// The back end needs the other vector registers for totals and temporaries.
    pub const MOST_REGISTERS: usize = 12;
    /// Each stream gets a general register.
    pub const MOST_STREAMS: usize = 10;

    /// Whether lanes of a kind can do an operation. Integer lanes are signed.
    pub fn supports(op: Binary, kind: Kind) -> bool {
        use Binary::*;
        match op {
            Add | Sub | And | Or | Xor | Min | Max => true,
            Mul => kind != Kind::Byte,
            Div => kind.ty().is_float(),
            Shl | UnsignedShr => matches!(kind, Kind::Int | Kind::Long),
            Shr => kind == Kind::Int,
            _ => false,
        }
    }

    /// How many iterations a round does.
    pub fn lanes(&self) -> u32 {
        Kernel::BYTES >> self.steps.iter().map(|step| step.0.log2_size()).max().unwrap_or(0)
    }

    /// The number of each step's register, which may be that of an operand.
    pub fn registers(&self) -> Vec<usize> {
        let mut last_uses: Vec<usize> = (0..self.steps.len()).collect();
        for (position, (_, lanes)) in self.steps.iter().enumerate() {
            lanes.operands().into_iter().for_each(|operand| last_uses[operand] = position);
        }
        if let Outcome::Total { term: step, .. } | Outcome::Passed(step) = self.outcome {
            last_uses[step] = self.steps.len();
        }
        let mut permanent = 0..;
        let first_free = self.steps.iter().filter(|step| step.1.is_permanent()).count();
        let mut busy_until = vec![0; self.steps.len()];
        let mut assign = |(position, (_, lanes)): (usize, &(Kind, Lanes))| {
            if lanes.is_permanent() {
                return permanent.next();
            }
            let free = busy_until.iter().position(|&last_use| last_use <= position)?;
            busy_until[free] = last_uses[position];
            Some(first_free + free)
        };
        self.steps.iter().enumerate().map(|step| assign(step).expect("no step needs two registers")).collect()
    }

    pub fn register_count(&self) -> usize {
        self.registers().into_iter().max().map_or(0, |last| last + 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_register_is_free_after_its_last_use_unless_it_holds_a_broadcast() {
        use Lanes::*;
        let add = |a, b| Binary(super::Binary::Add, a, b);
        let steps = [Load(0), Broadcast(0), add(0, 1), Load(1), add(2, 3), add(4, 3), Store { stream: 0, value: 5 }];
        let kernel = Kernel { steps: steps.map(|lanes| (Kind::Int, lanes)).into(), ..Kernel::default() };
        assert_eq!(kernel.registers(), [1, 0, 1, 2, 1, 1, 1]);
    }
}
