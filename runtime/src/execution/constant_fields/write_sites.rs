//! The cache of write sites that are already reported, at which compiled code stores to a final field without the runtime.
//!
//! Finding the writer takes a walk through inlined methods. But the return addresses of the compiled frames up to the
//! writer's determine what that walk finds, and are quickly compared.
//!
//! Invariant: an entry holds only while [`code::sweeps`] stays the same, since code and classes are freed in no other way.

use std::arch::naked_asm;
use std::cell::Cell;

use crate::execution::code;
use crate::execution::frames::{self, Frame, JavaFrame};
use crate::model::object::Obj;
use crate::model::thread::Thread;
use crate::model::{ClassId, ClassKind};

const MAX_CALLERS: usize = 6;

/// A store in compiled code, and what it is about to write.
#[derive(Clone, Copy, PartialEq, Eq)]
struct WriteSite {
    address: u32,
    class: ClassId,
    offset: u32,
    sweeps: u32,
}

#[derive(Clone, Copy)]
struct Entry {
    site: WriteSite,
    /// The return addresses of the frames from the store's up to the writer's. Zero ends them.
    callers: [u32; MAX_CALLERS],
}

/// The associativity of the cache. Several writers may share one site.
const WAYS: usize = 4;

thread_local! {
    static ENTRIES: [[Cell<Option<Entry>>; WAYS]; 32] = const { [const { [const { Cell::new(None) }; _] }; _] };
    /// The site of the last cache miss, and the `rbp` of its frame.
    static LAST_MISS: Cell<Option<(WriteSite, usize)>> = const { Cell::new(None) };
}

impl WriteSite {
    #[inline]
    fn with_entries<R>(self, action: impl FnOnce(&[Cell<Option<Entry>>; WAYS]) -> R) -> R {
        let hash = (self.address ^ self.class.bits()).wrapping_add(self.offset).wrapping_mul(0x9e37_79b9);
        ENTRIES.with(|entries| action(&entries[(hash as usize * entries.len()) >> 32]))
    }
}

/// The return address of each frame from the one at `frame` up. Each is read when it is asked for.
///
/// # Safety
/// The next is only asked for if the last led into compiled code, as the first frame is one of.
unsafe fn return_addresses(mut frame: usize) -> impl Iterator<Item = u32> {
    std::iter::repeat_with(move || {
        // SAFETY: the caller's promise; a frame starts with its caller's `rbp` and the return address.
        let [caller, address] = unsafe { (frame as *const [usize; 2]).read() };
        frame = caller;
        address as u32
    })
}

/// The leaf that compiled code calls before a store that may hit a final field. If it returns zero, the runtime stores.
///
/// # Safety
/// The caller is compiled code, which has a frame.
#[unsafe(naked)]
pub unsafe extern "C" fn is_already_reported(object: Obj<'_>, offset: u32) -> u32 {
    naked_asm!("mov rdx, [rsp]", "mov rcx, rbp", "jmp {}", sym look_up_site)
}

/// # Safety
/// `frame` is the `rbp` of the compiled frame that `address` returns to.
unsafe extern "C" fn look_up_site(object: Obj<'_>, offset: u32, address: u32, frame: usize) -> u32 {
    let site = WriteSite { address, class: object.class(), offset, sweeps: code::sweeps() };
    let is_match = |entry: Entry| {
        let callers = entry.callers.into_iter().take_while(|&address| address != 0);
        // SAFETY: the comparison ends at the first address that is not one of compiled code.
        entry.site == site && callers.zip(unsafe { return_addresses(frame) }).all(|(known, found)| known == found)
    };
    let is_cached = site.with_entries(|entries| entries.iter().any(|entry| entry.get().is_some_and(is_match)));
    if !is_cached {
        LAST_MISS.set(Some((site, frame)));
    }
    is_cached.into()
}

/// Caches that the store in progress, which `writer` requested, needs no further event. It has an effect only if that store
/// is the last cache miss of this thread.
pub fn mark_already_reported(t: &Thread, object: Obj<'_>, offset: u32, writer: JavaFrame) {
    let Some((site, site_frame)) = LAST_MISS.take() else { return };
    // The statics of all classes lie in instances of one.
    if (site.class, site.offset) != (object.class(), offset) || site.class.kind == ClassKind::Mirror {
        return;
    }
    let mut callers = [0; MAX_CALLERS];
    let frames = frames::walk(t).skip_while(|frame| frame.pointer() != site_frame).map_while(Frame::compiled);
    // SAFETY: an address is only taken from a compiled frame.
    for (index, (frame, address)) in frames.zip(unsafe { return_addresses(site_frame) }).take(MAX_CALLERS).enumerate() {
        if frame.code.is_invalid() {
            return;
        }
        if frame
            .code
            .records
            .scopes(frame.record())
            .any(|(scope, _)| (scope.method, scope.bci) == (writer.method, writer.bci))
        {
            return site.with_entries(|entries| {
                entries.iter().try_fold(Entry { site, callers }, |newer, entry| entry.replace(Some(newer)));
            });
        }
        callers[index] = address;
    }
}
