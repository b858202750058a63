//! Translates the values of a loop into the steps of a kernel.
//!
//! A value is asked for in a kind of lane, and arrives there truncated or sign-extended. It is computed in that kind if the
//! operation and the stamps allow, so that arithmetic on bytes and shorts fills a vector with more than eight of them.

use rustc_hash::FxHashMap;

use super::body::{Body, Stream};
use crate::ir::{Binary, Constant, Conversion, Kernel, Kind, Lanes, Node, Op, Test, Type, Unary, Value};
use crate::passes::loops::Site;
use crate::simplify;

/// A kernel with its operands.
#[derive(Default)]
pub struct Plan {
    pub kernel: Kernel,
    /// The accesses that it makes, by their numbers in the body.
    pub accesses: Vec<usize>,
    /// One of those for each of the kernel's streams.
    pub streams: Vec<usize>,
    pub scalars: Vec<Value>,
}

pub struct Translation<'a, 'b> {
    pub site: &'a mut Site<'b>,
    pub body: &'a Body,
    pub plan: Plan,
    known: FxHashMap<(Value, Kind), usize>,
}

/// The kind of lane that holds all values of a type.
pub fn kind_of(ty: Type) -> Option<Kind> {
    [Kind::Int, Kind::Long, Kind::Float, Kind::Double].into_iter().find(|kind| kind.ty() == ty)
}

/// The integer lanes of `1 << log2_size` bytes.
pub fn integers(log2_size: u32) -> Kind {
    [Kind::Byte, Kind::Short, Kind::Int, Kind::Long][log2_size as usize]
}

/// The lanes that hold elements of a kind.
fn holding(elements: Kind) -> Kind {
    if elements == Kind::Char { Kind::Short } else { elements }
}

impl<'a, 'b> Translation<'a, 'b> {
    pub fn new(site: &'a mut Site<'b>, body: &'a Body) -> Self {
        let kernel = Kernel { is_descending: body.direction < 0, ..Kernel::default() };
        Translation { site, body, plan: Plan { kernel, ..Plan::default() }, known: FxHashMap::default() }
    }

    /// Adds the body's stores, each after the loads that the program makes before it.
    pub fn stores(&mut self) -> Option<()> {
        self.plan.kernel.exits_on_fault = self.body.has_fault_checks && self.body.has_raw_load();
        for (number, stream) in self.body.streams.iter().enumerate() {
            let Some(stored) = stream.stored else { continue };
            let value = self.step(stored, holding(stream.kind))?;
            for earlier in self.body.streams[..number].iter().filter(|earlier| earlier.stored.is_none()) {
                self.step(earlier.inst, holding(earlier.kind))?;
            }
            self.access(number, |stream| Lanes::Store { stream, value });
        }
        Some(())
    }

    fn access(&mut self, number: usize, lanes: impl FnOnce(usize) -> Lanes) -> usize {
        let (Plan { kernel, accesses, streams, .. }, all) = (&mut self.plan, &self.body.streams);
        let own = &all[number];
        let is_same = |other: &Stream| {
            let is_level = other.position == own.position || own.distance.is_some() && other.distance == own.distance;
            other.base == own.base && is_level
        };
        let stream = streams.iter().position(|&other| is_same(&all[other])).unwrap_or(streams.len());
        if stream == streams.len() {
            streams.push(number);
        }
        accesses.push(number);
        kernel.streams = streams.len();
        kernel.steps.push((holding(own.kind), lanes(stream)));
        kernel.steps.len() - 1
    }

    /// Adds a step that touches no memory, unless it is there already.
    pub fn push(&mut self, kind: Kind, lanes: Lanes) -> usize {
        let steps = &mut self.plan.kernel.steps;
        steps.iter().position(|&step| step == (kind, lanes)).unwrap_or_else(|| {
            steps.push((kind, lanes));
            steps.len() - 1
        })
    }

