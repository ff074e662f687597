//! Links and limits: in the stack, at the gate and in a fleet.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{cards_with, devices, folder, install, run, sound_cards};
use crate::support::{Needs, Sandbox, tests};

pub fn tests() -> Vec<libtest_mimic::Trial> {
    tests![
        Needs::Nothing => the_readings_are_filled_in, the_gate_blocks_what_is_lowered_or_lost,
            a_report_names_the_card_that_differs, a_fabric_that_is_not_ready_is_explained;
    ]
}

fn the_readings_are_filled_in(sandbox: &mut Sandbox) {
    install(sandbox, sound_cards(2));
    sandbox.write("bin/nv-fabricmanager", "#!/bin/sh\necho 'Fabric Manager version is : 580.65.06'\n");
    fs::set_permissions(sandbox.path("bin/nv-fabricmanager"), Permissions::from_mode(0o755)).unwrap();
    sandbox.set("PATH", sandbox.path("bin"));
    let card = devices(sandbox).remove(0).info;
    // The stand-in's link stays at the first generation until data goes over it.
    let expected = json!({
        "bar1_bytes": 32u64 << 30, "fabric_ready": 1, "max_core_mhz": 1980, "max_memory_mhz": 2619, "nvlinks": 18,
        "pcie_generation": 5, "pcie_width": 16, "peers": 1, "power_limit_watts": 700,
    });
    assert_eq!(json!(card.resources), expected);
    assert_eq!(
        ["nvlink", "fabric", "fabric_manager"].map(|part| card.version(part)),
        ["4.0", "ready", "580.65.06"].map(Some)
    );
}

fn the_gate_blocks_what_is_lowered_or_lost(sandbox: &mut Sandbox) {
    install(sandbox, sound_cards(2));
    let before = run(sandbox, &[]);
    for (card, loss) in [
        (json!({ "pcie_width": 8 }), "pcie_width fell by 50.0%, from 16 to 8"),
        (json!({ "pcie_generation": 4 }), "pcie_generation fell by 20.0%, from 5 to 4"),
        (json!({ "watts": 695 }), "power_limit_watts fell by 0.7%, from 700 to 695"),
        (json!({ "nvlinks": 0 }), "nvlinks was 18, and can no longer be read"),
        (json!({ "fabric_state": 2 }), "fabric_ready fell by 100.0%, from 1 to 0"),
    ] {
        install(sandbox, cards_with(2, 1, card));
        let after = run(sandbox, &[]);
        let gate = sandbox.proofmark(&["compare", folder(&before), folder(&after)]);
        gate.expect(1, &format!("problem: cuda-nvidia-1: lost resource: {loss}"));
        assert_eq!(gate.text.matches("problem:").count(), 1, "{}", gate.text);
        sandbox.proofmark(&["compare", folder(&after), folder(&before)]).expect(0, "Passed");
    }
}

fn a_report_names_the_card_that_differs(sandbox: &mut Sandbox) {
    install(sandbox, cards_with(8, 5, json!({ "pcie_width": 8 })));
    let ran = run(sandbox, &["n=4"]);
    let report = sandbox.proofmark(&["report", folder(&ran), "--json", "report.json"]);
    report.expect(0, "warning: odd one out: cuda-nvidia-5 has pcie_width 8, against 16 on 7 peers");
    let report: serde_json::Value = serde_json::from_str(&sandbox.read("report.json")).unwrap();
    let odd = json!([{ "device": "cuda-nvidia-5", "resource": "pcie_width", "amount": 8, "usual": 16, "peers": 7 }]);
    assert_eq!(report["odd_resources"], odd);
}

fn a_fabric_that_is_not_ready_is_explained(sandbox: &mut Sandbox) {
    install(sandbox, json!({ "cards": [{}], "init_status": 802 }));
    run(sandbox, &[]).outcome.expect(1, "CUDA_ERROR_SYSTEM_NOT_READY (802); on a machine with NVSwitches");
}
