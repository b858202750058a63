//! The ways to run a benchmark.

/// One way to run a benchmark. Of a table's columns, the first gives the right result, and the last is the one whose
/// speed-ups are given.
#[derive(Clone, Copy)]
pub struct Column {
    pub title: &'static str,
    pub on_rjvm: bool,
    pub flags: &'static [&'static str],
    /// What to append to the benchmark's class name.
    pub twin: &'static str,
    /// The traps to take out of rjvm.
    pub without: &'static str,
    /// Whether the VM is trained on the program first, and starts from its snapshot.
    pub snapshot: bool,
}

/// The suffix of a benchmark's twin, whose constants are folded in its source.
pub const IDEAL: &str = "Ideal";

/// Only an rjvm with the `removable-traps` feature reads this variable.
pub const WITHOUT_TRAPS: &str = "RJVM_WITHOUT_TRAPS";

const HOTSPOT: Column = Column { title: "HotSpot", on_rjvm: false, flags: &[], twin: "", without: "", snapshot: false };
const C1: Column = Column { title: "HotSpot, C1 only", flags: &["-XX:TieredStopAtLevel=1"], ..HOTSPOT };
const TRUSTING: Column = Column {
    title: "HotSpot, trusting finals",
    flags: &["-XX:+UnlockExperimentalVMOptions", "-XX:+TrustFinalNonStaticFields"],
    ..HOTSPOT
};
const LIMIT: Column = Column { title: "HotSpot, folded in source", twin: IDEAL, ..HOTSPOT };
const RJVM: Column = Column { title: "rjvm", on_rjvm: true, ..HOTSPOT };
const FOLDING: Column = Column { title: "rjvm, folding", flags: &["-XX:+FoldConstantFields"], ..RJVM };
const UNTRAPPED: Column = Column {
    title: "rjvm, folding, no FOLDED test",
    without: "interpreted-bytecode,compiled-bytecode,compiled-unsafe",
    ..FOLDING
};
const UNVERIFIED: Column = Column {
    title: "rjvm, folding, no verification",
    flags: &["-XX:+FoldConstantFields", "-XX:-VerifyConstantFields"],
    ..RJVM
};

pub const FOLDING_ON_AND_OFF: &[Column] = &[HOTSPOT, TRUSTING, RJVM, FOLDING];
pub const WITH_TWINS: &[Column] = &[HOTSPOT, TRUSTING, LIMIT, RJVM, FOLDING];
pub const COMPILERS: &[Column] = &[HOTSPOT, C1, RJVM, FOLDING];
pub const TRAPS: &[Column] = &[HOTSPOT, UNVERIFIED, UNTRAPPED, FOLDING];
pub const INTERPRETERS: &[Column] = &[Column { flags: &["-Xint"], ..HOTSPOT }, Column { flags: &["-Xint"], ..RJVM }];
pub const SNAPSHOTS: &[Column] = &[
    HOTSPOT,
    Column { title: "HotSpot, AOT cache", snapshot: true, ..HOTSPOT },
    RJVM,
    FOLDING,
    Column { title: "rjvm, snapshot", snapshot: true, ..RJVM },
];
