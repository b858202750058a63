//! What a process must share with the one that made a snapshot: the JDK, and the options that shape the boot.

use std::collections::BTreeMap;

use rjvm_classfile::bytecode::Op;
use rjvm_options::Options;
use rjvm_runtime::classes::resolve::{self, Constant};
use rjvm_runtime::classes::strings;
use rjvm_runtime::{ClassId, Thread};
use serde::{Deserialize, Serialize};

/// The starts of the names of the JDK's own properties.
const JDK_PREFIXES: [&str; 4] = ["java.", "javax.", "jdk.", "sun."];
/// The classes whose reading of properties is repeated at each start.
const REREADERS: [&str; 8] = [
    "java/lang/ClassLoader",
    "java/lang/System",
    "java/lang/VersionProps",
    "jdk/internal/loader/ClassLoaders",
    "jdk/internal/loader/URLClassPath$JarLoader",
    "jdk/internal/misc/VM",
    "jdk/internal/util/SystemProps",
    "sun/launcher/LauncherHelper",
];
/// The classes that describe the JDK's modules. Their strings are the names of modules, packages and services.
const MODULE_TABLES: &[u8] = b"jdk/internal/module/SystemModules";
/// Module options that name files, or that make the boot print.
const UNSUPPORTED_PROPERTIES: [(&str, &str); 4] = [
    ("jdk.module.upgrade.path", "--upgrade-module-path"),
    ("jdk.module.patch.0", "--patch-module"),
    ("jdk.module.showModuleResolution", "--show-module-resolution"),
    ("jdk.module.validation", "--validate-modules"),
];

#[derive(Serialize, Deserialize)]
pub(super) struct Conditions {
    /// What must be equal, under the name by which a difference is reported.
    boot: BTreeMap<String, String>,
    /// The properties that stored JDK code may have read, with a checksum of each that the command line set.
    properties: BTreeMap<String, Option<u32>>,
}

/// Fails with the option that no snapshot can be combined with.
pub(super) fn check_supported(options: &Options) -> Result<(), &'static str> {
    let by_property = UNSUPPORTED_PROPERTIES.iter().find(|(name, _)| options.property(name).is_some());
    let unsupported = by_property.map(|&(_, option)| option);
    let unsupported = unsupported.or((!options.boot_class_path_append.is_empty()).then_some("-Xbootclasspath/a"));
    unsupported.or((!options.java_agents.is_empty()).then_some("-javaagent")).map_or(Ok(()), Err)
}

/// Whether a property decides what the boot does, whatever is stored.
pub(super) fn shapes_boot(name: &str) -> bool {
    name.starts_with("jdk.module.")
        || ["file.encoding", "java.locale.useOldISOCodes", "sun.java.launcher.mode"].contains(&name)
}

/// What shapes the boot. `is_application` adds what matters only to the classes of an application.
pub(super) fn of_boot(options: &Options, is_application: bool) -> BTreeMap<String, String> {
    let image = std::fs::metadata(options.jdk_home.join("lib/modules")).ok();
    let release = std::fs::read(options.jdk_home.join("release")).unwrap_or_default();
    // An application snapshot may be moved to another installation of the same JDK, so its header has a checksum.
    let image = image.map(|image| (image.len(), (!is_application).then(|| super::integrity::get_identity(&image))));
    let assertions = &options.assertions;
    let has_rules = !assertions.classes.is_empty() || !assertions.packages.is_empty();
    let assertions =
        if is_application || has_rules { format!("{assertions:?}") } else { assertions.system_default.to_string() };
    let fixed = [
        ("the JDK", format!("{:08x} {image:?}", crc32fast::hash(&release))),
        ("the locale's encoding", rjvm_options::select_locale()),
        ("the setting of assertions", assertions),
        ("the module path", super::class_path::describe_modules(options)),
        ("--enable-preview", options.enable_preview.to_string()),
        ("the setting of -Xverify", format!("{} {}", options.verify_local, options.verify_remote || !is_application)),
    ];
    let properties = options.properties.iter().filter(|(name, _)| shapes_boot(&name.to_string_lossy()));
    let properties = properties.map(|(name, value)| (format!("the property {}", name.display()), format!("{value:?}")));
    fixed.into_iter().map(|(name, value)| (name.to_string(), value)).chain(properties).collect()
}

fn checksum(options: &Options, property: &str) -> Option<u32> {
    options.property(property).map(|value| crc32fast::hash(value.as_encoded_bytes()))
}

/// The strings that the code of `class` has loaded so far, and that look like the JDK's properties.
fn properties_named_by<'a>(t: &'a Thread, class: &'a ClassId) -> impl Iterator<Item = String> {
    let executed = class.methods.iter().filter_map(|method| method.profile.get_ref()).flat_map(|it| it.linked());
    let constants = executed.filter_map(move |instruction| match instruction.op {
        Op::Ldc(index) => resolve::peek_constant(*class, index),
        _ => None,
    });
    let objects = constants.filter_map(|constant| match constant {
        Constant::Object(root) => root.get(t).filter(|object| object.class().name == "java/lang/String"),
        _ => None,
    });
    objects.map(strings::to_rust).filter(|text| JDK_PREFIXES.iter().any(|prefix| text.starts_with(prefix)))
}

impl Conditions {
    /// Those of this process, in which the code of `classes` has run and stays initialized.
    pub fn current(t: &Thread, classes: impl Iterator<Item = ClassId>, is_application: bool) -> Conditions {
        let options = rjvm_options::get();
        let readers =
            classes.filter(|class| class.loader().privileged && !REREADERS.iter().any(|&name| class.name == name));
        let readers = readers.filter(|class| !class.name.starts_with(MODULE_TABLES));
        let names = readers.flat_map(|class| Vec::from_iter(properties_named_by(t, &class)));
        let properties =
            names.map(|name| (checksum(options, &name), name)).map(|(value, name)| (name, value)).collect();
        Conditions { boot: of_boot(options, is_application), properties }
    }

    /// Fails with what is different.
    pub fn check(&self, options: &Options, is_application: bool) -> Result<(), String> {
        check_supported(options).map_err(|option| format!("no snapshot can be used with {option}"))?;
        let boot = of_boot(options, is_application);
        let differs = self.boot.keys().chain(boot.keys()).find(|&name| self.boot.get(name) != boot.get(name)).cloned();
        let property = || self.properties.iter().find(|&(name, &value)| checksum(options, name) != value);
        let differs = differs.or_else(|| property().map(|(name, _)| format!("the property {name}")));
        differs.map_or(Ok(()), |what| Err(format!("{what} is not the same as when it was made")))
    }
}
