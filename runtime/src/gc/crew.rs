//! Sharing a collection's work among threads, which exist only while there is enough of it.
//!
//! An atomic update of an object costs as much as copying it. So the heap is dealt out to the workers in small stripes,
//! and a worker that comes upon an object in another's stripe sends it the task, in batches.
//!
//! Invariant: at any time, only one worker does tasks whose place is in a given stripe.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use crossbeam::channel::{self, Receiver, Sender};

use super::raw;
use crate::RawRef;

/// How many tasks a worker does before it looks up.
pub(super) const SLICE: usize = if cfg!(test) { 16 } else { 2048 };
/// The first worker goes on alone for this long for each of the others, which is several times what one costs to start.
const HEAD_START: Duration = Duration::from_micros(400);
/// Objects in the first worker's cache would cost another as much to fetch as they cost the first to copy. They are
/// taken to be there while slices are this quick, for up to the second time.
const CACHED_SLICE: Duration = Duration::from_micros(16);
const LONGEST_CACHED: Duration = Duration::from_millis(5);
/// More would mostly wait for memory.
const MOST_WORKERS: usize = 16;
/// The references in a stripe, which is whole cards.
const STRIPE: u32 = if cfg!(test) { 64 } else { 8 << 10 };
/// Workers that only take turns, as along a linked list, give up after this many slices.
const PATIENCE: u32 = 16;
/// One of them then does this many slices alone.
const SOLO: usize = if cfg!(test) { 4 } else { 256 };

/// How many threads may work at once.
pub(super) fn size() -> usize {
    static SIZE: LazyLock<usize> = LazyLock::new(|| match rjvm_options::get().parallel_gc_threads {
        0 if cfg!(test) => 3,
        0 => rjvm_options::get().processor_count().min(MOST_WORKERS),
        count => (count as usize).min(4 * MOST_WORKERS),
    });
    *SIZE
}

/// Whether to share even the smallest work, so that tests see it done.
pub(super) fn is_eager() -> bool {
    cfg!(test) || rjvm_options::get().stress_gc
}

/// Runs `own` on this thread and each of `others` on a new one, and gives their results. It leaves out those for which
/// the system has no thread, and tells `own` how many there are.
pub(super) fn alongside<R: Send>(
    others: impl Iterator<Item = impl FnOnce() -> R + Send>,
    own: impl FnOnce(usize),
) -> Vec<R> {
    std::thread::scope(|scope| {
        let start = |work| std::thread::Builder::new().name("GC Worker".into()).spawn_scoped(scope, work).ok();
        let threads: Vec<_> = others.map_while(start).collect();
        own(threads.len());
        threads.into_iter().map(|thread| thread.join().expect("a worker does not panic")).collect()
    })
}

pub(super) trait Task: Send {
    /// Where in the heap the task works, as a reference.
    fn place(&self) -> RawRef;
}

/// A worker's tasks, and those that it has found for others.
pub(super) struct Tasks<T> {
    own: Vec<T>,
    /// Which worker this is, and how many there are.
    seat: (usize, usize),
    outgoing: Vec<Vec<T>>,
}

const ALONE: (usize, usize) = (0, 1);

impl<T: Task> Tasks<T> {
    pub fn new() -> Self {
        Tasks { own: Vec::new(), seat: ALONE, outgoing: Vec::new() }
    }

    #[inline(always)]
    fn owner(&self, place: RawRef) -> usize {
        // Multiples of the golden ratio spread evenly, whatever their stride.
        ((place.bits() / STRIPE).wrapping_mul(0x9e37_79b9) as usize * self.seat.1) >> 32
    }

    #[inline(always)]
    pub fn is_own(&self, place: RawRef) -> bool {
        self.owner(place) == self.seat.0
    }

    /// Adds a task for whichever worker it belongs to.
    #[inline(always)]
    pub fn push(&mut self, task: T) {
        let owner = self.owner(task.place());
        if owner == self.seat.0 {
            raw::prefetch(task.place());
            self.own.push(task);
        } else {
            self.outgoing[owner].push(task);
        }
    }

    /// The latest of this worker's tasks.
    #[inline(always)]
    pub fn pop(&mut self) -> Option<T> {
        self.own.pop()
    }

    fn take_seat(&mut self, seat: (usize, usize)) {
        self.seat = seat;
        self.outgoing.resize_with(seat.1, Vec::new);
        std::mem::take(&mut self.own).into_iter().for_each(|task| self.push(task));
    }
}

/// One thread's part in a traversal.
pub(super) trait Worker: Send + Sized {
    type Task: Task;

    fn tasks(&mut self) -> &mut Tasks<Self::Task>;

    /// Does about a [`SLICE`] of its tasks, which may add more.
    fn advance(&mut self);

    /// Another worker, with no tasks.
    fn helper(&self) -> Self;

