//! The functions that generated code calls with the C convention.
//!
//! Invariant: none collects, throws or deoptimizes.

use rjvm_classfile::Opcode;

use crate::classes;
use crate::classes::profile::Profile;
use crate::execution::frames::Frames;
use crate::execution::monitors;
use crate::model::MethodId;
use crate::model::meta::Meta;
use crate::model::object::Obj;
use crate::model::thread::{Thread, ThreadData};

/// Releases a lock that the fast path could not. Zero if the thread does not own it.
///
/// # Safety
/// `data` is the running thread's, and `object` a current reference.
pub unsafe extern "C" fn monitor_exit(data: &'static ThreadData, object: u32) -> u32 {
    // SAFETY: the caller's promise.
    let t = unsafe { Thread::from_data(data) };
    // SAFETY: the caller's promise.
    unsafe { Obj::from_bits(&t, object) }.is_some_and(|object| monitors::exit(&t, object)).into()
}

/// Whether an interpreted frame that has entered `count` monitors may have entered that of `object`.
///
/// # Safety
/// As for [`monitor_exit`].
pub unsafe extern "C" fn is_among_latest_monitors(data: &'static ThreadData, object: u32, count: u32) -> bool {
    // SAFETY: the caller's promise.
    let t = unsafe { Thread::from_data(data) };
    // SAFETY: the caller's promise.
    unsafe { Obj::from_bits(&t, object) }.is_some_and(|object| monitors::is_among_latest(&t, object, count as usize))
}

/// Whether the interpreter may make a frame that passes the stack's limit, down to `address`.
///
/// # Safety
/// `data` is the running thread's, and `callee` is the `rbp` of its youngest frame.
pub unsafe extern "C" fn may_pass_stack_limit(data: &'static ThreadData, callee: usize, address: usize) -> bool {
    // SAFETY: the caller's promise.
    unsafe { Thread::from_data(data).may_pass_stack_limit(Frames::above(callee), address) }
}

/// What `invokevirtual` runs where an interface's table has no method for the receiver, or zero. The table leaves out
/// methods that are not public, which only `invokeinterface` must refuse (JVMS 6.5).
///
/// # Safety
/// As for [`may_pass_stack_limit`], and `receiver` is a current reference.
pub unsafe extern "C" fn select_non_public(
    data: &'static ThreadData,
    callee: usize,
    method: MethodId,
    receiver: u32,
) -> u32 {
    // SAFETY: the caller's promise.
    let (t, frames) = unsafe { (Thread::from_data(data), Frames::above(callee)) };
    let opcode =
        frames.java_frames().next().and_then(|caller| caller.method.code.get().get(usize::from(caller.bci)).copied());
    // SAFETY: the caller's promise.
    let receiver = unsafe { Obj::from_bits(&t, receiver) }.filter(|_| opcode == Some(Opcode::Invokevirtual as u8));
    let found = receiver.and_then(|receiver| classes::implementation(method, receiver.class()));
    found.filter(|found| !found.is_abstract()).map_or(0, MethodId::bits)
}

/// Ends the return from C of a thread that has found the world stopped.
pub extern "C" fn wait_for_resumption(data: &ThreadData) {
    data.wait_for_resumption();
}

pub extern "C" fn errno() -> i32 {
    std::io::Error::last_os_error().raw_os_error().unwrap_or(0)
}

pub extern "C" fn profile_of(method: MethodId) -> Meta<Profile> {
    Profile::of(method)
}

pub extern "C" fn float_remainder(dividend: f32, divisor: f32) -> f32 {
    dividend % divisor
}

pub extern "C" fn double_remainder(dividend: f64, divisor: f64) -> f64 {
    // Scripting languages keep their integers in doubles, and the C library works through those bit by bit.
    let (a, b) = (dividend.abs() as u64, divisor.abs() as u64);
    let are_integers = a as f64 == dividend.abs() && b as f64 == divisor.abs() && a.max(b) < 1 << 53;
    if are_integers && b != 0 { ((a % b) as f64).copysign(dividend) } else { dividend % divisor }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_remainder_of_integers_is_that_of_any_doubles() {
        let magnitudes = [0.0, 1.0, 2.5, 6.0, 7.0, 9e15, 2f64.powi(53), 2f64.powi(64), f64::INFINITY, f64::NAN];
        let values = || magnitudes.into_iter().flat_map(|value| [value, -value]);
        for (a, b) in values().flat_map(|a| values().map(move |b| (a, b))) {
            let (found, expected) = (super::double_remainder(a, b), a % b);
            assert!(found.to_bits() == expected.to_bits() || found.is_nan() && expected.is_nan(), "{a} % {b}");
        }
    }
}
