//! Proves an initializer safe by running it under watch.
//!
//! Invariant: each instruction is judged before it executes, and may write only to the class's own statics and to objects
//! that the trial made. So a trial that fails is undone by zeroing those statics.

mod inputs;
mod ownership;
mod rules;

use std::cell::RefCell;

use rjvm_runtime::classes::reset;
use rjvm_runtime::execution::frames::InterpretedFrame;
use rjvm_runtime::execution::stepping::{self, Stepping};
use rjvm_runtime::execution::{backtrace, monitors};
use rjvm_runtime::model::ClassState;
use rjvm_runtime::{ClassId, Handle, JResult, Known, Thread, Thrown, classes, snapshot};

use self::inputs::Inputs;
use self::ownership::{Ownership, Right};
use super::{Decision, decide, decision, is_stored, record_dependencies, relevant_supertypes, requests};
use crate::snapshot::assembly::optional;
use crate::snapshot::{process_state, storable};

/// An initializer that executes more instructions than this stays at run time.
const STEP_BUDGET: u32 = 2_000_000;
/// An initializer with more inputs than this stays at run time: validating them would cost as much as running it.
const MAX_INPUT_COUNT: usize = 20_000;

struct Trial {
    class: ClassId,
    steps: u32,
    objects: Ownership,
    inputs: Inputs,
    /// Why the initializer is not safe.
    failure: Option<String>,
    /// The frame and the position of an instruction whose result gets a right, once it is on the stack.
    awaited: Option<(usize, u16, Right)>,
    /// Frames below this one run a trusted method, and are not watched.
    trusted_below: Option<usize>,
    /// The monitors that `monitorenter` has taken.
    locked: Vec<Handle>,
    /// Subclasses without initializers, which count as initialized only if this trial succeeds.
    dependents: Vec<ClassId>,
}

thread_local! {
    /// The trials in progress, the innermost last.
    static TRIALS: RefCell<Vec<Trial>> = RefCell::default();
}

fn innermost<R>(action: impl FnOnce(&mut Trial) -> R) -> R {
    TRIALS.with_borrow_mut(|trials| action(trials.last_mut().expect("a trial is in progress")))
}

/// Initializes `class` if that is safe, and says whether it is now stored initialized.
pub(super) fn prove(t: &mut Thread, class: ClassId) -> bool {
    if class.state() > ClassState::Linked || decision(class).is_some() {
        return is_stored(class);
    }
    match requests::by_flags(class) {
        Ok(None) => {}
        Ok(Some(Decision::BuildTime(_))) | Err(_) => return false,
        Ok(Some(run_time)) => {
            decide(class, run_time);
            return false;
        }
    }
    let outcome = attempt(t, class);
    decide(class, outcome.clone().map_or_else(Decision::RunTime, |()| Decision::BuildTime("proven safe".into())));
    outcome.is_ok()
}

fn attempt(t: &mut Thread, class: ClassId) -> Result<(), String> {
    if process_state::is_per_process(class) {
        return Err("it holds state of the process".into());
    }
    unwatched(t, |t| optional(t, |t| classes::link(t, class))).ok_or("it could not be linked")?;
    let outer = TRIALS.with_borrow(|trials| trials.last().map(|trial| trial.class));
    for supertype in relevant_supertypes(class) {
        if Some(supertype) == outer && class.initializer().is_none() {
            innermost(|trial| trial.dependents.push(class));
        } else if !prove(t, supertype) {
            return Err(format!("its supertype {supertype} is not initialized before it at build time"));
        }
    }
    let (objects, inputs, locked, dependents) = Default::default();
    let trial = Trial {
        class,
        steps: 0,
        objects,
        inputs,
        failure: None,
        awaited: None,
        trusted_below: None,
        locked,
        dependents,
    };
    TRIALS.with_borrow_mut(|trials| trials.push(trial));
    let ran = stepping::with_mode(Stepping::Instructions, || {
        classes::with_initialization_guard(require_safe, || classes::run_initializer(t, class))
    });
    let thrown = ran.err().map(|thrown| format!("its initializer throws {}", t.catch(thrown).get(t).class()));
    let trial = TRIALS.with_borrow_mut(Vec::pop).expect("the trial was pushed");
    trial.locked.iter().for_each(|object| _ = monitors::exit(t, object.get(t)));
    let unstorable = || {
        let mut made = trial
            .objects
            .made(t)
            .map(|object| object.class())
            .filter(|&made| made != class && !trial.dependents.contains(&made));
        made.find_map(|made| Some(format!("it makes a {made}, and {}", storable::refusal(made)?)))
    };
    let Some(failure) = trial.failure.clone().or(thrown).or_else(unstorable) else {
        class.set_state(ClassState::Initialized);
        if !class.loader().privileged {
            record_dependencies(class, trial.inputs.to_dependencies(t));
        }
        return Ok(());
    };
    reset::uninitialize(t, class);
    for &dependent in &trial.dependents {
        reset::uninitialize(t, dependent);
        decide(dependent, Decision::RunTime(format!("its supertype {class} is initialized at run time")));
    }
    if !trial.dependents.is_empty() {
        snapshot::unlink_uninitialized(t);
    }
    Err(failure)
}

