//! Module images: a damaged index makes lookups fail, and no name runs past its end.

use rjvm_classfile::jimage::Image;

const STRINGS: [&str; 8] = ["", "java.base", "java/lang", "Object", "class", "packages", "java.lang", "zip"];
const SLOTS: usize = 5;

fn string(text: &str) -> u32 {
    STRINGS.iter().take_while(|&&other| other != text).map(|other| other.len() as u32 + 1).sum()
}

fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_ne_bytes()).collect()
}

/// An image with one class and its package. A JDK's own is too large to fuzz.
fn build(compressed: bool) -> Vec<u8> {
    let class = b"the bytes of a class, the bytes of a class".as_slice();
    let package = words(&[0, string("java.base")]);
    let deflated = miniz_oxide::deflate::compress_to_vec_zlib(class, 6);
    let sizes = [deflated.len(), class.len()].map(|size| size as u32);
    let packed = [words(&[0xcafe_fafa, sizes[0], 0, sizes[1], 0, string("zip"), 0]), vec![1], deflated].concat();
    let (stored, packed_size) = if compressed { (&packed[..], packed.len()) } else { (class, 0) };
    let location = |path: [&str; 4], numbers: [usize; 3]| {
        let values = path.map(string).into_iter().chain(numbers.map(|number| number as u32));
        (1..).zip(values).flat_map(|(kind, value)| [kind << 3, value as u8]).chain([0]).collect::<Vec<u8>>()
    };
    let locations = [
        location(["java.base", "java/lang", "Object", "class"], [package.len(), packed_size, class.len()]),
        location(["packages", "", "java.lang", ""], [0, 0, package.len()]),
    ];
    let mut redirects = [0; SLOTS];
    for (slot, path) in (0..).zip(["/java.base/java/lang/Object.class", "/packages/java.lang"]) {
        let hash = path.bytes().fold(0x0100_0193u32, |hash, byte| hash.wrapping_mul(0x0100_0193) ^ u32::from(byte));
        redirects[(hash & 0x7fff_ffff) as usize % SLOTS] = !slot;
    }
    let mut offsets = [locations[0].len() as u32; SLOTS];
    offsets[0] = 0;
    let (locations, strings) = (locations.concat(), STRINGS.join("\0").into_bytes());
    let header = [0xcafe_dada, 0x0001_0000, 0, 2, SLOTS as u32, locations.len() as u32, strings.len() as u32];
    [words(&header), words(&redirects), words(&offsets), locations, strings, package, stored.to_vec()].concat()
}

pub(crate) fn samples() -> Vec<Vec<u8>> {
    [false, true].map(build).into()
}

pub(crate) fn check(bytes: &[u8]) -> bool {
    // SAFETY: the image, which alone holds the slice, is dropped before this returns.
    let Ok(image) = Image::new(unsafe { &*std::ptr::from_ref(bytes) }) else { return false };
    let object = image.find(b"java.base", b"java/lang/Object.class");
    assert!(object.is_some() && object == image.find_class(b"java.base", b"java/lang/Object"));
    for file in image.resources() {
        assert!([file.module, file.parent, file.base, file.extension].iter().all(|part| !part.contains(&0)));
        assert!(image.module_of_package(file.parent).is_none_or(|module| !module.contains(&0)));
    }
    image.module_of_package(b"java/lang") == Some(b"java.base")
}
