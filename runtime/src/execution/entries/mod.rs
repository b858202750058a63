//! The runtime entries: what generated code calls when it needs the runtime.
//!
//! Invariant: an entry takes its arguments from [`ThreadData::arguments`] before any safepoint. One that throws does not
//! return to its caller: it sets the thread's resumption.

mod failures;
mod interpreter;
pub mod leaves;

use std::sync::OnceLock;

use rjvm_classfile::BasicType;

use crate::classes;
use crate::execution::constant_fields::{self, Operand, Route, Store, Update};
use crate::execution::{continuations, deopt, frames, monitors, stress};
use crate::model::handle::Handle;
use crate::model::known::Known;
use crate::model::meta::Meta;
use crate::model::object::Obj;
use crate::model::thread::{JResult, Thread, ThreadData};
use crate::model::value::{Arguments, FromWord, ToWord, Word};
use crate::model::{ClassId, Method, MethodId, safepoint};

/// The function of an entry. Its result goes to `r11`.
pub type Function = unsafe extern "C" fn(&'static ThreadData) -> u64;

/// A method, passed as its link rather than as an object.
struct Link<T>(Meta<T>);

/// A class, passed as its link. The handle keeps it loaded during the entry, because compiled code holds classes weakly.
struct LoadedClass {
    class: ClassId,
    _mirror: Option<Handle>,
}

impl FromWord for LoadedClass {
    unsafe fn from_word(t: &Thread, word: u64) -> Option<Self> {
        // SAFETY: the caller's promise.
        let class: ClassId = unsafe { Meta::from_bits(word as u32) }?;
        Some(LoadedClass { class, _mirror: class.arena.is_unloadable().then(|| t.handle(class.mirror(t))) })
    }
}

impl<T> FromWord for Link<T> {
    unsafe fn from_word(_: &Thread, word: u64) -> Option<Self> {
        // SAFETY: the caller's promise.
        unsafe { Meta::from_bits(word as u32) }.map(Link)
    }
}

macro_rules! entries {
    ($($(#[$doc:meta])* $name:ident($($parameter:ident),*) => $function:path;)*) => {
        /// A runtime entry. Its discriminant is its index in [`FUNCTIONS`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Entry { $(#[doc = concat!("`(", stringify!($($parameter),*), ")`")] $(#[$doc])* $name,)* }

        pub static FUNCTIONS: &[Function] = &[$({
            unsafe extern "C" fn entry(data: &'static ThreadData) -> u64 {
                // SAFETY: generated code runs on this thread in no safe state, and passes the row's arguments.
                let t = &mut unsafe { Thread::from_data(data) };
                let [$($parameter,)* ..] = &data.arguments;
                // SAFETY: as above.
                let ($($parameter,)*) = ($(unsafe { argument(t, $parameter.get()) },)*);
                let result = $function(t $(, $parameter)*);
                finish(t, result)
            }
            entry
        }),*];
    };
}

entries! {
    Poll() => poll;
    /// A compiled method found `rsp` below [`ThreadData::entry_limit`].
    EnterMethod() => enter_method;
    /// The caller is a guard, or a frame that was marked.
    Deoptimize() => deoptimize;
    /// A call has returned into the frame of a continuation's parked frames, which is the exit frame.
    Thaw(result) => thaw;
    /// Throws `NullPointerException` for null.
    Throw(exception) => failures::throw;
    ThrowPending() => failures::pending;
    ThrowNullPointer() => failures::null_pointer;
    ThrowIndexOutOfBounds(array, index) => failures::index_out_of_bounds;
    ThrowClassCast(object, class) => failures::class_cast;
    ThrowArrayStore(value) => failures::array_store;
    ThrowDivisionByZero() => failures::division_by_zero;
    ThrowNegativeArraySize(length) => failures::negative_array_size;
    ThrowIncompatibleReceiver(receiver, interface) => failures::incompatible_receiver;
    ThrowIllegalReceiver(receiver, interface) => failures::illegal_receiver;
    ThrowUnselectable(method, receiver) => failures::unselectable;
    ThrowStackOverflow() => failures::stack_overflow;
    ThrowNotOwner() => failures::not_owner;
    ThrowUnstructuredLocking() => failures::unstructured_locking;
    ThrowFault() => failures::fault;
    /// The class is initialized.
    NewInstance(class) => new_instance;
    NewArray(class, length) => new_array;
    /// The dimensions are an `int[]`.
    NewMultiArray(class, dimensions) => new_multi_array;
    InitializeClass(class) => initialize_class;
    MonitorEnter(object) => monitor_enter;
    /// For a frame that cannot be moved.
    MonitorEnterOnCarrier(object) => monitor_enter_on_carrier;
    /// Makes a store that found its object folded, and gives its result. The last argument is a [`StoreShape::bits`].
    Store(object, offset, value, expected, shape) => store;
    /// The arguments are the address of the first slot.
    CallNative(method, arguments) => call_native;
    /// Gives the opcode that executes the interpreter's current instruction.
    Link() => interpreter::link;
    /// Gives the template that executes the opcode, once the observer has seen the instruction.
    Step(opcode) => crate::execution::stepping::step;
    MethodIsHot() => interpreter::method_is_hot;
    /// Gives zero, or the code to jump to after popping the frame.
    LoopIsHot() => interpreter::loop_is_hot;
    /// Executes a `multianewarray` whose dimensions are still on the stack.
    InterpretMultiArray() => interpreter::new_multi_array;
}

/// # Safety
/// `word` holds a `T`, which is not null unless `T` allows that.
unsafe fn argument<T: FromWord>(t: &Thread, word: u64) -> T {
    // SAFETY: the caller's promise.
    unsafe { T::from_word(t, word) }.expect("generated code passes no null here")
}

fn finish(t: &mut Thread, result: JResult<impl ToWord>) -> u64 {
    match result {
        Ok(value) => {
            stress::after_entry(t);
            value.to_word(t)
        }
        Err(thrown) => {
            frames::unwind(t, thrown);
            0
        }
    }
}

fn poll(t: &mut Thread) -> JResult<()> {
    safepoint::poll(t);
    Ok(())
}

fn enter_method(t: &mut Thread) -> JResult<()> {
    let address = t.exit_frame.get();
    if address < t.stack_limit.load(std::sync::atomic::Ordering::Relaxed)
        && !t.may_pass_stack_limit(frames::walk(t), address)
    {
        return Err(t.throw_stack_overflow());
    }
    poll(t)
}

fn deoptimize(t: &mut Thread) -> JResult<()> {
    // SAFETY: the walked frames are below the runtime entry in progress, and outlast it.
    let frame = frames::walk(unsafe { t.get_unbounded() }).next().and_then(frames::Frame::compiled);
    deopt::deoptimize(t, frame.expect("only compiled code deoptimizes"), None);
    Ok(())
}

fn thaw(t: &mut Thread, Word(result): Word) -> JResult<()> {
    // SAFETY: only the stub of such a frame calls this entry.
    unsafe { continuations::thaw_parked(t, t.exit_frame.get(), Some(result)) };
    Ok(())
}

fn new_instance(t: &mut Thread, LoadedClass { class, .. }: LoadedClass) -> JResult<Handle> {
    t.instantiate(class)
}

fn new_array(t: &mut Thread, LoadedClass { class, .. }: LoadedClass, length: i32) -> JResult<Handle> {
    t.new_array(class, length)
}

fn new_multi_array(t: &mut Thread, LoadedClass { class, .. }: LoadedClass, dimensions: Handle) -> JResult<Handle> {
    let dimensions = dimensions.get(t).elements::<i32>().to_vec();
    t.new_multi_array(class, &dimensions)
}

fn initialize_class(t: &mut Thread, LoadedClass { class, .. }: LoadedClass) -> JResult<()> {
    classes::initialize(t, class)
}

fn monitor_enter(t: &mut Thread, object: Handle) -> JResult<()> {
    monitors::enter_or_unmount(t, &object);
    Ok(())
}

fn monitor_enter_on_carrier(t: &mut Thread, object: Handle) -> JResult<()> {
    monitors::enter(t, &object);
    Ok(())
}

/// The kind of a store that generated code leaves to the runtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StoreShape {
    pub ty: BasicType,
    pub update: Update,
    /// It is a `putfield` or a `putstatic`, rather than a call of `Unsafe`.
    pub by_bytecode: bool,
}

impl StoreShape {
    pub fn bits(self) -> i32 {
        i32::from_le_bytes([self.ty.letter(), self.update as u8, self.by_bytecode.into(), 0])
    }
}

impl FromWord for StoreShape {
    unsafe fn from_word(_: &Thread, word: u64) -> Option<Self> {
        let [letter, update, by_bytecode, ..] = word.to_le_bytes();
        let (ty, update) = (BasicType::from_letter(letter)?, *Update::ALL.get(usize::from(update))?);
        Some(StoreShape { ty, update, by_bytecode: by_bytecode != 0 })
    }
}

fn store(t: &mut Thread, object: Handle, offset: i64, value: Word, expected: Word, shape: StoreShape) -> JResult<Word> {
    let StoreShape { ty, update, by_bytecode } = shape;
    // SAFETY: the operands of a reference store are references, and no safepoint has passed.
    let keep = |word: Word| ty.is_reference().then(|| t.keep(unsafe { Obj::from_bits(t, word.0 as u32) }));
    let kept = [keep(value), update.compares().then(|| keep(expected)).flatten()];
    let operand = |index: usize, word: Word| {
        kept[index].as_ref().map_or(Operand::Bits(word.0), |kept| Operand::Reference(kept.as_ref()))
    };
    let store = Store { ty, update, value: operand(0, value), expected: operand(1, expected) };
    let route = if by_bytecode { Route::Bytecode } else { Route::Unsafe };
    // SAFETY: generated code would have made the same store itself.
    unsafe { constant_fields::store(t, &object, offset as usize, store, route) }.map(Word)
}

/// Calls a native method. The arguments are no roots.
pub type NativeCaller = unsafe fn(&mut Thread, MethodId, Arguments) -> JResult<u64>;

static NATIVE_CALLER: OnceLock<NativeCaller> = OnceLock::new();

pub fn set_native_caller(caller: NativeCaller) {
    NATIVE_CALLER.get_or_init(|| caller);
}

fn call_native(t: &mut Thread, Link(method): Link<Method>, first: Word) -> JResult<Word> {
    let Some(call) = NATIVE_CALLER.get() else { return Err(t.throw(Known::UnsatisfiedLinkError, method)) };
    // SAFETY: the native entry passes the address of the method's arguments, and no safepoint has passed.
    unsafe { call(t, method, Arguments::at(first.0 as usize)) }.map(Word)
}
