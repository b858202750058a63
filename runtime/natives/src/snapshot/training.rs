//! The training run, which only records: the classes that it loaded, and what their methods did.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use rjvm_options::{AotMode, Options};
use rjvm_runtime::model::LoaderId;
use rjvm_runtime::model::locks::{Mutex, Rank};
use rjvm_runtime::snapshot::training::Trained;
use rjvm_runtime::{ClassId, Handle, JResult, KnownMethod, Thread, classes, field};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{build_id, file};

/// Tells the process that a training run starts to assemble that run's record, which the value names.
const ASSEMBLE_VARIABLE: &str = "RJVM_ASSEMBLE";

#[derive(Serialize, Deserialize)]
pub(super) struct Training {
    build: [u8; build_id::SIZE],
    /// In the order in which they were loaded.
    pub classes: Vec<TrainedClass>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct TrainedClass {
    /// Its index in [`built_in_loaders`].
    pub loader: usize,
    pub name: Vec<u8>,
    /// That of its class file.
    pub checksum: u32,
    pub was_initialized: bool,
    pub is_signed: bool,
    /// By their indices in the class.
    pub methods: Vec<(usize, Trained)>,
}

/// The boot, platform and application loaders. Only their classes are stored.
pub(super) fn built_in_loaders(t: &mut Thread) -> JResult<[LoaderId; 3]> {
    let platform: Handle = t.invoke(KnownMethod::ClassLoadersPlatformClassLoader, &[])?;
    let application: Handle = t.invoke(KnownMethod::ClassLoadersAppClassLoader, &[])?;
    Ok([None, Some(&platform), Some(&application)].map(|loader| classes::loader_of(t, loader)))
}

pub(super) fn checksum(class: ClassId) -> u32 {
    crc32fast::hash(&class.pool.bytes)
}

impl Training {
    fn of_this_run(t: &mut Thread) -> JResult<Training> {
        let loaders = built_in_loaders(t)?;
        let is_named = |class: &ClassId| !class.is_hidden() && !class.is_array() && !class.is_primitive();
        let loader = |class: ClassId| Some((class, loaders.iter().position(|&loader| loader == class.loader())?));
        let all: Vec<_> = classes::all_classes(t).into_iter().filter(is_named).filter_map(loader).collect();
        let numbers: FxHashMap<_, _> = all.iter().zip(0..).map(|(&(class, _), number)| (class, number)).collect();
        let record = |(class, loader): (ClassId, usize)| {
            let profiles =
                class.methods.iter().enumerate().filter_map(|(index, method)| Some((index, method.profile.get()?)));
            let methods =
                profiles.map(|(index, it)| (index, it.export(|class| numbers.get(&class).copied()))).collect();
            let (name, was_initialized) = (class.name.to_vec(), class.is_initialized());
            let is_signed = class.mirror(t).get_ref(field::CLASS_SIGNERS).is_some();
            TrainedClass { loader, name, checksum: checksum(class), was_initialized, is_signed, methods }
        };
        Ok(Training { build: build_id::get(), classes: all.into_iter().map(record).collect() })
    }

    pub fn read(path: &Path) -> Result<Training, String> {
        let training = fs::read(path).and_then(|text| Ok(serde_json::from_slice::<Training>(&text)?));
        let training =
            training.map_err(|error| format!("the training record {} cannot be read: {error}", path.display()))?;
        if training.build != build_id::get() {
            return Err(format!("another build of rjvm made the training record {}", path.display()));
        }
        Ok(training)
    }

    fn write(&self, path: &Path) -> io::Result<()> {
        file::replace(path, |file| io::Write::write_all(file, &serde_json::to_vec(self)?))
    }
}

/// Whether a training run has started this process, with its own options, to assemble its record.
pub fn follows_training() -> bool {
    env::var_os(ASSEMBLE_VARIABLE).is_some()
}

/// The training record and the output, if this process is to assemble a snapshot.
pub(super) fn assembly_request(options: &Options) -> Option<(PathBuf, PathBuf)> {
    match env::var_os(ASSEMBLE_VARIABLE) {
        Some(configuration) => Some((configuration.into(), options.aot_cache_output.clone()?)),
        None if options.aot_mode == AotMode::Create => {
            Some((options.aot_configuration.clone()?, options.aot_cache_output.clone().or(options.aot_cache.clone())?))
        }
        None => None,
    }
}

/// Whether the recording was written and assembled, once it has ended.
static RECORDING_SUCCEEDED: Mutex<Option<bool>> = Mutex::new(Rank::Recording, None);

/// Ends the recording of a training run. Returns false if none is in progress, or if writing it fails.
pub(crate) fn end_recording(t: &mut Thread) -> bool {
    if rjvm_options::get().aot_mode != AotMode::Record || follows_training() {
        return false;
    }
    let mut succeeded = t.lock(&RECORDING_SUCCEEDED);
    succeeded.is_none() && *succeeded.insert(write_recording(t))
}

/// Ends any recording at exit. Sets `exit_status` to 1 if writing it failed, now or earlier.
pub(super) fn finish_training(t: &mut Thread, exit_status: &mut i32) {
    if !end_recording(t) && *t.lock(&RECORDING_SUCCEEDED) == Some(false) {
        *exit_status = 1;
    }
}

/// Writes the training record and, for `-XX:AOTCacheOutput`, has a new process assemble it. On failure, it prints the
/// error and returns false.
fn write_recording(t: &mut Thread) -> bool {
    let options = rjvm_options::get();
    let training = match Training::of_this_run(t) {
        Ok(training) => training,
        Err(thrown) => {
            rjvm_runtime::diagnostic!(
                "Error: the training run could not be recorded: {}",
                t.describe(&t.catch(thrown))
            );
            return false;
        }
    };
    let finished = t.blocking(|| {
        let scratch = tempfile::tempdir()?;
        let record = options.aot_configuration.clone().unwrap_or_else(|| scratch.path().join("training.json"));
        training.write(&record)?;
        if options.aot_cache_output.is_none() {
            return Ok(true);
        }
        let mut assembly = Command::new(env::current_exe()?);
        let status = assembly.args(env::args_os().skip(1)).env(ASSEMBLE_VARIABLE, record).status()?;
        // A process that exits has explained itself.
        if status.code().is_none() {
            rjvm_runtime::diagnostic!("Error: the process that assembles the snapshot ended with {status}");
        }
        io::Result::Ok(status.success())
    });
    finished
        .inspect_err(|error| rjvm_runtime::diagnostic!("Error: the training run could not be recorded: {error}"))
        .unwrap_or(false)
}
