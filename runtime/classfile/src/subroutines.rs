//! Rewrites a method that uses `jsr` and `ret` into one that does not.
//!
//! Each instruction is copied once for each arrangement of live return addresses that can reach it, so in a copy every
//! `ret` has one destination. That covers subroutines that nest, or that are left by a jump or an exception. A `jsr`
//! becomes `aconst_null` and `goto`, and a `ret` becomes `goto`. The verifier then checks the code that will run.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::attribute::{self, Handler};
use crate::bytecode::{self, Instruction, Op, Opcode};
use crate::flow::{Liveness, apply_to_stack};
use crate::{Attributes, BasicType, Code, ConstantPool};

/// The most bytes of code, and the most rows of a table, that a method may have.
const LIMIT: usize = u16::MAX as usize;
const TOO_LARGE: &str = "Method is too large once its subroutines are inlined";
const BAD_TARGET: &str = "Illegal target of jump or branch";

type Result<T> = std::result::Result<T, &'static str>;

/// The rewritten code, or `None` if it has no subroutines. An error is the message of a `VerifyError`.
pub(crate) fn inline(code: &Code, pool: &ConstantPool) -> Result<Option<Code<'static>>> {
    if !bytecode::instructions(&code.bytecode).any(|instruction| matches!(instruction.op, Op::Jsr(_) | Op::Ret(_))) {
        return Ok(None);
    }
    let mut inliner = Inliner {
        code,
        pool,
        instructions: bytecode::instructions(&code.bytecode).collect(),
        liveness: Liveness::new(&code.bytecode, &code.exception_table, code.max_locals),
        nodes: Vec::new(),
        index: FxHashMap::default(),
    };
    inliner.reach(0, &[], &[])?;
    let mut done = 0;
    while done < inliner.nodes.len() {
        inliner.expand(done)?;
        done += 1;
    }
    inliner.assemble().map(Some)
}

/// Return addresses, each after the slot that holds it, in the order of the slots. The stack follows the locals.
type Addresses = Vec<(usize, u32)>;

/// One copy of an instruction. Other copies are named by their indices.
struct Node<'a> {
    instruction: Instruction<'a>,
    addresses: Addresses,
    stack_depth: usize,
    /// Where it falls through to. For `jsr`, `ret` and `goto`, where it jumps to.
    next: Option<usize>,
    /// Where a conditional branch or a switch goes.
    targets: Vec<usize>,
    /// The rows of the exception table that cover it, each with the copy of its handler.
    handlers: Vec<(usize, usize)>,
}

struct Inliner<'c, 'a> {
    code: &'c Code<'a>,
    pool: &'c ConstantPool<'a>,
    instructions: Vec<Instruction<'c>>,
    liveness: Liveness,
    nodes: Vec<Node<'c>>,
    index: FxHashMap<(u32, Addresses), usize>,
}

impl Inliner<'_, '_> {
    /// The copy of the instruction at `bci` for these return addresses.
    fn reach(&mut self, bci: u32, locals: &[(usize, u32)], stack: &[Option<u32>]) -> Result<usize> {
        let live = self.liveness.live_before(bci);
        let mut addresses: Addresses = locals.iter().copied().filter(|&(local, _)| live.contains(local)).collect();
        let slots = usize::from(self.code.max_locals)..;
        addresses.extend(slots.zip(stack).filter_map(|(slot, &address)| Some((slot, address?))));
        addresses.sort_unstable();
        let key = (bci, addresses);
        if let Some(&node) = self.index.get(&key) {
            return Ok(node);
        }
        let found = self.instructions.binary_search_by_key(&bci, |instruction| instruction.bci).or(Err(BAD_TARGET))?;
        // Deep nesting and a deep stack are bounded too, since each copy pays for them.
        if self.nodes.len() == LIMIT || key.1.len() > 64 || stack.len() > self.code.max_stack.into() {
            return Err(if stack.len() > self.code.max_stack.into() { "Stack size too large" } else { TOO_LARGE });
        }
        self.nodes.push(Node {
            instruction: self.instructions[found],
            addresses: key.1.clone(),
            stack_depth: stack.len(),
            next: None,
            targets: Vec::new(),
            handlers: Vec::new(),
        });
        self.index.insert(key, self.nodes.len() - 1);
        Ok(self.nodes.len() - 1)
    }

