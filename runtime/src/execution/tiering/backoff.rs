//! Back-off for a method whose code keeps being discarded.
//!
//! Such a method is *unstable*. It is compiled at the lower tier, which folds no call site's target and speculates on no
//! value. Each further short-lived compilation doubles the time before the next, and each long-lived one halves the level.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crate::MethodId;
use crate::classes::profile::Profile;

/// Code is long-lived once it has been installed for this many times its compile time.
const BREAK_EVEN_FACTOR: u32 = 10;
const MAX_STABLE_LEVEL: u8 = 8;
const MAX_LEVEL: u8 = MAX_STABLE_LEVEL + 30;

/// The time from which code that is installed now, and took `compile_time`, is long-lived.
pub(crate) fn get_break_even_time(compile_time: Duration) -> Instant {
    Instant::now() + compile_time * BREAK_EVEN_FACTOR
}

fn get_next_level(level: u8, was_long_lived: bool) -> u8 {
    if was_long_lived { level / 2 } else { MAX_LEVEL.min(level + 1) }
}

/// Records that a compilation of `method` was discarded.
pub(super) fn record_discard(method: MethodId, was_long_lived: bool) {
    Profile::of(method).backoff_level.update(Relaxed, Relaxed, |level| get_next_level(level, was_long_lived));
}

/// The factor by which the thresholds for compiling `method` again are raised.
pub(super) fn get_factor(method: MethodId) -> u32 {
    1 << Profile::of(method).backoff_level.load(Relaxed).saturating_sub(MAX_STABLE_LEVEL)
}

pub fn is_unstable(method: MethodId) -> bool {
    get_factor(method) > 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_level_is_bounded_and_decays() {
        let highest = (0..1000).fold(0, |level, _| get_next_level(level, false));
        assert_eq!(1u32.checked_shl((highest - MAX_STABLE_LEVEL).into()), Some(1 << 30));
        assert!((0..3).fold(highest, |level, _| get_next_level(level, true)) <= MAX_STABLE_LEVEL);
    }
}
