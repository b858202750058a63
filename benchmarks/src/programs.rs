//! A user's own benchmarks: from a source, a class file, a jar or a name, to the command that runs it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rjvm_test_support::{Program, Run, Vm, build, repository};

use crate::columns::{self, IDEAL};
use crate::measure::{Benchmark, Entry, FORKS, Plan, output};

/// Finds out what each subject is.
pub struct Finder<'a> {
    pub hotspot: Vm,
    pub class_path: &'a str,
    /// Where sources are compiled to.
    pub scratch: &'a Path,
}

impl Finder<'_> {
    /// The twins are timed too if every benchmark has one.
    pub fn plan(&self, subjects: &[String], arguments: &[String]) -> Result<Plan> {
        let tools = Program::new(&repository("benchmarks/Describe.java"), &[repository("benchmarks/Harness.java")]);
        build(&self.hotspot, [&tools]);
        let (mut benchmarks, mut all_have_twins) = (Vec::new(), true);
        for subject in subjects {
            let (benchmark, has_twin) = self.find(subject, &tools.folder, arguments).context(subject.clone())?;
            benchmarks.push(benchmark);
            all_have_twins &= has_twin;
        }
        let columns = if all_have_twins { columns::WITH_TWINS } else { columns::FOLDING_ON_AND_OFF };
        Ok(Plan { columns, benchmarks, forks: FORKS })
    }

    fn find(&self, subject: &str, tools: &Path, arguments: &[String]) -> Result<(Benchmark, bool)> {
        let file = Path::new(subject);
        let kind = file.extension().and_then(|it| it.to_str()).filter(|it| ["java", "class", "jar"].contains(it));
        ensure!(kind.is_none() || file.is_file(), "no such file");
        let target = if kind == Some("java") { self.compile(file)? } else { file.into() };
        let describe = self.hotspot.command().args(["-cp", &format!("{}:{}", tools.display(), self.class_path)]);
        let description = output(describe.args(["Describe".as_ref(), target.as_path(), IDEAL.as_ref()]))?;
        let [style, class, home, twin] = description.lines().collect::<Vec<_>>()[..] else {
            bail!("its class could not be described: {description}");
        };
        let entry = match (style, kind) {
            ("supplier", _) => Entry::Supplier(class.into()),
            (_, Some("jar")) => Entry::Main([&["-jar".into(), subject.into()], arguments].concat()),
            _ => Entry::Main([&[class.into()], arguments].concat()),
        };
        let has_twin = matches!(entry, Entry::Supplier(_)) && twin == "true";
        let class_path = format!("--class-path={}:{home}:{}", tools.display(), self.class_path);
        Ok((Benchmark::new(class, vec![class_path], entry), has_twin))
    }

    /// Compiles a source with its twin and the sources beside it that they use. Returns its class file.
    fn compile(&self, source: &Path) -> Result<PathBuf> {
        let classes = tempfile::tempdir_in(self.scratch)?.keep();
        let source = fs::canonicalize(source)?;
        let stem = source.file_stem().unwrap_or_default().display();
        let twin = Some(source.with_file_name(format!("{stem}{IDEAL}.java"))).filter(|twin| twin.exists());
        let javac = Run::new(&self.hotspot.jdk.join("bin/javac")).args(["-cp", self.class_path]);
        let javac =
            javac.args(["-d".as_ref(), classes.as_path(), "--source-path".as_ref(), &source.with_file_name("")]);
        output(javac.args([&source]).args(twin))?;
        let mut files = walkdir::WalkDir::new(classes).into_iter().flatten();
        let class_file = files.find(|file| *file.file_name() == *format!("{stem}.class"));
        Ok(class_file.with_context(|| format!("it declares no class called {stem}"))?.into_path())
    }
}
