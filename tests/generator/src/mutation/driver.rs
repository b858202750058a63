//! Builds mutation programs in batches, and runs many of them in each VM.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io, thread};

use super::{class_name, source};
use crate::compare::{compile, output, write_sources};

/// What every program is built with.
const LIBRARY: &[(&str, &str)] = &[
    ("Batch.java", include_str!("Batch.java")),
    ("Rounds.java", include_str!("Rounds.java")),
    ("Routes.java", include_str!("Routes.java")),
    ("Stamp.java", include_str!("Stamp.java")),
];

const EXPORTS: &str = "--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED";

/// HotSpot skips those that it lacks. The threshold is below `Rounds.HOT`.
const FLAGS: &[&str] = &[
    "-XX:+IgnoreUnrecognizedVMOptions",
    "-XX:+FoldConstantFields",
    "-XX:CompileThreshold=100",
    "-Xmn2m",
    "--enable-native-access=ALL-UNNAMED",
    "--sun-misc-unsafe-memory-access=allow",
    EXPORTS,
];

/// A program's seed chooses one. Verification sends stores to the runtime that compiled code would make itself.
const MODES: &[&[&str]] =
    &[&["-Xbatch"], &[], &["-Xbatch", "-XX:-VerifyConstantFields"], &["-XX:-VerifyConstantFields"]];

/// A program that read a wrong value, threw, hung or crashed its VM.
#[derive(Debug)]
pub struct Failure {
    pub seed: u64,
    pub reason: String,
}

impl Failure {
    /// Writes the program and the reason into `folder`, and gives the program's path.
    pub fn save(&self, folder: &Path) -> io::Result<PathBuf> {
        fs::create_dir_all(folder)?;
        let file = folder.join(format!("{}.java", class_name(self.seed)));
        fs::write(file.with_extension("txt"), format!("seed {}: {}\n", self.seed, self.reason))?;
        fs::write(&file, source(self.seed)).map(|()| file)
    }
}

/// Compiled programs.
pub struct Batch {
    folder: PathBuf,
    seeds: Range<u64>,
}

impl Batch {
    /// Builds the seeds' programs in `folder`, with the javac of `jdk` and with `cc`.
    pub fn build(jdk: &Path, folder: &Path, seeds: Range<u64>) -> io::Result<Batch> {
        let library = LIBRARY.iter().map(|&(name, text)| (name.into(), text.into()));
        let programs = seeds.clone().map(|seed| (format!("{}.java", class_name(seed)), source(seed)));
        compile(&jdk.join("bin/javac"), &[EXPORTS], folder, library.chain(programs))?;
        let native = write_sources(folder, [("routes.c".into(), include_str!("routes.c").into())])?;
        let mut cc = Command::new("cc");
        cc.args(["include", "include/linux"].map(|headers| format!("-I{}", jdk.join(headers).display())));
        output(cc.args(["-shared", "-fPIC", "-pthread", "-o"]).arg(folder.join("libroutes.so")).args(native))?;
        Ok(Batch { folder: folder.into(), seeds })
    }

    /// Splits the batch into batches of at most `size` consecutive seeds.
    pub fn split(&self, size: usize) -> Vec<Batch> {
        let get_seeds = |start| start..self.seeds.end.min(start + size as u64);
        self.seeds
            .clone()
            .step_by(size)
            .map(|start| Batch { folder: self.folder.clone(), seeds: get_seeds(start) })
            .collect()
    }

    /// Runs every program. `jvm` makes a command for the JVM, and `options` come after the programs' own.
    pub fn run(&self, jvm: &(impl Fn() -> Command + Sync), options: &[&str]) -> io::Result<Vec<Failure>> {
        let run_mode = |mode| {
            let mut seeds: Vec<_> = self.seeds.clone().filter(|&seed| seed as usize % MODES.len() == mode).collect();
            let mut failures = Vec::new();
            while !seeds.is_empty() {
                let started =
                    self.run_together(jvm().args(FLAGS).args(MODES[mode]).args(options), &seeds, &mut failures)?;
                seeds.drain(..started);
            }
            io::Result::Ok(failures)
        };
        let modes: io::Result<Vec<_>> = thread::scope(|scope| {
            let runs: Vec<_> = (0..MODES.len()).map(|mode| scope.spawn(move || run_mode(mode))).collect();
            runs.into_iter().map(|run| run.join().expect("a run does not panic")).collect()
        });
        let mut failures: Vec<_> = modes?.into_iter().flatten().collect();
        failures.sort_by_key(|failure| failure.seed);
        Ok(failures)
    }

    /// Runs programs in one VM until it ends, and tells how many it started.
    fn run_together(&self, jvm: &mut Command, seeds: &[u64], failures: &mut Vec<Failure>) -> io::Result<usize> {
        jvm.arg("-cp").arg(&self.folder).arg("Batch").arg(&self.folder).args(seeds.iter().copied().map(class_name));
        let outcome = jvm.output().map_err(|error| io::Error::other(format!("cannot run the JVM: {error}")))?;
        let (stdout, stderr) = (String::from_utf8_lossy(&outcome.stdout), String::from_utf8_lossy(&outcome.stderr));
        let verdicts: Vec<_> = stdout.lines().filter_map(|line| line.strip_prefix("verdict: ")).collect();
        let failed = seeds.iter().zip(&verdicts).filter(|&(_, &verdict)| verdict != "right");
        failures.extend(failed.map(|(&seed, &verdict)| Failure { seed, reason: verdict.into() }));
        if outcome.status.success() && verdicts.len() == seeds.len() {
            return Ok(seeds.len());
        }
        let errors: Vec<_> = stderr.lines().filter(|line| !line.starts_with("WARNING: ")).take(60).collect();
        let reason = format!("the VM ended with {}\n{}", outcome.status, errors.join("\n"));
        if !stdout.lines().any(|line| line == "ready") {
            return Err(io::Error::other(reason));
        }
        let running = verdicts.len().min(seeds.len() - 1);
        failures.push(Failure { seed: seeds[running], reason });
        Ok(running + 1)
    }
}
