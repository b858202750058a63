//! A cursor over big-endian bytes. Every read gives `None` past the end.

#[derive(Clone)]
pub(crate) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    #[inline]
    pub fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (first, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*first)
    }

    #[inline]
    pub fn u8(&mut self) -> Option<u8> {
        self.array().map(u8::from_be_bytes)
    }

    #[inline]
    pub fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_be_bytes)
    }

    #[inline]
    pub fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_be_bytes)
    }

    #[inline]
    pub fn u64(&mut self) -> Option<u64> {
        self.array().map(u64::from_be_bytes)
    }

    /// Reads a two-byte count and that many rows of `row_size` bytes, and gives the rows.
    #[inline]
    pub fn table(&mut self, row_size: usize) -> Option<&'a [u8]> {
        let count = self.u16()?;
        self.bytes(usize::from(count) * row_size)
    }

    /// Reads an `attribute_info`, and gives the index of its name and its body.
    #[inline]
    pub fn attribute(&mut self) -> Option<(u16, &'a [u8])> {
        let (name, length) = (self.u16()?, self.u32()?);
        Some((name, self.bytes(length as usize)?))
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Splits `bytes` into rows of `N` two-byte numbers.
#[inline]
pub(crate) fn rows<const N: usize>(bytes: &[u8]) -> impl ExactSizeIterator<Item = [u16; N]> + Clone {
    bytes.as_chunks::<2>().0.as_chunks::<N>().0.iter().map(|row| row.map(u16::from_be_bytes))
}
