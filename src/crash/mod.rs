//! What a panic or a fault does. The heap may be damaged, so the process prints a report and aborts.
//!
//! Each part of the report is written as soon as it is known, because making the next may fault again.

mod chaining;
mod faults;

use std::backtrace::Backtrace;
use std::cell::Cell;
use std::fmt::Display;
use std::io::{self, Write};
use std::{env, panic, process, thread};

use rjvm_runtime::execution::frames::{self, JavaFrames};
use rjvm_runtime::execution::{backtrace, threads};

const MAX_JAVA_FRAMES: usize = 100;

/// Makes every fault, and every panic outside a compilation, print a report and abort.
pub fn report_crashes() {
    faults::install();
    panic::set_hook(Box::new(|info| {
        if rjvm_jit::containment::survives(info) {
            return;
        }
        let message = info.payload_as_str().unwrap_or("no message");
        let place = info.location().map(|location| format!(" at {location}")).unwrap_or_default();
        begin(true, message, place);
        say(Backtrace::force_capture());
        java_stack(get_own_frames());
        process::abort();
    }));
}

/// The Java frames of the crashing thread, if it is attached.
fn get_own_frames() -> Option<frames::JavaFrames<'static>> {
    // SAFETY: this is the current thread, which does not return to Java code. A collection may update the references in
    // its frames meanwhile, but the report reads only their methods.
    unsafe { threads::current().map(|thread| frames::java_frames(thread.as_shared().assume_stopped())) }
}

fn say(text: impl Display) {
    // Nothing more can be done if standard error is closed.
    let _ = writeln!(io::stderr(), "{text}");
}

/// Opens the report. Only one is written: another thread that crashes waits here for the end.
fn begin(is_own_bug: bool, message: impl Display, place: impl Display) {
    #[expect(clippy::disallowed_types, reason = "a crash may happen under any lock")]
    static REPORTING: std::sync::Mutex<()> = std::sync::Mutex::new(());
    thread_local!(static HAS_BEGUN: Cell<bool> = const { Cell::new(false) });
    if HAS_BEGUN.replace(true) {
        say("The rest of the report could not be made.");
        process::abort();
    }
    std::mem::forget(REPORTING.lock());
    let verdict = match is_own_bug {
        true => "has hit a bug in itself, not in your program. Please report it with this text.",
        false => "has crashed. The cause is native code, a misuse of Unsafe or foreign memory, or a bug in rjvm.",
    };
    let command: Vec<_> = env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    say(format_args!(
        "rjvm {} {verdict}\n\n{message}\n  on thread '{}'{place}\n  running {}\n",
        env!("CARGO_PKG_VERSION"),
        thread::current().name().unwrap_or("unnamed"),
        command.join(" "),
    ));
}

fn java_stack(frames: Option<JavaFrames<'_>>) {
    let Some(frames) = frames else { return };
    say("Java stack:");
    frames
        .take(MAX_JAVA_FRAMES)
        .for_each(|frame| say(format_args!("  at {}", backtrace::show(frame.method, frame.bci))));
    say("");
}
