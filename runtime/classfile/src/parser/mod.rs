//! Parses a class file in one pass that copies nothing, and then applies the format checks (JVMS 4.8).
//!
//! No input makes it panic, whether it is trusted or not.

mod check_attributes;
mod check_members;
mod check_pool;

use std::borrow::Cow;
use std::fmt;

use crate::attribute::Owner;
use crate::reader::Reader;
use crate::subroutines;
use crate::{
    AccessFlags, AttributeKind, Attributes, ClassFile, Code, Constant, ConstantPool, Field, Method, Version, mutf8,
};

const MAGIC: u32 = 0xcafe_babe;

/// How to parse a class file.
#[derive(Clone, Copy, Debug, Default)]
pub struct ParseOptions<'a> {
    /// The name that the class is expected to have. It is used only in messages.
    pub name: Option<&'a [u8]>,
    /// Skips the format checks, apart from those on the version and the overall structure.
    pub trusted: bool,
    /// Whether preview features are enabled.
    pub preview: bool,
}

/// The Java error that a bad class file causes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParseErrorKind {
    /// `ClassFormatError`.
    ClassFormat,
    /// `UnsupportedClassVersionError`.
    UnsupportedClassVersion,
    /// `NoClassDefFoundError`: the file describes a module.
    NoClassDefFound,
}

/// Why a class file is refused, in HotSpot's words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    pub kind: ParseErrorKind,
    pub message: String,
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?}Error: {}", self.kind, self.message)
    }
}

impl std::error::Error for ParseError {}

type Result<T = ()> = std::result::Result<T, ParseError>;

#[cold]
fn format_error(message: fmt::Arguments) -> ParseError {
    ParseError { kind: ParseErrorKind::ClassFormat, message: message.to_string() }
}

/// Fails with a `ClassFormatError` unless `$condition` holds. With `in $name`, the message ends by naming the file.
macro_rules! require {
    ($condition:expr, in $name:expr, $($message:tt)*) => {
        require!($condition, "{} in class file {}", format_args!($($message)*), $name)
    };
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err($crate::parser::format_error(format_args!($($message)*)));
        }
    };
}
use require;

/// Turns a read past the end into its error.
#[inline]
fn whole<T>(read: Option<T>) -> Result<T> {
    read.ok_or_else(|| format_error(format_args!("Truncated class file")))
}

/// Modified UTF-8 in a message, decoded only if the message is made.
#[derive(Clone, Copy)]
struct Text<'a>(&'a [u8]);

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&mutf8::to_str(self.0))
    }
}

