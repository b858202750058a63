//! Random Java expressions over the variables in scope.
//!
//! With the driver's ordinary arguments an expression almost never throws; with its extreme ones it often does.

use crate::random::Random;

/// The types of the variables that generated code declares.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Int,
    Long,
    Float,
    Double,
    Node,
    Ints,
    Boxed,
}

impl Type {
    pub const NUMBERS: [Type; 7] = [Type::Int, Type::Int, Type::Int, Type::Long, Type::Long, Type::Float, Type::Double];

    pub fn name(self) -> &'static str {
        match self {
            Type::Int => "int",
            Type::Long => "long",
            Type::Float => "float",
            Type::Double => "double",
            Type::Node => "Node",
            Type::Ints => "int[]",
            Type::Boxed => "Integer",
        }
    }
}

pub struct Variable {
    pub name: String,
    pub ty: Type,
    /// False for loop counters, which bound their loops.
    pub assignable: bool,
}

/// The variables that an expression may name. There is an assignable one of each type.
pub struct Scope<'a> {
    pub random: &'a Random,
    pub variables: Vec<Variable>,
}

const INTS: [i32; 22] =
    [0, 1, -1, 2, 3, 4, 5, 7, -7, 8, 10, 16, 31, 32, 63, 100, 255, -128, 1000, 0xffff, i32::MAX, i32::MIN];
const FRACTIONS: [&str; 10] = ["0.0", "-0.0", "1.0", "-1.0", "2.0", "0.5", "0.1", "3.75", "1e10", "-1e30"];

