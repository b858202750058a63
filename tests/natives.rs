//! What the VM assumes of the JDK: its tables of built-ins and of well-known members, and the symbols that it exports.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use expect_test::expect;
use rjvm_classfile::jimage::Image;
use rjvm_classfile::{ClassFile, ParseOptions, descriptor, mutf8};
use rjvm_natives::{REFUSED_EXPORTS, table};
use rjvm_optimizer::builder::jdk_names::{self, JdkName};
use rjvm_optimizer::builder::required_names;
use rjvm_optimizer::ir::{Leaf, MethodKind};
use rjvm_runtime::classes::hooks::{API_CLASS, HOOKS};
use rjvm_runtime::{Known, KnownMethod, field};
use rjvm_test_support::{Vm, vm_under_test};

static VM: LazyLock<Vm> = LazyLock::new(|| vm_under_test!());
static IMAGE: LazyLock<Image> = LazyLock::new(|| Image::open(&VM.jdk.join("lib/modules")).unwrap());

fn parse(bytes: &[u8]) -> ClassFile<'_> {
    ClassFile::parse(bytes, ParseOptions { name: None, trusted: true, preview: true }).unwrap()
}

fn class(name: &str) -> ClassFile<'static> {
    let module = IMAGE.module_of_package(descriptor::package_name(name.as_bytes()));
    parse(module.and_then(|module| IMAGE.find_class(module, name.as_bytes())).unwrap_or_else(|| panic!("no {name}")))
}

fn java_base() -> impl Iterator<Item = ClassFile<'static>> {
    let classes = IMAGE.resources().filter(|file| file.module == b"java.base" && file.extension == b"class");
    classes.filter(|file| file.base != b"module-info").map(|file| parse(file.bytes))
}

/// The names and descriptors of a class's native methods.
fn natives<'a>(class: &ClassFile<'a>) -> Vec<(&'a [u8], &'a [u8])> {
    let natives = class.methods.iter().filter(|method| method.access.is_native());
    natives.map(|method| (class.pool.utf8(method.name), class.pool.utf8(method.descriptor))).collect()
}

/// The dynamic symbols of an executable or a library that `nm` lists with this option.
fn symbols(file: &Path, option: &str) -> BTreeSet<String> {
    let output = Command::new("nm").args(["-D", "--format=posix", option]).arg(file).output().unwrap();
    let listing = String::from_utf8(output.stdout).unwrap();
    listing.lines().filter_map(|line| line.split([' ', '@']).next()).map(str::to_owned).collect()
}

fn library_symbols(option: &str) -> BTreeSet<String> {
    let files = std::fs::read_dir(VM.jdk.join("lib")).unwrap().map(|entry| entry.unwrap().path());
    files
        .filter(|file| file.extension().is_some_and(|ending| ending == "so"))
        .flat_map(|file| symbols(&file, option))
        .collect()
}

#[test]
fn each_built_in_stands_for_one_native_method() {
    rjvm_serviceability::register_natives();
    let mut seen = BTreeSet::new();
    for (name, row) in table::rows().filter(|&(name, row)| !is_hook(name, row)) {
        let mut matches = natives(&class(name));
        matches.retain(|(method, ty)| table::is_row_of(row, method, ty));
        assert_eq!(matches.len(), 1, "native methods that match {name}.{row}");
        assert!(seen.insert((name, matches[0])), "{name}.{row} has two built-ins");
    }
}

fn is_hook(class: &str, method: &str) -> bool {
    HOOKS.iter().any(|(name, methods)| *name == class && methods.contains(&method))
}

#[test]
fn each_hook_replaces_one_method_with_a_built_in() {
    rjvm_serviceability::register_natives();
    let api = std::fs::read(concat!(env!("OUT_DIR"), "/classes/rjvm/Vm.class")).unwrap();
    for &(name, hooked) in HOOKS {
        let class = if name == API_CLASS { parse(&api) } else { class(name) };
        for &row in hooked {
            let methods = class.methods.iter().filter(|method| class.pool.utf8(method.name) == row.as_bytes());
            assert_eq!(methods.filter(|method| method.code.is_some()).count(), 1, "methods that match {name}.{row}");
            assert!(table::rows().any(|built_in| built_in == (name, row)), "{name}.{row} has no built-in");
        }
    }
}

#[test]
fn each_piece_of_process_state_is_in_the_jdk() {
    for &(name, renewals) in rjvm_natives::snapshot::PROCESS_STATE {
        let class = class(name);
        for field in renewals.iter().filter_map(|renewal| renewal.field()) {
            assert!(class.fields.iter().any(|it| class.pool.utf8(it.name) == field.as_bytes()), "{name}.{field}");
        }
    }
}

#[test]
fn each_known_member_is_in_the_jdk() {
    Known::ALL.iter().for_each(|known| assert_eq!(class(known.name()).name(), known.name().as_bytes()));
    for row in field::ROWS {
        let class = class(row.class.name());
        let declared = class.fields.iter().find(|field| class.pool.utf8(field.name) == row.name.as_bytes());
        let ty = declared.map(|field| mutf8::to_str(class.pool.utf8(field.descriptor)));
        assert_eq!(ty.as_deref(), (!row.injected).then_some(row.descriptor), "{row:?}");
    }
    for row in KnownMethod::ALL.iter().map(|method| method.row()) {
        let class = class(row.class.name());
        let mut methods =
            class.methods.iter().map(|method| [method.name, method.descriptor].map(|index| class.pool.utf8(index)));
        assert!(methods.any(|method| method == [row.name, row.descriptor].map(str::as_bytes)), "{row:?}");
    }
}