    /// Takes over what a helper has found.
    fn absorb(&mut self, helper: Self);
}

/// Whether work that has taken this long so far is likely to pay for more threads.
fn is_worth_sharing(elapsed: Duration, slices: u32) -> bool {
    let is_uncached = elapsed > (CACHED_SLICE * slices).min(LONGEST_CACHED);
    // Counting the processors reads files, which a short pause does not wait for.
    (is_eager() || is_uncached && elapsed > HEAD_START && elapsed > HEAD_START * (size() as u32 - 1)) && size() > 1
}

/// Does all of a worker's tasks, and those that they lead to.
pub(super) fn drain<W: Worker>(leader: &mut W) {
    let started = Instant::now();
    let mut slices = 0;
    while !leader.tasks().own.is_empty() {
        leader.advance();
        slices += 1;
        if leader.tasks().own.len() > 1 && is_worth_sharing(started.elapsed(), slices) {
            let crew = &Crew::new();
            let helpers: Vec<_> = (1..size()).map(|seat| (seat, leader.helper())).collect();
            let helping = helpers.into_iter().map(|(seat, mut helper)| {
                move || {
                    crew.serve(seat, &mut helper);
                    helper
                }
            });
            let helpers = alongside(helping, |helpers| {
                crew.size.store(helpers + 1, Ordering::Relaxed);
                crew.finish(0, leader);
                crew.serve(0, leader);
            });
            helpers.into_iter().for_each(|helper| leader.absorb(helper));
            leader.tasks().seat = ALONE;
        }
    }
}

/// Tasks for a worker, or `None` when all are done.
type Batch<T> = Option<Vec<T>>;
type Inbox<T> = (Sender<Batch<T>>, Receiver<Batch<T>>);

struct Crew<T> {
    inboxes: Vec<Inbox<T>>,
    size: AtomicUsize,
    /// The workers that have tasks, and the batches that wait for one.
    unfinished: AtomicUsize,
    /// How many slices have passed since a worker was kept busy while another was too.
    turns: AtomicU32,
}

impl<T: Task> Crew<T> {
    fn new() -> Self {
        let inboxes = (0..size()).map(|_| channel::unbounded()).collect();
        Crew { inboxes, size: AtomicUsize::new(1), unfinished: AtomicUsize::new(1), turns: AtomicU32::new(0) }
    }

    fn send(&self, seat: usize, batch: Batch<T>) {
        self.inboxes[seat].0.send(batch).expect("the crew holds the receiver");
    }

    fn accept(batch: Vec<T>, tasks: &mut Tasks<T>) {
        batch.iter().for_each(|task| raw::prefetch(task.place()));
        tasks.own.extend(batch);
    }

    fn serve(&self, seat: usize, worker: &mut impl Worker<Task = T>) {
        while let Ok(Some(batch)) = self.inboxes[seat].1.recv() {
            Self::accept(batch, worker.tasks());
            self.finish(seat, worker);
        }
    }

    /// Works until this worker has no tasks.
    fn finish(&self, seat: usize, worker: &mut impl Worker<Task = T>) {
        let size = self.size.load(Ordering::Relaxed);
        while !worker.tasks().own.is_empty() {
            let is_alone = self.unfinished.load(Ordering::Acquire) == 1;
            if is_alone && self.turns.load(Ordering::Relaxed) > PATIENCE {
                worker.tasks().seat = ALONE;
                (0..SOLO).for_each(|_| worker.advance());
                self.turns.store(PATIENCE / 2, Ordering::Relaxed);
            }
            if worker.tasks().seat == (seat, size) {
                worker.advance();
            } else {
                worker.tasks().take_seat((seat, size));
            }
            let tasks = worker.tasks();
            let is_worthwhile = !is_alone && !tasks.own.is_empty();
            let turns = if is_worthwhile { 0 } else { self.turns.load(Ordering::Relaxed) + 1 };
            self.turns.store(turns, Ordering::Relaxed);
            for (other, batch) in tasks.outgoing.iter_mut().enumerate().filter(|(_, batch)| !batch.is_empty()) {
                self.unfinished.fetch_add(1, Ordering::AcqRel);
                self.send(other, Some(std::mem::replace(batch, Vec::with_capacity(batch.len()))));
            }
            // Taking in no more than a slice of work keeps what was prefetched in the cache.
            let mut taken = 0;
            while taken < SLICE / 2
                && let Ok(Some(batch)) = self.inboxes[seat].1.try_recv()
            {
                taken += batch.len();
                Self::accept(batch, tasks);
                self.unfinished.fetch_sub(1, Ordering::AcqRel);
            }
        }
        if self.unfinished.fetch_sub(1, Ordering::AcqRel) == 1 {
            (0..size).for_each(|seat| self.send(seat, None));
        }
    }
}
