//! Installs the VM's signal handlers, and forwards the signals that the VM does not handle to other handlers.
//!
//! A handler is chained if it was installed before the VM's. If the JDK's `libjsig.so` is preloaded, it also intercepts
//! later calls of `sigaction`, and stores those handlers for the VM to call.

use std::ffi::CStr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::{mem, ptr};

use libc::{c_int, c_void, sigaction, siginfo_t, ucontext_t};

pub type Handler = extern "C" fn(c_int, &siginfo_t, &mut ucontext_t);

const STANDARD_SIGNAL_COUNT: usize = 32;

/// The action that each signal had before [`install_handlers`], or null.
static PREVIOUS_ACTIONS: [AtomicPtr<sigaction>; STANDARD_SIGNAL_COUNT] = [const { AtomicPtr::new(ptr::null_mut()) }; _];
static LIBJSIG: OnceLock<Libjsig> = OnceLock::new();

/// The interface that `libjsig.so` exports to the VM.
struct Libjsig {
    begin_signal_setting: extern "C" fn(),
    end_signal_setting: extern "C" fn(),
    get_signal_action: extern "C" fn(c_int) -> *mut sigaction,
}

impl Libjsig {
    /// Returns `None` unless the library is loaded.
    fn find() -> Option<Libjsig> {
        /// # Safety
        /// `F` is the function pointer type of the symbol.
        unsafe fn find_function<F>(name: &CStr) -> Option<F> {
            // SAFETY: the name is a C string, and the caller guarantees the type.
            unsafe {
                ptr::NonNull::new(libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr())).map(|it| mem::transmute_copy(&it))
            }
        }
        // SAFETY: the fields have the types of these functions.
        unsafe {
            Some(Libjsig {
                begin_signal_setting: find_function(c"JVM_begin_signal_setting")?,
                end_signal_setting: find_function(c"JVM_end_signal_setting")?,
                get_signal_action: find_function(c"JVM_get_signal_action")?,
            })
        }
    }
}

/// Installs a handler for each row of a signal, its handler and additional `sa_flags`. It is called once.
pub fn install_handlers(rows: impl Iterator<Item = (c_int, Handler, c_int)>) {
    let libjsig = Libjsig::find().map(|found| LIBJSIG.get_or_init(|| found));
    libjsig.inspect(|libjsig| (libjsig.begin_signal_setting)());
    for (signal, handler, flags) in rows {
        // SAFETY: zeroes are a valid `sigaction`, and the handler has the type that `SA_SIGINFO` requires.
        unsafe {
            let previous = Box::into_raw(Box::new(mem::zeroed()));
            let sa_flags = libc::SA_SIGINFO | libc::SA_RESTART | flags;
            libc::sigaction(signal, &sigaction { sa_sigaction: handler as usize, sa_flags, ..mem::zeroed() }, previous);
            PREVIOUS_ACTIONS[signal as usize].store(previous, Ordering::Release);
        }
    }
    libjsig.inspect(|libjsig| (libjsig.end_signal_setting)());
}

/// Calls the chained handler of `signal` as the kernel would. Returns false if there is none.
pub fn call_chained_handler(signal: c_int, info: &siginfo_t, context: &mut ucontext_t) -> bool {
    let stored_action = match LIBJSIG.get() {
        Some(libjsig) => (libjsig.get_signal_action)(signal),
        None => PREVIOUS_ACTIONS[signal as usize].load(Ordering::Acquire),
    };
    // SAFETY: a stored action is never freed, and its flags give the type of its handler.
    unsafe {
        let action = stored_action.as_ref().copied();
        let Some(mut action) = action.filter(|it| ![libc::SIG_DFL, libc::SIG_IGN].contains(&it.sa_sigaction)) else {
            return false;
        };
        if action.sa_flags & libc::SA_RESETHAND != 0 {
            (*stored_action).sa_sigaction = libc::SIG_DFL;
        }
        if action.sa_flags & libc::SA_NODEFER == 0 {
            libc::sigaddset(&mut action.sa_mask, signal);
        }
        let mut previous_mask = mem::zeroed();
        libc::pthread_sigmask(libc::SIG_BLOCK, &action.sa_mask, &mut previous_mask);
        let address = action.sa_sigaction as *const c_void;
        if action.sa_flags & libc::SA_SIGINFO != 0 {
            mem::transmute::<*const c_void, Handler>(address)(signal, info, context);
        } else {
            mem::transmute::<*const c_void, extern "C" fn(c_int)>(address)(signal);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &previous_mask, ptr::null_mut());
    }
    true
}
