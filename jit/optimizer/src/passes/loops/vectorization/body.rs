//! Takes a loop apart into what kernels must do for it: accesses, exits and totals.

use rustc_hash::FxHashSet;

use crate::ir::{Access, Binary, Block, Cond, Kind, Op, Test, Type, Value};
use crate::passes::loops::Site;
use crate::passes::loops::induction::{Affine, Bound};
use crate::passes::loops::linear::Linear;
use crate::simplify::{Condition, operand_of};

/// A load or store that moves on by one element in each iteration.
pub struct Stream {
    pub inst: Value,
    pub base: Value,
    /// The index, or for a raw access the offset.
    pub position: Value,
    /// The index, less a multiple of the counter that all streams share. A raw access has none.
    pub distance: Option<Linear>,
    pub kind: Kind,
    pub stored: Option<Value>,
}

/// A parameter into which the iterations combine terms, in an order that does not matter.
pub struct Total {
    pub position: usize,
    pub op: Binary,
    /// The parameter, and the values that are computed from it.
    pub partial: FxHashSet<Value>,
}

#[derive(Default)]
pub struct Body {
    /// In the order of the program.
    pub streams: Vec<Stream>,
    /// 1 if they go up, and -1 if they go down.
    pub direction: i64,
    /// The tests other than the bound, each in its block, at which an iteration does not go on if they hold.
    pub exits: Vec<(Block, Condition)>,
    /// Whether every iteration that passes the bound runs every instruction.
    pub is_straight: bool,
    /// Whether the raw accesses are tested for faults, which kernels do only before a store.
    pub has_fault_checks: bool,
    pub totals: Vec<Total>,
    /// The stores to fields, each with the position of the parameter that gets the same value.
    pub field_stores: Vec<(Value, usize)>,
}

impl Body {
    pub fn of(site: &Site, bound: &Bound) -> Option<Body> {
        let (graph, spine) = (&*site.graph, site.spine());
        let &[back_edge] = site.back_edges() else { return None };
        let mut body = Body { is_straight: true, ..Body::default() };
        let mut stores_before_fault_check = false;
        for &block in site.blocks() {
            let is_always_run = spine.contains(&block);
            for &inst in graph[block].insts.iter().filter(|&&inst| inst != bound.test) {
                let args = &graph[inst].args;
                match graph[inst].op {
                    Op::Unary(_) | Op::Binary(_) | Op::Convert(_) | Op::Fma | Op::Compare { .. } | Op::Select(_) => {}
                    Op::Poll | Op::Jump | Op::KeepAlive => {}
                    Op::LoadFaultFlag if body.has_fault_checks => {}
                    Op::LoadFaultFlag => {
                        body.has_fault_checks = true;
                        stores_before_fault_check = body.streams.iter().any(|stream| stream.stored.is_some());
                    }
                    Op::Guard(..) if graph[args[0]].op == Op::LoadFaultFlag => {}
                    Op::Guard(..) | Op::Branch(_) => body.add_test(site, block, inst)?,
                    Op::LoadElement(kind) => body.add_stream(site, bound, inst, kind)?,
                    Op::StoreElement(kind) if is_always_run => body.add_stream(site, bound, inst, kind)?,
                    Op::LoadRaw(kind, access) | Op::StoreRaw(kind, access) if Access::IN_BYTES.contains(access) => {
                        body.add_stream(site, bound, inst, kind)?;
                    }
                    Op::StoreField(_, access) if access.is_empty() && is_always_run && site.is_invariant(args[0]) => {
                        body.field_stores.push((inst, graph[back_edge].args.iter().position(|&arg| arg == args[1])?));
                    }
                    _ => return None,
                }
            }
        }
        for (position, &param) in graph[site.header].params.iter().enumerate() {
            if site.counter(param).is_none() {
                body.totals.push(Total::of(site, position, graph[back_edge].args[position])?);
            }
        }
        // The count keeps every stream inside its array.
        let is_range_check = |&Condition { cond, a, b }: &Condition| {
            let array = operand_of(graph, b, Op::ArrayLength).filter(|_| cond == Cond::NOT_BELOW);
            body.streams.iter().any(|stream| (Some(stream.base), stream.position) == (array, a))
        };
        body.exits.retain(|(_, condition)| !is_range_check(condition));
        // Nothing tells how far a raw access may go, or that it spares a field.
        let has_raw = body.streams.iter().any(|stream| stream.distance.is_none());
        let may_hit_field = |stream: &Stream| match graph[stream.inst].op {
            Op::LoadRaw(_, access) | Op::StoreRaw(_, access) => access.is_empty(),
            _ => false,
        };
        let is_safe =
            (body.is_straight || !has_raw) && (body.field_stores.is_empty() || !body.streams.iter().any(may_hit_field));
        // After a fault, the scalar loop repeats the first iteration up to its first check, which must be idempotent.
        let has_array_store = body.streams.iter().any(|stream| stream.stored.is_some() && stream.distance.is_some());
        let is_restartable = !stores_before_fault_check || !has_array_store && !body.has_raw_load();
        (is_safe && is_restartable && !body.streams.is_empty()).then_some(body)
    }

