//! Computes, before a loop, how many of its iterations the kernels may run.
//!
//! A kernel does each step for a whole round before the next step, and those that only read run to their end before the one
//! that stores. The count is zero where two accesses to one array could tell.

use super::body::{Body, Stream};
use super::steps::Plan;
use crate::ir::{Binary, Cond, Node, Op, Outcome, Type, Value};
use crate::passes::loops::Site;
use crate::passes::loops::induction::{Bound, Stay};
use crate::simplify::{self, binary, binary_with, cast};
use crate::vm::ARRAY_BASE;

/// A multiple of `lanes`.
pub fn count(site: &mut Site, bound: &Bound, body: &Body, plans: &[Plan], lanes: i64) -> Value {
    let mut count = trips(site, bound);
    for stream in body.streams.iter().filter(|_| !body.is_straight) {
        let room = room(site, stream, body.direction);
        count = binary(site, Binary::Min, count, room);
    }
    count = binary_with(site, Binary::And, count, -lanes);
    for (store_number, store) in body.streams.iter().enumerate().filter(|(_, stream)| stream.stored.is_some()) {
        for (plan, &number) in plans.iter().flat_map(|plan| plan.accesses.iter().map(move |number| (plan, number))) {
            let (other, size) = (&body.streams[number], 1 << store.kind.log2_size());
            let round = size * i64::from(plan.kernel.lanes());
            // How many bytes ahead of the other access the store must not be.
            let leads = match (plan.kernel.outcome == Outcome::None, number < store_number) {
                _ if other.stored.is_some() && number >= store_number => continue,
                (true, true) => (1, round - 1),
                (true, false) => (1 - round, -1),
                (false, true) => (1, i64::MAX),
                (false, false) => (1 - size, i64::MAX),
            };
            count = unless_close(site, count, [store, other], body.direction, leads);
        }
    }
    count
}

/// At most as many iterations as pass the bound.
fn trips(site: &mut Site, bound: &Bound) -> Value {
    let first = site.at_entry(bound.tested);
    let [first, limit] = [first, bound.limit].map(|value| cast(site, value, Type::I64));
    let (low, high) = if bound.direction() > 0 { (first, limit) } else { (limit, first) };
    let (distance, step) = (binary(site, Binary::Sub, high, low), bound.counter.step.abs());
    let distance = binary_with(site, Binary::Add, distance, step - i64::from(bound.stay != Stay::Through));
    let distance = binary_with(site, Binary::Max, distance, 0);
    let trips = binary_with(site, Binary::Div, distance, step);
    let trips = binary_with(site, Binary::Min, trips, i32::MAX.into());
    cast(site, trips, Type::I32)
}

/// How many elements of its array lie ahead of a stream.
fn room(site: &mut Site, stream: &Stream, direction: i64) -> Value {
    let (first, zero) = (site.at_entry(stream.position), site.graph.int(0));
    let length = simplify::emit(site, Node::new(Op::ArrayLength, &[stream.base], Type::I32));
    let room =
        if direction > 0 { binary(site, Binary::Sub, length, first) } else { binary_with(site, Binary::Add, first, 1) };
    select(site, Cond::BELOW, [first, length, room, zero])
}

/// The offset of a stream's first element from its base.
pub fn first_offset(site: &mut Site, stream: &Stream) -> Value {
    let first = site.at_entry(stream.position);
    if stream.distance.is_none() {
        return first;
    }
    let index = cast(site, first, Type::I64);
    let bytes = binary_with(site, Binary::Shl, index, stream.kind.log2_size().into());
    binary_with(site, Binary::Add, bytes, ARRAY_BASE.into())
}

/// Zero if two streams have one base, and the first is ahead by a number of bytes in a range. Otherwise `count`.
fn unless_close(
    site: &mut Site,
    count: Value,
    [a, b]: [&Stream; 2],
    direction: i64,
    (least, most): (i64, i64),
) -> Value {
    let zero = site.graph.int(0);
    let lead = match (&a.distance, &b.distance) {
        (Some(_), Some(_)) if a.kind != b.kind => return count,
        _ if a.kind.log2_size() != b.kind.log2_size() => return select(site, Cond::EQ, [a.base, b.base, zero, count]),
        (Some(ahead), Some(behind)) => {
            let elements = ahead.plus(-1, behind).emit(site);
            let elements = cast(site, elements, Type::I32);
            let elements = cast(site, elements, Type::I64);
            binary_with(site, Binary::Shl, elements, a.kind.log2_size().into())
        }
        _ if a.position == b.position => site.graph.long(0),
        _ => {
            let (ahead, behind) = (first_offset(site, a), first_offset(site, b));
            binary(site, Binary::Sub, ahead, behind)
        }
    };
    let lead = binary_with(site, Binary::Mul, lead, direction);
    let (above_least, span) = (binary_with(site, Binary::Sub, lead, least), most.saturating_sub(least - 1));
    let span = site.graph.long(span);
    let if_same = select(site, Cond::BELOW, [above_least, span, zero, count]);
    select(site, Cond::EQ, [a.base, b.base, if_same, count])
}

fn select(site: &mut Site, cond: Cond, operands: [Value; 4]) -> Value {
    simplify::emit(site, Node::new(Op::Select(cond), &operands, Type::I32))
}
