//! The young collection: copies what is live in eden and the survivor space, depth first, so that objects end up next to
//! those that refer to them.
//!
//! Invariant: a copied object's class word is [`FORWARDED`], and its mark word is the reference to the copy. Only the
//! worker that has an object's stripe reads its header.

use super::buffers::CopyBuffer;
use super::cards::{self, BlockOffsets, DirtyCards};
use super::crew::{self, Tasks, Worker};
use super::raw::{self, Raw, Run, Slot, load, store};
use super::references::{self, Discovered, Tracer};
use super::roots::{self, Scope};
use super::spaces::{EDEN, OLD, SURVIVOR_SPAN, Spaces, is_young};
use crate::model::ClassKind;
use crate::model::layout::{Mark, REFERENCE_SHIFT};
use crate::model::locks::{Mutex, Rank};
use crate::model::thread::StoppedThread;
use crate::{RawRef, RefSlot};

const FORWARDED: u32 = 0;

/// The references into eden and the survivor space that adjoins it.
#[derive(Clone, Copy)]
struct Condemned(RawRef);

impl Condemned {
    #[inline(always)]
    fn contains(self, bits: RawRef) -> bool {
        bits.bits().wrapping_sub(self.0.bits()) < ((EDEN.end - EDEN.start + SURVIVOR_SPAN) >> REFERENCE_SHIFT) as u32
    }
}

enum Task {
    /// A slot, and the condemned object that it leads to.
    Slot(RawRef, Slot),
    Run(Run),
    /// Where they start, and their index in [`Scavenger::dirty`].
    Cards(RawRef, u32),
}

impl crew::Task for Task {
    #[inline(always)]
    fn place(&self) -> RawRef {
        match *self {
            Task::Slot(place, _) | Task::Cards(place, _) => place,
            Task::Run(run) => run.place(),
        }
    }
}

struct Scavenger<'h> {
    condemned: Condemned,
    /// Objects of this age, as bits of a mark word, are promoted.
    tenuring_age: u32,
    spare: CopyBuffer<'h>,
    old: CopyBuffer<'h>,
    offsets: &'h BlockOffsets,
    dirty: &'h [DirtyCards],
    tasks: Tasks<Task>,
    discovered: Discovered,
}

/// Empties eden. Objects that have survived `tenuring_age` collections, or find the spare space full, become old.
pub(super) fn collect(spaces: &mut Spaces, threads: &[&StoppedThread], tenuring_age: u32, poison: bool) {
    let dirty = cards::take_dirty(spaces.old.objects());
    let (spare, old) = (Mutex::new(Rank::Leaf, &mut spaces.spare), Mutex::new(Rank::Leaf, &mut spaces.old));
    let mut scavenger = Scavenger {
        condemned: Condemned(RawRef::from_address(spaces.survivors.start.min(EDEN.start))),
        tenuring_age: tenuring_age << Mark::AGE_SHIFT,
        spare: CopyBuffer::new(&spare, None),
        old: CopyBuffer::new(&old, Some(&spaces.offsets)),
        offsets: &spaces.offsets,
        dirty: &dirty,
        tasks: Tasks::new(),
        discovered: Discovered::new(i64::MIN),
    };
    for (index, cards) in dirty.iter().enumerate().rev() {
        scavenger.tasks.push(Task::Cards(cards.place(), index as u32));
    }
    roots::for_each_strong(threads, Scope::Young, &mut |root| scavenger.visit_root(root));
    crew::drain(&mut scavenger);
    references::process(&mut scavenger);
    roots::update_weak(Scope::Young, |bits| scavenger.survivor(bits));
    drop(scavenger);
    spaces.empty_young(poison);
}

