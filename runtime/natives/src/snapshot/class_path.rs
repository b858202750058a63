//! The class path of an application snapshot, which is checked by its content and may have been moved.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rjvm_options::Options;
use rjvm_runtime::classes::strings;
use rjvm_runtime::model::meta::{self, Meta, Root};
use rjvm_runtime::model::value::NULL;
use rjvm_runtime::{ClassId, Handle, JResult, Known, KnownMethod, Thread, field, gc};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::assembly::optional;
use crate::manifest;

/// The end record of a zip file, and the comment behind it, take at most this much.
const ZIP_TAIL: u64 = 22 + 0xffff;

/// A jar or a directory: an entry of the class path, or one that the `Class-Path` of a manifest adds.
#[derive(Serialize, Deserialize)]
pub(super) struct Source {
    /// Where it was, with all links resolved.
    was: OsString,
    /// For one that a manifest adds: the index of that manifest's jar, and the path that it lists.
    origin: Option<(usize, OsString)>,
    /// `None` if it did not exist.
    checksum: Option<u32>,
    /// The roots that hold the code sources which name it.
    code_sources: Vec<u32>,
}

fn entries(options: &Options) -> Vec<PathBuf> {
    let path = options.property("java.class.path").unwrap_or_default();
    if path.is_empty() && options.property("jdk.module.main").is_some() {
        return Vec::new();
    }
    let entry = |entry: PathBuf| if entry.is_empty() { ".".into() } else { entry };
    std::env::split_paths(path).map(entry).map(canonicalize).collect()
}

/// Returns a suffix of the jar at `path` that contains its central directory, with the name and checksum of each entry.
fn read_central_directory(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    let tail = |length: u64| {
        let mut bytes = vec![0; length.min(size) as usize];
        file.read_exact_at(&mut bytes, size - length.min(size)).map(|()| bytes)
    };
    let end = tail(ZIP_TAIL)?;
    let record = end.windows(22).rposition(|record| record.starts_with(b"PK\x05\x06"));
    let directory = record.map(|at| (u32::from_le_bytes(end[at + 12..].as_chunks().0[0]), (end.len() - at) as u64));
    // The records of a zip64 file lie between the two, and the tail has room to spare for them.
    let length = directory.map_or(size, |(directory, record)| u64::from(directory) + record + 128);
    if length <= ZIP_TAIL { Ok(end) } else { tail(length) }
}

/// The classes that have an entry under `META-INF/versions` in a jar's central `directory`.
fn list_versioned_classes(directory: &[u8]) -> impl Iterator<Item = &[u8]> {
    const PREFIX: &[u8] = b"META-INF/versions/";
    const HEADER_SIZE: usize = 46;
    const NAME_LENGTH_OFFSET: usize = 28;
    memchr::memmem::find_iter(directory, PREFIX).filter_map(|start| {
        let header = Some(&directory[start.checked_sub(HEADER_SIZE)?..]).filter(|it| it.starts_with(b"PK\x01\x02"))?;
        let length = u16::from_le_bytes(header[NAME_LENGTH_OFFSET..].as_chunks().0[0]);
        let path = directory.get(start + PREFIX.len()..start + usize::from(length))?.strip_suffix(b".class")?;
        path.splitn(2, |&byte| byte == b'/').nth(1)
    })
}

/// The names of the classes whose definitions depend on `jdk.util.jar.version`, which `main` may set.
pub(super) fn find_versioned_classes(sources: &[Source]) -> FxHashSet<Vec<u8>> {
    let directories = sources.iter().filter_map(|source| read_central_directory(source.was.as_ref()).ok());
    directories.flat_map(|it| list_versioned_classes(&it).map(<[u8]>::to_vec).collect::<Vec<_>>()).collect()
}

