//! `Method.invoke` and `Constructor.newInstance` without method handles, which the JDK needs while it starts.

use rjvm_runtime::classes::boxing;
use rjvm_runtime::model::primitives;
use rjvm_runtime::model::value::{ToWord, Word};
use rjvm_runtime::{ClassId, Handle, JResult, Known, KnownMethod, MethodId, Thread, Thrown, classes};

use super::members::{method_of, parameter_classes};
use crate::builtin::natives;

/// Declares the built-ins, with one for each of the access modes of `VarHandle`.
macro_rules! natives_with_access_modes {
    ($($access_mode:literal)*) => { natives! {
        "jdk/internal/reflect/DirectMethodHandleAccessor$NativeAccessor" { "invoke0" => invoke }
        "jdk/internal/reflect/DirectConstructorHandleAccessor$NativeAccessor" { "newInstance0" => new_instance }
        // Bytecode links a signature-polymorphic call to another method. Only reflection and JNI reach the declaration.
        "java/lang/invoke/MethodHandle" {
            "invoke" => |t: &mut Thread| reject_reflective_call(t, "MethodHandle.invoke"),
            "invokeExact" => |t: &mut Thread| reject_reflective_call(t, "MethodHandle.invokeExact"),
        }
        "java/lang/invoke/VarHandle" { $($access_mode => reject_access_mode),* }
    } };
}

natives_with_access_modes! {
    "get" "getVolatile" "getAcquire" "getOpaque" "set" "setVolatile" "setRelease" "setOpaque"
    "compareAndSet" "compareAndExchange" "compareAndExchangeAcquire" "compareAndExchangeRelease"
    "weakCompareAndSet" "weakCompareAndSetPlain" "weakCompareAndSetAcquire" "weakCompareAndSetRelease"
    "getAndSet" "getAndSetAcquire" "getAndSetRelease" "getAndAdd" "getAndAddAcquire" "getAndAddRelease"
    "getAndBitwiseOr" "getAndBitwiseOrAcquire" "getAndBitwiseOrRelease"
    "getAndBitwiseAnd" "getAndBitwiseAndAcquire" "getAndBitwiseAndRelease"
    "getAndBitwiseXor" "getAndBitwiseXorAcquire" "getAndBitwiseXorRelease"
}

fn reject_access_mode(t: &mut Thread) -> JResult<()> {
    reject_reflective_call(t, "VarHandle access mode methods")
}

fn reject_reflective_call(t: &mut Thread, subject: &str) -> JResult<()> {
    Err(t.throw(Known::UnsupportedOperationException, format_args!("{subject} cannot be invoked reflectively")))
}

type Argument = Box<dyn ToWord>;

fn convert(t: &Thread, value: Option<Handle>, class: ClassId) -> Option<Argument> {
    if !class.is_primitive() {
        return value.as_ref().is_none_or(|value| value.get(t).is_instance_of(class)).then(|| Box::new(value) as _);
    }
    let (ty, bits) = boxing::unbox(value?.get(t))?;
    let bits = primitives::widen(ty, class.element_type, bits)?;
    Some(if class.element_type.slots() == 2 { Box::new(bits as i64) } else { Box::new(Word(bits)) })
}

/// Checks and unboxes the values in an `Object[]`.
fn arguments(t: &mut Thread, method: MethodId, values: Option<Handle>) -> JResult<Vec<Argument>> {
    let classes = parameter_classes(t, method)?;
    let (count, expected) = (values.as_ref().map_or(0, |values| values.get(t).length()), classes.len());
    if count != expected {
        let message = format_args!("wrong number of arguments: {count} expected: {expected}");
        return Err(t.throw(Known::IllegalArgumentException, message));
    }
    let value = |index| t.keep(values.as_ref()?.get(t).element(index));
    let converted: Option<_> =
        classes.into_iter().enumerate().map(|(index, class)| convert(t, value(index), class)).collect();
    converted.ok_or_else(|| t.throw(Known::IllegalArgumentException, "argument type mismatch"))
}

fn wrap(t: &mut Thread, thrown: Thrown) -> Thrown {
    let target = t.catch(thrown);
    let wrapper = KnownMethod::InvocationTargetExceptionInit.resolve(t).and_then(|init| t.construct(init, &[&target]));
    wrapper.map_or_else(|thrown| thrown, |wrapper| t.throw_object(&wrapper))
}

fn invoke(t: &mut Thread, method: Handle, receiver: Option<Handle>, values: Option<Handle>) -> JResult<Option<Handle>> {
    let method = method_of(method.get(t));
    classes::initialize(t, method.holder)?;
    let mut all: Vec<Argument> = Vec::new();
    if !method.is_static() {
        let receiver = receiver.ok_or_else(|| t.throw_plain(Known::NullPointerException))?;
        let class = receiver.get(t).class();
        if !class.is_subtype_of(method.holder) {
            let message = format_args!("object of type {class} is not an instance of {}", method.holder);
            return Err(t.throw(Known::IllegalArgumentException, message));
        }
        all.push(Box::new(receiver));
    }
    all.extend(arguments(t, method, values)?);
    let all: Vec<_> = all.iter().map(Box::as_ref).collect();
    let Word(result) = t.call_selected(method, &all).map_err(|thrown| wrap(t, thrown))?;
    // SAFETY: no safepoint has passed since the method returned.
    unsafe { boxing::to_object(t, method.result, result) }
}

fn new_instance(t: &mut Thread, constructor: Handle, values: Option<Handle>) -> JResult<Handle> {
    let constructor = method_of(constructor.get(t));
    classes::check_instantiable(t, constructor.holder, Known::InstantiationException)?;
    classes::initialize(t, constructor.holder)?;
    let arguments = arguments(t, constructor, values)?;
    let arguments: Vec<_> = arguments.iter().map(Box::as_ref).collect();
    t.construct(constructor, &arguments).map_err(|thrown| wrap(t, thrown))
}
