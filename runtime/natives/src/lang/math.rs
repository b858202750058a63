//! The methods of `Math` that the VM replaces. The JDK's own bodies compute in software what the processor can do.

use rjvm_runtime::Thread;
use rjvm_runtime::execution::math;

use crate::builtin::natives;

natives! {
    "java/lang/Math" {
        "sqrt" => |_: &mut Thread, x: f64| Ok(x.sqrt()),
        "sin" => |_: &mut Thread, x| Ok(math::sin(x)),
        "cos" => |_: &mut Thread, x| Ok(math::cos(x)),
        "tan" => |_: &mut Thread, x| Ok(math::tan(x)),
        "exp" => |_: &mut Thread, x| Ok(math::exp(x)),
        "log" => |_: &mut Thread, x| Ok(math::log(x)),
        "pow" => |_: &mut Thread, base, exponent| Ok(math::pow(base, exponent)),
    }
}
