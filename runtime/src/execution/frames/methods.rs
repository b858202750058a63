//! A thread's frames as a program sees them: one for each method in progress, whether it is inlined or parked.

use super::{Frame, Frames, walk};
use crate::execution::code::{Records, ScopeId};
use crate::execution::continuations;
use crate::model::MethodId;
use crate::model::thread::StoppedThread;

/// A method in progress.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JavaFrame {
    pub method: MethodId,
    /// 0 in a native method.
    pub bci: u16,
}

/// The methods in progress, inlined ones too, the innermost first.
#[derive(Clone)]
pub struct JavaFrames<'a> {
    frames: Frames<'a>,
    /// The next of the current compiled frame's methods.
    inlined: Option<(&'a Records, ScopeId)>,
    /// The rest of the methods that the current frame stands for, if it is a [`Frame::Parked`].
    parked: std::vec::IntoIter<JavaFrame>,
    /// The frames are a virtual thread's, and end where its carrier's start.
    is_virtual: bool,
}

/// The methods of the Java thread that is current on `thread`.
pub fn java_frames(thread: &StoppedThread) -> JavaFrames<'_> {
    let is_virtual = thread.current_thread.get() != thread.carrier_thread.get();
    JavaFrames { is_virtual, ..walk(thread).java_frames() }
}

impl<'a> Frames<'a> {
    pub fn java_frames(self) -> JavaFrames<'a> {
        JavaFrames { frames: self, inlined: None, parked: Default::default(), is_virtual: false }
    }
}

impl Iterator for JavaFrames<'_> {
    type Item = JavaFrame;

    fn next(&mut self) -> Option<JavaFrame> {
        loop {
            if let Some((records, id)) = self.inlined {
                let scope = records.scope(id);
                self.inlined = scope.caller.map(|caller| (records, caller));
                return Some(JavaFrame { method: scope.method, bci: scope.bci });
            }
            if let Some(frame) = self.parked.next() {
                return Some(frame);
            }
            match self.frames.next()? {
                Frame::Interpreted(frame) if self.is_virtual && continuations::is_boundary(frame.method()) => {
                    self.frames.callee = 0;
                }
                Frame::Interpreted(frame) => return Some(JavaFrame { method: frame.method(), bci: frame.bci() }),
                Frame::Compiled(frame) => self.inlined = Some((&frame.code.records, frame.record().scope)),
                Frame::Entry(_) => {}
                Frame::Parked(pointer) => {
                    // SAFETY: the walk has just found the frame.
                    let image = unsafe { continuations::peek_parked(pointer) };
                    self.parked = Vec::from_iter(image.frames().java_frames()).into_iter();
                }
            }
        }
    }
}
