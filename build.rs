//! Builds the Java API, and links the executable so that the JDK's native libraries take it for `libjvm.so`.

#[expect(dead_code, reason = "the build only finds the JDK")]
#[path = "src/jdk.rs"]
mod jdk;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const API_SOURCES: &str = "runtime/java/rjvm";

fn main() {
    // These are passed from here because `cargo install --git` ignores a project's cargo configuration.
    println!("cargo::rustc-link-arg-bins=-Wl,-soname,libjvm.so");
    // A snapshot is only used by the build that made it.
    println!("cargo::rustc-link-arg=-Wl,--build-id=sha1");
    for prefix in ["JVM_", "JNI_", "jio_"] {
        println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol={prefix}*");
    }
    println!("cargo::rerun-if-changed={API_SOURCES}");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    if let Err(error) = jdk::find().map_err(io::Error::other).and_then(|jdk| build_api(&jdk, &out)) {
        error.to_string().lines().for_each(|line| println!("cargo::error={line}"));
    }
}

/// The files below `folder`, relative to it.
fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().collect::<Result<Vec<_>, _>>()?;
    let files = entries.iter().filter(|entry| entry.file_type().is_file());
    Ok(files.filter_map(|file| Some(file.path().strip_prefix(folder).ok()?.into())).collect())
}

fn run(command: &mut Command) -> io::Result<()> {
    if command.status()?.success() { Ok(()) } else { Err(io::Error::other(format!("{command:?} failed"))) }
}

/// Writes the jar, and a Rust expression that lists its classes and those that only the VM uses.
fn build_api(jdk: &Path, out: &Path) -> io::Result<()> {
    let (classes, manifest) = (out.join("classes"), out.join("manifest"));
    if classes.exists() {
        fs::remove_dir_all(&classes)?;
    }
    let checks = ["--release", "17", "-Xlint:all", "-Xdoclint:all/protected", "-Werror", "-d"];
    run(Command::new(jdk.join("bin/javac"))
        .args(checks)
        .arg(&classes)
        .args(files_in(API_SOURCES.as_ref())?)
        .current_dir(API_SOURCES))?;
    fs::write(&manifest, "Automatic-Module-Name: rjvm\n")?;
    let mut jar = Command::new(jdk.join("bin/jar"));
    jar.args(["--create", "--date=2000-01-01T00:00:00Z", "--file"]).arg(out.join("rjvm-api.jar"));
    let all = files_in(&classes)?;
    let api = all.iter().filter(|file| !file.starts_with("rjvm/boot"));
    run(jar.arg("--manifest").arg(manifest).args(api).current_dir(&classes))?;
    let row = |file: &PathBuf| format!("({:?}, include_bytes!({:?})),", file.with_extension(""), classes.join(file));
    let rows: String = all.iter().map(row).collect();
    fs::write(out.join("api_classes.rs"), format!("&[{rows}]"))
}
