//! JDK methods that are replaced by graphs of their own.
//!
//! An intrinsic covers the common case and leaves the rest to the method itself: by a guard, or by a branch to a call
//! once such a guard has failed. It has no effect before the last point at which it can do so.

mod arrays;
mod objects;
mod table;
mod unsafe_access;

use super::parser::{Call, Path};
use super::program::{Callee, MethodInfo, Traits};
use super::{Builder, Step, Stop, catch_path_end};
use crate::ir::{
    Args, Binary, CallTarget, Cond, Constant, Conversion, Field, Leaf, Node, Op, Reason, RefStamp, Stamp, Test, Type,
    Unary, Value,
};
use crate::simplify::{self, Condition, Context};
use table::Intrinsic;
pub use table::intrinsic_methods;
pub use unsafe_access::list_unsafe_accessors;

/// A loop over a constant array up to this length is better unrolled than called.
const SHORT_ARRAY: i32 = 8;

/// What an intrinsic has made of a call.
enum Outcome {
    /// Nothing: the method runs on the current path.
    Declined,
    Void,
    Value(Value),
}

/// The call that an intrinsic replaces, and the paths on which the method itself has to run.
struct Site<'c> {
    args: &'c [Value],
    result: Type,
    slow: Vec<Path>,
}

impl<'a> Builder<'a> {
    /// Compiles a call as an intrinsic, as far as there is one. It goes on if there is a path that needs the method.
    pub(super) fn try_intrinsic(&mut self, callee: &MethodInfo, call: &Call<'a>, next: &mut Vec<Path>) -> Step {
        if !callee.traits.contains(Traits::PRIVILEGED) {
            return Ok(());
        }
        let intrinsic = table::find(callee.holder_name, callee.name, callee.descriptor);
        if !self.is_intrinsic_enabled(callee, intrinsic) {
            return Ok(());
        }
        let mut site = Site { args: &call.args, result: call.result_type(), slow: Vec::new() };
        let outcome = match intrinsic {
            Some(Intrinsic::InvokeBasic) => return self.invoke_basic(call, next),
            Some(Intrinsic::LinkTo(kind)) => return self.link_to(kind, call, next),
            Some(Intrinsic::IsInstance) => return self.is_instance(site.args[0], site.args[1], next),
            Some(Intrinsic::Boxing) => Ok(self.boxed(callee, site.args[0]).map_or(Outcome::Declined, Outcome::Value)),
            Some(intrinsic) => self.expand(intrinsic, &mut site),
            None => self.unsafe_access(callee, &mut site),
        };
        self.conclude(outcome, site, next)
    }

    /// Whether the flags and the CPU features allow an intrinsic for `callee`. `intrinsic` is its row, if it has one.
    fn is_intrinsic_enabled(&self, callee: &MethodInfo, intrinsic: Option<Intrinsic>) -> bool {
        intrinsic.is_some_and(Intrinsic::is_signature_polymorphic)
            || !self.program.is_intrinsic_disabled(callee.id)
                && intrinsic.and_then(Intrinsic::required_leaf).is_none_or(|leaf| self.program.supports_leaf(leaf))
    }

    /// At a virtual call of `hashCode`, takes the intrinsic for receivers that have not overridden it.
    pub(super) fn try_inherited_intrinsic(&mut self, callee: Callee, call: &Call, next: &mut Vec<Path>) -> Step {
        let info = self.program.method(callee.method);
        let (CallTarget::Virtual(index), Some(Intrinsic::HashCode)) =
            (callee.target, table::find(info.holder_name, info.name, info.descriptor))
        else {
            return Ok(());
        };
        if self.program.is_intrinsic_disabled(callee.method) {
            return Ok(());
        }
        let mut site = Site { args: &call.args, result: Type::I32, slow: Vec::new() };
        let operands = [self.load_class(site.args[0]), self.graph.int(index.cast_signed())];
        let selected = self.emit(Op::VirtualMethod, &operands, Type::I32);
        let is_inherited = Condition::new(Cond::EQ, selected, self.graph.constant(Constant::Method(callee.method)));
        let outcome = self.filter(is_inherited, 0.3, &mut site.slow).and_then(|()| self.hash_code(&mut site));
        self.conclude(outcome, site, next)
    }

