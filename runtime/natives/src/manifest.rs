//! Reads a jar's manifest, with the JDK's own classes.

use rjvm_runtime::classes::strings;
use rjvm_runtime::{Handle, JResult, KnownMethod, Thread};

/// The value of a main attribute of the jar at `path`, without the spaces around it.
pub fn main_attribute(t: &mut Thread, path: &Handle, name: &str) -> JResult<Option<String>> {
    let constructor = KnownMethod::JarFileInit.resolve(t)?;
    let jar = t.construct(constructor, &[path])?;
    let manifest: Option<Handle> = t.invoke(KnownMethod::JarFileGetManifest, &[&jar])?;
    t.invoke::<()>(KnownMethod::ZipFileClose, &[&jar])?;
    let Some(manifest) = manifest else { return Ok(None) };
    let attributes: Handle = t.invoke(KnownMethod::ManifestGetMainAttributes, &[&manifest])?;
    let name = t.new_string(name)?;
    let value: Option<Handle> = t.invoke(KnownMethod::AttributesGetValue, &[&attributes, &name])?;
    Ok(value.map(|value| strings::to_rust(value.get(t)).trim().into()))
}
