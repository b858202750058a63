//! Liveness with distances: for each block, the values that are live on entry, and how soon each is next needed.

use std::ops::Range;

use crate::machine::function::{Function, Instruction};
use crate::machine::operand::VReg;
use crate::machine::registers::{ALLOCATABLE, Class};

/// About how many instructions lie before a use.
pub type Distance = u32;

/// What a call adds. A value that is this far away does not earn a register.
pub const CALL: Distance = 1 << 12;
/// What an edge into a cold block adds.
const COLD_EDGE: Distance = 2 * CALL;
const LOOP_EXIT: Distance = 1 << 16;
/// An edge adds this much for each time that its siblings are taken instead.
const UNLIKELY_EDGE: f32 = 12.0;
/// The value is live, but only frame states name it.
pub const ONLY_KEPT: Distance = 1 << 30;
pub const DEAD: Distance = Distance::MAX;

/// The distance of a live value from `extra` further back.
pub fn further(distance: Distance, extra: Distance) -> Distance {
    distance.saturating_add(extra).min(ONLY_KEPT)
}

/// How far an instruction moves later uses away.
pub fn length_of(instruction: &impl Instruction) -> Distance {
    if instruction.clobbers().size() > ALLOCATABLE.size() / 2 { CALL } else { 1 }
}

pub struct Distances {
    /// For each block, its range of `live`, which starts with its parameters, live or not.
    ranges: Vec<Range<usize>>,
    live: Vec<(VReg, Distance)>,
    /// For each loop header, the last block of the loop's range. That range includes the blocks on its exit edges.
    pub loop_ends: Vec<Option<usize>>,
    depths: Vec<u32>,
    /// For each block and class, the most values that are live at once.
    pub pressures: Vec<[usize; 2]>,
}

impl Distances {
    pub fn new<I: Instruction>(function: &Function<I>) -> Distances {
        let count = function.blocks.len();
        let mut distances = Distances {
            ranges: vec![0..0; count],
            live: Vec::with_capacity(8 * count),
            loop_ends: vec![None; count],
            depths: vec![0; count],
            pressures: vec![[0; 2]; count],
        };
        distances.find_loops(function);
        // Each backward pass carries what a loop's header knows into the loops one level further in.
        let (mut table, mut listed) = (vec![DEAD; function.register_count()], Vec::new());
        for pass in 0..=distances.depths.iter().copied().max().unwrap_or(0) {
            for block in (0..count).rev() {
                if distances.depths[block] >= pass {
                    distances.update(function, block, &mut table, &mut listed);
                }
            }
        }
        distances
    }

    fn find_loops<I>(&mut self, function: &Function<I>) {
        for (header, data) in function.blocks.iter().enumerate().rev() {
            let Some(mut end) = data.predecessors.iter().copied().max().filter(|&last| last >= header) else {
                continue;
            };
            let mut block = header;
            while block <= end {
                end = end.max(self.loop_ends[block].unwrap_or(0));
                self.depths[block] += 1;
                block += 1;
            }
            self.loop_ends[header] = Some(end);
        }
    }

    /// The block's parameters, and then the other values that are live on entry.
    pub fn live_in(&self, block: usize) -> &[(VReg, Distance)] {
        &self.live[self.ranges[block].clone()]
    }

    /// Visits the values that are live at the end of a block, some of them more than once.
    pub fn live_out<I>(&self, function: &Function<I>, block: usize, mut visit: impl FnMut(VReg, Distance)) {
        let data = &function.blocks[block];
        for &successor in &data.successors {
            let next = &function.blocks[successor];
            let mut extra = LOOP_EXIT * u32::from(self.depths[successor] < self.depths[block]);
            if data.successors.len() > 1 {
                let odds = (data.frequency / next.frequency - 2.0).max(0.0);
                extra +=
                    if next.cold && !data.cold { COLD_EDGE } else { ((UNLIKELY_EDGE * odds) as u32).min(CALL / 4) };
            }
            let live = self.live_in(successor);
            for (index, &argument) in data.arguments.iter().enumerate() {
                visit(argument, live.get(index).map_or(ONLY_KEPT, |&(_, distance)| further(distance, extra)));
            }
            live.iter()
                .skip(next.parameters.len())
                .for_each(|&(value, distance)| visit(value, further(distance, extra)));
        }
    }

    /// `table` holds only [`DEAD`] before and afterwards. `listed` is scratch space.
    fn update<I: Instruction>(
        &mut self,
        function: &Function<I>,
        block: usize,
        table: &mut [Distance],
        listed: &mut Vec<VReg>,
    ) {
        let data = &function.blocks[block];
        let mut position: Distance = data.indices().map(|index| length_of(function.code.instruction(index))).sum();
        let (mut live, mut pressure) = ([0; 2], [0; 2]);
        let mut note = |table: &mut [Distance], live: &mut [usize; 2], value: VReg, distance: Distance| {
            let known = &mut table[value.index()];
            if *known == DEAD {
                listed.push(value);
                live[value.class() as usize] += 1;
            }
            *known = distance.min(*known);
        };
        self.live_out(function, block, |value, distance| note(table, &mut live, value, further(distance, position)));
        for index in data.indices().rev() {
            pressure = [Class::General, Class::Float].map(|class| pressure[class as usize].max(live[class as usize]));
            position -= length_of(function.code.instruction(index));
            for operand in function.code.operands(index) {
                if !operand.is_def() {
                    note(table, &mut live, operand.vreg, if operand.is_kept() { ONLY_KEPT } else { position });
                } else if std::mem::replace(&mut table[operand.vreg.index()], DEAD) != DEAD {
                    live[operand.vreg.class() as usize] -= 1;
                }
            }
        }
        let start = self.live.len();
        let mut take = |value: VReg| (value, std::mem::replace(&mut table[value.index()], DEAD));
        self.live.extend(data.parameters.iter().map(|&parameter| take(parameter)));
        self.live.extend(listed.drain(..).map(take).filter(|&(_, distance)| distance != DEAD));
        self.ranges[block] = start..self.live.len();
        self.pressures[block] = pressure;
    }
}
