//! The checksums of direct buffers. They are built in because a fault in `libzip` on a truncated file would be fatal.

use rjvm_runtime::execution::mapped_files::run_bulk_access;
use rjvm_runtime::{JResult, Thread};

use crate::builtin::natives;

natives! {
    "java/util/zip/Adler32" { "updateByteBuffer" => update_adler32 }
    "java/util/zip/CRC32" { "updateByteBuffer0" => update_crc32 }
}

fn update_adler32(t: &mut Thread, checksum: i32, address: i64, offset: i32, length: i32) -> JResult<i32> {
    compute_checksum(t, address + i64::from(offset), length, |bytes| {
        let mut hasher = simd_adler32::Adler32::from_checksum(checksum.cast_unsigned());
        hasher.write(bytes);
        hasher.finish()
    })
}

fn update_crc32(t: &mut Thread, checksum: i32, address: i64, offset: i32, length: i32) -> JResult<i32> {
    compute_checksum(t, address + i64::from(offset), length, |bytes| {
        let mut hasher = crc32fast::Hasher::new_with_initial(checksum.cast_unsigned());
        hasher.update(bytes);
        hasher.finalize()
    })
}

/// Applies `update`, which must own no resource, to the `length` bytes at `address`.
fn compute_checksum(t: &mut Thread, address: i64, length: i32, update: impl FnOnce(&[u8]) -> u32) -> JResult<i32> {
    // SAFETY: the JDK passes a non-empty range of a direct buffer, which it keeps open during the call.
    let checksum = unsafe { run_bulk_access(|| update(std::slice::from_raw_parts(address as _, length as usize))) };
    // The flag is already set if compiled code has faulted on the range, and falls back to this method.
    checksum
        .filter(|_| !t.has_faulted.load(std::sync::atomic::Ordering::Relaxed))
        .map(u32::cast_signed)
        .ok_or_else(|| t.throw_fault())
}
