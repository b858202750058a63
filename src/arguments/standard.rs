//! The table of options that are not `-XX` flags: their spellings, their help text and their effects.

use std::ffi::{OsStr, OsString};

use os_str_bytes::OsStrBytesExt;
use rjvm_options::{AssertionRule, FlagError, FlagValue, Origin, Size, Stream, Task};

use super::{Parser, Request, split};

/// How an option takes its value. The text stands for the value in help.
#[derive(Clone, Copy)]
pub enum Value {
    /// It has none.
    None,
    /// In the next argument, or after `=` if the option starts with `--`.
    Separate(&'static str),
    /// Straight after the option's name.
    Joined(&'static str),
    /// After a colon, if at all.
    Optional(&'static str),
}

/// Whom an option is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// The VM, which reports it among its input arguments.
    Vm,
    /// The launcher.
    Launcher,
    /// The launcher; and it decides what runs, so only the command line may have it.
    Command,
}

/// One row of [`STANDARD`].
pub struct Standard {
    /// Its spellings. The first is the one that the VM reports.
    pub names: &'static [&'static str],
    /// How it takes its value.
    pub value: Value,
    /// Its description, as Markdown.
    pub help: &'static str,
    pub(super) scope: Scope,
    pub(super) apply: fn(&mut Parser, &OsStr) -> Result<(), String>,
}

macro_rules! standard_options {
    ($($scope:ident $($name:literal)|+ $(, $value:ident($placeholder:literal))?: $help:literal => $apply:expr;)*) => {
        /// Every option that is not a `-XX` flag.
        pub static STANDARD: &[Standard] = &[$(Standard {
            names: &[$($name),+],
            value: [$(Value::$value($placeholder),)? Value::None][0],
            help: $help,
            scope: Scope::$scope,
            apply: $apply,
        },)*];
    };
}

/// Makes an effect that cannot fail fit the table.
macro_rules! always {
    (|$parser:ident, $value:pat_param| $effect:expr) => {
        |$parser, $value| {
            $effect;
            Ok(())
        }
    };
}

standard_options! {
    Launcher "--class-path" | "-classpath" | "-cp", Separate("PATH"):
        "Folders and jars to search, separated by `:`. `lib/*` stands for the jars in `lib`."
        => always!(|p, path| p.class_path = Some(path.into()));
    Command "-jar": "Run the main class of the jar that follows." => always!(|p, _| p.jar = true);
    Command "--module" | "-m", Separate("MODULE[/CLASS]"): "Run a module's main class."
        => always!(|p, module| p.main_module = Some(module.into()));
    Launcher "--source", Separate("VERSION"): "Run the file that follows as source code of that version."
        => always!(|p, version| p.source_version = Some(version.into()));
    Vm "-D", Joined("NAME=VALUE"): "Define a system property." => define_property;
    Vm "-enableassertions" | "-ea", Optional("CLASS|PACKAGE..."): "Turn assertions on."
        => always!(|p, name| set_assertions(p, name, true));
    Vm "-disableassertions" | "-da", Optional("CLASS|PACKAGE..."): "Turn assertions off."
        => always!(|p, name| set_assertions(p, name, false));
    Vm "-enablesystemassertions" | "-esa": "Turn the JDK's assertions on."
        => always!(|p, _| p.options.assertions.system_default = true);
    Vm "-disablesystemassertions" | "-dsa": "Turn the JDK's assertions off."
        => always!(|p, _| p.options.assertions.system_default = false);
    Vm "--enable-preview": "Allow classes that use this release's preview features."
        => always!(|p, _| p.options.enable_preview = true);

    Vm "--module-path" | "-p", Separate("PATH"): "Folders and jars of modules."
        => always!(|p, path| p.options.set_property("jdk.module.path", path));
    Vm "--upgrade-module-path", Separate("PATH"): "Modules that replace upgradeable ones of the JDK."
        => always!(|p, path| p.options.set_property("jdk.module.upgrade.path", path));
    Vm "--add-modules", Separate("MODULE,..."): "Resolve these modules too."
        => always!(|p, value| p.add_numbered("jdk.module.addmods", value));
    Vm "--limit-modules", Separate("MODULE,..."): "Observe only these modules."
        => always!(|p, value| p.options.set_property("jdk.module.limitmods", value));
    Vm "--add-reads", Separate("MODULE=TARGET,..."): "Let a module read others."
        => always!(|p, value| p.add_numbered("jdk.module.addreads", value));
    Vm "--add-exports", Separate("MODULE/PACKAGE=TARGET,..."): "Export a package."
        => always!(|p, value| p.add_numbered("jdk.module.addexports", value));
    Vm "--add-opens", Separate("MODULE/PACKAGE=TARGET,..."): "Open a package to reflection."
        => always!(|p, value| p.add_numbered("jdk.module.addopens", value));
    Vm "--patch-module", Separate("MODULE=PATH"): "Add or override a module's classes."
        => always!(|p, value| p.add_numbered("jdk.module.patch", value));
    Vm "--enable-native-access", Separate("MODULE,..."): "Let these modules, or `ALL-UNNAMED`, use native code."
        => always!(|p, value| p.add_numbered("jdk.module.enable.native.access", value));
    Vm "--illegal-native-access", Separate("allow|warn|deny"): "What happens when another module uses native code."
        => always!(|p, value| p.options.set_property("jdk.module.illegal.native.access", value));
    Vm "--sun-misc-unsafe-memory-access", Separate("allow|warn|debug|deny"):
        "What happens when `sun.misc.Unsafe` accesses memory."
        => |p, value| {
            let action: rjvm_options::Action = value.to_string_lossy().parse()?;
            p.options.set_property("sun.misc.unsafe.memory.access", action.name());
            Ok(())
        };
    Vm "--enable-final-field-mutation", Separate("MODULE,..."):
        "Let these modules, or `ALL-UNNAMED`, write final fields by reflection with no report (JEP 500)."
        => always!(|p, modules| p.options.final_field_mutation_modules.extend(listed(modules)));
    Vm "--illegal-final-field-mutation", Separate("allow|warn|debug|deny"):
        "What happens when another module writes a final field by reflection or a setter handle (JEP 500)."
        => |p, value| value.to_string_lossy().parse().map(|action| p.options.illegal_final_field_mutation = Some(action));
    Vm "-javaagent:", Joined("JAR[=OPTIONS]"): "Run an agent first. It may transform and redefine classes."
        => always!(|p, agent| {
            p.options.java_agents.push(agent.into());
            p.add_numbered("jdk.module.addmods", "java.instrument");
        });
    Vm "-Xbootclasspath/a:", Joined("PATH"): "Folders and jars for the boot loader to search last."
        => always!(|p, path| p.options.boot_class_path_append.extend(std::env::split_paths(path)));

    Vm "-Xmx" | "-mx", Joined("SIZE"): "The heap's limit." => |p, size| set_size(p, "MaxHeapSize", size);
    Vm "-Xms" | "-ms", Joined("SIZE"): "The heap's initial size."
        => |p, size| ["MinHeapSize", "InitialHeapSize"].into_iter().try_for_each(|flag| set_flag(p, flag, size));
    Vm "-Xmn", Joined("SIZE"): "The young generation's size." => |p, size| set_size(p, "NewSize", size);
    Vm "-Xss" | "-ss", Joined("SIZE"): "A thread's stack size; 1m by default."
        => |p, size| set_flag(p, "ThreadStackSize", parse_size(size)?.div_ceil(1024).to_string());
    Vm "-Xmaxjitcodesize", Joined("SIZE"): "The same as `-XX:ReservedCodeCacheSize`."
        => |p, size| set_size(p, "ReservedCodeCacheSize", size);
    Vm "-Xint" | "-XX:-UseCompiler" | "-XX:TieredStopAtLevel=0": "Only interpret." => always!(|p, _| p.options.interpret_only = true);
    Vm "-Xmixed": "Interpret, and compile what is hot: the default." => always!(|p, _| p.options.interpret_only = false);
    Vm "-Xbatch": "Wait for each compilation." => |p, _| set_flag(p, "BackgroundCompilation", "-");
    Vm "--initialize-at-build-time", Separate("NAME,..."): "Store these classes, or those of these packages, initialized."
        => always!(|p, names| p.options.initialize_at_build_time.extend(listed(names)));
    Vm "--initialize-at-run-time", Separate("NAME,..."): "Never store these classes initialized."
        => always!(|p, names| p.options.initialize_at_run_time.extend(listed(names)));
    Vm "--trace-object-instantiation", Separate("CLASS,..."): "Say where an instance that cannot be stored was made."
        => always!(|p, names| p.options.traced_instantiations.extend(listed(names)));
    Vm "--features", Separate("CLASS,..."): "Let these `rjvm.aot.Feature` classes change what a snapshot stores."
        => always!(|p, names| p.options.features.extend(listed(names)));
    Vm "--enable-aot-initialization", Separate("MODULE,..."): "Honour `@AOTSafeClassInitializer` in these modules."
        => always!(|p, names| p.options.aot_initialization_modules.extend(listed(names)));
    Vm "-Xshare:dump": "Make the base snapshot, and exit."
        => always!(|p, _| {
            p.notes.push("Warning: -Xshare:dump writes no CDS archive: rjvm uses -XX:AOTCacheOutput instead".into());
            p.task = Some(Task::Boot)
        });
    Vm "-Xshare:", Joined("auto|on|off"): "With `off`, boot the slow way, as with `-XX:-UseBaseSnapshot`."
        => always!(|p, mode| p.options.use_base_snapshot = mode != "off");
    Vm "-Xverify" | "-verify", Optional("none|remote|all"): "Whose bytecode is verified; `all` if omitted."
        => always!(|p, level| set_verification(p, &level.to_string_lossy()));
    Vm "-noverify": "The same as `-Xverify:none`." => always!(|p, _| set_verification(p, "none"));
    Vm "-verifyremote": "The same as `-Xverify:remote`." => always!(|p, _| set_verification(p, "remote"));

    Vm "-Xlog", Optional("TAGS:OUTPUT:DECORATORS:OPTIONS"): "Log what the VM does. `-Xlog:help` lists the tags."
        => |p, value| match value.to_str() {
            Some("help") => p.request(Request::LogHelp),
            _ => p.log.configure(value, &mut p.notes),
        };
    Vm "-Xloggc:", Joined("FILE"): "The same as `-Xlog:gc:FILE`."
        => |p, file| p.log.configure(["gc:file=".as_ref(), file, "".as_ref()].join(OsStr::new("\"")), &mut p.notes);
    Vm "-XX:+PrintGC" | "-XX:+PrintGCDetails" | "-verbosegc": "The same as `-Xlog:gc`."
        => |p, _| p.log.configure("gc", &mut p.notes);
    Vm "-verbose", Optional("class|gc"): "The same as `-Xlog:class+load,class+unload` or `-Xlog:gc`."
        => |p, what| {
            let is_class = what.is_empty() || what == "class";
            p.log.configure(if is_class { "class+load,class+unload".as_ref() } else { what }, &mut p.notes)
        };
    Vm "-XX:+IgnoreUnrecognizedVMOptions": "Skip unknown options." => always!(|p, _| p.ignore_unknown_options = true);
    Vm "-XX:-IgnoreUnrecognizedVMOptions": "Refuse them again." => always!(|p, _| p.ignore_unknown_options = false);
    Launcher "-XX:VMOptionsFile=", Joined("FILE"): "Read options from this file, in the syntax of `JAVA_TOOL_OPTIONS`."
        => |p, path| p.read_options_file(path, p.origin, split::variable);
    Vm "-XX:Flags=", Joined("FILE"): "Read flags from this file, in which they lack the `-XX:`."
        => |p, path| p.read_options_file(path, Origin::ConfigFile, split_flags_file);
    Vm "-XX:AutoBoxCacheMax=", Joined("NUMBER"): "The largest `Integer` that `valueOf` shares."
        => |p, text| {
            let mut high = 0i32;
            high.assign_argument(text)?;
            p.options.set_property("java.lang.Integer.IntegerCache.high", high.to_string());
            Ok(())
        };
    Launcher "-Xdiag": "Print a stack trace with the launcher's errors."
        => always!(|p, _| p.options.set_property("sun.java.launcher.diag", "true"));
    Launcher "--disable-@files": "Read no further `@argfile`." => always!(|p, _| p.words.expand_files = false);
    Launcher "-XshowSettings", Optional("CATEGORY"): "Print the JDK's settings, and go on."
        => always!(|p, category| p.launch.show_settings =
            Some(format!("-XshowSettings{}{}", if category.is_empty() { "" } else { ":" }, category.display())));
    Launcher "--show-module-resolution": "Print how modules are resolved, and go on."
        => always!(|p, _| p.options.set_property("jdk.module.showModuleResolution", "true"));
    Launcher "-showversion": "Print the version to standard error, and go on."
        => always!(|p, _| p.launch.show_version = Some(Stream::Err));
    Launcher "--show-version": "Print the version to standard output, and go on."
        => always!(|p, _| p.launch.show_version = Some(Stream::Out));

    Command "-version": "Print the version to standard error." => |p, _| only_version(p, Stream::Err);
    Command "--version": "Print the version to standard output." => |p, _| only_version(p, Stream::Out);
    Command "-fullversion": "Print the JDK's full version to standard error."
        => |p, _| p.request(Request::FullVersion(Stream::Err));
    Command "--full-version": "Print the JDK's full version to standard output."
        => |p, _| p.request(Request::FullVersion(Stream::Out));
    Launcher "-Xinternalversion": "Print the VM's name and version." => |p, _| p.request(Request::InternalVersion);
    Command "--dry-run": "Load the main class, but do not run it." => always!(|p, _| p.dry_run = true);
    Launcher "--list-modules": "List the observable modules." => always!(|p, _| p.task = Some(Task::ListModules));
    Launcher "--describe-module" | "-d", Separate("MODULE"): "Describe a module."
        => always!(|p, module| p.task = Some(Task::DescribeModule(module.into())));
    Launcher "--validate-modules": "Check the modules on the module path."
        => always!(|p, _| {
            p.options.set_property("jdk.module.validation", "true");
            p.task = Some(Task::Boot)
        });
    Command "--print-java-home": "Print a folder to use as `JAVA_HOME`, whose `bin/java` is rjvm."
        => |p, _| p.request(Request::JavaHome);
    Command "--print-api-jar": "Print the path of the jar with the package `rjvm`, to compile against."
        => |p, _| p.request(Request::ApiJar);
    Command "--help" | "-help" | "-h" | "-?": "Print the main options." => |p, _| p.request(Request::Help);
    Command "--help-extra" | "-X": "Print every option." => |p, _| p.request(Request::FullHelp);
}

fn define_property(parser: &mut Parser, definition: &OsStr) -> Result<(), String> {
    let (name, value) = definition.split_once('=').unwrap_or((definition, "".as_ref()));
    match &*name.to_string_lossy() {
        "java.class.path" => parser.class_path = Some(value.into()),
        text if is_module_option(text) => {
            parser.notes.push(format!("Warning: -D{text} is ignored: only the module options may set it"));
        }
        text => {
            if JMX_AGENT_PROPERTIES.contains(&text) && value != "false" {
                parser.warn_unsupported(format!("-D{text}").as_ref(), "starting the JMX agent");
            }
            parser.options.set_property(name, value);
        }
    }
    Ok(())
}

/// The properties with which HotSpot opens a JMX connector.
const JMX_AGENT_PROPERTIES: [&str; 3] =
    ["com.sun.management.jmxremote", "com.sun.management.jmxremote.port", "com.sun.management.config.file"];

/// Whether this is a property through which the launcher hands an option to the module system.
fn is_module_option(name: &str) -> bool {
    const KINDS: [&str; 7] =
        ["add", "enable.native.access", "illegal.native.access", "limitmods", "patch", "path", "upgrade.path"];
    name.strip_prefix("jdk.module.").is_some_and(|rest| KINDS.iter().any(|kind| rest.starts_with(kind)))
}

/// Splits the `text` of a `-XX:Flags` file into `-XX` options.
fn split_flags_file(text: &OsStr) -> Option<Vec<OsString>> {
    let flags = split::file(text.as_encoded_bytes());
    Some(flags.iter().map(|flag| ["-XX".as_ref(), &**flag].join(OsStr::new(":"))).collect())
}

fn set_assertions(parser: &mut Parser, name: &OsStr, enabled: bool) {
    let (assertions, name) = (&mut parser.options.assertions, name.to_string_lossy());
    match name.strip_suffix("...") {
        Some(package) => assertions.packages.push(AssertionRule { name: package.into(), enabled }),
        None if name.is_empty() => assertions.user_default = enabled,
        None => assertions.classes.push(AssertionRule { name: name.into(), enabled }),
    }
}

/// Sets the `-XX` flag that an option is short for, which then counts as given on the command line.
fn set_flag(parser: &mut Parser, name: &str, value: impl AsRef<OsStr>) -> Result<(), String> {
    parser.options.set_flag_from(parser.origin, name, value.as_ref()).map_err(|error| match error {
        FlagError::Malformed(reason) => reason,
        FlagError::Unknown => unreachable!("no flag is called {name}"),
    })
}

fn parse_size(text: &OsStr) -> Result<Size, String> {
    let mut size: Size = 0;
    size.assign_argument(text).map(|()| size)
}

fn set_size(parser: &mut Parser, flag: &str, text: &OsStr) -> Result<(), String> {
    if parse_size(text)? == 0 { Err("the size must not be 0".into()) } else { set_flag(parser, flag, text) }
}

fn set_verification(parser: &mut Parser, level: &str) {
    (parser.options.verify_remote, parser.options.verify_local) = match level {
        "none" => (false, false),
        "remote" => (true, false),
        "all" | "" => (true, true),
        _ => {
            parser
                .unknown_option
                .get_or_insert(format!("Invalid option '-Xverify:{level}': expected none, remote or all"));
            return;
        }
    };
}

fn only_version(parser: &mut Parser, stream: Stream) -> Result<(), String> {
    parser.launch.show_version = Some(stream);
    parser.task = Some(Task::Boot);
    // As `java` does, so that `-version` may be put in front of any command line.
    parser.words.rest();
    Ok(())
}

/// The items of a list with commas.
fn listed(items: &OsStr) -> impl Iterator<Item = String> {
    items.split(',').filter(|item| !item.is_empty()).map(|item| item.to_string_lossy().into())
}