fn add_folder(root: &Path, hasher: &mut crc32fast::Hasher) -> io::Result<()> {
    for entry in walkdir::WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().flatten() {
        if entry.path().extension().is_some_and(|ending| ending == "class") && entry.file_type().is_file() {
            hasher.update(entry.path().strip_prefix(root).unwrap_or(entry.path()).as_os_str().as_encoded_bytes());
            hasher.update(&fs::read(entry.path())?);
        }
    }
    Ok(())
}

fn checksum(path: &Path) -> Option<u32> {
    let mut hasher = crc32fast::Hasher::new();
    if path.is_dir() {
        add_folder(path, &mut hasher).ok()?;
    } else {
        hasher.update(&read_central_directory(path).ok()?);
    }
    Some(hasher.finalize())
}

/// The places and the contents of the modules on the module path. Their descriptors name those places, so they cannot move.
pub(super) fn describe_modules(options: &Options) -> String {
    let entries = options.property("jdk.module.path").into_iter().flat_map(std::env::split_paths);
    let describe = |entry: PathBuf| {
        let inside = fs::read_dir(&entry).into_iter().flatten().flatten().map(|file| file.path());
        let mut jars: Vec<_> = inside.filter(|file| file.extension().is_some_and(|ending| ending == "jar")).collect();
        jars.sort();
        let checksums: Vec<_> = jars.iter().map(|jar| (jar.file_name(), checksum(jar))).collect();
        format!("{:?} {:?} {checksums:?}", fs::canonicalize(&entry).ok(), checksum(&entry))
    };
    entries.map(describe).collect()
}

/// The path that the manifest of the jar at `jar` means by `listed`.
fn resolve_listed_path(jar: &Path, listed: &Path) -> PathBuf {
    jar.parent().unwrap_or(jar).join(listed)
}

fn canonicalize(path: PathBuf) -> PathBuf {
    path.canonicalize().unwrap_or(path)
}

/// Where each source is in this process.
fn locate(sources: &[Source], entries: &[PathBuf]) -> Vec<PathBuf> {
    let mut paths = entries.to_vec();
    for (jar_index, listed) in sources.iter().filter_map(|source| source.origin.as_ref()) {
        paths.push(paths.get(*jar_index).map(|jar| resolve_listed_path(jar, listed.as_ref())).unwrap_or_default());
    }
    paths.into_iter().map(canonicalize).collect()
}

/// Fails with what is different.
pub(super) fn check(sources: &[Source], options: &Options) -> Result<(), String> {
    let (entries, stored) = (entries(options), sources.iter().filter(|source| source.origin.is_none()).count());
    if entries.len() != stored {
        return Err(format!("the class path has {} entries, and had {stored} when it was made", entries.len()));
    }
    match sources.iter().zip(locate(sources, &entries)).find(|(source, path)| checksum(path) != source.checksum) {
        Some((_, path)) => Err(format!("{} is not the same as when it was made", path.display())),
        None => Ok(()),
    }
}

fn decode_url_path(t: &mut Thread, encoded: &str) -> JResult<PathBuf> {
    let encoded = t.new_string(encoded)?;
    let path: Handle = t.invoke(KnownMethod::ParseUtilDecode, &[&encoded])?;
    Ok(crate::platform_strings::encode(t, &path)?.into())
}

/// The paths in the `Class-Path` of the jar at `jar`. They need not exist.
fn read_manifest_class_path(t: &mut Thread, jar: &Path) -> Vec<PathBuf> {
    let attribute = jar.is_file().then(|| {
        optional(t, |t| {
            let jar = crate::platform_strings::decode(t, jar.as_os_str())?;
            manifest::main_attribute(t, &jar, "Class-Path")
        })
    });
    let attribute = attribute.flatten().flatten().unwrap_or_default();
    let paths = attribute.split_ascii_whitespace().map(|url| match url.split_at_checked("file:".len()) {
        Some((scheme, path)) if scheme.eq_ignore_ascii_case("file:") => path,
        _ => url,
    });
    paths.filter_map(|path| optional(t, |t| decode_url_path(t, path))).collect()
}

