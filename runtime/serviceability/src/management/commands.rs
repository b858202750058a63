//! The diagnostic commands of `jcmd`.

use rjvm_runtime::{Thread, gc, os_message};

use super::thread_dump;

/// The output, or an error message.
type CommandResult = Result<String, String>;

struct Command {
    name: &'static str,
    /// The options that it accepts.
    options: &'static [&'static str],
    /// It receives the options that are set, and the rest of the line.
    run: fn(&mut Thread, &[&str], &str) -> CommandResult,
}

const COMMANDS: &[Command] = &[
    Command { name: "GC.heap_dump", options: &["-all"], run: dump_heap },
    Command { name: "GC.run", options: &[], run: collect },
    // There is only one form of the dump.
    Command { name: "Thread.print", options: &["-l", "-e"], run: |t, _, _| Ok(thread_dump::format_thread_dump(t)) },
    Command { name: "help", options: &[], run: |_, _, _| Ok(format_help()) },
];

/// Runs a line: a command's name, its options, and its argument.
pub fn run(t: &mut Thread, line: &str) -> CommandResult {
    let (name, mut rest) = split_word(line);
    let Some(command) = COMMANDS.iter().find(|command| command.name == name) else {
        return Err(format!("rjvm does not support the command {name}. {}", format_help()));
    };
    let mut options = Vec::new();
    while rest.starts_with('-') {
        let option;
        (option, rest) = split_word(rest);
        options.push(option.trim_end_matches("=true"));
    }
    match options.iter().find(|option| !command.options.contains(option)) {
        Some(option) => Err(format!("rjvm does not support the option {option} of {name}")),
        None => (command.run)(t, &options, rest),
    }
}

fn split_word(text: &str) -> (&str, &str) {
    text.trim().split_once(' ').map_or((text.trim(), ""), |(word, rest)| (word, rest.trim_start()))
}

fn format_help() -> String {
    let names: String = COMMANDS.iter().map(|command| format!("{}\n", command.name)).collect();
    format!("The following commands are available:\n{names}")
}

fn collect(t: &mut Thread, _: &[&str], _: &str) -> CommandResult {
    gc::collect(t);
    Ok(String::new())
}

fn dump_heap(t: &mut Thread, options: &[&str], file: &str) -> CommandResult {
    let path = rjvm_options::with_process_id(file.trim_matches(['"', '\'']));
    if path.is_empty() {
        return Err("GC.heap_dump needs the name of a file".into());
    }
    let size = super::write_heap_dump(t, &path, !options.contains(&"-all"));
    let size = size.map_err(|error| format!("Unable to create {}: {}", path.display(), os_message(&error)))?;
    Ok(format!("Heap dump file created [{size} bytes]\n"))
}
