//! What the builder asks of the VM beyond [`Vm`]: bytecode, resolved references and profiles.
//!
//! No query loads, links or initializes anything. `None` means that the interpreter has not got there yet.

use std::rc::Rc;

use rjvm_classfile::bytecode::InvokeKind;
use rjvm_classfile::{AccessFlags, BasicType};
use smallvec::SmallVec;

use super::Flow;
use crate::ir::{CallTarget, ClassId, ConstId, Constant, Entry, Field, MethodId, Reason};
use crate::vm::Vm;

bitflags::bitflags! {
    /// What the VM knows about a method beyond its class file's flags.
    #[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
    pub struct Traits: u8 {
        /// It belongs to the JDK, so its name may identify an intrinsic.
        const PRIVILEGED = 1;
        const FORCE_INLINE = 2;
        const DONT_INLINE = 4;
        /// `Reflection.getCallerClass` looks past its frames.
        const REFLECTIVE = 8;
    }
}

#[derive(Clone, Copy, Debug)]
pub struct MethodInfo<'a> {
    pub id: MethodId,
    pub holder: ClassId,
    pub holder_name: &'a [u8],
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
    pub flags: AccessFlags,
    pub traits: Traits,
    /// Empty for a native or abstract method.
    pub code: &'a [u8],
    /// In the form of the class file.
    pub exception_table: &'a [u8],
    pub max_locals: u16,
}

#[derive(Clone, Copy, Debug)]
pub struct FieldInfo {
    pub field: Field,
    pub ty: BasicType,
    /// The declared class of a reference, as [`Program::declared_class`] returns it.
    pub class: Option<ClassId>,
    pub is_final: bool,
    /// It is annotated `@Stable`.
    pub is_stable: bool,
    /// It is volatile, or is a reference's referent, which the collector changes.
    pub is_ordered: bool,
    /// It is `Reference.referent`, whose loads take the weak-load barrier.
    pub is_weak: bool,
    pub is_volatile: bool,
}

/// A resolved method, and how a call selects the method to run.
#[derive(Clone, Copy, Debug)]
pub struct Callee {
    pub method: MethodId,
    /// Never `Dynamic`.
    pub target: CallTarget,
    /// The class that the call names, which the verifier guarantees unless it is an interface.
    pub class: ClassId,
    /// An interface that the receiver must implement, where selection does not find that out.
    pub receiver_check: Option<ClassId>,
}

/// A linked invoke instruction.
#[derive(Clone, Copy, Debug)]
pub struct CallSite {
    pub callee: Callee,
    /// A last argument that the linker added.
    pub appendix: Option<ConstId>,
}

/// The objects that the interpreter saw at a call, a cast or an array store.
#[derive(Clone, Debug, Default)]
pub struct TypeProfile {
    /// How often the instruction ran.
    pub count: u32,
    /// Classes with their counts, the most frequent first.
    pub classes: SmallVec<(ClassId, u32), 2>,
    /// There were other classes too.
    pub polymorphic: bool,
    pub null_seen: bool,
}

/// The VM's own fields that compiled code reads.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// Of a mirror: its class.
    pub mirror_class: Field,
    /// Of a class: its array class, or 0 while there is none.
    pub array_class: Field,
    /// Of a class: its state, which ends as `initialized`.
    pub class_state: Field,
    pub initialized: i32,
    /// Of a class: a word of flags, and the one that marks a hidden class.
    pub class_traits: Field,
    pub hidden: i32,
    /// Of the thread: what the methods of `java.lang.Thread` by these names return.
    pub current_thread: Field,
    pub carrier_thread: Field,
    pub scoped_value_cache: Field,
    /// How far the identity hash is shifted in the mark word.
    pub hash_shift: i32,
    /// Which bit of the mark word says that the object is larval.
    pub larval_shift: i32,
    /// Of a class: an `I64` whose bit `offset / 4 % 64` is set only if an instance has no final field at `offset`.
    pub mutable_words: Field,
    /// A mask of the same kind, of the words from which `Unsafe` may read a reference without telling the runtime.
    pub readable_words: Field,
    /// Whether a reflective write to a larval object goes unreported.
    pub exempts_larvae: bool,
}

/// The fields that lead from a method handle to its method.
#[derive(Clone, Copy, Debug)]
pub struct HandleLayout {
    pub form: Field,
    pub entry: Field,
    /// Of a `MemberName`: its method.
    pub target: Field,
}

