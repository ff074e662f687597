//! Tests of two devices, and of two processes.

use proofmark::results::Status;
use serde_json::{Value, json};

use super::{EXCLUSIVE_PROCESS, folder, install, run, sound_cards};
use crate::support::{Needs, POCL, Sandbox, snapshot, tests};

pub fn tests() -> Vec<libtest_mimic::Trial> {
    tests![
        Needs::Nothing => mistakes_are_explained, bundled_cases_pass_on_cards_in_either_mode, one_corrupting_link_of_56_is_named,
            a_link_that_hangs_or_lags_is_named, losing_peer_access_blocks, a_renamed_peer_is_followed,
            only_selected_cards_are_peers, a_busy_peer_is_no_faulty_link, a_buffer_that_is_not_really_shared_fails, every_corruption_is_noticed;
        POCL => bundled_cases_pass_on_two_opencl_devices;
    ]
}

const BOTH_DIRECTIONS: &str = "op = 'pair'\nsize = 4096\nboth_ways = '${ways == 2}'\nmatrix.ways = [1, 2]\n";

/// Cards with these faults on their links, and a suite of one case.
fn install_links(sandbox: &mut Sandbox, cards: usize, links: Value, case: &str) {
    let mut node = sound_cards(cards);
    node["links"] = links;
    install(sandbox, node);
    sandbox.write("suite/copy.toml", case);
}

fn mistakes_are_explained(sandbox: &mut Sandbox) {
    for (name, keys) in [
        ("access", "size = 4\nby = 'migration'\npeer_access = false"),
        ("empty", "size = 0"),
        ("huge", "size = 1\noffset = 0xffff_ffff_ffff_ffff"),
        ("process", "size = 4\nby = 'process'\nboth_ways = true"),
        ("words", "size = 6\nby = 'kernel'"),
    ] {
        sandbox.write(&format!("cases/{name}.toml"), format!("op = 'pair'\n{keys}\n"));
    }
    snapshot("pair_mistakes", &sandbox.proofmark(&["check", "--suite", "cases"]).expect(2, "5 mistakes").text);
}

fn bundled_cases_pass_on_cards_in_either_mode(sandbox: &mut Sandbox) {
    let flags = ["pair/", "--skip", "pair/kernel", "--tier", "exhaustive", "--device", "cuda"];
    install(sandbox, sound_cards(2));
    let ran = sandbox.run(&flags);
    ran.outcome.expect(0, "ok: 18 passed in");
    let timed = ran.expect("copy::ways=2,to=cuda-nvidia-0::cuda-nvidia-1", Status::Pass, "");
    assert_eq!((timed.peer.as_deref(), timed.evidence.path.as_deref()), (Some("cuda-nvidia-0"), Some("peer-access")));
    let timing = timed.evidence.timing.as_ref().unwrap();
    assert!((timing.gbps.unwrap() * timing.median().unwrap() * 1e9 - f64::from(32 << 20)).abs() < 1.0);

    install(sandbox, json!({ "cards": vec![json!({ "mode": EXCLUSIVE_PROCESS }); 3] }));
    let ran = sandbox.run(&[&flags[..], &["--skip", "pair/copy", "--skip", "pair/through_host"]].concat());
    ran.outcome.expect(0, "ok: 12 passed, 9 skipped");
    ran.expect("processes::size=1::cuda-nvidia-0", Status::Skip, "no second process may open the card");
}

fn one_corrupting_link_of_56_is_named(sandbox: &mut Sandbox) {
    install_links(sandbox, 8, json!([{ "from": 2, "to": 5, "fault": "corrupts" }]), BOTH_DIRECTIONS);
    let ran = run(sandbox, &[]);
    ran.outcome
        .expect(1, "109 passed, 3 failed")
        .expect(1, "odd link: cuda-nvidia-2 to cuda-nvidia-5 fails copy (fail)");
    let wrong =
        ran.expect("ways=1,to=cuda-nvidia-5::cuda-nvidia-2", Status::Fail, "destination: 1 of 4096 bytes differ");
    ran.expect("ways=2,to=cuda-nvidia-2::cuda-nvidia-5", Status::Fail, "return destination: 1 of 4096 bytes differ");
    assert!(wrong.repeat.as_ref().unwrap().contains("--exact copy::ways=1,to=cuda-nvidia-5::cuda-nvidia-2"));
    run(sandbox, &["--exact", &wrong.name]).outcome.expect(1, "0 passed, 1 failed");

    sandbox.proofmark(&["report", folder(&ran), "--html", "page.html", "--json", "report.json"]).expect(1, "Failed");
    let report: Value = serde_json::from_str(&sandbox.read("report.json")).unwrap();
    let odd: Vec<_> = report["odd_links"].as_array().unwrap().iter().map(|link| [&link["from"], &link["to"]]).collect();
    assert_eq!(odd, [["cuda-nvidia-2", "cuda-nvidia-5"]]);
    let page = sandbox.read("page.html");
    let matrix = page.split("Links between devices").nth(1).unwrap().split("</table>").next().unwrap();
    assert_eq!(["badge good", "badge bad"].map(|cell| matrix.matches(cell).count()), [55, 1]);
    let row = matrix.lines().find(|row| row.contains("<td>cuda-nvidia-2</td>")).unwrap();
    assert!(row.split("<td>").nth(2 + 5).unwrap().contains("badge bad"), "{row}");

    sandbox.write("suite/copy.toml", format!("{BOTH_DIRECTIONS}peer_access = false"));
    run(sandbox, &["to=cuda-nvidia-5::cuda-nvidia-2"]).outcome.expect(0, "through-host (2)");
}

