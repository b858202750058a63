//! Output of the VM's own, and ending the process.

use std::fmt::Display;

/// Writes a line to standard error. Unlike `eprintln!`, it does not panic if that is full or a broken pipe.
#[macro_export]
macro_rules! diagnostic {
    ($($format:tt)*) => {{
        let line = format!($($format)*) + "\n";
        _ = std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes());
    }};
}

/// Writes a line to standard output, where HotSpot prints the same. A failure to write is disregarded.
pub fn announce(line: impl Display) {
    _ = std::io::Write::write_all(&mut std::io::stdout(), format!("{line}\n").as_bytes());
}

/// An error as `strerror` words it, without the number that Rust adds.
pub fn os_message(error: &std::io::Error) -> String {
    let text = error.to_string();
    text.split_once(" (os error ").map_or(text.as_str(), |(message, _)| message).into()
}

/// Ends the process over a condition that is no bug of the VM, and that no Java code can be told about.
pub fn fatal(message: impl Display) -> ! {
    diagnostic!("Error: {message}");
    exit_without_handlers(1)
}

/// Ends the process without running C's exit handlers, which could call a VM that is in an inconsistent state.
pub fn exit_without_handlers(status: i32) -> ! {
    // SAFETY: the call has no preconditions.
    unsafe { libc::_exit(status) }
}
