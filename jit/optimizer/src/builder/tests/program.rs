//! A VM for the builder's tests, with methods, a heap and profiles over the classes of [`TestVm`]. It specializes, and it
//! records assumptions and specializations as text.
//!
//! A method takes a reference and an `int` and returns an `int`, unless its name has a descriptor. It is static unless
//! its name has the form `Class.method`. A method of a class in a package is privileged.

use std::cell::RefCell;

use rjvm_classfile::bytecode::{InvokeKind, Op, decode};
use rjvm_classfile::{AccessFlags, BasicType};
use rustc_hash::FxHashMap;

use super::assembler::{Assembly, assemble};
use crate::builder::program::*;
use crate::builder::{Budgets, kind_of};
use crate::ir::{CallTarget, ClassId, ConstId, Constant, Entry, Field, MethodId, Reason};
use crate::text::TestVm;
use crate::vm::{ClassInfo, Vm};

/// The fields of every object: the name, the type, and whether it is final. They start at offset 8.
const FIELDS: [(&str, BasicType, bool); 5] = [
    ("value", BasicType::Int, true),
    ("left", BasicType::Reference, true),
    ("right", BasicType::Reference, true),
    ("count", BasicType::Int, false),
    ("link", BasicType::Reference, false),
];
const FIRST_CALL_STUB: u32 = 1000;

struct TestMethod {
    holder_name: &'static str,
    name: &'static str,
    descriptor: &'static str,
    is_static: bool,
    assembly: Assembly,
}

struct TestObject {
    class: ClassId,
    /// The elements of an array, or the first of the [`FIELDS`].
    values: Vec<Constant>,
}

#[derive(Default)]
pub struct TestProgram {
    pub vm: TestVm,
    pub budgets: Budgets,
    pub is_specialization_enabled: bool,
    /// The profiles, which hold for every instruction.
    pub branch_counts: (u32, u32),
    pub switch_counts: Option<Vec<u32>>,
    pub type_profile: Option<TypeProfile>,
    pub sole_receiver: Option<ConstId>,
    pub has_thrown: bool,
    /// Whether an agent has redefined a class, so that code has assumptions on bytecode.
    pub has_redefined: bool,
    /// The arrays whose non-zero elements fold.
    pub stable_arrays: Vec<ConstId>,
    /// For the compiled method, which is the first.
    pub sampled_locals: Vec<(usize, ConstId)>,
    pub fixed_arguments: Vec<(usize, ConstId)>,
    /// The constants of every class.
    pub enum_constants: Option<Vec<ConstId>>,
    pub assumptions: RefCell<Vec<String>>,
    pub specializations: RefCell<Vec<String>>,
    methods: Vec<TestMethod>,
    /// The constant pool that all methods share.
    symbols: Vec<&'static str>,
    heap: FxHashMap<ConstId, TestObject>,
}

/// Parses `#1`, `null` or an integer.
fn parse_constant(text: &str) -> Constant {
    match text.strip_prefix('#') {
        Some(id) => Constant::Object(ConstId(id.parse().unwrap())),
        None if text == "null" => Constant::Null,
        None => Constant::I32(text.parse().unwrap()),
    }
}

/// Splits `Class.method(I)I` into its class, if any, its name, and its descriptor, if any.
fn parse_method_name(text: &str) -> (&str, &str, &str) {
    let (name, descriptor) = text.split_at(text.find('(').unwrap_or(text.len()));
    let (holder_name, name) = name.split_once('.').unwrap_or(("", name));
    (holder_name, name, descriptor)
}

impl TestProgram {
    /// Creates a program that does not specialize, whose compiled method has the assembler text `source`.
    pub fn new(source: &'static str) -> TestProgram {
        TestProgram::default().with_method("root", source)
    }

    /// Creates a program that specializes, as under `-XX:+FoldConstantFields`.
    pub fn specializing(source: &'static str) -> TestProgram {
        TestProgram { is_specialization_enabled: true, ..TestProgram::new(source) }
    }

    /// Adds a method, which has no bytecode if `source` is empty. One with a descriptor is static.
    pub fn with_method(mut self, full_name: &'static str, source: &'static str) -> TestProgram {
        let (holder_name, name, descriptor) = parse_method_name(full_name);
        let is_static = holder_name.is_empty() || !descriptor.is_empty();
        let default_descriptor = if is_static { "(Ljava/lang/Object;I)I" } else { "(I)I" };
        let descriptor = if descriptor.is_empty() { default_descriptor } else { descriptor };
        let assembly = assemble(source, &mut self.symbols);
        self.methods.push(TestMethod { holder_name, name, descriptor, is_static, assembly });
        self
    }

