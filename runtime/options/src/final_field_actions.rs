//! What a write to a final field does, from rjvm's flags and those of JEP 500.

use crate::{Action, Options, Route};

impl Options {
    /// Whether one of JEP 500's flags is given, so that reflection follows the rules of JDK 26.
    pub fn follows_jep_500(&self) -> bool {
        self.illegal_final_field_mutation.is_some() || !self.final_field_mutation_modules.is_empty()
    }

    /// The action for a check that JDK 26 makes: of `Field.set`, or of `Lookup.unreflectSetter` for `Route::Handle`.
    pub fn get_jep_500_action(&self, route: Route) -> Action {
        let default = if self.verify_constant_fields { self.constant_field_actions.get(route) } else { Action::Warn };
        self.illegal_final_field_mutation.unwrap_or(default)
    }

    /// The action for a write to a final field by `route`. It is `Allow` where verification is off.
    pub fn get_write_action(&self, route: Route) -> Action {
        let has_own_action = || self.illegal_final_field_mutation.is_none() && self.is_named("ConstantFieldAction");
        match route {
            Route::Reflection if self.follows_jep_500() => self.get_jep_500_action(route),
            // JDK 26 checks the creation of a setter, and not its calls.
            Route::Handle if self.follows_jep_500() && !has_own_action() => Action::Allow,
            _ if self.verify_constant_fields => self.constant_field_actions.get(route),
            _ => Action::Allow,
        }
    }
}
