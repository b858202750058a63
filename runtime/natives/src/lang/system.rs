//! `System`, and the small natives of `Object`, `String`, `Float`, `Double`, `Runtime` and `Shutdown`.

use std::time::{Duration, Instant};

use rjvm_runtime::classes::{arrays, strings};
use rjvm_runtime::model::clock;
use rjvm_runtime::model::locks::{Mutex, Rank};
use rjvm_runtime::model::value::Word;
use rjvm_runtime::{ClassId, Handle, JResult, Obj, Thread};

use crate::builtin::natives;

natives! {
    "java/lang/Object" { "getClass" => class_of }
    "java/lang/String" { "intern" => intern }
    "java/lang/Float" { "floatToRawIntBits" => same_bits::<i32>, "intBitsToFloat" => same_bits::<i32> }
    "java/lang/Double" { "doubleToRawLongBits" => same_bits::<i64>, "longBitsToDouble" => same_bits::<i64> }
    "java/lang/System" {
        "arraycopy" => copy_array,
        "currentTimeMillis" => |_: &mut Thread| Ok(clock::current_time_millis()),
        "nanoTime" => |_: &mut Thread| Ok(clock::nano_time()),
    }
    "java/lang/Runtime" { "availableProcessors" => |_: &mut Thread| Ok(processor_count()) }
    "java/lang/Shutdown" {
        "beforeHalt" => crate::builtin::nothing,
        "halt0" => |t: &mut Thread, status| -> JResult<()> { exit(t, status) },
    }
}

pub fn class_of(t: &mut Thread, object: Handle) -> JResult<ClassId> {
    Ok(object.get(t).class())
}

fn intern(t: &mut Thread, string: Handle) -> JResult<Handle> {
    Ok(t.handle(strings::intern(t, string.get(t))))
}

fn same_bits<T>(_: &mut Thread, bits: T) -> JResult<T> {
    Ok(bits)
}

fn copy_array(t: &mut Thread, source: Word, from: i32, target: Word, to: i32, length: i32) -> JResult<()> {
    // SAFETY: the words are the method's reference arguments, and no safepoint has passed.
    let [source, target] = [source, target].map(|word| unsafe { Obj::from_bits(t, word.0 as u32) });
    arrays::copy((source, from), (target, to), length).map_err(|error| error.throw(t))
}

/// Counting reads the control group's files, so an answer stands for a while.
pub fn processor_count() -> i32 {
    const VALIDITY: Duration = Duration::from_millis(20);
    static LAST: Mutex<Option<(i32, Instant)>> = Mutex::new(Rank::Leaf, None);
    let mut last = LAST.lock();
    last.take_if(|(_, when)| when.elapsed() > VALIDITY);
    last.get_or_insert_with(|| (rjvm_options::get().processor_count() as i32, Instant::now())).0
}

/// Ends the process, with no shutdown hooks.
pub fn exit(t: &mut Thread, mut status: i32) -> ! {
    crate::events::VM_EXIT.get_subscribers().for_each(|subscriber| subscriber(t, &mut status));
    crate::library::end_process(t, status)
}
