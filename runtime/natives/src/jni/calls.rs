//! `GetMethodID`, `NewObject` and the `Call...Method` functions.

use rjvm_classfile::{BasicType, descriptor, mutf8};
use rjvm_runtime::execution::constant_fields::stable::{self, Requester};
use rjvm_runtime::model::value::{ToWord, Word};
use rjvm_runtime::{ClassId, Handle, JResult, Known, MethodId, Symbol, Thread, classes};
use smallvec::SmallVec;

use super::entry::{argument, run};
use super::{Environment, Reference, word_from_c, word_to_c};
use crate::abi::{AnyResult, VaList, variadic_body};

pub const VIRTUAL: u8 = 0;
pub const NONVIRTUAL: u8 = 1;
pub const STATIC: u8 = 2;
pub const CONSTRUCTOR: u8 = 3;

const VARIADIC: u8 = 0;
const LIST: u8 = 1;
const ARRAY: u8 = 2;

pub fn method_id<const IS_STATIC: bool>(
    t: &mut Thread,
    class: ClassId,
    name: Option<&[u8]>,
    ty: &[u8],
) -> JResult<MethodId> {
    let name = name.unwrap_or(b"<init>");
    classes::initialize(t, class)?;
    let found = Symbol::find(name).zip(Symbol::find(ty)).and_then(|(name, ty)| match name.first() {
        Some(b'<') => class.declared_method(name, ty),
        _ => classes::find_method(class, name, ty),
    });
    let found = found.filter(|method| method.is_static() == IS_STATIC);
    found.inspect(|&method| stable::expose_method(t, method, Requester::Caller)).ok_or_else(|| {
        if Symbol::find(name).is_none() || Symbol::find(ty).is_none() {
            return t.throw(Known::NoSuchMethodError, mutf8::to_str(name));
        }
        let (prefix, name, ty) = (if IS_STATIC { "static " } else { "" }, mutf8::to_str(name), mutf8::to_str(ty));
        t.throw(Known::NoSuchMethodError, format_args!("{prefix}L{};.{name}{ty}", class.name))
    })
}

/// The functions of one kind of call, which take their arguments inline, as a `va_list` and as an array.
pub fn forms<const KIND: u8, const HAS_RESULT: bool>() -> [usize; 3] {
    [form::<KIND, HAS_RESULT, VARIADIC>, form::<KIND, HAS_RESULT, LIST>, form::<KIND, HAS_RESULT, ARRAY>]
        .map(|function| function as usize)
}

#[unsafe(naked)]
unsafe extern "C" fn form<const KIND: u8, const HAS_RESULT: bool, const FORM: u8>() {
    variadic_body!(call::<KIND, HAS_RESULT, FORM>)
}

/// An argument from C, which reads its reference only when the call is made.
pub struct Argument(pub BasicType, pub u64);

impl ToWord for Argument {
    fn slots(&self) -> usize {
        self.0.slots()
    }

    fn to_word(&self, t: &Thread) -> u64 {
        word_from_c(t, self.0, self.1)
    }
}

/// # Safety
/// `list` holds what JNI specifies for this kind and form of call.
unsafe extern "C" fn call<const KIND: u8, const HAS_RESULT: bool, const FORM: u8>(list: &mut VaList) -> AnyResult {
    // SAFETY: the caller's promise.
    unsafe {
        let (environment, target) = (list.next(false) as Environment, list.next(false));
        if KIND == NONVIRTUAL {
            list.next(false);
        }
        run(environment, |t| {
            let method = argument::<MethodId>(t, list.next(false))?;
            let arguments = read_arguments::<FORM>(method, list);
            let receiver: Option<Handle> = match KIND {
                STATIC => None,
                CONSTRUCTOR => {
                    let class = argument(t, target)?;
                    Some(crate::misc::unsafe_classes::allocate(t, class)?)
                }
                _ => Some(argument(t, target)?),
            };
            if let Some(object) = receiver.as_ref().map(|receiver| receiver.get(t))
                && method.is_constructor()
                && method.holder == object.class()
            {
                object.promote();
            }
            let words = receiver.iter().map(|receiver| receiver as _).chain(arguments.iter().map(|value| value as _));
            let words: SmallVec<&dyn ToWord, 8> = words.collect();
            let selects = KIND == STATIC || KIND == VIRTUAL && !method.is_constructor();
            let Word(result) = if selects { t.call_selected(method, &words) } else { t.call(method, &words) }?;
            Ok(match &receiver {
                Some(object) if KIND == CONSTRUCTOR => Reference::local(t, object.get(t)).0,
                _ if HAS_RESULT => word_to_c(t, method.result, result),
                _ => 0,
            })
        })
    }
}

/// # Safety
/// The rest of `list` holds the method's arguments in this form.
unsafe fn read_arguments<const FORM: u8>(method: MethodId, list: &mut VaList) -> SmallVec<Argument, 8> {
    let types = descriptor::parameter_types(&method.descriptor);
    // SAFETY: the caller's promise.
    unsafe {
        if FORM == ARRAY {
            let values = list.next(false) as *const u64;
            return types.enumerate().map(|(index, ty)| Argument(ty, values.add(index).read())).collect();
        }
        let mut list = if FORM == LIST { &*(list.next(false) as *const VaList) } else { &*list }.clone();
        let read = |ty: BasicType| match list.next(ty.is_floating()) {
            promoted if ty == BasicType::Float => Argument(ty, (f64::from_bits(promoted) as f32).to_bits().into()),
            bits => Argument(ty, bits),
        };
        types.map(read).collect()
    }
}
