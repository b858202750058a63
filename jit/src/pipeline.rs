//! One compilation, from a task to installed code: build the graph, optimize it, generate code, install.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Instant;

use rjvm_backend::Code;
use rjvm_optimizer::analysis::Cfg;
use rjvm_optimizer::ir::{Graph, Reason};
use rjvm_optimizer::{builder, text};
use rjvm_runtime::Thread;
use rjvm_runtime::execution::code::{self, Compilation, CompiledCode, Rejection};
use rjvm_runtime::execution::constant_fields;
use rjvm_runtime::execution::tiering::{self, Task};

use crate::decisions::CompileLog;
use crate::listing::{self, CodeComments};
use crate::report::Times;
use crate::view::{self, CompileDependencies, View};
use crate::{containment, leaves, report};

static COMPILATION_COUNT: AtomicU32 = AtomicU32::new(0);

struct Generated {
    code: Code,
    times: Times,
    log: CompileLog,
    comments: Option<CodeComments>,
    /// Only for the lower tier.
    instructions_per_call: Option<f32>,
}

/// Why a task got no code.
struct Failure {
    reason: String,
    /// Whether another attempt would end in the same way.
    is_lasting: bool,
}

impl Failure {
    fn lasting(reason: impl Into<String>) -> Failure {
        Failure { reason: reason.into(), is_lasting: true }
    }
}

/// Ends `task`, with code or without.
pub fn compile(t: &mut Thread, task: Task, is_lower_tier: bool) {
    // Each task comes with a handle that keeps its class loaded.
    let claim = |t: &Thread, task: Task| tiering::claim(task).then(|| (task, false, task.method.holder.hold(t)));
    let mut tasks = VecDeque::from([(task, is_lower_tier, task.method.holder.hold(t))]);
    tasks.extend(constant_fields::invalidate_randomly(t).into_iter().filter_map(|(task, _mirror)| claim(t, task)));
    while let Some((task, is_lower_tier, _mirror)) = tasks.pop_front() {
        let id = COMPILATION_COUNT.fetch_add(1, Ordering::Relaxed) + 1;
        match compile_one(t, id, task, is_lower_tier) {
            // A thread cannot wait in a specialization's stub, so under `-Xbatch` they are compiled with their first caller.
            Ok(code) if !rjvm_options::get().background_compilation => {
                tasks.extend(
                    code.specializations.iter().filter_map(|specialization| claim(t, specialization.get_task())),
                );
            }
            Ok(_) => {}
            Err(Failure { reason, is_lasting }) => {
                report::not_compiled(id, task, &reason);
                tiering::abandon(task, !is_lasting);
                if is_lasting {
                    tiering::keep_lower_tier(task);
                }
            }
        }
    }
}

fn compile_one(t: &mut Thread, id: u32, task: Task, is_lower_tier: bool) -> Result<Arc<CompiledCode>, Failure> {
    let generate = |view: &View| {
        containment::contain(task, || {
            assert_ne!(id, rjvm_options::get().compiler_crash_at, "-XX:CICrashAt asks for this");
            generate_code(view, task, is_lower_tier)
        })
    };
    let (generated, CompileDependencies { objects, mirrors, assumptions, specializations }) =
        View::with(t, task, is_lower_tier, generate).ok_or_else(|| {
            Failure::lasting("specializations are over their size budget, or a constant argument has died")
        })?;
    let Generated { code, times, log, comments, instructions_per_call } = generated.map_err(Failure::lasting)?;
    let Code { bytes, instructions, compiled_entry, frame_size, relocations, records, objects: named, .. } = code;
    let mut objects: Vec<_> = objects.into_iter().map(Some).collect();
    let objects = named
        .iter()
        .map(|id| objects[id.0 as usize].take().expect("each object is numbered once"))
        .chain(mirrors)
        .collect();
    let trap_name = |reason| format!("{:?}", Reason::ALL[usize::from(reason)]);
    let compilation = Compilation {
        task,
        id,
        compile_time: times.building + times.optimizing + times.generating,
        bytes,
        compiled_entry,
        frame_size,
        relocations,
        records,
        objects,
        assumptions,
        specializations,
        trap_name,
    };
    let code = code::install(t, compilation).map_err(|rejection| match rejection {
        Rejection::Outdated(reason) => Failure { reason, is_lasting: false },
        Rejection::CacheFull => Failure::lasting("the code cache is full"),
    })?;
    report::installed(&code, times, is_lower_tier);
    instructions_per_call.inspect(|&instructions| tiering::add_lower_tier_code(&code, instructions));
    log.publish(&code);
    comments.inspect(|comments| listing::print(t, &code, instructions, comments));
    Ok(code)
}

fn generate_code(view: &View, task: Task, is_lower_tier: bool) -> Result<Generated, String> {
    let (options, mut start) = (rjvm_options::get(), Instant::now());
    let mut lap = || std::mem::replace(&mut start, Instant::now()).elapsed();
    let built = builder::build(view, &view::BUDGETS, view::method_id(task.method), task.osr_bci.map(u32::from));
    let builder::Built { mut graph, decisions } = built.map_err(|bailout| bailout.to_string())?;
    let (log, building) = (CompileLog::new(view, decisions), lap());
    rjvm_optimizer::optimize(&mut graph, view, options.verify_ir);
    let instructions_per_call = is_lower_tier.then(|| add_call_counter(&mut graph, task));
    let optimizing = lap();
    if options.print_ir {
        rjvm_runtime::diagnostic!("IR of {task}\n{}", text::print(&graph, view));
    }
    let code = rjvm_backend::compile(&graph, leaves::get_address).map_err(|failure| failure.to_string())?;
    tracing::trace!(target: "jit", "{task}: CRC-32 before relocation is {:08x}", crc32fast::hash(&code.bytes));
    let times = Times { building, optimizing, generating: lap() };
    let comments = options.print_assembly.then(|| CodeComments::new(view, &graph, &code.origins));
    Ok(Generated { code, times, log, comments, instructions_per_call })
}

/// Makes the graph count its calls, and returns about how many instructions each one runs.
fn add_call_counter(graph: &mut Graph, task: Task) -> f32 {
    graph.entry_counter = Some(tiering::get_call_counter(task).as_ptr() as u32);
    Cfg::new(graph).order().iter().map(|&block| graph[block].frequency * graph[block].insts.len() as f32).sum()
}
