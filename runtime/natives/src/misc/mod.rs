//! Built-ins of the JDK's internal packages.

pub mod checksums;
pub mod perf;
pub mod scoped_memory;
pub mod signal;
pub mod unsafe_classes;
pub mod unsafe_memory;
pub mod vm;
