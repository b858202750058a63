//! The header of a method's profile, which the interpreter reads and updates.

use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU16, AtomicU32};

use super::MethodId;
use super::meta::{MetaCell, MetaSlice};

/// Followed in memory by the site records, and then by the copy of the code.
#[repr(C)]
pub struct Profile {
    /// The record of the instruction at address `a` of the copy lies at `site_base + SITE_SCALE * a`.
    pub site_base: i64,
    /// The address of the copy.
    pub code: u32,
    pub method: MethodId,
    pub calls: AtomicU32,
    /// The interpreter tells the runtime when `calls` reaches this.
    pub call_limit: AtomicU32,
    pub back_edges: AtomicU32,
    pub back_edge_limit: AtomicU32,
    /// The calls of the method's lower-tier code.
    pub lower_tier_calls: AtomicU32,
    /// Whether a compilation of the method has been discarded.
    pub(crate) was_retired: AtomicBool,
    /// Grows with each short-lived compilation, and is halved by each that outlives its cost.
    pub(crate) backoff_level: AtomicU8,
    /// A bit for each reason for which the method's own code has deoptimized, in whichever inlined method.
    pub(crate) own_traps: AtomicU16,
    /// The counts are those of a training run, in which the method was hot.
    pub(crate) was_trained: AtomicBool,
    /// It is hot after fewer calls than usual, because each starts a long traversal.
    pub is_traversal_root: AtomicBool,
    pub(crate) reference_maps: MetaCell<MetaSlice<u8>>,
}
