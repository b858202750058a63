//! Versions of memory, by which loads are numbered like any other value.
//!
//! Invariant: where a location has the same version at two points, of which one dominates the other, nothing writes it in
//! between. Versions are numbered in the order in which they are made.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use smallvec::SmallVec;

use crate::analysis::{LoopId, Loops};
use crate::ir::{Graph, Location, Value};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
pub struct Version(u32);
entity_impl!(Version);

/// For each version that one instruction made: that instruction, and the version that it replaced.
pub type History = PrimaryMap<Version, Option<(Value, Version)>>;

/// Tracking more locations than this costs more than it finds.
const MOST_LOCATIONS: usize = 48;

/// The version of every location at one point.
#[derive(Clone, Default)]
pub struct Memory {
    written: SmallVec<(Location, Version), 2>,
    /// The version of the locations that are not listed.
    rest: Version,
    /// The version of memory as a whole.
    whole: Version,
}

impl Memory {
    pub fn version(&self, location: Location) -> Version {
        match location {
            Location::None => Version::default(),
            Location::Any => self.whole,
            _ => self.written.iter().find(|entry| entry.0 == location).map_or(self.rest, |entry| entry.1),
        }
    }

    /// Gives a location a new version. `writer` is the instruction that does so, unless there are several.
    pub fn write(&mut self, history: &mut History, location: Location, writer: Option<Value>) {
        if location == Location::Any || self.written.len() >= MOST_LOCATIONS {
            self.written.clear();
            self.rest = history.push(None);
            self.whole = self.rest;
        } else {
            self.whole = history.push(writer.map(|writer| (writer, self.version(location))));
            self.written.retain(|entry| entry.0 != location);
            self.written.push((location, self.whole));
        }
    }

    /// Joins another path: what differs gets a new version.
    pub fn merge(&mut self, history: &mut History, other: &Memory) {
        if self.whole == other.whole {
            return;
        }
        let new = history.push(None);
        let common = |ours, theirs| if ours == theirs { ours } else { new };
        let only_theirs = other.written.iter().filter(|theirs| self.written.iter().all(|ours| ours.0 != theirs.0));
        let locations = self.written.iter().chain(only_theirs).map(|entry| entry.0);
        let rest = common(self.rest, other.rest);
        let versions = locations.map(|location| (location, common(self.version(location), other.version(location))));
        *self = Memory { written: versions.filter(|entry| entry.1 != rest).collect(), rest, whole: new };
    }
}

/// The locations that each loop writes.
pub fn loop_writes(graph: &Graph, loops: &Loops) -> SecondaryMap<LoopId, Vec<Location>> {
    let mut writes: SecondaryMap<LoopId, Vec<Location>> = SecondaryMap::new();
    for &block in loops.order().iter().filter(|&&block| loops.innermost(block).is_some()) {
        let locations = graph[block].insts.iter().map(|&inst| graph[inst].op.effects().writes);
        for location in locations.filter(|&location| location != Location::None) {
            for id in loops.enclosing(block) {
                let known = &mut writes[id];
                if known.iter().any(|&known| known == location || known == Location::Any) {
                    break;
                }
                if location == Location::Any || known.len() >= MOST_LOCATIONS {
                    *known = vec![Location::Any];
                } else {
                    known.push(location);
                }
            }
        }
    }
    writes
}
