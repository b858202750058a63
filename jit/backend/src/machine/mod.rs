//! Machine instructions over virtual registers.

pub mod function;
pub mod instruction;
pub mod opcodes;
pub mod operand;
pub mod registers;
