//! Runs most iterations of a loop over adjacent elements in [`Kernel`]s, and leaves the last few to the loop itself.
//!
//! One kernel finds how many iterations take no exit, one computes each total, and one makes the stores. They lie on a
//! detour from the preheader, after which the loop goes on from where they stopped.

mod body;
mod count;
mod faults;
mod masks;
mod steps;
mod totals;

use self::body::Body;
use self::steps::{Plan, Translation, integers};
use super::induction::Bound;
use super::{Site, for_each_loop};
use crate::ir::{Binary, Block, Cond, Conversion, Edge, Graph, Kernel, Kind, Lanes, Node, Op, Outcome, Type, Value};
use crate::passes::Shared;
use crate::passes::edit::Appender;
use crate::simplify::{self, Condition, Context, binary, binary_with};

/// A loop that is usually shorter than either gains nothing. A vector load waits for recent stores of its elements.
const FEWEST_TRIPS: f32 = 16.0;
const FEWEST_ROUNDS: f32 = 2.0;
/// The callers of a method such as `Arrays.fill` share its profile, so one of its runs may be long all the same. A loop
/// of at most so many instructions gets its one kernel for runs of at least so many trips, which are taken to be rare.
const MOST_INSTRUCTIONS_IF_SHORT: usize = 12;
const LONG_RUN: i64 = 64;
const RARE: f32 = 0.001;
/// How likely the count is not zero.
const TAKEN: f32 = 0.9;
/// These bound the search through the operands and the branches.
const MOST_INSTRUCTIONS: usize = 80;
const MOST_BLOCKS: usize = 10;
/// The kernels may take this many steps for each instruction of the loop that they replace.
const MOST_EFFORT: f32 = 0.7;

pub fn run(graph: &mut Graph, shared: &Shared) -> bool {
    shared.vm.supports_vector_loops() && for_each_loop(graph, shared, |site| vectorize(site).is_some())
}

fn vectorize(site: &mut Site) -> Option<()> {
    let most = if site.average_trips() < FEWEST_TRIPS { MOST_INSTRUCTIONS_IF_SHORT } else { MOST_INSTRUCTIONS };
    let is_small = site.blocks().len() <= MOST_BLOCKS && site.instructions().count() <= most;
    if !site.loops[site.id].is_innermost || !is_small || site.average_trips() <= 1.0 {
        return None;
    }
    let bound = site.bound().filter(|bound| bound.is_signed)?;
    let body = Body::of(site, &bound)?;
    let mut plans = Vec::new();
    if !body.exits.is_empty() {
        plans.push(plan(site, &body, |translation| translation.exits())?);
    }
    for total in &body.totals {
        plans.push(plan(site, &body, |translation| translation.total(total))?);
    }
    if body.streams.iter().any(|stream| stream.stored.is_some()) {
        plans.push(plan(site, &body, |translation| translation.stores())?);
    }
    let lanes = plans.iter().map(|plan| plan.kernel.lanes()).max()?;
    let runs = |&block: &Block| site.graph[block].frequency * site.graph[block].insts.len() as f32;
    let instructions = site.blocks().iter().map(runs).sum::<f32>() / site.graph[site.header].frequency;
    let effort: f32 = plans.iter().map(|plan| effort(&plan.kernel)).sum();
    if effort > MOST_EFFORT * instructions {
        return None;
    }
    let is_short = site.average_trips() < FEWEST_TRIPS.max(FEWEST_ROUNDS * lanes as f32);
    if is_short {
        (plans.len() == 1 && site.instructions().count() <= MOST_INSTRUCTIONS_IF_SHORT).then_some(())?;
        enter_if_long(site, &bound)?;
    }
    let count = count::count(site, &bound, &body, &plans, lanes.into());
    if count == site.graph.int(0) {
        return is_short.then_some(());
    }
    insert(site, &body, plans, count, lanes.into());
    if !is_short {
        site.expect_trips((lanes - 1) as f32 / 2.0);
    }
    Some(())
}

/// Sends long runs, if there can be any, through a new block, which becomes the site's preheader.
fn enter_if_long(site: &mut Site, bound: &Bound) -> Option<()> {
    let least = LONG_RUN * bound.counter.step.abs();
    (bound.distance(site.graph).bounds(site.graph).1 >= least).then_some(())?;
    let (first, least) = (site.at_entry(bound.tested), site.graph.int(least as i32));
    let [low, high] = if bound.direction() > 0 { [first, bound.limit] } else { [bound.limit, first] };
    let is_short = Condition::new(Cond::LT, binary(site, Binary::Sub, high, low), least);
    site.entry.from = branch_off(site.graph, site.entry.from, is_short, RARE);
    Some(())
}

