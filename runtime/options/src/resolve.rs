//! Settles the options once all are read: what one implies for another, which conflict, and the sizes left to the VM.

use crate::flags::Options;
use crate::resources;
use crate::values::{Action, AotMode, FlagValue, Route};

const KB: usize = 1 << 10;
const MB: usize = 1 << 20;
const GB: usize = 1 << 30;

/// What 32-bit references reach, less the address space below the heap.
const MAX_HEAP_SIZE: usize = 28 * GB;
const MIN_HEAP_SIZE: usize = 2 * MB;
/// HotSpot's boundary between `MinRAMPercentage` and `MaxRAMPercentage`: 1.3 times 96 MB.
const SMALL_HEAP_THRESHOLD: usize = 96 * MB * 13 / 10;
/// The lower bound of a heap size that is derived from the memory.
const MIN_DEFAULT_HEAP_SIZE: usize = 8 * MB;
const MIN_STACK_SIZE: usize = 144 * KB;
/// HotSpot's lower bound of `-Xss`. Sizes from here are raised to [`MIN_STACK_SIZE`].
const MIN_REQUESTED_STACK_SIZE: usize = 136 * KB;

impl Options {
    /// Applies what one flag implies for another, and turns default sizes into bytes.
    pub fn resolve(&mut self) -> Result<(), String> {
        if !self.is_named("FoldConstantFields") {
            self.fold_constant_fields = self.stress_constant_fields;
        }
        if self.stress_constant_fields && !self.is_named("CompileThreshold") {
            self.compile_threshold = 200;
        }
        if !self.is_named("VerifyConstantFields") {
            self.verify_constant_fields =
                self.fold_constant_fields || self.verify_unsafe_updates || self.is_named("ConstantFieldAction");
        }
        // Otherwise a result would depend on whether the compiler happened to fold the object.
        self.verify_unsafe_updates |= self.get_write_action(Route::Unsafe) == Action::Deny;
        if !(0..=3).contains(&self.use_avx) {
            return Err(format!("-XX:UseAVX must be from 0 to 3, but is {}", self.use_avx));
        }
        self.resolve_snapshots()?;
        let defaults = Options::default();
        // These two defaults are the sizes of regions of the address space.
        self.max_metaspace_size = self.max_metaspace_size.min(defaults.max_metaspace_size);
        self.reserved_code_cache_size = self.reserved_code_cache_size.min(defaults.reserved_code_cache_size);
        if self.thread_stack_kilobytes == 0 {
            self.thread_stack_kilobytes = defaults.thread_stack_kilobytes;
        }
        self.resolve_stack_size()?;
        self.resolve_heap_sizes()
    }

    fn resolve_snapshots(&mut self) -> Result<(), String> {
        if self.aot_mode == AotMode::Auto && self.aot_cache_output.is_some() {
            self.aot_mode = AotMode::Record;
        }
        let [cache, output, record] =
            [&self.aot_cache, &self.aot_cache_output, &self.aot_configuration].map(Option::is_some);
        let problem = match self.aot_mode {
            AotMode::Record if cache => "a training run cannot start from -XX:AOTCache",
            AotMode::Record if !output && !record => {
                "-XX:AOTMode=record needs -XX:AOTConfiguration or -XX:AOTCacheOutput"
            }
            AotMode::Create if !record => "-XX:AOTMode=create needs -XX:AOTConfiguration",
            AotMode::Create if cache == output => "-XX:AOTMode=create needs one of -XX:AOTCache and -XX:AOTCacheOutput",
            AotMode::Auto | AotMode::On if record => "-XX:AOTConfiguration needs -XX:AOTMode=record or create",
            AotMode::On if output => "-XX:AOTCacheOutput cannot be used with -XX:AOTMode=on",
            _ => return Ok(()),
        };
        Err(problem.into())
    }

    fn resolve_stack_size(&mut self) -> Result<(), String> {
        let size = self.thread_stack_kilobytes as usize * KB;
        if !(MIN_REQUESTED_STACK_SIZE..=GB).contains(&size) {
            let [size, min, max] = [size, MIN_REQUESTED_STACK_SIZE, GB].map(|size| size.show());
            return Err(format!("the thread stack size must be from {min} to {max}, but is {size}"));
        }
        self.thread_stack_size = size.max(MIN_STACK_SIZE).next_multiple_of(4 * KB);
        Ok(())
    }

