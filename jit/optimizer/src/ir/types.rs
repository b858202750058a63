//! What is known about a value: its machine type, its form in memory, and its stamp.

/// A class. The number is the address of its metadata, which is also the first word of its instances.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug)]
pub struct ClassId(pub u32);

/// A method. The number is the address of its metadata.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug)]
pub struct MethodId(pub u32);

/// A non-null object, by its index in the compilation's table. Two ids are equal exactly when the objects are.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug)]
pub struct ConstId(pub u32);

/// The type of a value in a register.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Type {
    /// No value.
    Void,
    /// An `int` or anything narrower, a class or a method.
    I32,
    I64,
    F32,
    F64,
    /// A compressed reference, which the collector may change at any safepoint.
    Ref,
}

impl Type {
    /// How many interpreter slots a value takes.
    pub fn slots(self) -> usize {
        match self {
            Type::Void => 0,
            Type::I64 | Type::F64 => 2,
            Type::I32 | Type::F32 | Type::Ref => 1,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Type::F32 | Type::F64)
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Type::I32 | Type::I64)
    }
}

/// The form of a value in memory. A `boolean` is a `Byte`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Kind {
    Byte,
    Char,
    Short,
    Int,
    Long,
    Float,
    Double,
    Ref,
}

impl Kind {
    /// The type that a load gives.
    pub fn ty(self) -> Type {
        match self {
            Kind::Byte | Kind::Char | Kind::Short | Kind::Int => Type::I32,
            Kind::Long => Type::I64,
            Kind::Float => Type::F32,
            Kind::Double => Type::F64,
            Kind::Ref => Type::Ref,
        }
    }

    /// The base-2 logarithm of the size in bytes.
    pub fn log2_size(self) -> u32 {
        match self {
            Kind::Byte => 0,
            Kind::Char | Kind::Short => 1,
            Kind::Int | Kind::Float | Kind::Ref => 2,
            Kind::Long | Kind::Double => 3,
        }
    }

    /// What is known about any value of this kind.
    pub fn stamp(self) -> Stamp {
        match self {
            Kind::Byte => Stamp::range(i8::MIN, i8::MAX),
            Kind::Char => Stamp::range(u16::MIN, u16::MAX),
            Kind::Short => Stamp::range(i16::MIN, i16::MAX),
            _ => Stamp::of(self.ty()),
        }
    }
}

/// What is known about a reference.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct RefStamp {
    pub non_null: bool,
    /// Unless it is null, the object is an instance of this class.
    pub class: Option<ClassId>,
    /// Whether `class` is the object's own class.
    pub exact: bool,
}

impl RefStamp {
    pub const NON_NULL: RefStamp = RefStamp { non_null: true, class: None, exact: false };

    /// A non-null object of exactly `class`.
    pub fn exactly(class: ClassId) -> RefStamp {
        RefStamp { non_null: true, class: Some(class), exact: true }
    }

    /// The object's own class, if it is known.
    pub fn exact_class(self) -> Option<ClassId> {
        self.class.filter(|_| self.exact)
    }
}

/// A bound on the values that a node can have.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Stamp {
    /// For floating-point and void nodes.
    Any,
    /// A signed, inclusive range.
    Int {
        min: i64,
        max: i64,
    },
    Ref(RefStamp),
}

impl Stamp {
    /// The stamp that says nothing beyond the type.
    pub fn of(ty: Type) -> Stamp {
        match ty {
            Type::I32 => Stamp::range(i32::MIN, i32::MAX),
            Type::I64 => Stamp::range(i64::MIN, i64::MAX),
            Type::Ref => Stamp::Ref(RefStamp::default()),
            Type::Void | Type::F32 | Type::F64 => Stamp::Any,
        }
    }

    pub fn range(min: impl Into<i64>, max: impl Into<i64>) -> Stamp {
        Stamp::Int { min: min.into(), max: max.into() }
    }

    /// The least and the greatest value of an integer.
    pub fn bounds(self) -> (i64, i64) {
        match self {
            Stamp::Int { min, max } => (min, max),
            _ => (i64::MIN, i64::MAX),
        }
    }

    /// What is known about a reference.
    pub fn reference(self) -> RefStamp {
        match self {
            Stamp::Ref(stamp) => stamp,
            _ => RefStamp::default(),
        }
    }

    /// A stamp that covers both.
    pub fn union(self, other: Stamp) -> Stamp {
        match (self, other) {
            (Stamp::Int { min, max }, Stamp::Int { min: low, max: high }) => Stamp::range(min.min(low), max.max(high)),
            (Stamp::Ref(a), Stamp::Ref(b)) => {
                let class = a.class.filter(|_| a.class == b.class);
                let exact = class.is_some() && a.exact && b.exact;
                Stamp::Ref(RefStamp { non_null: a.non_null && b.non_null, class, exact })
            }
            _ => Stamp::Any,
        }
    }
}
