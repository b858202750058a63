//! The value of `java.home`: a directory of symbolic links, shaped like the JDK, whose `bin/java` is rjvm. Tools that
//! fork `${java.home}/bin/java` thus stay on rjvm.
//!
//! Invariant: a home gets its name only when it is complete. The JDK reads files through it for as long as the VM runs,
//! so it is never in the cache directory, which may be deleted at any time.

use std::fs::{DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// Returns the home for `jdk` and this executable, which is in the user's data directory if that is writable.
pub fn find_or_create(jdk: &Path) -> io::Result<PathBuf> {
    let executable = env::current_exe()?;
    let data_directory = crate::jdk::get_data_directory().filter(|directory| is_decodable(directory));
    if let Some(Ok(home)) = data_directory.map(|directory| find_or_create_in(&directory, jdk, &executable)) {
        return Ok(home);
    }
    // Containers and service accounts often have no writable `HOME`.
    // SAFETY: geteuid has no preconditions.
    let directory = PathBuf::from(format!("/tmp/rjvm-{}", unsafe { libc::geteuid() }));
    // The owner of a link in /tmp could redirect it later.
    if DirBuilder::new().mode(0o700).create(&directory).is_err() && directory.is_symlink() {
        return Err(io::Error::other(format!("{} is a symbolic link", directory.display())));
    }
    let home = find_or_create_in(&directory, jdk, &executable)?;
    // systemd-tmpfiles skips a locked directory when it removes old files. The lock lasts until the process ends.
    let lock = File::open(&home)?;
    _ = lock.try_lock_shared();
    std::mem::forget(lock);
    Ok(home)
}

/// Whether the JDK certainly decodes `path` without loss. In the C locale, it cannot open a file below `/home/josé`.
fn is_decodable(path: &Path) -> bool {
    path.to_str().is_some_and(|text| text.is_ascii() || rjvm_options::select_locale() == "UTF-8")
}

fn find_or_create_in(directory: &Path, jdk: &Path, executable: &Path) -> io::Result<PathBuf> {
    let home = crate::cache::entry(directory, "homes", (jdk, executable))?;
    let is_complete = || fs::read_link(home.join("bin/java")).is_ok_and(|target| target == executable);
    if !is_complete() {
        let draft = tempfile::tempdir_in(home.parent().expect("an entry lies in a folder"))?;
        link_entries(jdk, draft.path(), "bin")?;
        fs::create_dir(draft.path().join("bin"))?;
        link_entries(&jdk.join("bin"), &draft.path().join("bin"), "java")?;
        symlink(executable, draft.path().join("bin/java"))?;
        // The rename fails if another start got there first, and then that home serves.
        fs::rename(&draft, &home).or_else(|error| if is_complete() { Ok(()) } else { Err(error) })?;
    }
    Ok(home)
}

fn link_entries(from: &Path, to: &Path, except: &str) -> io::Result<()> {
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        if entry.file_name() != except {
            symlink(entry.path(), to.join(entry.file_name()))?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn jdk_in(root: &Path) -> PathBuf {
        let jdk = root.join("jdk");
        fs::create_dir_all(jdk.join("bin")).unwrap();
        for file in ["release", "bin/java", "bin/javac"] {
            fs::write(jdk.join(file), file).unwrap();
        }
        jdk
    }

    #[test]
    fn concurrent_starts_share_one_complete_home() {
        let root = tempfile::tempdir().unwrap();
        let (jdk, directory) = (jdk_in(root.path()), root.path().join("data"));
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| {
                    let home = find_or_create_in(&directory, &jdk, Path::new("/opt/rjvm")).unwrap();
                    assert_eq!(fs::read_link(home.join("bin/java")).unwrap(), Path::new("/opt/rjvm"));
                    assert_eq!(fs::read_to_string(home.join("bin/javac")).unwrap(), "bin/javac");
                    assert_eq!(fs::read_to_string(home.join("release")).unwrap(), "release");
                });
            }
        });
        assert_eq!(fs::read_dir(directory.join("homes")).unwrap().count(), 1);
    }

    #[test]
    fn a_directory_that_others_can_write_is_not_used() {
        let root = tempfile::tempdir().unwrap();
        let (jdk, directory) = (jdk_in(root.path()), root.path().join("data"));
        find_or_create_in(&directory, &jdk, Path::new("/opt/rjvm")).unwrap();
        fs::set_permissions(directory.join("homes"), fs::Permissions::from_mode(0o777)).unwrap();
        assert!(find_or_create_in(&directory, &jdk, Path::new("/opt/rjvm")).is_err());
    }
}
