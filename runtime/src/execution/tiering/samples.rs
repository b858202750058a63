//! Samples of the objects in a method's arguments and other locals, taken a few times while it gets hot.
//!
//! Invariant: a sample keeps no object alive. It is only advice: code that relies on one has a guard.

use rjvm_classfile::{BasicType, descriptor};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::classes::profile::Profile;
use crate::execution::frames::InterpretedFrame;
use crate::model::MethodId;
use crate::model::handle::WeakHandle;
use crate::model::locks::Rank;
use crate::model::meta::MetadataTable;
use crate::model::object::Obj;
use crate::model::thread::Thread;

/// How many locals of a frame are looked at.
const MAX_LOCALS: usize = 16;
/// How many samples must agree.
const MIN_SAMPLES: u32 = 10;

#[derive(Default)]
enum Local {
    #[default]
    Unseen,
    /// With the number of samples.
    Sole(WeakHandle, u32),
    Many,
}

static SAMPLES: MetadataTable<FxHashMap<MethodId, Vec<Local>>> = MetadataTable::new(Rank::Profiles);

/// The JDK's methods serve many callers, so they get specializations instead.
pub(crate) fn are_taken(method: MethodId) -> bool {
    rjvm_options::get().fold_constant_fields && !method.holder.is_boot()
}

/// Where a sampled frame stands.
#[derive(Clone, Copy)]
pub(crate) enum SamplePoint {
    Entry,
    LoopHeader,
}

/// The locals that hold references. The descriptor tells those at the entry, which saves analyzing the method.
fn reference_slots(frame: InterpretedFrame, point: SamplePoint) -> SmallVec<usize, MAX_LOCALS> {
    let method = frame.method();
    match point {
        SamplePoint::Entry => {
            let receiver = (!method.is_static()).then_some(BasicType::Reference);
            let types = receiver.into_iter().chain(descriptor::parameter_types(&method.descriptor));
            let slots = types.scan(0, |next, ty| Some((std::mem::replace(next, *next + ty.slots()), ty)));
            slots.filter_map(|(slot, ty)| ty.is_reference().then_some(slot)).collect()
        }
        SamplePoint::LoopHeader => Profile::of(method).frame_map(frame.bci().into()).references().collect(),
    }
}

/// Samples a frame. False if no local here can turn out to hold one object, so that more samples would tell nothing.
pub(crate) fn take(t: &Thread, frame: InterpretedFrame, point: SamplePoint) -> bool {
    let method = frame.method();
    let count = usize::from(method.max_locals).min(MAX_LOCALS);
    let mut samples = SAMPLES.lock();
    let locals = samples.entry(method).or_default();
    locals.resize_with(count, Local::default);
    let mut has_candidate = false;
    for slot in reference_slots(frame, point).into_iter().filter(|&slot| slot < count) {
        // SAFETY: the slot holds a reference, so the collector keeps it current.
        let object = unsafe { Obj::from_bits(t, frame.slot(slot) as u32) };
        match (&mut locals[slot], object) {
            (local @ Local::Unseen, Some(object)) => *local = Local::Sole(WeakHandle::new(object), 1),
            (Local::Sole(seen, samples), Some(_)) if seen.upgrade(t) == object => *samples += 1,
            (local, _) => *local = Local::Many,
        }
        has_candidate |= matches!(locals[slot], Local::Sole(..));
    }
    has_candidate
}

/// The locals that have held the same object in every sample.
pub fn sole_objects(t: &Thread, method: MethodId) -> Vec<(usize, Obj<'_>)> {
    let samples = SAMPLES.lock();
    let locals = samples.get(&method).into_iter().flatten().enumerate();
    locals
        .filter_map(|(slot, local)| match local {
            Local::Sole(object, MIN_SAMPLES..) => Some((slot, object.upgrade(t)?)),
            _ => None,
        })
        .collect()
}
