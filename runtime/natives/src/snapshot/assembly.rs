//! Assembles a snapshot, in a process that has booted the slow way and runs no program.
//!
//! Invariant: loading and linking run no initializer of the application: only `initialization` does. Nothing is compiled.

use std::path::Path;
use std::time::Instant;

use rjvm_runtime::classes::preloaded::{self, Usage};
use rjvm_runtime::classes::profile::Profile;
use rjvm_runtime::classes::{self, eviction};
use rjvm_runtime::execution::tiering;
use rjvm_runtime::model::value::Word;
use rjvm_runtime::{ClassId, JResult, KnownMethod, Thread, fatal, gc, snapshot};
use rustc_hash::FxHashSet;

use super::conditions::Conditions;
use super::file::{self, Header};
use super::integrity::ModuleImage;
use super::progress::{self, Contents, Step};
use super::training::{self, Training};
use super::{call_sites, class_path, initialization, jdk_state, libraries, process_state, storable};

const WARM_UP: &str = "rjvm/boot/WarmUp";

/// Comes before the boot of a process that makes a snapshot.
pub(crate) fn prepare_to_build(t: &Thread) {
    tiering::suspend(true);
    t.use_other_hashes();
}

/// The result of a step that the snapshot can do without. The program meets the same exception when it gets there.
pub(super) fn optional<T>(t: &mut Thread, step: impl FnOnce(&mut Thread) -> JResult<T>) -> Option<T> {
    step(t).map_err(|thrown| t.catch(thrown)).ok()
}

fn warm_up(t: &mut Thread) -> JResult<()> {
    jdk_state::start(t);
    let class = classes::load_boot_class(t, WARM_UP.as_ref())?;
    let run = class.methods.links().find(|method| method.name == "run").expect("the warm-up has this method");
    let jdk = crate::platform_strings::decode(t, &rjvm_options::get().jdk_home)?;
    t.call_selected::<Word>(run, &[&jdk]).map(drop)
}

pub(crate) fn build_base(t: &mut Thread, path: &Path) -> JResult<std::convert::Infallible> {
    warm_up(t)?;
    // The JDK lists the classes that typical programs load.
    let listed = std::fs::read_to_string(rjvm_options::get().jdk_home.join("lib/classlist")).unwrap_or_default();
    for name in listed.lines().filter(|line| !line.starts_with(['#', '@'])).filter_map(|line| line.split(' ').next()) {
        optional(t, |t| classes::try_load_boot_class(t, name.as_ref())?.map_or(Ok(()), |it| classes::link(t, it)));
    }
    let header = Header::new(conditions(t, false));
    write(t, path, header, |_| ())
}

/// Loads and links the classes of the training run. The result has `None` for each that is not stored.
fn load_trained_classes(
    t: &mut Thread,
    training: &Training,
    versioned: &FxHashSet<Vec<u8>>,
) -> JResult<Vec<Option<ClassId>>> {
    let loaders = training::built_in_loaders(t)?;
    // Each run verifies the signatures of a jar itself, by its own security properties and its own date. It also
    // selects the version of each class of a multi-release jar.
    let storable = training.classes.iter().filter(|trained| !trained.is_signed && !versioned.contains(&trained.name));
    let mut names: FxHashSet<_> = storable.map(|trained| trained.name.clone()).collect();
    preloaded::restrict_loading(Some(names.clone()));
    let mut load = |trained: &training::TrainedClass| {
        let loader = *loaders.get(trained.loader)?;
        optional(t, |t| classes::load_for_name(t, loader, trained.name.as_ref()))?
    };
    let loaded: Vec<_> = progress::counted(training.classes.iter(), "classes").map(&mut load).collect();

    // The program defined these itself, or chose another version from a multi-release jar.
    let pairs = training.classes.iter().zip(&loaded).filter_map(|(trained, class)| Some((trained, (*class)?)));
    let is_different = |&(trained, class): &(&training::TrainedClass, _)| training::checksum(class) != trained.checksum;
    let different: Vec<_> = pairs.filter(is_different).map(|(_, class)| class).collect();
    different.iter().for_each(|class| _ = names.remove(class.name.bytes()));
    preloaded::restrict_loading(Some(names));
    preloaded::register_classes(t, Usage::Unused);
    different.iter().for_each(|&class| eviction::evict(t, &[class]));

    let mut link = |class: &ClassId| {
        let is_stored = !different.contains(class) && !preloaded::has_usage(*class, Usage::Evicted);
        is_stored && optional(t, |t| classes::link(t, *class)).is_some()
    };
    Ok(loaded.into_iter().map(|class| class.filter(&mut link)).collect())
}

