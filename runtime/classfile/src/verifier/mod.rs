//! The bytecode verifier (JVMS 4.10).
//!
//! `rules` says what each instruction does to a frame of types. Two drivers apply those rules: `checking` compares
//! frames with a method's stack maps, and `inference` finds them by data flow, for class files that are too old to
//! have any. `structure` comes first in both cases.

mod checking;
mod frame;
mod inference;
mod member_rules;
mod rules;
mod stack_maps;
mod structure;
mod types;

use std::fmt;

use crate::attribute::Handler;
use crate::bytecode::{self, Instruction, Opcode};
use crate::mutf8::to_str;
use crate::pool::Member;
use crate::{ClassFile, Code, Constant, Method, descriptor};
use frame::Frame;
use types::{Type, Types};

/// A class that the verifier needs could not be loaded. The [`Hierarchy`] knows why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoadFailed;

/// What the verifier asks about other classes. Names are those of classes and interfaces, never of arrays, and mean
/// what they mean to the loader of the class being verified. The `own_name` passed to [`verify`] means that class.
pub trait Hierarchy {
    /// Whether `name` is an interface.
    fn is_interface(&mut self, name: &[u8]) -> Result<bool, LoadFailed>;

    /// Whether `ancestor` is `name` or one of its superclasses.
    fn is_subclass(&mut self, name: &[u8], ancestor: &[u8]) -> Result<bool, LoadFailed>;

    /// Whether `member.class` names a superclass of the class being verified, and looking the field or method up there
    /// finds one that is protected and declared in another run-time package (JVMS 4.10.1.8).
    fn is_inherited_protected(&mut self, member: Member) -> Result<bool, LoadFailed>;
}

/// Why a class is refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rejection {
    /// A `VerifyError` with this message.
    Verify(String),
    /// A `ClassFormatError` with this message.
    ClassFormat(String),
    /// Whatever made the [`Hierarchy`] fail.
    LoadFailed,
}

impl From<LoadFailed> for Rejection {
    fn from(_: LoadFailed) -> Self {
        Rejection::LoadFailed
    }
}

type Verdict<T = ()> = Result<T, Rejection>;

/// Separates what is wrong from the reason for it, until the location is put between them.
const REASON: &str = "\n  Reason:\n    ";

#[cold]
fn reject<T>(message: impl fmt::Display) -> Verdict<T> {
    Err(Rejection::Verify(message.to_string()))
}

/// Fails with a `VerifyError` unless `$condition` holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return $crate::verifier::reject(format_args!($($message)*));
        }
    };
}
use ensure;

