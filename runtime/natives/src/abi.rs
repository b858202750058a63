//! The C calling convention of x86-64 System V, for calls from C whose signatures are known only at run time.

use rjvm_runtime::execution::native_calls::{FLOAT_ARGUMENTS, INTEGER_ARGUMENTS};

/// The registers that carry arguments: `rdi`, `rsi`, `rdx`, `rcx`, `r8`, `r9`, and `xmm0` to `xmm7`.
#[repr(C)]
pub struct ArgumentRegisters {
    pub integers: [u64; INTEGER_ARGUMENTS.len()],
    pub floats: [u64; FLOAT_ARGUMENTS],
}

/// The registers that carry results: `rax` and `rdx`, and `xmm0` and `xmm1`.
#[repr(C)]
pub struct ResultRegisters {
    pub integers: [u64; 2],
    pub floats: [u64; 2],
}

/// A result in both `rax` and `xmm0`, so that one function serves C callers that expect either.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct AnyResult(u64, f64);

impl AnyResult {
    pub fn new(bits: u64) -> Self {
        AnyResult(bits, f64::from_bits(bits))
    }
}

/// What a C `va_list` points to.
#[repr(C)]
#[derive(Clone)]
pub struct VaList {
    integer_offset: u32,
    float_offset: u32,
    stack: *const u64,
    saved_registers: *const u8,
}

const INTEGERS_END: u32 = 8 * INTEGER_ARGUMENTS.len() as u32;
const FLOATS_END: u32 = INTEGERS_END + 16 * FLOAT_ARGUMENTS as u32;

impl VaList {
    /// The bits of the next argument.
    ///
    /// # Safety
    /// There is a next argument of this kind.
    pub unsafe fn next(&mut self, is_floating: bool) -> u64 {
        let (offset, end, step) = match is_floating {
            true => (&mut self.float_offset, FLOATS_END, 16),
            false => (&mut self.integer_offset, INTEGERS_END, 8),
        };
        let place = if *offset < end {
            *offset += step;
            self.saved_registers.wrapping_add((*offset - step) as usize).cast()
        } else {
            self.stack = self.stack.wrapping_add(1);
            self.stack.wrapping_sub(1)
        };
        // SAFETY: the caller's promise.
        unsafe { place.read() }
    }
}

/// The body of a naked C-variadic function. It calls `$target` with a [`VaList`] of all arguments, fixed ones included.
macro_rules! variadic_body {
    ($target:path) => {
        std::arch::naked_asm!(
            // The list takes 24 bytes at the bottom of the frame, and the saved registers start at 32.
            "push rbp", "mov rbp, rsp", "sub rsp, 208",
            "mov [rsp + 32], rdi", "mov [rsp + 40], rsi", "mov [rsp + 48], rdx",
            "mov [rsp + 56], rcx", "mov [rsp + 64], r8", "mov [rsp + 72], r9",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7", "movups [rsp + 80 + 16 * \\n], xmm\\n", ".endr",
            "mov dword ptr [rsp], 0", "mov dword ptr [rsp + 4], 48",
            "lea rax, [rbp + 16]", "mov [rsp + 8], rax",
            "lea rax, [rsp + 32]", "mov [rsp + 16], rax",
            "mov rdi, rsp", "call {target}",
            "leave", "ret",
            target = sym $target,
        )
    };
}
pub(crate) use variadic_body;

#[cfg(test)]
mod tests {
    use super::*;

    /// Takes a count, and then that many pairs of an integer and a double.
    unsafe extern "C" fn weigh(list: &mut VaList) -> AnyResult {
        // SAFETY: the test passes these arguments.
        let mut next = |is_floating| unsafe { list.next(is_floating) };
        let pairs = next(false);
        AnyResult::new((0..pairs).map(|_| next(false) as f64 * f64::from_bits(next(true))).sum::<f64>().to_bits())
    }

    #[unsafe(naked)]
    unsafe extern "C" fn weigh_variadic() {
        variadic_body!(weigh)
    }

    #[test]
    fn arguments_arrive_in_order_from_registers_and_stack() {
        // SAFETY: the function is variadic, and takes these arguments.
        let result = unsafe {
            let weigh: unsafe extern "C" fn(u64, ...) -> AnyResult = std::mem::transmute(weigh_variadic as *const ());
            macro_rules! with_pairs {
                ($($n:literal)*) => { weigh(10 $(, $n as u64, $n as f64 + 0.5)*) };
            }
            with_pairs!(1 2 3 4 5 6 7 8 9 10)
        };
        let expected: f64 = (1..=10).map(|n| f64::from(n) * (f64::from(n) + 0.5)).sum();
        assert_eq!((result.0, result.1), (expected.to_bits(), expected));
    }
}