pub(crate) fn assemble(t: &mut Thread, configuration: &Path, output: &Path) -> JResult<std::convert::Infallible> {
    let training = Training::read(configuration).unwrap_or_else(|error| fatal(error));
    let start = Instant::now();
    Step::Loading.begin();
    warm_up(t)?;
    let sources = class_path::find_sources(t);
    let versioned = class_path::find_versioned_classes(&sources);
    let loaded = load_trained_classes(t, &training, &versioned)?;
    let trained = || training.classes.iter().zip(&loaded).filter_map(|(trained, class)| Some((trained, (*class)?)));
    let methods =
        trained().flat_map(|(trained, class)| trained.methods.iter().map(move |(index, it)| (class, *index, it)));
    let methods: Vec<_> =
        methods.filter_map(|(class, index, it)| Some((class.methods.links().nth(index)?, it))).collect();

    let used: Vec<_> = trained().map(|(trained, class)| (class, trained.was_initialized)).collect();
    Step::Initializing.begin();
    let setups = initialization::initialize(t, &used).unwrap_or_else(|thrown| {
        let exception = t.catch(thrown);
        _ = t.invoke::<()>(KnownMethod::ThrowablePrintStackTrace, &[&exception]);
        fatal("The snapshot cannot be made: an initializer or a feature threw the exception above")
    });
    // Bootstrap methods run JDK code, which may read properties. Linking the other instructions runs none.
    let link = |t: &mut Thread, wants_bootstraps: bool| {
        for &(method, trained) in progress::counted(methods.iter(), "methods") {
            for &bci in
                trained.linked.iter().filter(|&&bci| call_sites::factory(&method, bci).is_some() == wants_bootstraps)
            {
                optional(t, |t| {
                    if call_sites::may_link(t, method, bci)? { Profile::of(method).link_early(t, bci) } else { Ok(()) }
                });
            }
        }
    };
    Step::Linking.begin();
    link(t, true);
    let conditions = conditions(t, true);
    link(t, false);
    for &(method, trained) in &methods {
        Profile::of(method).import(trained, |number| *loaded.get(number as usize)?);
    }
    let classes: Vec<_> = loaded.iter().copied().flatten().collect();
    let sources = class_path::describe(t, sources, &classes)?;
    let image = ModuleImage::read(&rjvm_options::get().jdk_home);
    let image = Some(image.unwrap_or_else(|error| fatal(format_args!("could not read the module image: {error}"))));
    let setups = setups.iter().map(|method| method.bits()).collect();
    let header = Header { sources, image, setups, ..Header::new(conditions) };
    Step::Writing.begin();
    write(t, output, header, |contents| progress::summarize(output, contents, start.elapsed()))
}

fn conditions(t: &Thread, is_application: bool) -> Conditions {
    let stays_initialized = |class: &ClassId| {
        class.is_initialized() && !process_state::is_per_process(*class) && jdk_state::shapes_stored_classes(*class)
    };
    Conditions::current(t, classes::all_classes(t).into_iter().filter(stays_initialized), is_application)
}

/// Verifies the snapshot, writes it, tells `report` what it holds, and ends the process.
fn write(
    t: &mut Thread,
    path: &Path,
    mut header: Header,
    report: impl FnOnce(Contents),
) -> JResult<std::convert::Infallible> {
    // Class loaders that are garbage go first, and the references to them are dealt with.
    gc::collect(t);
    while t.invoke(KnownMethod::ReferenceWaitForProcessing, &[])? {}
    let mut observations = jdk_state::stop(t);
    process_state::remove(t)?;
    preloaded::register_classes(t, Usage::Unused);
    initialization::undo_run_time(t);
    let reset_classes = jdk_state::reset(t, &mut observations);
    header.required_classes = reset_classes.required.iter().map(|class| class.bits()).collect();
    if rjvm_options::get().print_class_initialization {
        let written = initialization::write_table(t, path, &reset_classes.all);
        written.unwrap_or_else(|error| fatal(format_args!("could not write the table of classes: {error}")));
    }
    if let Err(violations) = storable::verify(t, &observations, &reset_classes) {
        fatal(format_args!("The snapshot cannot be made.\n{}", violations.trim_end()));
    }
    header.constant_references = reset_classes.constant_references;
    header.libraries = libraries::needed();
    let mut classes = classes::all_classes(t);
    classes.retain(|class| !class.is_array() && !class.is_primitive());
    let initialized = classes.iter().filter(|&&class| initialization::has_initialized_statics(class)).count();
    let classes = classes.len();
    snapshot::freeze(t, |regions, objects| {
        let written = file::write(path, header, regions);
        let bytes = written.unwrap_or_else(|error| fatal(format_args!("could not write {}: {error}", path.display())));
        report(Contents { classes, initialized, objects, bytes });
        std::process::exit(0)
    })
}
