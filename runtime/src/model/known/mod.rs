//! The classes, fields and methods of the JDK that the VM knows by name. Each is looked up when it is first used.

mod tables;

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, Ordering};

pub use tables::{Known, KnownMethod, field};

use crate::model::layout::Mark;
use crate::model::meta::SymbolData;
use crate::model::meta::{MetaCell, Symbol, globals};
use crate::model::object::{Obj, Primitive};
use crate::model::{Class, ClassId, Field, FieldId, Method, MethodId};

/// What has been looked up so far.
#[repr(C)]
pub struct KnownCache {
    /// Zero until the field is first used.
    offsets: [AtomicU32; field::ROWS.len()],
    fields: [MetaCell<Field>; field::ROWS.len()],
    classes: [MetaCell<Class>; Known::ALL.len()],
    /// Permanent, so that [`Known::loaded`] need not search the symbols, which a collection may be sweeping.
    names: [MetaCell<SymbolData>; Known::ALL.len()],
    pub(crate) methods: [MetaCell<Method>; KnownMethod::ALL.len()],
}

impl Known {
    /// Comes before the first class is loaded.
    pub(crate) fn intern_names() {
        globals().known.names.iter().zip(Known::ALL).for_each(|(cell, known)| cell.set(Symbol::intern(known.name()).0));
    }

    /// The class, if the boot loader has loaded it.
    pub fn loaded(self) -> Option<ClassId> {
        let cell = &globals().known.classes[self as usize];
        let find =
            || globals().classes.boot_loader.get()?.find(globals().known.names[self as usize].get().map(Symbol)?);
        cell.get().or_else(|| find().inspect(|&class| cell.set(class)))
    }

    /// Whether `class` is this one or a subtype of it.
    pub fn includes(self, class: ClassId) -> bool {
        self.loaded().is_some_and(|known| class.is_subtype_of(known))
    }
}

/// A row of the table of methods or of fields.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub class: Known,
    pub name: &'static str,
    pub descriptor: &'static str,
    /// The JDK does not declare this field: the VM adds it when it lays out the class.
    pub injected: bool,
}

/// Whether the Rust type called `type_name` has the size and the kind of a field with `descriptor`.
const fn fits_descriptor(type_name: &str, descriptor: &str) -> bool {
    matches!(
        (type_name.as_bytes(), descriptor.as_bytes()),
        (b"Reference", [b'L' | b'[', ..])
            | (b"u8", b"Z")
            | (b"i8", b"B")
            | (b"u16", b"C")
            | (b"i16", b"S")
            | (b"i32", b"I")
            | (b"i64", b"J")
    )
}

impl Member {
    pub(crate) fn missing(&self) -> ! {
        report_missing_member(format_args!("{}.{} {}", self.class.name().replace('/', "."), self.name, self.descriptor))
    }
}

/// Returns the JDK's version and directory, for error messages.
pub fn describe_jdk() -> String {
    let options = rjvm_options::get();
    format!("JDK {} at {}", options.jdk_version, options.jdk_home.display())
}

/// Terminates the process because the JDK does not declare `member`, a field or method that the VM depends on.
pub fn report_missing_member(member: impl std::fmt::Display) -> ! {
    crate::fatal(format_args!(
        "{} has no {member}, which rjvm {} requires. Upgrade rjvm, or set RJVM_JDK to an earlier update of JDK 25.",
        describe_jdk(),
        env!("CARGO_PKG_VERSION")
    ))
}

impl KnownMethod {
    /// Whether `method` is this one. It loads nothing.
    pub fn is(self, method: MethodId) -> bool {
        if let Some(resolved) = globals().known.methods[self as usize].get() {
            return resolved == method;
        }
        let row = self.row();
        method.name == row.name && Some(method.holder) == row.class.loaded() && method.descriptor == row.descriptor
    }
}

/// The type of a [`KnownField`] that holds a reference.
pub enum Reference {}

