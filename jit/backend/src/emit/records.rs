//! Describes each return address to the runtime: where the live references and the values of the frame state are.

use cranelift_entity::EntityRef;
use dynasmrt::{DynamicLabel, DynasmApi};
use rjvm_classfile::BasicType;
use rjvm_optimizer::ir::{ConstId, Constant, Kind, Op, Resume, StateId, Type, Value};
use rjvm_runtime::execution::code::{
    Callee, Live, Location, Records, RecordsBuilder, Scope, ScopeId, Source, VirtualObject,
};
use rustc_hash::FxHashMap;

use super::Emitter;
use super::frame::{RESERVED_WORDS, slot_words};
use crate::allocator::{self, Root};
use crate::machine::function::Content;
use crate::machine::registers::{ARGUMENTS, Class};
use crate::{Failure, metadata};

/// A return address.
pub(super) struct Site {
    pub offset: u32,
    pub callee: Callee,
    /// The instruction that makes the call, and its frame state. The check on entry has neither.
    pub origin: Option<(usize, StateId)>,
    pub landing_pad: Option<DynamicLabel>,
}

/// Numbers the constant objects that the code names.
#[derive(Default)]
pub(super) struct Objects {
    pub list: Vec<ConstId>,
    numbers: FxHashMap<ConstId, usize>,
}

impl Objects {
    /// The number wraps if there are too many, which [`Emitter::records`] then reports.
    pub fn number(&mut self, object: ConstId) -> u16 {
        *self.numbers.entry(object).or_insert_with(|| {
            self.list.push(object);
            self.list.len() - 1
        }) as u16
    }
}

/// The type by which the runtime stores a value of this kind.
pub(super) fn basic_type(kind: Kind) -> BasicType {
    match kind {
        Kind::Byte => BasicType::Byte,
        Kind::Char => BasicType::Char,
        Kind::Short => BasicType::Short,
        Kind::Int => BasicType::Int,
        Kind::Long => BasicType::Long,
        Kind::Float => BasicType::Float,
        Kind::Double => BasicType::Double,
        Kind::Ref => BasicType::Reference,
    }
}

fn location(location: allocator::Location) -> Location {
    match location {
        allocator::Location::Register(register) if register.class() == Class::General => {
            Location::register(register.number())
        }
        allocator::Location::Register(register) => Location::vector(register.number()),
        allocator::Location::Slot(slot) => Location::stack(slot_words(slot) as u16),
    }
}

struct Describer<'e, 'a> {
    emitter: &'e mut Emitter<'a>,
    builder: RecordsBuilder,
    /// Where the current site has each virtual register that it keeps.
    locations: Vec<Location>,
    slots: Vec<Source>,
}

impl Emitter<'_> {
    /// Notes that the call just emitted, for the current instruction, returns to this frame state.
    pub(super) fn record(&mut self, callee: Callee, state: StateId, landing_pad: Option<DynamicLabel>) {
        self.sites.push(Site {
            offset: self.ops.offset().0 as u32,
            callee,
            origin: Some((self.index, state)),
            landing_pad,
        });
    }

    pub(super) fn records(&mut self) -> Result<Records, Failure> {
        let (sites, locations) =
            (std::mem::take(&mut self.sites), vec![Location::stack(0); self.function.register_count()]);
        let mut describer =
            Describer { emitter: self, builder: RecordsBuilder::default(), locations, slots: Vec::new() };
        for site in &sites {
            match site.origin {
                Some((index, state)) => describer.describe(site, index, state).ok_or(Failure::TooManyConstants)?,
                None => describer.describe_entry(site),
            }
        }
        let records = describer.builder.finish();
        u16::try_from(self.objects.list.len()).map(|_| records).map_err(|_| Failure::TooManyConstants)
    }
}

