//! Java programs, the directives in their sources, and a cache of their compiled form.
//!
//! Invariant: a folder in the cache is named after the content of its inputs, and gets that name only when complete.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use crate::{Run, Vm, repository};

/// How many lines at the top of a source may hold directives.
const DIRECTIVE_LINES: usize = 15;

/// A main class and what is compiled with it.
pub struct Program {
    /// The main class.
    pub name: String,
    /// Where [`build`] puts its classes and native libraries.
    pub folder: PathBuf,
    /// The main class's source comes first.
    sources: Vec<PathBuf>,
    head: Vec<String>,
}

/// The Java sources in a folder, in the order of their names.
pub fn sources_in(folder: &Path) -> Vec<PathBuf> {
    let files = fs::read_dir(folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let mut sources: Vec<_> = files.flatten().map(|file| file.path()).collect();
    sources.retain(|path| path.extension().is_some_and(|extension| extension == "java"));
    sources.sort();
    sources
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

impl Program {
    /// The program in `source`, compiled together with `others`.
    pub fn new(source: &Path, others: &[PathBuf]) -> Self {
        let mut program = Self {
            name: source.file_stem().expect("a source is a file").to_string_lossy().into(),
            folder: PathBuf::new(),
            sources: [&[source.to_owned()], others].concat(),
            head: read(source).lines().take(DIRECTIVE_LINES).map(String::from).collect(),
        };
        let mut hasher = DefaultHasher::new();
        program.sources.iter().chain(&program.natives()).for_each(|path| read(path).hash(&mut hasher));
        program.folder = repository(&format!("target/java/{}-{:016x}", program.name, hasher.finish()));
        program
    }

    /// The program of this name in `tests/programs`, compiled.
    pub fn built(vm: &Vm, name: &str) -> Self {
        let program = Self::new(&repository(&format!("tests/programs/{name}.java")), &[]);
        build(vm, [&program]);
        program
    }

    /// The words of the `// key: value` comments at the top of the source.
    pub fn directive(&self, key: &str) -> Vec<&str> {
        let prefix = format!("// {key}:");
        self.head.iter().filter_map(|line| line.strip_prefix(&prefix)).flat_map(str::split_whitespace).collect()
    }

    /// What it must print: the `.expected` file beside its source.
    pub fn expected(&self) -> String {
        read(&self.sources[0].with_extension("expected"))
    }

    /// The options that any VM needs to run it.
    pub fn options(&self) -> Vec<String> {
        let folder = self.folder.display();
        let libraries = (!self.natives().is_empty()).then(|| format!("-Djava.library.path={folder}"));
        let flags = self.directive("vm").into_iter().map(String::from);
        flags.chain(libraries).chain([format!("--class-path={folder}")]).collect()
    }

    fn natives(&self) -> Vec<PathBuf> {
        self.directive("native").iter().map(|name| self.sources[0].with_file_name(name)).collect()
    }

    /// javac's arguments, one to a line.
    fn javac_job(&self, destination: &Path) -> String {
        let options = [&["-nowarn", "-XDignore.symbol.file"], &self.directive("javac")[..]].concat().join("\n");
        let sources: String = self.sources.iter().map(|source| format!("\n{}", source.display())).collect();
        format!("{options}\n-d\n{}{sources}", destination.display())
    }
}

/// Compiles those of the programs that are not in the cache, on the stock VM of `vm`'s JDK.
pub fn build<'p>(vm: &Vm, programs: impl IntoIterator<Item = &'p Program>) {
    let cache = repository("target/java");
    fs::create_dir_all(&cache).expect("target/ is writable");
    let draft = |program| (program, tempfile::tempdir_in(&cache).expect("target/ is writable"));
    let drafts: Vec<_> = programs.into_iter().filter(|program| !program.folder.exists()).map(draft).collect();
    if drafts.is_empty() {
        return;
    }
    let jobs = drafts.iter().map(|(program, draft)| program.javac_job(draft.path()));
    vm.hotspot().command().args([repository("tests/support/src/CompileEach.java")]).args(jobs).finish().success();
    for (program, draft) in drafts {
        for source in program.natives() {
            let stem = source.file_stem().expect("a source is a file").display();
            let library = draft.path().join(format!("lib{stem}.so"));
            let includes = ["include", "include/linux"].map(|folder| format!("-I{}", vm.jdk.join(folder).display()));
            let cc = Run::new("cc".as_ref()).args(includes).args(["-shared", "-fPIC", "-pthread", "-o"]);
            cc.args([&library, &source]).finish().success();
        }
        // Another process may have built the same program meanwhile.
        let renamed = fs::rename(&draft, &program.folder);
        assert!(program.folder.exists(), "{}: {renamed:?}", program.folder.display());
    }
}
