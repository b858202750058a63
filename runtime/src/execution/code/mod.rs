//! Compiled methods: installing, finding, retiring and freeing them.
//!
//! Invariant: code is freed only with the world stopped, after it is retired and its last frame is gone. Code holds its
//! constants weakly: a frame keeps alive only those that the interpreter would hold at its position.

mod memory;
mod records;
pub mod specializations;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, Ordering};
use std::time::{Duration, Instant};

pub use memory::{Relocation, Target, allocate, initialize, place};
pub use records::{
    Callee, Live, Location, Record, Records, RecordsBuilder, Scope, ScopeId, Source, Trap, VirtualObject,
};

use self::specializations::SpecializedMethod;
use crate::execution::dependencies::{self, Assumption};
use crate::execution::frames;
use crate::execution::tiering::{self, Task};
use crate::gc;
use crate::model::handle::GlobalHandle;
use crate::model::locks::{Mutex, Rank};
use crate::model::object::Obj;
use crate::model::thread::{StoppedThread, Thread};
use crate::model::{layout, safepoint};
use crate::{RawRef, RefSlot};

/// Retired code is swept when there is this much of it.
const SWEEP_THRESHOLD: usize = 16 << 20;

/// What the compiler hands over.
pub struct Compilation {
    pub task: Task,
    /// Counts the compilations, for logs.
    pub id: u32,
    pub compile_time: Duration,
    /// The code starts with the interpreted entry, or with the entry for on-stack replacement. That one is entered like a
    /// method, with the locals and then the locked object in [`crate::model::thread::ThreadData::arguments`].
    pub bytes: Vec<u8>,
    pub compiled_entry: u32,
    /// The distance from `rbp` to `rsp` in the body, in bytes.
    pub frame_size: u32,
    pub relocations: Vec<Relocation>,
    pub records: Records,
    /// The constant objects that relocations and records name, and then a mirror from each unloadable arena that the code
    /// may name, its own included.
    pub objects: Vec<GlobalHandle>,
    pub assumptions: Vec<Assumption>,
    /// The specializations that the code may call, and the one that it is.
    pub specializations: Vec<Arc<SpecializedMethod>>,
    /// The name of each [`Trap::reason`].
    pub trap_name: fn(u8) -> String,
}

/// Why code was not installed.
#[derive(Debug)]
pub enum Rejection {
    /// Something that the compiler assumed has changed since.
    Outdated(String),
    CacheFull,
}

pub struct CompiledCode {
    pub task: Task,
    pub id: u32,
    pub memory: Range<u32>,
    /// The length of the machine code, from the start of `memory`.
    pub size: u32,
    pub frame_size: u32,
    pub records: Records,
    pub trap_name: fn(u8) -> String,
    pub specializations: Vec<Arc<SpecializedMethod>>,
    /// From this time on, the code has been worth its compilation.
    pub(super) break_even_time: Instant,
    /// How many of its frames are in continuations that have yielded, apart from the threads' deltas.
    frozen_frame_count: AtomicU32,
    /// Whether it had any frame at the last sweep.
    has_frames: AtomicBool,
    objects: Box<[RefSlot]>,
    /// The offsets in the code that hold each object, by index.
    object_uses: Box<[(u32, u16)]>,
    /// No call enters it any more.
    retired: AtomicBool,
    /// Its frames must not go on either.
    invalid: AtomicBool,
}

#[derive(Default)]
struct Installed {
    all: Vec<Arc<CompiledCode>>,
    /// The code that may name a young object.
    young: Vec<Arc<CompiledCode>>,
    /// How many bytes were retired since the last sweep.
    retired: usize,
}

static INSTALLED: Mutex<Installed> =
    Mutex::new(Rank::InstalledCode, Installed { all: Vec::new(), young: Vec::new(), retired: 0 });

const GRANULES: usize = (layout::CODE.end - layout::CODE.start) / memory::GRANULE as usize;
/// The code at each granule of the cache.
static OWNERS: [AtomicPtr<CompiledCode>; GRANULES] = [const { AtomicPtr::new(std::ptr::null_mut()) }; GRANULES];

fn granule(address: usize) -> usize {
    address.wrapping_sub(layout::CODE.start) / memory::GRANULE as usize
}

/// The compiled method that `address` lies in.
///
/// # Safety
/// The result is used only while the code has a frame, or before the thread's next safepoint.
pub unsafe fn containing<'a>(address: usize) -> Option<&'a CompiledCode> {
    // SAFETY: an owner is cleared before its code is freed, which the caller's promise holds off.
    unsafe { OWNERS.get(granule(address))?.load(Ordering::Acquire).as_ref() }
}

/// Compiled code may leave a null check to an access below this address, which faults.
pub const NULL_PAGE_SIZE: usize = 4096;

