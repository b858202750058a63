//! Loading, linking and initialization (JVMS 5), and the resolution of symbolic references.
//!
//! Invariant: a class is complete, and has its mirror, before another thread can find it. No lock of this module is
//! held across a safepoint or a call into Java.

mod access;
mod allocation;
mod array_classes;
pub mod arrays;
pub(crate) mod binding;
mod boot;
mod boot_path;
pub mod boxing;
mod build;
mod call;
mod circularity;
mod constraints;
mod define;
mod describe;
mod dispatch;
pub mod eviction;
mod exceptions;
mod field_layout;
mod hierarchy;
pub mod hooks;
mod initialize;
mod link;
mod loaders;
mod lookup;
pub mod method_handles;
mod mirror;
pub mod modules;
pub mod preloaded;
pub mod profile;
mod redefine;
pub mod reflected_pool;
pub mod reset;
pub mod resolve;
pub mod strings;
pub mod transformation;
mod verify;
mod well_known;

pub use access::{are_nestmates, can_access_class, nest_host};
pub use allocation::OUT_OF_MEMORY;
pub use array_classes::{array_class, primitive_array_class, primitive_class};
pub use boot::{boot_loader, bootstrap, find_boot_class, image, load_boot_class, set_api_classes, try_load_boot_class};
pub use boot_path::append_to_boot_class_path;
pub use define::{Definition, Hidden, define, defined_count, unloaded_count};
pub use describe::class_cast_message;
pub(crate) use dispatch::implementation;
pub use dispatch::{select, selection_error, try_select};
pub use initialize::{check_instantiable, initialize, run_initializer, with_initialization_guard};
pub use link::link;
pub(crate) use loaders::purge_unloaded;
pub use loaders::{all_classes, all_loaders, class_for_descriptor, find_loaded, load, load_for_name, loader_of};
pub use lookup::{find_field, find_method};
pub use redefine::{Redefinition, has_redefined, is_modifiable, redefine, untransformed_bytes};
pub(crate) use verify::verify;
