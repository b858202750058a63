//! What a safe initializer may do: compute, use safe classes, read what never changes, and write what it made.

use rjvm_classfile::bytecode::{Instruction, InvokeKind, Op, decode};
use rjvm_classfile::{AccessFlags, BasicType, Constant, descriptor};
use rjvm_runtime::classes;
use rjvm_runtime::classes::profile::Profile;
use rjvm_runtime::classes::resolve::{self, Dispatch};
use rjvm_runtime::execution::frames::InterpretedFrame;
use rjvm_runtime::model::{ClassTraits, FieldTraits, MethodKind};
use rjvm_runtime::{ClassId, FieldId, JResult, Known, MethodId, Obj, Thread, field};

use super::ownership::Right;
use super::{innermost, is_stored, prove, unwatched};
use crate::snapshot::assembly::optional;
use crate::snapshot::{call_sites, process_state};

/// Why an instruction is not safe, as the end of a sentence about the initializer.
type Verdict<T = ()> = Result<T, String>;

/// What a method of the JDK that is not watched does. A number is the position of an argument among the slots.
#[derive(Clone, Copy)]
enum Effect {
    /// Its result depends only on its arguments, and it changes at most a cache that no program can see.
    Pure,
    /// As `Pure`, and its result is a cached copy of the values of the enum that is its receiver.
    EnumConstants,
    Allocates,
    /// It makes a copy of the receiver.
    Clones,
    CopiesElements,
    /// An access by `Unsafe` to the object in its first parameter.
    Reads,
    Writes,
}

/// A name that ends in `*` stands for all that start so.
const TRUSTED: &[(&str, &[(&str, Effect)])] = {
    use Effect::*;
    &[
        ("java/lang/Object", &[("getClass", Pure), ("hashCode", Pure), ("clone", Clones)]),
        (
            "java/lang/Class",
            &[
                ("componentType", Pure),
                ("desiredAssertionStatus0", Pure),
                ("getComponentType", Pure),
                ("getEnumConstantsShared", EnumConstants),
                ("getName", Pure),
                ("getPrimitiveClass", Pure),
                ("getSimpleName", Pure),
                ("getSuperclass", Pure),
                ("isArray", Pure),
                ("isAssignableFrom", Pure),
                ("isInstance", Pure),
            ],
        ),
        ("java/lang/Double", &[("doubleToRawLongBits", Pure), ("longBitsToDouble", Pure)]),
        ("java/lang/Enum", &[("hashCode", Pure)]),
        ("java/lang/Float", &[("floatToRawIntBits", Pure), ("intBitsToFloat", Pure)]),
        (
            "java/lang/Math",
            &[("cos", Pure), ("exp", Pure), ("log", Pure), ("pow", Pure), ("sin", Pure), ("sqrt", Pure), ("tan", Pure)],
        ),
        ("java/lang/String", &[("hashCode", Pure), ("intern", Pure)]),
        ("java/lang/System", &[("arraycopy", CopiesElements), ("identityHashCode", Pure)]),
        ("java/lang/reflect/Array", &[("getLength", Pure), ("newArray", Allocates)]),
        (
            "jdk/internal/misc/Unsafe",
            &[
                ("arrayBaseOffset0", Pure),
                ("arrayIndexScale0", Pure),
                ("objectFieldOffset1", Pure),
                ("fullFence", Pure),
                ("compareAnd*", Writes),
                ("get*", Reads),
                ("put*", Writes),
            ],
        ),
    ]
};

fn effect_of(method: MethodId) -> Option<Effect> {
    let (_, rows) = TRUSTED.iter().find(|&&(class, _)| method.holder.is_boot() && method.holder.name == class)?;
    let is_access = method.is_native() && method.descriptor.starts_with(b"(Ljava/lang/Object;J");
    let names = |name: &str| {
        name.strip_suffix('*').map_or(method.name == name, |it| is_access && method.name.starts_with(it.as_bytes()))
    };
    rows.iter().find(|(name, _)| names(name)).map(|&(_, effect)| effect)
}

fn is_enum_values(field: FieldId) -> bool {
    field.is_static() && field.name.ends_with(b"$VALUES") && field.flags.contains(AccessFlags::SYNTHETIC)
}