impl Describer<'_, '_> {
    fn describe(&mut self, site: &Site, index: usize, state: StateId) -> Option<()> {
        let Emitter { allocation, graph, .. } = *self.emitter;
        for (operand, place) in self.emitter.operands(index).filter(|(operand, _)| operand.is_kept()) {
            self.locations[operand.vreg.index()] = location(place);
        }
        let as_live = |root: &Root| match root.content {
            Content::Address => Live::Address(location(root.location)),
            _ => Live::Reference(location(root.location)),
        };
        let live: Vec<Live> = allocation.roots(index).iter().map(as_live).collect();
        let mut objects = Vec::new();
        for object in &graph[state].objects {
            let fields = object.fields.iter().map(|stored| {
                Some((stored.field.offset, basic_type(stored.field.kind), self.source(stored.value, state)?))
            });
            objects.push(VirtualObject {
                fields: fields.collect::<Option<_>>()?,
                class: metadata::class(object.class),
                length: object.length,
                locks: object.locks,
                cache: object.cache.map(|cache| self.emitter.objects.number(cache)),
            });
        }
        let scope = self.scope(state, state)?;
        let landing_pad = site.landing_pad.map(|label| self.emitter.offset_of(label) as u32);
        self.builder.add(site.offset, site.callee, scope, &live, &objects, landing_pad);
        Some(())
    }

    fn scope(&mut self, id: StateId, innermost: StateId) -> Option<ScopeId> {
        let frame = &self.emitter.graph[id];
        let scope = Scope {
            caller: frame.caller.map_or(Some(None), |caller| self.scope(caller, innermost).map(Some))?,
            lock: frame.lock.map_or(Some(None), |lock| self.source(lock, innermost).map(Some))?,
            method: metadata::method(frame.method),
            bci: frame.bci as u16,
            resumes_after: frame.resume == Resume::After,
        };
        self.slots.clear();
        for &value in &frame.slots {
            let source = self.source(value, innermost)?;
            self.slots.push(source);
        }
        Some(self.builder.scope(scope, &self.slots))
    }

    /// `None` if the code has too many constants.
    fn source(&mut self, value: Value, innermost: StateId) -> Option<Source> {
        if value == Value::DEAD {
            return Some(Source::DEAD);
        }
        let Emitter { graph, lowered, .. } = *self.emitter;
        match graph[value].op {
            Op::Const(Constant::I32(number)) => self.builder.bits(i64::from(number).cast_unsigned()),
            Op::Const(Constant::I64(number)) => self.builder.bits(number.cast_unsigned()),
            Op::Const(Constant::F32(bits)) => self.builder.bits(bits.into()),
            Op::Const(Constant::F64(bits)) => self.builder.bits(bits),
            Op::Const(Constant::Class(_) | Constant::Method(_) | Constant::CallStub(_)) => {
                unreachable!("a frame state holds only Java values")
            }
            Op::Const(Constant::Null) => self.builder.bits(0),
            Op::Const(Constant::Object(object)) => Some(Source::Object(self.emitter.objects.number(object))),
            Op::Virtual => {
                let position = graph[innermost].objects.iter().position(|object| object.id == value);
                position.expect("a state lists its virtual objects").try_into().ok().map(Source::Virtual)
            }
            _ => {
                let register = lowered.registers[value].unwrap_or_else(|| panic!("v{} has no register", value.index()));
                let location = self.locations[register.index()];
                Some(if graph[value].ty == Type::Ref {
                    Source::Reference(location)
                } else {
                    Source::Primitive(location)
                })
            }
        }
    }

    /// On entry the arguments are in their registers, and the slow path has pushed the others below the frame.
    fn describe_entry(&mut self, site: &Site) {
        let (graph, mut live) = (self.emitter.graph, Vec::new());
        let first_pushed = RESERVED_WORDS + self.emitter.allocation.slots + 1;
        self.slots.clear();
        for (index, ty) in graph[graph.entry].params.iter().map(|&param| graph[param].ty).enumerate() {
            let pushed = || Location::stack((first_pushed + index - ARGUMENTS.len()) as u16);
            let location = ARGUMENTS.get(index).map_or_else(pushed, |&register| Location::register(register));
            live.extend((ty == Type::Ref).then_some(Live::Reference(location)));
            self.slots.push(if ty == Type::Ref { Source::Reference(location) } else { Source::Primitive(location) });
            self.slots.extend((ty.slots() == 2).then_some(Source::DEAD));
        }
        let method = metadata::method(graph.method);
        self.slots.resize(method.max_locals.into(), Source::DEAD);
        let scope = Scope { caller: None, method, bci: 0, resumes_after: false, lock: None };
        let scope = self.builder.scope(scope, &self.slots);
        self.builder.add(site.offset, site.callee, scope, &live, &[], None);
    }
}
