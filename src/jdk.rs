//! Finds the JDK whose class library rjvm runs.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

const VERSION: &str = "25";
const SYSTEM_FOLDERS: [&str; 2] = ["/usr/lib/jvm", "/usr/lib64/jvm"];

/// rjvm's folder in the user's cache.
pub fn cache_folder() -> Option<PathBuf> {
    get_xdg_directory("XDG_CACHE_HOME", ".cache")
}

/// Returns rjvm's directory for the files that a running VM needs.
pub fn get_data_directory() -> Option<PathBuf> {
    get_xdg_directory("XDG_DATA_HOME", ".local/share")
}

/// Returns rjvm's directory below the XDG base directory in `variable`, whose default is `default` below `HOME`.
fn get_xdg_directory(variable: &str, default: &str) -> Option<PathBuf> {
    let get_path = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(get_path(variable).or_else(|| Some(get_path("HOME")?.join(default)))?.join("rjvm"))
}

/// Returns the `java.runtime.version` of the JDK at `home`, or its `java.version` if the `release` file has only that.
pub fn read_runtime_version(home: &Path) -> String {
    let release = fs::read_to_string(home.join("release")).unwrap_or_default();
    let mut versions = ["JAVA_RUNTIME_VERSION", "JAVA_VERSION"].into_iter().filter_map(|key| find_value(&release, key));
    versions.next().unwrap_or(VERSION).into()
}

/// Returns the value of `key` in the text of a `release` file.
fn find_value<'a>(release: &'a str, key: &str) -> Option<&'a str> {
    release.lines().find_map(|line| Some(line.strip_prefix(key)?.strip_prefix('=')?.trim_matches('"')))
}

/// The first JDK of the right version. The error lists what was found instead.
pub fn find() -> Result<PathBuf, String> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    if let Some(home) = invoked_home().and_then(|home| inspect(&home).ok()) {
        return Ok(home);
    }
    // This variable is rjvm's own, so passing over it would hide a mistake.
    if let Some(home) = variable("RJVM_JDK") {
        return inspect(&home).map_err(|found| {
            format!("RJVM_JDK is {}, which {found}. Set it to the folder of a JDK {VERSION}.", home.display())
        });
    }
    let installed = SYSTEM_FOLDERS.into_iter().flat_map(|folder| {
        let mut homes: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|home| home.path()).collect();
        homes.sort();
        homes
    });
    // `scripts/setup` installs a JDK in the data directory. That of rjvm 0.1.0 used the cache directory.
    let private = [get_data_directory(), cache_folder()].into_iter().flatten().map(|root| root.join("jdk/lib/jvm"));
    first_usable(variable("JAVA_HOME").into_iter().chain(installed).chain(private))
}

fn first_usable(candidates: impl Iterator<Item = PathBuf>) -> Result<PathBuf, String> {
    let mut rejected = String::new();
    for home in candidates {
        match inspect(&home) {
            Ok(home) => return Ok(home),
            Err(found) if home.is_dir() => rejected += &format!("\n  {} {found}", home.display()),
            Err(_) => {}
        }
    }
    Err(format!(
        "rjvm needs a JDK {VERSION}, and found none.{rejected}\n\
         Install one with your package manager (such as openjdk-{VERSION}-jdk-headless), or unpack one from \
         https://adoptium.net and set RJVM_JDK to its folder."
    ))
}

/// The folder whose `bin/java` was executed, if rjvm was started that way: a forked VM stays on its parent's JDK.
fn invoked_home() -> Option<PathBuf> {
    // SAFETY: the kernel's AT_EXECFN entry, if present, is a C string that lasts as long as the process.
    let executed = unsafe { CStr::from_ptr((libc::getauxval(libc::AT_EXECFN) as *const libc::c_char).as_ref()?) };
    Some(Path::new(OsStr::from_bytes(executed.to_bytes().strip_suffix(b"/bin/java")?)).into())
}

/// The real folder of the JDK at `home`, or the end of a sentence that says what is there instead.
fn inspect(home: &Path) -> Result<PathBuf, String> {
    let release = fs::read_to_string(home.join("release")).map_err(|_| "is not a JDK (it has no `release` file)")?;
    let version = find_value(&release, "JAVA_VERSION").unwrap_or("unknown");
    if version.split(['.', '-', '+']).next() != Some(VERSION) {
        return Err(format!("is version {version}"));
    }
    if let Some(file) = ["lib/modules", "lib/libjava.so"].into_iter().find(|file| !home.join(file).is_file()) {
        return Err(format!("lacks {file}"));
    }
    // Going by `lib` sees through a `java.home` of links.
    let mut real = home.join("lib").canonicalize().map_err(|error| format!("cannot be read: {error}"))?;
    real.pop();
    Ok(real)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_versions_are_passed_over_and_reported() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let [old, future, right] = ["17.0.2", "250", "25.0.1"].map(|version| {
            let home = root.join(version);
            fs::create_dir_all(home.join("lib")).unwrap();
            for file in ["release", "lib/modules", "lib/libjava.so"] {
                fs::write(home.join(file), format!("JAVA_VERSION=\"{version}\"\n")).unwrap();
            }
            home
        });
        assert_eq!(first_usable([old.clone(), future, right.clone()].into_iter()), Ok(right));
        let error = first_usable([old.clone(), root.join("absent")].into_iter()).unwrap_err();
        assert!(error.contains(&format!("\n  {} is version 17.0.2\nInstall one", old.display())), "{error}");
    }
}