/// How profitable it is to specialize code for a constant object.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum SpecializationBenefit {
    /// A string, a box or an array: no reason to inline.
    Plain,
    /// A mutable collection of the JDK, or a part of one. It helps only a method whose other arguments are known too.
    Collection,
    /// It has fields to fold or to speculate on.
    Structured,
    /// It is behaviour, or a node of a graph that is built once. Code that gets it is worth a specialization.
    Graph,
}

/// Where a field that is not final is read.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum LoadContext {
    Load,
    /// In an inlined method whose reference arguments are all constants or new objects.
    KnownArguments,
    /// Its value is about to decide a switch, a division or the like.
    Decision,
}

/// What code may be specialized for. The values can change, so each needs a guard.
pub trait SpecializationQueries {
    /// Whether value speculation and specialized methods are enabled.
    fn is_specialization_enabled(&self) -> bool;
    fn get_benefit(&self, object: ConstId) -> SpecializationBenefit;
    fn likely_element(&self, array: ConstId, index: i32) -> Option<Constant>;
    fn likely_field(&self, object: ConstId, field: Field, context: LoadContext) -> Option<Constant>;
    /// The only receiver that a call has had.
    fn likely_receiver(&self, method: MethodId, bci: u32) -> Option<ConstId>;
    /// The locals of a method, its arguments among them, that have only been seen to hold one object.
    fn likely_locals(&self, method: MethodId) -> Vec<(usize, ConstId)>;
    /// The structured objects in a small array or collection, and in those within it.
    fn find_contents(&self, container: ConstId) -> Option<Vec<ConstId>>;
    /// The instances of a class, if it is an enum that is initialized.
    fn enum_constants(&self, class: ClassId) -> Option<Vec<ConstId>>;
    /// What a final field holds now, if the object has that field.
    fn read_final_field(&self, object: ConstId, field: Field) -> Option<Constant>;
    /// Whether the final fields of an object lead to further nodes of a graph.
    fn refers_to_graph_node(&self, object: ConstId) -> bool;
    /// Registers a specialization of `method` for `arguments`, by position, and returns the call stub that a dynamic call
    /// takes as its method. `None` if the budget for specializations is spent.
    fn request_specialization(&self, method: MethodId, arguments: &[(usize, ConstId)]) -> Option<u32>;
    /// The arguments that this compilation is specialized for. They need no guard.
    fn fixed_arguments(&self) -> &[(usize, ConstId)];
}

/// The lengths of a compilation's lists of dependencies at one moment.
#[derive(Clone, Copy, Default, Debug)]
pub struct DependencyMark {
    pub assumption_count: usize,
    pub specialization_count: usize,
    /// The answers that are cached, and are valid only under an assumption.
    pub cached_answer_count: usize,
}

/// What the queries have registered for the code: assumptions, and the specializations that it calls.
pub trait Dependencies {
    /// Registers the assumption that no agent redefines `method`.
    fn assume_bytecode(&self, method: MethodId);
    fn mark_dependencies(&self) -> DependencyMark;
    /// Drops what was registered since `mark`. A query that is repeated afterwards registers its dependencies again.
    fn roll_back_dependencies(&self, mark: DependencyMark);
}

/// The running program, as the builder sees it.
pub trait Program: Vm + SpecializationQueries + Dependencies {
    /// Whether the builder should keep a record of its decisions.
    fn records_decisions(&self) -> bool;
    fn layout(&self) -> Layout;
    fn method(&self, method: MethodId) -> MethodInfo<'_>;
    /// The analysis of a method that has bytecode. It never changes, so it may be kept for later compilations.
    fn flow(&self, info: &MethodInfo) -> Rc<Flow> {
        Rc::new(Flow::of(info))
    }
    /// Whether the graph is to say where its nodes come from.
    fn keeps_origins(&self) -> bool {
        false
    }
    /// The size in bytes of the method's compiled code, or 0.
    fn compiled_size(&self, method: MethodId) -> usize;

    /// The value of an `ldc`.
    fn constant_at(&self, method: MethodId, index: u16) -> Option<Constant>;
    fn class_at(&self, method: MethodId, index: u16) -> Option<ClassId>;
    /// The field of the field instruction at `bci`.
    fn field_at(&self, method: MethodId, bci: u32) -> Option<FieldInfo>;
    fn call_at(&self, method: MethodId, bci: u32) -> Option<CallSite>;
    /// The descriptor that an invoke instruction names.
    fn descriptor_at(&self, method: MethodId, index: u16) -> &[u8];
    /// The class of a field descriptor as `context` sees it, if it is loaded and the verifier guarantees such values,
    /// which it does not for interfaces.
    fn declared_class(&self, context: ClassId, descriptor: &[u8]) -> Option<ClassId>;
    /// The field that starts at an offset: in an instance of `class`, or among the statics if `object` is a mirror.
    fn field_at_offset(&self, class: ClassId, object: Option<ConstId>, offset: i64) -> Option<FieldInfo>;

