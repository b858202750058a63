//! Built-ins of `java.lang` that do not belong to threads, the heap or class loading.

pub mod class;
pub mod math;
pub mod null_pointer;
pub mod stack;
pub mod system;
