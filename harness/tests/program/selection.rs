//! Filters, selectors, shards, requirements, known failures and the runner's settings.

use std::collections::BTreeSet;

use proofmark::results::Status;

use crate::fixtures::{copying, counting, golden_counting, miscounting, steady};
use crate::support::{Needs, POCL, Sandbox, snapshot, tests};

pub fn tests() -> Vec<libtest_mimic::Trial> {
    tests![
        Needs::Nothing => with_no_driver_tests_skip_and_the_last_line_says_so, slips_in_the_selection_are_errors, shards_are_even_and_whole,
            a_required_api_that_is_absent_fails_the_run, results_keep_their_fixed_fields, filters_take_wildcards_and_skips,
            exact_finds_a_case_of_any_name, only_apis_with_tests_are_missed, an_alias_names_one_device_truthfully,
            an_unmet_requirement_excuses_no_filter_in_a_listing, bless_refuses_a_filter_that_matches_nothing,
            variables_for_cargo_test_are_not_ignored_in_silence;
        POCL => requirements_count_devices_capabilities_and_tests, known_failures_are_counted_apart, settings_give_aliases_and_environments,
            fail_fast_leaves_the_run_unfinished;
    ]
}

fn with_no_driver_tests_skip_and_the_last_line_says_so(sandbox: &mut Sandbox) {
    sandbox.write("cases/count.toml", counting("[4]"));
    let ran = sandbox.run(&["--suite", "."]);
    assert!(ran.outcome.expect(0, "ok: 0 passed, 2 skipped").text.trim_end().ends_with("no accelerator was tested"));
    ran.expect("count::n=4::opencl", Status::Skip, "no opencl device");
}

fn slips_in_the_selection_are_errors(sandbox: &mut Sandbox) {
    sandbox.write("cases/copy.toml", copying("[4]"));
    sandbox.write("cases/big.toml", format!("tier = 'exhaustive'\n{}", copying("[4]")));
    let run = |more: &[&str]| sandbox.proofmark(&[&["run", "--suite", "."], more].concat());
    run(&["copy", "nothing"]).expect(2, "no test matches `nothing`");
    run(&["big"]).expect(2, "add --tier exhaustive");
    run(&["--device", "hots-cpu-0"]).expect(2, "did you mean `host-cpu-0`");
    run(&["--shard", "0/2"]).expect(2, "counts from 1");
    run(&["--require", "cuda+fp644"]).expect(2, "did you mean `fp64`");
    run(&["--scratch", "nowhere"]).expect(2, "scratch folder");
    assert!(!sandbox.path("proofmark-runs").exists());
}

fn filters_take_wildcards_and_skips(sandbox: &mut Sandbox) {
    sandbox.write("cases/up/copy.toml", copying("[1, 12]"));
    sandbox.write("cases/down/copy.toml", copying("[1]"));
    let list = |more: &[&str]| sandbox.proofmark(&[&["list", "--suite", ".", "--device", "host"], more].concat());
    let names = |more: &[&str]| list(more).expect(0, "").text.replace("::host-cpu-0\n", " ");
    assert_eq!(names(&["p/*=1?::"]), "up/copy::n=12 ");
    assert_eq!(names(&["--skip", "down", "--skip", "=*2"]), "up/copy::n=1 ");
    assert_eq!(names(&["--exact", "--skip", "up/copy::n=1::host-cpu-0"]), "down/copy::n=1 up/copy::n=12 ");
    list(&["--exact", "up/*"]).expect(2, "no test matches");
    list(&["up", "--skip", "copy"]).expect(2, "--skip leaves out every test that matches `up`");
    list(&["--skip", "dwon"]).expect(0, "warning: --skip `dwon` matches no test");
    let ran = sandbox.run(&["--suite", ".", "--skip", "up/"]);
    assert_eq!((ran.results.tests.len(), &ran.results.selection.skip[..]), (1, &["up/".to_string()][..]));
}

fn exact_finds_a_case_of_any_name(sandbox: &mut Sandbox) {
    let cases = ["-a", "--help", "a*", "a?", "ab", "a b", "a::b", "a:", "a:::", "a,b"];
    cases.iter().for_each(|case| sandbox.write(&format!("cases/{case}.toml"), copying("[4]")));
    let listed = sandbox.proofmark(&["list", "--suite", "."]).text;
    assert_eq!(listed.lines().count(), cases.len());
    for name in listed.lines() {
        let ran = sandbox.run(&["--strict", "--exact", "--suite", ".", "--device", "host", "--", name]);
        assert_eq!(ran.results.tests.iter().map(|test| &test.name).collect::<Vec<_>>(), [name]);
    }
}