#[test]
fn the_executable_exports_what_the_libraries_import() {
    let exported = symbols(&VM.executable, "--defined-only");
    let mut missing = library_symbols("--undefined-only");
    missing.retain(|name| (name.starts_with("JVM_") || name.starts_with("jio_")) && !exported.contains(name));
    assert_eq!(missing, BTreeSet::new());
}

/// No Java code can end the VM by reaching a refused export.
#[test]
fn each_stub_of_a_refused_export_gives_way_to_a_built_in() {
    rjvm_serviceability::register_natives();
    let output = Command::new("objdump").arg("-d").arg(VM.jdk.join("lib/libjava.so")).output().unwrap();
    let listing = String::from_utf8(output.stdout).unwrap();
    let calls_refused = |function: &str| function.split(['<', '@', '>']).any(|word| REFUSED_EXPORTS.contains(&word));
    let stubs = listing.split("\n\n").filter(|function| calls_refused(function));
    let mut stubs: BTreeSet<_> = stubs.filter_map(|function| function.split(['<', '@', '>']).nth(1)).collect();
    stubs.retain(|name| name.starts_with("Java_"));
    assert!(stubs.contains("Java_java_lang_String_intern"));
    for class in java_base() {
        for (method, ty) in natives(&class) {
            if table::find_by_name(class.name(), method, ty).is_some() {
                rjvm_natives::symbol_names(class.name(), method, ty).iter().for_each(|name| _ = stubs.remove(&**name));
            }
        }
    }
    assert_eq!(stubs, BTreeSet::new());
}

/// Calling one of these throws `UnsatisfiedLinkError`. Signature-polymorphic methods are linked in another way.
#[test]
fn the_natives_of_java_base_that_nothing_implements() {
    rjvm_serviceability::register_natives();
    let in_libraries = library_symbols("--defined-only");
    let mut missing = Vec::new();
    for class in java_base() {
        let mut names = natives(&class);
        names.retain(|(name, ty)| {
            !ty.starts_with(b"([Ljava/lang/Object;)")
                && table::find_by_name(class.name(), name, ty).is_none()
                && !rjvm_natives::symbol_names(class.name(), name, ty).iter().any(|name| in_libraries.contains(name))
        });
        let names: Vec<_> = names.iter().map(|(name, _)| mutf8::to_str(name)).collect();
        if !names.is_empty() {
            missing.push(format!("{}: {}\n", mutf8::to_str(class.name()), names.join(" ")));
        }
    }
    missing.sort();
    expect![[r#"
        java/lang/invoke/MethodHandleNatives: copyOutBootstrapArguments
        java/nio/MappedMemoryUtils: isLoaded0 load0 unload0 force0
        jdk/internal/foreign/abi/fallback/LibFallback: init sizeofCif createClosure freeClosure doDowncall ffi_prep_cif ffi_prep_cif_var ffi_get_struct_offsets ffi_default_abi ffi_type_struct ffi_type_void ffi_type_uint8 ffi_type_sint8 ffi_type_uint16 ffi_type_sint16 ffi_type_uint32 ffi_type_sint32 ffi_type_uint64 ffi_type_sint64 ffi_type_float ffi_type_double ffi_type_pointer ffi_sizeof_short ffi_sizeof_int ffi_sizeof_long ffi_sizeof_wchar alignof_long_long alignof_double
        jdk/internal/misc/Unsafe: getUncompressedObject writeback0 writebackPreSync0 writebackPostSync0
        sun/nio/ch/Net: discardOOB
    "#]].assert_eq(&missing.concat());
}

#[test]
fn each_intrinsic_is_in_the_jdk() {
    for row @ (holder, name, descriptor) in rjvm_optimizer::builder::intrinsic_methods() {
        let class = class(holder);
        let is_row = |method: &rjvm_classfile::Method| {
            class.pool.utf8(method.name) == name.as_bytes()
                && class.pool.utf8(method.descriptor) == descriptor.as_bytes()
        };
        let method = class.methods.iter().find(|method| is_row(method)).unwrap_or_else(|| panic!("{row:?} is missing"));
        for (_, leaf_method) in Leaf::METHODS.iter().filter(|(_, it)| (it.class, it.name, it.descriptor) == row) {
            assert_eq!(
                leaf_method.kind == MethodKind::Static,
                method.access.contains(rjvm_classfile::AccessFlags::STATIC),
                "{row:?}"
            );
        }
    }
}

#[test]
fn each_name_that_the_graph_builder_uses_is_in_the_jdk() {
    for &row in jdk_names::ALL.iter().chain(required_names::ALL).flat_map(|names| names.0) {
        let is_declared = match row {
            JdkName::Package(name) => java_base().any(|class| class.name().starts_with(format!("{name}/").as_bytes())),
            JdkName::Class(name) => class(name).name() == name.as_bytes(),
            JdkName::IntField(holder, name) => {
                let ClassFile { pool, fields, .. } = &class(holder);
                fields
                    .iter()
                    .any(|field| pool.utf8(field.name) == name.as_bytes() && pool.utf8(field.descriptor) == b"I")
            }
            JdkName::Method(holder, name) => {
                let ClassFile { pool, methods, .. } = &class(holder);
                methods.iter().any(|method| pool.utf8(method.name) == name.as_bytes())
            }
        };
        assert!(is_declared, "the JDK has no {row:?}");
    }
}

#[test]
fn each_var_handle_that_writes_instance_fields_is_listed() {
    for class in java_base() {
        let name = mutf8::to_str(class.name());
        let is_field_writer = name.starts_with("java/lang/invoke/") && name.ends_with("$FieldInstanceReadWrite");
        assert_eq!(required_names::FIELD_VAR_HANDLES.contains(class.name()), is_field_writer, "{name}");
    }
}
