//! Field resolution (JVMS 5.4.3.2), and the linking checks of the four field instructions.

use rjvm_classfile::{Opcode, descriptor};

use super::{Resolved, Resolver};
use crate::Known;
use crate::classes::binding::LinkedMember;
use crate::classes::describe::{kind, placement_with_parent, placements};
use crate::classes::{constraints, find_field};
use crate::model::meta::Symbol;
use crate::model::{ClassId, FieldId, MethodId};

/// From this version on, only an initializer may assign a final field.
const STRICT_FINALS_VERSION: u16 = 53;

fn mode(is_static: bool) -> &'static str {
    if is_static { "static" } else { "non-static" }
}

impl Resolver<'_> {
    pub(super) fn field(&mut self, accessor: MethodId, index: u16, opcode: Opcode) -> Resolved<FieldId> {
        let holder = accessor.holder;
        // A snapshot may hold the entry resolved, and its class unused.
        self.referenced_class(accessor.source, index)?;
        let field = self.field_entry(accessor.source, index)?;
        let is_static = matches!(opcode, Opcode::Getstatic | Opcode::Putstatic);
        let (mode, name) = (mode(is_static), field.name);
        if is_static != field.is_static() {
            let class = self.referenced_class(accessor.source, index)?;
            return self
                .fail(Known::IncompatibleClassChangeError, format_args!("Expected {mode} field {class}.{name}"));
        }
        let is_store = matches!(opcode, Opcode::Putstatic | Opcode::Putfield);
        self.prepare_link(holder, LinkedMember::Field { field, is_store })?;
        if !field.is_final() || !is_store {
            return Ok(field);
        }
        let initializer = if is_static { "<clinit>" } else { "<init>" };
        let place = if field.holder != holder {
            format!("class ({holder}) than the field's declaring class")
        } else if holder.version.major >= STRICT_FINALS_VERSION && accessor.name != initializer {
            format!("method ({}) than the initializer method {initializer} ", accessor.name)
        } else {
            return Ok(field);
        };
        let class = self.referenced_class(accessor.source, index)?;
        let message = format_args!("Update to {mode} final field {class}.{name} attempted from a different {place}");
        self.fail(Known::IllegalAccessError, message)
    }

    fn field_entry(&mut self, accessor: ClassId, index: u16) -> Resolved<FieldId> {
        let procedure = |resolver: &mut Self| {
            let (class, name, descriptor) = resolver.member(accessor, index)?;
            let field = resolver.find_field(class, name, descriptor)?;
            if !resolver.can_access(accessor, class, field.holder, field.flags)? {
                let (visibility, placements) =
                    (super::methods::visibility(field.flags), placements(accessor, field.holder));
                let message = format_args!("class {accessor} tried to access {visibility}field {field} ({placements})");
                return resolver.fail(Known::IllegalAccessError, message);
            }
            resolver.constrain_field(accessor, field)?;
            Ok(field)
        };
        // SAFETY: verified code names a `Field` entry, and those are only resolved to fields.
        unsafe { self.once(accessor, accessor.pool.resolution(index), procedure) }
    }

    pub(in crate::classes) fn find_field(&mut self, class: ClassId, name: Symbol, ty: Symbol) -> Resolved<FieldId> {
        if let Some(field) = find_field(class, name, ty) {
            return Ok(field);
        }
        let ty = descriptor::display_type(&ty);
        self.fail(Known::NoSuchFieldError, format_args!("Class {class} does not have member field '{ty} {name}'"))
    }

    pub(in crate::classes) fn constrain_field(&mut self, accessor: ClassId, field: FieldId) -> Resolved<()> {
        let holder = field.holder;
        let Err(name) = constraints::impose(field.descriptor, accessor.loader(), holder.loader()) else {
            return Ok(());
        };
        let name = descriptor::external_name(&name);
        let message = format!(
            "loader constraint violation: when resolving field \"{}\" of type {name}, the class loader {} of the current \
             class, {accessor}, and the class loader {} for the field's defining {}, {holder}, have different Class \
             objects for type {name} ({}; {})",
            field.name,
            accessor.loader(),
            holder.loader(),
            kind(holder),
            placement_with_parent(accessor),
            placement_with_parent(holder)
        );
        self.fail(Known::LinkageError, message)
    }
}
