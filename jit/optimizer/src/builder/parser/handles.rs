//! The signature-polymorphic methods that method handles end in. With a constant handle or member, each is a plain call.

use rjvm_classfile::bytecode::InvokeKind;

use super::calls::Call;
use super::paths::Path;
use crate::builder::{Builder, Step};
use crate::ir::{Access, CallTarget, Value};

impl<'a> Builder<'a> {
    pub fn invoke_basic(&mut self, call: &Call<'a>, next: &mut Vec<Path>) -> Step {
        let handle = call.args[0];
        if let Some(method) = self.graph.as_object(handle).and_then(|handle| self.program.handle_entry(handle)) {
            return self.call_method(method, call.clone(), next);
        }
        let layout = self.program.handle_layout();
        let steps = [layout.form, layout.entry, layout.target];
        let method = steps.into_iter().fold(handle, |object, field| self.load_vm_field(object, field, Access::empty()));
        self.call_dynamically(method, call.clone(), next)
    }

    /// A `linkTo` method. It leaves the path as it is if it takes the VM's own method to find the target.
    pub fn link_to(&mut self, kind: InvokeKind, call: &Call<'a>, next: &mut Vec<Path>) -> Step {
        let mut call = call.clone();
        let member = call.args.pop().expect("a linker's last argument is the member");
        if kind.has_receiver() {
            self.null_check(call.args[0])?;
        }
        match self.graph.as_object(member).and_then(|member| self.program.member(member, kind)) {
            Some(callee) if kind.has_receiver() => self.dispatch(callee, call, false, next),
            Some(callee) => self.call_method(callee.method, call, next),
            None if matches!(kind, InvokeKind::Virtual | InvokeKind::Interface) => Ok(()),
            None => {
                let method = self.load_vm_field(member, self.program.handle_layout().target, Access::empty());
                self.call_dynamically(method, call, next)
            }
        }
    }

    fn call_dynamically(&mut self, method: Value, mut call: Call, next: &mut Vec<Path>) -> Step {
        call.args.push(method);
        self.emit_call(CallTarget::Dynamic, &call, next)
    }
}
