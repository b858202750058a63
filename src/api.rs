//! The Java API, which the build compiles from `runtime/java` and embeds.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

const JAR: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/rjvm-api.jar"));

/// The internal name and the bytes of each class.
pub const CLASSES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/api_classes.rs"));

/// Writes the jar under `cache`, in a folder that is named after its content.
pub fn extract_jar(cache: &Path) -> io::Result<PathBuf> {
    let folder = crate::cache::entry(cache, "api", JAR)?;
    std::fs::create_dir_all(&folder)?;
    let (mut draft, jar) = (tempfile::NamedTempFile::new_in(&folder)?, folder.join("rjvm-api.jar"));
    draft.write_all(JAR)?;
    draft.persist(&jar)?;
    Ok(jar)
}
