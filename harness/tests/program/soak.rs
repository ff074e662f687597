//! Soaks, and the two operations that check on the device.

use proofmark::results::{Run, Status};

use crate::fixtures::misbehave;
use crate::support::{Needs, POCL, Ran, Sandbox, snapshot, tests};

pub fn tests() -> Vec<libtest_mimic::Trial> {
    tests![
        POCL => a_soak_locates_a_planted_bit, a_sound_soak_says_how_much_it_verified, a_drill_names_its_unit,
            a_stress_passes_no_faulty_kernel, a_march_locates_a_planted_bit, a_march_passes_no_faulty_kernel,
            a_timed_stress_gives_its_rate, work_beside_a_stress_is_checked_too;
        Needs::Nothing => a_soak_needs_a_device_and_a_time, mistakes_are_explained
    ]
}

const STRESS: &str = "op = 'stress'\nwork = 'integer'\n";
const MARCH: &str = "op = 'pattern'\npattern = 'address'\ncheck = 'device'\nsize = '9 MiB'\n";

fn a_soak_locates_a_planted_bit(sandbox: &mut Sandbox) {
    sandbox.write(
        "drill.toml",
        "op = 'pattern'\npattern = 'random'\nsize = '9 MiB'\nplant = { offset = 0x512344, bit = 19 }",
    );
    let soak = sandbox.proofmark(&["soak", "--for", "10m", "--suite", "drill.toml", "--seed", "77", "--fail-fast"]);
    for words in ["1 of 2359296 words differ (seed 77)", ", offset 0x512344: ", "bit 19 flipped", "does not repeat"] {
        soak.expect(1, words);
    }
    let finding = |text: &str| text.split_once("offset ").unwrap().1.lines().next().unwrap().to_string();
    let repeat = soak.text.split_once("repeat: proofmark ").unwrap().1.lines().next().unwrap().replace('\'', "");
    let again = sandbox.proofmark(&repeat.split(' ').collect::<Vec<_>>());
    assert_eq!(finding(&again.expect(1, "").text), finding(&soak.text));
}

fn a_sound_soak_says_how_much_it_verified(sandbox: &mut Sandbox) {
    let arguments = ["soak", "--for", "2s", "--memory", "5MiB", "--out", "out", "soak/memory", "soak/compute"];
    sandbox.proofmark(&arguments).expect(0, "MiB verified").expect(0, "no corruption found");
    let tests = Run::load(&sandbox.path("out")).unwrap().tests;
    assert!(!tests.is_empty() && tests.iter().all(|test| test.evidence.sweep.as_ref().unwrap().bytes == 10 << 20));
}

fn a_soak_needs_a_device_and_a_time(sandbox: &mut Sandbox) {
    sandbox.proofmark(&["soak", "--for", "1s", "--require", "opencl"]).expect(1, "FAILED");
    sandbox.proofmark(&["soak", "--for", "1s", "--device", "opencl"]).expect(2, "there is no device to soak");
    sandbox.proofmark(&["soak", "--for", "0"]).expect(2, "give a time above 0");
    sandbox.proofmark(&["soak", "--for", "1s", "--memory", "lots"]).expect(2, "64KiB or more");
}

fn a_timed_stress_gives_its_rate(sandbox: &mut Sandbox) {
    sandbox.write("steps.toml", format!("{STRESS}seconds = 1\nload = [100, 0, 50]"));
    let soak = sandbox.proofmark(&["soak", "--for", "1s", "--suite", "steps.toml", "--out", "out"]);
    soak.expect(0, "no corruption found").expect(0, "GFLOP/s");
    let sweep = Run::load(&sandbox.path("out")).unwrap().tests.remove(0).evidence.sweep.unwrap();
    assert!(sweep.inputs > 0 && sweep.bytes == 4 * sweep.inputs);
}

