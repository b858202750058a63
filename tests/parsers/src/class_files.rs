//! Class files: whatever the verifier accepts, the flow analyses describe rightly.

use std::collections::HashMap;
use std::ops::Not;

use rjvm_classfile::bytecode::{self, Op};
use rjvm_classfile::flow::{Body, Liveness, ReferenceMaps};
use rjvm_classfile::jimage::Image;
use rjvm_classfile::pool::Member;
use rjvm_classfile::verifier::{self, Hierarchy, LoadFailed};
use rjvm_classfile::{ClassFile, Method, ParseOptions, annotation, descriptor, mutf8, null_pointer};

/// Small classes of the JDK, and copies of them that are old enough for type inference.
pub(crate) fn samples(image: &Image) -> Vec<Vec<u8>> {
    let small = image.resources().filter(|file| file.extension == b"class" && file.bytes.len() < 3000);
    let with_old_copy = |bytes: &[u8]| [bytes.to_vec(), [&bytes[..7], &[49], &bytes[8..]].concat()];
    small.step_by(50).flat_map(|file| with_old_copy(file.bytes)).collect()
}

pub(crate) fn check(library: &mut Library, bytes: &[u8]) -> bool {
    let checked = ClassFile::parse(bytes, ParseOptions::default());
    let verified = checked.is_ok_and(|class| library.verify(&class).is_ok());
    if let Ok(class) = ClassFile::parse(bytes, ParseOptions { trusted: true, ..Default::default() }) {
        class.methods.iter().for_each(|method| analyze(&class, method, verified));
        let members = class.fields.iter().map(|it| &it.attributes).chain(class.methods.iter().map(|it| &it.attributes));
        for (kind, body) in members.chain([&class.attributes]).flat_map(|attributes| attributes.iter()) {
            assert_eq!(annotation::renumbered(kind, &annotation::renumbered(kind, body, Not::not), Not::not), body);
        }
    }
    verified
}

/// The classes of the image, as the class `this` sees them.
pub struct Library<'a> {
    image: &'a Image,
    parsed: HashMap<Vec<u8>, ClassFile<'a>>,
    this: Vec<u8>,
    superclass: Option<Vec<u8>>,
    is_interface: bool,
}

impl<'a> Library<'a> {
    /// The classes of `image`.
    pub fn new(image: &'a Image) -> Self {
        Library { image, parsed: HashMap::new(), this: Vec::new(), superclass: None, is_interface: false }
    }

    /// The class file of `name`.
    pub fn bytes(&self, name: &[u8]) -> Option<&'a [u8]> {
        self.image.find_class(self.image.module_of_package(descriptor::package_name(name))?, name)
    }

    fn class(&mut self, name: &[u8]) -> Result<&ClassFile<'a>, LoadFailed> {
        if !self.parsed.contains_key(name) {
            let trusted = ParseOptions { trusted: true, preview: true, name: None };
            self.parsed.insert(name.to_vec(), ClassFile::parse(self.bytes(name).ok_or(LoadFailed)?, trusted).unwrap());
        }
        Ok(&self.parsed[name])
    }

    fn ancestry(&mut self, name: &[u8]) -> Result<Vec<Vec<u8>>, LoadFailed> {
        let mut names = vec![name.to_vec()];
        if name == self.this {
            let Some(superclass) = &self.superclass else { return Ok(names) };
            names.push(superclass.clone());
        }
        while let Some(superclass) = self.class(&names[names.len() - 1])?.super_name() {
            names.push(superclass.to_vec());
        }
        Ok(names)
    }

    /// Verifies `class`, which need not be one of the image.
    pub fn verify(&mut self, class: &ClassFile) -> Result<(), verifier::Rejection> {
        self.this = class.name().to_vec();
        self.superclass = class.super_name().map(<[u8]>::to_vec);
        self.is_interface = class.access.is_interface();
        verifier::verify(class, class.name(), self)
    }
}

impl Hierarchy for Library<'_> {
    fn is_interface(&mut self, name: &[u8]) -> Result<bool, LoadFailed> {
        Ok(if name == self.this { self.is_interface } else { self.class(name)?.access.is_interface() })
    }

    fn is_subclass(&mut self, name: &[u8], ancestor: &[u8]) -> Result<bool, LoadFailed> {
        Ok(self.ancestry(name)?.iter().any(|found| found == ancestor))
    }

    fn is_inherited_protected(&mut self, member: Member) -> Result<bool, LoadFailed> {
        let this = self.this.clone();
        for name in self.ancestry(&this)?[1..].iter().skip_while(|name| *name != member.class) {
            let class = self.class(name)?;
            let fields = class.fields.iter().map(|field| (field.name, field.descriptor, field.access));
            let methods = class.methods.iter().map(|method| (method.name, method.descriptor, method.access));
            let matches = |name, descriptor| {
                class.pool.utf8(name) == member.name && class.pool.utf8(descriptor) == member.descriptor
            };
            if let Some((.., access)) = fields.chain(methods).find(|&(name, descriptor, _)| matches(name, descriptor)) {
                return Ok(access.is_protected() && descriptor::package_name(name) != descriptor::package_name(&this));
            }
        }
        Ok(false)
    }
}

/// Runs the analyses. For a verified method, checks that they agree with what each instruction does.
pub fn analyze(class: &ClassFile, method: &Method, verified: bool) {
    let Some(code) = &method.code else { return };
    let body = Body {
        code: &code.bytecode,
        exception_table: &code.exception_table,
        max_locals: code.max_locals,
        descriptor: class.pool.utf8(method.descriptor),
        is_static: method.access.is_static(),
    };
    let maps = ReferenceMaps::new(body, &class.pool);
    let liveness = Liveness::new(body.code, body.exception_table, body.max_locals);
    if !verified {
        return;
    }
    for instruction in bytecode::instructions(body.code) {
        let Some(map) = ReferenceMaps::from_bytes(maps.as_bytes()).lookup(instruction.bci) else { continue };
        let place = (mutf8::to_str(class.name()), mutf8::to_str(class.pool.utf8(method.name)), instruction.bci);
        assert!(map.stack_depth() <= code.max_stack.into(), "{place:?}");
        if let Op::Load(ty, local) = instruction.op {
            assert_eq!(map.is_reference(local.into()), ty.is_reference(), "{place:?}");
            assert!(liveness.live_before(instruction.bci).contains(local.into()), "{place:?}");
        }
        let mut slot = usize::from(code.max_locals) + map.stack_depth();
        for ty in instruction.opcode.stack_effect().iter().flat_map(|effect| effect.pops.iter().rev()) {
            slot -= ty.slots();
            assert_eq!(map.is_reference(slot), ty.is_reference(), "{place:?}");
        }
        if instruction.op == Op::ArrayLength {
            let message = null_pointer::message(body, &code.local_table, &class.pool, instruction.bci);
            assert!(message.is_some_and(|text| text.starts_with("Cannot read the array length")), "{place:?}");
        }
    }
    let arguments = usize::from(!body.is_static) + descriptor::parameter_slots(body.descriptor);
    assert!(liveness.live_before(0).iter().all(|local| local < arguments), "a local is read before it is written");
}
