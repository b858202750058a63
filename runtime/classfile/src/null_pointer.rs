//! The messages of `NullPointerException`s that the VM throws (JEP 358): what failed, and which expression was null.

use std::fmt::Write;

use crate::bytecode::{self, Instruction, InvokeKind, Op};
use crate::flow::{self, Blocks, Body, Constants, Worklist};
use crate::mutf8::to_str;
use crate::pool::Member;
use crate::{BasicType, ConstantPool, attribute, descriptor};

/// How many levels of an expression are shown.
const MAX_DETAIL: u32 = 5;

/// The names in a constant pool.
pub trait Names: Constants {
    /// The field or method that the entry at `index` refers to.
    fn member(&self, index: u16) -> Member<'_>;

    /// The text of a `Utf8` entry.
    fn utf8(&self, index: u16) -> &[u8];
}

impl Names for ConstantPool<'_> {
    fn member(&self, index: u16) -> Member<'_> {
        ConstantPool::member(self, index)
    }

    fn utf8(&self, index: u16) -> &[u8] {
        ConstantPool::utf8(self, index)
    }
}

/// The message for an exception that arose at `bci`. There is none if the instruction there cannot have met a null,
/// which means that the program made the exception itself. `local_table` holds the rows of the local-variable table.
pub fn message(body: Body, local_table: &[u8], names: &impl Names, bci: u32) -> Option<String> {
    let instruction = bytecode::try_decode(body.code, bci).ok()?;
    let array = |ty: BasicType| if ty == BasicType::Byte { "byte/boolean" } else { ty.name() };
    let mut message = match instruction.op {
        Op::ArrayLoad(ty) => format!("Cannot load from {} array", array(ty)),
        Op::ArrayStore(ty) => format!("Cannot store to {} array", array(ty)),
        Op::ArrayLength => "Cannot read the array length".to_owned(),
        Op::Throw => "Cannot throw exception".to_owned(),
        Op::MonitorEnter => "Cannot enter synchronized block".to_owned(),
        Op::MonitorExit => "Cannot exit synchronized block".to_owned(),
        Op::GetField(index) => format!("Cannot read field \"{}\"", to_str(names.member(index).name)),
        Op::PutField(index) => format!("Cannot assign field \"{}\"", to_str(names.member(index).name)),
        Op::Invoke(kind, index) if kind.has_receiver() && names.member(index).name != b"<init>" => {
            format!("Cannot invoke \"{}\"", method_name(names.member(index)))
        }
        _ => return None,
    };
    // In each of these, the null is the deepest operand.
    let depth = flow::stack_change(&instruction, names).0 - 1;
    let origins = Origins::new(body, local_table, names);
    if let Some((source, expression)) = origins.describe(bci, depth, MAX_DETAIL) {
        let what = if source.opcode.is_invoke() { "the return value of " } else { "" };
        write!(message, " because {what}\"{expression}\" is null").ok()?;
    }
    Some(message)
}

/// What is known before an instruction.
#[derive(Clone, Default)]
struct State {
    /// For each slot of the stack, the position of the instruction that pushed it, if that is the same on all paths.
    stack: Vec<Option<u32>>,
    /// A bit for each of the first 64 locals that may have been stored to.
    written: u64,
}

impl State {
    fn execute(&mut self, instruction: &Instruction, constants: &impl Constants) {
        match instruction.op {
            Op::CheckCast(_) => return,
            Op::Store(ty, local) => self.written |= ((1u64 << ty.slots()) - 1).unbounded_shl(local.into()),
            _ => {}
        }
        flow::apply_to_stack(instruction, constants, &mut self.stack, |_| Some(instruction.bci));
    }

    fn merge(&mut self, other: &State) -> bool {
        let mut changed = other.written & !self.written != 0;
        self.written |= other.written;
        for (slot, _) in self.stack.iter_mut().zip(&other.stack).filter(|(slot, other)| *slot != *other) {
            changed |= slot.take().is_some();
        }
        changed
    }
}

/// Where the operands in a method come from.
struct Origins<'a, N> {
    body: Body<'a>,
    local_table: &'a [u8],
    names: &'a N,
    blocks: Blocks,
    states: Worklist<State>,
}

