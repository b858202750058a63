//! The VM's flags, as `HotSpotDiagnosticMXBean` shows them. None can be changed while the VM runs.

use rjvm_options::{Origin, ReportedFlag};
use rjvm_runtime::classes::strings;
use rjvm_runtime::{Handle, JResult, Known, KnownMethod, Thread, field};

use rjvm_natives::builtin::{natives, nothing};

natives! {
    "com/sun/management/internal/Flag" {
        "initialize" => nothing,
        "getInternalFlagCount" => |_: &mut Thread| Ok(rjvm_options::get().report_flags().len() as i32),
        "getAllFlagNames" => |t: &mut Thread| {
            t.new_string_array(&rjvm_options::get().report_flags().iter().map(|flag| flag.name).collect::<Vec<_>>())
        },
        "getFlags([Ljava/lang/String;[Lcom/sun/management/internal/Flag;I)I" => get_flags,
    }
}

/// Fills `result` with the flags in `names`, or with all flags if that is null, and returns their count.
fn get_flags(t: &mut Thread, names: Option<Handle>, result: Handle) -> JResult<i32> {
    let mut flags = rjvm_options::get().report_flags();
    if let Some(names) = names {
        let names = names.get(t);
        let names: Vec<_> =
            (0..names.length()).filter_map(|index| names.element(index)).map(strings::to_rust).collect();
        flags.retain(|flag| names.iter().any(|name| name == flag.name));
    }
    flags.truncate(result.get(t).length());
    let (origins, constructor) = (Known::Origin.initialize(t)?, KnownMethod::FlagInit.resolve(t)?);
    for (index, ReportedFlag { name, value, origin, .. }) in flags.iter().enumerate() {
        let origin = match origin {
            Origin::Default => field::ORIGIN_DEFAULT,
            Origin::CommandLine => field::ORIGIN_VM_CREATION,
            Origin::Environment => field::ORIGIN_ENVIRON_VAR,
            Origin::ConfigFile => field::ORIGIN_CONFIG_FILE,
            Origin::Ergonomic | Origin::Overridden => field::ORIGIN_ERGONOMIC,
        };
        let origin = t.keep(origins.mirror(t).get_ref(origin));
        let (name, value) = (t.new_string(name)?, t.new_string(value)?);
        let flag = t.construct(constructor, &[&name, &value, &false, &true, &origin])?;
        result.get(t).set_element(index, flag.get(t));
    }
    Ok(flags.len() as i32)
}
