//! A VM of a few classes, methods and objects, against which IR text is read.

use crate::ir::{ClassId, ConstId, Constant, Field, Kind, MethodId, Reason};
use crate::vm::{ClassInfo, Elements, Vm};

/// Each class's name and superclass, and whether it is final. `Round` is an interface of `Circle`.
const CLASSES: [(&str, usize, bool); 11] = [
    ("Object", 0, false),
    ("Point", 0, true),
    ("Shape", 0, false),
    ("Circle", 2, false),
    ("Class", 0, true),
    ("int[]", 0, true),
    ("Object[]", 0, false),
    ("Round", 0, false),
    ("Square", 2, false),
    ("List", 0, true),
    ("int[][]", 6, true),
];
const METHODS: [&str; 2] = ["root", "callee"];
const FIRST_MIRROR: u32 = 100;

/// Its object `#0` is an `int[4]`. The others are points, whose fields at offset 8 are constant and hold their numbers.
#[derive(Default)]
pub struct TestVm {
    /// The reasons for which code has deoptimized, at every bytecode.
    pub failed: Vec<Reason>,
}

impl TestVm {
    pub fn class(name: &str) -> Option<ClassId> {
        CLASSES.iter().position(|class| class.0 == name).map(|index| ClassId(index as u32))
    }

    pub fn method(name: &str) -> Option<MethodId> {
        METHODS.iter().position(|&method| method == name).map(|index| MethodId(index as u32))
    }
}

impl Vm for TestVm {
    fn class_info(&self, class: ClassId) -> ClassInfo {
        let (name, _, is_final) = CLASSES[class.0 as usize];
        let elements = name
            .strip_suffix("[]")
            .map(|name| TestVm::class(name).map_or(Elements::Primitive(Kind::Int), Elements::Instances));
        ClassInfo { is_interface: name == "Round", is_final, elements, ..ClassInfo::default() }
    }

    fn is_subtype(&self, class: ClassId, of: ClassId) -> bool {
        class == of
            || [class, of].map(|it| CLASSES[it.0 as usize].0) == ["Circle", "Round"]
            || class.0 != 0 && self.is_subtype(ClassId(CLASSES[class.0 as usize].1 as u32), of)
    }

    fn mirror(&self, class: ClassId) -> ConstId {
        ConstId(FIRST_MIRROR + class.0)
    }

    fn class_of(&self, object: ConstId) -> ClassId {
        let name = match object.0 {
            0 => "int[]",
            FIRST_MIRROR.. => "Class",
            _ => "Point",
        };
        TestVm::class(name).expect("the class is listed")
    }

    fn array_length(&self, _array: ConstId) -> i32 {
        4
    }

    fn fold_field(&self, object: ConstId, field: Field) -> Option<Constant> {
        (field.offset == 8).then_some(Constant::I32(object.0.cast_signed()))
    }

    fn fold_element(&self, _array: ConstId, _index: i32) -> Option<Constant> {
        None
    }

    fn has_deoptimized(&self, _method: MethodId, _bci: u32, reason: Reason) -> bool {
        self.failed.contains(&reason)
    }

    fn class_name(&self, class: ClassId) -> String {
        CLASSES[class.0 as usize].0.into()
    }

    fn method_name(&self, method: MethodId) -> String {
        METHODS[method.0 as usize].into()
    }
}