/// Whether a fault at `address` by the instruction at `pc` is a failed null check. If so, the thread goes on as if that
/// instruction's first byte had called the deoptimization stub.
///
/// # Safety
/// The current thread was executing the instruction at `pc`.
pub(super) unsafe fn is_failed_null_check(pc: usize, address: usize) -> bool {
    // SAFETY: the caller's promise: any code there has a frame.
    let record = unsafe { containing(pc) }.and_then(|code| code.records.at(pc as u32 + 1 - code.memory.start));
    address < NULL_PAGE_SIZE && record.is_some_and(|record| matches!(record.callee, Callee::Guard(_)))
}

impl CompiledCode {
    pub fn is_retired(&self) -> bool {
        self.retired.load(Ordering::Acquire)
    }

    pub fn is_invalid(&self) -> bool {
        self.invalid.load(Ordering::Acquire)
    }

    pub fn object<'t>(&self, t: &'t Thread, index: u16) -> Obj<'t> {
        // SAFETY: the collector keeps the objects of installed code current.
        unsafe { gc::barrier::resolve_weak(t, self.get_reference(index)) }
            .expect("a frame keeps the constants of its state alive")
    }

    pub(crate) fn get_reference(&self, index: u16) -> RawRef {
        self.objects[usize::from(index)].get()
    }

    /// Changes the number of the code's frames in continuations that have yielded.
    #[inline]
    pub(crate) fn count_frozen_frames(&self, t: &Thread, delta: i32) {
        // SAFETY: a sweep flushes every thread's deltas before it frees any code.
        unsafe { t.frame_count_deltas.add(self.id, &self.frozen_frame_count, delta) }
    }

    /// The machine code.
    pub fn bytes(&self, _: &Thread) -> &[u8] {
        // SAFETY: the code was copied there, and changes only at a safepoint.
        unsafe { std::slice::from_raw_parts(self.memory.start as usize as *const u8, self.size as usize) }
    }

    /// Lets no further call enter the code. Its frames go on.
    pub(crate) fn retire(&self) {
        if !self.retired.swap(true, Ordering::AcqRel) {
            tiering::remove_retired_code(self);
            INSTALLED.lock().retired += self.memory.len();
        }
    }

    fn set_owner(&self, owner: *const CompiledCode) {
        let granules = &OWNERS[granule(self.memory.start as usize)..granule(self.memory.end as usize)];
        granules.iter().for_each(|granule| granule.store(owner.cast_mut(), Ordering::Release));
    }

    fn patch_objects(&self) {
        for &(offset, index) in &self.object_uses {
            // SAFETY: the code is not published yet, or the world is stopped.
            unsafe { memory::patch(self.memory.start + offset, self.get_reference(index).bits()) };
        }
    }

    fn names_young_object(&self) -> bool {
        self.objects.iter().any(|object| gc::is_young(object.get()))
    }
}

impl fmt::Display for CompiledCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{} {}", self.id, self.task)
    }
}

/// Checks the compilation's assumptions, and makes its code the one that runs for its task.
pub fn install(t: &mut Thread, compilation: Compilation) -> Result<Arc<CompiledCode>, Rejection> {
    let Compilation { task, id, bytes, compiled_entry, frame_size, relocations, records, objects, .. } = compilation;
    let sweep_now = |t: &mut Thread| safepoint::stop_the_world(t, |_, threads| sweep(threads));
    if INSTALLED.lock().retired > SWEEP_THRESHOLD {
        sweep_now(t);
    }
    let memory = allocate(bytes.len()).or_else(|| make_room(t, bytes.len())).ok_or(Rejection::CacheFull)?;
    // SAFETY: the memory was just allocated.
    unsafe { place(&memory, &bytes, &relocations) };
    let object_use = |relocation: &Relocation| match relocation.target {
        Target::Object(index) => Some((relocation.offset, index)),
        _ => None,
    };
    let registered = dependencies::register_code(t, compilation.assumptions, |t| {
        let code = Arc::new(CompiledCode {
            task,
            id,
            memory: memory.clone(),
            size: bytes.len() as u32,
            frame_size,
            records,
            trap_name: compilation.trap_name,
            specializations: compilation.specializations,
            objects: objects.iter().map(|object| RefSlot::new(object.get(t).into())).collect(),
            object_uses: relocations.iter().filter_map(object_use).collect(),
            break_even_time: tiering::backoff::get_break_even_time(compilation.compile_time),
            frozen_frame_count: AtomicU32::new(0),
            has_frames: AtomicBool::new(false),
            retired: AtomicBool::new(false),
            invalid: AtomicBool::new(false),
        });
        code.patch_objects();
        code.set_owner(Arc::as_ptr(&code));
        let mut installed = INSTALLED.lock();
        installed.all.push(code.clone());
        installed.young.extend(code.names_young_object().then(|| code.clone()));
        drop(installed);
        tiering::publish(&code, compiled_entry);
        code
    });
    registered.map_err(Rejection::Outdated).inspect_err(|_| memory::release(memory))
}

