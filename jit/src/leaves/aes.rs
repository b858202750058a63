//! AES, and its ECB, CBC and CTR modes.
//!
//! The rounds are AES-NI instructions on the key schedule that the JDK has expanded. The crates `aes`, `cbc` and `ctr`
//! accept no key schedule, and take 1.2 to 2.2 times as long for 512 bytes or more, even with a cached key.

use std::arch::x86_64::*;

use rjvm_runtime::{Known, Obj, field};

use super::{Array, Attempt};

const BLOCK: usize = 16;
type Block = [u8; BLOCK];
/// How many blocks go through the rounds side by side.
const LANES: usize = 8;

/// The round keys of an `AESCrypt`, in big-endian words.
struct Keys<'t> {
    first: &'t [i32; 4],
    middle: &'t [[i32; 4]],
    last: &'t [i32; 4],
}

#[inline]
#[target_feature(enable = "avx2")]
fn round_key(&[a, b, c, d]: &[i32; 4]) -> __m128i {
    _mm_shuffle_epi8(_mm_setr_epi32(a, b, c, d), _mm_set_epi64x(0x0c0d_0e0f_0809_0a0b, 0x0405_0607_0001_0203))
}

#[target_feature(enable = "avx2")]
fn vector(block: Block) -> __m128i {
    let bits = u128::from_le_bytes(block);
    _mm_set_epi64x((bits >> 64) as i64, bits as i64)
}

#[target_feature(enable = "avx2")]
fn bytes(vector: __m128i) -> Block {
    (u128::from(_mm_extract_epi64::<1>(vector) as u64) << 64 | u128::from(_mm_cvtsi128_si64(vector) as u64))
        .to_le_bytes()
}

impl<'t> Keys<'t> {
    /// `None` unless the cipher is an `AESCrypt`. For decryption, that keeps the last key before the others.
    #[inline]
    fn of<const DECRYPT: bool>(cipher: Obj<'t>) -> Option<Keys<'t>> {
        if !Known::AesCrypt.includes(cipher.class()) {
            return None;
        }
        match (DECRYPT, cipher.get_ref(field::AES_KEYS.if_declared()?)?.elements().as_chunks().0) {
            (false, [first, middle @ .., last]) | (true, [last, first, middle @ ..]) => {
                Some(Keys { first, middle, last })
            }
            _ => None,
        }
    }

    /// Encrypts or decrypts `blocks`, with their rounds interleaved.
    #[inline]
    #[target_feature(enable = "avx2,aes")]
    fn apply<const DECRYPT: bool, const N: usize>(&self, mut blocks: [__m128i; N]) -> [__m128i; N] {
        let first = round_key(self.first);
        for block in &mut blocks {
            *block = _mm_xor_si128(*block, first);
        }
        for key in self.middle {
            let key = round_key(key);
            for block in &mut blocks {
                *block = if DECRYPT { _mm_aesdec_si128(*block, key) } else { _mm_aesenc_si128(*block, key) };
            }
        }
        let last = round_key(self.last);
        for block in &mut blocks {
            *block = if DECRYPT { _mm_aesdeclast_si128(*block, last) } else { _mm_aesenclast_si128(*block, last) };
        }
        blocks
    }
}

/// Input and output of one length. They may overlap if no write reaches input that is still to be read.
struct Transfer {
    input: *const u8,
    output: *mut u8,
    left: usize,
}

impl Transfer {
    /// `None` if a range is out of bounds, or if the output starts inside the input: the result of the JDK's method then
    /// depends on its processing one block at a time.
    fn new(input: Array<u8>, from: i32, output: Array<u8>, to: i32, length: i32) -> Option<Transfer> {
        let (input, output) = (input.range_ptr(from, length)?, output.range_ptr(to, length)?);
        let overwrites_input = (1..input.len()).contains(&output.addr().wrapping_sub(input.addr()));
        (!overwrites_input).then(|| Transfer {
            input: input.cast_const().cast(),
            output: output.cast(),
            left: input.len(),
        })
    }

    /// Whether writing an output block overwrites part of its own input block.
    fn overlaps_within_block(&self) -> bool {
        self.input.addr().abs_diff(self.output.addr()) < BLOCK
    }

