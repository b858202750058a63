//! The types in the locals and on the operand stack, and the checked ways of reading and writing them.
//!
//! Invariant: a `Long` or `Double` is followed by a `SecondHalf`, and nothing else is.

use std::rc::Rc;

use super::types::Type;
use super::{REASON, Verdict, Verifier, ensure, reject};
use crate::BasicType;
use crate::bytecode::Shuffle;

pub(super) const BAD_OPERAND: &str = "Bad type on operand stack";

#[derive(Clone, Debug, Default)]
pub(super) struct Frame {
    /// Those past the end are `Top`. Most frames of a method share them with another.
    pub locals: Rc<Vec<Type>>,
    pub stack: Vec<Type>,
    /// Whether a constructor may have yet to call `super()` or `this()`.
    pub this_uninitialized: bool,
}

impl Frame {
    pub fn local(&self, index: usize) -> Type {
        self.locals.get(index).copied().unwrap_or(Type::Top)
    }
}

impl Verifier<'_, '_> {
    #[inline]
    pub(super) fn push(&mut self, ty: Type) -> Verdict {
        ty.slots().for_each(|slot| self.frame.stack.push(slot));
        self.check_depth()
    }

    fn check_depth(&self) -> Verdict {
        ensure!(self.frame.stack.len() <= self.code.max_stack.into(), "Operand stack overflow");
        Ok(())
    }

    /// Pops one value of any type.
    pub(super) fn pop_any(&mut self) -> Verdict<Type> {
        match self.frame.stack.pop() {
            Some(Type::SecondHalf) => self.pop_any(),
            Some(ty) => Ok(ty),
            None => reject("Operand stack underflow"),
        }
    }

    /// Pops a value that is assignable to `wanted`, and gives its own type.
    pub(super) fn pop(&mut self, wanted: Type) -> Verdict<Type> {
        let found = self.pop_any()?;
        self.expect(found, wanted, BAD_OPERAND)?;
        Ok(found)
    }

    /// Pops a value of type `ty`. A reference need not be initialized.
    pub(super) fn pop_kind(&mut self, ty: BasicType) -> Verdict<Type> {
        let found = self.pop_any()?;
        self.expect_kind(found, ty, BAD_OPERAND)
    }

    pub(super) fn expect(&mut self, found: Type, wanted: Type, complaint: &str) -> Verdict {
        let fits = self.types.is_assignable(found, wanted)?;
        let (found, wanted) = (self.types.display(found), self.types.display(wanted));
        ensure!(fits, "{complaint}{REASON}Type {found} is not assignable to {wanted}");
        Ok(())
    }

    fn expect_kind(&mut self, found: Type, ty: BasicType, complaint: &str) -> Verdict<Type> {
        if !(ty.is_reference() && found.is_reference()) {
            self.expect(found, Type::of(ty), complaint)?;
        }
        Ok(found)
    }

    /// The type of a local that must hold a value of type `ty`.
    pub(super) fn load(&mut self, ty: BasicType, local: u16) -> Verdict<Type> {
        ensure!(usize::from(local) + ty.slots() <= self.code.max_locals.into(), "Illegal local variable number");
        self.expect_kind(self.frame.local(local.into()), ty, "Bad local variable type")
    }

    pub(super) fn store(&mut self, ty: Type, local: u16) -> Verdict {
        let start = usize::from(local);
        let end = start + ty.slots().count();
        ensure!(end <= self.code.max_locals.into(), "Local variable table overflow");
        if self.frame.local(start) == ty {
            return Ok(());
        }
        self.locals_changed = true;
        let locals = Rc::make_mut(&mut self.frame.locals);
        locals.resize(end.max(locals.len()), Type::Top);
        if locals[start] == Type::SecondHalf {
            locals[start - 1] = Type::Top;
        }
        if locals[end - 1].is_wide() {
            locals[end] = Type::Top;
        }
        locals[start..].iter_mut().zip(ty.slots()).for_each(|(slot, ty)| *slot = ty);
        Ok(())
    }

    /// Changes the type of every slot that has the type `old`.
    pub(super) fn replace(&mut self, old: Type, new: Type) {
        let replace = |slots: &mut [Type]| slots.iter_mut().filter(|slot| **slot == old).for_each(|slot| *slot = new);
        replace(&mut self.frame.stack);
        if self.frame.locals.contains(&old) {
            self.locals_changed = true;
            replace(Rc::make_mut(&mut self.frame.locals).as_mut_slice());
        }
    }

    /// Permutes slots, as long as the halves of each `long` and `double` stay together.
    pub(super) fn shuffle(&mut self, shuffle: Shuffle) -> Verdict {
        let stack = &mut self.frame.stack;
        let Some(base) = stack.len().checked_sub(shuffle.pops.into()) else { return reject("Operand stack underflow") };
        let taken = &stack[base..];
        // A cut falls before the deepest slot taken, and before each slot that is not put back after its neighbor.
        let follows = |position: usize| position > 0 && shuffle.pushes[position - 1] + 1 == shuffle.pushes[position];
        let cuts =
            (0..shuffle.pushes.len()).filter(|&position| !follows(position)).map(|position| shuffle.pushes[position]);
        let whole = cuts.chain([0]).all(|cut| taken[usize::from(cut)] != Type::SecondHalf);
        ensure!(whole, "{BAD_OPERAND}{REASON}A long or double is split");
        ensure!(!taken.contains(&Type::Top), "{BAD_OPERAND}{REASON}Type top is not a value");
        shuffle.apply(stack);
        self.check_depth()
    }
}
