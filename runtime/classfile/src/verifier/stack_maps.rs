//! Reads a `StackMapTable` attribute (JVMS 4.7.4) into frames.

use std::rc::Rc;

use super::frame::Frame;
use super::types::Type;
use super::{Rejection, Verdict, Verifier, ensure};
use crate::flow::BitSet;
use crate::reader::Reader;
use crate::{AttributeKind, Opcode};

#[cold]
fn malformed(what: &str) -> Rejection {
    Rejection::ClassFormat(format!("StackMapTable format error: {what}"))
}

fn whole<T>(read: Option<T>) -> Verdict<T> {
    read.ok_or_else(|| malformed("access beyond the end of attribute"))
}

impl Verifier<'_, '_> {
    /// The declared frames with their positions, which ascend. The current frame must be the method's first.
    pub(super) fn stack_maps(&mut self, starts: &BitSet) -> Verdict<Vec<(u32, Frame)>> {
        let Some(body) = self.code.attributes.get(AttributeKind::StackMapTable) else { return Ok(Vec::new()) };
        let r = &mut Reader(body);
        let mut frames = Vec::new();
        let mut frame = self.frame.clone();
        let mut earliest = 0;
        for _ in 0..whole(r.u16())? {
            let delta = self.read_stack_map(r, &mut frame, starts)?;
            if frame.locals.len() > self.code.max_locals.into() || frame.stack.len() > self.code.max_stack.into() {
                return Err(malformed("bad type array size"));
            }
            let bci = earliest + u32::from(delta);
            ensure!(starts.contains(bci as usize), "StackMapTable error: bad offset");
            earliest = bci + 1;
            frames.push((bci, frame.clone()));
        }
        if r.is_empty() { Ok(frames) } else { Err(malformed("wrong attribute size")) }
    }

    /// Reads one entry into `frame`, which holds the previous one. Returns its `offset_delta`.
    fn read_stack_map(&mut self, r: &mut Reader, frame: &mut Frame, starts: &BitSet) -> Verdict<u16> {
        let Frame { locals, stack, this_uninitialized } = frame;
        let kind = whole(r.u8())?;
        let delta = match kind {
            ..128 => u16::from(kind % 64),
            128..247 => return Err(malformed("reserved frame type")),
            247.. => whole(r.u16())?,
        };
        stack.clear();
        match kind {
            64..128 | 247 => self.read_types(r, 1, stack, starts)?,
            248..=250 => {
                let locals = Rc::make_mut(locals);
                for _ in kind..251 {
                    if locals.pop().ok_or_else(|| malformed("bad chop"))? == Type::SecondHalf {
                        locals.pop();
                    }
                }
                *this_uninitialized = locals.contains(&Type::UninitializedThis);
            }
            252..=254 => {
                self.read_types(r, u16::from(kind - 251), Rc::make_mut(locals), starts)?;
                *this_uninitialized |= locals.contains(&Type::UninitializedThis);
            }
            255 => {
                *locals = Rc::default();
                for types in [Rc::make_mut(locals), stack] {
                    let count = whole(r.u16())?;
                    self.read_types(r, count, types, starts)?;
                }
                // As on HotSpot, only a full frame takes the flag from its operand stack too.
                *this_uninitialized = locals.iter().chain(&*stack).any(|&ty| ty == Type::UninitializedThis);
            }
            _ => {}
        }
        Ok(delta)
    }

    fn read_types(&mut self, r: &mut Reader, count: u16, types: &mut Vec<Type>, starts: &BitSet) -> Verdict {
        use Type::*;
        for _ in 0..count {
            let ty = match whole(r.u8())? {
                tag @ 0..=6 => [Top, Int, Float, Double, Long, Null, UninitializedThis][usize::from(tag)],
                7 => {
                    let name = self.get_class_name(whole(r.u16())?);
                    self.types.of_class(name.ok_or_else(|| malformed("bad class index"))?)
                }
                8 => {
                    let bci = whole(r.u16())?;
                    if !starts.contains(bci.into()) || self.code.bytecode[usize::from(bci)] != Opcode::New as u8 {
                        return Err(malformed("bad offset for Uninitialized"));
                    }
                    Uninitialized(bci)
                }
                _ => return Err(malformed("bad verification type")),
            };
            types.extend(ty.slots());
        }
        Ok(())
    }
}
