//! Each way in which a kernel can be wrong fails, and says why.

use proofmark::results::Status;

use crate::support::{Needs, POCL, Ran, Sandbox, snapshot, tests};

pub fn tests() -> Vec<libtest_mimic::Trial> {
    tests![
        POCL => fp8_stands_wherever_a_type_can, wrong_value, wrong_digest, unwritten_element, poison_as_a_true_result, writes_out_of_bounds, changed_input,
            nan_and_infinity_against_numbers, sign_of_zero, nan_bits, kernel_that_does_not_build, files_in_every_layout,
            golden_from_a_reference, launches_are_timed_together;
        Needs::Drivers(&["pocl-7.1"]) => program_variables_start_afresh;
        Needs::Nothing => mistakes_are_reported_together;
    ]
}

/// One program serves all tests. `o` is a copy of `x`, but for the fault that the entry names.
const KERNELS: &str = "
#define COPY(name, fault) kernel void name(global uint *o, global uint *x) { \
    int i = get_global_id(0); if (i == 2) { fault; } o[i] = x[i]; }
COPY(right, )
COPY(one_more, o[i] = x[i] + 1; return)
COPY(leaves_one, return)
COPY(past_the_end, o[5] = 0)
COPY(before_the_start, o[-1] = 0)
COPY(past_an_input, x[4] = 0)
COPY(changes_input, o[i] = x[i]++; return)
";

const FLOATS: &str = r#"type = "f32", values = [1, 2, 3, 4]"#;

fn case(sandbox: &Sandbox, entry: &str, input: &str, output: &str) -> String {
    sandbox.write("cases/copy.cl", KERNELS);
    format!(
        "op = 'kernel'\ninputs.x = {{ {input} }}\noutputs.o = {{ {output} }}\n\
         [kernel]\nopencl = 'copy.cl'\nentry = '{entry}'\nglobal = [4]\nargs = ['o', 'x']\n"
    )
}

fn run(sandbox: &Sandbox, entry: &str, input: &str, output: &str) -> Ran {
    sandbox.run_case(&case(sandbox, entry, input, output), "opencl")
}

/// The message of the one test, which must have failed, without the command that repeats it.
#[track_caller]
fn failure(ran: &Ran) -> String {
    ran.outcome.expect(1, "");
    let message = ran.expect("case", Status::Fail, "").message.as_deref().unwrap();
    message.lines().filter(|line| !line.contains("proofmark run")).map(|line| format!("{line}\n")).collect()
}

fn wrong_value(sandbox: &mut Sandbox) {
    run(sandbox, "right", FLOATS, FLOATS).expect("case", Status::Pass, "");
    let ran = run(sandbox, "one_more", FLOATS, FLOATS);
    snapshot("kernel_wrong_value", &failure(&ran));
    let saved = std::fs::read(ran.folder.join(&ran.results.tests[0].evidence.files[0])).unwrap();
    assert_eq!(saved, [1.0, 2.0, 3f32.next_up(), 4.0].map(f32::to_le_bytes).concat());

    let close = run(sandbox, "one_more", FLOATS, &format!("{FLOATS}, ulp = 4"));
    assert_eq!(close.expect("case", Status::Pass, "").evidence.worst_error, Some(0.25));
}

fn digest_of(values: [f32; 4]) -> String {
    format!(
        "type = 'f32', shape = [4], sha256 = '{}'",
        proofmark::tensor::sha256(&values.map(f32::to_le_bytes).concat())
    )
}

fn wrong_digest(sandbox: &mut Sandbox) {
    let digest = digest_of([1.0, 2.0, 3.0, 4.0]);
    run(sandbox, "right", FLOATS, &digest).expect("case", Status::Pass, "");
    snapshot("kernel_wrong_digest", &failure(&run(sandbox, "one_more", FLOATS, &digest)));
}

fn unwritten_element(sandbox: &mut Sandbox) {
    let first_poison = f32::from_bits(0xa5a5_a5a5);
    let expectations = [
        FLOATS.to_string(),
        format!("{FLOATS}, absolute = 1e30"),
        digest_of([1.0, 2.0, first_poison, 4.0]),
        "type = 'f32', values = [1, 2, nan, 4]".into(),
    ];
    let messages = expectations.map(|output| failure(&run(sandbox, "leaves_one", FLOATS, &output)));
    assert!(messages.iter().all(|message| message.contains("1 of 4 elements were never written: [2]")), "{messages:?}");
    snapshot("kernel_unwritten", &messages.join("\n"));
}

