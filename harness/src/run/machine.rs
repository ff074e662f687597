//! Facts of the machine that bear on a result.

use crate::results::Machine;

/// Variables that choose which libraries are loaded, whatever the API.
const LOADER_VARIABLES: [&str; 2] = ["LD_LIBRARY_PATH", "LD_PRELOAD"];

/// Variables with these words in their names are left out, since results are sent to vendors and kept in CI.
const SECRETS: [&str; 5] = ["KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL"];

pub fn describe() -> Machine {
    let system = rustix::system::uname();
    let text = |name: &std::ffi::CStr| name.to_string_lossy().into_owned();
    let variables = std::env::vars_os()
        .map(|(name, value)| (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned()));
    let steers = |name: &str| {
        let mut prefixes = crate::backend::ALL.iter().flat_map(|backend| backend.variables).chain(&LOADER_VARIABLES);
        prefixes.any(|prefix| name.starts_with(prefix)) && !SECRETS.iter().any(|secret| name.contains(secret))
    };
    Machine {
        hostname: text(system.nodename()),
        os: crate::system::field("/etc/os-release", "PRETTY_NAME"),
        kernel: format!("{} {}", text(system.sysname()), text(system.release())),
        architecture: text(system.machine()),
        cpu: crate::system::processor(),
        environment: variables.filter(|(name, _)| steers(name)).collect(),
    }
}
