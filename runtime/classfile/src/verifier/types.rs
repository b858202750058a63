//! Verification types (JVMS 4.10.1.2), and which of them are assignable to which.

use std::fmt;

use rustc_hash::FxHashMap;

use super::{Hierarchy, Strategy, Verdict};
use crate::{BasicType, descriptor, mutf8};

/// The type of one slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Type {
    /// Unusable.
    Top,
    Int,
    Float,
    Long,
    Double,
    /// The second slot of a `long` or `double`.
    SecondHalf,
    Null,
    UninitializedThis,
    /// The result of the `new` at this position.
    Uninitialized(u16),
    Object(Object),
    /// Any of several classes, by an index into [`Types::unions`]. Inference makes these where paths meet, and so never
    /// has to load classes to find a common superclass.
    Union(u32),
}

/// A class, interface or array type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Object {
    pub dimensions: u8,
    pub element: Element,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Element {
    Primitive(BasicType),
    /// An index into [`Types::names`].
    Class(u32),
}

/// The names that are known from the start, in the order of their indices.
const WELL_KNOWN: [&str; 8] = [
    "java/lang/Object",
    "java/lang/Cloneable",
    "java/io/Serializable",
    "java/lang/Throwable",
    "java/lang/String",
    "java/lang/Class",
    "java/lang/invoke/MethodHandle",
    "java/lang/invoke/MethodType",
];

impl Type {
    pub const OBJECT: Type = Type::class(0);
    const CLONEABLE: Type = Type::class(1);
    const SERIALIZABLE: Type = Type::class(2);
    pub const THROWABLE: Type = Type::class(3);
    pub const STRING: Type = Type::class(4);
    pub const CLASS: Type = Type::class(5);
    pub const METHOD_HANDLE: Type = Type::class(6);
    pub const METHOD_TYPE: Type = Type::class(7);

    const fn class(name: u32) -> Type {
        Type::Object(Object { dimensions: 0, element: Element::Class(name) })
    }

    /// The type of a value of type `ty`: `Object` for any reference.
    pub fn of(ty: BasicType) -> Type {
        match ty.on_stack() {
            BasicType::Int => Type::Int,
            BasicType::Float => Type::Float,
            BasicType::Long => Type::Long,
            BasicType::Double => Type::Double,
            BasicType::Reference => Type::OBJECT,
            _ => Type::Top,
        }
    }

    pub fn is_wide(self) -> bool {
        matches!(self, Type::Long | Type::Double)
    }

    /// Whether this is any kind of reference, initialized or not.
    pub fn is_reference(self) -> bool {
        self.is_initialized_reference() || matches!(self, Type::Uninitialized(_) | Type::UninitializedThis)
    }

    fn is_initialized_reference(self) -> bool {
        matches!(self, Type::Null | Type::Object(_) | Type::Union(_))
    }

    /// The types of the slots that a value takes.
    pub fn slots(self) -> impl Iterator<Item = Type> {
        [self, Type::SecondHalf].into_iter().take(1 + usize::from(self.is_wide()))
    }
}

impl Object {
    /// The type of an array's elements: `Reference` for objects, and `Byte` for `boolean` too, as `baload` has it.
    pub fn component_kind(self) -> Option<BasicType> {
        match (self.dimensions, self.element) {
            (0, _) => None,
            (1, Element::Primitive(BasicType::Boolean)) => Some(BasicType::Byte),
            (1, Element::Primitive(ty)) => Some(ty),
            _ => Some(BasicType::Reference),
        }
    }
}

/// The reference types that one class mentions.
pub(super) struct Types<'a> {
    pub hierarchy: &'a mut dyn Hierarchy,
    /// The class being verified.
    pub this: Type,
    pub strategy: Strategy,
    names: Vec<&'a [u8]>,
    name_indices: FxHashMap<&'a [u8], u32>,
    /// Sorted sets of at least two types.
    unions: Vec<Vec<Object>>,
    union_indices: FxHashMap<Vec<Object>, u32>,
    /// What the hierarchy has answered for pairs of a class and a target.
    assignable: FxHashMap<(u32, u32), bool>,
}

impl<'a> Types<'a> {
    pub fn new(own_name: &'a [u8], hierarchy: &'a mut dyn Hierarchy, strategy: Strategy) -> Self {
        let names = WELL_KNOWN.map(str::as_bytes).to_vec();
        let mut types = Types {
            hierarchy,
            this: Type::Top,
            strategy,
            name_indices: names.iter().copied().zip(0..).collect(),
            names,
            unions: Vec::new(),
            union_indices: FxHashMap::default(),
            assignable: FxHashMap::default(),
        };
        types.this = types.of_class(own_name);
        types
    }

    fn element(&mut self, name: &'a [u8]) -> Element {
        Element::Class(*self.name_indices.entry(name).or_insert_with(|| {
            self.names.push(name);
            self.names.len() as u32 - 1
        }))
    }

    /// The type that a `Class` constant with this name stands for.
    pub fn of_class(&mut self, name: &'a [u8]) -> Type {
        match name {
            [b'[', ..] => self.of_descriptor(name),
            _ => Type::Object(Object { dimensions: 0, element: self.element(name) }),
        }
    }

    /// The type of a value with this field descriptor.
    pub fn of_descriptor(&mut self, field: &'a [u8]) -> Type {
        let dimensions = descriptor::dimensions(field);
        let element = match descriptor::class_name(&field[dimensions..]) {
            Some(name) => self.element(name),
            None if dimensions == 0 => return Type::of(BasicType::of(field)),
            None => Element::Primitive(BasicType::of(&field[dimensions..])),
        };
        Type::Object(Object { dimensions: dimensions as u8, element })
    }

