//! The socket through which the JDK's attach API loads an agent into this process, and `jstack` and `jcmd` are served.
//!
//! A tool makes the file `.attach_pidN` and sends `SIGQUIT`. Invariant: only this process's user and root are served.

use std::fs::{self, Permissions};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rjvm_runtime::execution::threads;
use rjvm_runtime::{Thread, diagnostic};

use crate::agents;
use crate::management::commands;

/// The directory in which tools look, whatever `TMPDIR` says.
const SOCKET_DIRECTORY: &str = "/tmp";
const THREAD_NAME: &str = "Attach Listener";
const MAX_REQUEST_SIZE: u64 = 64 << 10;
const TIMEOUT: Duration = Duration::from_secs(10);
/// The statuses of a response.
const OK: i32 = 0;
const FAILED: i32 = 1;
const WRONG_VERSION: i32 = 101;

static IS_LISTENING: AtomicBool = AtomicBool::new(false);

fn get_socket_path() -> PathBuf {
    Path::new(SOCKET_DIRECTORY).join(format!(".java_pid{}", std::process::id()))
}

fn is_trusted(user: libc::uid_t) -> bool {
    // SAFETY: geteuid has no preconditions.
    user == 0 || user == unsafe { libc::geteuid() }
}

/// Whether a `SIGQUIT` comes from a tool that requests to attach. If so, it gets a socket, unless that is turned off.
pub(crate) fn handle_attach_request() -> bool {
    let request =
        |directory| fs::symlink_metadata(Path::new(directory).join(format!(".attach_pid{}", std::process::id())));
    let is_requested = [".", SOCKET_DIRECTORY]
        .into_iter()
        .any(|directory| request(directory).is_ok_and(|file| is_trusted(file.uid())));
    // A tool that is kept waiting signals again. A cleaner of the directory may have removed an earlier socket.
    let has_socket = IS_LISTENING.load(Ordering::Relaxed) && get_socket_path().exists();
    if is_requested && !has_socket && !rjvm_options::get().disable_attach_mechanism {
        start_listener()
            .unwrap_or_else(|error| diagnostic!("Warning: could not create {}: {error}", get_socket_path().display()));
    }
    is_requested
}

/// Removes the socket, as the process ends.
pub(crate) fn remove_socket() {
    if IS_LISTENING.load(Ordering::Relaxed) {
        _ = fs::remove_file(get_socket_path());
    }
}

fn start_listener() -> io::Result<()> {
    // The name is predictable, so the socket is made under another, and replaces whatever has that name.
    let temporary = tempfile::Builder::new().make_in(SOCKET_DIRECTORY, |path| UnixListener::bind(path))?;
    fs::set_permissions(temporary.path(), Permissions::from_mode(0o600))?;
    let listener = temporary.persist(get_socket_path())?;
    IS_LISTENING.store(true, Ordering::Relaxed);
    // A tool that disconnects gets no response.
    let serve_all = move || {
        listener.incoming().map_while(Result::ok).for_each(|tool| _ = serve(tool));
        // Without the socket, the next tool asks for a new one.
        remove_socket();
    };
    std::thread::Builder::new().name(THREAD_NAME.to_owned()).spawn(serve_all).map(drop)
}

fn get_peer_user(tool: &UnixStream) -> io::Result<libc::uid_t> {
    let (mut peer, mut size) = (libc::ucred { pid: 0, uid: 0, gid: 0 }, size_of::<libc::ucred>() as libc::socklen_t);
    // SAFETY: the call writes at most `size` bytes to `peer`.
    let status = unsafe {
        libc::getsockopt(tool.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut size)
    };
    if status == 0 { Ok(peer.uid) } else { Err(io::Error::last_os_error()) }
}

/// A request is a version, a command and three arguments, each ended by a NUL. A response is a status line and a text.
fn serve(mut tool: UnixStream) -> io::Result<()> {
    if !is_trusted(get_peer_user(&tool)?) {
        return Ok(());
    }
    tool.set_read_timeout(Some(TIMEOUT))?;
    tool.set_write_timeout(Some(TIMEOUT))?;
    let words = BufReader::new((&tool).take(MAX_REQUEST_SIZE)).split(0).take(5);
    let words = words.map(|word| Ok(String::from_utf8_lossy(&word?).into())).collect::<io::Result<Vec<String>>>()?;
    let (status, text) = match &words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["1", "load", "instrument", _, option] => threads::attached(|t| load_agent(t, option)),
        ["1", "load", ..] => (FAILED, "rjvm does not support JVMTI agents".into()),
        ["1", "threaddump", ..] => run_command("Thread.print"),
        ["1", "jcmd", line, ..] => run_command(line),
        ["1", command, ..] => (FAILED, format!("rjvm does not support the operation {command}")),
        _ => (WRONG_VERSION, String::new()),
    };
    write!(tool, "{status}\n{text}")
}

fn run_command(line: &str) -> (i32, String) {
    threads::attached(|t| commands::run(t, line)).map_or_else(|message| (FAILED, message), |text| (OK, text))
}

fn load_agent(t: &mut Thread, option: &str) -> (i32, String) {
    /// What the attach API takes for a jar that names no agent, and for an agent that threw.
    const BAD_JAR: i32 = 100;
    const NOT_STARTED: i32 = 102;
    if !rjvm_options::get().enable_dynamic_agent_loading {
        let advice = "Dynamic agent loading is not enabled. Use -XX:+EnableDynamicAgentLoading to launch target VM.";
        return (FAILED, advice.into());
    }
    let started = threads::attach_java_thread(t, None, Some(THREAD_NAME), true).and_then(|_| agents::attach(t, option));
    let code = started.map_or(NOT_STARTED, |has_agent| if has_agent { 0 } else { BAD_JAR });
    // Ending the thread reports an exception.
    threads::exit_java_thread(t);
    (OK, format!("return code: {code}\n"))
}
