//! Method resolution (JVMS 5.4.3.3, 5.4.3.4), and the linking checks of the `invoke` instructions.

use rjvm_classfile::bytecode::InvokeKind;
use rjvm_classfile::{AccessFlags, Constant, Opcode, descriptor};

use super::{Resolved, Resolver};
use crate::Known;
use crate::classes::binding::LinkedMember;
use crate::classes::describe::{placement_with_parent, placements};
use crate::classes::{constraints, dispatch, find_method, method_handles};
use crate::model::meta::{Meta, Root, Symbol};
use crate::model::{ClassId, MethodId};

/// How a call finds the method to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dispatch {
    Static,
    /// The call has a receiver, and needs no selection.
    Direct,
    /// By this slot of the receiver's virtual method table.
    Virtual(u32),
    /// By this slot of the receiver's table for `interface`.
    Interface {
        interface: ClassId,
        index: u32,
    },
}

impl Dispatch {
    /// How `invokevirtual` or `invokeinterface` reaches `method`. A static method needs neither.
    pub fn of(method: MethodId) -> Dispatch {
        if method.is_static() {
            Dispatch::Static
        } else if method.is_statically_bound() {
            Dispatch::Direct
        } else if method.holder.is_interface() {
            Dispatch::Interface { interface: method.holder, index: method.table_index() }
        } else {
            Dispatch::Virtual(method.table_index())
        }
    }
}

/// A linked call.
#[derive(Clone, Copy)]
pub struct Linkage {
    pub method: MethodId,
    pub dispatch: Dispatch,
    /// An object to pass after the call's own arguments.
    pub appendix: Option<Meta<Root>>,
    /// An interface that the receiver must implement, where dispatch does not check that.
    pub receiver_check: Option<ClassId>,
}

/// What a method entry or a call site is resolved to.
#[repr(C)]
pub(in crate::classes) struct Target {
    pub method: MethodId,
    /// Whether `method` is an invoker that the JDK chose, and not the one that the entry names.
    pub is_invoker: bool,
    pub appendix: Root,
}

impl Target {
    fn invoker_linkage(target: Meta<Target>) -> Linkage {
        let appendix = target.appendix.is_set().then(|| Meta::of(&target.appendix));
        Linkage { method: target.method, dispatch: Dispatch::Static, appendix, receiver_check: None }
    }
}

/// A symbolic reference to a method, whose class is resolved.
pub(in crate::classes) struct Reference {
    pub class: ClassId,
    pub name: Symbol,
    pub descriptor: Symbol,
    /// The class whose access is checked.
    pub accessor: Option<ClassId>,
    /// Whether the accessor's loader must agree on the classes in the descriptor.
    pub constrains_loaders: bool,
}

/// `private `, `protected ` or nothing.
pub(super) fn visibility(flags: AccessFlags) -> &'static str {
    match flags {
        _ if flags.is_private() => "private ",
        _ if flags.is_protected() => "protected ",
        _ => "",
    }
}

