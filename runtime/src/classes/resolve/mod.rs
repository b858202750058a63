//! Resolution of symbolic references (JVMS 5.4.3).
//!
//! Each kind of reference has one procedure. With a thread, it loads classes, runs Java code and throws. Without one it
//! is a *peek*, for the compiler: it gives the same answer if that takes none of those things, and otherwise nothing.
//! For a peek, a preloaded class that the program has not used is not loaded.

mod constants;
mod fields;
mod methods;

use rjvm_classfile::Opcode;

pub use constants::Constant;
pub use methods::{Dispatch, Linkage};
pub(super) use methods::{Reference, Target};

use super::access::{self, Denial};
use super::binding::{LinkedMember, get_execution};
use super::{describe, loaders};
use crate::classes::{preloaded, strings};
use crate::gc::roots;
use crate::model::meta::{Meta, Symbol};
use crate::model::{ClassId, Failure, FieldId, MethodId, Resolution};
use crate::{JResult, Known, Thread, Thrown, field};

/// The class of a `Class` entry of `holder`'s constant pool.
pub fn class(t: &mut Thread, holder: ClassId, index: u16) -> JResult<ClassId> {
    Resolver::run(t, |resolver| resolver.class(holder, index))
}

/// The field that an instruction of `accessor` names. Its class is not initialized.
pub fn field(t: &mut Thread, accessor: MethodId, index: u16, opcode: Opcode) -> JResult<FieldId> {
    Resolver::run(t, |resolver| resolver.field(accessor, index, opcode))
}

/// The value of a loadable entry.
pub fn constant(t: &mut Thread, holder: ClassId, index: u16) -> JResult<Constant> {
    Resolver::run(t, |resolver| resolver.constant(holder, index))
}

/// What the `invoke` instruction at `bci` calls. The class of an `invokestatic` is not initialized.
pub fn invoke(t: &mut Thread, caller: MethodId, bci: u16) -> JResult<Linkage> {
    Resolver::run(t, |resolver| resolver.invoke(caller, bci))
}

pub fn peek_class(holder: ClassId, index: u16) -> Option<ClassId> {
    Resolver(None).class(holder, index).ok()
}

pub fn peek_field(accessor: MethodId, index: u16, opcode: Opcode) -> Option<FieldId> {
    let field = Resolver(None).field(accessor, index, opcode).ok()?;
    (!field.is_static() || is_linked_by_program(field.holder)).then_some(field)
}

pub fn peek_constant(holder: ClassId, index: u16) -> Option<Constant> {
    Resolver(None).constant(holder, index).ok()
}

pub fn peek_invoke(caller: MethodId, bci: u16) -> Option<Linkage> {
    let linkage = Resolver(None).invoke(caller, bci).ok()?;
    let needs_instance = !linkage.method.is_static() && !linkage.method.is_constructor();
    (needs_instance || is_linked_by_program(linkage.method.holder)).then_some(linkage)
}

/// Whether the compiler may access a static member or a constructor of `holder`. Compiled code marks no class as linked, so
/// the interpreter must make the first such access to a preloaded class.
fn is_linked_by_program(holder: ClassId) -> bool {
    preloaded::is_assembling() || !preloaded::is_link_pending(holder)
}

/// Why a resolution gives no answer.
pub(super) enum Stop {
    Thrown(Thrown),
    /// A peek has met something that takes a thread.
    NeedsThread,
}

impl From<Thrown> for Stop {
    fn from(thrown: Thrown) -> Self {
        Stop::Thrown(thrown)
    }
}

pub(super) type Resolved<T> = Result<T, Stop>;

pub(super) struct Resolver<'t>(Option<&'t mut Thread>);

