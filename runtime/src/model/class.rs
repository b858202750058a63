//! A loaded class, interface, array class or primitive type.
//!
//! Invariant: the fields that generated code and the collector read are complete before the class has an instance.

use std::fmt;
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, Ordering};

use rjvm_classfile::attribute::{self, InnerClass};
use rjvm_classfile::{AccessFlags, AttributeKind, BasicType, ConstantPool, Version, descriptor};

use super::usage::Preloaded;
use super::{Attributes, Field, FieldId, Loader, Method, MethodId, Module, Package, Pool};
use crate::model::layout::REFERENCE_SIZE;
use crate::model::meta::{Arena, Dead, Meta, MetaCell, MetaSlice, Root, Symbol};
use crate::model::object::Obj;
use crate::model::thread::Thread;

pub type ClassId = Meta<Class>;

/// How many superclasses, from `Object` down, a subtype check finds with one load.
pub const DISPLAY_DEPTH: usize = 8;

/// How the collector sizes and scans an instance.
#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClassKind {
    Instance,
    /// A subclass of `java.lang.ref.Reference`. The referent is not among its `references`.
    Reference(ReferenceKind),
    /// `java.lang.Class`: an instance also holds the statics of the class that it stands for.
    Mirror,
    ReferenceArray,
    PrimitiveArray,
    /// `int`, `void` and the like, which have no instances.
    Primitive,
}

#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReferenceKind {
    Soft,
    Weak,
    Final,
    Phantom,
}

/// The states of JVMS 5.5, in the order that a class passes them.
#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ClassState {
    Loaded,
    Linked,
    Initializing,
    Erroneous,
    Initialized,
}

bitflags::bitflags! {
    #[repr(transparent)]
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct ClassTraits: u16 {
        const HIDDEN = 1;
        const RECORD = 1 << 1;
        /// Defined by the boot or the platform loader, so the JDK's internal annotations count.
        const PRIVILEGED = 1 << 2;
        /// Has or inherits a `finalize` that does something.
        const FINALIZABLE = 1 << 3;
        const CLONEABLE = 1 << 4;
        /// Declares an instance method with a body. Only set for an interface.
        const DECLARES_DEFAULTS = 1 << 5;
        /// `ClassLoader` or a subclass.
        const LOADER = 1 << 6;
    }
}

/// Neighbouring reference fields.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ReferenceRun {
    pub offset: u32,
    pub count: u32,
}

/// The reference fields of a plain instance, in a form that the collector reads faster than runs. Each of the first words
/// has a bit, from the highest down. That of the class word says that the map is in use.
#[repr(transparent)]
#[derive(Clone, Copy, Default)]
pub struct SlotMap(u32);

impl SlotMap {
    const FIRST_WORD: u32 = 1 << 31;

    pub fn of(kind: ClassKind, runs: &[ReferenceRun]) -> SlotMap {
        let mut words = runs.iter().flat_map(|run| (run.offset / REFERENCE_SIZE..).take(run.count as usize));
        let map = words.try_fold(Self::FIRST_WORD, |map, word| Some(map | Self::FIRST_WORD.checked_shr(word)?));
        SlotMap(map.filter(|_| kind == ClassKind::Instance).unwrap_or(0))
    }

    /// The offsets of the fields, the last first, if the map is in use.
    #[inline(always)]
    pub fn offsets(self) -> Option<impl Iterator<Item = usize>> {
        let mut rest = self.0.checked_sub(Self::FIRST_WORD)?;
        Some(std::iter::from_fn(move || {
            let word = 31 - std::num::NonZero::new(rest)?.trailing_zeros();
            rest &= rest - 1;
            Some((word * REFERENCE_SIZE) as usize)
        }))
    }
}

/// A slot of a class's table of supertypes.
#[repr(C)]
#[derive(Default)]
pub struct Supertype {
    /// `None` ends a search.
    pub class: Option<ClassId>,
    /// For an interface, once the class is linked: the first of the selected methods, by [`Method::table_index`].
    pub methods: MetaCell<MethodId>,
}