    /// Finds the successors of a copy.
    fn expand(&mut self, node: usize) -> Result<()> {
        let Node { instruction, stack_depth, ref addresses, .. } = self.nodes[node];
        let (mut locals, mut stack) = (Vec::new(), vec![None; stack_depth]);
        for &(slot, address) in addresses {
            match slot.checked_sub(self.code.max_locals.into()) {
                Some(index) => stack[index] = Some(address),
                None => locals.push((slot, address)),
            }
        }
        let code = self.code;
        for (row, handler) in code.handlers().enumerate().filter(|(_, handler)| handler.covers(instruction.bci)) {
            let target = self.reach(handler.target, &locals, &[None])?;
            self.nodes[node].handlers.push((row, target));
        }

        let next = self.execute(&instruction, &mut locals, &mut stack)?;
        self.nodes[node].next = next.map(|bci| self.reach(bci, &locals, &stack)).transpose()?;
        if !matches!(instruction.op, Op::Goto(_) | Op::Jsr(_)) {
            self.nodes[node].targets =
                instruction.targets().map(|bci| self.reach(bci, &locals, &stack)).collect::<Result<_>>()?;
        }
        Ok(())
    }

    /// Moves the return addresses as `instruction` does, and gives the position that it goes on to.
    fn execute(
        &self,
        instruction: &Instruction,
        locals: &mut Addresses,
        stack: &mut Vec<Option<u32>>,
    ) -> Result<Option<u32>> {
        let mut take = |local: u16| {
            let found = locals.iter().position(|&(slot, _)| slot == local.into())?;
            Some(locals.remove(found).1)
        };
        let held = |stack: &[Option<u32>]| stack.iter().flatten().count();
        let (top, held_before) = (stack.last().copied().flatten(), held(stack));
        let pushed = matches!(instruction.op, Op::Jsr(_)).then(|| instruction.next_bci());
        apply_to_stack(instruction, self.pool, stack, |_| pushed).ok_or("Unable to pop operand off an empty stack")?;
        match instruction.op {
            Op::Goto(target) | Op::Jsr(target) => return Ok(Some(target)),
            Op::Ret(local) => return take(local).map(Some).ok_or("Register does not contain return address"),
            Op::Load(_, local) if take(local).is_some() => return Err("Cannot load return address from register"),
            Op::Store(ty, local) if ty == BasicType::Reference || held(stack) == held_before => {
                (0..ty.slots() as u16).for_each(|half| _ = take(local.wrapping_add(half)));
                locals.extend(top.map(|address| (local.into(), address)));
            }
            Op::Shuffle(_) => {}
            _ if held(stack) != held_before => return Err("Illegal use of a return address"),
            _ => {}
        }
        Ok(instruction.opcode.falls_through().then(|| instruction.next_bci()))
    }

    fn assemble(&self) -> Result<Code<'static>> {
        // Each inlined subroutine keeps the order of its instructions, and so most of its fall-throughs.
        let mut order: Vec<usize> = (0..self.nodes.len()).collect();
        order.sort_by_cached_key(|&node| {
            let mut callers: Vec<u32> = self.nodes[node].addresses.iter().map(|&(_, address)| address).collect();
            callers.sort_unstable();
            (callers, self.nodes[node].instruction.bci)
        });
        let emit = |far| Emitter::emit(&self.code.bytecode, &self.nodes, &order, far);
        let (bytecode, spans) = emit(false).or_else(|| emit(true)).ok_or(TOO_LARGE)?;

        let mut exception_table = Vec::new();
        for (row, Handler { catch_type, .. }) in self.code.handlers().enumerate() {
            let handler = |node: &Node| node.handlers.iter().find(|&&(covering, _)| covering == row).map(|&(_, to)| to);
            for (start, end, target) in self.runs(&order, &spans, handler) {
                exception_table.extend([start, end, spans[target].0, catch_type]);
            }
            if exception_table.len() > 4 * LIMIT {
                return Err(TOO_LARGE);
            }
        }
        let line = |node: &Node| attribute::line_at(&self.code.line_table, node.instruction.bci);
        let line_table = self.runs(&order, &spans, line).into_iter().flat_map(|(start, _, line)| [start, line]);
        let local_table = attribute::local_variables(&self.code.local_table).flat_map(|variable| {
            let in_scope = |node: &Node| (variable.start..variable.end).contains(&node.instruction.bci).then_some(());
            let row = move |(start, end, ())| [start, end - start, variable.name, variable.descriptor, variable.slot];
            self.runs(&order, &spans, in_scope).into_iter().map(row)
        });
        Ok(Code {
            max_stack: self.code.max_stack,
            max_locals: self.code.max_locals,
            bytecode: bytecode.into(),
            exception_table: table(exception_table),
            line_table: table(line_table),
            local_table: table(local_table.take(LIMIT).flatten()),
            attributes: Attributes::default(),
        })
    }

    /// The longest ranges of new code over which `value` is the same and not `None`.
    fn runs<T: PartialEq>(
        &self,
        order: &[usize],
        spans: &[Span],
        value: impl Fn(&Node) -> Option<T>,
    ) -> Vec<(u16, u16, T)> {
        let mut runs: Vec<(u16, u16, T)> = Vec::new();
        for &node in order {
            let (start, end) = spans[node];
            match (runs.last_mut(), value(&self.nodes[node]).filter(|_| start < end)) {
                (Some(run), Some(value)) if run.1 == start && run.2 == value => run.1 = end,
                (_, Some(value)) => runs.push((start, end, value)),
                (_, None) => {}
            }
        }
        runs
    }
}

