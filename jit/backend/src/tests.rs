//! Compiles small graphs and runs them on this processor. They name no class and call nothing, so no VM is needed.

use std::arch::asm;

use rjvm_optimizer::ir::{
    Binary, Cond, Constant, Conversion, Edge, Graph, Kind, MethodId, Node, Op, Test, Type, Value,
};
use rjvm_runtime::execution::code;
use rjvm_x64::disassembly::disassemble;

use crate::{Code, compile};

const INTEGERS: [i64; 14] =
    [0, 1, -1, 3, 31, 33, 64, 255, 0xffff, -129, i32::MIN as i64, i32::MAX as i64, 0xffff_ffff, i64::MIN];
const DOUBLES: [f64; 8] = [0.0, -0.0, 1.5, -2.5, 1e300, -1e19, f64::INFINITY, f64::NAN];

/// A graph with these parameters, whose entry `body` fills.
fn graph(parameters: &[Type], body: impl FnOnce(&mut Graph, &[Value]) -> Value) -> Graph {
    let mut graph = Graph::new(MethodId(1), None);
    let parameters: Vec<_> = parameters.iter().map(|&ty| graph.add_param(graph.entry, ty)).collect();
    let result = body(&mut graph, &parameters);
    add(&mut graph, Op::Return, &[result], Type::Void);
    graph
}

fn add(graph: &mut Graph, op: Op, args: &[Value], ty: Type) -> Value {
    graph.append(graph.entry, Node::new(op, args, ty))
}

fn code_of(graph: &Graph) -> Code {
    compile(graph, |leaf| panic!("{leaf:?} is called")).expect("the graph is small")
}

/// The graph as a function of two words.
fn load(graph: &Graph) -> impl Fn(u64, u64) -> u64 + use<> {
    let compiled = code_of(graph);
    code::initialize().expect("the code cache can be mapped");
    let memory = code::allocate(compiled.bytes.len()).expect("the code cache has room");
    // SAFETY: the memory was just allocated.
    unsafe { code::place(&memory, &compiled.bytes, &compiled.relocations) };
    let entry = u64::from(memory.start + compiled.compiled_entry);
    move |a, b| {
        let result;
        // SAFETY: the code touches only its frame, and every register that it may change is saved or declared.
        unsafe {
            asm!("push rbx", "call rax", "pop rbx", inout("rax") entry => result, in("rdi") a, in("rsi") b,
                out("r12") _, out("r13") _, out("r14") _, clobber_abi("C"));
        }
        result
    }
}

/// An argument as callers may pass it: an `int` has anything above it.
fn word(number: i64, ty: Type) -> u64 {
    if ty == Type::I32 { u64::from(number as u32) | 0xdead << 40 } else { number as u64 }
}

macro_rules! java_result {
    ($op:expr, $a:expr, $b:expr, $signed:ty, $unsigned:ty) => {{
        let (a, b) = ($a as $signed, $b as $signed);
        match $op {
            Binary::Add => Some(a.wrapping_add(b)),
            Binary::Sub => Some(a.wrapping_sub(b)),
            Binary::Mul => Some(a.wrapping_mul(b)),
            Binary::Div => (b != 0).then(|| a.wrapping_div(b)),
            Binary::Rem => (b != 0).then(|| a.wrapping_rem(b)),
            Binary::UnsignedDiv => (a as $unsigned).checked_div(b as $unsigned).map(|n| n as $signed),
            Binary::UnsignedRem => (a as $unsigned).checked_rem(b as $unsigned).map(|n| n as $signed),
            Binary::MulHigh => Some(((a as i128 * b as i128) >> <$signed>::BITS) as $signed),
            Binary::UnsignedMulHigh => {
                Some(((a as $unsigned as u128 * b as $unsigned as u128) >> <$signed>::BITS) as $signed)
            }
            Binary::And => Some(a & b),
            Binary::Or => Some(a | b),
            Binary::Xor => Some(a ^ b),
            Binary::Shl => Some(a.wrapping_shl(b as u32)),
            Binary::Shr => Some(a.wrapping_shr(b as u32)),
            Binary::UnsignedShr => Some((a as $unsigned).wrapping_shr(b as u32) as $signed),
            Binary::RotateLeft => Some(a.rotate_left(b as u32)),
            Binary::Min => Some(a.min(b)),
            Binary::Max => Some(a.max(b)),
        }
        .map(|result| result as $unsigned as u64)
    }};
}

