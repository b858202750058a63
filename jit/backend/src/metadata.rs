//! The VM's classes and methods behind the graph's numbers for them.
//!
//! Invariant: a graph names only metadata that is loaded, and stays so while it is compiled.

use rjvm_optimizer::ir;
use rjvm_runtime::model::meta::Meta;
use rjvm_runtime::{ClassId, MethodId};

fn at<T>(address: u32) -> Meta<T> {
    // SAFETY: the module's invariant.
    unsafe { Meta::from_bits(address) }.expect("a graph names no null metadata")
}

pub fn class(class: ir::ClassId) -> ClassId {
    at(class.0)
}

pub fn method(method: ir::MethodId) -> MethodId {
    at(method.0)
}
