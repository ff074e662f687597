//! Shards and machines, merged and compared.

use proofmark::results::{Run, Shard, Status};
use serde_json::{Value, json};

use crate::fixtures::copying;
use crate::gate::made_up::{self, save, set_digest, set_status, set_time};
use crate::support::{Needs, POCL, Sandbox, project, snapshot, tests};

pub fn tests() -> Vec<libtest_mimic::Trial> {
    tests![
        POCL => real_shards_merge_into_the_whole_run;
        Needs::Nothing => shards_must_make_a_whole_run, shards_must_hold_the_same_cases, each_machine_may_run_every_shard, a_pool_is_gated_as_one_machine,
            the_odd_one_out_is_named, two_peers_that_disagree_are_both_named, a_missing_machine_is_noticed,
            a_fleet_has_a_verdict_for_each_device, a_large_fleet_lists_less_and_counts_all,
            the_ocp_stream_tells_wrong_from_not_run, an_ocp_run_fails_only_for_a_fault_of_the_hardware;
    ]
}

fn real_shards_merge_into_the_whole_run(sandbox: &mut Sandbox) {
    let suite = project("cases/defects");
    let run = [
        "run",
        "--suite",
        suite.to_str().unwrap(),
        "--device",
        "opencl",
        "times_zero",
        "mad_sat_int",
        "zero_trip_loop",
    ];
    sandbox.proofmark(&[&run[..], &["--out", "whole"]].concat()).expect(0, "3 passed");
    for index in 1..=2 {
        let shard = ["--shard", &format!("{index}/2"), "--out", &format!("shards/{index}")];
        sandbox.proofmark(&[&run[..], &shard].concat()).expect(0, "passed");
    }
    sandbox.proofmark(&["report", "shards"]).expect(0, "Passed: 3 passed");
    sandbox.proofmark(&["compare", "whole", "shards"]).expect(0, "Passed: 3 unchanged");
    sandbox.proofmark(&["report", "shards/1"]).expect(2, "shard 2/2 is missing");
}

/// Shard `index` of three holds one test.
fn shard(sandbox: &Sandbox, folder: &str, host: &str, index: usize, change: impl FnOnce(&mut Run)) {
    save(sandbox, folder, host, |run| {
        run.selection.shard = Some(Shard { index, count: 3 });
        run.tests = vec![run.tests.remove(index - 1)];
        change(run);
    });
}

fn shards_must_make_a_whole_run(sandbox: &mut Sandbox) {
    shard(sandbox, "1", "a", 1, |_| {});
    shard(sandbox, "2", "b", 2, |_| {});
    let third = |change: fn(&mut Run)| {
        shard(sandbox, "3", "c", 3, change);
        sandbox.proofmark(&["report", "1", "2", "3"])
    };
    third(|_| {}).expect(0, "Passed: 3 passed");
    sandbox.proofmark(&["report", "1", "3"]).expect(2, "shard 2/3 is missing");
    sandbox.proofmark(&["report", "1", "2", "3", "./2"]).expect(2, "is repeated");
    shard(sandbox, "again", "d", 2, |_| {});
    sandbox.proofmark(&["report", "1", "2", "3", "again"]).expect(2, "shard 2/3 is repeated, in 2 and again");
    third(|run| run.finished = false).expect(2, "shard 3/3 in 3 is unfinished");
    third(|run| run.plan = "other".into()).expect(2, "of other cases");
    third(|run| run.proofmark = "9.0.0".into()).expect(2, "one version of proofmark");
    third(|run| run.devices.clear()).expect(2, "only one of 1 and 3 has cuda-nvidia-0");
    third(|run| run.problems.push("Xid 79".into())).expect(1, "Xid 79 (on c)");
}