/// Which words of an instance hold fields with a write barrier.
#[repr(C)]
#[derive(Default)]
pub struct FinalMaps {
    /// For compiled code. Bit `i` is set if no four-byte word `i`, `i + 64`, ... of an instance holds a final field
    /// whose writes can be reported.
    /// It is zero until the instance's map is made, and for mirrors, whose statics differ.
    pub mutable_words: AtomicU64,
    /// Bit `i` is set if no word `i`, `i + 64`, ... of an instance holds an array whose elements are trusted. It is zero
    /// until `Unsafe` first reads a reference from an instance, and for mirrors.
    pub readable_words: AtomicU64,
    /// What the class is to a write that passes through it. It is zero until verification first meets the class.
    pub role: AtomicU8,
    /// One bit for each byte: first of an instance, and then of the class's mirror.
    pub(crate) bytes: [MetaCell<MetaSlice<u8>>; 2],
}

/// A cell of a list of classes that grows at its front.
#[repr(C)]
pub struct ClassList {
    pub class: ClassId,
    pub next: MetaCell<ClassList>,
}

/// Followed in memory by its virtual method table.
#[repr(C)]
pub struct Class {
    /// The superclass at each depth, this class included. `S[]` stands one deeper than `S`, unless `S` is an interface.
    pub display: [MetaCell<Class>; DISPLAY_DEPTH],
    /// Where this class stands in its subclasses' displays, or `DISPLAY_DEPTH` if it is in their `supertypes` instead.
    pub depth: u32,
    /// Where the search for this class in a `supertypes` table starts: a byte offset, to be masked.
    pub supertype_hash: u32,
    /// A byte offset with this mask applied is a slot of `supertypes`.
    pub supertype_mask: u32,
    /// Every supertype that is not in the display, this class included if it is not. A search goes forward without
    /// wrapping, and the last slot is empty.
    pub supertypes: MetaSlice<Supertype>,
    /// An instance's size in bytes, a multiple of 8. Zero if the class can have no instances, or is an array class.
    pub instance_size: u32,
    pub slot_map: SlotMap,
    pub kind: ClassKind,
    /// A [`ClassState`].
    pub state: AtomicU8,
    /// The type of an array's elements, a primitive class's own type, and otherwise `Void`.
    pub element_type: BasicType,
    /// The base-2 logarithm of an array element's size.
    pub element_shift: u8,
    pub traits: ClassTraits,
    pub flags: AccessFlags,
    /// An instance's reference fields, inherited ones too.
    pub references: MetaSlice<ReferenceRun>,
    pub mirror: Root,
    /// The size of the mirror with this class's statics, a multiple of 8.
    pub mirror_size: u32,
    /// The static reference fields, in the mirror.
    pub static_references: ReferenceRun,
    /// An array's element class.
    pub component: Option<ClassId>,
    pub array_class: MetaCell<Class>,
    pub superclass: Option<ClassId>,
    /// The direct superinterfaces.
    pub interfaces: MetaSlice<ClassId>,
    /// In internal form: `java/lang/String`, `[I`, `int`.
    pub name: Symbol,
    pub arena: Meta<Arena>,
    /// The declared fields, in class-file order, and then the injected ones.
    pub fields: MetaSlice<Field>,
    /// The declared methods, in class-file order.
    pub methods: MetaSlice<Method>,
    pub vtable_length: u32,
    /// The [`crate::model::thread::ThreadData::id`] of the thread that runs the initializer, while one does.
    pub initializing_thread: AtomicU32,
    pub final_maps: FinalMaps,
    /// The runtime package (JVMS 5.3), which leads to the defining loader and the module. An array's is its element's.
    pub package: Meta<Package>,
    pub pool: Pool,
    pub attributes: Attributes,
    pub version: Version,
    /// Where an instance's last field ends.
    pub fields_end: u32,
    pub(crate) subtypes: MetaCell<ClassList>,
    /// Found by the first access that needs it.
    pub(crate) nest_host: MetaCell<Class>,
    /// What stands for the exception that ended the initializer.
    pub(crate) initialization_error: Root,
    /// What agents have done to the class.
    pub(crate) history: MetaCell<History>,
    /// For a revision, the class that it has redefined.
    pub(crate) revised: Option<ClassId>,
    /// The last of the constants that reflection sees behind the class's own.
    pub(crate) borrowed_constants: MetaCell<BorrowedConstant>,
    /// Only for a class of the application that a snapshot holds.
    pub(crate) preloaded: MetaCell<Preloaded>,
}

