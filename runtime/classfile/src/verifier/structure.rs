//! The static constraints (JVMS 4.9.1) that need no types: where instructions start, and the form of their operands.

use super::{Rejection, Strategy, Verdict, Verifier, ensure, reject};
use crate::attribute::{self, Handler, LocalVariable};
use crate::bytecode::{self, DecodeError, Instruction, Op, Opcode};
use crate::flow::BitSet;
use crate::subroutines;

impl Verifier<'_, '_> {
    /// Gives the positions at which instructions start.
    pub(super) fn check_structure(&mut self, strategy: Strategy) -> Verdict<BitSet> {
        let code = &*self.code.bytecode;
        let mut starts = BitSet::new(code.len());
        let mut branches = Vec::new();
        while (self.bci as usize) < code.len() {
            let instruction = bytecode::try_decode(code, self.bci).or_else(|error| self.undecodable(error))?;
            self.check_form(&instruction)?;
            starts.set(self.bci as usize, true);
            branches.extend(instruction.targets().map(|target| (self.bci, target)));
            self.bci = instruction.next_bci();
        }
        self.check_tables(&starts)?;
        for (bci, target) in branches {
            self.bci = bci;
            let offset = target.wrapping_sub(bci) as i32;
            ensure!(offset.unsigned_abs() <= 0xffff, "Illegal target of jump or branch (bci {bci} + offset {offset})");
            let complaint = "Expecting a stackmap frame at branch target";
            ensure!(
                starts.contains(target as usize) || strategy == Strategy::Inference,
                "{complaint} {}",
                target as i32
            );
            ensure!(starts.contains(target as usize), "Illegal target of jump or branch");
        }
        Ok(starts)
    }

    /// The ranges of handlers and of local variables must hold whole instructions.
    fn check_tables(&self, starts: &BitSet) -> Verdict {
        let is_start = |bci: u32| starts.contains(bci as usize);
        let is_end = |bci: u32| is_start(bci) || bci as usize == self.code.bytecode.len();
        let check = |legal: bool, what: &str, value: u32| match legal {
            true => Ok(()),
            false => Err(Rejection::ClassFormat(format!("Illegal {what} {value}"))),
        };
        for Handler { start, end, target, .. } in self.code.handlers() {
            check(is_start(start), "exception table start_pc", start)?;
            check(is_end(end), "exception table end_pc", end)?;
            check(is_start(target), "exception table handler_pc", target)?;
        }
        if self.class.version.major > 50 {
            for LocalVariable { start, end, .. } in attribute::local_variables(&self.code.local_table) {
                check(is_start(start), "local variable table start_pc", start)?;
                check(is_end(end), "local variable table length", end - start)?;
            }
        }
        Ok(())
    }

    fn undecodable<T>(&self, error: DecodeError) -> Verdict<T> {
        match error {
            DecodeError::BadOpcode(byte) => reject(format_args!("Bad instruction: {byte:x}")),
            DecodeError::Truncated => reject("Bad instruction"),
            DecodeError::BadWide => reject("Bad wide instruction"),
            DecodeError::BadArrayType => reject("Illegal primitive array type"),
            DecodeError::BadSwitch if self.code.bytecode[self.bci as usize] == Opcode::Tableswitch as u8 => {
                reject("low must be less than or equal to high in tableswitch")
            }
            DecodeError::BadSwitch => reject("number of keys in lookupswitch less than 0"),
        }
    }

    fn check_form(&self, instruction: &Instruction) -> Verdict {
        let (code, major) = (&*self.code.bytecode, self.class.version.major);
        match instruction.op {
            Op::Switch(switch) => {
                let padding = &code[instruction.bci as usize + 1..switch.default_position() as usize];
                let padded = major >= 51 || padding.iter().all(|&byte| byte == 0);
                ensure!(padded, "Nonzero padding byte in lookupswitch or tableswitch");
                ensure!(switch.cases().is_sorted_by(|a, b| a.key < b.key), "Bad lookupswitch instruction");
            }
            // Inference does not apply the rules to code that is never reached.
            Op::Load(ty, local) | Op::Store(ty, local) if major < 50 => {
                ensure!(
                    usize::from(local) + ty.slots() <= self.code.max_locals.into(),
                    "Illegal local variable number"
                );
            }
            // The parser has inlined all subroutines that are allowed and well formed.
            Op::Jsr(_) | Op::Ret(_) => {
                let reason = (major < 51).then(|| subroutines::inline(self.code, &self.class.pool).err()).flatten();
                return reject(reason.unwrap_or("Bad instruction"));
            }
            _ => {}
        }
        Ok(())
    }
}