/// Verifies all methods of `class`, which has passed the format checks.
///
/// `own_name` is the name that the `this_class` entry stands for. For a hidden class it must be one that no class file
/// can contain, because no descriptor and no other entry denotes that class.
pub fn verify(class: &ClassFile, own_name: &[u8], hierarchy: &mut dyn Hierarchy) -> Result<(), Rejection> {
    let mut run = |strategy| verify_by(strategy, class, own_name, hierarchy);
    match class.version.major {
        ..50 => run(Strategy::Inference),
        // JVMS 4.10: this one version may fall back.
        50 => match run(Strategy::Checking) {
            Err(Rejection::Verify(_) | Rejection::ClassFormat(_)) => run(Strategy::Inference),
            verdict => verdict,
        },
        _ => run(Strategy::Checking),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Strategy {
    Checking,
    Inference,
}

fn verify_by(strategy: Strategy, class: &ClassFile, own_name: &[u8], hierarchy: &mut dyn Hierarchy) -> Verdict {
    let mut types = Types::new(own_name, hierarchy, strategy);
    for method in &class.methods {
        let Some(code) = &method.code else { continue };
        let frame = Frame::default();
        let mut verifier =
            Verifier { class, own_name, method, code, types: &mut types, frame, bci: 0, locals_changed: true };
        verifier.run(strategy).map_err(|rejection| match rejection {
            Rejection::Verify(message) => Rejection::Verify(verifier.locate(strategy, &message)),
            Rejection::ClassFormat(message) if strategy == Strategy::Inference => {
                Rejection::ClassFormat(verifier.locate(strategy, &message))
            }
            Rejection::ClassFormat(message) => {
                let [name, descriptor] = [method.name, method.descriptor].map(|index| class.pool.utf8(index));
                let method = descriptor::display_method(class.name(), name, descriptor);
                Rejection::ClassFormat(format!("{message} in method '{method}'"))
            }
            Rejection::LoadFailed => Rejection::LoadFailed,
        })?;
    }
    Ok(())
}

/// The verification of one method.
struct Verifier<'v, 'a> {
    class: &'a ClassFile<'a>,
    /// See [`verify`].
    own_name: &'a [u8],
    method: &'a Method<'a>,
    code: &'a Code<'a>,
    types: &'v mut Types<'a>,
    /// The types before or during the current instruction.
    frame: Frame,
    /// The position of the current instruction.
    bci: u32,
    /// Whether the locals may differ from those that the exception handlers last saw.
    locals_changed: bool,
}

impl<'a> Verifier<'_, 'a> {
    fn run(&mut self, strategy: Strategy) -> Verdict {
        let starts = self.check_structure(strategy)?;
        let handlers = self.handlers()?;
        self.enter();
        match strategy {
            Strategy::Checking => self.check(&handlers, &starts),
            Strategy::Inference => self.infer(&handlers),
        }
    }

    /// The name that the entry at `index` stands for, if it is a `Class` entry.
    fn get_class_name(&self, index: u16) -> Option<&'a [u8]> {
        if index == self.class.this_class { Some(self.own_name) } else { self.class.pool.try_class_name(index) }
    }

    /// The names that the field, method or dynamic entry at `index` stands for.
    fn get_member(&self, index: u16) -> Member<'a> {
        let (pool, member) = (&self.class.pool, self.class.pool.member(index));
        let is_own = pool.get(index).and_then(Constant::class_index) == Some(self.class.this_class);
        if is_own { Member { class: self.own_name, ..member } } else { member }
    }

    fn is_constructor(&self) -> bool {
        self.class.pool.utf8(self.method.name) == b"<init>"
    }

    /// Sets up the frame in which the method starts.
    fn enter(&mut self) {
        let mut locals = Vec::new();
        if !self.method.access.is_static() {
            self.frame.this_uninitialized = self.is_constructor() && self.class.super_class != 0;
            locals.push(if self.frame.this_uninitialized { Type::UninitializedThis } else { self.types.this });
        }
        for parameter in descriptor::parameters(self.class.pool.utf8(self.method.descriptor)) {
            locals.extend(self.types.of_descriptor(parameter).slots());
        }
        self.frame.locals = locals.into();
    }

    /// The exception handlers, each with the type that it catches.
    fn handlers(&mut self) -> Verdict<Vec<(Handler, Type)>> {
        let code = self.code;
        let typed = code.handlers().map(|handler| {
            self.bci = handler.target;
            let caught = if handler.catch_type == 0 { Type::THROWABLE } else { self.class_at(handler.catch_type)? };
            let throwable = self.types.is_assignable(caught, Type::THROWABLE)?;
            ensure!(throwable, "Catch type is not a subclass of Throwable in exception handler {}", handler.target);
            Ok((handler, caught))
        });
        typed.collect()
    }

    /// Executes `instruction`, and passes `visit` each frame with which one of its handlers may be entered.
    fn execute_with_handlers(
        &mut self,
        instruction: &Instruction,
        handlers: &[(Handler, Type)],
        mut visit: impl FnMut(&mut Self, u32, &Frame) -> Verdict,
    ) -> Verdict {
        let this_uninitialized = self.frame.this_uninitialized;
        self.throw_to_handlers(instruction, handlers, this_uninitialized, &mut visit)?;
        self.execute(instruction)?;
        // A constructor that throws may or may not have initialized its object, so a handler must accept both states.
        if instruction.opcode == Opcode::Invokespecial && self.locals_changed {
            self.throw_to_handlers(instruction, handlers, this_uninitialized, &mut visit)?;
        }
        Ok(())
    }

    /// Passes `visit` each handler of `instruction` that has not yet seen the present locals, with its frame.
    fn throw_to_handlers(
        &mut self,
        instruction: &Instruction,
        handlers: &[(Handler, Type)],
        this_uninitialized: bool,
        visit: &mut impl FnMut(&mut Self, u32, &Frame) -> Verdict,
    ) -> Verdict {
        let changed = std::mem::take(&mut self.locals_changed);
        for &(handler, caught) in handlers {
            if handler.start == instruction.bci || changed && handler.covers(instruction.bci) {
                ensure!(self.code.max_stack > 0, "Operand stack overflow");
                let frame = Frame { stack: vec![caught], locals: self.frame.locals.clone(), this_uninitialized };
                visit(self, handler.target, &frame)?;
            }
        }
        Ok(())
    }

    /// Adds the place of the failure to `message`, in the form that HotSpot uses for this kind of verification.
    fn locate(&self, strategy: Strategy, message: &str) -> String {
        let pool = &self.class.pool;
        let [class, name, descriptor] =
            [self.class.name(), pool.utf8(self.method.name), pool.utf8(self.method.descriptor)].map(to_str);
        let (what, reason) = message.split_at(message.find(REASON).unwrap_or(message.len()));
        if strategy == Strategy::Inference {
            return format!("(class: {class}, method: {name} signature: {descriptor}) {what}");
        }
        let bci = self.bci;
        let opcode =
            bytecode::try_decode(&self.code.bytecode, bci).map_or("<illegal>", |found| found.opcode.mnemonic());
        format!("{what}\nException Details:\n  Location:\n    {class}.{name}{descriptor} @{bci}: {opcode}{reason}\n")
    }
}
