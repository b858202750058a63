//! Turns copies that happen at once into a sequence of moves.

use super::Location;
use crate::machine::registers::{R11, general};

/// Makes the `(from, to)` copies, whose targets differ, through `emit`. A cycle goes through `r11`.
pub fn in_sequence(copies: &mut [(Location, Location)], mut emit: impl FnMut(Location, Location)) {
    let scratch = Location::Register(general(R11));
    let is_pending = |&(from, to): &(Location, Location)| from != to;
    while let Some(first) = copies.iter().position(is_pending) {
        let is_ready = |copy: &(Location, Location)| {
            is_pending(copy) && !copies[first..].iter().any(|other| other.0 == copy.1 && is_pending(other))
        };
        if let Some(ready) = copies.iter().position(is_ready) {
            let (from, to) = copies[ready];
            // A copy between slots is quicker through a general register, unless a cycle holds that.
            if from.register().or(to.register()).is_none() && copies.iter().all(|other| other.0 != scratch) {
                emit(from, scratch);
                emit(scratch, to);
            } else {
                emit(from, to);
            }
            copies[ready].0 = to;
        } else {
            // Only cycles are left. This one is finished before the next needs the scratch register.
            emit(std::mem::replace(&mut copies[first].0, scratch), scratch);
        }
    }
}
