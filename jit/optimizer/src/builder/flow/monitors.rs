//! Proves that a method's locking is structured, so that compiled code needs no checks for it.
//!
//! Each lock must be taken and released through one local that is not written in between, as compilers do it.

use rjvm_classfile::Opcode;
use rjvm_classfile::bytecode::{Instruction, Op};

use super::{CodeBlock, Handler, body, can_throw, covering};

/// The locals that hold the locked objects, outermost first.
type Locks = Vec<u16>;

pub fn are_balanced(code: &[u8], blocks: &[CodeBlock], handlers: &[Handler]) -> bool {
    if !code.contains(&(Opcode::Monitorenter as u8)) && !code.contains(&(Opcode::Monitorexit as u8)) {
        return true;
    }
    let mut entries: Vec<Option<Locks>> = vec![None; blocks.len()];
    entries[0] = Some(Locks::new());
    let mut work = vec![0];
    while let Some(index) = work.pop() {
        let block = &blocks[index];
        let mut locks = entries[index].clone().unwrap_or_default();
        let mut flow = |targets: &[usize], locks: &Locks| {
            targets.iter().all(|&target| {
                work.extend(entries[target].is_none().then_some(target));
                entries[target].get_or_insert_with(|| locks.clone()) == locks
            })
        };
        let catches_all = covering(handlers, block.start).any(|handler| handler.catch_type == 0);
        let mut recent = [None; 2];
        for instruction in body(code, block) {
            if can_throw(instruction.op) && !((locks.is_empty() || catches_all) && flow(&block.handlers, &locks)) {
                return false;
            }
            if !step(instruction.op, local_on_top(recent), &mut locks) {
                return false;
            }
            recent = [recent[1], Some(instruction)];
        }
        if !flow(&block.successors, &locks) {
            return false;
        }
    }
    true
}

/// The local that holds the same value as the top of the stack, after these two instructions.
fn local_on_top(recent: [Option<Instruction>; 2]) -> Option<u16> {
    match recent[1]?.op {
        Op::Load(_, local) => Some(local),
        Op::Store(_, local) if recent[0]?.opcode == Opcode::Dup => Some(local),
        _ => None,
    }
}

/// Applies an instruction to the locks, and says whether it keeps to the rules.
fn step(op: Op, top: Option<u16>, locks: &mut Locks) -> bool {
    match op {
        Op::MonitorEnter => top.inspect(|&local| locks.push(local)).is_some(),
        Op::MonitorExit => top.is_some() && locks.pop() == top,
        Op::Store(ty, local) => !locks.iter().any(|held| (local..local + ty.slots() as u16).contains(held)),
        Op::Return(_) => locks.is_empty(),
        _ => true,
    }
}
