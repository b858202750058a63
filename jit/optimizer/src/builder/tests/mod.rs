//! Tests of the builder on small methods. Local 0 is a reference and local 1 an `int`.

mod assembler;
mod loops;
mod parsing;
mod program;
mod rollback;
mod specialization;
mod speculation;

use std::cell::RefCell;
use std::sync::LazyLock;

use expect_test::Expect;

use super::{Budgets, build};
use crate::ir::MethodId;
use crate::passes::simplify_cfg;
use crate::text::print;
use program::TestProgram;

/// For each flag, the default budgets with that flag at 0, and with it at its maximum.
static EXTREME_BUDGETS: LazyLock<Vec<Budgets>> = LazyLock::new(|| {
    let (options, names) = (&rjvm_options::Options::default(), RefCell::new(Vec::new()));
    Budgets::from_flags(|name| {
        names.borrow_mut().push(name.to_owned());
        0.0
    });
    let create_budgets = |changed: &str, value| {
        Budgets::from_flags(|name| if name == changed { value } else { options.get_numeric_flag(name) })
    };
    names.take().iter().flat_map(|name| [0.0, u32::MAX.into()].map(|value| create_budgets(name, value))).collect()
});

/// Builds the first method of `program`, and compares its IR, assumptions and specializations with `expected`.
/// Then it builds the method with each of the [`EXTREME_BUDGETS`].
#[track_caller]
fn check(program: TestProgram, expected: Expect) {
    let mut graph = build(&program, &program.budgets, MethodId(0), None).unwrap().graph;
    simplify_cfg(&mut graph, &program);
    let mut text = print(&graph, &program);
    for (heading, list) in
        [("assumptions", program.assumptions.take()), ("specializations", program.specializations.take())]
    {
        if !list.is_empty() {
            text += &format!("{heading}: {}\n", list.join(", "));
        }
    }
    expected.assert_eq(&text);
    for budgets in &*EXTREME_BUDGETS {
        // A bailout is a valid result, and a panic is not.
        if let Ok(mut built) = build(&program, budgets, MethodId(0), None) {
            simplify_cfg(&mut built.graph, &program);
        }
    }
}
