//! Conditions. A branch, a guard and a select each hold one, over their first two operands.

/// A relation between two values `a` and `b` of one type.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Test {
    /// `a == b`, on integers or references.
    Eq,
    /// `a < b`, signed.
    Lt,
    /// `a < b`, unsigned. A range check is `Below(index, length)`.
    Below,
    /// `a & b == 0`.
    Disjoint,
    /// `a == b`. Like the next two, it is false if either is NaN.
    FloatEq,
    FloatLt,
    FloatLe,
    /// The class `a` is the class `b` or a subtype of it. `b` is usually a constant.
    Subtype,
}

/// A test or its negation.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Cond {
    pub test: Test,
    pub negated: bool,
}

impl Cond {
    pub const EQ: Cond = Cond::new(Test::Eq);
    pub const NE: Cond = Cond::EQ.negate();
    pub const LT: Cond = Cond::new(Test::Lt);
    pub const GE: Cond = Cond::LT.negate();
    pub const BELOW: Cond = Cond::new(Test::Below);
    pub const NOT_BELOW: Cond = Cond::BELOW.negate();
    pub const SUBTYPE: Cond = Cond::new(Test::Subtype);

    pub const fn new(test: Test) -> Cond {
        Cond { test, negated: false }
    }

    #[must_use]
    pub const fn negate(self) -> Cond {
        self.negate_if(true)
    }

    #[must_use]
    pub const fn negate_if(self, negate: bool) -> Cond {
        Cond { test: self.test, negated: self.negated != negate }
    }
}
