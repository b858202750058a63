//! Modified UTF-8 (JVMS 4.4.7): each UTF-16 unit is encoded by itself, and NUL takes two bytes.
//!
//! Java strings may hold unpaired surrogates, so the lossless conversions are those to and from UTF-16.

use std::borrow::Cow;

const REPLACEMENT: u16 = 0xfffd;

/// The UTF-16 units of modified UTF-8 text. A damaged sequence yields U+FFFD.
#[derive(Clone)]
pub struct Units<'a>(&'a [u8]);

impl Iterator for Units<'_> {
    type Item = u16;

    #[inline]
    fn next(&mut self) -> Option<u16> {
        if self.0.is_empty() {
            return None;
        }
        let (unit, length) = first_unit(self.0).unwrap_or((REPLACEMENT, 1));
        self.0 = &self.0[length..];
        Some(unit)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.0.len().div_ceil(3), Some(self.0.len()))
    }
}

#[inline]
fn first_unit(bytes: &[u8]) -> Option<(u16, usize)> {
    let low = |byte: u8| u16::from(byte & 0x3f);
    match *bytes {
        [a @ 0..=0x7f, ..] => Some((a.into(), 1)),
        [a @ 0xc0..=0xdf, b @ 0x80..=0xbf, ..] => Some((low(a) << 6 | low(b), 2)),
        [a @ 0xe0..=0xef, b @ 0x80..=0xbf, c @ 0x80..=0xbf, ..] => {
            Some((u16::from(a & 0x0f) << 12 | low(b) << 6 | low(c), 3))
        }
        _ => None,
    }
}

/// Iterates over the UTF-16 units of `bytes`.
pub fn units(bytes: &[u8]) -> Units<'_> {
    Units(bytes)
}

/// Decodes `bytes` to UTF-16.
pub fn to_utf16(bytes: &[u8]) -> Vec<u16> {
    let mut text = Vec::with_capacity(bytes.len());
    text.extend(units(bytes));
    text
}

/// Decodes `bytes` for display. Unpaired surrogates become U+FFFD.
pub fn to_str(bytes: &[u8]) -> Cow<'_, str> {
    match str::from_utf8(bytes) {
        Ok(text) => Cow::Borrowed(text),
        Err(_) => char::decode_utf16(units(bytes)).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)).collect(),
    }
}

/// The number of bytes that `unit` takes.
#[inline]
pub fn encoded_length(unit: u16) -> usize {
    match unit {
        1..=0x7f => 1,
        0 | 0x80..=0x7ff => 2,
        _ => 3,
    }
}

/// Encodes UTF-16 units.
pub fn from_utf16(units: impl IntoIterator<Item = u16>) -> Vec<u8> {
    let units = units.into_iter();
    let mut bytes = Vec::with_capacity(units.size_hint().0);
    let tail = |bits: u16| 0x80 | (bits & 0x3f) as u8;
    for unit in units {
        match encoded_length(unit) {
            1 => bytes.push(unit as u8),
            2 => bytes.extend([0xc0 | (unit >> 6) as u8, tail(unit)]),
            _ => bytes.extend([0xe0 | (unit >> 12) as u8, tail(unit >> 6), tail(unit)]),
        }
    }
    bytes
}

/// Encodes `text`, with no copy unless it holds a NUL or a supplementary character.
pub fn from_str(text: &str) -> Cow<'_, [u8]> {
    if text.bytes().all(|byte| (1..0xf0).contains(&byte)) {
        Cow::Borrowed(text.as_bytes())
    } else {
        Cow::Owned(from_utf16(text.encode_utf16()))
    }
}

/// Whether `bytes` is well formed. Class files before version 48 may use encodings that are longer than needed.
pub fn is_valid(mut bytes: &[u8], allow_overlong: bool) -> bool {
    // No early exit, so that the common all-ASCII case is vectorized.
    if bytes.iter().fold(true, |ascii, &byte| ascii & (byte as i8 > 0)) {
        return true;
    }
    while !bytes.is_empty() {
        match first_unit(bytes) {
            Some((unit, length)) if length == encoded_length(unit) || (allow_overlong && length > 1) => {
                bytes = &bytes[length..];
            }
            _ => return false,
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_unit_survives_a_round_trip() {
        let bytes = from_utf16(0..=u16::MAX);
        assert!(is_valid(&bytes, false));
        assert!(units(&bytes).eq(0..=u16::MAX));
    }

    #[test]
    fn nul_and_supplementary_characters_differ_from_utf8() {
        let bytes = from_str("\0\u{1f600}");
        assert_eq!(*bytes, *b"\xc0\x80\xed\xa0\xbd\xed\xb8\x80");
        assert_eq!(to_str(&bytes), "\0\u{1f600}");
    }

    #[test]
    fn damaged_text_is_invalid() {
        for bytes in [&b"\0"[..], b"\x80", b"\xc3", b"\xe2\x82", b"\xf0\x9f\x98\x80", b"\xc1\x81"] {
            assert!(!is_valid(bytes, false), "{bytes:?}");
        }
        assert!(is_valid(b"\xc1\x81", true));
    }
}