#[test]
fn integer_operations_have_javas_meaning_on_registers_and_constants() {
    use Binary::*;
    let all = [
        Add,
        Sub,
        Mul,
        Div,
        Rem,
        UnsignedDiv,
        UnsignedRem,
        MulHigh,
        UnsignedMulHigh,
        And,
        Or,
        Xor,
        Shl,
        Shr,
        UnsignedShr,
        RotateLeft,
        Min,
        Max,
    ];
    for (op, ty) in all.into_iter().flat_map(|op| [(op, Type::I32), (op, Type::I64)]) {
        let right = if matches!(op, Shl | Shr | UnsignedShr | RotateLeft) { Type::I32 } else { ty };
        // Widening the result shows whether an `int` is left with a clean upper half.
        let function = |constant: Option<i64>| {
            load(&graph(&[ty, right], |graph, args| {
                let b =
                    constant.map_or(args[1], |b| if right == Type::I32 { graph.int(b as i32) } else { graph.long(b) });
                let result = add(graph, Op::Binary(op), &[args[0], b], ty);
                if ty == Type::I32 {
                    add(graph, Op::Convert(Conversion::ZeroExtend), &[result], Type::I64)
                } else {
                    result
                }
            }))
        };
        let variable = function(None);
        for b in INTEGERS {
            let constant = function(Some(b));
            for a in INTEGERS {
                let expected =
                    if ty == Type::I32 { java_result!(op, a, b, i32, u32) } else { java_result!(op, a, b, i64, u64) };
                let results = |_| [variable(word(a, ty), word(b, right)), constant(word(a, ty), 0)];
                assert_eq!(expected.map(results), expected.map(|result| [result; 2]), "{op:?} {ty:?} {a} {b}");
            }
        }
    }
}

#[test]
fn floating_point_comparisons_and_extremes_mind_nan_and_negative_zero() {
    let function = |op: Op, ty: Type, choices: &[i32]| {
        load(&graph(&[Type::F64; 2], |graph, args| {
            let args: Vec<_> = args.iter().copied().chain(choices.iter().map(|&choice| graph.int(choice))).collect();
            add(graph, op, &args, ty)
        }))
    };
    let pairs = || DOUBLES.into_iter().flat_map(|a| DOUBLES.map(|b| (a, b)));
    for (test, holds) in
        [(Test::FloatEq, f64::eq as fn(&f64, &f64) -> bool), (Test::FloatLt, f64::lt), (Test::FloatLe, f64::le)]
    {
        for (negated, choices) in [(false, [1, 0]), (true, [1, 0]), (false, [7, 9]), (true, [7, 9])] {
            let select = function(Op::Select(Cond { test, negated }), Type::I32, &choices);
            for (a, b) in pairs() {
                let expected = choices[usize::from(holds(&a, &b) == negated)];
                assert_eq!(select(a.to_bits(), b.to_bits()) as i32, expected, "{test:?} {negated} {a} {b}");
            }
        }
    }
    let [min, max] = [Binary::Min, Binary::Max].map(|op| function(Op::Binary(op), Type::F64, &[]));
    let [low, high] = [-1, 1].map(|unordered| function(Op::Compare { unordered }, Type::I32, &[]));
    for (a, b) in pairs() {
        let (x, y, order) = (a.to_bits(), b.to_bits(), a.partial_cmp(&b).map(|order| order as i32));
        assert_eq!([low(x, y) as i32, high(x, y) as i32], [order.unwrap_or(-1), order.unwrap_or(1)], "{a} {b}");
        let sorted = if a.total_cmp(&b).is_le() { [x, y] } else { [y, x] };
        assert_eq!([min(x, y), max(x, y)], order.map_or([f64::NAN.to_bits(); 2], |_| sorted), "{a} {b}");
    }
}

#[test]
fn a_switch_finds_every_key_by_table_or_by_search() {
    let dense_and_sparse =
        vec![i32::MIN, -1000, -2, -1, 0, 2, 3, 4, 77, 900, i32::MAX - 3, i32::MAX - 2, i32::MAX - 1, i32::MAX];
    for keys in [vec![5], vec![-2, -1, 1, 2, 3], dense_and_sparse] {
        let mut graph = Graph::new(MethodId(1), None);
        let (key, id) = (graph.add_param(graph.entry, Type::I32), graph.keys.push(keys.clone()));
        add(&mut graph, Op::Switch(id), &[key], Type::Void);
        for case in 0..=keys.len() {
            let (entry, block, result) = (graph.entry, graph.add_block(0.1), graph.int(case as i32));
            graph.append(block, Node::new(Op::Return, &[result], Type::Void));
            graph[entry].successors.push(Edge::new(block, &[], 0.1));
        }
        let switch = load(&graph);
        for probe in keys.iter().flat_map(|key| [key.wrapping_sub(1), *key, key.wrapping_add(1)]) {
            let expected = keys.iter().position(|&key| key == probe).unwrap_or(keys.len());
            assert_eq!(switch(word(probe.into(), Type::I32), 0) as usize, expected, "{probe} in {keys:?}");
        }
    }
}

#[test]
fn a_leaf_has_no_frame_and_folds_its_loads() {
    let compiled = code_of(&graph(&[Type::Ref, Type::F64], |graph, args| {
        let (index, factor) = (graph.int(2), graph.constant(Constant::F64(0)));
        let element = add(graph, Op::LoadElement(Kind::Double), &[args[0], index], Type::F64);
        let sum = add(graph, Op::Binary(Binary::Add), &[element, args[1]], Type::F64);
        add(graph, Op::Binary(Binary::Mul), &[sum, factor], Type::F64)
    }));
    let lines = disassemble(&compiled.bytes[compiled.compiled_entry as usize..compiled.instructions], 0);
    let expected =
        ["vmovq xmm0, rsi", "vaddsd xmm0, xmm0, [rdi*8+0x20]", "vmulsd xmm0, xmm0, [0x20]", "vmovq rax, xmm0", "ret"];
    assert_eq!(lines.iter().map(|line| line.text.as_str()).collect::<Vec<_>>(), expected);
}
