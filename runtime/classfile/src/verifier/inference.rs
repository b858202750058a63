//! Verification by type inference (JVMS 4.10.2): frames flow along all edges until none changes.

use std::rc::Rc;

use super::frame::Frame;
use super::types::{Type, Types};
use super::{Verdict, Verifier, ensure, reject};
use crate::attribute::Handler;
use crate::flow::{Blocks, Worklist};

impl Verifier<'_, '_> {
    pub(super) fn infer(&mut self, handlers: &[(Handler, Type)]) -> Verdict {
        let code = self.code;
        let blocks = Blocks::new(&code.bytecode, &code.exception_table);
        let mut worklist = Worklist::new(&blocks, self.frame.clone());
        while let Some((index, frame)) = worklist.pop() {
            let mut flow = |types: &mut Types, target: u32, frame: &Frame| {
                let Some(block) = blocks.containing(target) else { return reject("Falling off the end of the code") };
                let mut verdict = Ok(());
                worklist.flow(block, frame, |old, new| {
                    merge(types, old, new).map_err(|why| verdict = Err(why)) == Ok(true)
                });
                verdict
            };
            self.frame = frame;
            self.locals_changed = true;
            for instruction in blocks[index].instructions(&code.bytecode) {
                self.bci = instruction.bci;
                self.execute_with_handlers(&instruction, handlers, |verifier, target, frame| {
                    flow(verifier.types, target, frame)
                })?;
                let next = instruction.next_bci();
                let next = (next == blocks[index].end && instruction.opcode.falls_through()).then_some(next);
                instruction.targets().chain(next).try_for_each(|target| flow(self.types, target, &self.frame))?;
            }
        }
        Ok(())
    }
}

/// Widens `old` to cover `new`, and says whether it changed.
fn merge(types: &mut Types, old: &mut Frame, new: &Frame) -> Verdict<bool> {
    ensure!(old.stack.len() == new.stack.len(), "Inconsistent stack height {} != {}", new.stack.len(), old.stack.len());
    let mut changed = new.this_uninitialized && !old.this_uninitialized;
    old.this_uninitialized |= new.this_uninitialized;
    for (slot, &other) in old.stack.iter_mut().zip(&new.stack) {
        let merged = types.merge(*slot, other);
        ensure!(merged != Type::Top, "Mismatched stack types");
        changed |= std::mem::replace(slot, merged) != merged;
    }
    let mut follows_wide = false;
    for index in 0..old.locals.len() {
        let merged = match types.merge(old.locals[index], new.local(index)) {
            Type::SecondHalf if !follows_wide => Type::Top,
            merged => merged,
        };
        follows_wide = merged.is_wide();
        if merged != old.locals[index] {
            Rc::make_mut(&mut old.locals)[index] = merged;
            changed = true;
        }
    }
    Ok(changed)
}