impl Scavenger<'_> {
    fn visit_root(&mut self, root: &RefSlot) {
        if self.condemned.contains(root.get()) {
            root.set(self.evacuate(Raw::of(root.get())));
        }
    }

    #[inline(always)]
    fn push(&mut self, slot: Slot, bits: RawRef) {
        if self.condemned.contains(bits) {
            self.tasks.push(Task::Slot(bits, slot));
        }
    }

    /// The reference to the copy of a condemned object.
    #[inline(always)]
    fn evacuate(&mut self, object: Raw) -> RawRef {
        let mark = load(object.mark_word());
        if load(object.class_word()) == FORWARDED {
            return RawRef::from_bits(mark);
        }
        let (class, size) = (object.class(), object.size());
        let survives = if mark & Mark::AGE.bits() < self.tenuring_age { self.spare.take(size) } else { None };
        let promote = || self.old.take(size).expect("the heap's limit leaves room in the old generation");
        let copy = object.copy_to(survives.unwrap_or_else(promote), size);
        match survives {
            Some(_) => store(copy.mark_word(), mark + (1 << Mark::AGE_SHIFT)),
            None => self.offsets.record(copy.0, size),
        }
        store(object.class_word(), FORWARDED);
        store(object.mark_word(), copy.reference().bits());
        match class.slot_map.offsets() {
            // The original is read, because the copy's stores are still under way.
            Some(offsets) => {
                for offset in offsets {
                    self.push(copy.slot(offset), object.slot(offset).get());
                }
            }
            None if class.kind == ClassKind::PrimitiveArray => {}
            None => self.scan(copy),
        }
        copy.reference()
    }

    #[inline(never)]
    fn scan(&mut self, copy: Raw) {
        copy.for_each_run(|run| self.scan_run(Run::new(run)));
        if let Some(referent) = copy.referent()
            && self.condemned.contains(referent.get())
            && !self.discovered.add(copy)
        {
            self.push(referent, referent.get());
        }
    }

    #[inline(always)]
    fn scan_run(&mut self, run: Run) {
        let run = run.first_part(|rest| self.tasks.push(Task::Run(rest)));
        for slot in raw::slots_in(run) {
            self.push(slot, slot.get());
        }
    }

    #[inline(never)]
    fn scan_cards(&mut self, index: u32) {
        let (dirty, offsets) = (self.dirty, self.offsets);
        dirty[index as usize].prefetch(offsets);
        for run in dirty[index as usize].runs() {
            for object in raw::walk(offsets.covering(run.start).0..run.end) {
                object.for_each_slot_within(
                    run.clone(),
                    #[inline(always)]
                    |slot| self.push(slot, slot.get()),
                );
            }
        }
    }
}

impl Worker for Scavenger<'_> {
    type Task = Task;

    fn tasks(&mut self) -> &mut Tasks<Task> {
        &mut self.tasks
    }

    fn advance(&mut self) {
        let mut work = 0;
        while work < crew::SLICE {
            work += 1;
            match self.tasks.pop() {
                Some(Task::Slot(bits, slot)) => {
                    let copy = self.evacuate(Raw::of(bits));
                    slot.set(copy);
                    if slot.address() >= OLD.start && is_young(copy) {
                        cards::dirty(slot);
                    }
                }
                Some(Task::Run(run)) => {
                    self.scan_run(run);
                    work += 16;
                }
                Some(Task::Cards(_, index)) => {
                    self.scan_cards(index);
                    work += 64;
                }
                None => return,
            }
        }
    }

    fn helper(&self) -> Self {
        let (spare, old) = (self.spare.another(), self.old.another());
        Scavenger { spare, old, tasks: Tasks::new(), discovered: self.discovered.another(), ..*self }
    }

    fn absorb(&mut self, helper: Self) {
        self.discovered.absorb(helper.discovered);
    }
}

impl Tracer for Scavenger<'_> {
    fn discovered(&mut self) -> &mut Discovered {
        &mut self.discovered
    }

    fn survivor(&self, bits: RawRef) -> Option<RawRef> {
        if !self.condemned.contains(bits) {
            return Some(bits);
        }
        let object = Raw::of(bits);
        (load(object.class_word()) == FORWARDED).then(|| RawRef::from_bits(load(object.mark_word())))
    }

    fn keep_alive(&mut self, slots: impl Iterator<Item = Slot>) {
        slots.for_each(|slot| self.push(slot, slot.get()));
        crew::drain(self);
    }
}
