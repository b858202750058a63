//! Orders the blocks for emission: each is followed by its likeliest successor, and cold ones come last.

use crate::machine::function::BlockData;

/// An edge that brings this share of a block's runs may pull it ahead of its other predecessors.
const DOMINANT: f32 = 0.7;
/// The target of a backward jump is aligned if the jump runs this much more often than the code before the target.
const HOT_LOOP: f32 = 4.0;

/// How much code a block has, moves included.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Size {
    /// Nothing but a jump.
    Empty,
    /// A short test or return. A jump to it gets a copy of it instead, which puts a loop's test at its bottom.
    Small,
    Large,
}

pub struct Layout {
    /// The blocks to emit.
    pub order: Vec<usize>,
    /// For each block, where a jump to it goes: itself, or beyond it if it does nothing but jump on.
    pub destinations: Vec<usize>,
    pub sizes: Vec<Size>,
    /// For each block that is the top of a hot loop, the last block of that loop.
    pub bottoms: Vec<Option<usize>>,
}

impl Layout {
    pub fn new(blocks: &[BlockData], sizes: Vec<Size>) -> Layout {
        let is_empty = |block: usize| sizes[block] == Size::Empty;
        let mut destinations: Vec<usize> = (0..blocks.len()).collect();
        for block in (0..blocks.len()).rev().filter(|&block| is_empty(block)) {
            // A back edge leads to a block that is not decided yet, so it is followed only if that one stays.
            let next = blocks[block].successors[0];
            if next > block || !is_empty(next) {
                destinations[block] = destinations[next];
            }
        }

        let mut placed = vec![false; blocks.len()];
        let mut order = Vec::with_capacity(blocks.len());
        for cold in [false, true] {
            for start in 0..blocks.len() {
                let mut next = Some(start).filter(|&start| !placed[start] && (cold || !blocks[start].cold));
                while let Some(block) = next {
                    placed[block] = true;
                    order.extend(Some(block).filter(|&block| destinations[block] == block));
                    next = best_successor(blocks, block, |other| !placed[other] && (cold || !blocks[other].cold));
                }
            }
        }
        let mut layout = Layout { order, destinations, sizes, bottoms: vec![None; blocks.len()] };
        layout.rotate_loops(blocks);
        layout.find_hot_loops(blocks);
        layout
    }

    /// Moves the end of a loop to just before its header if several paths meet there, so that each takes one jump less.
    fn rotate_loops(&mut self, blocks: &[BlockData]) {
        for end in 0..self.order.len() {
            let last = self.order[end];
            let &[next] = &blocks[last].successors[..] else { continue };
            let header = self.destinations[next];
            if header > last || blocks[last].cold || self.sizes[header] == Size::Small {
                continue;
            }
            let follows =
                |&position: &usize| blocks[self.order[position]].predecessors[..] == [self.order[position - 1]];
            let start = (1..=end).rev().find(|position| !follows(position)).unwrap_or(0);
            let (merge, entries) = (&blocks[self.order[start]], blocks[header].frequency - blocks[last].frequency);
            if let Some(top) = self.order[..start].iter().position(|&block| block == header)
                && merge.predecessors.len() > 1
                && merge.predecessors.iter().all(|&other| other < self.order[start])
                && blocks[last].frequency > HOT_LOOP * entries
            {
                self.order[top..=end].rotate_right(end + 1 - start);
            }
        }
    }

    fn find_hot_loops(&mut self, blocks: &[BlockData]) {
        let mut positions = vec![usize::MAX; blocks.len()];
        for (position, &block) in self.order.iter().enumerate().filter(|&(_, &block)| !blocks[block].cold) {
            positions[block] = position;
            for &successor in &blocks[block].successors {
                let next = self.destinations[successor];
                if positions[next] == usize::MAX {
                    continue;
                }
                let is_copied = self.sizes[next] == Size::Small && blocks[block].successors.len() == 1;
                let top = self.order[position.min(positions[next] + usize::from(is_copied))];
                let before = self.order[positions[next].saturating_sub(1)];
                if blocks[block].frequency.min(blocks[successor].frequency) > HOT_LOOP * blocks[before].frequency {
                    self.bottoms[top] = Some(block);
                }
            }
        }
    }
}

/// The waiting block that should follow `block`.
fn best_successor(blocks: &[BlockData], block: usize, is_waiting: impl Fn(usize) -> bool) -> Option<usize> {
    let is_due = |&next: &usize| {
        let mut earlier = blocks[next].predecessors.iter().copied().filter(|&other| other < next);
        blocks[block].frequency >= DOMINANT * blocks[next].frequency || !earlier.any(&is_waiting)
    };
    let candidates = blocks[block].successors.iter().rev().copied().filter(|&next| is_waiting(next));
    candidates.filter(is_due).max_by(|&a, &b| blocks[a].frequency.total_cmp(&blocks[b].frequency))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout(shape: &[(f32, &[usize])], empty: &[usize]) -> Layout {
        let block = |(index, &(frequency, successors)): (usize, &(f32, &[usize]))| BlockData {
            successors: successors.into(),
            predecessors: (0..shape.len()).filter(|&other| shape[other].1.contains(&index)).collect(),
            frequency,
            cold: frequency < 0.01,
            ..BlockData::default()
        };
        let sizes = (0..shape.len()).map(|index| if empty.contains(&index) { Size::Empty } else { Size::Large });
        Layout::new(&shape.iter().enumerate().map(block).collect::<Vec<_>>(), sizes.collect())
    }

    #[test]
    fn the_likely_arm_falls_through_and_a_cold_one_comes_last() {
        let diamond = |rare| layout(&[(1.0, &[1, 2]), (rare, &[3]), (1.0 - rare, &[3]), (1.0, &[])], &[]).order;
        assert_eq!(diamond(0.001), [0, 2, 3, 1]);
        assert_eq!(diamond(0.4), [0, 2, 1, 3]);
    }

    #[test]
    fn the_arms_of_a_loop_meet_just_before_its_header() {
        let rotated = layout(&[(1.0, &[1]), (9.0, &[2, 3, 5]), (5.0, &[4]), (3.0, &[4]), (8.0, &[1]), (1.0, &[])], &[]);
        assert_eq!(rotated.order, [0, 4, 1, 2, 3, 5]);
    }

    #[test]
    fn empty_blocks_are_jumped_over_unless_they_are_a_whole_loop() {
        let skipped = layout(&[(1.0, &[1]), (9.0, &[2, 3]), (8.0, &[1]), (1.0, &[])], &[2]);
        assert_eq!(skipped.bottoms, [None, Some(1), None, None]);
        assert_eq!((skipped.order, skipped.destinations), (vec![0, 1, 3], vec![0, 1, 1, 3]));
        assert_eq!(layout(&[(1.0, &[1]), (9.0, &[2]), (9.0, &[1])], &[1, 2]).order, [0, 2]);
    }
}
