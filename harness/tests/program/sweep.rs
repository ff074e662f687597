//! Sweeps.

use proofmark::results::{Status, Sweep, Test};

use crate::support::{Needs, POCL, Ran, Sandbox, snapshot, tests};

pub fn tests() -> Vec<libtest_mimic::Trial> {
    tests![
        POCL => one_wrong_input_is_named_before_and_after_a_verified_run, only_a_sound_store_spares_the_reference,
            a_wrong_hash_kernel_leaves_everything_to_the_host, a_golden_spares_the_host_and_hides_nothing,
            the_device_makes_and_hashes_every_width_as_the_host_does, a_write_past_the_results_is_caught,
            an_option_that_flushes_denormals_allows_it;
        Needs::Nothing => mistakes_in_sweeps_are_explained
    ]
}

/// Three blocks and one input. What the driver does is in a header that the case knows nothing of.
const SINE: &str = r#"
op = "sweep"
function = "sin"
type = "f32"
ranges = [[1.0, 1.375]]
hash = "device"
[opencl]
ulp = 4
options = ["-I", "FOLDER"]
source = '#include "driver.h"'
call = "as_float(as_uint(sin(x)) + DRIFT)"
"#;

fn run_with_driver(sandbox: &Sandbox, case: &str, header: &str) -> Ran {
    sandbox.write("driver.h", header);
    sandbox.run_case(&case.replace("FOLDER", &sandbox.path("").to_string_lossy()), "opencl")
}

fn sweep(test: &Test) -> &Sweep {
    test.evidence.sweep.as_deref().unwrap()
}

/// How a run passed: where it hashed, and how many inputs took the reference.
fn passed(ran: &Ran) -> (&str, u64) {
    let test = ran.expect("case", Status::Pass, "");
    (test.evidence.path.as_deref().unwrap(), sweep(test).checked_on_host)
}

fn one_wrong_input_is_named_before_and_after_a_verified_run(sandbox: &mut Sandbox) {
    let run = |drift: &str| {
        run_with_driver(sandbox, SINE, &format!("#define DRIFT (as_uint(x) == 0x3f912345 ? {drift} : 0)"))
    };
    let words = "1 of 3145729 results differ (within 4 ulp)\n  x = 1.1338888 (0x3f912345): expected";
    run("9").expect("case", Status::Fail, words);
    let sound = run("0");
    assert_eq!(passed(&sound), ("device-hash", 1 << 20));
    let again = run("9");
    let failed = again.expect("case", Status::Fail, words);
    assert_eq!((sweep(failed).checked_on_host, failed.evidence.files.len()), (1 << 20, 1));

    let drifted = run("3");
    let [before, after] = [&sound, &drifted].map(|ran| sweep(ran.expect("case", Status::Pass, "")));
    assert!(after.worst.as_ref().is_some_and(|worst| worst.input.contains("0x3f912345") && worst.error > 2.0));
    assert_eq!(before.changed_ranges(after), ["x from 1.125 (0x3f900000) to 1.2499999 (0x3f9fffff)"]);
    let folders = [&sound, &again].map(|ran| ran.folder.to_str().unwrap());
    sandbox.proofmark(&["compare", folders[0], folders[1]]).expect(1, "x from 1.125 (0x3f900000) to 1.2499999");
}

fn only_a_sound_store_spares_the_reference(sandbox: &mut Sandbox) {
    let run = |case: &str| run_with_driver(sandbox, case, "#define DRIFT 2");
    let first = run(SINE);
    let repeat = run(SINE);
    assert_eq!([passed(&first), passed(&repeat)], [("host-hash", 3_145_729), ("device-hash", 0)]);
    let [first, repeat] = [&first, &repeat].map(|ran| sweep(&ran.results.tests[0]));
    assert_eq!((&first.worst, &first.histogram, &first.ranges), (&repeat.worst, &repeat.histogram, &repeat.ranges));
    assert_eq!(first.histogram.iter().map(|(_, count)| count).sum::<u64>(), 3_145_729);
    assert_eq!(passed(&sandbox.run(&["--suite", "cases", "--no-store"])), ("host-hash", 3_145_729));

    let file = std::fs::read_dir(sandbox.path(".store")).unwrap().next().unwrap().unwrap().path();
    let mut bytes = std::fs::read(&file).unwrap();
    bytes[50] ^= 1;
    std::fs::write(file, bytes).unwrap();
    assert_eq!(passed(&run(SINE)), ("host-hash", 3_145_729));
    run(&SINE.replace("ulp = 4", "ulp = 2.45")).expect("case", Status::Fail, "(within 2.45 ulp)");
}

