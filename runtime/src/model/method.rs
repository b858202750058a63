//! A method, and the two words through which every call reaches its current code.

use std::fmt;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use rjvm_classfile::flow::Body;
use rjvm_classfile::{AccessFlags, BasicType, attribute};

use super::profile::Profile;
use super::{Attributes, ClassId};
use crate::model::meta::{Meta, MetaCell, MetaSlice, Symbol};

pub type MethodId = Meta<Method>;

/// What runs when the method is called and has no compiled code.
#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MethodKind {
    Bytecode,
    /// Declared native, or replaced by the VM.
    Native,
    /// Abstract, or standing in a method table where selection fails. Calling it throws.
    Unselectable,
    /// The signature-polymorphic methods that the VM implements. There is one for each descriptor.
    InvokeBasic,
    LinkToStatic,
    LinkToSpecial,
    LinkToVirtual,
    LinkToInterface,
    LinkToNative,
}

impl MethodKind {
    pub const COUNT: usize = MethodKind::LinkToNative as usize + 1;
}

bitflags::bitflags! {
    /// What the JDK's internal annotations say. They count only in privileged classes.
    #[repr(transparent)]
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct MethodTraits: u16 {
        const FORCE_INLINE = 1;
        const DONT_INLINE = 1 << 1;
        const CALLER_SENSITIVE = 1 << 2;
        /// Left out of stack traces: annotated `@Hidden`, or in a hidden class.
        const HIDDEN = 1 << 3;
        /// `@LambdaForm.Compiled`.
        const LAMBDA_FORM = 1 << 4;
        const INTRINSIC_CANDIDATE = 1 << 5;
        const CHANGES_CURRENT_THREAD = 1 << 6;
        const SCOPED = 1 << 7;
        /// `@ReservedStackAccess`.
        const RESERVED_STACK = 1 << 8;
    }
}

/// A row of the exception table.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ExceptionHandler {
    pub start: u16,
    pub end: u16,
    pub handler: u16,
    /// The constant-pool index of the class that it catches, or 0 for all.
    pub catch_type: u16,
}

#[repr(C)]
pub struct Method {
    /// Takes the arguments in registers. [`Method::reset_entries`] gives both entries their first value.
    pub compiled_entry: AtomicU64,
    /// Takes the arguments as interpreter slots.
    pub interpreted_entry: AtomicU64,
    /// Made by the first call.
    pub profile: MetaCell<Profile>,
    pub holder: ClassId,
    /// Whose constant pool the code names: the holder, or the revision that an agent has redefined it with.
    pub source: ClassId,
    /// What runs in this method's place since its class was redefined.
    pub replacement: MetaCell<Method>,
    pub name: Symbol,
    pub descriptor: Symbol,
    /// How many slots each argument takes, the receiver included: 1 or 2.
    pub argument_widths: MetaSlice<u8>,
    /// The sum of `argument_widths`.
    pub argument_slots: u16,
    pub max_locals: u16,
    pub max_stack: u16,
    pub flags: AccessFlags,
    pub traits: MethodTraits,
    pub kind: MethodKind,
    pub result: BasicType,
    /// The method's place in the virtual method table, or for an interface's method in that interface's table.
    pub table_index: AtomicU32,
    /// Zero, or which of this process's native functions the method is bound to, or the address of the stub that calls it.
    pub native_binding: AtomicU32,
    /// The bytecode, with no subroutines. It never changes.
    pub code: MetaSlice<u8>,
    pub handlers: MetaSlice<ExceptionHandler>,
    /// `handlers` in the form of the class file, as the flow analyses take them.
    pub exception_table: MetaSlice<u8>,
    /// The rows for [`attribute::lines`].
    pub line_table: MetaSlice<u8>,
    /// The rows for [`attribute::local_variables`].
    pub local_table: MetaSlice<u8>,
    /// The class file's attributes other than `Code`, for reflection.
    pub attributes: Attributes,
}

impl Method {
    /// The `table_index` of a method that is in no table.
    pub const NO_INDEX: u32 = u32::MAX;

    pub fn id(&self) -> MethodId {
        Meta::of(self)
    }

    /// The method whose code a call of this one runs.
    pub fn current(&self) -> MethodId {
        self.replacement.get().unwrap_or(self.id())
    }

    /// The method as the latest revision of its class declares it, whether it has code or not.
    pub fn latest(&self) -> MethodId {
        let revision = Some(self.holder.latest()).filter(|&latest| latest != self.holder);
        revision.and_then(|revision| revision.declared_method(self.name, self.descriptor)).unwrap_or(self.id())
    }

    pub fn is_static(&self) -> bool {
        self.flags.contains(AccessFlags::STATIC)
    }

    pub fn is_synchronized(&self) -> bool {
        self.flags.contains(AccessFlags::SYNCHRONIZED)
    }

    pub fn is_native(&self) -> bool {
        self.flags.contains(AccessFlags::NATIVE)
    }

    pub fn is_abstract(&self) -> bool {
        self.flags.contains(AccessFlags::ABSTRACT)
    }

    pub fn is_constructor(&self) -> bool {
        self.name == "<init>"
    }

    /// See the field of this name.
    pub fn table_index(&self) -> u32 {
        self.table_index.load(Ordering::Relaxed)
    }

    /// Whether no class can override the method.
    pub fn is_statically_bound(&self) -> bool {
        self.table_index() == Self::NO_INDEX || self.flags.is_final() || self.holder.flags.is_final()
    }

    /// The code, as the flow analyses take it.
    pub fn body(&self) -> Body<'_> {
        Body {
            code: &self.code,
            exception_table: &self.exception_table,
            max_locals: self.max_locals,
            descriptor: &self.descriptor,
            is_static: self.is_static(),
        }
    }

    /// The source line of the instruction at `bci`.
    pub fn line_number(&self, bci: u16) -> Option<u16> {
        attribute::line_at(&self.line_table, bci.into())
    }

    /// As linkage errors show a method: `void a.B.run(int)`.
    pub fn signature(&self) -> String {
        self.holder.method_signature(&self.name, &self.descriptor)
    }

    /// Sends calls to the interpreter, to the stub of the method's kind, or to its replacement.
    pub fn reset_entries(&self) {
        let stubs = crate::model::stubs::get();
        let [interpreted, compiled] = match self.replacement.get() {
            Some(_) => stubs.interpreter.to_replacement,
            None => stubs.interpreter.entries[self.kind as usize],
        };
        self.set_entries(interpreted, compiled);
    }

    pub(crate) fn set_entries(&self, interpreted: u32, compiled: u32) {
        self.interpreted_entry.store(interpreted.into(), Ordering::Release);
        self.compiled_entry.store(compiled.into(), Ordering::Release);
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.holder, self.name)
    }
}
