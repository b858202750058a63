//! What the VM keeps for each operating-system thread.
//!
//! Invariant: a [`ThreadData`] is not `Sync`. Another thread reaches it as a [`SharedThread`], which shows only its atomic
//! parts, or as a [`StoppedThread`] while a safepoint or a handshake holds it in the safe state.

pub mod floating_point;
mod frame_counts;
pub mod locals;
mod lock_stack;
mod pending_exception;
mod resumption;
pub mod signals;
mod stack_limit;
mod state;

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

use self::frame_counts::FrameCountDeltas;
use self::stack_limit::Stack;
use self::state::{Locking, Mutator};
use crate::RawRef;
use crate::RefSlot;
use crate::model::handle::{Handle, SlotPool};
use crate::model::object::Obj;

pub use lock_stack::LockStack;
pub use pending_exception::{JResult, Thrown};
pub use resumption::Resumption;
pub(crate) use stack_limit::CRITICAL_RESERVE;
pub(crate) use state::{Parking, Signal};

/// The most slots that a call can pass (JVMS 4.3.3), with room for an appendix and for a lock object.
pub const MAX_ARGUMENTS: usize = 258;

/// `r15` points here in generated code, and a `JNIEnv*` does too.
#[repr(C)]
pub struct ThreadData {
    /// The JNI function table.
    pub jni_functions: Cell<usize>,
    /// The addresses between which the thread allocates without a lock. The memory is not zeroed.
    pub allocation_top: Cell<usize>,
    pub allocation_end: Cell<usize>,
    /// Compiled methods call the runtime on entry if `rsp` is below this: `stack_limit`, or all ones while `poll` is set.
    pub entry_limit: AtomicUsize,
    /// A Java frame that reaches below this address is a stack overflow.
    pub stack_limit: AtomicUsize,
    /// Not zero when the thread is to call the runtime at its next poll.
    pub poll: AtomicU32,
    pub state: crate::model::safepoint::State,
    /// The frame of the stub through which Java code last called the runtime, or 0 if there are no Java frames.
    pub(crate) exit_frame: Cell<usize>,
    /// What `Thread.currentThread` returns.
    pub current_thread: RefSlot,
    /// The platform thread's `java.lang.Thread`.
    pub carrier_thread: RefSlot,
    pub scoped_value_cache: RefSlot,
    /// The throwable that is on its way to a handler.
    pub pending_exception: RefSlot,
    pub locks: LockStack,
    /// Where generated code goes on, after a runtime entry that does not return to its caller.
    pub resumption: Resumption,
    /// The arguments of a runtime entry, and those of a compiled call that are not in registers.
    pub arguments: [Cell<u64>; MAX_ARGUMENTS],
    /// The arguments of a call from compiled code, laid out as interpreter slots from the end.
    pub slots: [Cell<u64>; MAX_ARGUMENTS],
    /// Not zero, and different for each thread.
    pub id: u32,
    /// The kernel's id of the thread, once it runs.
    pub os_id: std::sync::atomic::AtomicI32,
    /// An access to a mapped file has failed, and the thread has not had its `InternalError` yet.
    pub has_faulted: std::sync::atomic::AtomicBool,
    /// The `MXCSR` that native code last returned with, which the next native call gets back.
    pub native_mxcsr: Cell<u32>,
    pub handles: SlotPool,
    pub mutator: Mutator,
    pub locking: Locking,
    pub parking: Parking,
    pub frame_count_deltas: FrameCountDeltas,
    pub stack: Stack,
    pub signals: signals::SignalState,
    /// The local references of the native methods in progress.
    pub jni_locals: locals::LocalReferences,
}

impl ThreadData {
    pub const EXIT_FRAME_OFFSET: i32 = std::mem::offset_of!(ThreadData, exit_frame) as i32;

    pub fn new(id: u32) -> ThreadData {
        ThreadData {
            jni_functions: Cell::new(0),
            allocation_top: Cell::new(0),
            allocation_end: Cell::new(0),
            entry_limit: AtomicUsize::new(0),
            stack_limit: AtomicUsize::new(0),
            poll: AtomicU32::new(0),
            state: Default::default(),
            exit_frame: Cell::new(0),
            current_thread: RefSlot::default(),
            carrier_thread: RefSlot::default(),
            scoped_value_cache: RefSlot::default(),
            pending_exception: RefSlot::default(),
            locks: LockStack::new(),
            resumption: Default::default(),
            arguments: [const { Cell::new(0) }; MAX_ARGUMENTS],
            slots: [const { Cell::new(0) }; MAX_ARGUMENTS],
            id,
            os_id: Default::default(),
            has_faulted: Default::default(),
            native_mxcsr: Cell::new(floating_point::JAVA_MXCSR),
            handles: SlotPool::default(),
            mutator: Default::default(),
            locking: Default::default(),
            parking: Default::default(),
            frame_count_deltas: Default::default(),
            stack: Default::default(),
            signals: Default::default(),
            jni_locals: Default::default(),
        }
    }

