//! Descriptors and names: the readers take any bytes, and a valid descriptor is the sum of its parts.

use rjvm_classfile::jimage::Image;
use rjvm_classfile::{ClassFile, ParseOptions, descriptor, mutf8};

pub(crate) fn samples(image: &Image) -> Vec<Vec<u8>> {
    let bytes = image.find_class(b"java.base", b"java/lang/String").expect("the image is whole");
    let class = ClassFile::parse(bytes, ParseOptions::default()).expect("the class is whole");
    let indices = class.fields.iter().map(|it| it.descriptor).chain(class.methods.iter().map(|it| it.descriptor));
    let odd = mutf8::from_str("([[Lé/\0\u{1f600};J)V").into_owned();
    indices.map(|index| class.pool.utf8(index).to_vec()).chain([odd]).collect()
}

pub(crate) fn check(text: &[u8]) -> bool {
    let shown = format!("{} {}", descriptor::display_method(text, text, text), descriptor::display_type(text));
    assert!(shown.contains('('));
    assert!(descriptor::parameter_slots(text) <= 2 * text.len());
    assert!(text.starts_with(descriptor::package_name(text)));
    assert!(!descriptor::is_method_name(text) || descriptor::is_binary_name(text));
    if mutf8::is_valid(text, false) {
        assert_eq!(mutf8::from_utf16(mutf8::to_utf16(text)), text);
    }
    let (is_method, is_field) = (descriptor::is_method_descriptor(text), descriptor::is_field_descriptor(text));
    if is_method {
        let parameters = descriptor::parameters(text).collect::<Vec<_>>().concat();
        assert_eq!([b"(", &parameters[..], b")", descriptor::result(text)].concat(), text);
    }
    if is_field {
        assert!(descriptor::class_name(text).map_or(text.len() == 1, descriptor::is_class_name));
        assert!(descriptor::parameters(&[b"(", text, b")V"].concat()).eq([text]));
    }
    is_method || is_field
}