/// A constant of a revision that reflection sees in the pool of the redefined class.
#[repr(C)]
pub(crate) struct BorrowedConstant {
    pub index: u16,
    pub index_in_revision: u16,
    pub revision: ClassId,
    pub previous: Option<Meta<BorrowedConstant>>,
}

/// The latest change that an agent made to a class.
#[repr(C)]
pub(crate) struct History {
    /// The class file that a retransformation starts from.
    pub untransformed: MetaSlice<u8>,
    /// `None` if the change was made as the class was defined.
    pub revision: Option<ClassId>,
    pub previous: Option<Meta<History>>,
}

impl Class {
    pub const VTABLE_OFFSET: usize = size_of::<Class>();

    pub fn id(&self) -> ClassId {
        Meta::of(self)
    }

    /// The selected method for each [`Method::table_index`]. An interface has none.
    pub fn vtable(&self) -> &[MetaCell<Method>] {
        let start = self.id().bits() as usize + Self::VTABLE_OFFSET;
        // SAFETY: a class is allocated with `vtable_length` zeroed cells behind it.
        unsafe { std::slice::from_raw_parts(start as *const _, self.vtable_length as usize) }
    }

    pub fn state(&self) -> ClassState {
        // SAFETY: only `set_state` writes the byte, and zero is `Loaded`.
        unsafe { std::mem::transmute::<u8, ClassState>(self.state.load(Ordering::Acquire)) }
    }

    pub fn set_state(&self, state: ClassState) {
        self.state.store(state as u8, Ordering::Release);
    }

    pub fn is_initialized(&self) -> bool {
        self.state() == ClassState::Initialized
    }

    pub fn is_interface(&self) -> bool {
        self.flags.contains(AccessFlags::INTERFACE)
    }

    pub fn is_array(&self) -> bool {
        matches!(self.kind, ClassKind::ReferenceArray | ClassKind::PrimitiveArray)
    }

    pub fn is_primitive(&self) -> bool {
        self.kind == ClassKind::Primitive
    }

