//! Snapshot headers: each is refused with a reason or accepted, even if its checksum is right.

use std::fs;
use std::os::unix::fs::FileExt;

use rjvm_natives::snapshot::{Snapshot, with_prefix};
use rjvm_options::Options;
use rjvm_test_support::Vm;
use serde_json::Value;

const PAGE_SIZE: usize = 4096;

/// The header of the base snapshot, with empty regions.
pub(crate) fn samples(vm: &Vm) -> Vec<Vec<u8>> {
    let cache = tempfile::tempdir().unwrap();
    vm.command().env("XDG_CACHE_HOME", cache.path()).args(["--version"]).finish().success();
    let files = fs::read_dir(cache.path().join("rjvm/snapshots")).unwrap().flatten().map(|file| file.path());
    let header = |path| {
        let file = fs::read(path).unwrap();
        let mut values = serde_json::Deserializer::from_slice(&file[with_prefix(b"").len()..]).into_iter::<Value>();
        let mut header = values.next().unwrap().unwrap();
        header["regions"].as_array_mut().unwrap().iter_mut().for_each(|region| region[0] = 0.into());
        header.to_string().into_bytes()
    };
    files.filter(|path| path.extension().is_some_and(|ending| ending == "aot")).map(header).collect()
}

pub(crate) fn check(vm: &Vm) -> impl FnMut(&[u8]) -> bool + use<> {
    let mut options = Options::default();
    options.resolve().unwrap();
    options.jdk_home = vm.jdk.clone();
    let file = tempfile::tempfile().unwrap();
    let accepts = move |start: &[u8]| {
        file.set_len(0).unwrap();
        file.set_len(start.len().next_multiple_of(PAGE_SIZE) as u64).unwrap();
        file.write_all_at(start, 0).unwrap();
        let opened = Snapshot::open(file.try_clone().unwrap(), &options, false);
        opened.inspect_err(|reason| assert!(!reason.is_empty())).is_ok()
    };
    move |text| {
        let whole = with_prefix(text);
        // The text also stands in for the header's length and checksum.
        let kept = whole.len() - text.len() - 2 * size_of::<u32>();
        accepts(&[&whole[..kept], text].concat()) | accepts(&whole)
    }
}
