//! `-XX:+VerifyHeap`: checks the old generation, and all that can be reached in the young one.

use super::binding::get_root_source;
use super::bitmap::Bitmap;
use super::cards::{self, CARD_SIZE};
use super::raw::{Raw, load};
use super::roots::{self, Scope};
use super::spaces::{Spaces, is_young};
use crate::model::layout::{METADATA, Mark, OBJECT_ALIGNMENT};
use crate::model::thread::StoppedThread;
use crate::{RawRef, RefSlot};

type Verdict = Result<(), String>;

struct Verifier<'h> {
    spaces: &'h Spaces,
    /// The first word of each object that was found.
    found: Bitmap,
    unscanned: Vec<Raw>,
}

/// Describes the first damage that it finds.
pub(super) fn verify(spaces: &Spaces, threads: &[&StoppedThread]) -> Verdict {
    let mut verifier = Verifier { spaces, found: Bitmap::new(spaces), unscanned: Vec::new() };
    verifier.find_old_objects()?;
    let mut verdict = Ok(());
    let mut check = |owner: &dyn Fn() -> String, bits: RawRef| {
        if verdict.is_ok() {
            verdict = verifier.check_reference(bits).map_err(|damage| format!("{} holds {damage}", owner()));
        }
    };
    for thread in threads {
        let mut visit = |root: &RefSlot| check(&|| format!("root {root:p} of thread {}", thread.id), root.get());
        thread.for_each_root(&mut visit);
        get_root_source().visit_stack(thread, &mut visit);
    }
    roots::for_each_strong(&[], Scope::All, &mut |root: &RefSlot| check(&|| format!("root {root:p}"), root.get()));
    roots::update_weak(Scope::All, |bits| {
        check(&|| "a weak root".into(), bits);
        Some(bits)
    });
    verdict?;
    while let Some(object) = verifier.unscanned.pop() {
        verifier.check_slots(object)?;
    }
    Ok(())
}

impl Verifier<'_> {
    fn find_old_objects(&mut self) -> Verdict {
        let mut address = self.spaces.old.start;
        while address < self.spaces.old.top {
            let gap = Raw(address).gap().filter(|&size| size > 0 && address + size <= self.spaces.old.top);
            let end = address + gap.map_or_else(|| self.add(Raw(address), self.spaces.old.top), Ok)?;
            let mut cards = (address.next_multiple_of(CARD_SIZE)..end).step_by(CARD_SIZE);
            if let Some(card) = cards.find(|&card| self.spaces.offsets.covering(card).0 != address) {
                return Err(format!("the card at {card:#x} does not lead to its object at {address:#x}"));
            }
            address = end;
        }
        Ok(())
    }

    /// Checks the header of an object that must end by `limit`, and returns its size.
    fn add(&mut self, object: Raw, limit: usize) -> Result<usize, String> {
        let (class, mark) = (load(object.class_word()) as usize, Mark::from_bits_retain(load(object.mark_word())));
        let has_class = METADATA.contains(&class) && class.is_multiple_of(align_of::<crate::model::Class>());
        let size = if has_class { object.size() } else { 0 };
        if size == 0 || !size.is_multiple_of(OBJECT_ALIGNMENT) || object.0 + size > limit || mark.contains(Mark::LOCK) {
            return Err(format!("{:#x}, which is no object: class {class:#x}, mark {mark:#x}, size {size}", object.0));
        }
        self.found.insert(object.reference());
        self.unscanned.push(object);
        Ok(size)
    }

    fn check_reference(&mut self, bits: RawRef) -> Verdict {
        let (object, Spaces { eden, survivors, old, .. }) = (Raw::of(bits), self.spaces);
        if bits.is_null() || object.0 < old.top && self.found.contains(bits) {
            return Ok(());
        }
        match [eden, survivors].into_iter().find(|space| space.objects().contains(&object.0)) {
            Some(space) => self.add(object, space.top).map(drop),
            None => Err(format!("{:#x}, where no object starts", object.0)),
        }
    }

    fn check_slots(&mut self, object: Raw) -> Verdict {
        let mut verdict = Ok(());
        object.for_each_slot(|slot| {
            let (address, bits) = (slot.address(), slot.get());
            let checked = if is_young(bits) && !is_young(object.reference()) && !cards::is_dirty(address) {
                Err("a young reference on a clean card".into())
            } else {
                self.check_reference(bits)
            };
            if let (Ok(()), Err(damage)) = (&verdict, checked) {
                let (offset, class) = (address - object.0, object.class());
                verdict = Err(format!("offset {offset} of the {class} at {:#x} holds {damage}", object.0));
            }
        });
        verdict
    }
}