/// The instruction that a frame stands at.
struct Step<'a> {
    t: &'a mut Thread,
    frame: InterpretedFrame,
    method: MethodId,
    instruction: Instruction<'a>,
}

pub(super) fn judge(t: &mut Thread, frame: InterpretedFrame) -> Verdict {
    let method = frame.method();
    let instruction = decode(method.code.get(), frame.bci().into());
    Step { t, frame, method, instruction }.judge()
}

impl Step<'_> {
    fn judge(&mut self) -> Verdict {
        let holder = self.method.holder;
        match self.instruction.op {
            Op::GetStatic(index) | Op::GetField(index) => {
                let field = self.field(index)?;
                self.read(field)?;
            }
            Op::PutStatic(index) => {
                let field = self.field(index)?;
                if field.holder != innermost(|trial| trial.class) {
                    return Err(format!("writes {field}"));
                }
            }
            Op::PutField(index) => {
                let field = self.field(index)?;
                self.require(field.ty.slots(), Right::Write, || {
                    format!("writes {field} of an object that it did not make")
                })?;
            }
            Op::ArrayLoad(ty) => {
                self.require(1, Right::Read, || "reads an array that can change".into())?;
                let index = self.frame.get_int_operand(0) as u32 as usize;
                self.add_element_inputs(1, index..index + 1);
                if ty.is_reference() && self.right(1) == Some(Right::Read) && self.holds_arrays(1) {
                    self.result_gets(Right::Read);
                }
            }
            Op::ArrayStore(ty) => {
                self.require(ty.slots() + 1, Right::Write, || "writes an array that it did not make".into())?
            }
            Op::New(index) => {
                self.link()?;
                let class = self.resolve(|t| resolve::class(t, holder, index))?;
                self.uses(class)?;
                if class.traits.contains(ClassTraits::FINALIZABLE) {
                    return Err(format!("makes a {class}, which has a finalizer"));
                }
                self.result_gets(Right::Write);
            }
            Op::NewPrimitiveArray(_) => {
                self.link()?;
                self.result_gets(Right::Write);
            }
            Op::NewReferenceArray(index) => {
                self.link()?;
                self.add_class_input(index);
                self.result_gets(Right::Write);
            }
            Op::NewMultiArray { class, .. } => {
                self.resolve(|t| resolve::class(t, holder, class))?;
                self.add_class_input(class);
                self.result_gets(Right::WriteNested);
            }
            Op::Ldc(index) | Op::CheckCast(index) | Op::InstanceOf(index) => {
                self.link()?;
                match holder.constants().get(index) {
                    Some(Constant::Class(_)) => self.add_class_input(index),
                    Some(Constant::String(_)) => self.result_gets(Right::ReadLiteral),
                    _ => {}
                }
            }
            Op::Invoke(kind, index) => self.invoke(kind, index)?,
            Op::MonitorEnter => {
                let object = self.t.keep(self.operand(0));
                innermost(|trial| trial.locked.extend(object));
            }
            Op::MonitorExit => _ = innermost(|trial| trial.locked.pop()),
            _ => {}
        }
        Ok(())
    }

    fn operand(&self, depth: usize) -> Option<Obj<'_>> {
        // SAFETY: callers name an operand that the instruction takes as a reference.
        unsafe { self.frame.operand(self.t, depth) }
    }

    fn right(&self, depth: usize) -> Option<Right> {
        innermost(|trial| trial.objects.right(self.t, self.operand(depth)?))
    }

    fn holds_arrays(&self, depth: usize) -> bool {
        self.operand(depth).and_then(|array| array.class().component).is_some_and(|element| element.is_array())
    }

    fn require(&self, depth: usize, right: Right, otherwise: impl FnOnce() -> String) -> Verdict {
        if self.right(depth) >= Some(right) { Ok(()) } else { Err(otherwise()) }
    }

    fn result_gets(&self, right: Right) {
        innermost(|trial| trial.awaited = Some((self.frame.pointer(), self.frame.bci(), right)));
    }

    fn add_class_input(&self, index: u16) {
        let class = resolve::peek_class(self.method.holder, index);
        innermost(|trial| class.filter(|&it| it != trial.class).inspect(|&it| trial.inputs.add_class(it, false)));
    }

    /// Records these elements of the array at `depth`, unless the simulation created it or it belongs to a literal.
    fn add_element_inputs(&self, depth: usize, indices: std::ops::Range<usize>) {
        if let Some(array) = self.operand(depth).filter(|_| self.right(depth) == Some(Right::Read)) {
            innermost(|trial| trial.inputs.add_elements(self.t, array, indices));
        }
    }

    /// Records the bytes of each string from outside that an unobserved call gets, as its receiver or for `descriptor`.
    fn add_string_inputs(&self, has_receiver: bool, descriptor: &[u8]) {
        let types =
            has_receiver.then_some(BasicType::Reference).into_iter().chain(descriptor::parameter_types(descriptor));
        let mut depth = usize::from(has_receiver) + descriptor::parameter_slots(descriptor);
        for ty in types {
            depth -= ty.slots();
            let argument = ty.is_reference().then(|| self.operand(depth)).flatten();
            let string = argument.filter(|it| Known::String.includes(it.class()) && self.right(depth).is_none());
            if let Some((string, bytes)) = string.and_then(|it| Some((it, it.get_ref(field::STRING_VALUE)?))) {
                innermost(|trial| {
                    trial.inputs.add_field(self.t, string, field::STRING_VALUE.declaration());
                    trial.inputs.add_elements(self.t, bytes, 0..bytes.length());
                });
            }
        }
    }

    /// The cache that `Class` keeps is not stored, so the inputs are the arrays from which the enum fills it.
    fn read_enum_constants(&mut self) -> Verdict {
        let class = self.operand(0).and_then(Obj::mirrored).filter(|&it| it != innermost(|trial| trial.class));
        if let Some(class) = class.filter(|class| class.flags.contains(AccessFlags::ENUM)) {
            self.uses(class)?;
            let mirror = class.mirror(self.t);
            for field in class.fields.links().filter(|&field| is_enum_values(field)) {
                innermost(|trial| {
                    trial.inputs.add_field(self.t, mirror, field);
                    mirror.reference_in(field).inspect(|&it| trial.inputs.add_elements(self.t, it, 0..it.length()));
                });
            }
        }
        self.result_gets(Right::ReadLiteral);
        Ok(())
    }

    fn resolve<T>(&mut self, procedure: impl FnOnce(&mut Thread) -> JResult<T>) -> Verdict<T> {
        unwatched(self.t, |t| optional(t, procedure)).ok_or_else(|| "names something that cannot be linked".into())
    }

    /// Links the instruction, so that the interpreter loads no class while it is watched.
    fn link(&mut self) -> Verdict {
        let (method, bci) = (self.method, self.frame.bci());
        if Profile::of(method).is_resolved(bci.into()) {
            return Ok(());
        }
        if !self.resolve(|t| call_sites::may_link(t, method, bci))? {
            return Err("runs a bootstrap method".into());
        }
        self.resolve(|t| Profile::of(method).link_early(t, bci))
    }

    fn uses(&mut self, class: ClassId) -> Verdict {
        let (own, is_dependent) = innermost(|trial| (trial.class, trial.dependents.contains(&class)));
        if class == own {
            return Ok(());
        }
        if !own.is_subtype_of(class) || class.is_interface() {
            innermost(|trial| trial.inputs.add_class(class, true));
        }
        if is_dependent {
            return Ok(());
        }
        if class.ancestry().any(|it| it != own && it.state() == rjvm_runtime::model::ClassState::Initializing) {
            return Err(format!("is in a cycle of initializers with {class}"));
        }
        if is_stored(class) || prove(self.t, class) {
            Ok(())
        } else {
            Err(format!("uses {class}, which is not proven safe"))
        }
    }

    fn field(&mut self, index: u16) -> Verdict<FieldId> {
        let (method, opcode) = (self.method, self.instruction.opcode);
        let peeked = resolve::peek_field(method, index, opcode);
        let field = peeked.map_or_else(|| self.resolve(|t| resolve::field(t, method, index, opcode)), Ok)?;
        if field.is_static() {
            self.uses(field.holder)?;
        }
        Ok(field)
    }

    fn read(&self, field: FieldId) -> Verdict {
        let is_own = match field.is_static() {
            true => field.holder == innermost(|trial| trial.class),
            false => self.right(0) >= Some(Right::Write),
        };
        if is_own {
            return Ok(());
        }
        if !field.is_final() || process_state::is_renewed(field) {
            return Err(format!("reads {field}, which can change"));
        }
        let is_literal = !field.is_static() && self.right(0) == Some(Right::ReadLiteral);
        let holder = if field.is_static() { Some(field.holder.mirror(self.t)) } else { self.operand(0) };
        if let Some(holder) = holder.filter(|_| !is_literal) {
            innermost(|trial| trial.inputs.add_field(self.t, holder, field));
        }
        // The JDK writes neither its stable arrays nor its private tables, and few programs write an enum's values.
        let is_table = field.is_static() && field.holder.is_boot() && !field.flags.contains(AccessFlags::PUBLIC);
        if field.descriptor.starts_with(b"[")
            && (field.traits.contains(FieldTraits::STABLE) || is_table || is_enum_values(field))
        {
            self.result_gets(if is_literal { Right::ReadLiteral } else { Right::Read });
        }
        Ok(())
    }

    /// Lets the callee of this instruction run unwatched.
    fn trust(&self) {
        innermost(|trial| trial.trusted_below = Some(self.frame.pointer()));
    }

    fn invoke(&mut self, kind: InvokeKind, index: u16) -> Verdict {
        let (caller, bci) = (self.method, self.frame.bci());
        if kind == InvokeKind::Dynamic {
            self.link()?;
            return self.invoke_dynamic(caller.holder.constants().member(index).descriptor);
        }
        let linkage =
            resolve::peek_invoke(caller, bci).map_or_else(|| self.resolve(|t| resolve::invoke(t, caller, bci)), Ok)?;
        let slots = usize::from(linkage.method.argument_slots);
        let callee = match linkage.dispatch {
            _ if linkage.appendix.is_some() => return Err("calls a method handle".into()),
            Dispatch::Static => self.uses(linkage.method.holder).map(|()| linkage.method)?,
            Dispatch::Direct => linkage.method,
            Dispatch::Virtual(_) | Dispatch::Interface { .. } => {
                let selected = self.operand(slots - 1).and_then(|it| classes::try_select(linkage.method, it.class()));
                selected.ok_or_else(|| format!("fails to call {}", linkage.method))?
            }
        };
        let Some(effect) = effect_of(callee) else {
            return if callee.kind == MethodKind::Bytecode {
                Ok(())
            } else {
                Err(format!("calls the native method {callee}"))
            };
        };
        self.add_string_inputs(!callee.is_static(), &callee.descriptor);
        let needs = |slot: usize, right| {
            self.add_element_inputs(slots - 1 - slot, 0..usize::MAX);
            self.require(slots - 1 - slot, right, || format!("calls {callee} on an object that it did not make"))
        };
        match effect {
            Effect::Pure => {}
            Effect::EnumConstants => self.read_enum_constants()?,
            Effect::Allocates => self.result_gets(Right::Write),
            Effect::Clones => needs(0, Right::Read).map(|()| self.result_gets(Right::Write))?,
            Effect::CopiesElements => needs(0, Right::Read).and(needs(2, Right::Write))?,
            Effect::Reads => needs(1, Right::Read)?,
            Effect::Writes => needs(1, Right::Write)?,
        }
        self.trust();
        Ok(())
    }

    /// Making a lambda runs no code of the program, and nor does joining strings and primitives.
    fn invoke_dynamic(&self, descriptor: &[u8]) -> Verdict {
        let is_plain =
            |parameter: &[u8]| !BasicType::of(parameter).is_reference() || parameter == b"Ljava/lang/String;";
        match call_sites::factory(&self.method, self.frame.bci()) {
            Some(call_sites::LAMBDAS) => {
                let name = descriptor::class_name(descriptor::result(descriptor)).unwrap_or_default();
                let interface = self.method.holder.loader().find_named(name);
                innermost(|trial| interface.inspect(|&interface| trial.inputs.add_class(interface, false)));
            }
            Some(call_sites::CONCATENATION) if descriptor::parameters(descriptor).all(is_plain) => {
                self.add_string_inputs(false, descriptor);
            }
            _ => return Err("calls a method handle".into()),
        }
        self.trust();
        Ok(())
    }
}
