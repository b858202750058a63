//! The memory of a snapshot: the metadata space and the old generation, as they are, with nothing left of this process.
//!
//! Invariant: stored metadata names no compiled code and no native function, and a stored object is old, adult,
//! unlocked and not folded. So mapping the regions back takes no work for each class or object.

pub mod training;

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::sync::atomic::Ordering;

use rjvm_classfile::bytecode::{Instruction, InvokeKind, Op};

use crate::classes::preloaded::{self, pool_names};
use crate::classes::{self, all_classes, strings};
use crate::gc;
use crate::model::thread::Thread;
use crate::model::{layout, meta};

/// The metadata, the objects, and the collector's index of them.
pub const REGIONS: usize = 3;

/// Unlinks the instructions that could be the first to load or link an unused preloaded class, so that linking marks it.
pub fn unlink_unused(t: &Thread) {
    for holder in all_classes(t).into_iter().filter(|class| preloaded::is_application_loader(class.loader())) {
        let is_first_use = |instruction: Instruction<'_>| {
            // Code of the holder runs only after the holder and its supertypes have been marked.
            let mut is_unused =
                |name: &[u8]| holder.loader().find_preloaded(name).is_some_and(|it| !holder.is_subtype_of(it));
            match instruction.op {
                Op::New(index)
                | Op::NewReferenceArray(index)
                | Op::Ldc(index)
                | Op::CheckCast(index)
                | Op::InstanceOf(index)
                | Op::Invoke(InvokeKind::Dynamic, index) => pool_names::any_in_entry(holder, index, &mut is_unused),
                Op::GetStatic(index) | Op::PutStatic(index) | Op::Invoke(InvokeKind::Static, index) => {
                    is_unused(holder.constants().member(index).class)
                }
                _ => false,
            }
        };
        holder.methods.iter().filter_map(|method| method.profile.get()).for_each(|it| it.unlink_if(is_first_use));
    }
}

/// Unlinks the instructions that take a class to be initialized which no longer is.
pub fn unlink_uninitialized(t: &Thread) {
    let profiles = all_classes(t).into_iter().flat_map(|class| class.methods.links()).filter_map(|it| it.profile.get());
    profiles.for_each(|profile| profile.unlink_uninitialized());
}

/// Gives `write` the regions to store, and the number of objects. The VM cannot go on afterwards, so `write` ends the process.
pub fn freeze(t: &mut Thread, write: impl FnOnce([&[u8]; REGIONS], usize) -> std::convert::Infallible) -> ! {
    strings::keep_interned(t);
    unlink_uninitialized(t);
    unlink_unused(t);
    for method in all_classes(t).into_iter().flat_map(|class| class.methods.links()) {
        method.native_binding.store(0, Ordering::Relaxed);
        method.profile.get().inspect(|profile| profile.restart_counting());
    }
    gc::snapshot::freeze(t, |objects, index, count| {
        // SAFETY: the regions are mapped, and the world is stopped.
        let bytes = |range: Range<usize>| unsafe { std::slice::from_raw_parts(range.start as *const u8, range.len()) };
        write([meta::used(), objects, index].map(bytes), count)
    })
}

/// Maps the regions from these parts of `file`, copy-on-write. It comes before any class is loaded.
///
/// # Safety
/// This build of the VM wrote those parts with [`freeze`], on this JDK, and the file does not change meanwhile.
pub unsafe fn thaw(file: &File, parts: [Range<u64>; REGIONS]) -> io::Result<()> {
    let metadata_size = (parts[0].end - parts[0].start) as usize;
    let [objects, index] = gc::snapshot::adopt((parts[1].end - parts[1].start) as usize);
    for (address, part) in [layout::METADATA.start, objects, index].into_iter().zip(parts) {
        let (size, protection) = ((part.end - part.start) as usize, libc::PROT_READ | libc::PROT_WRITE);
        let flags = libc::MAP_PRIVATE | libc::MAP_FIXED | libc::MAP_NORESERVE;
        // SAFETY: the range was reserved for this region, and nothing is in it yet.
        let mapped =
            unsafe { libc::mmap(address as *mut _, size, protection, flags, file.as_raw_fd(), part.start as i64) };
        if mapped as usize != address {
            return Err(io::Error::last_os_error());
        }
    }
    meta::set_stored_size(metadata_size);
    // Stored metadata links into the module image.
    classes::image();
    Ok(())
}