    pub fn as_shared(&self) -> &SharedThread {
        // SAFETY: `SharedThread` is a transparent wrapper.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }
}

/// The parts of a thread that others may use while it runs.
#[repr(transparent)]
pub struct SharedThread(ThreadData);

// SAFETY: the safe methods return only immutable values and fields that are `Sync`.
unsafe impl Sync for SharedThread {}

impl SharedThread {
    pub fn get_id(&self) -> u32 {
        self.0.id
    }

    pub fn get_os_id(&self) -> i32 {
        self.0.os_id.load(Ordering::Relaxed)
    }

    pub(crate) fn get_state(&self) -> &crate::model::safepoint::State {
        &self.0.state
    }

    pub(crate) fn get_parking(&self) -> &Parking {
        &self.0.parking
    }

    /// Makes the thread call the runtime at its next poll or method entry.
    pub(crate) fn arm_poll(&self) {
        self.0.poll.store(1, Ordering::Release);
        self.0.entry_limit.store(usize::MAX, Ordering::Release);
    }

    /// The platform thread's `java.lang.Thread`.
    pub fn get_carrier<'t>(&self, t: &'t Thread) -> Option<Obj<'t>> {
        // SAFETY: the collector keeps the roots of every attached thread current.
        unsafe { self.0.carrier_thread.get_object(t) }
    }

    /// Whether `thread` is what `Thread.currentThread` returns on this one.
    pub fn is_running(&self, thread: Obj<'_>) -> bool {
        self.0.current_thread.get() == thread.into()
    }

    /// # Safety
    /// The thread is the current one, or stays in the safe state while the result is used.
    pub unsafe fn assume_stopped(&self) -> &StoppedThread {
        // SAFETY: both types are transparent wrappers of `ThreadData`.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }
}

/// A thread whose stack and roots do not change while they are read: the current thread in the runtime, or one that a
/// safepoint or a handshake has stopped. A stack walk requires one.
#[repr(transparent)]
pub struct StoppedThread(ThreadData);

impl Deref for StoppedThread {
    type Target = ThreadData;

    #[inline]
    fn deref(&self) -> &ThreadData {
        &self.0
    }
}

impl StoppedThread {
    /// Undoes [`SharedThread::arm_poll`].
    pub(crate) fn disarm_poll(&self) {
        self.poll.store(0, Ordering::Relaxed);
        self.entry_limit.store(self.stack_limit.load(Ordering::Relaxed), Ordering::Relaxed);
    }

    /// Visits every reference that the thread holds outside its frames.
    pub fn for_each_root(&self, mut visit: impl FnMut(&RefSlot)) {
        let fields = [
            &self.current_thread,
            &self.carrier_thread,
            &self.scoped_value_cache,
            &self.pending_exception,
            &self.locking.awaited,
        ];
        let locked = self.locks.get_entries();
        fields.into_iter().chain(&*locked).filter(|slot| slot.get() != RawRef::NULL).for_each(&mut visit);
        self.handles.for_each(&mut visit);
        self.jni_locals.for_each(&mut visit);
    }
}

/// The right to touch the heap, which the current thread has while it is not at a safepoint.
///
/// Whatever may collect, block or run Java takes `&mut Thread`, which ends the life of every [`Obj`].
#[repr(transparent)]
pub struct Thread(&'static ThreadData, PhantomData<*const ()>);

impl Thread {
    /// # Safety
    /// `data` is the current thread's, which is not in a safe state, and no other token of it is in use meanwhile.
    pub unsafe fn from_data(data: &'static ThreadData) -> Thread {
        Thread(data, PhantomData)
    }

    /// The thread without the borrow of this token, for a walk of its own stack that calls into the runtime.
    ///
    /// # Safety
    /// The result is not used after the thread detaches. A frame that is read from it is not used after that frame ends.
    #[inline]
    pub unsafe fn get_unbounded(&self) -> &'static StoppedThread {
        // SAFETY: the token shows that this is the current thread.
        unsafe { self.0.as_shared().assume_stopped() }
    }

    /// A handle to `object`. To keep a reference that may be null, use [`Thread::keep`].
    pub fn handle(&self, object: Obj<'_>) -> Handle {
        Handle::new(self, object)
    }

    #[inline]
    pub fn keep(&self, object: Option<Obj<'_>>) -> Option<Handle> {
        object.map(|object| self.handle(object))
    }

    /// The object in one of the thread's own reference fields.
    pub fn root(&self, field: impl FnOnce(&ThreadData) -> &RefSlot) -> Option<Obj<'_>> {
        // SAFETY: the collector keeps the thread's reference fields current.
        unsafe { field(self).get_object(self) }
    }
}

impl Deref for Thread {
    type Target = StoppedThread;

    #[inline]
    fn deref(&self) -> &StoppedThread {
        // SAFETY: the token shows that this is the current thread.
        unsafe { self.0.as_shared().assume_stopped() }
    }
}
