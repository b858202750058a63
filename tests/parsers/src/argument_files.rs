//! Argument files: any text splits into words that survive quoting, and any value of a flag is taken or refused.

#[path = "../../../src/arguments/split.rs"]
mod split;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use rjvm_options::{FLAGS, Options};

pub(crate) fn samples() -> Vec<Vec<u8>> {
    let values = ["+", "64m", "12", "75.5", "a.B.f,a.c.*", "reflection:deny,jni:debug"];
    let takes = |name, value| Options::default().set_flag(name, value).is_ok();
    let flags = FLAGS.iter().flat_map(|flag| values.map(|value| (flag.name, value))).filter(|it| takes(it.0, it.1));
    let file = |(name, value)| format!("# a comment\r\n{name}={value} \"a \\\n  b\\t\" 'c\"d' é").into_bytes();
    flags.map(file).collect()
}

/// One line that stands for `word`.
fn quote(word: &OsString) -> Vec<u8> {
    let escape = |&byte: &u8| match byte {
        b'\n' => b"\\n".to_vec(),
        b'\r' => b"\\r".to_vec(),
        b'"' | b'\\' => vec![b'\\', byte],
        _ => vec![byte],
    };
    (*b"\"").into_iter().chain(word.as_bytes().iter().flat_map(escape)).chain(*b"\"\n").collect()
}

pub(crate) fn check(text: &[u8]) -> bool {
    let words = split::file(text);
    assert_eq!(split::file(&words.iter().flat_map(quote).collect::<Vec<_>>()), words);
    if !text.iter().any(|byte| b"\"'#".contains(byte)) {
        assert_eq!(split::variable(OsStr::from_bytes(text)).as_ref(), Some(&words));
    }
    let mut options = Options::default();
    let mut settings = words.iter().filter_map(|word| word.to_str()?.split_once('='));
    settings.all(|(name, value)| options.set_flag(name, value).is_ok()) && options.resolve().is_ok()
}
