//! The output of `-XX:+PrintFlagsFinal`, `PrintFlagsInitial` and `PrintCommandLineFlags`.
//!
//! Invariant: the formats are HotSpot's, because server launchers and scripts parse them.

use rjvm_options::{Options, Origin, ReportedFlag};

/// Returns a row for each flag: its type, name, value, kind and origin.
pub fn format_table(options: &Options) -> String {
    let format_row = |ReportedFlag { name, type_name, mut value, origin }| {
        if let ("double", Ok(number)) = (type_name, value.parse::<f64>()) {
            value = format!("{number:.6}");
        }
        let origin = match origin {
            Origin::Default => "default",
            Origin::CommandLine => "command line",
            Origin::Environment => "environment",
            Origin::ConfigFile => "config file",
            Origin::Ergonomic => "ergonomic",
            Origin::Overridden => "command line, ergonomic",
        };
        format!("{type_name:>9} {name:<40} = {value:<30} {:>20} {{{origin}}}\n", "{product}")
    };
    format!("[Global flags]\n{}", options.report_flags().into_iter().map(format_row).collect::<String>())
}

/// Returns one line with an option for each flag that does not have its default origin.
pub fn format_command_line(options: &Options) -> String {
    let flags = options.report_flags().into_iter().filter(|flag| flag.origin != Origin::Default);
    let format_option = |ReportedFlag { name, type_name, value, .. }| match type_name {
        "bool" => format!("-XX:{}{name} ", if value == "true" { '+' } else { '-' }),
        _ => format!("-XX:{name}={value} "),
    };
    flags.map(format_option).chain(["\n".into()]).collect()
}