    pub fn mirror<'t>(&self, t: &'t Thread) -> Obj<'t> {
        self.mirror.get(t).expect("a loaded class has a mirror")
    }

    pub fn is_hidden(&self) -> bool {
        self.traits.contains(ClassTraits::HIDDEN)
    }

    /// The class whose rights the entries of this constant pool have: itself, unless it is a revision.
    pub(crate) fn accessor(&self) -> ClassId {
        self.revised.unwrap_or(self.id())
    }

    /// The latest revision, or the class itself if it was never redefined. Reflection shows its attributes.
    pub fn latest(&self) -> ClassId {
        self.history.get().and_then(|history| history.revision).unwrap_or(self.id())
    }

    /// The declared methods, and those of each redefinition.
    pub(crate) fn methods_of_all_revisions(&self) -> impl Iterator<Item = MethodId> + use<> {
        let revisions = std::iter::successors(self.history.get(), |it| it.previous).filter_map(|it| it.revision);
        revisions.chain([self.id()]).flat_map(|class| class.methods.links())
    }

    /// Keeps the class loaded while the result lives.
    pub fn hold(&self, t: &Thread) -> Option<crate::Handle> {
        self.arena.is_unloadable().then(|| t.handle(self.mirror(t)))
    }

    /// The defining loader.
    pub fn loader(&self) -> Meta<Loader> {
        self.package.loader
    }

    /// Whether the boot loader defined the class.
    pub fn is_boot(&self) -> bool {
        self.loader().is_boot()
    }

    pub fn module(&self) -> Meta<Module> {
        self.package.module
    }

    /// The constant pool, unresolved. That of an array class or a primitive type is empty.
    #[inline]
    pub fn constants(&self) -> ConstantPool<'_> {
        self.pool.constants()
    }

    /// The text in the `SourceFile` attribute.
    pub fn source_file(&self) -> Option<&[u8]> {
        self.constants().try_utf8(self.attributes.index(AttributeKind::SourceFile)?)
    }

    /// The rows of the `InnerClasses` attribute.
    pub fn inner_classes(&self) -> impl ExactSizeIterator<Item = InnerClass> + Clone {
        attribute::inner_classes(self.attributes.get(AttributeKind::InnerClasses).unwrap_or_default())
    }

    /// What an array holds once all its dimensions are taken off. Any other class gives itself.
    pub fn element_class(&self) -> ClassId {
        self.component.map_or(self.id(), |component| component.element_class())
    }

    /// The linked classes and interfaces that name this one as a direct supertype. Of the array classes, only those
    /// with primitive components are listed.
    pub fn subtypes(&self) -> impl Iterator<Item = ClassId> + use<> {
        std::iter::successors(self.subtypes.get(), |cell| cell.next.get()).map(|cell| cell.class)
    }

    /// Takes the subtypes that lie in `dead` off the list. The world is stopped.
    pub(crate) fn purge_subtypes(&self, dead: &Dead) {
        let mut link = &self.subtypes;
        while let Some(cell) = link.get_ref() {
            if dead.contains(cell.class) {
                link.set(cell.next.get());
            } else {
                link = &cell.next;
            }
        }
    }

    /// Every interface that this class is a subtype of, itself included, in no particular order.
    pub fn all_interfaces(&self) -> impl Iterator<Item = ClassId> + Clone + use<> {
        self.supertypes.links().filter_map(|slot| slot.class).filter(|class| class.is_interface())
    }

    /// The class's `<clinit>`.
    pub fn initializer(&self) -> Option<MethodId> {
        self.methods
            .links()
            .rfind(|method| method.is_static() && method.name == "<clinit>" && method.descriptor == "()V")
    }

    /// An entry of the `BootstrapMethods` attribute.
    pub fn bootstrap_method(&self, index: u16) -> Option<attribute::BootstrapMethod<'_>> {
        attribute::bootstrap_methods(self.attributes.get(AttributeKind::BootstrapMethods)?).nth(index.into())
    }

    pub fn declared_field(&self, name: Symbol, descriptor: Symbol) -> Option<FieldId> {
        self.fields.iter().find(|field| field.name == name && field.descriptor == descriptor).map(Meta::of)
    }

    pub fn declared_method(&self, name: Symbol, descriptor: Symbol) -> Option<MethodId> {
        self.methods.iter().find(|method| method.name == name && method.descriptor == descriptor).map(Meta::of)
    }

    /// Appends the class's field descriptor.
    pub fn write_descriptor(&self, out: &mut Vec<u8>) {
        match self.kind {
            ClassKind::Primitive => out.push(self.element_type.letter()),
            _ if self.is_array() => out.extend(self.name.bytes()),
            _ => out.extend([b"L", self.name.bytes(), b";"].into_iter().flatten()),
        }
    }

    /// As linkage errors show a method of this class: `void a.B.run(int)`.
    pub fn method_signature(&self, name: &[u8], descriptor: &[u8]) -> String {
        let result = descriptor::display_type(descriptor::result(descriptor));
        let name = rjvm_classfile::mutf8::to_str(name);
        format!("{result} {self}.{name}({})", descriptor::display_parameters(descriptor))
    }

    /// What `Class.getSuperclass` gives.
    pub fn reflected_superclass(&self) -> Option<ClassId> {
        if self.is_array() { crate::Known::Object.loaded() } else { self.superclass.filter(|_| !self.is_interface()) }
    }

    /// This class and its superclasses, up to `Object`.
    pub fn ancestry(&self) -> impl Iterator<Item = ClassId> + use<> {
        std::iter::successors(Some(self.id()), |class| class.superclass)
    }

    /// The slot of `supertypes` that holds `target`.
    pub fn find_supertype(&self, target: ClassId) -> Option<&Supertype> {
        let start = (target.supertype_hash & self.supertype_mask) as usize / size_of::<Supertype>();
        self.supertypes[start..].iter().take_while(|slot| slot.class.is_some()).find(|slot| slot.class == Some(target))
    }

    /// Whether a value of this class may be assigned to `target` (JVMS 6.5, checkcast).
    #[inline]
    pub fn is_subtype_of(&self, target: ClassId) -> bool {
        match self.display.get(target.depth as usize) {
            Some(ancestor) => ancestor.get() == Some(target),
            None => self.find_supertype(target).is_some(),
        }
    }
}

/// The name that `Class.getName` gives.
impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&external_name(&self.name, self.element_class().is_hidden()))
    }
}

pub(crate) fn external_name(name: &[u8], is_hidden: bool) -> String {
    let mut name = descriptor::external_name(name);
    // A hidden class's internal name has `+` where its external name has `/`.
    if let Some(suffix) = name.rfind('+').filter(|_| is_hidden) {
        name.replace_range(suffix..=suffix, "/");
    }
    name
}
