//! Initialization (JVMS 5.5).
//!
//! Invariant: a thread changes a class's state only while `Class::initializing_thread` names it.

use std::sync::atomic::Ordering;

use parking_lot::Condvar;
use rjvm_classfile::{AttributeKind, BasicType};
use rustc_hash::FxHashSet;

use super::link;
use super::resolve::{self, Constant};
use crate::classes::{preloaded, strings};
use crate::gc::roots;
use crate::model::locks::{Mutex, Rank};
use crate::model::meta::Root;
use crate::model::{ClassId, ClassKind, ClassState, ClassTraits};
use crate::{Handle, JResult, Known, KnownMethod, Thread, Thrown, field};

/// Threads seldom wait for a class, so all share one condition.
static WAITING: Mutex<()> = Mutex::new(Rank::Leaf, ());
static RELEASED: Condvar = Condvar::new();

/// Blocks while another thread has claimed the class and `is_needed` holds.
pub(super) fn wait_for_release(t: &mut Thread, class: ClassId, is_needed: fn(ClassId) -> bool) {
    t.blocking(|| {
        let is_claimed = |_: &mut ()| class.initializing_thread.load(Ordering::Acquire) != 0 && is_needed(class);
        RELEASED.wait_while(WAITING.lock().for_condvar(), is_claimed);
    });
}

/// Ends this thread's claim on the class.
pub(super) fn release(class: ClassId, state: ClassState) {
    class.set_state(state);
    class.initializing_thread.store(0, Ordering::Release);
    let _waiting = WAITING.lock();
    RELEASED.notify_all();
}

/// Throws `error` unless `new` may make an instance of the class.
pub fn check_instantiable(t: &mut Thread, class: ClassId, error: Known) -> JResult<()> {
    if class.instance_size == 0 {
        return Err(t.throw(error, class));
    }
    if class.kind == ClassKind::Mirror {
        let is_error = error == Known::InstantiationError;
        return Err(t.throw(if is_error { Known::IllegalAccessError } else { Known::IllegalAccessException }, class));
    }
    Ok(())
}

/// Initializes a class, or waits for the thread that does. It returns at once if that is this thread.
#[inline]
pub fn initialize(t: &mut Thread, class: ClassId) -> JResult<()> {
    preloaded::mark_linked(class);
    if class.is_initialized() { Ok(()) } else { claim_and_initialize(t, class) }
}

/// Is told of a class before it is initialized. It may initialize the class itself, or throw.
pub type Guard = fn(&mut Thread, ClassId) -> JResult<()>;

thread_local!(static GUARD: std::cell::Cell<Option<Guard>> = const { std::cell::Cell::new(None) });

/// Runs `action` with `guard` in place of this thread's current one.
pub fn with_initialization_guard<R>(guard: Guard, action: impl FnOnce() -> R) -> R {
    let previous = GUARD.replace(Some(guard));
    let result = action();
    GUARD.set(previous);
    result
}

/// Runs the initializer of a linked class that no other thread uses, and leaves the class being initialized. The caller
/// has seen to the supertypes, and sets the final state.
pub fn run_initializer(t: &mut Thread, class: ClassId) -> JResult<()> {
    class.initializing_thread.store(t.id, Ordering::Relaxed);
    class.set_state(ClassState::Initializing);
    let outcome = assign_constants(t, class).and_then(|()| run(t, class));
    release(class, ClassState::Initializing);
    outcome
}

fn claim_and_initialize(t: &mut Thread, class: ClassId) -> JResult<()> {
    t.check_stack()?;
    let _held = class.hold(t);
    link(t, class)?;
    if let Some(guard) = GUARD.get().filter(|_| class.state() == ClassState::Linked) {
        guard(t, class)?;
    }
    // Steps 2 and 3.
    while let Err(owner) = class.initializing_thread.compare_exchange(0, t.id, Ordering::Acquire, Ordering::Relaxed) {
        if owner == t.id {
            return Ok(());
        }
        wait_for_release(t, class, |_| true);
    }
    // Steps 4 and 5.
    let state = class.state();
    if state != ClassState::Linked {
        release(class, state);
        return if state == ClassState::Initialized { Ok(()) } else { Err(throw_erroneous(t, class)) };
    }
    // Steps 6 to 10.
    class.set_state(ClassState::Initializing);
    let outcome = if preloaded::is_deferred(class) {
        initialize_deferred(t, class)
    } else {
        assign_constants(t, class).and_then(|()| initialize_supertypes(t, class)).and_then(|()| run(t, class))
    };
    let Err(thrown) = outcome else {
        release(class, ClassState::Initialized);
        return Ok(());
    };
    // Steps 11 and 12.
    let exception = t.catch(thrown);
    match summarize(t, &exception) {
        Ok(summary) => _ = roots::publish(class.arena, &class.initialization_error, summary.get(t)),
        Err(thrown) => _ = t.catch(thrown),
    }
    release(class, ClassState::Erroneous);
    if Known::Error.includes(exception.get(t).class()) {
        return Err(t.throw_object(&exception));
    }
    let constructor = KnownMethod::ExceptionInInitializerErrorInit.resolve(t)?;
    let error = t.construct(constructor, &[&exception])?;
    Err(t.throw_object(&error))
}

