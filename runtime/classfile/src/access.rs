//! The access flags of classes, fields and methods (JVMS 4.1, 4.5, 4.6).

/// A set of `ACC_` flags. Some bits have two names: one for methods, and one for fields or classes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct AccessFlags(u16);

macro_rules! access_flags {
    ($($name:ident = $bit:literal, $test:ident;)*) => {
        bitflags::bitflags! {
            impl AccessFlags: u16 {
                $(const $name = $bit;)*
            }
        }

        impl AccessFlags {
            $(
                #[doc = concat!("Whether `ACC_", stringify!($name), "` is set.")]
                #[inline]
                pub const fn $test(self) -> bool {
                    self.0 & $bit != 0
                }
            )*
        }
    };
}

access_flags! {
    PUBLIC = 0x0001, is_public;
    PRIVATE = 0x0002, is_private;
    PROTECTED = 0x0004, is_protected;
    STATIC = 0x0008, is_static;
    FINAL = 0x0010, is_final;
    SYNCHRONIZED = 0x0020, is_synchronized;
    SUPER = 0x0020, is_super;
    VOLATILE = 0x0040, is_volatile;
    BRIDGE = 0x0040, is_bridge;
    TRANSIENT = 0x0080, is_transient;
    VARARGS = 0x0080, is_varargs;
    NATIVE = 0x0100, is_native;
    INTERFACE = 0x0200, is_interface;
    ABSTRACT = 0x0400, is_abstract;
    STRICT = 0x0800, is_strict;
    SYNTHETIC = 0x1000, is_synthetic;
    ANNOTATION = 0x2000, is_annotation;
    ENUM = 0x4000, is_enum;
    MODULE = 0x8000, is_module;
}

impl AccessFlags {
    /// The flags that mean something on a class. The others are ignored.
    pub const CLASS_MASK: Self = Self(0x7631);
    /// The flags that mean something in an `InnerClasses` entry.
    pub const INNER_CLASS_MASK: Self = Self(0x763f);
    /// The flags that mean something on a field.
    pub const FIELD_MASK: Self = Self(0x50df);
    /// The flags that mean something on a method.
    pub const METHOD_MASK: Self = Self(0x1dff);

    /// Whether none of `public`, `protected` and `private` is set.
    #[inline]
    pub const fn is_package_private(self) -> bool {
        self.0 & 0x0007 == 0
    }
}
