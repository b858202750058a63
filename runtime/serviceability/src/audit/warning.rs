//! The text of the warning about a write to a final field.

use rjvm_options::Route;
use rjvm_runtime::classes::strings;
use rjvm_runtime::diagnostic;
use rjvm_runtime::execution::backtrace;
use rjvm_runtime::execution::frames::JavaFrame;
use rjvm_runtime::model::known::field;
use rjvm_runtime::model::thread::Thread;
use rjvm_runtime::model::{ClassId, FieldId};

/// A frame as a stack trace shows it.
pub(super) fn format_frame(JavaFrame { method, bci }: JavaFrame) -> String {
    backtrace::show(method, bci)
}

/// The jar, directory or module of the JDK that a class came from, as a URL.
pub(super) fn get_code_source(t: &Thread, class: ClassId) -> Option<String> {
    let Some(domain) = class.mirror(t).get_ref(field::CLASS_PROTECTION_DOMAIN) else {
        return class.module().location().map(|location| location.to_string());
    };
    let source = domain.get_ref(field::PROTECTION_DOMAIN_SOURCE)?;
    let location = strings::to_rust(source.get_ref(field::CODE_SOURCE_LOCATION)?);
    // That string has `//` after every scheme, even in an opaque URL such as `jar:file:/app.jar!/`.
    let authority = source.get_ref(field::CODE_SOURCE_URL)?.get_ref(field::URL_AUTHORITY).map(strings::to_rust);
    let is_opaque = authority.is_none_or(|it| it.is_empty())
        && location.split_once("://").is_some_and(|(_, path)| !path.starts_with('/'));
    Some(if is_opaque { location.replacen("://", ":", 1) } else { location })
}

/// The writer's method, line and jar.
pub(super) fn format_writer(t: &Thread, site: Option<JavaFrame>) -> String {
    let Some(site) = site else { return "native code".into() };
    let source = get_code_source(t, site.method.holder);
    let class = site.method.holder.to_string();
    let location = match class.split_once("$$Lambda/") {
        Some((host, _)) => format!("a method reference in {host}"),
        None => format_frame(site),
    };
    source.map(|source| format!("{location} from {source}")).unwrap_or(location)
}

fn format_allowing_option(route: Route, site: Option<JavaFrame>) -> String {
    let module = site.and_then(|site| site.method.holder.module().name);
    match route {
        Route::Reflection | Route::Handle => {
            format!("--enable-final-field-mutation={}", module.map_or("ALL-UNNAMED".into(), |name| name.to_string()))
        }
        _ => format!("-XX:ConstantFieldAction={route}:allow"),
    }
}

pub(super) fn print_warning(t: &Thread, field: FieldId, route: Route, site: Option<JavaFrame>, stack: &[String]) {
    let stack: String = stack.iter().map(|frame| format!("\tat {frame}\n")).collect();
    diagnostic!(
        "WARNING: final field {field} was written by {route} in {}\n{stack}\
         WARNING: Results stay right, but code that folded the field is discarded. Make the field non-final, call \
         rjvm.ConstantFields.declareMutable, or accept such writes with {}",
        format_writer(t, site),
        format_allowing_option(route, site),
    );
}