fn plan(site: &mut Site, body: &Body, translate: impl FnOnce(&mut Translation) -> Option<()>) -> Option<Plan> {
    let mut translation = Translation::new(site, body);
    translate(&mut translation)?;
    let kernel = &translation.plan.kernel;
    (kernel.streams <= Kernel::MOST_STREAMS && kernel.register_count() <= Kernel::MOST_REGISTERS)
        .then_some(translation.plan)
}

/// About how many machine instructions a kernel runs for each iteration.
fn effort(kernel: &Kernel) -> f32 {
    let instructions = |&(kind, lanes): &(Kind, Lanes)| match lanes {
        Lanes::Broadcast(_) | Lanes::Table(_) => 0,
        Lanes::Binary(Binary::Mul, ..) if kind == Kind::Long => 8,
        Lanes::Convert(from, _) => 1 + 3 * from.log2_size().saturating_sub(kind.log2_size()),
        _ => 1,
    };
    kernel.steps.iter().map(instructions).sum::<u32>() as f32 / kernel.lanes() as f32
}

fn insert(site: &mut Site, body: &Body, plans: Vec<Plan>, mut count: Value, lanes: i64) {
    let firsts: Vec<Value> = body.streams.iter().map(|stream| count::first_offset(site, stream)).collect();
    let counters: Vec<_> = site.graph[site.header].params.iter().map(|&param| site.counter(param)).collect();
    let mut args = site.graph[site.entry].args.clone();
    let mut cx = Appender { graph: site.graph, vm: site.vm, block: site.entry.from };
    let mut totals = body.totals.iter();
    skip_if_zero(&mut cx, count);
    if body.has_fault_checks {
        faults::probe_streams(&mut cx, body, &firsts, count);
    }
    for Plan { kernel, streams, scalars, .. } in plans {
        let mut operands = vec![count];
        for number in streams {
            let (stream, elements) = (&body.streams[number], simplify::cast(&mut cx, count, Type::I64));
            let bytes = binary_with(&mut cx, Binary::Shl, elements, stream.kind.log2_size().into());
            let advance = if kernel.is_descending { Binary::Sub } else { Binary::Add };
            operands.extend([stream.base, binary(&mut cx, advance, firsts[number], bytes)]);
        }
        operands.extend(scalars);
        let outcome = kernel.outcome;
        let node = Node::new(Op::Vector(cx.graph.kernels.push(kernel)), &operands, Type::Void);
        match outcome {
            Outcome::None => _ = cx.place(node),
            Outcome::Passed(_) => {
                let passed = cx.place(Node::new(node.op, &operands, Type::I32));
                count = binary_with(&mut cx, Binary::And, passed, -lanes);
                skip_if_zero(&mut cx, count);
            }
            Outcome::Total { op, .. } => {
                let total = &mut args[totals.next().expect("each total has its kernel").position];
                let ty = cx.graph[*total].ty;
                let bits = integers(1 + ty.slots() as u32).ty();
                let mut result = cx.place(Node::new(node.op, &operands, bits));
                if ty != bits {
                    result = cx.place(Node::new(Op::Convert(Conversion::Bits), &[result], ty));
                }
                *total = binary(&mut cx, op, *total, result);
            }
        }
    }
    if body.has_fault_checks {
        faults::check_kernels(&mut cx);
    }
    for (arg, counter) in args.iter_mut().zip(counters).filter_map(|(arg, counter)| Some((arg, counter?))) {
        let is_long = cx.graph[*arg].ty == Type::I64;
        let count = if is_long { simplify::cast(&mut cx, count, Type::I64) } else { count };
        let advance = binary_with(&mut cx, Binary::Mul, count, counter.step);
        *arg = binary(&mut cx, Binary::Add, *arg, advance);
    }
    for &(store, position) in &body.field_stores {
        cx.place(Node::new(cx.graph[store].op, &[cx.graph[store].args[0], args[position]], Type::Void));
    }
    cx.graph[cx.block].successors[0].args = args;
}

fn skip_if_zero(cx: &mut Appender, count: Value) {
    let is_zero = Condition::new(Cond::EQ, count, cx.graph.int(0));
    cx.block = branch_off(cx.graph, cx.block, is_zero, TAKEN);
}

/// Makes a block that jumps to the loop do so only if a condition holds, and otherwise go on in a new one like it.
fn branch_off(graph: &mut Graph, block: Block, Condition { cond, a, b }: Condition, probability: f32) -> Block {
    let Edge { target, args, .. } = graph[block].successors[0].clone();
    let (detour, branch) = (graph.add_block(graph[block].frequency * probability), graph.terminator(block));
    graph.jump(detour, target, &args);
    graph[branch] = Node::new(Op::Branch(cond), &[a, b], Type::Void);
    graph[block].successors[0].probability = 1.0 - probability;
    graph[block].successors.push(Edge::new(detour, &[], probability));
    detour
}

#[cfg(test)]
mod tests;
