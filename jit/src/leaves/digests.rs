//! Checksums and digests, by libraries that use the processor's instructions for them.

use rjvm_runtime::model::known::{KnownField, Reference};
use rjvm_runtime::model::object::Primitive;
use rjvm_runtime::{Obj, field};

use super::{Array, Attempt};

pub(super) trait Checksum {
    fn update(sum: u32, bytes: &[u8]) -> u32;

    /// The length of the range that the JDK's method is given.
    fn length(_from: i32, length: i32) -> i32 {
        length
    }
}

pub(super) enum Crc32 {}
pub(super) enum Crc32c {}
pub(super) enum Adler32 {}

impl Checksum for Crc32 {
    fn update(sum: u32, bytes: &[u8]) -> u32 {
        let mut hasher = crc32fast::Hasher::new_with_initial(sum);
        hasher.update(bytes);
        hasher.finalize()
    }
}

impl Checksum for Crc32c {
    /// The JDK keeps this sum inverted.
    fn update(sum: u32, bytes: &[u8]) -> u32 {
        !crc32c::crc32c_append(!sum, bytes)
    }

    fn length(from: i32, end: i32) -> i32 {
        end.saturating_sub(from)
    }
}

impl Checksum for Adler32 {
    fn update(sum: u32, bytes: &[u8]) -> u32 {
        let mut hasher = simd_adler32::Adler32::from_checksum(sum);
        hasher.write(bytes);
        hasher.finish()
    }
}

pub(super) extern "C" fn crc32_of_byte(sum: u32, byte: u32) -> u32 {
    Crc32::update(sum, &[byte as u8])
}

pub(super) extern "C" fn of_array<C: Checksum>(sum: u32, bytes: Array<u8>, from: i32, extent: i32) -> Attempt {
    Attempt::of(|| Some(C::update(sum, bytes.range(from, C::length(from, extent))?).cast_signed()))
}

pub(super) unsafe extern "C" fn of_buffer<C: Checksum>(
    sum: u32,
    address: *const u8,
    from: i32,
    extent: i32,
) -> Attempt {
    Attempt::of(|| {
        let length = usize::try_from(C::length(from, extent)).ok().filter(|&length| length > 0)?;
        // SAFETY: the JDK's method has taken the range from a direct buffer, which it keeps open.
        let bytes = unsafe { std::slice::from_raw_parts(address.offset(from as isize), length) };
        // SAFETY: the checksum's state has no destructor.
        unsafe { rjvm_runtime::execution::mapped_files::run_bulk_access(|| C::update(sum, bytes).cast_signed()) }
    })
}

/// Adds the one block at `from` to a digest of `sun.security.provider`.
pub(super) extern "C" fn block(digest: Obj, bytes: Array<u8>, from: i32) -> Attempt {
    blocks(digest, bytes, from, from)
}

/// Adds each block that starts by `last`, and gives the end of them.
pub(super) extern "C" fn blocks(digest: Obj, bytes: Array<u8>, from: i32, last: i32) -> Attempt {
    let input = Input { digest, bytes, from, last };
    Attempt::of(|| {
        digest.class().ancestry().find_map(|class| match class.name.strip_prefix(b"sun/security/provider/")? {
            b"SHA2" => input.compress(field::SHA256_STATE, sha2::block_api::compress256),
            b"SHA5" => input.compress(field::SHA512_STATE, sha2::block_api::compress512),
            b"SHA" => input.compress(field::SHA1_STATE, sha1::block_api::compress),
            b"MD5" => input.compress(field::MD5_STATE, md5::block_api::compress),
            _ => None,
        })
    })
}

struct Input<'t> {
    digest: Obj<'t>,
    bytes: Array<'t, u8>,
    from: i32,
    last: i32,
}

impl Input<'_> {
    fn compress<Word: Primitive, const WORDS: usize, const BLOCK: usize>(
        &self,
        state: KnownField<Reference>,
        compress: fn(&mut [Word; WORDS], &[[u8; BLOCK]]),
    ) -> Option<i32> {
        let count = usize::try_from(self.last.checked_sub(self.from)?).ok()? / BLOCK + 1;
        let length = i32::try_from(count * BLOCK).ok()?;
        // SAFETY: the other array is of another type.
        let state =
            unsafe { Array::<Word>::new(self.digest.get_ref(state.if_declared()?)?).range_mut(0, WORDS as i32)? };
        compress(state.try_into().ok()?, self.bytes.range(self.from, length)?.as_chunks().0);
        Some(self.from + length)
    }
}