    /// Adds the abstract `Shape.area`, which returns `value` for a circle and 4 for a square.
    pub fn with_shapes(self) -> TestProgram {
        self.with_method("Shape.area", "")
            .with_method("Circle.area", "aload_0; getfield value; ireturn")
            .with_method("Square.area", "iconst_4; ireturn")
    }

    /// Changes the result of the method that was added last to a reference.
    pub fn returning_reference(mut self) -> TestProgram {
        let method = self.methods.last_mut().unwrap();
        method.descriptor =
            if method.is_static { "(Ljava/lang/Object;I)Ljava/lang/Object;" } else { "(I)Ljava/lang/Object;" };
        self
    }

    /// Adds objects, such as `#1 Circle 7 #2; #2 int[] 4 5 6`: an id, a class, and the values of fields or elements.
    pub fn with_heap(mut self, objects: &str) -> TestProgram {
        for object in objects.split(';') {
            let mut words = object.split_whitespace();
            let Constant::Object(id) = parse_constant(words.next().unwrap()) else { panic!("no id in {object}") };
            let class = TestVm::class(words.next().unwrap()).unwrap();
            self.heap.insert(id, TestObject { class, values: words.map(parse_constant).collect() });
        }
        self
    }

    /// Records that a speculation has failed for `reason`, at every instruction.
    pub fn with_failure(mut self, reason: Reason) -> TestProgram {
        self.vm.failed.push(reason);
        self
    }

    /// Sets a mature type profile, in which the classes have the given counts.
    pub fn with_type_profile(mut self, classes: &[(&str, u32)], polymorphic: bool) -> TestProgram {
        let classes = classes.iter().map(|&(name, count)| (TestVm::class(name).unwrap(), count)).collect();
        self.type_profile = Some(TypeProfile { count: 1000, classes, polymorphic, null_seen: false });
        self
    }

    /// Applies any other `change`.
    pub fn with(mut self, change: impl FnOnce(&mut TestProgram)) -> TestProgram {
        change(&mut self);
        self
    }

    fn find_method(&self, symbol: u16) -> MethodId {
        let (holder_name, name, _) = parse_method_name(self.symbols[usize::from(symbol)]);
        let index = self.methods.iter().position(|it| (it.holder_name, it.name) == (holder_name, name));
        MethodId(index.unwrap_or_else(|| panic!("no method {holder_name}.{name}")) as u32)
    }

    /// Returns the methods with bytecode that `callee` may select.
    fn find_implementations(&self, callee: Callee) -> impl DoubleEndedIterator<Item = MethodInfo<'_>> {
        let methods = (0..self.methods.len() as u32).map(|id| self.method(MethodId(id)));
        methods.filter(move |it| it.name == self.method(callee.method).name && !it.code.is_empty())
    }

    /// Returns the value of `field`, if its finality is `is_final`.
    fn read_field(&self, object: ConstId, field: Field, is_final: bool) -> Option<Constant> {
        let index = field.offset as usize / 4 - 2;
        self.heap[&object].values.get(index).copied().filter(|_| FIELDS[index].2 == is_final)
    }

    fn find_referents(&self, object: ConstId) -> impl Iterator<Item = ConstId> {
        self.heap[&object].values.iter().filter_map(|&it| if let Constant::Object(id) = it { Some(id) } else { None })
    }

    fn record_assumption(&self, assumption: String) {
        let mut assumptions = self.assumptions.borrow_mut();
        if !assumptions.contains(&assumption) {
            assumptions.push(assumption);
        }
    }
}

/// Defines methods by their results. Arguments that are not named are ignored.
macro_rules! answers {
    ($self:ident; $($name:ident($($arg:tt: $ty:ty),*) -> $result:ty = $answer:expr;)*) => {
        $(fn $name(&$self, $($arg: $ty),*) -> $result { $answer })*
    };
}

impl Vm for TestProgram {
    fn fold_field(&self, object: ConstId, field: Field) -> Option<Constant> {
        let value = self.read_field(object, field, true)?;
        self.record_assumption(format!("#{}.{}", object.0, FIELDS[field.offset as usize / 4 - 2].0));
        Some(value)
    }

    fn fold_element(&self, array: ConstId, index: i32) -> Option<Constant> {
        let value = *self.heap[&array].values.get(usize::try_from(index).ok()?)?;
        (self.stable_arrays.contains(&array) && value != Constant::zero(value.ty())).then_some(value)
    }

    fn method_name(&self, method: MethodId) -> String {
        let TestMethod { holder_name, name, .. } = self.methods[method.0 as usize];
        if holder_name.is_empty() { name.into() } else { format!("{holder_name}.{name}") }
    }

    fn array_length(&self, array: ConstId) -> i32 {
        let TestObject { class, values } = &self.heap[&array];
        self.class_info(*class).elements.map_or(0, |_| values.len() as i32)
    }

