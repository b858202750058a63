//! Java agents: starting them from `-javaagent`, from the main jar's manifest or through the attach API.
//!
//! The JDK's library does this with JVMTI. Here its natives are built in, and an agent's index stands for its native
//! half.

mod transformers;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use rjvm_runtime::classes::{self, strings};
use rjvm_runtime::model::locks::{Mutex, Rank};
use rjvm_runtime::model::value::Word;
use rjvm_runtime::{ClassId, GlobalHandle, Handle, JResult, KnownMethod, Symbol, Thread, fatal, gc};

use rjvm_natives::builtin::{natives, unsupported};
use rjvm_natives::class_array;
use rjvm_natives::manifest::main_attribute;
use rjvm_natives::platform_strings;

natives! {
    "sun/instrument/InstrumentationImpl" {
        "jarFile" => |t: &mut Thread, _: Word, index: i64| t.new_string(&get_agent(index).jar),
        "setHasTransformers" => set_has_transformers::<false>,
        "setHasRetransformableTransformers" => set_has_transformers::<true>,
        "isModifiableClass0" => |_: &mut Thread, _: Word, _: i64, class: ClassId| Ok(classes::is_modifiable(class)),
        "isRetransformClassesSupported0" => |_: &mut Thread, _: Word, index: i64| Ok(get_agent(index).can_retransform),
        "retransformClasses0" => transformers::retransform,
        "redefineClasses0" => transformers::redefine,
        "getAllLoadedClasses0" => list_all_classes,
        "getInitiatedClasses0" => list_initiated_classes,
        "getObjectSize0" => get_object_size,
        "appendToClassLoaderSearch0" => append_to_search,
        "loadAgent0" => start_from_main_jar,
    }
}

struct Agent {
    jar: String,
    can_retransform: bool,
    instrumentation: OnceLock<GlobalHandle>,
    /// Of the kind that cannot retransform, and of the kind that can.
    has_transformers: [AtomicBool; 2],
}

static AGENTS: Mutex<Vec<Arc<Agent>>> = Mutex::new(Rank::Leaf, Vec::new());

fn get_agent(index: i64) -> Arc<Agent> {
    AGENTS.lock()[index as usize].clone()
}

/// How an agent comes into the VM.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    CommandLine,
    MainJar,
    Attachment,
}

/// Runs the `premain` of each agent on the command line. The system class loader must exist.
pub(crate) fn start_from_command_line(t: &mut Thread) -> JResult<()> {
    for option in &rjvm_options::get().java_agents {
        let option = platform_strings::decode(t, option)?;
        let option = strings::to_rust(option.get(t));
        let (path, arguments) = split_option(&option);
        if !start_agent(t, Origin::CommandLine, path, arguments)? {
            fatal(format_args!("the agent {path} is not a readable jar with a Premain-Class in its manifest"))
        }
    }
    Ok(())
}

/// Runs the `agentmain` of a jar that a tool has named. False if the jar has no such agent.
pub(crate) fn attach(t: &mut Thread, option: &str) -> JResult<bool> {
    let (path, arguments) = split_option(option);
    start_agent(t, Origin::Attachment, path, arguments)
}

fn start_from_main_jar(t: &mut Thread, path: Handle) -> JResult<()> {
    let path = strings::to_rust(path.get(t));
    start_agent(t, Origin::MainJar, &path, Some("")).map(drop)
}

/// Returns the path of the jar, and the agent's own options.
fn split_option(option: &str) -> (&str, Option<&str>) {
    option.split_once('=').map_or((option, None), |(path, rest)| (path, Some(rest)))
}

/// Starts the class that the manifest names. False if the jar cannot be read, or names none.
fn start_agent(t: &mut Thread, origin: Origin, path: &str, arguments: Option<&str>) -> JResult<bool> {
    let (key, entry) = match origin {
        Origin::CommandLine => ("Premain-Class", KnownMethod::CallPremain),
        Origin::MainJar => ("Launcher-Agent-Class", KnownMethod::CallAgentmain),
        Origin::Attachment => ("Agent-Class", KnownMethod::CallAgentmain),
    };
    let jar = t.new_string(path)?;
    let class_name = main_attribute(t, &jar, key).map_err(|thrown| t.catch(thrown));
    let Ok(Some(class_name)) = class_name else { return Ok(false) };
    let mut has_capability =
        |key| Ok(main_attribute(t, &jar, key)?.is_some_and(|value| value.eq_ignore_ascii_case("true")));
    let (can_redefine, can_retransform) =
        (has_capability("Can-Redefine-Classes")?, has_capability("Can-Retransform-Classes")?);
    if let Some(entries) = main_attribute(t, &jar, "Boot-Class-Path")? {
        let path = platform_strings::encode(t, &jar)?;
        extend_boot_class_path(t, origin, path.as_ref(), &entries)?;
    }
    append_to_class_path(t, &jar)?;

    let (instrumentation, has_transformers) = Default::default();
    let agent = Arc::new(Agent { jar: path.into(), can_retransform, instrumentation, has_transformers });
    let index = {
        let mut agents = AGENTS.lock();
        agents.push(agent.clone());
        agents.len() as i64 - 1
    };
    if index == 0 {
        classes::transformation::CLASS_FILE_LOAD.subscribe(transformers::transform);
    }
    let constructor = KnownMethod::InstrumentationInit.resolve(t)?;
    let warns = origin == Origin::Attachment && !rjvm_options::get().is_named("EnableDynamicAgentLoading");
    let instrumentation = t.construct(constructor, &[&index, &can_redefine, &false, &warns])?;
    agent.instrumentation.get_or_init(|| GlobalHandle::new(instrumentation.get(t)));
    let class_name = t.new_string(&class_name)?;
    let arguments = arguments.map(|arguments| t.new_string(arguments)).transpose()?;
    t.invoke::<()>(entry, &[&instrumentation, &class_name, &arguments]).map(|()| true)
}

