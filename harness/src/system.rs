//! What Linux says of the machine and its processes. What cannot be read is unknown, not an error.

use std::fs;

/// The value of `name` in a file of `name: value` or `name=value` lines.
pub fn field(file: &str, name: &str) -> Option<String> {
    let text = fs::read_to_string(file).ok()?;
    let (_, value) = text.lines().filter_map(|line| line.split_once([':', '='])).find(|(key, _)| key.trim() == name)?;
    Some(value.trim().trim_matches('"').into())
}

pub fn processor() -> Option<String> {
    field("/proc/cpuinfo", "model name")
}

/// An amount from /proc/meminfo, such as `MemTotal`.
pub fn memory_bytes(name: &str) -> Option<u64> {
    kibibytes("/proc/meminfo", name)
}

/// The memory that this process has in use.
pub fn resident_bytes() -> Option<u64> {
    kibibytes("/proc/self/status", "VmRSS")
}

fn kibibytes(file: &str, name: &str) -> Option<u64> {
    Some(field(file, name)?.trim_end_matches(" kB").parse::<u64>().ok()? << 10)
}

/// The files that a process has mapped, with links resolved.
pub fn mapped_files(process: impl std::fmt::Display) -> Vec<String> {
    let maps = fs::read(format!("/proc/{process}/maps")).unwrap_or_default();
    String::from_utf8_lossy(&maps).lines().filter_map(|line| Some(line[line.find('/')?..].into())).collect()
}

/// The file of a library that this process has loaded, by the start of its name.
pub fn loaded_library(prefix: &str) -> Option<String> {
    mapped_files("self").into_iter().find(|path| path.rsplit('/').next().is_some_and(|name| name.starts_with(prefix)))
}
