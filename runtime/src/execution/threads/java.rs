//! The life of a platform thread's `java.lang.Thread`.
//!
//! Invariant: `Thread.eetop` holds the address of the thread's data from before `start` returns until the thread has
//! run its last Java code, and is zero otherwise.

use std::sync::atomic::AtomicI64;

use parking_lot::Condvar;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::classes::strings;
use crate::execution::monitors;
use crate::model::handle::Handle;
use crate::model::known::{Known, KnownMethod, field};
use crate::model::locks::{Mutex, MutexGuard, Rank};
use crate::model::object::Obj;
use crate::model::safepoint;
use crate::model::thread::{JResult, SharedThread, StoppedThread, Thread};
use crate::model::value::NULL;

/// The id that the main thread takes without asking.
const MAIN_THREAD_ID: i64 = 3;
const SMALLEST_STACK_SIZE: usize = 128 << 10;

/// Counts of platform threads.
pub struct ThreadCounts {
    pub started: usize,
    pub live: usize,
    /// The most that were alive at once.
    pub peak: usize,
    non_daemons: usize,
    /// The live threads, by `Thread.threadId`.
    by_id: FxHashMap<i64, &'static SharedThread>,
}

impl ThreadCounts {
    pub fn daemons(&self) -> usize {
        self.live - self.non_daemons
    }
}

pub fn lock_thread_counts() -> MutexGuard<'static, ThreadCounts> {
    static THREAD_COUNTS: Mutex<ThreadCounts> = Mutex::new(
        Rank::Leaf,
        ThreadCounts { started: 0, live: 0, peak: 0, non_daemons: 0, by_id: FxHashMap::with_hasher(FxBuildHasher) },
    );
    THREAD_COUNTS.lock()
}

static NON_DAEMON_ENDED: Condvar = Condvar::new();

/// The values of `threadStatus`, which are made of JVMTI's thread-state bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    New = 0,
    Terminated = 0x2,
    Runnable = 0x5,
    Sleeping = 0xe1,
    Waiting = 0x191,
    TimedWaiting = 0x1a1,
    Parked = 0x291,
    TimedParked = 0x2a1,
    Blocked = 0x401,
}

impl Status {
    /// Does nothing to a thread whose constructor has not got far enough.
    pub(crate) fn assign_to(self, thread: Obj<'_>) {
        if let Some(holder) = thread.get_ref(field::THREAD_HOLDER) {
            holder.set(field::THREAD_HOLDER_STATUS, self as i32);
        }
    }
}

impl Thread {
    pub(crate) fn set_status(&self, status: Status) {
        if let Some(thread) = self.root(|t| &t.carrier_thread) {
            status.assign_to(thread);
        }
    }

    /// Shows the thread in `status` while `action` waits.
    pub(crate) fn with_status<R>(&mut self, status: Status, action: impl FnOnce(&mut Thread) -> R) -> R {
        self.set_status(status);
        let result = action(self);
        self.set_status(Status::Runnable);
        result
    }
}

/// The data of a live platform thread.
pub fn data_of<'t>(thread: Obj<'t>) -> Option<&'t SharedThread> {
    // SAFETY: see the module's invariant. The data of a thread that ends lasts until all threads pass a safepoint.
    unsafe { (thread.get(field::THREAD_EETOP) as *const SharedThread).as_ref() }
}

/// The live platform thread whose `Thread.threadId` is `id`. Its data lasts until the next safepoint of the caller.
pub fn find_by_id(_: &Thread, id: i64) -> Option<&SharedThread> {
    lock_thread_counts().by_id.get(&id).copied()
}

fn is_daemon(thread: Obj<'_>) -> bool {
    thread.get_ref(field::THREAD_HOLDER).is_some_and(|holder| holder.get(field::THREAD_HOLDER_DAEMON) != 0)
}

/// Ties `thread` to `data`, or unties the two.
fn bind(data: &StoppedThread, thread: Obj<'_>, alive: bool) {
    let reference = alive.then_some(thread);
    data.carrier_thread.set_release(reference);
    data.current_thread.set_release(reference);
    thread.set(field::THREAD_EETOP, if alive { std::ptr::from_ref(data) as i64 } else { 0 });
}

fn begin(thread: Obj<'_>) {
    Status::Runnable.assign_to(thread);
    let mut counts = lock_thread_counts();
    // SAFETY: `uncount` removes the entry before the thread detaches.
    let data = unsafe { &*(thread.get(field::THREAD_EETOP) as *const SharedThread) };
    counts.by_id.insert(thread.get(field::THREAD_TID), data);
    counts.started += 1;
    counts.live += 1;
    counts.peak = counts.peak.max(counts.live);
    counts.non_daemons += usize::from(!is_daemon(thread));
}

fn uncount(thread: Obj<'_>) {
    let mut counts = lock_thread_counts();
    counts.by_id.remove(&thread.get(field::THREAD_TID));
    counts.live -= 1;
    if !is_daemon(thread) {
        counts.non_daemons -= 1;
        NON_DAEMON_ENDED.notify_all();
    }
}

/// The counter from which the JDK takes thread ids.
pub fn next_id_address() -> usize {
    static NEXT_ID: AtomicI64 = AtomicI64::new(MAIN_THREAD_ID + 1);
    NEXT_ID.as_ptr() as usize
}

