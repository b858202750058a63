//! What the interpreter keeps for a method that has run: counters, a copy of the bytecode, and a record for each site.
//!
//! Invariant: the copy has the original's positions. Linking an instruction fills its [`Site`], then its operands, and
//! last rewrites its opcode, so a thread that sees the new opcode sees the rest. The counts are racy and only advice.

mod quick;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU16, AtomicU32};

use rjvm_classfile::bytecode::{Instruction, Op, instructions};
use rjvm_classfile::flow::{FrameMap, ReferenceMaps};

pub use quick::{Call, Literal, Quick, StoreMode};

pub use crate::model::profile::Profile;

use crate::gc::{barrier, roots};
use crate::model::meta::{Dead, Meta, MetaCell, Root};
use crate::model::object::Obj;
use crate::model::thread::Thread;
use crate::model::{Class, ClassId, MethodId};

/// How many bytes of site record there are for each byte of code.
pub const SITE_SCALE: usize = 8;
/// How many reasons for deoptimizing a site can tell apart.
pub const TRAP_REASONS: u8 = 13;
/// Stands where a site listed a class that was unloaded. The place stays taken, so that a site whose classes come and go
/// turns polymorphic, and its code stops depending on them.
const UNLOADED: u32 = 1;

bitflags::bitflags! {
    /// What has happened at an instruction. The bits below these are the reasons for which code deoptimized there.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Seen: u16 {
        const NULL = 1 << TRAP_REASONS;
        /// A class other than the two that the site lists.
        const POLYMORPHIC = 2 << TRAP_REASONS;
        /// The instruction, or what it called, threw.
        const EXCEPTION = 4 << TRAP_REASONS;
    }
}

/// The start of every instruction's record, and all of a one-byte instruction's.
#[repr(C)]
pub struct SiteHead {
    /// [`Seen`], and trap reasons.
    pub seen: AtomicU16,
    /// How often a call or a type test was executed. It stops at its maximum.
    pub count: AtomicU16,
    /// What the instruction is linked to. For a branch, or at the offset of a switch's case: how often it was taken.
    pub link: AtomicU32,
}

/// The record of an instruction of three bytes or more.
#[repr(C)]
pub struct Site {
    pub head: SiteHead,
    /// The classes that a call's receivers or a type test's objects had. Other instructions keep operands here, and a
    /// conditional branch counts in the first how often it was not taken.
    pub words: [AtomicU32; 2],
    pub class_counts: [AtomicU16; 2],
    /// A call's receiver, weakly, while there has been only one.
    pub receiver: Root,
}

/// What a call's receivers, or a type test's objects, have been.
#[derive(Clone, Copy, Debug)]
pub struct TypeProfile {
    pub count: u32,
    pub classes: [Option<(ClassId, u32)>; 2],
    pub seen: Seen,
}

impl Profile {
    /// The method's profile, made first if it has none. `get_limits` returns its first call and back-edge limits.
    #[inline]
    pub(crate) fn get_or_create(method: MethodId, get_limits: impl FnOnce() -> [u32; 2]) -> Meta<Profile> {
        method.profile.get_or_init(|| {
            let [call_limit, back_edge_limit] = get_limits().map(AtomicU32::new);
            let length = method.code.len();
            let header = Profile {
                site_base: 0,
                code: 0,
                method,
                calls: AtomicU32::new(0),
                call_limit,
                back_edges: AtomicU32::new(0),
                back_edge_limit,
                lower_tier_calls: AtomicU32::new(0),
                was_retired: AtomicBool::new(false),
                backoff_level: AtomicU8::new(0),
                own_traps: AtomicU16::new(0),
                was_trained: AtomicBool::new(false),
                is_traversal_root: AtomicBool::new(false),
                reference_maps: MetaCell::default(),
            };
            let profile = method.holder.arena.alloc_mutable(header, (SITE_SCALE + 1) * length);
            method.holder.arena.exempt_from_limit(size_of::<Profile>() + (SITE_SCALE + 1) * length);
            let (header, sites) =
                (profile.bits() as usize as *mut Profile, profile.bits() as usize + size_of::<Profile>());
            let code = sites + SITE_SCALE * length;
            // SAFETY: nothing else knows the profile yet, and its tail has room for the copy behind the records.
            unsafe {
                (*header).site_base = sites as i64 - (SITE_SCALE * code) as i64;
                (*header).code = code as u32;
                (code as *mut u8).copy_from_nonoverlapping(method.code.as_ptr(), length);
            }
            profile
        })
    }

    /// The `T` at the record of position `bci`, where the instruction has at least `T`'s size in records.
    fn record<T>(&self, bci: usize) -> &T {
        assert!(bci + size_of::<T>().div_ceil(SITE_SCALE) <= self.method.code.len());
        let address = self.site_base + (SITE_SCALE * (self.code as usize + bci)) as i64;
        // SAFETY: the address is aligned and within the records, and the records consist of atomics that start as zero.
        unsafe { &*(address as *const T) }
    }

    pub(crate) fn head(&self, bci: u32) -> &SiteHead {
        self.record(bci as usize)
    }

    pub(crate) fn site(&self, bci: u32) -> &Site {
        self.record(bci as usize)
    }

    pub(crate) fn code(&self) -> &[AtomicU8] {
        // SAFETY: the copy of the code lies there.
        unsafe { std::slice::from_raw_parts(self.code as usize as *const AtomicU8, self.method.code.len()) }
    }

