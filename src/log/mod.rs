//! `-Xlog`: a `tracing` subscriber whose targets are HotSpot-style tag sets, such as `class+load`.
//!
//! With no `-Xlog` nothing is installed, and a log statement costs one comparison.

mod decorators;
mod sink;

use std::ffi::{OsStr, OsString};
use std::fmt::{self, Write as _};
use std::os::unix::ffi::OsStrExt;

use chrono::{Local, TimeZone};
use decorators::Decorator;
use os_str_bytes::OsStrBytesExt;
use rjvm_options::substitute;
use rjvm_runtime::model::clock;
use sink::{Rotation, Sink};
use tracing::field::Field;
use tracing::level_filters::LevelFilter;
use tracing::{Event, Metadata, Subscriber, span};

/// The targets of the VM's log statements.
pub const TAGS: &[(&str, &str)] = &[
    ("fold", "Fields that are folded, written and denied, and why hot code is not folded."),
    ("deopt", "Compiled code and frames that are discarded, and why."),
    ("jit", "Compilations."),
    ("ir", "The optimizer's IR: its final form at `debug`, and after each pass at `trace`."),
    ("gc", "Collections."),
    ("class+load", "Classes that are loaded, and from where."),
    ("class+init", "Classes that are initialized."),
    ("class+unload", "Classes that are unloaded."),
    ("aot", "The snapshot that the VM starts from, or why there is none."),
];

/// How `-Xlog` is written.
pub const SYNTAX: &str = "\
-Xlog[:[SELECTION,...][:[OUTPUT][:[DECORATOR,...][:OPTION,...]]]], or -Xlog:disable

SELECTION  A tag, `all`, or part of a tag and `*`; then =off, error, warning, info (the default), debug or trace
OUTPUT     stdout (the default), stderr, or [file=]NAME, with %p for the process id, %t for the time and %hn for the host
DECORATOR  uptime, level and tags (the defaults), time, utctime, timemillis, timenanos, uptimemillis, uptimenanos,
           hostname, pid, tid, or none
OPTION     filecount=N keeps that many earlier files (5, or 0 for no rotation); filesize=SIZE starts a new one (20m)

For example: -Xlog:fold,deopt    -Xlog:class*=debug:file=classes.log:uptime
";

/// `-Xlog:help`.
pub fn help() -> String {
    let tags: String = TAGS.iter().map(|(tag, meaning)| format!("  {tag:13} {meaning}\n")).collect();
    format!("{SYNTAX}\nTags:\n{tags}")
}

/// Every `-Xlog` option so far.
#[derive(Default)]
pub struct Log {
    outputs: Vec<Output>,
}

struct Output {
    /// `stdout`, `stderr` or a file's name.
    name: OsString,
    /// The level of each of [`TAGS`].
    levels: [LevelFilter; TAGS.len()],
    decorators: Vec<Decorator>,
    rotation: Rotation,
}

impl Log {
    /// Applies what follows `-Xlog:`. HotSpot has many more tags, so one that rjvm lacks gets only a warning.
    pub fn configure(&mut self, text: impl AsRef<OsStr>, warnings: &mut Vec<String>) -> Result<(), String> {
        match &*text.as_ref().to_string_lossy() {
            "disable" => self.outputs.clear(),
            "async" | "async:drop" | "async:stall" => {}
            _ => {
                let [selections, output, decorators, options] = split(text.as_ref());
                let output = self.output(output.unwrap_or("stdout".as_ref()))?;
                let parts = [selections, decorators, options].map(|part| part.map(OsStr::to_string_lossy));
                let [selections, decorators, options] = parts.each_ref().map(Option::as_deref);
                if let Some(names) = decorators {
                    output.decorators = decorators::parse(names)?;
                }
                options.into_iter().flat_map(|it| it.split(',')).try_for_each(|option| output.rotation.set(option))?;
                for selection in selections.unwrap_or("all").split(',') {
                    if !output.select(selection)? {
                        warnings.push(format!("Warning: no log matches '{selection}'. -Xlog:help lists the tags."));
                    }
                }
            }
        }
        Ok(())
    }

    fn output(&mut self, name: &OsStr) -> Result<&mut Output, String> {
        let name = match name.to_str() {
            Some("#0") => "stdout".into(),
            Some("#1") => "stderr".into(),
            _ => rjvm_options::with_process_id(name.trim_start_matches("file=").trim_matches('"')),
        };
        let name = substitute(&name, "%hn", &decorators::read_host_name());
        let start = Local.timestamp_millis_opt(clock::start_time_millis()).single().unwrap_or_default();
        let name = substitute(&name, "%t", &start.format("%Y-%m-%d_%H-%M-%S").to_string());
        let index = self.outputs.iter().position(|output| output.name == name).unwrap_or(self.outputs.len());
        if index == self.outputs.len() {
            let (decorators, rotation) = (decorators::parse("uptime,level,tags")?, Rotation::default());
            self.outputs.push(Output { name, levels: [LevelFilter::OFF; TAGS.len()], decorators, rotation });
        }
        Ok(&mut self.outputs[index])
    }

    /// Opens the outputs and starts logging. A process that `continues` another's work adds to its files.
    pub fn install(self, continues: bool) -> Result<(), String> {
        if self.outputs.is_empty() {
            return Ok(());
        }
        let open = |output: Output| {
            let sink = Sink::open(&output.name, output.rotation, continues);
            Ok((sink.map_err(|error| format!("Cannot write the log to {}: {error}", output.name.display()))?, output))
        };
        let outputs = self.outputs.into_iter().map(open).collect::<Result<_, String>>()?;
        tracing::subscriber::set_global_default(Logger { outputs }).map_err(|e| e.to_string())
    }
}

