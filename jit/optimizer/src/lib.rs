//! The optimizing compiler's middle: from bytecode to an optimized graph. It sees the VM only through [`vm`].

#![forbid(unsafe_code)]

pub mod analysis;
pub mod builder;
pub mod ir;
mod passes;
pub mod simplify;
pub mod text;
pub mod verify;
pub mod vm;

pub use passes::optimize;
