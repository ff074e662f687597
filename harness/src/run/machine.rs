//! Facts of the machine that bear on a result.

use crate::results::Machine;

/// Variables that steer drivers and their loaders.
const PREFIXES: [&str; 23] = [
    "CUDA_",
    "NVIDIA_",
    "CUBLAS",
    "CUFILE_",
    "CLBLAST_",
    "OCL_",
    "OPENCL_",
    "CL_",
    "POCL_",
    "RUSTICL_",
    "MESA_",
    "LP_",
    "GALLIVM_",
    "OCLGRIND_",
    "ASCEND_",
    "VIV_",
    "VIVANTE_",
    "VSIMULATOR_",
    "ROCR_",
    "GPU_DEVICE_",
    "ZE_",
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
];

/// Variables with these words in their names are left out, since results are sent to vendors and kept in CI.
const SECRETS: [&str; 5] = ["KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL"];

pub fn describe() -> Machine {
    let system = rustix::system::uname();
    let text = |name: &std::ffi::CStr| name.to_string_lossy().into_owned();
    let variables = std::env::vars_os()
        .map(|(name, value)| (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned()));
    let steers = |name: &str| {
        PREFIXES.iter().any(|prefix| name.starts_with(prefix)) && !SECRETS.iter().any(|secret| name.contains(secret))
    };
    Machine {
        hostname: text(system.nodename()),
        os: field("/etc/os-release", "PRETTY_NAME", '='),
        kernel: format!("{} {}", text(system.sysname()), text(system.release())),
        architecture: text(system.machine()),
        cpu: field("/proc/cpuinfo", "model name", ':'),
        environment: variables.filter(|(name, _)| steers(name)).collect(),
    }
}

fn field(file: &str, name: &str, separator: char) -> Option<String> {
    let text = std::fs::read_to_string(file).ok()?;
    let (_, value) = text.lines().filter_map(|line| line.split_once(separator)).find(|(key, _)| key.trim() == name)?;
    Some(value.trim().trim_matches('"').into())
}
