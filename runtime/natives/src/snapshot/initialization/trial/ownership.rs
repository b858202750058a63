//! What a trial may do with each object.

use rjvm_runtime::model::ClassKind;
use rjvm_runtime::{Handle, Obj, Thread, gc};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Right {
    /// The array may be read, and what is read becomes an input of the initializer.
    Read,
    /// A string literal, its bytes, or an array whose source is an input already. Reading it adds no input.
    ReadLiteral,
    /// The trial made the object.
    Write,
    /// The trial made the array, and the arrays in it.
    WriteNested,
}

#[derive(Default)]
pub(super) struct Ownership {
    objects: Vec<(Handle, Right)>,
    /// By the objects' references, as they were after this many collections.
    index: FxHashMap<u32, Right>,
    collections: u64,
}

impl Ownership {
    pub fn right(&mut self, t: &Thread, object: Obj<'_>) -> Option<Right> {
        if std::mem::replace(&mut self.collections, gc::collections()) != self.collections {
            self.index = self.objects.iter().map(|(object, right)| (object.get(t).bits(), *right)).collect();
        }
        self.index.get(&object.bits()).copied()
    }

    pub fn grant(&mut self, t: &Thread, object: Obj<'_>, right: Right) {
        if self.right(t, object).is_none() {
            self.objects.push((t.handle(object), right));
            self.index.insert(object.bits(), right);
        }
        if right == Right::WriteNested && object.class().kind == ClassKind::ReferenceArray {
            (0..object.length())
                .filter_map(|index| object.element(index))
                .for_each(|inner| self.grant(t, inner, right));
        }
    }

    pub fn made<'t>(&self, t: &'t Thread) -> impl Iterator<Item = Obj<'t>> {
        self.objects.iter().filter(|&&(_, right)| right >= Right::Write).map(|(object, _)| object.get(t))
    }
}
