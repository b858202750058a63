//! Finds loops and puts blocks in the order in which the builder visits them.
//!
//! A loop's header is the target of an edge that goes back in a depth-first walk. Its body is every descendant of the
//! header that reaches such an edge, so a cycle with two entries is a loop too.

use smallvec::SmallVec;

use super::CodeBlock;

/// The reachable blocks, renumbered as the module above describes, and the new number of each block.
pub fn sort(mut blocks: Vec<CodeBlock>) -> (Vec<CodeBlock>, Vec<usize>) {
    if blocks.len() == 1 && blocks[0].edges().next().is_none() {
        return (blocks, vec![0]);
    }
    let walk = Walk::new(&blocks);
    let (parents, is_header) = walk.nest();
    let mut members: Vec<Vec<usize>> = vec![Vec::new(); blocks.len()];
    let mut outermost = Vec::new();
    for &block in &walk.postorder {
        parents[block].map_or(&mut outermost, |header| &mut members[header]).push(block);
    }

    // Each list is in postorder, so popping visits it in reverse postorder.
    let mut order = Vec::with_capacity(walk.postorder.len());
    let mut open: Vec<usize> = Vec::new();
    loop {
        match open.last().map_or(&mut outermost, |&header| &mut members[header]).pop() {
            Some(block) => {
                order.push(block);
                open.extend(is_header[block].then_some(block));
            }
            None => match open.pop() {
                Some(header) => blocks[header].loop_end = Some(order.len()),
                None => break,
            },
        }
    }

    let mut numbers = vec![0; blocks.len()];
    order.iter().enumerate().for_each(|(number, &block)| numbers[block] = number);
    let renumber = |&old: &usize| {
        let mut block = std::mem::take(&mut blocks[old]);
        block.successors.iter_mut().chain(&mut block.handlers).for_each(|target| *target = numbers[*target]);
        block.predecessors = walk.predecessors[old].len() as u32;
        block
    };
    (order.iter().map(renumber).collect(), numbers)
}

/// A depth-first walk from the first block.
struct Walk {
    postorder: Vec<usize>,
    /// For each block, how many blocks were entered before it, and how many before it was left.
    spans: Vec<(usize, usize)>,
    predecessors: Vec<SmallVec<usize, 2>>,
}

impl Walk {
    fn new(blocks: &[CodeBlock]) -> Walk {
        const UNSEEN: (usize, usize) = (usize::MAX, 0);
        let mut walk = Walk {
            postorder: Vec::new(),
            spans: vec![UNSEEN; blocks.len()],
            predecessors: vec![SmallVec::new(); blocks.len()],
        };
        // Later targets are walked first, so that the reverse postorder follows the code.
        let targets = |block: usize| blocks[block].edges().collect::<SmallVec<usize, 4>>();
        let mut stack = vec![(0, targets(0))];
        let mut entered = 1;
        walk.spans[0].0 = 0;
        while let Some((block, rest)) = stack.last_mut() {
            let block = *block;
            let Some(target) = rest.pop() else {
                walk.spans[block].1 = entered;
                walk.postorder.push(block);
                stack.pop();
                continue;
            };
            walk.predecessors[target].push(block);
            if walk.spans[target] == UNSEEN {
                walk.spans[target].0 = entered;
                entered += 1;
                stack.push((target, targets(target)));
            }
        }
        walk
    }

    fn descends_from(&self, block: usize, ancestor: usize) -> bool {
        (self.spans[ancestor].0..self.spans[ancestor].1).contains(&self.spans[block].0)
    }

    /// For each block, the header of the innermost other loop around it, and whether it is a header itself.
    fn nest(&self) -> (Vec<Option<usize>>, Vec<bool>) {
        let mut parents = vec![None; self.spans.len()];
        let mut is_header = vec![false; self.spans.len()];
        let mut visited_for = vec![usize::MAX; self.spans.len()];
        let mut work: Vec<usize> = Vec::new();
        // In postorder an inner header comes before the outer one.
        for &header in &self.postorder {
            let inside = |block: &&usize| self.descends_from(**block, header);
            work.extend(self.predecessors[header].iter().filter(inside));
            is_header[header] = !work.is_empty();
            while let Some(block) = work.pop() {
                if block != header && std::mem::replace(&mut visited_for[block], header) != header {
                    parents[block].get_or_insert(header);
                    work.extend(self.predecessors[block].iter().filter(inside));
                }
            }
        }
        (parents, is_header)
    }
}
