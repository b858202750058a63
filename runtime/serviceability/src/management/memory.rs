//! The memory beans: a pool and a collector for each generation. Pools have no thresholds, and send no notifications.

use std::sync::atomic::{AtomicUsize, Ordering};

use rjvm_runtime::gc::{self, Work};
use rjvm_runtime::model::value::{NULL, Word};
use rjvm_runtime::{GlobalHandle, Handle, JResult, Known, KnownMethod, Thread};

use rjvm_natives::builtin::{natives, nothing};

natives! {
    "sun/management/MemoryImpl" {
        "getMemoryPools0" => |t: &mut Thread| POOLS.array(t, &[YOUNG, OLD]),
        "getMemoryManagers0" => |t: &mut Thread| COLLECTORS.array(t, &[YOUNG, OLD]),
        "getMemoryUsage0" => get_memory_usage,
    }
    "sun/management/MemoryManagerImpl" {
        "getMemoryPools0" => |t: &mut Thread, this: Handle| {
            POOLS.array(t, &[YOUNG, OLD][..=COLLECTORS.get_generation(t, &this)])
        },
    }
    "sun/management/MemoryPoolImpl" {
        "getMemoryManagers0" => |t: &mut Thread, this: Handle| {
            COLLECTORS.array(t, &[YOUNG, OLD][POOLS.get_generation(t, &this)..])
        },
        "getUsage0" => get_pool_usage::<false>,
        "getPeakUsage0" => get_pool_usage::<true>,
        "resetPeakUsage0" => reset_peak,
        "getCollectionUsage0" => |_: &mut Thread| Ok(NULL),
    }
    "sun/management/GarbageCollectorImpl" {
        "getCollectionCount" => |t: &mut Thread, this: Handle| Ok(get_collector_work(t, &this).count as i64),
        "getCollectionTime" => |t: &mut Thread, this: Handle| Ok(get_collector_work(t, &this).time.as_millis() as i64),
    }
    "com/sun/management/internal/GarbageCollectorExtImpl" { "setNotificationEnabled" => nothing }
    "com/sun/management/internal/GcInfoBuilder" {
        "getNumGcExtAttributes" => |_: &mut Thread| Ok(0i32),
        "fillGcAttributeInfo" => nothing,
        "getLastGcInfo0" => |_: &mut Thread| Ok(NULL),
    }
}

const YOUNG: usize = 0;
const OLD: usize = 1;
const UNDEFINED: i64 = -1;

/// A bean for each generation, made when it is first asked for.
struct Beans {
    interface: Known,
    names: [&'static str; 2],
    make: fn(&mut Thread, Handle) -> JResult<Handle>,
    made: [std::sync::OnceLock<GlobalHandle>; 2],
}

static POOLS: Beans = Beans {
    interface: Known::MemoryPoolMXBean,
    names: ["Young Gen", "Old Gen"],
    make: |t, name| t.invoke(KnownMethod::CreateMemoryPool, &[&name, &true, &UNDEFINED, &UNDEFINED]),
    made: [const { std::sync::OnceLock::new() }; _],
};

static COLLECTORS: Beans = Beans {
    interface: Known::MemoryManagerMXBean,
    names: ["Copy", "MarkCompact"],
    make: make_collector,
    made: [const { std::sync::OnceLock::new() }; _],
};

/// The module `jdk.management`, if it is there, has a collector bean with more methods.
fn make_collector(t: &mut Thread, name: Handle) -> JResult<Handle> {
    let extended = Known::GarbageCollectorExtImpl.name().as_bytes();
    let create = match rjvm_runtime::classes::try_load_boot_class(t, extended)? {
        Some(_) => KnownMethod::CreateExtendedCollector,
        None => KnownMethod::CreateCollector,
    };
    t.invoke(create, &[&name, &NULL])
}

impl Beans {
    fn array(&self, t: &mut Thread, generations: &[usize]) -> JResult<Handle> {
        let element = self.interface.load(t)?;
        t.collect_array(element, generations, |t, &generation| {
            if let Some(bean) = self.made[generation].get() {
                return Ok(t.handle(bean.get(t)));
            }
            let name = t.new_string(self.names[generation])?;
            let bean = (self.make)(t, name)?;
            Ok(t.handle(self.made[generation].get_or_init(|| GlobalHandle::new(bean.get(t))).get(t)))
        })
    }

    fn get_generation(&self, t: &Thread, bean: &Handle) -> usize {
        if self.made[YOUNG].get().is_some_and(|young| young.get(t) == bean.get(t)) { YOUNG } else { OLD }
    }
}

fn get_collector_work(t: &Thread, collector: &Handle) -> Work {
    let usage = gc::usage();
    [usage.young, usage.full][COLLECTORS.get_generation(t, collector)]
}

fn new_usage(t: &mut Thread, used: usize, committed: usize, max: Option<usize>) -> JResult<Handle> {
    let committed = committed.max(used);
    let max = max.map_or(UNDEFINED, |max| max.max(committed) as i64);
    let constructor = KnownMethod::MemoryUsageInit.resolve(t)?;
    t.construct(constructor, &[&UNDEFINED, &(used as i64), &(committed as i64), &max])
}

/// No pool lies outside the heap, so the sum of those is zero.
fn get_memory_usage(t: &mut Thread, _: Word, of_heap: bool) -> JResult<Handle> {
    let usage = gc::usage();
    if of_heap { new_usage(t, usage.used, usage.committed, Some(usage.max)) } else { new_usage(t, 0, 0, None) }
}

/// The most that each pool was seen to use, when it was asked.
static PEAKS: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; _];

fn get_pool_usage<const PEAK: bool>(t: &mut Thread, this: Handle) -> JResult<Handle> {
    let (usage, generation) = (gc::usage(), POOLS.get_generation(t, &this));
    let share = |all: usize, young: usize| [young, all.saturating_sub(young)][generation];
    let (used, committed) = (share(usage.used, usage.young_used), share(usage.committed, usage.young_committed));
    let peak = PEAKS[generation].fetch_max(used, Ordering::Relaxed).max(used);
    new_usage(t, if PEAK { peak } else { used }, committed, (generation == OLD).then_some(usage.max))
}

fn reset_peak(t: &mut Thread, this: Handle) -> JResult<()> {
    PEAKS[POOLS.get_generation(t, &this)].store(0, Ordering::Relaxed);
    Ok(())
}
