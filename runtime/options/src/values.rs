//! The types that a flag's value can have, and how each is written on a command line.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::PathBuf;

use os_str_bytes::OsStrBytesExt;
use wildmatch::WildMatch;

/// A type that a `-XX` flag can hold.
pub trait FlagValue {
    /// What stands for the value in help text, or `None` for a flag that is switched with `+` and `-`.
    const PLACEHOLDER: Option<&'static str>;

    /// The name of the C++ type that `PrintFlagsFinal` shows.
    const TYPE_NAME: &'static str = "ccstr";

    /// Applies one occurrence of the flag. The error says what would have been accepted.
    fn assign(&mut self, text: &str) -> Result<(), String>;

    /// Like [`FlagValue::assign`], for an argument that need not be UTF-8.
    fn assign_argument(&mut self, argument: &OsStr) -> Result<(), String> {
        self.assign(&argument.to_string_lossy())
    }

    /// The value as the user would write it.
    fn show(&self) -> String;

    /// The value as programs and scripts expect to read it.
    fn plain(&self) -> String {
        self.show()
    }
}

impl FlagValue for bool {
    const PLACEHOLDER: Option<&'static str> = None;
    const TYPE_NAME: &'static str = "bool";

    fn assign(&mut self, text: &str) -> Result<(), String> {
        *self = text == "+";
        Ok(())
    }

    fn show(&self) -> String {
        self.to_string()
    }
}

macro_rules! integer_flag_values {
    ($($type:ty: $type_name:literal;)*) => {$(
        impl FlagValue for $type {
            const PLACEHOLDER: Option<&'static str> = Some("N");
            const TYPE_NAME: &'static str = $type_name;

            fn assign(&mut self, text: &str) -> Result<(), String> {
                let value = parse_integer(text).and_then(|value| value.try_into().ok());
                *self = value.ok_or_else(|| format!("expected an integer from {} to {}", Self::MIN, Self::MAX))?;
                Ok(())
            }

            fn show(&self) -> String {
                self.to_string()
            }
        }
    )*};
}

integer_flag_values! {
    i32: "int";
    u32: "uint";
    u64: "uint64_t";
}

/// Parses HotSpot's syntax of integers: decimal or `0x` digits, with an optional sign and one of [`SIZE_SUFFIXES`].
fn parse_integer(text: &str) -> Option<i128> {
    let text = text.to_ascii_lowercase();
    let (digits, shift) = SIZE_SUFFIXES
        .iter()
        .find_map(|&(suffix, shift)| Some((text.strip_suffix(suffix)?, shift)))
        .unwrap_or((&text, 0));
    let count = digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| i128::from_str_radix(hex, 16));
    count.ok()?.checked_mul(1 << shift)
}

impl FlagValue for f64 {
    const PLACEHOLDER: Option<&'static str> = Some("PERCENT");
    const TYPE_NAME: &'static str = "double";

    fn assign(&mut self, text: &str) -> Result<(), String> {
        let percentage = text.parse().ok().filter(|percentage| (0.0..=100.0).contains(percentage));
        *self = percentage.ok_or("expected a number from 0 to 100")?;
        Ok(())
    }

    fn show(&self) -> String {
        self.to_string()
    }

    fn plain(&self) -> String {
        format!("{self:?}")
    }
}

/// Replaces each `placeholder` in `name` with `value`.
pub fn substitute(name: &OsStr, placeholder: &str, value: &str) -> OsString {
    name.split(placeholder).collect::<Vec<_>>().join(value.as_ref())
}

/// Replaces `%p` in a file name with the process id, so that forked VMs do not overwrite each other's files.
pub fn with_process_id(name: impl AsRef<OsStr>) -> OsString {
    substitute(name.as_ref(), "%p", &std::process::id().to_string())
}

impl FlagValue for Option<PathBuf> {
    const PLACEHOLDER: Option<&'static str> = Some("FILE");

    fn assign(&mut self, text: &str) -> Result<(), String> {
        self.assign_argument(text.as_ref())
    }

    /// An empty `argument` resets the flag.
    fn assign_argument(&mut self, argument: &OsStr) -> Result<(), String> {
        *self = (!argument.is_empty()).then(|| with_process_id(argument).into());
        Ok(())
    }

    fn show(&self) -> String {
        self.as_ref().map(|path| path.display().to_string()).unwrap_or_default()
    }
}