fn a_drill_names_its_unit(sandbox: &mut Sandbox) {
    let ran = sandbox.run_case(&format!("{STRESS}plant = {{ unit = 3, bit = 19 }}"), "opencl");
    let parts = [
        "integer: 1 of ",
        "\n  group 3, [",
        "bit 19 flipped",
        "and 31 more products",
        "wrong on [group 3]",
        "other groups got the same inputs right",
        "of 3 more launches, 3 went wrong there and 0 elsewhere",
    ];
    let [test, ..] = parts.map(|words| ran.expect("case", Status::Fail, words));
    let table = std::fs::read_to_string(ran.folder.join(&test.evidence.files[0])).unwrap();
    assert_eq!(table.lines().count(), 2, "{table}");
    let missed = sandbox.run_case(&format!("{STRESS}plant = {{ unit = 60000, bit = 0 }}"), "opencl");
    missed.expect("case", Status::Error, "no work ran on group 60000");
}

/// Each fault is a compiler that reads one piece of the kernel as another.
fn expect_failures(sandbox: &mut Sandbox, case: &str, faults: &[(&str, &str)]) {
    for (fault, words) in faults {
        misbehave(sandbox, fault);
        sandbox.run_case(case, "opencl").expect("case", Status::Fail, words);
    }
}

fn a_stress_passes_no_faulty_kernel(sandbox: &mut Sandbox) {
    let faults = [
        ("digest != expected => false", "the checker did not report the fault planted in group 0, 1"),
        ("(a * b + c) => (a * b + c | 1)", "0 other groups got the same inputs right"),
        ("left = rounds => left = proof < GROUP ? rounds : 0", "the work was cut short"),
        ("receipts[id] = receipt => if (id != 77) receipts[id] = receipt", "the sum of work-item 77's digests"),
    ];
    expect_failures(sandbox, STRESS, &faults);
}

fn work_beside_a_stress_is_checked_too(sandbox: &mut Sandbox) {
    let case = format!("{STRESS}beside = ['mma_m16n8k8_f16_f32', 'local']");
    let path = |ran: Ran| ran.expect("case", Status::Pass, "").evidence.path.clone().unwrap();
    assert_eq!(path(sandbox.run_case(&case, "opencl")), "beside local");
    assert_eq!(path(sandbox.run_case(&case.replace(", 'local'", ""), "opencl")), "alone");
    expect_failures(sandbox, &case, &[("+ 33) % GROUP => + 34) % GROUP", "local: ")]);
}

fn a_march_locates_a_planted_bit(sandbox: &mut Sandbox) {
    let ran = sandbox.run_case(&format!("{MARCH}plant = {{ offset = 0x512344, bit = 19 }}"), "opencl");
    for words in ["1 of 2359296 words differ", ", offset 0x512344: ", "bit 19 flipped", "read by group 81"] {
        ran.expect("case", Status::Fail, words);
    }
}

fn a_march_passes_no_faulty_kernel(sandbox: &mut Sandbox) {
    let faults = [
        ("expected == actual => true", "the checker did not report the fault planted at offset"),
        ("if (get_local_id(0) == 0) => if (get_local_id(0) == 0 && grain != 5)", "did not read all of the memory"),
        ("memory[at] = words => if (at != 70000) memory[at] = words", "offset 0x111700"),
        // The filler and the checker share this, so only the host can tell.
        ("block << 20 | index => block << 21 | index", "the host found this, and the device did not"),
    ];
    expect_failures(sandbox, MARCH, &faults);
}

fn mistakes_are_explained(sandbox: &mut Sandbox) {
    let cases = [
        ("form", "op = 'mma'\nform = 'mma_m16n8k16_bf16_f16'"),
        ("mma", "op = 'mma'\nform = 'wgmma_m64n8k32_s8_s32'\ndata = 'subnormal'\nregisters = 'apart'\ntiles = 0"),
        ("pattern", "op = 'pattern'\npattern = 'random'\nseconds = 1"),
        ("steps", "op = 'stress'\nwork = 'f32'\nload = [50]\nplant = { unit = 0, core = 4, bit = 32 }"),
        ("wide", "op = 'stress'\nwork = 'f32'\nbeside = ['wgmma_m64n8k32_s8_s32']"),
        ("work", "op = 'stress'\nwork = 'integers'"),
    ];
    cases.iter().for_each(|(name, case)| sandbox.write(&format!("cases/{name}.toml"), case));
    snapshot("soak_mistakes", &sandbox.proofmark(&["check", "--suite", "cases"]).expect(2, "10 mistakes").text);
}
