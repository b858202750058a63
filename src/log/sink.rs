//! Where a log's lines go: to a standard stream, or to a file that is rotated.
//!
//! Invariant: a line is written at once and whole. Only a plain file is ever renamed, not a link, a pipe or a device.

#![expect(clippy::disallowed_types, reason = "any thread logs under any lock, and takes no other meanwhile")]

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::sync::{Mutex, PoisonError};

use rjvm_options::{FlagValue, Size};
use rolling_file::{BasicRollingFileAppender, RollingConditionBasic};

const MOST_FILES: usize = 1000;

/// The options of an output.
#[derive(Clone, Copy)]
pub struct Rotation {
    /// How many earlier files are kept. With 0, the one file grows without limit.
    count: usize,
    /// The size at which a new file is started. With 0, only a new process starts one.
    size: Size,
}

impl Default for Rotation {
    fn default() -> Self {
        Rotation { count: 5, size: 20 << 20 }
    }
}

impl Rotation {
    /// Applies one `NAME=VALUE`.
    pub fn set(&mut self, option: &str) -> Result<(), String> {
        let outcome = match option.split_once('=') {
            Some(("filecount", count)) => {
                let count = count.parse().ok().filter(|&count| count <= MOST_FILES);
                count.map(|count| self.count = count).ok_or_else(|| format!("expected a number up to {MOST_FILES}"))
            }
            Some(("filesize", size)) => self.size.assign(size),
            Some(("foldmultilines", "true" | "false")) => Ok(()),
            _ => Err("expected filecount=N or filesize=SIZE".into()),
        };
        outcome.map_err(|expected| format!("'{option}' is not a log option: {expected}"))
    }
}

pub struct Sink(Mutex<Box<dyn Write + Send>>);

impl Sink {
    /// Opens `stdout`, `stderr` or a file. A process that `continues` another's work adds to the file.
    pub fn open(name: &OsStr, rotation: Rotation, continues: bool) -> io::Result<Sink> {
        let is_plain = || fs::symlink_metadata(name).map_or(true, |file| file.is_file());
        Ok(Sink(Mutex::new(match name.to_str() {
            Some("stdout") => Box::new(File::from(io::stdout().as_fd().try_clone_to_owned()?)),
            Some("stderr") => Box::new(File::from(io::stderr().as_fd().try_clone_to_owned()?)),
            _ if rotation.count > 0 && is_plain() => Box::new(open_rotated(name, rotation, continues)?),
            _ if continues => Box::new(File::options().append(true).create(true).open(name)?),
            _ => Box::new(File::create(name)?),
        })))
    }

    /// A log that cannot be written must not stop the program.
    pub fn write(&self, line: &str) {
        _ = self.0.lock().unwrap_or_else(PoisonError::into_inner).write_all(line.as_bytes());
    }
}

fn open_rotated(name: &OsStr, Rotation { count, size }: Rotation, continues: bool) -> io::Result<impl Write + use<>> {
    let condition = RollingConditionBasic::new().max_size(if size == 0 { u64::MAX } else { size as u64 });
    let mut file = BasicRollingFileAppender::new_with_buffer_capacity(name, condition, count, 0)?;
    if !continues && fs::metadata(name)?.len() > 0 {
        file.rollover()?;
    }
    Ok(file)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn run(log: &Path, options: &str, continues: bool, lines: &str) {
        let mut rotation = Rotation::default();
        options.split(',').for_each(|option| rotation.set(option).unwrap());
        let sink = Sink::open(log.as_ref(), rotation, continues).unwrap();
        lines.split_inclusive(' ').for_each(|line| sink.write(line));
    }

    fn contents(log: &Path) -> [Option<String>; 4] {
        ["", "1", "2", "3"].map(|number| fs::read_to_string(log.with_added_extension(number)).ok())
    }

    #[test]
    fn a_full_file_and_that_of_an_earlier_run_are_rotated() {
        let folder = tempfile::tempdir().unwrap();
        let (log, text) = (folder.path().join("gc.log"), |text: &str| Some(text.to_owned()));
        run(&log, "filecount=2,filesize=6", false, "one two three four five six ");
        assert_eq!(contents(&log), [text("six "), text("four five "), text("three "), None]);
        run(&log, "filecount=2,filesize=0", false, "a new run ");
        run(&log, "filecount=2", true, "goes on");
        assert_eq!(contents(&log), [text("a new run goes on"), text("six "), text("four five "), None]);
        run(&log, "filecount=0,filesize=1", false, "no rotation");
        assert_eq!(contents(&log), [text("no rotation"), text("six "), text("four five "), None]);
    }

    #[test]
    fn a_link_is_not_rotated() {
        let folder = tempfile::tempdir().unwrap();
        let log = folder.path().join("gc.log");
        std::os::unix::fs::symlink("target", &log).unwrap();
        run(&log, "filesize=1", false, "one two");
        assert!(log.is_symlink());
        assert_eq!(contents(&log), [Some("one two".into()), None, None, None]);
    }
}
