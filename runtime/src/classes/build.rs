//! Turns a parsed class file into metadata.
//!
//! The class file's bytes are kept whole, and code and attributes link into them. Those of the module image already lie
//! in the metadata space, and are not copied.

use std::borrow::Cow;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use rjvm_classfile::{AccessFlags, AttributeKind, BasicType, ClassFile, annotation, descriptor};
use smallvec::SmallVec;

use super::boot::registry;
use super::dispatch::{Declaration, VtablePlan};
use super::field_layout::{self, Packing};
use super::hierarchy::{self, OUTSIDE_DISPLAY, Unpublished};
use crate::Known;
use crate::model::layout::{self, HEADER_SIZE, REFERENCE_SIZE};
use crate::model::meta::{Arena, Meta, MetaSlice, Symbol, permanent_arena};
use crate::model::{
    Attribute, Attributes, Class, ClassId, ClassKind, ClassTraits, ExceptionHandler, Field, FieldTraits, Method,
    MethodKind, MethodTraits, Package, Pool, ReferenceKind, ReferenceRun, SlotMap,
};

const METHOD_ANNOTATIONS: &[(&str, MethodTraits)] = &[
    ("Ljdk/internal/vm/annotation/ForceInline;", MethodTraits::FORCE_INLINE),
    ("Ljdk/internal/vm/annotation/DontInline;", MethodTraits::DONT_INLINE),
    ("Ljdk/internal/reflect/CallerSensitive;", MethodTraits::CALLER_SENSITIVE),
    ("Ljdk/internal/vm/annotation/Hidden;", MethodTraits::HIDDEN),
    ("Ljava/lang/invoke/LambdaForm$Compiled;", MethodTraits::LAMBDA_FORM),
    ("Ljdk/internal/vm/annotation/IntrinsicCandidate;", MethodTraits::INTRINSIC_CANDIDATE),
    ("Ljdk/internal/vm/annotation/ChangesCurrentThread;", MethodTraits::CHANGES_CURRENT_THREAD),
    ("Ljdk/internal/misc/ScopedMemoryAccess$Scoped;", MethodTraits::SCOPED),
    ("Ljdk/internal/vm/annotation/ReservedStackAccess;", MethodTraits::RESERVED_STACK),
];
const STABLE: &[u8] = b"Ljdk/internal/vm/annotation/Stable;";
/// A class with this annotation has a cache line of padding on each side of its fields.
const CONTENDED: &[u8] = b"Ljdk/internal/vm/annotation/Contended;";
const CACHE_LINE: u32 = 64;

/// The boot classes that start a kind of their own. Other classes have their superclass's.
const KINDS: &[(&str, ClassKind)] = &[
    ("java/lang/Class", ClassKind::Mirror),
    ("java/lang/ref/SoftReference", ClassKind::Reference(ReferenceKind::Soft)),
    ("java/lang/ref/WeakReference", ClassKind::Reference(ReferenceKind::Weak)),
    ("java/lang/ref/FinalReference", ClassKind::Reference(ReferenceKind::Final)),
    ("java/lang/ref/PhantomReference", ClassKind::Reference(ReferenceKind::Phantom)),
];

/// All that a class is made from.
pub(super) struct Blueprint<'a> {
    pub file: &'a ClassFile<'a>,
    pub bytes: &'a [u8],
    pub name: Symbol,
    pub package: Meta<Package>,
    pub arena: Meta<Arena>,
    pub superclass: Option<ClassId>,
    pub interfaces: &'a [ClassId],
    pub is_hidden: bool,
    pub is_privileged: bool,
    /// The class that this one is a revision of.
    pub revised: Option<ClassId>,
}

