//! What must hold of each of rjvm's parsers on any input. The targets in `fuzz` and the tests in `damage.rs` drive it.

mod argument_files;
pub mod class_files;
mod descriptors;
mod module_images;
mod snapshot_headers;

use rjvm_classfile::jimage::Image;
use rjvm_test_support::Vm;

/// Gives an input to a parser, and says whether it was accepted. It panics if the parser breaks a rule.
pub type Check = Box<dyn FnMut(&[u8]) -> bool>;

/// A parser under test.
pub struct Subject {
    /// Inputs to start from, made from the files of rjvm and of the JDK.
    pub samples: Vec<Vec<u8>>,
    pub check: Check,
}

fn image(vm: &Vm) -> &'static Image {
    Box::leak(Image::open(&vm.jdk.join("lib/modules")).expect("a JDK has a module image").into())
}

/// The class-file parser, the verifier and the flow analyses.
pub fn class_file(vm: &Vm) -> Subject {
    let image = image(vm);
    let mut library = class_files::Library::new(image);
    let check = Box::new(move |bytes: &[u8]| class_files::check(&mut library, bytes));
    Subject { samples: class_files::samples(image), check }
}

/// Descriptors, names and modified UTF-8.
pub fn descriptor(vm: &Vm) -> Subject {
    Subject { samples: descriptors::samples(image(vm)), check: Box::new(descriptors::check) }
}

/// The reader of `lib/modules`.
pub fn module_image(_: &Vm) -> Subject {
    Subject { samples: module_images::samples(), check: Box::new(module_images::check) }
}

/// The prefix and the header of a snapshot.
pub fn snapshot_header(vm: &Vm) -> Subject {
    Subject { samples: snapshot_headers::samples(vm), check: Box::new(snapshot_headers::check(vm)) }
}

/// Argument files, option variables and the values of flags.
pub fn argument_file(_: &Vm) -> Subject {
    Subject { samples: argument_files::samples(), check: Box::new(argument_files::check) }
}
