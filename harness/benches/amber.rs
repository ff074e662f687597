//! Amber's own AmberScript cases that proofmark can run: one run of each tool on all of them.
//!
//! `PROOFMARK_TEST_AMBER` is the `amber` program, and `PROOFMARK_TEST_AMBER_CASES` the folder `tests/cases` of its
//! source. `VK_DRIVER_FILES` must name one driver, so that both use the same device.

use std::ffi::OsString;
use std::process::Command;
use std::time::{Duration, Instant};

use proofmark::results::{Run, Status};

const PASSES: usize = 9;

pub fn run() {
    let [Some(amber), Some(cases)] = ["PROOFMARK_TEST_AMBER", "PROOFMARK_TEST_AMBER_CASES"].map(std::env::var_os)
    else {
        return println!("skipped: set PROOFMARK_TEST_AMBER and PROOFMARK_TEST_AMBER_CASES");
    };
    let ours = |suites: &[String]| {
        let out = tempfile::tempdir().unwrap();
        let mut command = Command::new(std::path::absolute(crate::program()).unwrap());
        command.current_dir(&cases).args(["run", "--no-rerun", "--device", "vulkan", "--out"]).arg(out.path());
        command.args(suites.iter().flat_map(|suite| ["--suite", suite])).output().unwrap();
        Run::load(out.path()).unwrap().tests
    };
    let runnable = ours(&[".".into()]).into_iter().filter(|test| test.status != Status::Skip);
    let files: Vec<_> = runnable.map(|test| format!("{}.amber", test.case)).collect();
    let own = || {
        let passed = ours(&files).iter().filter(|test| test.status == Status::Pass).count();
        format!("{passed} of {} pass", files.len())
    };
    // The tools take turns, so that other work on the machine slows both alike.
    let passes: Vec<_> = (0..PASSES).map(|_| [timed(own), timed(|| theirs(&amber, &cases, &files))]).collect();
    for (tool, name) in ["proofmark", "amber"].into_iter().enumerate() {
        let mut runs: Vec<_> = passes.iter().map(|pass| &pass[tool]).collect();
        runs.sort();
        let [best, median] = [0, PASSES / 2].map(|rank| runs[rank].0.as_secs_f64());
        println!("{name:10} best {best:5.2} s  median {median:5.2} s  {}", runs[0].1);
    }
}

fn timed(pass: impl Fn() -> String) -> (Duration, String) {
    let started = Instant::now();
    let verdicts = pass();
    (started.elapsed(), verdicts)
}

/// `-d` leaves out the validation layer.
fn theirs(amber: &OsString, cases: &OsString, files: &[String]) -> String {
    let output = Command::new(amber).current_dir(cases).arg("-d").args(files).output().unwrap();
    String::from_utf8_lossy(&output.stdout).lines().last().expect("amber gives a summary").into()
}