impl Blueprint<'_> {
    /// Makes the class, which lacks only its mirror.
    pub fn build(&self) -> ClassId {
        let (file, arena) = (self.file, self.arena);
        let in_image = layout::IMAGE.contains(&(self.bytes.as_ptr() as usize));
        let kept = if in_image { MetaSlice::of(self.bytes) } else { arena.alloc_copy(self.bytes) };
        let hooks = super::hooks::of(self.name, self.package.loader.is_boot());
        let mut builder = Builder { blueprint: self, hooks, kept, symbols: vec![None; file.pool.count().into()] };

        let declarations: Vec<_> = file.methods.iter().map(|method| builder.declaration(method)).collect();
        let is_interface = file.access.is_interface();
        let vtable = VtablePlan::new(file.access, self.package, self.superclass, &declarations);
        let start = self.superclass.map_or(HEADER_SIZE, |superclass| superclass.fields_end);
        let is_contended = builder.annotations(&file.attributes).any(|annotation| annotation == CONTENDED);
        let padding = if is_contended { CACHE_LINE } else { 0 };
        let mut instance = field_layout::pack_instance(file, self.package.loader.is_boot(), start + padding);
        instance.end += padding;
        let mirror_base = registry().mirror_base.load(Ordering::Relaxed);
        let statics = Packing::new(mirror_base, field_layout::declared_types(file, true));
        let kind = self.kind();
        let depth = self.superclass.map_or(0, |superclass| (superclass.depth + 1).min(OUTSIDE_DISPLAY));
        let references = self.references(kind, instance.references);

        let class = Class {
            depth: if is_interface { OUTSIDE_DISPLAY } else { depth },
            instance_size: if is_interface || file.access.is_abstract() { 0 } else { instance.object_size() },
            kind,
            traits: self.traits(&declarations),
            flags: file.access,
            references,
            slot_map: SlotMap::of(kind, &references),
            mirror_size: statics.object_size(),
            static_references: statics.references,
            superclass: self.superclass,
            interfaces: arena.alloc_copy(self.interfaces),
            vtable_length: vtable.len() as u32,
            pool: Pool {
                bytes: kept,
                this_class: file.this_class,
                offsets: arena.alloc_copy(file.pool.offsets()),
                resolutions: arena.alloc_zeroed(file.pool.count().into()),
                call_sites: Default::default(),
            },
            attributes: builder.attributes(&file.attributes),
            version: file.version,
            fields_end: instance.end,
            revised: self.revised,
            ..hierarchy::blank(self.name.keep_with(&arena), arena, self.package)
        };
        let mut class = Unpublished::new(class, self.superclass.iter().chain(self.interfaces).copied());
        let id = class.id();
        let fields = arena.alloc_slice(builder.fields(id, &instance, &statics));
        let methods = file.methods.iter().zip(&declarations).map(|(method, it)| builder.method(id, method, it));
        let methods = arena.alloc_slice(methods);
        class.edit(|class| (class.fields, class.methods) = (fields, methods));
        vtable.install(id);
        methods.iter().for_each(Method::reset_entries);
        id.pool.resolution(file.this_class).settle(Ok(id.accessor()));
        id
    }

    fn kind(&self) -> ClassKind {
        let own = KINDS.iter().find(|&&(name, _)| self.name == name && self.package.loader.is_boot());
        own.map(|&(_, kind)| kind).or(self.superclass.map(|superclass| superclass.kind)).unwrap_or(ClassKind::Instance)
    }

    fn traits(&self, declarations: &[Declaration]) -> ClassTraits {
        let file = self.file;
        let direct = self.superclass.iter().chain(self.interfaces);
        let inherited = direct.fold(ClassTraits::empty(), |traits, supertype| traits | supertype.traits);
        let mut traits = inherited & (ClassTraits::CLONEABLE | ClassTraits::FINALIZABLE | ClassTraits::LOADER);
        let is_boot = |class: Known| self.name == class.name() && self.package.loader.is_boot();
        for (root, inherited) in [(Known::Cloneable, ClassTraits::CLONEABLE), (Known::ClassLoader, ClassTraits::LOADER)]
        {
            traits |= if is_boot(root) { inherited } else { ClassTraits::empty() };
        }
        let is_finalizer = |it: &Declaration| it.name == "finalize" && it.descriptor == "()V" && !it.flags.is_static();
        if let Some(index) = declarations.iter().position(is_finalizer).filter(|_| !file.access.is_interface()) {
            let only_returns = file.methods[index].code.as_ref().is_some_and(|code| code.bytecode.len() == 1);
            traits.set(ClassTraits::FINALIZABLE, !only_returns);
        }
        let is_record = file.attributes.get(AttributeKind::Record).is_some()
            && file.access.is_final()
            && self.superclass.is_some_and(|superclass| superclass.name == "java/lang/Record");
        let has_body = |it: &Declaration| !it.flags.is_static() && !it.flags.is_abstract();
        traits.set(ClassTraits::RECORD, is_record);
        traits.set(ClassTraits::HIDDEN, self.is_hidden);
        traits.set(ClassTraits::PRIVILEGED, self.is_privileged);
        traits.set(ClassTraits::DECLARES_DEFAULTS, file.access.is_interface() && declarations.iter().any(has_body));
        traits
    }

    /// The superclass's runs of references, and `own`.
    fn references(&self, kind: ClassKind, own: ReferenceRun) -> MetaSlice<ReferenceRun> {
        let inherited = self.superclass.map_or(MetaSlice::EMPTY, |superclass| superclass.references);
        let starts_references =
            matches!(kind, ClassKind::Reference(_)) && self.superclass.is_some_and(|it| it.kind != kind);
        if own.count == 0 && !starts_references {
            return inherited;
        }
        let referent = starts_references.then(|| crate::field::REFERENCE_REFERENT.offset() as u32);
        let offsets = |run: &ReferenceRun| (run.offset..).step_by(REFERENCE_SIZE as usize).take(run.count as usize);
        let mut runs = SmallVec::<ReferenceRun, 8>::new();
        for offset in inherited.iter().chain([&own]).flat_map(offsets).filter(|&offset| Some(offset) != referent) {
            match runs.last_mut() {
                Some(run) if run.offset + run.count * REFERENCE_SIZE == offset => run.count += 1,
                _ => runs.push(ReferenceRun { offset, count: 1 }),
            }
        }
        self.arena.alloc_copy(&runs)
    }
}

