//! What the assembly of a snapshot says about itself: its steps, only on a terminal, and a summary.
//!
//! Invariant: no bar is on the screen while the application's own code runs, or when an error is printed.

use std::io::IsTerminal;
use std::path::Path;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rjvm_runtime::diagnostic;

#[derive(Clone, Copy)]
pub(super) enum Step {
    Loading = 1,
    Initializing,
    Linking,
    Writing,
}

impl Step {
    pub fn begin(self) {
        let work = match self {
            Step::Loading => "Loading and verifying classes",
            Step::Initializing => "Initializing classes",
            Step::Linking => "Linking call sites",
            Step::Writing => "Checking and writing objects",
        };
        if std::io::stderr().is_terminal() {
            diagnostic!("[{}/{}] {work}", self as u8, Step::Writing as u8);
        }
    }
}

/// Shows a bar on a terminal while the items are taken.
pub(super) fn counted<I: ExactSizeIterator>(items: I, unit: &'static str) -> impl Iterator<Item = I::Item> {
    let style = ProgressStyle::with_template("      [{bar:30}] {pos}/{len} {msg}").expect("the template is valid");
    let bar = ProgressBar::new(items.len() as u64).with_style(style.progress_chars("=> ")).with_message(unit);
    bar.with_finish(ProgressFinish::AndClear).wrap_iter(items)
}

/// What a snapshot holds.
pub(super) struct Contents {
    pub classes: usize,
    pub initialized: usize,
    pub objects: usize,
    pub bytes: u64,
}

pub(super) fn summarize(path: &Path, Contents { classes, initialized, objects, bytes }: Contents, time: Duration) {
    diagnostic!(
        "Wrote the snapshot {} in {:.1} s: {classes} classes ({initialized} initialized), {objects} objects, {:.1} MB",
        path.display(),
        time.as_secs_f64(),
        bytes as f64 / 1e6,
    );
}
