//! piglit's formats run in place, under stricter comparisons than its own.

use proofmark::results::Status;

use crate::support::{Needs, POCL, Sandbox, snapshot, tests};

pub fn tests() -> Vec<libtest_mimic::Trial> {
    tests![
        POCL => holes_of_its_own_runner_are_closed, programs_and_requirements;
        Needs::Nothing => mistakes_have_their_place;
        Needs::Variable("PROOFMARK_TEST_PIGLIT") => every_installed_file_loads;
    ]
}

const STRICT: &str = r"/*!
[config]
kernel_name: copy   # for each test that names none

[test]
name: right
arg_in:  1 float 1.5
arg_out: 0 buffer float[1] \
           0x1.8p0
[test]
name: nan
arg_in:  1 float 42
arg_out: 0 buffer float[1] nan
[test]
name: far
arg_in:  1 float 1000000
arg_out: 0 buffer float[1] 1.0 tolerance 0.001
[test]
name: zero
arg_in:  1 float 0.0
arg_out: 0 buffer float[1] -0.0
[test]
name: unwritten
arg_in:  1 float 0
arg_out: 0 buffer float[2] repeat 0
[test]
name: meant to differ
expect_test_fail: true
arg_in:  1 float 1
arg_out: 0 buffer float[1] 2
[test]
name: vectors
kernel_name: rotate_lanes
global_size: 2 0 0
arg_in:  1 buffer int3[2] 1 2 3  4 5 6
arg_in:  2 buffer int[1] NULL
arg_out: 0 buffer int3[2] 2 3 1  5 6 4
!*/
kernel void copy(global float *out, float x) { *out = x; }
kernel void rotate_lanes(global int *out, global int3 *x, local int *kept) {
    *kept = get_global_id(0);
    vstore3(x[*kept].yzx, 0, out + 4 * *kept);
}
";

fn holes_of_its_own_runner_are_closed(sandbox: &mut Sandbox) {
    sandbox.write("piglit/execute/strict.cl", STRICT);
    let ran = sandbox.run(&["--suite", "piglit", "--no-rerun"]);
    for name in ["right", "meant_to_differ", "vectors"] {
        assert_eq!(ran.expect(&format!("::{name}::"), Status::Pass, "").case, "execute/strict");
    }
    ran.expect("::nan::", Status::Fail, "expected NaN");
    ran.expect("::far::", Status::Fail, "got 1000000.0");
    ran.expect("::zero::", Status::Fail, "expected -0.0");
    ran.expect("::unwritten::", Status::Fail, "never written: [1]");
}

fn programs_and_requirements(sandbox: &mut Sandbox) {
    sandbox.write("piglit/headers/value.h", "#define VALUE (BASE + 2)\n");
    sandbox.write("piglit/tests/body.cl", "#include \"value.h\"\nkernel void k(global int *out) { *out = VALUE; }\n");
    let test = "[test]\nkernel_name: k\narg_out: 0 buffer int[1] 7\n";
    sandbox.write(
        "piglit/tests/paired.program_test",
        format!("[config]\nprogram_source_file: body.cl\nbuild_options: -D BASE=5 -I headers\n{test}"),
    );
    for (name, config, source) in [
        ("broken", "expect_build_fail: true", "not C"),
        ("sound", "expect_build_fail: true", "kernel void k(void) {}"),
        ("extension", "require_device_extensions: cl_khr_unheard_of", "not C"),
        ("device", "device_regex: gfx[0-9]+", "not C"),
    ] {
        sandbox.write(&format!("piglit/tests/{name}.cl"), format!("/*!\n[config]\n{config}\n!*/\n{source}\n"));
    }
    let ran = sandbox.run(&["--suite", "piglit", "--no-rerun"]);
    ran.expect("paired", Status::Pass, "");
    ran.expect("broken", Status::Pass, "");
    ran.expect("sound", Status::Fail, "must not");
    ran.expect("extension", Status::Skip, "cl_khr_unheard_of");
    ran.expect("device", Status::Skip, "gfx");
    assert_eq!(ran.results.tests.len(), 5, "body.cl has no description, and is no case");
}

fn mistakes_have_their_place(sandbox: &mut Sandbox) {
    let description =
        "[config]\nglobal_sise: 1 0 0\n[test]\narg_in: 0 buffer int[3] 1 2\narg_out: 1 buffer flaot[1] 0\n";
    sandbox.write("bad.cl", format!("/*!\n{description}!*/\n"));
    snapshot("piglit_mistakes", &sandbox.proofmark(&["check", "--suite", "bad.cl"]).expect(2, "3 mistakes").text);
}

fn every_installed_file_loads(sandbox: &mut Sandbox) {
    let root = std::env::var("PROOFMARK_TEST_PIGLIT").unwrap();
    let written = format!("{root}/tests/cl/program");
    let generated = format!("{root}/generated_tests/cl");
    sandbox.proofmark(&["check", "--suite", &written, "--suite", &generated]).expect(0, "661 cases, 4102 variants");
}