/// Steps 6 to 9 for a class whose statics a snapshot holds.
fn initialize_deferred(t: &mut Thread, class: ClassId) -> JResult<()> {
    initialize_supertypes(t, class)?;
    if preloaded::restore_statics(t, class)? { Ok(()) } else { assign_constants(t, class).and_then(|()| run(t, class)) }
}

/// Gives each static that has a `ConstantValue` attribute its value.
fn assign_constants(t: &mut Thread, class: ClassId) -> JResult<()> {
    for field in class.fields.iter() {
        let Some(index) = field.attributes.index(AttributeKind::ConstantValue) else { continue };
        let constant = resolve::constant(t, class, index)?;
        let (mirror, offset) = (class.mirror(t), field.offset as usize);
        // SAFETY: the parser matched the constant to the field's type, and no static of an uninitialized class is folded.
        unsafe {
            match (constant, field.ty) {
                (Constant::Int(value), BasicType::Boolean) => mirror.write(offset, value as u8 & 1),
                (Constant::Int(value), BasicType::Byte) => mirror.write(offset, value as i8),
                (Constant::Int(value), BasicType::Char | BasicType::Short) => mirror.write(offset, value as i16),
                (Constant::Int(value), _) => mirror.write(offset, value),
                (Constant::Float(value), _) => mirror.write(offset, value),
                (Constant::Long(value), _) => mirror.write(offset, value),
                (Constant::Double(value), _) => mirror.write(offset, value),
                (Constant::Object(root), _) => mirror.write_reference(offset, Root::get(&root, t)),
                (Constant::Null, _) => {}
            }
        }
    }
    Ok(())
}

fn initialize_supertypes(t: &mut Thread, class: ClassId) -> JResult<()> {
    if class.is_interface() {
        return Ok(());
    }
    class.superclass.map_or(Ok(()), |superclass| initialize(t, superclass))?;
    initialize_interfaces_with_defaults(t, class, &mut FxHashSet::default())
}

/// Many paths may lead to an interface, so `visited` has those whose own superinterfaces are done.
fn initialize_interfaces_with_defaults(
    t: &mut Thread,
    class: ClassId,
    visited: &mut FxHashSet<ClassId>,
) -> JResult<()> {
    t.check_stack()?;
    for &interface in class.interfaces.iter() {
        if !interface.interfaces.is_empty() && visited.insert(interface) {
            initialize_interfaces_with_defaults(t, interface, visited)?;
        }
        if interface.traits.contains(ClassTraits::DECLARES_DEFAULTS) {
            initialize(t, interface)?;
        }
    }
    Ok(())
}

fn run(t: &mut Thread, class: ClassId) -> JResult<()> {
    tracing::info!(target: "class+init", "Initializing '{}'", class.name);
    class.initializer().map_or(Ok(()), |initializer| t.call(initializer, &[]))
}

/// The cause of later errors: it tells of `exception`, without keeping alive whatever that refers to.
fn summarize(t: &mut Thread, exception: &Handle) -> JResult<Handle> {
    let thread = t.root(|t| &t.current_thread).and_then(|thread| thread.get_ref(field::THREAD_NAME));
    let thread = thread.map(strings::to_rust).unwrap_or_default();
    let message = t.new_string(&format!("Exception {} [in thread \"{thread}\"]", t.describe(exception)))?;
    let class = Known::ExceptionInInitializerError.load(t)?;
    let summary = t.new_throwable(class, Some(&message))?;
    let trace: Option<Handle> = t.invoke(KnownMethod::ThrowableGetStackTrace, &[exception])?;
    summary.get(t).set_ref(field::THROWABLE_STACK_TRACE, trace.map(|trace| trace.get(t)));
    summary.get(t).set_ref(field::THROWABLE_BACKTRACE, None);
    Ok(summary)
}

fn throw_erroneous(t: &mut Thread, class: ClassId) -> Thrown {
    let message = format!("Could not initialize class {class}");
    match t.keep(class.initialization_error.get(t)) {
        Some(cause) => t.throw_caused(Known::NoClassDefFoundError, message, &cause),
        None => t.throw(Known::NoClassDefFoundError, message),
    }
}