fn poison_as_a_true_result(sandbox: &mut Sandbox) {
    let poisons = "type = 'u32', shape = [4], cycle = [0xa5a5a5a5, 0x5a5a5a5a]";
    run(sandbox, "right", poisons, poisons).expect("case", Status::Pass, "");
}

fn writes_out_of_bounds(sandbox: &mut Sandbox) {
    let messages = ["past_the_end", "before_the_start", "past_an_input"]
        .map(|entry| failure(&run(sandbox, entry, FLOATS, FLOATS)));
    snapshot("kernel_out_of_bounds", &messages.join("\n"));

    let plain = sandbox.run_case(&(case(sandbox, "past_the_end", FLOATS, FLOATS) + "leading_guard = false"), "opencl");
    assert_eq!(plain.expect("case", Status::Fail, "past the end").evidence.notes, ["buffers have no leading guard"]);
}

fn changed_input(sandbox: &mut Sandbox) {
    snapshot("kernel_changed_input", &failure(&run(sandbox, "changes_input", FLOATS, FLOATS)));
}

fn nan_and_infinity_against_numbers(sandbox: &mut Sandbox) {
    let output = "type = 'f32', values = [1, 'max', nan, inf], relative = 1e9, ulp = 1e10";
    snapshot(
        "kernel_nan_and_infinity",
        &failure(&run(sandbox, "right", "type = 'f32', values = [nan, inf, 1, 'max']", output)),
    );
}

fn sign_of_zero(sandbox: &mut Sandbox) {
    let ran = run(
        sandbox,
        "right",
        "type = 'f32', values = [0.0, -0.0, 0.0, -0.0]",
        "type = 'f32', values = [0.0, 0.0, -0.0, -0.0]",
    );
    snapshot("kernel_sign_of_zero", &failure(&ran));
}

fn nan_bits(sandbox: &mut Sandbox) {
    let nans = "type = 'f32', shape = [4], fill = nan";
    run(sandbox, "one_more", nans, nans).expect("case", Status::Pass, "");
    run(sandbox, "one_more", nans, &format!("{nans}, nan_bits = true")).expect("case", Status::Fail, "0x7fc00001");
}

fn kernel_that_does_not_build(sandbox: &mut Sandbox) {
    let case = case(sandbox, "right", FLOATS, FLOATS);
    sandbox.write("cases/copy.cl", "kernel void right(global uint *o, global uint *x) { o[0] = missing; }");
    // The log names a temporary file and the processor.
    let local = regex_lite::Regex::new(r"\S*\.cl\b|Device .* failed").unwrap();
    snapshot("kernel_does_not_build", &local.replace_all(&failure(&sandbox.run_case(&case, "opencl")), "[...]"));
}

fn npy(descr: &str, fortran_order: &str, values: [[u8; 4]; 4]) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': {fortran_order}, 'shape': (2, 2), }}\n");
    [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header.as_bytes(), &values.concat()].concat()
}

fn files_in_every_layout(sandbox: &mut Sandbox) {
    let rows = [1.0, 2.0, 3.0, 4.0];
    let columns = [1.0, 3.0, 2.0, 4.0];
    sandbox.write("cases/little.npy", npy("<f4", "False", rows.map(f32::to_le_bytes)));
    sandbox.write("cases/big.npy", npy(">f4", "False", rows.map(f32::to_be_bytes)));
    sandbox.write("cases/fortran.npy", npy("<f4", "True", columns.map(f32::to_le_bytes)));
    sandbox.write("cases/big_fortran.npy", npy(">f4", "True", columns.map(f32::to_be_bytes)));
    sandbox.write("cases/transposed.npy", npy("<f4", "True", rows.map(f32::to_le_bytes)));
    sandbox.write("cases/raw.bin", rows.map(f32::to_le_bytes).concat());
    let matrix =
        "[matrix]\nfile = ['little.npy', 'big.npy', 'fortran.npy', 'big_fortran.npy', 'raw.bin', 'transposed.npy']";
    let from_file = "type = 'f32', file = '${file}'";
    for (input, output) in [(from_file, FLOATS), (FLOATS, from_file)] {
        let ran = sandbox.run_case(&(case(sandbox, "right", input, output) + matrix), "opencl");
        ran.expect("transposed", Status::Fail, "2 of 4 elements differ");
        assert_eq!(ran.count(Status::Pass), 5);
    }
}

