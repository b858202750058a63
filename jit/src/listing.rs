//! `-XX:+PrintAssembly`: a method's instructions, with the bytecodes that they come from and the fields that they fold.

use std::collections::BTreeMap;

use rjvm_optimizer::ir::{Constant, FoldedLoad, Graph, OriginId};
use rjvm_optimizer::vm::Vm;
use rjvm_runtime::execution::code::{Callee, CompiledCode, Record};
use rjvm_runtime::{MethodId, Thread};
use rjvm_x64::disassembly;

use crate::view::{self, View};

/// What the graph says about the machine code.
#[derive(Default)]
pub struct CodeComments {
    /// By the offset of an instruction.
    positions: BTreeMap<u32, String>,
    /// By the offset of the instruction that follows where the load would have been, if any is left of its block.
    folds: BTreeMap<Option<u32>, Vec<String>>,
}

impl CodeComments {
    /// `emitted` has the offset at which the code of each origin starts, in ascending order.
    pub fn new(view: &View, graph: &Graph, emitted: &[(u32, OriginId)]) -> CodeComments {
        let mut comments = CodeComments::default();
        let mut offsets = BTreeMap::new();
        for &(offset, origin) in emitted {
            let frames = graph.origins[origin].frames.iter().map(|&(method, bci)| (view::method(method), bci as u16));
            comments.positions.insert(offset, position(frames));
            offsets.entry((graph.origins[origin].block, origin)).or_insert(offset);
        }
        for (id, origin) in &graph.origins {
            let Some(text) = origin.folded.and_then(|load| describe_fold(view, load)) else { continue };
            let next = offsets.range((origin.block, id)..).next().filter(|((block, _), _)| *block == origin.block);
            let folds = comments.folds.entry(next.map(|(_, &offset)| offset)).or_default();
            if !folds.contains(&text) {
                folds.push(text);
            }
        }
        comments
    }
}

/// A bytecode with its line, and the calls that it is inlined into.
fn position(frames: impl Iterator<Item = (MethodId, u16)>) -> String {
    let frames = frames.enumerate().map(|(depth, (method, bci))| match method.line_number(bci) {
        Some(line) if depth == 0 => format!("{method}@{bci} (line {line})"),
        _ => format!("{method}@{bci}"),
    });
    frames.collect::<Vec<_>>().join(" < ")
}

fn describe_fold(view: &View, FoldedLoad { object, field, value }: FoldedLoad) -> Option<String> {
    let value = match value {
        Constant::I32(number) => number.to_string(),
        Constant::I64(number) => number.to_string(),
        Constant::F32(bits) => format!("{:?}", f32::from_bits(bits)),
        Constant::F64(bits) => format!("{:?}", f64::from_bits(bits)),
        Constant::Class(_) | Constant::Method(_) | Constant::CallStub(_) => return None,
        Constant::Null => "null".into(),
        Constant::Object(object) => format!("a {}", view::class(view.class_of(object))),
    };
    Some(format!("folded {} = {value}", view.declaration(object, field)?))
}

/// What a call is for, and where it stands.
fn describe_call(code: &CompiledCode, record: &Record) -> String {
    let purpose = match record.callee {
        Callee::Java => "call".to_owned(),
        Callee::Runtime => "runtime".to_owned(),
        Callee::Guard(trap) => format!("deoptimize ({})", (code.trap_name)(trap.reason)),
    };
    format!("{purpose} at {}", position(code.records.scopes(record).map(|(scope, _)| (scope.method, scope.bci))))
}

/// `instructions` is how many of the code's bytes are not data.
pub fn print(t: &Thread, code: &CompiledCode, instructions: usize, CodeComments { positions, folds }: &CodeComments) {
    let folds_at = |offset| folds.get(&offset).into_iter().flatten();
    let mut current = None;
    let listing = disassembly::listing(&code.bytes(t)[..instructions], code.memory.start.into(), |line| {
        let [start, end] = [line.address, line.end].map(|address| address as u32 - code.memory.start);
        let call = code.records.at(end).or(code.records.at(start + 1)).map(|record| describe_call(code, record));
        let position = positions.get(&start).filter(|&position| current.replace(position) != Some(position));
        let lines: Vec<_> = call.or(position.cloned()).into_iter().chain(folds_at(Some(start)).cloned()).collect();
        (!lines.is_empty()).then(|| lines.join("\n"))
    });
    let unplaced: String = folds_at(None).map(|fold| format!("  ; {fold}\n")).collect();
    rjvm_runtime::diagnostic!("Code of {code}\n{unplaced}{listing}");
}