fn a_wrong_hash_kernel_leaves_everything_to_the_host(sandbox: &mut Sandbox) {
    passed(&run_with_driver(sandbox, SINE, "#define DRIFT 0"));
    // The loop's counter then hides the word that constant pages are compared with.
    sandbox.set("POCL_EXTRA_BUILD_FLAGS", "-Dhigh=at");
    let ran = run_with_driver(sandbox, SINE, "#define DRIFT 0");
    assert_eq!(passed(&ran).0, "host-hash");
    assert!(ran.results.tests[0].evidence.notes.concat().contains("the device's hash disagreed"));
}

/// The range holds the bits of the first poison, so that one result is right even if it is not written.
fn a_golden_spares_the_host_and_hides_nothing(sandbox: &mut Sandbox) {
    let case = r#"
op = "sweep"
function = "convert_float"
type = "f32"
ranges = [[-3.2e-16, -2.4e-16]]
hash = "device"
golden = true
[opencl]
options = ["-I", "FOLDER"]
entry = "copy"
source = '''
#include "driver.h"
kernel void copy(global uint *out, global const uint *in) {
  const size_t i = get_global_id(0);
  if (in[i] != SKIPPED) out[i] = in[i];
}'''
"#;
    let run = |skipped: &str| run_with_driver(sandbox, case, &format!("#define SKIPPED {skipped}"));
    run("0").expect("case", Status::Error, "the golden is missing");
    sandbox.proofmark(&["bless", "--suite", "cases/case.toml"]).expect(0, "");
    assert_eq!(passed(&run("0")), ("device-hash", 1 << 20));
    run("0xa5a5a5a5").expect("case", Status::Fail, "(0x5a5a5a5a); never written");
    run("0xa5a5a5a6").expect("case", Status::Fail, "the poison, so it was never written");
}

fn the_device_makes_and_hashes_every_width_as_the_host_does(sandbox: &mut Sandbox) {
    let case = r#"
op = "sweep"
function = "${of.name}"
type = "${of.type}"
samples = "1 << 20"
hash = "device"
opencl = {}
matrix.of = [
  { name = "multiply", type = "f64" },
  { name = "vstore_half_rtz", type = "f32" },
  { name = "convert_char_sat", type = "i64" },
]
"#;
    sandbox.run_case(case, "opencl");
    let repeat = sandbox.run_case(case, "opencl");
    assert_eq!(repeat.count(Status::Pass), 3, "{}", repeat.outcome.text);
    assert!(repeat.results.tests.iter().all(|test| test.evidence.path.as_deref() == Some("device-hash")));
}

fn a_write_past_the_results_is_caught(sandbox: &mut Sandbox) {
    let case = r#"
op = "sweep"
function = "convert_uchar"
type = "u16"
opencl.entry = "k"
opencl.source = "kernel void k(global uchar *o, global ushort *x) { size_t i = get_global_id(0); o[i] = x[i]; o[65536] = 0; }"
"#;
    sandbox.run_case(case, "opencl").expect("case", Status::Fail, "1 byte outside it changed\n  byte 0 past the end");
}

fn an_option_that_flushes_denormals_allows_it(sandbox: &mut Sandbox) {
    let case = r#"
op = "sweep"
function = "sqrt"
type = "f32"
ranges = [[1e-44, 1e-42]]
opencl = { ulp = 3, options = ["${option}"], call = "x < 1e-38f ? 0.0f : sqrt(x)" }
matrix.option = ["-cl-denorms-are-zero", "-w", "-cl-unsafe-math-optimizations", "-cl-std=CL2.0"]
"#;
    let ran = sandbox.run_case(case, "opencl");
    assert_eq!(ran.expect("denorms", Status::Pass, "").evidence.notes, ["denormals may be flushed"]);
    ran.expect("=-w::", Status::Fail, "got 0.0");
    ran.expect("unsafe", Status::Pass, "");
    ran.expect("CL2.0", Status::Skip, "needs CL2.0");
}

fn mistakes_in_sweeps_are_explained(sandbox: &mut Sandbox) {
    let cases = [
        "function = 'sinn'\ntype = 'f32'\nopencl = {}",
        "function = 'pow'\ntype = 'f32'\nopencl.ulp = -1",
        "function = 'sin'\ntype = 'f32'\nranges = [[2, 1]]\nopencl.source = ''",
        "function = 'sin'\ntype = 'f32'\ngolden = true\nopencl.ulp = 4",
        "function = 'acospi'\ntype = 'f32'\ncuda.ulp = 4",
    ];
    for (number, case) in cases.iter().enumerate() {
        sandbox.write(&format!("cases/{number}.toml"), format!("op = 'sweep'\n{case}\n"));
    }
    snapshot("sweep_mistakes", &sandbox.proofmark(&["check", "--suite", "cases"]).expect(2, "").text);
}
