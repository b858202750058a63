//! The JDK's state that belongs to one process, and how a process that starts from a snapshot gets its own.
//!
//! Invariant: every start runs the JDK's first and third boot phase again, which make the properties, the standard
//! streams, the signal handlers and the JDK's threads. The table undoes what those and later code left behind.

use rjvm_runtime::classes::reset;
use rjvm_runtime::execution::constant_fields::{Operand, Store};
use rjvm_runtime::execution::threads;
use rjvm_runtime::model::layout::Mark;
use rjvm_runtime::{ClassId, FieldId, Handle, JResult, KnownMethod, MethodId, Symbol, Thread, classes};

use super::storable;

/// How a piece of state is made anew. A name is that of a field of the row's class.
#[derive(Clone, Copy)]
pub enum Renewal {
    /// The class is stored uninitialized.
    Initializer,
    /// The field is stored as zero, in the class or in each instance.
    Zero(&'static str),
    /// The collection in the field is stored empty, in the class or in each instance.
    Empty(&'static str),
    /// At each start, the static field gets the number of processors.
    Processors(&'static str),
    /// At each start, the static field gets a random number below this bound.
    Random(&'static str, u64),
    /// At each start, the static field gets the result of the static method.
    Result(&'static str, KnownMethod),
    /// Like `Initializer`, unless the stored modules hold paths. Then the default file system is constructed again.
    FileSystem,
    /// At each start, the object in the static field has its constructor run again.
    Constructor(&'static str),
}

use Renewal::*;

impl Renewal {
    fn in_effect(self) -> Renewal {
        if matches!(self, FileSystem) && !keeps_file_system() { Initializer } else { self }
    }

    /// The name of the field that it is about.
    pub fn field(self) -> Option<&'static str> {
        match self {
            Initializer | FileSystem => None,
            Zero(name) | Empty(name) | Processors(name) | Random(name, _) | Result(name, _) | Constructor(name) => {
                Some(name)
            }
        }
    }
}

/// A test checks each row against the JDK.
pub const PROCESS_STATE: &[(&str, &[Renewal])] = &[
    // Properties, the environment and the working folder.
    (
        "java/lang/System",
        &[Zero("props"), Zero("in"), Zero("out"), Zero("err"), Zero("initialIn"), Zero("initialErr"), Zero("cons")],
    ),
    ("jdk/internal/misc/VM", &[Zero("savedProps"), Zero("initLevel")]),
    ("jdk/internal/util/StaticProperty", &[Initializer]),
    ("jdk/internal/util/SystemProps", &[Zero("customTmpdir")]),
    ("jdk/internal/loader/BootLoader", &[Result("JAVA_HOME", KnownMethod::StaticPropertyJavaHome)]),
    ("java/lang/ProcessEnvironment", &[Initializer]),
    ("java/lang/ProcessHandleImpl", &[Initializer]),
    ("java/lang/ProcessImpl", &[Initializer]),
    ("java/io/File", &[Constructor("FS")]),
    ("java/io/File$TempDirectory", &[Initializer]),
    ("java/nio/file/FileSystems$DefaultFileSystemHolder", &[Initializer]),
    ("java/nio/file/TempFileHelper", &[Initializer]),
    ("sun/nio/fs/DefaultFileSystemProvider", &[FileSystem]),
    ("java/io/FileDescriptor", &[Initializer]),
    // The locale, the time zone and logging.
    (
        "java/util/Locale",
        &[
            Result("defaultLocale", KnownMethod::LocaleInitDefault),
            Zero("defaultDisplayLocale"),
            Zero("defaultFormatLocale"),
        ],
    ),
    ("java/util/TimeZone", &[Zero("defaultTimeZone")]),
    ("java/util/logging/LogManager", &[Initializer]),
    // Threads, signals and shutdown.
    ("java/lang/ApplicationShutdownHooks", &[Initializer]),
    ("java/lang/Shutdown", &[Initializer]),
    ("java/lang/Terminator", &[Initializer]),
    ("java/lang/Thread$Constants", &[Initializer]),
    ("java/lang/Thread$ThreadIdentifiers", &[Initializer]),
    ("java/lang/Thread$ThreadNumbering", &[Initializer]),
    ("java/lang/VirtualThread", &[Initializer]),
    ("java/io/DeleteOnExitHook", &[Initializer]),
    ("jdk/internal/misc/InnocuousThread", &[Initializer]),
    ("jdk/internal/misc/Signal", &[Initializer]),
    ("jdk/internal/ref/Cleaner", &[Zero("first")]),
    ("jdk/internal/ref/CleanerFactory", &[Initializer]),
    ("jdk/internal/vm/ThreadContainers", &[Initializer]),
    // The processor count and the heap's size.
    ("java/util/concurrent/CompletableFuture", &[Initializer]),
    ("java/util/concurrent/ConcurrentHashMap", &[Processors("NCPU")]),
    ("java/util/concurrent/ForkJoinPool", &[Initializer]),
    ("java/util/concurrent/Phaser", &[Initializer]),
    ("java/util/concurrent/atomic/Striped64", &[Processors("NCPU")]),
    ("java/nio/Bits", &[Initializer]),
    // Seeds.
    ("java/lang/Math$RandomNumberGeneratorHolder", &[Initializer]),
    ("java/lang/StrictMath$RandomNumberGeneratorHolder", &[Initializer]),
    ("java/util/Collections", &[Zero("r")]),
    ("java/util/ImmutableCollections", &[Random("SALT32L", 1 << 32), Random("REVERSE", 2)]),
    ("java/util/SplittableRandom", &[Initializer]),
    ("java/util/UUID$Holder", &[Initializer]),
    ("java/util/concurrent/ThreadLocalRandom", &[Initializer]),
    // Class loaders, and what they hold open.
    (
        "java/lang/ClassLoader",
        &[Zero("scl"), Zero("classAssertionStatus"), Zero("packageAssertionStatus"), Zero("defaultAssertionStatus")],
    ),
    ("java/net/URL", &[Empty("handlers")]),
    ("java/util/zip/ZipFile$Source", &[Initializer]),
    ("jdk/internal/jimage/ImageReader$SharedImageReader", &[Initializer]),
    ("jdk/internal/jimage/ImageReaderFactory", &[Initializer]),
    ("jdk/internal/jimage/NativeImageBuffer", &[Initializer]),
    ("jdk/internal/loader/BuiltinClassLoader", &[Zero("ucp"), Zero("resourceCache"), Empty("moduleToReader")]),
    ("jdk/internal/loader/NativeLibraries$LibraryPaths", &[Initializer]),
    ("jdk/internal/loader/NativeLibraries", &[Empty("libraries"), Empty("loadedLibraryNames")]),
    ("jdk/internal/module/SystemModuleFinders$SystemImage", &[Initializer]),
    ("jdk/internal/perf/PerfCounter$CoreCounters", &[Initializer]),
    ("sun/nio/fs/NativeBuffers", &[Initializer]),
];

/// The fields of `StaticProperty` that are equal in all processes that use a snapshot, because its conditions cover them.
const CHECKED_PROPERTIES: [&str; 3] = ["JAVA_LOCALE_USE_OLD_ISO_CODES", "NATIVE_ENCODING", "SUN_JNU_ENCODING"];

/// Whether the snapshot holds the default file system, which the modules of a module path refer to.
pub(super) fn keeps_file_system() -> bool {
    rjvm_options::get().property("jdk.module.path").is_some()
}

/// The rows that `are_wanted`, of classes that have been initialized.
fn rows(are_wanted: impl Fn(Renewal) -> bool) -> Vec<(ClassId, Renewal)> {
    let initialized = |name| {
        let (name, mut loaders) = (Symbol::find(name)?, classes::all_loaders().filter(|loader| loader.privileged));
        loaders.find_map(|loader| loader.find(name)).filter(|class| class.is_initialized())
    };
    let all = PROCESS_STATE.iter().flat_map(|&(name, renewals)| renewals.iter().map(move |it| (name, it.in_effect())));
    all.filter(|&(_, renewal)| are_wanted(renewal)).filter_map(|(name, it)| Some((initialized(name)?, it))).collect()
}

fn field(class: ClassId, name: &str) -> FieldId {
    let found = class.fields.links().find(|field| field.name == name);
    found.unwrap_or_else(|| rjvm_runtime::model::known::report_missing_member(format_args!("{class}.{name}")))
}

/// The mirror of a static field's class, or each instance that has the field.
fn holders(t: &Thread, field: FieldId) -> Vec<Handle> {
    if field.is_static() {
        return vec![t.handle(field.holder.mirror(t))];
    }
    storable::reachable(t).filter(|object| object.is_instance_of(field.holder)).map(|it| t.handle(it)).collect()
}

/// Whether `class` is stored uninitialized, whatever has run.
pub(super) fn is_per_process(class: ClassId) -> bool {
    let is_reset = |renewals: &[Renewal]| matches!(renewals[0].in_effect(), Initializer);
    class.loader().privileged && PROCESS_STATE.iter().any(|&(name, renewals)| class.name == name && is_reset(renewals))
}

/// Whether a stored class's field gets another value in each process.
pub(super) fn is_renewed(field: FieldId) -> bool {
    let names = |renewal: &Renewal| renewal.field().is_some_and(|name| field.name == name);
    field.holder.is_boot()
        && PROCESS_STATE.iter().any(|&(class, it)| field.holder.name == class && it.iter().any(names))
}

/// Whether each start assigns the result of `method` to a static field of its class.
pub(super) fn computes_renewed_value(method: MethodId) -> bool {
    let is_match = |renewal: &Renewal| matches!(renewal, Result(_, known) if known.is(method));
    PROCESS_STATE.iter().any(|&(class, renewals)| method.holder.name == class && renewals.iter().any(is_match))
}

/// Whether a value that is computed from the static `field` is valid only in this process. A seed of iteration order, a
/// hint for sizing and the boot's phase change no specified result.
pub(super) fn identifies_process(field: FieldId) -> bool {
    let is_match = |renewal: &Renewal| match renewal.in_effect() {
        Initializer => true,
        Processors(_) | Random(..) | Zero("initLevel") => false,
        renewal => renewal.field().is_some_and(|name| field.name == name),
    };
    PROCESS_STATE.iter().any(|&(class, renewals)| field.holder.name == class && renewals.iter().any(is_match))
        && !(field.holder.name == "jdk/internal/util/StaticProperty"
            && CHECKED_PROPERTIES.iter().any(|&it| field.name == it))
}

/// Looks up the members that only [`renew`] uses. On a JDK that lacks one the build fails, and not each later start.
fn check_renewable(t: &mut Thread, rows: &[(ClassId, Renewal)]) -> JResult<()> {
    use KnownMethod::*;
    let mut methods = vec![UrlClassPathInit, ClassLoadersAppClassLoader, BuiltinClassLoaderSetClassPath, VmInitLevel];
    for &(class, renewal) in rows {
        renewal.field().inspect(|name| _ = field(class, name));
        match renewal {
            Result(_, method) => methods.push(method),
            FileSystem => methods.extend([
                DefaultFileSystem,
                DefaultFileSystemProvider,
                StaticPropertyUserDir,
                UnixFileSystemInit,
            ]),
            _ => {}
        }
    }
    methods.into_iter().try_for_each(|method| method.resolve(t).map(drop))
}

/// Removes this process's state. No Java code may run afterwards.
pub(super) fn remove(t: &mut Thread) -> JResult<()> {
    let rows = rows(|_| true);
    check_renewable(t, &rows)?;
    for &(class, renewal) in &rows {
        let Empty(name) = renewal else { continue };
        for holder in holders(t, field(class, name)) {
            let Some(collection) = t.keep(holder.get(t).reference_in(field(class, name))) else { continue };
            let clear = classes::find_method(collection.get(t).class(), Symbol::intern("clear"), Symbol::intern("()V"));
            t.call_selected::<()>(clear.expect("a collection can be cleared"), &[&collection])?;
        }
    }
    for (class, renewal) in rows {
        match renewal {
            Initializer => reset::uninitialize(t, class),
            Zero(name) | Result(name, _) => {
                let field = field(class, name);
                holders(t, field).iter().for_each(|holder| reset::clear_field(holder.get(t), field));
            }
            // The object is a file system, whose strings are all made again.
            Constructor(name) => {
                let object = class.mirror(t).reference_in(field(class, name)).expect("an initialized class has set it");
                object
                    .class()
                    .fields
                    .links()
                    .filter(|it| !it.is_static())
                    .for_each(|it| reset::clear_field(object, it));
            }
            Empty(_) | Processors(_) | Random(..) | FileSystem => {}
        }
    }
    Ok(())
}

fn assign(t: &Thread, field: FieldId, value: Operand<'_>) {
    let mirror = field.holder.mirror(t);
    assert!(!mirror.mark().contains(Mark::FOLDED), "nothing is compiled before the JDK has booted");
    // SAFETY: the table gives each static a value of its type, and none is folded.
    unsafe { Store::set(field.ty, value).apply(t, mirror, field.offset as usize) };
}

/// Makes the state of this process, up to the point at which the JDK's second boot phase has ended.
pub(super) fn renew(t: &mut Thread) -> JResult<()> {
    // Only these rows have work to do at a start.
    let rows = rows(|renewal| matches!(renewal, Processors(_) | Random(..) | Result(..) | Constructor(_) | FileSystem));
    threads::create_main_thread(t)?;
    t.invoke::<()>(KnownMethod::SystemInitPhase1, &[])?;
    for (class, renewal) in rows {
        match renewal {
            Processors(name) => {
                assign(t, field(class, name), Operand::Bits(crate::lang::system::processor_count() as u64))
            }
            Random(name, bound) => assign(t, field(class, name), Operand::Bits(fastrand::u64(..bound))),
            Result(name, method) => {
                let value: Handle = t.invoke(method, &[])?;
                assign(t, field(class, name), Operand::Reference(Some(&value)));
            }
            Constructor(name) => {
                let object = t.keep(class.mirror(t).reference_in(field(class, name))).expect("the object is stored");
                let constructor =
                    object.get(t).class().declared_method(Symbol::intern("<init>"), Symbol::intern("()V"));
                t.call::<()>(constructor.expect("the object has a plain constructor"), &[&object])?;
            }
            FileSystem => {
                let system: Handle = t.invoke(KnownMethod::DefaultFileSystem, &[])?;
                let provider: Handle = t.invoke(KnownMethod::DefaultFileSystemProvider, &[])?;
                let folder: Handle = t.invoke(KnownMethod::StaticPropertyUserDir, &[])?;
                t.invoke::<()>(KnownMethod::UnixFileSystemInit, &[&system, &provider, &folder])?;
            }
            Initializer | Zero(_) | Empty(_) => {}
        }
    }
    set_class_path(t)?;
    t.invoke(KnownMethod::VmInitLevel, &[&2])
}

/// Gives the application class loader the class path, as the JDK does when it makes that loader.
fn set_class_path(t: &mut Thread) -> JResult<()> {
    let options = rjvm_options::get();
    let path = options.property("java.class.path").filter(|path| !path.is_empty());
    let path = path.or(options.property("jdk.module.main").is_none().then_some("".as_ref()));
    let path = path.map(|path| crate::platform_strings::decode(t, path)).transpose()?;
    let constructor = KnownMethod::UrlClassPathInit.resolve(t)?;
    let class_path = t.construct(constructor, &[&path, &false])?;
    let loader: Handle = t.invoke(KnownMethod::ClassLoadersAppClassLoader, &[])?;
    t.invoke(KnownMethod::BuiltinClassLoaderSetClassPath, &[&loader, &class_path])
}