fn table(words: impl IntoIterator<Item = u16>) -> Cow<'static, [u8]> {
    words.into_iter().flat_map(u16::to_be_bytes).collect()
}

/// The start and end of a copy in the new code.
type Span = (u16, u16);

/// A jump offset that is still to be written.
struct Jump {
    from: usize,
    position: usize,
    wide: bool,
    to: usize,
}

#[derive(Default)]
struct Emitter {
    bytes: Vec<u8>,
    jumps: Vec<Jump>,
    /// Whether all jumps go through `goto_w`.
    far: bool,
}

impl Emitter {
    /// Lays out `nodes` in `order`. Gives `None` if the code or a jump is too long.
    fn emit(old: &[u8], nodes: &[Node], order: &[usize], far: bool) -> Option<(Vec<u8>, Vec<Span>)> {
        let mut emitter = Emitter { far, ..Emitter::default() };
        let mut spans = vec![(0, 0); nodes.len()];
        for (rank, &node) in order.iter().enumerate() {
            let start = emitter.bytes.len() as u16;
            emitter.instruction(old, &nodes[node]);
            if let Some(next) = nodes[node].next.filter(|next| order.get(rank + 1) != Some(next)) {
                emitter.goto(next);
            }
            spans[node] = (start, u16::try_from(emitter.bytes.len()).ok()?);
        }
        let Emitter { mut bytes, jumps, .. } = emitter;
        for Jump { from, position, wide, to } in jumps {
            let offset = i32::from(spans[to].0) - from as i32;
            match wide {
                true => bytes[position..position + 4].copy_from_slice(&offset.to_be_bytes()),
                false => bytes[position..position + 2].copy_from_slice(&i16::try_from(offset).ok()?.to_be_bytes()),
            }
        }
        Some((bytes, spans))
    }

    fn instruction(&mut self, old: &[u8], Node { instruction, targets, .. }: &Node) {
        let (from, end) = (self.bytes.len(), instruction.next_bci() as usize);
        match instruction.op {
            Op::Goto(_) | Op::Ret(_) => {}
            Op::Jsr(_) => self.bytes.push(Opcode::AconstNull as u8),
            Op::If { .. } | Op::IfCompare { .. } if self.far => {
                // The branch skips a `goto` that skips the `goto_w`.
                self.bytes.extend([instruction.opcode as u8, 0, 6, Opcode::Goto as u8, 0, 8]);
                self.goto(targets[0]);
            }
            Op::If { .. } | Op::IfCompare { .. } => self.branch(instruction.opcode, false, targets[0]),
            Op::Switch(switch) => {
                self.bytes.push(instruction.opcode as u8);
                let (old_table, table) = (switch.default_position() as usize, self.bytes.len().next_multiple_of(4));
                self.bytes.resize(table, 0);
                self.bytes.extend(&old[old_table..end]);
                let positions = [old_table].into_iter().chain(switch.cases().map(|case| case.position as usize));
                self.jumps.extend(positions.zip(targets).map(|(position, &to)| Jump {
                    from,
                    position: position - old_table + table,
                    wide: true,
                    to,
                }));
            }
            _ => self.bytes.extend(&old[instruction.bci as usize..end]),
        }
    }

    fn goto(&mut self, to: usize) {
        self.branch(if self.far { Opcode::GotoW } else { Opcode::Goto }, self.far, to);
    }

    fn branch(&mut self, opcode: Opcode, wide: bool, to: usize) {
        let from = self.bytes.len();
        self.jumps.push(Jump { from, position: from + 1, wide, to });
        self.bytes.push(opcode as u8);
        self.bytes.resize(from + if wide { 5 } else { 3 }, 0);
    }
}
