//! Calls from Rust into Java.

use smallvec::SmallVec;

use crate::model::MethodId;
use crate::model::known::{Known, KnownMethod};
use crate::model::thread::{JResult, Thread};
use crate::model::value::{FromWord, ToWord};

impl Thread {
    /// Calls exactly `method`, whose class must be initialized if it is static. The receiver is the first argument.
    /// A null result where `R` cannot hold one throws `NullPointerException`.
    pub fn call<R: FromWord>(&mut self, method: MethodId, arguments: &[&dyn ToWord]) -> JResult<R> {
        let mut slots = SmallVec::<u64, 16>::new();
        for argument in arguments.iter().rev() {
            slots.extend(std::iter::repeat_n(argument.to_word(self), argument.slots()));
        }
        assert_eq!(slots.len(), usize::from(method.argument_slots), "arguments of {method}");
        let first = slots.as_ptr().wrapping_add(slots.len()).wrapping_sub(1);
        // SAFETY: the slots are the method's arguments, and no safepoint has passed since they were read.
        let result = unsafe { (crate::model::stubs::get().call_java)(self.get_unbounded(), method.bits(), first) };
        self.check_exception()?;
        // SAFETY: the caller names the method's result type, and no safepoint has passed since it returned.
        unsafe { R::from_word(self, result) }.ok_or_else(|| self.throw_plain(Known::NullPointerException))
    }

    /// Calls a well-known method: a static one after initializing its class, and a virtual one by its receiver.
    pub fn invoke<R: FromWord>(&mut self, method: KnownMethod, arguments: &[&dyn ToWord]) -> JResult<R> {
        let method = method.resolve(self)?;
        self.call_selected(method, arguments)
    }

    /// Calls `method` as the instruction that fits it would: with class initialization, or with selection.
    pub fn call_selected<R: FromWord>(&mut self, method: MethodId, arguments: &[&dyn ToWord]) -> JResult<R> {
        if method.is_static() {
            crate::classes::initialize(self, method.holder)?;
            return self.call(method, arguments);
        }
        // SAFETY: the first argument of an instance method is a reference.
        let receiver = unsafe { crate::model::object::Obj::from_bits(self, arguments[0].to_word(self) as u32) };
        let Some(class) = receiver.map(|receiver| receiver.class()) else {
            return Err(self.throw_plain(Known::NullPointerException));
        };
        let selected = crate::classes::select(self, method, class)?;
        self.call(selected, arguments)
    }

    /// Makes a zeroed instance as `new` does: one with a finalizer is registered to have it run.
    pub fn instantiate(&mut self, class: crate::ClassId) -> JResult<crate::Handle> {
        let object = self.new_instance(class)?;
        if class.traits.contains(crate::model::ClassTraits::FINALIZABLE) {
            self.invoke::<()>(KnownMethod::FinalizerRegister, &[&object])?;
        }
        Ok(object)
    }

    /// Makes an instance of the constructor's class and runs the constructor on it.
    pub fn construct(&mut self, constructor: MethodId, arguments: &[&dyn ToWord]) -> JResult<crate::Handle> {
        crate::classes::initialize(self, constructor.holder)?;
        let object = self.instantiate(constructor.holder)?;
        let with_receiver: SmallVec<&dyn ToWord, 8> =
            std::iter::once(&object as &dyn ToWord).chain(arguments.iter().copied()).collect();
        self.call::<()>(constructor, &with_receiver)?;
        drop(with_receiver);
        Ok(object)
    }
}