/// Builds the groups "system" and "main", and makes the current thread the main thread, which it returns.
/// `String`, `System` and `Class` must be initialized.
pub fn create_main_thread(t: &mut Thread) -> JResult<Handle> {
    let constructor = KnownMethod::ThreadGroupInitSystem.resolve(t)?;
    let system = t.construct(constructor, &[])?;
    let (name, priority) = (t.new_string("main")?, system.get(t).get(field::THREAD_GROUP_MAX_PRIORITY));
    let constructor = KnownMethod::ThreadGroupInit.resolve(t)?;
    let group = t.construct(constructor, &[&system, &name, &priority, &false])?;
    let _ = MAIN_GROUP.set(crate::GlobalHandle::new(group.get(t)));
    attach_java_thread(t, Some(&group), Some("main"), false)
}

static MAIN_GROUP: std::sync::OnceLock<crate::GlobalHandle> = std::sync::OnceLock::new();

/// Gives the current thread a `java.lang.Thread`, by default in the main group and with a generated name.
pub fn attach_java_thread(t: &mut Thread, group: Option<&Handle>, name: Option<&str>, daemon: bool) -> JResult<Handle> {
    let group = t.keep(group.map(|group| group.get(t)).or_else(|| Some(MAIN_GROUP.get()?.get(t))));
    let name = name.map(|name| t.new_string(name)).transpose()?;
    let class = Known::Thread.initialize(t)?;
    let thread = t.new_instance(class)?;
    // The constructor asks for the current thread.
    bind(t, thread.get(t), true);
    let constructed = match name {
        Some(name) => t.invoke::<()>(KnownMethod::ThreadInitNamed, &[&thread, &group, &name]),
        None => t.invoke(KnownMethod::ThreadInitUnnamed, &[&thread, &group, &NULL]),
    };
    constructed.inspect_err(|_| bind(t, thread.get(t), false))?;
    let holder = thread.get(t).get_ref(field::THREAD_HOLDER).expect("a platform thread has a holder");
    holder.set(field::THREAD_HOLDER_DAEMON, daemon.into());
    begin(thread.get(t));
    Ok(thread)
}

/// `Thread.start`.
pub fn start(t: &mut Thread, thread: &Handle) -> JResult<()> {
    let holder = thread.get(t).get_ref(field::THREAD_HOLDER).filter(|_| data_of(thread.get(t)).is_none());
    let Some(requested) = holder.map(|holder| holder.get(field::THREAD_HOLDER_STACK_SIZE)) else {
        return Err(t.throw_plain(Known::IllegalThreadStateException));
    };
    let stack_size = if requested > 0 { requested as usize } else { rjvm_options::get().thread_stack_size };
    let name = thread.get(t).get_ref(field::THREAD_NAME).map(strings::to_rust).unwrap_or_default();

    let data = t.blocking(super::register);
    // SAFETY: no thread runs on `data` yet.
    bind(unsafe { data.assume_stopped() }, thread.get(t), true);
    begin(thread.get(t));
    if super::spawn(&name, stack_size.max(SMALLEST_STACK_SIZE), move || super::run(data, run)).is_ok() {
        return Ok(());
    }
    uncount(thread.get(t));
    Status::New.assign_to(thread.get(t));
    // SAFETY: no thread has started on `data`.
    bind(unsafe { data.assume_stopped() }, thread.get(t), false);
    t.blocking(|| safepoint::unregister(data));
    let message = "unable to create native thread: possibly out of memory or process/resource limits reached";
    Err(t.throw(Known::OutOfMemoryError, message))
}

fn run(t: &mut Thread) {
    let thread = t.keep(t.root(|t| &t.carrier_thread));
    // What it throws stays pending.
    let _ = t.invoke::<()>(KnownMethod::ThreadRun, &[&thread]);
    exit_java_thread(t);
}

/// Ends the current thread's `java.lang.Thread`, if it has one: hands a pending exception to the thread's handler, frees
/// the monitors that it holds, and wakes those who join it.
pub fn exit_java_thread(t: &mut Thread) {
    let Some(thread) = t.keep(t.root(|t| &t.carrier_thread)) else { return };
    if let Err(thrown) = t.check_exception() {
        let exception = t.catch(thrown);
        if let Err(thrown) = t.invoke::<()>(KnownMethod::ThreadDispatchUncaughtException, &[&thread, &exception]) {
            let class = t.catch(thrown).get(t).class();
            let name = thread.get(t).get_ref(field::THREAD_NAME).map(strings::to_rust).unwrap_or_default();
            crate::diagnostic!("\nException: {class} thrown from the UncaughtExceptionHandler in thread \"{name}\"");
        }
    }
    if let Err(thrown) = t.invoke::<()>(KnownMethod::ThreadExit, &[&thread]) {
        t.catch(thrown);
    }
    t.frame_count_deltas.flush();
    monitors::release_all(t);
    monitors::with_notification(t, &thread, |t| {
        Status::Terminated.assign_to(thread.get(t));
        bind(t, thread.get(t), false);
    });
    uncount(thread.get(t));
}

/// Waits until every thread but the current one is a daemon.
pub fn wait_for_last_non_daemon(t: &mut Thread) {
    let own = usize::from(t.root(|t| &t.carrier_thread).is_some_and(|thread| !is_daemon(thread)));
    t.blocking(|| NON_DAEMON_ENDED.wait_while(lock_thread_counts().for_condvar(), |counts| counts.non_daemons > own));
}

/// The live platform threads.
pub fn all(t: &mut Thread) -> Vec<Handle> {
    safepoint::with_threads(t, |t, threads| {
        let objects = threads.iter().filter_map(|thread| thread.get_carrier(t));
        objects.filter(|thread| thread.get_ref(field::THREAD_HOLDER).is_some()).map(|thread| t.handle(thread)).collect()
    })
}