    /// The classes that a value of type `ty` may have. There are none for `Null` and for other kinds of type.
    pub fn alternatives<'t>(&'t self, ty: &'t Type) -> &'t [Object] {
        match ty {
            Type::Object(object) => std::slice::from_ref(object),
            &Type::Union(index) => &self.unions[index as usize],
            _ => &[],
        }
    }

    /// The type of a value that is null or has any of these classes.
    fn union(&mut self, mut objects: Vec<Object>) -> Type {
        objects.sort_unstable();
        objects.dedup();
        match objects[..] {
            [] => Type::Null,
            [object] => Type::Object(object),
            _ => Type::Union(*self.union_indices.entry(objects).or_insert_with_key(|objects| {
                self.unions.push(objects.clone());
                self.unions.len() as u32 - 1
            })),
        }
    }

    /// The type of a slot that holds `a` on one path and `b` on another.
    pub fn merge(&mut self, a: Type, b: Type) -> Type {
        if a == b {
            a
        } else if !a.is_initialized_reference() || !b.is_initialized_reference() {
            Type::Top
        } else if a == Type::OBJECT || b == Type::OBJECT {
            Type::OBJECT
        } else {
            self.union([self.alternatives(&a), self.alternatives(&b)].concat())
        }
    }

    /// Whether `ty` is null or an array, with elements of the given kind if there is one.
    pub fn is_array(&self, ty: Type, kind: Option<BasicType>) -> bool {
        let fits = |object: &Object| object.component_kind().is_some_and(|found| kind.is_none_or(|kind| kind == found));
        ty.is_initialized_reference() && self.alternatives(&ty).iter().all(fits)
    }

    /// The type of the elements of an array of references.
    pub fn component(&mut self, array: Type) -> Type {
        let component = |array: &Object| Object { dimensions: array.dimensions - 1, ..*array };
        self.union(self.alternatives(&array).iter().map(component).collect())
    }

    /// Whether a slot of type `from` may be used as one of type `to`, which is not a union.
    #[inline]
    pub fn is_assignable(&mut self, from: Type, to: Type) -> Verdict<bool> {
        Ok(match (from, to) {
            _ if from == to => true,
            (_, Type::Top) | (Type::Null, Type::Object(_)) => true,
            (Type::Object(from), Type::Object(to)) => self.is_object_assignable(from, to)?,
            (Type::Union(index), Type::Object(to)) => {
                for from in self.unions[index as usize].clone() {
                    if !self.is_object_assignable(from, to)? {
                        return Ok(false);
                    }
                }
                true
            }
            _ => false,
        })
    }

    fn is_object_assignable(&mut self, from: Object, to: Object) -> Verdict<bool> {
        let Element::Class(target) = to.element else { return Ok(from == to) };
        Ok(match from.element {
            _ if from.dimensions < to.dimensions => false,
            _ if from.dimensions > to.dimensions => {
                // In old class files, HotSpot treats a primitive array as an `Object`, which is assignable to any interface.
                let is_primitive_array =
                    matches!(from.element, Element::Primitive(_)) && from.dimensions - to.dimensions == 1;
                matches!(Type::class(target), Type::OBJECT | Type::CLONEABLE | Type::SERIALIZABLE)
                    || self.strategy == Strategy::Inference
                        && is_primitive_array
                        && self.hierarchy.is_interface(self.names[target as usize])?
            }
            Element::Primitive(_) => false,
            Element::Class(class) if class == target || Type::class(target) == Type::OBJECT => true,
            Element::Class(class) => self.is_class_assignable(class, target)?,
        })
    }

    /// Any class passes for an interface, which is checked when it is used. That answer does not load the class.
    fn is_class_assignable(&mut self, class: u32, target: u32) -> Verdict<bool> {
        if let Some(&known) = self.assignable.get(&(class, target)) {
            return Ok(known);
        }
        let (name, target_name) = (self.names[class as usize], self.names[target as usize]);
        let answer = self.hierarchy.is_interface(target_name)? || self.hierarchy.is_subclass(name, target_name)?;
        self.assignable.insert((class, target), answer);
        Ok(answer)
    }

    /// Shows `ty` in the reason for a rejection.
    pub fn display(&self, ty: Type) -> impl fmt::Display {
        fmt::from_fn(move |f| match ty {
            Type::Top => f.write_str("top"),
            Type::Int => f.write_str("integer"),
            Type::Float => f.write_str("float"),
            Type::Long => f.write_str("long"),
            Type::Double => f.write_str("double"),
            Type::SecondHalf => f.write_str("half of a long or double"),
            Type::Null => f.write_str("null"),
            Type::UninitializedThis => f.write_str("uninitializedThis"),
            Type::Uninitialized(bci) => write!(f, "uninitialized {bci}"),
            Type::Union(_) => f.write_str("one of several classes"),
            Type::Object(Object { dimensions, element }) => {
                let brackets = "[".repeat(dimensions.into());
                match element {
                    Element::Primitive(ty) => write!(f, "'{brackets}{}'", ty.letter() as char),
                    Element::Class(name) => match mutf8::to_str(self.names[name as usize]) {
                        name if dimensions == 0 => write!(f, "'{name}'"),
                        name => write!(f, "'{brackets}L{name};'"),
                    },
                }
            }
        })
    }
}