/// A field of type `T`: a [`Primitive`] or [`Reference`]. Its class must be loaded before it is used.
pub struct KnownField<T>(usize, PhantomData<T>);

impl<T> Clone for KnownField<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for KnownField<T> {}

impl<T> KnownField<T> {
    /// Returns `None` if the class is not loaded, or does not declare the field.
    fn find_declaration(self) -> Option<FieldId> {
        let (cache, row) = (&globals().known, &field::ROWS[self.0]);
        cache.fields[self.0].get().or_else(|| {
            let mut fields = row.class.loaded()?.fields.links();
            let field = fields.find(|field| field.name == row.name && field.descriptor == row.descriptor)?;
            cache.offsets[self.0].store(field.offset, Ordering::Relaxed);
            cache.fields[self.0].set(field);
            Some(field)
        })
    }

    #[inline]
    pub fn declaration(self) -> FieldId {
        globals().known.fields[self.0].get().unwrap_or_else(|| self.resolve())
    }

    #[cold]
    fn resolve(self) -> FieldId {
        self.find_declaration().unwrap_or_else(|| field::ROWS[self.0].missing())
    }

    /// Returns the field if this JDK declares it. An intrinsic or a heuristic falls back to Java code otherwise.
    #[inline]
    pub fn if_declared(self) -> Option<Self> {
        let is_resolved = globals().known.offsets[self.0].load(Ordering::Relaxed) != 0;
        (is_resolved || self.find_declaration().is_some()).then_some(self)
    }

    /// Whether `field` is this one. Its class need not be loaded.
    pub fn is(self, field: FieldId) -> bool {
        let row = &field::ROWS[self.0];
        field.name == row.name && Some(field.holder) == row.class.loaded()
    }

    #[inline]
    pub fn offset(self) -> usize {
        match globals().known.offsets[self.0].load(Ordering::Relaxed) {
            0 => self.declaration().offset as usize,
            offset => offset as usize,
        }
    }

    /// Places the field, for a test whose classes are synthetic.
    #[cfg(test)]
    pub(crate) fn assume_offset(self, offset: usize) {
        globals().known.offsets[self.0].store(offset as u32, Ordering::Relaxed);
    }

    /// Where generated code finds the offset, once [`KnownField::offset`] has been called.
    pub fn offset_address(self) -> usize {
        globals().known.offsets[self.0].as_ptr() as usize
    }

    /// The offset in `object`. It panics unless `object` has this field, which for a static means that it is the mirror.
    #[inline]
    fn offset_in(self, object: Obj<'_>) -> usize {
        let field = self.declaration();
        if !object.has_field(field) {
            report_wrong_class(object, field);
        }
        field.offset as usize
    }

    #[inline]
    pub(crate) fn offset_to_write(self, object: Obj<'_>) -> usize {
        let folded = object.mark().contains(Mark::FOLDED) && self.declaration().is_final();
        assert!(!folded, "the VM writes {} of a folded object", self.declaration());
        self.offset_in(object)
    }
}

#[cold]
fn report_wrong_class(object: Obj<'_>, field: FieldId) -> ! {
    panic!("an instance of {} has no field {field}", object.class())
}

impl<'t> Obj<'t> {
    pub fn get<T: Primitive>(self, field: KnownField<T>) -> T {
        // SAFETY: `offset_in` checks that the object has the field, and `fields!` that `T` fits its descriptor.
        unsafe { self.read(field.offset_in(self)) }
    }

    /// Writes a field that is not final, or whose object compiled code cannot have seen.
    pub fn set<T: Primitive>(self, field: KnownField<T>, value: T) {
        // SAFETY: as in `get`; `offset_to_write` refuses a folded field.
        unsafe { self.write(field.offset_to_write(self), value) }
    }

    pub fn get_ref(self, field: KnownField<Reference>) -> Option<Obj<'t>> {
        // SAFETY: as in `get`.
        unsafe { self.read_reference(field.offset_in(self)) }
    }
}
