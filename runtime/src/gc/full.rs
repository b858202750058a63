//! The full collection: marks what is live in a side bitmap, then slides it to the start of the old generation.
//!
//! Invariant: afterwards every object is old, and every card is clean.

use super::binding::get_root_source;
use super::bitmap::Bitmap;
use super::compact::Plan;
use super::mark::{Marker, Reach};
use super::references::{self, Discovered};
use super::roots::{self, Scope};
use super::spaces::Spaces;
use super::unloading::{self, Unreached};
use super::{cards, crew};
use crate::model::thread::StoppedThread;

/// How hard a full collection tries.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    /// Soft references that were last used before this time count as weak.
    pub soft_since: i64,
    /// No garbage may be left between live objects.
    pub thorough: bool,
}

/// Returns whether it found a soft reference that did not count as weak.
pub(super) fn collect(spaces: &mut Spaces, threads: &[&StoppedThread], effort: Effort, poison: bool) -> bool {
    let mut held = Vec::new();
    get_root_source().visit_frame_constants(threads, &mut |bits| held.push(bits));
    let (live, reach, unreached) = (Bitmap::new(spaces), Reach::new(spaces), Unreached::new(&mut held));
    let mut marker = Marker::new(&live, &reach, &unreached, Discovered::new(effort.soft_since));
    roots::for_each_of_running_code(threads, &mut |root| held.push(root.get()));
    for bits in held {
        marker.push(bits);
    }
    crew::drain(&mut marker);
    references::process(&mut marker);
    let kept_soft = marker.discovered.kept_soft;
    let unloaded = unreached.unload();
    get_root_source().invalidate_dead_code(threads, &|bits| live.contains(bits));

    let plan = Plan::new(&live, spaces, effort.thorough);
    roots::for_each_strong(threads, Scope::All, &mut |root| plan.update(root));
    roots::update_weak(Scope::All, |bits| live.contains(bits).then(|| plan.destination(bits)));
    plan.carry_out(&spaces.offsets, &reach, poison);
    cards::fill(spaces.old.objects(), 0);
    spaces.old.set_top(plan.top(), poison);
    spaces.empty_young(poison);
    unloading::reclaim(&unloaded, threads);
    kept_soft
}
