//! The base snapshot: the booted JDK, which rjvm keeps in the user's cache folder and makes by itself.
//!
//! Invariant: no failure here is an error. Without a usable file the VM boots the slow way.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rjvm_options::Options;

use super::file::{self, Snapshot};
use super::{Kind, build_id, conditions, integrity};

/// How many files the cache keeps. Each build of rjvm, JDK and set of module options has its own.
const MAX_FILE_COUNT: usize = 16;
/// The content of the file for a boot that cannot be stored.
const UNSTORABLE_MARKER: &[u8] = b"rjvm boots without a snapshot under these options\n";

/// Whether no other user can have written the file or folder.
pub fn is_private(metadata: &fs::Metadata) -> bool {
    // SAFETY: geteuid has no preconditions.
    metadata.uid() == unsafe { libc::geteuid() } && metadata.mode() & 0o022 == 0
}

pub(super) fn find_or_build(cache: &Path, options: &mut Options) -> Kind {
    // The modules of a module path are no part of the JDK, and may change between runs.
    if conditions::check_supported(options).is_err() || options.property("jdk.module.path").is_some() {
        return Kind::Cold;
    }
    let mut hasher = DefaultHasher::new();
    (build_id::get(), conditions::of_boot(options, false)).hash(&mut hasher);
    let path = cache.join(format!("snapshots/{:016x}.aot", hasher.finish()));
    let read = || {
        let file = File::open(&path).ok().filter(|file| file.metadata().is_ok_and(|it| is_private(&it)))?;
        Some(Snapshot::read(file).and_then(|snapshot| snapshot.check_regions_once(Some(cache)).map(|()| snapshot)))
    };
    let mut found = read();
    // A valid file that other properties rule out serves other runs, so it is kept.
    let is_unstorable = || fs::read(&path).is_ok_and(|content| content == UNSTORABLE_MARKER);
    if found.as_ref().is_none_or(|found| found.is_err() && !is_unstorable()) {
        if let Some(Err(why)) = &found {
            tracing::info!(target: "aot", "The base snapshot {} is rebuilt: {why}", path.display());
        }
        match build(&path, options) {
            Ok(Some(builder)) => return builder,
            Ok(None) => found = read(),
            Err(error) => tracing::info!(target: "aot", "No base snapshot can be made: {error}"),
        }
    }
    match found.map(|snapshot| snapshot?.fitting(options, false)) {
        Some(Ok(snapshot)) => {
            tracing::info!(target: "aot", "Starting from the base snapshot {}", path.display());
            Kind::Resume(snapshot.into())
        }
        Some(Err(why)) => {
            tracing::info!(target: "aot", "The base snapshot {} is not used: {why}", path.display());
            Kind::Cold
        }
        None => Kind::Cold,
    }
}

/// Forks a builder and waits for it. In the builder, it gives what that process is to do.
fn build(path: &Path, options: &mut Options) -> io::Result<Option<Kind>> {
    let directory = path.parent().expect("the file is in the cache directory");
    integrity::prepare_directory(directory, MAX_FILE_COUNT)?;
    // Finds out at once whether the directory can be written.
    tempfile::tempfile_in(directory)?;
    let (mut reader, writer) = io::pipe()?;
    // SAFETY: the process has one thread, so the child can go on running Rust.
    let child = unsafe { libc::fork() };
    if child == 0 {
        for stream in [libc::STDOUT_FILENO, libc::STDERR_FILENO] {
            // SAFETY: both descriptors are open, and nothing owns the standard ones.
            unsafe { libc::dup2(writer.as_raw_fd(), stream) };
        }
        *options = options.for_base_snapshot(conditions::shapes_boot);
        return Ok(Some(Kind::BuildBase(path.into())));
    }
    if child < 0 {
        return Err(io::Error::last_os_error());
    }
    drop(writer);
    let mut output = Vec::new();
    let read = reader.read_to_end(&mut output);
    // SAFETY: the child is this process's own, and its status is not asked for.
    unsafe { libc::waitpid(child, std::ptr::null_mut(), 0) };
    if read? > 0 {
        // The boot warns or fails with these options, and must do so in each run.
        tracing::info!(target: "aot", "The boot cannot be stored: {}", String::from_utf8_lossy(&output).trim_end());
        file::replace(path, |file| file.write_all(UNSTORABLE_MARKER))?;
    }
    Ok(None)
}
