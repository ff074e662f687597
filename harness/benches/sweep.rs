//! All 2^32 inputs of three functions, first and again, beside the Khronos suite's times.
//! `PROOFMARK_DEVICE` chooses the devices; every OpenCL and CUDA one by default.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use proofmark::results::{Run, Status, Test};

/// OpenCL-CTS `math_brute_force` v2026-06-18, scalars only, on an H200 with NVIDIA's OpenCL and 16 cores.
const KHRONOS_SECONDS: [(&str, f64); 3] = [("exp", 22.2), ("log", 25.5), ("sin", 29.4)];

struct Measured {
    tests: Vec<Test>,
    seconds: f64,
    peak_mib: u64,
}

pub fn run() {
    let selectors = std::env::var("PROOFMARK_DEVICE").unwrap_or("opencl,cuda".into());
    let mut devices = measure(&selectors, &["large_sines"], tempfile::tempdir().unwrap().path()).tests;
    devices.retain(|test| test.status.ran());
    for device in devices.iter().map(|test| &test.device) {
        println!("{device}");
        let store = tempfile::tempdir().unwrap();
        let cases = KHRONOS_SECONDS.map(|(function, _)| format!("f32_{function}"));
        for (case, (_, khronos)) in cases.iter().zip(KHRONOS_SECONDS) {
            for pass in ["first", "repeat"] {
                let alone = measure(device, &[case], store.path());
                println!(
                    "  {case} {pass}, whole command: {:.3} s, {} MiB of host memory",
                    alone.seconds, alone.peak_mib
                );
                if pass == "first" {
                    show(&alone.tests[0], khronos);
                }
            }
        }
        // The sweep that comes first pays for the context and for building the hash kernel.
        let started = measure(device, &["f32_convert_double", &cases[0], &cases[1], &cases[2]], store.path());
        println!("  repeats in a started worker:");
        started.tests[1..].iter().zip(KHRONOS_SECONDS).for_each(|(test, (_, khronos))| show(test, khronos));
    }
}

fn show(test: &Test, khronos: f64) {
    let Some(sweep) = test.evidence.sweep.as_deref().filter(|_| test.status == Status::Pass) else {
        return println!("    {}: {}", test.name, test.message.as_deref().unwrap_or_default());
    };
    let phases: Vec<_> =
        sweep.phases.iter().map(|(phase, seconds)| format!("{phase} {:.0} ms", 1e3 * seconds)).collect();
    println!("    {}: {:.3} s, {:.1} times Khronos's {khronos} s", test.case, test.seconds, khronos / test.seconds);
    println!("      {}\n      {}", phases.join(", "), sweep.summary());
}

fn measure(device: &str, cases: &[&str], store: &Path) -> Measured {
    let out = tempfile::tempdir().unwrap();
    let mut command = Command::new(crate::program());
    command.args(["run", "--tier", "exhaustive", "--no-rerun", "--device", device, "--out"]).arg(out.path());
    command.args(cases.iter().map(|case| format!("sweep/{case}::"))).env("PROOFMARK_STORE", store);
    let start = Instant::now();
    let mut peak_kib = 0;
    let mut child = command.stdout(Stdio::null()).spawn().unwrap();
    while child.try_wait().unwrap().is_none() {
        peak_kib = peak_kib.max(resident_peak_kib(child.id()));
        std::thread::sleep(Duration::from_millis(10));
    }
    let seconds = start.elapsed().as_secs_f64();
    Measured { tests: Run::load(out.path()).unwrap().tests, seconds, peak_mib: peak_kib >> 10 }
}

/// Of a process and its living descendants together.
fn resident_peak_kib(process: u32) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let own = status.split_once("VmHWM:").and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok());
    let threads = std::fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let children: String =
        threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok()).collect();
    own.unwrap_or(0)
        + children.split_whitespace().filter_map(|child| child.parse().ok()).map(resident_peak_kib).sum::<u64>()
}
