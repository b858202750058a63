//! Passes class files to the agents' transformers when a class is defined, redefined or retransformed.

use std::cell::RefCell;
use std::sync::atomic::Ordering;

use rjvm_classfile::{ClassFile, ParseOptions, descriptor};
use rjvm_runtime::classes::transformation::{self, Transformed};
use rjvm_runtime::classes::{self, Definition, Redefinition};
use rjvm_runtime::model::value::{ToWord, Word};
use rjvm_runtime::{ClassId, Handle, JResult, Known, KnownMethod, Symbol, Thread, field};

use super::AGENTS;

thread_local! {
    /// The indices of the agents that are not shown the classes which this thread defines.
    static EXCLUDED_AGENTS: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

fn exclude_agents<T>(indices: impl IntoIterator<Item = usize>, action: impl FnOnce() -> T) -> T {
    let outer_count = EXCLUDED_AGENTS.with_borrow(Vec::len);
    EXCLUDED_AGENTS.with_borrow_mut(|excluded| excluded.extend(indices));
    let result = action();
    EXCLUDED_AGENTS.with_borrow_mut(|excluded| excluded.truncate(outer_count));
    result
}

/// Runs the transformers of one phase, and returns the class file if one changed it. An agent is not re-entered, so a class
/// that its transformer loads is shown only to the other agents.
pub(super) fn transform(
    t: &mut Thread,
    definition: &Definition,
    redefined: Option<ClassId>,
    retransforms: bool,
) -> JResult<Option<Vec<u8>>> {
    let agents = AGENTS.lock().clone();
    let active = agents.iter().enumerate().filter(|(index, agent)| {
        agent.has_transformers[usize::from(retransforms)].load(Ordering::Acquire)
            && !EXCLUDED_AGENTS.with_borrow(|excluded| excluded.contains(index))
    });
    let active: Vec<_> =
        active.filter_map(|(index, agent)| Some((index, t.handle(agent.instrumentation.get()?.get(t))))).collect();
    if active.is_empty() { Ok(None) } else { run_agents(t, &active, definition, redefined, retransforms) }
}

fn run_agents(
    t: &mut Thread,
    agents: &[(usize, Handle)],
    definition: &Definition,
    redefined: Option<ClassId>,
    retransforms: bool,
) -> JResult<Option<Vec<u8>>> {
    let options = ParseOptions { name: None, trusted: false, preview: true };
    let name = definition.name.or_else(|| Some(ClassFile::parse(definition.bytes, options).ok()?.name()));
    let package = name.and_then(|name| definition.loader.find_package(Symbol::find(descriptor::package_name(name))?));
    let module = package.map(|package| package.module).filter(|module| module.name.is_some());
    let module = t.keep(module.and_then(|module| module.object.get(t)));
    let (loader, domain) = (t.keep(definition.loader.object.get(t)), &definition.protection_domain);
    let name = name.map(|name| t.new_string_mutf8(name)).transpose()?;
    let (mut bytes, mut is_changed) = (t.new_byte_array(definition.bytes)?, false);
    for (index, agent) in agents {
        let arguments: [&dyn ToWord; _] = [agent, &module, &loader, &name, &redefined, domain, &bytes, &retransforms];
        if let Some(changed) = exclude_agents([*index], || t.invoke(KnownMethod::Transform, &arguments))? {
            (bytes, is_changed) = (changed, true);
        }
    }
    if let Some(module) = module.filter(|_| is_changed) {
        // Transforming a class that this call loads would repeat the call without end.
        let indices = agents.iter().map(|(index, _)| *index);
        exclude_agents(indices, || t.invoke::<()>(KnownMethod::ModulesTransformedByAgent, &[&module]))?;
    }
    Ok(is_changed.then(|| bytes.get(t).elements::<u8>().to_vec()))
}

/// Redefines the class of each element, with what `change` makes of the element and of the class's definition.
fn redefine_each(
    t: &mut Thread,
    elements: &Handle,
    class_of: impl Fn(&Thread, &Handle) -> Option<ClassId>,
    change: impl Fn(&mut Thread, &Handle, ClassId, Definition) -> JResult<Redefinition>,
) -> JResult<()> {
    let (mut redefinitions, mut class_handles) = (Vec::new(), Vec::new());
    for index in 0..elements.get(t).length() {
        let element = t.keep(elements.get(t).element(index));
        let Some((class, element)) = element.and_then(|element| Some((class_of(t, &element)?, element))) else {
            return Err(t.throw_plain(Known::NullPointerException));
        };
        if !classes::is_modifiable(class) {
            return Err(t.throw_plain(Known::UnmodifiableClassException));
        }
        class_handles.push(class.hold(t));
        let domain = t.keep(class.mirror(t).get_ref(field::CLASS_PROTECTION_DOMAIN));
        let (loader, name, protection_domain) = (class.loader(), Some(class.name.bytes()), domain.as_ref());
        let definition = Definition { loader, name, protection_domain, ..Definition::boot() };
        redefinitions.push(change(t, &element, class, definition)?);
    }
    classes::redefine(t, &redefinitions)
}

pub(super) fn retransform(t: &mut Thread, _: Word, _agent: i64, mirrors: Handle) -> JResult<()> {
    let class_of = |t: &Thread, mirror: &Handle| mirror.get(t).mirrored();
    redefine_each(t, &mirrors, class_of, |t, _, class, definition| {
        let bytes = classes::untransformed_bytes(&class);
        let changed = transformation::run_phase(t, &Definition { bytes, ..definition }, Some(class), true)?;
        Ok(Redefinition { class, bytes: changed.unwrap_or_else(|| bytes.to_vec()), untransformed: None })
    })
}

pub(super) fn redefine(t: &mut Thread, _: Word, _agent: i64, definitions: Handle) -> JResult<()> {
    let class_of = |t: &Thread, element: &Handle| element.get(t).get_ref(field::CLASS_DEFINITION_CLASS)?.mirrored();
    redefine_each(t, &definitions, class_of, |t, element, class, definition| {
        let bytes = element.get(t).get_ref(field::CLASS_DEFINITION_BYTES);
        let bytes = bytes.map_or(Vec::new(), |bytes| bytes.elements().to_vec());
        let Transformed { lasting, last } =
            transformation::transform(t, &Definition { bytes: &bytes, ..definition }, Some(class))?;
        let lasting = lasting.unwrap_or(bytes);
        Ok(Redefinition { class, bytes: last.unwrap_or_else(|| lasting.clone()), untransformed: Some(lasting) })
    })
}
