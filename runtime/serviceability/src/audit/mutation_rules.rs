//! The rules of JEP 500, which apply when one of its flags is given.
//!
//! Invariant: a reflective write or an `unreflectSetter` fails under these rules exactly if it fails on JDK 26.

use std::sync::atomic::{AtomicBool, Ordering};

use rjvm_natives::{manifest, platform_strings};
use rjvm_options::{LaunchMode, Program};
use rjvm_runtime::model::known::{Known, KnownMethod, field};
use rjvm_runtime::model::thread::{JResult, Thread};
use rjvm_runtime::model::{ClassId, FieldId};

/// The main jar's manifest has `Enable-Final-Field-Mutation: ALL-UNNAMED`.
static UNNAMED_ARE_EXEMPT: AtomicBool = AtomicBool::new(false);

/// Applies the `Enable-Final-Field-Mutation` attribute of the main jar, if `program` is one.
pub(super) fn apply_manifest(t: &mut Thread, program: &Program) -> JResult<()> {
    const NAME: &str = "Enable-Final-Field-Mutation";
    if program.mode == LaunchMode::Jar {
        let jar = platform_strings::decode(t, &program.name)?;
        match manifest::main_attribute(t, &jar, NAME)?.as_deref() {
            Some("ALL-UNNAMED") => UNNAMED_ARE_EXEMPT.store(true, Ordering::Relaxed),
            Some(other) => rjvm_runtime::fatal(format_args!("{NAME} in the manifest is \"{other}\", not ALL-UNNAMED")),
            None => {}
        }
    }
    Ok(())
}

/// Whether final field mutation is enabled for the module of `writer`.
pub(super) fn is_mutation_enabled(writer: ClassId) -> bool {
    writer.module().name.is_none() && UNNAMED_ARE_EXEMPT.load(Ordering::Relaxed)
        || writer.module().is_among(&rjvm_options::get().final_field_mutation_modules)
}

/// Throws unless the package of `field` is open to `writer`, or exported to it where the field and its class are public.
/// `Module.addOpens` and agents do not count: only module declarations, options and the main jar's manifest do.
pub(super) fn check_deep_access(t: &mut Thread, field: FieldId, writer: Option<ClassId>) -> JResult<()> {
    let (holder, module) = (field.holder, field.holder.module());
    let is_public = field.flags.is_public() && holder.flags.is_public();
    let package = holder.package.name.to_string().replace('/', ".");
    let Some(writer) = writer else {
        if is_public && (module.is_open || holder.package.exported_to_all.load(Ordering::Acquire)) {
            return Ok(());
        }
        let message = format!("JNI attached thread with no caller frame cannot set final field {field} (in {module})");
        return Err(t.throw(Known::IllegalAccessException, message));
    };
    if module.is_open || module == writer.module() {
        return Ok(());
    }
    let name = t.new_string(&package)?;
    let [from, to] = [holder, writer].map(|class| t.keep(class.module().object.get(t)));
    let must_be_open = !is_public;
    if t.invoke(KnownMethod::ModuleIsExplicitlyExportedOrOpened, &[&from, &name, &to, &must_be_open])? {
        return Ok(());
    }
    // The launcher applies `Add-Opens` and `Add-Exports` after the boot, for all unnamed modules.
    let all_unnamed = Known::Module.load(t).map(|class| t.keep(class.mirror(t).get_ref(field::MODULE_ALL_UNNAMED)))?;
    if writer.module().name.is_none()
        && t.invoke(KnownMethod::ModuleIsReflectivelyExportedOrOpened, &[&from, &name, &all_unnamed, &must_be_open])?
    {
        return Ok(());
    }
    let (directive, writer_module) = (if is_public { "exports" } else { "opens" }, writer.module());
    let message = format!(
        "final field {field} may not be written by {writer}: {module} does not explicitly \"{directive}\" package \
         {package} to {writer_module}"
    );
    Err(t.throw(Known::IllegalAccessException, message))
}
