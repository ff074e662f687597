//! Small cases for tests of the harness itself.

use crate::support::{Sandbox, example};

/// Writes each work-item's number plus one. The faulty layer strikes at 13 work-items.
pub fn counting(sizes: &str) -> String {
    format!(
        r#"about = "Each work-item writes its number."
op = "kernel"
matrix.n = {sizes}
kernel = {{ entry = "k", global = ["n"], args = ["out"], portable_source = "KERNEL void k(GLOBAL int *out) {{ out[get_global_id(0)] = get_global_id(0) + 1; }}" }}
outputs.out = {{ type = "i32", shape = ["n"], ramp = {{ start = 1, step = 1 }} }}
"#
    )
}

/// `counting`, expecting what the kernel does not write.
pub fn miscounting(sizes: &str) -> String {
    counting(sizes).replace("start = 1", "start = 0")
}

/// `counting`, checked against a golden that only a device can give.
pub fn golden_counting(sizes: &str) -> String {
    counting(sizes).replace("ramp = { start = 1, step = 1 }", "golden = true")
}

/// A round trip that the host device can run.
pub fn copying(sizes: &str) -> String {
    format!("op = \"copy\"\nmatrix.n = {sizes}\nsize = \"n\"\nfrom.memory = \"pageable\"\nto.memory = \"device\"\n")
}

/// Puts the faulty layer between the program and the real driver, over sizes 12, 13 and 14.
pub fn misbehave(sandbox: &mut Sandbox, fault: &str) {
    sandbox.set("OPENCL_LAYERS", example("libfaulty_layer.so"));
    sandbox.set("FAULT", fault);
    sandbox.write("suite/cases/count.toml", counting("[12, 13, 14]"));
}

/// Takes out of a run's output what differs between machines and runs.
pub fn steady(text: &str) -> String {
    let rules = [
        (r"(?m)^((opencl|host)-\S+): .*, driver", "$1: NAME, driver"),
        (r" in [0-9.]+ s", " in N s"),
        (r"(?m)^\d+ of \d+ tests done.*\n", ""),
    ];
    rules
        .iter()
        .fold(text.into(), |text, (from, to)| regex_lite::Regex::new(from).unwrap().replace_all(&text, *to).into())
}
