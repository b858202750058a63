//! `Lookup.unreflectSetter`, which raises [`SETTER_CREATION`].

use rjvm_runtime::{Handle, JResult, KnownMethod, Obj, Thread, field};

use crate::builtin::natives;
use crate::events::SETTER_CREATION;
use crate::reflect::members::field_of;

natives! { "java/lang/invoke/MethodHandles$Lookup" { "unreflectSetter" => unreflect_setter } }

/// The `allowedModes` of the JDK's own lookup, which makes the accessors of `Field`.
const TRUSTED_MODES: i32 = -1;

fn unreflect_setter(t: &mut Thread, lookup: Handle, reflected: Handle) -> JResult<Handle> {
    let is_accessible = reflected.get(t).get(field::ACCESSIBLE_OBJECT_OVERRIDE) != 0;
    let is_checked = is_accessible && lookup.get(t).get(field::LOOKUP_ALLOWED_MODES) != TRUSTED_MODES;
    if let Some(class) = lookup.get(t).get_ref(field::LOOKUP_CLASS).and_then(Obj::mirrored).filter(|_| is_checked) {
        let field = field_of(reflected.get(t));
        SETTER_CREATION.get_subscribers().try_for_each(|subscriber| subscriber(t, field, class))?;
    }
    t.invoke(KnownMethod::LookupUnreflectField, &[&lookup, &reflected, &true])
}
