//! Reads a `java` command line.
//!
//! Options apply in this order, and a later one wins: `JAVA_TOOL_OPTIONS`, `JDK_JAVA_OPTIONS`, the command line,
//! `_JAVA_OPTIONS`. The first argument that is no option names the program, and all that follow belong to it.

mod class_path;
pub mod foreign;
mod split;
pub mod standard;
#[cfg(test)]
mod tests;
mod words;

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::mem;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use os_str_bytes::OsStrBytesExt;
use rjvm_options::{AotMode, FLAGS, FlagError, FlagValue, Launch, LaunchMode, Options, Origin, Program, Stream, Task};

use crate::log::Log;
use foreign::Treatment;
use standard::{STANDARD, Scope, Standard, Value};
use words::Words;

const SOURCE_LAUNCHER: &str = "jdk.compiler/com.sun.tools.javac.launcher.SourceLauncher";

/// A command line, understood.
pub struct Command {
    /// What to do.
    pub request: Request,
    /// The VM's options, resolved but for the JDK's location.
    pub options: Options,
    /// What `-Xlog` asked for.
    pub log: Log,
    /// Lines for standard error: the variables picked up, and warnings.
    pub notes: Vec<String>,
}

/// What a command line asks for.
#[derive(Debug, PartialEq, Eq)]
pub enum Request {
    /// Boot the VM.
    Launch(Launch),
    /// `--help`.
    Help,
    /// `--help-extra`.
    FullHelp,
    /// `-Xlog:help`.
    LogHelp,
    /// `-fullversion` and `--full-version`.
    FullVersion(Stream),
    /// `-Xinternalversion`.
    InternalVersion,
    /// `--print-java-home`.
    JavaHome,
    /// `--print-api-jar`.
    ApiJar,
    /// Nothing at all, which is a mistake.
    Nothing,
}

/// Reads the arguments after the executable's name. `environment` looks a variable up.
pub fn parse(
    arguments: impl IntoIterator<Item = OsString>,
    environment: impl Fn(&str) -> Option<OsString>,
) -> Result<Command, String> {
    let mut parser = Parser::default();
    parser.read_variable("JAVA_TOOL_OPTIONS", &environment)?;
    parser.read_variable("JDK_JAVA_OPTIONS", &environment)?;
    (parser.words, parser.origin) = (Words::new(arguments, true), Origin::CommandLine);
    let operand = parser.read_options(true)?;
    let arguments = parser.words.rest();
    parser.read_variable("_JAVA_OPTIONS", &environment)?;
    if let Some(error) = parser.unknown_option.take().filter(|_| !parser.ignore_unknown_options) {
        return Err(error);
    }

    let class_path = parser.class_path.take().or_else(|| environment("CLASSPATH"));
    parser.options.set_property("java.class.path", class_path::expand(class_path.unwrap_or_default()));
    let request = match parser.request.take() {
        Some(request) => request,
        None => match parser.task(operand, arguments)? {
            Some(task) => Request::Launch(Launch { task, ..parser.launch }),
            None => Request::Nothing,
        },
    };
    let heap_limit = parser.options.max_heap_size.max(parser.options.initial_heap_size);
    parser.options.resolve()?;
    if parser.options.max_heap_size < heap_limit {
        let limit = parser.options.max_heap_size.show();
        parser.notes.push(format!("Warning: the heap is limited to {limit}, the most that rjvm can address"));
    }
    Ok(Command { request, options: parser.options, log: parser.log, notes: parser.notes })
}

/// What the options so far have said.
#[derive(Default)]
struct Parser {
    words: Words,
    options: Options,
    launch: Launch,
    log: Log,
    notes: Vec<String>,
    class_path: Option<OsString>,
    jar: bool,
    main_module: Option<OsString>,
    source_version: Option<OsString>,
    dry_run: bool,
    /// Set by an option that takes the place of a program.
    task: Option<Task>,
    /// Set by an option that needs no VM.
    request: Option<Request>,
    /// The source of the options that are being read.
    origin: Origin,
    /// Whether those options are in a `-XX:VMOptionsFile` or `-XX:Flags` file.
    is_in_options_file: bool,
    /// The error for the first unknown option. A later `-XX:+IgnoreUnrecognizedVMOptions` suppresses it.
    unknown_option: Option<String>,
    ignore_unknown_options: bool,
}

impl Parser {
    fn read_variable(&mut self, name: &str, environment: impl Fn(&str) -> Option<OsString>) -> Result<(), String> {
        let Some(text) = environment(name) else { return Ok(()) };
        let for_launcher = name == "JDK_JAVA_OPTIONS";
        self.notes.push(format!("{}Picked up {name}: {}", if for_launcher { "NOTE: " } else { "" }, text.display()));
        let words = split::variable(&text).ok_or_else(|| format!("Unmatched quote in {name}"))?;
        self.words = Words::new(words, for_launcher);
        self.origin = if for_launcher { Origin::CommandLine } else { Origin::Environment };
        self.read_only_options().map_err(|error| format!("In {name}: {error}"))
    }

