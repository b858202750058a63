//! Runs the processes. The columns take turns, so that a change in the machine's load hits them alike.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rjvm_test_support::{Run, Vm};
use serde::Serialize;

use crate::columns::{Column, WITHOUT_TRAPS};
use crate::results::{Cell, Results, Row};

/// Processes for each figure, unless the suite or the user says otherwise.
pub const FORKS: u32 = 3;

/// How much to measure.
#[derive(Args, Clone, Copy, Serialize)]
pub struct Timing {
    /// Processes for each figure, of which the median counts [default: 15 for startup, otherwise 3]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    #[serde(skip)]
    forks: Option<u32>,
    /// Milliseconds of warm-up in each process
    #[arg(long, default_value_t = 3000)]
    warmup: u32,
    /// Milliseconds of measurement in each process
    #[arg(long, default_value_t = 1000)]
    measure: u32,
    /// Multiplies the size of each benchmark's input: the property `scale`
    #[arg(long, default_value_t = 1)]
    scale: u32,
}

/// What is timed, and what the VMs must agree on.
pub enum Entry {
    /// The median call of this `LongSupplier`, and the checksum that it returns.
    Supplier(String),
    /// The whole process that these arguments start, and its standard output.
    Main(Vec<String>),
}

pub struct Benchmark {
    pub name: String,
    /// What any VM needs to run it.
    pub options: Vec<String>,
    pub entry: Entry,
    /// The right result, if that is not simply the first column's.
    pub expected: Option<String>,
    /// The classes that rjvm's snapshot initializes.
    pub build_time: Vec<String>,
}

/// A table that is yet to be measured.
pub struct Plan {
    pub columns: &'static [Column],
    pub benchmarks: Vec<Benchmark>,
    pub forks: u32,
}

/// Standard output, or an error with all that the process said.
pub fn output(run: Run) -> Result<String> {
    let outcome = run.finish();
    let said = [outcome.stdout.trim_end(), outcome.stderr.trim_end()].join("\n");
    ensure!(outcome.status == Some(0), "{}", if said == "\n" { "it failed, and said nothing" } else { said.trim() });
    Ok(outcome.stdout)
}

impl Plan {
    pub fn measure(&self, rjvm: &Vm, flags: &[String], timing: Timing) -> Result<Results> {
        let forks = timing.forks.unwrap_or(self.forks);
        let progress = ProgressBar::new(u64::from(forks) * (self.benchmarks.len() * self.columns.len()) as u64)
            .with_style(ProgressStyle::with_template("{bar:30} {pos}/{len}, {eta} left: {wide_msg}")?)
            .with_finish(ProgressFinish::AndClear);
        let runner = Runner { rjvm, hotspot: rjvm.hotspot(), flags, timing, progress };
        let rows = self.benchmarks.iter().map(|benchmark| runner.row(benchmark, self.columns, forks));
        Ok(Results::new(timing, self.columns.iter().map(|column| column.title).collect(), rows.collect::<Result<_>>()?))
    }
}

impl Benchmark {
    pub fn new(name: &str, options: Vec<String>, entry: Entry) -> Self {
        Self { name: name.into(), options, entry, expected: None, build_time: Vec::new() }
    }
}

struct Runner<'a> {
    rjvm: &'a Vm,
    hotspot: Vm,
    flags: &'a [String],
    timing: Timing,
    progress: ProgressBar,
}

impl Runner<'_> {
    fn row(&self, benchmark: &Benchmark, columns: &[Column], forks: u32) -> Result<Row> {
        let snapshots = tempfile::tempdir()?;
        let mut expected = benchmark.expected.clone();
        let mut samples = vec![(Vec::new(), true); columns.len()];
        for _ in 0..forks {
            for (column, (times, agrees)) in columns.iter().zip(&mut samples) {
                let step = format!("{} on {}", benchmark.name, column.title);
                self.progress.set_message(step.clone());
                let (time, result) = self.sample(benchmark, column, snapshots.path()).context(step)?;
                *agrees &= *expected.get_or_insert_with(|| result.clone()) == result;
                times.push(time);
                self.progress.inc(1);
            }
        }
        let cells = samples.into_iter().map(|(times, agrees)| Cell::new(times, agrees)).collect();
        Ok(Row { name: benchmark.name.clone(), cells })
    }

    /// Times one process, after it has made the snapshot that the column may need.
    fn sample(&self, benchmark: &Benchmark, column: &Column, snapshots: &Path) -> Result<(f64, String)> {
        if !column.snapshot {
            return self.time(benchmark, column, &[]);
        }
        let snapshot = snapshots.join(if column.on_rjvm { "rjvm.aot" } else { "hotspot.aot" });
        if !snapshot.exists() {
            let stored = benchmark.build_time.iter().filter(|_| column.on_rjvm);
            let mut flags: Vec<_> = stored.map(|classes| format!("--initialize-at-build-time={classes}")).collect();
            flags.push(format!("-XX:AOTCacheOutput={}", snapshot.display()));
            self.time(benchmark, column, &flags)?;
        }
        self.time(benchmark, column, &["-XX:AOTMode=on".into(), format!("-XX:AOTCache={}", snapshot.display())])
    }

    /// Returns milliseconds, and the result that every VM must agree on.
    fn time(&self, benchmark: &Benchmark, column: &Column, flags: &[String]) -> Result<(f64, String)> {
        let Timing { warmup, measure, scale, .. } = self.timing;
        let run = if column.on_rjvm { self.rjvm } else { &self.hotspot }.command().env(WITHOUT_TRAPS, column.without);
        let run = run.args(column.flags).args(&benchmark.options).args(self.flags).args(flags);
        let run = run.args([format!("-Dscale={scale}")]);
        match &benchmark.entry {
            Entry::Main(arguments) => {
                let start = Instant::now();
                let printed = output(run.args(arguments))?;
                Ok((start.elapsed().as_secs_f64() * 1e3, printed))
            }
            Entry::Supplier(class) => {
                let run = run.args(["Harness", &format!("{class}{}", column.twin)]);
                let printed = output(run.args([warmup.to_string(), measure.to_string()]))?;
                let figure = |key| printed.split_whitespace().rev().find_map(|word| word.strip_prefix(key));
                let (time, checksum) = figure("median_ns=").zip(figure("checksum=")).context("it ended the process")?;
                Ok((time.parse::<f64>()? / 1e6, checksum.into()))
            }
        }
    }
}
