//! Keeps cuFile's log out of the working directory, and reads causes from it.

use std::fs;
use std::os::fd::IntoRawFd;
use std::path::Path;

use rustix::fs::{MemfdFlags, memfd_create};

const VARIABLE: &str = "CUFILE_LOGFILE_PATH";

/// Sends the log to a file in memory, which not even a crash leaves behind, unless the user chose a place.
pub fn divert() {
    if std::env::var_os(VARIABLE).is_some_and(|path| !path.is_empty()) {
        return;
    }
    let in_memory = memfd_create("cufile.log", MemfdFlags::CLOEXEC);
    let path = in_memory.map_or("/dev/null".into(), |log| format!("/proc/self/fd/{}", log.into_raw_fd()));
    // SAFETY: a worker opens its device first of all, so no driver has threads that read the environment yet.
    unsafe { std::env::set_var(VARIABLE, path) };
}

/// This process's lines, since a log of the user's may be shared.
pub fn lines() -> Vec<String> {
    let path = std::env::var_os(VARIABLE).filter(|path| Path::new(path).is_file());
    let log = path.and_then(|path| fs::read(path).ok()).unwrap_or_default();
    let own = format!("[pid={} ", std::process::id());
    String::from_utf8_lossy(&log).lines().filter(|line| line.contains(&own)).map(String::from).collect()
}

/// The first errors among `lines`, each indented after a line break.
pub fn errors(lines: &[String]) -> String {
    let errors = lines.iter().filter_map(|line| line.split_once(" ERROR "));
    errors.take(4).map(|(_, error)| format!("\n  cuFile's log: {}", error.trim())).collect()
}

/// Why cuFile may have refused a file on a file system of type `kind`, and what to do.
pub fn diagnosis(kind: &str, logged: &str) -> String {
    let choose = "choose a folder on ext4 or XFS with --scratch";
    if logged.contains("udev") && matches!(kind, "ext4" | "xfs") {
        "cuFile asks udev about the disk, and udev has no record of it; in a container, mount /run/udev read-only"
            .into()
    } else if kind == "tmpfs" {
        format!("cuFile takes tmpfs only from release 1.16 on; update it, or {choose}")
    } else {
        format!("cuFile does not take this file system ({kind}) as it is set up; {choose}, or see `gdscheck -p`")
    }
}

/// The type of the file system that holds `file`.
pub fn file_system(file: &fs::File) -> Option<String> {
    let device = rustix::fs::fstat(file).ok()?.st_dev;
    let number = format!("{}:{}", rustix::fs::major(device), rustix::fs::minor(device));
    let mounts = fs::read_to_string("/proc/self/mountinfo").ok()?;
    let mount = mounts.lines().find(|mount| mount.split(' ').nth(2) == Some(&number))?;
    Some(mount.split_once(" - ")?.1.split(' ').next()?.into())
}
