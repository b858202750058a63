//! `-ea` and `-da`: the rules that decide which classes run with assertions.

/// Which classes run with assertions.
#[derive(Clone, Debug, Default)]
pub struct Assertions {
    /// The default for classes outside the boot loader.
    pub user_default: bool,
    /// The default for the boot loader's classes.
    pub system_default: bool,
    /// Rules for single classes, in the order given.
    pub classes: Vec<AssertionRule>,
    /// Rules for packages and those below them, in the order given. The unnamed package is `""`.
    pub packages: Vec<AssertionRule>,
}

/// One `-ea:name` or `-da:name`.
#[derive(Clone, Debug)]
pub struct AssertionRule {
    /// The class or package, with dots.
    pub name: String,
    /// Whether assertions are on there.
    pub enabled: bool,
}

impl Assertions {
    /// Whether assertions are on in a class, named in internal or binary form. The most specific rule wins, and among
    /// equals the last.
    pub fn enabled(&self, class: &str, in_boot_loader: bool) -> bool {
        let default = if in_boot_loader { self.system_default } else { self.user_default };
        if self.classes.is_empty() && self.packages.is_empty() {
            return default;
        }
        let class = class.replace('/', ".");
        let find = |rules: &[AssertionRule], name: &str| Some(rules.iter().rfind(|rule| rule.name == name)?.enabled);
        let by_package = || match class.contains('.') {
            true => class.rmatch_indices('.').find_map(|(dot, _)| find(&self.packages, &class[..dot])),
            false => find(&self.packages, ""),
        };
        find(&self.classes, &class).or_else(by_package).unwrap_or(default)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_specific_assertion_rule_wins() {
        let rule = |name: &str, enabled| AssertionRule { name: name.into(), enabled };
        let assertions = Assertions {
            classes: vec![rule("a.b.Loud", true)],
            packages: vec![rule("a.b", false), rule("a", true), rule("", true)],
            ..Assertions::default()
        };
        let enabled = ["a/b/Loud", "a/b/c/Quiet", "a/X", "ab/X", "Main"].map(|class| assertions.enabled(class, false));
        assert_eq!(enabled, [true, false, true, false, true]);
    }
}