    fn broadcast(&mut self, value: Value, kind: Kind) -> usize {
        let is_extended = kind == Kind::Long && self.site.graph[value].ty == Type::I32;
        let value = if is_extended { simplify::cast(self.site, value, Type::I64) } else { value };
        let scalars = &mut self.plan.scalars;
        let number = scalars.iter().position(|&scalar| scalar == value).unwrap_or(scalars.len());
        if number == scalars.len() {
            scalars.push(value);
        }
        self.push(kind, Lanes::Broadcast(number))
    }

    /// Lanes of any kind that hold the low bits of a number.
    pub fn bits(&mut self, kind: Kind, bits: i64) -> usize {
        let constant = if kind.log2_size() == 3 { Constant::I64(bits) } else { Constant::I32(bits as i32) };
        let value = self.site.graph.constant(constant);
        self.broadcast(value, integers(kind.log2_size()))
    }

    pub fn fraction(&mut self, kind: Kind, number: f64) -> usize {
        self.bits(kind, if kind == Kind::Double { number.to_bits() as i64 } else { (number as f32).to_bits().into() })
    }

    pub fn binary_with(&mut self, kind: Kind, op: Binary, a: usize, bits: i64) -> usize {
        let b = self.bits(kind, bits);
        self.push(kind, Lanes::Binary(op, a, b))
    }

    pub fn convert(&mut self, step: usize, from: Kind, to: Kind) -> usize {
        if holding(from) == to { step } else { self.push(to, Lanes::Convert(from, step)) }
    }

    /// Whether integer lanes hold every value of an integer as a signed number, or as an unsigned one.
    pub fn fits(&self, value: Value, kind: Kind, is_signed: bool) -> bool {
        let ((min, max), values) = (self.site.graph[value].stamp.bounds(), 1i128 << (8 << kind.log2_size()));
        let least = if is_signed { -values / 2 } else { 0 };
        least <= min.into() && i128::from(max) < least + values
    }

    /// The step that has a value in lanes of a kind.
    pub fn step(&mut self, value: Value, kind: Kind) -> Option<usize> {
        if let Some(&step) = self.known.get(&(value, kind)) {
            return Some(step);
        }
        let step = self.translate(value, kind)?;
        self.known.insert((value, kind), step);
        Some(step)
    }

    /// Computes a value in one kind of lane, and converts it to another.
    fn by_way_of(&mut self, value: Value, from: Kind, to: Kind) -> Option<usize> {
        let step = self.step(value, holding(from))?;
        Some(self.convert(step, from, to))
    }

    fn translate(&mut self, value: Value, kind: Kind) -> Option<usize> {
        let Node { op, args, ty, .. } = self.site.graph[value].clone();
        let own = kind_of(ty)?;
        match op {
            _ if self.site.is_invariant(value) => Some(self.broadcast(value, kind)),
            Op::LoadElement(elements) | Op::LoadRaw(elements, _) if holding(elements) == kind => {
                let number = self.body.streams.iter().position(|stream| stream.inst == value)?;
                Some(self.access(number, Lanes::Load))
            }
            Op::LoadElement(elements) | Op::LoadRaw(elements, _) => self.by_way_of(value, elements, kind),
            _ if kind.log2_size() > own.log2_size() => self.by_way_of(value, own, kind),
            Op::Param if self.site.homes[value] == Some(self.site.header) => self.counter(value, kind),
            Op::Param | Op::Select(_) => self.choice(value, kind, &mut |this, arm| this.step(arm, kind)),
            Op::Convert(conversion) => self.conversion(value, conversion, args[0], kind),
            Op::Unary(op) => self.unary(value, op, args[0], kind),
            Op::Binary(op) if op.is_shift() => self.shift(value, op, args[0], args[1], kind),
            Op::Binary(op) => self.binary(value, op, args[0], args[1], kind),
            Op::Fma => {
                let lanes = Lanes::Fma(self.step(args[0], kind)?, self.step(args[1], kind)?, self.step(args[2], kind)?);
                Some(self.push(kind, lanes))
            }
            _ => None,
        }
    }

