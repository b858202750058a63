//! Format checks on the class's header, its fields and its methods (JVMS 4.1, 4.5, 4.6).

use rustc_hash::FxHashSet;

use super::{Checker, Result, Text, require};
use crate::attribute::Owner;
use crate::{AccessFlags as Flags, AttributeKind, BasicType, Code, Constant, Field, Method, descriptor};

const OBJECT: &[u8] = b"java/lang/Object";
const VISIBILITY: Flags = Flags::PUBLIC.union(Flags::PROTECTED).union(Flags::PRIVATE);

impl Checker<'_, '_> {
    pub(super) fn members(&self) -> Result {
        self.header()?;
        self.class.fields.iter().try_for_each(|field| self.field(field))?;
        self.distinct("field", self.class.fields.iter().map(|field| (field.name, field.descriptor)))?;
        self.class.methods.iter().try_for_each(|method| self.method(method))?;
        self.distinct("method", self.class.methods.iter().map(|method| (method.name, method.descriptor)))
    }

    fn header(&self) -> Result {
        let (class, name) = (self.class, self.name);
        self.class_flags(class.access)?;
        require!(!class.name().starts_with(b"["), in name, "Bad class name");
        if class.super_class == 0 && class.name() == OBJECT {
            require!(class.interfaces().len() == 0, in name, "java.lang.Object cannot implement an interface");
            return Ok(());
        }
        let superclass = self.class_name(class.super_class, "Invalid superclass index", "")?;
        require!(!superclass.starts_with(b"["), in name, "Bad superclass name");
        let fits = !class.access.is_interface() || superclass == OBJECT;
        require!(fits, in name, "Interfaces must have java.lang.Object as superclass");
        let mut seen = FxHashSet::default();
        for index in class.interfaces() {
            let interface = self.class_name(index, "Interface name has bad constant pool index", "")?;
            require!(!interface.starts_with(b"["), in name, "Bad interface name");
            require!(seen.insert(interface), in name, "Duplicate interface name \"{}\"", Text(interface));
        }
        Ok(())
    }

    pub(super) fn class_flags(&self, access: Flags) -> Result {
        let modern = self.major >= 49;
        let legal = !access.contains(Flags::ABSTRACT | Flags::FINAL)
            && match access.is_interface() {
                true => access.is_abstract() && !(modern && access.intersects(Flags::SUPER | Flags::ENUM)),
                false => !(modern && access.is_annotation()),
            };
        require!(legal, "Illegal class modifiers in class {}: {:#X}", self.name, access.bits());
        Ok(())
    }

    fn distinct(&self, what: &str, members: impl ExactSizeIterator<Item = (u16, u16)>) -> Result {
        let mut seen = FxHashSet::with_capacity_and_hasher(members.len(), Default::default());
        for (name, descriptor) in members {
            let key = (self.pool.utf8(name), self.pool.utf8(descriptor));
            let (name, descriptor) = (Text(key.0), Text(key.1));
            require!(seen.insert(key), in self.name, "Duplicate {what} name \"{name}\" with signature \"{descriptor}\"");
        }
        Ok(())
    }

    fn field(&self, field: &Field) -> Result {
        let access = field.access;
        let legal = if self.class.access.is_interface() {
            let ignored = if self.major >= 49 { Flags::SYNTHETIC } else { Flags::SYNTHETIC | Flags::ENUM };
            access - ignored == Flags::PUBLIC | Flags::STATIC | Flags::FINAL
        } else {
            has_one_visibility(access) && !access.contains(Flags::FINAL | Flags::VOLATILE)
        };
        require!(legal, "Illegal field modifiers in class {}: {:#X}", self.name, access.bits());
        let name = self.utf8(field.name, "Invalid constant pool index", " for field name")?;
        let descriptor = self.utf8(field.descriptor, "Invalid constant pool index", " for field signature")?;
        self.field_signature(name, descriptor)?;
        self.attributes(&field.attributes, Owner::Field)?;
        field.attributes.index(AttributeKind::ConstantValue).map_or(Ok(()), |index| self.value(index, descriptor))
    }