/// All code that has not been freed, the oldest first.
pub(crate) fn all() -> Vec<Arc<CompiledCode>> {
    INSTALLED.lock().all.clone()
}

/// Sweeps the full cache. While that is not enough, it retires the older half of the code, which is compiled again if it
/// is still hot.
fn make_room(t: &mut Thread, size: usize) -> Option<Range<u32>> {
    safepoint::stop_the_world(t, |_, threads| {
        loop {
            sweep(threads);
            let mut live: Vec<_> = all().into_iter().filter(|code| !code.is_retired()).collect();
            let memory = allocate(size);
            if memory.is_some() || live.is_empty() {
                return memory;
            }
            live.truncate(live.len().div_ceil(2));
            tracing::info!(target: "jit", "The code cache is full: discarding the {} oldest compilations", live.len());
            live.iter().for_each(|code| code.retire());
        }
    })
}

/// Retires `codes`, and makes each of their frames, on every thread, deoptimize before it executes another instruction.
pub(crate) fn invalidate(t: &mut Thread, codes: &[Arc<CompiledCode>]) {
    if codes.is_empty() {
        return;
    }
    safepoint::stop_the_world(t, |_, threads| {
        for code in codes {
            code.retire();
            code.invalid.store(true, Ordering::Release);
        }
        if crate::execution::constant_fields::ProtocolStep::Frames.is_enabled() {
            threads.iter().for_each(|thread| frames::mark_invalid(thread));
        }
    });
}

/// Frees the retired code that has no frame on `threads`, which are all the threads, stopped.
pub(super) fn sweep(threads: &[&StoppedThread]) {
    threads.iter().for_each(|thread| thread.frame_count_deltas.flush());
    let frames = threads.iter().flat_map(|thread| frames::walk(thread));
    let running: rustc_hash::FxHashSet<u32> = frames.filter_map(|frame| Some(frame.compiled()?.code.id)).collect();
    let keeps = |code: &Arc<CompiledCode>| !code.is_retired() || code.has_frames.load(Ordering::Relaxed);
    let mut installed = INSTALLED.lock();
    for code in &installed.all {
        let has_frames = running.contains(&code.id) || code.frozen_frame_count.load(Ordering::Relaxed) > 0;
        code.has_frames.store(has_frames, Ordering::Relaxed);
    }
    installed.retired = 0;
    SWEEPS.fetch_add(1, Ordering::Relaxed);
    installed.young.retain(keeps);
    for code in installed.all.extract_if(.., |code| !keeps(code)) {
        code.set_owner(std::ptr::null());
        memory::release(code.memory.clone());
    }
}

static SWEEPS: AtomicU32 = AtomicU32::new(0);

/// A counter that changes whenever an address may have come to stand for other code.
#[inline]
pub fn sweeps() -> u32 {
    SWEEPS.load(Ordering::Relaxed)
}

/// Visits the objects that compiled code names, and fits the code to where they are afterwards. The world is stopped.
pub(super) fn for_each_reference(young_only: bool, visit: &mut dyn FnMut(&RefSlot)) {
    let Installed { all, young, .. } = &mut *INSTALLED.lock();
    for code in if young_only { &*young } else { &*all } {
        code.objects.iter().for_each(&mut *visit);
        code.patch_objects();
    }
    young.retain(|code| code.names_young_object());
}

/// Invalidates the code that has outlived one of its constants. `threads` are all the threads, stopped.
///
/// A frame of that code still has what [`frames::CompiledFrame::for_each_constant`] visits, so it can deoptimize.
pub(crate) fn invalidate_dead(threads: &[&StoppedThread], is_live: impl Fn(RawRef) -> bool) {
    let mut has_invalid_frames = false;
    for code in all() {
        let is_dead = |object: &&RefSlot| !object.get().is_null() && !is_live(object.get());
        let dead_count = code.objects.iter().filter(is_dead).map(|object| object.set(RawRef::NULL)).count();
        if dead_count > 0 && !code.invalid.swap(true, Ordering::AcqRel) {
            tracing::info!(target: "deopt", "{code} is invalid: {dead_count} of its constants became unreachable");
            code.retire();
            has_invalid_frames |= code.has_frames.load(Ordering::Relaxed);
        }
    }
    if has_invalid_frames {
        threads.iter().for_each(|thread| frames::mark_invalid(thread));
    }
}
