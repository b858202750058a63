//! Random methods of one long loop over arrays that may be the same: the shapes on which the loop passes act.
//!
//! Every loop ends, because each iteration starts with an array access that its counter moves. With the driver's ordinary
//! arguments the loop stays inside its arrays. With the others it ends just before, at or past their bounds.

use crate::random::Random;

const PARAMETERS: &str = "int from, int to, int offset, int a, long c, double d, boolean flag, Node n";
const ELEMENTS: [&str; 11] = ["byte", "byte", "short", "char", "int", "int", "int", "long", "long", "float", "double"];
const COMPUTED: [&str; 4] = ["int", "long", "float", "double"];

/// Each loop's head, and its index as an `int`.
const HEADS: [(&str, &str); 14] = [
    ("int k = from; k <= to; k++", "k"),
    ("int k = from; k != to; k++", "k"),
    ("int k = 0; k < p.length - 20; k++", "k"),
    ("int k = to - 1; k >= from; k--", "k"),
    ("int k = from; k < to; k += 2", "k"),
    ("int k = from; k + 2 < to; k += 3", "k"),
    ("int k = from; k < to; k += (offset & 3) + 1", "k"),
    ("int k = from, j = offset; k < to; k++, j++", "j"),
    ("int k = MAX - 120 + from; k < MAX - 120 + to; k++", "(k - (MAX - 120))"),
    ("long k = from; k < to; k++", "(int) k"),
    ("long k = from; k <= to + (c >> 62 << 40 & (long) offset << 32); k++", "(int) k"),
    ("long k = to; k > from; k -= 2", "(int) k"),
    ("long k = c + from; k < c + to; k++", "(int) (k - c)"),
    ("long k = Long.MAX_VALUE - 120 + from; k < Long.MAX_VALUE - 120 + to; k++", "(int) (k - Long.MAX_VALUE + 120)"),
];

struct Sweep<'a> {
    random: &'a Random,
    /// The element types of the arrays `p`, `q` and `r`. Only `p` is written.
    arrays: [&'static str; 3],
    index: &'static str,
}

/// The source of the method `s<index>`, and the name of the arrays that it writes.
pub fn method(random: &Random, index: usize) -> (String, String) {
    let p = random.pick(&ELEMENTS);
    let other = || if random.one_in(2) { p } else { random.pick(&ELEMENTS) };
    let (q, r) = (other(), other());
    let (head, position) = if random.one_in(2) { ("int k = from; k < to; k++", "k") } else { random.pick(&HEADS) };
    let sweep = Sweep { random, arrays: [p, q, r], index: position };
    let body: String =
        (0..random.pick(&[1, 1, 2, 2, 3])).map(|_| format!("            {}\n", sweep.statement())).collect();
    let text = format!(
        "    static long s{index}({PARAMETERS}) {{
        {p}[] p = {p}Rows[a & 1]; {q}[] q = {q}Rows[a >> 1 & 1]; {r}[] r = {r}Rows[a >> 2 & 1];
        int intSum = a; long longSum = c; float floatSum = (float) d; double doubleSum = d;
        for ({head}) {{
            {q} first = q[{position}];
{body}        }}
        return intSum * 31 + longSum + Float.floatToIntBits(floatSum) + Double.doubleToLongBits(doubleSum);
    }}\n"
    );
    (text, format!("{p}Rows"))
}

