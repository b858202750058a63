//! The heap's part in snapshots: the stored objects are the start of the old generation.

use std::convert::Infallible;
use std::ops::Range;
use std::sync::atomic::Ordering;

use super::spaces::OLD;
use super::{collector, full, heap, raw, references};
use crate::RawRef;
use crate::model::handle::GlobalHandle;
use crate::model::layout::Mark;
use crate::model::thread::Thread;

/// Leaves only what metadata reaches, and gives `write` the objects, the part of the block offsets that covers them,
/// and their number.
pub(crate) fn freeze(t: &mut Thread, write: impl FnOnce(Range<usize>, Range<usize>, usize) -> Infallible) -> ! {
    collector::pause(
        t,
        || true,
        |pause| {
            let spaces = &mut pause.heap.spaces;
            GlobalHandle::for_each(|slot| slot.set(RawRef::NULL));
            references::PENDING.set(RawRef::NULL);
            full::collect(spaces, &[], full::Effort { soft_since: i64::MIN, thorough: true }, false);
            let mut count = 0;
            for object in raw::walk(spaces.old.objects()) {
                object.mark_word().fetch_and(Mark::HASH.bits(), Ordering::Relaxed);
                count += 1;
            }
            write(spaces.old.objects(), spaces.offsets.addresses(spaces.old.objects()), count)
        },
    );
    unreachable!("the pause is always needed, and does not end")
}

/// Takes `size` bytes of stored objects into the empty heap, and says where they and their block offsets go.
pub(crate) fn adopt(size: usize) -> [usize; 2] {
    let heap = &mut *heap();
    heap.spaces.old.adopt(size);
    heap.policy.add_live(size);
    heap.policy.resize(&mut heap.spaces);
    [OLD.start, heap.spaces.offsets.addresses(OLD).start]
}

impl Thread {
    /// Gives the thread identity hashes that the main thread of a later process does not repeat.
    pub fn use_other_hashes(&self) {
        self.mutator.hash_state.set(u64::MAX / 3);
    }
}
