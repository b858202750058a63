//! The methods through which the VM sees a library's events, or does its work.
//!
//! Each has bytecode, and runs a built-in native instead.

use rjvm_classfile::bytecode::{InvokeKind, Op, instructions};
use rjvm_classfile::{Constant, ConstantPool, Opcode};

use crate::model::known::Known;
use crate::model::meta::Symbol;

/// The class of the Java API that stands for the VM. It is hooked in any loader, so that a bundled copy works too.
pub const API_CLASS: &str = "rjvm/Vm";

/// Each hooked class, with the names of its hooked methods. A test checks the rows against the JDK and the API.
pub const HOOKS: &[(&str, &[&str])] = &[
    ("java/io/ObjectInputStream", &["freeze"]),
    ("java/lang/Math", &["cos", "exp", "log", "pow", "sin", "sqrt", "tan"]),
    ("java/lang/invoke/DirectMethodHandle", &["allocateInstance"]),
    ("java/lang/invoke/MethodHandles$Lookup", &["unreflectSetter"]),
    (API_CLASS, &["allocate", "isLarval", "promote", "promoteAll", "declareMutable"]),
];

/// The names of the hooked methods of a class that is being defined.
pub(super) fn of(class: Symbol, is_boot: bool) -> &'static [&'static str] {
    let applies = |name: &str| class == name && (is_boot || name == API_CLASS);
    HOOKS.iter().find(|(name, _)| applies(name)).map_or(&[], |(_, methods)| methods)
}

/// Returns the bytecode of a method of the boot class `class`, with each call of `Reference.get0` replaced by a
/// `getfield` of the referent, or `None` if it has no such call.
///
/// Since JDK 25.0.5, `Reference.get` calls that native method. Both tiers execute the `getfield` with no call.
pub(super) fn inline_referent_loads(class: Symbol, pool: &ConstantPool, code: &[u8]) -> Option<Vec<u8>> {
    if class != Known::Reference.name() {
        return None;
    }
    let is_own_member = |index, name: &str, descriptor: &str| {
        let member = pool.member(index);
        class.bytes() == member.class && member.name == name.as_bytes() && member.descriptor == descriptor.as_bytes()
    };
    let (referent_index, _) = pool.iter().find(|&(index, constant)| {
        matches!(constant, Constant::Field { .. }) && is_own_member(index, "referent", "Ljava/lang/Object;")
    })?;
    let mut rewritten = None;
    for instruction in instructions(code) {
        if let Op::Invoke(InvokeKind::Virtual | InvokeKind::Special, index) = instruction.op
            && is_own_member(index, "get0", "()Ljava/lang/Object;")
        {
            let [high, low] = referent_index.to_be_bytes();
            let bytes = &mut rewritten.get_or_insert_with(|| code.to_vec())[instruction.bci as usize..];
            bytes[..3].copy_from_slice(&[Opcode::Getfield as u8, high, low]);
        }
    }
    rewritten
}