/// The type in which Java computes with elements of a type.
fn promoted(ty: &'static str) -> &'static str {
    if COMPUTED.contains(&ty) { ty } else { "int" }
}

impl Sweep<'_> {
    fn element(&self, array: usize) -> String {
        let shift = self.random.pick(&["", "", "", "", " + 1", " + offset", " + 9"]);
        format!("{}[{}{shift}]", ["p", "q", "r"][array], self.index)
    }

    fn statement(&self) -> String {
        let (random, index) = (self.random, self.index);
        match random.below(24) {
            0 | 1 => {
                let exit = random.pick(&["break", "return k + intSum", "throw new Signal(n)", "continue"]);
                format!("if (first == ({}) {}) {exit};", self.arrays[1], random.pick(&["a", "7", "offset"]))
            }
            2 => format!("if ({}) {}", self.condition(), self.effect()),
            3 => format!("if ({}) {} else {}", self.condition(), self.effect(), self.effect()),
            4 | 5 => {
                let test = random.pick(&["flag", "a > 0", "offset == 2", "n.next == n", "n instanceof Leaf"]);
                format!("if ({test}) {} else {}", self.effect(), self.effect())
            }
            6 => format!("if ({index} + 30 < to) longSum += r[{index} + 30];"),
            7 => format!("if ({index} >= 5) intSum += r[{index} - 5];"),
            8 | 9 => self.indirect_access(),
            _ => self.effect(),
        }
    }

    /// An access whose index the library checks, in part as a `long`.
    fn indirect_access(&self) -> String {
        let accesses = [
            "longSum += java.util.Objects.checkIndex(@ * 8L + offset, 1024L);",
            "longSum += java.util.Objects.checkIndex(c + k, c + 120);",
            "longSum += java.util.Objects.checkIndex((long) k, (long) to + offset);",
            "intSum += java.util.Objects.checkIndex(@ + offset, r.length);",
            "intSum += buffer.get(@ + offset);",
            "longSum += buffer.getInt(@ * 4);",
            "buffer.putShort(@ * 2, (short) first);",
            "intSum += buffer.get();",
            "longSum ^= (long) LONGS.get(buffer.array(), @ * 8);",
            "INTS.set(buffer.array(), @ * 4 + offset, (int) first + (int) INTS.get(buffer.array(), @ * 4));",
            "longSum += segment.getAtIndex(java.lang.foreign.ValueLayout.JAVA_INT, @);",
            "segment.set(java.lang.foreign.ValueLayout.JAVA_LONG, @ * 8L + (offset & ~15), (long) first + k);",
        ];
        self.random.pick(&accesses).replace('@', self.index)
    }

    fn effect(&self) -> String {
        let random = self.random;
        if random.one_in(2) {
            let ty = if random.one_in(4) { random.pick(&COMPUTED) } else { promoted(self.arrays[0]) };
            return format!("{} = ({}) {};", self.element(0), self.arrays[0], self.value(ty, 1 + random.below(3)));
        }
        let ty = random.pick(&["int", "int", "long", "long", promoted(self.arrays[1])]);
        let total = match (ty, random.below(6)) {
            ("int", 0) => "counter".into(),
            ("long", 0) => "total".into(),
            (_, 1) => format!("n.{}", &ty[..1]),
            _ => format!("{ty}Sum"),
        };
        let forms = [
            "# += @;",
            "# += @;",
            "# -= @;",
            "# = Math.min(#, @);",
            "# = Math.max(@, #);",
            "{ var x = @; if (x > #) # = x; }",
            "# = # * 31 + @;",
            "#++;",
            "# = @;",
            "# ^= @;",
            "# &= ~@;",
            "# |= @;",
        ];
        let form = random.pick(if matches!(ty, "int" | "long") { &forms } else { &forms[..9] });
        form.replace('#', &total).replace('@', &self.value(ty, random.below(3)))
    }

    fn condition(&self) -> String {
        let (random, ty) = (self.random, promoted(self.arrays[1]));
        match random.below(6) {
            0 if matches!(ty, "int" | "long") => format!("(first & {}) == 0", random.pick(&[1, 6, 128])),
            1 => "first >= -20 && first <= 90".into(),
            _ => format!("first {} {}", random.pick(&["<", "<=", ">", ">=", "==", "!="]), self.value(ty, 0)),
        }
    }

    fn value(&self, ty: &'static str, depth: usize) -> String {
        let random = self.random;
        let is_integer = matches!(ty, "int" | "long");
        if depth == 0 {
            return match random.below(12) {
                0 => format!("(({ty}) {})", if is_integer { random.pick(&["a", "c"]) } else { "d" }),
                1 => format!("(({ty}) {})", random.pick(&["0", "1", "3", "-7", "255", "1000", "MAX", "-0.0"])),
                2 => format!("(({ty}) {})", self.index),
                3 | 4 => format!("(({ty}) first)"),
                _ => format!("(({ty}) {})", self.element(random.below(3))),
            };
        }
        let (operand, leaf) = (|| self.value(ty, depth - 1), || self.value(ty, 0));
        match random.below(16) {
            0 => format!("Math.{}({}, {})", random.pick(&["min", "max"]), operand(), leaf()),
            1 => format!("{}({})", random.pick(&["Math.abs", "-"]), operand()),
            2 => format!("({} ? {} : {})", self.condition(), operand(), leaf()),
            3 => format!("(({ty}) {})", self.value(random.pick(&COMPUTED), depth - 1)),
            4 => format!("(({ty}) ({}) {})", random.pick(&["byte", "short", "char"]), operand()),
            5 | 6 if is_integer => {
                let count =
                    if random.one_in(4) { "a".into() } else { random.pick(&[1, 2, 7, 8, 16, 31, 33]).to_string() };
                format!("({} {} {count})", operand(), random.pick(&["<<", ">>", ">>>"]))
            }
            7 | 8 if is_integer => {
                format!("({} {})", operand(), random.pick(&["& 255", "& 0xffff", "/ 4", "* 5", "* 77", "% 8", "/ 3"]))
            }
            9 if is_integer => {
                let class = if ty == "int" { "Integer" } else { "Long" };
                let call =
                    random.pick(&["bitCount(@)", "reverseBytes(@)", "rotateLeft(@, 5)"]).replace('@', &operand());
                format!("(({ty}) {class}.{call})")
            }
            10 | 11 if is_integer => format!("({} {} {})", operand(), random.pick(&["&", "|", "^"]), leaf()),
            5 | 6 => format!("(({ty}) Math.{}({}))", random.pick(&["sqrt", "floor", "ceil", "rint"]), operand()),
            7 => format!("Math.fma({}, {}, {})", leaf(), operand(), leaf()),
            8 | 9 => format!("({} / {})", operand(), leaf()),
            _ => format!("({} {} {})", operand(), random.pick(&["+", "-", "*"]), leaf()),
        }
    }
}
