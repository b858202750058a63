//! Entries in rjvm's cache and data directories, each named after what it was made from.
//!
//! Invariant: an entry lies only in folders that no other user can change.

use std::fs::{self, DirBuilder};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

/// The path for `key` in the folder `kind` of `cache`. That folder is made, and the entry is not.
pub fn entry(cache: &Path, kind: &str, key: impl Hash) -> io::Result<PathBuf> {
    let folder = cache.join(kind);
    DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    for folder in [cache, &folder] {
        if !rjvm_natives::snapshot::is_private(&fs::metadata(folder)?) {
            return Err(io::Error::other(format!("another user can write to {}", folder.display())));
        }
    }
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    Ok(folder.join(format!("{:016x}", hasher.finish())))
}