    /// Whether a load may be from off-heap memory.
    pub fn has_raw_load(&self) -> bool {
        self.streams.iter().any(|stream| stream.distance.is_none() && stream.stored.is_none())
    }

    /// A kernel touches its arrays ahead of the tests, so none of those may be what vouches for an array itself.
    fn add_test(&mut self, site: &Site, block: Block, test: Value) -> Option<()> {
        let graph = &*site.graph;
        let condition @ Condition { cond, a, b } = Condition::of(graph, test)?;
        if graph[a].ty == Type::Ref || cond.test == Test::Subtype || site.is_invariant(a) && site.is_invariant(b) {
            return None;
        }
        self.is_straight = false;
        let leaving = match graph[test].op {
            Op::Guard(..) => Some(1),
            _ => graph[block].successors.iter().position(|edge| site.leaves(edge)),
        };
        self.exits.extend(leaving.map(|index| (block, condition.negate_if(index == 1))));
        Some(())
    }

    fn add_stream(&mut self, site: &Site, bound: &Bound, inst: Value, kind: Kind) -> Option<()> {
        let (graph, args) = (&*site.graph, &site.graph[inst].args);
        let (base, position, is_raw) = (args[0], args[1], graph[args[1]].ty == Type::I64);
        let affine = Affine::of(site, bound, position).filter(|_| kind != Kind::Ref && site.is_invariant(base))?;
        let stride = affine.stride(graph, bound)?;
        if stride.abs() != if is_raw { 1 << kind.log2_size() } else { 1 } || stride * self.direction < 0 {
            return None;
        }
        self.direction = stride.signum();
        let (distance, stored) = ((!is_raw).then_some(affine.base), args.get(2).copied());
        self.streams.push(Stream { inst, base, position, distance, kind, stored });
        Some(())
    }
}

impl Total {
    /// Finds the operation. Whether all that leads from the parameter to `next` fits it shows when that is translated.
    fn of(site: &Site, position: usize, next: Value) -> Option<Total> {
        let graph = &*site.graph;
        let mut partial = FxHashSet::from_iter([graph[site.header].params[position]]);
        let mut first_op = None;
        for &block in site.blocks() {
            for (index, &param) in graph[block].params.iter().enumerate().filter(|_| block != site.header) {
                if site.cfg.predecessors(block).iter().any(|&edge| partial.contains(&graph[edge].args[index])) {
                    partial.insert(param);
                }
            }
            for &inst in &graph[block].insts {
                if graph[inst].args.iter().any(|arg| partial.contains(arg)) {
                    partial.insert(inst);
                    if let Op::Binary(op) = graph[inst].op {
                        first_op.get_or_insert(if op == Binary::Sub { Binary::Add } else { op });
                    }
                }
            }
        }
        let op = first_op.filter(|_| partial.contains(&next))?;
        // A floating-point sum depends on its order.
        let is_unordered = matches!(op, Binary::Min | Binary::Max)
            || graph[next].ty.is_integer() && matches!(op, Binary::Add | Binary::And | Binary::Or | Binary::Xor);
        is_unordered.then_some(Total { position, op, partial })
    }
}
