//! The JDK's packages, classes, fields and methods that heuristics recognize by name.
//!
//! Invariant: correctness depends on none of them. `tests/natives.rs` checks each row against the JDK.

use rjvm_classfile::descriptor::package_name;

#[derive(Clone, Copy, Debug)]
pub enum JdkName {
    Package(&'static str),
    Class(&'static str),
    /// A class that declares it, and the name of an `int` field. It matches that name in any class.
    IntField(&'static str, &'static str),
    /// A class that declares it, and the name of a method. It matches that name in any class.
    Method(&'static str, &'static str),
}

/// The names that one heuristic recognizes.
#[derive(Clone, Copy)]
pub struct NameSet(pub &'static [JdkName]);

impl NameSet {
    fn names(self) -> impl Iterator<Item = &'static [u8]> {
        self.0.iter().map(|(Package(name) | Class(name) | IntField(_, name) | Method(_, name))| name.as_bytes())
    }

    pub fn contains(self, name: &[u8]) -> bool {
        self.names().any(|listed| listed == name)
    }

    /// Whether `class_name` is a listed class, or a class that is nested in one.
    pub fn contains_class_or_outer(self, class_name: &[u8]) -> bool {
        self.names().any(|outer| matches!(class_name.strip_prefix(outer), Some([] | [b'$', ..])))
    }

    /// Whether `class_name` lies directly in a listed package.
    pub fn contains_package_of(self, class_name: &[u8]) -> bool {
        self.contains(package_name(class_name))
    }

    /// Whether `class_name` lies in a listed package or in a subpackage.
    pub fn contains_ancestor_package_of(self, class_name: &[u8]) -> bool {
        self.names().any(|package| matches!(class_name.strip_prefix(package), Some([b'/', ..])))
    }
}

use JdkName::{Class, IntField, Method, Package};

macro_rules! name_sets {
    ($($(#[$doc:meta])+ $set:ident = $names:expr;)*) => {
        $($(#[$doc])+ pub const $set: NameSet = NameSet(&$names);)*
        pub const ALL: &[NameSet] = &[$($set),*];
    };
}

pub(super) use name_sets;

name_sets! {
    /// A field whose type lies below this package is no link between parts of an application.
    PLATFORM_PACKAGES = [Package("java")];
    /// Strings, boxes and similar values, which are constant arguments of much code that does not depend on them.
    LANGUAGE_PACKAGE = [Package("java/lang")];
    /// Calls of its classes dispatch on the type of a collection, which is no dispatch of the application.
    COLLECTIONS_PACKAGE = [Package("java/util")];
    /// Elements of this class in a constant array are keys.
    STRING = [Class("java/lang/String")];
    /// The superclass of enums.
    ENUM = [Class("java/lang/Enum")];
    /// A JDK method treats a parameter of this type as a key or a value.
    OPAQUE_PARAMETER_TYPES = [Class("java/lang/Object")];
    /// A compiled pattern is an object graph whose links are not final.
    PATTERN = [Class("java/util/regex/Pattern")];
    /// Collections that programs often fill once and then only read.
    MUTABLE_COLLECTIONS = [
        Class("java/util/AbstractList"),
        Class("java/util/AbstractMap"),
        Class("java/util/ArrayList"),
        Class("java/util/Collections"),
        Class("java/util/EnumMap"),
        Class("java/util/EnumSet"),
        Class("java/util/HashMap"),
        Class("java/util/HashSet"),
        Class("java/util/LinkedHashMap"),
        Class("java/util/LinkedList"),
        Class("java/util/RegularEnumSet"),
        Class("java/util/TreeMap"),
        Class("java/util/TreeSet"),
        Class("java/util/concurrent/ConcurrentHashMap"),
        Class("java/util/concurrent/CopyOnWriteArrayList"),
    ];
    /// Their only non-final fields are inherited caches of views.
    IMMUTABLE_COLLECTIONS = [Class("java/util/ImmutableCollections")];
    /// The outer class of the list that `Arrays.asList` returns.
    ARRAY_VIEWS = [Class("java/util/Arrays")];
    /// The number of structural modifications of a collection.
    MODIFICATION_COUNT = [
        IntField("java/util/AbstractList", "modCount"),
        IntField("java/util/HashMap", "modCount"),
        IntField("java/util/TreeMap", "modCount"),
    ];
    /// The number of elements of a collection.
    COLLECTION_SIZE = [
        IntField("java/util/ArrayList", "size"),
        IntField("java/util/HashMap", "size"),
        IntField("java/util/LinkedList", "size"),
        IntField("java/util/TreeMap", "size"),
    ];
    /// Methods whose result is an element of the receiver, or a view of its elements.
    LOOKUP_METHODS = [
        Method("java/util/Map", "get"),
        Method("java/util/Map", "getOrDefault"),
        Method("java/util/Map", "values"),
        Method("java/util/Collection", "iterator"),
        Method("java/util/Iterator", "next"),
    ];
    /// The call that precedes a for-each loop.
    ITERATOR_METHOD = [Method("java/lang/Iterable", "iterator")];
    /// The call that precedes a switch on an enum.
    ORDINAL_METHOD = [Method("java/lang/Enum", "ordinal")];
}
