//! The locale that the environment selects, which determines the JDK's encoding of arguments and file names.

use std::ffi::CStr;

/// Sets the process's locale, as `libjava` does later, and returns the name of its encoding. It is called only before
/// Java threads run.
pub fn select_locale() -> String {
    // SAFETY: no other thread uses the locale yet, and the result is a C string.
    unsafe {
        libc::setlocale(libc::LC_ALL, c"".as_ptr());
        CStr::from_ptr(libc::nl_langinfo(libc::CODESET)).to_string_lossy().into()
    }
}