fn golden_from_a_reference(sandbox: &mut Sandbox) {
    let output = "type = 'f32', reference = { name = 'copy', args = ['x'] }, golden = true";
    sandbox.write(
        "cases/case.toml",
        case(sandbox, "${entry}", FLOATS, output) + "[matrix]\nentry = ['right', 'one_more']",
    );
    sandbox.proofmark(&["bless", "--suite", "."]).expect(0, "");
    let ran = sandbox.run(&["--suite", ".", "--device", "opencl", "--no-rerun"]);
    ran.expect("right", Status::Pass, "");
    ran.expect("one_more", Status::Fail, "differs from the golden");
    ran.expect("one_more", Status::Fail, "[2]: expected 3.0");
}

fn launches_are_timed_together(sandbox: &mut Sandbox) {
    let more = "bytes = 96\n[[launch]]\nentry = 'leaves_one'\n[[launch]]\ntimes = 2\n[timing]\nrepeat = 3";
    let ran = sandbox.run_case(&(case(sandbox, "right", FLOATS, FLOATS) + more), "opencl");
    let timing = ran.expect("case", Status::Pass, "").evidence.timing.as_ref().unwrap();
    assert_eq!((timing.samples.len(), timing.gbps), (3, Some(96.0 / timing.median().unwrap() / 1e9)));
}

fn mistakes_are_reported_together(sandbox: &mut Sandbox) {
    let case = r#"op = "kernel"

[kernel]
opencl_source = ""
entry = "k"
global = [10]
local = [4]
args = ["out", "hashed", "x", "y", "z", "blank"]

[inputs]
x = { type = "u8", values = [1, 256] }
y = { type = "f32", shape = [3], values = [1, 2] }
z = { type = "u64", shape = ["1 << 40", "1 << 40"], fill = 0 }

[outputs]
out = { type = "f32", shape = [4], fill = 0, ramp = {} }
hashed = { type = "f32", shape = [4], ulp = 1, sha256 = "0000000000000000000000000000000000000000000000000000000000000000" }
blank = { type = "f32", shape = [4] }
"#;
    sandbox.write("case.toml", case);
    snapshot("kernel_mistakes", &sandbox.proofmark(&["check", "--suite", "case.toml"]).expect(2, "mistakes").text);
}

fn program_variables_start_afresh(sandbox: &mut Sandbox) {
    let case = r#"op = "kernel"
requires = ["__opencl_c_program_scope_global_variables"]
matrix.launches = [1, 2]
matrix.place = [{ name = "program", outer = "global int calls = 40;", inner = "" }, { name = "function", outer = "", inner = "static global int calls = 40;" }]
launch = [{ times = "launches" }]
outputs.out = { type = "i32", shape = [1], formula = "40 + ${launches}" }
[kernel]
entry = "count"
global = [1]
args = ["out"]
options = ["-cl-std=CL3.0"]
opencl_source = "${place.outer} kernel void count(global int *out) { ${place.inner} out[0] = ++calls; }"
"#;
    sandbox.run_case(case, "opencl").outcome.expect(0, "4 passed");
}

fn fp8_stands_wherever_a_type_can(sandbox: &mut Sandbox) {
    let case = r#"
        op = "kernel"
        matrix = { type = ["e4m3", "e5m2"], flip = [0x80, 0x81] }
        inputs.x = { type = "${type}", shape = [4], values = [1.5, -0.25, "max", 0] }
        outputs.y = { type = "${type}", shape = [4], formula = "-x[i]" }
        [kernel]
        entry = "k"
        global = [4]
        args = ["y", "x"]
        opencl_source = "kernel void k(global uchar *y, global uchar *x) { y[get_global_id(0)] = x[get_global_id(0)] ^ ${flip}; }"
    "#;
    let ran = sandbox.run_case(case, "opencl");
    ran.expect("type=e4m3,flip=128", Status::Pass, "");
    ran.expect("type=e5m2,flip=128", Status::Pass, "");
    ran.expect("type=e4m3,flip=129", Status::Fail, "expected -448.0 (0xfe), got NaN (0xff)");
    ran.expect("type=e5m2,flip=129", Status::Fail, "expected -1.5 (0xbe), got -1.75 (0xbf)");
}
