//! The ways to write a place, as Java.

use super::graph::{Container, Flavour, Graph, Member, Place, ROOTS, Slot, Type};
use crate::random::Random;

/// How one write is made.
pub struct Write {
    /// A static field that `store` needs, or nothing.
    pub declaration: String,
    /// The types of `o` and `v`.
    pub parameters: [String; 2],
    /// The statement that stores `v` in `o`. `live` is false in a rehearsal.
    pub store: String,
    /// Arguments that change nothing in the graph, and serve to make the statement hot.
    pub rehearsal: [String; 2],
    /// The arguments that give the place the stamp `n`.
    pub arguments: [String; 2],
}

/// Chooses a way to write `place`. `name` is free for a static field. No collection from `List.of` or `Map.of` is changed.
pub fn choose(random: &Random, graph: &Graph, place: &Place, name: &str) -> Write {
    let is_fixed = matches!(place.slot, Slot::Element { container: Container::ListOf | Container::MapOf, .. });
    if matches!(place.ty, Type::Node(_)) && (is_fixed || random.one_in(4)) {
        return Write {
            declaration: String::new(),
            parameters: [place.ty.java(), "int".into()],
            store: "Routes.runConstructorAgain(o, v);".into(),
            rehearsal: [place.ty.make("0"), "0".into()],
            arguments: [place.path.clone(), "n".into()],
        };
    }
    let (owner, (declaration, store)) = match place.slot {
        Slot::Element { of, container: Container::Array, index } => (of, (String::new(), format!("o[{index}] = v;"))),
        Slot::Element { of, container: Container::Map(_), index } => {
            (of, (String::new(), format!("o.put(KEYS.get({index}), v);")))
        }
        Slot::Element { of, index, .. } => (of, (String::new(), format!("o.set({index}, v);"))),
        Slot::Field { class, index } => (Type::Node(class), field_store(random, graph, class, index, name)),
    };
    let is_static = matches!(place.slot, Slot::Field { class: ROOTS, .. });
    Write {
        declaration,
        parameters: [owner.java(), place.ty.java()],
        store,
        rehearsal: if is_static { ["null".into(), place.path.clone()] } else { [owner.make("0"), place.ty.make("0")] },
        arguments: [if is_static { "null".into() } else { place.owner.clone() }, place.ty.make("n")],
    }
}

/// A declaration and a statement.
fn field_store(random: &Random, graph: &Graph, class: usize, index: usize, name: &str) -> (String, String) {
    let (flavour, Member { ty, is_final }) = (graph.classes[class].flavour, graph.classes[class].members[index]);
    if !is_final {
        return (String::new(), format!("o.f{index} = v;"));
    }
    if flavour == Flavour::Legacy && random.one_in(2) {
        return (String::new(), format!("o.set{index}(v);"));
    }
    let is_static = class == ROOTS;
    let is_open = !is_static && flavour != Flavour::Record;
    let java = ty.java();
    let primitive = java.starts_with(char::is_lowercase).then(|| java[..1].to_uppercase() + &java[1..]);
    let primitive = primitive.as_deref();
    let (held, maker, statement) = match random.below(if is_open { 11 } else { 6 }) {
        0 => ("MethodHandle", "trustedSetter", "#.invokeExact(RECEIVER v);"),
        1 | 2 => ("long", "offset", unsafe_statement(random, primitive)),
        3 => ("long", "offset", supported_unsafe_statement(random, primitive)),
        4 => ("Field", "open", "Routes.setByJni(BASE, #, v, live);"),
        5 => ("Field", "open", "Routes.setByJni(BASE, #, v, false);"),
        6 | 7 => ("VarHandle", "trustedVarHandle", var_handle_statement(random, primitive)),
        8 => ("MethodHandle", "setter", "#.invokeExact(o, v);"),
        _ if primitive.is_some() && random.one_in(2) => ("Field", "open", "#.setWORD(o, v);"),
        _ => ("Field", "open", "#.set(o, v);"),
    };
    let constant = if random.one_in(3) { "" } else { "final " };
    let declaration =
        format!("static {constant}{held} {name} = Routes.{maker}(Routes.field(C{class}.class, \"f{index}\"));");
    let statement = statement
        .replace('#', name)
        .replace("RECEIVER ", if is_static { "" } else { "o, " })
        .replace("BASE", &if is_static { format!("C{ROOTS}.class") } else { "o".into() })
        .replace("OLD", &format!("o.f{index}"))
        .replace("WORD", primitive.unwrap_or(if statement.contains("SUPPORTED") { "Object" } else { "Reference" }));
    (declaration, statement)
}

fn is_integer(primitive: Option<&str>) -> bool {
    matches!(primitive, Some("Int" | "Long"))
}

fn var_handle_statement(random: &Random, primitive: Option<&str>) -> &'static str {
    if is_integer(primitive) && random.one_in(3) {
        return random.pick(&["#.getAndAdd(o, v - OLD);", "#.getAndBitwiseXor(o, v ^ OLD);"]);
    }
    random.pick(&[
        "#.set(o, v);",
        "#.setOpaque(o, v);",
        "#.setRelease(o, v);",
        "#.setVolatile(o, v);",
        "#.getAndSet(o, v);",
        "#.compareAndSet(o, OLD, v);",
        "#.compareAndExchange(o, OLD, v);",
    ])
}

fn unsafe_statement(random: &Random, primitive: Option<&str>) -> &'static str {
    match primitive {
        Some("Int" | "Long") if random.one_in(4) => "Routes.UNSAFE.getAndAddWORD(BASE, #, v - OLD);",
        // A stamp fits into the lowest byte of these.
        Some("Byte" | "Char" | "Int") if random.one_in(2) => {
            random.pick(&["Routes.UNSAFE.putByte(BASE, #, (byte) v);", "Routes.putByteInLong(BASE, #, (byte) v);"])
        }
        _ => random.pick(&[
            "Routes.UNSAFE.putWORD(BASE, #, v);",
            "Routes.UNSAFE.putWORDOpaque(BASE, #, v);",
            "Routes.UNSAFE.putWORDRelease(BASE, #, v);",
            "Routes.UNSAFE.putWORDVolatile(BASE, #, v);",
            "Routes.UNSAFE.getAndSetWORD(BASE, #, v);",
            "Routes.UNSAFE.compareAndSetWORD(BASE, #, OLD, v);",
            "Routes.UNSAFE.compareAndExchangeWORD(BASE, #, OLD, v);",
            "while (!Routes.UNSAFE.weakCompareAndSetWORD(BASE, #, OLD, v)) {}",
        ]),
    }
}

fn supported_unsafe_statement(random: &Random, primitive: Option<&str>) -> &'static str {
    let statements = [
        "Routes.SUPPORTED.putWORD(BASE, #, v);",
        "Routes.SUPPORTED.putWORDVolatile(BASE, #, v);",
        "Routes.SUPPORTED.putOrderedWORD(BASE, #, v);",
        "Routes.SUPPORTED.getAndSetWORD(BASE, #, v);",
        "Routes.SUPPORTED.compareAndSwapWORD(BASE, #, OLD, v);",
    ];
    random.pick(&statements[..if primitive.is_none() || is_integer(primitive) { statements.len() } else { 2 }])
}
