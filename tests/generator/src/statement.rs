//! Random Java methods: assignments, branches, loops, handlers and locks.
//!
//! Every loop ends: its trip count is small, or each iteration starts with an array access that its counter moves.

use crate::expression::{Scope, Type, Variable};
use crate::random::Random;

/// The parameters of every generated method. Ordinarily `from`, `to` and `offset` stay inside `xs`, and `odd` is 1.
const PARAMETERS: &str =
    "int a, long c, double d, int[] xs, Node n, int from, int to, int offset, int odd, boolean rare";

struct Method<'a> {
    scope: Scope<'a>,
    text: String,
    indent: usize,
    names: usize,
    loops: usize,
    /// How many earlier methods there are to call.
    callees: usize,
}

/// The source of the method `m<index>`.
pub fn method(random: &Random, index: usize) -> String {
    let variables = [("a", Type::Int), ("c", Type::Long), ("d", Type::Double), ("xs", Type::Ints), ("n", Type::Node)]
        .map(|(name, ty)| Variable { name: name.into(), ty, assignable: ty != Type::Ints });
    let scope = Scope { random, variables: variables.into() };
    let mut method = Method { scope, text: String::new(), indent: 1, names: 0, loops: 0, callees: index.min(3) };
    method.line(format!("static long m{index}({PARAMETERS}) {{"));
    method.indent += 1;
    method.line("long sum = 0;");
    method.declare(Type::Int, "a >> 3".into());
    method.declare(Type::Float, "(float) d".into());
    method.declare(Type::Boxed, "a".into());
    method.declare(Type::Ints, random.pick(&["xs", "new int[] {a, 1, 2, 3}"]).into());
    method.declare(Type::Node, random.pick(&["n.next", "new Node(a, n)", "new Node(a, n)"]).into());
    method.statements(2 + index / 2 + random.below(4), 3);
    method.observe(0);
    method.line("return sum;");
    method.indent -= 1;
    method.line("}");
    method.text
}

