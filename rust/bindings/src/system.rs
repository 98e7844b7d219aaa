//! Queries the CPU and memory limits that the operating system places on this process.

use std::fs;
use std::num::NonZero;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// Returns the number of CPUs allowed by the affinity mask and the cgroup quota. The caller must
/// hold the GIL.
pub fn count_usable_cpus() -> usize {
    // Cache the result: reading the quota takes longer than a kernel call on a small graph.
    const CACHE_TTL: Duration = Duration::from_millis(20);
    static CACHE: Mutex<Option<(u32, Instant, usize)>> = Mutex::new(None);
    let mut cache = CACHE.lock().unwrap_or_else(PoisonError::into_inner);
    let process_id = std::process::id();
    cache.take_if(|(owner, read_at, _)| *owner != process_id || read_at.elapsed() > CACHE_TTL);
    let read = || std::thread::available_parallelism().map_or(1, NonZero::get);
    cache.get_or_insert_with(|| (process_id, Instant::now(), read())).2
}

/// Returns the number of bytes that this process can still allocate: the minimum allowed by the
/// system, its cgroups and its address-space limit. Returns `u64::MAX` if /proc is unavailable.
pub fn read_available_memory() -> u64 {
    let read = |path: &str| fs::read_to_string(path).unwrap_or_default();
    let meminfo = read("/proc/meminfo");
    let free = parse_number_after(&meminfo, "MemAvailable:")
        .map(|kib| 1024 * (kib + parse_number_after(&meminfo, "SwapFree:").unwrap_or(0)));
    let mapped = 1024 * parse_number_after(&read("/proc/self/status"), "VmSize:").unwrap_or(0);
    let unmapped = parse_number_after(&read("/proc/self/limits"), "Max address space")
        .map(|limit| limit.saturating_sub(mapped));
    let memberships = read("/proc/self/cgroup");
    free.into_iter()
        .chain(unmapped)
        .chain(read_cgroup_headroom(&memberships))
        .min()
        .unwrap_or(u64::MAX)
}

/// The memory accounting files of one cgroup version.
struct CgroupLayout {
    controller: &'static str,
    limit: &'static str,
    usage: &'static str,
    /// The keys in memory.stat that count toward usage but are reclaimed before an OOM kill. They
    /// exclude tmpfs, which is not reclaimable.
    reclaimable: &'static [&'static str],
}

const CGROUP_LAYOUTS: [CgroupLayout; 2] = [
    CgroupLayout {
        controller: "",
        limit: "memory.max",
        usage: "memory.current",
        reclaimable: &["inactive_file ", "active_file ", "slab_reclaimable "],
    },
    CgroupLayout {
        controller: "memory",
        limit: "memory.limit_in_bytes",
        usage: "memory.usage_in_bytes",
        reclaimable: &["total_inactive_file ", "total_active_file "],
    },
];

impl CgroupLayout {
    fn read_headroom(&self, group: &Path) -> Option<u64> {
        let directory = Path::new("/sys/fs/cgroup").join(self.controller).join(group);
        let read = |file| fs::read_to_string(directory.join(file)).unwrap_or_default();
        let limit = parse_number_after(&read(self.limit), "")?;
        let usage = parse_number_after(&read(self.usage), "")?;
        let stat = read("memory.stat");
        let cache = self.reclaimable.iter().filter_map(|key| parse_number_after(&stat, key)).sum();
        Some(limit.saturating_sub(usage.saturating_sub(cache)))
    }
}

/// Returns the minimum headroom over this process's cgroups and their ancestors.
fn read_cgroup_headroom(memberships: &str) -> Option<u64> {
    let headrooms = memberships.lines().filter_map(|line| {
        let (controller, group) = line.split_once(':')?.1.split_once(":/")?;
        let layout = CGROUP_LAYOUTS.iter().find(|layout| layout.controller == controller)?;
        Path::new(group).ancestors().filter_map(|group| layout.read_headroom(group)).min()
    });
    headrooms.min()
}

fn parse_number_after(text: &str, key: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(key))?.split_whitespace().next()?.parse().ok()
}