/// Makes the members of one class.
struct Builder<'a> {
    blueprint: &'a Blueprint<'a>,
    /// The class file in the metadata space.
    kept: MetaSlice<u8>,
    /// The `Utf8` entries that have been interned. Descriptors and overloaded names come up many times.
    symbols: Vec<Option<Symbol>>,
    hooks: &'static [&'static str],
}

impl Builder<'_> {
    fn symbol(&mut self, index: u16) -> Symbol {
        let intern = || Symbol::owned_by(&self.blueprint.arena, self.blueprint.file.pool.utf8(index));
        self.symbols.get_mut(usize::from(index)).map_or_else(intern, |symbol| *symbol.get_or_insert_with(intern))
    }

    /// A link to a part of the class file.
    fn link(&self, part: &[u8]) -> MetaSlice<u8> {
        if part.is_empty() {
            return MetaSlice::EMPTY;
        }
        let start = part.as_ptr() as usize - self.blueprint.bytes.as_ptr() as usize;
        MetaSlice::of(&self.kept[start..start + part.len()])
    }

    #[expect(clippy::ptr_arg, reason = "what the parser rewrote is not in the class file")]
    fn link_or_copy(&self, part: &Cow<[u8]>) -> MetaSlice<u8> {
        match part {
            Cow::Borrowed(part) => self.link(part),
            Cow::Owned(part) => self.blueprint.arena.alloc_copy(part),
        }
    }

    fn attributes(&self, attributes: &rjvm_classfile::Attributes) -> Attributes {
        let kept = attributes.iter().filter(|&(kind, _)| kind != AttributeKind::Code);
        let kept: SmallVec<_, 8> = kept.map(|(kind, body)| Attribute { kind, body: self.link(body) }).collect();
        Attributes(self.blueprint.arena.alloc_copy(&kept))
    }

    /// The descriptors of a member's annotations, if the VM heeds them.
    fn annotations<'a>(&'a self, attributes: &rjvm_classfile::Attributes<'a>) -> impl Iterator<Item = &'a [u8]> {
        let body = attributes.get(AttributeKind::RuntimeVisibleAnnotations).filter(|_| self.blueprint.is_privileged);
        body.into_iter().flat_map(annotation::types).map(|index| self.blueprint.file.pool.utf8(index))
    }

    fn fields(&mut self, holder: ClassId, instance: &Packing, statics: &Packing) -> Vec<Field> {
        let file = self.blueprint.file;
        let mut offsets = [instance.offsets.iter(), statics.offsets.iter()];
        let mut field = |name, descriptor: Symbol, flags: AccessFlags, traits, attributes| {
            let offset = *offsets[usize::from(flags.is_static())].next().expect("each field was packed");
            Field { holder, name, descriptor, offset, flags, ty: BasicType::of(&descriptor), traits, attributes }
        };
        let mut fields = Vec::with_capacity(file.fields.len());
        for declared in &file.fields {
            let (name, descriptor) = (self.symbol(declared.name), self.symbol(declared.descriptor));
            let is_stable = self.annotations(&declared.attributes).any(|annotation| annotation == STABLE);
            let traits = if is_stable { FieldTraits::STABLE } else { FieldTraits::empty() };
            fields.push(field(name, descriptor, declared.access, traits, self.attributes(&declared.attributes)));
        }
        for row in field_layout::injected(file.name()).filter(|_| holder.is_boot()) {
            let (name, descriptor) = (Symbol::intern(row.name), Symbol::intern(row.descriptor));
            fields.push(field(name, descriptor, AccessFlags::PRIVATE, FieldTraits::INJECTED, Attributes::default()));
        }
        fields
    }

    fn declaration(&mut self, method: &rjvm_classfile::Method) -> Declaration {
        Declaration { name: self.symbol(method.name), descriptor: self.symbol(method.descriptor), flags: method.access }
    }

    fn method(&self, source: ClassId, parsed: &rjvm_classfile::Method, declaration: &Declaration) -> Method {
        let is_hooked = self.hooks.iter().any(|&hooked| declaration.name == hooked);
        let kind = match parsed.code {
            Some(_) if is_hooked => MethodKind::Native,
            Some(_) => MethodKind::Bytecode,
            None if parsed.access.is_native() => MethodKind::Native,
            None => MethodKind::Unselectable,
        };
        let mut method =
            Method { source, ..bodiless_method(self.blueprint.revised.unwrap_or(source), declaration, kind) };
        method.attributes = self.attributes(&parsed.attributes);
        method.traits.set(MethodTraits::HIDDEN, self.blueprint.is_hidden);
        for annotation in self.annotations(&parsed.attributes) {
            let row = METHOD_ANNOTATIONS.iter().find(|(name, _)| name.as_bytes() == annotation);
            method.traits |= row.map_or(MethodTraits::empty(), |&(_, traits)| traits);
        }
        if let Some(code) = &parsed.code {
            method.max_locals = code.max_locals.max(method.argument_slots);
            method.max_stack = code.max_stack;
            let Blueprint { name, file, .. } = self.blueprint;
            // Only the boot and platform loaders can define a class in `java.lang.ref`.
            let rewritten = super::hooks::inline_referent_loads(*name, &file.pool, &code.bytecode).map(Cow::Owned);
            method.code = self.link_or_copy(rewritten.as_ref().unwrap_or(&code.bytecode));
            method.exception_table = self.link_or_copy(&code.exception_table);
            method.line_table = self.link_or_copy(&code.line_table);
            method.local_table = self.link_or_copy(&code.local_table);
            method.handlers = self.blueprint.arena.alloc_slice(code.handlers().map(|row| ExceptionHandler {
                start: row.start as u16,
                end: row.end as u16,
                handler: row.target as u16,
                catch_type: row.catch_type,
            }));
        }
        method
    }
}