impl Method<'_> {
    fn line(&mut self, text: impl AsRef<str>) {
        self.text += &format!("{}{}\n", "    ".repeat(self.indent), text.as_ref());
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn declare(&mut self, ty: Type, value: String) {
        let name = self.name("v");
        self.line(format!("{} {name} = {value};", ty.name()));
        self.scope.variables.push(Variable { name, ty, assignable: true });
    }

    /// Mixes most of the variables from the `first` on into the result, without letting an object escape.
    fn observe(&mut self, first: usize) {
        for index in first..self.scope.variables.len() {
            let Variable { name, ty, .. } = &self.scope.variables[index];
            let value = match ty {
                Type::Int | Type::Long | Type::Boxed => name.clone(),
                Type::Float | Type::Double => format!("Double.doubleToLongBits({name})"),
                Type::Node => format!("{name}.digest()"),
                Type::Ints => format!("{name}[0] + {name}[1] * 3 + {name}[2] * 5 + {name}[3] * 7"),
            };
            if !self.scope.random.one_in(5) {
                self.line(format!("sum = sum * 31 + {value};"));
            }
        }
    }

    /// Writes `head { first; statements }`.
    fn block(&mut self, head: String, first: Option<String>, depth: u32) {
        self.line(format!("{head} {{"));
        self.indent += 1;
        let visible = self.scope.variables.len();
        if let Some(first) = first {
            self.line(first);
        }
        self.statements(1 + self.scope.random.below(3), depth);
        self.observe(visible);
        self.scope.variables.truncate(visible);
        self.indent -= 1;
        self.line("}");
    }

    fn statements(&mut self, count: usize, depth: u32) {
        for _ in 0..count {
            if depth > 0 && self.scope.random.below(5) < 2 { self.compound(depth - 1) } else { self.simple() }
        }
    }

    fn simple(&mut self) {
        let (scope, random) = (&self.scope, self.scope.random);
        let any =
            random.pick(&[random.pick(&Type::NUMBERS), Type::Int, Type::Node, Type::Node, Type::Ints, Type::Boxed]);
        let number = random.pick(&Type::NUMBERS);
        let text = match random.below(20) {
            0..=3 => return self.declare(any, scope.value(any, 2)),
            4..=7 => format!("{} = {};", scope.place(any), scope.value(any, 2)),
            8..=11 => format!("{} {}= {};", scope.place(number), random.pick(&["+", "-", "*"]), scope.value(number, 3)),
            12 => {
                let (place, ty) = scope.narrow_place();
                format!("{place} = ({ty}) {}; sum += {place};", scope.value(Type::Int, 2))
            }
            13 => format!("if ({}) escaped = {};", scope.condition(0), scope.variable(Type::Node)),
            14 => format!("if (rare) sum += inspect({}, {});", scope.variable(Type::Node), scope.variable(Type::Ints)),
            15 if self.loops > 0 => format!("if ({}) {};", scope.condition(1), random.pick(&["break", "continue"])),
            16 => {
                let (test, node) = (scope.variable(Type::Int), scope.variable(Type::Node));
                format!("if (({test} & 127) == 77) throw new Signal({node});")
            }
            17 if self.loops == 0 && self.callees > 0 => {
                let arguments = [Type::Int, Type::Long, Type::Double].map(|ty| scope.value(ty, 1)).join(", ");
                let (callee, node) = (random.below(self.callees), scope.variable(Type::Node));
                format!("sum += m{callee}({arguments}, xs, {node}, from, to, offset, odd, rare);")
            }
            19 if random.one_in(2) => {
                format!("if (rare && {0} == Integer.valueOf({0}.intValue())) sum++;", scope.variable(Type::Boxed))
            }
            18 => format!("if (rare && {}) return sum;", scope.condition(0)),
            _ => format!("sum += {};", scope.value(Type::Long, 3)),
        };
        self.line(text);
    }

    fn compound(&mut self, depth: u32) {
        let random = self.scope.random;
        match random.below(12) {
            0..=3 if self.loops < 2 => self.repeat(depth),
            4 | 5 => {
                self.block("try".into(), None, depth);
                let caught = self.name("e");
                let (class, value) =
                    random.pick(&[("Signal", "node.i"), ("RuntimeException", "getClass().getName().length()")]);
                self.block(format!("catch ({class} {caught})"), Some(format!("sum += {caught}.{value};")), depth);
                if random.one_in(3) {
                    self.block("finally".into(), None, 0);
                }
            }
            6 => self.block(format!("synchronized ({})", self.scope.variable(Type::Node)), None, depth),
            7 => {
                let spread = random.pick(&[1, 1, 100]);
                self.line(format!("switch (({} & 3) * {spread}) {{", self.scope.variable(Type::Int)));
                for case in 0..3 {
                    self.block(format!("case {}:", case * spread), None, 0);
                    if !random.one_in(3) {
                        self.line("break;");
                    }
                }
                self.block("default:".into(), None, depth);
                self.line("}");
            }
            _ => {
                self.block(format!("if ({})", self.scope.condition(2)), None, depth);
                if random.one_in(2) {
                    self.block("else".into(), None, depth);
                }
            }
        }
    }

    fn repeat(&mut self, depth: u32) {
        let random = self.scope.random;
        let i = self.name("i");
        let array = self.scope.variable(Type::Ints);
        let index =
            random.pick(&["#", "# + offset", "# + 1", "2 * # + offset", "to - #", "offset + # + 2"]).replace('#', &i);
        let access = random.pick(&["xs[@]++;", "sum += xs[@];", "xs[@] ^= a;"]).replace('@', &index);
        let step = random.pick(&[1, 1, 1, 2, 3]);
        let (head, first) = match random.below(10) {
            0 | 1 => (format!("int {i} = from; {i} < to; {i} += {step}"), Some(access)),
            2 => (format!("int {i} = from; {i} <= to; {i} += {step}"), Some(access)),
            3 => (format!("int {i} = to - 1; {i} >= from; {i} -= {step}"), Some(access)),
            4 => (format!("int {i} = from; {i} != to; {i}++"), Some(access)),
            5 => (
                format!("int {i} = 0; {i} < Math.min({array}.length, 9); {i}++"),
                Some(format!("sum += {array}[{i}];")),
            ),
            6 => {
                (format!("int {i} = 0; {i} < 9; {i}++"), Some(format!("if ({i} < {array}.length) {array}[{i}] += a;")))
            }
            7 => (format!("int {i} = {} & 7; {i} > 0; {i}--", self.scope.variable(Type::Int)), None),
            8 => (format!("int {i} = Integer.MAX_VALUE - 3; {i} > 0; {i}++"), None),
            _ => (format!("int {i} = 0; {i} < {}; {i}++", 1 + random.below(6)), None),
        };
        self.scope.variables.push(Variable { name: i, ty: Type::Int, assignable: false });
        self.loops += 1;
        self.block(format!("for ({head})"), first, depth);
        self.loops -= 1;
        self.scope.variables.pop();
    }
}
