//! The built-ins of `Module`, through which the VM learns what each module reads and exports.

use std::sync::atomic::Ordering;

use rjvm_runtime::classes::modules::{self, Description};
use rjvm_runtime::classes::strings;
use rjvm_runtime::model::meta::{Lease, Meta};
use rjvm_runtime::model::{ModuleId, Package};
use rjvm_runtime::{Handle, JResult, Known, Symbol, Thread};

use super::internal_name;
use crate::builtin::natives;

natives! {
    "java/lang/Module" {
        "addExports0" => add_exports,
        "addExportsToAll0" => add_exports_to_all,
        "addExportsToAllUnnamed0" => add_exports_to_all_unnamed,
        "addReads0" => add_reads,
        "defineModule0" => define,
    }
}

fn define(
    t: &mut Thread,
    module: Handle,
    is_open: bool,
    version: Option<Handle>,
    location: Option<Handle>,
    packages: Option<Handle>,
) -> JResult<()> {
    let [version, location] =
        [version, location].map(|text| text.map(|text| Lease::new(strings::to_mutf8(text.get(t)))));
    let packages = packages.map(|array| array.get(t));
    let names =
        packages.into_iter().flat_map(|array| (0..array.length()).filter_map(move |index| array.element(index)));
    let packages = names.map(|name| Lease::new(internal_name(name))).collect();
    modules::define(t, &module, &Description { is_open, version, location, packages })
}

fn module_of(t: &mut Thread, object: &Handle, role: &str) -> JResult<ModuleId> {
    let module = modules::module_of(object.get(t));
    module.ok_or_else(|| t.throw(Known::IllegalArgumentException, format_args!("{role} is invalid")))
}

/// Null for `to` stands for all unnamed modules.
fn add_reads(t: &mut Thread, from: Handle, to: Option<Handle>) -> JResult<()> {
    let from = module_of(t, &from, "from_module")?;
    match to {
        Some(to) => from.add_reads(module_of(t, &to, "to_module")?),
        None => from.reads_all_unnamed.store(true, Ordering::Release),
    }
    Ok(())
}

/// Applies `export` to a package of a module. An open module has nothing left to export.
fn export(t: &mut Thread, module: &Handle, package: &Handle, export: impl FnOnce(Meta<Package>)) -> JResult<()> {
    let module = module_of(t, module, "from_module")?;
    if module.is_open {
        return Ok(());
    }
    let name = Symbol::owned_by(&module.loader.arena, internal_name(package.get(t)));
    let package = module.loader.find_package(name).filter(|package| package.module == module);
    let missing = format_args!("Package {name} not found in {module}");
    package.map(export).ok_or_else(|| t.throw(Known::IllegalArgumentException, missing))
}

fn add_exports(t: &mut Thread, from: Handle, package: Handle, to: Handle) -> JResult<()> {
    let to = module_of(t, &to, "to_module")?;
    export(t, &from, &package, |package| package.export_to(to))
}

fn add_exports_to_all(t: &mut Thread, from: Handle, package: Handle) -> JResult<()> {
    export(t, &from, &package, |package| package.exported_to_all.store(true, Ordering::Release))
}

fn add_exports_to_all_unnamed(t: &mut Thread, from: Handle, package: Handle) -> JResult<()> {
    export(t, &from, &package, |package| package.exported_to_all_unnamed.store(true, Ordering::Release))
}