    answers! { self;
        class_info(class: ClassId) -> ClassInfo = self.vm.class_info(class);
        is_subtype(class: ClassId, of: ClassId) -> bool = self.vm.is_subtype(class, of);
        mirror(class: ClassId) -> ConstId = self.vm.mirror(class);
        class_of(object: ConstId) -> ClassId = self.heap[&object].class;
        has_deoptimized(m: MethodId, bci: u32, reason: Reason) -> bool = self.vm.has_deoptimized(m, bci, reason);
        class_name(class: ClassId) -> String = self.vm.class_name(class);
    }
}

impl Dependencies for TestProgram {
    fn assume_bytecode(&self, method: MethodId) {
        if self.has_redefined {
            self.record_assumption(format!("bytecode of {}", self.method_name(method)));
        }
    }

    fn mark_dependencies(&self) -> DependencyMark {
        let (assumption_count, specialization_count) =
            (self.assumptions.borrow().len(), self.specializations.borrow().len());
        DependencyMark { assumption_count, specialization_count, cached_answer_count: 0 }
    }

    fn roll_back_dependencies(&self, mark: DependencyMark) {
        self.assumptions.borrow_mut().truncate(mark.assumption_count);
        self.specializations.borrow_mut().truncate(mark.specialization_count);
    }
}

impl SpecializationQueries for TestProgram {
    fn get_benefit(&self, object: ConstId) -> SpecializationBenefit {
        match self.class_name(self.class_of(object)).as_str() {
            "List" => SpecializationBenefit::Collection,
            "Circle" | "Square" if self.is_specialization_enabled => SpecializationBenefit::Graph,
            "Circle" | "Square" | "Point" => SpecializationBenefit::Structured,
            _ => SpecializationBenefit::Plain,
        }
    }

    fn likely_element(&self, array: ConstId, index: i32) -> Option<Constant> {
        let is_valid = self.is_specialization_enabled && (0..self.array_length(array)).contains(&index);
        is_valid.then(|| self.heap[&array].values[index as usize])
    }

    fn likely_field(&self, object: ConstId, field: Field, context: LoadContext) -> Option<Constant> {
        let is_profitable = match self.get_benefit(object) {
            SpecializationBenefit::Collection => context == LoadContext::KnownArguments,
            _ => field.kind == kind_of(BasicType::Reference) || context == LoadContext::Decision,
        };
        self.read_field(object, field, false).filter(|_| self.is_specialization_enabled && is_profitable)
    }

    fn find_contents(&self, container: ConstId) -> Option<Vec<ConstId>> {
        let is_container = |object| self.get_benefit(object) <= SpecializationBenefit::Collection;
        let expand = |object| self.find_contents(object).unwrap_or_else(|| vec![object]);
        is_container(container).then(|| self.find_referents(container).flat_map(expand).collect())
    }

    fn request_specialization(&self, method: MethodId, arguments: &[(usize, ConstId)]) -> Option<u32> {
        let mut specializations = self.specializations.borrow_mut();
        let stub = FIRST_CALL_STUB + specializations.len() as u32;
        let arguments: Vec<_> =
            arguments.iter().map(|(position, object)| format!("{position}: #{}", object.0)).collect();
        specializations.push(format!("{stub} = {}({})", self.method_name(method), arguments.join(", ")));
        Some(stub)
    }

    answers! { self;
        is_specialization_enabled() -> bool = self.is_specialization_enabled;
        likely_receiver(_: MethodId, _: u32) -> Option<ConstId> = self.sole_receiver;
        likely_locals(method: MethodId) -> Vec<(usize, ConstId)> =
            if method.0 == 0 { self.sampled_locals.clone() } else { Vec::new() };
        enum_constants(_: ClassId) -> Option<Vec<ConstId>> = self.enum_constants.clone();
        read_final_field(object: ConstId, field: Field) -> Option<Constant> = self.read_field(object, field, true);
        refers_to_graph_node(object: ConstId) -> bool =
            self.find_referents(object).any(|it| self.get_benefit(it) == SpecializationBenefit::Graph);
        fixed_arguments() -> &[(usize, ConstId)] = &self.fixed_arguments;
    }
}