/// The parts between colons that are not empty. A colon between double quotes belongs to its part.
fn split(text: &OsStr) -> [Option<&OsStr>; 4] {
    let mut is_quoted = false;
    let mut parts = text.as_bytes().split(|&byte| {
        is_quoted ^= byte == b'"';
        byte == b':' && !is_quoted
    });
    std::array::from_fn(|_| parts.next().filter(|part| !part.is_empty()).map(OsStr::from_bytes))
}

impl Output {
    /// Applies one `selection`. Returns false if it requests more than warnings, and matches no tag set.
    fn select(&mut self, selection: &str) -> Result<bool, String> {
        let selection = selection.to_ascii_lowercase();
        let (pattern, level) = selection.split_once('=').unwrap_or((&selection, "info"));
        let level = match level {
            "warning" => LevelFilter::WARN,
            _ => level.parse().map_err(|_| format!("'{level}' is not a log level"))?,
        };
        // The order of the tags in a set does not matter, and `*` admits further ones.
        let tags = pattern.trim_end_matches('*').split('+');
        let matches = |tag_set: &str| {
            let is_subset = tags.clone().all(|tag| tag_set.split('+').any(|member| member == tag));
            match pattern.strip_suffix('*') {
                Some(start) => is_subset || tag_set.starts_with(start),
                None => pattern == "all" || (is_subset && tags.clone().count() == tag_set.split('+').count()),
            }
        };
        let selected = self.levels.iter_mut().zip(TAGS).filter(|(_, (tag, _))| matches(tag));
        Ok(selected.map(|(slot, _)| *slot = level).count() > 0 || level <= LevelFilter::WARN)
    }

    fn wants(&self, metadata: &Metadata) -> bool {
        TAGS.iter().zip(self.levels).any(|((tag, _), level)| *tag == metadata.target() && *metadata.level() <= level)
    }
}

struct Logger {
    outputs: Vec<(Sink, Output)>,
}

impl Subscriber for Logger {
    fn enabled(&self, metadata: &Metadata) -> bool {
        !metadata.is_span() && self.outputs.iter().any(|(_, output)| output.wants(metadata))
    }

    fn event(&self, event: &Event) {
        let mut message = String::new();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            let _ = match field.name() {
                "message" => write!(message, " {value:?}"),
                name => write!(message, " {name}={value:?}"),
            };
        });
        for (sink, output) in self.outputs.iter().filter(|(_, output)| output.wants(event.metadata())) {
            let prefix = output.decorators.iter().map(|show| format!("[{}]", show(event.metadata())));
            let line = format!("{}{message}\n", prefix.collect::<String>());
            sink.write(line.trim_start());
        }
    }

    // The VM opens no spans, and `enabled` refuses any.
    fn new_span(&self, _: &span::Attributes) -> span::Id {
        span::Id::from_u64(1)
    }
    fn record(&self, _: &span::Id, _: &span::Record) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selections_choose_tags_and_levels() {
        let file = tempfile::NamedTempFile::with_prefix("a:b").unwrap();
        let (mut log, mut warnings) = (Log::default(), Vec::new());
        let option = format!("class*=debug,class+init=off,fold,safepoint:\"{}\":tags,level", file.path().display());
        log.configure(&option, &mut warnings).unwrap();
        assert_eq!(warnings, ["Warning: no log matches 'safepoint'. -Xlog:help lists the tags."]);
        log.install(false).unwrap();

        tracing::debug!(target: "class+load", size = 3, "loaded {}", "A");
        tracing::info!(target: "class+init", "turned off");
        tracing::debug!(target: "fold", "too fine");
        tracing::info!(target: "fold", "folded");
        tracing::info!(target: "gc", "not selected");
        let written = std::fs::read_to_string(&file).unwrap();
        assert_eq!(written, "[debug][class,load] loaded A size=3\n[info][fold] folded\n");
    }

    #[test]
    fn a_file_is_named_after_the_process_and_its_start() {
        let name = Log::default().output("file=gc-%p-%t.log".as_ref()).unwrap().name.display().to_string();
        let time = name.strip_prefix(&format!("gc-{}-", std::process::id())).expect(&name);
        assert_eq!(time.replace(|c: char| c.is_ascii_digit(), "0"), "0000-00-00_00-00-00.log");
    }

    #[test]
    fn selectors_ignore_case_and_tag_order() {
        for option in ["load+class", "Class+Load=INFO:#0:UPTIME", "load*", "load+class*", "all=off,class+load,os=error"]
        {
            let (mut log, mut warnings) = (Log::default(), Vec::new());
            log.configure(option, &mut warnings).unwrap();
            let [output] = &log.outputs[..] else { panic!("{option}") };
            let enabled = TAGS.iter().zip(output.levels).filter(|(_, level)| *level == LevelFilter::INFO);
            assert_eq!(enabled.map(|(row, _)| row.0).collect::<Vec<_>>(), ["class+load"], "{option}");
            assert!(warnings.is_empty() && output.name == "stdout", "{option}");
        }
    }

    #[test]
    fn unknown_levels_decorators_and_options_are_errors() {
        for option in ["gc=loud", "gc::colour", "gc:a::filecount=1001", "gc:a::filesize=big", "gc:a::files=2"] {
            assert!(Log::default().configure(option, &mut Vec::new()).is_err(), "{option}");
        }
    }
}
