//! Text derived from the tables of options: `--help`, `--help-extra` and `docs/flags.md`.

use rjvm_options::{FLAGS, Flag, Group, Options};

use crate::arguments::standard::{STANDARD, Standard, Value};

const USAGE: &str = "\
Usage: rjvm [OPTIONS] CLASS [ARGUMENTS]
       rjvm [OPTIONS] -jar FILE [ARGUMENTS]
       rjvm [OPTIONS] -m MODULE[/CLASS] [ARGUMENTS]
       rjvm [OPTIONS] FILE.java [ARGUMENTS]
";

const GROUPS: [(Group, &str); 7] = [
    (Group::ConstantFields, "Constant fields"),
    (Group::Compilation, "Compilation"),
    (Group::Snapshots, "Snapshots"),
    (Group::Memory, "Memory"),
    (Group::Diagnostics, "Diagnostics"),
    (Group::Checks, "Checks of the VM"),
    (Group::Budgets, "Diagnostic budgets of the graph builder"),
];

/// What the short help shows beside the flags of constant fields.
const COMMON: [&str; 7] = ["--class-path", "-D", "-Xmx", "-Xlog", "--print-java-home", "--version", "--help-extra"];
const COMMON_SNAPSHOT_FLAGS: [&str; 2] = ["AOTCacheOutput", "AOTCache"];

const WIDTH: usize = 100;
const INDENT: usize = 36;

/// A flag as the user would write it to change its default.
pub fn flag_syntax(flag: &Flag) -> String {
    match flag.placeholder {
        Some(placeholder) => format!("-XX:{}={placeholder}", flag.name),
        None if (flag.show)(&Options::default()) == "true" => format!("-XX:-{}", flag.name),
        None => format!("-XX:+{}", flag.name),
    }
}

fn option_syntax(option: &Standard) -> String {
    let names = option.names.join(", ");
    match option.value {
        Value::None => names,
        Value::Separate(value) => format!("{names} {value}"),
        Value::Joined(value) => format!("{names}{value}"),
        Value::Optional(value) => format!("{names}[:{value}]"),
    }
}

/// A flag's description, with its default where that is not plain from the syntax.
fn flag_help(flag: &Flag) -> String {
    match (flag.show)(&Options::default()).as_str() {
        "" | "0" | "false" => flag.help.trim().into(),
        "true" => format!("On by default.{}", flag.help),
        default => format!("{} Default: `{default}`.", flag.help.trim()),
    }
}

fn flag_row(flag: &Flag) -> (String, String) {
    (flag_syntax(flag), flag_help(flag))
}

fn flags_of(group: Group) -> impl Iterator<Item = (String, String)> {
    FLAGS.iter().filter(move |flag| flag.group == group).map(flag_row)
}

fn options_where(wanted: impl Fn(&Standard) -> bool) -> impl Iterator<Item = (String, String)> {
    STANDARD.iter().filter(move |option| wanted(option)).map(|option| (option_syntax(option), option.help.into()))
}

/// A heading, then each syntax with its description wrapped in a column beside it.
fn section(title: &str, rows: impl Iterator<Item = (String, String)>) -> String {
    let mut text = format!("\n{title}:\n");
    let indent = " ".repeat(INDENT);
    for (syntax, help) in rows {
        let mut start = format!("{:INDENT$}", format!("  {syntax} "));
        if start.len() > INDENT {
            text += &format!("  {syntax}\n");
            start.clone_from(&indent);
        }
        let layout = textwrap::Options::new(WIDTH).initial_indent(&start).subsequent_indent(&indent);
        // A flag's name must not be broken at a hyphen.
        text += &textwrap::fill(&help.replace('`', ""), layout.word_splitter(textwrap::WordSplitter::NoHyphenation));
        text.push('\n');
    }
    text
}

/// `--help`: rjvm's own flags, and a few of `java`'s.
pub fn short() -> String {
    let (group, title) = GROUPS[0];
    let common = options_where(|option| COMMON.contains(&option.names[0]));
    let snapshots = FLAGS.iter().filter(|flag| COMMON_SNAPSHOT_FLAGS.contains(&flag.name)).map(flag_row);
    let sections = [
        section(title, flags_of(group)),
        section("Snapshots", snapshots),
        section("Options of java, and others", common),
    ];
    format!("{USAGE}{}", sections.concat())
}

/// `--help-extra`: everything.
pub fn full() -> String {
    let flags: String = GROUPS.iter().map(|&(group, title)| section(title, flags_of(group))).collect();
    format!("{USAGE}{flags}{}", section("Standard options", options_where(|_| true)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arguments::foreign::{FOREIGN, Treatment};
    use crate::log::TAGS;

    fn table(title: &str, heading: &str, rows: impl Iterator<Item = (String, String)>) -> String {
        let rows = rows.map(|(syntax, help)| format!("| `{}` | {help} |\n", syntax.replace('|', "\\|")));
        format!("\n## {title}\n\n| {heading} | Meaning |\n|---|---|\n{}", rows.collect::<String>())
    }

    fn foreign_table() -> String {
        let rows = FOREIGN.iter().map(|row| {
            let treatment = match row.treatment {
                Treatment::NoEffect => "Accepted, with no effect",
                Treatment::Warn => "Ignored, with a warning",
                Treatment::Refuse => "Refused",
            };
            let format_entry = |(name, value): (&str, Option<&str>)| match value {
                Some(value) => format!("`{name}` (unless `{value}`)"),
                None => format!("`{name}`"),
            };
            let names: Vec<_> = row.list_entries().map(format_entry).collect();
            format!("| {treatment} | {} | {} |\n", row.subject, names.join(", "))
        });
        format!(
            "\n## Options of other VMs\n\n\
             An option that is off, 0 or empty is accepted silently, unless the table shows another value for it.\n\
             The flags of HotSpot 25 that are not on this page tune parts that rjvm does not have, and have no effect.\n\n\
             | Treatment | About | Names |\n|---|---|---|\n{}",
            rows.collect::<String>()
        )
    }

    #[test]
    fn the_flag_reference_is_up_to_date() {
        let mut page = String::from(
            "# Flags\n\n\
             Options are read from `JAVA_TOOL_OPTIONS`, `JDK_JAVA_OPTIONS`, the command line with its `@argfiles`, and\n\
             `_JAVA_OPTIONS`, in that order; a later one wins. `-XX:+Name` turns a switch on, and `-XX:-Name` off.\n\n\
             This page is generated from the option tables: `UPDATE_EXPECT=1 cargo test --bin rjvm` rewrites it.\n",
        );
        page.extend(GROUPS.iter().map(|&(group, title)| table(title, "Flag", flags_of(group))));
        page += &table("Standard options", "Option", options_where(|_| true));
        page += &table("Log tags", "Tag", TAGS.iter().map(|&(tag, meaning)| (tag.into(), meaning.into())));
        page += &format!("\n```text\n{}```\n{}", crate::log::SYNTAX, foreign_table());
        expect_test::expect_file!["../docs/flags.md"].assert_eq(&page);
    }

    #[test]
    fn the_short_help_fits_a_screen_and_has_every_common_option() {
        let help = short();
        assert!(help.lines().count() <= 45 && help.lines().all(|line| line.len() <= WIDTH), "{help}");
        assert!(COMMON.iter().all(|name| help.contains(&format!("\n  {name}"))), "{help}");
    }
}
