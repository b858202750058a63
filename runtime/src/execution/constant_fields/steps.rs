//! The steps of the protocol, by name, so that tests can show that each is needed and benchmarks what each costs.
//!
//! Invariant: a build without debug assertions cannot disable any, unless it has the `removable-traps` feature.

use std::sync::LazyLock;

const ARE_REMOVABLE: bool = cfg!(any(debug_assertions, feature = "removable-traps"));

/// Lists the names of the steps to disable, with commas between them.
const VARIABLE: &str = "RJVM_WITHOUT_TRAPS";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProtocolStep {
    /// The interpreter's `putfield` and `putstatic` test `FOLDED`.
    InterpretedBytecode,
    /// Compiled ones do.
    CompiledBytecode,
    /// The compiled forms of `Unsafe`'s stores do, in which reflection and handles end.
    CompiledUnsafe,
    /// The runtime's forms of those do.
    Unsafe,
    /// JNI's `Set<Type>Field` and `SetStatic<Type>Field` do.
    Jni,
    /// Installation reads each folded field again.
    Installation,
    /// Invalidation marks the frames on the threads' stacks.
    Frames,
    /// An exception does not enter a handler in invalid code.
    Unwinding,
    /// A continuation's frames of invalid code are marked when it resumes.
    Continuations,
}

const NAMES: [(&str, ProtocolStep); 9] = [
    ("interpreted-bytecode", ProtocolStep::InterpretedBytecode),
    ("compiled-bytecode", ProtocolStep::CompiledBytecode),
    ("compiled-unsafe", ProtocolStep::CompiledUnsafe),
    ("unsafe", ProtocolStep::Unsafe),
    ("jni", ProtocolStep::Jni),
    ("installation", ProtocolStep::Installation),
    ("frames", ProtocolStep::Frames),
    ("unwinding", ProtocolStep::Unwinding),
    ("continuations", ProtocolStep::Continuations),
];

static REMOVED: LazyLock<Vec<ProtocolStep>> = LazyLock::new(|| {
    let find_step = |name: &str| match NAMES.iter().find(|row| row.0 == name) {
        Some(&(_, step)) => step,
        None => crate::fatal(format_args!("{VARIABLE} lists \"{name}\", which is not a step of the protocol")),
    };
    std::env::var(VARIABLE).unwrap_or_default().split_terminator(',').map(find_step).collect()
});

impl ProtocolStep {
    /// Whether the step is enabled.
    #[inline]
    pub fn is_enabled(self) -> bool {
        !ARE_REMOVABLE || !REMOVED.contains(&self)
    }
}
