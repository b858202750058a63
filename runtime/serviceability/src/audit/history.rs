//! What happened to each field: its folds, its writers, and the code that was discarded for it.
//!
//! Invariant: what only the report needs is kept only if there is to be one, and as text, which outlives the classes that
//! it names. The types serialize as the report's entries.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::{forwarding_frames, is_report_requested, warning};
use rjvm_options::Route;
use rjvm_runtime::execution::code::CompiledCode;
use rjvm_runtime::execution::constant_fields::events::InvalidationCause;
use rjvm_runtime::execution::constant_fields::{self, Denial};
use rjvm_runtime::execution::frames::JavaFrame;
use rjvm_runtime::model::locks::{Mutex, Rank};
use rjvm_runtime::model::meta::{Dead, MetadataTable, Purge};
use rjvm_runtime::model::thread::Thread;
use rjvm_runtime::model::{FieldId, clock};

/// A program may change a call site's target without end, so the timeline stops here.
const MAX_INVALIDATIONS: usize = 10_000;

#[derive(Clone, Default, Serialize)]
struct History {
    /// Where the field's class came from.
    source: Option<String>,
    /// The installed compilations that used the field's value.
    folds: u32,
    /// Their methods.
    folded_into: BTreeSet<String>,
    /// The writes that discarded code.
    invalidations: u32,
    /// Kept for when the field is unloaded, and the protocol drops its own record.
    #[serde(skip)]
    denial: Option<Denial>,
    writes: Vec<Writes>,
}

/// The writes to a field from one call site by one route.
#[derive(Clone, Serialize)]
struct Writes {
    /// `None` once the writer's class is unloaded.
    #[serde(skip)]
    origin: Option<(Route, Option<JavaFrame>)>,
    route: &'static str,
    /// Whether they threw instead.
    denied: bool,
    count: u64,
    /// Where the writer's class came from.
    source: Option<String>,
    /// That of the first write, from the writer down.
    stack: Vec<String>,
}

/// A field's history with its name.
#[derive(Clone, Serialize)]
pub(super) struct Entry {
    class: String,
    name: String,
    denied: Option<String>,
    #[serde(flatten)]
    history: History,
}

/// Code that was discarded at one time for the sake of one field.
#[derive(Clone, Serialize)]
struct Invalidation {
    time_ms: f64,
    field: String,
    cause: &'static str,
    writer: Option<String>,
    discarded: Vec<String>,
}

#[derive(Clone, Serialize)]
pub(super) struct Timeline {
    invalidations: Vec<Invalidation>,
    invalidations_omitted: u64,
}

#[derive(Default)]
struct Histories(FxHashMap<FieldId, History>);

static HISTORIES: MetadataTable<Histories> = MetadataTable::new(Rank::AuditHistory);
static UNLOADED: Mutex<Vec<Entry>> = Mutex::new(Rank::Leaf, Vec::new());
static TIMELINE: Mutex<Timeline> =
    Mutex::new(Rank::Leaf, Timeline { invalidations: Vec::new(), invalidations_omitted: 0 });

fn update_history<R>(t: &Thread, field: FieldId, change: impl FnOnce(&mut History) -> R) -> R {
    let source = || is_report_requested().then(|| warning::get_code_source(t, field.holder)).flatten();
    change(HISTORIES.lock().0.entry(field).or_insert_with(|| History { source: source(), ..History::default() }))
}

pub(super) fn record_fold(t: &Thread, field: FieldId, code: &CompiledCode) {
    update_history(t, field, |history| {
        history.folds += 1;
        history.folded_into.insert(code.task.method.to_string());
    });
}

/// Counts a write, and returns whether it is the first by this route from this site.
pub(super) fn record_write(
    t: &Thread,
    (field, route, site): (FieldId, Route, Option<JavaFrame>),
    denied: bool,
    stack: impl FnOnce() -> Vec<String>,
) -> bool {
    let origin = Some((route, site));
    update_history(t, field, |history| {
        if let Some(known) = history.writes.iter_mut().find(|writes| writes.origin == origin) {
            known.count += 1;
            return false;
        }
        let source = site.and_then(|site| warning::get_code_source(t, site.method.holder));
        history.writes.push(Writes { origin, route: route.name(), denied, count: 1, source, stack: stack() });
        true
    })
}

pub(super) fn record_denial(t: &Thread, field: FieldId, denial: Denial) {
    update_history(t, field, |history| history.denial = Some(denial));
}

pub(super) fn record_invalidation(t: &Thread, field: FieldId, cause: InvalidationCause, codes: &[Arc<CompiledCode>]) {
    let writer = if let InvalidationCause::Written(route) = cause {
        update_history(t, field, |history| history.invalidations += 1);
        forwarding_frames::find_writer(t, route).1
    } else {
        None
    };
    let mut timeline = TIMELINE.lock();
    if timeline.invalidations.len() == MAX_INVALIDATIONS {
        timeline.invalidations_omitted += 1;
        return;
    }
    let (time_ms, field) = (clock::uptime().as_micros() as f64 / 1e3, field.to_string());
    let discarded = codes.iter().map(|code| code.task.to_string()).collect();
    let (cause, writer) = (cause.get_name(), writer.map(warning::format_frame));
    timeline.invalidations.push(Invalidation { time_ms, field, cause, writer, discarded });
}

impl Purge for Histories {
    /// Drops the fields and the call sites in `dead`, except for the text that the report needs.
    fn purge_unloaded(&mut self, dead: &Dead) {
        let histories = &mut self.0;
        let fields = histories.extract_if(|&field, _| dead.contains(field)).filter(|_| is_report_requested());
        let entries: Vec<_> = fields.map(|(field, history)| create_entry(field, history)).collect();
        UNLOADED.lock().extend(entries);
        for history in histories.values_mut() {
            history.writes.retain_mut(|writes| {
                writes.origin.take_if(|(_, site)| site.is_some_and(|site| dead.contains(site.method)));
                writes.origin.is_some() || is_report_requested()
            });
        }
    }
}

fn create_entry(field: FieldId, history: History) -> Entry {
    let denied = history.denial.or_else(|| constant_fields::get_denial(field)).map(|denial| denial.to_string());
    Entry { class: field.holder.to_string(), name: field.name.to_string(), denied, history }
}

/// All fields that anything happened to, in the order of their names.
pub(super) fn list_entries() -> Vec<Entry> {
    let histories = HISTORIES.lock();
    let mut entries = UNLOADED.lock().clone();
    entries.extend(histories.0.iter().map(|(&field, history)| create_entry(field, history.clone())));
    entries.sort_by(|one, other| (&one.class, &one.name).cmp(&(&other.class, &other.name)));
    entries
}

pub(super) fn get_timeline() -> Timeline {
    TIMELINE.lock().clone()
}
