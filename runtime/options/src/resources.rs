//! The memory and the processors that this process may use: the machine's, or fewer inside a container.

use std::sync::LazyLock;

use crate::cgroup::Controller;

/// What `ulimit -v` allows, in bytes.
pub fn address_space_limit() -> Option<usize> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the call only fills in `limit`.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
    (limit.rlim_cur != libc::RLIM_INFINITY).then_some(limit.rlim_cur as usize)
}

static CONTROLLERS: LazyLock<Controllers> = LazyLock::new(|| {
    let [memberships, mounts] = ["/proc/self/cgroup", "/proc/self/mountinfo"]
        .map(|path| String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned());
    let [memory, cpu] = ["memory", "cpu"].map(|name| Controller::find(name, &memberships, &mounts));
    Controllers { memory, cpu }
});

struct Controllers {
    memory: Option<Controller>,
    cpu: Option<Controller>,
}

/// Returns the minimum of the physical memory, the cgroup's limit and the limit of the address space.
pub(crate) fn read_memory_limit(use_container_support: bool) -> usize {
    // SAFETY: sysconf only reads system constants.
    let physical = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) * libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let limit = use_container_support.then(|| CONTROLLERS.memory.as_ref()?.read_memory_limit()).flatten();
    limit.into_iter().chain(address_space_limit()).fold(physical, usize::min)
}

/// Returns the minimum of the processors in the affinity mask and the cgroup's quota. Both may change at run time.
///
/// `std::thread::available_parallelism` does not fit: it rounds a quota down, and cannot ignore it.
pub(crate) fn count_processors(use_container_support: bool) -> usize {
    // The size covers the 8192 processors that Linux supports on x86-64.
    let mut mask = [0u64; 128];
    // SAFETY: the call writes at most the given size to `mask`.
    unsafe { libc::sched_getaffinity(0, size_of_val(&mask), mask.as_mut_ptr().cast()) };
    let affinity_count = mask.iter().map(|word| word.count_ones() as usize).sum();
    let quota = use_container_support.then(|| CONTROLLERS.cpu.as_ref()?.read_processor_quota()).flatten();
    quota.into_iter().fold(affinity_count, usize::min).max(1)
}
