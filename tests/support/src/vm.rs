//! Starts a VM and collects what it prints.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Seconds after which a run is taken to hang.
const TIME_LIMIT: &str = "300";

/// Variables that would change a VM's options behind a test's back.
const OPTION_VARIABLES: [&str; 4] = ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS", "CLASSPATH"];

/// A `java` executable, and the JDK that it runs on.
pub struct Vm {
    /// The executable.
    pub executable: PathBuf,
    /// The JDK.
    pub jdk: PathBuf,
}

impl Vm {
    /// This rjvm, on the JDK that it finds.
    pub fn rjvm(executable: &Path) -> Self {
        let executable = executable.canonicalize().unwrap_or_else(|_| panic!("build {} first", executable.display()));
        let home = Run::new(&executable).args(["--print-java-home"]).finish().success();
        let mut jdk = Path::new(home.trim_end()).join("lib").canonicalize().expect("the home links to a JDK");
        jdk.pop();
        Self { executable, jdk }
    }

    /// The stock VM of the same JDK.
    pub fn hotspot(&self) -> Self {
        Self { executable: self.jdk.join("bin/java"), jdk: self.jdk.clone() }
    }

    /// Prepares a run.
    pub fn command(&self) -> Run {
        Run::new(&self.executable)
    }
}

/// A command that is yet to run.
#[must_use]
pub struct Run(Command);

impl Run {
    /// Prepares to run any executable, with no input and under a time limit.
    pub fn new(executable: &Path) -> Self {
        let mut command = Command::new("timeout");
        command.args(["--verbose", "--foreground", "--signal=KILL", TIME_LIMIT]).arg(executable).stdin(Stdio::null());
        for name in OPTION_VARIABLES {
            command.env_remove(name);
        }
        Self(command)
    }

    /// Adds arguments.
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.0.args(arguments);
        self
    }

    /// Sets a variable.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    /// Sets the working folder.
    pub fn within(mut self, folder: impl AsRef<Path>) -> Self {
        self.0.current_dir(folder);
        self
    }

    /// Runs it to its end.
    pub fn finish(mut self) -> Outcome {
        let output = self.0.output().expect("coreutils' timeout is installed");
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Outcome { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

/// How a run ended.
#[derive(Debug)]
pub struct Outcome {
    /// The exit status, or `None` after a fatal signal.
    pub status: Option<i32>,
    /// Standard output.
    pub stdout: String,
    /// Standard error.
    pub stderr: String,
}

impl Outcome {
    /// Standard output, of a run that must have succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.status, Some(0), "\n{}\n{}", self.stdout, self.stderr);
        self.stdout
    }
}
