//! Times rjvm beside HotSpot, on the same JDK and in the same run.

mod chart;
mod columns;
mod measure;
mod programs;
mod results;
mod suites;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};
use rjvm_test_support::{Vm, repository};

use measure::{Plan, Timing};
use suites::Suite;

/// Times rjvm beside HotSpot. A speed-up above 1 means that rjvm is faster.
#[derive(Parser)]
#[command(name = "compare", after_help = suites::help())]
struct Settings {
    /// A suite, and perhaps some of its benchmarks; or else your own .java, .class or .jar files, or class names
    #[arg(required = true)]
    subjects: Vec<String>,
    /// Arguments for the main method of your programs
    #[arg(last = true)]
    arguments: Vec<String>,
    /// Where your classes, and those that they use, are
    #[arg(long, default_value = ".")]
    class_path: String,
    /// An option for every VM, such as --flag=-Xmx2g. May be repeated
    #[arg(long = "flag", allow_hyphen_values = true)]
    flags: Vec<String>,
    /// The rjvm to time
    #[arg(long, default_value_os_t = repository("target/release/rjvm"))]
    vm: PathBuf,
    /// Write every sample and the speed-ups to this file
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write a bar chart to this file
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    #[command(flatten)]
    timing: Timing,
}

fn main() -> ExitCode {
    match Settings::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

impl Settings {
    fn run(&self) -> Result<()> {
        ensure!(self.vm.is_file(), "there is no rjvm at {}", self.vm.display());
        for file in self.json.iter().chain(&self.svg) {
            let folder = std::path::absolute(file.with_file_name("."))?;
            ensure!(folder.is_dir(), "{} cannot be written: its folder does not exist", file.display());
        }
        let rjvm = Vm::rjvm(&self.vm);
        let scratch = tempfile::tempdir()?;
        let results = self.plan(&rjvm, scratch.path())?.measure(&rjvm, &self.flags, self.timing)?;

        print!("{results}");
        let write = |file: &PathBuf, text| fs::write(file, text).with_context(|| file.display().to_string());
        if let Some(file) = &self.json {
            write(file, serde_json::to_string_pretty(&results)?)?;
        }
        if let Some(file) = &self.svg {
            write(file, chart::draw(&results)?)?;
        }
        results.check_agreement()
    }

    fn plan(&self, rjvm: &Vm, scratch: &Path) -> Result<Plan> {
        match Suite::from_str(&self.subjects[0], false) {
            Ok(suite) => suite.plan(rjvm, &self.subjects[1..]),
            Err(_) => {
                let finder = programs::Finder { hotspot: rjvm.hotspot(), class_path: &self.class_path, scratch };
                finder.plan(&self.subjects, &self.arguments)
            }
        }
    }
}
