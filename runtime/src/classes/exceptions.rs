//! Making and throwing Java exceptions from Rust code.

use std::fmt::Display;
use std::sync::atomic::Ordering;

use crate::model::ClassId;
use crate::model::handle::Handle;
use crate::model::known::{Known, KnownMethod, field};
use crate::model::thread::CRITICAL_RESERVE;
use crate::model::thread::Thread;
use crate::model::value::ToWord;
use crate::{JResult, Thrown};

impl Thread {
    /// Throws a new exception with a message. If making it fails, that failure is thrown instead.
    pub fn throw(&mut self, class: Known, message: impl Display) -> Thrown {
        let made = self.new_string(&message.to_string()).and_then(|message| {
            let class = class.load(self)?;
            self.new_throwable(class, Some(&message))
        });
        self.throw_made(made)
    }

    /// Throws a new exception with no message.
    pub fn throw_plain(&mut self, class: Known) -> Thrown {
        let made = class.load(self).and_then(|class| self.new_throwable(class, None));
        self.throw_made(made)
    }

    /// Throws a new exception whose constructor leaves its cause open, and gives it one.
    pub fn throw_caused(&mut self, class: Known, message: impl Display, cause: &Handle) -> Thrown {
        let thrown = self.throw(class, message);
        let exception = self.catch(thrown);
        let made = self.invoke(KnownMethod::ThrowableInitCause, &[&exception, cause]);
        self.throw_made(made)
    }

    pub fn throw_out_of_bounds(&mut self, index: i32, length: usize) -> Thrown {
        self.throw(
            Known::ArrayIndexOutOfBoundsException,
            format_args!("Index {index} out of bounds for length {length}"),
        )
    }

    /// Throws if the stack is past its limit. It is for Rust code whose recursion is as deep as its input.
    pub(crate) fn check_stack(&mut self) -> JResult<()> {
        let here = 0u8;
        let limit = self.stack_limit.load(Ordering::Relaxed) - CRITICAL_RESERVE;
        if (&raw const here).addr() < limit { Err(self.throw_stack_overflow()) } else { Ok(()) }
    }

    pub fn throw_stack_overflow(&mut self) -> Thrown {
        self.clear_scoped_values();
        if self.stack_limit.load(Ordering::Relaxed) == self.stack.lowered_limit.get() {
            // No room is left for a constructor, so this error has no stack trace.
            let error = Known::StackOverflowError.load(self).and_then(|class| self.new_instance(class));
            return error.map_or_else(|thrown| thrown, |error| self.throw_object(&error));
        }
        self.with_stack_reserve(|t| t.throw_plain(Known::StackOverflowError))
    }

    fn throw_made(&mut self, made: JResult<Handle>) -> Thrown {
        made.map_or_else(|thrown| thrown, |exception| self.throw_object(&exception))
    }

    /// Runs the constructor of `class` that takes a message, or the one that takes nothing.
    pub fn new_throwable(&mut self, class: ClassId, message: Option<&Handle>) -> JResult<Handle> {
        if !Known::String.loaded().is_some_and(|string| string.is_initialized()) {
            crate::fatal(format_args!("{class} while the VM starts"));
        }
        let (descriptor, arguments): (_, &[&dyn ToWord]) =
            if message.is_some() { ("(Ljava/lang/String;)V", &[&message]) } else { ("()V", &[]) };
        match class.methods.links().find(|method| method.name == "<init>" && method.descriptor == descriptor) {
            Some(constructor) => self.construct(constructor, arguments),
            None => {
                let parameter = if message.is_some() { "java.lang.String" } else { "" };
                let message = format_args!("{class}: method 'void <init>({parameter})' not found");
                Err(self.throw(Known::NoSuchMethodError, message))
            }
        }
    }

    /// An exception's class and message, without running Java code.
    pub fn describe(&self, exception: &Handle) -> String {
        let exception = exception.get(self);
        match exception.get_ref(field::THROWABLE_DETAIL_MESSAGE) {
            Some(message) => format!("{}: {}", exception.class(), crate::classes::strings::to_rust(message)),
            None => exception.class().to_string(),
        }
    }
}
