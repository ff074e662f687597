//! The generator finds a real miscompilation, and leaves a small case that shows it.

use proofmark::results::Status;

use crate::support::{Needs, POCL, Sandbox, tests};

pub fn tests() -> Vec<libtest_mimic::Trial> {
    tests![
        POCL => a_pass_leaves_no_file;
        Needs::Drivers(&["pocl-7.1"]) => a_miscompilation_is_shrunk, a_crash_leaves_its_kernel;
    ]
}

fn a_pass_leaves_no_file(sandbox: &mut Sandbox) {
    let ran = sandbox.run_case("op = 'generate'\nseed = 'seed'\n[matrix]\nseed = [0, 1, 2]", "opencl");
    assert_eq!(ran.count(Status::Pass), 3);
    assert!(
        ran.results.tests.iter().all(|test| test.evidence.files.is_empty() && test.evidence.digests.contains_key("o"))
    );
    assert_eq!(ran.folder.join("failures").read_dir().into_iter().flatten().count(), 0);
}

fn a_miscompilation_is_shrunk(sandbox: &mut Sandbox) {
    let ran = sandbox.run_case("op = 'generate'\nseed = 150\nshrink = 300\ntimeout = 400", "opencl");
    let test = ran.expect("case", Status::Fail, "shrunk to a case of");
    let file = test.evidence.files.iter().find(|file| file.ends_with("shrunk.toml")).unwrap();
    let shrunk = std::fs::read_to_string(ran.folder.join(file)).unwrap();
    assert!(shrunk.lines().count() < 20, "{shrunk}");

    sandbox.run_case(&shrunk, "opencl").expect("case", Status::Fail, "elements differ");
    sandbox.use_drivers(&["pocl-3.1"]);
    sandbox.run_case(&shrunk, "opencl").expect("case", Status::Pass, "");
}

fn a_crash_leaves_its_kernel(sandbox: &mut Sandbox) {
    let ran = sandbox.run_case("op = 'generate'\nseed = 18\nbatch = 1", "opencl");
    ran.expect("case", Status::Crash, "");
    assert!(!sandbox.path("broken.dot").exists(), "PoCL's dump belongs in the scratch folder");
    let folder = ran.folder.join("failures").read_dir().unwrap().next().unwrap().unwrap().path();
    let saved = std::fs::read_to_string(folder.join("generated.toml")).unwrap();
    sandbox.run_case(&saved, "opencl").expect("case", Status::Crash, "");
}
