//! The objects of a graph that might be removed, and what each use does with them.

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap, entity_impl};

use crate::analysis::{Cfg, OperandUse, Site, Use, classify_operand, uses_of};
use crate::ir::{Block, ClassId, ConstId, Constant, Field, Graph, Kind, Op, Test, Value};
use crate::simplify::Condition;
use crate::vm::{ARRAY_BASE, Vm};

/// Longer arrays would swell frame states.
const LONGEST_ARRAY: i64 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ObjectId(u32);
entity_impl!(ObjectId);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Shape {
    pub class: ClassId,
    /// The kind of the elements and their number, for an array.
    pub array: Option<(Kind, u32)>,
    /// The cache of a box.
    pub cache: Option<ConstId>,
}

/// What a use does with an object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// An array's element counts as a field.
    Load(Field),
    Store(Field),
    /// It is the value of this store.
    Stored(Value),
    Lock,
    /// It is passed to this parameter.
    Passed(Value),
    /// It is compared, asked for its class or length, kept alive, or named by a frame state.
    Harmless,
    Escape,
}

/// An allocation, or a parameter that receives one by its first edge.
pub struct Object {
    pub value: Value,
    pub home: Block,
    pub shape: Shape,
    /// In the order of the blocks.
    pub uses: Vec<(Use, Role)>,
}

pub struct Objects {
    pub all: PrimaryMap<ObjectId, Object>,
    pub ids: SecondaryMap<Value, Option<ObjectId>>,
}

impl Objects {
    pub fn find(graph: &Graph, vm: &dyn Vm, cfg: &Cfg) -> Objects {
        let mut objects = Objects { all: PrimaryMap::new(), ids: SecondaryMap::new() };
        let mut wanted = EntitySet::with_capacity(graph.nodes.len());
        for &home in cfg.order() {
            let inputs = cfg.predecessors(home).first().map_or(&[][..], |&edge| &graph[edge].args);
            let passed = graph[home]
                .params
                .iter()
                .zip(inputs)
                .filter_map(|(&param, &input)| Some((param, objects.of(input)?.shape)));
            let allocated = graph[home].insts.iter().filter_map(|&inst| Some((inst, shape(graph, vm, inst)?)));
            for (value, shape) in passed.chain(allocated).collect::<Vec<_>>() {
                objects.ids[value] = Some(objects.all.push(Object { value, home, shape, uses: Vec::new() }));
                wanted.insert(value);
            }
        }
        if !objects.all.is_empty() {
            for site in uses_of(graph, cfg.order(), &wanted) {
                let object = &mut objects.all[objects.ids[site.value].expect("only objects are wanted")];
                object.uses.push((site, role(graph, vm, object.shape, site)));
            }
        }
        objects
    }

    pub fn of(&self, value: Value) -> Option<&Object> {
        self.ids[value].map(|id| &self.all[id])
    }
}

impl Object {
    pub fn roles(&self) -> impl Iterator<Item = Role> + '_ {
        self.uses.iter().map(|&(_, role)| role)
    }

    /// The fields that are stored to, as often as they are.
    pub fn stored_fields(&self) -> impl Iterator<Item = Field> + '_ {
        self.roles().filter_map(|role| if let Role::Store(field) = role { Some(field) } else { None })
    }
}

fn shape(graph: &Graph, vm: &dyn Vm, inst: Value) -> Option<Shape> {
    let node = &graph[inst];
    match node.op {
        Op::New { class, .. } if !vm.class_info(class).is_special => Some(Shape { class, array: None, cache: None }),
        Op::Box(class) => Some(Shape { class, array: None, cache: graph.as_object(node.args[1]) }),
        Op::NewArray(kind) => {
            let length = graph.as_integer(node.args[1]).filter(|length| (0..=LONGEST_ARRAY).contains(length))?;
            Some(Shape { class: graph.as_class(node.args[0])?, array: Some((kind, length as u32)), cache: None })
        }
        _ => None,
    }
}

/// The field or element that an instruction loads or stores. One that the object lacks lies in code that never runs.
pub fn accessed_field(graph: &Graph, vm: &dyn Vm, shape: Shape, inst: Value) -> Option<Field> {
    match (graph[inst].op, shape.array) {
        (Op::LoadField(field, _) | Op::StoreField(field, _), None) => {
            field.holder.is_none_or(|holder| vm.is_subtype(shape.class, holder)).then_some(field)
        }
        (Op::LoadElement(accessed) | Op::StoreElement(accessed), Some((kind, length))) if accessed == kind => {
            let index = graph.as_integer(graph[inst].args[1]).filter(|index| (0..length.into()).contains(index))?;
            Some(Field { offset: ARRAY_BASE + ((index as u32) << kind.log2_size()), kind, holder: None })
        }
        _ => None,
    }
}

fn role(graph: &Graph, vm: &dyn Vm, shape: Shape, Use { block, site, .. }: Use) -> Role {
    let (inst, position) = match site {
        Site::State(_) | Site::LoopState => return Role::Harmless,
        Site::Edge(index, position) => {
            return Role::Passed(graph[graph[block].successors[index].target].params[position]);
        }
        Site::Operand(inst, position) => (inst, position),
    };
    let access = |role: fn(Field) -> Role| accessed_field(graph, vm, shape, inst).map_or(Role::Escape, role);
    let tests_null = || graph[inst].args.get(1).is_some_and(|&other| graph.as_constant(other) == Some(Constant::Null));
    // A box may be shared through its cache, so its identity and its contents are not private.
    let (op, is_box) = (graph[inst].op, shape.cache.is_some());
    match classify_operand(op, position) {
        OperandUse::Accessed if matches!(op, Op::LoadField(..) | Op::LoadElement(_)) => access(Role::Load),
        OperandUse::Accessed | OperandUse::Locked if is_box => Role::Escape,
        OperandUse::Accessed => access(Role::Store),
        OperandUse::Locked => Role::Lock,
        OperandUse::Stored => Role::Stored(inst),
        OperandUse::Inspected => {
            // An inspection that scalar replacement cannot fold needs the real object.
            let is_foldable = match op {
                Op::LoadClass | Op::KeepAlive => true,
                Op::ArrayLength => shape.array.is_some(),
                _ => Condition::of(graph, inst).is_some_and(|it| it.cond.test == Test::Eq) && (!is_box || tests_null()),
            };
            if is_foldable { Role::Harmless } else { Role::Escape }
        }
        OperandUse::Escapes => Role::Escape,
    }
}