    pub(crate) fn instructions(&self) -> impl Iterator<Item = Instruction<'_>> {
        instructions(self.method.code.get())
    }

    /// The instructions that have been executed and linked.
    pub fn linked(&self) -> impl Iterator<Item = Instruction<'_>> {
        self.instructions().filter(|instruction| self.quick(instruction.bci).is_some())
    }

    /// Makes the next execution of each linked instruction that `is_stale` link it again.
    pub fn unlink_if(&self, mut is_stale: impl FnMut(Instruction<'_>) -> bool) {
        for Instruction { bci, opcode, .. } in self.linked().filter(|&instruction| is_stale(instruction)) {
            self.code()[bci as usize].store(opcode as u8, Relaxed);
        }
    }

    pub fn seen(&self, bci: u32) -> Seen {
        Seen::from_bits_truncate(self.head(bci).seen.load(Relaxed))
    }

    pub(crate) fn record_exception(&self, bci: u32) {
        if !self.seen(bci).contains(Seen::EXCEPTION) {
            self.head(bci).seen.fetch_or(Seen::EXCEPTION.bits(), Relaxed);
        }
    }

    pub fn has_trapped(&self, bci: u32, reason: u8) -> bool {
        self.head(bci).seen.load(Relaxed) & 1 << reason != 0
    }

    pub(crate) fn record_trap(&self, bci: u32, reason: u8) {
        assert!(reason < TRAP_REASONS);
        self.head(bci).seen.fetch_or(1 << reason, Relaxed);
    }

    /// Whether code that was compiled for this method has deoptimized for a reason.
    pub fn code_has_trapped(&self, reason: u8) -> bool {
        self.own_traps.load(Relaxed) & 1 << reason != 0
    }

    pub(crate) fn record_trap_of_code(&self, reason: u8) {
        self.own_traps.fetch_or(1 << reason, Relaxed);
    }

    /// How often the conditional branch at `bci` was taken, and how often not.
    pub fn branch_counts(&self, bci: u32) -> (u32, u32) {
        let site = self.site(bci);
        (site.head.link.load(Relaxed), site.words[0].load(Relaxed))
    }

    /// How often a switch took the case, or the default, whose jump offset lies at `position` in the code.
    pub fn case_count(&self, position: u32) -> u32 {
        self.head(position).link.load(Relaxed)
    }

    /// How often the call, `checkcast` or `instanceof` at `bci` was executed, up to 65,535.
    pub fn count(&self, bci: u32) -> u32 {
        self.head(bci).count.load(Relaxed).into()
    }

    pub(crate) fn quick(&self, bci: u32) -> Option<Quick> {
        Quick::from_opcode(self.code()[bci as usize].load(std::sync::atomic::Ordering::Acquire))
    }

    /// The classes seen at `bci`. Only virtual and interface calls, `checkcast` and `instanceof` list any.
    pub fn types(&self, bci: u32) -> TypeProfile {
        let lists_classes = self.quick(bci).is_some_and(Quick::profiles_classes);
        let class = |index: usize| {
            let site = lists_classes.then(|| self.site(bci))?;
            let bits = Some(site.words[index].load(Relaxed)).filter(|&bits| bits != UNLOADED)?;
            // SAFETY: at such a site the interpreter stores only classes in these words.
            let class = unsafe { Meta::<Class>::from_bits(bits) }?;
            Some((class, site.class_counts[index].load(Relaxed).into()))
        };
        TypeProfile { count: self.count(bci), classes: [class(0), class(1)], seen: self.seen(bci) }
    }

    /// Strikes out the classes in `dead` that sites have seen. The world is stopped.
    pub(crate) fn purge_unloaded(&self, dead: &Dead) {
        let code = instructions(self.method.code.get());
        let sites = code.filter(|it| matches!(it.op, Op::Invoke(..) | Op::CheckCast(_) | Op::InstanceOf(_)));
        for word in sites.flat_map(|instruction| &self.site(instruction.bci).words) {
            if dead.contains_address(word.load(Relaxed)) {
                word.store(UNLOADED, Relaxed);
            }
        }
    }

    /// The receiver of the call at `bci`, if it has only ever had one.
    pub fn sole_receiver<'t>(&self, t: &'t Thread, bci: u32) -> Option<Obj<'t>> {
        let Quick::Invoke(call, _) = self.quick(bci)? else { return None };
        let receiver = call.has_receiver().then(|| self.site(bci).receiver.0.get()).filter(|&it| it != roots::MANY)?;
        // SAFETY: the collector keeps an observed cell current.
        unsafe { barrier::resolve_weak(t, receiver) }
    }

    /// Whether the method is on its way to its first compilation, at the usual pace.
    pub(crate) fn is_warming_up(&self) -> bool {
        !self.was_retired.load(Relaxed) && !self.was_trained.load(Relaxed)
    }

    pub(crate) fn notify_after_calls(&self, calls: u32) {
        self.call_limit.store(self.calls.load(Relaxed).saturating_add(calls), Relaxed);
    }

    pub(crate) fn notify_after_back_edges(&self, back_edges: u32) {
        self.back_edge_limit.store(self.back_edges.load(Relaxed).saturating_add(back_edges), Relaxed);
    }

    /// Which slots of an interpreted frame hold references before the instruction at `bci`.
    pub(crate) fn frame_map(&self, bci: u32) -> FrameMap<'_> {
        self.reference_maps.get_or_init(|| {
            let method = self.method;
            let arena = method.holder.arena;
            arena.alloc(arena.alloc_copy(ReferenceMaps::new(method.body(), &method.source.constants()).as_bytes()))
        });
        ReferenceMaps::from_bytes(self.reference_maps.get_ref().expect("the maps were just stored")).at(bci)
    }
}
