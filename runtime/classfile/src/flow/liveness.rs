//! Which locals may still be read.
//!
//! Any instruction is taken to be able to throw, so what a handler reads is live in all of its range.

use super::{BitSet, Blocks};
use crate::bytecode::Op;

/// The live locals before each instruction of a method. Of a `long` or `double`, only the first slot is live.
#[derive(Clone, Debug)]
pub struct Liveness {
    /// For each position in the code, an index into `sets`.
    set_at: Vec<u32>,
    sets: Vec<BitSet>,
}

/// An instruction that reads or overwrites a local.
struct Access {
    /// The position after the instruction.
    end: u32,
    local: usize,
    reads: bool,
}

impl Liveness {
    /// Analyzes a method.
    pub fn new(code: &[u8], exception_table: &[u8], max_locals: u16) -> Liveness {
        let blocks = Blocks::new(code, exception_table);
        let mut accesses = Vec::new();
        let mut bounds = vec![0];
        for block in blocks.iter() {
            accesses.extend(block.instructions(code).filter_map(|instruction| {
                let (local, reads) = match instruction.op {
                    Op::Load(_, local) | Op::Increment { local, .. } | Op::Ret(local) => (local, true),
                    Op::Store(_, local) => (local, false),
                    _ => return None,
                };
                Some(Access { end: instruction.next_bci(), local: local.into(), reads })
            }));
            bounds.push(accesses.len());
        }

        let none = BitSet::new(max_locals.into());
        // Walks a block backwards. `visit` sees each range of positions that has the same live locals.
        let walk = |index: usize, live_in: &[BitSet], visit: &mut dyn FnMut(u32, u32, &BitSet)| {
            let block = &blocks[index];
            let mut caught = none.clone();
            block.handlers.iter().for_each(|&handler| _ = caught.union_with(&live_in[handler]));
            let mut live = caught.clone();
            block.successors.iter().for_each(|&successor| _ = live.union_with(&live_in[successor]));
            let mut end = block.end;
            for access in accesses[bounds[index]..bounds[index + 1]].iter().rev() {
                let wanted = access.reads || caught.contains(access.local);
                if wanted != live.contains(access.local) {
                    visit(access.end, end, &live);
                    live.set(access.local, wanted);
                    end = access.end;
                }
            }
            visit(block.start, end, &live);
            live
        };

        let mut live_in = vec![none.clone(); blocks.len()];
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for index in (0..blocks.len()).rev() {
                let live = walk(index, &live_in, &mut |_, _, _| {});
                changed |= live_in[index].union_with(&live);
            }
        }

        let mut liveness = Liveness { set_at: vec![0; code.len()], sets: vec![none.clone()] };
        for index in 0..blocks.len() {
            walk(index, &live_in, &mut |start, end, live| {
                liveness.set_at[start as usize..end as usize].fill(liveness.sets.len() as u32);
                liveness.sets.push(live.clone());
            });
        }
        liveness
    }

    /// The locals that may be read, before they are overwritten, from the instruction at `bci` on.
    #[inline]
    pub fn live_before(&self, bci: u32) -> &BitSet {
        &self.sets[self.set_at.get(bci as usize).map_or(0, |&index| index as usize)]
    }
}
