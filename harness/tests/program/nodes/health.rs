//! What happens to a card during a run.

use serde_json::{Value, json};

use super::{COPY, cards_with, install, run};
use crate::support::{Needs, Sandbox, tests};

pub fn tests() -> Vec<libtest_mimic::Trial> {
    tests![Needs::Nothing => each_mishap_fails_the_run, old_errors_and_expected_xids_do_not, a_mig_neighbours_xid_does_not,
        a_soak_reads_each_cards_power]
}

/// The problems of a run in which the second of two cards is `card`. Its tests pass all the same.
fn problems(sandbox: &mut Sandbox, card: Value) -> Vec<String> {
    install(sandbox, cards_with(2, 1, card));
    let ran = run(sandbox, &["n=4"]);
    ran.outcome.expect((!ran.results.problems.is_empty()).into(), "2 passed");
    ran.results.problems
}

fn xid(instance: Option<u32>) -> Value {
    json!({ "xid": { "number": 31, "instance": instance } })
}

fn each_mishap_fails_the_run(sandbox: &mut Sandbox) {
    // A test copies twice.
    for (mishap, problem) in [
        (json!("ecc_error"), "2 new uncorrectable ECC errors during the run"),
        (xid(None), "Xid 31 during the run, and no case lists it in `expected_xids`"),
        (json!("link_recovery"), "an NVLink had to recover 2 times during the run"),
        (json!("link_goes_down"), "2 NVLinks went down during the run"),
    ] {
        assert_eq!(problems(sandbox, json!({ "on_copy": [mishap] })), [format!("cuda-nvidia-1: {problem}")]);
    }
}

fn old_errors_and_expected_xids_do_not(sandbox: &mut Sandbox) {
    assert_eq!(problems(sandbox, json!({ "old_errors": 3 })), [""; 0]);
    sandbox.write("suite/copy.toml", format!("{COPY}expected_xids = [31]"));
    assert_eq!(problems(sandbox, json!({ "on_copy": [xid(None)] })), [""; 0]);
}

fn a_soak_reads_each_cards_power(sandbox: &mut Sandbox) {
    install(sandbox, json!({ "cards": [{}, { "watts": 350 }], "copy_milliseconds": 800 }));
    let soak = sandbox.proofmark(&["soak", "--for", "2s", "--suite", "suite", "n=4"]);
    let rows = soak.expect(0, "no corruption found").text.lines().filter(|line| line.contains("copy::n=4"));
    assert_eq!(Vec::from_iter(rows.filter_map(|row| row.split_whitespace().nth(1))), ["700", "350"], "{}", soak.text);
}

fn a_mig_neighbours_xid_does_not(sandbox: &mut Sandbox) {
    let counts =
        [Some(4), Some(3), None].map(|of| problems(sandbox, json!({ "mig_instance": 3, "on_copy": [xid(of)] })).len());
    assert_eq!(counts, [0, 1, 1], "a neighbour's, its own, and the whole card's");
}
