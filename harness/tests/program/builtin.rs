use libtest_mimic::Trial;
use proofmark::results::Status;

use crate::support::{Needs, POCL, Sandbox, snapshot, tests};

pub fn tests() -> Vec<Trial> {
    tests![
        Needs::Nothing => mistakes_are_explained;
        POCL => wrong_results_are_explained, a_function_that_does_not_build_fails_alone,
            only_mixed_lanes_expose_the_vector_sine, what_the_device_does_not_claim_is_skipped, every_corruption_is_noticed, a_write_past_an_overloads_results_is_caught
    ]
}

fn mistakes_are_explained(sandbox: &mut Sandbox) {
    let cases = [
        "function.name = \"mad_sta\"\ntype = \"i32\"\nwidths = [5]",
        "function.name = \"mul24\"\ntype = \"i8\"",
        "function = { name = \"sin\", ulp = { f32 = 4 }, within = [1, 0] }\ntype = \"f64\"",
        "function = { name = \"sin\", ulp = { f32 = nan } }\ntype = \"f32\"",
    ];
    for (number, case) in cases.iter().enumerate() {
        sandbox.write(&format!("cases/{number}.toml"), format!("op = \"builtin\"\n{case}\n"));
    }
    snapshot("builtin_mistakes", &sandbox.proofmark(&["check", "--suite", "cases"]).expect(2, "").text);
}

fn wrong_results_are_explained(sandbox: &mut Sandbox) {
    let case = r#"
        op = "builtin"
        function = { name = "round", like = "rint" }
        type = "f32"
        widths = [1, 2, 16]
        per_kernel = 3
    "#;
    let ran = sandbox.run_case(case, "opencl");
    let test = ran.expect("case", Status::Fail, "3 of 3 overloads");
    // What follows is the driver's own chatter and the command to repeat.
    let explanation: Vec<_> = test.message.as_deref().unwrap().lines().take(13).collect();
    snapshot("builtin_wrong_results", &explanation.join("\n"));
    let saved = test.evidence.files.iter().find(|file| file.ends_with("program.cl")).unwrap();
    assert!(std::fs::read_to_string(ran.folder.join(saved)).unwrap().contains("r = round(a);"));
}

fn a_function_that_does_not_build_fails_alone(sandbox: &mut Sandbox) {
    let case = r#"
        op = "builtin"
        function = { name = "${fn}", like = "clz" }
        type = "u32"
        widths = [1]
        matrix.fn = ["no_such_function", "clz"]
    "#;
    let ran = sandbox.run_case(case, "opencl");
    ran.expect("fn=no_such_function", Status::Fail, "does not build");
    assert!(ran.expect("fn=clz", Status::Pass, "").evidence.notes[0].contains("built alone"));
}

fn only_mixed_lanes_expose_the_vector_sine(sandbox: &mut Sandbox) {
    let case = r#"
        op = "builtin"
        function = { name = "sin", ulp = { f32 = 4 } }
        type = "f32"
        widths = [2]
        magnitudes = "${lanes}"
        matrix.lanes = ["alike", "mixed"]
    "#;
    let ran = sandbox.run_case(case, "opencl");
    ran.expect("mixed", Status::Fail, "within 4 ulp");
    let error = ran.expect("alike", Status::Pass, "").evidence.worst_error.unwrap();
    assert!(error > 0.1 && error <= 1.0, "{error}");
}

fn what_the_device_does_not_claim_is_skipped(sandbox: &mut Sandbox) {
    let case = r#"
        op = "builtin"
        function.name = "convert_${to}"
        type = "i32"
        widths = [1]
        options = ["-cl-std=${std}"]
        matrix = { to = ["half", "float"], std = ["CL1.2", "CL2.0"] }
    "#;
    let ran = sandbox.run_case(case, "opencl");
    ran.expect("half,std=CL1.2", Status::Skip, "needs fp16");
    ran.expect("float,std=CL2.0", Status::Skip, "needs CL2.0");
    assert!(ran.expect("float,std=CL1.2", Status::Pass, "").evidence.notes.is_empty());
}

fn every_corruption_is_noticed(sandbox: &mut Sandbox) {
    let case = r#"
        op = "builtin"
        function = "${fn}"
        type = "f32"
        widths = [1]
        matrix.fn = [{ name = "isnan" }, { name = "frexp" }, { name = "exp", ulp = { f32 = 3 } }]
    "#;
    sandbox.write("cases/case.toml", case);
    sandbox.proofmark(&["selftest", "--suite", "cases", "--device", "opencl"]).expect(0, "3 ");
}

fn a_write_past_an_overloads_results_is_caught(sandbox: &mut Sandbox) {
    let case = r#"
        op = "builtin"
        function = { name = "clz", call = "(all_r[n * vec_step(a)] = 7, clz(a))" }
        type = "u32"
        widths = [1, 2]
    "#;
    sandbox.run_case(case, "opencl").expect(
        "case",
        Status::Fail,
        "8 bytes outside it changed\n  byte 0 past overload 0",
    );
}
