//! What users and their tools request from a running VM: the audit of final fields, heap dumps, management, attach and agents.
//!
//! Invariant: only the launcher depends on this crate. The layers below reach it through events and registered built-ins.

mod agents;
mod attach;
mod audit;
mod heap_dump;
mod management;
mod out_of_memory;

use rjvm_natives::{events, table};
use rjvm_runtime::execution::threads;

/// Registers the built-ins and subscribes to the events that the options need. It precedes the boot.
pub fn initialize() {
    register_natives();
    audit::subscribe();
    out_of_memory::subscribe();
    events::VM_INIT.subscribe(agents::start_from_command_line);
    events::QUIT_SIGNAL.subscribe(handle_quit_signal);
    events::VM_EXIT.subscribe(|_, _| attach::remove_socket());
}

pub fn register_natives() {
    use management::{flags, memory, threads};
    table::register(&[agents::NATIVES, management::NATIVES, flags::NATIVES, memory::NATIVES, threads::NATIVES]);
}

/// `SIGQUIT` is an attach request or, without one, a request for a thread dump.
fn handle_quit_signal() {
    if !attach::handle_attach_request() {
        threads::attached(|t| rjvm_runtime::announce(management::thread_dump::format_thread_dump(t)));
    }
}
