//! Wildcards in a class path.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::Path;

use os_str_bytes::OsStrBytesExt;

/// Replaces each `*` or `directory/*` with that directory's jars, sorted by name.
pub(super) fn expand(class_path: impl AsRef<OsStr>) -> OsString {
    let entries =
        class_path.as_ref().split(':').flat_map(|entry| list_jars(entry).unwrap_or_else(|| vec![entry.into()]));
    entries.collect::<Vec<_>>().join(OsStr::new(":"))
}

/// Returns `None` if `entry` is no wildcard, or matches nothing.
fn list_jars(entry: &OsStr) -> Option<Vec<OsString>> {
    let directory = entry.strip_suffix('*').filter(|directory| directory.is_empty() || directory.ends_with('/'))?;
    if Path::new(entry).exists() {
        return None;
    }
    let mut jars: Vec<OsString> = fs::read_dir(Path::new(".").join(directory))
        .ok()?
        .filter_map(|file| Some(file.ok()?.file_name()))
        .filter(|name| (name.ends_with(".jar") || name.ends_with(".JAR")) && !name.contains(':'))
        .map(|name| Path::new(directory).join(name).into())
        .collect();
    jars.sort();
    (!jars.is_empty()).then_some(jars)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_last_component_is_a_wildcard() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["b.jar", "a.JAR", "c.zip"] {
            fs::write(folder.path().join(name), "").unwrap();
        }
        let lib = folder.path().display();
        assert_eq!(expand(format!("x::{lib}/*:{lib}/b*")), *format!("x::{lib}/a.JAR:{lib}/b.jar:{lib}/b*"));
        assert_eq!(expand(format!("{lib}/none/*")), *format!("{lib}/none/*"));
    }
}
