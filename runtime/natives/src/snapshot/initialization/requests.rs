//! The classes that the user wants initialized at build time, or at run time: by flag or by annotation.

use rjvm_classfile::{AttributeKind, mutf8};
use rjvm_runtime::model::Attributes;
use rjvm_runtime::{ClassId, JResult, MethodId, Symbol, Thread, classes};

use super::{Decision, decide, decision, relevant_supertypes};
use crate::snapshot::{process_state, training};

const SAFE_INITIALIZER: &[u8] = b"Lrjvm/aot/AOTSafeClassInitializer;";
const RUNTIME_SETUP: &[u8] = b"Lrjvm/aot/AOTRuntimeSetup;";

/// The length of the longest of `rules` that names the class, or one of the packages around it.
fn specificity(rules: &[String], class: ClassId) -> Option<usize> {
    let name = class.to_string();
    let covers =
        |rule: &&String| name.strip_prefix(rule.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    rules.iter().filter(covers).map(String::len).max()
}

/// What the flags say of the class itself.
pub(super) fn by_flags(class: ClassId) -> Result<Option<Decision>, String> {
    let options = rjvm_options::get();
    let [build, run] =
        [&options.initialize_at_build_time, &options.initialize_at_run_time].map(|it| specificity(it, class));
    match (build, run) {
        (None, None) => Ok(None),
        _ if build > run => Ok(Some(Decision::BuildTime("asked for by --initialize-at-build-time".into()))),
        _ if build < run => Ok(Some(Decision::RunTime("asked for by --initialize-at-run-time".into()))),
        _ => Err(format!("{class} is named by both --initialize-at-build-time and --initialize-at-run-time")),
    }
}

fn is_annotated(class: ClassId, attributes: Attributes, annotation: &[u8]) -> bool {
    let body = attributes.get(AttributeKind::RuntimeVisibleAnnotations).unwrap_or_default();
    (class.is_boot() || class.module().is_among(&rjvm_options::get().aot_initialization_modules))
        && rjvm_classfile::annotation::types(body).any(|index| class.constants().utf8(index) == annotation)
}

/// The methods of a stored class that run at each start.
pub(super) fn runtime_setups(class: ClassId) -> impl Iterator<Item = MethodId> {
    let is_stored = class.is_initialized() && is_annotated(class, class.attributes, SAFE_INITIALIZER);
    let setups =
        class.methods.links().filter(move |method| is_stored && is_annotated(class, method.attributes, RUNTIME_SETUP));
    setups.inspect(|method| {
        if !method.is_static() || method.descriptor != "()V" {
            rjvm_runtime::fatal(format_args!(
                "{method} has @AOTRuntimeSetup, but is not static void with no parameters"
            ));
        }
    })
}

/// Records what is asked for `class`, and says whether that is to initialize it at build time.
pub(super) fn request(class: ClassId, is_used: bool) -> Result<bool, String> {
    let is_annotated = |class: ClassId| is_annotated(class, class.attributes, SAFE_INITIALIZER);
    let by_annotation = || Decision::BuildTime("annotated @AOTSafeClassInitializer".into());
    let by_flag = by_flags(class)?;
    let Some(requested) = by_flag.clone().or_else(|| (is_used && is_annotated(class)).then(by_annotation)) else {
        return Ok(false);
    };
    let is_build_time = matches!(requested, Decision::BuildTime(_));
    if !is_build_time && super::is_stored(class) {
        return Err(format!("{class} cannot be initialized at run time: the JDK needs it to load and link classes"));
    }
    for supertype in relevant_supertypes(class).filter(|_| is_build_time) {
        if matches!(by_flags(supertype)?, Some(Decision::RunTime(_))) || process_state::is_per_process(supertype) {
            return Err(format!(
                "{class} is to be initialized at build time, but its supertype {supertype} at run time. \
                 A class is initialized after its superclasses and its interfaces with default methods."
            ));
        }
        if by_flag.is_none() && !is_annotated(supertype) && !supertype.loader().privileged {
            return Err(format!("{class} has @AOTSafeClassInitializer, but its supertype {supertype} does not"));
        }
        if decision(supertype).is_none() && !supertype.is_initialized() {
            decide(supertype, Decision::BuildTime(format!("it is a supertype of {class}")));
        }
    }
    decide(class, requested);
    Ok(is_build_time)
}

/// The classes to initialize at build time, in order. The inner error describes a conflict.
pub(super) fn collect(t: &mut Thread, trained: &[(ClassId, bool)]) -> JResult<Result<Vec<ClassId>, String>> {
    let [.., loader] = training::built_in_loaders(t)?;
    let mut candidates = trained.to_vec();
    for rule in &rjvm_options::get().initialize_at_build_time {
        if !trained.iter().any(|&(class, _)| specificity(std::slice::from_ref(rule), class).is_some()) {
            let name = Symbol::intern(mutf8::from_str(&rule.replace('.', "/")));
            let Some(class) = crate::snapshot::assembly::optional(t, |t| classes::load(t, loader, &name)) else {
                return Ok(Err(format!(
                    "--initialize-at-build-time={rule} names no class, and no package that is used"
                )));
            };
            candidates.push((class, true));
        }
    }
    let requested =
        |(class, is_used)| request(class, is_used).map(|is_requested| is_requested.then_some(class)).transpose();
    Ok(candidates.into_iter().filter_map(requested).collect())
}
