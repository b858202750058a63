//! The rollback of what a compilation has registered.
//!
//! Invariant: a cached answer that rests on an assumption is evicted with that assumption. The rest of the view survives a
//! rollback, and rests on none: the ids of constants, the kept classes, which only stay loaded for longer, and the inputs
//! of guarded speculation and of the log, such as benefits, refusals and `Object::is_table`.

use rjvm_optimizer::builder::program::{Dependencies, DependencyMark};
use rjvm_optimizer::ir::{ConstId, Constant, MethodId};
use rjvm_runtime::classes;
use rjvm_runtime::execution::dependencies::Assumption;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{View, method};

/// The answers about constants that stay fixed for a compilation, unless a rollback drops their assumptions.
#[derive(Default)]
pub struct AnswerCache {
    /// The value of the field at each offset, or `None` if it is not folded.
    fields: FxHashMap<(ConstId, u32), Option<Constant>>,
    /// Whether the boxes in each cache are folded.
    box_caches: FxHashMap<ConstId, bool>,
    /// The arrays that were found through a trusted `@Stable` field, whose assumption includes that trust.
    stable_arrays: FxHashSet<ConstId>,
    /// In the order in which they were cached.
    dependent_answers: Vec<CachedAnswer>,
}

/// The key of a cached answer that is valid only under an assumption.
enum CachedAnswer {
    Field(ConstId, u32),
    BoxCache(ConstId),
    StableArray(ConstId),
}

impl AnswerCache {
    pub fn get_field(&self, object: ConstId, offset: u32) -> Option<Option<Constant>> {
        self.fields.get(&(object, offset)).copied()
    }

    pub fn insert_field(&mut self, object: ConstId, offset: u32, value: Option<Constant>) {
        self.fields.insert((object, offset), value);
        self.dependent_answers.extend(value.map(|_| CachedAnswer::Field(object, offset)));
    }

    /// Returns whether the boxes in `cache` are folded. It calls `fold` if that is not cached.
    pub fn get_or_insert_box_cache(&mut self, cache: ConstId, fold: impl FnOnce() -> bool) -> bool {
        *self.box_caches.entry(cache).or_insert_with(|| {
            self.dependent_answers.push(CachedAnswer::BoxCache(cache));
            fold()
        })
    }

    pub fn is_stable_array(&self, array: ConstId) -> bool {
        self.stable_arrays.contains(&array)
    }

    pub fn insert_stable_array(&mut self, array: ConstId) {
        if self.stable_arrays.insert(array) {
            self.dependent_answers.push(CachedAnswer::StableArray(array));
        }
    }

    /// Evicts the answers that rest on an assumption, except for the first `count`.
    fn evict_from(&mut self, count: usize) {
        for answer in self.dependent_answers.drain(count..) {
            match answer {
                CachedAnswer::Field(object, offset) => _ = self.fields.remove(&(object, offset)),
                CachedAnswer::BoxCache(cache) => _ = self.box_caches.remove(&cache),
                CachedAnswer::StableArray(array) => _ = self.stable_arrays.remove(&array),
            }
        }
    }
}

impl Dependencies for View {
    fn assume_bytecode(&self, id: MethodId) {
        if classes::has_redefined() {
            self.assumptions.borrow_mut().push(Assumption::Bytecode(method(id).holder));
        }
    }

    fn mark_dependencies(&self) -> DependencyMark {
        DependencyMark {
            assumption_count: self.assumptions.borrow().len(),
            specialization_count: self.specializations.borrow().len(),
            cached_answer_count: self.constants.borrow().answers.dependent_answers.len(),
        }
    }

    fn roll_back_dependencies(&self, mark: DependencyMark) {
        self.constants.borrow_mut().answers.evict_from(mark.cached_answer_count);
        self.specializations.borrow_mut().truncate(mark.specialization_count);
        if self.assumptions.borrow().len() > mark.assumption_count {
            // An assumption owns handles, which must not be released during a collection.
            self.in_heap(|_, _| self.assumptions.borrow_mut().truncate(mark.assumption_count));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLDER: ConstId = ConstId(0);
    const NEWER: ConstId = ConstId(1);

    /// Calls `insert` for `OLDER`, marks, calls it for both objects, and rolls back to the mark.
    fn create_rolled_back_cache(insert: impl Fn(&mut AnswerCache, ConstId)) -> AnswerCache {
        let mut cache = AnswerCache::default();
        insert(&mut cache, OLDER);
        let count = cache.dependent_answers.len();
        [OLDER, NEWER].into_iter().for_each(|object| insert(&mut cache, object));
        cache.evict_from(count);
        cache
    }

    #[test]
    fn a_rollback_evicts_only_newer_fields() {
        let cache = create_rolled_back_cache(|cache, object| {
            if cache.get_field(object, 8).is_none() {
                cache.insert_field(object, 8, Some(Constant::Null));
            }
        });
        assert_eq!([OLDER, NEWER].map(|object| cache.get_field(object, 8)), [Some(Some(Constant::Null)), None]);
    }

    #[test]
    fn a_rollback_evicts_only_newer_box_caches() {
        let mut cache = create_rolled_back_cache(|cache, boxes| _ = cache.get_or_insert_box_cache(boxes, || true));
        assert_eq!([OLDER, NEWER].map(|boxes| cache.get_or_insert_box_cache(boxes, || false)), [true, false]);
    }

    #[test]
    fn a_rollback_evicts_only_newer_stable_arrays() {
        let cache = create_rolled_back_cache(AnswerCache::insert_stable_array);
        assert_eq!([OLDER, NEWER].map(|array| cache.is_stable_array(array)), [true, false]);
    }
}
