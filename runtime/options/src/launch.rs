//! What the VM is to do once the JDK has booted.

use std::ffi::OsString;

/// The work that a command line asks for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    /// `-XshowSettings`, as it was written.
    pub show_settings: Option<String>,
    /// Where the version goes, if it was asked for.
    pub show_version: Option<Stream>,
    /// What follows those.
    pub task: Task,
}

/// A standard output stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// Standard output.
    Out,
    /// Standard error.
    Err,
}

/// The main work of a launch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Task {
    /// Only boot, as for `-version`.
    #[default]
    Boot,
    /// Run a main method.
    Run(Program),
    /// `--dry-run`: load and check the main class.
    DryRun(Program),
    /// `--list-modules`.
    ListModules,
    /// `--describe-module`.
    DescribeModule(OsString),
}

/// A main class, and the arguments of its main method.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    /// How to read `name`.
    pub mode: LaunchMode,
    /// A class, a jar, or `module[/class]`.
    pub name: OsString,
    /// The arguments as the operating system passed them.
    pub arguments: Vec<OsString>,
}

/// How a main class is named. The numbers are those of the JDK's `LauncherHelper`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaunchMode {
    /// By its name.
    Class = 1,
    /// By a jar's manifest.
    Jar = 2,
    /// By its module.
    Module = 3,
    /// It is the JDK's source launcher, and the first argument is a source file.
    Source = 4,
}
