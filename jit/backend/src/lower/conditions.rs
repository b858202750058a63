//! Selects the comparisons that branches, guards and selects are fused with.

use std::mem::offset_of;

use rjvm_optimizer::ir::{Cond, Kind, Test, Value};
use rjvm_runtime::model::{Class, DISPLAY_DEPTH};

use super::Lowering;
use super::operands::{content_of, overwriting};
use crate::machine::function::Content;
use crate::machine::instruction::{Condition, Immediate, Inst, Plain, Source};
use crate::machine::opcodes::{self, Alu, Flags, Scalar};
use crate::machine::operand::{Operand, VReg};
use crate::metadata;

impl Lowering<'_> {
    pub(super) fn condition(&mut self, cond: Cond, a: Value, b: Value) -> Condition {
        let (test, flags) = match cond.test {
            Test::Eq => self.compare_integers(a, b, Flags::EQUAL, Flags::EQUAL),
            Test::Lt => self.compare_integers(a, b, Flags::LESS, Flags::GREATER),
            Test::Below => self.compare_integers(a, b, Flags::BELOW, Flags::ABOVE),
            Test::Disjoint => (self.test_bits(a, b), Flags::EQUAL),
            // An unordered result sets the carry, so these two test "above" with the operands reversed.
            Test::FloatLt => (self.compare_floats(b, a), Flags::ABOVE),
            Test::FloatLe => (self.compare_floats(b, a), Flags::ABOVE_OR_EQUAL),
            Test::FloatEq if a == b => (self.compare_floats(a, a), Flags::PARITY.negate_if(true)),
            Test::FloatEq => {
                let (a, b) = self.commute(a, b);
                return Condition::FloatEqual { test: self.compare_floats(a, b), negated: cond.negated };
            }
            Test::Subtype => {
                let depth = self.graph.as_class(b).map(|class| (class, metadata::class(class).depth as usize));
                let Some((class, depth @ ..DISPLAY_DEPTH)) = depth else {
                    let (class, of) = (self.zero_extended(a), self.number(b));
                    return Condition::Subtype { class, of, negated: cond.negated };
                };
                let ancestor = Source::Memory(self.metadata_address(a, offset_of!(Class, display) + 4 * depth));
                let test = Plain::new(Alu::Cmp.with_immediate(false), false, ancestor);
                (test.with_immediate(Immediate::Class(class)), Flags::EQUAL)
            }
        };
        Condition::Flags(test, flags.negate_if(cond.negated))
    }

    /// Whether `a < b`, for an instruction that goes on to need both in registers.
    pub(super) fn is_less(&mut self, a: VReg, b: VReg, wide: bool) -> Condition {
        Condition::Flags(Plain::new(Alu::Cmp.on_register(), wide, Source::Register(b)).with_reg(a), Flags::LESS)
    }

    /// A comparison, and whichever of `flags` and `mirrored` fits the order that its operands got.
    fn compare_integers(&mut self, a: Value, b: Value, flags: Flags, mirrored: Flags) -> (Plain, Flags) {
        let ((left, right), wide) = (self.commute(a, b), self.is_wide(a));
        let immediate = self.immediate(right).map(Immediate::shortest).or(self.long_immediate(right));
        let compare = match immediate {
            Some(Immediate::Byte(byte)) if self.deferrable_load(left) == Some(Kind::Byte) && flags != Flags::BELOW => {
                Plain::new(opcodes::CMP_IMMEDIATE_BYTE, false, self.low_bytes(left, Kind::Byte))
                    .with_immediate(Immediate::Byte(byte))
            }
            Some(immediate) => Plain::new(Alu::Cmp.with_immediate(immediate.is_byte()), wide, self.source(left))
                .with_immediate(immediate),
            None => {
                let register = self.register(left);
                Plain::new(Alu::Cmp.on_register(), wide, self.source(right)).with_reg(register)
            }
        };
        (compare, if left == a { flags } else { mirrored })
    }

    fn test_bits(&mut self, a: Value, b: Value) -> Plain {
        let ((a, b), wide) = (self.commute(a, b), self.is_wide(a));
        match self.immediate(b) {
            Some(mask @ 0..=255) => Plain::new(opcodes::TEST_IMMEDIATE_BYTE, false, self.low_bytes(a, Kind::Byte))
                .with_immediate(Immediate::Byte(mask as i8)),
            Some(mask) => {
                Plain::new(opcodes::TEST_IMMEDIATE, wide, self.source(a)).with_immediate(Immediate::Long(mask))
            }
            None => {
                let register = self.register(a);
                Plain::new(opcodes::TEST, wide, self.source(b)).with_reg(register)
            }
        }
    }

    fn compare_floats(&mut self, a: Value, b: Value) -> Plain {
        let register = self.register(a);
        Plain::new(Scalar::Compare.on(self.is_wide(a)), false, self.source(b)).with_reg(register)
    }

    pub(super) fn select(&mut self, cond: Cond, [a, b, if_true, if_false]: [Value; 4]) -> VReg {
        let ty = self.graph[if_true].ty;
        let numbers = (self.graph.as_integer(if_true), self.graph.as_integer(if_false));
        if let (Some(one @ 0), Some(1)) | (Some(one @ 1), Some(0)) = numbers {
            let condition = self.condition(cond.negate_if(one == 0), a, b);
            return self.boolean(condition);
        }
        // The second of these is overwritten, so it should be the one that costs nothing to lose.
        let is_expendable = |value| self.graph.as_constant(value).is_some() || self.uses[value] == 1;
        let swap = is_expendable(if_true) && !is_expendable(if_false);
        let (chosen, otherwise) = if swap { (if_false, if_true) } else { (if_true, if_false) };
        let (chosen, otherwise) = (self.register(chosen), self.register(otherwise));
        let condition = self.condition(cond.negate_if(swap), a, b);
        self.choose(condition, content_of(ty), self.is_wide(if_true), chosen, otherwise)
    }

    /// 1 if the condition holds, and otherwise 0.
    fn boolean(&mut self, condition: Condition) -> VReg {
        let result = self.word();
        let mut operands = condition.inputs();
        operands.push(Operand::reg_def(result));
        self.push(Inst::Boolean { result, condition }, &operands);
        result
    }

    pub(super) fn choose(
        &mut self,
        condition: Condition,
        content: Content,
        wide: bool,
        chosen: VReg,
        otherwise: VReg,
    ) -> VReg {
        let result = self.function.new_register(content);
        let mut operands = condition.inputs();
        operands.push(Operand::reg_use(chosen));
        self.push(Inst::Choose { result, chosen, wide, condition }, &overwriting(otherwise, result, operands));
        result
    }

    /// -1, 0 or 1 as `a` is less than, equal to or greater than `b`.
    pub(super) fn compare_three_ways(&mut self, a: Value, b: Value, unordered: i8) -> VReg {
        let (test, greater, less, reversed) = if self.graph[a].ty.is_float() {
            let reversed = unordered > 0;
            let test = if reversed { self.compare_floats(b, a) } else { self.compare_floats(a, b) };
            (test, Flags::ABOVE, Flags::BELOW, reversed)
        } else {
            let (test, flags) = self.compare_integers(a, b, Flags::LESS, Flags::GREATER);
            (test, Flags::GREATER, Flags::LESS, flags == Flags::GREATER)
        };
        let (positive, negative) = if reversed { (less, greater) } else { (greater, less) };
        let result = self.word();
        let mut operands = test.inputs();
        operands.push(Operand::reg_def(result));
        self.push(Inst::Sign { result, test, positive, negative }, &operands);
        result
    }
}