    /// Applies the options in the file at `path`, which `split_words` turns into arguments.
    fn read_options_file(
        &mut self,
        path: &OsStr,
        origin: Origin,
        split_words: fn(&OsStr) -> Option<Vec<OsString>>,
    ) -> Result<(), String> {
        if self.is_in_options_file {
            return Err("an options file must not name another".into());
        }
        let text = fs::read(path).map_err(|error| format!("could not open the file: {error}"))?;
        if text.contains(&0) {
            return Err("the file contains NUL bytes".into());
        }
        let words = split_words(OsStr::from_bytes(&text)).ok_or("the file has an unmatched quote")?;
        let outer = (mem::replace(&mut self.words, Words::new(words, false)), mem::replace(&mut self.origin, origin));
        self.is_in_options_file = true;
        self.read_only_options()?;
        self.is_in_options_file = false;
        (self.words, self.origin) = outer;
        Ok(())
    }

    /// Applies all remaining words, none of which may name a program.
    fn read_only_options(&mut self) -> Result<(), String> {
        self.read_options(false)?.map_or(Ok(()), |operand| Err(format!("'{}' is not an option", operand.display())))
    }

    /// Applies options up to the argument that names the program, and returns that.
    fn read_options(&mut self, on_command_line: bool) -> Result<Option<OsString>, String> {
        while let Some(word) = self.words.next()? {
            if !word.starts_with('-') {
                return Ok(Some(word));
            }
            match STANDARD.iter().find_map(|option| Some((option, option.recognize(&word)?))) {
                Some((option, _)) if option.scope == Scope::Command && !on_command_line => {
                    return Err(format!("{} is allowed only on the command line", word.display()));
                }
                Some((option, value)) => self.apply_standard(option, &word, value)?,
                None => self.apply_other(&word)?,
            }
            if on_command_line && let Some(module) = &self.main_module {
                return Ok(Some(module.into()));
            }
        }
        Ok(None)
    }

    fn apply_standard(&mut self, option: &Standard, word: &OsStr, value: Option<&OsStr>) -> Result<(), String> {
        let (value, spelling) = match option.value {
            Value::Separate(placeholder) => {
                let value = match value {
                    Some(value) => Some(value.to_owned()),
                    None => self.words.next()?.filter(|value| !value.starts_with('-')),
                };
                let value = value.ok_or_else(|| format!("{} requires {placeholder}", word.display()))?;
                let spelling = [option.names[0].as_ref(), &*value].join(OsStr::new("="));
                (value, spelling)
            }
            _ => (value.unwrap_or_default().to_owned(), word.to_owned()),
        };
        (option.apply)(self, &value).map_err(|reason| format!("Invalid option '{}': {reason}", spelling.display()))?;
        if option.scope == Scope::Vm {
            self.options.vm_arguments.push(spelling);
        }
        Ok(())
    }

    /// Applies a `-XX` flag, or an option that rjvm only knows by name.
    fn apply_other(&mut self, word: &OsStr) -> Result<(), String> {
        let flag = word.strip_prefix("-XX:");
        let (name, value) = match flag.unwrap_or(word).as_bytes() {
            [sign @ (b'+' | b'-'), name @ ..] if flag.is_some() => (name, std::slice::from_ref(sign)),
            text => {
                let (name, rest) =
                    text.split_at(text.iter().position(|byte| b"=:".contains(byte)).unwrap_or(text.len()));
                // `:=` replaces the value of a string flag, as `=` does in rjvm.
                (name, rest.strip_prefix(b":=").or(rest.get(1..)).unwrap_or_default())
            }
        };
        let (name, value) = (String::from_utf8_lossy(name), OsStr::from_bytes(value));
        match self.options.set_flag_from(self.origin, &name, value) {
            Ok(()) => {}
            Err(FlagError::Malformed(reason)) => return Err(format!("Invalid option '{}': {reason}", word.display())),
            Err(FlagError::Unknown) => self.apply_foreign(word, &name, &value.to_string_lossy())?,
        }
        self.options.vm_arguments.push(word.into());
        Ok(())
    }

    /// Applies the treatment of the option `word`, which rjvm does not implement. `value` is `+` or `-` for a switch.
    fn apply_foreign(&mut self, word: &OsStr, name: &str, value: &str) -> Result<(), String> {
        let value = match value {
            "+" => "true",
            "-" => "false",
            _ => value,
        };
        self.options.record_fixed_flag(self.origin, name, value);
        match foreign::find_treatment(name, value) {
            Some((Treatment::NoEffect, _)) => {}
            Some((Treatment::Warn, subject)) => self.warn_unsupported(word, subject),
            Some((Treatment::Refuse, subject)) => {
                return Err(format!("{} cannot be used: rjvm does not support {subject}", word.display()));
            }
            None if self.unknown_option.is_some() => {}
            None if word.starts_with("-XX:") => {
                self.unknown_option = Some(unknown_flag(name.split('=').next().unwrap_or(name)));
            }
            None => self.unknown_option = Some(format!("Unrecognized option: {}{}", word.display(), suggestion(name))),
        }
        Ok(())
    }

