//! `compare` and `report` on large made-up runs, beside the time to parse the same JSON and no more.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use proofmark::device::{DeviceInfo, Nature};
use proofmark::results::{Device, FORMAT, RESULTS, Run, Status, Test, Timing};
use proofmark::tensor::sha256;

pub fn run() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for (name, tests, failing) in [("before", 100_000, 1000), ("after", 100_000, 999), ("page", 50_000, 1000)] {
        made_up_run(tests, failing).save(&folder.join(name)).unwrap();
    }
    let start = Instant::now();
    for side in ["before", "after"] {
        serde_json::from_slice::<serde_json::Value>(&std::fs::read(folder.join(side).join(RESULTS)).unwrap()).unwrap();
    }
    println!("{:<52} {:6.2} s", "baseline: 2 x 100,000 tests into JSON trees", start.elapsed().as_secs_f64());
    let every_output = ["--json", "a.json", "--junit", "a.xml", "--markdown", "a.md", "--html", "a.html"];
    let compare = ["compare", "before", "after"];
    measure("compare, 100,000 tests", folder, &compare);
    measure("compare, 100,000 tests, every output", folder, &[&compare[..], &every_output].concat());
    measure("report, a page of 50,000 tests", folder, &["report", "page"]);
}

/// Each test has a digest and an error, one in 20 is timed, and one in `failing` fails.
pub fn made_up_run(tests: usize, failing: usize) -> Run {
    let id = "cuda-nvidia-0";
    let test = |number: usize| {
        let case = format!("area/case-{}", number / 50);
        let variant = format!("type=f32,n={}", number % 50);
        let name = format!("{case}::{variant}::{id}");
        let digest = sha256(name.as_bytes());
        let mut test =
            Test { name, case, variant, device: id.into(), status: Status::Pass, seconds: 0.0123, ..Test::default() };
        test.op = "kernel".into();
        test.content = digest[..32].into();
        test.evidence.worst_error = Some(0.25);
        test.evidence.digests.insert("out".into(), digest);
        if number.is_multiple_of(20) {
            test.evidence.timing =
                Some(Box::new(Timing { samples: vec![0.0101, 0.0102, 0.0103, 0.0104], ..Timing::default() }));
        }
        if number % failing == 1 {
            test.status = Status::Fail;
            test.message = Some(format!("[{number}] expected 0, got 1\n").repeat(12));
        }
        test
    };
    let capabilities = (0..40).map(|number| format!("cl_extension_{number}")).collect();
    let info = DeviceInfo {
        api: "cuda".into(),
        name: "Made-up GPU".into(),
        nature: Nature::Hardware,
        capabilities,
        ..DeviceInfo::default()
    };
    let devices = vec![Device { id: id.into(), info, ..Device::default() }];
    Run {
        format: FORMAT,
        finished: true,
        planned: tests,
        devices,
        tests: (0..tests).map(test).collect(),
        ..Run::default()
    }
}

/// Prints the program's time and peak memory. The made-up runs have failures, so it must exit with 1.
pub fn measure(label: &str, folder: &Path, arguments: &[&str]) {
    let start = Instant::now();
    let mut child =
        Command::new(crate::program()).current_dir(folder).args(arguments).stdout(Stdio::null()).spawn().unwrap();
    let mut peak_kib = 0;
    while child.try_wait().unwrap().is_none() {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let peak =
            status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse().ok());
        peak_kib = peak.unwrap_or(peak_kib);
        std::thread::sleep(Duration::from_millis(2));
    }
    assert_eq!(child.wait().unwrap().code(), Some(1));
    println!("{label:<52} {:6.2} s {:5} MiB", start.elapsed().as_secs_f64(), peak_kib / 1024);
}
