//! The project's own benchmarks.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;
use rjvm_test_support::{Program, Run, Vm, build, repository, sources_in};

use crate::columns::{self, Column, IDEAL, WITHOUT_TRAPS};
use crate::measure::{Benchmark, Entry, FORKS, Plan, output};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Suite {
    /// Code that reads graphs of final fields
    Fold,
    /// The same, written with streams, lambdas, patterns, maps and reflection
    Idioms,
    /// The same, from eight more domains
    Domains,
    /// Ordinary code at peak speed
    General,
    /// Six more ordinary programs
    Programs,
    /// The general suite, with both VMs under -Xint
    Interpreter,
    /// Short programs, from start to exit
    Startup,
    /// javac on a large input, from start to exit
    Warmup,
    /// Stores, with and without their test for a folded object (see scripts/measure-traps)
    Traps,
}

/// The list of suites, for `--help`.
pub fn help() -> String {
    let values = Suite::value_variants().iter().filter_map(Suite::to_possible_value);
    let lines = values.filter_map(|value| Some(format!("\n  {:13}{}", value.get_name(), value.get_help()?)));
    format!("Suites:{}", lines.collect::<String>())
}

impl Suite {
    /// Compiles the benchmarks with these names, or all of them.
    pub fn plan(self, rjvm: &Vm, names: &[String]) -> Result<Plan> {
        let (folder, columns): (_, &[Column]) = match self {
            Self::Fold => ("fold", columns::WITH_TWINS),
            Self::Idioms => ("idioms", columns::WITH_TWINS),
            Self::Domains => ("domains", columns::WITH_TWINS),
            Self::General => ("general", columns::COMPILERS),
            Self::Programs => ("programs", columns::COMPILERS),
            Self::Interpreter => ("general", columns::INTERPRETERS),
            Self::Startup => ("startup", columns::SNAPSHOTS),
            Self::Warmup => ("warmup", columns::SNAPSHOTS),
            Self::Traps => ("traps", columns::TRAPS),
        };
        let sources = sources_in(&repository("benchmarks").join(folder));
        let mut programs: Vec<_> = sources.iter().filter_map(|source| self.program(source)).collect();
        if let Some(name) = names.iter().find(|&name| programs.iter().all(|program| program.name != *name)) {
            bail!("the suite has no benchmark called {name}");
        }
        programs.retain(|program| names.is_empty() || names.contains(&program.name));
        if self == Self::Traps {
            let knows_traps = rjvm.command().env(WITHOUT_TRAPS, "?").args(["-version"]).finish().status != Some(0);
            ensure!(
                knows_traps,
                "this suite needs an rjvm with the removable-traps feature: run scripts/measure-traps"
            );
        }
        build(rjvm, &programs);
        let benchmarks = programs.iter().map(|program| self.benchmark(rjvm, program)).collect::<Result<_>>()?;
        Ok(Plan { columns, benchmarks, forks: if self == Self::Startup { 15 } else { FORKS } })
    }

    fn times_whole_process(self) -> bool {
        matches!(self, Self::Startup | Self::Warmup)
    }

    fn program(self, source: &Path) -> Option<Program> {
        let twin = source.with_file_name(format!("{}{IDEAL}.java", source.file_stem()?.display()));
        let harness = (!self.times_whole_process()).then(|| repository("benchmarks/Harness.java"));
        let base = (self == Self::Traps).then(|| repository("benchmarks/Filler.java"));
        let others: Vec<_> = harness.into_iter().chain(base).chain(twin.exists().then_some(twin)).collect();
        Some(Program::new(source, &others)).filter(|program| !program.name.ends_with(IDEAL))
    }

    fn benchmark(self, rjvm: &Vm, program: &Program) -> Result<Benchmark> {
        let name = program.name.clone();
        if !self.times_whole_process() {
            return Ok(Benchmark::new(&name, program.options(), Entry::Supplier(name.clone())));
        }
        // HotSpot stores only classes from jars.
        let jar = program.folder.with_extension("jar");
        if !jar.exists() {
            let run = Run::new(&rjvm.jdk.join("bin/jar")).args(["-cf".as_ref(), jar.as_path(), ".".as_ref()]);
            output(run.within(&program.folder))?;
        }
        let options = [program.options(), vec![format!("--class-path={}", jar.display())]].concat();
        Ok(Benchmark {
            expected: Some(program.expected()),
            build_time: program.directive("build-time").into_iter().map(String::from).collect(),
            ..Benchmark::new(&name, options, Entry::Main(vec![name.clone()]))
        })
    }
}
