//! Compares what generated programs print on a JVM with what they print in HotSpot's interpreter.
//!
//! Programs come in batches that share one javac and one VM. A batch's classes and expected output are kept in a folder
//! that is named after its sources, so a second run starts only the JVM under test.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use crate::{class_name, source};

/// Seconds after which the run of a batch counts as hung.
const TIME_LIMIT: &str = "900";
/// What ends the output of each program.
const END: &str = "\n\n";

/// Compiled programs, and what they must print.
pub struct Programs {
    pub folder: PathBuf,
    seeds: Range<u64>,
    expected: String,
}

impl Programs {
    /// Finds the seeds' programs under `cache`, or builds them there and runs them on `jdk`.
    pub fn prepare(jdk: &Path, cache: &Path, seeds: Range<u64>) -> io::Result<Programs> {
        let mut sources = vec![("Programs.java".to_owned(), include_str!("Programs.java").to_owned())];
        sources.extend(seeds.clone().map(|seed| (format!("{}.java", class_name(seed)), source(seed))));
        let mut hasher = DefaultHasher::new();
        sources.hash(&mut hasher);
        let folder = cache.join(format!("{}-{:016x}", seeds.start, hasher.finish()));
        let (kept, unfinished) = (folder.join("expected"), folder.join("unfinished"));
        if !kept.exists() {
            compile(&jdk.join("bin/javac"), &[], &folder, sources)?;
            let mut reference = Command::new(jdk.join("bin/java"));
            reference.args(["-Xint", "-XX:+UseSerialGC"]).args(arguments(&folder, seeds.clone()));
            fs::write(&unfinished, output(&mut reference)?)?;
            fs::rename(unfinished, &kept)?;
        }
        Ok(Programs { expected: fs::read_to_string(kept)?, folder, seeds })
    }

    /// Runs them with a command (a JVM and its options). Gives the seeds that differ, and how they do.
    pub fn compare(&self, jvm: &str, options: &[&str]) -> io::Result<Vec<(u64, String)>> {
        let mut expected = self.seeds.clone().zip(self.expected.split(END)).peekable();
        let mut failures = Vec::new();
        while let Some(&(first, _)) = expected.peek() {
            let mut command = Command::new("timeout");
            command.args([TIME_LIMIT, jvm, "-XX:CompileThreshold=100"]).args(options);
            let run = command.args(arguments(&self.folder, first..self.seeds.end)).output()?;
            let printed = String::from_utf8_lossy(&run.stdout);
            for (actual, (seed, expected)) in printed.split(END).take(printed.matches(END).count()).zip(&mut expected) {
                failures.extend(difference(expected, actual).map(|difference| (seed, difference)));
            }
            let ended = || format!("the VM ended with {}\n{}", run.status, first_lines(&run.stderr));
            match expected.next() {
                Some((seed, _)) if printed.is_empty() && seed == self.seeds.start => {
                    return Err(io::Error::other(ended()));
                }
                Some((seed, _)) => failures.push((seed, ended())),
                None if !run.status.success() => failures.push((self.seeds.end - 1, ended())),
                None => {}
            }
        }
        Ok(failures)
    }
}

fn arguments(folder: &Path, seeds: Range<u64>) -> impl Iterator<Item = String> {
    ["-cp".into(), folder.display().to_string(), "Programs".into()].into_iter().chain(seeds.map(class_name))
}

fn difference(expected: &str, actual: &str) -> Option<String> {
    match expected.lines().zip(actual.lines()).find(|(expected, actual)| expected != actual) {
        Some((expected, actual)) => Some(format!("expected `{expected}`, found `{actual}`")),
        None => (expected != actual).then(|| "the outputs differ in length".into()),
    }
}

fn first_lines(errors: &[u8]) -> String {
    String::from_utf8_lossy(errors).lines().take(20).collect::<Vec<_>>().join("\n")
}

/// Writes files, each a name and a text, into `folder`, and gives their paths.
pub(crate) fn write_sources(
    folder: &Path,
    files: impl IntoIterator<Item = (String, String)>,
) -> io::Result<Vec<PathBuf>> {
    fs::create_dir_all(folder)?;
    files.into_iter().map(|(name, text)| fs::write(folder.join(&name), text).map(|()| folder.join(name))).collect()
}

/// Writes Java sources into `folder`, and compiles them there with one javac.
pub(crate) fn compile(
    javac: &Path,
    options: &[&str],
    folder: &Path,
    sources: impl IntoIterator<Item = (String, String)>,
) -> io::Result<()> {
    let mut command = Command::new(javac);
    command
        .args([
            "-J-XX:TieredStopAtLevel=1",
            "-J-XX:+UseSerialGC",
            "-nowarn",
            "-Xlint:-removal",
            "-XDignore.symbol.file",
        ])
        .args(options);
    output(command.arg("-d").arg(folder).args(write_sources(folder, sources)?)).map(drop)
}

pub(crate) fn output(command: &mut Command) -> io::Result<String> {
    let output = command.output().map_err(|error| io::Error::other(format!("cannot run {command:?}: {error}")))?;
    if !output.status.success() {
        let errors = first_lines(&output.stderr);
        return Err(io::Error::other(format!("{command:?} ended with {}\n{errors}", output.status)));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