    fn value(&self, index: u16, descriptor: &[u8]) -> Result {
        let in_range = (1..self.pool.count()).contains(&index);
        require!(in_range, in self.name, "Bad initial value index {index} in ConstantValue attribute");
        let (fits, complaint) = match (BasicType::of(descriptor).on_stack(), self.pool.get(index)) {
            (BasicType::Int, Some(Constant::Integer(_)))
            | (BasicType::Long, Some(Constant::Long(_)))
            | (BasicType::Float, Some(Constant::Float(_)))
            | (BasicType::Double, Some(Constant::Double(_))) => return Ok(()),
            (BasicType::Reference, value) => (
                matches!(value, Some(Constant::String(_))) && descriptor == b"Ljava/lang/String;",
                "Bad string initial value",
            ),
            _ => (false, "Inconsistent constant value type"),
        };
        require!(fits, in self.name, "{complaint}");
        Ok(())
    }

    fn method(&self, method: &Method) -> Result {
        let (access, class) = (method.access, self.name);
        let name = self.utf8(method.name, "Illegal constant pool index", " for method name")?;
        let descriptor = self.utf8(method.descriptor, "Illegal constant pool index", " for method signature")?;
        self.method_signature(name, descriptor)?;
        if name == b"<clinit>" {
            require!(access.is_static(), in class, "Method <clinit> is not static");
            self.signature("Method", name, descriptor, self.major < 51 || descriptor == b"()V")?;
        } else {
            let legal = self.method_flags_are_legal(access, name == b"<init>");
            require!(legal, "Method {} in class {class} has illegal modifiers: {:#X}", Text(name), access.bits());
        }
        if name.starts_with(b"<") {
            let allowed = name == b"<clinit>" || !self.class.access.is_interface();
            require!(allowed, "Interface cannot have a method named <init>, class file {class}");
            self.signature("Method", name, descriptor, descriptor::result(descriptor) == b"V")?;
        }
        let arguments = descriptor::parameter_slots(descriptor) + usize::from(!access.is_static());
        require!(arguments <= 255, in class, "Too many arguments in method signature");
        self.attributes(&method.attributes, Owner::Method)?;

        let bodiless = access.intersects(Flags::NATIVE | Flags::ABSTRACT);
        let Some(code) = &method.code else {
            require!(bodiless, in class, "Absent Code attribute in method that is not native or abstract");
            return Ok(());
        };
        require!(!bodiless, in class, "Code attribute in native or abstract methods");
        require!(arguments <= code.max_locals.into(), in class, "Arguments can't fit into locals");
        self.exception_table(code)?;
        self.attributes(&code.attributes, Owner::Code)?;
        self.debug_tables(code)
    }

    fn method_flags_are_legal(&self, access: Flags, constructor: bool) -> bool {
        let when = |condition: bool, flags: Flags| if condition { flags } else { Flags::empty() };
        let modern = self.major >= 49;
        let not_when_abstract = Flags::FINAL
            | Flags::NATIVE
            | Flags::PRIVATE
            | Flags::STATIC
            | when(modern, Flags::SYNCHRONIZED)
            | when(modern && self.major < 61, Flags::STRICT);
        if access.is_abstract() && access.intersects(not_when_abstract) {
            return false;
        }
        if self.class.access.is_interface() {
            return match self.major {
                52.. => {
                    access.is_public() != access.is_private()
                        && !access.intersects(Flags::PROTECTED | Flags::NATIVE | Flags::FINAL | Flags::SYNCHRONIZED)
                }
                _ => access.contains(Flags::PUBLIC | Flags::ABSTRACT) && !(modern && access.is_protected()),
            };
        }
        let not_on_constructor = Flags::STATIC
            | Flags::FINAL
            | Flags::SYNCHRONIZED
            | Flags::NATIVE
            | Flags::ABSTRACT
            | when(modern, Flags::BRIDGE);
        has_one_visibility(access) && !(constructor && access.intersects(not_on_constructor))
    }

    fn exception_table(&self, code: &Code) -> Result {
        let length = code.bytecode.len() as u32;
        for handler in code.handlers() {
            require!(handler.start < handler.end && handler.end <= length, in self.name, "Illegal exception table range");
            require!(handler.target < length, in self.name, "Illegal exception table handler");
            let is_class = handler.catch_type == 0 || self.pool.try_class_name(handler.catch_type).is_some();
            require!(is_class, in self.name, "Catch type in exception table has bad constant type");
        }
        Ok(())
    }
}

fn has_one_visibility(access: Flags) -> bool {
    (access & VISIBILITY).bits().count_ones() <= 1
}
