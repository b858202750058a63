//! The HPROF file format, version 1.0.2: big-endian records, of which heap segments hold the roots and the objects.
//!
//! Invariant: nothing is kept in memory but a buffer and the names. A segment's length is filled in when it ends.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;

use rjvm_classfile::BasicType;
use rustc_hash::FxHashMap;

/// An object's id is its 32-bit reference, from which readers also conclude that references take four bytes.
const ID_SIZE: u32 = 4;
/// A segment that would grow beyond this ends, so only one with a single array is longer.
const SEGMENT_SIZE: u64 = 1 << 30;
/// The most bytes of elements that fit in a segment.
pub const MAX_BODY_SIZE: usize = u32::MAX as usize - 64;

#[derive(Clone, Copy)]
pub enum Record {
    Name = 0x01,
    LoadClass = 0x02,
    Frame = 0x04,
    Trace = 0x05,
    Segment = 0x1c,
    End = 0x2c,
}

/// The parts of a segment.
#[derive(Clone, Copy)]
pub enum Item {
    UnknownRoot = 0xff,
    GlobalRoot = 0x01,
    FrameRoot = 0x03,
    NativeStackRoot = 0x04,
    ClassRoot = 0x05,
    ThreadRoot = 0x08,
    Class = 0x20,
    Instance = 0x21,
    ObjectArray = 0x22,
    PrimitiveArray = 0x23,
}

pub fn get_type_code(ty: BasicType) -> u8 {
    match ty {
        BasicType::Reference => 2,
        BasicType::Boolean => 4,
        BasicType::Char => 5,
        BasicType::Float => 6,
        BasicType::Double => 7,
        BasicType::Byte => 8,
        BasicType::Short => 9,
        BasicType::Int => 10,
        BasicType::Long => 11,
        BasicType::Void => unreachable!("void has no values"),
    }
}

pub struct Writer {
    file: BufWriter<File>,
    written: u64,
    /// Where the content of the open segment starts.
    segment: Option<u64>,
    names: FxHashMap<Vec<u8>, u32>,
}

impl Writer {
    pub fn new(file: File) -> io::Result<Writer> {
        let file = BufWriter::with_capacity(1 << 20, file);
        let mut writer = Writer { file, written: 0, segment: None, names: FxHashMap::default() };
        writer.write_bytes(b"JAVA PROFILE 1.0.2\0")?;
        writer.write_words(&[ID_SIZE])?;
        writer.write_bytes(&rjvm_runtime::model::clock::current_time_millis().to_be_bytes())?;
        Ok(writer)
    }

    #[inline]
    pub fn write_bytes(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.written += bytes.len() as u64;
        self.file.write_all(bytes)
    }

    pub fn write_words(&mut self, words: &[u32]) -> io::Result<()> {
        words.iter().try_for_each(|word| self.write_bytes(&word.to_be_bytes()))
    }

    fn begin(&mut self, record: Record, length: usize) -> io::Result<()> {
        if let Some(start) = self.segment.take() {
            self.file.flush()?;
            self.file.get_ref().write_all_at(&((self.written - start) as u32).to_be_bytes(), start - 4)?;
        }
        self.write_bytes(&[record as u8])?;
        self.write_words(&[0, length as u32])
    }

    pub fn write_record(&mut self, record: Record, words: &[u32]) -> io::Result<()> {
        self.begin(record, size_of_val(words))?;
        self.write_words(words)
    }

    /// The id of a name. Readers want the first use of each to come before the first segment.
    pub fn intern_name(&mut self, name: &[u8]) -> io::Result<u32> {
        if let Some(&id) = self.names.get(name) {
            return Ok(id);
        }
        let id = self.names.len() as u32 + 1;
        self.names.insert(name.to_vec(), id);
        self.begin(Record::Name, ID_SIZE as usize + name.len())?;
        self.write_words(&[id])?;
        self.write_bytes(name).map(|()| id)
    }

    /// Starts an item with these words, after which the caller writes `more` bytes.
    pub fn write_item(&mut self, item: Item, words: &[u32], more: usize) -> io::Result<()> {
        let size = (1 + size_of_val(words) + more) as u64;
        if self.segment.is_none_or(|start| self.written + size - start > SEGMENT_SIZE) {
            self.begin(Record::Segment, 0)?;
            self.segment = Some(self.written);
        }
        self.write_bytes(&[item as u8])?;
        self.write_words(words)
    }

    /// Returns the size of the file.
    pub fn finish(mut self) -> io::Result<u64> {
        self.write_record(Record::End, &[])?;
        self.file.flush().map(|()| self.written)
    }
}
