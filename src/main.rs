//! The launcher: reads a `java` command line, finds the JDK, and starts the VM.

#![cfg_attr(not(test), no_main)]

mod api;
mod arguments;
mod cache;
mod crash;
mod flag_listing;
mod help;
mod java_home;
mod jdk;
mod log;
mod process;

use std::env;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use arguments::{Command, Request};
use rjvm_natives::snapshot::{self, Start};
use rjvm_options::{Launch, Stream, VM_NAME};
use rjvm_runtime::diagnostic;

/// The C entry point: see [`process::initialize`].
#[cfg_attr(not(test), unsafe(no_mangle))]
extern "C" fn main() -> ! {
    process::initialize();
    let outcome = run().inspect_err(|message| diagnostic!("Error: {message}"));
    std::process::exit((outcome != Ok(ExitCode::SUCCESS)).into())
}

fn run() -> Result<ExitCode, String> {
    let Command { request, mut options, log, notes } =
        arguments::parse(env::args_os().skip(1), |name| env::var_os(name))?;
    notes.iter().for_each(|note| diagnostic!("{note}"));
    match request {
        _ if options.print_flags_initial => print(&flag_listing::format_table(&Default::default())),
        Request::Launch(launch) => {
            options.jdk_home = jdk::find()?;
            options.jdk_version = jdk::read_runtime_version(&options.jdk_home);
            // Programs also run with the JDK's own directory, but the VMs that they fork are then HotSpot.
            options.java_home =
                java_home::find_or_create(&options.jdk_home).unwrap_or_else(|_| options.jdk_home.clone());
            if options.print_command_line_flags {
                print(&flag_listing::format_command_line(&options));
            }
            if options.print_flags_final {
                print(&flag_listing::format_table(&options));
            }
            log.install(snapshot::follows_training())?;
            let start = snapshot::plan(&mut options, jdk::cache_folder())?;
            rjvm_options::set(options);
            start_vm(&launch, &start);
        }
        Request::FullVersion(stream) => {
            let version = jdk::read_runtime_version(&jdk::find()?);
            match stream {
                Stream::Out => print(&format!("openjdk {version}\n")),
                Stream::Err => diagnostic!("openjdk full version \"{version}\""),
            }
        }
        Request::InternalVersion => {
            options.jdk_version = jdk::read_runtime_version(&jdk::find()?);
            print(&format!(
                "{VM_NAME} ({}) for linux-amd64 JRE ({})\n",
                options.format_vm_version(),
                options.jdk_version
            ));
        }
        Request::JavaHome => {
            let home = java_home::find_or_create(&jdk::find()?)
                .map_err(|error| format!("Cannot make a Java home: {error}"))?;
            print_path(&home);
        }
        Request::ApiJar => {
            let jar = cache_folder().and_then(|cache| api::extract_jar(&cache));
            print_path(&jar.map_err(|error| format!("Cannot write the API jar: {error}"))?);
        }
        Request::Help => print(&help::short()),
        Request::FullHelp => print(&help::full()),
        Request::LogHelp => print(&log::help()),
        Request::Nothing => {
            diagnostic!("{}", help::short().trim_end());
            return Ok(ExitCode::FAILURE);
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Writes to standard output. A reader that has seen enough, such as `head`, is no error.
fn print(text: &str) {
    let _ = io::stdout().write_all(text.as_bytes());
}

/// Prints `path` as a line of bytes, which need not be UTF-8.
fn print_path(path: &Path) {
    let _ = io::stdout().write_all(&[path.as_os_str().as_encoded_bytes(), b"\n"].concat());
}

fn cache_folder() -> io::Result<PathBuf> {
    jdk::cache_folder().ok_or_else(|| io::Error::other("neither XDG_CACHE_HOME nor HOME is set"))
}

fn start_vm(launch: &Launch, start: &Start) -> ! {
    if rjvm_options::get().max_fd_limit {
        process::raise_open_file_limit();
    }
    rjvm_runtime::initialize();
    rjvm_runtime::classes::set_api_classes(api::CLASSES);
    rjvm_jit::initialize();
    rjvm_natives::initialize();
    rjvm_serviceability::initialize();
    rjvm_natives::boot::run(launch, start)
}
