//! The JDK's performance counters, which work but are shared with no other process.

use rjvm_runtime::model::clock::{NANOS_PER_SECOND, nano_time};
use rjvm_runtime::model::value::Word;
use rjvm_runtime::{Handle, JResult, Known, KnownMethod, Thread};

use crate::builtin::{natives, nothing};
use crate::jni::new_direct_buffer;

natives! {
    "jdk/internal/perf/Perf" {
        "createLong" => create_long_counter,
        "createByteArray" => create_bytes_counter,
        "attach0" => attach_to_counters,
        "detach" => nothing,
        "highResCounter" => |_: &mut Thread| Ok(nano_time()),
        "highResFrequency" => |_: &mut Thread| Ok(NANOS_PER_SECOND),
    }
}

fn attach_to_counters(t: &mut Thread) -> JResult<()> {
    Err(t.throw(Known::IllegalArgumentException, "this VM shares no counters"))
}

/// No other process reads a counter, so it lies in the heap, where a snapshot can store it.
fn create_long_counter(
    t: &mut Thread,
    _: Word,
    _name: Handle,
    _variability: i32,
    _units: i32,
    value: i64,
) -> JResult<Handle> {
    let bytes = t.new_byte_array(&value.to_ne_bytes())?;
    t.invoke(KnownMethod::ByteBufferWrap, &[&bytes])
}

fn create_bytes_counter(
    t: &mut Thread,
    _: Word,
    _name: Handle,
    _variability: i32,
    _units: i32,
    value: Handle,
    max_length: i32,
) -> JResult<Handle> {
    let mut bytes = value.get(t).elements::<u8>().to_vec();
    bytes.resize(max_length.max(0) as usize + 1, 0);
    let bytes = bytes.leak();
    new_direct_buffer(t, bytes.as_mut_ptr() as i64, bytes.len() as i64)
}
