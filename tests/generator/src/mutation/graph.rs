//! The classes of a mutation program, and the places in the one object graph that they form.
//!
//! Invariant: every value in the graph stands for a stamp, the round in which it was made. A place covers a range of
//! those values, and reading it gives the sum of their stamps, which therefore never falls.

use std::ops::Range;

use crate::random::Random;

/// A type that can hold a stamp.
pub struct Scalar {
    pub java: &'static str,
    /// The expression for the stamp `#`.
    make: &'static str,
    /// The stamp of the expression `#`.
    stamp: &'static str,
    /// The highest stamp that it can tell from later ones.
    limit: usize,
}

const fn scalar(java: &'static str, make: &'static str, stamp: &'static str) -> Scalar {
    Scalar { java, make, stamp, limit: usize::MAX }
}

const SCALARS: &[Scalar] = &[
    Scalar { limit: 1, ..scalar("boolean", "# > 0", "(# ? 1 : 0)") },
    scalar("byte", "(byte) #", "#"),
    scalar("short", "(short) -#", "-#"),
    scalar("char", "(char) #", "#"),
    scalar("int", "#", "#"),
    scalar("long", "# * 0x100000001L", "(int) (# >> 32)"),
    scalar("float", "(float) #", "(int) #"),
    scalar("double", "(double) #", "(int) #"),
    scalar("String", "\"x\".repeat(#)", "#.length()"),
    scalar("Integer", "Integer.valueOf(#)", "#.intValue()"),
    scalar("Stamp", "Stamp.of(#)", "#.get()"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Container {
    Array,
    ListOf,
    /// A mutable list of this class.
    List(&'static str),
    /// A mutable map of this class, from `Rounds.KEYS`.
    Map(&'static str),
    MapOf,
}

const CONTAINERS: &[Container] = &[
    Container::Array,
    Container::Array,
    Container::List("ArrayList"),
    Container::List("ArrayList"),
    Container::List("LinkedList"),
    Container::ListOf,
    Container::ListOf,
    Container::Map("HashMap"),
    Container::Map("LinkedHashMap"),
    Container::Map("TreeMap"),
    Container::Map("java.util.concurrent.ConcurrentHashMap"),
    Container::MapOf,
];

impl Container {
    fn is_map(self) -> bool {
        matches!(self, Container::Map(_) | Container::MapOf)
    }

    /// The expression for the element of `owner` at the expression `index`.
    fn element(self, owner: &str, index: &str) -> String {
        match self {
            Container::Array => format!("{owner}[{index}]"),
            _ if self.is_map() => format!("{owner}.get(Rounds.KEYS.get({index}))"),
            _ => format!("{owner}.get({index})"),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Type {
    Scalar(&'static Scalar),
    Node(usize),
    Nodes { class: usize, container: Container, count: usize },
}

impl Type {
    pub fn java(self) -> String {
        match self {
            Type::Scalar(scalar) => scalar.java.into(),
            Type::Node(class) => format!("C{class}"),
            Type::Nodes { class, container: Container::Array, .. } => format!("C{class}[]"),
            Type::Nodes { class, container, .. } if container.is_map() => format!("Map<String, C{class}>"),
            Type::Nodes { class, .. } => format!("List<C{class}>"),
        }
    }

    /// An expression for a new value in which every stamp is `stamp`.
    pub fn make(self, stamp: &str) -> String {
        match self {
            Type::Scalar(scalar) => scalar.make.replace('#', stamp),
            Type::Node(class) => format!("new C{class}({stamp}, (Void) null)"),
            Type::Nodes { class, container, count } => {
                let key =
                    |index| if container.is_map() { format!("Rounds.KEYS.get({index}), ") } else { String::new() };
                let nodes: Vec<_> = (0..count).map(|index| key(index) + &Type::Node(class).make(stamp)).collect();
                let nodes = nodes.join(", ");
                match container {
                    Container::Array => format!("new C{class}[] {{{nodes}}}"),
                    Container::List(name) => format!("new {name}<C{class}>(List.<C{class}>of({nodes}))"),
                    Container::ListOf => format!("List.<C{class}>of({nodes})"),
                    Container::Map(name) => format!("new {name}<String, C{class}>(Map.<String, C{class}>of({nodes}))"),
                    Container::MapOf => format!("Map.<String, C{class}>of({nodes})"),
                }
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Flavour {
    Plain,
    Record,
    /// An old class file, whose own methods may store its finals. The loader turns its transient fields into finals.
    Legacy,
}

#[derive(Clone, Copy)]
pub struct Member {
    pub ty: Type,
    pub is_final: bool,
}

pub struct Class {
    pub flavour: Flavour,
    pub members: Vec<Member>,
    /// Which of [`WALKS`] sums its containers.
    walk: &'static str,
    /// Whether its sum is too long to inline, so that callers need copies of it.
    is_long: bool,
}

/// The ways to add the sums of a container's nodes to `s`. `ALL` stands for its nodes, `COUNT` for their number, `NODE` for
/// their class and `AT` for the one at `i`.
const WALKS: &[&str] = &[
    "for (NODE c : ALL) s += c.sum();",
    "for (NODE c : ALL) s += c.sum();",
    "for (int i = 0; i < COUNT; i++) s += AT.sum();",
    // The compiler knows only that the node is one of those in the container.
    "for (int j = 0, turn = Rounds.turn(); j < COUNT; j++) { int i = (j + turn) % COUNT; s += AT.sum(); }",
    "s += STREAM.mapToInt(c -> c.sum()).sum();",
];
/// Statements of this many times four bytes make a method longer than any that is inlined.
const PADDING: usize = 210;

/// The class whose members are static. They are the roots of the graph.
pub const ROOTS: usize = 0;

/// What holds a place.
#[derive(Clone, Copy)]
pub enum Slot {
    Field { class: usize, index: usize },
    Element { of: Type, container: Container, index: usize },
}

pub struct Place {
    pub slot: Slot,
    pub ty: Type,
    /// The expression for the object, array or list that has the slot, from the roots.
    pub owner: String,
    /// The expression for what the slot holds.
    pub path: String,
    /// The expression for the sum of its stamps.
    pub probe: String,
    pub values: Range<usize>,
}

pub struct Graph {
    /// A class refers only to later ones.
    pub classes: Vec<Class>,
    pub places: Vec<Place>,
    /// The limit of each value's stamp.
    pub limits: Vec<usize>,
}

impl Class {
    fn new(random: &Random, index: usize, count: usize) -> Class {
        let flavours = [Flavour::Legacy, Flavour::Plain, Flavour::Plain, Flavour::Record];
        let flavour = random.pick(&flavours[..if index == ROOTS { 2 } else { 4 }]);
        let link = |class| match random.pick(CONTAINERS) {
            _ if random.one_in(3) => Type::Node(class),
            container => Type::Nodes { class, container, count: 1 + random.below(3) },
        };
        let mut types: Vec<_> =
            (0..1 + random.below(3)).map(|_| Type::Scalar(&SCALARS[random.below(SCALARS.len())])).collect();
        if index + 1 < count {
            types.push(link(index + 1));
            types.extend(random.one_in(2).then(|| link(index + 1 + random.below(count - index - 1))));
        }
        let member = |ty| Member { ty, is_final: flavour == Flavour::Record || !random.one_in(6) };
        // An old class file cannot have lambdas.
        let walk = random.pick(&WALKS[..WALKS.len() - usize::from(flavour == Flavour::Legacy)]);
        Class { flavour, members: types.into_iter().map(member).collect(), walk, is_long: random.one_in(3) }
    }

    pub fn source(&self, index: usize) -> String {
        let is_static = if index == ROOTS { "static " } else { "" };
        let each = |text: &dyn Fn(usize, Member) -> String, separator| {
            self.members.iter().enumerate().map(|(at, &member)| text(at, member)).collect::<Vec<_>>().join(separator)
        };
        let field = |at, Member { ty, is_final }| match (is_final, self.flavour) {
            (false, _) => format!("{is_static}{} f{at};", ty.java()),
            (true, Flavour::Legacy) => {
                format!("{is_static}transient {0} f{at}; {is_static}void set{at}({0} v) {{ f{at} = v; }}", ty.java())
            }
            (true, _) => format!("{is_static}final {} f{at};", ty.java()),
        };
        let head = if self.flavour == Flavour::Record {
            let components = each(&|at, member| format!("{} f{at}", member.ty.java()), ", ");
            let values = each(&|_, member| member.ty.make("n"), ", ");
            format!("record C{index}({components}) {{\n        C{index}(int n, Void tag) {{ this({values}); }}")
        } else {
            let opening =
                if index == ROOTS { "static { int n = 0;".into() } else { format!("C{index}(int n, Void tag) {{") };
            let stores = each(&|at, member| format!("f{at} = {};", member.ty.make("n")), " ");
            format!("static class C{index} {{\n        {}\n        {opening} {stores} }}", each(&field, "\n        "))
        };
        let walk = |at, member: Member| match member.ty {
            Type::Nodes { class, container, count } => {
                let all = format!("f{at}{}", if container.is_map() { ".values()" } else { "" });
                let stream = if container == Container::Array { "Arrays.stream(ALL)" } else { "ALL.stream()" };
                let walk =
                    self.walk.replace("STREAM", stream).replace("ALL", &all).replace("NODE", &format!("C{class}"));
                let walk =
                    walk.replace("COUNT", &count.to_string()).replace("AT", &container.element(&format!("f{at}"), "i"));
                format!("        {is_static}int sum{at}() {{ int s = 0; {walk} return s; }}\n")
            }
            _ => String::new(),
        };
        let sum = each(&|at, member| probe(member.ty, "", at), " + ");
        let padding = " s = s + s;".repeat(if self.is_long { PADDING } else { 0 });
        let sums = format!("{is_static}int sum() {{ int s = 0;{padding} return s + {sum}; }}");
        // With the object as an argument, so that samples find it where it is no constant.
        let of = if index == ROOTS {
            String::new()
        } else {
            format!("static int sumOf(C{index} c) {{ int s = c.sum(); return s < 0 ? -s : s; }}")
        };
        format!("    {head}\n{}        {sums}\n        {of}\n    }}\n", each(&walk, ""))
    }
}

/// The sum of the stamps in a field. `owner` is empty, or ends with a dot.
fn probe(ty: Type, owner: &str, index: usize) -> String {
    match ty {
        Type::Scalar(scalar) => scalar.stamp.replace('#', &format!("{owner}f{index}")),
        Type::Node(class) if index % 2 == 1 => format!("C{class}.sumOf(Rounds.hide({owner}f{index}))"),
        Type::Node(_) => format!("{owner}f{index}.sum()"),
        Type::Nodes { .. } => format!("{owner}sum{index}()"),
    }
}

impl Graph {
    pub fn new(random: &Random) -> Graph {
        let count = 2 + random.below(3);
        let classes = (0..count).map(|index| Class::new(random, index, count)).collect();
        let mut graph = Graph { classes, places: Vec::new(), limits: Vec::new() };
        graph.add_fields(ROOTS, &format!("C{ROOTS}"));
        graph
    }

    fn add_fields(&mut self, class: usize, owner: &str) {
        for (index, Member { ty, .. }) in self.classes[class].members.clone().into_iter().enumerate() {
            let probe = probe(ty, &format!("{owner}."), index);
            self.add(Slot::Field { class, index }, ty, owner, format!("{owner}.f{index}"), probe);
        }
    }

    fn add(&mut self, slot: Slot, ty: Type, owner: &str, path: String, probe: String) {
        let first = self.limits.len();
        match ty {
            Type::Scalar(scalar) => self.limits.push(scalar.limit),
            Type::Node(class) => self.add_fields(class, &path),
            Type::Nodes { class, container, count } => {
                for index in 0..count {
                    let element = container.element(&path, &index.to_string());
                    let probe = format!("{element}.sum()");
                    self.add(Slot::Element { of: ty, container, index }, Type::Node(class), &path, element, probe);
                }
            }
        }
        self.places.push(Place { slot, ty, owner: owner.into(), path, probe, values: first..self.limits.len() });
    }
}
