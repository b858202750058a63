//! Simplified code must compute what the written code does, within its stamps.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rustc_hash::FxHashMap;

use super::*;
use crate::ir::{Cond, Test, Unary};
use crate::text::TestVm;

struct Straight {
    graph: Graph,
    vm: TestVm,
}

impl Context for Straight {
    fn graph(&self) -> &Graph {
        &self.graph
    }

    fn graph_mut(&mut self) -> &mut Graph {
        &mut self.graph
    }

    fn vm(&self) -> &dyn Vm {
        &self.vm
    }

    fn place(&mut self, node: Node) -> Value {
        self.graph.append(self.graph.entry, node)
    }
}

impl Straight {
    fn new() -> Straight {
        Straight { graph: Graph::new(crate::ir::MethodId(0), None), vm: TestVm::default() }
    }

    /// Executes the simplified code, by folding it with constants for the parameters.
    fn execute(&mut self, value: Value, known: &mut FxHashMap<Value, Value>) -> Value {
        if self.graph[value].op.is_floating() || known.contains_key(&value) {
            return known.get(&value).copied().unwrap_or(value);
        }
        let Node { op, args, ty, stamp, .. } = self.graph[value].clone();
        let args: Vec<Value> = args.iter().map(|&arg| self.execute(arg, known)).collect();
        let result = emit(self, Node::new(op, &args, ty));
        assert_eq!(stamp.union(self.graph[result].stamp), stamp, "{op:?} leaves its stamp");
        known.insert(value, result);
        result
    }
}

fn number() -> impl Strategy<Value = i64> {
    let edges = vec![i64::MIN, i64::MAX, i32::MIN.into(), i32::MAX.into(), 255, 0xffff, 1 << 32, 31, 32, 63];
    prop_oneof![-3..9i64, proptest::sample::select(edges), (any::<i64>(), 0..64).prop_map(|(n, shift)| n >> shift)]
}

const BINARIES: [Binary; 16] = {
    use Binary::*;
    [Add, Sub, Mul, Div, Rem, UnsignedDiv, UnsignedRem, And, Or, Xor, Shl, Shr, UnsignedShr, RotateLeft, Min, Max]
};

/// One random operation on `a` and `b`. Its result has their type.
fn operation(cx: &mut Straight, choice: usize, a: Value, b: Value, n: i64) -> Value {
    let ty = cx.graph[a].ty;
    let as_type =
        |cx: &mut Straight, value: Value, ty| if cx.graph[value].ty == ty { value } else { cast(cx, value, ty) };
    let cond = Cond::new([Test::Eq, Test::Lt, Test::Below, Test::Disjoint][choice / 32 % 4]).negate_if(choice >= 128);
    match choice % 32 {
        index @ 0..16 => {
            let count = if BINARIES[index].is_shift() { as_type(cx, b, Type::I32) } else { b };
            binary(cx, BINARIES[index], a, count)
        }
        index @ 16..18 => emit(cx, Node::new(Op::Unary([Unary::Neg, Unary::Abs][index - 16]), &[a], ty)),
        index @ 18..21 => {
            let (int, conversion) =
                (as_type(cx, a, Type::I32), [Conversion::ToByte, Conversion::ToChar, Conversion::ToShort][index - 18]);
            let narrow = emit(cx, Node::new(Op::Convert(conversion), &[int], Type::I32));
            as_type(cx, narrow, ty)
        }
        21..24 => {
            let order = emit(cx, Node::new(Op::Compare { unordered: 0 }, &[a, b], Type::I32));
            let against = integer(cx, Type::I32, n % 2);
            emit(cx, Node::new(Op::Select(cond), &[order, against, a, b], ty))
        }
        24..28 => {
            let [yes, no] = [n, 0].map(|n| integer(cx, ty, n));
            emit(cx, Node::new(Op::Select(cond), &[a, b, yes, no], ty))
        }
        _ => emit(cx, Node::new(Op::Select(cond), &[b, a, a, b], ty)),
    }
}

