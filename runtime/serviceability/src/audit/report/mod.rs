//! `-XX:ConstantFieldReport`: JSON, or a page that carries the same JSON and draws it.
//!
//! Invariant: the program's names enter the page only inside that JSON, where no `<` is left to end its element.

use serde::Serialize;

use super::history::{self, Entry, Timeline};
use super::missed_folds;

#[derive(Serialize)]
struct Report {
    /// The main class, jar or source file. Its arguments may be secret, and reports get passed around.
    program: std::borrow::Cow<'static, str>,
    uptime_ms: u128,
    folding: bool,
    verifying: bool,
    fields: Vec<Entry>,
    not_folded: serde_json::Value,
    #[serde(flatten)]
    timeline: Timeline,
}

impl Report {
    fn collect() -> Report {
        let options = rjvm_options::get();
        // A source file is the first argument of the JDK's launcher.
        let position = usize::from(options.property("sun.java.launcher.mode") == Some("source".as_ref()));
        Report {
            program: options
                .property("sun.java.command")
                .and_then(|command| os_str_bytes::OsStrBytesExt::split(command, ' ').nth(position))
                .map(|program| program.to_string_lossy())
                .unwrap_or_default(),
            uptime_ms: rjvm_runtime::model::clock::uptime().as_millis(),
            folding: options.fold_constant_fields,
            verifying: super::is_verifying(),
            fields: history::list_entries(),
            not_folded: missed_folds::to_json(),
            timeline: history::get_timeline(),
        }
    }
}

fn render_page(json: &str) -> String {
    include_str!("page.html")
        .replace("/* style */", include_str!("page.css"))
        .replace("/* script */", include_str!("page.js"))
        .replace("/* report */", &json.replace('<', "\\u003c"))
}

/// Writes the report, if one is requested. A failure is printed to standard error.
pub(super) fn write_report() {
    let Some(path) = &rjvm_options::get().constant_field_report else { return };
    let is_page = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("html") || it.eq_ignore_ascii_case("htm"));
    let text = match is_page {
        true => serde_json::to_string(&Report::collect()).map(|json| render_page(&json)),
        false => serde_json::to_string_pretty(&Report::collect()).map(|json| json + "\n"),
    };
    if let Err(error) = std::fs::write(path, text.expect("a report has only strings for keys")) {
        rjvm_runtime::diagnostic!("Error: could not write the constant-field report {}: {error}", path.display());
    }
}
