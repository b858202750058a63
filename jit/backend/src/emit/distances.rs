//! Emits what depends on distances in the code: jumps and padding.
//!
//! A method is emitted twice. The first pass makes every jump long and every padding as long as it can get, so no
//! distance grows in the second, which uses short jumps wherever they reached before.

use dynasmrt::relocations::RelocationSize;
use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};

use super::encode::pad;
use super::{Emitter, relative};
use crate::machine::opcodes::Flags;

/// The processor fetches at most one line of this many bytes in a cycle. A method starts at a multiple of it.
const LINE: usize = 64;

pub struct Jump {
    end: usize,
    target: DynamicLabel,
    /// How many bytes its long form has more than its short one.
    excess: usize,
}

/// What the first pass leaves for the second, in the order of emission.
pub struct Measures {
    /// For each jump, whether one byte holds its distance.
    is_short: Vec<bool>,
    /// For each hot loop, how many bytes it will have at most.
    loop_sizes: Vec<usize>,
}

impl Emitter<'_> {
    pub(super) fn align(&mut self, alignment: usize) {
        let misalignment = self.ops.offset().0.wrapping_neg() % alignment;
        pad(&mut *self.ops, if self.measures.is_some() { misalignment } else { alignment });
    }

    /// Starts a hot loop on a new line, if it then takes fewer lines.
    pub(super) fn align_loop(&mut self, end: DynamicLabel) {
        let straddles = |size: usize| (self.ops.offset().0 % LINE + size).div_ceil(LINE) > size.div_ceil(LINE);
        if self.measures.is_none_or(|measures| straddles(measures.loop_sizes[self.loops.len()])) {
            self.align(LINE);
        }
        self.loops.push((self.ops.offset().0, end));
    }

    pub(super) fn jump(&mut self, target: DynamicLabel) {
        self.jump_with(0xeb, &[0xe9], target);
    }

    pub(super) fn jump_if(&mut self, flags: Flags, target: DynamicLabel) {
        self.jump_with(0x70 | flags.0, &[0x0f, 0x80 | flags.0], target);
    }

    fn jump_with(&mut self, short: u8, long: &[u8], target: DynamicLabel) {
        let size = if self.measures.is_some_and(|measures| measures.is_short[self.jumps.len()]) {
            self.ops.extend([short, 0]);
            RelocationSize::Byte
        } else {
            self.ops.extend(long);
            self.ops.push_i32(0);
            RelocationSize::DWord
        };
        self.ops.dynamic_relocation(target, 0, size as u8, 0, relative(size));
        self.jumps.push(Jump { end: self.ops.offset().0, target, excess: long.len() + 2 });
    }

    pub(super) fn offset_of(&self, label: DynamicLabel) -> usize {
        self.ops.labels().resolve_dynamic(label).expect("every label is bound").0
    }

    pub(super) fn measure(&self) -> Measures {
        let reaches =
            |jump: &Jump| i8::try_from(self.offset_of(jump.target).wrapping_sub(jump.end).cast_signed()).is_ok();
        let size = |&(start, end): &(usize, DynamicLabel)| {
            let (end, first) = (self.offset_of(end), self.jumps.partition_point(|jump| jump.end <= start));
            let short = self.jumps[first..].iter().take_while(|jump| jump.end <= end).filter(|jump| reaches(jump));
            end - start - short.map(|jump| jump.excess).sum::<usize>()
        };
        Measures {
            is_short: self.jumps.iter().map(reaches).collect(),
            loop_sizes: self.loops.iter().map(size).collect(),
        }
    }
}
