//! Class files, bytecodes and the module image. This crate knows nothing of the VM: it works on byte slices.

mod access;
pub mod annotation;
pub mod attribute;
pub mod bytecode;
mod class;
pub mod descriptor;
pub mod flow;
pub mod jimage;
pub mod mutf8;
pub mod null_pointer;
mod parser;
pub mod pool;
mod reader;
mod subroutines;
pub mod verifier;

pub use access::AccessFlags;
pub use attribute::{AttributeKind, Attributes};
pub use bytecode::Opcode;
pub use class::{ClassFile, Code, Field, Method, Version};
pub use descriptor::BasicType;
pub use parser::{ParseError, ParseErrorKind, ParseOptions};
pub use pool::{Constant, ConstantPool};
