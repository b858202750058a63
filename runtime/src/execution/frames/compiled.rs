//! A frame of compiled code.
//!
//! Invariant: a marked frame's return address leads to the deoptimization stub, and its own is kept in the frame.

use super::{Holding, at};
use crate::RawRef;
use crate::execution::code::{self, CompiledCode, Live, Location, Record, Source};
use crate::model::stubs;

#[derive(Clone, Copy)]
pub struct CompiledFrame<'a> {
    pub code: &'a CompiledCode,
    /// The frame's `rbp`.
    pub pointer: usize,
    /// The `rbp` of the frame that it called.
    callee: usize,
    /// Where the code goes on.
    address: u32,
}

impl<'a> CompiledFrame<'a> {
    /// Where a marked frame keeps the address at which its code would have gone on, from its `rbp`.
    pub const ORIGINAL_ADDRESS: i32 = -8;

    /// # Safety
    /// `callee` is the `rbp` of a frame that compiled code called.
    #[inline(always)]
    pub(super) unsafe fn above(callee: usize) -> Self {
        // SAFETY: the caller's promise. The frame keeps its code from being freed.
        unsafe {
            let pointer = at::<usize>(callee, 0).get();
            let mut address = at::<usize>(callee, 8).get();
            if address == stubs::get().deoptimize_on_return as usize {
                address = at::<usize>(pointer, Self::ORIGINAL_ADDRESS).get();
            }
            // A call may be the last instruction of its code.
            let code =
                code::containing(address - 1).unwrap_or_else(|| panic!("no code at return address {address:#x}"));
            CompiledFrame { code, pointer, callee, address: address as u32 }
        }
    }

    #[inline]
    pub fn record(self) -> &'a Record {
        let offset = self.address - self.code.memory.start;
        self.code.records.at(offset).unwrap_or_else(|| panic!("{} has no record at {offset:#x}", self.code))
    }

    /// Makes the frame deoptimize when it is returned to.
    pub fn mark(self) {
        // SAFETY: every compiled frame reserves the one word, and the other is the callee's return address.
        unsafe {
            at(self.pointer, Self::ORIGINAL_ADDRESS).set(self.address as usize);
            at(self.callee, 8).set(stubs::get().deoptimize_on_return as usize);
        }
    }

    fn word(self, location: Location) -> &'a std::cell::Cell<u64> {
        // SAFETY: a record names only the frame's own slots, and registers that its callee saved.
        unsafe { at(location.address(self.pointer, self.callee), 0) }
    }

    /// The bits at a location that the frame's record names.
    pub(crate) fn read(self, location: Location) -> u64 {
        self.word(location).get()
    }

    /// Visits the objects that the frame state names as constants, and the mirrors of its methods and virtual objects.
    /// With the stack map, those are the roots of the interpreted frames that this one stands for.
    pub fn for_each_constant(self, visit: &mut impl FnMut(RawRef)) {
        let (records, record) = (&self.code.records, self.record());
        let mut visit_source = |source: Source| {
            if let Source::Object(index) = source {
                visit(self.code.get_reference(index));
            }
        };
        for (scope, slots) in records.scopes(record) {
            slots.iter().copied().chain(scope.lock).for_each(&mut visit_source);
        }
        let objects = records.virtual_objects(record);
        for object in objects {
            object
                .fields
                .iter()
                .map(|field| field.2)
                .chain(object.cache.map(Source::Object))
                .for_each(&mut visit_source);
        }
        let classes =
            records.scopes(record).map(|(scope, _)| scope.method.holder).chain(objects.iter().map(|it| it.class));
        classes.filter(|class| class.arena.is_unloadable()).for_each(|class| visit(class.mirror.0.get()));
    }

    /// Visits the stack map. A full collection also needs [`CompiledFrame::for_each_constant`].
    #[inline]
    pub(super) fn for_each_holding(self, visit: &mut impl FnMut(Holding)) {
        let (records, record) = (&self.code.records, self.record());
        for &live in records.live(record) {
            visit(match live {
                Live::Reference(location) => Holding::Reference(self.word(location).as_ptr() as usize),
                Live::Address(location) => Holding::Address(self.word(location).as_ptr() as usize),
            });
        }
    }
}