    fn conclude(&mut self, outcome: Step<Outcome>, mut site: Site, next: &mut Vec<Path>) -> Step {
        match catch_path_end(outcome)? {
            Some(Outcome::Declined) => site.slow.push(self.leave()),
            Some(Outcome::Void) => next.push(self.leave()),
            Some(Outcome::Value(value)) => next.push(self.leave_with(Some(value))),
            None => {}
        }
        if self.join(site.slow) { Ok(()) } else { Err(Stop::Ended) }
    }

    /// Goes on where a condition holds that nearly always does.
    fn require(&mut self, condition: Condition, site: &mut Site) -> Step {
        let is_open = matches!(self.decide(condition), simplify::Decision::Open(_));
        if is_open && self.may_speculate(Reason::Intrinsic) {
            self.guard(condition, Reason::Intrinsic)
        } else {
            self.filter(condition, 0.99, &mut site.slow)
        }
    }

    fn require_non_null(&mut self, value: Value, site: &mut Site) -> Step {
        let condition = self.is_non_null(value);
        self.require(condition, site)
    }

    fn require_non_negative(&mut self, value: Value, site: &mut Site) -> Step {
        let condition = self.is_non_negative(value);
        self.require(condition, site)
    }

    fn expand(&mut self, intrinsic: Intrinsic, site: &mut Site) -> Step<Outcome> {
        let (args, result) = (site.args, site.result);
        Ok(Outcome::Value(match intrinsic {
            Intrinsic::Unary(op) => {
                let ty = self.graph[args[0]].ty;
                let value = self.emit(Op::Unary(op), args, ty);
                if ty == result { value } else { self.convert(Conversion::Numeric, value, result) }
            }
            Intrinsic::Binary(op) => self.binary(op, args[0], args[1]),
            Intrinsic::Division(op) => {
                let divides = Condition::new(Cond::NE, args[1], self.zero_like(args[1]));
                self.require(divides, site)?;
                self.binary(op, args[0], args[1])
            }
            Intrinsic::Flooring(op) => self.divide_flooring(op, site)?,
            Intrinsic::MultiplyExact => {
                let [low, high] = [Binary::Mul, Binary::MulHigh].map(|op| self.binary(op, args[0], args[1]));
                let sign = simplify::binary_with(self, Binary::Shr, low, 63);
                self.require(Condition::new(Cond::EQ, high, sign), site)?;
                low
            }
            Intrinsic::SwapBytes(shift) => {
                let reversed = self.emit(Op::Unary(Unary::ReverseBytes), args, result);
                simplify::binary_with(self, shift, reversed, 16)
            }
            Intrinsic::Bits => self.convert(Conversion::Bits, args[0], result),
            Intrinsic::Fma => self.emit(Op::Fma, args, result),
            Intrinsic::Round => self.round(args[0], result),
            Intrinsic::Leaf(Leaf::Pow) if self.graph.as_constant(args[1]) == Some(Constant::F64(2f64.to_bits())) => {
                self.binary(Binary::Mul, args[0], args[0])
            }
            Intrinsic::Leaf(leaf) => return self.call_leaf(leaf, site),
            Intrinsic::Nothing => return Ok(Outcome::Void),
            Intrinsic::Fence(fence) => {
                self.fence(fence);
                return Ok(Outcome::Void);
            }
            Intrinsic::ProfileBoolean => return self.profile_boolean(args[0], args[1]),
            Intrinsic::CheckIndex => {
                self.require_non_negative(args[1], site)?;
                self.require(Condition::new(Cond::BELOW, args[0], args[1]), site)?;
                args[0]
            }
            Intrinsic::IsConstant => self.graph.int(self.graph.as_constant(args[0]).is_some().into()),
            Intrinsic::KeepAlive => {
                self.append(Node::new(Op::KeepAlive, args, Type::Void));
                return Ok(Outcome::Void);
            }
            Intrinsic::CurrentThread => self.load_thread(self.program.layout().current_thread, RefStamp::NON_NULL),
            Intrinsic::CarrierThread => self.load_thread(self.program.layout().carrier_thread, RefStamp::NON_NULL),
            Intrinsic::ScopedValueCache => {
                self.load_thread(self.program.layout().scoped_value_cache, RefStamp::default())
            }
            Intrinsic::Superclass => self.superclass(args[0])?,
            Intrinsic::IsHidden => {
                let (layout, class) = (self.program.layout(), self.class_of_mirror(args[0]));
                let traits = self.emit(Op::LoadMeta(layout.class_traits), &[class], Type::I32);
                let is_hidden =
                    Condition::new(Cond::new(Test::Disjoint).negate(), traits, self.graph.int(layout.hidden));
                self.truth(is_hidden)
            }
            Intrinsic::CallerClass => return Ok(self.caller_class()),
            Intrinsic::IsAccessChecked => return Ok(self.is_access_checked(args[0], args[1])),
            Intrinsic::GetClass => {
                let class = self.load_class(args[0]);
                self.emit(Op::ClassMirror, &[class], Type::Ref)
            }
            Intrinsic::HashCode => return self.hash_code(site),
            Intrinsic::Clone => return self.clone_object(site),
            Intrinsic::IsAssignableFrom => {
                self.require_non_null(args[1], site)?;
                let (class, of) = (self.class_of_mirror(args[1]), self.class_of_mirror(args[0]));
                return self.is_assignable(class, of);
            }
            Intrinsic::Cast => self.cast(site)?,
            Intrinsic::RefersTo => {
                let referent = self.load_referent(args[0]);
                self.truth(Condition::new(Cond::EQ, referent, args[1]))
            }
            Intrinsic::AllocateInstance => return self.allocate_for_constructor(args[0]),
            Intrinsic::AllocateLarva => return self.allocate_larva(args[1], site),
            Intrinsic::ToBytes => self.bytes_of_chars(site)?,
            Intrinsic::NewArray => return self.new_array_reflectively(site),
            Intrinsic::GetLength if self.elements(args[0]).is_none() => return Ok(Outcome::Declined),
            Intrinsic::GetLength => {
                self.require_non_null(args[0], site)?;
                self.array_length(args[0])
            }
            Intrinsic::ArrayCopy => return self.array_copy(site),
            Intrinsic::CopyOf => self.copy_of(site)?,
            Intrinsic::GetChar | Intrinsic::PutChar => return Ok(self.access_char(args)),
            Intrinsic::InvokeBasic | Intrinsic::LinkTo(_) | Intrinsic::IsInstance | Intrinsic::Boxing => {
                unreachable!("{intrinsic:?} is expanded by its caller")
            }
        }))
    }

