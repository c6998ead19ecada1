//! How much more memory this process can take before the system, a cgroup or a `ulimit` stops it.

use std::{fs, path::Path};

use sysinfo::System;

/// The tightest of all limits, for a process that is about to start this many threads.
pub fn free_memory(threads: usize) -> u64 {
    let mut system = System::new();
    system.refresh_memory();
    let of_system = Some(system.available_memory()).filter(|&bytes| bytes > 0);
    let membership = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limits = [of_system, free_in_cgroups(&membership, Path::new("/sys/fs/cgroup")), free_address_space(threads)];
    limits.into_iter().flatten().min().unwrap_or(u64::MAX)
}

/// Where one version of cgroups keeps its figures on memory.
struct CgroupVersion {
    /// The controller's name in `/proc/self/cgroup`, which is also its folder. Version 2 has none.
    controller: &'static str,
    limit_file: &'static str,
    usage_file: &'static str,
    /// The entries of `memory.stat` for the page cache, which counts as used although it can be reclaimed.
    cache_entries: [&'static str; 2],
}

const CGROUP_VERSIONS: [CgroupVersion; 2] = [
    CgroupVersion {
        controller: "memory",
        limit_file: "memory.limit_in_bytes",
        usage_file: "memory.usage_in_bytes",
        cache_entries: ["total_active_file", "total_inactive_file"],
    },
    CgroupVersion {
        controller: "",
        limit_file: "memory.max",
        usage_file: "memory.current",
        cache_entries: ["active_file", "inactive_file"],
    },
];

/// The least that is free in the process's cgroup or any above it. `membership` is the text of `/proc/self/cgroup`.
///
/// A container mounts its own cgroup at the root, and the path that is listed may not exist there. The walk up to the
/// root covers that case too. sysinfo's figure covers neither it nor a parent that other processes have filled.
fn free_in_cgroups(membership: &str, root: &Path) -> Option<u64> {
    let free_by_line = membership.lines().filter_map(|line| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        let version = CGROUP_VERSIONS.iter().find(|own| controllers.split(',').any(|name| name == own.controller))?;
        let groups = Path::new(path.trim_start_matches('/')).ancestors();
        groups.filter_map(|group| version.free_in(&root.join(version.controller).join(group))).min()
    });
    free_by_line.min()
}

impl CgroupVersion {
    fn free_in(&self, group: &Path) -> Option<u64> {
        let read = |name| fs::read_to_string(group.join(name)).unwrap_or_default();
        let number = |name| read(name).trim().parse::<u64>().ok();
        let (limit, statistics) = (number(self.limit_file)?, read("memory.stat"));
        let cache = self.cache_entries.iter().filter_map(|name| entry(&statistics, name)).sum();
        let own_use = number(self.usage_file).unwrap_or(0).saturating_sub(cache);
        // Version 1 also reports the limits of parents that a container cannot see.
        Some(limit.min(entry(&statistics, "hierarchical_memory_limit").unwrap_or(limit)).saturating_sub(own_use))
    }
}

/// The number after `name` on one of the lines of a kernel's file of statistics.
fn entry(statistics: &str, name: &str) -> Option<u64> {
    let mut lines = statistics.lines().map(str::split_whitespace);
    lines.find_map(|mut words| (words.next()? == name).then(|| words.next()?.parse().ok())?)
}

/// What `ulimit -v` and `ulimit -d` leave. They count memory that is merely reserved, such as stacks.
#[cfg(target_os = "linux")]
fn free_address_space(threads: usize) -> Option<u64> {
    use rustix::process::{Resource, getrlimit};
    /// A stack, and the 64 MiB that the C library reserves for a new thread's heap.
    const RESERVED_PER_THREAD: u64 = 66 << 20;
    /// The allocator reserves address space in large pieces, so some of it is never filled.
    const USABLE_PERCENT: u64 = 75;
    let free = |(resource, used)| {
        let limit = getrlimit(resource).current?;
        let used = entry(&fs::read_to_string("/proc/self/status").ok()?, used)? << 10;
        Some(limit.saturating_sub(used + threads as u64 * RESERVED_PER_THREAD) / 100 * USABLE_PERCENT)
    };
    [(Resource::As, "VmSize:"), (Resource::Data, "VmData:")].into_iter().filter_map(free).min()
}

#[cfg(not(target_os = "linux"))]
fn free_address_space(_threads: usize) -> Option<u64> {
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn free_with(membership: &str, files: &[(&str, &str)]) -> Option<u64> {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
            fs::write(root.path().join(name), text).unwrap();
        }
        free_in_cgroups(membership, root.path())
    }

    #[test]
    fn a_container_on_cgroup_v1_has_its_limit_at_the_root() {
        let files = [
            ("memory/memory.limit_in_bytes", "1000\n"),
            ("memory/memory.usage_in_bytes", "700\n"),
            ("memory/memory.stat", "inactive_file 1\ntotal_inactive_file 400\ntotal_active_file 100\n"),
        ];
        assert_eq!(free_with("5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc\n0::/docker/abc\n", &files), Some(800));
    }

    #[test]
    fn a_nearly_full_parent_limits_a_cgroup_that_has_room_or_no_limit() {
        for own_limit in ["max\n", "5000\n"] {
            let own = [("job/step/memory.max", own_limit), ("job/step/memory.current", "10\n")];
            let parent = [("job/memory.max", "9000\n"), ("job/memory.current", "8950\n")];
            assert_eq!(free_with("0::/job/step\n", &[own, parent].concat()), Some(50));
        }
        assert_eq!(free_with("0::/\n", &[("memory.max", "9\n"), ("memory.current", "10\n")]), Some(0));
        assert_eq!(free_with("0::/job\n", &[("job/memory.max", "max\n")]), None);
    }
}
