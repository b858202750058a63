//! The answers to the graph builder's questions.

use std::cell::RefCell;
use std::mem::offset_of;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;

use rjvm_classfile::BasicType;
use rjvm_classfile::bytecode::{InvokeKind, Op, decode};
use rjvm_optimizer::builder::program::{
    CallSite, Callee, Dependencies, FieldInfo, HandleLayout, Layout, MethodInfo, Traits, TypeProfile,
};
use rjvm_optimizer::builder::required_names::{REFLECTION_CLASSES, REFLECTION_PACKAGES};
use rjvm_optimizer::builder::{Flow, Program};
use rjvm_optimizer::ir::{ClassId, ConstId, Constant, Entry, Field, Kind, MethodId, Reason};
use rjvm_optimizer::vm::{self, Vm};
use rjvm_options::{Action, Route};
use rjvm_runtime::classes::method_handles::constructed_class;
use rjvm_runtime::classes::profile::{Profile, Seen};
use rjvm_runtime::classes::{self, resolve};
use rjvm_runtime::execution::constant_fields;
use rjvm_runtime::execution::dependencies::Assumption;
use rjvm_runtime::execution::tiering::{self, Task};
use rjvm_runtime::model::layout::{MARK_OFFSET, Mark};
use rjvm_runtime::model::meta::Meta;
use rjvm_runtime::model::thread::ThreadData;
use rjvm_runtime::model::{Class, ClassState, ClassTraits, MethodKind, MethodTraits};
use rjvm_runtime::{Known, field};
use rustc_hash::FxHashMap;

use super::classes::{declared_class, field_info, ir_field, is_ordinary_instance_class};
use super::constants::read_element;
use super::{View, class, class_id, constants, in_runtime, keep_loaded, method, method_id};

/// The most fields that `Object.clone` copies one by one.
const MAX_CLONED_FIELDS: usize = 16;
/// How many methods' flow analyses a compiler thread keeps from one compilation to the next.
const MAX_KEPT_FLOWS: usize = 2048;

const _: () = assert!(vm::MARK.offset == MARK_OFFSET && vm::FOLDED == Mark::FOLDED.bits());

fn profile(id: MethodId) -> Option<Meta<Profile>> {
    method(id).profile.get()
}

fn vm_field(offset: usize, kind: Kind) -> Field {
    Field { offset: offset as u32, kind, holder: None }
}

impl Program for View {
    fn records_decisions(&self) -> bool {
        self.records_decisions
    }

    fn layout(&self) -> Layout {
        Layout {
            mirror_class: ir_field(field::CLASS_KLASS.declaration()),
            array_class: vm_field(offset_of!(Class, array_class), Kind::Int),
            class_state: vm_field(offset_of!(Class, state), Kind::Byte),
            initialized: ClassState::Initialized as i32,
            current_thread: vm_field(offset_of!(ThreadData, current_thread), Kind::Ref),
            carrier_thread: vm_field(offset_of!(ThreadData, carrier_thread), Kind::Ref),
            scoped_value_cache: vm_field(offset_of!(ThreadData, scoped_value_cache), Kind::Ref),
            class_traits: vm_field(offset_of!(Class, traits), Kind::Char),
            hidden: ClassTraits::HIDDEN.bits().into(),
            hash_shift: Mark::HASH_SHIFT.cast_signed(),
            larval_shift: Mark::LARVAL.bits().trailing_zeros().cast_signed(),
            mutable_words: vm_field(offset_of!(Class, final_maps.mutable_words), Kind::Long),
            readable_words: vm_field(offset_of!(Class, final_maps.readable_words), Kind::Long),
            exempts_larvae: !rjvm_options::get().follows_jep_500(),
        }
    }

