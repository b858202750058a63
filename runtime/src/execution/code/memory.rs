//! The code cache's memory, and the relocations that fit machine code to its place in it.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::model::layout;
use crate::model::locks::{Mutex, Rank};

/// Every piece of code starts at a multiple of this.
pub(super) const GRANULE: u32 = 128;
/// Room for a few methods.
const SMALLEST_CACHE: usize = 256 << 10;

/// A field of machine code that depends on an address. It is zero until the code is placed, and the other bytes depend
/// on no address but those of the fixed memory layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u32,
    pub target: Target,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// The distance from the end of the four bytes to this address in the code cache.
    Stub(u32),
    /// The address of this offset in the same code.
    Internal(u32),
    /// The reference to one of the code's constant objects, by index. The collector keeps it current.
    Object(u16),
    /// The address of a class's metadata.
    Class(u32),
    /// The address of a method's metadata.
    Method(u32),
    /// The address of a specialization's call stub, which is metadata.
    CallStub(u32),
    /// The address of the counter of a lower tier's calls.
    CallCounter(u32),
    /// The address of a function of the VM's executable.
    NativeFunction(usize),
}

impl Target {
    /// The size of the field in bytes.
    pub fn size(self) -> u32 {
        if let Target::NativeFunction(_) = self { 8 } else { 4 }
    }
}

/// The free ranges, as ends by their starts. Neighbours are merged.
static FREE: Mutex<BTreeMap<u32, u32>> = Mutex::new(Rank::Leaf, BTreeMap::new());

/// Maps the code cache. Further calls do nothing.
pub fn initialize() -> std::io::Result<()> {
    let mut free = FREE.lock();
    if free.is_empty() {
        layout::reserve(layout::CODE, libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC)?;
        let size = rjvm_options::get().reserved_code_cache_size.max(SMALLEST_CACHE);
        free.insert(layout::STUBS.end as u32, layout::STUBS.end.saturating_add(size).min(layout::CODE.end) as u32);
    }
    Ok(())
}

/// Memory for `size` bytes, unless the cache is full.
pub fn allocate(size: usize) -> Option<Range<u32>> {
    let size = u32::try_from(size).ok()?.next_multiple_of(GRANULE);
    let mut free = FREE.lock();
    let (&start, &end) = free.iter().find(|&(start, end)| end - start > size)?;
    free.remove(&start);
    free.insert(start + size, end);
    Some(start..start + size)
}

pub(super) fn release(Range { mut start, end }: Range<u32>) {
    let mut free = FREE.lock();
    let end = free.remove(&end).unwrap_or(end);
    if let Some((&before, _)) = free.range(..start).next_back().filter(|&(_, &before_end)| before_end == start) {
        start = before;
    }
    free.insert(start, end);
}

/// Copies code to `memory`, and resolves every relocation but those of objects.
///
/// # Safety
/// `memory` is in the code cache, and nothing runs in it.
pub unsafe fn place(memory: &Range<u32>, bytes: &[u8], relocations: &[Relocation]) {
    assert!(bytes.len() <= memory.len());
    // SAFETY: the caller's promise.
    unsafe { (memory.start as usize as *mut u8).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    for relocation in relocations {
        assert!((relocation.offset + relocation.target.size()) as usize <= bytes.len());
        let address = memory.start + relocation.offset;
        let value = match relocation.target {
            Target::Stub(stub) => stub.wrapping_sub(address + 4),
            Target::Internal(offset) => memory.start + offset,
            Target::Class(address)
            | Target::Method(address)
            | Target::CallStub(address)
            | Target::CallCounter(address) => address,
            Target::NativeFunction(function) => {
                // SAFETY: the eight bytes are within the code that was just copied.
                unsafe { patch(address + 4, (function >> 32) as u32) };
                function as u32
            }
            Target::Object(_) => continue,
        };
        // SAFETY: the four bytes are within the code that was just copied.
        unsafe { patch(address, value) };
    }
}

/// # Safety
/// The four bytes at `address` are in the code cache, and no thread is executing them.
pub(super) unsafe fn patch(address: u32, value: u32) {
    let word = address as usize as *mut u32;
    // SAFETY: the caller's promise. Skipping an equal value keeps the processor's decoded instructions.
    unsafe {
        if word.read_unaligned() != value {
            word.write_unaligned(value);
        }
    }
}
