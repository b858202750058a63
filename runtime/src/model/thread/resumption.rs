//! How a runtime entry replaces frames: by unwinding, by deoptimizing, or by switching continuations.
//!
//! Invariant: the stack changes only after the entry has returned to its stub, since the Rust frames may be in the way.

use std::cell::{Cell, RefCell};

/// Where generated code goes on after a runtime entry that does not return to its caller.
///
/// The stub sets `rbp` and `rsp`, copies the image to `rsp`, and jumps to `address` with `value` in `rax`.
#[repr(C)]
#[derive(Default)]
pub struct Resumption {
    /// Zero if the entry does return. The stub clears it.
    pub address: Cell<usize>,
    pub frame: Cell<usize>,
    pub stack: Cell<usize>,
    pub value: Cell<u64>,
    pub image_start: Cell<usize>,
    pub image_words: Cell<usize>,
    image: RefCell<Vec<u64>>,
}

impl Resumption {
    /// No safepoint may pass between this and the entry's end.
    pub(crate) fn set(&self, address: u32, frame: usize, stack: usize, value: u64) {
        self.address.set(address as usize);
        self.frame.set(frame);
        self.stack.set(stack);
        self.value.set(value);
        self.image_words.set(0);
    }

    /// The last image, whose memory can hold the next.
    pub(crate) fn take_image(&self) -> Vec<u64> {
        self.image.take()
    }

    /// Adds the words to lay on the stack, the lowest first.
    pub(crate) fn set_image(&self, image: Vec<u64>) {
        self.image_start.set(image.as_ptr() as usize);
        self.image_words.set(image.len());
        self.image.replace(image);
    }
}
