//! Prints a graph. Classes and methods appear by name, never by address.

use std::fmt::Debug;

use crate::analysis::Cfg;
use crate::ir::{
    Access, Block, CallTarget, Cond, Constant, Field, FrameState, Graph, Op, Outcome, Resume, Stamp, StateId, Value,
};
use crate::vm::Vm;

/// The reachable blocks of a graph, in reverse postorder.
pub fn print(graph: &Graph, vm: &dyn Vm) -> String {
    let printer = Printer { graph, vm };
    Cfg::new(graph).order().iter().map(|&block| printer.block(block)).collect()
}

/// The words of something's debug form, in snake case and joined by dots.
pub(super) fn words(item: impl Debug) -> String {
    let mut text = String::new();
    for c in format!("{item:?}").chars() {
        let in_word = text.ends_with(char::is_alphanumeric);
        if c.is_uppercase() && in_word {
            text.push('_');
        }
        if c.is_alphanumeric() || c == '-' {
            text.push(c.to_ascii_lowercase());
        } else if in_word {
            text.push('.');
        }
    }
    text.trim_end_matches('.').into()
}

pub(super) fn field(field: Field, vm: &dyn Vm) -> String {
    let holder = field.holder.map_or(String::new(), |holder| format!("<{}>", vm.class_name(holder)));
    format!("{}{holder}.{}", words(field.kind), field.offset)
}

pub(super) fn mnemonic(op: Op, vm: &dyn Vm) -> String {
    let test = |cond: Cond| format!("{}{}", if cond.negated { "not_" } else { "" }, words(cond.test));
    let flags =
        |access: Access| access.iter_names().map(|(name, _)| format!(".{}", name.to_lowercase())).collect::<String>();
    let name = words(op).split('.').next().unwrap_or_default().to_owned();
    match op {
        Op::Unary(op) => words(op),
        Op::Binary(op) => words(op),
        Op::Select(cond) | Op::Branch(cond) => format!("{name}.{}", test(cond)),
        Op::Guard(cond, reason) => format!("{name}.{}.{}", test(cond), words(reason)),
        Op::LoadField(accessed, access) | Op::StoreField(accessed, access) => {
            format!("{name}.{}{}", field(accessed, vm), flags(access))
        }
        Op::LoadMeta(accessed) | Op::LoadThread(accessed) => format!("{name}.{}", field(accessed, vm)),
        Op::LoadRaw(kind, access) | Op::StoreRaw(kind, access) => format!("{name}.{}{}", words(kind), flags(access)),
        Op::Atomic(atomic, kind, access) => format!("{name}.{}{}", words((atomic, kind)), flags(access)),
        Op::New { class, size } => format!("{name}<{}>.{size}", vm.class_name(class)),
        Op::Box(class) => format!("{name}<{}>", vm.class_name(class)),
        Op::Call(CallTarget::Direct(method)) => format!("{name}<{}>", vm.method_name(method)),
        Op::Call(CallTarget::Interface(class, index)) => format!("{name}.interface<{}>.{index}", vm.class_name(class)),
        Op::Switch(_) | Op::Vector(_) => name,
        _ => words(op),
    }
}

fn join(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

struct Printer<'a> {
    graph: &'a Graph,
    vm: &'a dyn Vm,
}