/// A method with no code, no attributes and no entries yet.
pub(super) fn bodiless_method(holder: ClassId, declaration: &Declaration, kind: MethodKind) -> Method {
    let &Declaration { name, descriptor, flags } = declaration;
    let mut widths = smallvec::from_elem::<u8, 16>(1, usize::from(!flags.is_static()));
    let mut parameters = descriptor::parameters(&descriptor);
    widths.extend(parameters.by_ref().map(|parameter| BasicType::of(parameter).slots() as u8));
    let result = BasicType::of(parameters.result());
    let slots = widths.iter().map(|&width| u16::from(width)).sum();
    let narrow = registry().narrow_widths.get_or_init(|| permanent_arena().alloc([1; _]));
    let shared = narrow.get(..widths.len()).filter(|_| usize::from(slots) == widths.len());
    Method {
        compiled_entry: AtomicU64::new(0),
        interpreted_entry: AtomicU64::new(0),
        profile: Default::default(),
        holder,
        source: holder,
        replacement: Default::default(),
        name,
        descriptor,
        argument_widths: shared.map_or_else(|| holder.arena.alloc_copy(&widths), MetaSlice::of),
        argument_slots: slots,
        max_locals: slots,
        max_stack: 0,
        flags,
        traits: MethodTraits::empty(),
        table_index: AtomicU32::new(Method::NO_INDEX),
        kind,
        result,
        native_binding: AtomicU32::new(0),
        code: MetaSlice::EMPTY,
        handlers: MetaSlice::EMPTY,
        exception_table: MetaSlice::EMPTY,
        line_table: MetaSlice::EMPTY,
        local_table: MetaSlice::EMPTY,
        attributes: Attributes::default(),
    }
}
