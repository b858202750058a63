//! The boxes that `valueOf` shares. Code that has removed a boxing has folded the value of each.

use super::{Expected, Fold, eligibility, mark_folded, update};
use crate::execution::dependencies::Assumption;
use crate::model::handle::GlobalHandle;
use crate::model::object::Obj;
use crate::model::{FieldId, primitives};

/// The value of the first box in a cache.
pub(crate) const LEAST_SHARED_BOX: i64 = -128;

/// The assumption that each box in `cache` holds the number that it is shared for, if that is so and may be folded.
pub fn fold_shared_boxes(cache: Obj<'_>) -> Option<Assumption> {
    let field = cache.class().component?.fields.links().find(|field| !field.is_static())?;
    eligibility::check(field).ok()?;
    (0..cache.length()).filter_map(|index| cache.element(index)).for_each(mark_folded);
    let fold = || Fold {
        field,
        object: GlobalHandle::new(cache),
        expected: Expected::SharedBoxes,
        needs_trust: false,
        epoch: super::get_change_epoch(),
    };
    are_intact(cache, field).then(|| Assumption::FieldValue(fold()))
}

pub(super) fn are_intact(cache: Obj<'_>, field: FieldId) -> bool {
    let value = |index| Some(primitives::extend(field.ty, update::read(cache.element(index)?, field)));
    let expected = |index| primitives::extend(field.ty, (LEAST_SHARED_BOX + index as i64) as u64);
    (0..cache.length()).all(|index| value(index) == Some(expected(index)))
}
