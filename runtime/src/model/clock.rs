//! The clocks that Java code, logs and reports read.

use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

pub const NANOS_PER_SECOND: i64 = 1_000_000_000;

/// When the VM started, also in milliseconds since the epoch. Its first use sets it.
pub(crate) static START: LazyLock<(Instant, i64)> = LazyLock::new(|| (Instant::now(), current_time_millis()));

/// The time since the VM started.
pub fn uptime() -> Duration {
    START.0.elapsed()
}

/// When the VM started, in milliseconds since the epoch.
pub fn start_time_millis() -> i64 {
    START.1
}

/// The time since the epoch.
pub fn wall_clock_nanos() -> i128 {
    let since = SystemTime::now().duration_since(UNIX_EPOCH);
    since.map_or_else(|before| -(before.duration().as_nanos() as i128), |after| after.as_nanos() as i128)
}

/// What `System.nanoTime` returns.
pub fn nano_time() -> i64 {
    read_clock(libc::CLOCK_MONOTONIC).expect("Linux has a monotonic clock")
}

/// A clock's time in nanoseconds, if there is such a clock.
pub fn read_clock(clock: libc::clockid_t) -> Option<i64> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a `timespec`.
    (unsafe { libc::clock_gettime(clock, &mut time) } == 0).then_some(time.tv_sec * NANOS_PER_SECOND + time.tv_nsec)
}

/// What `System.currentTimeMillis` returns.
pub fn current_time_millis() -> i64 {
    wall_clock_nanos().div_euclid(1_000_000) as i64
}
