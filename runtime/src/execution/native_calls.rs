//! Calls from Java to C, each through a stub that is generated for where its arguments go.
//!
//! A stub is entered like a method, with the method in `rax` and one word for each argument in the thread's `arguments`.
//! Its frame has the interpreter's layout, and its slots are the references that C code was given.
//!
//! Invariant: equal calls share a stub, and a stub is never freed.

use rjvm_classfile::BasicType;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::execution::code;
use crate::execution::frames::InterpretedFrame;
use crate::model::known::Known;
use crate::model::locks::{Mutex, Rank};
use crate::model::thread::{JResult, Thread};
use crate::model::{layout, stubs};

/// The registers of the System V convention, by their numbers in an instruction.
pub const INTEGER_ARGUMENTS: [u8; 6] = [7, 6, 2, 1, 8, 9];
pub const INTEGER_RESULTS: [u8; 2] = [0, 2];
pub const FLOAT_ARGUMENTS: usize = 8;

const STUB_ALIGNMENT: usize = 32;

/// Where a value goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    /// By its number in an instruction.
    Integer(u8),
    Vector(u8),
    /// By its offset from the first stack argument.
    Stack(u32),
    /// It is the function to call.
    Target,
    /// It is the address at which to leave a result that takes several registers.
    ReturnBuffer,
    /// It is the address at which to leave `errno`.
    CapturedState,
}

impl Storage {
    /// Where C takes arguments of these types.
    pub fn of_arguments(types: impl Iterator<Item = BasicType>) -> impl Iterator<Item = Storage> {
        let (mut integers, mut floats) = (INTEGER_ARGUMENTS.into_iter(), 0..FLOAT_ARGUMENTS as u8);
        let mut offsets = (0..).step_by(size_of::<u64>());
        types.filter_map(move |ty| {
            let register = if ty.is_floating() {
                floats.next().map(Storage::Vector)
            } else {
                integers.next().map(Storage::Integer)
            };
            register.or_else(|| offsets.next().map(Storage::Stack))
        })
    }

    /// Each register of a result that takes several, with its offset in the return buffer.
    pub fn in_return_buffer(results: &[Storage]) -> impl Iterator<Item = (Storage, usize)> {
        results.iter().scan(0, |end, &storage| {
            let size = if matches!(storage, Storage::Vector(_)) { 16 } else { 8 };
            Some((storage, std::mem::replace(end, *end + size)))
        })
    }
}

/// A value for C. An index is that of a Java argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Constant(usize),
    /// A reference is passed as a local reference of JNI.
    Argument(usize, BasicType),
    /// The class of a static method, as a local reference.
    Holder,
    /// The thread's `JNIEnv*`, with this function table.
    Environment(usize),
    /// The address that an array, or null, and the offset in the next argument stand for.
    Segment(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Convention {
    /// The function has a frame of local references, and may leave an exception pending.
    Jni {
        is_synchronized: bool,
    },
    Foreign,
    /// The thread does not enter the safe state.
    Critical,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NativeCall {
    pub convention: Convention,
    /// Those on the stack come in the order of their offsets, which need not be aligned.
    pub arguments: Vec<(Source, Storage)>,
    /// The registers that hold the result.
    pub results: Vec<Storage>,
    pub result: BasicType,
}

/// Generates the stub of a call.
pub type Assembler = fn(&NativeCall) -> (Vec<u8>, Vec<code::Relocation>);

static ASSEMBLER: std::sync::OnceLock<Assembler> = std::sync::OnceLock::new();

pub fn set_assembler(assembler: Assembler) {
    ASSEMBLER.get_or_init(|| assembler);
}

impl NativeCall {
    /// The address of the call's stub.
    pub fn stub(self, t: &mut Thread) -> JResult<u32> {
        /// The stubs, and how many bytes they take.
        static MADE: Mutex<(FxHashMap<NativeCall, u32>, usize)> =
            Mutex::new(Rank::NativeCallStubs, (FxHashMap::with_hasher(FxBuildHasher), 0));
        let mut guard = MADE.lock();
        let (made, used) = &mut *guard;
        if let Some(&address) = made.get(&self) {
            return Ok(address);
        }
        let (bytes, relocations) = ASSEMBLER.get().expect("the stubs are generated first")(&self);
        let start = (stubs::get().end as usize).next_multiple_of(STUB_ALIGNMENT) + *used;
        if start + bytes.len() > layout::STUBS.end {
            drop(guard);
            return Err(t.throw(Known::OutOfMemoryError, "no room for the stub of a native call"));
        }
        *used += bytes.len().next_multiple_of(STUB_ALIGNMENT);
        // SAFETY: the memory has just been taken from the stubs' own.
        unsafe { code::place(&(start as u32..(start + bytes.len()) as u32), &bytes, &relocations) };
        made.insert(self, start as u32);
        Ok(start as u32)
    }
}

/// Hands the call of the native method in progress to `stub`, which takes the place of its frame. It is the last act of
/// the runtime entry.
pub fn continue_in(t: &Thread, stub: u32, arguments: impl Iterator<Item = u64>) {
    let frame = InterpretedFrame::current(t);
    t.arguments.iter().zip(arguments).for_each(|(place, word)| place.set(word));
    t.resumption.set(stub, frame.caller(), frame.pointer() + size_of::<usize>(), frame.method().bits().into());
}

#[cfg(test)]
mod tests {
    use super::Storage::{Integer, Stack, Vector};
    use super::*;

    #[test]
    fn arguments_of_both_kinds_share_the_stack_once_their_registers_are_taken() {
        let types = [BasicType::Int, BasicType::Double].into_iter().cycle().take(18);
        let storages: Vec<_> = Storage::of_arguments(types).collect();
        assert_eq!(
            storages[10..],
            [Integer(9), Vector(5), Stack(0), Vector(6), Stack(8), Vector(7), Stack(16), Stack(24)]
        );
    }
}
