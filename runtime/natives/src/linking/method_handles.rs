//! The built-ins of `MethodHandleNatives`.
//!
//! The VM always passes a bootstrap method's arguments whole, so the JDK never calls `copyOutBootstrapArguments`.

use rjvm_classfile::BasicType;
use rjvm_runtime::classes::boxing;
use rjvm_runtime::classes::resolve::Dispatch;
use rjvm_runtime::classes::{self, method_handles, strings};
use rjvm_runtime::execution::constant_fields::stable::{self, Requester};
use rjvm_runtime::{ClassId, FieldId, Handle, JResult, Known, Thread, field};

use crate::builtin::natives;
use crate::reflect::members;

natives! {
    "java/lang/invoke/MethodHandleNatives" {
        "expand" => expand,
        "getMemberVMInfo" => member_info,
        "getNamedCon" => named_constant,
        "init" => init,
        "objectFieldOffset" => field_offset,
        "resolve" => resolve,
        "setCallSiteTargetNormal" => set_call_site_target,
        "setCallSiteTargetVolatile" => set_call_site_target,
        "staticFieldBase" => static_field_base,
        "staticFieldOffset" => field_offset,
    }
}

/// The lookup mode of `MethodHandles.publicLookup`, whose class stands for no real caller.
const UNCONDITIONAL: i32 = 0x20;

/// Resolves `member` to what a `Field`, `Method` or `Constructor` reflects.
fn init(t: &mut Thread, member: Handle, reflected: Handle) -> JResult<()> {
    let reflected = reflected.get(t);
    if Known::Field.includes(reflected.class()) {
        method_handles::set_field(t, member.get(t), members::field_of(reflected), false);
        return Ok(());
    }
    let method = members::method_of(reflected);
    classes::link(t, method.holder)?;
    stable::expose_method(t, method, Requester::Caller);
    // The JDK knows a signature-polymorphic method by its staying unresolved.
    if !method_handles::is_polymorphic(method) {
        method_handles::set_method(t, member.get(t), method.holder, method, Dispatch::of(method));
    }
    Ok(())
}

fn resolve(
    t: &mut Thread,
    member: Handle,
    caller: Option<ClassId>,
    mode: i32,
    speculative: bool,
) -> JResult<Option<Handle>> {
    match method_handles::resolve(t, &member, caller, mode & UNCONDITIONAL == 0) {
        Err(thrown) if speculative && t.is_pending(Known::LinkageError) => {
            t.catch(thrown);
            Ok(None)
        }
        Err(thrown) => Err(thrown),
        Ok(()) => {
            let target = method_handles::target_of(member.get(t));
            target.inspect(|&method| stable::expose_method(t, method, Requester::Caller));
            Ok(Some(member))
        }
    }
}

/// Fills in the name and the type of a resolved member.
fn expand(t: &mut Thread, member: Handle) -> JResult<()> {
    let (holder, name, descriptor) = match method_handles::target_of(member.get(t)) {
        Some(method) => (method.holder, method.name, method.descriptor),
        None => resolved_field(t, &member).map(|field| (field.holder, field.name, field.descriptor))?,
    };
    for (part, text) in [(field::MEMBER_NAME_NAME, name), (field::MEMBER_NAME_TYPE, descriptor)] {
        if member.get(t).get_ref(part).is_none() {
            let text = strings::intern_mutf8(t, holder, &text)?;
            member.get(t).set_ref(part, text.get(t));
        }
    }
    Ok(())
}

fn resolved_field(t: &mut Thread, member: &Handle) -> JResult<FieldId> {
    method_handles::field_of(member.get(t)).ok_or_else(|| t.throw(Known::InternalError, "mname not resolved"))
}

fn field_offset(t: &mut Thread, member: Handle) -> JResult<i64> {
    let field = resolved_field(t, &member)?;
    stable::expose_field(t, field, Requester::External);
    Ok(field.offset.into())
}

fn static_field_base(t: &mut Thread, member: Handle) -> JResult<ClassId> {
    Ok(resolved_field(t, &member)?.holder)
}

/// The index and the target, for the JDK's assertions.
fn member_info(t: &mut Thread, member: Handle) -> JResult<Handle> {
    let object = member.get(t);
    let (index, target) = match (object.get(field::MEMBER_NAME_VMINDEX), method_handles::target_of(object)) {
        (method_handles::BY_INTERFACE, Some(method)) => (method.table_index() as i32, Some(object)),
        (index, Some(_)) => (index, Some(object)),
        (index, None) => (index, object.get_ref(field::MEMBER_NAME_CLAZZ)),
    };
    let target = t.keep(target);
    // SAFETY: the value is a primitive.
    let index = unsafe { boxing::to_object(t, BasicType::Long, index as u64) }?;
    let element = Known::Object.load(t)?;
    t.collect_array(element, [index, target], |_, item| Ok(item))
}

/// The VM offers the JDK no constants to compare its own with, and says so by leaving the name empty.
fn named_constant(_: &mut Thread, _which: i32, _name: Handle) -> JResult<i32> {
    Ok(0)
}

fn set_call_site_target(t: &mut Thread, site: Handle, target: Handle) -> JResult<()> {
    use rjvm_runtime::execution::constant_fields::{self, Operand, Route, Store, Update};
    let store = Store::set(rjvm_classfile::BasicType::Reference, Operand::Reference(Some(&target)));
    let (offset, store) = (field::CALL_SITE_TARGET.offset(), Store { update: Update::SetVolatile, ..store });
    // SAFETY: a call site has this field, which holds a method handle.
    unsafe { constant_fields::store(t, &site, offset, store, Route::Unsafe) }.map(drop)
}