    fn method(&self, id: MethodId) -> MethodInfo<'_> {
        let method = self.get_method(id);
        let (holder, holder_name) = (method.holder, method.holder.name.bytes());
        let is_reflection =
            REFLECTION_CLASSES.contains(holder_name) || REFLECTION_PACKAGES.contains_ancestor_package_of(holder_name);
        // Intrinsics and direct calls also depend on the revision of the method.
        self.assume_bytecode(id);
        let has_code = method.kind == MethodKind::Bytecode && method.replacement.get().is_none();
        let mut traits = Traits::empty();
        traits.set(Traits::PRIVILEGED, holder.is_boot());
        traits.set(Traits::FORCE_INLINE, method.traits.contains(MethodTraits::FORCE_INLINE));
        // Lower-tier code counts only calls, so it would stay long in such a loop before it tiers up.
        let runs_long = self.is_lower_tier && method.profile.get().is_some() && !tiering::has_short_loops(method.id());
        // Its profile is too thin for a caller with the usual counts, which would take its calls for cold ones.
        let is_traversal_root = method.profile.get().is_some_and(|profile| profile.is_traversal_root.load(Relaxed));
        traits.set(
            Traits::DONT_INLINE,
            method.traits.contains(MethodTraits::DONT_INLINE) || runs_long || is_traversal_root,
        );
        traits.set(Traits::REFLECTIVE, is_reflection || method.traits.contains(MethodTraits::LAMBDA_FORM));
        MethodInfo {
            id,
            holder: class_id(holder),
            holder_name,
            name: method.name.bytes(),
            descriptor: method.descriptor.bytes(),
            flags: method.flags,
            traits,
            code: if has_code { method.code.get() } else { &[] },
            exception_table: method.exception_table.get(),
            max_locals: method.max_locals,
        }
    }

    fn keeps_origins(&self) -> bool {
        rjvm_options::get().print_assembly
    }

    fn compiled_size(&self, id: MethodId) -> usize {
        in_runtime(|_| tiering::code_for(Task::whole(method(id))).map_or(0, |code| code.size as usize))
    }

    fn constant_at(&self, id: MethodId, index: u16) -> Option<Constant> {
        Some(match in_runtime(|_| resolve::peek_constant(method(id).source, index))? {
            resolve::Constant::Int(n) => Constant::I32(n),
            resolve::Constant::Long(n) => Constant::I64(n),
            resolve::Constant::Float(x) => Constant::F32(x.to_bits()),
            resolve::Constant::Double(x) => Constant::F64(x.to_bits()),
            resolve::Constant::Null => Constant::Null,
            resolve::Constant::Object(root) => {
                Constant::Object(self.in_heap(|t, constants| Some(constants.intern(t, root.get(t)?)))?)
            }
        })
    }

    fn class_at(&self, id: MethodId, index: u16) -> Option<ClassId> {
        in_runtime(|_| resolve::peek_class(method(id).source, index).map(class_id))
    }

    fn field_at(&self, id: MethodId, bci: u32) -> Option<FieldInfo> {
        let method = method(id);
        let instruction = decode(&method.code, bci);
        let (index, is_store) = match instruction.op {
            Op::GetField(index) | Op::GetStatic(index) => (index, false),
            Op::PutField(index) | Op::PutStatic(index) => (index, true),
            _ => return None,
        };
        let field = in_runtime(|_| {
            resolve::peek_field(method, index, instruction.opcode).inspect(|it| keep_loaded(it.holder))
        })?;
        let is_early = field.is_static() && field.holder.state() < ClassState::Initializing;
        let is_reported = is_store && field.is_final() && constant_fields::is_reported_store(method, field);
        (!is_early && !is_reported).then(|| field_info(field))
    }

    fn call_at(&self, id: MethodId, bci: u32) -> Option<CallSite> {
        self.call_site(method(id), bci)
    }

    fn descriptor_at(&self, id: MethodId, index: u16) -> &[u8] {
        self.get_method(id).source.constants().member(index).descriptor
    }

    fn declared_class(&self, context: ClassId, descriptor: &[u8]) -> Option<ClassId> {
        declared_class(class(context), descriptor).map(class_id)
    }

    fn field_at_offset(&self, id: ClassId, object: Option<ConstId>, offset: i64) -> Option<FieldInfo> {
        let mirrored = object.and_then(|object| self.mirrored_class(object)).map(class);
        let statics = mirrored.into_iter().flat_map(|class| class.fields.links()).filter(|field| field.is_static());
        let mut fields = constants::instance_fields(class(id)).chain(statics);
        fields.find(|field| i64::from(field.offset) == offset).map(field_info)
    }

    fn is_initialized(&self, id: ClassId) -> bool {
        class(id).is_initialized()
    }

    fn is_instantiable(&self, id: ClassId) -> bool {
        let class = class(id);
        !class.flags.is_abstract() && !class.is_interface() && class.instance_size != 0 && !Known::Class.includes(class)
    }

    fn instance_size(&self, id: ClassId) -> Option<u32> {
        Some(class(id))
            .filter(|class| !class.traits.contains(ClassTraits::FINALIZABLE))
            .map(|class| class.instance_size)
    }

    fn cloneable_fields(&self, id: ClassId) -> Option<Vec<FieldInfo>> {
        let class = Some(class(id))
            .filter(|&class| is_ordinary_instance_class(class) && class.traits.contains(ClassTraits::CLONEABLE))?;
        Some(constants::instance_fields(class).map(field_info).collect::<Vec<_>>())
            .filter(|it| it.len() <= MAX_CLONED_FIELDS)
    }

    fn superclass(&self, id: ClassId) -> Option<ClassId> {
        class(id).reflected_superclass().map(class_id)
    }

    fn array_of(&self, element: ClassId) -> Option<ClassId> {
        class(element).array_class.get().map(class_id)
    }

    fn basic_array(&self, element: BasicType) -> ClassId {
        class_id(match element {
            BasicType::Reference => {
                let objects = Known::Object.loaded().and_then(|object| object.array_class.get());
                objects.expect("Object[] is loaded before any method is hot")
            }
            _ => classes::primitive_array_class(element),
        })
    }

    fn mirrored_class(&self, mirror: ConstId) -> Option<ClassId> {
        self.mirrored(mirror).map(class_id)
    }

    fn select(&self, id: ClassId, callee: Callee) -> Option<MethodId> {
        let class = Some(class(id)).filter(|class| class.state() >= ClassState::Linked)?;
        classes::try_select(method(callee.method), class).map(|it| method_id(it.current()))
    }

    fn sole_target(&self, id: ClassId, callee: Callee) -> Option<MethodId> {
        self.assume_sole_target(class(id), method(callee.method)).map(|it| method_id(it.current()))
    }

    fn referent(&self) -> Field {
        ir_field(field::REFERENCE_REFERENT.declaration())
    }

    fn handle_layout(&self) -> HandleLayout {
        HandleLayout {
            form: ir_field(field::METHOD_HANDLE_FORM.declaration()),
            entry: ir_field(field::LAMBDA_FORM_VMENTRY.declaration()),
            target: ir_field(field::MEMBER_NAME_VMTARGET.declaration()),
        }
    }

    fn handle_entry(&self, handle: ConstId) -> Option<MethodId> {
        self.entry_of_handle(handle).map(method_id)
    }

    fn member(&self, member: ConstId, kind: InvokeKind) -> Option<Callee> {
        self.member_callee(member, kind)
    }

    fn constructed_class(&self, handle: ConstId) -> Option<ClassId> {
        self.in_heap(|t, constants| {
            let (class, is_own) = constructed_class(constants.get(t, handle))?;
            is_own.then(|| class_id(class))
        })
    }

    fn has_granted_access(&self, member: ConstId, caller: ConstId) -> bool {
        self.in_heap(|t, constants| {
            let member = Some(constants.get(t, member)).filter(|it| Known::AccessibleObject.includes(it.class()));
            let cache = member.and_then(|member| member.get_ref(field::ACCESSIBLE_OBJECT_LAST_CALLER.if_declared()?));
            let cache = cache.filter(|cache| Known::Reference.includes(cache.class()));
            cache.is_some_and(|cache| cache.get_referent(t) == Some(constants.get(t, caller)))
        })
    }

    fn fold_shared_boxes(&self, cache: ConstId) -> bool {
        self.fold_boxes(cache)
    }

    fn exception_of(&self, entry: Entry) -> Option<ClassId> {
        let class = match entry {
            Entry::ThrowNullPointer => Known::NullPointerException,
            Entry::ThrowIndexOutOfBounds => Known::ArrayIndexOutOfBoundsException,
            Entry::ThrowClassCast => Known::ClassCastException,
            Entry::ThrowArrayStore => Known::ArrayStoreException,
            Entry::ThrowDivisionByZero => Known::ArithmeticException,
            Entry::ThrowNegativeArraySize => Known::NegativeArraySizeException,
            _ => return None,
        };
        class.loaded().filter(|class| class.is_initialized()).map(class_id)
    }

    fn watches_final_writes(&self, by_handle: bool) -> bool {
        let options = rjvm_options::get();
        let is_watched = |route| options.get_write_action(route) != Action::Allow || options.follows_jep_500();
        options.verify_unsafe_updates || by_handle && (is_watched(Route::Reflection) || is_watched(Route::Handle))
    }

    fn needs_fault_checks(&self) -> bool {
        let are_enabled = rjvm_runtime::execution::mapped_files::are_fault_checks_enabled();
        self.assumptions.borrow_mut().extend((!are_enabled).then_some(Assumption::NoMappedFile));
        are_enabled
    }

    fn checks_stores(&self, by_bytecode: bool) -> bool {
        use constant_fields::ProtocolStep;
        if by_bytecode { ProtocolStep::CompiledBytecode } else { ProtocolStep::CompiledUnsafe }.is_enabled()
    }

    fn code_has_deoptimized(&self, id: MethodId, reason: Reason) -> bool {
        profile(id).is_some_and(|profile| profile.code_has_trapped(reason as u8))
    }

    fn flow(&self, info: &MethodInfo) -> Rc<Flow> {
        // The cache outlives its keys' classes, so it holds the count of unloadings at which they were valid. An unloading
        // changes that count before any method can reuse an address, and `info.id` stays loaded during this call.
        thread_local!(static FLOWS: RefCell<(FxHashMap<MethodId, Rc<Flow>>, u32)> = RefCell::default());
        FLOWS.with_borrow_mut(|(flows, unloadings)| {
            if std::mem::replace(unloadings, rjvm_runtime::gc::unloadings()) != *unloadings
                || flows.len() >= MAX_KEPT_FLOWS
            {
                flows.clear();
            }
            flows.entry(info.id).or_insert_with(|| Rc::new(Flow::of(info))).clone()
        })
    }

    fn call_count(&self, id: MethodId) -> u32 {
        profile(id).map_or(0, |profile| profile.calls.load(Relaxed))
    }

    fn branch_counts(&self, id: MethodId, bci: u32) -> (u32, u32) {
        profile(id).map_or((0, 0), |profile| profile.branch_counts(bci))
    }

    fn test_counts(&self, counters: ConstId) -> Option<[u32; 2]> {
        let is_int_pair = self.class_of_constant(counters) == classes::primitive_array_class(BasicType::Int)
            && self.array_length(counters) == 2;
        is_int_pair
            .then(|| self.in_heap(|t, constants| [0, 1].map(|index| read_element(constants.get(t, counters), index))))
    }

    fn switch_counts(&self, id: MethodId, bci: u32) -> Option<Vec<u32>> {
        let (profile, Op::Switch(switch)) = (profile(id)?, decode(&self.get_method(id).code, bci).op) else {
            return None;
        };
        let positions = switch.cases().map(|case| case.position).chain([switch.default_position()]);
        Some(positions.map(|position| profile.case_count(position)).collect())
    }

    fn type_profile(&self, id: MethodId, bci: u32) -> Option<TypeProfile> {
        let recorded = profile(id)?;
        let mut profile = in_runtime(|_| {
            let seen = recorded.types(bci);
            TypeProfile {
                count: seen.count,
                classes: seen.classes.into_iter().flatten().map(|(class, count)| (class_id(class), count)).collect(),
                polymorphic: seen.seen.contains(Seen::POLYMORPHIC),
                null_seen: seen.seen.contains(Seen::NULL),
            }
        });
        profile.classes.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        profile.classes.dedup_by_key(|&mut (class, _)| class);
        Some(profile)
    }

    fn has_thrown(&self, id: MethodId, bci: u32) -> bool {
        profile(id).is_some_and(|profile| profile.seen(bci).contains(Seen::EXCEPTION))
    }
}
