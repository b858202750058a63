//! What calls run: linkage, the class hierarchy and method handles.

use rjvm_classfile::Constant::{InterfaceMethod, Method};
use rjvm_classfile::bytecode::{InvokeKind, Op, decode};
use rjvm_optimizer::builder::program::{CallSite, Callee};
use rjvm_optimizer::ir::{CallTarget, ConstId};
use rjvm_runtime::classes::method_handles::DIRECT;
use rjvm_runtime::classes::resolve::{self, Dispatch};
use rjvm_runtime::execution::dependencies::{Assumption, SoleTarget};
use rjvm_runtime::model::ClassState;
use rjvm_runtime::model::meta::Meta;
use rjvm_runtime::{ClassId, Known, MethodId, Obj, field};

use super::{View, class_id, in_runtime, keep_loaded, method_id};

/// Whether a method's bytecode is verified, so that it can be inlined, and it may be called as far as that is known.
fn is_ready(method: MethodId) -> bool {
    method.holder.state() >= if method.is_static() { ClassState::Initializing } else { ClassState::Linked }
}

fn callee(method: MethodId, dispatch: Dispatch, class: ClassId, receiver_check: Option<ClassId>) -> Option<Callee> {
    // Selection knows only the original methods of a class that was redefined.
    let method = if matches!(dispatch, Dispatch::Static | Dispatch::Direct) { method.current() } else { method };
    let target = match dispatch {
        Dispatch::Static | Dispatch::Direct => CallTarget::Direct(method_id(Some(method).filter(|&it| is_ready(it))?)),
        Dispatch::Virtual(index) => CallTarget::Virtual(index),
        Dispatch::Interface { interface, index } => CallTarget::Interface(class_id(interface), index),
    };
    let (method, class, receiver_check) = (method_id(method), class_id(class), receiver_check.map(class_id));
    Some(Callee { method, target, class, receiver_check })
}

/// Returns the method of a resolved `MemberName`, and keeps its class loaded.
fn keep_target(member: Obj<'_>) -> Option<MethodId> {
    let bits = Known::MemberName.includes(member.class()).then(|| member.get(field::MEMBER_NAME_VMTARGET))?;
    // SAFETY: `vmtarget` is zero or a link to a method, whose class `member` keeps loaded. No collection runs while
    // `member` is borrowed.
    let target: MethodId = unsafe { Meta::from_bits(bits.cast_unsigned()) }?;
    keep_loaded(target.holder);
    Some(target)
}

impl View {
    pub(super) fn call_site(&self, caller: MethodId, bci: u32) -> Option<CallSite> {
        let Op::Invoke(_, index) = decode(&caller.code, bci).op else { return None };
        let linkage =
            in_runtime(|_| resolve::peek_invoke(caller, bci as u16).inspect(|it| keep_loaded(it.method.holder)))?;
        let class = match caller.source.constants().get(index)? {
            Method { class, .. } | InterfaceMethod { class, .. } => {
                in_runtime(|_| resolve::peek_class(caller.source, class).inspect(|&it| keep_loaded(it)))?
            }
            _ => linkage.method.holder,
        };
        let appendix = linkage.appendix.and_then(|root| self.in_heap(|t, all| Some(all.intern(t, root.get(t)?))));
        Some(CallSite { callee: callee(linkage.method, linkage.dispatch, class, linkage.receiver_check)?, appendix })
    }

    pub(super) fn assume_sole_target(&self, class: ClassId, method: MethodId) -> Option<MethodId> {
        let assumption = class
            .is_subtype_of(method.holder)
            .then(|| in_runtime(|_| SoleTarget::of(class, method).inspect(|it| keep_loaded(it.target.holder))))??;
        let target = assumption.target;
        self.assumptions.borrow_mut().push(Assumption::Hierarchy(assumption));
        Some(target)
    }

    /// A handle's form can be replaced, but the old one stays valid, so this takes no assumption.
    pub(super) fn entry_of_handle(&self, handle: ConstId) -> Option<MethodId> {
        self.in_heap(|t, constants| {
            let handle = Some(constants.get(t, handle)).filter(|it| Known::MethodHandle.includes(it.class()))?;
            keep_target(handle.get_ref(field::METHOD_HANDLE_FORM)?.get_ref(field::LAMBDA_FORM_VMENTRY)?)
        })
        .filter(|&method| is_ready(method))
    }

    pub(super) fn member_callee(&self, member: ConstId, kind: InvokeKind) -> Option<Callee> {
        let (method, index) = self.in_heap(|t, constants| {
            let member = constants.get(t, member);
            Some((keep_target(member)?, member.get(field::MEMBER_NAME_VMINDEX)))
        })?;
        let selects = matches!(kind, InvokeKind::Virtual | InvokeKind::Interface) && index != DIRECT;
        callee(method, if selects { Dispatch::of(method) } else { Dispatch::Direct }, method.holder, None)
    }
}
