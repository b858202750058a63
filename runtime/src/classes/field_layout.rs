//! Where fields lie in an instance, and statics in a mirror.
//!
//! Invariant: each field is aligned to its size, and the references that one class declares are neighbours.

use rjvm_classfile::{BasicType, ClassFile};
use smallvec::SmallVec;

use crate::model::ReferenceRun;
use crate::model::known::{Member, field};
use crate::model::layout::{HEADER_SIZE, OBJECT_ALIGNMENT, REFERENCE_SIZE};

/// The places of some fields.
pub(super) struct Packing {
    /// In the order in which the fields were given.
    pub offsets: Vec<u32>,
    pub references: ReferenceRun,
    pub end: u32,
}

impl Packing {
    /// Packs fields of these types from `start` on: the large ones first, and smaller ones into the gaps.
    pub fn new(start: u32, types: impl Iterator<Item = BasicType>) -> Packing {
        let types: SmallVec<BasicType, 32> = types.collect();
        let count = types.iter().filter(|ty| ty.is_reference()).count() as u32;
        let mut space = Space { end: start, gaps: SmallVec::new() };
        let mut offsets = vec![0; types.len()];
        let mut references = ReferenceRun::default();
        // `None` stands for the references. An odd number of them takes a misaligned start to the next long.
        let references_first = count % 2 == 1 && start.next_multiple_of(4) % 8 == 4;
        let [first, second] = if references_first { [None, Some(8)] } else { [Some(8), None] };
        for size in [first, second, Some(4), Some(2), Some(1)] {
            let wanted = |ty: BasicType| (!ty.is_reference()).then(|| ty.size() as u32) == size;
            if size.is_none() && count > 0 {
                references = ReferenceRun { offset: space.take(count * REFERENCE_SIZE, REFERENCE_SIZE), count };
            }
            let fields = offsets.iter_mut().zip(&types).filter(|&(_, &ty)| wanted(ty));
            for (position, (offset, _)) in (0..).zip(fields) {
                *offset = size.map_or(references.offset + position * REFERENCE_SIZE, |size| space.take(size, size));
            }
        }
        Packing { offsets, references, end: space.end }
    }

    /// The size of an object that ends with these fields.
    pub fn object_size(&self) -> u32 {
        self.end.next_multiple_of(OBJECT_ALIGNMENT as u32)
    }
}

struct Space {
    end: u32,
    /// Unused ranges below `end`.
    gaps: SmallVec<(u32, u32), 4>,
}

impl Space {
    fn take(&mut self, size: u32, align: u32) -> u32 {
        let fitting = self.gaps.iter().position(|&(start, end)| start.next_multiple_of(align) + size <= end);
        let (start, end) = fitting.map_or((self.end, 0), |gap| self.gaps.remove(gap));
        let offset = start.next_multiple_of(align);
        self.gaps.extend([(start, offset), (offset + size, end)].into_iter().filter(|(start, end)| start < end));
        self.end = self.end.max(offset + size);
        offset
    }
}

/// The fields that the VM adds to the boot class of this name.
pub(super) fn injected(class: &[u8]) -> impl Iterator<Item = &'static Member> + Clone {
    field::ROWS.iter().filter(move |row| row.injected && row.class.name().as_bytes() == class)
}

/// The types of the static or of the instance fields that a class file declares.
pub(super) fn declared_types(file: &ClassFile, statics: bool) -> impl Iterator<Item = BasicType> {
    let fields = file.fields.iter().filter(move |field| field.access.is_static() == statics);
    fields.map(|field| BasicType::of(file.pool.utf8(field.descriptor)))
}

/// Packs the instance fields of a class, the injected ones last.
pub(super) fn pack_instance(file: &ClassFile, is_boot: bool, start: u32) -> Packing {
    let injected = injected(file.name()).filter(|_| is_boot).map(|row| BasicType::of(row.descriptor.as_bytes()));
    Packing::new(start, declared_types(file, false).chain(injected))
}

/// Where the statics in a mirror start, given the class file of `java.lang.Class`.
pub(super) fn mirror_base(class: &ClassFile) -> u32 {
    pack_instance(class, true, HEADER_SIZE).object_size()
}

#[cfg(test)]
mod tests {
    use BasicType::*;

    use super::*;

    #[test]
    fn small_fields_fill_the_gap_before_a_long() {
        let packing = Packing::new(9, [Long, Byte, Int, Short].into_iter());
        assert_eq!((packing.offsets, packing.end), (vec![16, 9, 12, 10], 24));
    }

    #[test]
    fn every_mix_is_aligned_and_disjoint() {
        let kinds = [Byte, Char, Int, Long, Reference];
        for (start, mix) in (8..16).flat_map(|start| (0..5usize.pow(5)).map(move |mix| (start, mix))) {
            let types = [0, 1, 2, 3, 4].map(|digit| kinds[mix / 5usize.pow(digit) % 5]);
            let packing = Packing::new(start, types.into_iter());
            let mut used = (1u64 << start) - 1;
            for (ty, &offset) in types.iter().zip(&packing.offsets) {
                let (size, run) = (ty.size() as u32, packing.references);
                let bytes = ((1u64 << size) - 1) << offset;
                assert!(offset % size == 0 && used & bytes == 0 && offset + size <= packing.end, "{types:?}");
                assert_eq!(ty.is_reference(), (run.offset..run.offset + 4 * run.count).contains(&offset));
                used |= bytes;
            }
        }
    }
}