    /// Computes an integer in the next wider lanes, if its type has any.
    fn in_wider_lanes(&mut self, value: Value, kind: Kind) -> Option<usize> {
        let is_narrow = Some(kind) != kind_of(self.site.graph[value].ty);
        self.by_way_of(value, is_narrow.then(|| integers(kind.log2_size() + 1))?, kind)
    }

    fn counter(&mut self, param: Value, kind: Kind) -> Option<usize> {
        let counter = self.site.counter(param)?;
        let index = self.push(Kind::Int, Lanes::Index);
        let mut advance = self.convert(index, Kind::Int, kind);
        if counter.step != 1 {
            Kernel::supports(Binary::Mul, kind).then_some(())?;
            advance = self.binary_with(kind, Binary::Mul, advance, counter.step);
        }
        let initial = self.broadcast(counter.initial, kind);
        Some(self.push(kind, Lanes::Binary(Binary::Add, advance, initial)))
    }

    fn conversion(&mut self, value: Value, conversion: Conversion, a: Value, kind: Kind) -> Option<usize> {
        let (from, to) = (kind_of(self.site.graph[a].ty)?, kind_of(self.site.graph[value].ty)?);
        let mut through = |narrow: Kind| {
            if kind.log2_size() <= narrow.log2_size() { self.step(a, kind) } else { self.by_way_of(a, narrow, kind) }
        };
        match (conversion, from.ty().is_float(), to.ty().is_float()) {
            (Conversion::ToByte, ..) => through(Kind::Byte),
            (Conversion::ToChar, ..) => through(Kind::Char),
            (Conversion::ToShort, ..) => through(Kind::Short),
            (Conversion::ZeroExtend, ..) if kind == Kind::Long => {
                let extended = self.step(a, kind)?;
                Some(self.binary_with(kind, Binary::And, extended, u32::MAX.into()))
            }
            (_, false, false) => self.step(a, kind),
            _ if kind != to => self.by_way_of(value, to, kind),
            (Conversion::Bits, ..) => self.step(a, from),
            (_, true, true) => self.by_way_of(a, from, to),
            (_, false, true) if self.fits(a, Kind::Int, true) => self.by_way_of(a, Kind::Int, to),
            (_, true, false) if to == Kind::Int => self.saturated(a, from),
            _ => None,
        }
    }

    /// Java's cast of a floating-point number to `int`.
    fn saturated(&mut self, a: Value, from: Kind) -> Option<usize> {
        let a = self.step(a, from)?;
        let is_number = self.push(from, Lanes::Compare(Test::FloatEq, a, a));
        let number = self.push(from, Lanes::Binary(Binary::And, a, is_number));
        let beyond = self.fraction(from, 2f64.powi(31));
        let overflows = self.push(from, Lanes::Compare(Test::FloatLe, beyond, a));
        let overflows = self.convert(overflows, integers(from.log2_size()), Kind::Int);
        let truncated = self.convert(number, from, Kind::Int);
        Some(self.push(Kind::Int, Lanes::Binary(Binary::Xor, truncated, overflows)))
    }

    fn unary(&mut self, value: Value, op: Unary, a: Value, kind: Kind) -> Option<usize> {
        let sign = 1i64 << ((8 << kind.log2_size()) - 1);
        let is_float = kind.ty().is_float();
        let needs_high_bits = match op {
            Unary::Abs => !is_float && !self.fits(a, kind, true),
            _ => op != Unary::Neg && Some(kind) != kind_of(self.site.graph[a].ty),
        };
        if needs_high_bits {
            return self.in_wider_lanes(value, kind);
        }
        let a = self.step(a, kind)?;
        Some(match op {
            Unary::Neg if is_float => self.binary_with(kind, Binary::Xor, a, sign),
            Unary::Abs if is_float => self.binary_with(kind, Binary::And, a, !sign),
            Unary::Neg | Unary::Abs => {
                let zero = self.bits(kind, 0);
                let negated = self.push(kind, Lanes::Binary(Binary::Sub, zero, a));
                if op == Unary::Neg { negated } else { self.push(kind, Lanes::Binary(Binary::Max, a, negated)) }
            }
            Unary::Sqrt | Unary::Floor | Unary::Ceil | Unary::Rint => self.push(kind, Lanes::Unary(op, a)),
            Unary::BitCount => self.bit_count(a, kind),
            Unary::ReverseBytes => {
                let last = (1 << kind.log2_size()) - 1;
                let order = self.table(|position| position ^ last);
                self.push(kind, Lanes::Lookup(a, order))
            }
            Unary::LeadingZeros | Unary::TrailingZeros => return None,
        })
    }

