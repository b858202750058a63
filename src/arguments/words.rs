//! Where arguments come from: the command line, `@argfiles` and the environment's option variables.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::split;

/// Arguments yet to be read. An `@argfile` is expanded only when it is reached, so those after the main class never are.
#[derive(Default)]
pub(super) struct Words {
    given: VecDeque<OsString>,
    /// What is left of the latest argument file. Its words name no further files.
    expanded: VecDeque<OsString>,
    pub(super) expand_files: bool,
}

impl Words {
    pub(super) fn new(given: impl IntoIterator<Item = OsString>, expand_files: bool) -> Self {
        Self { given: given.into_iter().collect(), expanded: VecDeque::new(), expand_files }
    }

    pub(super) fn next(&mut self) -> Result<Option<OsString>, String> {
        while self.expanded.is_empty() {
            let Some(word) = self.given.pop_front() else { break };
            match word.as_bytes() {
                [b'@', rest @ ..] if self.expand_files && !rest.is_empty() => match rest {
                    [b'@', ..] => return Ok(Some(OsStr::from_bytes(rest).into())),
                    _ => self.expanded = read_file(Path::new(OsStr::from_bytes(rest)))?.into(),
                },
                // The kernel passes all options of a `#!` line as one argument (JEP 330).
                bytes if self.expand_files && bytes.starts_with(b"--source") && bytes.contains(&b' ') => {
                    let parts = bytes.split(u8::is_ascii_whitespace).filter(|part| !part.is_empty());
                    parts.rev().for_each(|part| self.given.push_front(OsStr::from_bytes(part).into()));
                }
                _ => return Ok(Some(word)),
            }
        }
        Ok(self.expanded.pop_front())
    }

    /// Takes all that is left, as it stands.
    pub(super) fn rest(&mut self) -> Vec<OsString> {
        self.expanded.drain(..).chain(self.given.drain(..)).collect()
    }
}

fn read_file(path: &Path) -> Result<Vec<OsString>, String> {
    let text = fs::read(path).map_err(|error| format!("could not open `{}': {error}", path.display()))?;
    if text.contains(&0) {
        return Err(format!("the argument file `{}' holds NUL bytes. Save it as UTF-8 text.", path.display()));
    }
    Ok(split::file(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_expanded_once_and_only_when_reached() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "\u{feff}@inner Main first").unwrap();
        let mut words = Words::new(["@@at", &format!("@{}", file.path().display()), "@late"].map(Into::into), true);
        assert_eq!([(); 3].map(|()| words.next().unwrap().unwrap()), ["@at", "@inner", "Main"]);
        assert_eq!(words.rest(), ["first", "@late"]);
    }
}
