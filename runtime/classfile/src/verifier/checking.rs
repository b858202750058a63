//! Verification by type checking (JVMS 4.10.1): one pass over the code, which must agree with its stack maps.

use std::fmt;
use std::rc::Rc;

use super::frame::Frame;
use super::types::{Type, Types};
use super::{REASON, Verdict, Verifier, ensure, reject};
use crate::attribute::Handler;
use crate::bytecode;
use crate::flow::BitSet;

impl Verifier<'_, '_> {
    pub(super) fn check(&mut self, handlers: &[(Handler, Type)], starts: &BitSet) -> Verdict {
        self.bci = 0;
        let maps = self.stack_maps(starts)?;
        let map_at = |bci: u32| match maps.binary_search_by_key(&bci, |&(at, _)| at) {
            Ok(index) => Ok(&maps[index].1),
            Err(_) => reject(format_args!("Expecting a stackmap frame at branch target {bci}")),
        };
        let mut upcoming = maps.iter().peekable();
        let mut falls_in = true;
        for instruction in bytecode::instructions(&self.code.bytecode) {
            self.bci = instruction.bci;
            if let Some((_, map)) = upcoming.next_if(|&&(at, _)| at == instruction.bci) {
                if falls_in {
                    conform(self.types, &self.frame, map, format_args!("Instruction type does not match stack map"))?;
                }
                self.frame = map.clone();
                self.locals_changed = true;
            } else {
                ensure!(falls_in, "Expecting a stack map frame");
            }
            self.execute_with_handlers(&instruction, handlers, |verifier, target, frame| {
                let complaint = format_args!("Stack map does not match the one at exception handler {target}");
                conform(verifier.types, frame, map_at(target)?, complaint)
            })?;
            for target in instruction.targets() {
                let complaint = format_args!("Inconsistent stackmap frames at branch target {target}");
                conform(self.types, &self.frame, map_at(target)?, complaint)?;
            }
            falls_in = instruction.opcode.falls_through();
        }
        self.bci = self.code.bytecode.len() as u32;
        ensure!(!falls_in, "Control flow falls through code end");
        Ok(())
    }
}

/// Checks that `frame` may be used as `map`.
fn conform(types: &mut Types, frame: &Frame, map: &Frame, complaint: fmt::Arguments) -> Verdict {
    ensure!(
        frame.stack.len() == map.stack.len(),
        "{complaint}{REASON}Current frame's stack size doesn't match stackmap."
    );
    let mut slot = |part: &str, index: usize, found: Type, wanted: Type| {
        ensure!(
            types.is_assignable(found, wanted)?,
            "{complaint}{REASON}Type {} (current frame, {part}[{index}]) is not assignable to {} (stack map, {part}[{index}])",
            types.display(found),
            types.display(wanted)
        );
        Ok(())
    };
    if !Rc::ptr_eq(&frame.locals, &map.locals) {
        map.locals.iter().enumerate().try_for_each(|(i, &wanted)| slot("locals", i, frame.local(i), wanted))?;
    }
    map.stack.iter().enumerate().try_for_each(|(i, &wanted)| slot("stack", i, frame.stack[i], wanted))?;
    let flags_fit = map.this_uninitialized || !frame.this_uninitialized;
    ensure!(flags_fit, "{complaint}{REASON}Current frame's flags are not assignable to stack map frame's.");
    Ok(())
}