    fn is_initialized(&self, class: ClassId) -> bool;
    /// Whether `new` of a class does not throw for being abstract or the like.
    fn is_instantiable(&self, class: ClassId) -> bool;
    /// The size of an instance, unless the runtime has to allocate it.
    fn instance_size(&self, class: ClassId) -> Option<u32>;
    /// The instance fields of a class that `Object.clone` may copy in compiled code.
    fn cloneable_fields(&self, class: ClassId) -> Option<Vec<FieldInfo>>;
    /// The class of `Class.getSuperclass`.
    fn superclass(&self, class: ClassId) -> Option<ClassId>;
    fn array_of(&self, element: ClassId) -> Option<ClassId>;
    /// The array class of a primitive type, or `Object[]`.
    fn basic_array(&self, element: BasicType) -> ClassId;
    /// The class that an object is the mirror of.
    fn mirrored_class(&self, mirror: ConstId) -> Option<ClassId>;

    /// The method that a call runs on an instance of exactly `class`, unless the call throws.
    fn select(&self, class: ClassId, callee: Callee) -> Option<MethodId>;
    /// The one method that a call runs on all instances of `class` and its subclasses. It records an assumption.
    fn sole_target(&self, class: ClassId, callee: Callee) -> Option<MethodId>;
    /// `Reference.referent`, once that class is loaded.
    fn referent(&self) -> Field;
    fn handle_layout(&self) -> HandleLayout;
    /// A method that `invokeBasic` may run for a method handle.
    fn handle_entry(&self, handle: ConstId) -> Option<MethodId>;
    /// What a `linkTo` method calls for a `MemberName`.
    fn member(&self, member: ConstId, kind: InvokeKind) -> Option<Callee>;
    /// Whether a reflected member remembers that it let in a caller, given as a mirror. Access is never taken back.
    fn has_granted_access(&self, member: ConstId, caller: ConstId) -> bool;
    /// Whether each box in the cache of a `valueOf` holds the number that it stands for. It records an assumption.
    fn fold_shared_boxes(&self, cache: ConstId) -> bool;
    /// The class of what the entry for a failed check throws, if it is initialized.
    fn exception_of(&self, entry: Entry) -> Option<ClassId>;

    /// Whether the runtime has to see each Unsafe store that can hit a final field, folded or not. `by_handle` says that
    /// the store is that of a method handle or of reflection.
    fn watches_final_writes(&self, by_handle: bool) -> bool;
    /// Whether bytecodes, or else `Unsafe`, test `FOLDED`. Only a VM that is under test or measurement says no.
    fn checks_stores(&self, _by_bytecode: bool) -> bool {
        true
    }
    /// Whether an off-heap access needs a test for a fault. If not, the code depends on the process mapping no file.
    fn needs_fault_checks(&self) -> bool {
        false
    }
    /// The class that a constructor's direct handle allocates, if it then runs that class's own constructor.
    fn constructed_class(&self, handle: ConstId) -> Option<ClassId>;

    /// Whether code that was compiled for this method has given up for this reason, in whichever inlined method.
    fn code_has_deoptimized(&self, method: MethodId, reason: Reason) -> bool;
    /// How often the interpreter has entered a method.
    fn call_count(&self, method: MethodId) -> u32;
    /// How often a branch was taken, and how often not.
    fn branch_counts(&self, method: MethodId, bci: u32) -> (u32, u32);
    /// How often a method handle's test was false and how often true, from the `int[]` in which the JDK counts that.
    fn test_counts(&self, counters: ConstId) -> Option<[u32; 2]>;
    /// How often a switch took each of its cases, and then its default.
    fn switch_counts(&self, method: MethodId, bci: u32) -> Option<Vec<u32>>;
    fn type_profile(&self, method: MethodId, bci: u32) -> Option<TypeProfile>;
    /// Whether an exception has arrived at this bytecode.
    fn has_thrown(&self, method: MethodId, bci: u32) -> bool;
}
