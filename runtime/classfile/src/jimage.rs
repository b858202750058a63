//! The JDK's module image, `lib/modules`: an index with a perfect hash over paths, and then the resources.
//!
//! The index is a header, a redirect table, a table of location offsets, the locations, and a pool of NUL-terminated
//! strings. A damaged index makes lookups fail, and never panic.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;

use memmap2::Mmap;

use crate::reader::Reader;

const MAGIC: u32 = 0xcafe_dada;
const VERSION: u32 = 0x0001_0000;
const HEADER_SIZE: usize = 28;
const COMPRESSED_MAGIC: u32 = 0xcafe_fafa;
const COMPRESSED_HEADER_SIZE: usize = 29;
const HASH_MULTIPLIER: u32 = 0x0100_0193;

/// A mapped module image.
pub struct Image {
    map: &'static [u8],
    /// The number of slots in the redirect table and in the table of location offsets.
    slots: usize,
    locations: Range<usize>,
    /// The string pool. The resources follow it.
    strings: Range<usize>,
    /// For each slot, the contents of its resource once they have been inflated. Made only for a compressed image.
    inflated: OnceLock<Vec<OnceLock<Option<Vec<u8>>>>>,
}

/// A file in the image. Its path is `/module/parent/base.extension`.
#[derive(Clone, Copy, Debug)]
pub struct Resource<'a> {
    pub module: &'a [u8],
    pub parent: &'a [u8],
    pub base: &'a [u8],
    pub extension: &'a [u8],
    pub bytes: &'a [u8],
}

impl Resource<'_> {
    /// The pieces of the path.
    fn path(&self) -> [&[u8]; 7] {
        let unless_empty = |part: &[u8], separator: &'static [u8]| if part.is_empty() { &[] } else { separator };
        let slash = unless_empty(self.module, b"/");
        let (parent_slash, dot) = (unless_empty(self.parent, b"/"), unless_empty(self.extension, b"."));
        [self.module, slash, self.parent, parent_slash, self.base, dot, self.extension]
    }
}

fn concatenated<'a>(pieces: &'a [&[u8]]) -> impl Iterator<Item = u8> + Clone + 'a {
    pieces.iter().flat_map(|piece| piece.iter().copied())
}

fn word(bytes: &[u8], index: usize) -> Option<u32> {
    bytes.as_chunks().0.get(index).copied().map(u32::from_ne_bytes)
}

impl Image {
    /// Maps the image at `path`, for as long as the process lives.
    pub fn open(path: &Path) -> io::Result<Image> {
        let file = File::open(path)?;
        // SAFETY: the map is only read, and an installed JDK's image is not changed while programs run on it.
        let map = unsafe { Mmap::map(&file)? };
        Self::new(Box::leak(Box::new(map)))
    }

    /// The image in `map`. Of `jlink`'s methods of compression, only `zip` is supported.
    pub fn new(map: &'static [u8]) -> io::Result<Image> {
        let image = Self::index(map).ok_or_else(|| io::Error::new(ErrorKind::InvalidData, "not a module image"))?;
        if image.find_class(b"java.base", b"java/lang/Object").is_none() {
            let message = "java.lang.Object is missing, or is compressed by a method other than zip";
            return Err(io::Error::new(ErrorKind::Unsupported, message));
        }
        Ok(image)
    }

    fn index(map: &'static [u8]) -> Option<Image> {
        let size = |index| word(map, index).map(|size| size as usize);
        let slots = size(4)?;
        let start = HEADER_SIZE + 8 * slots;
        let locations = start..start + size(5)?;
        let strings = locations.end..locations.end + size(6)?;
        let valid = word(map, 0)? == MAGIC && word(map, 1)? == VERSION && slots > 0 && strings.end <= map.len();
        valid.then_some(Image { map, slots, locations, strings, inflated: OnceLock::new() })
    }

    /// The file `name` of `module`, such as `java/lang/Object.class` of `java.base`.
    pub fn find(&self, module: &[u8], name: &[u8]) -> Option<&[u8]> {
        self.contents(&[module, b"/", name])
    }

