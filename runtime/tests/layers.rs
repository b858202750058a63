//! Each layer of the runtime uses only those below it, so no dependency cycle crosses layers.
//!
//! Between crates, it checks the dependency graph. Within this crate, a layer could reach a higher one by a path, or by calling
//! a method that the higher one adds to a lower one's type. This test rejects both. Test code is exempt.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};

/// The directories of `src`, from the lowest layer up.
const LAYERS: &[&str] = &["model", "gc", "classes", "execution", "snapshot"];

/// The manifests of the VM's crates, each with the crates that are above it or beside it. Only the launcher joins them.
const FORBIDDEN_DEPENDENCIES: &[(&str, &[&str])] = &[
    ("Cargo.toml", &["rjvm-natives", "rjvm-serviceability", "rjvm-jit"]),
    ("natives/Cargo.toml", &["rjvm-serviceability", "rjvm-jit"]),
    ("serviceability/Cargo.toml", &["rjvm-jit"]),
    ("../jit/Cargo.toml", &["rjvm-natives", "rjvm-serviceability"]),
    ("../jit/optimizer/Cargo.toml", &["rjvm-runtime", "rjvm-x64"]),
    ("../jit/x64/Cargo.toml", &["rjvm-optimizer"]),
];

/// What one source file declares and uses.
#[derive(Default)]
struct Summary {
    /// The first name of each path from the crate's root, whether it starts with `crate` or with enough `super`s.
    root_names: BTreeSet<String>,
    /// The names that follow `.` or `::` and precede arguments.
    called_names: BTreeSet<String>,
    /// The type and the name of each such call that has the form `Type::name`.
    qualified_calls: BTreeSet<(String, String)>,
    declared_types: BTreeSet<String>,
    /// Each method's name, with the type of its inherent `impl` block. Other functions have no type.
    functions: BTreeSet<(String, Option<String>)>,
    /// How many `super`s lead from the file's module to the crate's root.
    depth: usize,
}

impl Summary {
    fn parse(source: &str, depth: usize) -> Summary {
        let source = source.split("#[cfg(test)]\nmod tests {").next().unwrap_or_default();
        let mut summary = Summary { depth, ..Summary::default() };
        summary.visit_file(&syn::parse_file(source).unwrap());
        summary.scan_tokens(source.parse().unwrap());
        summary
    }

    /// Works on tokens, so that it sees into macros.
    fn scan_tokens(&mut self, tokens: TokenStream) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let is_token = |index: usize, text: &str| matches!(tokens.get(index), Some(it) if !matches!(it, TokenTree::Group(_)) && it.to_string() == text);
        for (index, token) in tokens.iter().enumerate() {
            let super_count = (0..).take_while(|count| is_token(index + 3 * count, "super")).count();
            let root_length =
                if is_token(index, "crate") { 1 } else { super_count * usize::from(super_count == self.depth) };
            match tokens.get(index + 3 * root_length).filter(|_| root_length > 0 && is_token(index + 1, ":")) {
                Some(TokenTree::Group(list)) => self.root_names.extend(list_first_names(list.stream())),
                Some(name) => _ = self.root_names.insert(name.to_string()),
                None => {}
            }
            let is_member = index > 0 && (is_token(index - 1, ".") || is_token(index - 1, ":"));
            let has_arguments = matches!(tokens.get(index + 1), Some(TokenTree::Group(_))) || is_token(index + 3, "<");
            match token {
                TokenTree::Group(group) => self.scan_tokens(group.stream()),
                TokenTree::Ident(name) if is_member && has_arguments => {
                    self.called_names.insert(name.to_string());
                    let owner = index.checked_sub(3).filter(|_| is_token(index - 1, ":"));
                    self.qualified_calls.extend(owner.map(|owner| (tokens[owner].to_string(), name.to_string())));
                }
                _ => {}
            }
        }
    }
}

/// The first name of each entry in the braces of a `use`.
fn list_first_names(list: TokenStream) -> Vec<String> {
    let tokens: Vec<_> = list.into_iter().map(|token| token.to_string()).collect();
    tokens.split(|token| token == ",").filter_map(|entry| entry.first().cloned()).collect()
}

impl Visit<'_> for Summary {
    fn visit_item_struct(&mut self, item: &syn::ItemStruct) {
        self.declared_types.insert(item.ident.to_string());
    }

    fn visit_item_enum(&mut self, item: &syn::ItemEnum) {
        self.declared_types.insert(item.ident.to_string());
    }

    fn visit_item_impl(&mut self, block: &syn::ItemImpl) {
        let syn::Type::Path(path) = &*block.self_ty else { return visit::visit_item_impl(self, block) };
        let owner = path.path.segments.last().filter(|_| block.trait_.is_none()).map(|it| it.ident.to_string());
        for item in &block.items {
            if let syn::ImplItem::Fn(method) = item {
                self.functions.insert((method.sig.ident.to_string(), owner.clone()));
            }
        }
    }

    fn visit_signature(&mut self, signature: &syn::Signature) {
        self.functions.insert((signature.ident.to_string(), None));
    }
}

