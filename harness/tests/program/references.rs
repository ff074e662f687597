//! The host references that a `kernel` case can name.

use proofmark::results::Status;

use crate::support::{POCL, Sandbox, tests};

pub fn tests() -> Vec<libtest_mimic::Trial> {
    tests![POCL => a_reference_works_in_the_format_of_its_output]
}

/// The f64 after 1 would round back to 1, and so pass the kernel that does nothing.
fn a_reference_works_in_the_format_of_its_output(sandbox: &mut Sandbox) {
    let case = r#"
op = "kernel"
inputs.x = { type = "bf16", values = [1.0] }
inputs.y = { type = "bf16", values = [2.0] }
outputs.out = { type = "bf16", reference = { name = "nextafter", args = ["x", "y"] } }
matrix.step = [0, 1]
[kernel]
entry = "k"
global = [1]
args = ["out", "x", "y"]
options = ["-DSTEP=${step}"]
opencl_source = "kernel void k(global ushort *out, global ushort *x, global ushort *y) { *out = *x + STEP; }"
"#;
    let ran = sandbox.run_case(case, "opencl");
    ran.expect("step=1", Status::Pass, "");
    ran.expect("step=0", Status::Fail, "expected 1.0078125 (0x3f81), got 1.0 (0x3f80)");
}
