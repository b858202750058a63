//! Splits the text of an argument file or of an option variable into words.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// Splits by the rules of the `java` manual: `#` starts a comment, a quotation ends with its line at the latest, and
/// a backslash is special only inside one.
pub(super) fn file(text: &[u8]) -> Vec<OsString> {
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut quote = None;
    let mut bytes = text.iter().copied().peekable();
    let ends_line = |byte: u8| matches!(byte, b'\n' | b'\r');
    while let Some(byte) = bytes.next() {
        match byte {
            _ if ends_line(byte) || (quote.is_none() && byte.is_ascii_whitespace()) => {
                quote = None;
                words.extend(word.take());
            }
            b'#' if quote.is_none() => while bytes.next_if(|&byte| !ends_line(byte)).is_some() {},
            b'"' | b'\'' if quote.is_none_or(|open| open == byte) => {
                quote = quote.xor(Some(byte));
                word.get_or_insert_default();
            }
            b'\\' if quote.is_some() => match bytes.next() {
                Some(next) if ends_line(next) => while bytes.next_if(u8::is_ascii_whitespace).is_some() {},
                next => word.get_or_insert_default().extend(next.map(unescape)),
            },
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.into_iter().chain(word).map(OsString::from_vec).collect()
}

fn unescape(byte: u8) -> u8 {
    match byte {
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'f' => b'\x0c',
        _ => byte,
    }
}

/// Splits an option variable, which has quotations but neither escapes nor comments. `None` if a quotation is left open.
pub(super) fn variable(text: &OsStr) -> Option<Vec<OsString>> {
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut quote = None;
    for &byte in text.as_bytes() {
        match byte {
            _ if quote.is_none() && byte.is_ascii_whitespace() => words.extend(word.take()),
            b'"' | b'\'' if quote.is_none_or(|open| open == byte) => quote = quote.xor(Some(byte)),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    quote.is_none().then(|| words.into_iter().chain(word).map(OsString::from_vec).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_have_comments_quotations_and_escapes() {
        let cases: &[(&str, &[&str])] = &[
            ("-a  -b\r\n# comment 'x\n\t-c # more", &["-a", "-b", "-c"]),
            (r#"-Dx="a b"c 'it"s' "" "a#b""#, &["-Dx=a bc", "it\"s", "", "a#b"]),
            (r#"C:\dir "C:\\dir\tx\"""#, &[r"C:\dir", "C:\\dir\tx\""]),
            ("\"a:\\\r\n    b\" \"open\nnext", &["a:b", "open", "next"]),
        ];
        for (text, words) in cases {
            assert_eq!(file(text.as_bytes()), *words, "{text}");
        }
    }

    #[test]
    fn variables_have_only_quotations() {
        assert_eq!(variable(r#" -Da="x y"  -Db=#\n "#.as_ref()).unwrap(), ["-Da=x y", r"-Db=#\n"]);
        assert_eq!(variable("-Da='x".as_ref()), None);
    }
}