    fn resolve_heap_sizes(&mut self) -> Result<(), String> {
        if self.max_ram == 0 {
            self.max_ram = resources::read_memory_limit(self.use_container_support);
        }
        let memory = self.max_ram as f64;
        let get_share =
            |percentage: f64| ((memory * percentage / 100.0) as usize).clamp(MIN_DEFAULT_HEAP_SIZE, MAX_HEAP_SIZE);
        if self.max_heap_size == 0 {
            let mut size = get_share(self.min_ram_percentage);
            if size >= SMALL_HEAP_THRESHOLD {
                size = get_share(self.max_ram_percentage).max(SMALL_HEAP_THRESHOLD);
            }
            if self.ergonomic_heap_size_limit != 0 {
                size = size.min(self.ergonomic_heap_size_limit);
            }
            self.max_heap_size = size.max(self.initial_heap_size).max(self.min_heap_size);
        }
        if self.initial_heap_size == 0 {
            let size = get_share(self.initial_ram_percentage).max(self.min_heap_size);
            self.initial_heap_size = size.min(self.max_heap_size);
        }
        let [initial, max] = [self.initial_heap_size, self.max_heap_size];
        if max < MIN_HEAP_SIZE {
            return Err(format!(
                "the maximum heap size must be at least {}, but is {}",
                MIN_HEAP_SIZE.show(),
                max.show()
            ));
        }
        if initial > max {
            return Err(format!("the initial heap size {} is larger than the maximum {}", initial.show(), max.show()));
        }
        // Most programs that may use more never reach this size, so the launcher only warns.
        for size in [&mut self.min_heap_size, &mut self.initial_heap_size, &mut self.max_heap_size] {
            *size = MAX_HEAP_SIZE.min(*size);
        }
        self.max_heap_size = self.max_heap_size.next_multiple_of(2 * MB);
        self.initial_heap_size = self.initial_heap_size.next_multiple_of(2 * MB);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolved(flags: &[(&str, &str)]) -> Result<Options, String> {
        let mut options = Options::default();
        for (name, value) in flags {
            options.set_flag(name, value).unwrap();
        }
        options.resolve().map(|()| options)
    }

    #[test]
    fn folding_verifies_unless_told_not_to() {
        assert_eq!(resolved(&[]).unwrap().get_write_action(Route::Jni), Action::Allow);
        assert_eq!(resolved(&[("FoldConstantFields", "+")]).unwrap().get_write_action(Route::Jni), Action::Warn);
        let quiet = resolved(&[("VerifyConstantFields", "-"), ("FoldConstantFields", "+")]).unwrap();
        assert_eq!(quiet.get_write_action(Route::Jni), Action::Allow);
    }

    #[test]
    fn denying_unsafe_checks_every_store() {
        let options = resolved(&[("ConstantFieldAction", "unsafe:deny")]).unwrap();
        assert!(options.verify_unsafe_updates && !options.fold_constant_fields);
    }

    #[test]
    fn heap_sizes_accommodate_each_other() {
        assert!(resolved(&[("MaxHeapSize", "4m")]).unwrap().initial_heap_size <= 4 * MB);
        assert!(resolved(&[("InitialHeapSize", "27g")]).unwrap().max_heap_size >= 27 * GB);
        assert!(resolved(&[("InitialHeapSize", "64m"), ("MaxHeapSize", "32m")]).is_err());
        assert_eq!(resolved(&[("InitialHeapSize", "64g")]).unwrap().initial_heap_size, MAX_HEAP_SIZE);
        assert_eq!(resolved(&[("MaxHeapSize", "64g")]).unwrap().max_heap_size, MAX_HEAP_SIZE);
        assert_eq!(resolved(&[("MaxRAM", "1g")]).unwrap().max_heap_size, 256 * MB);
    }

    /// The expected sizes are those that HotSpot 25 prints with the serial collector.
    #[test]
    fn default_heap_limit_follows_the_memory() {
        for (memory, (name, value), expected_megabytes) in [
            ("128m", ("MaxRAMPercentage", "75"), 64),
            ("128m", ("MinRAMPercentage", "75"), 96),
            ("248m", ("MaxRAMPercentage", "25"), 124),
            ("256m", ("MaxRAMPercentage", "25"), 126),
            ("256m", ("MaxRAMPercentage", "75"), 192),
            ("1g", ("MaxRAMPercentage", "1"), 126),
            ("1g", ("MinRAMPercentage", "10"), 104),
            ("1g", ("ErgoHeapSizeLimit", "50m"), 50),
            ("1g", ("MinHeapSize", "300m"), 300),
        ] {
            let heap_limit = resolved(&[("MaxRAM", memory), (name, value)]).unwrap().max_heap_size;
            assert_eq!(heap_limit, expected_megabytes * MB, "MaxRAM={memory} {name}={value}");
        }
    }
}
