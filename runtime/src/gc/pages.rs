//! The heap's pages: huge ones, getting them ahead of need, and giving them back.
//!
//! The first touch of a page can cost more than all that is then done with it, above all in a virtual machine.
//!
//! Invariant: only [`discard`] changes what memory holds.

use std::ops::Range;
use std::sync::LazyLock;

use crossbeam::channel::{self, Sender};

pub(super) const HUGE_PAGE: usize = 2 << 20;
/// Less is not worth waking a thread for.
const LEAST_PREPARED: usize = 4 * HUGE_PAGE;

fn advise(range: Range<usize>, advice: i32) {
    // SAFETY: the range belongs to the heap or its tables, and holds nothing live if the advice discards it.
    unsafe { libc::madvise(range.start as *mut _, range.len(), advice) };
}

pub(super) fn prefer_huge(range: Range<usize>) {
    advise(range, libc::MADV_HUGEPAGE);
}

/// Gives the system memory that holds nothing live. It reads as zero afterwards.
pub(super) fn discard(range: Range<usize>) {
    advise(range, libc::MADV_DONTNEED);
}

/// Takes the faults of the huge page at `address` now.
pub(super) fn populate(address: usize) {
    advise(address..address + HUGE_PAGE, libc::MADV_POPULATE_WRITE);
}

/// Has another processor, if there is one, take the faults of memory that is about to be filled from its start. It works
/// from the end, so that the two do not wait for the same pages. False if the range is left as it is.
pub(super) fn prepare(range: Range<usize>) -> bool {
    static PAGER: LazyLock<Sender<Range<usize>>> = LazyLock::new(|| {
        let (sender, ranges) = channel::unbounded::<Range<usize>>();
        let serve = move || ranges.iter().flat_map(|range| range.step_by(HUGE_PAGE).rev()).for_each(populate);
        // Without the thread, pages are faulted in as they are used.
        let _ = std::thread::Builder::new().name("GC Pager".into()).spawn(serve);
        sender
    });
    let pages = range.start.next_multiple_of(HUGE_PAGE)..range.end / HUGE_PAGE * HUGE_PAGE;
    pages.len() >= LEAST_PREPARED && super::crew::size() > 1 && PAGER.send(pages).is_ok()
}