    fn warn_unsupported(&mut self, option: &OsStr, subject: &str) {
        self.notes.push(format!("Warning: {} is ignored: rjvm does not support {subject}", option.display()));
    }

    /// Defines the next free property of the series `prefix.0`, `prefix.1`...
    fn add_numbered(&mut self, prefix: &str, value: impl Into<OsString>) {
        let mut names = (0..).map(|index| format!("{prefix}.{index}"));
        let name = names.find(|name| self.options.property(name).is_none()).expect("the series has no end");
        self.options.set_property(name, value);
    }

    fn request(&mut self, request: Request) -> Result<(), String> {
        self.request = Some(request);
        self.words.rest();
        Ok(())
    }

    /// Decides what to run, and defines the properties that describe it.
    fn task(&mut self, operand: Option<OsString>, mut arguments: Vec<OsString>) -> Result<Option<Task>, String> {
        if self.task.is_some() {
            return Ok(mem::take(&mut self.task));
        }
        let Some(mut name) = operand else {
            // Assembling a snapshot runs no program.
            let assembly = (self.options.aot_mode == AotMode::Create).then_some(Task::Boot);
            return if self.jar { Err("-jar requires a jar file".into()) } else { Ok(assembly) };
        };
        let mode = match (self.jar, self.main_module.is_some(), self.source_version.take()) {
            (true, false, None) => {
                File::open(&name).map_err(|_| format!("Unable to access jarfile {}", name.display()))?;
                self.options.set_property("java.class.path", &name);
                LaunchMode::Jar
            }
            (false, true, None) => {
                self.options.set_property("jdk.module.main", name.split('/').next().unwrap_or_default());
                LaunchMode::Module
            }
            (false, false, Some(version)) => {
                self.options.set_property("jdk.internal.javac.source", version);
                LaunchMode::Source
            }
            (false, false, None) if name.ends_with(".java") && Path::new(&name).exists() => LaunchMode::Source,
            (false, false, None) => LaunchMode::Class,
            _ => return Err("Only one of -jar, --module and --source may be given".into()),
        };
        if mode == LaunchMode::Source {
            arguments.insert(0, mem::replace(&mut name, SOURCE_LAUNCHER.into()));
            self.add_numbered("jdk.module.addmods", "ALL-DEFAULT");
            self.options.vm_arguments.push("--add-modules=ALL-DEFAULT".into());
            self.options.set_property("sun.java.launcher.mode", "source");
        }
        let command: Vec<_> = [&name].into_iter().chain(&arguments).map(OsString::as_os_str).collect();
        self.options.set_property("sun.java.command", command.join(OsStr::new(" ")));
        let program = Program { mode, name, arguments };
        Ok(Some(if self.dry_run { Task::DryRun(program) } else { Task::Run(program) }))
    }
}

impl Standard {
    /// If `word` is this option: the value within the word, if there is one.
    fn recognize<'w>(&self, word: &'w OsStr) -> Option<Option<&'w OsStr>> {
        self.names.iter().find_map(|&name| match (word.strip_prefix(name)?, self.value) {
            (rest, _) if rest.is_empty() => Some(None),
            (rest, Value::Joined(_)) => Some(Some(rest)),
            (rest, Value::Optional(_)) => rest.strip_prefix(':').map(Some),
            (rest, Value::Separate(_)) if name.starts_with("--") => rest.strip_prefix('=').map(Some),
            _ => None,
        })
    }
}

fn unknown_flag(name: &str) -> String {
    match FLAGS.iter().find(|flag| flag.name == name) {
        Some(_) => format!("Invalid option for '{name}': write either -XX:+{name} or -XX:{name}=VALUE, not both"),
        None => format!("Unrecognized VM option '{name}'{}", suggestion(name)),
    }
}

/// A sentence that offers the known name nearest to `name`, or else points to the help.
fn suggestion(name: &str) -> String {
    let plain = |name: &str| name.trim_start_matches(['-', '+']).to_lowercase();
    let flags = FLAGS.iter().map(|flag| flag.name);
    let standard = STANDARD.iter().flat_map(|option| option.names.iter().copied());
    let scored = flags
        .chain(standard)
        .chain(foreign::list_names())
        .map(|known| (strsim::normalized_damerau_levenshtein(&plain(name), &plain(known)), known));
    match scored.filter(|&(score, _)| score >= 0.6).max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((_, known)) => {
            let flag = FLAGS.iter().find(|flag| flag.name == known);
            format!(". Did you mean '{}'?", flag.map_or(known.into(), crate::help::flag_syntax))
        }
        None => ". --help-extra lists the options.".into(),
    }
}
