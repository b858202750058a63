//! The whole groups of Base64. The JDK's code sees to line ends, padding and errors.

use base64_simd::{AsOut, Base64, STANDARD_NO_PAD, URL_SAFE_NO_PAD};

use super::strings::count_while;
use super::{Array, Attempt};

fn alphabet(is_url: i32) -> Base64 {
    if is_url == 0 { STANDARD_NO_PAD } else { URL_SAFE_NO_PAD }
}

pub(super) extern "C" fn encode(
    source: Array<u8>,
    from: i32,
    end: i32,
    target: Array<u8>,
    to: i32,
    is_url: i32,
) -> Attempt {
    Attempt::of(|| {
        let length = end.checked_sub(from).filter(|length| length % 3 == 0)?;
        let (bytes, text) = source.beside(from, length, target, to, (length / 3).checked_mul(4)?)?;
        let _ = alphabet(is_url).encode(bytes, text.as_out());
        Some(0)
    })
}

/// Decodes up to the first group that has anything but digits, and gives the number of bytes.
#[target_feature(enable = "avx2")]
pub(super) extern "C" fn decode(
    source: Array<u8>,
    from: i32,
    end: i32,
    target: Array<u8>,
    to: i32,
    is_url: i32,
) -> Attempt {
    Attempt::of(|| {
        let [plus, slash] = if is_url == 0 { *b"+/" } else { *b"-_" };
        let is_digit = |it: u8| {
            ((it | 0x20).wrapping_sub(b'a') < 26) | (it.wrapping_sub(b'0') < 10) | (it == plus) | (it == slash)
        };
        let groups = (count_while(source.range(from, end.checked_sub(from)?)?, is_digit) / 4) as i32;
        let (text, bytes) = source.beside(from, 4 * groups, target, to, 3 * groups)?;
        alphabet(is_url).decode(text, bytes.as_out()).ok().map(|_| 3 * groups)
    })
}