/// The class path of this process, followed by all that its manifests add.
pub(super) fn find_sources(t: &mut Thread) -> Vec<Source> {
    let create_source =
        |was: PathBuf, origin| Source { checksum: checksum(&was), was: was.into(), origin, code_sources: vec![] };
    let mut paths = entries(rjvm_options::get());
    let mut sources: Vec<_> = paths.iter().map(|path| create_source(path.clone(), None)).collect();
    let mut visited = FxHashSet::default();
    for index in 0.. {
        let Some(jar) = paths.get(index).cloned() else { break };
        if !visited.insert(sources[index].was.clone()) {
            continue;
        }
        for listed in read_manifest_class_path(t, &jar) {
            let path = resolve_listed_path(&jar, &listed);
            let canonical = canonicalize(path.clone());
            if sources.iter().all(|source| source.was != canonical) {
                sources.push(create_source(canonical, Some((index, listed.into()))));
                paths.push(path);
            }
        }
    }
    sources
}

/// Returns `sources` with the code sources of `classes`.
pub(super) fn describe(t: &mut Thread, mut sources: Vec<Source>, classes: &[ClassId]) -> JResult<Vec<Source>> {
    let domains = classes.iter().filter_map(|class| class.mirror(t).get_ref(field::CLASS_PROTECTION_DOMAIN));
    let code_sources: FxHashSet<_> = domains.filter_map(|it| it.get_ref(field::PROTECTION_DOMAIN_SOURCE)).collect();
    for code_source in code_sources.into_iter().map(|object| t.handle(object)).collect::<Vec<_>>() {
        let location = code_source.get(t).get_ref(field::CODE_SOURCE_LOCATION).map(strings::to_rust);
        let Some(encoded) = location.as_deref().and_then(|location| location.strip_prefix("file://")) else { continue };
        let path = canonicalize(decode_url_path(t, encoded)?);
        // Any other is on the module path, which cannot move.
        if let Some(source) = sources.iter_mut().find(|source| source.was == path) {
            source.code_sources.push(gc::roots::keep(meta::permanent_arena(), code_source.get(t)).bits());
        }
    }
    Ok(sources)
}

/// Without a snapshot, the search for the main class opens a leading jar, so `JarFile` reads its properties before `main`.
pub(super) fn initialize_jar_reading(t: &mut Thread, sources: &[Source]) -> JResult<()> {
    if !sources.is_empty() && entries(rjvm_options::get()).first().is_some_and(|entry| entry.is_file()) {
        Known::JarFile.initialize(t)?;
    }
    Ok(())
}

/// Makes the stored code sources name their jars where those are now. Sealed packages share their URLs.
pub(super) fn relocate(t: &mut Thread, sources: &[Source]) -> JResult<()> {
    if sources.is_empty() {
        return Ok(());
    }
    let paths = locate(sources, &entries(rjvm_options::get()));
    for (source, path) in sources.iter().zip(paths).filter(|(source, path)| source.was != *path) {
        let path = crate::platform_strings::decode(t, &path)?;
        let moved: Handle = t.invoke(KnownMethod::UrlClassPathToFileUrl, &[&path])?;
        let text: Handle = t.invoke(KnownMethod::UrlToString, &[&moved])?;
        for &root in &source.code_sources {
            // SAFETY: `describe` stored the link to a root that the snapshot holds.
            let root = unsafe { Meta::<Root>::from_bits(root) }.expect("a link is not zero");
            let code_source = t.keep(Root::get(&root, t)).expect("the root is filled");
            let url: Handle = t.invoke(KnownMethod::CodeSourceGetLocation, &[&code_source])?;
            t.invoke::<()>(KnownMethod::UrlInit, &[&url, &text])?;
            t.invoke::<()>(KnownMethod::CodeSourceInit, &[&code_source, &url, &NULL])?;
        }
    }
    Ok(())
}
