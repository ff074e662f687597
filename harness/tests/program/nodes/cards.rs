//! Cards that are busy, broken, lost, or given to one process at a time.

use std::fs::{self, File};

use proofmark::device::Nature;
use proofmark::results::Status;
use serde_json::json;

use super::{COPY, EXCLUSIVE_PROCESS, cards_with, devices, folder, install, run, sound_cards};
use crate::support::{Needs, Outcome, Sandbox, example, tests};

pub fn tests() -> Vec<libtest_mimic::Trial> {
    tests![
        Needs::Nothing => bundled_copies_pass_in_exclusive_process_mode, every_card_keeps_its_id, a_busy_card_is_not_judged,
            a_broken_card_fails_only_a_run_that_selects_it, a_card_that_drops_out_takes_no_other_with_it,
            a_sticky_error_costs_one_test, eight_cards_run_side_by_side, only_a_shard_resumes_on_another_card,
            an_old_nextest_probes_once, probes_do_not_find_each_other_busy;
    ]
}

fn bundled_copies_pass_in_exclusive_process_mode(sandbox: &mut Sandbox) {
    install(sandbox, json!({ "cards": [{ "mode": EXCLUSIVE_PROCESS }] }));
    let ran = sandbox.run(&["copy/", "--tier", "smoke", "--device", "cuda", "--require", "cuda", "--jobs", "4"]);
    ran.outcome.expect(0, "no accelerator was tested");
    assert_eq!(ran.results.devices[0].info.nature, Nature::StandIn);
    assert!(ran.count(Status::Pass) > 100 && ran.count(Status::Pass) == ran.results.tests.len());

    // A rerun takes a fresh worker, which must not find the card held by the first.
    let ran = sandbox.run_case(&format!("{COPY}timing.min_gbps = 1e9"), "cuda");
    ran.expect("n=4", Status::Fail, "too slow");
    let ran = sandbox.run(&["--suite", "cases/case.toml", "--device", "cuda"]);
    ran.expect("n=4", Status::Fail, "fail again");
}

fn probes_do_not_find_each_other_busy(sandbox: &mut Sandbox) {
    install(sandbox, json!({ "cards": vec![json!({ "mode": EXCLUSIVE_PROCESS, "pcie_width": 8 }); 2] }));
    // These stand for the APIs of one card. A narrow link keeps each probe at its card for a while.
    sandbox.write("proofmark.toml", "driver = [{ api = 'cuda', env.CUDA_VISIBLE_DEVICES = '0,1' }, { api = 'cuda', env.CUDA_VISIBLE_DEVICES = '1,0' }]");
    let states: Vec<_> = devices(sandbox).into_iter().map(|card| card.info.unavailable).collect();
    assert_eq!(states, [None, None]);
}

fn every_card_keeps_its_id(sandbox: &mut Sandbox) {
    let addresses = |sandbox: &Sandbox| {
        let known = devices(sandbox).into_iter().map(|device| (device.id, device.info.identity.get("pci").cloned()));
        known.collect::<Vec<_>>()
    };
    install(sandbox, sound_cards(8));
    let mut expected = addresses(sandbox);
    assert_eq!(expected[7], ("cuda-nvidia-7".into(), Some("fffe:08:00.0".into())));
    for status in [46, 2, 214] {
        install(sandbox, cards_with(8, 0, json!({ "context_status": status })));
        assert_eq!(addresses(sandbox), expected, "with status {status}");
    }
    install(sandbox, cards_with(8, 2, json!({ "is_lost": true })));
    expected[2].1 = None;
    assert_eq!(addresses(sandbox), expected);
    sandbox.proofmark(&["devices"]).expect(1, "cuda-nvidia-2 is broken: device fell off the bus");
}

fn a_busy_card_is_not_judged(sandbox: &mut Sandbox) {
    install(sandbox, cards_with(8, 0, json!({ "mode": EXCLUSIVE_PROCESS })));
    let claim = File::create(sandbox.path("node/claim-0")).unwrap();
    claim.lock().unwrap();
    sandbox.proofmark(&["devices"]).expect(0, "(stand-in), busy: it is in exclusive-process mode, and another process");
    sandbox.run(&["--suite", "suite", "--device", "cuda-nvidia-1"]).outcome.expect(0, "2 passed");

    let ran = run(sandbox, &["--require", "cuda:8+fp64"]);
    ran.outcome.expect(2, "14 passed, 2 could not run");
    ran.expect("n=4::cuda-nvidia-0", Status::Error, "cuda-nvidia-0 is busy");
    assert_eq!(ran.results.problems, [""; 0]);
    sandbox.proofmark(&["hunt", "--for", "1", "--device", "cuda"]).expect(2, "cuda-nvidia-0 is busy");

    claim.unlock().unwrap();
    sandbox.proofmark(&["run", "--resume", folder(&ran)]).expect(0, "16 passed");
    install(sandbox, cards_with(8, 0, json!({ "mode": 2 })));
    let after = run(sandbox, &[]);
    after.expect("n=4::cuda-nvidia-0", Status::Error, "its compute mode is `prohibited`");
    let gate = sandbox.proofmark(&["compare", folder(&ran), folder(&after)]);
    assert!(!gate.expect(1, "cuda-nvidia-0: in AFTER, it is busy").text.contains("lost capability"));
}

