//! The thread dump that `SIGQUIT` prints, in the layout that tools know from HotSpot.

use rjvm_runtime::classes::strings;
use rjvm_runtime::execution::backtrace;
use rjvm_runtime::execution::threads::Status;
use rjvm_runtime::{Handle, Thread, field};

use super::samples::{Sample, find_deadlocks, sample_all};

const STATES: [(Status, &str); 6] = [
    (Status::Blocked, "BLOCKED (on object monitor)"),
    (Status::Waiting, "WAITING (on object monitor)"),
    (Status::Parked, "WAITING (parking)"),
    (Status::Sleeping, "TIMED_WAITING (sleeping)"),
    (Status::TimedWaiting, "TIMED_WAITING (on object monitor)"),
    (Status::TimedParked, "TIMED_WAITING (parking)"),
];

/// The stacks of all platform threads, the locks that they hold and wait for, and their deadlocks.
pub fn format_thread_dump(t: &mut Thread) -> String {
    let samples = sample_all(t, |_| backtrace::MAX_DEPTH);
    let mut lines = vec!["Full thread dump rjvm:".to_owned()];
    for sample in &samples {
        let state = STATES.iter().find(|row| row.0 as i32 == sample.status).map_or("RUNNABLE", |row| row.1);
        let is_daemon = |holder: rjvm_runtime::Obj<'_>| holder.get(field::THREAD_HOLDER_DAEMON) != 0;
        let kind =
            if sample.thread.get(t).get_ref(field::THREAD_HOLDER).is_some_and(is_daemon) { " daemon" } else { "" };
        lines.push(format!("\n{} #{}{kind}\n   java.lang.Thread.State: {state}", format_name(t, sample), sample.id));
        lines.extend(format_stack(t, sample));
    }
    let cycles = find_deadlocks(&samples, true);
    for cycle in &cycles {
        lines.push("\nFound one Java-level deadlock:\n=============================".into());
        for sample in cycle.iter().map(|&index| &samples[index]) {
            let (Some(lock), Some(owner)) = (&sample.awaited, sample.owner) else { continue };
            let verb = if sample.is_blocked() { "to lock monitor" } else { "for ownable synchronizer" };
            let [waiter, owner] = [sample, &samples[owner]].map(|sample| format_name(t, sample));
            lines.push(format!("{waiter}:\n  waiting {verb} {},\n  which is held by {owner}", format_object(t, lock)));
        }
    }
    if !cycles.is_empty() {
        lines.push(format!("\nFound {} deadlock{}.", cycles.len(), if cycles.len() == 1 { "" } else { "s" }));
    }
    lines.join("\n") + "\n"
}

fn format_name(t: &Thread, sample: &Sample) -> String {
    format!("\"{}\"", sample.thread.get(t).get_ref(field::THREAD_NAME).map(strings::to_rust).unwrap_or_default())
}

/// No collection comes between the calls for one dump, so the address tells objects apart.
fn format_object(t: &Thread, object: &Handle) -> String {
    format!("<{:#018x}> (a {})", object.get(t).address(), object.get(t).class())
}

/// Frames hold no lock records, so the monitors that a thread holds come after its last frame.
fn format_stack(t: &Thread, sample: &Sample) -> impl Iterator<Item = String> {
    let mut frames = sample.stack.frames.iter().map(|&(method, bci)| format!("\tat {}", backtrace::show(method, bci)));
    let verb = match (sample.is_blocked(), sample.is_parked()) {
        (true, _) => "waiting to lock",
        (_, true) => "parking to wait for ",
        _ => "waiting on",
    };
    let awaited = sample.awaited.iter().map(move |lock| format!("\t- {verb} {}", format_object(t, lock)));
    let held = sample.monitors.iter().map(|monitor| format!("\t- locked {}", format_object(t, monitor)));
    frames.next().into_iter().chain(awaited).chain(frames).chain(held)
}