    /// Converts pieces of plain bytes, while there is a whole one.
    #[inline(always)]
    fn each<Piece>(&mut self, mut convert: impl FnMut(Piece) -> Piece) {
        let size = size_of::<Piece>();
        while self.left >= size {
            // SAFETY: both pointers are good for the bytes that are left, and any bytes are a piece.
            unsafe {
                self.output.cast::<Piece>().write_unaligned(convert(self.input.cast::<Piece>().read_unaligned()));
                (self.input, self.output, self.left) = (self.input.add(size), self.output.add(size), self.left - size);
            }
        }
    }
}

/// The one block that a `byte[]` of a mode's state holds.
fn state(array: Option<Obj>) -> Option<Block> {
    array?.elements().try_into().ok()
}

#[target_feature(enable = "avx2,aes")]
pub(super) extern "C" fn block<const DECRYPT: bool>(
    cipher: Obj,
    input: Array<u8>,
    from: i32,
    output: Array<u8>,
    to: i32,
) -> Attempt {
    Attempt::of(|| {
        let keys = Keys::of::<DECRYPT>(cipher)?;
        Transfer::new(input, from, output, to, BLOCK as i32)?.each(|block| keys.apply::<DECRYPT, 1>(block));
        Some(0)
    })
}

#[target_feature(enable = "avx2,aes")]
pub(super) extern "C" fn crypt_ecb<const DECRYPT: bool>(
    mode: Obj,
    input: Array<u8>,
    from: i32,
    length: i32,
    output: Array<u8>,
    to: i32,
) -> Attempt {
    Attempt::of(|| {
        let keys = Keys::of::<DECRYPT>(mode.get_ref(field::FEEDBACK_CIPHER.if_declared()?)?)?;
        let mut transfer = Transfer::new(input, from, output, to, length)?;
        transfer.each(|blocks| keys.apply::<DECRYPT, LANES>(blocks));
        transfer.each(|block| keys.apply::<DECRYPT, 1>(block));
        Some(length)
    })
}

#[target_feature(enable = "avx2,aes")]
pub(super) extern "C" fn crypt_cbc<const DECRYPT: bool>(
    mode: Obj,
    input: Array<u8>,
    from: i32,
    length: i32,
    output: Array<u8>,
    to: i32,
) -> Attempt {
    #[inline]
    #[target_feature(enable = "avx2,aes")]
    fn decrypt<const N: usize>(keys: &Keys, previous: &mut __m128i, blocks: [__m128i; N]) -> [__m128i; N] {
        let mut plain = keys.apply::<true, N>(blocks);
        for (plain, block) in plain.iter_mut().zip(blocks) {
            *plain = _mm_xor_si128(*plain, std::mem::replace(previous, block));
        }
        plain
    }
    Attempt::of(|| {
        let keys = Keys::of::<DECRYPT>(mode.get_ref(field::FEEDBACK_CIPHER.if_declared()?)?)?;
        let mut transfer = Transfer::new(input, from, output, to, length).filter(|it| it.left % BLOCK == 0)?;
        // The JDK's method reads each ciphertext block again after it has written the plaintext.
        if DECRYPT && transfer.overlaps_within_block() {
            return None;
        }
        let chained = mode.get_ref(field::CHAINING_PREVIOUS.if_declared()?);
        let mut previous = vector(state(chained)?);
        if DECRYPT {
            transfer.each(|blocks| decrypt::<LANES>(&keys, &mut previous, blocks));
            transfer.each(|block| decrypt::<1>(&keys, &mut previous, block));
        } else {
            transfer.each(|block| {
                [previous] = keys.apply::<false, 1>([_mm_xor_si128(block, previous)]);
                previous
            });
        }
        chained?.set_elements(0, &bytes(previous));
        Some(length)
    })
}

#[target_feature(enable = "avx2,aes")]
pub(super) extern "C" fn crypt_ctr(
    mode: Obj,
    input: Array<u8>,
    from: i32,
    length: i32,
    output: Array<u8>,
    to: i32,
) -> Attempt {
    #[inline]
    #[target_feature(enable = "avx2,aes")]
    fn encrypt<const N: usize>(keys: &Keys, count: &mut u128, blocks: [__m128i; N]) -> [__m128i; N] {
        let mut pads = blocks;
        for pad in &mut pads {
            *pad = _mm_shuffle_epi8(
                vector(count.to_le_bytes()),
                vector(0x0001_0203_0405_0607_0809_0a0b_0c0d_0e0fu128.to_le_bytes()),
            );
            *count = count.wrapping_add(1);
        }
        pads = keys.apply::<false, N>(pads);
        for (pad, block) in pads.iter_mut().zip(blocks) {
            *pad = _mm_xor_si128(*pad, block);
        }
        pads
    }
    Attempt::of(|| {
        let keys = Keys::of::<false>(mode.get_ref(field::FEEDBACK_CIPHER.if_declared()?)?)?;
        let mut transfer = Transfer::new(input, from, output, to, length)?;
        let (counts, pads) =
            (mode.get_ref(field::COUNTER_VALUE.if_declared()?), mode.get_ref(field::COUNTER_PAD.if_declared()?));
        let (mut count, mut pad) = (u128::from_be_bytes(state(counts)?), state(pads)?);
        let mut used = usize::try_from(mode.get(field::COUNTER_USED.if_declared()?)).ok()?.min(BLOCK);
        while transfer.left > 0 {
            if used == BLOCK {
                transfer.each(|blocks| encrypt::<LANES>(&keys, &mut count, blocks));
                transfer.each(|block| encrypt::<1>(&keys, &mut count, block));
                if transfer.left > 0 {
                    (pad, used) = (bytes(encrypt(&keys, &mut count, [_mm_setzero_si128()])[0]), 0);
                }
            }
            let later = transfer.left.saturating_sub(BLOCK - used);
            transfer.left -= later;
            transfer.each(|byte: u8| {
                used += 1;
                byte ^ pad[used - 1]
            });
            transfer.left = later;
        }
        counts?.set_elements(0, &count.to_be_bytes());
        pads?.set_elements(0, &pad);
        mode.set(field::COUNTER_USED, used as i32);
        Some(length)
    })
}