impl Printer<'_> {
    fn block(&self, block: Block) -> String {
        let data = &self.graph[block];
        let mut text = block.to_string();
        if !data.params.is_empty() {
            text += &format!("({})", join(data.params.iter().map(|&param| self.definition(param))));
        }
        if data.frequency != 1.0 {
            text += &format!(" x{}", (data.frequency * 1000.0).round() / 1000.0);
        }
        text += &format!(":{}", data.loop_state.map_or(String::new(), |state| self.state(state)));
        for &inst in &data.insts {
            text += &format!("\n  {}", self.instruction(inst));
        }
        for (index, edge) in data.successors.iter().enumerate() {
            text += &format!("{}{}", if index == 0 { " -> " } else { ", " }, edge.target);
            if !edge.args.is_empty() {
                text += &format!("({})", self.values(&edge.args));
            }
            if edge.probability != 1.0 / data.successors.len() as f32 {
                text += &format!(" {:.0}%", edge.probability * 100.0);
            }
        }
        text + "\n"
    }

    fn definition(&self, value: Value) -> String {
        let node = &self.graph[value];
        let stamp = match node.stamp {
            Stamp::Int { min, max } if node.stamp != Stamp::of(node.ty) => format!(":{min}..{max}"),
            Stamp::Ref(stamp) => {
                let class = stamp.class.map_or(String::new(), |class| format!("<{}>", self.vm.class_name(class)));
                format!("{}{}{class}", if stamp.non_null { "!" } else { "" }, if stamp.exact { "=" } else { "" })
            }
            _ => String::new(),
        };
        format!("{value}: {}{stamp}", words(node.ty))
    }

    fn instruction(&self, value: Value) -> String {
        let node = &self.graph[value];
        let mut text = if node.ty.slots() == 0 { String::new() } else { format!("{} = ", self.definition(value)) };
        text += &mnemonic(node.op, self.vm);
        let operands = node.args.iter().map(|&arg| self.value(arg));
        if !node.args.is_empty() {
            text += &format!(" {}", join(operands));
        }
        if let Op::Switch(keys) = node.op {
            text += &format!(" {:?}", self.graph.keys[keys]);
        }
        if let Op::Vector(kernel) = node.op {
            let kernel = &self.graph.kernels[kernel];
            let outcome = (kernel.outcome != Outcome::None).then(|| words(kernel.outcome));
            let modes = [(kernel.is_descending, "descending"), (kernel.exits_on_fault, "exits_on_fault")];
            let modes = modes.into_iter().filter(|mode| mode.0).map(|mode| mode.1.into());
            text += &format!(" [{}]", join(modes.chain(kernel.steps.iter().map(words)).chain(outcome)));
        }
        // The parser supplies an empty state where none is written.
        text + &node.state.map(|state| self.state(state)).filter(|state| state != " @0 []").unwrap_or_default()
    }

    fn value(&self, value: Value) -> String {
        if value == Value::DEAD {
            return "_".into();
        }
        match self.graph.as_constant(value) {
            None => value.to_string(),
            Some(Constant::I32(n)) => n.to_string(),
            Some(Constant::I64(n)) => format!("{n}L"),
            Some(Constant::F32(bits)) => format!("{:?}F", f32::from_bits(bits)),
            Some(Constant::F64(bits)) => format!("{:?}D", f64::from_bits(bits)),
            Some(Constant::Class(class)) => format!("<{}>", self.vm.class_name(class)),
            Some(Constant::Method(method)) => format!("&{}", self.vm.method_name(method)),
            Some(Constant::CallStub(address)) => format!("stub.{address}"),
            Some(Constant::Null) => "null".into(),
            Some(Constant::Object(object)) => format!("#{}", object.0),
        }
    }

    fn values(&self, values: &[Value]) -> String {
        join(values.iter().map(|&value| self.value(value)))
    }

    fn state(&self, state: StateId) -> String {
        let mut text: String = self.graph.frames(state).map(|frame| self.frame(frame)).collect();
        for object in &self.graph[state].objects {
            text += &format!(" {{{} <{}>", object.id, self.vm.class_name(object.class));
            text.extend(object.length.map(|length| format!(" length {length}")));
            text.extend(object.cache.map(|cache| format!(" cache {}", cache.0)));
            text.extend((object.locks > 0).then(|| format!(" locks {}", object.locks)));
            text.extend(
                object.fields.iter().map(|it| format!(", {} {}", field(it.field, self.vm), self.value(it.value))),
            );
            text.push('}');
        }
        text
    }

    fn frame(&self, frame: &FrameState) -> String {
        let is_root = frame.method == self.graph.method;
        let method = if is_root { String::new() } else { format!("<{}>", self.vm.method_name(frame.method)) };
        let (locals, stack) = frame.slots.split_at(frame.slots.len().min(frame.locals.into()));
        let bar = if stack.is_empty() { "" } else { " | " };
        let mut text = format!(" @{method}{} [{}{bar}{}]", frame.bci, self.values(locals), self.values(stack));
        text.extend(frame.lock.map(|lock| format!(" lock {}", self.value(lock))));
        text + if frame.resume == Resume::After { " after" } else { "" }
    }
}
