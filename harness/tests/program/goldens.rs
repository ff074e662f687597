//! `bless`, and goldens that are missing, stale or wrong.

use proofmark::results::Status;

use crate::fixtures::golden_counting;
use crate::support::{Needs, Outcome, POCL, Sandbox, project, tests};

pub fn tests() -> Vec<libtest_mimic::Trial> {
    tests![
        POCL => files_of_format_1_still_open, a_golden_is_never_made_in_passing, a_device_that_fails_blesses_nothing;
        Needs::Nothing => a_full_disk_leaves_goldens_and_results_whole, the_bundled_suite_has_no_mistake;
    ]
}

const WITH_REFERENCE: &str = "op = 'kernel'
kernel = { opencl_source = 'never run', entry = 'k', global = [1], args = ['out', 'x'] }
inputs.x = { type = 'i32', values = [1] }
outputs.out = { type = 'i32', shape = [1], golden = true, reference = { name = 'add', args = ['x', 'x'] } }";

fn a_golden_is_never_made_in_passing(sandbox: &mut Sandbox) {
    let run = |sandbox: &Sandbox| sandbox.run(&["--suite", ".", "--no-rerun"]);
    sandbox.write("cases/count.toml", golden_counting("[4]"));
    let ran = run(sandbox);
    ran.outcome.expect(2, "proofmark bless count:: --suite .");
    ran.expect("count", Status::Error, "the golden is missing");
    sandbox.proofmark(&["check", "--suite", "."]).expect(2, "the golden is missing");
    sandbox.proofmark(&["bless", "--suite", "."]).expect(2, "name a device");
    assert!(!sandbox.path("golden").exists());

    sandbox.proofmark(&["bless", "--suite", ".", "--device", "opencl"]).expect(0, "1 of 1 golden");
    let golden = sandbox.read("golden/count.toml");
    let digest = proofmark::tensor::sha256(&[1i32, 2, 3, 4].map(i32::to_le_bytes).concat());
    assert!(golden.contains(&digest) && golden.contains("driver 3.1"), "{golden}");
    run(sandbox).expect("count", Status::Pass, "");

    sandbox.write("golden/count.toml", golden.replace(&digest, &"0".repeat(64)));
    run(sandbox).expect("count", Status::Fail, "differs from the golden");
    sandbox.write(
        "golden/count.toml",
        golden.replace(&digest, &format!("sha256:{}", digest.to_uppercase())).replace('\n', "\r\n"),
    );
    sandbox.write("cases/count.toml", format!("\u{feff}# A comment changes nothing.\n{}", golden_counting("[4]")));
    run(sandbox).expect("count", Status::Pass, "");
    sandbox.write("cases/count.toml", golden_counting("[4]").replace("+ 1", "+ 1 + 0"));
    run(sandbox).expect("count", Status::Error, "the golden is stale");
}

fn a_device_that_fails_blesses_nothing(sandbox: &mut Sandbox) {
    sandbox.write("cases/count.toml", golden_counting("[4]").replace("out[get_global_id(0)]", "out[0]"));
    sandbox.proofmark(&["bless", "--suite", ".", "--device", "opencl"]).expect(1, "was not blessed");
    assert!(!sandbox.path("golden").exists());
}

/// A limit on the size of files stands in for a full disk.
fn a_full_disk_leaves_goldens_and_results_whole(sandbox: &mut Sandbox) {
    let cramped = |sandbox: &Sandbox, blocks: u32, arguments: &str| {
        let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" {arguments}");
        Outcome::of(sandbox.command("sh").args(["-c", &script, env!("CARGO_BIN_EXE_proofmark")]))
    };
    sandbox.write("cases/sum.toml", WITH_REFERENCE);
    sandbox.proofmark(&["bless", "--suite", "."]).expect(0, "new or changed");
    let stale = sandbox.read("golden/sum.toml").replace("case = \"", "case = \"0");
    sandbox.write("golden/sum.toml", &stale);
    cramped(sandbox, 0, "bless --suite .").expect(2, "cannot write");
    assert_eq!(sandbox.read("golden/sum.toml"), stale);
    assert_eq!(std::fs::read_dir(sandbox.path("golden")).unwrap().count(), 1);

    sandbox.write("copies/copy.toml", crate::fixtures::copying("{ from = 1, to = 200 }"));
    cramped(sandbox, 32, "run --suite copies --out out").expect(2, "finish the run with --resume");
    let kept = proofmark::results::Run::load(&sandbox.path("out")).unwrap();
    assert!(!kept.finished && !kept.tests.is_empty());
    sandbox.proofmark(&["run", "--resume", "out"]);
    let resumed = proofmark::results::Run::load(&sandbox.path("out")).unwrap();
    assert!(resumed.finished && resumed.tests.len() == 200);
}

fn the_bundled_suite_has_no_mistake(sandbox: &mut Sandbox) {
    let checked = sandbox.proofmark(&["check"]);
    assert!(!checked.expect(0, "ok: ").text.contains("warning"), "{}", checked.text);
}

/// These files stand for what users have stored, so they are never rewritten.
fn files_of_format_1_still_open(sandbox: &mut Sandbox) {
    let stored = |part: &str| project("harness/tests/data/format-1").join(part).to_string_lossy().into_owned();
    sandbox.proofmark(&["run", "--suite", &stored(""), "--out", "now"]).expect(0, "ok: 2 passed");
    let gate = ["compare", &stored("run"), "now", "--policy", &stored("policy.toml")];
    sandbox.proofmark(&gate).expect(0, "2 unchanged");
}
