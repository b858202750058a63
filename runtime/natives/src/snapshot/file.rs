//! The snapshot file: a signature, the length and checksum of a JSON header, the header, and page-aligned regions.
//!
//! Invariant: a file gets its name only when it is complete and on the disk.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::Path;

use rjvm_options::Options;
use rjvm_runtime::model::layout::PAGE_SIZE;
use rjvm_runtime::snapshot::{self, REGIONS};
use serde::{Deserialize, Serialize};

use super::build_id;
use super::class_path::{self, Source};
use super::conditions::Conditions;
use super::integrity::{self, ModuleImage};
use super::jdk_state::ConstantReference;
use super::libraries::Libraries;

const SIGNATURE: &[u8; 8] = b"rjvm-aot";
/// The signature, the build's id, and the header's length and checksum.
const PREFIX: usize = SIGNATURE.len() + build_id::SIZE + 8;
const CHECKSUM_MISMATCH: &str = "it is damaged: its checksum is wrong";

#[derive(Serialize, Deserialize)]
pub(crate) struct Header {
    pub(super) conditions: Conditions,
    pub libraries: Libraries,
    /// The class path of an application snapshot.
    pub(super) sources: Vec<Source>,
    /// Only for an application snapshot. The name of a base snapshot depends on the image's identity.
    pub(super) image: Option<ModuleImage>,
    /// The JDK's classes that each start initializes, as links, because stored objects or classes need them.
    pub(super) required_classes: Vec<u32>,
    pub(super) constant_references: Vec<ConstantReference>,
    /// The methods that run at each start, as links.
    pub setups: Vec<u32>,
    /// The length and the checksum of each region.
    pub regions: [(u64, u32); REGIONS],
}

impl Header {
    pub(super) fn new(conditions: Conditions) -> Header {
        let (libraries, sources, image, required_classes, constant_references, setups, regions) = Default::default();
        Header { conditions, libraries, sources, image, required_classes, constant_references, setups, regions }
    }
}

/// A snapshot whose header fits this process.
pub struct Snapshot {
    file: File,
    pub(crate) header: Header,
    parts: [Range<u64>; REGIONS],
}

/// Where regions of these lengths lie in a file whose header has `header_size` bytes.
fn parts(header_size: usize, regions: &[(u64, u32); REGIONS]) -> [Range<u64>; REGIONS] {
    let mut end = (PREFIX + header_size) as u64;
    regions.map(|(size, _)| {
        let start = end.next_multiple_of(PAGE_SIZE as u64);
        end = start.saturating_add(size).min(i64::MAX as u64);
        start..end
    })
}

impl Snapshot {
    /// Checks that the file is whole and that it fits. The error is the reason for refusing it.
    pub fn open(file: File, options: &Options, is_application: bool) -> Result<Snapshot, String> {
        Snapshot::read(file)?.fitting(options, is_application)
    }

    /// Checks the header and the file's length.
    pub(super) fn read(file: File) -> Result<Snapshot, String> {
        let damaged = |_| "it is truncated or damaged".to_string();
        let size = file.metadata().map_err(|error| error.to_string())?.len();
        let mut prefix = [0; PREFIX];
        file.read_exact_at(&mut prefix, 0).map_err(damaged)?;
        let (build, numbers) =
            prefix.strip_prefix(SIGNATURE).ok_or("it is not a snapshot of rjvm")?.split_at(build_id::SIZE);
        if build != build_id::get() {
            return Err("another build of rjvm made it".into());
        }
        let [length, checksum] = [0, 1].map(|index| u32::from_le_bytes(numbers.as_chunks().0[index]));
        let mut text = vec![0; u64::from(length).min(size) as usize];
        file.read_exact_at(&mut text, PREFIX as u64).map_err(damaged)?;
        let header =
            (crc32fast::hash(&text) == checksum).then(|| serde_json::from_slice::<Header>(&text).ok()).flatten();
        let header = header.ok_or("its header is damaged")?;
        let parts = parts(text.len(), &header.regions);
        if parts[REGIONS - 1].end != size {
            return Err("it is truncated or damaged".into());
        }
        Ok(Snapshot { file, header, parts })
    }

    /// Checks that a process with these options can start from it.
    pub(super) fn fitting(self, options: &Options, is_application: bool) -> Result<Snapshot, String> {
        self.header.conditions.check(options, is_application)?;
        if self.header.regions[1].0 > options.max_heap_size as u64 / 2 {
            return Err("its objects take more than half of the maximum heap size".into());
        }
        Ok(self)
    }

    /// Like [`Snapshot::open`], and checks every byte, the module image and the class path too.
    pub(super) fn open_application(path: &Path, options: &Options, cache: Option<&Path>) -> Result<Snapshot, String> {
        let snapshot = Snapshot::open(File::open(path).map_err(|error| error.to_string())?, options, true)?;
        class_path::check(&snapshot.header.sources, options)?;
        snapshot.header.image.iter().try_for_each(|image| image.check(&options.jdk_home, cache))?;
        snapshot.check_regions_once(cache).map(|()| snapshot)
    }

    fn has_valid_regions(&self) -> bool {
        // SAFETY: a snapshot is replaced by renaming, never written in place.
        let Ok(bytes) = (unsafe { memmap2::Mmap::map(&self.file) }) else { return false };
        let checksum = |part: &Range<u64>| crc32fast::hash(&bytes[part.start as usize..part.end as usize]);
        self.parts.iter().map(checksum).eq(self.header.regions.iter().map(|&(_, checksum)| checksum))
    }

    /// Checks every byte, unless `cache` records that an earlier start did so and the file has not changed since.
    pub(super) fn check_regions_once(&self, cache: Option<&Path>) -> Result<(), String> {
        let file = self.file.metadata().map_err(|error| error.to_string())?;
        let is_valid = integrity::check_once(cache, &file, self.header.regions, || self.has_valid_regions());
        if is_valid { Ok(()) } else { Err(CHECKSUM_MISMATCH.into()) }
    }

    pub(super) fn map(&self) -> io::Result<()> {
        // SAFETY: the header says that this build wrote the regions on this JDK, and a snapshot is trusted like code.
        unsafe { snapshot::thaw(&self.file, self.parts.clone()) }
    }
}

/// Replaces `path` with a file that `fill` writes.
pub(super) fn replace(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut draft = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o644)).tempfile_in(folder)?;
    fill(draft.as_file_mut())?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}

/// How a file of this build starts if its header is `text`.
pub fn with_prefix(text: &[u8]) -> Vec<u8> {
    let numbers = [text.len() as u32, crc32fast::hash(text)].map(u32::to_le_bytes);
    [SIGNATURE, &build_id::get()[..], numbers.as_flattened(), text].concat()
}

/// Writes a snapshot, and gives its size. It fills in the header's regions.
pub(super) fn write(path: &Path, mut header: Header, regions: [&[u8]; REGIONS]) -> io::Result<u64> {
    header.regions = regions.map(|region| (region.len() as u64, crc32fast::hash(region)));
    let text = serde_json::to_vec(&header)?;
    let parts = parts(text.len(), &header.regions);
    replace(path, |file| {
        file.write_all(&with_prefix(&text))?;
        regions.iter().zip(&parts).try_for_each(|(region, part)| file.write_all_at(region, part.start))
    })?;
    Ok(parts[REGIONS - 1].end)
}
