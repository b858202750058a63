//! Resets the process state that rjvm inherits from its parent and from preloaded libraries.

use rjvm_runtime::model::thread::{floating_point, signals};

/// Replaces the start-up code of Rust's standard library. That code would install a `SIGSEGV` handler for the VM to
/// chain, ignore `SIGPIPE`, and add two memory mappings to each thread.
pub fn initialize() {
    floating_point::reset_modes();
    open_closed_standard_streams();
    crate::crash::report_crashes();
    signals::unblock_vm_signals();
}

/// Keeps a file that the VM opens from getting the descriptor of a standard stream.
fn open_closed_standard_streams() {
    for descriptor in [libc::STDIN_FILENO, libc::STDOUT_FILENO, libc::STDERR_FILENO] {
        // SAFETY: `fcntl` only queries, and `open` takes the lowest free descriptor, which is the closed one.
        unsafe {
            if libc::fcntl(descriptor, libc::F_GETFD) < 0 {
                libc::open(c"/dev/null".as_ptr(), libc::O_RDWR);
            }
        }
    }
}

/// Raises the soft `RLIMIT_NOFILE` to the hard limit. If that fails, the soft limit still applies.
pub fn raise_open_file_limit() {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: both calls access only `limit`.
    unsafe {
        if libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) == 0 && limit.rlim_cur < limit.rlim_max {
            libc::setrlimit(libc::RLIMIT_NOFILE, &libc::rlimit { rlim_cur: limit.rlim_max, ..limit });
        }
    }
}