/// Runs the JDK's own work for loading and linking, which is no part of any initializer.
fn unwatched<R>(t: &mut Thread, action: impl FnOnce(&mut Thread) -> R) -> R {
    stepping::with_mode(Stepping::Off, || classes::with_initialization_guard(|_, _| Ok(()), || action(t)))
}

/// Ends the innermost trial.
fn fail(t: &mut Thread, reason: impl FnOnce() -> String) -> Thrown {
    innermost(|trial| _ = trial.failure.get_or_insert_with(reason));
    // No constructor runs, because it would be watched.
    let error = Known::Error.load(t).and_then(|class| t.new_instance(class));
    error.map_or_else(|thrown| thrown, |error| t.throw_object(&error))
}

/// Lets a trusted method initialize only classes that are safe.
fn require_safe(t: &mut Thread, class: ClassId) -> JResult<()> {
    if class == innermost(|trial| trial.class) || class.is_hidden() || class.loader().privileged || prove(t, class) {
        return Ok(());
    }
    Err(fail(t, || format!("it uses {class}, which is initialized at run time")))
}

pub(super) fn observe(t: &mut Thread, frame: InterpretedFrame) -> JResult<()> {
    let verdict = match innermost(|trial| trial.begin_step(t, frame)) {
        Ok(true) => rules::judge(t, frame),
        Ok(false) => Ok(()),
        Err(reason) => Err(reason),
    };
    verdict.map_err(|reason| {
        let frames: Vec<_> = backtrace::visible(rjvm_runtime::execution::frames::java_frames(t)).collect();
        let own = frames.split_inclusive(|(method, _)| method.name == "<clinit>").next().unwrap_or_default();
        let calls: Vec<_> = own.iter().map(|&(method, bci)| backtrace::show(method, bci)).collect();
        fail(t, || format!("it {reason}, at {}", calls.join(" from ")))
    })
}

impl Trial {
    /// Whether the instruction is to be judged.
    fn begin_step(&mut self, t: &Thread, frame: InterpretedFrame) -> Result<bool, String> {
        self.steps += 1;
        if self.failure.is_some() || self.steps > STEP_BUDGET {
            return Err(format!("executes more than {STEP_BUDGET} instructions"));
        }
        if self.inputs.len() > MAX_INPUT_COUNT && !self.class.loader().privileged {
            return Err(format!("reads more than {MAX_INPUT_COUNT} values of other classes"));
        }
        if self.trusted_below.is_some_and(|pointer| frame.pointer() < pointer) {
            return Ok(false);
        }
        self.trusted_below = None;
        let has_moved_on =
            |&mut (pointer, bci, _): &mut (usize, u16, Right)| (pointer, bci) != (frame.pointer(), frame.bci());
        if let Some((_, _, right)) =
            self.awaited.take_if(has_moved_on).filter(|&(pointer, ..)| pointer == frame.pointer())
        {
            // SAFETY: the instruction left a reference on top, or its handler has the exception there.
            unsafe { frame.operand(t, 0) }.into_iter().for_each(|object| self.objects.grant(t, object, right));
        }
        Ok(true)
    }
}
