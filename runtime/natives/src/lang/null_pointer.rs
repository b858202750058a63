//! The message of a `NullPointerException` that the VM threw, which is worked out when a program asks for it.

use rjvm_classfile::null_pointer;
use rjvm_runtime::execution::backtrace;
use rjvm_runtime::{Handle, JResult, Thread, field};

use crate::builtin::natives;

natives! {
    "java/lang/NullPointerException" { "getExtendedNPEMessage" => extended_message }
}

fn extended_message(t: &mut Thread, this: Handle) -> JResult<Option<Handle>> {
    let origin = this.get(t).get_ref(field::THROWABLE_BACKTRACE).and_then(backtrace::origin);
    let message =
        origin.filter(|_| rjvm_options::get().show_code_details_in_exception_messages).and_then(|(method, bci)| {
            null_pointer::message(method.body(), &method.local_table, &method.source.constants(), bci.into())
        });
    message.map(|message| t.new_string(&message)).transpose()
}
