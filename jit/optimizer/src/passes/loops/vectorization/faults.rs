//! Keeps kernels off a mapped file that has been truncated, because they do not test each access for a fault.
//!
//! Both tests branch to the scalar loop with its initial values, and that loop throws. A kernel exits before it would store
//! the result of a load that has faulted, so each element of its destination is either unchanged or correct.

use super::body::Body;
use super::branch_off;
use crate::ir::{Access, Binary, Cond, Kind, Node, Op, Type, Value};
use crate::passes::edit::Appender;
use crate::simplify::{self, Condition, Context, binary, binary_with};

const NO_FAULT_PROBABILITY: f32 = 0.999;

/// Reads the highest element of each raw stream of `count` elements, and skips the kernels if that faults. Truncation
/// removes the end of a file, so the lower elements are accessible otherwise.
pub fn probe_streams(cx: &mut Appender, body: &Body, first_offsets: &[Value], count: Value) {
    for (stream, &first_offset) in body.streams.iter().zip(first_offsets).filter(|(it, _)| it.distance.is_none()) {
        let element_count = if body.direction > 0 { simplify::cast(cx, count, Type::I64) } else { cx.graph.long(1) };
        let byte_count = binary_with(cx, Binary::Shl, element_count, stream.kind.log2_size().into());
        let end_offset = binary(cx, Binary::Add, first_offset, byte_count);
        let last_offset = binary_with(cx, Binary::Add, end_offset, -1);
        let load = Node::new(Op::LoadRaw(Kind::Byte, Access::empty()), &[stream.base, last_offset], Type::I32);
        let probe = cx.place(load);
        let flag = cx.place(Node::new(Op::LoadFaultFlag, &[probe], Type::I32));
        cx.place(Node::new(Op::ClearFaultFlag, &[], Type::Void));
        branch_if_faulted(cx, flag);
    }
}

/// Discards the kernels' results if the file was truncated while they ran. The flag stays set for the scalar loop.
pub fn check_kernels(cx: &mut Appender) {
    let flag = cx.place(Node::new(Op::LoadFaultFlag, &[], Type::I32));
    branch_if_faulted(cx, flag);
}

fn branch_if_faulted(cx: &mut Appender, flag: Value) {
    let has_faulted = Condition::new(Cond::NE, flag, cx.graph.int(0));
    cx.block = branch_off(cx.graph, cx.block, has_faulted, NO_FAULT_PROBABILITY);
}
