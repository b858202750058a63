//! Primitive values whose type is known only at run time, as bits: loading, storing and widening.

use rjvm_classfile::BasicType;

/// Extends the bits that a `ty` occupies to the whole word, with their sign if it has one.
#[inline]
pub fn extend(ty: BasicType, bits: u64) -> u64 {
    match ty {
        BasicType::Byte => bits as i8 as u64,
        BasicType::Short => bits as i16 as u64,
        BasicType::Int => bits as i32 as u64,
        BasicType::Boolean => (bits as u8).into(),
        BasicType::Char => (bits as u16).into(),
        BasicType::Float | BasicType::Reference => (bits as u32).into(),
        _ => bits,
    }
}

/// A `T` that may lie at any address, and is still accessed with one instruction.
#[repr(C, packed)]
#[derive(Clone, Copy)]
struct Unaligned<T>(T);

/// # Safety
/// A `ty` can be read at `address`, which need not be aligned.
#[inline]
pub unsafe fn load(address: usize, ty: BasicType) -> u64 {
    // SAFETY: the caller's promise.
    let bits = unsafe {
        match ty.size() {
            1 => (address as *const u8).read_volatile().into(),
            2 => { (address as *const Unaligned<u16>).read_volatile().0 }.into(),
            4 => { (address as *const Unaligned<u32>).read_volatile().0 }.into(),
            _ => (address as *const Unaligned<u64>).read_volatile().0,
        }
    };
    extend(ty, bits)
}

/// # Safety
/// A primitive `ty` that is not a folded field can be written at `address`, which need not be aligned.
#[inline]
pub unsafe fn store(address: usize, ty: BasicType, bits: u64) {
    // SAFETY: the caller's promise.
    unsafe {
        match ty.size() {
            1 => (address as *mut u8).write_volatile(bits as u8),
            2 => (address as *mut Unaligned<u16>).write_volatile(Unaligned(bits as u16)),
            4 => (address as *mut Unaligned<u32>).write_volatile(Unaligned(bits as u32)),
            _ => (address as *mut Unaligned<u64>).write_volatile(Unaligned(bits)),
        }
    }
}

/// The identity or a widening conversion (JLS 5.1.2), if there is one between the types.
pub fn widen(from: BasicType, to: BasicType, bits: u64) -> Option<u64> {
    use BasicType::{Byte, Char, Double, Float, Int, Long, Short};
    let bits = extend(from, bits);
    match (from, to) {
        _ if from == to => Some(bits),
        (Byte, Short) | (Byte | Short | Char, Int) | (Byte | Short | Char | Int, Long) => Some(bits),
        (Byte | Short | Char | Int | Long, Float) => Some((bits as i64 as f32).to_bits().into()),
        (Byte | Short | Char | Int | Long, Double) => Some((bits as i64 as f64).to_bits()),
        (Float, Double) => Some(f64::from(f32::from_bits(bits as u32)).to_bits()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use BasicType::*;

    use super::*;

    #[test]
    fn widening_keeps_signs_and_refuses_narrowing() {
        assert_eq!(widen(Byte, Long, 0xff), Some(u64::MAX));
        assert_eq!(widen(Char, Int, 0xffff), Some(0xffff));
        assert_eq!(widen(Short, Double, 0xfffe), Some((-2f64).to_bits()));
        assert_eq!(widen(Float, Double, 0.5f32.to_bits().into()), Some(0.5f64.to_bits()));
        for (from, to) in [(Byte, Char), (Char, Short), (Long, Int), (Double, Float), (Boolean, Int), (Int, Reference)]
        {
            assert_eq!(widen(from, to, 1), None, "{from:?} to {to:?}");
        }
    }
}
