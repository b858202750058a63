//! The addresses and offsets that the runtime and generated code agree on.
//!
//! Invariant: the card table, code and metadata lie below 2 GB, so an instruction can name them directly, and the heap
//! lies below 32 GB, so a reference fits in 32 bits.

use std::io;
use std::ops::Range;

/// The card table: one byte for each card of the address space that references reach.
pub const CARD_TABLE: Range<usize> = 0x0400_0000..0x0800_0000;
/// All generated code. Compiled methods follow the stubs.
pub const CODE: Range<usize> = 0x0800_0000..0x1900_0000;
/// The shared stubs, the interpreter, and then the stubs of calls to C.
pub const STUBS: Range<usize> = CODE.start..0x0900_0000;
/// Class metadata. It starts with [`crate::model::meta::Globals`].
pub const METADATA: Range<usize> = 0x2000_0000..0x8000_0000;
/// The end of the metadata space, where the JDK's module image is mapped so that metadata can link to its class files.
pub const IMAGE: Range<usize> = 0x6000_0000..METADATA.end;
/// Where the collector may place objects.
pub const HEAP: Range<usize> = 0x8000_0000..0x8_0000_0000;

pub const PAGE_SIZE: usize = 4096;
/// A reference is an address shifted right by this.
pub const REFERENCE_SHIFT: u32 = 3;
pub const OBJECT_ALIGNMENT: usize = 1 << REFERENCE_SHIFT;
pub const REFERENCE_SIZE: u32 = 4;
pub const CARD_SHIFT: u32 = 9;
/// What a reference store writes to its card. A clean card is 0.
pub const CARD_DIRTY: u8 = 1;

pub const CLASS_OFFSET: u32 = 0;
pub const MARK_OFFSET: u32 = 4;
pub const HEADER_SIZE: u32 = 8;
pub const ARRAY_LENGTH_OFFSET: u32 = 8;
pub const ARRAY_BASE_OFFSET: u32 = 16;

bitflags::bitflags! {
    /// The upper half of an object's header. Every update is atomic and keeps the bits that it does not own.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Mark: u32 {
        /// Some thread has the object on its lock stack.
        const THIN_LOCKED = 1;
        /// Locked, and the owner must leave through the runtime: others may be waiting. Never set together with `THIN_LOCKED`.
        const INFLATED = 1 << 1;
        /// Compiled code may hold the value of one of the object's final fields.
        const FOLDED = 1 << 2;
        /// The object was made without its constructor, and its final fields are still being filled.
        const LARVAL = 1 << 3;
        /// How many young collections the object has survived.
        const AGE = 3 << 4;
        /// The identity hash, or 0 if none was asked for.
        const HASH = !0 << 6;
    }
}

impl Mark {
    pub const LOCK: Mark = Mark::THIN_LOCKED.union(Mark::INFLATED);
    pub const AGE_SHIFT: u32 = Mark::AGE.bits().trailing_zeros();
    pub const HASH_SHIFT: u32 = Mark::HASH.bits().trailing_zeros();
}

/// Maps zeroed memory at exactly `region`, which costs nothing until it is touched. `protection` is that of `mmap`.
pub fn reserve(region: Range<usize>, protection: i32) -> io::Result<()> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_FIXED_NOREPLACE;
    // SAFETY: MAP_FIXED_NOREPLACE fails rather than replace a mapping, so no memory in use is affected.
    let address = unsafe { libc::mmap(region.start as *mut _, region.len(), protection, flags, -1, 0) };
    if address as usize == region.start { Ok(()) } else { Err(io::Error::last_os_error()) }
}