impl Program for TestProgram {
    fn method(&self, id: MethodId) -> MethodInfo<'_> {
        let TestMethod { holder_name, name, descriptor, is_static, assembly } = &self.methods[id.0 as usize];
        MethodInfo {
            id,
            holder: holder_name.rsplit('/').next().and_then(TestVm::class).unwrap_or(ClassId(0)),
            holder_name: holder_name.as_bytes(),
            name: name.as_bytes(),
            descriptor: descriptor.as_bytes(),
            flags: if *is_static { AccessFlags::STATIC } else { AccessFlags::empty() },
            traits: if holder_name.contains('/') { Traits::PRIVILEGED } else { Traits::empty() },
            code: &assembly.code,
            exception_table: &assembly.exception_table,
            max_locals: 4,
        }
    }

    fn field_at(&self, method: MethodId, bci: u32) -> Option<FieldInfo> {
        let (Op::GetField(symbol) | Op::PutField(symbol)) = decode(self.method(method).code, bci).op else {
            return None;
        };
        let index = FIELDS.iter().position(|field| field.0 == self.symbols[usize::from(symbol)])?;
        let (_, ty, is_final) = FIELDS[index];
        let field = Field { offset: 8 + 4 * index as u32, kind: kind_of(ty), holder: None };
        Some(FieldInfo {
            field,
            ty,
            class: None,
            is_final,
            is_stable: false,
            is_ordered: false,
            is_weak: false,
            is_volatile: false,
        })
    }

    fn call_at(&self, caller: MethodId, bci: u32) -> Option<CallSite> {
        let Op::Invoke(kind, symbol) = decode(self.method(caller).code, bci).op else { return None };
        let method = self.find_method(symbol);
        let target = if kind == InvokeKind::Virtual { CallTarget::Virtual(0) } else { CallTarget::Direct(method) };
        let callee = Callee { method, target, class: self.method(method).holder, receiver_check: None };
        Some(CallSite { callee, appendix: None })
    }

    /// A subclass's method must be added after that of its superclass.
    fn select(&self, class: ClassId, callee: Callee) -> Option<MethodId> {
        self.find_implementations(callee).rfind(|it| self.is_subtype(class, it.holder)).map(|it| it.id)
    }

    fn sole_target(&self, _: ClassId, callee: Callee) -> Option<MethodId> {
        let [target] = self.find_implementations(callee).collect::<Vec<_>>()[..] else { return None };
        self.record_assumption(format!("sole target {}", self.method_name(target.id)));
        Some(target.id)
    }

    answers! { self;
        constant_at(_: MethodId, index: u16) -> Option<Constant> = Some(parse_constant(self.symbols[usize::from(index)]));
        class_at(_: MethodId, index: u16) -> Option<ClassId> = TestVm::class(self.symbols[usize::from(index)]);
        descriptor_at(_: MethodId, index: u16) -> &[u8] = self.method(self.find_method(index)).descriptor;
        basic_array(element: BasicType) -> ClassId =
            TestVm::class(if element.is_reference() { "Object[]" } else { "int[]" }).unwrap();
        branch_counts(_: MethodId, _: u32) -> (u32, u32) = self.branch_counts;
        switch_counts(_: MethodId, _: u32) -> Option<Vec<u32>> = self.switch_counts.clone();
        type_profile(_: MethodId, _: u32) -> Option<TypeProfile> = self.type_profile.clone();
        code_has_deoptimized(_: MethodId, reason: Reason) -> bool = self.vm.failed.contains(&reason);
        has_thrown(_: MethodId, _: u32) -> bool = self.has_thrown;
        call_count(_: MethodId) -> u32 = 1000;
        records_decisions() -> bool = false;
        is_initialized(_: ClassId) -> bool = true;
        instance_size(_: ClassId) -> Option<u32> = Some(32);
        compiled_size(_: MethodId) -> usize = 0;
        watches_final_writes(_: bool) -> bool = false;
        constructed_class(_: ConstId) -> Option<ClassId> = None;
        has_granted_access(_: ConstId, _: ConstId) -> bool = false;
        fold_shared_boxes(_: ConstId) -> bool = true;
        exception_of(_: Entry) -> Option<ClassId> = Some(ClassId(3));
        is_instantiable(_: ClassId) -> bool = true;
        declared_class(_: ClassId, _: &[u8]) -> Option<ClassId> = None;
        field_at_offset(_: ClassId, _: Option<ConstId>, _: i64) -> Option<FieldInfo> = None;
        cloneable_fields(_: ClassId) -> Option<Vec<FieldInfo>> = None;
        superclass(_: ClassId) -> Option<ClassId> = None;
        test_counts(_: ConstId) -> Option<[u32; 2]> = None;
        array_of(_: ClassId) -> Option<ClassId> = None;
        mirrored_class(_: ConstId) -> Option<ClassId> = None;
        handle_entry(_: ConstId) -> Option<MethodId> = None;
        member(_: ConstId, _: InvokeKind) -> Option<Callee> = None;
        layout() -> Layout = unreachable!("no test uses an intrinsic that needs it");
        referent() -> Field = unreachable!("no test uses an intrinsic that needs it");
        handle_layout() -> HandleLayout = unreachable!("no test uses an intrinsic that needs it");
    }
}