    /// Rounds ties upwards. Adding a half first would be wrong wherever that sum is not exact.
    fn round(&mut self, number: Value, result: Type) -> Value {
        let ty = self.graph[number].ty;
        let [half, one] = [0.5, 1.0].map(|x| self.graph.constant(simplify::rounded(x, ty)));
        let floor = self.emit(Op::Unary(Unary::Floor), &[number], ty);
        let (fraction, above) = (self.binary(Binary::Sub, number, floor), self.binary(Binary::Add, floor, one));
        let nearest = self.emit(Op::Select(Cond::new(Test::FloatLe)), &[half, fraction, above, floor], ty);
        self.convert(Conversion::Numeric, nearest, result)
    }

    /// The method's own code branches on the sign of the dividend, which for a hash is as good as random.
    fn divide_flooring(&mut self, op: Binary, site: &mut Site) -> Step<Value> {
        let (a, b) = (site.args[0], site.args[1]);
        let is_positive = Condition::new(Cond::LT, self.zero_like(b), b);
        self.require(is_positive, site)?;
        if let Some(power) = self.graph.as_integer(b).filter(|it| it.count_ones() == 1) {
            let (op, operand) =
                if op == Binary::Div { (Binary::Shr, power.ilog2().into()) } else { (Binary::And, power - 1) };
            return Ok(simplify::binary_with(self, op, a, operand));
        }
        let remainder = self.binary(Binary::Rem, a, b);
        let sign = simplify::binary_with(self, Binary::Shr, remainder, if site.result == Type::I32 { 31 } else { 63 });
        if op == Binary::Div {
            let quotient = self.binary(Binary::Div, a, b);
            return Ok(self.binary(Binary::Add, quotient, sign));
        }
        let correction = self.binary(Binary::And, b, sign);
        let result = self.binary(Binary::Add, remainder, correction);
        self.refine(result, Stamp::Int { min: 0, max: self.stamp(b).bounds().1 - 1 });
        Ok(result)
    }