impl<'a> ClassFile<'a> {
    /// Parses `bytes`. Subroutines are inlined, so no verifiable method of the result has `jsr` or `ret`.
    pub fn parse(bytes: &'a [u8], options: ParseOptions) -> Result<ClassFile<'a>> {
        let name = Text(options.name.unwrap_or(b"<Unknown>"));
        let mut r = Reader(bytes);
        let (magic, minor, major) = (whole(r.u32())?, whole(r.u16())?, whole(r.u16())?);
        require!(magic == MAGIC, in name, "Incompatible magic value {magic}");
        let version = Version { major, minor };
        check_version(version, name, options.preview)?;
        let pool = read_pool(bytes, &mut r, major, name)?;
        let (access, this_class, super_class) = (whole(r.u16())?, whole(r.u16())?, whole(r.u16())?);
        if major >= 53 && AccessFlags::from_bits_retain(access).is_module() {
            let message = format!("{name} is not a class because access_flag ACC_MODULE is set");
            return Err(ParseError { kind: ParseErrorKind::NoClassDefFound, message });
        }
        let own_name = pool.try_class_name(this_class);
        require!(own_name.is_some(), in name, "Invalid this class index {this_class} in constant pool");
        let name = options.name.or(own_name).map_or(name, Text);

        let interfaces = whole(r.table(2))?;
        let mut parser = Parser::new(&pool, major, name);
        let fields = parser.list(&mut r, Parser::field)?;
        let methods = parser.list(&mut r, Parser::method)?;
        let attributes = parser.attributes(&mut r, Owner::Class)?;
        drop(parser);
        require!(r.is_empty(), "Extra bytes at the end of class file {name}");

        let access = class_flags(flags(access, AccessFlags::CLASS_MASK, &attributes), major);
        let mut class =
            ClassFile { version, pool, access, this_class, super_class, interfaces, fields, methods, attributes };
        if !options.trusted {
            let checker = Checker { class: &class, pool: &class.pool, major, name };
            checker.constants()?;
            checker.members()?;
            checker.attributes(&class.attributes, Owner::Class)?;
        }
        if major < 51 {
            for code in class.methods.iter_mut().filter_map(|method| method.code.as_mut()) {
                // Code that cannot be rewritten stays as it is, and the verifier says what is wrong with it.
                if let Ok(Some(inlined)) = subroutines::inline(code, &class.pool) {
                    *code = inlined;
                }
            }
        }
        Ok(class)
    }
}

/// The format checks on a parsed class.
struct Checker<'c, 'a> {
    class: &'c ClassFile<'a>,
    pool: &'c ConstantPool<'a>,
    major: u16,
    name: Text<'c>,
}

fn check_version(Version { major, minor }: Version, name: Text, preview: bool) -> Result {
    const LATEST: u16 = Version::LATEST_MAJOR;
    const PREVIEW: u16 = Version::PREVIEW_MINOR;
    let version = format_args!("(class file version {major}.{minor})");
    let message = match (major, minor) {
        (..45, _) => format!("{name} {version} was compiled with an invalid major version"),
        (45..56, _) | (56..=LATEST, 0) => return Ok(()),
        (LATEST, PREVIEW) if preview => return Ok(()),
        (LATEST, PREVIEW) => {
            format!("Preview features are not enabled for {name} {version}. Try running with '--enable-preview'")
        }
        (56..LATEST, PREVIEW) => format!(
            "{name} {version} was compiled with preview features that are unsupported. This version of the Java \
             Runtime only recognizes preview features for class file version {LATEST}.{PREVIEW}"
        ),
        (56..=LATEST, _) => format!("{name} {version} was compiled with an invalid non-zero minor version"),
        _ => format!(
            "{name} has been compiled by a more recent version of the Java Runtime {version}, this version of the \
             Java Runtime only recognizes class file versions up to {LATEST}.0"
        ),
    };
    Err(ParseError { kind: ParseErrorKind::UnsupportedClassVersion, message })
}

fn read_pool<'a>(bytes: &'a [u8], r: &mut Reader<'a>, major: u16, name: Text) -> Result<ConstantPool<'a>> {
    let count = usize::from(whole(r.u16())?);
    require!(count > 0, in name, "Illegal constant pool size {count}");
    let mut offsets = vec![0; count];
    let mut index = 1;
    while index < count {
        offsets[index] = whole(u32::try_from(bytes.len() - r.0.len()).ok())?;
        let tag = whole(r.u8())?;
        let since = Constant::first_version(tag);
        require!(since.is_some(), in name, "Unknown constant tag {tag}");
        require!(since <= Some(major), in name, "Class file version does not support constant tag {tag}");
        if let Constant::Long(_) | Constant::Double(_) = whole(Constant::read(tag, r))? {
            require!(index + 1 < count, in name, "Invalid constant pool entry {index}");
            index += 1;
        }
        index += 1;
    }
    Ok(ConstantPool { bytes, offsets: offsets.into() })
}

/// Reads what follows the constant pool.
struct Parser<'p, 'a> {
    pool: &'p ConstantPool<'a>,
    major: u16,
    name: Text<'p>,
    /// The attribute names seen so far. A class has few, and uses them again and again.
    kinds: smallvec::SmallVec<(u16, Option<AttributeKind>), 16>,
}

impl<'p, 'a> Parser<'p, 'a> {
    fn new(pool: &'p ConstantPool<'a>, major: u16, name: Text<'p>) -> Self {
        Parser { pool, major, name, kinds: Default::default() }
    }

    /// Reads a count and that many items.
    fn list<T>(&mut self, r: &mut Reader<'a>, read: fn(&mut Self, &mut Reader<'a>) -> Result<T>) -> Result<Vec<T>> {
        let count = usize::from(whole(r.u16())?);
        let mut items = Vec::with_capacity(count.min(r.0.len() / 8));
        for _ in 0..count {
            items.push(read(self, r)?);
        }
        Ok(items)
    }

