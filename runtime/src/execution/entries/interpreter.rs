//! The entries that work on the interpreted frame which calls them.

use rjvm_classfile::bytecode::{Op, decode};

use crate::classes::{profile, resolve};
use crate::execution::frames::InterpretedFrame;
use crate::execution::tiering;
use crate::execution::tiering::samples::SamplePoint;
use crate::model::handle::Handle;
use crate::model::object::Obj;
use crate::model::thread::{JResult, Thread};
use crate::model::value::Word;

pub(super) fn link(t: &mut Thread) -> JResult<i32> {
    let frame = InterpretedFrame::current(t);
    crate::execution::linking::link(t, frame).map(i32::from)
}

pub(super) fn method_is_hot(t: &mut Thread) -> JResult<()> {
    let frame = InterpretedFrame::current(t);
    if !tiering::sample_if_warming_up(t, frame, SamplePoint::Entry) {
        tiering::request_whole_method(t, frame.method());
    }
    Ok(())
}

pub(super) fn loop_is_hot(t: &mut Thread) -> JResult<Word> {
    let frame = InterpretedFrame::current(t);
    let (profile, locals) = (profile::Profile::of(frame.method()), usize::from(frame.method().max_locals));
    if tiering::sample_if_warming_up(t, frame, SamplePoint::LoopHeader) {
        return Ok(Word(0));
    }
    if frame.slots() > locals {
        // Compiled code is not entered with operands on the stack, but the whole method can be compiled.
        profile.notify_after_back_edges(tiering::get_back_edge_threshold());
        tiering::request_whole_method(t, frame.method());
        return Ok(Word(0));
    }
    let Some(code) = tiering::find_osr_code(t, frame.method(), frame.bci()) else { return Ok(Word(0)) };
    (0..locals).for_each(|local| t.arguments[local].set(frame.slot(local)));
    t.arguments[locals].set(Obj::nullable_bits(frame.lock(t)).into());
    Ok(Word(code.memory.start.into()))
}

pub(super) fn new_multi_array(t: &mut Thread) -> JResult<Handle> {
    let frame = InterpretedFrame::current(t);
    let method = frame.method();
    let Op::NewMultiArray { class, dimensions } = decode(&method.code, frame.bci().into()).op else {
        unreachable!("the frame stands at a multianewarray")
    };
    let class = resolve::class(t, method.source, class)?;
    let operands = frame.slots() - usize::from(dimensions)..frame.slots();
    t.new_multi_array(class, &operands.map(|slot| frame.slot(slot) as i32).collect::<Vec<_>>())
}
