//! piglit's `tests/cl/program/execute/*.cl`: one run of proofmark, beside `cl-program-tester` on each in turn.
//!
//! `PROOFMARK_TEST_PIGLIT` is the folder that ci/install-piglit.sh filled. `PROOFMARK_DEVICE` and
//! piglit's `PIGLIT_CL_PLATFORM` must pick the same device.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Instant;

use proofmark::results::Run;

/// How often each verdict was given.
type Verdicts = BTreeMap<String, usize>;

pub fn run() {
    let Some(root) = std::env::var_os("PROOFMARK_TEST_PIGLIT").map(PathBuf::from) else {
        return println!("skipped: set PROOFMARK_TEST_PIGLIT to the folder that ci/install-piglit.sh filled");
    };
    let files = root.join("tests/cl/program/execute").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = files.filter(|path| path.extension() == Some(OsStr::new("cl"))).collect();
    let ours = second_pass("proofmark", || ours(&files));
    let theirs = second_pass("cl-program-tester", || theirs(&root, &files));
    println!("{} files, {:.1} times as fast", files.len(), theirs / ours);
}

/// The seconds of a pass that finds the driver's cache filled by the one before.
fn second_pass(name: &str, pass: impl Fn() -> Verdicts) -> f64 {
    ["first", "warm"].map(|which| {
        let started = Instant::now();
        let verdicts = pass();
        let seconds = started.elapsed().as_secs_f64();
        println!("{name:18} {which:5} {seconds:6.2} s  {verdicts:?}");
        seconds
    })[1]
}

fn tally(verdicts: impl Iterator<Item = String>) -> Verdicts {
    verdicts.fold(Verdicts::new(), |mut counts, verdict| {
        *counts.entry(verdict).or_default() += 1;
        counts
    })
}

fn ours(files: &[PathBuf]) -> Verdicts {
    let out = tempfile::tempdir().unwrap();
    let device = std::env::var("PROOFMARK_DEVICE").unwrap_or_else(|_| "opencl".into());
    let mut command = Command::new(crate::program());
    command.args(["run", "--no-rerun", "--device", &device, "--out"]).arg(out.path());
    command.args(files.iter().flat_map(|file| [OsStr::new("--suite"), file.as_os_str()])).output().unwrap();
    tally(Run::load(out.path()).unwrap().tests.iter().map(|test| test.status.to_string()))
}

/// It gives a verdict for each test that it gets to, and one for a file that it skips whole.
fn theirs(root: &Path, files: &[PathBuf]) -> Verdicts {
    let known = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let libraries = std::env::join_paths(std::env::split_paths(&known).chain([root.join("lib")])).unwrap();
    tally(files.iter().flat_map(|file| {
        let output =
            Command::new(root.join("bin/cl-program-tester")).arg(file).env("LD_LIBRARY_PATH", &libraries).output();
        let Output { stdout, stderr, .. } = output.unwrap();
        let text = String::from_utf8_lossy(&stdout);
        assert!(!text.is_empty(), "cl-program-tester did not run: {}", String::from_utf8_lossy(&stderr));
        let kind =
            if text.contains(r#"PIGLIT: {"subtest""#) { r#"PIGLIT: {"subtest""# } else { r#"PIGLIT: {"result""# };
        text.lines()
            .filter(|line| line.starts_with(kind))
            .filter_map(|line| Some(line.rsplit('"').nth(1)?.to_string()))
            .collect::<Vec<_>>()
    }))
}
