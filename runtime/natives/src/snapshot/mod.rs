//! Start-up snapshots: choosing one to start from, and making them.
//!
//! Invariant: except for classes that the user asked to initialize at build time, a program cannot tell that it started
//! from a snapshot. A snapshot is a cache: one that does not fit is never used, and can be made again.

mod assembly;
mod base;
mod build_id;
mod call_sites;
mod class_path;
mod conditions;
mod file;
mod initialization;
mod integrity;
pub(crate) mod jdk_state;
pub(crate) mod libraries;
mod process_state;
mod progress;
mod storable;
mod training;

use std::path::PathBuf;

use rjvm_options::AotMode;
use rjvm_runtime::execution::tiering;
use rjvm_runtime::model::meta::Meta;
use rjvm_runtime::{JResult, MethodId, Thread, classes, diagnostic, fatal};

pub(crate) use assembly::{assemble, build_base, prepare_to_build};
pub use base::is_private;
pub use file::{Snapshot, with_prefix};
pub use process_state::{PROCESS_STATE, Renewal};
pub(crate) use training::end_recording;
pub use training::follows_training;

/// How this process gets a booted JDK, and what for.
pub struct Start(pub(crate) Kind);

pub(crate) enum Kind {
    /// Boot the slow way.
    Cold,
    Resume(Box<Snapshot>),
    /// Boot the slow way, and write the base snapshot to this file.
    BuildBase(PathBuf),
    /// Boot the slow way, and write an application snapshot of this training run.
    Assemble {
        configuration: PathBuf,
        output: PathBuf,
    },
}

/// Decides how to start. It comes before the options are set, and before there is a second thread: to make the base
/// snapshot it forks, and in the child it changes `options`.
pub fn plan(options: &mut rjvm_options::Options, cache: Option<PathBuf>) -> Result<Start, String> {
    if let Some((configuration, output)) = training::assembly_request(options) {
        conditions::check_supported(options).map_err(|what| format!("A snapshot cannot be made with {what}"))?;
        // The limit is for the program. This process loads everything that the snapshot stores.
        options.max_metaspace_size = usize::MAX;
        return Ok(Start(Kind::Assemble { configuration, output }));
    }
    if let (Some(path), AotMode::Auto | AotMode::On) = (&options.aot_cache, options.aot_mode) {
        match Snapshot::open_application(path, options, cache.as_deref()) {
            Ok(snapshot) => return Ok(Start(Kind::Resume(snapshot.into()))),
            Err(why) if options.aot_mode == AotMode::On => {
                return Err(format!("The snapshot {} cannot be used: {why}", path.display()));
            }
            Err(why) => diagnostic!("WARNING: The snapshot {} is not used: {why}", path.display()),
        }
    }
    let uses_base = options.aot_mode != AotMode::Off && options.use_base_snapshot;
    Ok(Start(cache.filter(|_| uses_base).map_or(Kind::Cold, |cache| base::find_or_build(&cache, options))))
}

/// Maps a snapshot into the empty VM, and sets up what belongs to this process.
pub(crate) fn resume(t: &mut Thread, snapshot: &Snapshot) -> JResult<()> {
    snapshot.map().unwrap_or_else(|error| fatal(format_args!("could not map the snapshot: {error}")));
    if tracing::enabled!(target: "class+load", tracing::Level::INFO) {
        for class in classes::all_classes(t).iter().filter(|it| !it.is_array() && !it.is_primitive()) {
            tracing::info!(target: "class+load", "{class} source: snapshot");
        }
    }
    libraries::expect(&snapshot.header.libraries);
    // Stored finals are written here, so none may be folded yet.
    tiering::suspend(true);
    process_state::renew(t)?;
    class_path::relocate(t, &snapshot.header.sources)?;
    tiering::suspend(false);
    Ok(())
}

/// Initializes the JDK's classes that stored ones need, and runs the `@AOTRuntimeSetup` methods, once the JDK has booted.
pub(crate) fn run_setups(t: &mut Thread, snapshot: &Snapshot) -> JResult<()> {
    class_path::initialize_jar_reading(t, &snapshot.header.sources)?;
    for &bits in &snapshot.header.required_classes {
        // SAFETY: the bits are those of a class in the stored metadata.
        classes::initialize(t, unsafe { Meta::from_bits(bits) }.expect("a class's link is not zero"))?;
    }
    snapshot.header.constant_references.iter().try_for_each(|reference| reference.attach(t))?;
    snapshot.header.setups.iter().try_for_each(|&bits| t.call(stored_method(bits), &[]))
}

/// A method that a header names.
fn stored_method(bits: u32) -> MethodId {
    // SAFETY: the bits are those of a method in this metadata, or in the stored copy that has replaced it.
    unsafe { Meta::from_bits(bits) }.expect("a method's link is not zero")
}

/// Subscribes to the events that training and assembly use.
pub(crate) fn subscribe() {
    initialization::subscribe();
    crate::events::VM_EXIT.subscribe(training::finish_training);
}
