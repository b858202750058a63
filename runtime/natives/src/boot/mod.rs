//! The life of the main thread: it boots the JDK, launches the program, and shuts the VM down.
//!
//! The order of the first steps is the JDK's: each class's initializer relies on those before it.

mod launch;
pub(crate) mod properties;

use rjvm_options::Launch;
use rjvm_runtime::execution::threads;
use rjvm_runtime::{JResult, Known, KnownMethod, Thread, classes, fatal, field};

use crate::events::VM_INIT;
use crate::snapshot::{self, Kind, Start};

const TO_STANDARD_ERROR: bool = true;

/// Errors that the VM throws where initializing their class could fail in turn, or change what a program sees.
const EARLY_ERRORS: [Known; 8] = [
    Known::OutOfMemoryError,
    Known::StackOverflowError,
    Known::NullPointerException,
    Known::ClassCastException,
    Known::ArrayStoreException,
    Known::ArithmeticException,
    Known::IllegalMonitorStateException,
    Known::IllegalArgumentException,
];

/// Runs the VM on a new main thread, to the end of the process. The runtime and the compilers must be initialized.
pub fn run(launch: &Launch, Start(kind): &Start) -> ! {
    // This comes after the other subscribers of `VM_EXIT`, which must not observe the Java code that recording runs.
    snapshot::subscribe();
    let Err(error) = threads::run_attached(rjvm_options::get().thread_stack_size, |t| -> std::convert::Infallible {
        let status = match start(t, kind) {
            Ok(true) => run_to_shutdown(t, launch),
            Ok(false) => 1,
            Err(thrown) => {
                let exception = t.catch(thrown);
                fatal(format_args!("the JDK failed to start: {}", describe_with_causes(t, exception)))
            }
        };
        crate::exit(t, status)
    });
    fatal(format_args!("could not start the main thread: {error}"))
}

/// Gets a booted JDK, or makes a snapshot and ends the process. False if the boot failed, as the JDK has explained.
fn start(t: &mut Thread, kind: &Kind) -> JResult<bool> {
    match kind {
        Kind::Resume(snapshot) => {
            properties::omit_consumed();
            snapshot::resume(t, snapshot)?;
        }
        Kind::Cold => {}
        Kind::BuildBase(_) | Kind::Assemble { .. } => snapshot::prepare_to_build(t),
    }
    if !matches!(kind, Kind::Resume(_)) && !boot_modules(t)? {
        return Ok(false);
    }
    t.invoke::<()>(KnownMethod::SystemInitPhase3, &[])?;
    match kind {
        Kind::BuildBase(path) => match snapshot::build_base(t, path)? {},
        Kind::Assemble { configuration, output } => match snapshot::assemble(t, configuration, output)? {},
        Kind::Resume(snapshot) => snapshot::run_setups(t, snapshot)?,
        Kind::Cold => {}
    }
    VM_INIT.get_subscribers().try_for_each(|subscriber| subscriber(t)).map(|()| true)
}

/// The JDK's first two phases. False if the module options are wrong.
fn boot_modules(t: &mut Thread) -> JResult<bool> {
    classes::bootstrap(t)?;
    Known::Object.initialize(t)?;
    Known::String.initialize(t)?;
    for class in [Known::System, Known::Class, Known::ThreadGroup] {
        class.initialize(t)?;
    }
    threads::create_main_thread(t)?;
    Known::Module.initialize(t)?;
    set_unsafe_constants(t)?;
    for class in [Known::Method, Known::Finalizer] {
        class.initialize(t)?;
    }
    t.invoke::<()>(KnownMethod::SystemInitPhase1, &[])?;

    // The classes of method handles have a cycle of initializers, which must not be entered by two threads at once.
    for class in EARLY_ERRORS.into_iter().chain([Known::MethodHandle, Known::MemberName, Known::MethodHandleNatives]) {
        class.initialize(t)?;
    }
    let with_stack_trace = false;
    Ok(t.invoke::<i32>(KnownMethod::SystemInitPhase2, &[&TO_STANDARD_ERROR, &with_stack_trace])? == 0)
}

/// The class's own initializer leaves these at zero, and `Unsafe` copies them when it is initialized.
fn set_unsafe_constants(t: &mut Thread) -> JResult<()> {
    // SAFETY: sysconf only reads a system constant.
    let page_size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) };
    let statics = Known::UnsafeConstants.initialize(t)?.mirror(t);
    statics.set(field::UNSAFE_ADDRESS_SIZE, size_of::<usize>() as i32);
    statics.set(field::UNSAFE_PAGE_SIZE, page_size as i32);
    statics.set(field::UNSAFE_UNALIGNED_ACCESS, true.into());
    Ok(())
}

/// Launches the program, waits for its last thread, runs its shutdown hooks, and returns the exit status.
fn run_to_shutdown(t: &mut Thread, launch: &Launch) -> i32 {
    let failed = launch::run(t, launch).is_err();
    // Other threads may be waiting to join the main thread, so it ends now, and another takes its place.
    threads::exit_java_thread(t);
    let attached = threads::attach_java_thread(t, None, Some("DestroyJavaVM"), false);
    threads::wait_for_last_non_daemon(t);
    if let Err(thrown) = attached.and_then(|_| t.invoke::<()>(KnownMethod::ShutdownShutdown, &[])) {
        // As on HotSpot, a program that has left no memory for its hooks keeps its status.
        t.catch(thrown);
    }
    failed.into()
}

/// What can be said of a throwable when the JDK cannot be relied on to print it.
fn describe_with_causes(t: &Thread, exception: rjvm_runtime::Handle) -> String {
    let cause = |exception: &rjvm_runtime::Handle| {
        let exception = exception.get(t);
        // A throwable with no cause yet names itself.
        t.keep(exception.get_ref(field::THROWABLE_CAUSE).filter(|&cause| cause != exception))
    };
    let chain = std::iter::successors(Some(exception), cause).take(10);
    chain.map(|exception| t.describe(&exception)).collect::<Vec<_>>().join("\nCaused by: ")
}