/// Each entry is the path of a URI, which may be relative to the canonical path of the agent's jar.
fn extend_boot_class_path(t: &mut Thread, origin: Origin, jar: &Path, entries: &str) -> JResult<()> {
    let jar = jar.canonicalize().unwrap_or_else(|_| jar.to_owned());
    for entry in entries.split_whitespace() {
        let entry = t.new_string(entry.split_once('?').map_or(entry, |(path, _query)| path))?;
        let entry: Handle = t.invoke(KnownMethod::ParseUtilDecode, &[&entry])?;
        let entry = jar.with_file_name(platform_strings::encode(t, &entry)?);
        classes::append_to_boot_class_path(&entry);
        // As on HotSpot, the entries of an agent that comes later provide classes, but no resources.
        if origin == Origin::CommandLine {
            append_to_boot_resources(t, &entry)?;
        }
    }
    Ok(())
}

fn append_to_boot_resources(t: &mut Thread, entry: &Path) -> JResult<()> {
    let loader: Handle = t.invoke(KnownMethod::ClassLoadersBootLoader, &[])?;
    let entry = platform_strings::decode(t, entry)?;
    if t.invoke(KnownMethod::BuiltinClassLoaderHasClassPath, &[&loader])? {
        return t.invoke(KnownMethod::BuiltinClassLoaderAppendClassPath, &[&loader, &entry]);
    }
    let constructor = KnownMethod::UrlClassPathInit.resolve(t)?;
    let path = t.construct(constructor, &[&entry, &true])?;
    t.invoke(KnownMethod::BuiltinClassLoaderSetClassPath, &[&loader, &path])
}

fn append_to_class_path(t: &mut Thread, path: &Handle) -> JResult<()> {
    let loader: Handle = t.invoke(KnownMethod::GetSystemClassLoader, &[])?;
    let (name, ty) = (Symbol::intern("appendToClassPathForInstrumentation"), Symbol::intern("(Ljava/lang/String;)V"));
    match classes::find_method(loader.get(t).class(), name, ty) {
        Some(method) => t.call_selected(method, &[&loader, path]),
        None => unsupported(t, "a system class loader without appendToClassPathForInstrumentation"),
    }
}

fn append_to_search(t: &mut Thread, _: Word, _agent: i64, path: Handle, to_boot_loader: bool) -> JResult<()> {
    if !to_boot_loader {
        return append_to_class_path(t, &path);
    }
    classes::append_to_boot_class_path(platform_strings::encode(t, &path)?.as_ref());
    Ok(())
}

fn set_has_transformers<const RETRANSFORM: bool>(_: &mut Thread, _: Word, index: i64, has: bool) -> JResult<()> {
    get_agent(index).has_transformers[usize::from(RETRANSFORM)].store(has, Ordering::Release);
    Ok(())
}

fn get_object_size(t: &mut Thread, _: Word, _agent: i64, object: Handle) -> JResult<i64> {
    Ok(gc::object_size(object.get(t)) as i64)
}

fn list_all_classes(t: &mut Thread) -> JResult<Handle> {
    // A class that lost the race for its name, or broke a constraint, has a mirror too.
    list_classes(t, |element| element.is_hidden() || element.loader().find(element.name) == Some(element))
}

fn list_initiated_classes(t: &mut Thread, _: Word, _agent: i64, loader: Option<Handle>) -> JResult<Handle> {
    let loader = classes::loader_of(t, loader.as_ref());
    list_classes(t, |element| loader.find(element.name) == Some(element))
}

/// The classes that pass `test`, and the array classes of those and of the primitive types.
fn list_classes(t: &mut Thread, test: impl Fn(ClassId) -> bool) -> JResult<Handle> {
    let (_pin, mut listed) = (gc::ClassPin::new(t), classes::all_classes(t));
    listed.retain(|class| match class.element_class() {
        element if element.is_primitive() => class.is_array(),
        element => test(element),
    });
    class_array(t, &listed)
}
