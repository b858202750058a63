//! The limits of the process's control groups, in cgroup v1 and v2.
//!
//! Invariant: a limit is the minimum over the process's group and its visible ancestors.

use std::fs;
use std::path::{Path, PathBuf};

/// The hierarchy that holds one controller, such as `memory` or `cpu`.
pub(crate) struct Controller {
    is_v2: bool,
    /// The directory of the process's group, and those of its ancestors up to the mount point.
    directories: Vec<PathBuf>,
}

impl Controller {
    /// Finds the controller `name`. `memberships` and `mounts` are the contents of `/proc/self/cgroup` and `mountinfo`.
    pub fn find(name: &str, memberships: &str, mounts: &str) -> Option<Controller> {
        let lists_controller = |list: &str| list.split(',').any(|item| item == name);
        // A line is `id:controllers:path`. That of v2 lists no controllers, and has those that no v1 hierarchy has.
        let groups = || memberships.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
        let v1_group = groups().find(|(controllers, _)| lists_controller(controllers));
        let (controllers, group) = v1_group.or_else(|| groups().find(|(controllers, _)| controllers.is_empty()))?;
        let is_v2 = controllers.is_empty();

        // A line is `id parent device root mount_point options... - type source super_options`.
        let matching_mounts = mounts.lines().filter_map(|line| {
            let (mount, file_system) = line.split_once(" - ")?;
            let is_match = match file_system.split_once(' ')? {
                ("cgroup2", _) => is_v2,
                ("cgroup", rest) => !is_v2 && lists_controller(rest.rsplit(' ').next()?),
                _ => false,
            };
            let mut fields = is_match.then(|| mount.split(' ').skip(3))?;
            // systemd's group names contain backslashes, which mountinfo escapes like spaces.
            let mut next_path = || Some(fields.next()?.replace("\\040", " ").replace("\\134", "\\"));
            let (root, mount_point) = (next_path()?, next_path()?);
            Some((Path::new(group).strip_prefix(root).ok(), PathBuf::from(mount_point)))
        });
        // A container may mount a host's hierarchy as well, so the standard location is preferred.
        let (relative_path, mount_point) = matching_mounts
            .max_by_key(|(path, mount_point)| (mount_point.starts_with("/sys/fs/cgroup"), path.is_some()))?;
        let ancestors = relative_path.unwrap_or("".as_ref()).ancestors();
        Some(Controller { is_v2, directories: ancestors.map(|path| mount_point.join(path)).collect() })
    }

    /// Returns the limit in bytes, or `None` if there is none.
    pub fn read_memory_limit(&self) -> Option<usize> {
        let file = if self.is_v2 { "memory.max" } else { "memory.limit_in_bytes" };
        self.directories.iter().filter_map(|directory| read_value(directory, file)?.parse().ok()).min()
    }

    /// Returns the quota in processors, rounded up, or `None` if there is none.
    pub fn read_processor_quota(&self) -> Option<usize> {
        let read_quota = |directory: &PathBuf| {
            // Without a quota the value is `max` or `-1`, which does not parse.
            let (quota, period): (usize, _) = if self.is_v2 {
                let text = read_value(directory, "cpu.max")?;
                let (quota, period) = text.split_once(' ')?;
                (quota.parse().ok()?, period.parse().ok()?)
            } else {
                let read_number = |file| read_value(directory, file)?.parse().ok();
                (read_number("cpu.cfs_quota_us")?, read_number("cpu.cfs_period_us")?)
            };
            (quota > 0 && period > 0).then(|| quota.div_ceil(period))
        };
        self.directories.iter().filter_map(read_quota).min()
    }
}

fn read_value(directory: &Path, file: &str) -> Option<String> {
    Some(fs::read_to_string(directory.join(file)).ok()?.trim().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the memory limit and the processor quota. `$` in `mounts` is a directory that holds `files`.
    fn read_limits(memberships: &str, mounts: &str, files: &[(&str, &str)]) -> [Option<usize>; 2] {
        let root = tempfile::tempdir().unwrap();
        for (name, content) in files {
            let file = root.path().join(name);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, format!("{content}\n")).unwrap();
        }
        let mounts = mounts.replace('$', root.path().to_str().unwrap());
        let [memory, cpu] = ["memory", "cpu"].map(|name| Controller::find(name, memberships, &mounts));
        [memory.and_then(|memory| memory.read_memory_limit()), cpu.and_then(|cpu| cpu.read_processor_quota())]
    }

    const V2_MOUNT: &str = "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n2 1 0:9 / $ rw shared:4 - cgroup2 cgroup2 rw\n";

    #[test]
    fn v2_limits_are_the_minimum_over_ancestors() {
        let files = [
            ("pod/app/memory.max", "max"),
            ("pod/memory.max", "2000"),
            ("memory.max", "5000"),
            ("pod/app/cpu.max", "max 100000"),
            ("pod/cpu.max", "400000 100000"),
            ("cpu.max", "300000 100000"),
        ];
        assert_eq!(read_limits("0::/pod/app\n", V2_MOUNT, &files), [Some(2000), Some(3)]);
        assert_eq!(read_limits("0::/\n", V2_MOUNT, &[("cpu.max", "max 100000")]), [None, None]);
        assert_eq!(read_limits("", "", &files), [None, None]);
    }

    #[test]
    fn a_fractional_quota_is_rounded_up() {
        for (quota, expected) in [("1000", 1), ("100000", 1), ("100001", 2), ("150000", 2), ("200000", 2)] {
            let limits = read_limits("0::/\n", V2_MOUNT, &[("cpu.max", &format!("{quota} 100000"))]);
            assert_eq!(limits, [None, Some(expected)], "{quota}");
        }
    }

    #[test]
    fn v1_groups_are_relative_to_the_mount_root_and_precede_v2() {
        let memberships = "5:cpuset:/\n4:memory:/a\\x2db/job\n3:cpu,cpuacct:/a\\x2db/job\n0::/\n";
        let mounts = "1 0 0:1 / $/cpuset ro - cgroup cgroup rw,cpuset\n\
                      2 0 0:2 /a\\134x2db $/memory ro - cgroup cgroup rw,memory\n\
                      3 0 0:3 /a\\134x2db $/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n\
                      4 0 0:4 / $/unified ro - cgroup2 cgroup2 rw\n";
        let files = [
            ("memory/memory.limit_in_bytes", "9223372036854771712"),
            ("memory/job/memory.limit_in_bytes", "700"),
            ("cpu,cpuacct/cpu.cfs_quota_us", "75000"),
            ("cpu,cpuacct/cpu.cfs_period_us", "50000"),
            ("cpu,cpuacct/job/cpu.cfs_quota_us", "-1"),
            ("cpu,cpuacct/job/cpu.cfs_period_us", "100000"),
            ("unified/memory.max", "1"),
        ];
        assert_eq!(read_limits(memberships, mounts, &files), [Some(700), Some(2)]);
    }
}
