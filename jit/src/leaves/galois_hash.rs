//! GHASH, which authenticates GCM.

use ghash::GHash;
use ghash::universal_hash::UniversalHash;

use super::{Array, Attempt};

const BLOCK: usize = 16;

/// Adds blocks to a hash. The JDK keeps it, and the key, as two big-endian `long`s.
pub(super) extern "C" fn blocks(data: Array<u8>, from: i32, count: i32, hash: Array<i64>, key: Array<i64>) -> Attempt {
    let number =
        |array: Array<i64>| Some(array.range(0, 2)?.iter().fold(0, |high, &low| high << 64 | low as u64 as u128));
    Attempt::of(|| {
        let (old, key) = (number(hash)?, number(key)?);
        let data = data.range(from, count.checked_mul(BLOCK as i32)?)?;
        let Some((first, rest)) = data.split_first_chunk() else { return Some(0) };
        let mut hasher = GHash::new(&key.to_be_bytes().into());
        // Each step starts by adding a block to the hash, so one that starts at zero can take the old value from there.
        hasher.update(&[(u128::from_be_bytes(*first) ^ old).to_be_bytes().into()]);
        hasher.update_padded(rest);
        let sum = u128::from_be_bytes(hasher.finalize().into());
        hash.0?.set_elements(0, &[(sum >> 64) as i64, sum as i64]);
        Some(0)
    })
}