    fn field(&mut self, r: &mut Reader<'a>) -> Result<Field<'a>> {
        let (access, name, descriptor) = (whole(r.u16())?, whole(r.u16())?, whole(r.u16())?);
        let mut attributes = self.attributes(r, Owner::Field)?;
        let access = flags(access, AccessFlags::FIELD_MASK, &attributes);
        if !access.is_static() {
            attributes.remove(AttributeKind::ConstantValue);
        }
        Ok(Field { access, name, descriptor, attributes })
    }

    fn method(&mut self, r: &mut Reader<'a>) -> Result<Method<'a>> {
        let (access, name, descriptor) = (whole(r.u16())?, whole(r.u16())?, whole(r.u16())?);
        let attributes = self.attributes(r, Owner::Method)?;
        let mut access = flags(access, AccessFlags::METHOD_MASK, &attributes);
        if self.pool.utf8(name) == b"<clinit>" {
            // JVMS 4.6: an initializer's other flags are ignored.
            access = if self.major < 51 { AccessFlags::STATIC } else { access & AccessFlags::STATIC };
        }
        let code = attributes.get(AttributeKind::Code).map(|body| self.code(body)).transpose()?;
        Ok(Method { access, name, descriptor, code, attributes })
    }

    fn code(&mut self, body: &'a [u8]) -> Result<Code<'a>> {
        let name = self.name;
        let r = &mut Reader(body);
        let (max_stack, max_locals, length) = (whole(r.u16())?, whole(r.u16())?, whole(r.u32())?);
        require!((1..=0xffff).contains(&length), in name, "Invalid method Code length {length}");
        let bytecode = whole(r.bytes(length as usize))?.into();
        let exception_table = whole(r.table(8))?.into();
        let attributes = self.attributes(r, Owner::Code)?;
        require!(r.is_empty(), in name, "Code segment has wrong length");
        let line_table = joined_rows(&attributes, AttributeKind::LineNumberTable);
        let local_table = joined_rows(&attributes, AttributeKind::LocalVariableTable);
        Ok(Code { max_stack, max_locals, bytecode, exception_table, line_table, local_table, attributes })
    }

    fn attributes(&mut self, r: &mut Reader<'a>, owner: Owner) -> Result<Attributes<'a>> {
        let mut attributes = Attributes::default();
        for _ in 0..whole(r.u16())? {
            let kind = self.attribute_kind(whole(r.clone().u16())?, owner)?;
            let (_, body) = whole(r.attribute())?;
            if let Some(kind) = kind.filter(|kind| kind.belongs_to(owner)) {
                attributes.push(kind, body);
            }
        }
        Ok(attributes)
    }

    fn attribute_kind(&mut self, index: u16, owner: Owner) -> Result<Option<AttributeKind>> {
        if let Some(&(_, kind)) = self.kinds.iter().find(|&&(seen, _)| seen == index) {
            return Ok(kind);
        }
        let text = self.pool.try_utf8(index);
        let complaint = match owner {
            Owner::Class => "Attribute name has bad constant pool index",
            Owner::Field => "Invalid field attribute index",
            Owner::Method => "Invalid method attribute name index",
            Owner::Code => "Invalid code attribute name index",
            Owner::RecordComponent => "Invalid Record attribute name index",
        };
        require!(text.is_some(), in self.name, "{complaint} {index}");
        let kind = text.and_then(|text| AttributeKind::named(text, self.major));
        if self.kinds.len() < self.kinds.capacity() {
            self.kinds.push((index, kind));
        }
        Ok(kind)
    }
}

/// The meaningful bits of `access`. Old compilers mark synthetic members by an attribute.
fn flags(access: u16, mask: AccessFlags, attributes: &Attributes) -> AccessFlags {
    let mut access = AccessFlags::from_bits_retain(access) & mask;
    if attributes.get(AttributeKind::Synthetic).is_some() {
        access |= AccessFlags::SYNTHETIC;
    }
    access
}

/// Old compilers do not mark interfaces as abstract.
fn class_flags(access: AccessFlags, major: u16) -> AccessFlags {
    if access.is_interface() && major < 50 { access | AccessFlags::ABSTRACT } else { access }
}

/// The rows of all attributes of one kind, without their counts.
fn joined_rows<'a>(attributes: &Attributes<'a>, kind: AttributeKind) -> Cow<'a, [u8]> {
    let mut tables = attributes.iter().filter(|&(found, _)| found == kind).filter_map(|(_, body)| body.get(2..));
    let mut rows = Cow::Borrowed(tables.next().unwrap_or_default());
    tables.for_each(|table| rows.to_mut().extend(table));
    rows
}
