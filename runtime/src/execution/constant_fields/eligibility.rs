//! Which final fields may be folded. The protocol is right for all of them: this is only about what pays.

use std::fmt;

use rjvm_classfile::descriptor::package_name;
use rustc_hash::FxHashMap;

use crate::model::locks::Rank;
use crate::model::meta::MetadataTable;
use crate::model::{ClassTraits, FieldId, FieldTraits};

/// The packages whose finals HotSpot trusts, and which are folded without `-XX:+FoldConstantFields`.
const TRUSTED_PACKAGES: &[&str] = &[
    "java/lang",
    "java/lang/foreign",
    "java/lang/invoke",
    "jdk/incubator/vector",
    "jdk/internal/foreign",
    "jdk/internal/foreign/layout",
    "jdk/internal/reflect",
    "jdk/internal/vm/vector",
    "sun/invoke",
];

/// The JDK's finals that it rewrites in objects which are in use: class, field, and when.
const BUILT_IN_DENIALS: &[(&str, &str, &str)] =
    &[("java/math/BigDecimal", "intVal", "the JDK writes it when it serializes a number")];

/// Why a field is compiled as a plain load in every object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Denial {
    BuiltIn(&'static str),
    Flag,
    Declared,
    KeepsChanging,
}

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Denial::BuiltIn(reason) => reason,
            Denial::Flag => "listed in -XX:DenyConstantFields",
            Denial::Declared => "declared mutable",
            Denial::KeepsChanging => "it keeps changing",
        })
    }
}

/// Why a field was not folded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    NotFinal,
    NotEnabled,
    Uninitialized,
    Larval,
    Denied(Denial),
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Refusal::NotFinal => f.write_str("it is not final"),
            Refusal::NotEnabled => f.write_str("-XX:+FoldConstantFields is off"),
            Refusal::Uninitialized => f.write_str("its class is not initialized"),
            Refusal::Larval => f.write_str("its object is larval"),
            Refusal::Denied(denial) => write!(f, "it is denied: {denial}"),
        }
    }
}

/// The fields that were denied while the program ran. It grows only under the registry's lock.
static DENIED: MetadataTable<FxHashMap<FieldId, Denial>> = MetadataTable::new(Rank::FieldStates);

pub(super) fn deny(field: FieldId, denial: Denial) {
    DENIED.lock().insert(field, denial);
}

pub fn is_declared_mutable(field: FieldId) -> bool {
    DENIED.lock().get(&field) == Some(&Denial::Declared)
}

pub fn get_denial(field: FieldId) -> Option<Denial> {
    let patterns = &rjvm_options::get().deny_constant_fields;
    let is_listed = !patterns.is_empty() && patterns.matches(&field.holder.to_string(), &field.name.to_string());
    let built_in = BUILT_IN_DENIALS.iter().find(|&&(class, name, _)| field.name == name && field.holder.name == class);
    let learned = DENIED.lock().get(&field).copied();
    learned.or(is_listed.then_some(Denial::Flag)).or(built_in.map(|&(_, _, reason)| Denial::BuiltIn(reason)))
}

/// Whether a field is final, and may be folded without `-XX:+FoldConstantFields`.
pub fn is_always_folded(field: FieldId) -> bool {
    field.is_final() && is_trusted(field)
}

fn is_trusted(field: FieldId) -> bool {
    let (holder, package) = (field.holder, package_name(field.holder.name.bytes()));
    field.is_static()
        || field.traits.contains(FieldTraits::STABLE)
        || holder.traits.intersects(ClassTraits::HIDDEN | ClassTraits::RECORD)
        || holder.is_boot() && TRUSTED_PACKAGES.iter().any(|trusted| trusted.as_bytes() == package)
}

/// Whether the options let a final or stable field be folded, as long as it is not denied.
fn is_eligible(field: FieldId) -> bool {
    rjvm_options::get().fold_constant_fields || is_trusted(field)
}

pub(super) fn check(field: FieldId) -> Result<(), Refusal> {
    if !is_eligible(field) {
        return Err(Refusal::NotEnabled);
    }
    get_denial(field).map_or(Ok(()), |denial| Err(Refusal::Denied(denial)))
}
