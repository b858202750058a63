//! The natives of continuations and virtual threads.

use rjvm_runtime::execution::{continuations, monitors};
use rjvm_runtime::model::value::Word;
use rjvm_runtime::{Handle, JResult, Thread};

use crate::builtin::{natives, nothing};

natives! {
    "jdk/internal/vm/ContinuationSupport" { "isSupported0" => |_: &mut Thread| Ok(true) }
    "jdk/internal/vm/Continuation" {
        "enterSpecial" => enter,
        "doYield" => |t: &mut Thread| Ok(code_of(continuations::yield_current(t)?)),
        "isPinned0" => |t: &mut Thread, _scope: Word| Ok(code_of(continuations::pinned(t))),
        "pin" => |t: &mut Thread| continuations::change_pins(t, 1),
        "unpin" => |t: &mut Thread| continuations::change_pins(t, -1),
    }
    "java/lang/VirtualThread" {
        "takeVirtualThreadListToUnblock" => |t: &mut Thread| Ok(monitors::take_woken(t)),
        // These only inform JVMTI agents and the flight recorder.
        "notifyJvmtiStart" => nothing,
        "notifyJvmtiEnd" => nothing,
        "notifyJvmtiMount" => nothing,
        "notifyJvmtiUnmount" => nothing,
        "notifyJvmtiDisableSuspend" => nothing,
        "postPinnedEvent" => nothing,
    }
}

fn enter(t: &mut Thread, continuation: Handle, is_started: bool, is_virtual_thread: bool) -> JResult<()> {
    continuations::enter(t, &continuation, is_started, is_virtual_thread)
}

fn code_of(pinned: Option<continuations::Pinned>) -> i32 {
    pinned.map_or(0, |pinned| pinned as i32)
}
