//! Format checks on attributes (JVMS 4.7): how often each may appear, its length, and the constants that it names.

use rustc_hash::FxHashSet;

use super::{Checker, Parser, Result, Text, class_flags, require, whole};
use crate::AttributeKind::{self, *};
use crate::attribute::{self, Owner};
use crate::reader::Reader;
use crate::{Attributes, BasicType, Constant};

const BAD_TYPE: &str = " has bad constant type";

/// Whether `body` is a count and that many rows of `row_size` bytes.
fn is_table(body: &[u8], row_size: usize) -> bool {
    let mut reader = Reader(body);
    reader.table(row_size).is_some() && reader.is_empty()
}

impl<'a> Checker<'_, 'a> {
    pub(super) fn attributes(&self, attributes: &Attributes, owner: Owner) -> Result {
        let mut seen = 0u32;
        for (kind, body) in attributes.iter() {
            let bit = 1 << kind as u32;
            if seen & bit != 0 {
                self.repeated(kind, owner)?;
            }
            seen |= bit;
            self.length(kind, owner, body)?;
            self.contents(kind, owner, body)?;
        }
        Ok(())
    }

    fn repeated(&self, kind: AttributeKind, owner: Owner) -> Result {
        require!(kind != ConstantValue, in self.name, "Duplicate ConstantValue attribute");
        let place = match (owner, kind) {
            (Owner::Class | Owner::Code, _) | (_, Code | Exceptions | MethodParameters) => "",
            (Owner::Field, _) => " for field",
            (Owner::Method, _) => " for method",
            (Owner::RecordComponent, _) => " for Record component",
        };
        let allowed =
            matches!(kind, LineNumberTable | LocalVariableTable | LocalVariableTypeTable | Synthetic | Deprecated);
        require!(allowed, in self.name, "Multiple {kind:?} attributes{place}");
        Ok(())
    }

    fn length(&self, kind: AttributeKind, owner: Owner, body: &[u8]) -> Result {
        let (name, length) = (self.name, body.len());
        let place = match owner {
            Owner::Field => "field",
            Owner::Method => "method",
            _ => "classfile",
        };
        match kind {
            ConstantValue => require!(length == 2, in name, "Invalid {kind:?} {place} attribute length {length}"),
            Synthetic | Deprecated => {
                require!(length == 0, in name, "Invalid {kind:?} {place} attribute length {length}")
            }
            MethodParameters => {
                let fits = body.first().is_some_and(|&count| length == 1 + 4 * usize::from(count));
                require!(fits, "Invalid MethodParameters method attribute length {length} in class file");
            }
            Signature => match owner {
                Owner::Class => require!(length == 2, in name, "Wrong Signature attribute length {length}"),
                Owner::Field => require!(length == 2, in name, "Wrong size {length} for field's Signature attribute"),
                _ => require!(length == 2, in name, "Invalid Signature attribute length {length}"),
            },
            EnclosingMethod => require!(length == 4, in name, "Wrong {kind:?} attribute length {length}"),
            SourceFile | NestHost => require!(length == 2, in name, "Wrong {kind:?} attribute length"),
            NestMembers | PermittedSubclasses => {
                require!(is_table(body, 2), in name, "Wrong {kind:?} attribute length")
            }
            InnerClasses => require!(is_table(body, 8) || self.major < 49, in name, "Wrong {kind:?} attribute length"),
            Exceptions => require!(is_table(body, 2), in name, "{kind:?} attribute has wrong length"),
            LineNumberTable => require!(is_table(body, 4), in name, "{kind:?} attribute has wrong length"),
            LocalVariableTable | LocalVariableTypeTable => {
                require!(is_table(body, 10), in name, "{kind:?} has wrong length")
            }
            _ => {}
        }
        Ok(())
    }

    fn contents(&self, kind: AttributeKind, owner: Owner, body: &[u8]) -> Result {
        let index = attribute::index(body).unwrap_or(0);
        let classes =
            |before, after| attribute::classes(body).try_for_each(|i| self.class_name(i, before, after).map(drop));
        match kind {
            Signature if owner == Owner::Class => {
                _ = self.utf8(index, "Invalid constant pool index", " in Signature attribute")?
            }
            Signature => _ = self.utf8(index, "Invalid Signature attribute at constant pool index", "")?,
            SourceFile => _ = self.utf8(index, "Invalid SourceFile attribute at constant pool index", "")?,
            Exceptions => classes("Exception name has bad type at constant pool", "")?,
            NestMembers => classes("Nest member class_info_index", BAD_TYPE)?,
            NestHost => {
                let alone = self.class.attributes.get(NestMembers).is_none();
                require!(alone, in self.name, "Conflicting NestHost and NestMembers attributes");
                self.class_name(index, "Nest-host class_info_index", BAD_TYPE)?;
            }
            PermittedSubclasses => {
                require!(
                    !self.class.access.is_final(),
                    "PermittedSubclasses attribute in final class file {}",
                    self.name
                );
                classes("Permitted subclass class_info_index", BAD_TYPE)?;
            }
            InnerClasses => self.inner_classes(body)?,
            EnclosingMethod => self.enclosing_method(body)?,
            BootstrapMethods => self.bootstrap_methods(body)?,
            Record => self.record(body)?,
            _ => {}
        }
        Ok(())
    }

    fn inner_classes(&self, body: &[u8]) -> Result {
        let mut seen = FxHashSet::default();
        for entry in attribute::inner_classes(body) {
            self.class_name(entry.inner, "inner_class_info_index", BAD_TYPE)?;
            if entry.outer != 0 {
                let outer = self.class_name(entry.outer, "outer_class_info_index", BAD_TYPE)?;
                require!(!outer.starts_with(b"["), in self.name, "Outer class is an array class");
            }
            if entry.name != 0 {
                self.utf8(entry.name, "inner_name_index", BAD_TYPE)?;
            }
            require!(entry.inner != entry.outer, in self.name, "Class is both outer and inner class");
            self.class_flags(class_flags(entry.access, self.major))?;
            require!(seen.insert(entry) || self.major < 49, in self.name, "Duplicate entry in InnerClasses attribute");
        }
        Ok(())
    }

    fn enclosing_method(&self, body: &[u8]) -> Result {
        let (class, method) = whole(attribute::enclosing_method(body))?;
        require!(class != 0, in self.name, "Invalid class index in EnclosingMethod attribute");
        let is_class = self.pool.try_class_name(class).is_some();
        require!(is_class, in self.name, "Invalid or out-of-bounds class index in EnclosingMethod attribute");
        let is_method = method == 0 || matches!(self.pool.get(method), Some(Constant::NameAndType { .. }));
        require!(is_method, in self.name, "Invalid or out-of-bounds method index in EnclosingMethod attribute");
        Ok(())
    }

    fn bootstrap_methods(&self, body: &[u8]) -> Result {
        let (mut count, mut length) = (0, 2);
        for entry in attribute::bootstrap_methods(body) {
            let is_handle = matches!(self.pool.get(entry.method), Some(Constant::MethodHandle { .. }));
            require!(is_handle, in self.name, "bootstrap_method_index {}{BAD_TYPE}", entry.method);
            for argument in entry.arguments() {
                require!(self.pool.loadable_type(argument).is_some(), in self.name, "argument_index {argument}{BAD_TYPE}");
            }
            count += 1;
            length += 4 + 2 * entry.arguments().len();
        }
        require!(attribute::index(body) == Some(count) && length == body.len(), in self.name, "Bad length on BootstrapMethods");
        Ok(())
    }

    fn record(&self, body: &[u8]) -> Result {
        let mut parser = Parser::new(self.pool, self.major, self.name);
        let (mut count, mut length) = (0, 2);
        for component in attribute::record_components(body) {
            let invalid = "Invalid constant pool index";
            let name = self.utf8(component.name, invalid, " for name in Record attribute")?;
            self.field_signature(
                name,
                self.utf8(component.descriptor, invalid, " for descriptor in Record attribute")?,
            )?;
            let attributes = parser.attributes(&mut Reader(component.attributes), Owner::RecordComponent)?;
            self.attributes(&attributes, Owner::RecordComponent)?;
            count += 1;
            length += 4 + component.attributes.len();
        }
        let fits = attribute::index(body) == Some(count) && length == body.len();
        require!(fits, in self.name, "Record attribute has wrong length");
        Ok(())
    }

    /// Checks the line and local-variable tables against the code that they describe.
    pub(super) fn debug_tables(&self, code: &crate::Code) -> Result {
        let (name, length) = (self.name, code.bytecode.len() as u32);
        require!(attribute::lines(&code.line_table).all(|(bci, _)| bci < length), in name, "Invalid pc in LineNumberTable");
        let mut variables = FxHashSet::default();
        for variable in attribute::local_variables(&code.local_table) {
            let text = self.local_variable(code, LocalVariableTable, variable)?;
            let new = variables.insert((variable.start, variable.end, variable.name, variable.slot));
            require!(new || self.major < 49, in name, "Duplicated LocalVariableTable attribute entry for '{text}'");
        }
        let types = super::joined_rows(&code.attributes, LocalVariableTypeTable);
        for variable in attribute::local_variables(&types) {
            let text = self.local_variable(code, LocalVariableTypeTable, variable)?;
            let known = variables.is_empty()
                || variables.contains(&(variable.start, variable.end, variable.name, variable.slot));
            require!(known, "LVTT entry for '{text}' in class file {name} does not match any LVT entry");
        }
        Ok(())
    }

    fn local_variable(
        &self,
        code: &crate::Code,
        kind: AttributeKind,
        variable: attribute::LocalVariable,
    ) -> Result<Text<'a>> {
        let attribute::LocalVariable { start, end, name, descriptor, slot } = variable;
        let length = code.bytecode.len() as u32;
        require!(start < length, in self.name, "Invalid start_pc {start} in {kind:?}");
        require!(end <= length, in self.name, "Invalid length {} in {kind:?}", end - start);
        for (what, index) in [("Name", name), ("Signature", descriptor)] {
            require!(self.pool.try_utf8(index).is_some(), in self.name, "{what} index {index} in {kind:?}{BAD_TYPE}");
        }
        let (name, descriptor) = (self.pool.utf8(name), self.pool.utf8(descriptor));
        let slots = if kind == LocalVariableTable {
            self.field_signature(name, descriptor)?;
            BasicType::of(descriptor).slots()
        } else {
            self.field_name(name)?;
            1
        };
        require!(usize::from(slot) + slots <= code.max_locals.into(), in self.name, "Invalid index {slot} in {kind:?}");
        Ok(Text(name))
    }
}