impl Resolver<'_> {
    pub(super) fn invoke(&mut self, caller: MethodId, bci: u16) -> Resolved<Linkage> {
        let (holder, code) = (caller.source, &caller.code[usize::from(bci)..]);
        let index = u16::from_be_bytes([code[1], code[2]]);
        let kind = match code[0] {
            opcode if opcode == Opcode::Invokevirtual as u8 => InvokeKind::Virtual,
            opcode if opcode == Opcode::Invokespecial as u8 => InvokeKind::Special,
            opcode if opcode == Opcode::Invokestatic as u8 => InvokeKind::Static,
            opcode if opcode == Opcode::Invokeinterface as u8 => InvokeKind::Interface,
            _ => {
                self.use_named_classes(holder, index)?;
                return self.call_site(caller, bci, index).map(Target::invoker_linkage);
            }
        };
        let class = self.referenced_class(holder, index)?;
        self.check_class_kind(kind, class)?;
        let procedure = |resolver: &mut Self| resolver.method_entry(holder, index);
        // SAFETY: verified code names a method entry, and those are only resolved to targets.
        let target = unsafe { self.once(holder, holder.pool.resolution(index), procedure) }?;
        if target.is_invoker && kind == InvokeKind::Virtual {
            return Ok(Target::invoker_linkage(target));
        }
        if target.is_invoker {
            return self
                .fail(Known::IncompatibleClassChangeError, "A signature polymorphic method needs invokevirtual");
        }
        self.link_call(kind, Some(caller.holder), class, target.method)
    }

    /// `invokevirtual` needs a class, and `invokeinterface` an interface.
    pub(in crate::classes) fn check_class_kind(&mut self, kind: InvokeKind, class: ClassId) -> Resolved<()> {
        let (found, expected) = match (kind, class.is_interface()) {
            (InvokeKind::Virtual, true) => ("interface", "class"),
            (InvokeKind::Interface, false) => ("class", "interface"),
            _ => return Ok(()),
        };
        self.fail(
            Known::IncompatibleClassChangeError,
            format_args!("Found {found} {class}, but {expected} was expected"),
        )
    }

    /// Like `member`, for a method entry, whose tag must fit its class.
    pub(super) fn method_member(&mut self, holder: ClassId, index: u16) -> Resolved<(ClassId, Symbol, Symbol)> {
        let (class, name, descriptor) = self.member(holder, index)?;
        if matches!(holder.constants().get(index), Some(Constant::InterfaceMethod { .. })) == class.is_interface() {
            return Ok((class, name, descriptor));
        }
        let tag = if class.is_interface() { "InterfaceMethodref" } else { "Methodref" };
        let signature = class.method_signature(&name, &descriptor);
        self.fail(Known::IncompatibleClassChangeError, format_args!("Method '{signature}' must be {tag} constant"))
    }

    fn method_entry(&mut self, holder: ClassId, index: u16) -> Resolved<Meta<Target>> {
        let (class, name, descriptor) = self.method_member(holder, index)?;
        let method =
            self.method(&Reference { class, name, descriptor, accessor: Some(holder), constrains_loaders: true })?;
        if method_handles::is_polymorphic(method) {
            return self.polymorphic_call(holder, method, descriptor);
        }
        self.prepare_link(holder, LinkedMember::Method(method))?;
        Ok(holder.arena.alloc(Target { method, is_invoker: false, appendix: Root::default() }))
    }

    /// Finds and checks the method. For one of the VM's own signature-polymorphic methods it gives the variant with the
    /// reference's descriptor, and for the others their declaration.
    pub(in crate::classes) fn method(&mut self, reference: &Reference) -> Resolved<MethodId> {
        let &Reference { class, name, descriptor, accessor, .. } = reference;
        let Some(method) =
            find_method(class, name, descriptor).or_else(|| method_handles::find_polymorphic(class, name))
        else {
            return self
                .fail(Known::NoSuchMethodError, format_args!("'{}'", class.method_signature(&name, &descriptor)));
        };
        if let Some(accessor) = accessor {
            self.check_method_access(accessor, class, method)?;
            if reference.constrains_loaders {
                self.constrain_method(accessor, class, method)?;
            }
        }
        let polymorphic = Some(method).filter(|&method| method_handles::is_polymorphic(method));
        Ok(polymorphic.and_then(|declared| method_handles::primitive_invoker(declared, descriptor)).unwrap_or(method))
    }

    fn check_method_access(&mut self, accessor: ClassId, class: ClassId, method: MethodId) -> Resolved<()> {
        let is_array_clone = class.is_array() && method.name == "clone";
        if is_array_clone || self.can_access(accessor, class, method.holder, method.flags)? {
            return Ok(());
        }
        let message = format!(
            "class {accessor} tried to access {}{}method '{}' ({})",
            if method.is_abstract() { "abstract " } else { "" },
            visibility(method.flags),
            method.signature(),
            placements(accessor, method.holder)
        );
        self.fail(Known::IllegalAccessError, message)
    }

    fn constrain_method(&mut self, accessor: ClassId, class: ClassId, method: MethodId) -> Resolved<()> {
        let holder = method.holder;
        let Err(name) = constraints::impose(method.descriptor, accessor.loader(), holder.loader()) else {
            return Ok(());
        };
        let message = format!(
            "loader constraint violation: when resolving {} '{}' the class loader {} of the current class, {}, and the \
             class loader {} for the method's defining class, {}, have different Class objects for the type {name} used \
             in the signature ({}; {})",
            if class.is_interface() { "interface method" } else { "method" },
            class.method_signature(&method.name, &method.descriptor),
            accessor.loader(),
            accessor.name,
            holder.loader(),
            holder.name,
            placement_with_parent(accessor),
            placement_with_parent(holder)
        );
        self.fail(Known::LinkageError, message)
    }

    /// `invokestatic` needs a static method, and the other instructions an instance method.
    pub(super) fn check_receiver(&mut self, kind: InvokeKind, class: ClassId, method: MethodId) -> Resolved<()> {
        let expectation = match kind {
            _ if method.is_static() != kind.has_receiver() => return Ok(()),
            InvokeKind::Static => "Expected static method",
            InvokeKind::Interface => "Expected instance not static method",
            _ => "Expecting non-static method",
        };
        let signature = class.method_signature(&method.name, &method.descriptor);
        self.fail(Known::IncompatibleClassChangeError, format_args!("{expectation} '{signature}'"))
    }

    /// Links a call of `method`, which `caller` names through `class`.
    pub(in crate::classes) fn link_call(
        &mut self,
        kind: InvokeKind,
        caller: Option<ClassId>,
        class: ClassId,
        method: MethodId,
    ) -> Resolved<Linkage> {
        self.check_receiver(kind, class, method)?;
        if kind == InvokeKind::Special {
            return self.link_special(caller, class, method);
        }
        let dispatch = Dispatch::of(method);
        let dispatch_checks = matches!(dispatch, Dispatch::Interface { interface, .. } if interface == class);
        let receiver_check = (kind == InvokeKind::Interface && !dispatch_checks).then_some(class);
        Ok(Linkage { method, dispatch, appendix: None, receiver_check })
    }

    fn link_special(&mut self, caller: Option<ClassId>, class: ClassId, resolved: MethodId) -> Resolved<Linkage> {
        let (name, descriptor) = (resolved.name, resolved.descriptor);
        let direct =
            |method, receiver_check| Linkage { method, dispatch: Dispatch::Direct, appendix: None, receiver_check };
        if resolved.is_constructor() {
            if resolved.holder != class {
                let parameters = descriptor::display_parameters(&descriptor);
                let message = format_args!("{class}: method 'void <init>({parameters})' not found");
                return self.fail(Known::NoSuchMethodError, message);
            }
            return Ok(direct(resolved, None));
        }
        let (mut method, mut searched) = (resolved, class);
        if let Some(caller) = caller.filter(|&caller| caller != class) {
            if class.is_interface() && !caller.interfaces.contains(&class) {
                let signature = class.method_signature(&name, &descriptor);
                let message =
                    format!("Interface method reference: '{signature}', is in an indirect superinterface of {caller}");
                return self.fail(Known::IncompatibleClassChangeError, message);
            }
            // The search starts at the direct superclass, whichever superclass the reference names.
            if let Some(start) = caller.superclass.filter(|it| !class.is_interface() && it.is_subtype_of(class)) {
                let mut declared = start.ancestry().filter_map(|ancestor| ancestor.declared_method(name, descriptor));
                let nearest = declared.find(|method| !method.is_static());
                method = nearest.or_else(|| find_method(start, name, descriptor)).unwrap_or(resolved);
                searched = start;
            }
        }
        if method.holder.is_interface()
            && method.holder != searched
            && let Some(conflict) = dispatch::conflict_of_defaults(method, searched)
        {
            return self.fail(Known::IncompatibleClassChangeError, conflict);
        }
        if method.is_abstract() {
            return self
                .fail(Known::AbstractMethodError, format_args!("'{}'", class.method_signature(&name, &descriptor)));
        }
        Ok(direct(method, caller.filter(|caller| caller.is_interface())))
    }
}