fn a_broken_card_fails_only_a_run_that_selects_it(sandbox: &mut Sandbox) {
    install(sandbox, cards_with(2, 0, json!({ "context_status": 999 })));
    run(sandbox, &[]).outcome.expect(1, "problem: cuda-nvidia-0: it is broken: cuDevicePrimaryCtxRetain failed");
    sandbox.run(&["--suite", "suite", "--device", "cuda-nvidia-1"]).outcome.expect(0, "2 passed");
}

fn a_card_that_drops_out_takes_no_other_with_it(sandbox: &mut Sandbox) {
    install(sandbox, cards_with(2, 0, json!({ "on_copy": ["falls_off_the_bus"] })));
    // Timed tests come last, so the second card's worker starts when the first card is gone.
    sandbox.write("suite/later.toml", format!("{COPY}timing = {{}}"));
    let ran = run(sandbox, &["copy::n=4::cuda-nvidia-0", "later::*::cuda-nvidia-1"]);
    ran.outcome.expect(1, "cuda-nvidia-0: device fell off the bus");
    ran.expect("copy", Status::Crash, "CUDA_ERROR_UNKNOWN");
    assert_eq!(ran.count(Status::Pass), 2);
}

fn a_sticky_error_costs_one_test(sandbox: &mut Sandbox) {
    install(sandbox, json!({ "cards": [{ "on_copy": [{ "sticky": 700 }] }] }));
    sandbox.write("suite/upload.toml", crate::fixtures::copying("[4]"));
    let ran = run(sandbox, &["--jobs", "1"]);
    ran.expect("copy::n=8", Status::Crash, "CUDA_ERROR_ILLEGAL_ADDRESS");
    ran.expect("upload", Status::Pass, "");
}

fn eight_cards_run_side_by_side(sandbox: &mut Sandbox) {
    let mut node = sound_cards(8);
    node["copies_meet"] = json!(true);
    install(sandbox, node.clone());
    run(sandbox, &[]).outcome.expect(0, "16 passed");
    node["cards"] = json!(vec![json!({ "mode": EXCLUSIVE_PROCESS }); 8]);
    install(sandbox, node);
    run(sandbox, &[]).outcome.expect(0, "16 passed");
}

fn only_a_shard_resumes_on_another_card(sandbox: &mut Sandbox) {
    let mut requeue = |flags: &[&str], card: &str| {
        install(sandbox, sound_cards(2));
        sandbox.set("CUDA_VISIBLE_DEVICES", "0");
        let first = run(sandbox, flags);
        let journal = first.folder.join("journal.jsonl");
        fs::write(&journal, fs::read_to_string(&journal).unwrap().lines().next().unwrap().to_string() + "\n").unwrap();
        install(sandbox, json!({ "cards": vec![json!({ "serial": 7, "old_errors": 5 }); 2] }));
        sandbox.set("CUDA_VISIBLE_DEVICES", card);
        (sandbox.proofmark(&["run", "--resume", folder(&first)]), first.folder)
    };
    requeue(&[], "0").0.expect(2, "cuda-nvidia-0 has changed (serial 0001, now 7001)");
    requeue(&[], "1").0.expect(2, "CUDA_VISIBLE_DEVICES was `0`, and is now `1`");
    let (outcome, shard) = requeue(&["--shard", "1/2"], "1");
    outcome.expect(0, "1 passed");
    let identity = &proofmark::results::Run::load(&shard).unwrap().devices[0].info.identity;
    assert!(identity["uuid"].starts_with("GPU-0107") && identity["resumed_from"].starts_with("GPU-0000"));
}

fn an_old_nextest_probes_once(sandbox: &mut Sandbox) {
    install(sandbox, cards_with(2, 1, json!({ "mode": EXCLUSIVE_PROCESS })));
    // The devices are kept beside the program, so this test has its own.
    Outcome::of(sandbox.command("cp").arg(example("own_suite")).arg("target")).expect(0, "");
    let target =
        |sandbox: &Sandbox, arguments: &[&str]| Outcome::of(sandbox.command(sandbox.path("target")).args(arguments));
    sandbox.set("NEXTEST", "1");
    sandbox.set("PROOFMARK_DEVICE", "cuda");
    target(sandbox, &["--list", "--format", "terse"]).expect(0, "copy::n=4::cuda-nvidia-1");
    sandbox.set("NEXTEST_RUN_ID", "given only to the tests");
    sandbox.set("CUDA_VISIBLE_DEVICES", "1");
    target(sandbox, &["--exact", "copy::n=4::cuda-nvidia-1"]).expect(0, "1 passed");
    target(sandbox, &["--exact", "copy::n=4::cuda-nvidia-0"]).expect(101, "another device has taken its place");
    let claim = File::create(sandbox.path("node/claim-1")).unwrap();
    claim.lock().unwrap();
    target(sandbox, &["--exact", "copy::n=4::cuda-nvidia-1"]).expect(101, "error: cuda-nvidia-1 is busy");
}
