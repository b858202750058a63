//! The folders and jars that the boot loader searches beside the module image: `--patch-module` and `-Xbootclasspath/a`.
//!
//! As in HotSpot, an entry that is missing or is no jar is skipped.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use os_str_bytes::OsStrBytesExt;
use zip::ZipArchive;

use crate::model::locks::{Mutex, Rank};
use crate::model::meta::Symbol;

struct Entry {
    /// The module that it patches, or none if it is appended to the boot class path.
    module: Option<Symbol>,
    path: PathBuf,
    jar: Option<ZipArchive<File>>,
}

impl Entry {
    fn open(module: Option<Symbol>, path: &Path) -> Entry {
        let jar = path.is_file().then(|| ZipArchive::new(File::open(path).ok()?).ok()).flatten();
        Entry { module, path: path.to_owned(), jar }
    }

    fn read(&mut self, file: &str) -> Option<Vec<u8>> {
        let Some(jar) = &mut self.jar else { return fs::read(self.path.join(file)).ok() };
        let mut bytes = Vec::new();
        jar.by_name(file).ok()?.read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }
}

static ENTRIES: LazyLock<Mutex<Vec<Entry>>> = LazyLock::new(|| {
    let options = rjvm_options::get();
    let patches = (0..).map_while(|index| options.property(&format!("jdk.module.patch.{index}")));
    let patches = patches.filter_map(|patch| patch.split_once('=')).flat_map(|(module, paths)| {
        let module = Symbol::intern(&*module.to_string_lossy());
        std::env::split_paths(paths).map(move |path| Entry::open(Some(module), &path))
    });
    Mutex::new(
        Rank::ClassTables,
        patches.chain(options.boot_class_path_append.iter().map(|path| Entry::open(None, path))).collect(),
    )
});

/// Adds a folder or a jar to the end of the boot class path.
pub fn append_to_boot_class_path(path: &Path) {
    ENTRIES.lock().push(Entry::open(None, path));
}

/// The class file of `class` in a named module's patches, or on the boot class path, and the entry that has it.
pub(super) fn find(module: Option<Symbol>, class: &[u8]) -> Option<(Vec<u8>, String)> {
    let mut entries = ENTRIES.lock();
    let mut entries = entries.iter_mut().filter(|entry| entry.module == module);
    entries.find_map(|entry| {
        Some((
            entry.read(&format!("{}.class", rjvm_classfile::mutf8::to_str(class)))?,
            entry.path.display().to_string(),
        ))
    })
}
