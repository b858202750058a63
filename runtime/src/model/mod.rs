//! The lowest layer: the layout of objects and metadata, handles, the thread token, safepoints and events.

mod attributes;
mod class;
pub mod clock;
pub(crate) mod compilation_lock;
pub mod events;
mod field;
pub mod handle;
pub mod known;
pub mod layout;
mod loader;
pub mod locks;
pub mod meta;
mod method;
mod module;
pub mod object;
mod pool;
pub mod primitives;
pub(crate) mod process;
pub(crate) mod profile;
pub mod reference;
pub(crate) mod registry;
pub mod safepoint;
pub mod stubs;
pub mod thread;
pub(crate) mod usage;
pub mod value;

pub use attributes::{Attribute, Attributes};
pub(crate) use class::{BorrowedConstant, History, external_name};
pub use class::{
    Class, ClassId, ClassKind, ClassList, ClassState, ClassTraits, DISPLAY_DEPTH, FinalMaps, ReferenceKind,
    ReferenceRun, SlotMap, Supertype,
};
pub use field::{Field, FieldId, FieldTraits};
pub(crate) use loader::Constraint;
pub use loader::{Loader, LoaderId};
pub use method::{ExceptionHandler, Method, MethodId, MethodKind, MethodTraits};
pub use module::{Module, ModuleId, Package};
pub use pool::Pool;
pub(crate) use pool::{CallSite, Failure, Resolution};