/// A number of bytes, written with an optional `k`, `m`, `g` or `t`.
pub type Size = usize;

const SIZE_SUFFIXES: [(char, u32); 4] = [('t', 40), ('g', 30), ('m', 20), ('k', 10)];

impl FlagValue for Size {
    const PLACEHOLDER: Option<&'static str> = Some("SIZE");
    const TYPE_NAME: &'static str = "size_t";

    fn assign(&mut self, text: &str) -> Result<(), String> {
        let bytes = parse_integer(text).and_then(|bytes| bytes.try_into().ok());
        *self = bytes.ok_or("expected a size such as 512k, 64m or 2g")?;
        Ok(())
    }

    fn show(&self) -> String {
        match SIZE_SUFFIXES.iter().find(|&&(_, shift)| *self != 0 && self.trailing_zeros() >= shift) {
            Some((suffix, shift)) => format!("{}{suffix}", self >> shift),
            None => self.to_string(),
        }
    }

    fn plain(&self) -> String {
        self.to_string()
    }
}

/// A list of members, each written `package.Class.member`, in which `*` matches any run of characters, and `?` one.
/// Repeating the flag adds to the list.
#[derive(Clone, Debug, Default)]
pub struct Patterns(Vec<WildMatch>);

impl Patterns {
    /// Whether the user gave no pattern.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a pattern names this member. The class name may be in internal (`a/B`) or binary (`a.B`) form.
    pub fn matches(&self, class: &str, member: &str) -> bool {
        !self.is_empty() && {
            let name = format!("{}.{member}", class.replace('/', "."));
            self.0.iter().any(|pattern| pattern.matches(&name))
        }
    }
}

impl FlagValue for Patterns {
    const PLACEHOLDER: Option<&'static str> = Some("PATTERN,...");
    const TYPE_NAME: &'static str = "ccstrlist";

    fn assign(&mut self, text: &str) -> Result<(), String> {
        for pattern in text.split(',').filter(|pattern| !pattern.is_empty()) {
            let pattern = pattern.trim().replace("::", ".").replace('/', ".");
            if !pattern.contains(['.', '*']) {
                return Err("expected names such as app.Config.limit or app.*".into());
            }
            self.0.push(WildMatch::new(&pattern));
        }
        Ok(())
    }

    fn show(&self) -> String {
        self.0.iter().map(WildMatch::pattern).collect::<Vec<_>>().join(",")
    }
}

/// A list of names, separated by commas or spaces. Repeating the flag adds to the list.
#[derive(Clone, Debug, Default)]
pub struct Names(pub Vec<String>);

impl FlagValue for Names {
    const PLACEHOLDER: Option<&'static str> = Some("NAME,...");
    const TYPE_NAME: &'static str = "ccstrlist";

    fn assign(&mut self, text: &str) -> Result<(), String> {
        self.0.extend(text.split([',', ' ']).filter(|name| !name.is_empty()).map(String::from));
        Ok(())
    }

    fn show(&self) -> String {
        self.0.join(",")
    }
}