    /// The class file of `class` in `module`, such as `java/lang/Object` in `java.base`.
    pub fn find_class(&self, module: &[u8], class: &[u8]) -> Option<&[u8]> {
        self.contents(&[module, b"/", class, b".class"])
    }

    /// The module that has classes in `package`, which may be written with slashes or with dots.
    pub fn module_of_package(&self, package: &[u8]) -> Option<&[u8]> {
        let dotted: Vec<u8> = package.iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect();
        // Each module with that folder has two words: whether the folder holds only folders, and the module's name.
        let (entries, _) = self.contents(&[b"packages/", &dotted])?.as_chunks::<8>();
        let entry = entries.iter().find(|entry| word(*entry, 0) == Some(0))?;
        self.string(word(entry, 1)?.into())
    }

    /// All files of all modules, in no particular order.
    pub fn resources(&self) -> impl Iterator<Item = Resource<'_>> {
        let is_file = |found: &Resource| !matches!(found.module, b"" | b"modules" | b"packages");
        (0..self.slots).filter_map(|slot| self.resource(slot)).filter(is_file)
    }

    fn contents(&self, path: &[&[u8]]) -> Option<&[u8]> {
        self.lookup(path).map(|found| found.bytes)
    }

    /// Finds the resource whose path, after the leading slash, is made of these pieces.
    fn lookup(&self, path: &[&[u8]]) -> Option<Resource<'_>> {
        let slot_for = |seed: u32| {
            let step = |hash: u32, byte: u8| hash.wrapping_mul(HASH_MULTIPLIER) ^ u32::from(byte);
            (concatenated(path).fold(step(seed, b'/'), step) & 0x7fff_ffff) as usize % self.slots
        };
        let slot = match word(&self.map[HEADER_SIZE..], slot_for(HASH_MULTIPLIER))? as i32 {
            0 => return None,
            seed @ 1.. => slot_for(seed as u32),
            complement => !complement as usize,
        };
        self.resource(slot).filter(|found| concatenated(&found.path()).eq(concatenated(path)))
    }

    fn resource(&self, slot: usize) -> Option<Resource<'_>> {
        let offset = word(&self.map[HEADER_SIZE..self.locations.start], self.slots + slot)?;
        let mut reader = Reader(self.map[self.locations.clone()].get(offset as usize..)?);
        // A location is a list of big-endian numbers, each after a byte that gives its kind and its length.
        let mut values = [0u64; 8];
        while let head @ 8.. = usize::from(reader.u8()?) {
            let digits = reader.bytes(head % 8 + 1)?;
            *values.get_mut(head / 8)? = digits.iter().fold(0, |value, &digit| value << 8 | u64::from(digit));
        }
        let [_, module, parent, base, extension, offset, compressed_size, size] = values;
        let stored_size = if compressed_size != 0 { compressed_size } else { size };
        let stored = self.map[self.strings.end..].get(offset as usize..)?.get(..stored_size as usize)?;
        Some(Resource {
            module: self.string(module)?,
            parent: self.string(parent)?,
            base: self.string(base)?,
            extension: self.string(extension)?,
            bytes: if compressed_size != 0 { self.inflate(slot, stored, size as usize)? } else { stored },
        })
    }

    fn inflate(&self, slot: usize, stored: &[u8], size: usize) -> Option<&[u8]> {
        let inflate = || {
            // The header holds a magic number, two eight-byte sizes, and then the name of the method.
            let (header, data) = stored.split_at_checked(COMPRESSED_HEADER_SIZE)?;
            let is_zip = word(header, 0)? == COMPRESSED_MAGIC && self.string(word(header, 5)?.into())? == b"zip";
            is_zip.then(|| miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(data, size).ok())?
        };
        self.inflated.get_or_init(|| vec![OnceLock::new(); self.slots])[slot].get_or_init(inflate).as_deref()
    }

    fn string(&self, offset: u64) -> Option<&[u8]> {
        self.map[self.strings.clone()].get(offset as usize..)?.split(|&byte| byte == 0).next()
    }
}
