//! A parsed class file (JVMS 4.1), which borrows from the file's bytes.

use std::borrow::Cow;

use crate::attribute::{self, Handler};
use crate::reader::rows;
use crate::{AccessFlags, Attributes, ConstantPool};

/// The version of a class file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    pub major: u16,
    pub minor: u16,
}

impl Version {
    /// The major version of Java 25.
    pub const LATEST_MAJOR: u16 = 69;
    /// The minor version of a class that uses preview features.
    pub const PREVIEW_MINOR: u16 = u16::MAX;
}

/// A class or interface. All access flags in it are reduced to those that have a meaning.
#[derive(Clone, Debug)]
pub struct ClassFile<'a> {
    pub version: Version,
    pub pool: ConstantPool<'a>,
    pub access: AccessFlags,
    /// The index of this class's `Class` entry.
    pub this_class: u16,
    /// The index of the superclass's `Class` entry, or 0.
    pub super_class: u16,
    pub(crate) interfaces: &'a [u8],
    pub fields: Vec<Field<'a>>,
    pub methods: Vec<Method<'a>>,
    pub attributes: Attributes<'a>,
}

impl<'a> ClassFile<'a> {
    /// The name of the class, in internal form.
    pub fn name(&self) -> &'a [u8] {
        self.pool.class_name(self.this_class)
    }

    /// The name of the superclass. Only `java.lang.Object` has none.
    pub fn super_name(&self) -> Option<&'a [u8]> {
        self.pool.try_class_name(self.super_class)
    }

    /// The indices of the direct superinterfaces' `Class` entries.
    pub fn interfaces(&self) -> impl ExactSizeIterator<Item = u16> + Clone + use<'a> {
        rows(self.interfaces).map(|[index]| index)
    }
}

/// A field. Its name and descriptor are the indices of `Utf8` entries.
#[derive(Clone, Debug)]
pub struct Field<'a> {
    pub access: AccessFlags,
    pub name: u16,
    pub descriptor: u16,
    /// Only a static field has a `ConstantValue` here.
    pub attributes: Attributes<'a>,
}

/// A method. Its name and descriptor are the indices of `Utf8` entries.
#[derive(Clone, Debug)]
pub struct Method<'a> {
    pub access: AccessFlags,
    pub name: u16,
    pub descriptor: u16,
    pub code: Option<Code<'a>>,
    pub attributes: Attributes<'a>,
}

/// The body of a method. Its parts are owned where the parser rewrites them, so they may lie outside the class file.
#[derive(Clone, Debug, Default)]
pub struct Code<'a> {
    pub max_stack: u16,
    pub max_locals: u16,
    pub bytecode: Cow<'a, [u8]>,
    /// The rows of the exception table, for [`attribute::handlers`].
    pub exception_table: Cow<'a, [u8]>,
    /// The rows of all `LineNumberTable` attributes, for [`attribute::line_at`].
    pub line_table: Cow<'a, [u8]>,
    /// The rows of all `LocalVariableTable` attributes, for [`attribute::local_variables`].
    pub local_table: Cow<'a, [u8]>,
    pub attributes: Attributes<'a>,
}

impl Code<'_> {
    /// The exception handlers, in the order in which they are searched.
    pub fn handlers(&self) -> impl ExactSizeIterator<Item = Handler> + Clone {
        attribute::handlers(&self.exception_table)
    }
}
