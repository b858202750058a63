//! Which call sites and dynamic constants can be linked at build time without the program being able to tell.

use rjvm_classfile::attribute::BootstrapMethod;
use rjvm_classfile::bytecode::{InvokeKind, Op, decode};
use rjvm_classfile::{Constant, descriptor};
use rjvm_runtime::model::ClassTraits;
use rjvm_runtime::{ClassId, JResult, MethodId, Thread, classes};

pub(super) const LAMBDAS: &[u8] = b"java/lang/invoke/LambdaMetafactory";
pub(super) const CONCATENATION: &[u8] = b"java/lang/invoke/StringConcatFactory";
/// The classes whose bootstrap methods have no effect beyond the call site that they make.
const PURE_FACTORIES: [&[u8]; 4] =
    [LAMBDAS, CONCATENATION, b"java/lang/runtime/ObjectMethods", b"java/lang/runtime/SwitchBootstraps"];

/// The constant-pool entry that the instruction names, and its bootstrap method, if it has one.
fn bootstrap_of(method: &MethodId, bci: u16) -> Option<(u16, BootstrapMethod<'_>)> {
    let (Op::Invoke(InvokeKind::Dynamic, index) | Op::Ldc(index)) = decode(&method.code, bci.into()).op else {
        return None;
    };
    let (Constant::Dynamic { bootstrap, .. } | Constant::InvokeDynamic { bootstrap, .. }) =
        method.holder.constants().get(index)?
    else {
        return None;
    };
    Some((index, method.holder.bootstrap_method(bootstrap)?))
}

/// The class of the instruction's bootstrap method.
pub(super) fn factory(method: &MethodId, bci: u16) -> Option<&[u8]> {
    let constants = method.holder.constants();
    let Constant::MethodHandle { member, .. } = constants.get(bootstrap_of(method, bci)?.1.method)? else {
        return None;
    };
    Some(constants.member(member).class)
}

/// Whether linking the instruction runs no code of the program.
pub(super) fn may_link(t: &mut Thread, method: MethodId, bci: u16) -> JResult<bool> {
    let Some((index, bootstrap)) = bootstrap_of(&method, bci) else { return Ok(true) };
    let (holder, constants, factory) =
        (method.holder, method.holder.constants(), factory(&method, bci).unwrap_or_default());
    let is_dynamic = |index| matches!(constants.get(index), Some(Constant::Dynamic { .. }));
    if !PURE_FACTORIES.contains(&factory) || bootstrap.arguments().chain([index]).any(is_dynamic) {
        return Ok(false);
    }
    if factory != LAMBDAS {
        return Ok(true);
    }
    // Making a lambda initializes the interfaces that give it default methods. Marker interfaces are arguments.
    let markers = bootstrap.arguments().filter(|&it| matches!(constants.get(it), Some(Constant::Class(_))));
    let mut interfaces = markers.map(|it| classes::resolve::class(t, holder, it)).collect::<JResult<Vec<_>>>()?;
    interfaces.push(classes::class_for_descriptor(
        t,
        holder.loader(),
        descriptor::result(constants.member(index).descriptor),
    )?);
    let would_run = |it: ClassId| {
        it.traits.contains(ClassTraits::DECLARES_DEFAULTS)
            && it.initializer().is_some()
            && !(it.is_initialized() && super::initialization::is_stored(it))
    };
    Ok(!interfaces.into_iter().flat_map(|it| it.all_interfaces().chain([it])).any(would_run))
}
