//! `checkcast` and `instanceof`. A test for an interface is a search, so where the profile saw one class a guard on that
//! class settles it.

use super::paths::Path;
use crate::builder::policy::scale_required_count;
use crate::builder::program::TypeProfile;
use crate::builder::{Builder, Step, Stop, catch_path_end};
use crate::ir::{ClassId, Cond, Constant, Entry, Reason, RefStamp, Stamp, Value};
use crate::simplify::Condition;

impl Builder<'_> {
    /// Joins the paths that the current instruction has made, and continues if there are any.
    pub fn rejoin(&mut self, paths: Vec<Path>) -> Step {
        if self.join(paths) { Ok(()) } else { Err(Stop::Ended) }
    }

    /// The profile of the current instruction, without the classes that `object` cannot have here.
    pub fn type_profile(&self, object: Value) -> TypeProfile {
        let (method, bci) = self.site();
        let mut profile = self.program.type_profile(method, bci).unwrap_or_default();
        if let Some(bound) = self.ref_stamp(object).class {
            profile.classes.retain(|&(class, _)| self.program.is_subtype(class, bound));
        }
        profile
    }

    /// Whether an instruction has run so often that a class which it has not seen is unlikely to come.
    pub(super) fn is_mature(&self, profile: &TypeProfile) -> bool {
        profile.count
            >= scale_required_count(self.budgets.min_type_profile_count, self.program.call_count(self.graph.method))
    }

    pub fn is_instance_unless_null(&self, object: Value, class: ClassId) -> bool {
        self.graph.as_constant(object) == Some(Constant::Null)
            || self.ref_stamp(object).class.is_some_and(|known| self.program.is_subtype(known, class))
    }

    /// Continues where an object is not null, with a guard if the profile saw no null, and sharpens its class.
    fn inspect(&mut self, object: Value, tested: ClassId, probability: f32, nulls: &mut Vec<Path>) -> Step {
        let profile = self.type_profile(object);
        let non_null = self.is_non_null(object);
        if profile.count > 0 && !profile.null_seen && self.may_speculate(Reason::NullCheck) {
            self.guard(non_null, Reason::NullCheck)?;
        } else {
            self.filter(non_null, probability, nulls)?;
        }
        if let ([(class, _)], false) = (&profile.classes[..], profile.polymorphic)
            && self.is_mature(&profile)
            && self.program.class_info(tested).is_interface
            && !self.ref_stamp(object).exact
            && self.may_speculate(Reason::ClassProfile)
        {
            let is_profiled = Condition::new(Cond::EQ, self.load_class(object), self.graph.class(*class));
            self.guard(is_profiled, Reason::ClassProfile)?;
        }
        Ok(())
    }

    /// The class that a type test names. Null passes without it being resolved, so then the object has to be null.
    fn tested_class(&mut self, index: u16, object: Value) -> Step<Option<ClassId>> {
        let class = self.program.class_at(self.info().id, index);
        if class.is_none() {
            let is_null = self.is_null(object);
            self.guard(is_null, Reason::Unresolved)?;
        }
        Ok(class)
    }

    pub(super) fn check_cast(&mut self, index: u16) -> Step<Value> {
        let object = self.pop();
        let Some(class) = self.tested_class(index, object)? else { return Ok(self.graph.null()) };
        if self.is_instance_unless_null(object, class) {
            return Ok(object);
        }
        let mut paths = Vec::new();
        let checked = self.inspect(object, class, 0.9, &mut paths).and_then(|()| {
            let target = self.graph.class(class);
            let fits = Condition::new(Cond::SUBTYPE, self.load_class(object), target);
            self.check(fits, Reason::ClassCast, Entry::ThrowClassCast, &[object, target])
        });
        let stamp = catch_path_end(checked)?.map(|()| self.ref_stamp(object));
        paths.extend(stamp.map(|_| self.leave()));
        self.rejoin(paths)?;
        if let Some(stamp) = stamp {
            self.refine(object, Stamp::Ref(RefStamp { non_null: false, ..stamp }));
        }
        Ok(object)
    }

    /// Ends the path, and adds one to `next` for each way in which the test can come out.
    pub(super) fn instance_of(&mut self, index: u16, next_bci: u32, next: &mut Vec<Path>) -> Step {
        let object = self.pop();
        let mut failures = Vec::new();
        let probability = self.probability_of_truth(next_bci);
        let passed = match self.tested_class(index, object)? {
            Some(class) if self.graph.as_constant(object) != Some(Constant::Null) => {
                self.inspect(object, class, (1.0 + probability) / 2.0, &mut failures).and_then(|()| {
                    let fits = Condition::new(Cond::SUBTYPE, self.load_class(object), self.graph.class(class));
                    self.filter(fits, probability, &mut failures)
                })
            }
            _ => {
                failures.push(self.leave());
                Err(Stop::Ended)
            }
        };
        self.yield_outcomes(passed, failures, next)
    }

    /// Adds to `next` the current path with true pushed, unless it has ended, and the failures with false.
    pub fn yield_outcomes(&mut self, passed: Step, failures: Vec<Path>, next: &mut Vec<Path>) -> Step {
        let (one, zero) = (self.graph.int(1), self.graph.int(0));
        next.extend(catch_path_end(passed)?.map(|()| self.leave_with(Some(one))));
        for mut path in failures {
            path.slots.push(zero);
            next.push(path);
        }
        Err(Stop::Ended)
    }
}
