//! A suite as another crate's test target, under `cargo test` and as nextest calls it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use proofmark::results::{Run, Status};

use crate::fixtures::{copying, counting, miscounting};
use crate::support::{Needs, Outcome, POCL, Sandbox, example, tests};

pub fn tests() -> Vec<libtest_mimic::Trial> {
    tests![
        Needs::Nothing => absent_apis_are_ignored_with_their_reason, a_required_api_fails_whatever_the_filter, variables_do_what_flags_do,
            filters_take_wildcards, odd_variables_are_refused, nextest_refuses_what_it_cannot_require;
        POCL => failures_fail_and_known_ones_are_no_pass, nextest_sees_no_skip_as_a_pass, a_listed_test_whose_device_is_gone_fails;
    ]
}

fn target(sandbox: &Sandbox, arguments: &[&str]) -> Outcome {
    Outcome::of(sandbox.command(example("own_suite")).args(arguments))
}

fn absent_apis_are_ignored_with_their_reason(sandbox: &mut Sandbox) {
    sandbox.write("suite/copy.toml", copying("[4]"));
    let outcome = target(sandbox, &[]);
    outcome
        .expect(0, "ignored (no opencl device: ")
        .expect(0, "2 passed; 0 failed; 3 ignored")
        .expect(0, "no accelerator was tested");
    sandbox.write("suite/copy.toml", "op = 'cpoy'");
    target(sandbox, &[]).expect(101, "did you mean `copy`");
}

fn a_required_api_fails_whatever_the_filter(sandbox: &mut Sandbox) {
    sandbox.write("suite/copy.toml", copying("[4]"));
    sandbox.set("PROOFMARK_REQUIRE", "host,opencl");
    for filter in ["", "host", "::opencl"] {
        target(sandbox, &[filter]).expect(101, "is required");
    }
}

fn variables_do_what_flags_do(sandbox: &mut Sandbox) {
    sandbox.write("suite/copy.toml", copying("[4]"));
    sandbox.write("suite/more.toml", format!("tier = 'standard'\n{}", copying("[4]")));
    [("PROOFMARK_DEVICE", "host"), ("PROOFMARK_TIER", "smoke"), ("PROOFMARK_OUT", "out")]
        .iter()
        .for_each(|(name, value)| sandbox.set(name, value));
    target(sandbox, &[]).expect(0, "2 passed; 0 failed; 0 ignored");
    assert_eq!(Run::load(&sandbox.path("out")).unwrap().tests[0].name, "copy::n=4::host-cpu-0");
    target(sandbox, &[]).expect(101, "already holds a run");
}

fn filters_take_wildcards(sandbox: &mut Sandbox) {
    sandbox.write("suite/copy.toml", copying("[1, 12, 13]"));
    let listed = target(sandbox, &["--list", "--format", "terse", "n=1?::host", "--skip", "=*3"]);
    assert_eq!(listed.text, "copy::n=12::host-cpu-0: test\n");
}

fn odd_variables_are_refused(sandbox: &mut Sandbox) {
    sandbox.write("suite/copy.toml", copying("[4]"));
    sandbox.set("PROOFMARK_OUT", OsStr::from_bytes(b"caf\xe9"));
    target(sandbox, &[]).expect(101, "is not UTF-8");
    sandbox.set("PROOFMARK_STRICT", "never");
    target(sandbox, &[]).expect(101, "PROOFMARK_STRICT is 1 or 0");
}

fn nextest_refuses_what_it_cannot_require(sandbox: &mut Sandbox) {
    sandbox.write("suite/copy.toml", copying("[4]"));
    sandbox.set("NEXTEST", "1");
    sandbox.set("PROOFMARK_REQUIRE", "host+direct");
    target(sandbox, &["--exact", "drivers_work_and_required_devices_are_present"]).expect(101, "use cargo test");
}

fn write_mixed_suite(sandbox: &mut Sandbox) {
    sandbox.set("PROOFMARK_DEVICE", "opencl");
    sandbox.write("suite/right.toml", counting("[4]"));
    sandbox.write("suite/wrong.toml", miscounting("[1, 2]"));
    sandbox.write("suite/half.toml", format!("requires = ['fp16']\n{}", counting("[4]")));
    sandbox.write(
        "suite/known-failures.toml",
        "failure = [{ test = 'wrong::n=1', device = 'pocl', status = 'fail', reason = 'off by one' }]",
    );
}

fn failures_fail_and_known_ones_are_no_pass(sandbox: &mut Sandbox) {
    write_mixed_suite(sandbox);
    target(sandbox, &[])
        .expect(101, "2 passed; 1 failed; 2 ignored")
        .expect(101, "ignored (known failure (fail): off by one");
}

fn start_nextest(sandbox: &mut Sandbox) -> String {
    write_mixed_suite(sandbox);
    sandbox.set("NEXTEST", "1");
    sandbox.set("NEXTEST_RUN_ID", sandbox.path(""));
    target(sandbox, &["--list", "--format", "terse", "--ignored"]).text
}

fn nextest_sees_no_skip_as_a_pass(sandbox: &mut Sandbox) {
    assert_eq!(start_nextest(sandbox), "half::n=4::opencl-pocl-0: test\nwrong::n=1::opencl-pocl-0: test\n");
    sandbox.set("PROOFMARK_OUT", "out");
    target(sandbox, &["--exact", "right::n=4::opencl-pocl-0", "--nocapture"]).expect(0, "1 passed");
    target(sandbox, &["--exact", "wrong::n=2::opencl-pocl-0", "--nocapture"]).expect(101, "1 failed");
    target(sandbox, &["--exact", "half::n=4::opencl-pocl-0", "--nocapture", "--ignored"])
        .expect(101, "nextest cannot skip a running test");
    let run = Run::load(&sandbox.path("out")).unwrap();
    let statuses: Vec<_> = run.tests.iter().map(|test| test.status).collect();
    assert_eq!((run.finished, statuses), (true, vec![Status::Skip, Status::Skip, Status::Pass, Status::Fail]));
}

fn a_listed_test_whose_device_is_gone_fails(sandbox: &mut Sandbox) {
    start_nextest(sandbox);
    sandbox.use_drivers(&[]);
    let test = ["--exact", "right::n=4::opencl-pocl-0", "--nocapture"];
    target(sandbox, &test).expect(101, "device is gone");
    // The same holds where the listing could leave no note.
    sandbox.set("NEXTEST_RUN_ID", "");
    target(sandbox, &test).expect(101, "device is gone");
}