/// A source file, with the index of its layer.
type SourceFile = (usize, PathBuf, Summary);

fn find_violations(files: &[SourceFile]) -> Vec<String> {
    let (mut lowest_declaration, mut extensions) = (BTreeMap::new(), BTreeSet::new());
    for (layer, _, summary) in files {
        let is_foreign = |owner: &String| !files.iter().any(|it| it.0 == *layer && it.2.declared_types.contains(owner));
        for (name, owner) in &summary.functions {
            lowest_declaration
                .entry(name)
                .and_modify(|lowest: &mut usize| *lowest = (*lowest).min(*layer))
                .or_insert(*layer);
            extensions.extend(owner.as_ref().filter(|owner| is_foreign(owner)).map(|_| name));
        }
    }
    let mut violations = Vec::new();
    for (layer, path, summary) in files {
        for name in summary.root_names.iter().filter(|name| LAYERS[layer + 1..].contains(&name.as_str())) {
            violations.push(format!("{} imports from {name}", path.display()));
        }
        for name in
            summary.called_names.iter().filter(|name| extensions.contains(name) && lowest_declaration[name] > *layer)
        {
            violations.push(format!("{} calls {name} of {}", path.display(), LAYERS[lowest_declaration[name]]));
        }
        let is_visible = |owner| files.iter().any(|file| file.0 <= *layer && file.2.declared_types.contains(owner));
        for (owner, name) in summary.qualified_calls.iter().filter(|(owner, _)| is_visible(owner)) {
            let function = (name.clone(), Some(owner.clone()));
            let declarations = files.iter().filter(|file| file.2.functions.contains(&function));
            if let Some(lowest) = declarations.map(|file| file.0).min().filter(|lowest| lowest > layer) {
                violations.push(format!("{} calls {owner}::{name} of {}", path.display(), LAYERS[lowest]));
            }
        }
    }
    violations
}

fn get_source_directory() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

fn read_layers() -> Vec<SourceFile> {
    let mut files = Vec::new();
    for (layer, name) in LAYERS.iter().enumerate() {
        for entry in walkdir::WalkDir::new(get_source_directory().join(name)) {
            let path = entry.unwrap().into_path();
            if path.extension().is_some_and(|extension| extension == "rs") && !path.ends_with("tests.rs") {
                let relative = path.strip_prefix(get_source_directory()).unwrap();
                let depth = relative.iter().count() - usize::from(path.ends_with("mod.rs"));
                files.push((layer, relative.to_owned(), Summary::parse(&fs::read_to_string(&path).unwrap(), depth)));
            }
        }
    }
    files
}

#[test]
fn no_layer_uses_a_higher_one() {
    assert_eq!(find_violations(&read_layers()), Vec::<String>::new());
}

#[test]
fn no_crate_depends_on_a_higher_one() {
    for (manifest, forbidden_crates) in FORBIDDEN_DEPENDENCIES {
        let mut command = Command::new(env!("CARGO"));
        command.current_dir(env!("CARGO_MANIFEST_DIR"));
        command.args(["tree", "--offline", "--edges=normal", "--prefix=none", "--manifest-path", manifest]);
        let output = command.output().unwrap();
        let tree = String::from_utf8(output.stdout).unwrap();
        let dependencies: BTreeSet<_> = tree.lines().filter_map(|line| line.split(' ').next()).collect();
        assert!(dependencies.contains("rjvm-classfile"), "{manifest}: {}", String::from_utf8_lossy(&output.stderr));
        for name in *forbidden_crates {
            assert!(!dependencies.contains(name), "{manifest} depends on {name}");
        }
    }
}

#[test]
fn every_module_is_in_a_layer() {
    let entries = fs::read_dir(get_source_directory()).unwrap().map(|entry| entry.unwrap().file_name());
    let expected = LAYERS.iter().chain(&["lib.rs", "testing.rs"]).map(Into::into);
    assert_eq!(BTreeSet::from_iter(entries), BTreeSet::from_iter(expected));
}

#[test]
fn upward_paths_and_upward_method_calls_are_found() {
    let lower = "use crate::{Thread, gc::roots}; pub struct Thread; \
                 fn run(t: &Thread) { super::super::classes::load(); assert!(t.throw()); Thread::run(); }";
    let files = [
        (0, "lower.rs".into(), Summary::parse(lower, 2)),
        (2, "upper.rs".into(), Summary::parse("use crate::gc; impl Thread { fn throw(&self) {} fn run() {} }", 2)),
    ];
    let expected = [
        "lower.rs imports from classes",
        "lower.rs imports from gc",
        "lower.rs calls throw of classes",
        "lower.rs calls Thread::run of classes",
    ];
    assert_eq!(find_violations(&files), expected);
}