proptest! {
    #![proptest_config(Config { cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn integer_code_keeps_its_meaning(
        is_long: bool,
        inputs in [[number(), number(), number()], [number(), number(), number()]],
        steps in prop::collection::vec((0..256usize, 0..3usize, 0..6usize, number()), 1..6),
    ) {
        let (cx, ty) = (&mut Straight::new(), if is_long { Type::I64 } else { Type::I32 });
        let (mut symbolic, mut concrete, mut known) = (Vec::new(), Vec::new(), FxHashMap::default());
        for numbers in inputs {
            let constants = numbers.map(|n| integer(cx, ty, n));
            let param = cx.graph.add_param(cx.graph.entry, ty);
            cx.graph[param].stamp = constants.iter().map(|&it| cx.graph[it].stamp).reduce(Stamp::union).unwrap();
            known.insert(param, constants[0]);
            symbolic.push(param);
            concrete.push(constants[0]);
        }
        for (choice, left, right, n) in steps {
            let constant = integer(cx, ty, n);
            let pick = |values: &[Value], back: usize| values.iter().rev().take(3).nth(back).copied().unwrap_or(constant);
            let [actual, expected] = [&symbolic, &concrete].map(|values| operation(cx, choice, pick(values, left), pick(values, right), n));
            if cx.graph.as_constant(expected).is_none() {
                break; // A division by zero.
            }
            let result = cx.execute(actual, &mut known);
            prop_assert_eq!(cx.graph.as_constant(result), cx.graph.as_constant(expected));
            symbolic.push(actual);
            concrete.push(expected);
        }
    }

    #[test]
    fn division_by_a_constant_is_exact(is_long: bool, dividend in number(), divisor in number(), op in 3..5usize) {
        let (cx, ty) = (&mut Straight::new(), if is_long { Type::I64 } else { Type::I32 });
        let (param, input) = (cx.graph.add_param(cx.graph.entry, ty), integer(cx, ty, dividend));
        let divisor = if divisor as i32 == 0 { divisor | 7 } else { divisor };
        let reduced = binary_with(cx, BINARIES[op], param, divisor);
        prop_assert!(cx.graph.nodes.values().all(|node| node.op != Op::Binary(BINARIES[op])));
        prop_assert_eq!(cx.execute(reduced, &mut [(param, input)].into_iter().collect()), binary_with(cx, BINARIES[op], input, divisor));
    }

    #[test]
    fn a_remainder_by_a_power_of_two_is_tested_by_its_bits(is_long: bool, dividend in number(), shift in 1..31i64) {
        let (cx, ty) = (&mut Straight::new(), if is_long { Type::I64 } else { Type::I32 });
        let (param, input) = (cx.graph.add_param(cx.graph.entry, ty), integer(cx, ty, dividend));
        let [reduced, expected] = [param, input].map(|a| {
            let (remainder, [zero, yes]) = (binary_with(cx, Binary::Rem, a, 1 << shift), [0, 5].map(|n| integer(cx, ty, n)));
            emit(cx, Node::new(Op::Select(Cond::EQ), &[remainder, zero, yes, zero], ty))
        });
        prop_assert_eq!(cx.graph[reduced].op, Op::Select(Cond::new(Test::Disjoint)));
        prop_assert_eq!(cx.execute(reduced, &mut [(param, input)].into_iter().collect()), expected);
    }
}

#[test]
fn floating_point_comparisons_keep_their_answer_for_nan() {
    let numbers = [0.0, -0.0, 1.0, f64::NAN].map(|x| Constant::F64(x.to_bits()));
    for (x, y) in numbers.into_iter().flat_map(|x| numbers.map(|y| (x, y))) {
        for (unordered, cond, n) in
            [-1, 1].into_iter().flat_map(|it| [(it, Cond::EQ, 0), (it, Cond::LT, 0), (it, Cond::GE, 1)])
        {
            let cx = &mut Straight::new();
            let (constants, params) =
                ([x, y].map(|it| cx.graph.constant(it)), [0; 2].map(|_| cx.graph.add_param(cx.graph.entry, Type::F64)));
            let [fused, expected] = [params, constants].map(|operands| {
                let order = emit(cx, Node::new(Op::Compare { unordered }, &operands, Type::I32));
                let [against, yes, no] = [n, 5, 6].map(|n| cx.graph.int(n));
                emit(cx, Node::new(Op::Select(cond), &[order, against, yes, no], Type::I32))
            });
            assert_eq!(cx.graph[cx.graph[fused].args[0]].op, Op::Param);
            assert_eq!(cx.execute(fused, &mut params.into_iter().zip(constants).collect()), expected);
        }
    }
}

#[test]
fn constants_fold_as_in_java() {
    use Constant::{F64, I32, I64};
    let double = |x: f64| F64(x.to_bits());
    let cases: [(Op, &[Constant], Constant); 8] = [
        (Op::Binary(Binary::Div), &[I32(i32::MIN), I32(-1)], I32(i32::MIN)),
        (Op::Binary(Binary::Rem), &[I32(-7), I32(2)], I32(-1)),
        (Op::Binary(Binary::Shl), &[I64(1), I32(65)], I64(2)),
        (Op::Binary(Binary::UnsignedShr), &[I32(-1), I32(-4)], I32(15)),
        (Op::Binary(Binary::Min), &[double(0.0), double(-0.0)], double(-0.0)),
        (Op::Binary(Binary::Max), &[double(1.0), double(f64::NAN)], double(f64::NAN)),
        (Op::Convert(Conversion::Numeric), &[double(f64::NAN)], I32(0)),
        (Op::Convert(Conversion::Numeric), &[double(-1e30)], I64(i64::MIN)),
    ];
    for (op, operands, expected) in cases {
        let cx = &mut Straight::new();
        let operands: Vec<Value> = operands.iter().map(|&operand| cx.graph.constant(operand)).collect();
        let result = emit(cx, Node::new(op, &operands, expected.ty()));
        assert_eq!(cx.graph.as_constant(result), Some(expected), "{op:?}");
    }
}