macro_rules! named_enum {
    ($(#[$meta:meta])* $type:ident, $what:literal { $($(#[$doc:meta])* $variant:ident = $name:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $type { $($(#[$doc])* $variant,)* }

        impl $type {
            /// Every variant, in the order of declaration.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The spelling in flags, warnings and reports.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }

        impl std::str::FromStr for $type {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let found = Self::ALL.iter().copied().find(|variant| variant.name() == text);
                found.ok_or_else(|| format!("'{text}' is not {}; expected one of {}", $what, [$($name),*].join(", ")))
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str(self.name())
            }
        }
    };
}

named_enum! {
    /// What is done with snapshots.
    AotMode, "a mode" {
        /// Use the snapshot if it fits.
        Auto = "auto",
        /// Fail if it does not.
        On = "on",
        /// Use none.
        Off = "off",
        /// Train.
        Record = "record",
        /// Assemble the record of a training run.
        Create = "create",
    }
}

impl FlagValue for AotMode {
    const PLACEHOLDER: Option<&'static str> = Some("auto|on|off|record|create");

    fn assign(&mut self, text: &str) -> Result<(), String> {
        text.parse().map(|mode| *self = mode)
    }

    fn show(&self) -> String {
        self.to_string()
    }
}

named_enum! {
    /// The API through which a final field is written.
    Route, "a route" {
        /// `Field.set` and its primitive forms.
        Reflection = "reflection",
        /// A setter method handle or a var handle.
        Handle = "handle",
        /// `Set<Type>Field` and `SetStatic<Type>Field`.
        Jni = "jni",
        /// Either `Unsafe` class.
        Unsafe = "unsafe",
        /// `putfield` or `putstatic` outside an initializer, which old class files may do.
        Bytecode = "bytecode",
    }
}

named_enum! {
    /// What happens when a program writes a final field.
    Action, "an action" {
        /// The write goes ahead silently.
        Allow = "allow",
        /// One warning for each field and call site.
        Warn = "warn",
        /// A warning with a stack trace for every write.
        Debug = "debug",
        /// The write throws, and stores nothing.
        Deny = "deny",
    }
}

/// An [`Action`] for each [`Route`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Actions([Action; Route::ALL.len()]);

impl Actions {
    /// The same action on every route.
    pub const fn all(action: Action) -> Self {
        Self([action; Route::ALL.len()])
    }

    pub(crate) fn get(&self, route: Route) -> Action {
        self.0[route as usize]
    }

    pub(crate) fn set(&mut self, route: Route, action: Action) {
        self.0[route as usize] = action;
    }
}

impl FlagValue for Actions {
    const PLACEHOLDER: Option<&'static str> = Some("[ROUTE:]ACTION,...");

    fn assign(&mut self, text: &str) -> Result<(), String> {
        for item in text.split(',') {
            match item.split_once(':') {
                Some((route, action)) => self.set(route.parse()?, action.parse()?),
                None => *self = Self::all(item.parse()?),
            }
        }
        Ok(())
    }

    fn show(&self) -> String {
        if *self == Self::all(self.0[0]) {
            return self.0[0].to_string();
        }
        Route::ALL.iter().map(|&route| format!("{route}:{}", self.get(route))).collect::<Vec<_>>().join(",")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed<T: FlagValue>(mut value: T, text: &str) -> Result<T, String> {
        value.assign(text).map(|()| value)
    }

    #[test]
    fn sizes_take_suffixes_and_reject_overflow() {
        assert_eq!(parsed(0usize, "64M"), Ok(64 << 20));
        assert_eq!(parsed(0usize, "1025"), Ok(1025));
        assert_eq!(parsed(0usize, "0x10k"), Ok(16 << 10));
        assert_eq!((1536usize << 20).show(), "1536m");
        for bad in ["", "m", "-1", "1.5g", "12x", "99999999999t"] {
            assert!(parsed(0usize, bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn integers_use_the_syntax_of_sizes_and_percentages_are_bounded() {
        assert_eq!([parsed(0i32, "-1"), parsed(0i32, "2k"), parsed(0i32, "0x10")], [Ok(-1), Ok(2048), Ok(16)]);
        assert!(parsed(0u32, "-1").is_err() && parsed(0u32, "4g").is_err());
        assert_eq!(parsed(0.0, "1e1"), Ok(10.0));
        assert!(parsed(0.0, "NaN").is_err() && parsed(0.0, "100.5").is_err());
    }

    #[test]
    fn patterns_match_members_and_wildcards() {
        let patterns = parsed(Patterns::default(), "a.B.f,a.c.*,*Test::run*Fast").unwrap();
        assert!(patterns.matches("a/B", "f"));
        assert!(patterns.matches("a.c.d.E", "g"));
        assert!(patterns.matches("x/MyTest", "runVeryFast"));
        assert!(!patterns.matches("a/B", "ff"));
        assert!(!patterns.matches("a/cd/E", "g"));
        assert!(!patterns.matches("x/MyTest", "walkFast"));
        assert!(parsed(Patterns::default(), "limit").is_err());
    }

    #[test]
    fn later_actions_refine_earlier_ones() {
        let actions = parsed(Actions::all(Action::Warn), "deny,jni:debug").unwrap();
        assert_eq!((actions.get(Route::Unsafe), actions.get(Route::Jni)), (Action::Deny, Action::Debug));
        assert_eq!(parsed(Actions::all(Action::Warn), &actions.show()), Ok(actions));
        assert!(parsed(actions, "jni:forbid").unwrap_err().contains("allow, warn, debug, deny"));
    }
}
