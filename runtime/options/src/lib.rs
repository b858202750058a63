//! What the user asked of this VM: the `-XX` flags, and the launcher's other settings in resolved form.
//!
//! Invariant: the launcher calls [`set`] once, before any other part starts, and nothing changes afterwards.

mod assertions;
mod cgroup;
mod cpu;
mod final_field_actions;
mod flags;
mod launch;
mod locale;
mod report;
mod resolve;
mod resources;
mod values;

use std::sync::OnceLock;

pub use assertions::{AssertionRule, Assertions};
pub use cpu::CpuFeatures;
pub use flags::{FLAGS, Flag, FlagError, Group, Options};
pub use launch::{Launch, LaunchMode, Program, Stream, Task};
pub use locale::select_locale;
pub use report::{FIXED_FLAGS, Origin, ReportedFlag, VM_NAME};
pub use resources::address_space_limit;
pub use values::{Action, Actions, AotMode, FlagValue, Patterns, Route, Size, substitute, with_process_id};

static OPTIONS: OnceLock<Options> = OnceLock::new();

/// The options of this process. They are the defaults if [`set`] was never called, as in a unit test.
#[inline]
pub fn get() -> &'static Options {
    OPTIONS.get_or_init(|| {
        let mut options = Options::default();
        options.resolve().expect("the defaults are consistent");
        options
    })
}

/// Fixes the options of this process. They must have been through [`Options::resolve`].
///
/// # Panics
/// If options are already in use.
pub fn set(options: Options) {
    assert!(OPTIONS.set(options).is_ok(), "the options are already in use");
}
