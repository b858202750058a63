//! The side table of threads that wait on a monitor. It is keyed by identity hash, so objects may move.
//!
//! Invariant: an object has an entry only while a thread is in one of its queues. No safepoint comes under its locks.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicI64, Ordering};

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::virtual_threads;
use crate::execution::threads::Status;
use crate::gc;
use crate::model::handle::GlobalHandle;
use crate::model::locks::{Mutex, Rank};
use crate::model::object::Obj;
use crate::model::thread::{SharedThread, Thread};

const SHARDS: usize = 64;

type Shard = FxHashMap<i32, SmallVec<Queues, 1>>;

static TABLE: [Mutex<Shard>; SHARDS] =
    [const { Mutex::new(Rank::MonitorQueues, Shard::with_hasher(FxBuildHasher)) }; SHARDS];

/// A thread in a queue.
pub(super) enum Waiter {
    /// A platform thread, or a virtual one that keeps its carrier.
    Platform(&'static SharedThread),
    Virtual(GlobalHandle),
}

impl Waiter {
    pub(super) fn current(t: &Thread) -> Waiter {
        // SAFETY: a thread stays attached while it is in a queue, and its data outlasts a wake-up in progress.
        Waiter::Platform(unsafe { t.get_unbounded() }.as_shared())
    }

    pub(super) fn wake(self, t: &Thread) {
        match self {
            Waiter::Platform(thread) => {
                thread.get_parking().is_dequeued.store(true, Ordering::Release);
                thread.get_parking().wakeup.signal();
            }
            Waiter::Virtual(thread) => virtual_threads::wake(t, thread),
        }
    }

    /// Shows that the thread no longer waits for a notification, but for the lock.
    pub(super) fn show_notified(&self, t: &Thread) {
        match self {
            Waiter::Platform(thread) => thread.get_carrier(t).into_iter().for_each(|it| Status::Blocked.assign_to(it)),
            Waiter::Virtual(thread) => virtual_threads::on_notified(thread.get(t)),
        }
    }
}

pub(super) fn is_woken(t: &Thread) -> bool {
    t.parking.is_dequeued.load(Ordering::Acquire)
}

/// Sleeps until the current thread's [`Waiter`] is woken.
pub(super) fn wait_until_woken(t: &mut Thread) {
    while !t.parking.is_dequeued.swap(false, Ordering::Acquire) {
        t.wait_for_wakeup(None);
    }
}

/// The threads that wait on one object.
pub(super) struct Queues {
    object: GlobalHandle,
    /// The platform threads and the virtual threads that want the lock.
    entering: [VecDeque<Waiter>; 2],
    /// Those that want a notification, by ticket. One that gives up can be anywhere among very many.
    waiting: BTreeMap<i64, Waiter>,
}

impl Queues {
    /// Runs `action` on the object's queues, under their lock.
    pub(super) fn with<R>(t: &Thread, object: Obj<'_>, action: impl FnOnce(&mut Queues) -> R) -> R {
        Self::access(t, object, gc::identity_hash(t, object), true, action).expect("the queues were made")
    }

    /// Like [`Queues::with`], unless all are empty.
    pub(super) fn with_existing<R>(t: &Thread, object: Obj<'_>, action: impl FnOnce(&mut Queues) -> R) -> Option<R> {
        Self::access(t, object, gc::existing_hash(object)?, false, action)
    }

    fn access<R>(
        t: &Thread,
        object: Obj<'_>,
        hash: i32,
        make: bool,
        action: impl FnOnce(&mut Queues) -> R,
    ) -> Option<R> {
        let mut shard = TABLE[hash as usize % SHARDS].lock();
        let bucket = if make { shard.entry(hash).or_default() } else { shard.get_mut(&hash)? };
        let index = bucket.iter().position(|queues| queues.object.get(t) == object).or_else(|| {
            make.then(|| {
                let object = GlobalHandle::new(object);
                bucket.push(Queues { object, entering: Default::default(), waiting: BTreeMap::new() });
                bucket.len() - 1
            })
        })?;
        let result = action(&mut bucket[index]);
        if bucket[index].entering.iter().all(VecDeque::is_empty) && bucket[index].waiting.is_empty() {
            bucket.swap_remove(index);
            if bucket.is_empty() {
                shard.remove(&hash);
            }
        }
        Some(result)
    }

    pub(super) fn add_entering(&mut self, t: &Thread, waiter: Waiter) {
        if let Waiter::Virtual(thread) = &waiter {
            virtual_threads::on_entering(thread.get(t));
        }
        self.entering[usize::from(matches!(waiter, Waiter::Virtual(_)))].push_back(waiter);
    }

    /// The threads to wake: one of each kind, because a virtual one may find every carrier waiting for the same lock.
    pub(super) fn take_next(&mut self) -> [Option<Waiter>; 2] {
        self.entering.each_mut().map(VecDeque::pop_front)
    }

    /// Adds a thread that wants a notification, and gives it a ticket that no other has had.
    pub(super) fn start_waiting(&mut self, waiter: Waiter) -> i64 {
        static TICKETS: AtomicI64 = AtomicI64::new(0);
        let ticket = TICKETS.fetch_add(1, Ordering::Relaxed);
        self.waiting.insert(ticket, waiter);
        ticket
    }

    /// False if a notification came first.
    pub(super) fn stop_waiting(&mut self, ticket: i64) -> bool {
        self.waiting.remove(&ticket).is_some()
    }

    /// Takes the thread that has waited longest for a notification.
    pub(super) fn take_waiting(&mut self) -> Option<Waiter> {
        self.waiting.pop_first().map(|(_, waiter)| waiter)
    }
}