impl<'a, N: Names> Origins<'a, N> {
    fn new(body: Body<'a>, local_table: &'a [u8], names: &'a N) -> Self {
        let blocks = Blocks::new(body.code, body.exception_table);
        let mut states = Worklist::new(&blocks, State::default());
        let caught = State { stack: vec![None], written: 0 };
        while let Some((index, mut state)) = states.pop() {
            blocks[index].instructions(body.code).for_each(|instruction| state.execute(&instruction, names));
            blocks[index].successors.iter().for_each(|&successor| states.flow(successor, &state, State::merge));
            blocks[index].handlers.iter().for_each(|&handler| states.flow(handler, &caught, State::merge));
        }
        Origins { body, local_table, names, blocks, states }
    }

    fn state_before(&self, bci: u32) -> Option<State> {
        let block = self.blocks.containing(bci)?;
        let mut state = self.states.state(block)?.clone();
        let earlier = self.blocks[block].instructions(self.body.code).take_while(|instruction| instruction.bci < bci);
        earlier.for_each(|instruction| state.execute(&instruction, self.names));
        Some(state)
    }

    /// The instruction that pushed the operand `depth` slots below the top at `bci`, and the expression that it ends.
    fn describe(&self, bci: u32, depth: usize, detail: u32) -> Option<(Instruction<'a>, String)> {
        let detail = detail.checked_sub(1)?;
        let state = self.state_before(bci)?;
        let source = bytecode::decode(self.body.code, (*state.stack.iter().nth_back(depth)?)?);
        let operand = |depth, detail| self.describe(source.bci, depth, detail).map(|(_, expression)| expression);
        let expression = match source.op {
            Op::ConstNull => "null".to_owned(),
            Op::ConstInt(value) => value.to_string(),
            Op::Load(BasicType::Int | BasicType::Reference, local) => self.local_name(source.bci, local, &state),
            Op::ArrayLoad(BasicType::Int | BasicType::Reference) => {
                // An index does not count as a level.
                let [array, index] = [operand(1, detail), operand(0, detail + 1)];
                format!("{}[{}]", array.as_deref().unwrap_or("<array>"), index.as_deref().unwrap_or("..."))
            }
            Op::GetStatic(index) => {
                let field = self.names.member(index);
                format!("{}.{}", class_name(field.class), to_str(field.name))
            }
            Op::GetField(index) => {
                operand(0, detail).map_or(String::new(), |object| object + ".") + &to_str(self.names.member(index).name)
            }
            Op::Invoke(kind, index) if kind != InvokeKind::Dynamic => method_name(self.names.member(index)),
            _ => return None,
        };
        Some((source, expression))
    }

    fn local_name(&self, bci: u32, local: u16, state: &State) -> String {
        let mut variables = attribute::local_variables(self.local_table);
        if let Some(variable) = variables.find(|found| found.slot == local && (found.start..=found.end).contains(&bci))
        {
            return to_str(self.names.utf8(variable.name)).into_owned();
        }
        if local < 64 && state.written >> local & 1 == 0 {
            let mut end = usize::from(!self.body.is_static);
            if usize::from(local) < end {
                return "this".to_owned();
            }
            let holds_it = |ty: BasicType| {
                end += ty.slots();
                usize::from(local) < end
            };
            if let Some(index) = descriptor::parameter_types(self.body.descriptor).position(holds_it) {
                return format!("<parameter{}>", index + 1);
            }
        }
        format!("<local{local}>")
    }
}

fn class_name(name: &[u8]) -> String {
    match name {
        b"java/lang/Object" => "Object".to_owned(),
        b"java/lang/String" => "String".to_owned(),
        _ => descriptor::external_name(name),
    }
}

fn method_name(method: Member) -> String {
    let parameter = |parameter| {
        // Unlike a holder, a parameter's type also loses its package if its name merely starts like these.
        let name = descriptor::display_type(parameter).to_string();
        let short =
            name.strip_prefix("java.lang.").filter(|rest| rest.starts_with("Object") || rest.starts_with("String"));
        short.unwrap_or(&name).to_owned()
    };
    let parameters: Vec<String> = descriptor::parameters(method.descriptor).map(parameter).collect();
    format!("{}.{}({})", class_name(method.class), to_str(method.name), parameters.join(", "))
}