fn only_apis_with_tests_are_missed(sandbox: &mut Sandbox) {
    sandbox.write("cases/copy.toml", copying("[4]"));
    let missed = |more: &[&str]| {
        let text = sandbox.run(&[&["--suite", "."], more].concat()).outcome.text;
        text.lines().filter_map(|line| line.strip_suffix(": no device")).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(missed(&[]), "cuda opencl vulkan");
    assert_eq!(missed(&["::host"]), "");
    assert_eq!(missed(&["--device", "host,ascend"]), "ascend");
}

fn an_alias_names_one_device_truthfully(sandbox: &mut Sandbox) {
    sandbox.write("cases/copy.toml", copying("[4]"));
    let run = |settings: &str| {
        sandbox.write("proofmark.toml", settings);
        sandbox.proofmark(&["run", "--suite", "."])
    };
    run("aliases.left = 'GPU-0'").expect(2, "the alias `left` goes to no device");
    sandbox.proofmark(&["devices"]).expect(0, "warning: the alias `left`");
    run("aliases = { a = 'host-cpu-0', b = 'host-cpu-0' }").expect(2, "the alias `b` goes to no device");
    for alias in ["cuda-0", "my-cuda", "CUDA"] {
        run(&format!("require = ['cuda']\naliases.{alias} = 'host-cpu-0'")).expect(2, "pass for a device of cuda");
    }
    run("require = ['cuda']\naliases.left = 'GPU-0'").expect(1, "`cuda` is required");
    run("aliases.host-left = 'host-cpu-0'").expect(0, "1 passed");
}

fn an_unmet_requirement_excuses_no_filter_in_a_listing(sandbox: &mut Sandbox) {
    sandbox.write("cases/copy.toml", copying("[4]"));
    sandbox.write("proofmark.toml", "require = ['cuda']");
    sandbox.proofmark(&["list", "--suite", ".", "cpoy"]).expect(2, "no test matches `cpoy`");
}

fn bless_refuses_a_filter_that_matches_nothing(sandbox: &mut Sandbox) {
    sandbox.write("cases/count.toml", golden_counting("[4]"));
    sandbox.proofmark(&["bless", "count", "cuont"]).expect(2, "no variant matches `cuont`");
    sandbox.proofmark(&["bless", "--skip", "c*t"]).expect(2, "no selected variant");
}

fn variables_for_cargo_test_are_not_ignored_in_silence(sandbox: &mut Sandbox) {
    sandbox.write("cases/copy.toml", copying("[4]"));
    sandbox.set("PROOFMARK_REQUIRE", "cuda");
    sandbox.run(&["--suite", "."]).outcome.expect(0, "PROOFMARK_REQUIRE applies only under cargo test");
}

fn shards_are_even_and_whole(sandbox: &mut Sandbox) {
    sandbox.write("cases/a.toml", copying("{ from = 1, to = 9 }"));
    sandbox.write("cases/b.toml", copying("[1, 2]"));
    let shards = ["1/3", "2/3", "3/3"].map(|shard| sandbox.run(&["--suite", ".", "--shard", shard]).results);
    assert_eq!(shards.each_ref().map(|run| run.tests.len()), [4, 4, 3]);
    assert_eq!(shards.iter().flat_map(|run| &run.tests).map(|test| &test.name).collect::<BTreeSet<_>>().len(), 11);
    assert!(shards.iter().all(|run| run.plan == shards[0].plan));
}

fn a_required_api_that_is_absent_fails_the_run(sandbox: &mut Sandbox) {
    sandbox.write("cases/copy.toml", copying("[4]"));
    sandbox.run(&["--suite", ".", "--require", "host"]).outcome.expect(0, "1 passed");
    sandbox
        .run(&["--suite", ".", "--require", "opencl"])
        .outcome
        .expect(1, "`opencl` is required, and 0 devices meet it");
    sandbox.write("proofmark.toml", "require = ['cuda:8']");
    let ran = sandbox.run(&["--suite", "."]);
    ran.outcome.expect(1, "`cuda:8` is required");
    assert!(std::fs::read_to_string(ran.folder.join("junit.xml")).unwrap().contains("is required"));
}

fn results_keep_their_fixed_fields(sandbox: &mut Sandbox) {
    sandbox.write("cases/deep/copy.toml", copying("[4]"));
    sandbox.write("cases/count.toml", counting("[4]"));
    sandbox.proofmark(&["run", "--suite", ".", "--out", "out"]).expect(0, "");
    let results: serde_json::Value = serde_json::from_str(&sandbox.read("out/results.json")).unwrap();
    let devices = results["devices"].as_array().unwrap();
    let tests = results["tests"].as_array().unwrap();
    assert_eq!((results["format"].as_u64(), tests.len()), (Some(1), 3));
    assert!(devices.iter().all(|device| ["id", "api", "name", "driver"].iter().all(|key| device[key].is_string())));
    assert!(tests.iter().all(|test| devices.iter().any(|device| device["id"] == test["device"])
        && test["message"].is_string() == (test["status"] != "pass")));
    assert!(tests.iter().any(|test| test["name"] == "deep/copy::n=4::host-cpu-0"
        && test["case"] == "deep/copy"
        && test["status"] == "pass"));
}

fn requirements_count_devices_capabilities_and_tests(sandbox: &mut Sandbox) {
    sandbox.write("cases/count.toml", counting("[4]"));
    sandbox.write("cases/half.toml", format!("requires = ['fp16']\n{}", counting("[4]")));
    let require = |filter, requirement| sandbox.run(&[filter, "--suite", ".", "--require", requirement]).outcome;
    require("count", "opencl-pocl+fp64").expect(0, "1 passed");
    require("count", "opencl:2").expect(1, "1 device meets it");
    require("count", "opencl+fp16").expect(1, "opencl-pocl-0 needs fp16");
    require("count", "opencl+direct").expect(1, "passed no test on the direct path");
    require("half", "opencl").expect(1, "opencl-pocl-0 ran no test");
}

fn known_failures_are_counted_apart(sandbox: &mut Sandbox) {
    sandbox.write("cases/wrong.toml", miscounting("[1, 2, 3, 4]"));
    sandbox.write("cases/right.toml", counting("[4]"));
    sandbox.write("cases/half.toml", format!("requires = ['fp16']\n{}", counting("[1, 2]")));
    let entry = |test, driver, status| {
        format!(
            "[[failure]]\ntest = '{test}'\ndevice = 'opencl-pocl'\ndriver = '{driver}'\nstatus = '{status}'\nreason = 'off by one'\n"
        )
    };
    let entries = [
        entry("wrong::n=1", ">=3, <4", "fail"),
        entry("wrong::n=2", "7.1", "fail"),
        entry("wrong::n=3", "3.1", "crash"),
        entry("r*t", "3", "fail"),
    ];
    sandbox.write(
        "cases/known-failures.toml",
        entries.concat() + &entry("wrong::n=4", "3.1", "fail") + "model = '*H100*'",
    );
    let flags = ["--suite", ".", "--device", "opencl", "--jobs", "1"];
    let ran = sandbox.run(&flags);
    ran.outcome.expect(1, "3 failed, 1 known failure");
    assert_eq!(ran.expect("wrong::n=1", Status::Fail, "").known_failure.as_deref(), Some("off by one"));
    snapshot("selection_summary", &steady(&ran.outcome.text));
    sandbox.run(&[&["wrong::n=1"], &flags[..]].concat()).outcome.expect(0, "ok apart from 1 known defect: 0 passed");
    sandbox.run(&[&["wrong::n=1", "--strict"], &flags[..]].concat()).outcome.expect(1, "1 failed");
}

fn settings_give_aliases_and_environments(sandbox: &mut Sandbox) {
    sandbox.write("cases/count.toml", counting("[4]"));
    sandbox.write(
        "proofmark.toml",
        "aliases.left = 'opencl-pocl-0'\n[[driver]]\napi = 'opencl'\nenv.POCL_DEVICES = 'basic basic'\n",
    );
    let ran = sandbox.run(&["--suite", ".", "--device", "left", "--require", "opencl-pocl"]);
    ran.expect("count::n=4::left", Status::Pass, "");
    let device = &ran.results.devices[0];
    assert!(
        device.info.name.starts_with("basic") && device.libraries.iter().any(|path| path.contains("libpocl")),
        "{device:?}"
    );
    sandbox.proofmark(&["list", "--suite", "."]).expect(0, "count::n=4::left\ncount::n=4::opencl-pocl-1\n");
    sandbox.write("proofmark.toml", "requires = ['cuda']");
    sandbox.proofmark(&["devices"]).expect(2, "did you mean `require`");
}

fn fail_fast_leaves_the_run_unfinished(sandbox: &mut Sandbox) {
    sandbox.write("cases/wrong.toml", miscounting("[1, 2, 3]"));
    let ran = sandbox.run(&["--suite", ".", "--jobs", "1", "--fail-fast", "--no-rerun"]);
    ran.outcome.expect(1, "1 failed, 2 not run");
    assert!(!ran.results.finished);
}
