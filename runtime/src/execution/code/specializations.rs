//! Specializations: methods that are compiled for constant arguments.
//!
//! Compiled code calls a specialization through its [`CallStub`], and passes all the arguments. While the specialization
//! has no code, the stub counts the calls and forwards them to the method itself.
//!
//! Invariant: a stub is called only with its specialization's arguments, and is reused only when no valid code or
//! compilation holds that specialization. A specialization holds its arguments weakly.

use std::fmt;
use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

use rustc_hash::FxBuildHasher;

use crate::execution::tiering::{self, Task};
use crate::gc;
use crate::model::handle::WeakHandle;
use crate::model::locks::Rank;
use crate::model::meta::{self, Dead, Meta, MetadataTable, Purge};
use crate::model::object::Obj;
use crate::model::thread::Thread;
use crate::model::{Method, MethodId, stubs};

/// How many specializations there may be, compiled or not.
const MAX_COUNT: usize = 4096;
/// How many bytes of code stop further specializations: in those of one root method, and in all.
const MAX_SIZE_PER_ROOT: u32 = 384 << 10;
const MAX_TOTAL_SIZE: u32 = 4 << 20;
/// The size that smaller code counts as, because it may have taken long to compile.
const MIN_COUNTED_SIZE: u32 = 1 << 10;

/// What a call of a specialization passes in place of a method.
#[repr(C)]
#[derive(Default)]
pub struct CallStub {
    compiled_entry: AtomicU64,
    pub method: AtomicU32,
    /// The calls that are left until the specialization is requested.
    pub countdown: AtomicU32,
    /// The size that the specialization's code counts as, in bytes.
    size: AtomicU32,
    retirement_count: AtomicU32,
}

const _: () = assert!(std::mem::offset_of!(CallStub, compiled_entry) == std::mem::offset_of!(Method, compiled_entry));

impl fmt::Display for CallStub {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the call stub at {self:p}")
    }
}

impl CallStub {
    /// Lets calls run the method, and count towards compiling the specialization.
    pub(crate) fn start_counting(&self, method: MethodId) {
        let countdown = tiering::get_specialization_countdown(method, self.retirement_count.fetch_add(1, Relaxed));
        self.countdown.store(countdown, Relaxed);
        self.set_target(stubs::get().count_specialization, 0);
    }

    /// Lets calls run the method permanently.
    pub(crate) fn stop_counting(&self) {
        self.set_target(stubs::get().bypass_specialization, 0);
    }

    pub(crate) fn set_target(&self, entry: u32, size: u32) {
        self.size.store(if size == 0 { 0 } else { size.max(MIN_COUNTED_SIZE) }, Relaxed);
        self.compiled_entry.store(entry.into(), Release);
    }
}

pub struct SpecializedMethod {
    pub call_stub: Meta<CallStub>,
    pub method: MethodId,
    /// The ordinary method whose code led to this specialization. It is only compared, so it may be unloaded.
    pub root_method: MethodId,
    /// With their indexes. The receiver has index 0.
    arguments: Vec<(usize, WeakHandle)>,
}

impl SpecializedMethod {
    pub fn get_task(&self) -> Task {
        Task { specialization: Some(self.call_stub), ..Task::whole(self.method) }
    }

    /// `None` if one has died.
    pub fn get_arguments<'t>(&self, t: &'t Thread) -> Option<Vec<(usize, Obj<'t>)>> {
        self.arguments.iter().map(|(index, object)| Some((*index, object.upgrade(t)?))).collect()
    }
}

/// The fields that searches read are inline, so that a scan follows no pointer to a specialization.
struct Entry {
    /// Of the method, and the indexes and identity hashes of the arguments.
    hash: u64,
    call_stub: Meta<CallStub>,
    root_method: MethodId,
    specialization: Arc<SpecializedMethod>,
}

#[derive(Default)]
struct Table {
    entries: Vec<Entry>,
    free_stubs: Vec<Meta<CallStub>>,
}

static TABLE: MetadataTable<Table> = MetadataTable::new(Rank::Specializations);

impl Purge for Table {
    /// All code that could call a specialization of an unloaded method is invalid.
    fn purge_unloaded(&mut self, dead: &Dead) {
        let unloaded = self.entries.extract_if(.., |entry| dead.contains(entry.specialization.method));
        self.free_stubs.extend(unloaded.map(|entry| entry.call_stub));
    }
}

impl Table {
    fn has_room_for_code(&self, root_method: MethodId) -> bool {
        let (mut total_size, mut root_size) = (0, 0);
        for entry in &self.entries {
            let size = entry.call_stub.size.load(Relaxed);
            total_size += size;
            root_size += if entry.root_method == root_method { size } else { 0 };
        }
        total_size < MAX_TOTAL_SIZE && root_size < MAX_SIZE_PER_ROOT
    }

    fn drop_unused(&mut self) {
        for entry in self.entries.extract_if(.., |entry| Arc::strong_count(&entry.specialization) == 1) {
            tiering::cancel(entry.specialization.get_task());
            self.free_stubs.push(entry.call_stub);
        }
    }
}

/// The specialization of `method` for `arguments`, made first if there is none. `None` if there is no room for another.
pub fn find_or_add(
    t: &Thread,
    method: MethodId,
    arguments: &[(usize, Obj<'_>)],
    root_method: MethodId,
) -> Option<Arc<SpecializedMethod>> {
    let identities: Vec<_> = arguments.iter().map(|&(index, object)| (index, gc::identity_hash(t, object))).collect();
    let hash = FxBuildHasher.hash_one((method, identities));
    let mut table = TABLE.lock();
    let mut candidates = table.entries.iter().filter(|entry| entry.hash == hash).map(|entry| &entry.specialization);
    if let Some(found) = candidates.find(|it| it.method == method && it.get_arguments(t).as_deref() == Some(arguments))
    {
        return Some(found.clone());
    }
    if table.entries.len() == MAX_COUNT {
        table.drop_unused();
    }
    if table.entries.len() == MAX_COUNT || !table.has_room_for_code(root_method) {
        return None;
    }
    let call_stub =
        table.free_stubs.pop().unwrap_or_else(|| meta::permanent_arena().alloc_mutable(CallStub::default(), 0));
    call_stub.method.store(method.bits(), Relaxed);
    call_stub.retirement_count.store(0, Relaxed);
    call_stub.start_counting(method);
    let arguments = arguments.iter().map(|&(index, object)| (index, WeakHandle::new(object))).collect();
    let specialization = Arc::new(SpecializedMethod { call_stub, method, root_method, arguments });
    table.entries.push(Entry { hash, call_stub, root_method, specialization: specialization.clone() });
    Some(specialization)
}

/// The specialization that `task` is for, if there is room for its code.
pub fn find_compilable(task: Task) -> Option<Arc<SpecializedMethod>> {
    let table = TABLE.lock();
    let entry = table.entries.iter().find(|entry| Some(entry.call_stub) == task.specialization)?;
    let is_compilable = entry.specialization.method == task.method && table.has_room_for_code(entry.root_method);
    is_compilable.then(|| entry.specialization.clone())
}

/// Generated code calls this when the countdown of `call_stub` ends. It reaches no safepoint.
pub extern "C" fn request_compilation(call_stub: Meta<CallStub>) {
    // SAFETY: the stub is being called, so it holds a method that is loaded.
    let method = unsafe { Meta::from_bits(call_stub.method.load(Relaxed)) }.expect("a call stub has its method");
    tiering::request_without_waiting(Task { specialization: Some(call_stub), ..Task::whole(method) });
}
