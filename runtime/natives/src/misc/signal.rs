//! `jdk.internal.misc.Signal`. A handler only writes the signal's number to a pipe, from which a thread dispatches it.
//! `SIGQUIT` takes the same way, and prints a thread dump unless a tool has sent it to attach.

use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::AsRawFd;
use std::sync::OnceLock;

use libc::c_int;
use rjvm_runtime::classes::strings;
use rjvm_runtime::execution::threads;
use rjvm_runtime::{Handle, JResult, KnownMethod, Thread};

use crate::builtin::natives;

natives! {
    "jdk/internal/misc/Signal" { "findSignal0" => find, "handle0" => handle, "raise0" => raise }
}

macro_rules! signals {
    ($($name:ident)*) => { [$((stringify!($name), libc::$name)),*] };
}

const SIGNALS: &[(&str, c_int)] = &signals! {
    SIGABRT SIGALRM SIGBUS SIGCHLD SIGCONT SIGFPE SIGHUP SIGILL SIGINT SIGIO SIGIOT SIGKILL SIGPIPE SIGPOLL SIGPROF
    SIGPWR SIGQUIT SIGSEGV SIGSTKFLT SIGSTOP SIGSYS SIGTERM SIGTRAP SIGTSTP SIGTTIN SIGTTOU SIGURG SIGUSR1 SIGUSR2
    SIGVTALRM SIGWINCH SIGXCPU SIGXFSZ
};

/// What Java code passes and gets for the handler that leads back to it, and what it gets for a refusal.
const JAVA_HANDLER: i64 = 2;
const REFUSED: i64 = -1;

static PIPE: OnceLock<io::Result<PipeWriter>> = OnceLock::new();

fn find(t: &mut Thread, name: Handle) -> JResult<i32> {
    let name = strings::to_rust(name.get(t));
    let row = SIGNALS.iter().find(|(known, _)| *known == name || known.strip_prefix("SIG") == Some(&name));
    Ok(row.map_or(-1, |&(_, number)| number))
}

/// The handler that queues `signal` for the dispatcher thread. Until that thread has started, it discards the signal.
pub extern "C" fn forward_signal(signal: c_int) {
    if let Some(Ok(pipe)) = PIPE.get() {
        // SAFETY: `write` may be called in a handler, and the interrupted code gets its `errno` back.
        unsafe {
            let errno = *libc::__errno_location();
            libc::write(pipe.as_raw_fd(), [signal as u8].as_ptr().cast(), 1);
            *libc::__errno_location() = errno;
        }
    }
}

fn start_dispatcher() -> io::Result<PipeWriter> {
    let (reader, writer) = io::pipe()?;
    std::thread::Builder::new().name("Signal Dispatcher".to_owned()).spawn(|| dispatch(reader))?;
    Ok(writer)
}

/// The thread joins the VM only for as long as it takes to pass a signal on.
fn dispatch(mut pipe: PipeReader) {
    let mut signal = [0];
    while pipe.read_exact(&mut signal).is_ok() {
        if c_int::from(signal[0]) == libc::SIGQUIT {
            crate::events::QUIT_SIGNAL.get_subscribers().for_each(|subscriber| subscriber());
            continue;
        }
        threads::attached(|t| {
            if threads::attach_java_thread(t, None, Some("Signal Dispatcher"), true).is_ok() {
                // Ending the thread reports an exception.
                let _pending = t.invoke::<()>(KnownMethod::SignalDispatch, &[&i32::from(signal[0])]);
                threads::exit_java_thread(t);
            }
        });
    }
}

/// Installs `handler`, if there is one, and gives the one from before.
fn swap_handler(signal: c_int, handler: Option<usize>) -> Option<usize> {
    // SAFETY: zeroes are a valid `sigaction`, and a handler is a special value, ours, or one that was installed before.
    unsafe {
        let mut old: libc::sigaction = std::mem::zeroed();
        let new = handler.map(|sa_sigaction| libc::sigaction { sa_sigaction, sa_flags: libc::SA_RESTART, ..old });
        let status = libc::sigaction(signal, new.as_ref().map_or(std::ptr::null(), |new| new), &mut old);
        (status == 0).then_some(old.sa_sigaction)
    }
}

fn handle(_: &mut Thread, signal: i32, handler: i64) -> JResult<i64> {
    let ours = forward_signal as *const () as usize;
    match signal {
        libc::SIGFPE | libc::SIGILL | libc::SIGSEGV | libc::SIGQUIT => return Ok(REFUSED),
        // A process started with `nohup`, say, goes on ignoring the signals that would shut it down.
        libc::SIGHUP | libc::SIGINT | libc::SIGTERM if swap_handler(signal, None) == Some(libc::SIG_IGN) => {
            return Ok(libc::SIG_IGN as i64);
        }
        _ if PIPE.get_or_init(start_dispatcher).is_err() => return Ok(REFUSED),
        _ => {}
    }
    let old = swap_handler(signal, Some(if handler == JAVA_HANDLER { ours } else { handler as usize }));
    Ok(old.map_or(REFUSED, |old| if old == ours { JAVA_HANDLER } else { old as i64 }))
}

fn raise(t: &mut Thread, signal: i32) -> JResult<()> {
    // SAFETY: any signal may be raised.
    t.blocking(|| unsafe { libc::raise(signal) });
    Ok(())
}
