//! Checks the content of large files without reading them at each start.
//!
//! Invariant: a file is read unless the cache has a stamp for its identity and the expected checksum. Every write to a
//! file changes its identity, because no program can set a change time.

use std::fs::{self, DirBuilder, File, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

const MAX_STAMP_COUNT: usize = 64;
/// A stamp expires after this many seconds, so that an error of the medium, which changes no time, is found too.
const STAMP_LIFETIME: u64 = 24 * 60 * 60;
/// A file that changed this many seconds ago gets no stamp: on a coarse clock, another write could get the same time.
const MAX_TIMESTAMP_GRANULARITY: u64 = 1;

/// A hash of what every write to the file, and every replacement of it, changes.
pub(super) fn get_identity(file: &Metadata) -> u64 {
    let mut hasher = DefaultHasher::new();
    (file.ino(), file.len(), file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()).hash(&mut hasher);
    hasher.finish()
}

/// Calls `is_valid`, which compares the content of `file` with `expected`, unless an earlier start has done so.
pub(super) fn check_once(
    cache: Option<&Path>,
    file: &Metadata,
    expected: impl Hash,
    is_valid: impl FnOnce() -> bool,
) -> bool {
    let Some(directory) = cache.map(|cache| cache.join("verified")) else { return is_valid() };
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    let mut hasher = DefaultHasher::new();
    (get_identity(file), expected, now / STAMP_LIFETIME).hash(&mut hasher);
    let stamp = directory.join(format!("{:016x}", hasher.finish()));
    if stamp.exists() {
        return true;
    }
    let is_valid = is_valid();
    if is_valid && now.abs_diff(file.ctime() as u64) > MAX_TIMESTAMP_GRANULARITY {
        // Without a stamp the next start reads the file again.
        _ = prepare_directory(&directory, MAX_STAMP_COUNT).and_then(|()| File::create(stamp));
    }
    is_valid
}

/// Creates a directory of the cache, and removes its least recently used files so that one more makes `max_file_count`.
pub(super) fn prepare_directory(directory: &Path, max_file_count: usize) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
    let get_last_use =
        |entry: fs::DirEntry| Some((entry.metadata().map(|it| it.atime().max(it.mtime())).ok()?, entry.path()));
    let mut files: Vec<_> = fs::read_dir(directory)?.flatten().filter_map(get_last_use).collect();
    files.sort();
    // Another process may be removing the same ones. One that has a file mapped keeps its content.
    files.iter().rev().skip(max_file_count - 1).for_each(|(_, file)| _ = fs::remove_file(file));
    Ok(())
}

/// The JDK's `lib/modules` when an application snapshot was built. Stored metadata points into that file.
#[derive(Serialize, Deserialize)]
pub(super) struct ModuleImage {
    identity: u64,
    checksum: u32,
}

fn compute_checksum(file: &File) -> io::Result<u32> {
    // SAFETY: an installed JDK's image does not change while programs start on it.
    unsafe { memmap2::Mmap::map(file) }.map(|bytes| crc32fast::hash(&bytes))
}

impl ModuleImage {
    pub fn read(jdk_home: &Path) -> io::Result<ModuleImage> {
        let file = File::open(jdk_home.join("lib/modules"))?;
        Ok(ModuleImage { identity: get_identity(&file.metadata()?), checksum: compute_checksum(&file)? })
    }

    /// Fails if the image in `jdk_home` has other content. It may be another installation's copy.
    pub fn check(&self, jdk_home: &Path, cache: Option<&Path>) -> Result<(), String> {
        let path = jdk_home.join("lib/modules");
        let is_valid = || File::open(&path).and_then(|it| compute_checksum(&it)).is_ok_and(|it| it == self.checksum);
        let is_equal = |file| get_identity(&file) == self.identity || check_once(cache, &file, self.checksum, is_valid);
        if fs::metadata(&path).is_ok_and(is_equal) {
            return Ok(());
        }
        Err(format!("the JDK is not the same as when it was made: {} has another checksum", path.display()))
    }
}