    fn call_leaf(&mut self, leaf: Leaf, site: &mut Site) -> Step<Outcome> {
        let is_short = |&arg: &Value| {
            self.graph.as_object(arg).is_some_and(|array| self.program.array_length(array) <= SHORT_ARRAY)
        };
        let reads_strings =
            matches!(leaf, Leaf::BytesEqual | Leaf::CompareLatin1 | Leaf::IndexOfByte | Leaf::IndexOfBytes);
        if leaf == Leaf::BytesEqual && site.args.iter().any(is_short) || reads_strings && self.is_evaluable(site.args) {
            return Ok(Outcome::Declined);
        }
        if leaf == Leaf::Inflate && self.path.non_escaping.contains(site.args[2]) && self.is_evaluable(&site.args[..2])
        {
            return Ok(Outcome::Declined);
        }
        let args: Args = leaf.argument_indices().iter().map(|&index| site.args[index]).collect();
        self.call_leaf_with(leaf, &args, site)
    }

    fn call_leaf_with(&mut self, leaf: Leaf, args: &[Value], site: &mut Site) -> Step<Outcome> {
        if !leaf.may_fall_back() {
            let result = self.append(Node::new(Op::Leaf(leaf), args, site.result));
            self.check_leaf_for_fault(leaf, args, result, site)?;
            return Ok(if site.result == Type::Void { Outcome::Void } else { Outcome::Value(result) });
        }
        let attempt = self.append(Node::new(Op::Leaf(leaf), args, Type::I64));
        self.check_leaf_for_fault(leaf, args, attempt, site)?;
        let succeeded = Condition::new(Cond::NE, attempt, self.graph.long(Leaf::FALLBACK));
        self.require(succeeded, site)?;
        Ok(match site.result {
            Type::Void => Outcome::Void,
            Type::Ref => Outcome::Value(args[args.len() - 1]),
            _ => Outcome::Value(self.convert(Conversion::Numeric, attempt, Type::I32)),
        })
    }

    fn load_thread(&mut self, field: Field, stamp: RefStamp) -> Value {
        self.append(Node::new(Op::LoadThread(field), &[], Type::Ref).with_stamp(Stamp::Ref(stamp)))
    }

    /// The test of a `guardWithTest`. All such handles share their bytecode, so each counts its outcomes itself. A failed
    /// guard runs the method, which counts the outcome that was missing.
    fn profile_boolean(&mut self, outcome: Value, counters: Value) -> Step<Outcome> {
        let counts = self.graph.as_object(counters).and_then(|counters| self.program.test_counts(counters));
        let Some(counts @ [falses, trues]) = counts else { return Ok(Outcome::Declined) };
        let is_true = Condition::new(Cond::NE, outcome, self.graph.int(0));
        if (falses == 0) != (trues == 0) {
            self.guard(is_true.negate_if(trues == 0), Reason::Unreached)?;
        }
        self.scope_mut().counted_test = Some((outcome, counts));
        Ok(Outcome::Value(outcome))
    }

    /// The class that called the current method, if that call was inlined and is no part of reflection.
    fn caller_class(&mut self) -> Outcome {
        match self.scopes.iter().rev().nth(1).map(|scope| scope.body.info) {
            Some(caller) if !caller.traits.contains(Traits::REFLECTIVE) => Outcome::Value(self.mirror(caller.holder)),
            _ => Outcome::Declined,
        }
    }
}