impl Scope<'_> {
    fn choose(&self, wanted: impl Fn(&Variable) -> bool) -> Option<String> {
        let fitting: Vec<&Variable> = self.variables.iter().filter(|variable| wanted(variable)).collect();
        (!fitting.is_empty()).then(|| self.random.pick(&fitting).name.clone())
    }

    pub fn variable(&self, ty: Type) -> String {
        self.choose(|variable| variable.ty == ty).expect("a variable of each type is in scope")
    }

    /// Something that can be assigned a value of the type.
    pub fn place(&self, ty: Type) -> String {
        let node = || self.variable(Type::Node);
        match (ty, self.random.below(10)) {
            (Type::Int, 0) => format!("{}.{}", node(), self.random.pick(&["i", "i", "j", "shared"])),
            (Type::Int, 1) => self.element(),
            (Type::Int, 2) if self.random.one_in(2) => "counter".into(),
            (Type::Long, 0) => format!("{}.l", node()),
            (Type::Long, 1) => format!("longs[{} & 15]", self.value(Type::Int, 0)),
            (Type::Float, 0) => format!("{}.f", node()),
            (Type::Double, 0) => format!("{}.d", node()),
            (Type::Double, 1) => format!("doubles[{} & 15]", self.value(Type::Int, 0)),
            (Type::Node, 0 | 1) => format!("{}.next", node()),
            (Type::Node, 2) if self.random.one_in(2) => format!("nodes[{} & 3]", self.value(Type::Int, 0)),
            _ => self.choose(|v| v.ty == ty && v.assignable).expect("an assignable variable of each type is in scope"),
        }
    }

    /// A field or element narrower than `int`, and its type.
    pub fn narrow_place(&self) -> (String, &'static str) {
        let (ty, field, array) =
            self.random.pick(&[("byte", "b", "bytes"), ("char", "c", "chars"), ("short", "s", "shorts")]);
        if self.random.one_in(2) {
            (format!("{}.{field}", self.variable(Type::Node)), ty)
        } else {
            (format!("{array}[{} & 15]", self.value(Type::Int, 0)), ty)
        }
    }

    /// An element of an `int` array. Ordinary arrays have at least four.
    fn element(&self) -> String {
        let array = self.variable(Type::Ints);
        match self.random.below(4) {
            0 => format!("{array}[{} & 3]", self.value(Type::Int, 0)),
            1 => format!("{array}[({} >>> 1) % {array}.length]", self.value(Type::Int, 0)),
            _ => format!("{array}[{}]", self.random.below(4)),
        }
    }

    fn literal(&self, ty: Type) -> String {
        let random = self.random;
        match ty {
            Type::Long if random.one_in(4) => format!("({}L)", random.pick(&[i64::MIN, i64::MAX, 1 << 32, 1 << 40])),
            Type::Long if random.one_in(4) => format!("({}L)", random.bits() as i64 >> random.below(48)),
            Type::Long => format!("({}L)", random.pick(&INTS)),
            Type::Float => format!("({}f)", random.pick(&FRACTIONS)),
            Type::Double => format!("({})", random.pick(&FRACTIONS)),
            _ if random.one_in(5) => format!("({})", random.bits() as i32 >> random.below(24)),
            _ => format!("({})", random.pick(&INTS)),
        }
    }

    /// An expression of the type, nested at most `depth` deep.
    pub fn value(&self, ty: Type, depth: u32) -> String {
        let random = self.random;
        if depth == 0 {
            let literal = Type::NUMBERS.contains(&ty) && random.one_in(4);
            return if literal { self.literal(ty) } else { self.variable(ty) };
        }
        let depth = depth - 1;
        match (random.below(10), ty) {
            (0, _) => format!("({} ? {} : {})", self.condition(depth), self.value(ty, depth), self.value(ty, depth)),
            (1 | 2, _) => self.place(ty),
            (_, Type::Int | Type::Long) => self.integer(ty, depth),
            (_, Type::Float | Type::Double) => self.fraction(ty, depth),
            (_, Type::Node) => {
                let class = random.pick(&["Node", "Node", "Node", "Leaf", "Twig"]);
                format!("new {class}({}, {})", self.value(Type::Int, depth), self.variable(Type::Node))
            }
            (3, Type::Ints) => format!("new int[4 + ({} & 7)]", self.value(Type::Int, depth)),
            (4, Type::Ints) => format!("{}.clone()", self.variable(Type::Ints)),
            (_, Type::Ints) => {
                let elements: Vec<String> = (0..4 + random.below(2)).map(|_| self.value(Type::Int, 0)).collect();
                format!("new int[] {{{}}}", elements.join(", "))
            }
            (_, Type::Boxed) => format!("Integer.valueOf({})", self.value(Type::Int, depth)),
        }
    }

    fn integer(&self, ty: Type, depth: u32) -> String {
        let random = self.random;
        let operand = || self.value(ty, depth);
        let (name, class) = (ty.name(), if ty == Type::Int { "Integer" } else { "Long" });
        match random.below(20) {
            0..=4 => format!("({} {} {})", operand(), random.pick(&["+", "+", "-", "*", "&", "|", "^"]), operand()),
            5..=7 => format!("({} {} {})", operand(), random.pick(&["+", "-", "*", "&", "|", "^"]), self.literal(ty)),
            8 | 9 => format!("({} {} {})", operand(), random.pick(&["<<", ">>", ">>>"]), self.value(Type::Int, 0)),
            10 | 11 => {
                let divisor = self.literal(ty).replace("(0", "(9");
                format!("({} {} {divisor})", operand(), random.pick(&["/", "%"]))
            }
            12 => format!("({} {} ({} | odd))", operand(), random.pick(&["/", "%"]), self.variable(ty)),
            13 => format!("({}{})", random.pick(&["-", "~"]), operand()),
            14 => format!("(({name}) {})", self.value(random.pick(&Type::NUMBERS), depth)),
            15 => format!("(({name}) ({}) {})", random.pick(&["byte", "char", "short"]), operand()),
            16 => format!("Math.{}({}, {})", random.pick(&["min", "max"]), operand(), operand()),
            17 => {
                let function = random.pick(&["bitCount", "numberOfLeadingZeros", "signum", "reverseBytes"]);
                format!("(({name}) {class}.{function}({}))", operand())
            }
            _ => format!("(({name}) {})", self.observation(depth)),
        }
    }

    /// An `int` that comes from an object, an array, a box or a call.
    fn observation(&self, depth: u32) -> String {
        let random = self.random;
        match random.below(7) {
            0 => format!("{}.length", self.variable(Type::Ints)),
            1 => format!("{}.intValue()", self.variable(Type::Boxed)),
            2 => format!("{}.weigh({})", self.variable(Type::Node), self.value(Type::Int, depth)),
            3 => format!("{}.next.id", self.variable(Type::Node)),
            4 => {
                let ty = random.pick(&[Type::Long, Type::Double]);
                let class = if ty == Type::Long { "Long" } else { "Double" };
                format!("{class}.compare({}, {})", self.value(ty, depth), self.value(ty, depth))
            }
            5 => format!("{}.bump()", self.variable(Type::Node)),
            _ => self.narrow_place().0,
        }
    }

    fn fraction(&self, ty: Type, depth: u32) -> String {
        let random = self.random;
        let operand = || self.value(ty, depth);
        match random.below(10) {
            0..=4 => format!("({} {} {})", operand(), random.pick(&["+", "-", "*", "/"]), operand()),
            5 => format!("(-{})", operand()),
            6 => format!("(({}) Math.{}({}))", ty.name(), random.pick(&["abs", "sqrt", "floor"]), operand()),
            7 => format!("Math.{}({}, {})", random.pick(&["min", "max"]), operand(), operand()),
            _ => format!("(({}) {})", ty.name(), self.value(random.pick(&Type::NUMBERS), depth)),
        }
    }

    /// A condition that is never a constant expression, so that javac finds no unreachable code.
    pub fn condition(&self, depth: u32) -> String {
        let random = self.random;
        let node = || self.variable(Type::Node);
        match random.below(14) {
            0 | 1 => "rare".into(),
            2 | 3 => format!("({} & {}) == 0", self.variable(Type::Int), random.pick(&[1, 1, 2, 3, 15])),
            4 => format!("{} {} {}", node(), random.pick(&["==", "!="]), node()),
            5 => format!("{} instanceof {}", node(), random.pick(&["Leaf", "Twig"])),
            6 | 7 if depth > 0 => {
                let operator = random.pick(&["&&", "||", "^"]);
                format!("(({}) {operator} !({}))", self.condition(depth - 1), self.condition(depth - 1))
            }
            _ => {
                let ty = random.pick(&Type::NUMBERS);
                let operator = random.pick(&["<", "<=", ">", ">=", "==", "!="]);
                format!("{} {operator} {}", self.variable(ty), self.value(ty, depth))
            }
        }
    }
}