fn shards_must_hold_the_same_cases(sandbox: &mut Sandbox) {
    let run = |shard: &str, out: &str, case: String| {
        sandbox.write("cases/copy.toml", case);
        sandbox.proofmark(&["run", "--suite", ".", "--shard", shard, "--out", out]).expect(0, "1 passed");
    };
    run("1/2", "first", copying("[1, 2]"));
    run("2/2", "second", copying("[1, 2]"));
    run("2/2", "other", copying("[1, 2]").replace(r#"size = "n""#, r#"size = "2 * n""#));
    sandbox.proofmark(&["report", "first", "second"]).expect(0, "2 passed");
    sandbox.proofmark(&["report", "first", "other"]).expect(2, "name the same tests, but a case");

    // Stored shards may have no digest of their content.
    for file in ["first/results.json", "second/results.json"] {
        let mut results = made_up::json(sandbox, file);
        results.as_object_mut().unwrap().remove("content");
        sandbox.write(file, results.to_string());
    }
    sandbox.proofmark(&["report", "first", "second"]).expect(0, "2 passed");
}

fn each_machine_may_run_every_shard(sandbox: &mut Sandbox) {
    for (host, index) in [("a", 1), ("a", 2), ("a", 3), ("b", 1), ("b", 3)] {
        shard(sandbox, &format!("runs/{host}/{index}"), host, index, |_| {});
    }
    sandbox.proofmark(&["report", "runs"]).expect(2, "runs/b/1 are not one whole run: shard 2/3 is missing");
    shard(sandbox, "runs/b/2", "b", 2, |_| {});
    sandbox.proofmark(&["report", "runs"]).expect(0, "Passed: 6 passed");
}

fn a_pool_is_gated_as_one_machine(sandbox: &mut Sandbox) {
    let flash = |run: &mut Run| _ = run.devices[0].info.stack.insert("vbios".into(), Some("96.00.CF".into()));
    for index in 1..=3 {
        shard(sandbox, &format!("before/{index}"), &format!("old-pod-{index}"), index, |_| {});
        shard(sandbox, &format!("after/{index}"), &format!("new-pod-{index}"), index, flash);
    }
    sandbox.write("policy.toml", "format = 1\nversions.cuda.vbios = '96.00.CF*'");
    let gate = || sandbox.proofmark(&["compare", "before", "after", "--policy", "policy.toml"]);
    gate().expect(0, "Passed: 3 unchanged");
    shard(sandbox, "after/2", "new-pod-2", 2, |_| {});
    gate().expect(1, "vbios is 96.00.A5 | 96.00.CF");
    shard(sandbox, "after/2", "new-pod-2", 2, |run| run.finished = false);
    gate().expect(1, "AFTER is unfinished");
}

fn fleet(sandbox: &Sandbox, folder: &str, hosts: &str, change: fn(&str, &mut Run)) {
    for host in hosts.split(' ') {
        save(sandbox, &format!("{folder}/{host}"), host, |run| change(host, run));
    }
}

fn the_odd_one_out_is_named(sandbox: &mut Sandbox) {
    fleet(sandbox, "runs", "a b c d e f", |host, run| match host {
        "b" => set_digest(&mut run.tests[0], "other"),
        "c" => set_time(&mut run.tests[1], 1.5),
        "d" => set_status(&mut run.tests[2], Status::Skip),
        "f" => {
            run.devices[0].info.stack.insert("vbios".into(), Some("96.00.CF".into()));
            set_digest(&mut run.tests[0], "of another stack");
        }
        _ => {}
    });
    let outcome =
        sandbox.proofmark(&["report", "runs", "--json", "fleet.json", "--junit", "fleet.xml", "--csv", "fleet.csv"]);
    snapshot("fleet_terminal", &outcome.expect(1, "Failed").text);
    let odd = made_up::json(sandbox, "fleet.json")["odd_ones_out"].take();
    let odd: Vec<_> = odd.as_array().unwrap().iter().map(|odd| json!([odd["device"], odd["aspect"]])).collect();
    assert_eq!(
        json!(odd),
        json!([["b/cuda-nvidia-0", "output"], ["d/cuda-nvidia-0", "status"], ["c/cuda-nvidia-0", "speed"]])
    );
    assert_eq!(sandbox.read("fleet.xml").matches("<failure").count(), 1);
    sandbox.proofmark(&["report", "runs/a", "runs/c", "runs/e"]).expect(0, "50% slower");
}

fn two_peers_that_disagree_are_both_named(sandbox: &mut Sandbox) {
    fleet(sandbox, "runs", "a b", |host, run| set_digest(&mut run.tests[0], host));
    sandbox
        .proofmark(&["report", "runs"])
        .expect(1, "a/cuda-nvidia-0 differs in output")
        .expect(1, "b/cuda-nvidia-0 differs");
}

fn a_missing_machine_is_noticed(sandbox: &mut Sandbox) {
    fleet(sandbox, "runs", "a b", |_, _| {});
    save(sandbox, "runs/a-again", "a", |_| {});
    sandbox.proofmark(&["report", "runs", "--machines", "2"]).expect(0, "count apart: a#2");
    sandbox.proofmark(&["report", "runs", "--machines", "3"]).expect(2, "expected 3 machines, and found 2");
    save(sandbox, "runs/c", "c", |run| run.finished = false);
    sandbox.proofmark(&["report", "runs"]).expect(1, "c: the run is unfinished");
}

fn a_fleet_has_a_verdict_for_each_device(sandbox: &mut Sandbox) {
    fleet(sandbox, "before", "a b c d", |_, _| {});
    fleet(sandbox, "after", "a b d e", |host, run| match host {
        "b" => set_status(&mut run.tests[0], Status::Fail),
        "d" => run.machine.hostname = "renamed".into(),
        _ => {}
    });
    sandbox
        .proofmark(&["compare", "before", "after", "--json", "gate.json"])
        .expect(1, "c: the machine has no run in AFTER");
    let devices = made_up::json(sandbox, "gate.json")["devices"].take();
    let verdicts =
        devices.as_array().unwrap().iter().map(|it| (it["device"].as_str().unwrap(), it["verdict"].as_str().unwrap()));
    assert_eq!(
        verdicts.map(|(device, verdict)| (device.trim_end_matches("/cuda-nvidia-0"), verdict)).collect::<Vec<_>>(),
        [("a", "passed"), ("b", "blocked"), ("c", "blocked"), ("renamed", "passed"), ("e", "not compared")]
    );
    sandbox.proofmark(&["compare", "before", "before"]).expect(0, "Passed: 12 unchanged");
}

fn a_large_fleet_lists_less_and_counts_all(sandbox: &mut Sandbox) {
    for (side, last) in [("before", Status::Pass), ("after", Status::Fail)] {
        (1..100).for_each(|host| save(sandbox, &format!("{side}/{host}"), &host.to_string(), |_| {}));
        save(sandbox, &format!("{side}/large"), "large", |run| {
            run.tests = (0..=1000).map(|number| made_up::test(&format!("case-{number}"))).collect();
            set_status(&mut run.tests[1000], last);
        });
    }
    let outcome = sandbox.proofmark(&["report", "after", "--html", "fleet.html", "--junit", "fleet.xml"]);
    outcome.expect(1, "Failed: 1 failed, 1297 passed").expect(1, "case-1000::default::large/cuda-nvidia-0");
    assert!(sandbox.read("fleet.html").contains("298 tests of 1298"));
    assert_eq!(sandbox.read("fleet.xml").matches("fleet::verdict::").count(), 100);
    let outcome = sandbox.proofmark(&["compare", "before", "after"]);
    outcome.expect(1, "Blocked: 1 regressed, 1297 unchanged").expect(1, "case-1000::default::large/cuda-nvidia-0");
}

fn an_ocp_run_fails_only_for_a_fault_of_the_hardware(sandbox: &mut Sandbox) {
    let end = |name: &str, change: fn(&mut proofmark::results::Run)| {
        save(sandbox, name, "a", change);
        sandbox.proofmark(&["report", name, "--ocp", "ocp.jsonl"]).expect(1, "Failed");
        let last: Value = serde_json::from_str(sandbox.read("ocp.jsonl").lines().last().unwrap()).unwrap();
        last["testRunArtifact"]["testRunEnd"].to_string()
    };
    let not_judged = r#"{"status":"ERROR","result":"NOT_APPLICABLE"}"#;
    let without_tests = |run: &mut proofmark::results::Run| {
        run.tests.clear();
        run.problems.push("`cuda` is required".into());
    };
    assert_eq!(end("empty", without_tests), not_judged);
    assert_eq!(end("error", |run| set_status(&mut run.tests[0], Status::Error)), not_judged);
    assert_eq!(end("xid", |run| run.problems.push("Xid 79".into())), r#"{"status":"COMPLETE","result":"FAIL"}"#);
}

fn the_ocp_stream_tells_wrong_from_not_run(sandbox: &mut Sandbox) {
    save(sandbox, "run", "a", |run| {
        run.tests.push(made_up::test("sort"));
        for (test, status) in run.tests[1..].iter_mut().zip([Status::Fail, Status::Error, Status::Skip]) {
            set_status(test, status);
            test.evidence = Default::default();
        }
    });
    sandbox.proofmark(&["report", "run", "--ocp", "ocp.jsonl"]).expect(1, "Failed");
    let stream = sandbox.read("ocp.jsonl");
    for (number, line) in stream.lines().enumerate() {
        assert_eq!(serde_json::from_str::<Value>(line).unwrap()["sequenceNumber"], number);
    }
    snapshot("fleet_ocp", &stream);
}
