//! What the VM reports about itself: its name, its version, and its flags for `PrintFlagsFinal` and the MXBean.
//!
//! Invariant: each value is the one in effect, even if the user requested another.

use crate::flags::{FLAGS, Options};

/// `java.vm.name`. Libraries and scripts test its start, or its second word, before they use OpenJDK's interfaces.
pub const VM_NAME: &str = "OpenJDK 64-Bit Server VM (rjvm)";

/// The source of a flag's value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    /// Nothing has set the flag.
    Default,
    /// The command line, an argument file or `JDK_JAVA_OPTIONS`.
    #[default]
    CommandLine,
    /// `JAVA_TOOL_OPTIONS` or `_JAVA_OPTIONS`.
    Environment,
    /// The file of `-XX:Flags`.
    ConfigFile,
    /// The VM derived the value from other flags or from the machine.
    Ergonomic,
    /// The user requested another value for one of [`FIXED_FLAGS`].
    Overridden,
}

/// The name, type and value of each HotSpot flag that launchers and libraries read, and that is constant in rjvm.
pub static FIXED_FLAGS: &[(&str, &str, &str)] = &[
    // The object layout of docs/machine-model.md. The header has 8 bytes, like HotSpot's compact one.
    ("CompactStrings", "bool", "true"),
    ("ObjectAlignmentInBytes", "int", "8"),
    ("UseCompactObjectHeaders", "bool", "true"),
    ("UseCompressedClassPointers", "bool", "true"),
    ("UseCompressedOops", "bool", "true"),
    // The collector is none of HotSpot's, and has no regions and no concurrent cycle.
    ("G1HeapRegionSize", "size_t", "0"),
    ("G1ReservePercent", "uint", "0"),
    ("InitiatingHeapOccupancyPercent", "uint", "0"),
    ("UseG1GC", "bool", "false"),
    ("UseParallelGC", "bool", "false"),
    ("UseSerialGC", "bool", "false"),
    ("UseShenandoahGC", "bool", "false"),
    ("UseZGC", "bool", "false"),
    // Features that rjvm lacks.
    ("OnError", "ccstrlist", ""),
    ("OnOutOfMemoryError", "ccstrlist", ""),
    ("UseJVMCICompiler", "bool", "false"),
    ("UseStringDeduplication", "bool", "false"),
];

/// A flag with its value in effect.
pub struct ReportedFlag {
    /// The name after `-XX:`.
    pub name: &'static str,
    /// The name of its C++ type in HotSpot.
    pub type_name: &'static str,
    /// The value, with a size in bytes.
    pub value: String,
    /// The source of the value.
    pub origin: Origin,
}

impl Options {
    /// Returns `java.vm.version`. It starts with the JDK's version, and is valid for `Runtime.Version.parse`.
    pub fn format_vm_version(&self) -> String {
        format!("{}-rjvm-{}", self.jdk_version, env!("CARGO_PKG_VERSION"))
    }

    /// Records that the user set the flag `name` to `value`, if it is one of [`FIXED_FLAGS`].
    pub fn record_fixed_flag(&mut self, origin: Origin, name: &str, value: &str) {
        if let Some(&(name, _, fixed_value)) = FIXED_FLAGS.iter().find(|flag| flag.0 == name) {
            self.named.push((name, if value == fixed_value { origin } else { Origin::Overridden }));
        }
    }

    /// Returns the implemented flags and [`FIXED_FLAGS`], sorted by name.
    pub fn report_flags(&self) -> Vec<ReportedFlag> {
        let defaults = Options::default();
        let report_flag = |name, type_name, value: String, default_value: &str| {
            let user_origin = self.named.iter().rfind(|named| named.0 == name).map(|named| named.1);
            let origin =
                user_origin.unwrap_or(if value == default_value { Origin::Default } else { Origin::Ergonomic });
            ReportedFlag { name, type_name, value, origin }
        };
        let implemented = FLAGS
            .iter()
            .map(|flag| report_flag(flag.name, flag.type_name, (flag.plain)(self), &(flag.plain)(&defaults)));
        let fixed =
            FIXED_FLAGS.iter().map(|&(name, type_name, value)| report_flag(name, type_name, value.into(), value));
        let mut flags: Vec<_> = implemented.chain(fixed).collect();
        flags.sort_by_key(|flag| flag.name);
        flags
    }
}