fn a_link_that_hangs_or_lags_is_named(sandbox: &mut Sandbox) {
    let links = json!([{ "from": 0, "to": 1, "fault": "hangs" }, { "from": 2, "to": 0, "fault": "slow" }]);
    install_links(sandbox, 3, links, "op = 'pair'\nsize = 4096\ntiming = { warmup = 0, repeat = 10 }");
    let ran = run(sandbox, &["--timeout", "5", "--no-rerun"]);
    ran.outcome.expect(1, "5 passed, 1 timed out");
    ran.outcome.expect(1, "odd link: cuda-nvidia-0 to cuda-nvidia-1 fails copy (timeout)");
    ran.outcome.expect(1, "odd link: cuda-nvidia-2 to cuda-nvidia-0 takes");
}

fn losing_peer_access_blocks(sandbox: &mut Sandbox) {
    install_links(sandbox, 3, json!([]), BOTH_DIRECTIONS);
    let before = run(sandbox, &[]);
    install_links(sandbox, 3, json!([{ "from": 1, "to": 2, "fault": "no_access" }]), BOTH_DIRECTIONS);
    let after = run(sandbox, &[]);
    after
        .outcome
        .expect(0, "cuda-nvidia-1 to cuda-nvidia-2 takes the path through-host, against peer-access on 5 links");
    let gate = sandbox.proofmark(&["compare", folder(&before), folder(&after)]);
    gate.expect(1, "cuda-nvidia-1: lost resource: peers fell by 50.0%, from 2 to 1");
}

fn a_renamed_peer_is_followed(sandbox: &mut Sandbox) {
    install_links(sandbox, 2, json!([]), BOTH_DIRECTIONS);
    let before = run(sandbox, &[]);
    sandbox.write("proofmark.toml", "aliases.left = 'fffe:01:00.0'");
    let after = run(sandbox, &[]);
    after.expect("ways=1,to=left::cuda-nvidia-1", Status::Pass, "");
    sandbox.proofmark(&["compare", folder(&before), folder(&after)]).expect(0, ": 4 unchanged");
}

fn only_selected_cards_are_peers(sandbox: &mut Sandbox) {
    install_links(sandbox, 3, json!([]), "op = 'pair'\nsize = 4");
    let list =
        |devices: &[&str]| sandbox.proofmark(&[&["list", "--suite", "suite", "--reasons"], devices].concat()).text;
    assert_eq!(
        list(&["--device", "cuda-nvidia-0", "--device", "cuda-nvidia-2"]),
        "copy::default,to=cuda-nvidia-2::cuda-nvidia-0\ncopy::default,to=cuda-nvidia-0::cuda-nvidia-2\n"
    );
    assert_eq!(
        list(&["--device", "cuda-nvidia-1"]),
        "copy::default::cuda-nvidia-1\tskip: needs a second device of the same driver\n"
    );
}

fn a_busy_peer_is_no_faulty_link(sandbox: &mut Sandbox) {
    install(sandbox, json!({ "cards": [{}, {}, { "context_status": 46 }] }));
    sandbox.write("suite/copy.toml", "op = 'pair'\nsize = 4");
    let ran = run(sandbox, &[]);
    ran.expect("to=cuda-nvidia-2::cuda-nvidia-0", Status::Error, "cuda-nvidia-2 is busy");
    assert!(!ran.outcome.expect(2, "2 passed, 4 could not run").text.contains("odd link"));
}

fn a_buffer_that_is_not_really_shared_fails(sandbox: &mut Sandbox) {
    install(sandbox, json!({ "cards": [{}], "imports_are_copies": true }));
    sandbox.run_case("op = 'pair'\nby = 'process'\nsize = 64", "cuda").expect(
        "case",
        Status::Fail,
        "were never written",
    );
}

fn every_corruption_is_noticed(sandbox: &mut Sandbox) {
    install_links(sandbox, 2, json!([]), BOTH_DIRECTIONS);
    sandbox.write("suite/shared.toml", "op = 'pair'\nby = 'process'\nsize = 64");
    sandbox.proofmark(&["selftest", "--suite", "suite", "--device", "cuda"]).expect_all_noticed(2);
}

fn bundled_cases_pass_on_two_opencl_devices(sandbox: &mut Sandbox) {
    sandbox.run(&["pair/", "--device", "opencl"]).outcome.expect(0, "8 skipped: needs a second device");
    sandbox.set("POCL_DEVICES", "pthread pthread");
    let ran = sandbox.run(&["pair/", "--device", "opencl", "--require", "opencl:2"]);
    ran.outcome.expect(0, "ok: 16 passed in").expect(0, "one-context (8)");
}
