//! What each operation reads and writes, and what may be done with it.

use super::{Access, Binary, Field, Kind, Op};

/// A class of memory. Two different fields or element kinds never overlap.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Location {
    None,
    /// This field, in any object.
    Field(Field),
    /// The elements of all arrays of this kind.
    Element(Kind),
    Any,
}

impl Location {
    pub fn overlaps(self, other: Location) -> bool {
        match (self, other) {
            (Location::None, _) | (_, Location::None) => false,
            (Location::Any, _) | (_, Location::Any) => true,
            _ => self == other,
        }
    }
}

/// The effects of an operation.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Effects {
    pub reads: Location,
    pub writes: Location,
    /// It stays even if its result is unused.
    pub required: bool,
    /// It is only safe below the tests that vouch for its operands: it reads through one, or divides.
    pub guarded: bool,
}

impl Effects {
    const PURE: Effects = Effects { reads: Location::None, writes: Location::None, required: false, guarded: false };
    const REQUIRED: Effects = Effects { required: true, ..Effects::PURE };
    const BARRIER: Effects = Effects::writing(Location::Any, Location::Any);

    const fn reading(reads: Location) -> Effects {
        Effects { reads, guarded: true, ..Effects::PURE }
    }

    const fn writing(reads: Location, writes: Location) -> Effects {
        Effects { reads, writes, required: true, guarded: true }
    }
}

impl Op {
    #[inline]
    pub fn effects(self) -> Effects {
        use Location::{Any, Element, Field, None};
        match self {
            Op::Binary(Binary::Div | Binary::Rem | Binary::UnsignedDiv | Binary::UnsignedRem) => Effects::reading(None),
            Op::Const(_) | Op::Virtual | Op::Param | Op::Alias | Op::OsrSlot(_) | Op::CaughtException => Effects::PURE,
            Op::Unary(_) | Op::Binary(_) | Op::Convert(_) | Op::Fma | Op::Compare { .. } => Effects::PURE,
            Op::Select(_) | Op::New { .. } | Op::Box(_) => Effects::PURE,
            Op::LoadClass | Op::ElementClass | Op::ClassMirror | Op::LoadMeta(_) => Effects::reading(None),
            Op::VirtualMethod | Op::ArrayLength | Op::NewArray(_) => Effects::reading(None),
            Op::LoadField(_, access) | Op::StoreField(_, access) | Op::LoadRaw(_, access) | Op::StoreRaw(_, access)
                if access.contains(Access::ORDERED) =>
            {
                Effects::BARRIER
            }
            Op::LoadField(_, access) if access.contains(Access::IMMUTABLE) => Effects::reading(None),
            Op::LoadField(field, _) => Effects::reading(Field(field)),
            Op::StoreField(field, _) => Effects::writing(None, Field(field)),
            Op::LoadElement(kind) => Effects::reading(Element(kind)),
            Op::StoreElement(kind) => Effects::writing(None, Element(kind)),
            Op::ArrayCopy(kind) => Effects::writing(Element(kind), Element(kind)),
            Op::LoadRaw(_, access) if access.contains(Access::IN_BYTES) => Effects::reading(Element(Kind::Byte)),
            Op::StoreRaw(_, access) if access.contains(Access::IN_BYTES) => Effects::writing(None, Element(Kind::Byte)),
            Op::LoadRaw(..) | Op::LoadThread(_) | Op::LoadMark => Effects::reading(Any),
            Op::StoreRaw(..) => Effects::writing(None, Any),
            Op::Leaf(leaf) => match leaf.get_memory_effects() {
                (reads, None) => Effects::reading(reads),
                (reads, writes) => Effects::writing(reads, writes),
            },
            Op::Atomic(..) | Op::Fence(_) | Op::MonitorEnter | Op::MonitorExit => Effects::BARRIER,
            Op::Call(_) | Op::Runtime(_) | Op::Vector(_) | Op::ClearFaultFlag => Effects::BARRIER,
            Op::KeepAlive | Op::Guard(..) | Op::Poll | Op::LoadFaultFlag => Effects::REQUIRED,
            Op::Jump | Op::Branch(_) | Op::Switch(_) | Op::Catch => Effects::REQUIRED,
            Op::Return | Op::Unwind | Op::Deopt(_) | Op::Unreachable => Effects::REQUIRED,
        }
    }

    /// Whether the result depends on the operands alone, so that a dominating twin can replace the node.
    pub fn is_numberable(self) -> bool {
        let effects = self.effects();
        let has_identity = matches!(
            self,
            Op::Virtual
                | Op::Param
                | Op::Alias
                | Op::OsrSlot(_)
                | Op::CaughtException
                | Op::New { .. }
                | Op::Box(_)
                | Op::NewArray(_)
        );
        !has_identity && !effects.required && effects.reads == Location::None
    }
}