impl Resolver<'_> {
    pub fn run<T>(t: &mut Thread, procedure: impl FnOnce(&mut Resolver) -> Resolved<T>) -> JResult<T> {
        procedure(&mut Resolver(Some(t))).map_err(|stop| match stop {
            Stop::Thrown(thrown) => thrown,
            Stop::NeedsThread => unreachable!("the resolver has a thread"),
        })
    }

    fn thread(&mut self) -> Resolved<&mut Thread> {
        self.0.as_deref_mut().ok_or(Stop::NeedsThread)
    }

    /// Invalidates the code whose assumptions linking `accessor` to `member` would break.
    fn prepare_link(&mut self, accessor: ClassId, member: LinkedMember) -> Resolved<()> {
        if get_execution().breaks_assumptions(accessor, member) {
            get_execution().invalidate_for_link(self.thread()?, member);
        }
        Ok(())
    }

    fn fail<T>(&mut self, error: Known, message: impl std::fmt::Display) -> Resolved<T> {
        Err(self.thread()?.throw(error, message).into())
    }

    /// The outcome that `resolution` holds, after running `procedure` if it holds none.
    ///
    /// # Safety
    /// Every use of `resolution` has the same `T`.
    unsafe fn once<T>(
        &mut self,
        holder: ClassId,
        resolution: &Resolution,
        procedure: impl FnOnce(&mut Self) -> Resolved<Meta<T>>,
    ) -> Resolved<Meta<T>> {
        // SAFETY: the caller's promise.
        let stored = || unsafe { resolution.get::<T>() };
        if stored().is_none() {
            match procedure(self) {
                Ok(resolved) => resolution.settle(Ok(resolved)),
                Err(Stop::Thrown(thrown))
                    if !preloaded::is_assembling() && self.thread()?.is_pending(Known::LinkageError) =>
                {
                    let t = self.thread()?;
                    let failure = record_failure(t, holder);
                    resolution.settle::<T>(Err(failure));
                    if matches!(stored(), Some(Err(first)) if first == failure) {
                        return Err(thrown.into());
                    }
                    t.catch(thrown);
                }
                Err(stop) => return Err(stop),
            }
        }
        match stored().expect("an outcome was just stored") {
            Ok(resolved) => Ok(resolved),
            Err(failure) => Err(repeat_failure(self.thread()?, failure)?.into()),
        }
    }

    /// JVMS 5.4.3.1.
    fn class(&mut self, holder: ClassId, index: u16) -> Resolved<ClassId> {
        let procedure = |resolver: &mut Self| resolver.class_named(holder, holder.constants().class_name(index));
        // SAFETY: verified code names a `Class` entry, and those are only resolved to classes.
        let class = unsafe { self.once(holder, holder.pool.resolution(index), procedure) }?;
        if self.try_use(class) { Ok(class) } else { Err(Stop::NeedsThread) }
    }

    /// Marks `class` as used. A peek returns false instead, if it is not used yet.
    fn try_use(&self, class: ClassId) -> bool {
        if self.0.is_some() {
            preloaded::mark_used(class);
        }
        preloaded::is_visible(class)
    }

    /// Uses the classes that resolving the entry at `index` loads, because a snapshot may hold it resolved.
    fn use_named_classes(&self, holder: ClassId, index: u16) -> Resolved<()> {
        let has_unused = preloaded::names_unused_class(holder, index, |class| !self.try_use(class));
        if has_unused { Err(Stop::NeedsThread) } else { Ok(()) }
    }

    fn class_named(&mut self, accessor: ClassId, name: &[u8]) -> Resolved<ClassId> {
        let class = match self.0.as_deref_mut() {
            Some(t) => loaders::load(t, accessor.loader(), name)?,
            None => loaders::peek(accessor.loader(), name).ok_or(Stop::NeedsThread)?,
        };
        let Some(denial) = access::denial(accessor.package, class) else { return Ok(class) };
        let class = class.element_class();
        let message = if denial == Denial::PackagePrivate {
            format!("failed to access class {class} from class {accessor} ({})", describe::placements(class, accessor))
        } else {
            access::module_denial(self.thread()?, denial, &accessor.to_string(), accessor.module(), class)
        };
        self.fail(Known::IllegalAccessError, message)
    }

    fn nest_host(&mut self, class: ClassId) -> Resolved<ClassId> {
        access::peek_nest_host(class).map_or_else(|| Ok(access::nest_host(self.thread()?, class)?), Ok)
    }

    /// JVMS 5.4.4, for a member of `holder` that `accessor` names through `referenced`.
    fn can_access(
        &mut self,
        accessor: ClassId,
        referenced: ClassId,
        holder: ClassId,
        flags: rjvm_classfile::AccessFlags,
    ) -> Resolved<bool> {
        let accessor = accessor.accessor();
        Ok(access::can_access_member(accessor, referenced, holder, flags)
            || flags.is_private() && self.nest_host(accessor)? == self.nest_host(holder)?)
    }

    /// The class, name and descriptor in a `Field`, `Method` or `InterfaceMethod` entry.
    fn member(&mut self, holder: ClassId, index: u16) -> Resolved<(ClassId, Symbol, Symbol)> {
        let constants = holder.constants();
        let (name, descriptor) = {
            let member = constants.member(index);
            (Symbol::owned_by(&holder.arena, member.name), Symbol::owned_by(&holder.arena, member.descriptor))
        };
        Ok((self.referenced_class(holder, index)?, name, descriptor))
    }

    fn referenced_class(&mut self, holder: ClassId, index: u16) -> Resolved<ClassId> {
        use rjvm_classfile::Constant::{Field, InterfaceMethod, Method};
        match holder.constants().get(index) {
            Some(Field { class, .. } | Method { class, .. } | InterfaceMethod { class, .. }) => {
                self.class(holder, class)
            }
            _ => self.wrong_entry(holder, index),
        }
    }

    /// Only code that was not verified comes here.
    fn wrong_entry<T>(&mut self, holder: ClassId, index: u16) -> Resolved<T> {
        self.fail(Known::VerifyError, format_args!("Illegal type at constant pool entry {index} in class {holder}"))
    }
}

/// Keeps the class, the message and the cause of the pending error.
fn record_failure(t: &Thread, holder: ClassId) -> Meta<Failure> {
    let error = t.root(|t| &t.pending_exception).expect("an error is pending");
    let message = error.get_ref(field::THROWABLE_DETAIL_MESSAGE).map(|it| strings::to_symbol(&holder.arena, it));
    let failure = holder.arena.alloc_mutable(Failure { class: error.class(), message, cause: Default::default() }, 0);
    error.class().keep_with(t, holder.arena);
    if let Some(cause) = error.get_ref(field::THROWABLE_CAUSE).filter(|&cause| cause != error) {
        roots::publish(holder.arena, &failure.cause, cause);
    }
    failure
}

fn repeat_failure(t: &mut Thread, failure: Meta<Failure>) -> JResult<Thrown> {
    let message = failure.message.map(|message| t.new_string_mutf8(&message)).transpose()?;
    let error = t.new_throwable(failure.class, message.as_ref())?;
    if let Some(cause) = failure.cause.get(t) {
        error.get(t).set_ref(field::THROWABLE_CAUSE, cause);
    }
    Ok(t.throw_object(&error))
}
