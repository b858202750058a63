//! `--features`: lets the application's own code change the values that a snapshot stores.
//!
//! Invariant: each field that the application's statics reach is transformed once, and then each object replaced once.
//! Verification comes later, so it sees only the results.

use rjvm_runtime::classes::boxing;
use rjvm_runtime::execution::constant_fields::{Operand, Store};
use rjvm_runtime::model::value::ToWord;
use rjvm_runtime::model::{ClassKind, primitives};
use rjvm_runtime::{ClassId, FieldId, Handle, JResult, Known, Thread, classes, gc};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Decision, decision, has_initialized_statics};
use crate::reflect::members;

/// The Java side, which holds what the features registered.
const REGISTRY: &str = "rjvm/aot/Registry";

/// Calls the one method of this name that the registry's class has.
fn call<R: rjvm_runtime::model::value::FromWord>(t: &mut Thread, name: &str, arguments: &[&dyn ToWord]) -> JResult<R> {
    let class = classes::load_boot_class(t, REGISTRY.as_ref())?;
    let method = class.methods.links().find(|method| method.name == name);
    t.call_selected(method.expect("the registry has this method"), arguments)
}

/// Instantiates the features, and gives the registry of what they asked for.
pub(super) fn configure(t: &mut Thread) -> JResult<Option<Handle>> {
    let names = &rjvm_options::get().features;
    if names.is_empty() {
        return Ok(None);
    }
    let names = t.new_string_array(&names.iter().map(String::as_str).collect::<Vec<_>>())?;
    call(t, "of", &[&names]).map(Some)
}

struct Walk<'a> {
    registry: &'a Handle,
    /// The objects that were reached, by identity hash.
    seen: FxHashMap<i32, Vec<Handle>>,
    pending: Vec<Handle>,
    /// For each class whose fields have been read, those that have a transformer.
    transformed: FxHashMap<ClassId, FxHashSet<FieldId>>,
    /// The fields whose values were not ready, with their holders.
    delayed: Vec<(Handle, FieldId)>,
}

/// Transforms and replaces all that the statics of the application's build-time classes reach.
pub(super) fn apply(t: &mut Thread, registry: &Handle) -> JResult<()> {
    let mut walk = Walk {
        registry,
        seen: FxHashMap::default(),
        pending: Vec::new(),
        transformed: FxHashMap::default(),
        delayed: Vec::new(),
    };
    let mut visited = FxHashSet::default();
    loop {
        // A feature's code may initialize further classes.
        let is_stored = |class: &ClassId| {
            has_initialized_statics(*class) && matches!(decision(*class), Some(Decision::BuildTime(_)))
        };
        let roots = classes::all_classes(t).into_iter().filter(|class| !class.loader().privileged).filter(is_stored);
        let roots: Vec<_> = roots.filter(|&class| visited.insert(class)).collect();
        let delayed = std::mem::take(&mut walk.delayed);
        let was_stuck = roots.is_empty().then_some(delayed.len());
        for class in roots {
            let mirror = t.handle(class.mirror(t));
            walk.visit_fields(t, &mirror, class, true)?;
        }
        delayed.iter().try_for_each(|(holder, field)| walk.visit_field(t, holder, *field, true))?;
        let is_idle = walk.pending.is_empty() && was_stuck == Some(walk.delayed.len());
        walk.drain(t)?;
        match walk.delayed.first() {
            None if is_idle => return Ok(()),
            Some((_, field)) if is_idle => {
                return Err(
                    t.throw(Known::IllegalStateException, format_args!("the delayed value of {field} never arrived"))
                );
            }
            _ => {}
        }
    }
}

impl Walk<'_> {
    fn drain(&mut self, t: &mut Thread) -> JResult<()> {
        while let Some(object) = self.pending.pop() {
            let class = object.get(t).class();
            if class.kind == ClassKind::ReferenceArray {
                for index in 0..object.get(t).length() {
                    let element = t.keep(object.get(t).element(index));
                    let element = self.reach(t, element, class.component.expect("an array has an element class"))?;
                    object.get(t).set_element(index, element.map(|element| element.get(t)));
                }
            } else if ![Known::Class, Known::ClassLoader, Known::Module, Known::Thread]
                .iter()
                .any(|it| it.includes(class))
            {
                self.visit_fields(t, &object, class, false)?;
            }
        }
        Ok(())
    }

    /// The object to store in place of `object`, where a `declared` is expected.
    fn reach(&mut self, t: &mut Thread, object: Option<Handle>, declared: ClassId) -> JResult<Option<Handle>> {
        let Some(object) = object else { return Ok(None) };
        let object: Handle = call(t, "replace", &[self.registry, &object, &declared])?;
        let same_hash = self.seen.entry(gc::identity_hash(t, object.get(t))).or_default();
        if same_hash.iter().all(|seen| seen.get(t) != object.get(t)) {
            same_hash.push(object.duplicate(t));
            self.pending.push(object.duplicate(t));
        }
        Ok(Some(object))
    }

    fn visit_fields(&mut self, t: &mut Thread, holder: &Handle, class: ClassId, statics: bool) -> JResult<()> {
        let fields =
            || class.ancestry().take(if statics { 1 } else { usize::MAX }).flat_map(|class| class.fields.links());
        if !self.transformed.contains_key(&class) {
            let reflected: Handle = call(t, "beforeReading", &[self.registry, &class])?;
            let reflected = reflected.get(t);
            let fields = (0..reflected.length()).filter_map(|index| reflected.element(index)).map(members::field_of);
            self.transformed.insert(class, fields.collect());
        }
        for field in fields().filter(|field| field.is_static() == statics) {
            self.visit_field(t, holder, field, self.transformed[&class].contains(&field))?;
        }
        Ok(())
    }

    fn visit_field(&mut self, t: &mut Thread, holder: &Handle, field: FieldId, has_transformer: bool) -> JResult<()> {
        if !has_transformer && !field.ty.is_reference() {
            return Ok(());
        }
        let offset = field.offset as usize;
        // SAFETY: the holder has the field.
        let mut value =
            unsafe { boxing::to_object(t, field.ty, primitives::load(holder.get(t).address() + offset, field.ty)) }?;
        if has_transformer {
            let (reflected, receiver) = (members::new_field(t, field)?, (!field.is_static()).then_some(holder));
            if !call::<bool>(t, "isAvailable", &[self.registry, &reflected])? {
                self.delayed.push((holder.duplicate(t), field));
                return Ok(());
            }
            value = call(t, "transform", &[self.registry, &reflected, &receiver, &value])?;
        }
        let operand = if field.ty.is_reference() {
            if value.is_some() {
                let declared = classes::class_for_descriptor(t, field.holder.loader(), &field.descriptor)?;
                value = self.reach(t, value, declared)?;
            }
            Operand::Reference(value.as_ref())
        } else {
            let unboxed = value.as_ref().and_then(|boxed| boxing::unbox(boxed.get(t)));
            Operand::Bits(unboxed.expect("the registry checks the result's type").1)
        };
        // SAFETY: the registry has checked that the value fits the field, and nothing is compiled in this process.
        unsafe { Store::set(field.ty, operand).apply(t, holder.get(t), offset) };
        Ok(())
    }
}