    fn table(&mut self, entry: impl Fn(u8) -> u8) -> usize {
        let halves = [0, 8].map(|first| u64::from_le_bytes(std::array::from_fn(|byte| entry(first + byte as u8))));
        self.push(Kind::Byte, Lanes::Table(halves))
    }

    /// Looks up the count of each four bits, and adds those of a lane.
    fn bit_count(&mut self, a: usize, kind: Kind) -> usize {
        let (table, shifted) =
            (self.table(|bits| bits.count_ones() as u8), self.push(kind, Lanes::Shift(Binary::UnsignedShr, a, 4)));
        let [low, high] = [a, shifted].map(|bits| {
            let bits = self.binary_with(kind, Binary::And, bits, 0x0f0f_0f0f_0f0f_0f0f);
            self.push(kind, Lanes::Lookup(table, bits))
        });
        let bytes = self.push(kind, Lanes::Binary(Binary::Add, low, high));
        if kind == Kind::Long {
            let zeros = self.bits(kind, 0);
            return self.push(kind, Lanes::SumOfBytes(bytes, zeros));
        }
        let sums = self.binary_with(kind, Binary::Mul, bytes, 0x0101_0101);
        self.push(kind, Lanes::Shift(Binary::UnsignedShr, sums, 24))
    }

    fn binary(&mut self, value: Value, op: Binary, a: Value, b: Value, kind: Kind) -> Option<usize> {
        let both_fit = |kind| self.fits(a, kind, true) && self.fits(b, kind, true);
        let needs_high_bits = matches!(op, Binary::Min | Binary::Max) && kind.ty().is_integer() && !both_fit(kind);
        if needs_high_bits || !Kernel::supports(op, kind) {
            return self.in_wider_lanes(value, kind);
        }
        let is_short_product = (op, kind) == (Binary::Mul, Kind::Long) && both_fit(Kind::Int);
        let (a, b) = (self.step(a, kind)?, self.step(b, kind)?);
        Some(self.push(kind, if is_short_product { Lanes::ShortProduct(a, b) } else { Lanes::Binary(op, a, b) }))
    }

    fn shift(&mut self, value: Value, op: Binary, a: Value, count: Value, kind: Kind) -> Option<usize> {
        let own = kind_of(self.site.graph[value].ty)?;
        let width = 8 << own.log2_size();
        let Some(count) = self.site.graph.as_integer(count).map(|count| (count & (width - 1)) as u8) else {
            if kind != own || !Kernel::supports(op, kind) {
                return self.in_wider_lanes(value, kind);
            }
            let (a, count) = (self.step(a, kind)?, self.step(count, kind)?);
            let count = self.binary_with(kind, Binary::And, count, width - 1);
            return Some(self.push(kind, Lanes::Binary(op, a, count)));
        };
        let op = match op {
            _ if kind == Kind::Byte => return self.in_wider_lanes(value, kind),
            Binary::Shr | Binary::UnsignedShr if self.fits(a, kind, false) => Binary::UnsignedShr,
            _ if kind == own || op == Binary::Shl || op == Binary::Shr && self.fits(a, kind, true) => op,
            _ => return self.in_wider_lanes(value, kind),
        };
        let a = self.step(a, kind)?;
        if op != Binary::RotateLeft {
            return Some(self.push(kind, Lanes::Shift(op, a, count)));
        }
        let high = self.push(kind, Lanes::Shift(Binary::Shl, a, count));
        let low = self.push(kind, Lanes::Shift(Binary::UnsignedShr, a, width as u8 - count));
        Some(self.push(kind, Lanes::Binary(Binary::Or, high, low)))
    }
}
