//! What holds in the current block because of the blocks that dominate it.
//!
//! Each fact is recorded for the block that was current at the time. Those of blocks that were rolled back stay in the
//! tables, but dominate nothing.

use std::hash::Hash;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::ir::{Args, Block, Op, Stamp, Test, Type, Value};

/// The dominator tree so far, and the chain from its root to the current block.
pub struct Dominators {
    /// Each block's immediate dominator and depth.
    links: SecondaryMap<Block, (Option<Block>, usize)>,
    chain: Vec<Block>,
}

impl Dominators {
    pub fn add(&mut self, block: Block, dominator: Block) {
        self.links[block] = (Some(dominator), self.links[dominator].1 + 1);
    }

    pub fn enter(&mut self, block: Block) {
        let mut missing = smallvec::SmallVec::<Block, 8>::new();
        let mut common = block;
        while !self.dominates_current(common) {
            missing.push(common);
            common = self.parent(common);
        }
        self.chain.truncate(self.links[common].1 + 1);
        self.chain.extend(missing.into_iter().rev());
    }

    /// The deepest block that dominates both.
    pub fn common(&self, mut a: Block, mut b: Block) -> Block {
        while a != b {
            let deeper = if self.links[a].1 > self.links[b].1 { &mut a } else { &mut b };
            *deeper = self.parent(*deeper);
        }
        a
    }

    fn parent(&self, block: Block) -> Block {
        self.links[block].0.expect("the entry dominates every block")
    }

    fn current(&self) -> Block {
        self.chain[self.chain.len() - 1]
    }

    pub fn dominates_current(&self, block: Block) -> bool {
        self.chain.get(self.links[block].1) == Some(&block)
    }
}

/// A map whose entries are visible in the blocks that their own block dominates. The latest visible one wins.
pub struct Scoped<K, V> {
    latest: FxHashMap<K, u32>,
    /// Each entry's block, its value, and the entry before it for the same key.
    entries: Vec<(Block, V, Option<u32>)>,
}

impl<K: Hash + Eq, V: Copy> Scoped<K, V> {
    fn new() -> Self {
        Scoped { latest: FxHashMap::default(), entries: Vec::new() }
    }

    pub fn get(&self, dominators: &Dominators, key: &K) -> Option<V> {
        let mut next = self.latest.get(key).copied();
        while let Some(index) = next {
            let (block, value, earlier) = self.entries[index as usize];
            if dominators.dominates_current(block) {
                return Some(value);
            }
            next = earlier;
        }
        None
    }

    pub fn insert(&mut self, dominators: &Dominators, key: K, value: V) {
        let earlier = self.latest.insert(key, self.entries.len() as u32);
        self.entries.push((dominators.current(), value, earlier));
    }
}

pub struct DominatingFacts {
    pub dominators: Dominators,
    /// The value numbers: the first node with each operation, type and operands.
    pub numbers: Scoped<(Op, Type, Args), Value>,
    /// Stamps that are narrower than their nodes' own.
    pub stamps: Scoped<Value, Stamp>,
    /// The constants that values are known to equal.
    pub constants: Scoped<Value, Value>,
    pub outcomes: Scoped<(Test, Value, Value), bool>,
}

impl DominatingFacts {
    pub fn new(entry: Block) -> DominatingFacts {
        DominatingFacts {
            dominators: Dominators { links: SecondaryMap::new(), chain: vec![entry] },
            numbers: Scoped::new(),
            stamps: Scoped::new(),
            constants: Scoped::new(),
            outcomes: Scoped::new(),
        }
    }
}
